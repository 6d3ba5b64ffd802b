/* cuBLAS's handles, with their stream, workspace and math mode. */
#include "cublas_sim.h"

#include <stdlib.h>

static cublasHandle_t live_handles;

static cublasHandle_t *link_to(cublasHandle_t handle) {
  cublasHandle_t *link = &live_handles;
  while (*link && *link != handle) link = &(*link)->next;
  return link;
}

static cublasStatus_t admit_call(const sim_call *call) {
  if (call->injected) return (cublasStatus_t)call->injected;
  return call->context ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

static cublasStatus_t admit_even_if_lost(const sim_call *call, cublasHandle_t handle) {
  cublasStatus_t status = admit_call(call);
  if (status) return status;
  if (!*link_to(handle)) return SIM_REFUSE(call, CUBLAS_STATUS_NOT_INITIALIZED, "the handle is not live");
  if (handle->context != call->context)
    return SIM_REFUSE(call, CUBLAS_STATUS_INVALID_VALUE, "the handle belongs to another GPU");
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t sim_blas_admit(const sim_call *call, cublasHandle_t handle) {
  cublasStatus_t status = admit_even_if_lost(call, handle);
  return !status && call->refusal ? CUBLAS_STATUS_EXECUTION_FAILED : status;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  cublasStatus_t status = admit_call(&call);
  if (status) return status;
  if (call.refusal) return CUBLAS_STATUS_NOT_INITIALIZED;
  cublasHandle_t created = malloc(sizeof *created);
  if (!created) return CUBLAS_STATUS_ALLOC_FAILED;
  *created = (struct cublasContext){.next = live_handles, .context = call.context};
  *handle = live_handles = created;
  sim_count(call.context, "cuBLAS handle", 1);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  cublasStatus_t status = admit_even_if_lost(&call, handle);
  if (status) return status;
  (void)sim_synchronize(call.context); /* as the manual promises */
  *link_to(handle) = handle->next;
  free(handle);
  sim_count(call.context, "cuBLAS handle", -1);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  cublasStatus_t status = sim_blas_admit(&call, handle);
  if (status) return status;
  if (!sim_check_stream(call.context, call.function, streamId)) return CUBLAS_STATUS_INVALID_VALUE;
  handle->stream = streamId;
  handle->lost_workspace |= handle->workspace.bytes > 0;
  handle->workspace = (sim_span){0};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t workspaceSizeInBytes) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  cublasStatus_t status = sim_blas_admit(&call, handle);
  if (status) return status;
  sim_span span = {"the workspace", sim_address_of(workspace), workspaceSizeInBytes};
  if (span.address % SIM_WORKSPACE_ALIGNMENT)
    return SIM_REFUSE(&call, CUBLAS_STATUS_INVALID_VALUE, "the workspace is not aligned to 256 bytes");
  if (!sim_check_span(&call, span)) return CUBLAS_STATUS_INVALID_VALUE;
  handle->workspace = span;
  handle->lost_workspace = false;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  cublasStatus_t status = sim_blas_admit(&call, handle);
  if (status) return status;
  unsigned base = mode & ~(unsigned)CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  if (base != CUBLAS_DEFAULT_MATH && base != CUBLAS_PEDANTIC_MATH && base != CUBLAS_TF32_TENSOR_OP_MATH)
    return SIM_REFUSE(&call, CUBLAS_STATUS_INVALID_VALUE, "math mode %u is unknown or deprecated", base);
  handle->math_mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}
