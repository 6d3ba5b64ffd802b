#include "nn/window.h"

#include "core/integers.h"

enum { GPU_PATCH_BYTES = 64 << 20, CPU_PATCH_BYTES_FOR_A_THREAD = 2 << 20, SHARE_OF_MEMORY_LIMIT = 16 };

bool mf_check_window_limit(mf_call *call, const char *what, int64_t actual) {
  return actual <= INT32_MAX ||
         MF_REFUSE(call, MF_LIMIT_EXCEEDED, "{} is at most {}, not {}", MF_TEXT("what", what),
                   MF_INT("limit", INT32_MAX), MF_INT("actual", actual));
}

static bool check_positive(mf_call *call, const char *param, int64_t value) {
  return value > 0 || mf_fail_integer(call->b.error, param, value, "1 or more");
}

static bool check_padding(mf_call *call, int64_t value) {
  return value >= 0 ? mf_check_window_limit(call, "padding", value)
                    : mf_fail_integer(call->b.error, "padding", value, "0 or more");
}

static bool check_axis(mf_call *call, int64_t size, int64_t taps, const mf_window_options *options, int d) {
  return mf_check_concrete(call, size) && mf_check_concrete(call, taps) &&
         check_positive(call, "kernel", taps) && check_positive(call, "stride", options->stride[d]) &&
         check_positive(call, "dilation", options->dilation[d]) &&
         mf_check_window_limit(call, "dilation", options->dilation[d]) &&
         (options->same ||
          (check_padding(call, options->padding[d]) && check_padding(call, options->padding[2 + d])));
}

/* From the first tap to the last, or INT64_MAX. */
static int64_t extent_of(int64_t taps, int64_t dilation) {
  int64_t span;
  return __builtin_mul_overflow(taps - 1, dilation, &span) || span == INT64_MAX ? INT64_MAX : span + 1;
}

/* What gives a result for every `stride` pixels. */
static int64_t same_padding(int64_t size, int64_t extent, int64_t stride) {
  return size == 0 ? 0 : mf_larger(extent - (size - (mf_divide_up(size, stride) - 1) * stride), 0);
}

static int64_t patch_bytes_for(const mf_context *context) {
  int64_t bytes = GPU_PATCH_BYTES;
  if (context->backend->target == MF_TARGET_CPU)
    bytes = mf_smaller(bytes, (int64_t)context->threads * CPU_PATCH_BYTES_FOR_A_THREAD);
  return context->memory_limit ? mf_smaller(bytes, context->memory_limit / SHARE_OF_MEMORY_LIMIT) : bytes;
}

bool mf_check_window(mf_call *call, const int64_t *images, const int64_t *taps,
                     const mf_window_options *options, mf_window_settings *settings, int64_t *result) {
  static const mf_window_options usual = {.stride = {1, 1}, .dilation = {1, 1}};
  if (!options) options = &usual;
  const mf_context *context = call->b.context;
  *settings =
      (mf_window_settings){.groups = 1, .patch_bytes = patch_bytes_for(context), .threads = context->threads};
  int64_t padded[2], extent[2];
  for (int d = 0; d < 2; d++) {
    int64_t size = images[1 + d];
    if (!check_axis(call, size, taps[d], options, d)) return false;
    extent[d] = extent_of(taps[d], options->dilation[d]);
    int64_t padding = options->same ? same_padding(size, extent[d], options->stride[d])
                                    : options->padding[d] + options->padding[2 + d];
    if (options->same && !check_padding(call, padding - padding / 2)) return false;
    padded[d] = size + padding;
    settings->taps[d] = taps[d];
    settings->stride[d] = options->stride[d];
    settings->dilation[d] = options->dilation[d];
    settings->before[d] = options->same ? padding / 2 : options->padding[d];
  }
  if (extent[0] > padded[0] || extent[1] > padded[1])
    return MF_REFUSE(call, MF_KERNEL_LARGER_THAN_INPUT,
                     "the kernel spans {}, and the input, with its padding, is only {}",
                     MF_SHAPE("kernel", 2, extent), MF_SHAPE("input", 2, padded));
  /* Only now, since a pool's stride is its kernel unless given. */
  if (!mf_check_window_limit(call, "stride", mf_larger(options->stride[0], options->stride[1]))) return false;
  result[0] = images[0];
  for (int d = 0; d < 2; d++) result[1 + d] = (padded[d] - extent[d]) / options->stride[d] + 1;
  result[3] = images[3];
  return mf_check_concrete(call, images[3]);
}

bool mf_begin_on_images(mf_call *call, const char *op, const mf_tensor *const *operands, int required,
                        int count, mf_dtype *dtype, mf_error *error) {
  const mf_tensor *given[MF_MAX_INPUTS];
  int given_count = 0;
  for (int i = 0; i < count; i++)
    if (i < required || operands[i]) given[given_count++] = operands[i];
  if (!mf_call_with(call, op, given, given_count, error) ||
      !mf_check_rank(call, "x", mf_tensor_ndim(operands[0]), 4))
    return false;
  *dtype = mf_common_dtype(given, given_count);
  return mf_is_float(*dtype) || mf_refuse_non_float(call, "x", *dtype);
}

mf_node *mf_build_window_routine(mf_builder *b, mf_routine_kind kind, const mf_window_settings *settings,
                                 mf_dtype dtype, int ndim, const int64_t *shape, int input_count,
                                 mf_node *const *inputs) {
  for (int i = 0; i < input_count; i++)
    if (!inputs[i]) return NULL;
  for (int i = 0; i < input_count; i++)
    if (inputs[i]->numel == 0) return mf_build_constant(b, mf_element_of(0), dtype, ndim, shape);
  mf_request request;
  memset(&request, 0, sizeof request);
  memcpy(request.settings, settings, sizeof *settings);
  return mf_build_routine(b, kind, &request, dtype, ndim, shape, input_count, inputs);
}
