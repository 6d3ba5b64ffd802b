/* An input is a line of subscripts, then a line for each operand with a digit for each size: "ij,j\n23\n3".
 * Every element is 1, so every element of the result is the number of terms in its sum. */
#include "fuzz.h"

enum { MOST_OPERANDS = 70, SIZES = 4, MOST_EVALUATED = 1 << 12 };

static mf_tensor *ones(const char *digits) {
  int64_t shape[MF_MAX_RANK];
  int ndim = 0;
  for (; digits[ndim] && ndim < MF_MAX_RANK; ndim++) shape[ndim] = (uint8_t)digits[ndim] % SIZES;
  mf_tensor *one = mf_number(fuzz_context(), 1, &fuzz_error);
  mf_tensor *x = mf_full(fuzz_context(), shape, ndim, one, MF_F64, &fuzz_error);
  REQUIRE(x);
  mf_tensor_release(one);
  return x;
}

/* The product of the sizes of the letters that valid subscripts sum over; or -1 if they have an ellipsis. */
static double count_terms(const char *spec, mf_tensor *const *operands) {
  if (strchr(spec, '.')) return -1;
  const char *arrow = strstr(spec, "->");
  int uses[UINT8_MAX] = {0}, operand = 0, axis = 0;
  int64_t sizes[UINT8_MAX] = {0};
  for (const char *at = spec; *at && at != arrow; at++) {
    uint8_t letter = (uint8_t)*at;
    if (letter == ',') operand++, axis = 0;
    if (letter == ',' || letter == ' ') continue;
    int64_t size = mf_tensor_shape(operands[operand])[axis++];
    if (uses[letter]++ == 0 || size != 1) sizes[letter] = size;
  }
  double terms = 1;
  for (int letter = 1; letter < UINT8_MAX; letter++)
    if (uses[letter] > 0 && (arrow ? !strchr(arrow, letter) : uses[letter] > 1))
      terms *= (double)sizes[letter];
  return terms;
}

static void check_result(const mf_tensor *result, double terms) {
  size_t bytes;
  double *values = fuzz_read(result, &bytes);
  for (size_t i = 0; i < bytes / sizeof *values; i++) REQUIRE(values[i] == (terms < 0 ? values[0] : terms));
  free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_input input = {data, size};
  char *spec = fuzz_take_text(&input, '\n');
  mf_tensor *operands[MOST_OPERANDS] = {0};
  int count = 0;
  double most_work = 1;
  for (char *line; count < MOST_OPERANDS && (line = fuzz_take_text(&input, '\n')); free(line)) {
    operands[count++] = ones(line);
    for (int d = 0; d < mf_tensor_ndim(operands[count - 1]); d++)
      if (mf_tensor_shape(operands[count - 1])[d] > 0)
        most_work *= (double)mf_tensor_shape(operands[count - 1])[d];
  }
  mf_tensor *result = mf_einsum(spec, (const mf_tensor *const *)operands, count, &fuzz_error);
  if (!result) fuzz_check_refusal();
  if (result && spec && most_work <= MOST_EVALUATED) check_result(result, count_terms(spec, operands));
  mf_tensor_release(result);
  while (count > 0) mf_tensor_release(operands[--count]);
  free(spec);
  return fuzz_finish();
}
