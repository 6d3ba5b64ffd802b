/* Opening and closing a GPU, and the back end's table. */
#include "core/signals.h"
#include "cuda/attention.h"
#include "cuda/builtin.h"
#include "cuda/convolution.h"
#include "cuda/device.h"
#include "cuda/dnn.h"
#include "cuda/order.h"

#include <stdio.h>

static bool inspect_card(mf_context *context, bool *has_pools, mf_error *error) {
  mf_gpu *gpu = context->state;
  int major, minor, pools;
  char name[96] = "";
#define ASK(attribute, answer) \
  MF_GPU_CALL(context, error, cuDeviceGetAttribute, answer, CU_DEVICE_ATTRIBUTE_##attribute, gpu->device)
  if (!MF_GPU_CALL(context, error, cuDeviceGet, &gpu->device, gpu->ordinal) ||
      !MF_GPU_CALL(context, error, cuDeviceGetName, name, sizeof name - 1, gpu->device) ||
      !MF_GPU_CALL(context, error, cuDeviceTotalMem, &gpu->total_bytes, gpu->device) ||
      !ASK(COMPUTE_CAPABILITY_MAJOR, &major) || !ASK(COMPUTE_CAPABILITY_MINOR, &minor) ||
      !ASK(MULTIPROCESSOR_COUNT, &gpu->multiprocessors) || !ASK(MEMORY_POOLS_SUPPORTED, &pools))
    return false;
  gpu->architecture = 10 * major + minor;
  *has_pools = pools != 0;
  snprintf(context->description, sizeof context->description, "%s, sm_%d, %d multiprocessors, %zu MiB", name,
           gpu->architecture, gpu->multiprocessors, gpu->total_bytes >> 20);
  return true;
}

/* The primary context is the one that the vendor's libraries and other frameworks in the process share. */
static bool retain_primary(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  CUcontext primary = NULL;
  CUresult status = gpu->driver->cuDevicePrimaryCtxRetain(&primary, gpu->device);
  if (status == CUDA_ERROR_DEVICE_UNAVAILABLE)
    return MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} is not available: {}",
                   MF_TEXT("device", context->device),
                   MF_TEXT("reason", "its compute mode forbids it, or reserves it for another process"));
  if (!mf_gpu_check(context, "cuDevicePrimaryCtxRetain", status, error)) return false;
  gpu->primary = primary;
  return true;
}

/* A pool of our own leaves the settings of the card's default pool to the host. */
static bool create_pool(mf_context *context, mf_error *error) {
  mf_gpu *gpu = context->state;
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .handleTypes = CU_MEM_HANDLE_TYPE_NONE,
                               .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu->ordinal}};
  CUmemoryPool pool;
  if (!MF_GPU_CALL(context, error, cuMemPoolCreate, &pool, &properties)) return false;
  gpu->pool = pool;
  cuuint64_t kept_bytes = UINT64_MAX; /* by default every wait would empty the pool */
  return MF_GPU_CALL(context, error, cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                     &kept_bytes);
}

static bool start(mf_context *context, mf_error *error) {
  MF_WITH_SIGNALS_HELD(); /* for the threads that the driver starts */
  mf_gpu *gpu = context->state;
  bool has_pools;
  if (!inspect_card(context, &has_pools, error) || !retain_primary(context, error) ||
      !mf_gpu_enter(context, error))
    return false;
  CUstream stream;
  bool started = MF_GPU_CALL(context, error, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  if (started) gpu->stream = gpu->own.stream = stream;
  started = started && (!has_pools || create_pool(context, error));
  mf_gpu_leave(context);
  return started;
}

/* Statuses are ignored: whatever fails here, the rest must still be released. */
static void close_gpu(mf_context *context) {
  mf_gpu *gpu = context->state;
  mf_gpu_drop_fft_plans(context);
  mf_dnn_drop_choices(context);
  mf_gpu_drop_builtins(context);
  mf_gpu_destroy_lane(context, &gpu->own);
  if ((gpu->pool || gpu->capture_stream) && mf_gpu_enter_to_free(context)) {
    if (gpu->capture_stream) gpu->driver->cuStreamDestroy(gpu->capture_stream);
    if (gpu->pool) gpu->driver->cuMemPoolDestroy(gpu->pool);
    mf_gpu_leave(context);
  }
  if (gpu->primary && !mf_driver_is_inherited()) gpu->driver->cuDevicePrimaryCtxRelease(gpu->device);
  free(gpu);
  context->state = NULL;
}

static bool open_gpu(mf_context *context, int ordinal, mf_error *error) {
  const mf_driver *driver = mf_driver_for(ordinal, context->device, error);
  if (!driver) return false;
  mf_gpu *gpu = malloc(sizeof *gpu);
  if (!gpu) return mf_fail_host_memory(error, sizeof *gpu);
  *gpu = (mf_gpu){.driver = driver, .ordinal = ordinal, .lane = &gpu->own};
  context->state = gpu;
  if (mf_gpu_read_cudnn_setting(gpu, error) && start(context, error)) return true;
  close_gpu(context);
  return false;
}

static const mf_backend backend = {
    .target = MF_TARGET_CUDA,
    .multiplies_halves = true,
    .scatters_in_parallel = true,
    .needs_hermitian = true,
    .transforms_in_place = true,
    .open = open_gpu,
    .close = close_gpu,
    .allocate = mf_gpu_allocate,
    .deallocate = mf_gpu_deallocate,
    .reclaim = mf_gpu_reclaim,
    .upload = mf_gpu_upload,
    .download = mf_gpu_download,
    .copy = mf_gpu_copy,
    .clear = mf_gpu_clear,
    .sync = mf_gpu_sync,
    .streams = &mf_gpu_streams,
    .graphs = &mf_gpu_graphs,
    .load = mf_gpu_load,
    .unload = mf_gpu_unload,
    .launch = mf_gpu_launch,
    .custom = &mf_gpu_custom,
    .gemm = mf_gpu_gemm,
    .transform = mf_gpu_transform,
    .routines = {[MF_ROUTINE_SCAN] = &mf_gpu_scan,
                 [MF_ROUTINE_SORT] = &mf_gpu_sort,
                 [MF_ROUTINE_ATTENTION] = &mf_gpu_attention,
                 [MF_ROUTINE_CONVOLUTION] = &mf_gpu_convolution,
                 [MF_ROUTINE_POOLING] = &mf_gpu_pooling},
    .prepare_gemm = mf_gpu_prepare_gemm,
    .hold_transform = mf_gpu_hold_transform,
    .run_transform = mf_gpu_run_transform,
    .release_transform = mf_gpu_release_transform,
};

const mf_backend *mf_cuda_backend(const char **reason) {
  (void)reason;
  return &backend;
}
