/* Entering a GPU's context, and turning the vendor's statuses into errors. */
#include "cuda/gpu.h"

/* The host may be capturing a stream of its own, on this thread or another. Outside the relaxed mode, a wait
 * or a free on our streams would ruin that capture. */
static bool push_context(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  if (!MF_GPU_CALL(context, error, cuCtxPushCurrent, gpu->primary)) return false;
  if (gpu->entries++ > 0) return true;
  gpu->hosts_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  gpu->driver->cuThreadExchangeStreamCaptureMode(&gpu->hosts_mode);
  return true;
}

bool mf_gpu_enter(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  return gpu->gathering ||
         (mf_driver_require_alive(gpu->ordinal, context->device, error) && push_context(context, error));
}

bool mf_gpu_enter_to_free(mf_context *context) {
  const mf_gpu *gpu = context->state;
  return gpu->gathering || (!mf_driver_is_inherited() && push_context(context, NULL));
}

void mf_gpu_leave(mf_context *context) {
  mf_gpu *gpu = context->state;
  if (gpu->gathering) return;
  if (--gpu->entries == 0 && gpu->hosts_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
    gpu->driver->cuThreadExchangeStreamCaptureMode(&gpu->hosts_mode);
  CUcontext popped;
  MF_GPU_CALL(context, NULL, cuCtxPopCurrent, &popped);
}

static bool is_alive_after(mf_context *context, CUresult status, mf_error *error) {
  mf_gpu *gpu = context->state;
  mf_driver_note(gpu->ordinal, status);
  return mf_driver_require_alive(gpu->ordinal, context->device, error);
}

static bool fail_call(mf_error *error, mf_code code, const char *call, mf_status_row row) {
  return MF_FAIL(error, code, "{} failed: {} ({}, status {})", MF_TEXT("call", call),
                 MF_TEXT(NULL, row.words), MF_TEXT("name", row.name), MF_INT("status", row.status));
}

bool mf_gpu_check(mf_context *context, const char *call, CUresult status, mf_error *error) {
  if (status == CUDA_SUCCESS) return true;
  if (!is_alive_after(context, status, error) || !error) return false;
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return mf_fail_device_memory(context, 0, error);
  mf_status_row row = {(int)status, mf_driver_status_name(status), mf_driver_status_words(status)};
  return fail_call(error, MF_CUDA_ERROR, call, row);
}

bool mf_gpu_is_refusal(mf_context *context, CUresult status) {
  return status != CUDA_SUCCESS && status != CUDA_ERROR_OUT_OF_MEMORY &&
         is_alive_after(context, status, NULL);
}

bool mf_fail_status(mf_error *error, mf_code code, const char *call, int status, const mf_status_row *rows) {
  while (rows->name && rows->status != status) rows++;
  mf_status_row unknown = {status, "unknown", "the library gave a status that Moonfuse does not know"};
  return fail_call(error, code, call, rows->name ? *rows : unknown);
}

bool mf_gpu_survived(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  return mf_gpu_is_capturing(context) ||
         is_alive_after(context, gpu->driver->cuStreamSynchronize(gpu->stream), error);
}

bool mf_gpu_is_full(mf_context *context) {
  enum { ROOM_FOR_A_LIBRARY = 256 << 20 };
  size_t free_bytes = 0, total_bytes = 0;
  return MF_GPU_CALL(context, NULL, cuMemGetInfo, &free_bytes, &total_bytes) &&
         free_bytes < ROOM_FOR_A_LIBRARY;
}
