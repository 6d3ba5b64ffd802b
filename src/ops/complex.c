/* Complex arithmetic and functions, as formulas over real and imaginary parts. Gradients are taken of these
 * formulas, so a special case may replace one only where the function has no derivative. */
#include <math.h>

#include "ops/elementwise.h"
#include "ops/formula.h"

typedef struct parts {
  mf_node *re, *im;
} parts;

static parts split(mf_builder *b, mf_node *z) {
  return (parts){mf_build_part(b, z, 0), mf_build_part(b, z, 1)};
}
static mf_node *join(mf_builder *b, parts z) { return mf_build_complex(b, z.re, z.im); }
static mf_node *negated(mf_builder *b, mf_node *x) { return apply(b, MF_P_NEG, x); }
static mf_node *magnitude(mf_builder *b, parts z) { return combine(b, MF_P_HYPOT, z.re, z.im); }
static mf_node *is_zero(mf_builder *b, mf_node *x) { return with_number(b, MF_P_EQ, x, 0); }
static parts times_i(mf_builder *b, parts z) { return (parts){negated(b, z.im), z.re}; }
static parts over_i(mf_builder *b, parts z) { return (parts){z.im, negated(b, z.re)}; }
static parts scale(mf_builder *b, parts z, double factor) {
  return (parts){scaled(b, z.re, factor), scaled(b, z.im, factor)};
}

/* |x|, with a slope of 1 or -1 even at zero, so that it cancels against a later copysign. */
static mf_node *unsigned_of(mf_builder *b, mf_node *x) { return with_number(b, MF_P_COPYSIGN, x, 1); }

static mf_node *is_finite(mf_builder *b, mf_node *x) {
  return with_number(b, MF_P_LT, apply(b, MF_P_ABS, x), INFINITY);
}

/* factor * x, but zero where x is zero, even if the factor has overflowed. */
static mf_node *times_unless_zero(mf_builder *b, mf_node *factor, mf_node *x) {
  mf_node *is_plain = combine(b, MF_P_OR, is_finite(b, factor), with_number(b, MF_P_NE, x, 0));
  return choose(b, is_plain, times(b, factor, x), x);
}

static parts multiply(mf_builder *b, parts x, parts y) {
  return (parts){minus(b, times(b, x.re, y.re), times(b, x.im, y.im)),
                 plus(b, times(b, x.re, y.im), times(b, x.im, y.re))};
}

/* Smith's method, which squares nothing and so does not overflow early. */
static parts divide(mf_builder *b, parts x, parts y) {
  mf_node *turns = combine(b, MF_P_LT, apply(b, MF_P_ABS, y.re), apply(b, MF_P_ABS, y.im));
  parts top = {choose(b, turns, x.im, x.re), choose(b, turns, negated(b, x.re), x.im)};
  parts bottom = {choose(b, turns, y.im, y.re), choose(b, turns, negated(b, y.re), y.im)};
  mf_node *ratio = choose(b, is_zero(b, bottom.re), bottom.im, over(b, bottom.im, bottom.re));
  mf_node *divisor = plus(b, bottom.re, times(b, bottom.im, ratio));
  return (parts){over(b, plus(b, top.re, times(b, top.im, ratio)), divisor),
                 over(b, minus(b, top.im, times(b, top.re, ratio)), divisor)};
}

static parts square_root(mf_builder *b, parts z) {
  mf_node *is_left = with_number(b, MF_P_LT, z.re, 0), *width = choose(b, is_left, negated(b, z.re), z.re);
  mf_node *sum = plus(b, scaled(b, width, 0.5), magnitude(b, scale(b, z, 0.5)));
  mf_node *major = apply(b, MF_P_SQRT, sum), *height = unsigned_of(b, z.im);
  mf_node *is_exact = combine(b, MF_P_OR, is_zero(b, major), with_number(b, MF_P_EQ, height, INFINITY));
  mf_node *minor = choose(b, is_exact, height, over(b, height, scaled(b, major, 2)));
  return (parts){choose(b, is_left, minor, major),
                 combine(b, MF_P_COPYSIGN, choose(b, is_left, major, minor), z.im)};
}

static parts exponential(mf_builder *b, parts z) {
  mf_node *radius = apply(b, MF_P_EXP, z.re);
  return (parts){times(b, radius, apply(b, MF_P_COS, z.im)),
                 times_unless_zero(b, radius, apply(b, MF_P_SIN, z.im))};
}

static parts exponential_minus_one(mf_builder *b, parts z) {
  mf_node *sag = scaled(b, squared(b, apply(b, MF_P_SIN, scaled(b, z.im, 0.5))), 2);
  return (parts){minus(b, times(b, apply(b, MF_P_EXPM1, z.re), apply(b, MF_P_COS, z.im)), sag),
                 exponential(b, z).im};
}

static parts logarithm(mf_builder *b, parts z) {
  return (parts){apply(b, MF_P_LOG, magnitude(b, z)), combine(b, MF_P_ATAN2, z.im, z.re)};
}

static parts logarithm_of_one_plus(mf_builder *b, parts z) {
  parts plain = logarithm(b, (parts){with_number(b, MF_P_ADD, z.re, 1), z.im});
  mf_node *excess = plus(b, times(b, z.re, with_number(b, MF_P_ADD, z.re, 2)), squared(b, z.im));
  mf_node *is_near_one = with_number(b, MF_P_LT, apply(b, MF_P_ABS, excess), 0.5);
  return (parts){choose(b, is_near_one, scaled(b, apply(b, MF_P_LOG1P, excess), 0.5), plain.re), plain.im};
}

static parts hyperbolic(mf_builder *b, parts z, bool is_sine) {
  mf_node *sinh = apply(b, MF_P_SINH, z.re), *cosh = apply(b, MF_P_COSH, z.re);
  return (parts){times(b, is_sine ? sinh : cosh, apply(b, MF_P_COS, z.im)),
                 times_unless_zero(b, is_sine ? cosh : sinh, apply(b, MF_P_SIN, z.im))};
}

/* The addition formula, in which nothing overflows. */
static parts hyperbolic_tangent(mf_builder *b, parts z) {
  mf_node *t = apply(b, MF_P_TANH, z.re), *u = apply(b, MF_P_TAN, z.im);
  mf_node *bottom = with_number(b, MF_P_ADD, squared(b, times(b, t, u)), 1);
  return (parts){over(b, times(b, t, with_number(b, MF_P_ADD, squared(b, u), 1)), bottom),
                 over(b, over(b, u, squared(b, apply(b, MF_P_COSH, z.re))), bottom)};
}

static mf_node *inverse_sinh(mf_builder *b, mf_node *x) {
  mf_node *size = unsigned_of(b, x);
  mf_node *bottom = with_number(b, MF_P_ADD, with_number(b, MF_P_HYPOT, x, 1), 1);
  mf_node *excess = plus(b, size, times(b, size, over(b, size, bottom)));
  return combine(b, MF_P_COPYSIGN, apply(b, MF_P_LOG1P, excess), x);
}

/* Kahan's forms, from the roots of 1 - z and 1 + z, which put the branch cuts on the right sides. */
static parts inverse_sine_or_cosine(mf_builder *b, parts z, bool is_sine) {
  parts less = square_root(b, (parts){minus(b, number(b, z.re, 1), z.re), negated(b, z.im)});
  parts more = square_root(b, (parts){with_number(b, MF_P_ADD, z.re, 1), z.im});
  mf_node *height = inverse_sinh(b, minus(b, times(b, less.re, more.im), times(b, less.im, more.re)));
  if (is_sine) return (parts){combine(b, MF_P_ATAN2, z.re, multiply(b, less, more).re), height};
  return (parts){scaled(b, combine(b, MF_P_ATAN2, less.re, more.re), 2), negated(b, height)};
}

static parts inverse_tangent(mf_builder *b, parts z) {
  mf_node *height = unsigned_of(b, z.im), *below = minus(b, number(b, height, 1), height);
  mf_node *across = minus(b, times(b, below, with_number(b, MF_P_ADD, height, 1)), squared(b, z.re));
  mf_node *excess = over(b, scaled(b, height, 4), plus(b, squared(b, z.re), squared(b, below)));
  return (parts){scaled(b, combine(b, MF_P_ATAN2, scaled(b, z.re, 2), across), 0.5),
                 combine(b, MF_P_COPYSIGN, scaled(b, apply(b, MF_P_LOG1P, excess), 0.25), z.im)};
}

static parts power(mf_builder *b, parts x, parts y) {
  mf_node *zero = number(b, x.re, 0), *radius = magnitude(b, x), *is_origin = is_zero(b, radius);
  mf_node *lacks_logarithm = combine(b, MF_P_OR, is_origin, apply(b, MF_P_NOT, is_finite(b, radius)));
  mf_node *is_one = combine(b, MF_P_AND, is_zero(b, y.re), is_zero(b, y.im));
  mf_node *vanishes = combine(b, MF_P_AND, is_origin, combine(b, MF_P_LT, zero, y.re));
  mf_node *is_special = combine(b, MF_P_OR, vanishes, combine(b, MF_P_AND, is_one, lacks_logarithm));
  parts base = {choose(b, is_special, number(b, zero, 1), x.re), choose(b, is_special, zero, x.im)};
  parts general = exponential(b, multiply(b, y, logarithm(b, base)));
  return (parts){choose(b, vanishes, zero, general.re), choose(b, is_special, zero, general.im)};
}

static parts direction(mf_builder *b, parts z) {
  mf_node *radius = magnitude(b, z), *divisor = choose(b, is_zero(b, radius), number(b, radius, 1), radius);
  return (parts){over(b, z.re, divisor), over(b, z.im, divisor)};
}

mf_node *mf_complex_unary(mf_builder *b, mf_unary_op op, mf_node *node) {
  parts z = split(b, node);
  switch (op) {
  case MF_ABS: return magnitude(b, z);
  case MF_NEG: return join(b, (parts){negated(b, z.re), negated(b, z.im)});
  case MF_CONJ: return join(b, (parts){z.re, negated(b, z.im)});
  case MF_SIGN: return join(b, direction(b, z));
  case MF_SQRT: return join(b, square_root(b, z));
  case MF_RSQRT:
    return join(b, divide(b, (parts){number(b, z.re, 1), number(b, z.re, 0)}, square_root(b, z)));
  case MF_EXP: return join(b, exponential(b, z));
  case MF_EXP2: return join(b, exponential(b, scale(b, z, M_LN2)));
  case MF_EXPM1: return join(b, exponential_minus_one(b, z));
  case MF_LOG: return join(b, logarithm(b, z));
  case MF_LOG2: return join(b, scale(b, logarithm(b, z), M_LOG2E));
  case MF_LOG10: return join(b, scale(b, logarithm(b, z), M_LOG10E));
  case MF_LOG1P: return join(b, logarithm_of_one_plus(b, z));
  case MF_SIN: return join(b, over_i(b, hyperbolic(b, times_i(b, z), true)));
  case MF_COS: return join(b, hyperbolic(b, times_i(b, z), false));
  case MF_TAN: return join(b, over_i(b, hyperbolic_tangent(b, times_i(b, z))));
  case MF_SINH:
  case MF_COSH: return join(b, hyperbolic(b, z, op == MF_SINH));
  case MF_TANH: return join(b, hyperbolic_tangent(b, z));
  case MF_ASIN:
  case MF_ACOS: return join(b, inverse_sine_or_cosine(b, z, op == MF_ASIN));
  case MF_ATAN: return join(b, inverse_tangent(b, z));
  default: return NULL;
  }
}

mf_node *mf_product(mf_builder *b, mf_node *x, mf_node *y) {
  if (!x || !y) return NULL;
  if (!mf_is_complex(x->dtype)) return mf_is_complex(y->dtype) ? mf_product(b, y, x) : times(b, x, y);
  parts z = split(b, x);
  return join(b, mf_is_complex(y->dtype) ? multiply(b, z, split(b, y))
                                         : (parts){times(b, z.re, y), times(b, z.im, y)});
}

mf_node *mf_complex_binary(mf_builder *b, mf_binary_op op, mf_node *left, mf_node *right) {
  if (!left || !right) return NULL;
  if (op == MF_MUL) return mf_product(b, left, right);
  parts x = split(b, left), y = split(b, right);
  switch (op) {
  case MF_ADD: return join(b, (parts){plus(b, x.re, y.re), plus(b, x.im, y.im)});
  case MF_SUB: return join(b, (parts){minus(b, x.re, y.re), minus(b, x.im, y.im)});
  case MF_DIV:
    return join(b, mf_is_complex(right->dtype) ? divide(b, x, y)
                                               : (parts){over(b, x.re, y.re), over(b, x.im, y.re)});
  case MF_POW: return join(b, power(b, x, y));
  case MF_EQ: return combine(b, MF_P_AND, combine(b, MF_P_EQ, x.re, y.re), combine(b, MF_P_EQ, x.im, y.im));
  case MF_NE: return combine(b, MF_P_OR, combine(b, MF_P_NE, x.re, y.re), combine(b, MF_P_NE, x.im, y.im));
  default: return NULL;
  }
}
