/* An input is delimited text. It is read with no options, and again with options that follow from its bytes.
 */
#include <math.h>

#include "files.h"

/* Takes a choice among `count` from a hash. */
static unsigned choose(uint64_t *hash, unsigned count) {
  unsigned choice = (unsigned)(*hash % count);
  *hash /= count;
  return choice;
}

static mf_tensor *read_table(mf_file *file, const mf_csv_options *options, mf_dtype dtype) {
  mf_tensor *x = mf_file_read_csv(fuzz_context(), file, options, dtype, &fuzz_error);
  REQUIRE(x ? mf_tensor_ndim(x) == 2 : fuzz_error.code != MF_OUT_OF_MEMORY);
  if (!x) fuzz_check_refusal();
  return x;
}

/* Text keeps every bit of an f64, except a NaN's. */
static void check_same_numbers(const mf_tensor *a, const mf_tensor *b) {
  fuzz_check_same_shape(a, b);
  size_t bytes;
  double *first = fuzz_read(a, &bytes), *second = fuzz_read(b, &bytes);
  for (size_t i = 0; i < bytes / sizeof(double); i++)
    REQUIRE(isnan(first[i]) ? isnan(second[i])
                            : first[i] == second[i] && !signbit(first[i]) == !signbit(second[i]));
  free(first);
  free(second);
}

/* What Moonfuse wrote it must read with no options, names and all. */
static void round_trip(const char *extension, const mf_file *source, const mf_tensor *x) {
  int64_t count = mf_file_column(source, 0) ? mf_tensor_shape(x)[1] : 0;
  const char **names = calloc((size_t)count + 1, sizeof *names), *path = fuzz_path(extension);
  REQUIRE(names);
  for (int64_t i = 0; i < count; i++) REQUIRE((names[i] = mf_file_column(source, i)));
  if (mf_save_csv(path, x, count ? names : NULL, count, 0, &fuzz_error)) {
    mf_file *file = fuzz_open_and_remove(path);
    mf_tensor *again = mf_file_read_csv(fuzz_context(), file, NULL, MF_F64, &fuzz_error);
    REQUIRE(again);
    check_same_numbers(x, again);
    for (int64_t i = 0; i < count; i++)
      REQUIRE(mf_file_column(file, i) && strcmp(mf_file_column(file, i), names[i]) == 0);
    mf_tensor_release(again);
    mf_file_close(file);
  } else {
    REQUIRE(count > 0 && fuzz_error.code == MF_INVALID_ARGUMENT);
    fuzz_check_refusal();
  }
  free(names);
}

static void read_with_options(mf_file *file, uint64_t hash) {
  const int64_t mostly_none[] = {0, 0, 0, 1, 2};
  const mf_csv_column columns[] = {{NULL, (int64_t)choose(&hash, 5) - 2}, {"x", 0}};
  mf_csv_options options = {.header = choose(&hash, 3)};
  options.delimiter = "\0\0\0,;\t|: "[choose(&hash, 9)];
  options.decimal = "\0\0.,"[choose(&hash, 4)];
  options.skip = mostly_none[choose(&hash, 5)];
  options.column_count = mostly_none[choose(&hash, 5)];
  options.columns = options.column_count ? columns : NULL;
  mf_tensor_release(read_table(file, &options, choose(&hash, MF_DTYPE_COUNT)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint64_t hash = 0;
  for (size_t i = 0; i < size; i++) hash = (hash + data[i]) * 0x9e3779b97f4a7c15 >> 8;
  const char *extension = choose(&hash, 4) ? ".csv" : ".tsv";
  mf_file *file = fuzz_open(extension, data, size);
  REQUIRE(file);
  mf_tensor *x = read_table(file, NULL, MF_F64);
  if (x && mf_tensor_numel(x) > 0) round_trip(extension, file, x);
  mf_tensor_release(x);
  read_with_options(file, hash);
  mf_file_close(file);
  return fuzz_finish();
}
