/* Matrix products through cuBLAS. */
#include "cuda/operations.h"

#include <cublas_v2.h>

enum {
  MAX_BATCH = 65535, /* a batch runs along an axis of the grid that ends here */
  HOPPER = 90,
  WORKSPACE_BYTES = 4 << 20,
  HOPPER_WORKSPACE_BYTES = 32 << 20
};

#define STATUS(name, words) \
  { CUBLAS_STATUS_##name, "CUBLAS_STATUS_" #name, words }
static const mf_status_row statuses[] = {
    STATUS(NOT_INITIALIZED, "cuBLAS could not start, for want of memory or of a driver that is new enough"),
    STATUS(INVALID_VALUE, "an argument is not valid"),
    STATUS(ARCH_MISMATCH, "the GPU lacks a feature that the operation needs"),
    STATUS(MAPPING_ERROR, "the GPU's memory could not be accessed"),
    STATUS(EXECUTION_FAILED, "the GPU could not run the operation"),
    STATUS(INTERNAL_ERROR, "cuBLAS failed internally"),
    STATUS(NOT_SUPPORTED, "cuBLAS does not support these types or sizes on this GPU"),
    STATUS(LICENSE_ERROR, "the licence that the operation needs could not be checked"),
    {0, NULL, NULL}};

/* clang-format off */
#define FUNCTIONS(X) \
  X(cublasCreate) X(cublasDestroy) X(cublasSetStream) X(cublasSetWorkspace) X(cublasSetMathMode) \
  X(cublasGemmEx) X(cublasGemmStridedBatchedEx)
/* clang-format on */

static struct {
  FUNCTIONS(MF_FUNCTION_POINTER)
  mf_library library;
} cublas;

#define SYMBOL(function) MF_SYMBOL(cublas, function)
static const mf_symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};

static void load(void) { mf_toolkit_open(&cublas.library, "libcublas.so.13", "libcublas.so.12", symbols); }

static bool check(mf_context *context, const char *call, cublasStatus_t status, mf_error *error) {
  if (status == CUBLAS_STATUS_SUCCESS) return true;
  if (!mf_gpu_survived(context, error)) return false;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) return mf_fail_device_memory(context, 0, error);
  return mf_fail_status(error, MF_BLAS_ERROR, call, (int)status, statuses);
}

#define CALL(context, error, function, ...)                                                                 \
  check(context, #function, MF_RETRYING(context, CUBLAS_STATUS_ALLOC_FAILED, cublas.function(__VA_ARGS__)), \
        error)

/* ---- A handle for each stream ---- */

static size_t workspace_bytes(const mf_gpu *gpu) {
  return gpu->architecture >= HOPPER ? HOPPER_WORKSPACE_BYTES : WORKSPACE_BYTES;
}

/* It bypasses the pool, since it holds no tensor's data and lasts as long as the handle. */
static bool allocate_workspace(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  if (mf_gpu_allocate(context, workspace_bytes(gpu), &gpu->lane->blas_workspace, NULL)) return true;
  mf_pool_reclaim(context);
  return mf_gpu_allocate(context, workspace_bytes(gpu), &gpu->lane->blas_workspace, error);
}

static cublasStatus_t try_creating(mf_context *context, cublasHandle_t *handle) {
  cublasStatus_t status = cublas.cublasCreate(handle);
  return status == CUBLAS_STATUS_NOT_INITIALIZED && mf_gpu_is_full(context) ? CUBLAS_STATUS_ALLOC_FAILED
                                                                            : status;
}

/* A capture borrows the handle, whose workspace the graph then uses in the lane's order. Setting the stream
 * resets the workspace, so it comes first. */
static bool bind_handle(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  mf_lane *lane = gpu->lane;
  if (lane->is_blas_bound && lane->blas_stream == gpu->stream) return true;
  lane->blas_stream = gpu->stream;
  lane->is_blas_bound =
      CALL(context, error, cublasSetStream, lane->blas, gpu->stream) &&
      CALL(context, error, cublasSetWorkspace, lane->blas, lane->blas_workspace, workspace_bytes(gpu));
  return lane->is_blas_bound;
}

static bool create_handle(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  cublasHandle_t handle = NULL;
  if (!mf_library_provide(&cublas.library, load, "cuBLAS", context->device, error) ||
      !check(context, "cublasCreate",
             MF_RETRYING(context, CUBLAS_STATUS_ALLOC_FAILED, try_creating(context, &handle)), error))
    return false;
  gpu->lane->blas = handle;
  if (CALL(context, error, cublasSetMathMode, handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) &&
      allocate_workspace(context, error) && bind_handle(context, error))
    return true;
  mf_gpu_drop_blas(context, gpu->lane);
  return false;
}

bool mf_gpu_prepare_gemm(mf_context *context, mf_error *error) {
  const mf_gpu *gpu = context->state;
  if (!mf_gpu_enter(context, error)) return false;
  bool prepared = gpu->lane->blas || create_handle(context, error);
  mf_gpu_leave(context);
  return prepared;
}

void mf_gpu_drop_blas(mf_context *context, mf_lane *lane) {
  if (lane->blas && mf_gpu_enter_to_free(context)) {
    mf_gpu_wait_for_lane(context, lane, NULL);
    cublas.cublasDestroy(lane->blas);
    mf_gpu_leave(context);
  }
  if (lane->blas_workspace) mf_gpu_deallocate(context, lane->blas_workspace, workspace_bytes(context->state));
  lane->blas = NULL;
  lane->blas_workspace = NULL;
  lane->is_blas_bound = false;
}

/* ---- Products ---- */

typedef struct arithmetic {
  cudaDataType data;
  cublasComputeType_t compute;
} arithmetic;

static arithmetic arithmetic_for(mf_dtype dtype, bool tf32) {
  switch (dtype) {
  case MF_F16: return (arithmetic){CUDA_R_16F, CUBLAS_COMPUTE_32F};
  case MF_BF16: return (arithmetic){CUDA_R_16BF, CUBLAS_COMPUTE_32F};
  case MF_F32: return (arithmetic){CUDA_R_32F, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F};
  case MF_C64: return (arithmetic){CUDA_C_32F, CUBLAS_COMPUTE_32F};
  case MF_F64: return (arithmetic){CUDA_R_64F, CUBLAS_COMPUTE_64F};
  default: return (arithmetic){CUDA_C_64F, CUBLAS_COMPUTE_64F};
  }
}

/* cuBLAS is column-major, so it sees each matrix transposed, and is asked for c' = b' a'. */
static bool multiply(mf_context *context, const mf_gemm *gemm, int batch, const void *a, const void *b,
                     void *c, mf_error *error) {
  mf_gpu *gpu = context->state;
  bool tf32 = gemm->tf32 == MF_TF32_AS_CONTEXT ? context->tf32 : gemm->tf32 == MF_TF32_ALLOWED;
  arithmetic in = arithmetic_for(gemm->dtype, tf32);
  cublasOperation_t a_op = gemm->a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  cublasOperation_t b_op = gemm->b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  int m = (int)gemm->m, n = (int)gemm->n, k = (int)gemm->k;
  int a_stride = (int)gemm->a.row_stride, b_stride = (int)gemm->b.row_stride,
      c_stride = (int)gemm->c.row_stride;
  /* The scalars have the compute type, and the real part of each also serves as a real one. */
  const cuDoubleComplex wide[] = {{gemm->alpha[0], gemm->alpha[1]}, {gemm->beta[0], gemm->beta[1]}};
  const cuComplex narrow[] = {cuComplexDoubleToFloat(wide[0]), cuComplexDoubleToFloat(wide[1])};
  bool is_wide = in.compute == CUBLAS_COMPUTE_64F;
  const void *alpha = is_wide ? (const void *)&wide[0] : &narrow[0];
  const void *beta = is_wide ? (const void *)&wide[1] : &narrow[1];
  cudaDataType c_type = gemm->gives_f32 ? CUDA_R_32F : in.data;
  if (batch == 1)
    return CALL(context, error, cublasGemmEx, gpu->lane->blas, b_op, a_op, n, m, k, alpha, b, in.data,
                b_stride, a, in.data, a_stride, beta, c, c_type, c_stride, in.compute, CUBLAS_GEMM_DEFAULT);
  return CALL(context, error, cublasGemmStridedBatchedEx, gpu->lane->blas, b_op, a_op, n, m, k, alpha, b,
              in.data, b_stride, gemm->b.batch_stride, a, in.data, a_stride, gemm->a.batch_stride, beta, c,
              c_type, c_stride, gemm->c.batch_stride, batch, in.compute, CUBLAS_GEMM_DEFAULT);
}

bool mf_gpu_gemm(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                 mf_error *error) {
  mf_gpu *gpu = context->state;
  if (!mf_gpu_enter(context, error)) return false;
  bool queued = gpu->lane->blas || create_handle(context, error);
  queued = queued &&
           (gpu->gathering ? mf_gather_gemm(context, gemm, a, b, c, error) : bind_handle(context, error));
  for (int64_t first = 0; queued && !gpu->gathering && first < gemm->batch; first += MAX_BATCH) {
    int64_t left = gemm->batch - first, skipped = first * (int64_t)mf_dtype_size(gemm->dtype);
    queued = multiply(context, gemm, left < MAX_BATCH ? (int)left : MAX_BATCH,
                      (const char *)a + skipped * gemm->a.batch_stride,
                      (const char *)b + skipped * gemm->b.batch_stride,
                      (char *)c + (gemm->gives_f32 ? 2 : 1) * skipped * gemm->c.batch_stride, error);
  }
  mf_gpu_leave(context);
  if (queued) context->stats.launches++;
  return queued;
}
