/* OpenBLAS: loading it without its threads, and calling it from ours. */
#include "cpu/cpu.h"

#include "core/c_locale.h"
#include "core/dtype.h"
#include "core/fork.h"
#include "core/integers.h"
#include "core/library.h"
#include "core/room.h"
#include "core/signals.h"
#include "cpu/product.h"

#include <cblas.h>
#include <dlfcn.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define OPENBLAS_FILE "libopenblas.so.0"

enum { FEWEST_BUFFERS = 50, BUFFER_BYTES = 129 << 20 /* on x86-64, where it is largest */ };

/* OpenBLAS exports these, and has them in no public header. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

/* ---- Loading ---- */

/* clang-format off */
#define FUNCTIONS(X) \
  X(cblas_sgemm) X(cblas_dgemm) X(cblas_cgemm) X(cblas_zgemm) \
  X(cblas_sgemv) X(cblas_dgemv) X(cblas_cgemv) X(cblas_zgemv) \
  X(openblas_get_config) X(openblas_get_corename) X(openblas_get_parallel) \
  X(openblas_get_num_threads) X(openblas_set_num_threads)
/* clang-format on */

static struct {
  FUNCTIONS(MF_FUNCTION_POINTER)
  mf_library library;
  mf_blas_level level;
  int callers; /* that may be inside it at once */
  sem_t seats; /* one for each, shared by all contexts */
  MF_FUNCTION_POINTER(blas_memory_alloc)
  MF_FUNCTION_POINTER(blas_memory_free)
  mf_library with_buffers;    /* loaded if it has those two */
  atomic_int inside, buffers; /* callers now, and the most for which it has had memory */
} blas;

#define SYMBOL(function) MF_SYMBOL(blas, function)
static const mf_symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};
static const mf_symbol buffer_symbols[] = {SYMBOL(blas_memory_alloc) SYMBOL(blas_memory_free){NULL, NULL}};

/* As it loads, OpenBLAS starts a spinning thread for each processor that the loading thread may use. So it
 * is shown one; its environment variable would do the same, but setenv is not safe among threads. */
static void load_without_threads(void) {
  MF_WITH_SIGNALS_HELD();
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

/* A name that is not listed is taken to be newer than these. */
static mf_blas_level level_of(const char *core) {
  static const char *const before_avx2[] = {
      "Unknown",   "Katmai",       "Coppermine",  "Northwood",  "Prescott",    "Banias",
      "Atom",      "Core2",        "Penryn",      "Dunnington", "Nehalem",     "Athlon",
      "Opteron",   "Opteron_SSE3", "Barcelona",   "Nano",       "Sandybridge", "Bobcat",
      "Bulldozer", "Piledriver",   "Steamroller", "Excavator"};
  for (size_t i = 0; i < sizeof before_avx2 / sizeof *before_avx2; i++)
    if (strcasecmp(core, before_avx2[i]) == 0) return MF_BLAS_BEFORE_AVX2;
  return strcasecmp(core, "Haswell") == 0 || strcasecmp(core, "Zen") == 0 ? MF_BLAS_AVX2 : MF_BLAS_AVX512;
}

static void load(void) {
  MF_WITH_C_LOCALE();
  void *hosts_copy = mf_shared_open(OPENBLAS_FILE, RTLD_LAZY | RTLD_NOLOAD);
  if (hosts_copy) {
    mf_library_try(&blas.library, OPENBLAS_FILE, symbols);
    mf_shared_close(hosts_copy);
  } else {
    load_without_threads();
  }
  if (!blas.library.loaded) return;
  mf_library_try(&blas.with_buffers, OPENBLAS_FILE, buffer_symbols);
  blas.level = level_of(blas.openblas_get_corename());
  blas.callers = count_safe_callers();
  sem_init(&blas.seats, 0, (unsigned)blas.callers);
}

int mf_cpu_prepare_products(mf_context *context, mf_error *error) {
  if (!mf_check_fork(error)) return 0;
  if (!mf_library_provide(&blas.library, load, "OpenBLAS", context->device, error)) return 0;
  /* A host that gave OpenBLAS threads keeps them, and two pools that spin would fight. */
  return blas.openblas_get_num_threads() > 1 ? 1 : (int)mf_smaller(context->threads, blas.callers);
}

mf_blas_level mf_blas_kernels(void) { return blas.level; }

/* ---- Calling ---- */

static int stored_stride(const mf_vectors *operand) {
  return (int)(operand->are_rows ? operand->between : operand->along);
}

static void multiply_matrices(const mf_part *p) {
  const mf_vectors *a = &p->a, *b = &p->b;
  const float alpha[] = {(float)p->alpha[0], (float)p->alpha[1]};
  const float beta[] = {(float)p->beta[0], (float)p->beta[1]};
  int k = (int)p->k, c_stride = (int)p->c_stride;
  enum CBLAS_TRANSPOSE a_op = a->are_rows ? CblasNoTrans : CblasTrans;
  enum CBLAS_TRANSPOSE b_op = b->are_rows ? CblasTrans : CblasNoTrans;
#define GEMM(function, alpha, beta)                                                                       \
  blas.function(CblasRowMajor, a_op, b_op, (int)a->count, (int)b->count, k, alpha, (const void *)a->data, \
                stored_stride(a), (const void *)b->data, stored_stride(b), beta, (void *)p->c, c_stride)
  switch (p->dtype) {
  case MF_F32: GEMM(cblas_sgemm, alpha[0], beta[0]); break;
  case MF_F64: GEMM(cblas_dgemm, p->alpha[0], p->beta[0]); break;
  case MF_C64: GEMM(cblas_cgemm, alpha, beta); break;
  default: GEMM(cblas_zgemm, p->alpha, p->beta); break;
  }
}

/* Into a dense c, with a beta of 0. */
static void multiply_by_vector(const mf_part *p, const mf_vectors *matrix, const mf_vectors *vector) {
  static const float one_c64[] = {1, 0};
  static const double one_c128[] = {1, 0};
  const float alpha[] = {(float)p->alpha[0], (float)p->alpha[1]};
  mf_dtype dtype = p->dtype;
  int k = (int)p->k, count = (int)matrix->count;
  /* A lone contiguous vector is read far faster as a row than as a column. */
  bool is_lone = count == 1 && matrix->along == 1, by_rows = matrix->are_rows || is_lone;
  int rows = by_rows ? count : k, columns = by_rows ? k : count;
  int stride = is_lone ? k : stored_stride(matrix);
  /* Some versions of gemv apply a beta of 0 by multiplying, which keeps a NaN. */
  memset(p->c, 0, (size_t)count * mf_dtype_size(dtype));
#define GEMV(function, alpha, one)                                                                       \
  blas.function(CblasRowMajor, by_rows ? CblasNoTrans : CblasTrans, rows, columns, alpha,                \
                (const void *)matrix->data, stride, (const void *)vector->data, (int)vector->along, one, \
                (void *)p->c, 1)
  switch (dtype) {
  case MF_F32: GEMV(cblas_sgemv, alpha[0], 1); break;
  case MF_F64: GEMV(cblas_dgemv, p->alpha[0], 1); break;
  case MF_C64: GEMV(cblas_cgemv, alpha, one_c64); break;
  default: GEMV(cblas_zgemv, p->alpha, one_c128); break;
  }
}

/* OpenBLAS maps a buffer for each caller that is inside it at once, and keeps it. If that fails it tries
 * again for ever. A call that needs no buffer would leave the mapping to a later one, so it is made here. */
static bool has_buffers_for(int callers) {
  int missing = callers - blas.buffers;
  if (missing <= 0) return true;
  if (!mf_host_has_room((size_t)missing * BUFFER_BYTES)) return false;
  if (blas.with_buffers.loaded) blas.blas_memory_free(blas.blas_memory_alloc(0));
  blas.buffers = callers;
  return true;
}

void mf_blas_multiply(const mf_part *part) {
  mf_delay_forks();
  while (sem_wait(&blas.seats) != 0) continue; /* a signal ends the wait early */
  if (!has_buffers_for(++blas.inside))
    mf_multiply_without_library(part);
  else if (part->b.count == 1 && part->c_stride == 1 && !mf_part_reads_c(part))
    multiply_by_vector(part, &part->a, &part->b);
  else if (part->a.count == 1 && !mf_part_reads_c(part))
    multiply_by_vector(part, &part->b, &part->a);
  else
    multiply_matrices(part);
  blas.inside--;
  sem_post(&blas.seats);
  mf_allow_forks();
}
