/* Normalisation. Channels are the last axis, and the result has the dtype of x. */
#include <float.h>
#include <math.h>

#include "nn/operands.h"
#include "ops/data_check.h"

enum { X, GAMMA, BETA, MEAN, VARIANCE, OPERAND_COUNT };
enum { IMAGE_RANK = 4, ANY_RANK = 0 };

/* A call whose arguments have been checked. Its nodes are in the working dtype, and NULL if left out. */
typedef struct norm {
  mf_call call;
  mf_dtype dtype;
  double eps;
  mf_node *nodes[OPERAND_COUNT];
} norm;

static bool begin(norm *n, const char *op, const mf_tensor *const operands[OPERAND_COUNT], int rank,
                  double eps, mf_error *error) {
  static const char *const names[] = {"x", "gamma", "beta", "mean", "variance"};
  mf_call *call = &n->call;
  const mf_tensor *x = operands[X];
  if (!mf_call_with_optional(call, op, operands, OPERAND_COUNT, 1, error)) return false;
  int ndim = mf_tensor_ndim(x);
  if (!(rank == ANY_RANK ? mf_check_min_rank(call, "x", ndim, 1) : mf_check_rank(call, "x", ndim, rank)))
    return false;
  if (!isfinite(eps) || eps <= 0) return mf_fail_number(error, "eps", eps, "finite and positive");
  n->dtype = mf_float_dtype(mf_tensor_dtype(x));
  for (int i = OPERAND_COUNT - 1; !x->node && i > X; i--)
    if (operands[i] && operands[i]->node && mf_is_float(operands[i]->node->dtype))
      n->dtype = operands[i]->node->dtype;
  n->eps = n->dtype == MF_F64 ? eps : fmax(eps, FLT_MIN); /* it must not round to 0 */
  n->nodes[X] = mf_working_operand(call, x, n->dtype, "x");
  if (!n->nodes[X]) return false;
  for (int i = GAMMA; i < OPERAND_COUNT; i++) {
    int64_t channels = n->nodes[X]->shape[ndim - 1];
    n->nodes[i] = operands[i] ? mf_working_vector(call, operands[i], n->dtype, channels, names[i]) : NULL;
    if (operands[i] && !n->nodes[i]) return false;
  }
  return true;
}

/* Scales and shifts each channel, and ends the call. */
static mf_tensor *finish(norm *n, mf_node *y) {
  mf_builder *b = &n->call.b;
  if (y && n->nodes[GAMMA]) y = times(b, y, spread_over(b, n->nodes[GAMMA], y));
  if (y && n->nodes[BETA]) y = plus(b, y, spread_over(b, n->nodes[BETA], y));
  return mf_call_tensor(&n->call, mf_build_cast(b, y, n->dtype));
}

static mf_node *to_unit_rms(mf_builder *b, mf_node *x, unsigned axes, double eps) {
  mf_node *power = with_number(b, MF_P_ADD, mf_average(b, squared(b, x), axes), eps);
  return times(b, x, spread_over(b, apply(b, MF_P_RSQRT, power), x));
}

/* In two passes, which lose nothing to a large mean. */
static mf_node *standardised(mf_builder *b, mf_node *x, unsigned axes, double eps) {
  return to_unit_rms(b, minus(b, x, spread_over(b, mf_average(b, x, axes), x)), axes, eps);
}

mf_tensor *mf_layer_norm(const mf_tensor *x, const mf_tensor *gamma, const mf_tensor *beta, double eps,
                         mf_error *error) {
  norm n;
  if (!begin(&n, "layer_norm", (const mf_tensor *[OPERAND_COUNT]){x, gamma, beta}, ANY_RANK, eps, error))
    return mf_call_tensor(&n.call, NULL);
  return finish(&n, standardised(&n.call.b, n.nodes[X], 1U << (n.nodes[X]->ndim - 1), n.eps));
}

mf_tensor *mf_rms_norm(const mf_tensor *x, const mf_tensor *gamma, double eps, mf_error *error) {
  norm n;
  if (!begin(&n, "rms_norm", (const mf_tensor *[OPERAND_COUNT]){x, gamma}, ANY_RANK, eps, error))
    return mf_call_tensor(&n.call, NULL);
  return finish(&n, to_unit_rms(&n.call.b, n.nodes[X], 1U << (n.nodes[X]->ndim - 1), n.eps));
}

static mf_node *by_groups(norm *n, int64_t groups) {
  mf_builder *b = &n->call.b;
  mf_node *x = n->nodes[X];
  int64_t channels = x->shape[3];
  if (groups < 1) return MF_NO_NODE(mf_fail_integer(b->error, "groups", groups, "1 or more"));
  if (!mf_check_concrete(&n->call, channels)) return NULL;
  if (channels % groups != 0)
    return MF_NO_NODE(MF_REFUSE(&n->call, MF_NOT_DIVISIBLE, "{} channels do not divide into {} {}",
                                MF_INT("value", channels), MF_INT("divisor", groups),
                                MF_TEXT("param", "groups")));
  if (x->numel == 0) return x;
  const int64_t grouped[] = {x->shape[0], x->shape[1], x->shape[2], groups, channels / groups};
  mf_node *y = standardised(b, mf_build_reshape(b, x, 5, grouped), 1U << 1 | 1U << 2 | 1U << 4, n->eps);
  return mf_build_reshape(b, y, IMAGE_RANK, x->shape);
}

mf_tensor *mf_group_norm(const mf_tensor *x, int64_t groups, const mf_tensor *gamma, const mf_tensor *beta,
                         double eps, mf_error *error) {
  norm n;
  if (!begin(&n, "group_norm", (const mf_tensor *[OPERAND_COUNT]){x, gamma, beta}, IMAGE_RANK, eps, error))
    return mf_call_tensor(&n.call, NULL);
  return finish(&n, by_groups(&n, groups));
}

static bool refuse_variance(mf_call *call, int64_t position, const mf_element *value, int64_t detail) {
  (void)detail;
  return MF_REFUSE(call, MF_INVALID_VARIANCE, "variance + eps must be positive, and in channel {} it is {}",
                   MF_INDEX("channel", position + call->origin), MF_NUMBER(NULL, mf_element_number(value)));
}

static mf_node *by_statistics(norm *n) {
  mf_builder *b = &n->call.b;
  mf_node *x = n->nodes[X], *power = with_number(b, MF_P_ADD, n->nodes[VARIANCE], n->eps);
  mf_node *is_positive = combine(b, MF_P_LT, number(b, power, 0), power);
  if (!mf_check_data(&n->call, apply(b, MF_P_NOT, is_positive), power, refuse_variance, 0)) return NULL;
  return times(b, minus(b, x, spread_over(b, n->nodes[MEAN], x)),
               spread_over(b, apply(b, MF_P_RSQRT, power), x));
}

mf_tensor *mf_batch_norm(const mf_tensor *x, const mf_tensor *gamma, const mf_tensor *beta,
                         const mf_tensor *mean, const mf_tensor *variance, double eps, mf_error *error) {
  norm n;
  if (!begin(&n, "batch_norm", (const mf_tensor *[]){x, gamma, beta, mean, variance}, IMAGE_RANK, eps,
             error) ||
      !mf_check_present(&n.call, mean, "mean") || !mf_check_present(&n.call, variance, "variance"))
    return mf_call_tensor(&n.call, NULL);
  return finish(&n, by_statistics(&n));
}
