/* Matrix products through OpenBLAS, shared among our own workers. */
#include "cpu/cpu.h"

#include "core/dtype.h"
#include "core/integers.h"
#include "core/library.h"

#include <cblas.h>
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#define OPENBLAS_FILE "libopenblas.so.0"

/* Work is counted in multiply-adds of a large f32 product. */
enum {
  WORK_FOR_A_THREAD = 1 << 20,
  WORK_OF_A_CALL = 1 << 12,
  WORK_OF_AN_ELEMENT = 8, /* to read or write it, which is what a thin product spends its time on */
  PIECES_FOR_A_THREAD = 4,
  TINY_PRODUCT = 256, /* multiply-adds that take less time than entering OpenBLAS */
  TILE_STEP = 16,     /* a multiple of the sides of OpenBLAS's register tiles */
  FEWEST_BUFFERS = 50
};

/* ---- Loading ---- */

/* clang-format off */
#define FUNCTIONS(X) \
  X(cblas_sgemm) X(cblas_dgemm) X(cblas_cgemm) X(cblas_zgemm) \
  X(cblas_sgemv) X(cblas_dgemv) X(cblas_cgemv) X(cblas_zgemv) \
  X(openblas_get_config) X(openblas_get_parallel) X(openblas_get_num_threads) X(openblas_set_num_threads)
/* clang-format on */

static struct {
  FUNCTIONS(MF_FUNCTION_POINTER)
  mf_library library;
  int callers; /* that may be inside it at once */
  sem_t seats; /* one for each, shared by all contexts */
} blas;

#define SYMBOL(function) MF_SYMBOL(blas, function)
static const mf_symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};

/* As it loads, OpenBLAS starts a spinning thread for each processor that the loading thread may use. So it
 * is shown one; its environment variable would do the same, but setenv is not safe among threads. */
static void load_without_threads(void) {
  cpu_set_t allowed, one;
  int current = sched_getcpu();
  CPU_ZERO(&one);
  if (current >= 0) CPU_SET(current, &one);
  bool narrowed =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 && sched_setaffinity(0, sizeof one, &one) == 0;
  mf_library_try(&blas.library, OPENBLAS_FILE, symbols);
  if (narrowed) sched_setaffinity(0, sizeof allowed, &allowed);
  if (blas.library.loaded) blas.openblas_set_num_threads(1);
}

/* Each caller takes a buffer from a fixed table, and OpenBLAS ends the process when they run out. */
static int count_safe_callers(void) {
  if (blas.openblas_get_parallel() == OPENBLAS_SEQUENTIAL) return 1; /* such a build may have no locks */
  const char *setting = strstr(blas.openblas_get_config(), "MAX_THREADS=");
  int built_for = setting ? (int)strtol(strchr(setting, '=') + 1, NULL, 10) : 0;
  return built_for > FEWEST_BUFFERS / 2 ? built_for : FEWEST_BUFFERS / 2;
}

/* Also in a forked child, where the threads that had seats are gone. */
static void free_all_seats(void) { sem_init(&blas.seats, 0, (unsigned)blas.callers); }

static void load(void) {
  void *hosts_copy = dlopen(OPENBLAS_FILE, RTLD_LAZY | RTLD_NOLOAD);
  if (hosts_copy) {
    mf_library_try(&blas.library, OPENBLAS_FILE, symbols);
    dlclose(hosts_copy);
  } else {
    load_without_threads();
  }
  if (!blas.library.loaded) return;
  blas.callers = count_safe_callers();
  free_all_seats();
  pthread_atfork(NULL, NULL, free_all_seats);
}

/* ---- One tile ---- */

/* The rows of a, or the columns of b: `count` vectors of length k. Strides are in elements. */
typedef struct vectors {
  const char *data;
  int count, between, along;
  bool are_rows; /* of what is stored */
} vectors;

static vectors vectors_of(const void *data, int64_t count, const mf_matrix_layout *layout, bool are_rows) {
  int stride = (int)layout->row_stride;
  return (vectors){data, (int)count, are_rows ? stride : 1, are_rows ? 1 : stride, are_rows};
}

static int stored_stride(const vectors *operand) {
  return operand->are_rows ? operand->between : operand->along;
}

static bool reads_c(const mf_gemm *gemm) { return gemm->beta[0] != 0 || gemm->beta[1] != 0; }

static void multiply_matrices(const mf_gemm *gemm, const vectors *a, const vectors *b, void *c) {
  const float alpha[] = {(float)gemm->alpha[0], (float)gemm->alpha[1]};
  const float beta[] = {(float)gemm->beta[0], (float)gemm->beta[1]};
  int k = (int)gemm->k, c_stride = (int)gemm->c.row_stride;
  enum CBLAS_TRANSPOSE a_op = a->are_rows ? CblasNoTrans : CblasTrans;
  enum CBLAS_TRANSPOSE b_op = b->are_rows ? CblasTrans : CblasNoTrans;
#define GEMM(function, alpha, beta)                                                             \
  blas.function(CblasRowMajor, a_op, b_op, a->count, b->count, k, alpha, (const void *)a->data, \
                stored_stride(a), (const void *)b->data, stored_stride(b), beta, c, c_stride)
  switch (gemm->dtype) {
  case MF_F32: GEMM(cblas_sgemm, alpha[0], beta[0]); break;
  case MF_F64: GEMM(cblas_dgemm, gemm->alpha[0], gemm->beta[0]); break;
  case MF_C64: GEMM(cblas_cgemm, alpha, beta); break;
  default: GEMM(cblas_zgemm, gemm->alpha, gemm->beta); break;
  }
}

/* Into a dense c, with a beta of 0. */
static void multiply_by_vector(const mf_gemm *gemm, const vectors *matrix, const vectors *vector, void *c) {
  static const float one_c64[] = {1, 0};
  static const double one_c128[] = {1, 0};
  const float alpha[] = {(float)gemm->alpha[0], (float)gemm->alpha[1]};
  mf_dtype dtype = gemm->dtype;
  int k = (int)gemm->k;
  /* A lone contiguous vector is read far faster as a row than as a column. */
  bool is_lone = matrix->count == 1 && matrix->along == 1, by_rows = matrix->are_rows || is_lone;
  int rows = by_rows ? matrix->count : k, columns = by_rows ? k : matrix->count;
  int stride = is_lone ? k : stored_stride(matrix);
  /* Some versions of gemv apply a beta of 0 by multiplying, which keeps a NaN. */
  memset(c, 0, (size_t)matrix->count * mf_dtype_size(dtype));
#define GEMV(function, alpha, one)                                                        \
  blas.function(CblasRowMajor, by_rows ? CblasNoTrans : CblasTrans, rows, columns, alpha, \
                (const void *)matrix->data, stride, (const void *)vector->data, vector->along, one, c, 1)
  switch (dtype) {
  case MF_F32: GEMV(cblas_sgemv, alpha[0], 1); break;
  case MF_F64: GEMV(cblas_dgemv, gemm->alpha[0], 1); break;
  case MF_C64: GEMV(cblas_cgemv, alpha, one_c64); break;
  default: GEMV(cblas_zgemv, gemm->alpha, one_c128); break;
  }
}

/* Every call of OpenBLAS takes one global lock, over which threads with tiny products would only fight. */
static void multiply_tiny(mf_dtype dtype, const vectors *a, const vectors *b, int64_t k, void *c,
                          int64_t c_stride) {
#define LOOPS(type)                                                             \
  for (int64_t row = 0; row < a->count; row++)                                  \
    for (int64_t column = 0; column < b->count; column++) {                     \
      const type *x = (const type *)a->data + row * a->between,                 \
                 *y = (const type *)b->data + column * b->between;              \
      type sum = 0;                                                             \
      for (int64_t i = 0; i < k; i++) sum += x[i * a->along] * y[i * b->along]; \
      ((type *)c)[row * c_stride + column] = sum;                               \
    }
  switch (dtype) {
  case MF_F32: LOOPS(float) break;
  case MF_F64: LOOPS(double) break;
  case MF_C64: LOOPS(float _Complex) break;
  default: LOOPS(double _Complex) break;
  }
}

/* ---- Sharing the work ---- */

/* Each result in the batch is cut into `down` by `across` tiles of `height` by `width`. */
typedef struct product {
  const mf_gemm *gemm;
  vectors a, b;
  char *c;
  int64_t element_bytes, down, across, height, width;
} product;

static vectors part_of(vectors whole, int64_t offset, int64_t first, int64_t count, int64_t element_bytes) {
  whole.data += (offset + first * whole.between) * element_bytes;
  whole.count = (int)mf_smaller(count, whole.count - first);
  return whole;
}

static void multiply_tiles(void *argument, int64_t begin, int64_t end) {
  const product *p = argument;
  const mf_gemm *gemm = p->gemm;
  while (sem_wait(&blas.seats) != 0) continue; /* a signal ends the wait early */
  for (int64_t tile = begin; tile < end; tile++) {
    int64_t matrix = tile / p->across / p->down;
    int64_t row = tile / p->across % p->down * p->height, column = tile % p->across * p->width;
    vectors a = part_of(p->a, matrix * gemm->a.batch_stride, row, p->height, p->element_bytes);
    vectors b = part_of(p->b, matrix * gemm->b.batch_stride, column, p->width, p->element_bytes);
    char *c = p->c + (matrix * gemm->c.batch_stride + row * gemm->c.row_stride + column) * p->element_bytes;
    bool is_plain = gemm->alpha[0] == 1 && gemm->alpha[1] == 0 && !reads_c(gemm);
    if (is_plain && gemm->m * gemm->n <= TINY_PRODUCT && gemm->m * gemm->n * gemm->k <= TINY_PRODUCT)
      multiply_tiny(gemm->dtype, &a, &b, gemm->k, c, gemm->c.row_stride);
    else if (gemm->n == 1 && gemm->c.row_stride == 1 && !reads_c(gemm))
      multiply_by_vector(gemm, &a, &b, c);
    else if (gemm->m == 1 && !reads_c(gemm))
      multiply_by_vector(gemm, &b, &a, c);
    else
      multiply_matrices(gemm, &a, &b, c);
  }
  sem_post(&blas.seats);
}

static int64_t count_useful_threads(const mf_gemm *gemm, int64_t available) {
  double m = (double)gemm->m, n = (double)gemm->n, k = (double)gemm->k;
  double arithmetic = m * n * k * (mf_is_complex(gemm->dtype) ? 2 : 1);
  double width = (double)mf_dtype_size(gemm->dtype) / sizeof(float);
  double each = (arithmetic + (m * k + k * n + m * n) * WORK_OF_AN_ELEMENT) * width + WORK_OF_A_CALL;
  double useful = (double)gemm->batch * each / WORK_FOR_A_THREAD;
  if (useful >= (double)available) return available;
  return useful < 1 ? 1 : (int64_t)useful;
}

/* The fewest tiles for each matrix that give every thread about the same work. */
static int64_t count_tiles(int64_t batch, int64_t threads) {
  int64_t tiles = 1;
  while (batch * tiles % threads != 0 && batch * tiles < threads * PIECES_FOR_A_THREAD) tiles++;
  return tiles;
}

static int64_t tile_side(int64_t size, int64_t parts) {
  return mf_smaller(size, mf_divide_up(mf_divide_up(size, parts), TILE_STEP) * TILE_STEP);
}

/* Every tile packs its own rows of a and columns of b, so the squarest cut repeats least. */
static void cut_into_tiles(product *p, int64_t tiles) {
  p->height = p->gemm->m;
  p->width = p->gemm->n;
  double least = INFINITY;
  for (int64_t down = 1; down <= tiles; down++) {
    int64_t height = tile_side(p->gemm->m, down), width = tile_side(p->gemm->n, tiles / down);
    double work = (double)(height * width) + (double)(height + width) * WORK_OF_AN_ELEMENT;
    if (work > least) continue;
    least = work;
    p->height = height;
    p->width = width;
  }
  p->down = mf_divide_up(p->gemm->m, p->height);
  p->across = mf_divide_up(p->gemm->n, p->width);
}

int mf_cpu_prepare_products(mf_context *context, mf_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (!mf_library_require(&blas.library, "OpenBLAS", context->device, error)) return 0;
  /* A host that gave OpenBLAS threads keeps them, and two pools that spin would fight. */
  return blas.openblas_get_num_threads() > 1 ? 1 : (int)mf_smaller(context->threads, blas.callers);
}

static product product_of(const mf_gemm *gemm, const void *a, const void *b, void *c) {
  return (product){.gemm = gemm,
                   .a = vectors_of(a, gemm->m, &gemm->a, !gemm->a.transposed),
                   .b = vectors_of(b, gemm->n, &gemm->b, gemm->b.transposed),
                   .c = c,
                   .element_bytes = (int64_t)mf_dtype_size(gemm->dtype)};
}

void mf_cpu_multiply(const mf_gemm *gemm, const void *a, const void *b, void *c) {
  product p = product_of(gemm, a, b, c);
  cut_into_tiles(&p, 1);
  multiply_tiles(&p, 0, gemm->batch);
}

/* Enough that none takes more than a fraction of a second, since an interrupt waits for it; but so large that
 * packing their operands again costs little. */
static int64_t tiles_for_stopping(const mf_gemm *gemm) {
  const double most_products = 0x1p33, fewest_results = 0x1p20;
  double results = (double)gemm->m * (double)gemm->n;
  return (int64_t)fmin(results * (double)gemm->k / most_products, results / fewest_results);
}

bool mf_cpu_gemm(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                 mf_error *error) {
  int available = mf_cpu_prepare_products(context, error);
  if (!available) return false;
  product p = product_of(gemm, a, b, c);
  int64_t threads = count_useful_threads(gemm, available);
  int64_t rounds = threads == context->threads ? tiles_for_stopping(gemm) / threads : 0;
  cut_into_tiles(&p, rounds > 1 ? rounds * threads : count_tiles(gemm->batch, threads));
  int64_t tiles = gemm->batch * p.down * p.across;
  /* Spare pieces even out the threads' speeds, but would also let in the threads that were left out. */
  int64_t grain =
      threads == context->threads ? tiles / (threads * PIECES_FOR_A_THREAD) : mf_divide_up(tiles, threads);
  if (!mf_cpu_share(context, multiply_tiles, &p, tiles, rounds > 1 ? 1 : grain, error)) return false;
  context->stats.launches++;
  return true;
}
