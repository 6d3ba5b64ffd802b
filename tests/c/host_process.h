/* For the tests of the host's process: children, temporary folders, and small work with known answers. */
#ifndef MF_TESTS_HOST_PROCESS_H
#define MF_TESTS_HOST_PROCESS_H

#include "check.h"
#include "moonfuse.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Children ---- */

/* Only a hang takes this long. */
enum { DEADLINE_SECONDS = 300 };

/* The child's checks give its exit status. */
static inline pid_t start_child(void (*test)(void)) {
  (void)fflush(stdout);
  pid_t child = fork();
  if (child != 0) return child;
  alarm(DEADLINE_SECONDS);
  check_state.case_failed = false;
  test();
  (void)fflush(stdout);
  _exit(check_state.case_failed);
}

static inline int status_of(pid_t child) {
  int status = -1;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

#define CHECK_IN_CHILD(test) CHECK_INTEGER(status_of(start_child(test)), 0)

/* ---- Files ---- */

static inline int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

static inline void remove_tree(const char *folder) { nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS); }

static inline int count_files(const char *folder) {
  int count = 0;
  DIR *files = opendir(folder);
  for (struct dirent *file; files && (file = readdir(files));) count += file->d_name[0] != '.';
  if (files) closedir(files);
  return count;
}

static inline bool write_script(const char *path, const char *lines) {
  FILE *file = fopen(path, "w");
  if (!file) return false;
  bool written = fprintf(file, "#!/bin/sh\n%s\n", lines) > 0;
  return fclose(file) == 0 && written && chmod(path, S_IRWXU) == 0;
}

/* ---- Work. Each takes any device, and says whether the answer is right. ---- */

/* Releases x, whose first and last real numbers are compared. */
static inline bool spans(mf_tensor *x, double first, double last, mf_error *error) {
  bool is_complex = mf_tensor_dtype(x) == MF_C128;
  size_t count = (size_t)mf_tensor_numel(x) * (is_complex ? 2 : 1);
  double *values = x ? calloc(count, sizeof *values) : NULL;
  bool is_right = values && mf_read(x, values, count * sizeof *values, MF_DEFAULT_DTYPE, error) &&
                  values[0] == first && values[count - (is_complex ? 2 : 1)] == last;
  free(values);
  mf_tensor_release(x);
  return is_right;
}

/* A stored [rows, columns] of 3, as f64 or c128. */
static inline mf_tensor *threes(mf_context *context, int64_t rows, int64_t columns, mf_dtype dtype,
                                mf_error *error) {
  size_t parts = dtype == MF_C128 ? 2 : 1, count = (size_t)(rows * columns);
  double *values = calloc(count * parts, sizeof *values);
  for (size_t i = 0; values && i < count; i++) values[i * parts] = 3;
  mf_tensor *x = mf_from_host(context, values, dtype, (int64_t[]){rows, columns}, 2, error);
  free(values);
  return x;
}

/* One fused kernel, which a count of MANY shares among threads. */
enum { MANY = 1 << 20 };

static inline bool squares(mf_context *context, int64_t count, mf_error *error) {
  mf_tensor *x = threes(context, 1, count, MF_F64, error);
  bool is_right = x && spans(mf_binary(MF_MUL, x, x, error), 9, 9, error);
  mf_tensor_release(x);
  return is_right;
}

/* On the CPU, a complex product is always OpenBLAS's. */
static inline bool multiplies(mf_context *context, int64_t side, mf_error *error) {
  mf_tensor *x = threes(context, side, side, MF_C128, error);
  bool is_right = x && spans(mf_matmul(x, x, error), 9 * (double)side, 9 * (double)side, error);
  mf_tensor_release(x);
  return is_right;
}

/* `length` is a power of two, for which the answer is exact. */
static inline bool transforms(mf_context *context, int64_t length, mf_error *error) {
  mf_tensor *x = threes(context, 1, length, MF_C128, error);
  bool is_right =
      x && spans(mf_fft(MF_FFT, x, NULL, NULL, 1, MF_NORM_BACKWARD, error), 3 * (double)length, 0, error);
  mf_tensor_release(x);
  return is_right;
}

static inline bool is_on_cpu(void) {
  const char *device = getenv("MOONFUSE_DEVICE");
  return device && strcmp(device, "cpu") == 0;
}

#endif
