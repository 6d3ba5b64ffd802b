/* Part of loop_table.h: primitives, casts and index arithmetic. */

// clang-format off

/* RESULT is an expression of a[l], b[l] and c[l]. */
#define LANE_LOOP(NAME, OUT, A, B, C, RESULT) \
  MF_LOOP void NAME(void *target, const void *first, const void *second, const void *third, int count, \
                    unsigned moving) { \
    OUT *out = target; \
    const A *a = first; \
    const B *b = second; \
    const C *c = third; \
    const size_t a_step = moving & 1 ? MF_GROUP : 0, b_step = moving & 2 ? MF_GROUP : 0, \
                 c_step = moving & 4 ? MF_GROUP : 0; \
    for (const OUT *end = out + count; out < end; out += MF_GROUP, a += a_step, b += b_step, c += c_step) { \
      _Pragma("omp simd") for (int l = 0; l < MF_GROUP; l++) out[l] = RESULT; \
    } \
  }

#define CONVERSION(NAME, OUT, IN, RESULT) LANE_LOOP(NAME, OUT, IN, char, char, RESULT)

/* ---- Primitives ---- */

#define UNARY(NAME, F, V) CONVERSION(NAME, V, V, F(a[l]))
#define BINARY(NAME, F, V) LANE_LOOP(NAME, V, V, V, char, F(a[l], b[l]))
#define TERNARY(NAME, F, V) LANE_LOOP(NAME, V, V, V, V, F(a[l], b[l], c[l]))
#define COMPARISON(NAME, F, V) LANE_LOOP(NAME, mf_boolean, V, V, char, F(a[l], b[l]))
#define CHOICE(NAME, F, V) LANE_LOOP(NAME, V, mf_boolean, V, V, F(a[l], b[l], c[l]))

/* Takes a primitive's shortcut (kernels/shortcuts.h) if every lane can. */
#define WITH_SHORTCUT(NAME, V, ...) \
  LANE_LOOP(full_##NAME, V, V, V, char, mf_##NAME(__VA_ARGS__)) \
  LANE_LOOP(usual_##NAME, V, V, V, char, mf_usual_##NAME(__VA_ARGS__)) \
  MF_LOOP void NAME(void *out, const void *first, const void *second, const void *third, int count, unsigned moving) { \
    V rare[MF_GROUP] = {0}; \
    const V *a = first, *b = second; \
    for (int i = 0; i < count; i += MF_GROUP, a += moving & 1 ? MF_GROUP : 0, b += moving & 2 ? MF_GROUP : 0) { \
      _Pragma("omp simd") for (int l = 0; l < MF_GROUP; l++) rare[l] = mf_is_usual_##NAME(__VA_ARGS__) ? rare[l] : 1; \
    } \
    int has_rare = 0; \
    for (int l = 0; l < MF_GROUP; l++) has_rare |= rare[l] != 0; \
    (has_rare ? full_##NAME : usual_##NAME)(out, first, second, third, count, moving); \
  }
#define QUICK_UNARY(NAME, F, V) WITH_SHORTCUT(NAME, V, a[l])
#define QUICK_BINARY(NAME, F, V) WITH_SHORTCUT(NAME, V, a[l], b[l])

#ifdef MF_LOOPS_HAVE_AVX2
#define RANDOM(NAME, F, V) \
  MF_LOOP void NAME(void *out, const void *a, const void *b, const void *c, int count, unsigned moving) { \
    typedef mf_four_u64 __attribute__((aligned(8))) four; \
    const four *positions = a, *draws = b, *seeds = c; \
    enum { PARTS = MF_GROUP / 4 }; \
    for (int i = 0; i < (count + MF_GROUP - 1) / MF_GROUP * PARTS; i++) \
      ((four *)out)[i] = mf_philox_lanes(positions[moving & 1 ? i : i % PARTS], draws[moving & 2 ? i : i % PARTS], \
                                         seeds[moving & 4 ? i : i % PARTS]); \
  }
#else
#define RANDOM TERNARY
#endif

/* X(shape, primitive, its name, dtype, its name, type of a value) */
#define ON_ANY(X, ...) \
  X(BINARY, ADD, add, __VA_ARGS__) X(BINARY, MUL, mul, __VA_ARGS__) X(BINARY, MIN, min, __VA_ARGS__) \
  X(BINARY, MAX, max, __VA_ARGS__) X(COMPARISON, EQ, eq, __VA_ARGS__) X(COMPARISON, NE, ne, __VA_ARGS__) \
  X(COMPARISON, LT, lt, __VA_ARGS__) X(COMPARISON, LE, le, __VA_ARGS__) X(CHOICE, CHOOSE, choose, __VA_ARGS__)

#define ON_BITS(X, ...) \
  X(UNARY, NOT, not, __VA_ARGS__) X(BINARY, AND, and, __VA_ARGS__) X(BINARY, OR, or, __VA_ARGS__) \
  X(BINARY, XOR, xor, __VA_ARGS__)

#define ON_NUMBER(X, ...) \
  X(UNARY, NEG, neg, __VA_ARGS__) X(UNARY, ABS, abs, __VA_ARGS__) X(UNARY, SIGN, sign, __VA_ARGS__) \
  X(BINARY, SUB, sub, __VA_ARGS__)

#define ON_INTEGER(X, ...) \
  ON_ANY(X, __VA_ARGS__) ON_BITS(X, __VA_ARGS__) ON_NUMBER(X, __VA_ARGS__) \
  X(BINARY, SHIFT_LEFT, shift_left, __VA_ARGS__) X(BINARY, SHIFT_RIGHT, shift_right, __VA_ARGS__) \
  X(BINARY, FLOOR_DIV, floor_div, __VA_ARGS__) X(BINARY, MOD, mod, __VA_ARGS__) X(BINARY, POW, pow, __VA_ARGS__)

#define ON_FLOAT(X, ...) \
  ON_ANY(X, __VA_ARGS__) ON_NUMBER(X, __VA_ARGS__) \
  X(UNARY, FLOOR, floor, __VA_ARGS__) X(UNARY, CEIL, ceil, __VA_ARGS__) X(UNARY, ROUND, round, __VA_ARGS__) \
  X(UNARY, TRUNC, trunc, __VA_ARGS__) X(UNARY, SQRT, sqrt, __VA_ARGS__) X(UNARY, RSQRT, rsqrt, __VA_ARGS__) \
  X(UNARY, EXP, exp, __VA_ARGS__) X(UNARY, EXP2, exp2, __VA_ARGS__) X(UNARY, EXPM1, expm1, __VA_ARGS__) \
  X(UNARY, LOG, log, __VA_ARGS__) X(UNARY, LOG2, log2, __VA_ARGS__) X(UNARY, LOG10, log10, __VA_ARGS__) \
  X(UNARY, LOG1P, log1p, __VA_ARGS__) X(QUICK_UNARY, SIN, sin, __VA_ARGS__) X(QUICK_UNARY, COS, cos, __VA_ARGS__) \
  X(QUICK_UNARY, TAN, tan, __VA_ARGS__) X(UNARY, ASIN, asin, __VA_ARGS__) X(UNARY, ACOS, acos, __VA_ARGS__) \
  X(UNARY, ATAN, atan, __VA_ARGS__) X(UNARY, SINH, sinh, __VA_ARGS__) X(UNARY, COSH, cosh, __VA_ARGS__) \
  X(UNARY, TANH, tanh, __VA_ARGS__) X(UNARY, ERF, erf, __VA_ARGS__) X(BINARY, DIV, div, __VA_ARGS__) \
  X(BINARY, ATAN2, atan2, __VA_ARGS__) X(BINARY, HYPOT, hypot, __VA_ARGS__) \
  X(BINARY, COPYSIGN, copysign, __VA_ARGS__) X(BINARY, POW, pow, __VA_ARGS__) \
  X(QUICK_BINARY, FLOOR_DIV, floor_div, __VA_ARGS__) X(QUICK_BINARY, MOD, mod, __VA_ARGS__)

/* Y(X, dtype, its name, type of a value) */
#define EACH_INTEGER(Y, X) \
  Y(X, MF_U8, u8, mf_u8) Y(X, MF_U16, u16, mf_u16) Y(X, MF_U32, u32, mf_u32) Y(X, MF_U64, u64, mf_u64) \
  Y(X, MF_I8, i8, mf_i8) Y(X, MF_I16, i16, mf_i16) Y(X, MF_I32, i32, mf_i32) Y(X, MF_I64, i64, mf_i64)
#define EACH_FLOAT(Y, X) Y(X, MF_F32, f32, mf_f32) Y(X, MF_F64, f64, mf_f64)

#define EACH_PRIMITIVE(X) \
  ON_ANY(X, MF_BOOL, bool, mf_boolean) ON_BITS(X, MF_BOOL, bool, mf_boolean) EACH_INTEGER(ON_INTEGER, X) \
  EACH_FLOAT(ON_FLOAT, X) X(RANDOM, PHILOX, philox, MF_U64, u64, mf_u64)

#define DEFINE_PRIMITIVE(SHAPE, P, NAME, D, T, V) SHAPE(NAME##_##T, mf_##NAME##_##T, V)
#define PRIMITIVE_ENTRY(SHAPE, P, NAME, D, T, V) [MF_P_##P][D] = NAME##_##T,
EACH_PRIMITIVE(DEFINE_PRIMITIVE)

/* ---- Pairs. X(first, second, dtype, its name, type of a value, result) ---- */

#define PAIRS_AFTER(X, FIRST, D, T, V, RESULT) \
  X(FIRST, ADD, D, T, V, mf_add_##T(RESULT, c[l])) X(FIRST, SUB, D, T, V, mf_sub_##T(RESULT, c[l])) \
  X(FIRST, MUL, D, T, V, mf_mul_##T(RESULT, c[l])) X(FIRST, SUB_FROM, D, T, V, mf_sub_##T(c[l], RESULT))
#define PAIRS(X, D, T, V) \
  PAIRS_AFTER(X, ADD, D, T, V, mf_add_##T(a[l], b[l])) PAIRS_AFTER(X, SUB, D, T, V, mf_sub_##T(a[l], b[l])) \
  PAIRS_AFTER(X, MUL, D, T, V, mf_mul_##T(a[l], b[l]))

#define DEFINE_PAIR(FIRST, SECOND, D, T, V, RESULT) LANE_LOOP(pair_##FIRST##_##SECOND##_##T, V, V, V, V, RESULT)
#define PAIR_ENTRY(FIRST, SECOND, D, T, V, RESULT) \
  [D - MF_F32][MF_LINK_##FIRST][MF_LINK_##SECOND] = pair_##FIRST##_##SECOND##_##T,
EACH_FLOAT(PAIRS, DEFINE_PAIR)

/* ---- Casts. X(to, its name, its type, from, its name, result). A bool is cast as the i32 that holds it. ---- */

#define FROM_INTEGERS(X, D, T, V, RESULT) \
  X(D, T, V, MF_U8, u8, RESULT) X(D, T, V, MF_U16, u16, RESULT) X(D, T, V, MF_U32, u32, RESULT) \
  X(D, T, V, MF_U64, u64, RESULT) X(D, T, V, MF_I8, i8, RESULT) X(D, T, V, MF_I16, i16, RESULT) \
  X(D, T, V, MF_I32, i32, RESULT) X(D, T, V, MF_I64, i64, RESULT)
#define FROM_NUMBERS(X, D, T, V, RESULT) \
  FROM_INTEGERS(X, D, T, V, RESULT) X(D, T, V, MF_F32, f32, RESULT) X(D, T, V, MF_F64, f64, RESULT)

#define TO_INTEGER(X, D, T, V) \
  FROM_INTEGERS(X, D, T, V, (V)a[l]) \
  X(D, T, V, MF_F32, f32, mf_##T##_from_f32(a[l])) X(D, T, V, MF_F64, f64, mf_##T##_from_f64(a[l]))
#define TO_FLOAT(X, D, T, V) FROM_NUMBERS(X, D, T, V, (V)a[l])

#define EACH_CAST(X) \
  FROM_NUMBERS(X, MF_BOOL, bool, mf_boolean, a[l] != 0) EACH_INTEGER(TO_INTEGER, X) EACH_FLOAT(TO_FLOAT, X)

#define DEFINE_CAST(D, T, V, FROM_D, FROM, RESULT) CONVERSION(T##_from_##FROM, V, mf_##FROM, RESULT)
#define CAST_ENTRY(D, T, V, FROM_D, FROM, RESULT) [D][FROM_D] = T##_from_##FROM,
EACH_CAST(DEFINE_CAST)

CONVERSION(widen_f16, mf_f32, mf_u16, mf_widen_f16(a[l]))
CONVERSION(widen_bf16, mf_f32, mf_u16, mf_widen_bf16(a[l]))
CONVERSION(narrow_f16, mf_u16, mf_f32, mf_narrow_f16(a[l]))
CONVERSION(narrow_bf16, mf_u16, mf_f32, mf_narrow_bf16(a[l]))
CONVERSION(round_to_odd, mf_f32, mf_f64, mf_odd_f32(a[l]))
UNARY(snap_f16, mf_snap_f16, mf_f32)
UNARY(snap_bf16, mf_snap_bf16, mf_f32)

/* ---- Indices that derive from data ---- */

LANE_LOOP(muladd, mf_u64, mf_u64, mf_u64, mf_u64, a[l] * b[l] + c[l])
LANE_LOOP(inside, mf_boolean, mf_index, mf_index, mf_boolean, mf_inside(a[l], b[l]) & c[l])
BINARY(quotient, mf_quotient, mf_index)
BINARY(wrap, mf_wrap, mf_index)
BINARY(wrap_once, mf_wrap_once, mf_index)
BINARY(clamp, mf_clamp, mf_index)
BINARY(reflect, mf_reflect, mf_index)

// clang-format on
