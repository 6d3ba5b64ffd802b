/* Fourier transforms of buffers. A plan holds an entry of the cache through which tensors are transformed. */
#include <string.h>

#include "core/profile_names.h"
#include "explicit/copy.h"

struct mf_fft_plan {
  mf_context *context;
  mf_attachment attachment;
  mf_fft_description description;
  mf_transform transform;
  void *held;
  int64_t signal_length, spectrum_length;
};

/* ---- Planning ---- */

static bool check_size(mf_call *call, const char *name, int64_t size) {
  return size >= 1 || MF_REFUSE(call, MF_INVALID_DIMENSION, "{} must be 1 or more, not {}",
                                MF_TEXT(NULL, name), MF_INT("dim", size));
}

static bool check_description(mf_call *call, mf_fft_description *d) {
  if ((unsigned)d->kind > MF_IRFFT) return mf_fail_integer(call->b.error, "kind", d->kind, "an mf_fft_kind");
  if (!mf_check_dtype(call, &d->dtype, MF_F32) || !mf_check_min_rank(call, "shape", d->ndim, 1)) return false;
  if (d->dtype != MF_F32 && d->dtype != MF_F64)
    return MF_REFUSE(call, MF_FLOAT_REQUIRED, "{} must be f32 or f64, the real type of the data, not {}",
                     MF_TEXT("operand", "dtype"), MF_TEXT("dtype", mf_dtype_name(d->dtype)));
  if (d->ndim > MF_MAX_FFT_RANK)
    return MF_REFUSE(call, MF_LIMIT_EXCEEDED, "a plan transforms at most {} axes, not {}",
                     MF_INT("limit", MF_MAX_FFT_RANK), MF_INT("actual", d->ndim), MF_TEXT("what", "rank"));
  for (int axis = 0; axis < d->ndim; axis++)
    if (!check_size(call, "each size", d->shape[axis])) return false;
  return check_size(call, "batch", d->batch);
}

static void release_held(mf_context *context, mf_attachment *attachment) {
  context->backend->release_transform(context, MF_OWNER(attachment, mf_fft_plan, attachment)->held);
}

static bool prepare(mf_call *call, mf_fft_plan *plan) {
  mf_fft_description *d = &plan->description;
  if (!check_description(call, d)) return false;
  int64_t sizes[1 + MF_MAX_FFT_RANK] = {d->batch};
  memcpy(sizes + 1, d->shape, (size_t)d->ndim * sizeof *sizes);
  if (!mf_count_elements(call, sizes, 1 + d->ndim, mf_complex_dtype(d->dtype), &plan->signal_length))
    return false;
  int64_t last = d->shape[d->ndim - 1];
  bool is_real = d->kind == MF_RFFT || d->kind == MF_IRFFT;
  plan->spectrum_length = is_real ? plan->signal_length / last * (last / 2 + 1) : plan->signal_length;
  /* Its tables grow with its length, and no buffer could hold its data. */
  int64_t bytes = plan->spectrum_length * (int64_t)mf_dtype_size(mf_complex_dtype(d->dtype));
  if (plan->context->memory_limit > 0 && bytes > plan->context->memory_limit)
    return mf_fail_device_memory(plan->context, (size_t)bytes, call->b.error);

  plan->transform = (mf_transform){d->kind, d->dtype, .rank = d->ndim, .batch = d->batch};
  memcpy(plan->transform.sizes, d->shape, (size_t)d->ndim * sizeof *sizes);
  plan->held = plan->context->backend->hold_transform(plan->context, &plan->transform, call->b.error);
  if (plan->held) mf_attach(plan->context, &plan->attachment, release_held);
  return plan->held != NULL;
}

static mf_fft_plan *create(mf_call *call, const mf_fft_description *description) {
  mf_fft_plan *plan = malloc(sizeof *plan);
  if (!plan) {
    mf_fail_host_memory(call->b.error, sizeof *plan);
    return NULL;
  }
  *plan = (mf_fft_plan){.context = call->b.context, .description = *description};
  plan->context->references++;
  if (prepare(call, plan)) return plan;
  mf_fft_plan_release(plan);
  return NULL;
}

mf_fft_plan *mf_fft_plan_create(mf_context *context, const mf_fft_description *description, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "fft_plan_create", context, error) &&
               mf_check_present(&call, description, "description");
  mf_fft_plan *plan = valid ? create(&call, description) : NULL;
  mf_call_status(&call, plan != NULL);
  return plan;
}

void mf_fft_plan_release(mf_fft_plan *plan) {
  if (!plan) return;
  mf_detach(plan->context, &plan->attachment);
  mf_context_release(plan->context);
  free(plan);
}

mf_context *mf_fft_plan_context(const mf_fft_plan *plan) { return plan ? plan->context : NULL; }

const mf_fft_description *mf_fft_plan_description(const mf_fft_plan *plan) {
  return plan ? &plan->description : NULL;
}

/* ---- Running ---- */

static bool check_operands(mf_call *call, const mf_fft_plan *plan, const mf_buffer *input,
                           const mf_buffer *output) {
  mf_dtype real = plan->transform.real_dtype, complex = mf_complex_dtype(real);
  bool from_real = plan->transform.kind == MF_RFFT, to_real = plan->transform.kind == MF_IRFFT;
  return mf_check_buffer(call, input, "input", from_real ? real : complex,
                         from_real ? plan->signal_length : plan->spectrum_length) &&
         mf_check_buffer(call, output, "output", to_real ? real : complex,
                         to_real ? plan->signal_length : plan->spectrum_length);
}

/* The libraries destroy the input of an inverse real transform, so they are given a copy. */
static bool transform(const mf_fft_plan *plan, mf_buffer *input, mf_buffer *output, mf_error *error) {
  mf_context *context = plan->context;
  const mf_backend *backend = context->backend;
  void *source = mf_buffer_data(input), *target = mf_buffer_data(output);
  if (plan->transform.kind != MF_IRFFT && (input != output || backend->transforms_in_place))
    return backend->run_transform(context, plan->held, &plan->transform, source, target, error);
  size_t bytes = mf_buffer_bytes(input);
  mf_block *copy = mf_block_acquire(context, bytes, error);
  bool done = copy &&
              mf_queue_copy(context, mf_location_in_block(context, copy), mf_location_in_buffer(input, 0),
                            bytes, error) &&
              backend->run_transform(context, plan->held, &plan->transform, copy->data, target, error);
  mf_block_release(context, copy);
  return done;
}

static bool transform_profiled(const mf_fft_plan *plan, mf_buffer *input, mf_buffer *output,
                               mf_error *error) {
  mf_context *context = plan->context;
  mf_profiled step;
  if (context->profiler) mf_profile_begin(context);
  bool done = transform(plan, input, output, error);
  if (context->profiler)
    mf_profile_end(context, done ? mf_profiled_transform(&step, &plan->transform) : NULL);
  return done;
}

bool mf_fft_plan_run(mf_fft_plan *plan, mf_buffer *input, mf_buffer *output, mf_stream *stream,
                     mf_error *error) {
  mf_call call;
  mf_work work;
  bool done = mf_call_for(&call, "fft_plan_run", mf_fft_plan_context(plan), "plan", error) &&
              check_operands(&call, plan, input, output) && mf_work_begin(&work, &call, stream) &&
              mf_work_end(&work, mf_work_use(&work, input, MF_READ_ONLY) &&
                                     mf_work_use(&work, output, MF_READ_WRITE) &&
                                     transform_profiled(plan, input, output, error));
  return mf_call_status(&call, done);
}
