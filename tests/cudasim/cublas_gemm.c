/* cuBLAS's matrix products: checking a call against the manual, and queueing it. */
#include "cublas_sim.h"

#include <float.h>
#include <math.h>

#define INVALID(call, ...) SIM_REFUSE(call, CUBLAS_STATUS_INVALID_VALUE, __VA_ARGS__)

/* ---- Types ---- */

typedef struct arithmetic {
  cublasComputeType_t compute;
  cudaDataType scalars, inputs, output;
  sim_rounding rounding;
} arithmetic;

/* The floating-point rows of the manual's table for cublasGemmEx. */
static const arithmetic arithmetics[] = {
    {CUBLAS_COMPUTE_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, SIM_EXACT},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16F, SIM_EXACT},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_32F, SIM_EXACT},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF, SIM_EXACT},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_32F, SIM_EXACT},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, SIM_EXACT},
    {CUBLAS_COMPUTE_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, SIM_EXACT},
    {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, SIM_TO_TF32},
    {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, SIM_TO_TF32},
    {CUBLAS_COMPUTE_32F_FAST_16F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, SIM_TO_F16},
    {CUBLAS_COMPUTE_32F_FAST_16F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, SIM_TO_F16},
    {CUBLAS_COMPUTE_32F_FAST_16BF, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, SIM_TO_BF16},
    {CUBLAS_COMPUTE_32F_FAST_16BF, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, SIM_TO_BF16},
    {CUBLAS_COMPUTE_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, SIM_EXACT},
    {CUBLAS_COMPUTE_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, SIM_EXACT}};

static const arithmetic *find_arithmetic(const sim_product *product, cublasComputeType_t compute) {
  if (compute == CUBLAS_COMPUTE_16F_PEDANTIC) compute = CUBLAS_COMPUTE_16F;
  if (compute == CUBLAS_COMPUTE_32F_PEDANTIC) compute = CUBLAS_COMPUTE_32F;
  if (compute == CUBLAS_COMPUTE_64F_PEDANTIC) compute = CUBLAS_COMPUTE_64F;
  for (const arithmetic *row = arithmetics; row < arithmetics + sizeof arithmetics / sizeof *row; row++)
    if (row->compute == compute && row->inputs == product->a.type && row->inputs == product->b.type &&
        row->output == product->c.type)
      return row;
  return NULL;
}

/* A pointer has no type to check, but a narrower number followed by zeros reads as a subnormal one. A wider
 * one reads as the wrong value, here as on hardware. */
static cublasStatus_t read_scalar(const sim_call *call, const char *name, cudaDataType type,
                                  const void *scalar, double parts[2]) {
  if (!scalar) return INVALID(call, "%s is NULL", name);
  sim_read_scalar(type, scalar, parts);
  double least_normal = type == CUDA_R_64F || type == CUDA_C_64F ? DBL_MIN : FLT_MIN;
  if (parts[0] != 0 && fabs(parts[0]) < least_normal)
    return INVALID(call, "%s reads as %g, so it is not of the compute type", name, parts[0]);
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t choose_arithmetic(const sim_call *call, unsigned math_mode, cublasComputeType_t compute,
                                        const void *alpha, const void *beta, sim_product *product) {
  const arithmetic *row = find_arithmetic(product, compute);
  if (!row)
    return SIM_REFUSE(call, CUBLAS_STATUS_NOT_SUPPORTED, "compute type %d does not take types %d, %d and %d",
                      compute, product->a.type, product->b.type, product->c.type);
  unsigned whole_sums = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  bool mode_rounds = compute == CUBLAS_COMPUTE_32F && (math_mode & ~whole_sums) == CUBLAS_TF32_TENSOR_OP_MATH;
  product->rounding = mode_rounds ? SIM_TO_TF32 : row->rounding;
  product->splits_sums = sim_element_bytes(row->output) == 2 &&
                         (row->compute == CUBLAS_COMPUTE_16F || !(math_mode & whole_sums));
  cublasStatus_t status = read_scalar(call, "alpha", row->scalars, alpha, product->alpha);
  return status ? status : read_scalar(call, "beta", row->scalars, beta, product->beta);
}

/* ---- Layout ---- */

/* `rows` and `columns` are those after the operation. */
static sim_matrices describe(const char *name, const void *data, cudaDataType type,
                             cublasOperation_t operation, int rows, int columns, int leading,
                             long long stride) {
  bool is_plain = operation == CUBLAS_OP_N;
  return (sim_matrices){.span = {name, sim_address_of(data), 0},
                        .type = type,
                        .operation = operation,
                        .rows = is_plain ? rows : columns,
                        .columns = is_plain ? columns : rows,
                        .leading = leading,
                        .stride = stride};
}

static long long one_extent(const sim_matrices *x) {
  return (long long)x->leading * (x->columns - 1) + x->rows;
}

/* Checks the layout, and finds the bytes of its span. */
static cublasStatus_t measure(const sim_call *call, sim_matrices *x, int batch) {
  const char *name = x->span.name;
  if (x->operation != CUBLAS_OP_N && x->operation != CUBLAS_OP_T && x->operation != CUBLAS_OP_C)
    return INVALID(call, "the operation on %s is %d", name, x->operation);
  if (x->leading < 1 || x->leading < x->rows)
    return INVALID(call, "%s has %d rows and a leading dimension of %d", name, x->rows, x->leading);
  if (x->stride < 0) return INVALID(call, "the stride of %s is %lld", name, x->stride);
  if (x->rows == 0 || x->columns == 0 || batch == 0) return CUBLAS_STATUS_SUCCESS;
  size_t element = sim_element_bytes(x->type), elements;
  if (x->span.address % element) return INVALID(call, "%s is not aligned to %zu bytes", name, element);
  if (__builtin_mul_overflow(x->stride, batch - 1, &elements) ||
      __builtin_add_overflow(elements, one_extent(x), &elements) ||
      __builtin_mul_overflow(elements, element, &x->span.bytes))
    return INVALID(call, "the extent of %s overflows", name);
  return sim_check_span(call, x->span) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

/* Results either follow one another, or interleave their columns. */
static bool results_collide(const sim_matrices *c, int batch) {
  if (batch < 2 || c->span.bytes == 0 || c->stride >= one_extent(c)) return false;
  return c->stride < c->rows || c->leading < c->stride * (batch - 1) + c->rows;
}

static cublasStatus_t check_layout(const sim_call *call, sim_product *product) {
  if (product->m < 0 || product->n < 0 || product->k < 0 || product->batch < 0)
    return INVALID(call, "a size is negative");
  sim_matrices *operands[] = {&product->a, &product->b, &product->c};
  for (int i = 0; i < 3; i++) {
    cublasStatus_t status = measure(call, operands[i], product->batch);
    if (status) return status;
    if (sim_spans_overlap(operands[i]->span, product->workspace))
      return INVALID(call, "%s overlaps the workspace", operands[i]->span.name);
  }
  if (sim_spans_overlap(product->c.span, product->a.span) ||
      sim_spans_overlap(product->c.span, product->b.span))
    return INVALID(call, "C overlaps an operand");
  if (results_collide(&product->c, product->batch)) return INVALID(call, "the results overlap one another");
  return sim_check_span(call, product->workspace) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

/* ---- Calls ---- */

/* cuBLAS chooses its kernels by the sizes, so a graph of one product may not be able to update another's.
 * Here a long sum takes a second launch, and a wide result takes clusters. */
enum { LONG_SUM = 256, WIDE_RESULT = 128 };

static void do_nothing(CUcontext context, void *arguments) { (void)context, (void)arguments; }

static cublasStatus_t submit(const sim_call *call, cublasHandle_t handle, sim_product *product,
                             const void *alpha, const void *beta, cublasComputeType_t compute,
                             cublasGemmAlgo_t algorithm) {
  cublasStatus_t status = sim_blas_admit(call, handle);
  if (status) return status;
  if (handle->lost_workspace) return INVALID(call, "cublasSetStream has reset the workspace that was set");
  if (algorithm != CUBLAS_GEMM_DEFAULT && algorithm != CUBLAS_GEMM_DEFAULT_TENSOR_OP)
    return SIM_REFUSE(call, CUBLAS_STATUS_NOT_SUPPORTED, "algorithm %d is not for every GPU", algorithm);
  product->function = call->function;
  product->workspace = handle->workspace;
  status = choose_arithmetic(call, handle->math_mode, compute, alpha, beta, product);
  if (!status) status = check_layout(call, product);
  if (status || product->c.span.bytes == 0) return status;
  if ((product->k >= LONG_SUM &&
       !sim_enqueue(call->context, call->function, handle->stream, do_nothing, NULL, 0)) ||
      !sim_enqueue(call->context, call->function, handle->stream, sim_multiply, product, sizeof *product))
    return CUBLAS_STATUS_EXECUTION_FAILED;
  sim_note_cluster(handle->stream, product->n >= WIDE_RESULT ? 2 : 1);
  sim_note_span(call, handle->stream, product->a.span, false);
  sim_note_span(call, handle->stream, product->b.span, false);
  sim_note_span(call, handle->stream, product->c.span, true);
  sim_note_span(call, handle->stream, product->workspace, true);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                            int n, int k, const void *alpha, const void *A, cudaDataType Atype, int lda,
                            const void *B, cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  sim_product product = {.m = m,
                         .n = n,
                         .k = k,
                         .batch = 1,
                         .a = describe("A", A, Atype, transa, m, k, lda, 0),
                         .b = describe("B", B, Btype, transb, k, n, ldb, 0),
                         .c = describe("C", C, Ctype, CUBLAS_OP_N, m, n, ldc, 0)};
  return submit(&call, handle, &product, alpha, beta, computeType, algo);
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k, const void *alpha,
                                          const void *A, cudaDataType Atype, int lda, long long strideA,
                                          const void *B, cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount, cublasComputeType_t computeType,
                                          cublasGemmAlgo_t algo) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  sim_product product = {.m = m,
                         .n = n,
                         .k = k,
                         .batch = batchCount,
                         .a = describe("A", A, Atype, transa, m, k, lda, strideA),
                         .b = describe("B", B, Btype, transb, k, n, ldb, strideB),
                         .c = describe("C", C, Ctype, CUBLAS_OP_N, m, n, ldc, strideC)};
  return submit(&call, handle, &product, alpha, beta, computeType, algo);
}
