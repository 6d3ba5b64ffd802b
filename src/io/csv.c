/* Saving .csv and .tsv files, with the fewest digits that load back as the same numbers. */
#include "io/csv.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/element.h"

enum { NUMBER_BYTES = 32, BUFFER_BYTES = 1 << 14 };

static mf_tensor *prepare_csv(const mf_tensor *x, mf_error *error) {
  int ndim = mf_tensor_ndim(x);
  if (ndim != 1 && ndim != 2)
    (void)MF_FAIL(error, MF_RANK_MISMATCH, "a table is [rows, columns] or one column, but {} has rank {}",
                  MF_TEXT("operand", "x"), MF_INT("actual", ndim), MF_INT("expected", 2));
  else if (mf_is_complex(mf_tensor_dtype(x)))
    (void)MF_FAIL(error, MF_TYPE_MISMATCH, "a table is {}, but {} is {}; save its real and imag as columns",
                  MF_TEXT("expected", "real"), MF_TEXT("operand", "x"),
                  MF_TEXT("actual", mf_dtype_name(mf_tensor_dtype(x))));
  else
    return mf_copy(x, error);
  return NULL;
}

static int print_float(char text[NUMBER_BYTES], double value, bool is_double) {
  if (isnan(value)) return snprintf(text, NUMBER_BYTES, "nan");
  for (int digits = is_double ? DBL_DIG : FLT_DIG;; digits++) {
    int length = snprintf(text, NUMBER_BYTES, "%.*g", digits, value);
    double loaded = strtod(text, NULL);
    if (digits == DBL_DECIMAL_DIG || (is_double ? loaded : (float)loaded) == value) return length;
  }
}

static int print_element(char text[NUMBER_BYTES], mf_element element, mf_dtype dtype, char delimiter) {
  if (element.dtype == MF_U64) return snprintf(text, NUMBER_BYTES, "%" PRIu64, element.natural);
  if (element.dtype != MF_F64) return snprintf(text, NUMBER_BYTES, "%" PRId64, element.integer);
  int length = print_float(text, element.parts[0], dtype == MF_F64);
  /* Between semicolons, 1.234 could be a thousand. */
  if (delimiter == ';' && mf_csv_decimal_of((mf_csv_cell){text, (size_t)length, false}) == '?')
    text[length++] = '0';
  return length;
}

static bool write_rows(mf_atomic_file *file, const mf_tensor *x, int64_t columns, char delimiter,
                       mf_error *error) {
  mf_dtype dtype = mf_tensor_dtype(x);
  int64_t count = mf_tensor_numel(x);
  if (count == 0) return true;
  size_t bytes = (size_t)count * mf_dtype_size(dtype), length = 0;
  void *data = malloc(bytes);
  bool written = data ? mf_read(x, data, bytes, dtype, error) : mf_fail_host_memory(error, bytes);
  char buffer[BUFFER_BYTES + NUMBER_BYTES];
  for (int64_t i = 0; written && i < count; i++) {
    length += (size_t)print_element(buffer + length, mf_element_load(data, dtype, i), dtype, delimiter);
    buffer[length++] = (char)((i + 1) % columns == 0 ? '\n' : delimiter);
    if (length < BUFFER_BYTES && i + 1 < count) continue;
    written = mf_atomic_write(file, buffer, length, error);
    length = 0;
  }
  free(data);
  return written;
}

static bool write_header(mf_atomic_file *file, const mf_style *style, int64_t columns, char delimiter,
                         mf_error *error) {
  if (style->column_count != columns)
    return MF_FAIL(error, MF_LENGTH_MISMATCH, "{} columns need as many names, not {}",
                   MF_INT("expected", columns), MF_INT("actual", style->column_count),
                   MF_TEXT("operand", "columns"));
  bool written = true;
  for (int64_t i = 0; written && i < columns; i++) {
    if (!style->columns[i]) return mf_fail_text(error, "name", "NULL", "a string");
    char *name = mf_csv_encode_name(style->columns[i], delimiter, error);
    written = name && mf_atomic_write(file, name, strlen(name), error) &&
              mf_atomic_write(file, i + 1 == columns ? "\n" : &delimiter, 1, error);
    free(name);
  }
  return written;
}

static bool write_table(mf_atomic_file *file, const mf_saved *saved, const mf_format *format,
                        mf_error *error) {
  const mf_style *style = saved->style;
  char delimiter = style->delimiter;
  if (!delimiter) delimiter = mf_csv_usual_delimiter(format);
  int64_t columns = mf_tensor_ndim(saved->tensor) == 2 ? mf_tensor_shape(saved->tensor)[1] : 1;
  return mf_csv_check_delimiter(delimiter, error) &&
         (!style->columns || write_header(file, style, columns, delimiter, error)) &&
         write_rows(file, saved->tensor, columns, delimiter, error);
}

static bool write_csv(mf_atomic_file *file, mf_saved *list, size_t count, mf_error *error) {
  (void)count;
  return write_table(file, list, &mf_csv_format, error);
}

static bool write_tsv(mf_atomic_file *file, mf_saved *list, size_t count, mf_error *error) {
  (void)count;
  return write_table(file, list, &mf_tsv_format, error);
}

static bool list_csv(mf_file *file, mf_error *error) {
  return mf_file_add(file, NULL, &(mf_entry){.dtype = MF_F64}, error);
}

const mf_format mf_csv_format = {"CSV", false, list_csv, mf_read_csv, prepare_csv, write_csv};
const mf_format mf_tsv_format = {"TSV", false, list_csv, mf_read_csv, prepare_csv, write_tsv};
