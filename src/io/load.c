/* Loading tensors from the format that the path's extension names. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/c_locale.h"
#include "io/format.h"

static bool open_descriptor(mf_file *file, mf_error *error) {
  /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
  file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  struct stat status;
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
    return mf_fail_io(error, "read", file->path, errno);
  file->bytes = status.st_size;
  return S_ISREG(status.st_mode) ||
         mf_fail_io(error, "read", file->path, S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP);
}

static mf_file *open_file(const char *path, mf_error *error) {
  MF_WITH_C_LOCALE();
  const mf_format *format = mf_find_format(path, false, error);
  if (!format) return NULL;
  mf_file *file = malloc(sizeof *file);
  if (file) *file = (mf_file){.format = format, .path = strdup(path), .descriptor = -1};
  if (!file || !file->path)
    mf_fail_host_memory(error, sizeof *file);
  else if (open_descriptor(file, error) && format->list(file, error))
    return file;
  mf_file_close(file);
  return NULL;
}

mf_file *mf_file_open(const char *path, mf_error *error) {
  MF_WITH_STANDARD_FLOATS();
  mf_file *file = open_file(path, error);
  if (!file) mf_error_name_op(error, "file_open");
  return file;
}

void mf_file_close(mf_file *file) {
  if (!file) return;
  for (size_t i = 0; i < file->entries.count; i++) free(file->entries.items[i].name);
  free(file->entries.items);
  mf_zip_release(file->zip);
  mf_names_clear(&file->columns);
  if (file->descriptor >= 0) close(file->descriptor);
  free(file->path);
  free(file);
}

bool mf_file_has_names(const mf_file *file) { return file && file->format->has_names; }
int64_t mf_file_count(const mf_file *file) { return file ? (int64_t)file->entries.count : 0; }

static bool has_entry(const mf_file *file, int64_t position) {
  return position >= 0 && position < mf_file_count(file);
}

const char *mf_file_name(const mf_file *file, int64_t position) {
  return has_entry(file, position) ? file->entries.items[position].name : NULL;
}

static mf_node *read_entry(mf_call *call, const mf_file *file, int64_t position, mf_dtype dtype) {
  if (!has_entry(file, position))
    return MF_NO_NODE(MF_REFUSE(call, MF_INDEX_OUT_OF_BOUNDS, "there is no position {} among {} tensors",
                                MF_INDEX("index", position), MF_INT("size", mf_file_count(file))));
  const mf_entry *entry = &file->entries.items[position];
  if (!mf_check_dtype(call, &dtype, entry->dtype)) return NULL;
  /* Among a model's weights are counters and masks, which a choice of precision should leave alone. */
  bool keeps_dtype = file->format->has_names && !mf_is_float(entry->dtype);
  return file->format->read(call, file, entry, keeps_dtype ? entry->dtype : dtype);
}

mf_tensor *mf_file_read(mf_context *context, const mf_file *file, int64_t position, mf_dtype dtype,
                        mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "file_read", context, error) && mf_check_present(&call, file, "file");
  return mf_call_tensor(&call, valid ? read_entry(&call, file, position, dtype) : NULL);
}

mf_tensor *mf_load(mf_context *context, const char *path, mf_dtype dtype, mf_error *error) {
  mf_call call;
  mf_file *file = mf_call_in(&call, "load", context, error) ? open_file(path, error) : NULL;
  mf_node *node = NULL;
  if (mf_file_has_names(file))
    mf_fail_text(error, "path", path, "a file of one tensor (mf_file_open reads those with names)");
  else if (file)
    node = read_entry(&call, file, 0, dtype);
  mf_file_close(file);
  return mf_call_tensor(&call, node);
}
