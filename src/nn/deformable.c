/* Deformable convolution. The routine is linear in a weight for each corner of each tap's cell, and those are
 * ordinary arithmetic on the offsets and the mask, which so get their gradients to any order. */
#include "nn/convolution.h"

#include "ops/formula.h"

/* The weights are [N,OH,OW,tap,lower,right]. */
enum { RANK = 6, LOWER_AXIS = 4, RIGHT_AXIS = 5 };

/* An offset that is not finite lands nowhere, so it is kept out of the arithmetic. */
static mf_node *fractional_part(mf_builder *b, mf_node *offsets) {
  mf_node *is_finite = with_number(b, MF_P_LT, apply(b, MF_P_ABS, offsets), __builtin_inf());
  mf_node *finite = choose(b, is_finite, offsets, number(b, offsets, 0));
  return minus(b, finite, mf_build_detached(b, apply(b, MF_P_FLOOR, finite)));
}

/* `pairs` is [N,OH,OW,tap,2,1]. */
static mf_node *weights_along(mf_builder *b, mf_node *pairs, int axis, const int64_t *shape) {
  mf_node *fraction = mf_build_broadcast(
      b, fractional_part(b, mf_build_slice(b, pairs, 4, axis - LOWER_AXIS, 1, 1)), RANK, shape);
  mf_node *side = positions(b, MF_I32, axis, RANK, shape);
  return choose(b, combine(b, MF_P_EQ, side, integer(b, side, 0)), minus(b, number(b, fraction, 1), fraction),
                fraction);
}

static mf_node *corner_weights(mf_builder *b, mf_node *offsets, mf_node *mask, const int64_t *result,
                               int64_t taps) {
  const int64_t shape[] = {result[0], result[1], result[2], taps, 2, 2};
  mf_node *pairs =
      mf_build_reshape(b, offsets, RANK, (int64_t[]){result[0], result[1], result[2], taps, 2, 1});
  mf_node *weights =
      times(b, weights_along(b, pairs, LOWER_AXIS, shape), weights_along(b, pairs, RIGHT_AXIS, shape));
  if (!mask) return weights;
  mask = mf_build_reshape(b, mask, RANK, (int64_t[]){result[0], result[1], result[2], taps, 1, 1});
  return times(b, weights, mf_build_broadcast(b, mask, RANK, shape));
}

static mf_node *deform(mf_call *call, const mf_tensor *x, const mf_tensor *w, const mf_tensor *offsets,
                       const mf_tensor *mask, const mf_window_options *options, mf_dtype dtype) {
  mf_builder *b = &call->b;
  mf_window_settings settings;
  int64_t shape[4];
  if (!mf_check_rank(call, "w", mf_tensor_ndim(w), 4) ||
      !mf_check_convolution(call, mf_tensor_shape(x), mf_tensor_shape(w), options, 1, &settings, shape))
    return NULL;
  settings.is_deformable = true;
  int64_t taps = settings.taps[0] * settings.taps[1];
  if (!mf_check_operand_shape(call, "offsets", offsets, 4,
                              (int64_t[]){shape[0], shape[1], shape[2], 2 * taps}) ||
      !mf_check_operand_shape(call, "mask", mask, 4, (int64_t[]){shape[0], shape[1], shape[2], taps}))
    return NULL;
  mf_node *moves = mf_operand_as(call, offsets, dtype, "offsets");
  mf_node *factors = mask ? mf_operand_as(call, mask, dtype, "mask") : NULL;
  if (mask && !factors) return NULL;
  mf_node *inputs[] = {mf_operand_as(call, x, dtype, "x"), mf_operand_as(call, w, dtype, "w"),
                       corner_weights(b, moves, factors, shape, taps), mf_build_detached(b, moves)};
  return mf_build_window_routine(b, MF_ROUTINE_CONVOLUTION, &settings, dtype, 4, shape, 4, inputs);
}

mf_tensor *mf_deformable_conv2d(const mf_tensor *x, const mf_tensor *w, const mf_tensor *offsets,
                                const mf_tensor *mask, const mf_tensor *bias,
                                const mf_window_options *options, mf_error *error) {
  mf_call call;
  mf_dtype dtype;
  const mf_tensor *operands[] = {x, w, offsets, mask, bias};
  if (!mf_begin_on_images(&call, "deformable_conv2d", operands, 3, 5, &dtype, error))
    return mf_call_tensor(&call, NULL);
  mf_node *y = deform(&call, x, w, offsets, mask, options, mf_working_dtype(dtype));
  bool valid = y && mf_check_operand_shape(&call, "bias", bias, 1, &y->shape[3]);
  return mf_call_tensor(&call, valid ? mf_with_bias(&call, y, bias, dtype) : NULL);
}
