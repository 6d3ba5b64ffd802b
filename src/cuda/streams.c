/* Streams beside the context's own, events, and pinned memory. */
#include "cuda/operations.h"

/* One function of the driver, inside the GPU's context. */
#define ENTER_AND_CALL(context, error, function, ...)                                                \
  __extension__({                                                                                    \
    bool entered = mf_gpu_enter(context, error);                                                     \
    bool called =                                                                                    \
        entered && mf_gpu_check(context, #function,                                                  \
                                ((mf_gpu *)(context)->state)->driver->function(__VA_ARGS__), error); \
    if (entered) mf_gpu_leave(context);                                                              \
    called;                                                                                          \
  })

static mf_lane *lane_of(const mf_context *context, void *stream) {
  return stream ? stream : &((mf_gpu *)context->state)->own;
}

static bool is_alive(mf_context *context, mf_error *error) {
  const mf_gpu *gpu = context->state;
  return mf_driver_require_alive(gpu->ordinal, context->device, error);
}

/* ---- Streams ---- */

bool mf_gpu_wait_for_lane(mf_context *context, mf_lane *lane, mf_error *error) {
  if (!MF_GPU_CALL(context, error, cuStreamSynchronize, lane->stream)) return false;
  lane->staged = 0;
  return true;
}

bool mf_gpu_wait_for_all(mf_context *context) {
  bool finished = true;
  for (mf_lane *lane = lane_of(context, NULL); lane; lane = lane->next)
    finished = mf_gpu_wait_for_lane(context, lane, NULL) && finished;
  return finished;
}

static void *open_lane(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  mf_lane *lane = calloc(1, sizeof *lane);
  if (!lane) {
    mf_fail_host_memory(error, sizeof *lane);
    return NULL;
  }
  if (!ENTER_AND_CALL(context, error, cuStreamCreate, &lane->stream, CU_STREAM_NON_BLOCKING)) {
    free(lane);
    return NULL;
  }
  lane->next = gpu->own.next;
  gpu->own.next = lane;
  return lane;
}

void mf_gpu_destroy_lane(mf_context *context, mf_lane *lane) {
  const mf_gpu *gpu = context->state;
  mf_gpu_drop_blas(context, lane);
  mf_dnn_drop_session(context, lane);
  if (!lane->stream || !mf_gpu_enter_to_free(context)) return;
  mf_gpu_wait_for_lane(context, lane, NULL);
  if (lane->staging) gpu->driver->cuMemFreeHost(lane->staging);
  if (!lane->is_borrowed) gpu->driver->cuStreamDestroy(lane->stream);
  mf_gpu_leave(context);
}

static void close_lane(mf_context *context, void *stream) {
  mf_lane *lane = stream, *previous = lane_of(context, NULL);
  while (previous->next != lane) previous = previous->next;
  previous->next = lane->next;
  mf_gpu_destroy_lane(context, lane);
  free(lane);
}

static void select_lane(mf_context *context, void *stream) {
  mf_gpu *gpu = context->state;
  gpu->lane = lane_of(context, stream);
  gpu->stream = gpu->lane->stream;
}

static bool sync_lane(mf_context *context, void *stream, mf_error *error) {
  if (!mf_gpu_enter(context, error)) return false;
  bool finished = mf_gpu_wait_for_lane(context, lane_of(context, stream), error);
  mf_gpu_leave(context);
  return finished;
}

/* ---- Events ---- */

static void *create_event(mf_context *context, bool is_timed, mf_error *error) {
  CUevent event = NULL;
  unsigned flags = is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING;
  return ENTER_AND_CALL(context, error, cuEventCreate, &event, flags) ? event : NULL;
}

static void destroy_event(mf_context *context, void *event) {
  if (!mf_gpu_enter_to_free(context)) return;
  MF_GPU_CALL(context, NULL, cuEventDestroy, event);
  mf_gpu_leave(context);
}

static bool record(mf_context *context, void *stream, void *event, mf_error *error) {
  return ENTER_AND_CALL(context, error, cuEventRecord, event, lane_of(context, stream)->stream);
}

static bool follow(mf_context *context, void *stream, void *event, mf_error *error) {
  return ENTER_AND_CALL(context, error, cuStreamWaitEvent, lane_of(context, stream)->stream, event,
                        CU_EVENT_WAIT_DEFAULT);
}

static bool query(mf_context *context, void *event, bool *has_passed, mf_error *error) {
  const mf_gpu *gpu = context->state;
  if (!mf_gpu_enter(context, error)) return false;
  CUresult status = gpu->driver->cuEventQuery(event);
  mf_gpu_leave(context);
  if (status != CUDA_ERROR_NOT_READY && !mf_gpu_check(context, "cuEventQuery", status, error)) return false;
  *has_passed = status == CUDA_SUCCESS;
  return true;
}

static bool wait_for_event(mf_context *context, void *event, mf_error *error) {
  return ENTER_AND_CALL(context, error, cuEventSynchronize, event);
}

static bool elapsed(mf_context *context, void *earlier, void *later, double *seconds, mf_error *error) {
  float milliseconds = 0;
  if (!ENTER_AND_CALL(context, error, cuEventElapsedTime, &milliseconds, earlier, later)) return false;
  *seconds = milliseconds / 1e3;
  return true;
}

/* ---- Pinned memory ---- */

static bool allocate_pinned(mf_context *context, size_t bytes, void **data, mf_error *error) {
  return ENTER_AND_CALL(context, error, cuMemAllocHost, data, bytes);
}

static void free_pinned(mf_context *context, void *data) {
  if (!mf_gpu_enter_to_free(context)) return;
  MF_GPU_CALL(context, NULL, cuMemFreeHost, data);
  mf_gpu_leave(context);
}

static bool upload_pinned(mf_context *context, void *target, const void *pinned, size_t bytes,
                          mf_error *error) {
  const mf_gpu *gpu = context->state;
  return ENTER_AND_CALL(context, error, cuMemcpyHtoDAsync, (uintptr_t)target, pinned, bytes, gpu->stream);
}

static bool download_pinned(mf_context *context, void *pinned, const void *source, size_t bytes,
                            mf_error *error) {
  const mf_gpu *gpu = context->state;
  return ENTER_AND_CALL(context, error, cuMemcpyDtoHAsync, pinned, (uintptr_t)source, bytes, gpu->stream);
}

const mf_stream_functions mf_gpu_streams = {
    .is_alive = is_alive,
    .open = open_lane,
    .close = close_lane,
    .select = select_lane,
    .sync = sync_lane,
    .create_event = create_event,
    .destroy_event = destroy_event,
    .record = record,
    .follow = follow,
    .query = query,
    .wait = wait_for_event,
    .elapsed = elapsed,
    .allocate_pinned = allocate_pinned,
    .free_pinned = free_pinned,
    .upload_pinned = upload_pinned,
    .download_pinned = download_pinned,
    .borrow = mf_gpu_borrow_stream,
    .handle = mf_gpu_stream_handle,
    .keep_device = mf_gpu_keep_device,
    .free_after_close = mf_gpu_free_after_close,
};
