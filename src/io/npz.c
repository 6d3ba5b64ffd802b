/* Saving .npz archives. libzip asks for one member at a time, which the .npy writer puts in memory. */
#include "io/npz.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/integers.h"
#include "core/room.h"
#include "core/utf8.h"

/* The date is 1980-01-01, so that equal tensors give equal files. The level is NumPy's. */
enum { DOS_DATE = 1 << 5 | 1, DEFLATE_LEVEL = 6, MAX_NAME_BYTES = 0xffff - (sizeof MF_NPZ_SUFFIX - 1) };

typedef struct writer {
  mf_atomic_file sink; /* first, so that `divert` finds the rest */
  MF_LIST(char) bytes; /* of the current member */
  size_t position;
  mf_error *error;
  size_t members;
  bool has_failed; /* and filled the error */
} writer;

typedef struct member {
  writer *writer;
  mf_saved *saved;
} member;

static bool divert(mf_atomic_file *sink, const void *data, size_t bytes, mf_error *error) {
  writer *w = (writer *)sink;
  if (!MF_LIST_RESERVE(w->bytes, bytes, error)) return false;
  memcpy(w->bytes.items + w->bytes.count, data, bytes);
  w->bytes.count += bytes;
  return true;
}

/* libzip can crash when it cannot allocate, as it writes a member's header or the directory. */
static bool leaves_room(const writer *w) {
  enum { BYTES_OF_AN_ENTRY = 1024 };
  return mf_host_has_room(w->members * BYTES_OF_AN_ENTRY) ||
         mf_fail_host_memory(w->error, w->members * BYTES_OF_AN_ENTRY);
}

static zip_int64_t serve(void *state, void *data, zip_uint64_t bytes, zip_source_cmd_t command) {
  const member *m = state;
  writer *w = m->writer;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
  case ZIP_SOURCE_OPEN:
    w->bytes.count = w->position = 0;
    w->has_failed = !mf_npy_format.write(&w->sink, m->saved, 1, w->error) || !leaves_room(w);
    return w->has_failed ? -1 : 0;
  case ZIP_SOURCE_READ: {
    int64_t count = mf_smaller((int64_t)bytes, (int64_t)(w->bytes.count - w->position));
    memcpy(data, w->bytes.items + w->position, (size_t)count);
    w->position += (size_t)count;
    return count;
  }
  /* With no size given, libzip allows for zip64, as NumPy does. */
  case ZIP_SOURCE_STAT: return sizeof(zip_stat_t);
  case ZIP_SOURCE_ERROR: memcpy(data, (int[]){ZIP_ER_READ, EIO}, 2 * sizeof(int)); return 2 * sizeof(int);
  default: return 0;
  }
}

static bool add_member(const mf_zip *zip, member *m, mf_error *error) {
  const char *key = m->saved->name;
  size_t length = strlen(key);
  if (!mf_is_utf8(key)) return mf_fail_text(error, "name", key, "UTF-8");
  if (length > MAX_NAME_BYTES)
    return MF_FAIL(error, MF_LIMIT_EXCEEDED, "the {} must be at most {}, not {}",
                   MF_TEXT("what", "bytes of a name"), MF_INT("limit", MAX_NAME_BYTES),
                   MF_INT("actual", length));
  char *name;
  if (asprintf(&name, "%s" MF_NPZ_SUFFIX, key) < 0) return mf_fail_host_memory(error, length);
  zip_source_t *source = zip->zip_source_function(zip->archive, serve, m);
  int64_t place = source ? zip->zip_file_add(zip->archive, name, source, ZIP_FL_ENC_GUESS) : -1;
  free(name);
  if (place < 0) zip->zip_source_free(source);
  int method = m->saved->style->compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
  return (place >= 0 && zip->zip_set_file_compression(zip->archive, place, method, DEFLATE_LEVEL) == 0 &&
          zip->zip_file_set_dostime(zip->archive, place, 0, DOS_DATE, 0) == 0) ||
         mf_fail_host_memory(error, length);
}

/* libzip has renamed its own file over the temporary one, so the descriptor must follow. */
static bool finish_archive(mf_zip *zip, const writer *w, mf_atomic_file *file, mf_error *error) {
  errno = 0;
  if (zip->zip_close(zip->archive) != 0) {
    if (w->has_failed || mf_blames_system("write", file->path, error)) return false;
    int number = zip->zip_error_code_system(zip->zip_get_error(zip->archive));
    return mf_fail_io(error, "write", file->path, number > 0 ? number : EIO);
  }
  zip->archive = NULL;
  int descriptor = open(file->temporary, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return mf_fail_io(error, "write", file->path, errno);
  close(file->descriptor);
  file->descriptor = descriptor;
  return true;
}

static bool write_npz(mf_atomic_file *file, mf_saved *list, size_t count, mf_error *error) {
  if (count == 0) return mf_atomic_write(file, MF_EMPTY_ZIP, sizeof MF_EMPTY_ZIP, error);
  mf_zip *zip = mf_zip_create(error);
  if (!zip) return false;
  writer w = {.sink = {.path = file->path, .divert = divert}, .error = error, .members = count};
  member *members = calloc(count, sizeof *members);
  zip->archive =
      members && leaves_room(&w) ? zip->zip_open(file->temporary, ZIP_CREATE | ZIP_TRUNCATE, NULL) : NULL;
  bool written = members && zip->archive;
  if (!written) mf_fail_host_memory(error, count * sizeof *members);
  for (size_t i = 0; written && i < count; i++) {
    members[i] = (member){&w, &list[i]};
    written = add_member(zip, &members[i], error);
  }
  written = written && finish_archive(zip, &w, file, error);
  mf_zip_release(zip);
  free(members);
  free(w.bytes.items);
  return written;
}

static mf_tensor *prepare_npz(const mf_tensor *x, mf_error *error) { return mf_npy_format.prepare(x, error); }

const mf_format mf_npz_format = {".npz", true, mf_list_npz, mf_read_npz, prepare_npz, write_npz};
