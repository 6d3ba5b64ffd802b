/* Saving tensors in the format that the path's extension names. */
#include <stdlib.h>
#include <string.h>

#include "core/c_locale.h"
#include "core/signals.h"
#include "io/format.h"

static int by_name(const void *a, const void *b) {
  return strcmp(((const mf_saved *)a)->name, ((const mf_saved *)b)->name);
}

/* It also sorts, so that a file does not depend on the order in which its tensors were given. */
static bool check_distinct(mf_saved *list, size_t count, mf_error *error) {
  qsort(list, count, sizeof *list, by_name);
  for (size_t i = 1; i < count; i++)
    if (by_name(&list[i - 1], &list[i]) == 0)
      return MF_FAIL(error, MF_INVALID_ARGUMENT, "two tensors have the name \"{}\"",
                     MF_TEXT("value", list[i].name), MF_TEXT("param", "name"),
                     MF_TEXT("expected", "a name that no other tensor has"));
  return true;
}

/* Neighbours on one device are scheduled together, so that they share kernels. */
static bool evaluate_all(const mf_saved *list, size_t count, mf_error *error) {
  const mf_tensor **run = malloc((count + 1) * sizeof *run);
  if (!run) return mf_fail_host_memory(error, count * sizeof *run);
  bool evaluated = true;
  for (size_t i = 0, length = 0; evaluated && i < count; i++) {
    run[length++] = list[i].tensor;
    if (i + 1 < count && mf_tensor_context(list[i + 1].tensor) == mf_tensor_context(run[0])) continue;
    evaluated = mf_eval(run, (int64_t)length, error);
    length = 0;
  }
  free(run);
  return evaluated;
}

/* Evaluation comes before the file is opened, so that a long one that is killed leaves nothing. */
static bool write_file(const mf_format *format, const char *path, mf_saved *list, size_t count,
                       mf_error *error) {
  MF_WITH_C_LOCALE();
  MF_WITH_FILE_LIMIT_AS_ERROR();
  mf_atomic_file file;
  if (!evaluate_all(list, count, error) || !mf_atomic_open(&file, path, error)) return false;
  if (format->write(&file, list, count, error)) return mf_atomic_commit(&file, error);
  mf_atomic_discard(&file);
  return false;
}

static mf_tensor *prepare(const mf_format *format, const mf_tensor *x, mf_error *error) {
  if (x) return format->prepare(x, error);
  mf_fail_text(error, "x", "NULL", "a tensor");
  return NULL;
}

static bool save(const char *path, const mf_tensor *x, const mf_style *style, mf_error *error) {
  MF_WITH_STANDARD_FLOATS();
  const mf_format *format = mf_find_format(path, true, error);
  if (!format) return false;
  if (format->has_names)
    return mf_fail_text(error, "path", path, "a file of one tensor (mf_save_named writes those with names)");
  mf_saved only = {NULL, prepare(format, x, error), style};
  bool saved = only.tensor && write_file(format, path, &only, 1, error);
  mf_tensor_release(only.tensor);
  return saved;
}

bool mf_save(const char *path, const mf_tensor *x, mf_error *error) {
  return save(path, x, &(mf_style){0}, error) || mf_error_name_op(error, "save");
}

bool mf_save_csv(const char *path, const mf_tensor *x, const char *const *columns, int64_t count,
                 char delimiter, mf_error *error) {
  mf_style style = {.columns = columns, .column_count = count, .delimiter = delimiter};
  return (mf_check_csv_path(path, error) && save(path, x, &style, error)) ||
         mf_error_name_op(error, "save_csv");
}

static bool save_named(const char *path, const char *const *names, const mf_tensor *const *tensors,
                       int64_t count, const mf_style *style, mf_error *error) {
  MF_WITH_STANDARD_FLOATS();
  const mf_format *format = mf_find_format(path, true, error);
  if (!format) return false;
  if (style->compress && format != &mf_npz_format)
    return mf_fail_text(error, "path", path, "a name that ends in .npz, to be compressed");
  if (!format->has_names)
    return mf_fail_text(error, "path", path, "a name that ends in .npz or .safetensors");
  if (count < 0) return mf_fail_integer(error, "count", count, "0 or more");
  if (count > 0 && (!names || !tensors))
    return mf_fail_text(error, names ? "tensors" : "names", "NULL", "given");

  mf_saved *list = calloc((size_t)count + 1, sizeof *list);
  if (!list) return mf_fail_host_memory(error, (size_t)count * sizeof *list);
  bool saved = true;
  for (int64_t i = 0; saved && i < count; i++) {
    list[i] = (mf_saved){names[i], prepare(format, tensors[i], error), style};
    saved = list[i].tensor && (names[i] || mf_fail_text(error, "name", "NULL", "a string"));
  }
  saved = saved && check_distinct(list, count, error) && write_file(format, path, list, count, error);
  for (int64_t i = 0; i < count; i++) mf_tensor_release(list[i].tensor);
  free(list);
  return saved;
}

bool mf_save_named(const char *path, const char *const *names, const mf_tensor *const *tensors, int64_t count,
                   mf_error *error) {
  return save_named(path, names, tensors, count, &(mf_style){0}, error) ||
         mf_error_name_op(error, "save_named");
}

bool mf_save_compressed(const char *path, const char *const *names, const mf_tensor *const *tensors,
                        int64_t count, mf_error *error) {
  return save_named(path, names, tensors, count, &(mf_style){.compress = true}, error) ||
         mf_error_name_op(error, "save_compressed");
}

bool mf_path_takes_names(const char *path) {
  const mf_format *format = mf_find_format(path, true, NULL);
  return format && format->has_names;
}

static bool save_bytes(const char *path, const void *data, size_t bytes, mf_error *error) {
  if (!path || (!data && bytes > 0)) return mf_fail_text(error, path ? "data" : "path", "NULL", "given");
  MF_WITH_FILE_LIMIT_AS_ERROR();
  mf_atomic_file file;
  if (!mf_atomic_open(&file, path, error)) return false;
  if (mf_atomic_write(&file, data, bytes, error)) return mf_atomic_commit(&file, error);
  mf_atomic_discard(&file);
  return false;
}

bool mf_save_bytes(const char *path, const void *data, size_t bytes, mf_error *error) {
  return save_bytes(path, data, bytes, error) || mf_error_name_op(error, "save_bytes");
}
