/* What a GPU's context shares with its host: the host's own stream, and memory that outlives the context. */
#include "cuda/gpu.h"

/* An event can be recorded only on a stream of its own CUDA context, which tests the host's. */
static bool is_usable(mf_context *context, CUstream stream, mf_error *error) {
  const mf_gpu *gpu = context->state;
  CUevent event;
  if (!MF_GPU_CALL(context, error, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING)) return false;
  CUresult status = gpu->driver->cuEventRecord(event, stream);
  gpu->driver->cuEventDestroy(event);
  if (status == CUDA_ERROR_INVALID_HANDLE || status == CUDA_ERROR_INVALID_CONTEXT)
    return mf_fail_text(error, "stream", "another", "one of the device's primary context");
  return mf_gpu_check(context, "cuEventRecord", status, error);
}

bool mf_gpu_borrow_stream(mf_context *context, void *handle, mf_error *error) {
  mf_gpu *gpu = context->state;
  CUstream stream = handle ? handle : CU_STREAM_LEGACY;
  if (stream == CU_STREAM_PER_THREAD)
    return mf_fail_text(error, "stream", "the per-thread stream", "one that is the same on every thread");
  if (!mf_gpu_enter(context, error)) return false;
  bool borrowed =
      is_usable(context, stream, error) && MF_GPU_CALL(context, error, cuStreamDestroy, gpu->stream);
  mf_gpu_leave(context);
  if (!borrowed) return false;
  gpu->stream = gpu->own.stream = stream;
  gpu->own.is_borrowed = true;
  return true;
}

void *mf_gpu_stream_handle(const mf_context *context) { return ((const mf_gpu *)context->state)->own.stream; }

/* The last release of the primary context would reset it, and so free its memory. */
int mf_gpu_keep_device(mf_context *context) {
  const mf_gpu *gpu = context->state;
  CUcontext primary;
  bool is_kept = !mf_driver_is_inherited() &&
                 gpu->driver->cuDevicePrimaryCtxRetain(&primary, gpu->device) == CUDA_SUCCESS;
  return is_kept ? gpu->ordinal : -1;
}

/* A pool that was destroyed lasts until its last allocation is freed, which cuMemFree can do. */
void mf_gpu_free_after_close(int ordinal, void *data) {
  const mf_driver *driver = ordinal < 0 ? NULL : mf_driver_for(ordinal, "cuda", NULL);
  CUdevice device;
  CUcontext primary;
  if (!driver || driver->cuDeviceGet(&device, ordinal) != CUDA_SUCCESS) return;
  if (driver->cuDevicePrimaryCtxRetain(&primary, device) == CUDA_SUCCESS) {
    if (driver->cuCtxPushCurrent(primary) == CUDA_SUCCESS) {
      CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED; /* as in mf_gpu_enter */
      driver->cuThreadExchangeStreamCaptureMode(&mode);
      driver->cuMemFree((uintptr_t)data);
      driver->cuThreadExchangeStreamCaptureMode(&mode);
      driver->cuCtxPopCurrent(&primary);
    }
    driver->cuDevicePrimaryCtxRelease(device);
  }
  driver->cuDevicePrimaryCtxRelease(device);
}
