/* Device memory and transfers, in the order of the current stream. Memory is freed on the context's own. */
#include "cuda/operations.h"

#include <string.h>

enum { STAGING_BYTES = 1 << 20, MAX_STAGED_UPLOAD = 1 << 16, STAGING_ALIGNMENT = 64 };

static CUdeviceptr address_of(const void *data) { return (CUdeviceptr)(uintptr_t)data; }

static bool wait_for_stream(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  return mf_gpu_wait_for_lane(context, gpu->lane, error);
}

bool mf_gpu_sync(mf_context *context, mf_error *error) {
  if (!mf_gpu_enter(context, error)) return false;
  bool finished = wait_for_stream(context, error);
  mf_gpu_leave(context);
  return finished;
}

/* ---- Allocation ---- */

static bool allocate(mf_context *context, size_t bytes, CUdeviceptr *address, mf_error *error) {
  mf_gpu *gpu = context->state;
  if (bytes > gpu->total_bytes) return mf_fail_device_memory(context, bytes, error);
  CUresult status = gpu->pool ? gpu->driver->cuMemAllocFromPoolAsync(address, bytes, gpu->pool, gpu->stream)
                              : gpu->driver->cuMemAlloc(address, bytes);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return mf_fail_device_memory(context, bytes, error);
  return mf_gpu_check(context, gpu->pool ? "cuMemAllocFromPoolAsync" : "cuMemAlloc", status, error);
}

bool mf_gpu_allocate(mf_context *context, size_t bytes, void **data, mf_error *error) {
  if (!mf_gpu_enter(context, error)) return false;
  CUdeviceptr address = 0;
  bool allocated = allocate(context, bytes, &address, error);
  mf_gpu_leave(context);
  _Static_assert(sizeof address == sizeof *data, "a device address fills a pointer");
  if (allocated) memcpy(data, &address, sizeof *data);
  return allocated;
}

void mf_gpu_deallocate(mf_context *context, void *data, size_t bytes) {
  (void)bytes;
  mf_gpu *gpu = context->state;
  if (!mf_gpu_enter_to_free(context)) return;
  if (gpu->pool) {
    MF_GPU_CALL(context, NULL, cuMemFreeAsync, address_of(data), gpu->own.stream);
  } else {
    mf_gpu_wait_for_lane(context, &gpu->own, NULL);
    MF_GPU_CALL(context, NULL, cuMemFree, address_of(data));
  }
  mf_gpu_leave(context);
}

void mf_gpu_reclaim(mf_context *context) {
  mf_gpu *gpu = context->state;
  mf_gpu_drop_fft_plans(context);
  if (!mf_gpu_enter_to_free(context)) return;
  /* The pool gives back only memory whose release the host has seen finish. */
  if (mf_gpu_wait_for_all(context) && gpu->pool) MF_GPU_CALL(context, NULL, cuMemPoolTrimTo, gpu->pool, 0);
  mf_gpu_leave(context);
}

/* ---- Transfers ---- */

/* Waits for a copy that uses the caller's memory. If the wait is refused the copy is still queued, and the
 * caller is about to reuse that memory, so it is tried again before failing. */
static bool wait_for_copy(mf_context *context, mf_error *error) {
  if (wait_for_stream(context, error)) return true;
  wait_for_stream(context, NULL);
  return false;
}

static bool has_staging(mf_context *context, mf_lane *lane) {
  void *pinned;
  if (!lane->staging && MF_GPU_CALL(context, NULL, cuMemAllocHost, &pinned, STAGING_BYTES))
    lane->staging = pinned;
  return lane->staging != NULL;
}

/* A queued copy may read the caller's memory at any later time, so the choice is between waiting for the
 * stream and copying first. A script's small tables should not stall the GPU. */
static bool upload(mf_context *context, CUdeviceptr target, const void *host, size_t bytes, mf_error *error) {
  mf_gpu *gpu = context->state;
  mf_lane *lane = gpu->lane;
  if (bytes > MAX_STAGED_UPLOAD || !has_staging(context, lane))
    return MF_GPU_CALL(context, error, cuMemcpyHtoDAsync, target, host, bytes, gpu->stream) &&
           wait_for_copy(context, error);
  if (lane->staged + bytes > STAGING_BYTES && !wait_for_stream(context, error)) return false;
  const void *staged = memcpy(lane->staging + lane->staged, host, bytes);
  lane->staged += (bytes + STAGING_ALIGNMENT - 1) / STAGING_ALIGNMENT * STAGING_ALIGNMENT;
  return MF_GPU_CALL(context, error, cuMemcpyHtoDAsync, target, staged, bytes, gpu->stream);
}

bool mf_gpu_upload(mf_context *context, void *target, const void *host, size_t bytes, mf_error *error) {
  if (!mf_gpu_enter(context, error)) return false;
  bool uploaded = upload(context, address_of(target), host, bytes, error);
  mf_gpu_leave(context);
  return uploaded;
}

bool mf_gpu_download(mf_context *context, void *host, const void *source, size_t bytes, mf_error *error) {
  mf_gpu *gpu = context->state;
  if (!mf_gpu_enter(context, error)) return false;
  bool downloaded =
      MF_GPU_CALL(context, error, cuMemcpyDtoHAsync, host, address_of(source), bytes, gpu->stream) &&
      wait_for_copy(context, error);
  mf_gpu_leave(context);
  return downloaded;
}

bool mf_gpu_copy(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error) {
  mf_gpu *gpu = context->state;
  if (gpu->gathering) return mf_gather_copy(context, target, source, bytes, error);
  if (!mf_gpu_enter(context, error)) return false;
  bool queued = MF_GPU_CALL(context, error, cuMemcpyDtoDAsync, address_of(target), address_of(source), bytes,
                            gpu->stream);
  mf_gpu_leave(context);
  return queued;
}

bool mf_gpu_clear(mf_context *context, void *target, size_t bytes, mf_error *error) {
  mf_gpu *gpu = context->state;
  if (gpu->gathering) return mf_gather_copy(context, target, NULL, bytes, error);
  if (!mf_gpu_enter(context, error)) return false;
  bool queued = MF_GPU_CALL(context, error, cuMemsetD8Async, address_of(target), 0, bytes, gpu->stream);
  mf_gpu_leave(context);
  return queued;
}
