// The primitives that are not in base.h or math_*.h. Follows base.h. A kernel instantiates only its dtypes.
// Conditions use & and |, since a branch would stop the loop from being vectorised.
#ifndef MF_KERNELS_OPS_H
#define MF_KERNELS_OPS_H

// clang-format off
#define MF_COMPARISONS(T, V) \
  MF_FN mf_boolean mf_eq_##T(V a, V b) { return a == b; } \
  MF_FN mf_boolean mf_ne_##T(V a, V b) { return a != b; } \
  MF_FN mf_boolean mf_lt_##T(V a, V b) { return a < b; } \
  MF_FN mf_boolean mf_le_##T(V a, V b) { return a <= b; }

#define MF_BIT_OPS(T, V) \
  MF_COMPARISONS(T, V) \
  MF_FN V mf_and_##T(V a, V b) { return a & b; } \
  MF_FN V mf_or_##T(V a, V b) { return a | b; } \
  MF_FN V mf_xor_##T(V a, V b) { return a ^ b; } \
  MF_FN V mf_min_##T(V a, V b) { return a < b ? a : b; } \
  MF_FN V mf_max_##T(V a, V b) { return a > b ? a : b; } \
  MF_FN V mf_choose_##T(mf_boolean first, V a, V b) { return first ? a : b; }

#define MF_BOOL_OPS \
  MF_BIT_OPS(bool, mf_boolean) \
  MF_FN mf_boolean mf_not_bool(mf_boolean a) { return a ^ 1; } \
  MF_FN mf_boolean mf_add_bool(mf_boolean a, mf_boolean b) { return a | b; } \
  MF_FN mf_boolean mf_mul_bool(mf_boolean a, mf_boolean b) { return a & b; } \
  MF_FN mf_boolean mf_lowest_bool(void) { return 0; } \
  MF_FN mf_boolean mf_highest_bool(void) { return 1; }

// Saturates, with NaN giving 0. Only values in range reach the conversion, which is undefined for others.
#define MF_FROM_FLOAT(T, F) \
  MF_FN mf_##T mf_##T##_from_##F(mf_##F x) { \
    mf_##F low = (mf_##F)mf_lowest_##T(), end = (mf_##F)(mf_highest_##T() / 2 + 1) * 2; \
    mf_##T inside = (mf_##T)mf_choose_##F((x > low) & (x < end), x, 0); \
    return mf_choose_##T(x >= end, mf_highest_##T(), mf_choose_##T(x <= low, mf_lowest_##T(), inside)); \
  }

// U is an unsigned type of 32 bits or more, in which arithmetic wraps. SIGNED is 0 or 1.
#define MF_INTEGER_OPS(T, U, BITS, SIGNED) \
  MF_BIT_OPS(T, mf_##T) \
  MF_FN mf_##T mf_highest_##T(void) { return (mf_##T)(~0ULL >> (64 - BITS + SIGNED)); } \
  MF_FN mf_##T mf_lowest_##T(void) { return (mf_##T)~mf_highest_##T(); } \
  MF_FN mf_boolean mf_is_negative_##T(mf_##T a) { return SIGNED & (mf_boolean)((U)a >> (BITS - 1)); } \
  MF_FN mf_boolean mf_is_minus_one_##T(mf_##T a) { return SIGNED & (a == (mf_##T)-1); } \
  MF_FN mf_##T mf_not_##T(mf_##T a) { return (mf_##T)~a; } \
  MF_FN mf_##T mf_add_##T(mf_##T a, mf_##T b) { return (mf_##T)((U)a + (U)b); } \
  MF_FN mf_##T mf_sub_##T(mf_##T a, mf_##T b) { return (mf_##T)((U)a - (U)b); } \
  MF_FN mf_##T mf_mul_##T(mf_##T a, mf_##T b) { return (mf_##T)((U)a * (U)b); } \
  MF_FN mf_##T mf_neg_##T(mf_##T a) { return mf_sub_##T(0, a); } \
  MF_FN mf_##T mf_abs_##T(mf_##T a) { return mf_max_##T(a, SIGNED ? mf_neg_##T(a) : a); } \
  MF_FN mf_##T mf_sign_##T(mf_##T a) { return (mf_##T)((a > 0) - mf_is_negative_##T(a)); } \
  MF_FN mf_##T mf_shift_left_##T(mf_##T a, mf_##T b) { \
    return mf_choose_##T((U)b < BITS, (mf_##T)((U)a << (b & (BITS - 1))), 0); \
  } \
  MF_FN mf_##T mf_shift_right_##T(mf_##T a, mf_##T b) { \
    return mf_choose_##T((U)b < BITS, (mf_##T)(a >> (b & (BITS - 1))), (mf_##T)-mf_is_negative_##T(a)); \
  } \
  /* Dividing by 0 traps, and so does dividing the lowest value by -1. */ \
  MF_FN mf_##T mf_mod_##T(mf_##T a, mf_##T b) { \
    mf_##T rest = (mf_##T)(a % mf_choose_##T((b == 0) | mf_is_minus_one_##T(b), 1, b)); \
    return mf_choose_##T((rest != 0) & mf_is_negative_##T(rest ^ b), mf_add_##T(rest, b), rest); \
  } \
  MF_FN mf_##T mf_floor_div_##T(mf_##T a, mf_##T b) { \
    mf_boolean is_special = (b == 0) | mf_is_minus_one_##T(b); \
    mf_##T divisor = mf_choose_##T(is_special, 1, b); \
    mf_##T down = (mf_##T)(a / divisor - ((a % divisor != 0) & mf_is_negative_##T(a ^ b))); \
    return mf_choose_##T(is_special, mf_mul_##T(a, b), down); \
  } \
  MF_FN mf_##T mf_pow_##T(mf_##T a, mf_##T b) { \
    if (mf_is_negative_##T(b) && a != 1 && !mf_is_minus_one_##T(a)) return 0; \
    mf_##T power = 1; \
    for (U rest = (U)b; rest; rest >>= 1, a = mf_mul_##T(a, a)) \
      if (rest & 1) power = mf_mul_##T(power, a); \
    return power; \
  } \
  MF_FROM_FLOAT(T, f32) \
  MF_FROM_FLOAT(T, f64)

// a less some multiple of b, exactly, and no larger than b; a itself if b is infinite.
// Each step in f64 takes about 51 bits off the quotient, which between f32 values has up to 277.
MF_FN mf_f64 mf_take_multiple(mf_f64 a, mf_f64 b, mf_f64 inverse) {
  return mf_fma_f64(-mf_round_f64(a * inverse), b, a);
}

MF_FN mf_f64 mf_residue_f32(mf_f64 a, mf_f64 b) {
  mf_f64 inverse = 1 / b, finite = mf_choose_f64(inverse == 0, 0, b);
  a = mf_take_multiple(mf_take_multiple(mf_take_multiple(a, finite, inverse), finite, inverse), finite, inverse);
  return mf_take_multiple(mf_take_multiple(mf_take_multiple(a, finite, inverse), finite, inverse), finite, inverse);
}

MF_FN mf_f64 mf_residue_f64(mf_f64 a, mf_f64 b) {
  mf_f64 quotient = mf_round_f64(a / b);
  if (quotient == 0) return a;
  return mf_abs_f64(quotient) < 0x1p52 ? mf_fma_f64(-quotient, b, a) : MF_BUILTIN(fmod)(a, b);
}

MF_FN mf_boolean mf_has_wrong_sign(mf_f64 residue, mf_f64 b) { return (residue != 0) & ((residue < 0) != (b < 0)); }

#define MF_FLOAT_OPS(T) \
  MF_COMPARISONS(T, mf_##T) \
  MF_FN mf_##T mf_highest_##T(void) { return (mf_##T)mf_from_bits_f32(0x7f800000u); } \
  MF_FN mf_##T mf_lowest_##T(void) { return -mf_highest_##T(); } \
  MF_FN mf_##T mf_add_##T(mf_##T a, mf_##T b) { return a + b; } \
  MF_FN mf_##T mf_sub_##T(mf_##T a, mf_##T b) { return a - b; } \
  MF_FN mf_##T mf_mul_##T(mf_##T a, mf_##T b) { return a * b; } \
  MF_FN mf_##T mf_div_##T(mf_##T a, mf_##T b) { return a / b; } \
  MF_FN mf_##T mf_neg_##T(mf_##T a) { return -a; } \
  MF_FN mf_##T mf_sign_##T(mf_##T a) { \
    return mf_choose_##T(mf_abs_##T(a) > 0, mf_copysign_##T(1, a), mf_abs_##T(a)); \
  } \
  MF_FN mf_##T mf_min_##T(mf_##T a, mf_##T b) { return mf_choose_##T((a < b) | (a != a), a, b); } \
  MF_FN mf_##T mf_max_##T(mf_##T a, mf_##T b) { return mf_choose_##T((a > b) | (a != a), a, b); } \
  MF_FN mf_##T mf_mod_##T(mf_##T a, mf_##T b) { \
    mf_f64 residue = mf_residue_##T(a, b); \
    return mf_copysign_##T((mf_##T)mf_choose_f64(mf_has_wrong_sign(residue, b), residue + b, residue), b); \
  } \
  MF_FN mf_##T mf_floor_div_##T(mf_##T a, mf_##T b) { \
    mf_f64 residue = mf_residue_##T(a, b); \
    mf_f64 down = mf_round_f64(a / (mf_f64)b - residue / b) - mf_choose_f64(mf_has_wrong_sign(residue, b), 1, 0); \
    return mf_choose_##T(b == 0, a / b, mf_copysign_##T((mf_##T)down, a / b)); \
  }
// clang-format on

// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), of whose 128 bits half are used.
typedef struct mf_philox_state {
  mf_u32 c0, c1, c2, c3, k0, k1;
} mf_philox_state;

MF_FN mf_philox_state mf_philox_round(mf_philox_state s) {
  mf_u64 first = (mf_u64)s.c0 * 0xd2511f53u, second = (mf_u64)s.c2 * 0xcd9e8d57u;
  mf_philox_state next = {(mf_u32)(second >> 32) ^ s.c1 ^ s.k0,
                          (mf_u32)second,
                          (mf_u32)(first >> 32) ^ s.c3 ^ s.k1,
                          (mf_u32)first,
                          s.k0 + 0x9e3779b9u,
                          s.k1 + 0xbb67ae85u};
  return next;
}

MF_FN mf_philox_state mf_philox_five_rounds(mf_philox_state s) {
  return mf_philox_round(mf_philox_round(mf_philox_round(mf_philox_round(mf_philox_round(s)))));
}

MF_FN mf_u64 mf_philox_u64(mf_u64 position, mf_u64 draw, mf_u64 seed) {
  mf_philox_state s = {(mf_u32)position, (mf_u32)(position >> 32), (mf_u32)draw, (mf_u32)(draw >> 32),
                       (mf_u32)seed,     (mf_u32)(seed >> 32)};
  s = mf_philox_five_rounds(mf_philox_five_rounds(s));
  return (mf_u64)s.c1 << 32 | s.c0;
}

#endif
