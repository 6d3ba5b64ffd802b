/* Saving a tensor in the format that the path's extension names. */
#include "core/error.h"
#include "io/format.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const mf_format *const formats[] = {&mf_npy_format, &mf_png_format, NULL};

static const mf_format *find_format(const char *path) {
  const char *extension = strrchr(path, '.');
  for (const mf_format *const *format = formats; extension && *format; format++)
    if (strcasecmp(extension, (*format)->extension) == 0) return *format;
  return NULL;
}

static bool write_file(const mf_format *format, const char *path, const mf_tensor *prepared, const void *data,
                       size_t bytes, mf_error *error) {
  mf_atomic_file file;
  if (!mf_atomic_open(&file, path, error)) return false;
  if (format->write(&file, prepared, data, bytes, error)) return mf_atomic_commit(&file, error);
  mf_atomic_discard(&file);
  return false;
}

/* The tensor is read before the file is opened, so that a long evaluation that is killed leaves nothing. */
static bool save_prepared(const mf_format *format, const char *path, const mf_tensor *prepared,
                          mf_error *error) {
  size_t count = (size_t)mf_tensor_numel(prepared), size = mf_dtype_size(mf_tensor_dtype(prepared)), bytes;
  if (__builtin_mul_overflow(count, size, &bytes))
    return MF_FAIL(error, MF_ALLOCATION_OVERFLOW, "{} elements of {} bytes are too many to address",
                   MF_INT("elements", count), MF_INT("element_bytes", size));
  void *data = malloc(bytes ? bytes : 1);
  if (!data) return mf_fail_host_memory(error, bytes);
  bool saved = mf_read(prepared, data, bytes, MF_DEFAULT_DTYPE, error) &&
               write_file(format, path, prepared, data, bytes, error);
  free(data);
  return saved;
}

static bool save(const char *path, const mf_tensor *x, mf_error *error) {
  if (!path) return mf_fail_text(error, "path", "NULL", "a path");
  if (!x) return mf_fail_text(error, "x", "NULL", "a tensor");
  const mf_format *format = find_format(path);
  if (!format) return mf_fail_text(error, "path", path, "a name that ends in .npy or .png");

  mf_tensor *prepared = format->prepare(x, error);
  bool saved = prepared && save_prepared(format, path, prepared, error);
  mf_tensor_release(prepared);
  return saved;
}

bool mf_save(const char *path, const mf_tensor *x, mf_error *error) {
  return save(path, x, error) || mf_error_name_op(error, "save");
}
