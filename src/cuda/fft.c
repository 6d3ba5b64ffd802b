/* Fourier transforms through cuFFT. */
#include "cuda/operations.h"

#include <cufft.h>

enum { MAX_PLANS = 64 };

/* Numbered, because no one version of the header has every name. */
static const mf_status_row statuses[] = {
    {0x1, "CUFFT_INVALID_PLAN", "the plan's handle is not valid"},
    {0x3, "CUFFT_INVALID_TYPE", "the type of transform is not valid"},
    {0x4, "CUFFT_INVALID_VALUE", "a pointer or a parameter is not valid"},
    {0x5, "CUFFT_INTERNAL_ERROR", "cuFFT or the driver failed internally"},
    {0x6, "CUFFT_EXEC_FAILED", "the GPU could not run the transform"},
    {0x7, "CUFFT_SETUP_FAILED", "cuFFT could not start"},
    {0x8, "CUFFT_INVALID_SIZE", "cuFFT does not accept the transform's size"},
    {0x9, "CUFFT_UNALIGNED_DATA", "the data is not aligned"},
    {0xA, "CUFFT_INCOMPLETE_PARAMETER_LIST", "a parameter is missing"},
    {0xB, "CUFFT_INVALID_DEVICE", "the plan was made for another GPU"},
    {0xC, "CUFFT_PARSE_ERROR", "cuFFT could not read its database of plans"},
    {0xD, "CUFFT_NO_WORKSPACE", "the plan has no work area"},
    {0xE, "CUFFT_NOT_IMPLEMENTED", "cuFFT does not implement the operation for these parameters"},
    {0xF, "CUFFT_LICENSE_ERROR", "the licence that the operation needs could not be checked"},
    {0x10, "CUFFT_NOT_SUPPORTED", "cuFFT does not support the operation for these parameters"},
    {0x11, "CUFFT_MISSING_DEPENDENCY", "a library that cuFFT needs is missing or does not match"},
    {0x12, "CUFFT_NVRTC_FAILURE", "cuFFT could not compile a kernel with NVRTC"},
    {0x13, "CUFFT_NVJITLINK_FAILURE", "cuFFT could not link a kernel with nvJitLink"},
    {0x14, "CUFFT_NVSHMEM_FAILURE", "cuFFT's call to NVSHMEM failed"},
    {0, NULL, NULL}};

/* clang-format off */
#define FUNCTIONS(X) \
  X(cufftCreate) X(cufftDestroy) X(cufftSetAutoAllocation) X(cufftMakePlanMany64) \
  X(cufftSetStream) X(cufftSetWorkArea) \
  X(cufftExecC2C) X(cufftExecR2C) X(cufftExecC2R) X(cufftExecZ2Z) X(cufftExecD2Z) X(cufftExecZ2D)
/* clang-format on */

static struct {
  FUNCTIONS(MF_FUNCTION_POINTER)
  mf_library library;
} cufft;

#define SYMBOL(function) MF_SYMBOL(cufft, function)
static const mf_symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};

static void load(void) { mf_toolkit_open(&cufft.library, "libcufft.so.12", "libcufft.so.11", symbols); }

static bool check(mf_context *context, const char *call, cufftResult status, mf_error *error) {
  if (status == CUFFT_SUCCESS) return true;
  if (!mf_gpu_survived(context, error)) return false;
  if (status == CUFFT_ALLOC_FAILED) return mf_fail_device_memory(context, 0, error);
  return mf_fail_status(error, MF_FFT_ERROR, call, (int)status, statuses);
}

#define CALL(context, error, function, ...) \
  check(context, #function, MF_RETRYING(context, CUFFT_ALLOC_FAILED, cufft.function(__VA_ARGS__)), error)

/* ---- Plans ---- */

/* The cache holds one reference and each holder another, as does a running call, which may reclaim memory. */
typedef struct plan {
  cufftHandle handle;
  size_t work_bytes;
  int references;
} plan;

void mf_gpu_release_transform(mf_context *context, void *held) {
  plan *plan = held;
  if (--plan->references > 0) return;
  if (mf_gpu_enter_to_free(context)) {
    mf_gpu_wait_for_all(context); /* queued transforms read the plan's tables */
    cufft.cufftDestroy(plan->handle);
    mf_gpu_leave(context);
  }
  free(plan);
}

void mf_gpu_drop_fft_plans(mf_context *context) {
  mf_gpu *gpu = context->state;
  for (plan *plan; (plan = mf_table_evict(&gpu->fft_plans));) mf_gpu_release_transform(context, plan);
}

static cufftType type_of(const mf_transform *transform) {
  bool is_f32 = transform->real_dtype == MF_F32;
  switch (transform->kind) {
  case MF_RFFT: return is_f32 ? CUFFT_R2C : CUFFT_D2Z;
  case MF_IRFFT: return is_f32 ? CUFFT_C2R : CUFFT_Z2D;
  default: return is_f32 ? CUFFT_C2C : CUFFT_Z2Z;
  }
}

static cufftResult clarified(mf_context *context, cufftResult status) {
  bool is_vague = status == CUFFT_INTERNAL_ERROR || status == CUFFT_SETUP_FAILED;
  return is_vague && mf_gpu_is_full(context) ? CUFFT_ALLOC_FAILED : status;
}

/* A handle can be planned only once, so a failure destroys it, and names the function in `call`. */
static cufftResult try_planning(mf_context *context, const mf_transform *transform, plan *plan,
                                const char **call) {
  long long sizes[MF_MAX_FFT_RANK];
  for (int axis = 0; axis < transform->rank; axis++) sizes[axis] = transform->sizes[axis];
#define STEP(function, ...) (*call = #function, cufft.function(__VA_ARGS__))
  cufftResult status = STEP(cufftCreate, &plan->handle);
  if (status != CUFFT_SUCCESS) return clarified(context, status);
  status = STEP(cufftSetAutoAllocation, plan->handle, 0);
  /* NULL embeddings mean dense data, whatever the strides and distances. */
  if (status == CUFFT_SUCCESS)
    status = STEP(cufftMakePlanMany64, plan->handle, (int)transform->rank, sizes, NULL, 1, 1, NULL, 1, 1,
                  type_of(transform), transform->batch, &plan->work_bytes);
  if (status != CUFFT_SUCCESS) cufft.cufftDestroy(plan->handle);
  return clarified(context, status);
}

static plan *create_plan(mf_context *context, const mf_transform *transform, mf_error *error) {
  if (!mf_library_provide(&cufft.library, load, "cuFFT", context->device, error)) return NULL;
  plan *plan = calloc(1, sizeof *plan);
  if (!plan) {
    mf_fail_host_memory(error, sizeof *plan);
    return NULL;
  }
  plan->references = 1;
  const char *call = NULL;
  cufftResult status =
      MF_RETRYING(context, CUFFT_ALLOC_FAILED, try_planning(context, transform, plan, &call));
  if (check(context, call, status, error)) return plan;
  free(plan);
  return NULL;
}

/* The plan, with a reference for the caller. */
static plan *acquire_plan(mf_context *context, const mf_transform *transform, mf_error *error) {
  mf_gpu *gpu = context->state;
  mf_transform key = *transform;
  if (key.kind == MF_IFFT) key.kind = MF_FFT; /* one plan runs both ways */
  plan *plan = mf_table_find(&gpu->fft_plans, &key, sizeof key);
  if (!plan) {
    if (gpu->fft_plans.count >= MAX_PLANS) mf_gpu_release_transform(context, mf_table_evict(&gpu->fft_plans));
    plan = create_plan(context, &key, error);
    if (!plan) return NULL;
    if (!mf_table_insert(&gpu->fft_plans, &key, sizeof key, plan, error)) {
      mf_gpu_release_transform(context, plan);
      return NULL;
    }
  }
  plan->references++;
  return plan;
}

void *mf_gpu_hold_transform(mf_context *context, const mf_transform *transform, mf_error *error) {
  if (!mf_gpu_enter(context, error)) return NULL;
  plan *plan = acquire_plan(context, transform, error);
  mf_gpu_leave(context);
  return plan;
}

/* ---- Running ---- */

static bool execute(mf_context *context, cufftHandle handle, const mf_transform *transform, void *input,
                    void *output, mf_error *error) {
  int direction = transform->kind == MF_FFT ? CUFFT_FORWARD : CUFFT_INVERSE;
  switch (type_of(transform)) {
  case CUFFT_R2C: return CALL(context, error, cufftExecR2C, handle, input, output);
  case CUFFT_D2Z: return CALL(context, error, cufftExecD2Z, handle, input, output);
  case CUFFT_C2C: return CALL(context, error, cufftExecC2C, handle, input, output, direction);
  case CUFFT_Z2Z: return CALL(context, error, cufftExecZ2Z, handle, input, output, direction);
  case CUFFT_C2R: return CALL(context, error, cufftExecC2R, handle, input, output);
  default: return CALL(context, error, cufftExecZ2D, handle, input, output);
  }
}

bool mf_gpu_execute_plan(mf_context *context, const void *held, const mf_transform *transform, void *input,
                         void *output, void *work_area, mf_error *error) {
  const mf_gpu *gpu = context->state;
  cufftHandle handle = ((const plan *)held)->handle;
  return CALL(context, error, cufftSetStream, handle, gpu->stream) &&
         (!work_area || CALL(context, error, cufftSetWorkArea, handle, work_area)) &&
         execute(context, handle, transform, input, output, error);
}

/* Streams share a plan, and each run gives it that stream's own work area. */
static bool run_plan(mf_context *context, plan *plan, const mf_transform *transform, void *input,
                     void *output, mf_error *error) {
  const mf_gpu *gpu = context->state;
  if (gpu->gathering) {
    void *work_area = mf_gather_scratch(gpu->gathering, plan->work_bytes);
    bool gathered = mf_gather_transform(
        context, &(mf_transform_operation){plan, input, output, work_area, *transform}, error);
    plan->references += gathered;
    return gathered;
  }
  mf_block *work = plan->work_bytes ? mf_block_acquire(context, plan->work_bytes, error) : NULL;
  bool queued = (work || !plan->work_bytes) &&
                mf_gpu_execute_plan(context, plan, transform, input, output, work ? work->data : NULL, error);
  mf_block_release(context, work);
  return queued;
}

bool mf_gpu_run_transform(mf_context *context, void *held, const mf_transform *transform, void *input,
                          void *output, mf_error *error) {
  if (!mf_gpu_enter(context, error)) return false;
  bool queued = run_plan(context, held, transform, input, output, error);
  mf_gpu_leave(context);
  if (queued) context->stats.launches++;
  return queued;
}

bool mf_gpu_transform(mf_context *context, const mf_transform *transform, void *input, void *output,
                      mf_error *error) {
  void *held = mf_gpu_hold_transform(context, transform, error);
  bool queued = held && mf_gpu_run_transform(context, held, transform, input, output, error);
  if (held) mf_gpu_release_transform(context, held);
  return queued;
}
