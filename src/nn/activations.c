/* Activations. Where a formula has two branches, each is the exact function and each is finite everywhere. So
 * derivatives of every order are right at the seam, and the branch that is not taken cannot give a NaN. */
#include <math.h>

#include "nn/operands.h"

#define NAME_OF(constant, name) #name,
static const char *const names[] = {MF_ACTIVATIONS(NAME_OF)};

/* Beyond these, the gates of silu and gelu are exactly 0 and 1 even in f64. */
static const double SILU_REACH = 1000, GELU_REACH = 40;

static mf_node *is_negative(mf_builder *b, mf_node *x) { return with_number(b, MF_P_LT, x, 0); }

/* exp(-|x|), without the kink that abs has at 0. */
static mf_node *decay(mf_builder *b, mf_node *x, mf_node *negative) {
  return apply(b, MF_P_EXP, choose(b, negative, x, apply(b, MF_P_NEG, x)));
}

static mf_node *sigmoid(mf_builder *b, mf_node *x) {
  mf_node *negative = is_negative(b, x), *small = decay(b, x, negative);
  return over(b, choose(b, negative, small, number(b, x, 1)), with_number(b, MF_P_ADD, small, 1));
}

static mf_node *softplus(mf_builder *b, mf_node *x) {
  mf_node *negative = is_negative(b, x);
  return plus(b, choose(b, negative, number(b, x, 0), x), apply(b, MF_P_LOG1P, decay(b, x, negative)));
}

static mf_node *normal_distribution(mf_builder *b, mf_node *x) {
  return scaled(b, with_number(b, MF_P_ADD, apply(b, MF_P_ERF, scaled(b, x, M_SQRT1_2)), 1), 0.5);
}

/* (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for negative u. */
static mf_node *approximate_normal_distribution(mf_builder *b, mf_node *x) {
  const double slope = M_2_SQRTPI * M_SQRT2;
  return sigmoid(b, times(b, x, with_number(b, MF_P_ADD, scaled(b, squared(b, x), slope * 0.044715), slope)));
}

/* x gate(x). The bounds keep an infinity from meeting a zero, in the value and in its gradient. */
static mf_node *gated(mf_builder *b, mf_node *x, mf_node *(*gate)(mf_builder *, mf_node *), double reach) {
  mf_node *low = number(b, x, -reach), *high = number(b, x, reach);
  mf_node *raised = choose(b, combine(b, MF_P_LT, x, low), low, x);
  return times(b, raised, gate(b, choose(b, combine(b, MF_P_LT, high, raised), high, raised)));
}

/* A NaN fails the comparison, and so passes through. */
static mf_node *relu(mf_builder *b, mf_node *x) {
  return choose(b, with_number(b, MF_P_LE, x, 0), number(b, x, 0), x);
}

static mf_node *smooth_activation(mf_builder *b, mf_activation op, mf_node *x) {
  switch (op) {
  case MF_SIGMOID: return sigmoid(b, x);
  case MF_SOFTPLUS: return softplus(b, x);
  case MF_SILU: return gated(b, x, sigmoid, SILU_REACH);
  case MF_GELU: return gated(b, x, normal_distribution, GELU_REACH);
  default: return gated(b, x, approximate_normal_distribution, GELU_REACH);
  }
}

static mf_node *activate(mf_call *call, mf_activation op, mf_node *x) {
  mf_builder *b = &call->b;
  if (mf_is_complex(x->dtype)) return MF_NO_NODE(mf_refuse_non_float(call, "x", x->dtype));
  if (op == MF_RELU) return relu(b, x);
  mf_dtype dtype = mf_float_dtype(x->dtype);
  return mf_build_cast(b, smooth_activation(b, op, mf_build_cast(b, x, mf_working_dtype(dtype))), dtype);
}

mf_tensor *mf_activate(mf_activation op, const mf_tensor *x, mf_error *error) {
  mf_call call;
  bool is_known = (unsigned)op < MF_ACTIVATION_COUNT;
  mf_node *node = mf_call_on(&call, is_known ? names[op] : "activate", x, error);
  if (!is_known) node = MF_NO_NODE(mf_fail_integer(error, "op", op, "an activation"));
  return mf_call_tensor(&call, node ? activate(&call, op, node) : NULL);
}

static mf_node *leaky_relu(mf_call *call, const mf_tensor *input, const mf_tensor *given_slope) {
  mf_builder *b = &call->b;
  if (mf_is_complex(mf_tensor_dtype(input)))
    return MF_NO_NODE(mf_refuse_non_float(call, "x", mf_tensor_dtype(input)));
  if (given_slope && !mf_check_float(call, given_slope, "slope")) return NULL;
  mf_dtype dtype = mf_float_dtype(mf_tensor_dtype(input));
  mf_node *x = mf_operand_as(call, input, mf_working_dtype(dtype), "x");
  if (!x) return NULL;
  mf_node *slope = given_slope ? mf_broadcast_to(call, mf_working_operand(call, given_slope, dtype, "slope"),
                                                 x->ndim, x->shape)
                               : number(b, x, 0.01);
  mf_node *factor = choose(b, combine(b, MF_P_LT, number(b, x, 0), x), number(b, x, 1), slope);
  return mf_build_cast(b, times(b, x, factor), dtype);
}

mf_tensor *mf_leaky_relu(const mf_tensor *x, const mf_tensor *slope, mf_error *error) {
  mf_call call;
  bool valid = mf_call_with_optional(&call, "leaky_relu", (const mf_tensor *[]){x, slope}, 2, 1, error);
  return mf_call_tensor(&call, valid ? leaky_relu(&call, x, slope) : NULL);
}
