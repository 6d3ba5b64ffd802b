/* Loading .npz archives. Each member is shown to the .npy reader as a file of its own. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/integers.h"
#include "io/elements.h"
#include "io/npz.h"

enum {
  DEFLATE_BEST_RATIO = 1032,
  /* A member that claims more than this is inflated once to no place, before it gets any memory. */
  TRUSTED_RATIO = 4,
  TRUSTED_BYTES = 1 << 16,
  SUFFIX_LENGTH = sizeof MF_NPZ_SUFFIX - 1,
};

/* One member. */
typedef struct reader {
  mf_file member; /* first, so that `fetch` finds the rest */
  const mf_zip *zip;
  zip_stat_t info;
  zip_file_t *stream;
  int64_t position;
} reader;

/* After a call of libzip's, before which errno was cleared. */
static bool fail_reading(const mf_file *file, const char *damage, mf_error *error) {
  return !mf_blames_system("read", file->path, error) && MF_MALFORMED(file, error, "%s", damage);
}

/* NULL discards. */
static bool advance(reader *r, char *data, int64_t bytes, mf_error *error) {
  char discarded[1 << 14];
  for (int64_t done = 0; done < bytes;) {
    int64_t piece = data ? bytes - done : mf_smaller(bytes - done, sizeof discarded);
    errno = 0;
    int64_t count = r->zip->zip_fread(r->stream, data ? data + done : discarded, (uint64_t)piece);
    if (count <= 0) return fail_reading(&r->member, "the data is damaged, or shorter than it claims", error);
    done += count;
    r->position += count;
  }
  return true;
}

/* The .npy reader only moves forwards. */
static bool fetch(const mf_file *member, int64_t offset, void *data, size_t bytes, mf_error *error) {
  reader *r = (reader *)member;
  return advance(r, NULL, offset - r->position, error) && advance(r, data, (int64_t)bytes, error);
}

static bool describe_member(reader *r, const mf_file *file, uint64_t place, mf_error *error) {
  *r = (reader){.zip = file->zip};
  errno = 0;
  if (r->zip->zip_stat_index(r->zip->archive, place, 0, &r->info) != 0)
    return fail_reading(file, "its zip directory is damaged", error);
  r->member = (mf_file){.format = file->format,
                        .path = file->path,
                        .bytes = (int64_t)r->info.size,
                        .member = r->info.name,
                        .fetch = fetch};
  return true;
}

static void close_member(reader *r) {
  if (r->stream) r->zip->zip_fclose(r->stream);
  r->stream = NULL;
}

static bool start_member(reader *r, mf_error *error) {
  close_member(r);
  r->position = 0;
  errno = 0;
  r->stream = r->zip->zip_fopen_index(r->zip->archive, r->info.index, 0);
  return r->stream || fail_reading(&r->member, "the member's header is damaged", error);
}

/* libzip checks the sum when it is asked for more than there is. */
static bool finish_member(reader *r, mf_error *error) {
  char beyond;
  if (!advance(r, NULL, r->member.bytes - r->position, error)) return false;
  errno = 0;
  return r->zip->zip_fread(r->stream, &beyond, 1) == 0 ||
         fail_reading(&r->member, "the checksum or the length does not match", error);
}

/* ---- Listing ---- */

/* `room` is what the earlier members have left of the file. Zip bombs give the same bytes to many members. */
static bool check_sizes(const reader *r, uint64_t *room, mf_error *error) {
  uint64_t packed = r->info.comp_size, size = r->info.size;
  bool is_stored = r->info.comp_method == ZIP_CM_STORE;
  if (r->info.encryption_method != ZIP_EM_NONE)
    return mf_file_unsupported(&r->member, "it is encrypted", error);
  if (!is_stored && r->info.comp_method != ZIP_CM_DEFLATE)
    return mf_file_unsupported(&r->member, "it is compressed by a method other than deflate", error);
  if (packed > *room)
    return MF_MALFORMED(&r->member, error, "the members overlap, or are larger than the file");
  *room -= packed;
  return (is_stored ? size == packed : size / DEFLATE_BEST_RATIO <= packed) ||
         MF_MALFORMED(&r->member, error, "%" PRIu64 " bytes cannot hold the %" PRIu64 " that they claim",
                      packed, size);
}

static bool list_member(mf_file *file, uint64_t place, uint64_t *room, mf_error *error) {
  reader r;
  if (!describe_member(&r, file, place, error)) return false;
  const char *name = r.info.name;
  size_t length = strlen(name);
  /* Archivers add folders, and macOS its metadata. */
  bool is_folder = length > 0 && name[length - 1] == '/' && r.info.size == 0;
  if (is_folder || strncmp(name, "__MACOSX/", strlen("__MACOSX/")) == 0) return true;
  if (length < SUFFIX_LENGTH || strcmp(name + length - SUFFIX_LENGTH, MF_NPZ_SUFFIX) != 0)
    return mf_file_unsupported(&r.member, "there is no array, since the name does not end in .npy", error);

  mf_entry entry;
  bool is_array =
      check_sizes(&r, room, error) && start_member(&r, error) && mf_npy_read_header(&r.member, &entry, error);
  close_member(&r);
  if (!is_array) return false;
  int64_t surplus = r.member.bytes - entry.offset - entry.bytes;
  if (surplus > 0) return MF_MALFORMED(&r.member, error, "%" PRId64 " bytes follow the data", surplus);
  entry.place = place;
  if (!mf_file_add(file, name, &entry, error)) return false;
  file->entries.items[file->entries.count - 1].name[length - SUFFIX_LENGTH] = '\0';
  return true;
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const mf_entry *)a)->name, ((const mf_entry *)b)->name);
}

static bool check_distinct(mf_file *file, mf_error *error) {
  mf_entry *entries = file->entries.items;
  if (entries) qsort(entries, file->entries.count, sizeof *entries, by_name);
  for (size_t i = 1; entries && i < file->entries.count; i++)
    if (by_name(&entries[i - 1], &entries[i]) == 0)
      return MF_MALFORMED(file, error, "two arrays have the name '%s'", entries[i].name);
  return true;
}

/* libzip takes over the descriptor that it opens. */
static bool open_archive(mf_file *file, mf_error *error) {
  file->zip = mf_zip_create(error);
  if (!file->zip) return false;
  int code = ZIP_ER_NOZIP, copy = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return mf_fail_io(error, "read", file->path, errno);
  errno = 0;
  if (file->bytes > 0) file->zip->archive = file->zip->zip_fdopen(copy, 0, &code);
  if (file->zip->archive) return true;
  if (code == ZIP_ER_MEMORY) errno = ENOMEM;
  fail_reading(file, "its zip directory is missing or damaged, as in a truncated file", error);
  close(copy);
  return false;
}

bool mf_list_npz(mf_file *file, mf_error *error) {
  if (!open_archive(file, error)) return false;
  uint64_t room = (uint64_t)file->bytes;
  int64_t count = file->zip->zip_get_num_entries(file->zip->archive, 0);
  for (int64_t place = 0; place < count; place++)
    if (!list_member(file, (uint64_t)place, &room, error)) return false;
  return check_distinct(file, error);
}

/* ---- Reading ---- */

mf_node *mf_read_npz(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype) {
  mf_error *error = call->b.error;
  reader r;
  bool is_ready = describe_member(&r, file, entry->place, error) && start_member(&r, error);
  if (is_ready && r.info.size > TRUSTED_BYTES + TRUSTED_RATIO * r.info.comp_size)
    is_ready = finish_member(&r, error) && start_member(&r, error);
  mf_node *node = is_ready ? mf_read_elements(call, &r.member, entry, dtype) : NULL;
  if (node && !finish_member(&r, error)) node = NULL;
  close_member(&r);
  return node;
}
