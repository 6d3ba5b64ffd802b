/* The stand-in for cuBLAS: what its files share. */
#ifndef CUDASIM_CUBLAS_SIM_H
#define CUDASIM_CUBLAS_SIM_H

#include "numbers.h"
#include "vendor.h"

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#pragma GCC visibility pop

struct cublasContext {
  struct cublasContext *next;
  CUcontext context;
  CUstream stream;
  unsigned math_mode;
  sim_span workspace;
  bool lost_workspace; /* to cublasSetStream, with none set since */
};

/* Whether a call that began with SIM_NEEDS_CONTEXT may go ahead on this handle. */
cublasStatus_t sim_blas_admit(const sim_call *call, cublasHandle_t handle);

/* A batch of column-major matrices as they are stored, before any transposition. Sizes are in elements. */
typedef struct sim_matrices {
  sim_span span;
  cudaDataType type;
  cublasOperation_t operation;
  int rows, columns, leading;
  long long stride;
} sim_matrices;

/* c = alpha op(a) op(b) + beta c, for each member of the batch. */
typedef struct sim_product {
  const char *function;
  int m, n, k, batch;
  sim_matrices a, b, c;
  double alpha[2], beta[2];
  sim_rounding rounding;
  bool splits_sums; /* a partial sum passes through c's type */
  sim_span workspace;
} sim_product;

size_t sim_element_bytes(cudaDataType type);
/* A scalar of this type in host memory, as its real and imaginary parts. */
void sim_read_scalar(cudaDataType type, const void *scalar, double parts[2]);
/* Deferred work on a sim_product that has been checked. */
sim_work sim_multiply;

#endif
