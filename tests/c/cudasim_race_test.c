/* The simulator sees streams that share memory with nothing to order them, whichever happens to run first. */
#include "cudasim_harness.h"

#include <cublas_v2.h>
#include <cufft.h>

enum { WORK_BYTES = 1 << 16 };

static CUstream others[2];

static void open_streams(void) {
  for (int i = 0; i < 2; i++) CHECK(!cuStreamCreate(&others[i], CU_STREAM_NON_BLOCKING));
}

static void close_streams(void) {
  CHECK(!cuCtxSynchronize() && !cuStreamDestroy(others[0]) && !cuStreamDestroy(others[1]));
}

static void fill(void *device, size_t bytes, CUstream stream) {
  CHECK(!cuMemsetD8Async(address_of(device), 0, bytes, stream));
}

static void copy(void *target, const void *source, CUstream stream) {
  CHECK(!cuMemcpyDtoDAsync(address_of(target), address_of(source), 4, stream));
}

static void follow(CUstream stream, CUstream leader) {
  CUevent event = NULL;
  CHECK(!cuEventCreate(&event, 0) && !cuEventRecord(event, leader) && !cuStreamWaitEvent(stream, event, 0) &&
        !cuEventDestroy(event));
}

static void ordered_uses_pass(void) {
  char *x = allocate(16);
  open_streams();
  fill(x, 8, gpu.stream);
  fill(x + 8, 8, others[0]);
  follow(others[0], gpu.stream);
  follow(others[1], others[0]);
  copy(x + 8, x, others[1]);
  copy(x + 4, x, gpu.stream);
  CHECK(!cuStreamSynchronize(others[1]) && !finish());
  fill(x, 16, others[0]);
  close_streams();
}

static void a_read_races_with_a_write(void) {
  char *x = allocate(16);
  open_streams();
  follow(others[0], gpu.stream);
  fill(x, 8, gpu.stream);
  copy(x + 8, x + 4, others[0]);
  close_streams();
  _Exit(reported("the source races with the target of cuMemsetD8Async") ? 0 : 1);
}

static void products_share_a_workspace(void) {
  float *x = upload((float[]){1, 2, 3}, 12), one = 1, zero = 0;
  void *workspace = allocate(WORK_BYTES);
  cublasHandle_t handle = NULL;
  open_streams();
  CHECK(!cublasCreate(&handle));
  for (int i = 0; i < 2; i++)
    CHECK(!cublasSetStream(handle, others[i]) && !cublasSetWorkspace(handle, workspace, WORK_BYTES) &&
          !cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, x, CUDA_R_32F, 1, x, CUDA_R_32F, 1,
                        &zero, x + 1 + i, CUDA_R_32F, 1, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  _Exit(reported("the workspace races with the workspace") ? 0 : 1);
}

static void transforms_share_a_work_area(void) {
  cufftComplex *x = allocate(9 * sizeof *x);
  cufftHandle plan = 0;
  size_t work_bytes = 0;
  open_streams();
  CHECK(!cufftCreate(&plan) &&
        !cufftMakePlanMany64(plan, 1, (long long[]){3}, NULL, 1, 1, NULL, 1, 1, CUFFT_C2C, 1, &work_bytes));
  for (size_t i = 0; i < 2; i++)
    CHECK(!cufftSetStream(plan, others[i]) && !cufftExecC2C(plan, x, x + 3 + 3 * i, CUFFT_FORWARD));
  _Exit(reported("the work area races with the work area") ? 0 : 1);
}

static void a_stalled_gpu_runs_nothing_for_a_query(void) {
  fill(allocate(4), 4, gpu.stream);
  for (int i = 0; i < 3; i++) CHECK_INTEGER(cuStreamQuery(gpu.stream), CUDA_ERROR_NOT_READY);
  CHECK(!finish() && !cuStreamQuery(gpu.stream));
}

int main(void) {
  setenv("CUDASIM_ALLOW_RACES", "0", 1);
  setenv("CUDASIM_STALLED", "1", 1);
  RUN_ALONE(ordered_uses_pass);
  RUN_ALONE(a_read_races_with_a_write);
  RUN_ALONE(products_share_a_workspace);
  RUN_ALONE(transforms_share_a_work_area);
  RUN_ALONE(a_stalled_gpu_runs_nothing_for_a_query);
  return check_finish();
}
