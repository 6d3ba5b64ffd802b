/* Operations of one operand. */
#include <math.h>

#include "ops/elementwise.h"
#include "ops/formula.h"
#include "ops/trace.h"

enum {
  GIVES_FLOAT = 1,    /* integers become f32 first */
  FIXES_INTEGERS = 2, /* an integer is its own result */
  REAL_ONLY = 4,
  NOT_BOOL = 8
};

/* Those without a primitive are composed below. */
static const struct {
  mf_primitive primitive;
  int rule;
} rules[MF_UNARY_COUNT] = {[MF_NEG] = {MF_P_NEG, NOT_BOOL},
                           [MF_ABS] = {MF_P_ABS, 0},
                           [MF_SIGN] = {MF_P_SIGN, 0},
                           [MF_SQRT] = {MF_P_SQRT, GIVES_FLOAT},
                           [MF_RSQRT] = {MF_P_RSQRT, GIVES_FLOAT},
                           [MF_EXP] = {MF_P_EXP, GIVES_FLOAT},
                           [MF_EXP2] = {MF_P_EXP2, GIVES_FLOAT},
                           [MF_EXPM1] = {MF_P_EXPM1, GIVES_FLOAT},
                           [MF_LOG] = {MF_P_LOG, GIVES_FLOAT},
                           [MF_LOG2] = {MF_P_LOG2, GIVES_FLOAT},
                           [MF_LOG10] = {MF_P_LOG10, GIVES_FLOAT},
                           [MF_LOG1P] = {MF_P_LOG1P, GIVES_FLOAT},
                           [MF_SIN] = {MF_P_SIN, GIVES_FLOAT},
                           [MF_COS] = {MF_P_COS, GIVES_FLOAT},
                           [MF_TAN] = {MF_P_TAN, GIVES_FLOAT},
                           [MF_ASIN] = {MF_P_ASIN, GIVES_FLOAT},
                           [MF_ACOS] = {MF_P_ACOS, GIVES_FLOAT},
                           [MF_ATAN] = {MF_P_ATAN, GIVES_FLOAT},
                           [MF_SINH] = {MF_P_SINH, GIVES_FLOAT},
                           [MF_COSH] = {MF_P_COSH, GIVES_FLOAT},
                           [MF_TANH] = {MF_P_TANH, GIVES_FLOAT},
                           [MF_ERF] = {MF_P_ERF, GIVES_FLOAT | REAL_ONLY},
                           [MF_FLOOR] = {MF_P_FLOOR, FIXES_INTEGERS | REAL_ONLY},
                           [MF_CEIL] = {MF_P_CEIL, FIXES_INTEGERS | REAL_ONLY},
                           [MF_ROUND] = {MF_P_ROUND, FIXES_INTEGERS | REAL_ONLY},
                           [MF_TRUNC] = {MF_P_TRUNC, FIXES_INTEGERS | REAL_ONLY},
                           [MF_BIT_NOT] = {MF_P_NOT, 0},
                           [MF_ANGLE] = {MF_P_NONE, GIVES_FLOAT}};

#define NAME_OF(constant, name) #name,
static const char *const names[] = {MF_UNARY_OPS(NAME_OF)};

const char *mf_unary_name(mf_unary_op op) { return (unsigned)op < MF_UNARY_COUNT ? names[op] : NULL; }

static mf_node *classify(mf_builder *b, mf_unary_op op, mf_node *x) {
  if (!x) return NULL;
  if (mf_is_complex(x->dtype))
    return combine(b, op == MF_ISFINITE ? MF_P_AND : MF_P_OR, classify(b, op, mf_build_part(b, x, 0)),
                   classify(b, op, mf_build_part(b, x, 1)));
  if (!mf_is_float(x->dtype))
    return mf_build_constant(b, mf_element_of(op == MF_ISFINITE), MF_BOOL, x->ndim, x->shape);
  if (op == MF_ISNAN) return combine(b, MF_P_NE, x, x);
  return with_number(b, op == MF_ISINF ? MF_P_EQ : MF_P_LT, apply(b, MF_P_ABS, x), INFINITY);
}

mf_node *mf_unary_node(mf_call *call, mf_unary_op op, mf_node *x) {
  if (!x) return NULL;
  mf_builder *b = &call->b;
  int rule = rules[op].rule;
  mf_kind kind = mf_kind_of(x->dtype);
  if (op == MF_BIT_NOT && kind > MF_KIND_INTEGER)
    return MF_NO_NODE(mf_refuse_dtype(call, "x", "an integer or bool", x->dtype));
  if ((rule & REAL_ONLY) && kind == MF_KIND_COMPLEX)
    return MF_NO_NODE(mf_refuse_dtype(call, "x", "real", x->dtype));
  if ((rule & NOT_BOOL) && kind == MF_KIND_BOOL)
    return MF_NO_NODE(mf_refuse_dtype(call, "x", "a number", x->dtype));
  if ((rule & FIXES_INTEGERS) && kind < MF_KIND_FLOAT) return x;
  if ((rule & GIVES_FLOAT) && kind < MF_KIND_FLOAT) x = mf_build_cast(b, x, MF_F32);
  if (!x) return NULL;

  switch (op) {
  case MF_SQUARE: return mf_product(b, x, x);
  case MF_ISNAN:
  case MF_ISINF:
  case MF_ISFINITE: return classify(b, op, x);
  case MF_LOGICAL_NOT: return apply(b, MF_P_NOT, mf_build_cast(b, x, MF_BOOL));
  case MF_REAL:
  case MF_IMAG: return mf_build_part(b, x, op == MF_IMAG);
  case MF_ANGLE: return combine(b, MF_P_ATAN2, mf_build_part(b, x, 1), mf_build_part(b, x, 0));
  default:
    if (kind == MF_KIND_COMPLEX) return mf_complex_unary(b, op, x);
    /* What remains without a primitive changes nothing: conj of a real, abs and sign of a bool. */
    return mf_primitive_accepts(rules[op].primitive, x->dtype) ? apply(b, rules[op].primitive, x) : x;
  }
}

mf_tensor *mf_unary(mf_unary_op op, const mf_tensor *x, mf_error *error) {
  mf_call call;
  const char *name = mf_unary_name(op);
  mf_tensor strong;
  mf_node *node = mf_call_on(&call, name ? name : "unary", mf_as_strong(x, &strong), error);
  if (!name) node = MF_NO_NODE(mf_fail_integer(error, "op", op, "a unary operation"));
  mf_tensor *result = mf_call_tensor(&call, mf_unary_node(&call, op, node));
  return x && x->is_weak ? mf_weakened(result) : result;
}
