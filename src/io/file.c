#include "io/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/format.h"

enum { REASON_BYTES = 400 };

void mf_names_clear(mf_names *names) {
  for (size_t i = 0; i < names->count; i++) free(names->items[i]);
  free(names->items);
  *names = (mf_names){0};
}

/* Starts a reason with the member that it concerns, and gives the length so far. */
static int start_reason(const mf_file *file, char text[REASON_BYTES]) {
  return file->member ? snprintf(text, REASON_BYTES, "in '%.100s', ", file->member) : 0;
}

void mf_file_report(const mf_file *file, mf_error *error, const char *reason, ...) {
  char text[REASON_BYTES];
  int length = start_reason(file, text);
  va_list arguments;
  va_start(arguments, reason);
  vsnprintf(text + length, sizeof text - length, reason, arguments);
  va_end(arguments);
  (void)MF_FAIL(error, MF_FORMAT_ERROR, "{} is not a valid {} file: {}", MF_TEXT("path", file->path),
                MF_TEXT(NULL, file->format->title), MF_TEXT("reason", text));
}

bool mf_file_unsupported(const mf_file *file, const char *reason, mf_error *error) {
  char text[REASON_BYTES];
  int length = start_reason(file, text);
  snprintf(text + length, sizeof text - length, "%s", reason);
  return MF_FAIL(error, MF_UNSUPPORTED, "cannot load {}: {}", MF_TEXT(NULL, file->path),
                 MF_TEXT("reason", text));
}

bool mf_file_check_limit(const mf_file *file, const char *what, int64_t actual, int64_t limit,
                         mf_error *error) {
  return actual <= limit || MF_FAIL(error, MF_LIMIT_EXCEEDED, "cannot load {}: {} must be at most {}, not {}",
                                    MF_TEXT(NULL, file->path), MF_TEXT("what", what), MF_INT("limit", limit),
                                    MF_INT("actual", actual));
}

bool mf_file_add(mf_file *file, const char *name, const mf_entry *entry, mf_error *error) {
  if (!MF_LIST_RESERVE(file->entries, 1, error)) return false;
  mf_entry *added = &file->entries.items[file->entries.count];
  *added = *entry;
  added->name = name ? strdup(name) : NULL;
  if (name && !added->name) return mf_fail_host_memory(error, strlen(name) + 1);
  file->entries.count++;
  return true;
}

bool mf_file_measure(const mf_file *file, mf_entry *entry, mf_error *error) {
  int64_t bytes = (int64_t)mf_dtype_size(entry->dtype);
  bool is_empty = false;
  for (int d = 0; d < entry->ndim; d++) {
    if (entry->shape[d] == 0)
      is_empty = true;
    else if (__builtin_mul_overflow(bytes, entry->shape[d], &bytes))
      return MF_MALFORMED(file, error, "the size of a shape overflows 64 bits");
  }
  entry->bytes = is_empty ? 0 : bytes;
  return true;
}

bool mf_file_check_range(const mf_file *file, int64_t offset, uint64_t bytes, const char *what,
                         mf_error *error) {
  return (offset <= file->bytes && bytes <= (uint64_t)(file->bytes - offset)) ||
         MF_MALFORMED(file, error,
                      "it is truncated at byte %" PRId64 ", and %s takes %" PRIu64
                      " bytes from byte %" PRId64,
                      file->bytes, what, bytes, offset);
}

bool mf_file_fetch(const mf_file *file, int64_t offset, void *data, size_t bytes, mf_error *error) {
  if (file->fetch) return file->fetch(file, offset, data, bytes, error);
  for (size_t done = 0; done < bytes;) {
    ssize_t count = pread(file->descriptor, (char *)data + done, bytes - done, offset + (int64_t)done);
    if (count == 0) return MF_MALFORMED(file, error, "it is truncated");
    if (count > 0)
      done += (size_t)count;
    else if (errno != EINTR)
      return mf_fail_io(error, "read", file->path, errno);
  }
  return true;
}

char *mf_file_fetch_header(const mf_file *file, int64_t offset, uint64_t bytes, size_t limit,
                           mf_error *error) {
  if (!mf_file_check_range(file, offset, bytes, "the header", error)) return NULL;
  if (bytes > limit) {
    mf_file_report(file, error, "its header takes %" PRIu64 " bytes, and the limit is %zu", bytes, limit);
    return NULL;
  }
  char *text = calloc(bytes + 1, 1);
  if (text ? mf_file_fetch(file, offset, text, bytes, error) : mf_fail_host_memory(error, bytes + 1))
    return text;
  free(text);
  return NULL;
}

bool mf_blames_system(const char *doing, const char *path, mf_error *error) {
  /* A damaged file can cause others, such as EINVAL from a seek. */
  bool is_systems = errno == ENOMEM || errno == EIO || errno == ESTALE || errno == EMFILE || errno == ENFILE;
  if (is_systems) mf_fail_io(error, doing, path, errno);
  return is_systems;
}
