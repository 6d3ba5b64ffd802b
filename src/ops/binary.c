/* Elementwise operations of two and three operands. */
#include <math.h>

#include "ops/elementwise.h"
#include "ops/formula.h"
#include "ops/literal.h"
#include "ops/read.h"
#include "ops/trace.h"

enum { GIVES_FLOAT = 1, TAKES_COMPLEX = 2, COMPARES = 4, SWAPS = 8, TESTS_TRUTH = 16 };
enum { MAX_UNROLLED_EXPONENT = 8, MAX_NARROW_EXPONENT = 4 };

static const struct {
  mf_primitive primitive;
  int rule;
} rules[MF_BINARY_COUNT] = {[MF_ADD] = {MF_P_ADD, TAKES_COMPLEX},
                            [MF_SUB] = {MF_P_SUB, TAKES_COMPLEX},
                            [MF_MUL] = {MF_P_MUL, TAKES_COMPLEX},
                            [MF_DIV] = {MF_P_DIV, TAKES_COMPLEX | GIVES_FLOAT},
                            [MF_FLOOR_DIV] = {MF_P_FLOOR_DIV, 0},
                            [MF_MOD] = {MF_P_MOD, 0},
                            [MF_POW] = {MF_P_POW, TAKES_COMPLEX},
                            [MF_ATAN2] = {MF_P_ATAN2, GIVES_FLOAT},
                            [MF_MINIMUM] = {MF_P_MIN, 0},
                            [MF_MAXIMUM] = {MF_P_MAX, 0},
                            [MF_EQ] = {MF_P_EQ, COMPARES | TAKES_COMPLEX},
                            [MF_NE] = {MF_P_NE, COMPARES | TAKES_COMPLEX},
                            [MF_LT] = {MF_P_LT, COMPARES},
                            [MF_LE] = {MF_P_LE, COMPARES},
                            [MF_GT] = {MF_P_LT, COMPARES | SWAPS},
                            [MF_GE] = {MF_P_LE, COMPARES | SWAPS},
                            [MF_LOGICAL_AND] = {MF_P_AND, TESTS_TRUTH},
                            [MF_LOGICAL_OR] = {MF_P_OR, TESTS_TRUTH},
                            [MF_LOGICAL_XOR] = {MF_P_XOR, TESTS_TRUTH},
                            [MF_BIT_AND] = {MF_P_AND, 0},
                            [MF_BIT_OR] = {MF_P_OR, 0},
                            [MF_BIT_XOR] = {MF_P_XOR, 0},
                            [MF_SHIFT_LEFT] = {MF_P_SHIFT_LEFT, 0},
                            [MF_SHIFT_RIGHT] = {MF_P_SHIFT_RIGHT, 0},
                            [MF_COMPLEX] = {MF_P_NONE, GIVES_FLOAT}};

#define NAME_OF(constant, name) #name,
static const char *const names[] = {MF_BINARY_OPS(NAME_OF)};

const char *mf_binary_name(mf_binary_op op) { return (unsigned)op < MF_BINARY_COUNT ? names[op] : NULL; }

/* Integers compare by value, in a dtype that holds both sides. */
static mf_dtype comparison_dtype(const mf_tensor *const *operands, mf_dtype dtype) {
  if (!mf_is_integer(dtype)) return dtype;
  for (int i = 0; i < 2; i++) {
    const mf_tensor *x = operands[i];
    if (x->node) dtype = mf_promote(dtype, x->node->dtype);
    if (!x->node && !mf_literal_fits(&x->literal, dtype)) return MF_F64;
  }
  return dtype;
}

static bool accepts(mf_call *call, mf_binary_op op, const mf_tensor *left, mf_dtype dtype) {
  mf_primitive primitive = rules[op].primitive;
  if (mf_is_complex(dtype) ? rules[op].rule & TAKES_COMPLEX
                           : !primitive || mf_primitive_accepts(primitive, dtype))
    return true;
  const char *expected = mf_is_complex(dtype) ? "real" : "a number";
  if (primitive && !mf_primitive_accepts(primitive, MF_F32))
    expected = mf_primitive_accepts(primitive, MF_BOOL) ? "an integer or bool" : "an integer";
  return mf_refuse_dtype(call, mf_kind_of(mf_tensor_dtype(left)) == mf_kind_of(dtype) ? "a" : "b", expected,
                         dtype);
}

/* A real operand stays real beside a complex one, which saves the arithmetic on its zero. */
static mf_node *operand(mf_call *call, const mf_tensor *x, mf_dtype dtype, const char *param) {
  bool is_complex = mf_is_complex(mf_tensor_dtype(x));
  if (is_complex && !x->node && dtype == MF_BOOL)
    return mf_build_cast(&call->b, mf_operand_as(call, x, MF_C128, param), dtype);
  return mf_operand_as(call, x, is_complex ? dtype : mf_real_dtype(dtype), param);
}

static mf_node *whole_power(mf_builder *b, mf_node *x, int exponent) {
  if (exponent == 1) return x;
  mf_node *half = whole_power(b, x, exponent / 2), *even = mf_product(b, half, half);
  return exponent % 2 ? mf_product(b, even, x) : even;
}

/* Exponents that are far cheaper spelt out than through pow. `*result` is NULL if that fails. */
static bool unroll_power(mf_builder *b, mf_node *x, const mf_tensor *exponent, mf_node **result) {
  if (exponent->node || exponent->literal.ndim > 0 || exponent->literal.storage == MF_C128) return false;
  mf_element element = mf_element_load(exponent->literal.data, exponent->literal.storage, 0);
  double value = mf_element_number(&element);
  bool is_root = fabs(value) == 0.5 && mf_is_float(x->dtype);
  bool is_whole = value == trunc(value) && fabs(value) <= MAX_UNROLLED_EXPONENT;
  if (!is_root && (!is_whole || (value < 0 && mf_is_integer(x->dtype)))) return false;
  /* In f32, a longer product would be out by more than 4 ulp, and a divisor would overflow too soon. */
  bool widens = x->dtype == MF_F32 && (value > MAX_NARROW_EXPONENT || value < -1);
  mf_node *base = mf_build_cast(b, x, widens ? MF_F64 : mf_working_dtype(x->dtype)), *power;
  if (is_root) { /* unlike sqrt, pow gives +0 for -0 and +inf for -inf */
    power = with_number(b, MF_P_ADD, apply(b, MF_P_SQRT, base), 0);
    power = choose(b, with_number(b, MF_P_EQ, base, -INFINITY), number(b, base, INFINITY), power);
  } else {
    power = value == 0 ? number(b, base, 1) : whole_power(b, base, (int)fabs(value));
  }
  if (value < 0 && power)
    power = mf_is_complex(x->dtype) ? mf_complex_binary(b, MF_DIV, number(b, power, 1), power)
                                    : over(b, number(b, power, 1), power);
  *result = mf_build_cast(b, power, x->dtype);
  return true;
}

/* No dtype holds both u64 and a signed integer. A negative value is the less; any other compares as u64. */
static mf_node *compare_mixed_signs(mf_call *call, mf_binary_op op, mf_node *left, mf_node *right) {
  mf_builder *b = &call->b;
  mf_node *nodes[] = {left, right};
  if (!mf_broadcast_together(call, nodes, 2)) return NULL;
  bool swaps = rules[op].rule & SWAPS;
  mf_primitive primitive = rules[op].primitive;
  mf_node *x = nodes[swaps], *y = nodes[!swaps], *with_sign = mf_is_signed(x->dtype) ? x : y;
  mf_node *plain = combine(b, primitive, mf_build_cast(b, x, MF_U64), mf_build_cast(b, y, MF_U64));
  bool if_negative = primitive == MF_P_NE || (primitive != MF_P_EQ && with_sign == x);
  return choose(b, with_number(b, MF_P_LT, with_sign, 0), number(b, plain, if_negative), plain);
}

/* As doubles, except where rounding has made the integer equal to the number. Saturation then errs only at
 * the dtype's end, which is above every integer. */
static mf_node *compare_with_doubles(mf_call *call, mf_binary_op op, mf_node *left, mf_node *right) {
  mf_builder *b = &call->b;
  mf_node *nodes[] = {left, right};
  if (!mf_broadcast_together(call, nodes, 2)) return NULL;
  bool swaps = rules[op].rule & SWAPS;
  mf_primitive primitive = rules[op].primitive;
  mf_node *x = nodes[swaps], *y = nodes[!swaps], *whole = mf_is_integer(x->dtype) ? x : y;
  mf_node *rough_x = mf_build_cast(b, x, MF_F64), *rough_y = mf_build_cast(b, y, MF_F64);
  mf_node *exact =
      combine(b, primitive, mf_build_cast(b, x, whole->dtype), mf_build_cast(b, y, whole->dtype));
  mf_node *is_end = with_number(b, MF_P_EQ, rough_x, (double)mf_integer_max(whole->dtype));
  bool if_end = primitive == MF_P_NE || (primitive != MF_P_EQ && whole == x);
  return choose(b, combine(b, MF_P_EQ, rough_x, rough_y), choose(b, is_end, number(b, exact, if_end), exact),
                combine(b, primitive, rough_x, rough_y));
}

/* The dtype that keeps all of an operand's value. */
static mf_dtype lossless_dtype(const mf_tensor *x) { return x->node ? x->node->dtype : x->literal.storage; }

/* Whether comparing as doubles could mistake a 64-bit integer for a number that it only rounds to. */
static bool outruns_doubles(const mf_tensor *x, const mf_tensor *other) {
  if (!mf_is_integer(lossless_dtype(x)) || mf_dtype_size(lossless_dtype(x)) < 8) return false;
  if (other->node || other->literal.ndim > 0) return true;
  mf_element element = mf_element_load(other->literal.data, other->literal.storage, 0);
  return fabs(mf_element_number(&element)) >= 0x1p53;
}

/* For integers that no dtype holds together with the other side. */
static mf_node *compare_exactly(mf_call *call, mf_binary_op op, const mf_tensor *left,
                                const mf_tensor *right) {
  mf_node *x = mf_operand_as(call, left, lossless_dtype(left), "a");
  mf_node *y = x ? mf_operand_as(call, right, lossless_dtype(right), "b") : NULL;
  if (!y) return NULL;
  return (mf_is_integer(x->dtype) && mf_is_integer(y->dtype) ? compare_mixed_signs
                                                             : compare_with_doubles)(call, op, x, y);
}

static bool needs_exact_comparison(const mf_tensor *left, const mf_tensor *right, mf_dtype own) {
  mf_dtype x = lossless_dtype(left), y = lossless_dtype(right);
  if (mf_is_integer(x) && mf_is_integer(y)) return mf_promote(x, y) == MF_F64;
  return mf_is_integer(own) && (outruns_doubles(left, right) || outruns_doubles(right, left));
}

static bool is_plain_float(const mf_tensor *x) {
  return x->node && mf_is_float(x->node->dtype) && !x->is_weak && !x->node->is_volatile;
}

/* Whether x is a real number, or has the dtype and shape of `like`. */
static bool is_like(const mf_tensor *x, const mf_node *like) {
  if (!x->node) return x->literal.ndim == 0 && x->literal.storage == MF_F64;
  if (!is_plain_float(x) || x->node->dtype != like->dtype || x->node->ndim != like->ndim) return false;
  for (int d = 0; d < like->ndim; d++)
    if (x->node->shape[d] != like->shape[d]) return false;
  return true;
}

/* Most of a script's operations need no promotion, conversion or broadcast, and on small tensors finding that
 * out the long way is much of their cost. `*result` is NULL if building fails. */
static bool build_plainly(mf_builder *b, mf_binary_op op, const mf_tensor *left, const mf_tensor *right,
                          mf_node **result) {
  bool is_arithmetic =
      op == MF_ADD || op == MF_SUB || op == MF_MUL || op == MF_DIV || op == MF_MINIMUM || op == MF_MAXIMUM;
  const mf_tensor *tensor = left->node ? left : right, *other = left->node ? right : left;
  if (!is_arithmetic || b->context->trace || !is_plain_float(tensor) || !is_like(other, tensor->node))
    return false;
  mf_node *second = other->node ? other->node : number(b, tensor->node, other->literal.single[0]);
  *result = left->node ? combine(b, rules[op].primitive, tensor->node, second)
                       : combine(b, rules[op].primitive, second, tensor->node);
  return true;
}

mf_node *mf_binary_node(mf_call *call, mf_binary_op op, const mf_tensor *left, const mf_tensor *right) {
  const mf_tensor *operands[] = {left, right};
  mf_builder *b = &call->b;
  int rule = rules[op].rule;
  mf_dtype own = rule & TESTS_TRUTH ? MF_BOOL : mf_common_dtype(operands, 2), dtype = own;
  if (rule & COMPARES) dtype = comparison_dtype(operands, own);
  if ((rule & COMPARES) && dtype == MF_F64 && needs_exact_comparison(left, right, own))
    return compare_exactly(call, op, left, right);
  if ((rule & GIVES_FLOAT) && mf_kind_of(dtype) < MF_KIND_FLOAT) dtype = MF_F32;
  if (op == MF_COMPLEX) dtype = mf_working_dtype(dtype);
  if (!accepts(call, op, left, dtype)) return NULL;

  mf_node *nodes[2] = {NULL, NULL}, *result;
  nodes[0] = operand(call, left, dtype, "a");
  if (nodes[0]) nodes[1] = operand(call, right, dtype, "b");
  if (!mf_broadcast_together(call, nodes, 2)) return NULL;
  if (op == MF_POW && unroll_power(b, nodes[0], right, &result)) return result;
  if (op == MF_COMPLEX) return mf_build_complex(b, nodes[0], nodes[1]);
  if (mf_is_complex(dtype)) return mf_complex_binary(b, op, nodes[0], nodes[1]);
  bool swaps = rule & SWAPS;
  return combine(b, rules[op].primitive, nodes[swaps], nodes[!swaps]);
}

mf_tensor *mf_binary(mf_binary_op op, const mf_tensor *a, const mf_tensor *b, mf_error *error) {
  mf_call call;
  const char *name = mf_binary_name(op);
  bool valid = MF_BEGIN(&call, name ? name : "binary", error, a, b) &&
               (name || mf_fail_integer(error, "op", op, "a binary operation"));
  mf_node *plain;
  if (valid && build_plainly(&call.b, op, a, b, &plain)) return mf_call_tensor(&call, plain);
  if (valid && mf_are_traced_numbers((const mf_tensor *[]){a, b}, 2)) {
    mf_tensor strong[2];
    return mf_weakened(mf_call_tensor(
        &call, mf_binary_node(&call, op, mf_as_strong(a, &strong[0]), mf_as_strong(b, &strong[1]))));
  }
  return mf_call_tensor(&call, valid ? mf_binary_node(&call, op, a, b) : NULL);
}

static mf_node *clip(mf_call *call, const mf_tensor *x, const mf_tensor *low, const mf_tensor *high) {
  mf_dtype dtype = mf_common_dtype((const mf_tensor *[]){x, low ? low : x, high ? high : x}, 3);
  if (mf_is_complex(dtype)) return MF_NO_NODE(mf_refuse_dtype(call, "x", "real", dtype));
  mf_node *result = mf_operand_as(call, x, dtype, "x");
  for (int is_high = 0; is_high < 2 && result; is_high++) {
    const mf_tensor *bound = is_high ? high : low;
    if (!bound) continue;
    mf_node *nodes[] = {result, mf_operand_as(call, bound, dtype, is_high ? "high" : "low")};
    if (!mf_broadcast_together(call, nodes, 2)) return NULL;
    result = combine(&call->b, is_high ? MF_P_MIN : MF_P_MAX, nodes[0], nodes[1]);
    /* As in PyTorch, no gradient reaches a value that equals a bound given as a number. */
    if (result && (!bound->node || bound->is_weak) && mf_node_is_tracked(call->b.context, result))
      result = choose(&call->b, combine(&call->b, MF_P_EQ, nodes[0], nodes[1]), nodes[1], result);
  }
  return result;
}

mf_tensor *mf_clip(const mf_tensor *x, const mf_tensor *low, const mf_tensor *high, mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "clip", error, x, low ? low : x, high ? high : x);
  if (valid && mf_are_traced_numbers((const mf_tensor *[]){x, low ? low : x, high ? high : x}, 3)) {
    mf_tensor strong[3];
    return mf_weakened(
        mf_call_tensor(&call, clip(&call, mf_as_strong(x, &strong[0]), mf_as_strong(low, &strong[1]),
                                   mf_as_strong(high, &strong[2]))));
  }
  return mf_call_tensor(&call, valid ? clip(&call, x, low, high) : NULL);
}

static mf_node *where(mf_call *call, const mf_tensor *condition, const mf_tensor *a, const mf_tensor *b) {
  if (mf_tensor_dtype(condition) != MF_BOOL)
    return MF_NO_NODE(mf_refuse_dtype(call, "condition", "bool", mf_tensor_dtype(condition)));
  mf_dtype dtype = mf_common_dtype((const mf_tensor *[]){a, b}, 2);
  mf_node *nodes[3] = {mf_operand_as(call, condition, MF_BOOL, "condition"), NULL, NULL};
  if (nodes[0]) nodes[1] = mf_operand_as(call, a, dtype, "a");
  if (nodes[1]) nodes[2] = mf_operand_as(call, b, dtype, "b");
  return nodes[2] && mf_broadcast_together(call, nodes, 3) ? choose(&call->b, nodes[0], nodes[1], nodes[2])
                                                           : NULL;
}

mf_tensor *mf_where(const mf_tensor *condition, const mf_tensor *a, const mf_tensor *b, mf_error *error) {
  mf_call call;
  return mf_call_tensor(
      &call, MF_BEGIN(&call, "where", error, condition, a, b) ? where(&call, condition, a, b) : NULL);
}

static bool check_tolerance(mf_call *call, const char *param, double value) {
  return value >= 0 || mf_fail_number(call->b.error, param, value, "0 or more");
}

/* |x - y|, as a float. That of integers is taken before they are rounded. */
static mf_node *distance(mf_call *call, mf_node *x, mf_node *y) {
  mf_builder *b = &call->b;
  if (!mf_is_integer(x->dtype))
    return mf_unary_node(call, MF_ABS,
                         mf_is_complex(x->dtype) ? mf_complex_binary(b, MF_SUB, x, y) : minus(b, x, y));
  mf_node *greater = mf_build_cast(b, combine(b, MF_P_MAX, x, y), MF_U64);
  return mf_build_cast(b, minus(b, greater, mf_build_cast(b, combine(b, MF_P_MIN, x, y), MF_U64)), MF_F64);
}

/* Equal infinities are close, and nothing else is close to one. */
static bool allclose(mf_call *call, const mf_tensor *left, const mf_tensor *right, double rtol, double atol,
                     bool *close) {
  mf_builder *b = &call->b;
  const mf_tensor *operands[] = {left, right};
  mf_dtype dtype = comparison_dtype(operands, mf_common_dtype(operands, 2));
  if (dtype == MF_BOOL) dtype = MF_F64;
  mf_node *nodes[] = {mf_build_cast(b, mf_operand_as(call, left, dtype, "a"), mf_working_dtype(dtype)),
                      mf_build_cast(b, mf_operand_as(call, right, dtype, "b"), mf_working_dtype(dtype))};
  if (!mf_broadcast_together(call, nodes, 2)) return false;
  mf_node *x = nodes[0], *y = nodes[1], *gap = distance(call, x, y);
  mf_node *size = mf_unary_node(call, MF_ABS, mf_is_integer(dtype) ? mf_build_cast(b, y, MF_F64) : y);
  mf_node *room = with_number(b, MF_P_ADD, scaled(b, size, rtol), atol);
  mf_node *near =
      combine(b, MF_P_AND, combine(b, MF_P_LE, gap, room), with_number(b, MF_P_LT, gap, INFINITY));
  mf_node *equal = mf_is_complex(dtype) ? mf_complex_binary(b, MF_EQ, x, y) : combine(b, MF_P_EQ, x, y);
  *close = true;
  return x->numel == 0 ||
         mf_download(call,
                     mf_build_reduce(b, MF_P_MIN, combine(b, MF_P_OR, near, equal), (1U << x->ndim) - 1),
                     close);
}

bool mf_allclose(const mf_tensor *a, const mf_tensor *b, double rtol, double atol, bool *close,
                 mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        MF_BEGIN(&call, "allclose", error, a, b) && mf_check_present(&call, close, "close") &&
                            check_tolerance(&call, "rtol", rtol) && check_tolerance(&call, "atol", atol) &&
                            allclose(&call, a, b, rtol, atol, close));
}
