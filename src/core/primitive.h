/* The elementwise primitives, from which every other elementwise operation is composed.
 *
 * A primitive is spelt mf_NAME_DTYPE in C and in CUDA alike, and defined in kernels/. Its operands share one
 * real dtype, but for the condition of `choose`. */
#ifndef MF_CORE_PRIMITIVE_H
#define MF_CORE_PRIMITIVE_H

#include "core/dtype.h"

enum {
  MF_ON_BOOL = 1 << MF_KIND_BOOL,
  MF_ON_INTEGER = 1 << MF_KIND_INTEGER,
  MF_ON_FLOAT = 1 << MF_KIND_FLOAT,
  MF_ON_BITS = MF_ON_BOOL | MF_ON_INTEGER,
  MF_ON_NUMBER = MF_ON_INTEGER | MF_ON_FLOAT,
  MF_ON_ANY = MF_ON_BOOL | MF_ON_NUMBER,
  MF_GIVES_BOOL = 16,
  MF_IS_EXACT = 32, /* the result is representable whenever the operands are, so a half needs no rounding */
  MF_IN_MATH = 64,  /* defined in kernels/math_*.h */
  MF_MATH = MF_ON_FLOAT | MF_IN_MATH
};

/* X(constant, name, arity, dtype rule, rough cost in additions) */
#define MF_PRIMITIVES(X)                                 \
  X(NEG, neg, 1, MF_ON_NUMBER | MF_IS_EXACT, 1)          \
  X(ABS, abs, 1, MF_ON_NUMBER | MF_IS_EXACT, 1)          \
  X(SIGN, sign, 1, MF_ON_NUMBER | MF_IS_EXACT, 2)        \
  X(NOT, not, 1, MF_ON_BITS, 1)                          \
  X(FLOOR, floor, 1, MF_ON_FLOAT | MF_IS_EXACT, 1)       \
  X(CEIL, ceil, 1, MF_ON_FLOAT | MF_IS_EXACT, 1)         \
  X(ROUND, round, 1, MF_ON_FLOAT | MF_IS_EXACT, 1)       \
  X(TRUNC, trunc, 1, MF_ON_FLOAT | MF_IS_EXACT, 1)       \
  X(SQRT, sqrt, 1, MF_ON_FLOAT, 8)                       \
  X(RSQRT, rsqrt, 1, MF_MATH, 12)                        \
  X(EXP, exp, 1, MF_MATH, 16)                            \
  X(EXP2, exp2, 1, MF_MATH, 16)                          \
  X(EXPM1, expm1, 1, MF_MATH, 20)                        \
  X(LOG, log, 1, MF_MATH, 24)                            \
  X(LOG2, log2, 1, MF_MATH, 24)                          \
  X(LOG10, log10, 1, MF_MATH, 24)                        \
  X(LOG1P, log1p, 1, MF_MATH, 28)                        \
  X(SIN, sin, 1, MF_MATH, 32)                            \
  X(COS, cos, 1, MF_MATH, 32)                            \
  X(TAN, tan, 1, MF_MATH, 40)                            \
  X(ASIN, asin, 1, MF_MATH, 24)                          \
  X(ACOS, acos, 1, MF_MATH, 24)                          \
  X(ATAN, atan, 1, MF_MATH, 24)                          \
  X(SINH, sinh, 1, MF_MATH, 28)                          \
  X(COSH, cosh, 1, MF_MATH, 24)                          \
  X(TANH, tanh, 1, MF_MATH, 24)                          \
  X(ERF, erf, 1, MF_MATH, 28)                            \
  X(ADD, add, 2, MF_ON_ANY, 1)                           \
  X(SUB, sub, 2, MF_ON_NUMBER, 1)                        \
  X(MUL, mul, 2, MF_ON_ANY, 1)                           \
  X(DIV, div, 2, MF_ON_FLOAT, 6)                         \
  X(FLOOR_DIV, floor_div, 2, MF_ON_NUMBER, 32)           \
  X(MOD, mod, 2, MF_ON_NUMBER, 32)                       \
  X(POW, pow, 2, MF_ON_NUMBER | MF_IN_MATH, 64)          \
  X(ATAN2, atan2, 2, MF_MATH, 32)                        \
  X(HYPOT, hypot, 2, MF_MATH, 20)                        \
  X(COPYSIGN, copysign, 2, MF_ON_FLOAT | MF_IS_EXACT, 1) \
  X(MIN, min, 2, MF_ON_ANY | MF_IS_EXACT, 2)             \
  X(MAX, max, 2, MF_ON_ANY | MF_IS_EXACT, 2)             \
  X(AND, and, 2, MF_ON_BITS, 1)                          \
  X(OR, or, 2, MF_ON_BITS, 1)                            \
  X(XOR, xor, 2, MF_ON_BITS, 1)                          \
  X(SHIFT_LEFT, shift_left, 2, MF_ON_INTEGER, 2)         \
  X(SHIFT_RIGHT, shift_right, 2, MF_ON_INTEGER, 2)       \
  X(EQ, eq, 2, MF_ON_ANY | MF_GIVES_BOOL, 1)             \
  X(NE, ne, 2, MF_ON_ANY | MF_GIVES_BOOL, 1)             \
  X(LT, lt, 2, MF_ON_ANY | MF_GIVES_BOOL, 1)             \
  X(LE, le, 2, MF_ON_ANY | MF_GIVES_BOOL, 1)             \
  X(CHOOSE, choose, 3, MF_ON_ANY | MF_IS_EXACT, 1)       \
  X(PHILOX, philox, 3, MF_ON_INTEGER, 80) /* u64 random bits from a position, a draw and a seed */

#define MF_DECLARE_PRIMITIVE(constant, name, arity, rule, cost) MF_P_##constant,
typedef enum mf_primitive { MF_P_NONE, MF_PRIMITIVES(MF_DECLARE_PRIMITIVE) MF_PRIMITIVE_COUNT } mf_primitive;

typedef struct mf_primitive_row {
  const char *name;
  uint8_t arity, rule, cost;
} mf_primitive_row;

extern const mf_primitive_row mf_primitives[MF_PRIMITIVE_COUNT];

static inline bool mf_primitive_accepts(mf_primitive primitive, mf_dtype dtype) {
  return (mf_primitives[primitive].rule & (1 << mf_kind_of(dtype))) != 0;
}

#endif
