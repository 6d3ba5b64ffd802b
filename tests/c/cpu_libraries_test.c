/* The CPU back end's products and transforms against their definitions, in layouts and with thread counts
 * that a script cannot choose. Outputs start as NaN, so that an element that is skipped or read shows. */
#include "check.h"
#include "core/dtype.h"
#include "cpu/cpu.h"

#include <complex.h>
#include <malloc.h>
#include <stdlib.h>

static mf_cpu cpu;
static mf_context context = {.state = &cpu, .device = "cpu"};

static const mf_dtype dtypes[] = {MF_F32, MF_F64, MF_C64, MF_C128};
#define COUNT(array) (sizeof(array) / sizeof *(array))

static double complex element(const void *data, mf_dtype dtype, int64_t i) {
  switch (dtype) {
  case MF_F32: return ((const float *)data)[i];
  case MF_F64: return ((const double *)data)[i];
  case MF_C64: return ((const float complex *)data)[i];
  default: return ((const double complex *)data)[i];
  }
}

static void *unset_array(mf_dtype dtype, int64_t count) {
  size_t bytes = (size_t)count * mf_dtype_size(dtype);
  void *data = memalign(64, bytes);
  if (!data) abort();
  return memset(data, 0xFF, bytes);
}

/* Small whole numbers, whose products add up exactly in any order. */
static void *random_array(mf_dtype dtype, int64_t count) {
  static uint64_t state;
  void *data = unset_array(dtype, count);
  for (int64_t i = 0; i < count * (mf_is_complex(dtype) ? 2 : 1); i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    int value = (int)(state >> 60) - 8;
    if (mf_real_dtype(dtype) == MF_F32)
      ((float *)data)[i] = (float)value;
    else
      ((double *)data)[i] = value;
  }
  return data;
}

/* ---- Products ---- */

static int64_t place_of(const mf_matrix_layout *layout, int64_t matrix, int64_t row, int64_t column) {
  return matrix * layout->batch_stride +
         (layout->transposed ? column * layout->row_stride + row : row * layout->row_stride + column);
}

static mf_matrix_layout layout_of(int64_t rows, int64_t columns, bool transposed, int64_t gap, bool repeats) {
  int64_t stride = (transposed ? rows : columns) + gap;
  return (mf_matrix_layout){transposed, stride, repeats ? 0 : stride * (transposed ? columns : rows) + gap};
}

static bool multiplies(const mf_gemm *gemm) {
  mf_dtype dtype = gemm->dtype;
  void *a = random_array(dtype, place_of(&gemm->a, gemm->batch - 1, gemm->m - 1, gemm->k - 1) + 1);
  void *b = random_array(dtype, place_of(&gemm->b, gemm->batch - 1, gemm->k - 1, gemm->n - 1) + 1);
  int64_t results = gemm->batch * gemm->m * gemm->n;
  void *c = unset_array(dtype, results);
  bool agrees = mf_cpu_gemm(&context, gemm, a, b, c, NULL);
  for (int64_t i = 0; agrees && i < results; i++) {
    agrees = !isnan(creal(element(c, dtype, i)));
    if (results > 1000 && i % 13 != 0) continue;
    int64_t matrix = i / gemm->n / gemm->m, row = i / gemm->n % gemm->m, column = i % gemm->n;
    double complex sum = 0;
    for (int64_t j = 0; j < gemm->k; j++)
      sum += element(a, dtype, place_of(&gemm->a, matrix, row, j)) *
             element(b, dtype, place_of(&gemm->b, matrix, j, column));
    agrees = element(c, dtype, i) == sum;
  }
  free(a);
  free(b);
  free(c);
  return agrees;
}

static void check_product(int64_t batch, int64_t m, int64_t n, int64_t k) {
  for (size_t i = 0; i < COUNT(dtypes); i++)
    for (int form = 0; form < 8; form++) {
      int64_t gap = form & 4 ? 3 : 0;
      mf_gemm gemm = {dtypes[i],
                      batch,
                      m,
                      n,
                      k,
                      layout_of(m, k, form & 1, gap, form == 5),
                      layout_of(k, n, form & 2, gap, form == 6),
                      layout_of(m, n, false, 0, false),
                      .alpha = {1, 0}};
      context.threads = 2 + form % 5;
      if (!CHECK(multiplies(&gemm)))
        printf("  %s, %d of %d x %d x %d, form %d\n", mf_dtype_name(dtypes[i]), (int)batch, (int)m, (int)n,
               (int)k, form);
    }
}

static void multiplies_small_matrices_and_vectors(void) {
  const int64_t inner[] = {1, 6, 301};
  for (int sizes = 0; sizes < 8; sizes++)
    for (size_t i = 0; i < COUNT(inner); i++)
      check_product(sizes & 1 ? 3 : 1, sizes & 2 ? 5 : 1, sizes & 4 ? 7 : 1, inner[i]);
  check_product(2, 300, 1, 1);
  check_product(2, 1, 300, 1);
  check_product(2, 20, 21, 1);
}

static void shares_large_products(void) {
  check_product(1, 201, 187, 130);
  check_product(1, 3, 2001, 150);
  check_product(3, 130, 99, 120);
  check_product(701, 4, 5, 6);
  check_product(1, 1, 601, 350);
  check_product(1, 601, 1, 350);
}

/* ---- Transforms ---- */

static int64_t volume(const int64_t *sizes, int64_t rank) {
  int64_t product = 1;
  for (int64_t axis = 0; axis < rank; axis++) product *= sizes[axis];
  return product;
}

/* One output by the defining sum. A half spectrum counts each value twice, but for those that are their own
 * mirror image. */
static double complex direct_sum(const mf_transform *transform, const void *input, mf_dtype dtype,
                                 const int64_t *input_sizes, const int64_t *output_sizes, int64_t output) {
  int64_t rank = transform->rank, inputs = volume(input_sizes, rank), last = transform->sizes[rank - 1];
  int64_t first = output / volume(output_sizes, rank) * inputs;
  double sign = transform->kind == MF_FFT || transform->kind == MF_RFFT ? -1 : 1;
  double complex sum = 0;
  for (int64_t i = 0; i < inputs; i++) {
    double turns = 0;
    for (int64_t axis = rank - 1, from = i, to = output; axis >= 0; axis--) {
      int64_t size = transform->sizes[axis];
      turns += (double)(from % input_sizes[axis] * (to % output_sizes[axis]) % size) / (double)size;
      from /= input_sizes[axis];
      to /= output_sizes[axis];
    }
    bool counts_twice = transform->kind == MF_IRFFT && 2 * (i % input_sizes[rank - 1]) % last != 0;
    sum += element(input, dtype, first + i) * cexp(sign * 2 * M_PI * turns * I) * (counts_twice ? 2 : 1);
  }
  return transform->kind == MF_IRFFT ? creal(sum) : sum;
}

static bool transforms(const mf_transform *transform) {
  int64_t rank = transform->rank, halved[MF_MAX_FFT_RANK];
  memcpy(halved, transform->sizes, sizeof halved);
  halved[rank - 1] = halved[rank - 1] / 2 + 1;
  bool from_real = transform->kind == MF_RFFT, to_real = transform->kind == MF_IRFFT;
  const int64_t *input_sizes = to_real ? halved : transform->sizes,
                *output_sizes = from_real ? halved : transform->sizes;
  mf_dtype real = transform->real_dtype;
  mf_dtype from = from_real ? real : mf_complex_dtype(real), to = to_real ? real : mf_complex_dtype(real);
  int64_t inputs = transform->batch * volume(input_sizes, rank),
          outputs = transform->batch * volume(output_sizes, rank);
  size_t input_bytes = (size_t)inputs * mf_dtype_size(from),
         output_bytes = (size_t)outputs * mf_dtype_size(to);

  void *original = random_array(from, inputs), *input = unset_array(from, inputs);
  void *results[2] = {unset_array(to, outputs), unset_array(to, outputs)};
  bool agrees = true;
  for (int run = 0; run < 2; run++) {
    context.threads = run == 0 ? 3 : 1;
    agrees = agrees &&
             mf_cpu_transform(&context, transform, memcpy(input, original, input_bytes), results[run], NULL);
  }
  agrees = agrees && memcmp(results[0], results[1], output_bytes) == 0;
  agrees = agrees && (to_real || memcmp(input, original, input_bytes) == 0);
  for (int64_t i = 0; agrees && i < outputs; i++) agrees = !isnan(creal(element(results[0], to, i)));
  double tolerance = (real == MF_F32 ? 2e-5 : 1e-11) * sqrt((double)volume(transform->sizes, rank));
  for (int64_t i = outputs - 1; agrees && i >= 0; i -= outputs / 7 + 1)
    agrees = cabs(element(results[0], to, i) -
                  direct_sum(transform, original, from, input_sizes, output_sizes, i)) <= tolerance;
  free(original);
  free(input);
  free(results[0]);
  free(results[1]);
  return agrees;
}

/* Sizes of 0 are absent axes. */
static void check_transform(int64_t batch, int64_t first, int64_t second, int64_t third) {
  for (mf_fft_kind kind = MF_FFT; kind <= MF_IRFFT; kind++)
    for (mf_dtype real = MF_F32; real <= MF_F64; real++) {
      mf_transform transform = {kind, real, 1 + (second > 0) + (third > 0), batch, {first, second, third}};
      if (!CHECK(transforms(&transform)))
        printf("  kind %d, %s, %d of %d x %d x %d\n", kind, mf_dtype_name(real), (int)batch, (int)first,
               (int)second, (int)third);
    }
}

static void transforms_small_arrays(void) {
  for (int first = 1; first <= 4; first++)
    for (int second = 0; second <= 3; second++)
      for (int third = 0; third <= (second > 0 ? 3 : 0); third++) check_transform(2, first, second, third);
}

static void shares_large_transforms(void) {
  check_transform(3001, 15, 0, 0);
  check_transform(9, 4099, 0, 0);
  check_transform(701, 7, 9, 0);
  check_transform(1, 256, 256, 0);
  check_transform(3, 131, 101, 0);
  check_transform(2, 3001, 2, 0);
  check_transform(2, 37, 9, 35);
  check_transform(2, 5, 67, 66);
  check_transform(1, 3, 1, 2050);
}

/* There and back, with every element compared, since a wrong twiddle may spoil only a few. */
static bool comes_back(mf_transform transform) {
  int64_t length = transform.sizes[0], count = transform.batch * length;
  mf_dtype spectral = mf_complex_dtype(transform.real_dtype);
  mf_dtype dtype = transform.kind == MF_RFFT ? transform.real_dtype : spectral;
  void *signal = random_array(dtype, count), *spectrum = unset_array(spectral, count),
       *back = unset_array(dtype, count);
  bool agrees = mf_cpu_transform(&context, &transform, signal, spectrum, NULL);
  transform.kind = transform.kind == MF_RFFT ? MF_IRFFT : MF_IFFT;
  agrees = agrees && mf_cpu_transform(&context, &transform, spectrum, back, NULL);
  for (int64_t i = 0; agrees && i < count; i++)
    agrees = cabs(element(back, dtype, i) / (double)length - element(signal, dtype, i)) <=
             (transform.real_dtype == MF_F32 ? 2e-5 : 4e-14);
  free(signal);
  free(spectrum);
  free(back);
  return agrees;
}

static void check_length(int64_t batch, int64_t length) {
  check_transform(batch, length, 0, 0);
  for (mf_dtype real = MF_F32; real <= MF_F64; real++)
    if (!CHECK(comes_back((mf_transform){MF_FFT, real, 1, batch, {length}}) &&
               comes_back((mf_transform){MF_RFFT, real, 1, batch, {length}})))
      printf("  %s, length %d\n", mf_dtype_name(real), (int)length);
}

static void transforms_lengths_with_any_factors(void) {
  const int64_t lengths[] = {17, 19, 32, 33, 34, 36, 38, 45, 113, 127, 254, 323, 333, 1009, 2557};
  for (size_t i = 0; i < COUNT(lengths); i++) check_length(3, lengths[i]);
  check_length(131, 74);
}

static void folds_long_transforms(void) {
  const int64_t lengths[] = {16384, 16875, 17290, 16768, 8209};
  for (size_t i = 0; i < COUNT(lengths); i++) check_length(2, lengths[i]);
  check_transform(1, 3, 16400, 0);
}

static void bounds_its_plans_and_counts_its_calls(void) {
  int64_t launches = context.stats.launches;
  for (int size = 1; size <= 100; size++) CHECK(transforms(&(mf_transform){MF_RFFT, MF_F32, 1, 1, {size}}));
  CHECK(cpu.fft_plans.count < 100);
  CHECK(multiplies(
      &(mf_gemm){MF_F32, 2, 2, 2, 2, {false, 2, 4}, {false, 2, 4}, {false, 2, 4}, .alpha = {1, 0}}));
  CHECK_INTEGER(context.stats.launches - launches, 201);
  mf_cpu_drop_fft_plans(&context);
  CHECK_INTEGER(cpu.fft_plans.count, 0);
}

int main(void) {
  RUN(multiplies_small_matrices_and_vectors);
  RUN(shares_large_products);
  RUN(transforms_small_arrays);
  RUN(shares_large_transforms);
  RUN(transforms_lengths_with_any_factors);
  RUN(folds_long_transforms);
  RUN(bounds_its_plans_and_counts_its_calls);
  mf_workers_stop(cpu.workers);
  return check_finish();
}
