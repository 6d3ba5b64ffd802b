/* Losses, each the mean over its examples. */
#include "core/shape.h"
#include "nn/operands.h"
#include "nn/softmax.h"
#include "ops/gather.h"

static mf_node *mean_loss(mf_builder *b, mf_node *losses, mf_dtype dtype) {
  if (!losses) return NULL;
  unsigned all = (1U << losses->ndim) - 1;
  return mf_build_cast(b, mf_build_squeeze(b, mf_average(b, losses, all), all), dtype);
}

static bool has_shape(const mf_tensor *x, int ndim, const int64_t *shape) {
  return mf_same_shape(mf_tensor_ndim(x), mf_tensor_shape(x), ndim, shape);
}

/* The label's logit is picked by a comparison, since the gradient of a gather would be a scatter. */
static mf_node *against_classes(mf_call *call, mf_node *shifted, const mf_tensor *labels) {
  mf_builder *b = &call->b;
  int last = shifted->ndim - 1;
  mf_dtype given = mf_tensor_dtype(labels), counter = counter_dtype(shifted->shape[last]);
  if (!has_shape(labels, last, shifted->shape))
    return MF_NO_NODE(mf_refuse_shape(call, "labels", last, shifted->shape, labels));
  if (!mf_is_integer(given) && (labels->node || !mf_is_float(given)))
    return MF_NO_NODE(mf_refuse_dtype(call, "labels", "integers", given));
  mf_node *classes = mf_build_cast(b, mf_checked_indices(call, labels, shifted->shape[last]), counter);
  if (!classes) return NULL;
  mf_node *is_label = combine(b, MF_P_EQ, positions(b, counter, last, shifted->ndim, shifted->shape),
                              spread_over(b, mf_build_unsqueeze(b, classes, last), shifted));
  mf_node *picked =
      mf_build_reduce(b, MF_P_ADD, choose(b, is_label, shifted, number(b, shifted, 0)), 1U << last);
  return minus(b, mf_log_total(b, shifted, 1U << last), picked);
}

static mf_node *against_probabilities(mf_builder *b, mf_node *shifted, mf_node *probabilities) {
  unsigned classes = 1U << (shifted->ndim - 1);
  mf_node *surprise = minus(b, spread_over(b, mf_log_total(b, shifted, classes), shifted), shifted);
  return mf_build_reduce(b, MF_P_ADD, times(b, probabilities, surprise), classes);
}

static mf_node *cross_entropy(mf_call *call, const mf_tensor *logits, const mf_tensor *labels) {
  mf_builder *b = &call->b;
  int ndim = mf_tensor_ndim(logits);
  if (!mf_check_min_rank(call, "logits", ndim, 1)) return NULL;
  mf_dtype dtype = mf_float_dtype(mf_tensor_dtype(logits));
  mf_node *shifted = mf_below_maximum(b, mf_working_operand(call, logits, dtype, "logits"), 1U << (ndim - 1));
  if (!shifted) return NULL;
  bool are_probabilities = mf_is_float(mf_tensor_dtype(labels)) && has_shape(labels, ndim, shifted->shape);
  mf_node *losses = are_probabilities
                        ? against_probabilities(b, shifted, mf_working_operand(call, labels, dtype, "labels"))
                        : against_classes(call, shifted, labels);
  return mean_loss(b, losses, dtype);
}

mf_tensor *mf_cross_entropy(const mf_tensor *logits, const mf_tensor *labels, mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "cross_entropy", error, logits, labels);
  return mf_call_tensor(&call, valid ? cross_entropy(&call, logits, labels) : NULL);
}

static mf_node *mse(mf_call *call, const mf_tensor *const operands[2]) {
  static const char *const names[] = {"a", "b"};
  mf_dtype dtype = mf_float_dtype(mf_common_dtype(operands, 2));
  mf_node *sides[2];
  for (int i = 0; i < 2; i++)
    if (mf_is_complex(mf_tensor_dtype(operands[i])))
      return MF_NO_NODE(mf_refuse_non_float(call, names[i], mf_tensor_dtype(operands[i])));
  for (int i = 0; i < 2; i++) sides[i] = mf_operand_as(call, operands[i], mf_working_dtype(dtype), names[i]);
  if (!mf_broadcast_together(call, sides, 2)) return NULL;
  return mean_loss(&call->b, squared(&call->b, minus(&call->b, sides[0], sides[1])), dtype);
}

mf_tensor *mf_mse(const mf_tensor *a, const mf_tensor *b, mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "mse", error, a, b);
  return mf_call_tensor(&call, valid ? mse(&call, (const mf_tensor *[]){a, b}) : NULL);
}
