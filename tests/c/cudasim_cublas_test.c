/* The stand-in for cuBLAS computes what the manual says, and catches each planted bug. */
#include "cudasim_harness.h"

#include <cublas_v2.h>

#define INVALID CUBLAS_STATUS_INVALID_VALUE

static cublasHandle_t handle;
static const float one = 1, zero = 0;

typedef struct gemm {
  cublasOperation_t a_op, b_op;
  int m, n, k, lda, ldb, ldc;
  const void *alpha, *beta;
  char *a, *b, *c;
  cudaDataType inputs, output;
  cublasComputeType_t compute;
} gemm;

static cublasStatus_t run(gemm g) {
  return cublasGemmEx(handle, g.a_op, g.b_op, g.m, g.n, g.k, g.alpha, g.a, g.inputs, g.lda, g.b, g.inputs,
                      g.ldb, g.beta, g.c, g.output, g.ldc, g.compute, CUBLAS_GEMM_DEFAULT);
}

/* Runs `g` with one statement's change. */
#define WITH(g, change) \
  __extension__({       \
    gemm changed = (g); \
    changed.change;     \
    run(changed);       \
  })

static cublasStatus_t run_batch(gemm g, long long a_stride, long long c_stride, int batch) {
  return cublasGemmStridedBatchedEx(handle, g.a_op, g.b_op, g.m, g.n, g.k, g.alpha, g.a, g.inputs, g.lda,
                                    a_stride, g.b, g.inputs, g.ldb, 0, g.beta, g.c, g.output, g.ldc, c_stride,
                                    batch, g.compute, CUBLAS_GEMM_DEFAULT);
}

/* Opens the handle, and gives [1 3 5; 2 4 6] times [1 0; 0 1; 1 1], which is [6 8; 8 10]. */
static gemm start(void) {
  CHECK(!cublasCreate(&handle) && !cublasSetStream(handle, gpu.stream));
  static const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 0, 1, 0, 1, 1};
  return (gemm){CUBLAS_OP_N,
                CUBLAS_OP_N,
                2,
                2,
                3,
                2,
                3,
                2,
                &one,
                &zero,
                upload(a, sizeof a),
                upload(b, sizeof b),
                allocate(4 * sizeof(float)),
                CUDA_R_32F,
                CUDA_R_32F,
                CUBLAS_COMPUTE_32F};
}

/* A product of one element, of any type. */
static gemm dot(const void *a, const void *b, int k, size_t element_bytes, cudaDataType type) {
  return (gemm){CUBLAS_OP_N,
                CUBLAS_OP_N,
                1,
                1,
                k,
                1,
                k,
                1,
                &one,
                &zero,
                upload(a, k * element_bytes),
                upload(b, k * element_bytes),
                allocate(element_bytes),
                type,
                type,
                CUBLAS_COMPUTE_32F};
}

static void stop(void) { CHECK_INTEGER(cublasDestroy(handle), CUBLAS_STATUS_SUCCESS); }

/* ---- Results ---- */

static void matrices_are_column_major(void) {
  gemm g = start();
  CHECK(!run(g));
  CHECK_HOLDS(g.c, 6, 8, 8, 10);
  g.a_op = CUBLAS_OP_T, g.lda = 3, g.alpha = &(float){2}, g.beta = &one;
  CHECK(!run(g));
  CHECK_HOLDS(g.c, 6 + 2 * 4, 8 + 2 * 10, 8 + 2 * 5, 10 + 2 * 11);
  stop();
}

static void a_batch_follows_its_strides_and_leaves_the_gaps(void) {
  gemm g = start();
  g.m = 1, g.ldc = 3, g.c = allocate(5 * sizeof(float));
  CHECK(!run_batch(g, 1, 1, 2));
  CHECK_HOLDS(g.c, 6, 8, NAN, 8, 10);
  stop();
}

static void complex_operands_are_conjugated_on_request(void) {
  start();
  gemm g = dot(&(cuComplex){1, 2}, &(cuComplex){3, 4}, 1, sizeof(cuComplex), CUDA_C_32F);
  g.alpha = &(cuComplex){0, 1}, g.beta = &(cuComplex){0, 0};
  CHECK(!WITH(g, a_op = CUBLAS_OP_T));
  CHECK_HOLDS(g.c, -10, -5);
  CHECK(!WITH(g, a_op = CUBLAS_OP_C));
  CHECK_HOLDS(g.c, 2, 11);
  stop();
}

static void tf32_rounds_its_inputs(void) {
  start();
  gemm g = dot(&(float){1 + 0x1p-10F + 0x1p-12F}, &one, 1, sizeof one, CUDA_R_32F);
  CHECK(!run(g));
  CHECK_HOLDS(g.c, 1 + 0x1p-10F + 0x1p-12F);
  CHECK(!WITH(g, compute = CUBLAS_COMPUTE_32F_FAST_TF32));
  CHECK_HOLDS(g.c, 1 + 0x1p-10F);
  CHECK(!cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH) && !run(g));
  CHECK_HOLDS(g.c, 1 + 0x1p-10F);
  stop();
}

static void sums_of_halves_lose_precision_unless_that_is_disallowed(void) {
  /* 2048 + 1 - 2048 + 0, where 2049 is not a half. */
  static const uint16_t terms[] = {0x6800, 0x3c00, 0xe800, 0}, ones[] = {0x3c00, 0x3c00, 0x3c00, 0x3c00};
  start();
  gemm g = dot(terms, ones, 4, sizeof *terms, CUDA_R_16F);
  uint16_t sum = 1;
  CHECK(!run(g));
  download(&sum, g.c, sizeof sum);
  CHECK_INTEGER(sum, 0);
  CHECK(!cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) && !run(g));
  download(&sum, g.c, sizeof sum);
  CHECK_INTEGER(sum, 0x3c00);
  stop();
}

static void work_waits_on_the_stream_with_the_scalars_of_its_call(void) {
  gemm g = start();
  float alpha = 1, early = 0;
  CHECK(!WITH(g, alpha = &alpha));
  alpha = 100;
  peek(&early, g.c, sizeof early);
  CHECK(isnan(early));
  CHECK_HOLDS(g.c, 6, 8, 8, 10);
  stop();
}

/* ---- Refusals ---- */

static void a_call_needs_the_context_of_a_live_handle(void) {
  gemm g = start();
  CUcontext popped;
  cublasHandle_t another;
  cuCtxPushCurrent(gpu.contexts[1]);
  CHECK_REFUSED(run(g), INVALID, "another GPU");
  cuCtxPopCurrent(&popped);
  cuCtxPopCurrent(&popped);
  CHECK_REFUSED(run(g), CUBLAS_STATUS_NOT_INITIALIZED, "context");
  CHECK_REFUSED(cublasCreate(&another), CUBLAS_STATUS_NOT_INITIALIZED, "context");
  cuCtxPushCurrent(popped);
  stop();
  CHECK_REFUSED(run(g), CUBLAS_STATUS_NOT_INITIALIZED, "not live");
}

static void sizes_and_leading_dimensions_are_checked(void) {
  gemm g = start();
  CHECK_REFUSED(WITH(g, lda = 1), INVALID, "A has 2 rows and a leading dimension of 1");
  CHECK_REFUSED(WITH(g, ldb = 2), INVALID, "B has 3 rows and a leading dimension of 2");
  CHECK_REFUSED(WITH(g, ldc = 1), INVALID, "C has 2 rows and a leading dimension of 1");
  CHECK_REFUSED(WITH(g, a_op = CUBLAS_OP_T), INVALID, "A has 3 rows and a leading dimension of 2");
  CHECK_REFUSED(WITH(g, b_op = CUBLAS_OP_CONJG), INVALID, "the operation on B");
  CHECK_REFUSED(WITH(g, k = -1), INVALID, "negative");
  g.m = 0;
  CHECK(!run(g));
  CHECK_REFUSED(WITH(g, lda = 0), INVALID, "A has 0 rows and a leading dimension of 0");
  stop();
}

static void types_must_be_a_row_of_the_manual(void) {
  gemm g = start();
  CHECK_REFUSED(WITH(g, compute = CUBLAS_COMPUTE_64F), CUBLAS_STATUS_NOT_SUPPORTED, "does not take");
  CHECK_REFUSED(WITH(g, output = CUDA_R_16F), CUBLAS_STATUS_NOT_SUPPORTED, "does not take");
  g.inputs = g.output = CUDA_R_16BF;
  CHECK_REFUSED(WITH(g, compute = CUBLAS_COMPUTE_16F), CUBLAS_STATUS_NOT_SUPPORTED, "does not take");
  CHECK_REFUSED(WITH(g, compute = CUBLAS_COMPUTE_32F_FAST_TF32), CUBLAS_STATUS_NOT_SUPPORTED,
                "does not take");
  CHECK_REFUSED(cublasSetMathMode(handle, CUBLAS_TENSOR_OP_MATH), INVALID, "math mode");
  stop();
}

static void scalars_are_read_in_the_compute_type(void) {
  static const _Alignas(float) uint16_t half_one[] = {0x3c00, 0};
  static const _Alignas(double) float single_one[] = {1, 0};
  gemm g = start();
  CHECK(!WITH(g, alpha = &(double){1}));
  CHECK_HOLDS(g.c, 0, 0, 0, 0);
  CHECK_REFUSED(WITH(g, beta = NULL), INVALID, "beta is NULL");
  g.inputs = g.output = CUDA_R_16F;
  CHECK_REFUSED(WITH(g, alpha = half_one), INVALID, "not of the compute type");
  g.inputs = g.output = CUDA_R_64F, g.compute = CUBLAS_COMPUTE_64F;
  CHECK_REFUSED(WITH(g, alpha = single_one), INVALID, "not of the compute type");
  stop();
}

static void matrices_stay_within_allocations_of_their_gpu(void) {
  gemm g = start();
  CHECK_REFUSED(WITH(g, lda = 3), INVALID, "A");
  CHECK_REFUSED(WITH(g, c += sizeof(float)), INVALID, "C");
  CHECK_REFUSED(WITH(g, b = (char *)(float[6]){0}), INVALID, "B");
  CHECK_REFUSED(WITH(g, b = allocate_on_other_gpu(6 * sizeof(float))), INVALID, "B");
  CHECK_REFUSED(run_batch(g, 0, 4, 2), INVALID, "C");
  CHECK_REFUSED(run_batch(g, -6, 4, 2), INVALID, "the stride of A");
  CHECK_REFUSED(run_batch(g, INT64_MAX, 4, 2), INVALID, "overflows");
  free_early(g.a);
  CHECK_REFUSED(run(g), INVALID, "A");
  stop();
}

static void matrices_are_aligned_and_results_overlap_nothing(void) {
  gemm g = start();
  g.c = allocate(64);
  CHECK_REFUSED(WITH(g, c += 2), INVALID, "C is not aligned");
  CHECK_REFUSED(WITH(g, c = g.a), INVALID, "C overlaps an operand");
  CHECK_REFUSED(run_batch(g, 0, 3, 2), INVALID, "overlap one another");
  stop();
}

/* ---- The workspace ---- */

static void a_workspace_is_checked(void) {
  gemm g = start();
  char *workspace = allocate(1024);
  CHECK_REFUSED(cublasSetWorkspace(handle, workspace + 128, 512), INVALID, "not aligned");
  CHECK_REFUSED(cublasSetWorkspace(handle, workspace, 1025), INVALID, "the workspace");
  CHECK(!cublasSetWorkspace(handle, workspace, 1024));
  CHECK_REFUSED(WITH(g, c = workspace), INVALID, "C overlaps the workspace");
  free_early(workspace);
  CHECK_REFUSED(run(g), INVALID, "the workspace");
  stop();
}

static void a_workspace_is_scribbled_on(void) {
  gemm g = start();
  void *workspace = upload((float[64]){0}, sizeof(float[64]));
  CHECK(!cublasSetWorkspace(handle, workspace, sizeof(float[64])) && !run(g));
  CHECK_HOLDS(workspace, NAN, NAN);
  stop();
}

static void setting_the_stream_resets_the_workspace(void) {
  gemm g = start();
  void *workspace = allocate(1024);
  CHECK(!cublasSetWorkspace(handle, workspace, 1024) && !cublasSetStream(handle, gpu.stream));
  CHECK_REFUSED(run(g), INVALID, "has reset the workspace");
  CHECK(!cublasSetWorkspace(handle, workspace, 1024) && !run(g));
  stop();
}

/* ---- Leaks and faults ---- */

static void a_handle_is_a_leak(void) { start(); }

static void the_second_product_fails_on_request(void) {
  gemm g = start();
  CHECK(!run(g));
  CHECK_INTEGER(WITH(g, beta = &one), CUBLAS_STATUS_INTERNAL_ERROR);
  CHECK(!WITH(g, beta = &one));
  CHECK_HOLDS(g.c, 12, 16, 16, 20);
  stop();
}

static void a_lost_gpu_multiplies_nothing_and_still_frees(void) {
  gemm g = start();
  CHECK_INTEGER(cuMemcpyDtoDAsync(address_of(g.c), address_of(g.a), 4, gpu.stream),
                CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK_INTEGER(run(g), CUBLAS_STATUS_EXECUTION_FAILED);
  stop();
}

int main(void) {
  RUN_ALONE(matrices_are_column_major);
  RUN_ALONE(a_batch_follows_its_strides_and_leaves_the_gaps);
  RUN_ALONE(complex_operands_are_conjugated_on_request);
  RUN_ALONE(tf32_rounds_its_inputs);
  RUN_ALONE(sums_of_halves_lose_precision_unless_that_is_disallowed);
  RUN_ALONE(work_waits_on_the_stream_with_the_scalars_of_its_call);
  RUN_ALONE(a_call_needs_the_context_of_a_live_handle);
  RUN_ALONE(sizes_and_leading_dimensions_are_checked);
  RUN_ALONE(types_must_be_a_row_of_the_manual);
  RUN_ALONE(scalars_are_read_in_the_compute_type);
  RUN_ALONE(matrices_stay_within_allocations_of_their_gpu);
  RUN_ALONE(matrices_are_aligned_and_results_overlap_nothing);
  RUN_ALONE(a_workspace_is_checked);
  RUN_ALONE(a_workspace_is_scribbled_on);
  RUN_ALONE(setting_the_stream_resets_the_workspace);
  RUN_LEAKING(a_handle_is_a_leak, "cuBLAS handle");
  RUN_FAILING(the_second_product_fails_on_request, "cublasGemmEx:2:14");
  RUN_FAILING(a_lost_gpu_multiplies_nothing_and_still_frees, "cuMemcpyDtoDAsync:1:700");
  return check_finish();
}
