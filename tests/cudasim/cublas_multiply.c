/* Running a product with Fortran BLAS, which is column-major as cuBLAS is, and so takes its arguments as they
 * came. Narrow types pass through single precision. */
#include "cublas_sim.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The last two arguments are the lengths of Fortran's strings. */
typedef void fortran_gemm(const char *transa, const char *transb, const int *m, const int *n, const int *k,
                          const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,
                          const void *beta, void *c, const int *ldc, size_t, size_t);
fortran_gemm sgemm_, dgemm_, cgemm_, zgemm_;
void openblas_set_num_threads(int count);

__attribute__((constructor)) static void use_one_thread(void) { openblas_set_num_threads(1); }

/* ---- Types ---- */

static bool is_double(cudaDataType type) { return type == CUDA_R_64F || type == CUDA_C_64F; }
static size_t parts_of(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F ? 2 : 1; }

size_t sim_element_bytes(cudaDataType type) {
  if (type == CUDA_R_16F || type == CUDA_R_16BF) return 2;
  return parts_of(type) * (is_double(type) ? sizeof(double) : sizeof(float));
}

void sim_read_scalar(cudaDataType type, const void *scalar, double parts[2]) {
  parts[0] = parts[1] = 0;
  for (size_t i = 0; i < parts_of(type); i++)
    parts[i] = is_double(type) ? ((const double *)scalar)[i] : sim_load(type, scalar, i);
}

/* ---- One product ---- */

static void call_fortran(const sim_product *p, const void *a, int lda, const void *b, int ldb, void *c,
                         int ldc) {
  static const char letters[] = {[CUBLAS_OP_N] = 'N', [CUBLAS_OP_T] = 'T', [CUBLAS_OP_C] = 'C'};
  bool wide = is_double(p->c.type);
  fortran_gemm *gemm = parts_of(p->c.type) == 2 ? (wide ? zgemm_ : cgemm_) : (wide ? dgemm_ : sgemm_);
  const float alpha[] = {(float)p->alpha[0], (float)p->alpha[1]};
  const float beta[] = {(float)p->beta[0], (float)p->beta[1]};
  gemm(&letters[p->a.operation], &letters[p->b.operation], &p->m, &p->n, &p->k,
       wide ? (const void *)p->alpha : alpha, a, &lda, b, &ldb, wide ? (const void *)p->beta : beta, c, &ldc,
       1, 1);
}

static int dense_leading(const sim_matrices *x) { return x->rows > 0 ? x->rows : 1; }

/* A dense copy in single precision, for the caller to free. */
static float *widened(const sim_matrices *x, const void *data, sim_rounding rounding) {
  size_t height = x->rows * parts_of(x->type), pitch = x->leading * parts_of(x->type);
  float *dense = calloc(height * x->columns + 1, sizeof *dense);
  if (!dense) abort();
  for (size_t column = 0; column < (size_t)x->columns; column++)
    for (size_t i = 0; i < height; i++)
      dense[column * height + i] = sim_round_to(rounding, sim_load(x->type, data, column * pitch + i));
  return dense;
}

static void multiply_widened(const sim_product *p, const char *a, const char *b, char *c) {
  float *wide_a = widened(&p->a, a, p->rounding), *wide_b = widened(&p->b, b, p->rounding);
  float *wide_c = widened(&p->c, c, SIM_EXACT);
  call_fortran(p, wide_a, dense_leading(&p->a), wide_b, dense_leading(&p->b), wide_c, dense_leading(&p->c));
  size_t height = p->m * parts_of(p->c.type), pitch = p->c.leading * parts_of(p->c.type);
  for (size_t column = 0; column < (size_t)p->n; column++)
    for (size_t i = 0; i < height; i++)
      sim_store(p->c.type, c, column * pitch + i, wide_c[column * height + i]);
  free(wide_a);
  free(wide_b);
  free(wide_c);
}

/* Keeps `count` terms of each sum, and gives the offset in bytes of term number `first`. */
static size_t keep_terms(sim_matrices *x, bool along_columns, int first, int count) {
  *(along_columns ? &x->columns : &x->rows) = count;
  return (size_t)first * (along_columns ? x->leading : 1) * sim_element_bytes(x->type);
}

static void multiply_terms(sim_product part, const char *a, const char *b, char *c, int first, int count) {
  part.k = count;
  if (first > 0) part.beta[0] = 1;
  a += keep_terms(&part.a, part.a.operation == CUBLAS_OP_N, first, count);
  b += keep_terms(&part.b, part.b.operation != CUBLAS_OP_N, first, count);
  multiply_widened(&part, a, b, c);
}

static void multiply_one(const sim_product *p, const char *a, const char *b, char *c) {
  if (p->splits_sums && p->k > 1) {
    multiply_terms(*p, a, b, c, 0, p->k / 2);
    multiply_terms(*p, a, b, c, p->k / 2, p->k - p->k / 2);
  } else if (p->rounding != SIM_EXACT || sim_element_bytes(p->a.type) == 2) {
    multiply_widened(p, a, b, c);
  } else {
    call_fortran(p, a, p->a.leading, b, p->b.leading, c, p->c.leading);
  }
}

/* ---- A batch ---- */

/* Only the ends, since a workspace is many times larger than most products. */
static void scribble(char *workspace, size_t bytes) {
  size_t end = bytes < 4096 ? bytes : 4096;
  memset(workspace, SIM_POISON, end);
  memset(workspace + bytes - end, SIM_POISON, end);
}

static char *member(const sim_matrices *x, char *data, int index) {
  return data ? data + index * x->stride * sim_element_bytes(x->type) : NULL;
}

void sim_multiply(CUcontext context, void *arguments) {
  const sim_product *p = arguments;
  char *a, *b, *c, *workspace;
  if (!sim_reach_span(context, p->function, p->a.span, &a) ||
      !sim_reach_span(context, p->function, p->b.span, &b) ||
      !sim_reach_span(context, p->function, p->c.span, &c) ||
      !sim_reach_span(context, p->function, p->workspace, &workspace))
    return;
  if (workspace) scribble(workspace, p->workspace.bytes);
  for (int i = 0; i < p->batch; i++)
    multiply_one(p, member(&p->a, a, i), member(&p->b, b, i), member(&p->c, c, i));
}
