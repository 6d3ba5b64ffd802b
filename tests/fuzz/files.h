/* Showing an input to the library as a file. */
#ifndef MF_TESTS_FUZZ_FILES_H
#define MF_TESTS_FUZZ_FILES_H

#include <limits.h>
#include <unistd.h>

#include "fuzz.h"

/* A name in TMPDIR that no file has. It lasts until the next call. */
static inline const char *fuzz_path(const char *extension) {
  static char path[PATH_MAX];
  const char *folder = getenv("TMPDIR");
  snprintf(path, sizeof path, "%s/moonfuse-fuzz-%010d%s", folder ? folder : "/tmp", getpid(), extension);
  return path;
}

/* The file is gone once it is closed. */
static inline mf_file *fuzz_open_and_remove(const char *path) {
  mf_file *file = mf_file_open(path, &fuzz_error);
  REQUIRE(unlink(path) == 0);
  return file;
}

/* NULL if it was refused. */
static inline mf_file *fuzz_open(const char *extension, const uint8_t *data, size_t size) {
  const char *path = fuzz_path(extension);
  FILE *stream = fopen(path, "wbx");
  REQUIRE(stream && fwrite(data, 1, size, stream) == size && fclose(stream) == 0);
  mf_file *file = fuzz_open_and_remove(path);
  if (!file) fuzz_check_refusal();
  return file;
}

static inline void fuzz_check_same_shape(const mf_tensor *a, const mf_tensor *b) {
  int ndim = mf_tensor_ndim(a);
  REQUIRE(ndim == mf_tensor_ndim(b));
  for (int d = 0; d < ndim; d++) REQUIRE(mf_tensor_shape(a)[d] == mf_tensor_shape(b)[d]);
}

static inline void fuzz_check_same_bits(const mf_tensor *a, const mf_tensor *b) {
  fuzz_check_same_shape(a, b);
  REQUIRE(mf_tensor_dtype(a) == mf_tensor_dtype(b));
  size_t bytes;
  void *first = fuzz_read(a, &bytes), *second = fuzz_read(b, &bytes);
  REQUIRE(memcmp(first, second, bytes) == 0);
  free(first);
  free(second);
}

/* Saves x, under `name` if the format has names, and loads it again. Only a name may be refused. */
static inline void fuzz_round_trip(const char *extension, const char *name, const mf_tensor *x) {
  const char *path = fuzz_path(extension);
  if (!(name ? mf_save_named(path, &name, &x, 1, &fuzz_error) : mf_save(path, x, &fuzz_error))) {
    REQUIRE(name && fuzz_error.code == MF_INVALID_ARGUMENT);
    fuzz_check_refusal();
    return;
  }
  mf_file *file = fuzz_open_and_remove(path);
  REQUIRE(file && mf_file_count(file) == 1 && (!name || strcmp(mf_file_name(file, 0), name) == 0));
  mf_tensor *again = mf_file_read(fuzz_context(), file, 0, MF_DEFAULT_DTYPE, &fuzz_error);
  REQUIRE(again);
  fuzz_check_same_bits(x, again);
  mf_tensor_release(again);
  mf_file_close(file);
}

/* Loads every array of a file, as it is and converted. A few kilobytes can never need all of the memory. */
static inline int fuzz_arrays(const char *extension, const uint8_t *data, size_t size) {
  mf_file *file = fuzz_open(extension, data, size);
  for (int64_t i = 0; i < mf_file_count(file); i++) {
    mf_tensor *x = mf_file_read(fuzz_context(), file, i, MF_DEFAULT_DTYPE, &fuzz_error);
    if (!x) {
      REQUIRE(fuzz_error.code != MF_OUT_OF_MEMORY);
      fuzz_check_refusal();
      continue;
    }
    fuzz_round_trip(extension, mf_file_name(file, i), x);
    mf_tensor *converted = mf_file_read(fuzz_context(), file, i, size % MF_DTYPE_COUNT, &fuzz_error);
    if (converted)
      fuzz_check_same_shape(x, converted);
    else
      fuzz_check_refusal();
    mf_tensor_release(converted);
    mf_tensor_release(x);
  }
  mf_file_close(file);
  return fuzz_finish();
}

#endif
