/* Maximum and average pooling. */
#include "nn/convolution.h"

/* A larger window is pooled across and then down: less work where windows overlap, more threads where they do
 * not, and shorter sums. */
enum { MOST_TAPS_AT_ONCE = 64 };

static mf_node *build_pool(mf_builder *b, mf_window_settings settings, mf_sweep_kind kind,
                           const int64_t *shape, mf_node *values, mf_node *winners) {
  if (!values) return NULL;
  settings.form = kind;
  bool has_winners = kind == MF_SWEEP_POOL_PICK || kind == MF_SWEEP_POOL_UNPICK;
  return mf_build_window_routine(b, MF_ROUTINE_POOLING, &settings,
                                 kind == MF_SWEEP_POOL_WINNER ? MF_I32 : values->dtype, 4, shape,
                                 1 + has_winners, (mf_node *[]){values, winners});
}

static mf_window_settings without_axis(mf_window_settings settings, int d) {
  settings.taps[d] = settings.stride[d] = 1;
  settings.before[d] = 0;
  return settings;
}

/* Every window must hold a pixel. */
static bool check_pool(mf_call *call, const int64_t *images, const int64_t *kernel,
                       const mf_window_options *options) {
  mf_error *error = call->b.error;
  for (int d = 0; d < 2; d++) {
    if (!mf_check_window_limit(call, "kernel", kernel[d])) return false;
    if (options->dilation[d] != 1)
      return mf_fail_integer(error, "dilation", options->dilation[d], "1 in a pool");
    for (int side = d; side < 4 && !options->same; side += 2)
      if (options->padding[side] >= kernel[d])
        return mf_fail_integer(error, "padding", options->padding[side], "less than the kernel's size");
    if (images[1 + d] == 0)
      return MF_REFUSE(call, MF_INVALID_DIMENSION, "the images of {} have no pixels to pool",
                       MF_SHAPE(NULL, 4, images), MF_INT("dim", 0));
  }
  return true;
}

static mf_node *pool(mf_call *call, mf_sweep_kind kind, mf_node *x, const int64_t *kernel,
                     const mf_window_options *options, bool count_padding) {
  mf_builder *b = &call->b;
  if (!x || !mf_check_present(call, kernel, "kernel")) return NULL;
  const mf_window_options tiled = {.stride = {kernel[0], kernel[1]}, .dilation = {1, 1}};
  if (!options) options = &tiled;
  mf_window_settings settings;
  int64_t shape[4];
  if (!mf_check_window(call, x->shape, kernel, options, &settings, shape) ||
      !check_pool(call, x->shape, kernel, options))
    return NULL;
  settings.counts_padding = count_padding;
  mf_dtype dtype = x->dtype;
  bool is_split = kernel[0] > 1 && kernel[1] > 1 && kernel[0] * kernel[1] > MOST_TAPS_AT_ONCE;
  x = mf_build_cast(b, x, is_split ? mf_working_dtype(dtype) : mf_window_dtype(b->context, dtype));
  if (x && is_split) {
    const int64_t narrowed[] = {shape[0], x->shape[1], shape[2], shape[3]};
    x = build_pool(b, without_axis(settings, 0), kind, narrowed, x, NULL);
    settings = without_axis(settings, 1);
  }
  return mf_build_cast(b, build_pool(b, settings, kind, shape, x, NULL), dtype);
}

static mf_tensor *call_pool(const char *op, mf_sweep_kind kind, const mf_tensor *x, const int64_t *kernel,
                            const mf_window_options *options, bool count_padding, mf_error *error) {
  mf_call call;
  mf_dtype dtype;
  if (!mf_begin_on_images(&call, op, &x, 1, 1, &dtype, error)) return mf_call_tensor(&call, NULL);
  return mf_call_tensor(
      &call, pool(&call, kind, mf_operand_as(&call, x, dtype, "x"), kernel, options, count_padding));
}

mf_tensor *mf_max_pool2d(const mf_tensor *x, const int64_t *kernel, const mf_window_options *options,
                         mf_error *error) {
  return call_pool("max_pool2d", MF_SWEEP_POOL_MAXIMUM, x, kernel, options, false, error);
}

mf_tensor *mf_avg_pool2d(const mf_tensor *x, const int64_t *kernel, const mf_window_options *options,
                         bool count_padding, mf_error *error) {
  return call_pool("avg_pool2d", MF_SWEEP_POOL_AVERAGE, x, kernel, options, count_padding, error);
}

bool mf_pooling_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                         mf_node **gradients) {
  static const mf_sweep_kind reverse[] = {[MF_SWEEP_POOL_MAXIMUM] = MF_SWEEP_POOL_UNPICK,
                                          [MF_SWEEP_POOL_PICK] = MF_SWEEP_POOL_UNPICK,
                                          [MF_SWEEP_POOL_UNPICK] = MF_SWEEP_POOL_PICK,
                                          [MF_SWEEP_POOL_AVERAGE] = MF_SWEEP_POOL_SHARE,
                                          [MF_SWEEP_POOL_SHARE] = MF_SWEEP_POOL_AVERAGE};
  if (!(wanted & 1)) return true;
  mf_window_settings settings = mf_window_settings_of(node->request.settings);
  mf_node *x = node->inputs[0], *winners = mf_node_recipe(node).input_count > 1 ? node->inputs[1] : NULL;
  if (settings.form == MF_SWEEP_POOL_MAXIMUM)
    winners = build_pool(b, settings, MF_SWEEP_POOL_WINNER, node->shape, x, NULL);
  gradients[0] = build_pool(b, settings, reverse[settings.form], x->shape, cotangent, winners);
  return gradients[0] != NULL;
}
