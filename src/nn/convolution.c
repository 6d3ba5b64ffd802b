/* Plain, depthwise and separable convolution. */
#include "nn/convolution.h"

#include "core/shape.h"
#include "ops/formula.h"

/* ---- Checks ---- */

/* Of sizes, stopping at INT64_MAX. */
static int64_t product_of(int64_t a, int64_t b) {
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static bool check_divisible(mf_call *call, const char *whose, int64_t channels, int64_t groups) {
  return channels % groups == 0 ||
         MF_REFUSE(call, MF_NOT_DIVISIBLE, "the {} {} channels do not split into {} groups",
                   MF_INT("value", channels), MF_TEXT(NULL, whose), MF_INT("divisor", groups),
                   MF_TEXT("param", "groups"));
}

static bool check_channels(mf_call *call, int64_t input, int64_t kernel) {
  return input == kernel ||
         MF_REFUSE(call, MF_CHANNEL_MISMATCH, "the input has {} channels, and the kernel is for {}",
                   MF_INT("input_channels", input), MF_INT("kernel_channels", kernel));
}

static bool check_concrete_channels(mf_call *call, const int64_t *images, const int64_t *kernel) {
  return mf_check_concrete(call, images[3]) && mf_check_concrete(call, kernel[2]) &&
         mf_check_concrete(call, kernel[3]);
}

bool mf_check_convolution(mf_call *call, const int64_t *images, const int64_t *kernel,
                          const mf_window_options *options, int64_t groups, mf_window_settings *settings,
                          int64_t *result) {
  if (groups < 1) return mf_fail_integer(call->b.error, "groups", groups, "1 or more");
  if (!check_concrete_channels(call, images, kernel) || !check_divisible(call, "input", images[3], groups) ||
      !check_divisible(call, "output", kernel[3], groups) ||
      !check_channels(call, images[3], product_of(kernel[2], groups)) ||
      !mf_check_window(call, images, kernel, options, settings, result))
    return false;
  settings->form = MF_CONVOLUTION_RESULT;
  settings->groups = groups;
  result[3] = kernel[3];
  return mf_check_window_limit(call, "a window's size",
                               product_of(product_of(kernel[0], kernel[1]), images[3])) &&
         mf_check_window_limit(call, "the number of output channels", kernel[3]);
}

bool mf_check_operand_shape(mf_call *call, const char *name, const mf_tensor *operand, int ndim,
                            const int64_t *shape) {
  return !operand || mf_same_shape(mf_tensor_ndim(operand), mf_tensor_shape(operand), ndim, shape) ||
         mf_refuse_shape(call, name, ndim, shape, operand);
}

/* ---- Building ---- */

mf_node *mf_with_bias(mf_call *call, mf_node *y, const mf_tensor *bias, mf_dtype dtype) {
  mf_builder *b = &call->b;
  if (y && bias)
    y = plus(b, y, mf_build_broadcast(b, mf_operand_as(call, bias, y->dtype, "bias"), 4, y->shape));
  return mf_build_cast(b, y, dtype);
}

/* The result is in the routine's dtype, so that a bias is added before it is rounded. */
static mf_node *convolve(mf_call *call, mf_node *x, mf_node *w, const mf_window_options *options,
                         int64_t groups) {
  mf_builder *b = &call->b;
  mf_window_settings settings;
  int64_t shape[4];
  if (!x || !w || !mf_check_convolution(call, x->shape, w->shape, options, groups, &settings, shape))
    return NULL;
  mf_dtype dtype = mf_window_dtype(b->context, x->dtype);
  mf_node *inputs[] = {mf_build_cast(b, x, dtype), mf_build_cast(b, w, dtype)};
  return mf_build_window_routine(b, MF_ROUTINE_CONVOLUTION, &settings, dtype, 4, shape, 2, inputs);
}

static mf_node *finish(mf_call *call, mf_node *y, const char *name, const mf_tensor *bias, mf_dtype dtype) {
  return y && mf_check_operand_shape(call, name, bias, 1, &y->shape[3]) ? mf_with_bias(call, y, bias, dtype)
                                                                        : NULL;
}

static mf_node *kernel_operand(mf_call *call, const mf_tensor *w, mf_dtype dtype, const char *name) {
  return mf_check_rank(call, name, mf_tensor_ndim(w), 4) ? mf_operand_as(call, w, dtype, name) : NULL;
}

/* With each channel repeated for each of its kernels, every result has a channel and a kernel of its own. */
static mf_node *convolve_channels(mf_call *call, mf_node *x, mf_node *w, const mf_window_options *options) {
  mf_builder *b = &call->b;
  if (!x || !w || !check_concrete_channels(call, x->shape, w->shape) ||
      !check_channels(call, x->shape[3], w->shape[2]))
    return NULL;
  int64_t channels = w->shape[2] * w->shape[3];
  if (channels != x->shape[3]) {
    const int64_t repeated[] = {x->shape[0], x->shape[1], x->shape[2], x->shape[3], w->shape[3]};
    const int64_t merged[] = {x->shape[0], x->shape[1], x->shape[2], channels};
    x = mf_build_reshape(b, mf_build_broadcast(b, mf_build_unsqueeze(b, x, 4), 5, repeated), 4, merged);
  }
  const int64_t kernel[] = {w->shape[0], w->shape[1], channels > 0, channels};
  return convolve(call, x, mf_build_reshape(b, w, 4, kernel), options, channels > 0 ? channels : 1);
}

mf_tensor *mf_conv2d(const mf_tensor *x, const mf_tensor *w, const mf_tensor *bias,
                     const mf_window_options *options, int64_t groups, mf_error *error) {
  mf_call call;
  mf_dtype dtype;
  if (!mf_begin_on_images(&call, "conv2d", (const mf_tensor *[]){x, w, bias}, 2, 3, &dtype, error))
    return mf_call_tensor(&call, NULL);
  mf_node *kernel = kernel_operand(&call, w, dtype, "w");
  mf_node *y = kernel ? convolve(&call, mf_operand_as(&call, x, dtype, "x"), kernel, options, groups) : NULL;
  return mf_call_tensor(&call, finish(&call, y, "bias", bias, dtype));
}

mf_tensor *mf_depthwise_conv2d(const mf_tensor *x, const mf_tensor *w, const mf_tensor *bias,
                               const mf_window_options *options, mf_error *error) {
  mf_call call;
  mf_dtype dtype;
  if (!mf_begin_on_images(&call, "depthwise_conv2d", (const mf_tensor *[]){x, w, bias}, 2, 3, &dtype, error))
    return mf_call_tensor(&call, NULL);
  mf_node *kernel = kernel_operand(&call, w, dtype, "w");
  mf_node *y = kernel ? convolve_channels(&call, mf_operand_as(&call, x, dtype, "x"), kernel, options) : NULL;
  return mf_call_tensor(&call, finish(&call, y, "bias", bias, dtype));
}

mf_tensor *mf_separable_conv2d(const mf_tensor *x, const mf_tensor *depthwise, const mf_tensor *pointwise,
                               const mf_tensor *depthwise_bias, const mf_tensor *bias,
                               const mf_window_options *options, mf_error *error) {
  mf_call call;
  mf_dtype dtype;
  const mf_tensor *operands[] = {x, depthwise, pointwise, depthwise_bias, bias};
  if (!mf_begin_on_images(&call, "separable_conv2d", operands, 3, 5, &dtype, error))
    return mf_call_tensor(&call, NULL);
  mf_node *spatial = kernel_operand(&call, depthwise, dtype, "depthwise");
  mf_node *mixing = spatial ? kernel_operand(&call, pointwise, dtype, "pointwise") : NULL;
  mf_node *y =
      mixing ? convolve_channels(&call, mf_operand_as(&call, x, dtype, "x"), spatial, options) : NULL;
  y = finish(&call, y, "depthwise_bias", depthwise_bias, mf_window_dtype(call.b.context, dtype));
  if (!y || !mf_check_operand_shape(&call, "pointwise", pointwise, 4,
                                    (int64_t[]){1, 1, y->shape[3], mixing->shape[3]}))
    return mf_call_tensor(&call, NULL);
  return mf_call_tensor(&call, finish(&call, convolve(&call, y, mixing, NULL, 1), "bias", bias, dtype));
}

/* ---- The gradient ---- */

bool mf_convolution_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                             mf_node **gradients) {
  mf_window_settings settings = mf_window_settings_of(node->request.settings);
  int count = mf_node_recipe(node).input_count, written = (int)settings.form;
  mf_dtype dtype = node->inputs[0]->dtype;
  /* By form, and then the offsets, which get their gradient through the weights. */
  mf_node *arrays[MF_MAX_INPUTS + 1] = {NULL};
  for (int i = 0; i < count; i++) arrays[i + (i >= written)] = node->inputs[i];
  arrays[written] = mf_build_cast(b, cotangent, dtype);
  for (int i = 0; i < count - settings.is_deformable; i++) {
    if (!(wanted >> i & 1)) continue;
    settings.form = i + (i >= written);
    mf_node *others[MF_MAX_INPUTS], *input = node->inputs[i];
    for (int j = 0; j < count; j++) others[j] = arrays[j + (j >= settings.form)];
    mf_dtype gives = settings.form == MF_CONVOLUTION_KERNEL ? mf_working_dtype(dtype) : dtype;
    gradients[i] = mf_build_cast(b,
                                 mf_build_window_routine(b, MF_ROUTINE_CONVOLUTION, &settings, gives,
                                                         input->ndim, input->shape, count, others),
                                 dtype);
    if (!gradients[i]) return false;
  }
  return true;
}
