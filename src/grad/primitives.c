/* Derivatives of the elementwise primitives. Where one has none, the value is PyTorch's. */
#include <math.h>

#include "grad/rules.h"
#include "ops/formula.h"

bool mf_primitive_is_flat(mf_primitive op, int input) {
  return op == MF_P_SIGN || op == MF_P_FLOOR || op == MF_P_CEIL || op == MF_P_ROUND || op == MF_P_TRUNC ||
         op == MF_P_FLOOR_DIV || (op == MF_P_COPYSIGN && input == 1);
}

static mf_node *negated(mf_builder *b, mf_node *x) { return apply(b, MF_P_NEG, x); }
static mf_node *is_zero(mf_builder *b, mf_node *x) { return with_number(b, MF_P_EQ, x, 0); }
static mf_node *one_plus(mf_builder *b, mf_node *x) { return with_number(b, MF_P_ADD, x, 1); }
static mf_node *one_minus(mf_builder *b, mf_node *x) { return minus(b, number(b, x, 1), x); }
static mf_node *sign_bit(mf_builder *b, mf_node *x) { return combine(b, MF_P_COPYSIGN, number(b, x, 1), x); }

/* Guards go on operands, not on results, so that the next derivative meets no infinity either. */
static mf_node *one_where(mf_builder *b, mf_node *condition, mf_node *x) {
  return choose(b, condition, number(b, x, 1), x);
}

static mf_node *nonzero(mf_builder *b, mf_node *x) { return one_where(b, is_zero(b, x), x); }

static mf_node *without_rule(mf_builder *b) {
  return MF_NO_NODE(mf_fail_internal(b->error, "gradient", "a primitive has no rule"));
}

/* Of result = op(x). */
static mf_node *unary(mf_builder *b, mf_primitive op, mf_node *g, mf_node *x, mf_node *result) {
  switch (op) {
  case MF_P_NEG: return negated(b, g);
  case MF_P_ABS: return times(b, g, apply(b, MF_P_SIGN, x));
  case MF_P_SQRT: return over(b, g, scaled(b, result, 2));
  case MF_P_RSQRT: return times(b, scaled(b, g, -0.5), times(b, result, squared(b, result)));
  case MF_P_EXP: return times(b, g, result);
  case MF_P_EXP2: return times(b, g, scaled(b, result, M_LN2));
  case MF_P_EXPM1: return times(b, g, apply(b, MF_P_EXP, x));
  case MF_P_LOG: return over(b, g, x);
  case MF_P_LOG2: return over(b, g, scaled(b, x, M_LN2));
  case MF_P_LOG10: return over(b, g, scaled(b, x, M_LN10));
  case MF_P_LOG1P: return over(b, g, one_plus(b, x));
  case MF_P_SIN: return times(b, g, apply(b, MF_P_COS, x));
  case MF_P_COS: return negated(b, times(b, g, apply(b, MF_P_SIN, x)));
  case MF_P_TAN: return times(b, g, one_plus(b, squared(b, result)));
  case MF_P_ASIN: return times(b, g, apply(b, MF_P_RSQRT, times(b, one_minus(b, x), one_plus(b, x))));
  case MF_P_ACOS: return negated(b, unary(b, MF_P_ASIN, g, x, NULL));
  case MF_P_ATAN: return over(b, g, one_plus(b, squared(b, x)));
  case MF_P_SINH: return times(b, g, apply(b, MF_P_COSH, x));
  case MF_P_COSH: return times(b, g, apply(b, MF_P_SINH, x));
  case MF_P_TANH: return times(b, g, one_minus(b, squared(b, result)));
  case MF_P_ERF: return times(b, g, scaled(b, apply(b, MF_P_EXP, negated(b, squared(b, x))), M_2_SQRTPI));
  default: return without_rule(b);
  }
}

/* 0^0 is flat in its base, and 0^y in an exponent of 0 or more. */
static mf_node *power_slope(mf_builder *b, mf_node *x, mf_node *y, mf_node *result, int input) {
  mf_node *is_flat = input == 0 ? is_zero(b, y) : combine(b, MF_P_LE, number(b, y, 0), y);
  mf_node *base = one_where(b, combine(b, MF_P_AND, is_zero(b, x), is_flat), x);
  return input == 0 ? times(b, y, combine(b, MF_P_POW, base, with_number(b, MF_P_SUB, y, 1)))
                    : times(b, result, apply(b, MF_P_LOG, base));
}

/* A tie is shared equally. */
static mf_node *extreme(mf_builder *b, mf_primitive op, mf_node *g, mf_node *own, mf_node *other) {
  mf_node *loses = op == MF_P_MAX ? combine(b, MF_P_LT, own, other) : combine(b, MF_P_LT, other, own);
  return choose(b, loses, number(b, g, 0), choose(b, combine(b, MF_P_EQ, own, other), scaled(b, g, 0.5), g));
}

/* Of result = op(x, y). */
static mf_node *binary(mf_builder *b, mf_primitive op, mf_node *g, mf_node *x, mf_node *y, mf_node *result,
                       int input) {
  mf_node *own = input ? y : x, *other = input ? x : y;
  switch (op) {
  case MF_P_MUL: return times(b, g, other);
  case MF_P_DIV: return input ? negated(b, times(b, g, over(b, result, y))) : over(b, g, y);
  case MF_P_MOD: return input ? negated(b, times(b, g, combine(b, MF_P_FLOOR_DIV, x, y))) : g;
  case MF_P_POW: return times(b, g, power_slope(b, x, y, result, input));
  case MF_P_ATAN2: {
    mf_node *radius = nonzero(b, combine(b, MF_P_HYPOT, x, y));
    return times(b, input ? negated(b, g) : g, over(b, over(b, other, radius), radius));
  }
  case MF_P_HYPOT: return times(b, g, over(b, own, nonzero(b, result)));
  /* A zero has the slope of the side that its sign bit names, which complex functions need on the axes. */
  case MF_P_COPYSIGN: return times(b, g, times(b, sign_bit(b, x), sign_bit(b, y)));
  case MF_P_MIN:
  case MF_P_MAX: return extreme(b, op, g, own, other);
  default: return without_rule(b);
  }
}

mf_node *mf_primitive_gradient(mf_builder *b, mf_node *node, mf_node *g, int input) {
  mf_primitive op = mf_node_recipe(node).op;
  if (op == MF_P_ADD || op == MF_P_SUB) return op == MF_P_SUB && input ? negated(b, g) : g;
  if (op == MF_P_CHOOSE)
    return choose(b, node->inputs[0], input == 1 ? g : number(b, g, 0), input == 1 ? number(b, g, 0) : g);
  mf_dtype dtype = mf_working_dtype(node->dtype);
  mf_node *x = mf_build_cast(b, node->inputs[0], dtype), *result = mf_build_cast(b, node, dtype);
  g = mf_build_cast(b, g, dtype);
  return mf_primitives[op].arity == 1
             ? unary(b, op, g, x, result)
             : binary(b, op, g, x, mf_build_cast(b, node->inputs[1], dtype), result, input);
}
