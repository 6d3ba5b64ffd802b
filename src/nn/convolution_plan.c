/* Convolutions of buffers, by the routine that convolves tensors, in a workspace of the caller's. */
#include "core/profile_names.h"
#include "explicit/halves.h"
#include "explicit/objects.h"
#include "nn/convolution.h"

enum { X, W, Y, OPERANDS, WORKSPACE_ALIGNMENT = 64 };

struct mf_conv2d_plan {
  mf_context *context;
  mf_dtype dtype;
  int64_t shapes[OPERANDS][4], lengths[OPERANDS];
  /* Where the device has no products of halves, the job is one image, and its arrays are widened into the
   * workspace at these offsets, after the routine's own part. */
  mf_job job;
  size_t offsets[OPERANDS], workspace_bytes;
};

static const mf_routine *routine_of(const mf_conv2d_plan *plan) {
  return plan->context->backend->routines[MF_ROUTINE_CONVOLUTION];
}

static bool widens(const mf_conv2d_plan *plan) { return plan->job.output.dtype != plan->dtype; }

static mf_array *array_of(mf_job *job, int operand) {
  return operand == Y ? &job->output : &job->inputs[operand];
}

static int64_t length_of(const mf_array *array) { return array->shape[0] * array->strides[0]; }

/* ---- Planning ---- */

static bool check_sizes(mf_call *call, const char *name, const int64_t *shape, int ndim) {
  if (!mf_check_list(call, shape, ndim, name) || !mf_check_rank(call, name, ndim, 4)) return false;
  for (int d = 0; d < ndim; d++)
    if (shape[d] < 1)
      return MF_REFUSE(call, MF_INVALID_DIMENSION, "sizes must be 1 or more, and {} {} has {}",
                       MF_TEXT(NULL, name), MF_SHAPE(NULL, ndim, shape), MF_INT("dim", shape[d]));
  return true;
}

static void describe_job(mf_conv2d_plan *plan, const mf_window_settings *settings) {
  mf_job *job = &plan->job;
  mf_dtype dtype = mf_window_dtype(plan->context, plan->dtype);
  *job = (mf_job){.kind = MF_ROUTINE_CONVOLUTION, .input_count = 2};
  memcpy(job->settings, settings, sizeof *settings);
  for (int i = 0; i < OPERANDS; i++) {
    const int64_t *shape = plan->shapes[i];
    *array_of(job, i) =
        (mf_array){.dtype = dtype,
                   .ndim = 4,
                   .shape = {i != W && dtype != plan->dtype ? 1 : shape[0], shape[1], shape[2], shape[3]},
                   .strides = {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1}};
  }
  plan->workspace_bytes = routine_of(plan)->workspace_bytes(plan->context, job);
  for (int i = 0; widens(plan) && i < OPERANDS; i++) {
    plan->offsets[i] = plan->workspace_bytes + -plan->workspace_bytes % WORKSPACE_ALIGNMENT;
    plan->workspace_bytes = plan->offsets[i] + (size_t)length_of(array_of(job, i)) * sizeof(float);
  }
}

static bool prepare(mf_call *call, mf_conv2d_plan *plan, const mf_conv2d_description *d) {
  plan->dtype = d->dtype;
  if (!check_sizes(call, "input", d->input, d->input_ndim) ||
      !check_sizes(call, "kernel", d->kernel, d->kernel_ndim) || !mf_check_dtype(call, &plan->dtype, MF_F32))
    return false;
  if (!mf_is_float(plan->dtype)) return mf_refuse_non_float(call, "dtype", plan->dtype);
  memcpy(plan->shapes[X], d->input, sizeof plan->shapes[X]);
  memcpy(plan->shapes[W], d->kernel, sizeof plan->shapes[W]);
  mf_window_settings settings;
  if (!mf_count_elements(call, d->input, 4, plan->dtype, &plan->lengths[X]) ||
      !mf_count_elements(call, d->kernel, 4, plan->dtype, &plan->lengths[W]) ||
      !mf_check_convolution(call, d->input, d->kernel, &d->options, d->groups, &settings, plan->shapes[Y]) ||
      !mf_count_elements(call, plan->shapes[Y], 4, plan->dtype, &plan->lengths[Y]))
    return false;
  describe_job(plan, &settings);
  return plan->context->backend->prepare_gemm(plan->context, call->b.error);
}

static mf_conv2d_plan *create(mf_call *call, const mf_conv2d_description *description) {
  mf_conv2d_plan *plan = calloc(1, sizeof *plan);
  if (!plan) {
    mf_fail_host_memory(call->b.error, sizeof *plan);
    return NULL;
  }
  plan->context = call->b.context;
  plan->context->references++;
  if (prepare(call, plan, description)) return plan;
  mf_conv2d_plan_release(plan);
  return NULL;
}

mf_conv2d_plan *mf_conv2d_plan_create(mf_context *context, const mf_conv2d_description *description,
                                      mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "conv2d_plan_create", context, error) &&
               mf_check_present(&call, description, "description");
  mf_conv2d_plan *plan = valid ? create(&call, description) : NULL;
  mf_call_status(&call, plan != NULL);
  return plan;
}

void mf_conv2d_plan_release(mf_conv2d_plan *plan) {
  if (plan) mf_context_release(plan->context);
  free(plan);
}

mf_context *mf_conv2d_plan_context(const mf_conv2d_plan *plan) { return plan ? plan->context : NULL; }
const int64_t *mf_conv2d_plan_output_shape(const mf_conv2d_plan *plan) {
  return plan ? plan->shapes[Y] : NULL;
}
size_t mf_conv2d_plan_workspace_bytes(const mf_conv2d_plan *plan) { return plan ? plan->workspace_bytes : 0; }

/* ---- Running ---- */

static bool check_operands(mf_call *call, const mf_conv2d_plan *plan, mf_buffer *const *operands,
                           const mf_buffer *workspace) {
  static const char *const names[] = {"x", "w", "y"};
  mf_error *error = call->b.error;
  for (int i = 0; i < OPERANDS; i++) {
    if (!mf_check_buffer(call, operands[i], names[i], plan->dtype, plan->lengths[i])) return false;
    if (i != Y && operands[i] == operands[Y])
      return mf_fail_text(error, "y", names[i], "a buffer other than x and w");
    if (operands[i] == workspace)
      return mf_fail_text(error, "workspace", names[i], "a buffer other than x, w and y");
  }
  if (workspace && !mf_check_buffer(call, workspace, "workspace", MF_DEFAULT_DTYPE, MF_ANY_LENGTH))
    return false;
  size_t given = workspace ? mf_buffer_bytes(workspace) : 0;
  return given >= plan->workspace_bytes ||
         MF_REFUSE(call, MF_WORKSPACE_REQUIRED, "the plan needs a workspace of {} bytes, and was given {}",
                   MF_INT("bytes", plan->workspace_bytes), MF_INT(NULL, given));
}

static bool convolve_widened(const mf_conv2d_plan *plan, mf_job *job, mf_buffer *const *operands,
                             mf_error *error) {
  for (int i = 0; i < OPERANDS; i++) array_of(job, i)->data = (char *)job->workspace + plan->offsets[i];
  const uint16_t *x = mf_buffer_data(operands[X]);
  uint16_t *y = mf_buffer_data(operands[Y]);
  int64_t x_length = length_of(&job->inputs[X]), y_length = length_of(&job->output);
  mf_widen_halves(job->inputs[W].data, mf_buffer_data(operands[W]), plan->dtype, plan->lengths[W]);
  for (int64_t image = 0; image < plan->shapes[X][0]; image++) {
    mf_widen_halves(job->inputs[X].data, x + image * x_length, plan->dtype, x_length);
    if (!routine_of(plan)->run(plan->context, job, error)) return false;
    mf_narrow_halves(y + image * y_length, job->output.data, plan->dtype, y_length);
  }
  return true;
}

static bool convolve(const mf_conv2d_plan *plan, mf_buffer *const *operands, mf_buffer *workspace,
                     mf_error *error) {
  mf_context *context = plan->context;
  mf_job job = plan->job;
  job.workspace = workspace ? mf_buffer_data(workspace) : NULL;
  for (int i = 0; i < OPERANDS; i++) array_of(&job, i)->data = mf_buffer_data(operands[i]);
  if (context->profiler) mf_profile_begin(context);
  bool done = widens(plan) ? convolve_widened(plan, &job, operands, error)
                           : routine_of(plan)->run(context, &job, error);
  if (!context->profiler) return done;
  mf_profiled step = {.name = "plan.conv2d",
                      .bytes_read = (int64_t)(mf_buffer_bytes(operands[X]) + mf_buffer_bytes(operands[W])),
                      .bytes_written = (int64_t)mf_buffer_bytes(operands[Y])};
  for (int i = X; i <= W; i++) mf_name_add_shape(&step, plan->dtype, 4, plan->shapes[i]);
  mf_profile_end(context, done ? &step : NULL);
  return done;
}

bool mf_conv2d_plan_run(mf_conv2d_plan *plan, mf_buffer *x, mf_buffer *w, mf_buffer *y, mf_buffer *workspace,
                        mf_stream *stream, mf_error *error) {
  mf_call call;
  mf_work work;
  mf_buffer *const operands[] = {x, w, y};
  if (!mf_call_for(&call, "conv2d_plan_run", mf_conv2d_plan_context(plan), "plan", error) ||
      !check_operands(&call, plan, operands, workspace) || !mf_work_begin(&work, &call, stream))
    return mf_call_status(&call, false);
  bool done = mf_work_use(&work, x, MF_READ_ONLY) && mf_work_use(&work, w, MF_READ_ONLY) &&
              mf_work_use(&work, y, MF_READ_WRITE) &&
              (!workspace || mf_work_use(&work, workspace, MF_READ_WRITE)) &&
              convolve(plan, operands, workspace, error);
  return mf_call_status(&call, mf_work_end(&work, done));
}
