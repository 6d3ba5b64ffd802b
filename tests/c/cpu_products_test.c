/* Each way of multiplying matrices on the CPU, at the edges of its tiles and blocks. Every array ends at a
 * page that cannot be read, and its gaps hold NaN, so that an access outside the matrix shows. */
#include "check.h"
#include "core/dtype.h"
#include "cpu/cpu.h"
#include "cpu/product.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static mf_cpu cpu;
static mf_context context = {.state = &cpu, .device = "cpu"};

/* ---- Matrices ---- */

typedef struct matrix {
  mf_dtype dtype;
  mf_matrix_layout layout;
  char *data, *region;
  size_t bytes, region_bytes;
} matrix;

static int64_t place_of(const matrix *x, int64_t row, int64_t column) {
  return x->layout.transposed ? column * x->layout.row_stride + row : row * x->layout.row_stride + column;
}

static double get(const matrix *x, int64_t place) {
  return x->dtype == MF_F32 ? ((float *)x->data)[place] : ((double *)x->data)[place];
}

/* Multiples of `unit`: 1 gives sums that are exact in any order, and NaN an unset matrix. */
static matrix new_matrix(mf_dtype dtype, int64_t rows, int64_t columns, bool transposed, int64_t gap,
                         double unit) {
  static uint64_t state;
  matrix x = {.dtype = dtype, .layout = {transposed, (transposed ? rows : columns) + gap, 0}};
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  x.bytes = (size_t)(place_of(&x, rows - 1, columns - 1) + 1) * mf_dtype_size(dtype);
  x.region_bytes = (x.bytes / page + 2) * page;
  x.region = mmap(NULL, x.region_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (x.region == MAP_FAILED || mprotect(x.region + x.region_bytes - page, page, PROT_NONE) != 0) abort();
  x.data = memset(x.region + x.region_bytes - page - x.bytes, 0xFF, x.bytes);
  for (int64_t row = 0; row < rows; row++)
    for (int64_t column = 0; column < columns; column++) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      double value = ((int)(state >> 60) - 8) * unit;
      if (dtype == MF_F32)
        ((float *)x.data)[place_of(&x, row, column)] = (float)value;
      else
        ((double *)x.data)[place_of(&x, row, column)] = value;
    }
  return x;
}

static void free_matrix(const matrix *x) { munmap(x->region, x->region_bytes); }

static mf_gemm gemm_of(const matrix *a, const matrix *b, const matrix *c, const int64_t *sizes) {
  return (mf_gemm){a->dtype,  1,         sizes[0],  sizes[1],       sizes[2],
                   a->layout, b->layout, c->layout, .alpha = {1, 0}};
}

/* The bits of `form` transpose a, transpose b, add gaps and factors, and choose f64. */
enum { FORMS = 16 };

static bool multiplies(const int64_t *sizes, int form) {
  int64_t m = sizes[0], n = sizes[1], k = sizes[2], gap = form & 4 ? 3 : 0;
  mf_dtype dtype = form & 8 ? MF_F64 : MF_F32;
  matrix a = new_matrix(dtype, m, k, form & 1, gap, 1), b = new_matrix(dtype, k, n, form & 2, gap, 1);
  matrix c = new_matrix(dtype, m, n, false, gap, gap ? 1 : NAN),
         before = new_matrix(dtype, m, n, false, gap, 1);
  memcpy(before.data, c.data, c.bytes);
  mf_gemm gemm = gemm_of(&a, &b, &c, sizes);
  gemm.alpha[0] = gap ? -2 : 1;
  gemm.beta[0] = gap ? 0.5 : 0;
  context.threads = 1 + form % 3;
  bool agrees = mf_cpu_gemm(&context, &gemm, a.data, b.data, c.data, NULL);
  for (int64_t place = 0; agrees && place <= place_of(&c, m - 1, n - 1); place++) {
    int64_t row = place / c.layout.row_stride, column = place % c.layout.row_stride;
    agrees = !isnan(get(&c, place)) == (column < n);
    if (!agrees || column >= n || (m * n > 2000 && place % 13 != 0)) continue;
    double sum = 0;
    for (int64_t i = 0; i < k; i++) sum += get(&a, place_of(&a, row, i)) * get(&b, place_of(&b, i, column));
    agrees = get(&c, place) == gemm.alpha[0] * sum + (gap ? gemm.beta[0] * get(&before, place) : 0);
  }
  free_matrix(&a), free_matrix(&b), free_matrix(&c), free_matrix(&before);
  if (!agrees) printf("  %d x %d x %d, form %d\n", (int)m, (int)n, (int)k, form);
  return agrees;
}

static bool multiplies_in_every_form(const int64_t *sizes) {
  for (int form = 0; form < FORMS; form++)
    if (!multiplies(sizes, form)) return false;
  return true;
}

/* ---- Cases ---- */

static void multiplies_at_every_edge_of_a_tile(void) {
  const int64_t widths[] = {1, 2, 3, 4, 5, 8, 9, 16, 23, 32, 43}, depths[] = {1, 7, 37};
  for (int64_t m = 1; m <= 14; m++)
    for (size_t i = 0; i < COUNT(widths); i++)
      for (size_t j = 0; j < COUNT(depths); j++)
        CHECK(multiplies_in_every_form((int64_t[]){m, widths[i], depths[j]}));
}

static const int64_t blocked[][3] = {
    {201, 45, 300}, {401, 19, 100}, {13, 300, 270},                 /* blocks of rows, and of k */
    {1, 333, 777},  {2, 601, 131},  {5, 401, 201},  {7, 150, 601},  /* a few rows */
    {777, 1, 333},  {301, 3, 530},  {131, 2, 4200},                 /* a few columns */
    {9, 11, 9001},  {2, 3, 30001},  {40, 33, 2500}, {1, 2, 100001}, /* layers */
};

static void multiplies_across_blocks_and_layers(void) {
  for (size_t i = 0; i < COUNT(blocked); i++) CHECK(multiplies_in_every_form(blocked[i]));
}

static const int64_t large[] = {389, 401, 385};

static void multiplies_large_matrices(void) {
  for (int form = 0; form < FORMS; form += 5) CHECK(multiplies(large, form));
}

static mf_method_kind method_of(const mf_gemm *gemm) {
  int64_t a = gemm->a.row_stride, b = gemm->b.row_stride;
  mf_part whole = {
      .dtype = gemm->dtype,
      .a = {NULL, gemm->m, gemm->a.transposed ? 1 : a, gemm->a.transposed ? a : 1, !gemm->a.transposed},
      .b = {NULL, gemm->n, gemm->b.transposed ? b : 1, gemm->b.transposed ? 1 : b, gemm->b.transposed},
      .k = gemm->k,
      .c_stride = gemm->n,
      .alpha = {1, 0}};
  bool is_turned;
  return mf_choose_method(&whole, &is_turned).kind;
}

static void keeps_its_own_bits_at_any_thread_count(void) {
  CHECK(mf_cpu_prepare_products(&context, NULL));
  for (size_t i = 0; i < COUNT(blocked) * 4; i++) {
    const int64_t *sizes = blocked[i / 4];
    matrix a = new_matrix(MF_F32, sizes[0], sizes[2], i & 1, 0, 0.1);
    matrix b = new_matrix(MF_F32, sizes[2], sizes[1], i & 2, 0, 0.3);
    matrix alone = new_matrix(MF_F32, sizes[0], sizes[1], false, 0, NAN);
    matrix shared = new_matrix(MF_F32, sizes[0], sizes[1], false, 0, NAN);
    mf_gemm gemm = gemm_of(&a, &b, &alone, sizes);
    for (context.threads = 1; context.threads <= 7 && method_of(&gemm) != MF_BY_LIBRARY;
         context.threads += 3) {
      CHECK(mf_cpu_gemm(&context, &gemm, a.data, b.data, context.threads == 1 ? alone.data : shared.data,
                        NULL));
      CHECK(context.threads == 1 || memcmp(alone.data, shared.data, alone.bytes) == 0);
    }
    free_matrix(&a), free_matrix(&b), free_matrix(&alone), free_matrix(&shared);
  }
}

/* OpenBLAS reads the variable as it loads, so this comes first. One that is built for a single processor
 * ignores it. */
static void stands_in_for_the_oldest_kernels_of_openblas(void) {
#ifdef __x86_64__
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    setenv("OPENBLAS_CORETYPE", "Prescott", true);
    bool held = multiplies(large, 0) && multiplies(large, FORMS - 1);
    mf_gemm gemm = {MF_F32, 1, 999, 999, 999, {false, 999, 0}, {false, 999, 0}, .alpha = {1, 0}};
    bool can_do_better = mf_blas_kernels() == MF_BLAS_BEFORE_AVX2 && __builtin_cpu_supports("avx2") &&
                         __builtin_cpu_supports("fma");
    _exit(held && method_of(&gemm) == (can_do_better ? MF_BY_TILES : MF_BY_LIBRARY) ? 0 : 1);
  }
  int status;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
#endif
}

int main(void) {
  RUN(stands_in_for_the_oldest_kernels_of_openblas);
  RUN(multiplies_at_every_edge_of_a_tile);
  RUN(multiplies_across_blocks_and_layers);
  RUN(multiplies_large_matrices);
  RUN(keeps_its_own_bits_at_any_thread_count);
  mf_workers_stop(cpu.workers);
  free(cpu.partial_products);
  return check_finish();
}
