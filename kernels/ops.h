// The primitives that are not in base.h or math_*.h. Follows base.h. A kernel instantiates only its dtypes.
// Conditions use & and |, since a branch would stop the loop from being vectorised. shortcuts.h explains the
// `usual` functions.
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

// Vector units have no integer division, but a rounded quotient that has bits to spare has the right floor.
#ifdef __CUDACC_RTC__
#define MF_DIVIDES_AS_FLOATS 0
#else
#define MF_DIVIDES_AS_FLOATS 1
#endif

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
  MF_FN mf_##T mf_divisor_##T(mf_##T b) { return mf_choose_##T((b == 0) | mf_is_minus_one_##T(b), 1, b); } \
  MF_FN mf_##T mf_divided_##T(mf_##T a, mf_##T b) { \
    if (MF_DIVIDES_AS_FLOATS && BITS <= 16) return (mf_##T)(mf_i32)mf_floor_f32((mf_f32)a / (mf_f32)b); \
    if (MF_DIVIDES_AS_FLOATS && BITS == 32) return (mf_##T)mf_floor_f64((mf_f64)a / (mf_f64)b); \
    return (mf_##T)(a / b - ((a % b != 0) & mf_is_negative_##T(a ^ b))); \
  } \
  MF_FN mf_##T mf_mod_##T(mf_##T a, mf_##T b) { \
    return mf_sub_##T(a, mf_mul_##T(mf_divided_##T(a, mf_divisor_##T(b)), mf_divisor_##T(b))); \
  } \
  MF_FN mf_##T mf_floor_div_##T(mf_##T a, mf_##T b) { \
    return mf_choose_##T(mf_divisor_##T(b) == b, mf_divided_##T(a, mf_divisor_##T(b)), mf_mul_##T(a, b)); \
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

// For 64-bit integers below 2^50, which become f64 by being added to the bits of 1.5 * 2^52.
MF_FN mf_f64 mf_small_to_f64(mf_u64 a) { return mf_from_bits_f64(mf_bits_f64(0x1.8p52) + a) - 0x1.8p52; }
MF_FN mf_u64 mf_small_from_f64(mf_f64 x) { return mf_bits_f64(x + 0x1.8p52) - mf_bits_f64(0x1.8p52); }

#define MF_WIDE_INTEGER_OPS(T, SIGNED) \
  MF_FN mf_boolean mf_is_usual_mod_##T(mf_##T a, mf_##T b) { \
    const mf_u64 offset = (mf_u64)SIGNED << 49; \
    return (b != 0) & ((((mf_u64)a + offset) | ((mf_u64)b + offset)) >> 50 == 0); \
  } \
  MF_FN mf_boolean mf_is_usual_floor_div_##T(mf_##T a, mf_##T b) { return mf_is_usual_mod_##T(a, b); } \
  MF_FN mf_##T mf_usual_mod_##T(mf_##T a, mf_##T b) { \
    mf_f64 x = mf_small_to_f64((mf_u64)a), y = mf_small_to_f64((mf_u64)b); \
    return (mf_##T)mf_small_from_f64(mf_fma_f64(-mf_floor_f64(x / y), y, x)); \
  } \
  MF_FN mf_##T mf_usual_floor_div_##T(mf_##T a, mf_##T b) { \
    return (mf_##T)mf_small_from_f64(mf_floor_f64(mf_small_to_f64((mf_u64)a) / mf_small_to_f64((mf_u64)b))); \
  }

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

// Below these, a rounded quotient is off by less than 1, and the residue that it leaves is exact.
MF_FN mf_f32 mf_safe_quotient_f32(void) { return 0x1p22f; }
MF_FN mf_f64 mf_safe_quotient_f64(void) { return 0x1p50; }

// NaN if b is, by setting every bit, which takes no select and leaves a loop in which b is fixed.
MF_FN mf_f32 mf_unless_nan_f32(mf_f32 a, mf_f32 b) { return mf_from_bits_f32(mf_bits_f32(a) | (b != b ? ~0u : 0u)); }
MF_FN mf_f64 mf_unless_nan_f64(mf_f64 a, mf_f64 b) { return mf_from_bits_f64(mf_bits_f64(a) | (b != b ? ~0ull : 0ull)); }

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
  MF_FN mf_##T mf_min_##T(mf_##T a, mf_##T b) { return mf_unless_nan_##T(mf_choose_##T(b < a, b, a), b); } \
  MF_FN mf_##T mf_max_##T(mf_##T a, mf_##T b) { return mf_unless_nan_##T(mf_choose_##T(b > a, b, a), b); } \
  MF_FN mf_##T mf_mod_##T(mf_##T a, mf_##T b) { \
    mf_f64 residue = mf_residue_##T(a, b); \
    return mf_copysign_##T((mf_##T)mf_choose_f64(mf_has_wrong_sign(residue, b), residue + b, residue), b); \
  } \
  MF_FN mf_##T mf_floor_div_##T(mf_##T a, mf_##T b) { \
    mf_f64 residue = mf_residue_##T(a, b); \
    mf_f64 down = mf_round_f64(a / (mf_f64)b - residue / b) - mf_choose_f64(mf_has_wrong_sign(residue, b), 1, 0); \
    return mf_choose_##T(b == 0, a / b, mf_copysign_##T((mf_##T)down, a / b)); \
  } \
  MF_FN mf_boolean mf_is_usual_mod_##T(mf_##T a, mf_##T b) { \
    return (mf_abs_##T(a / b) < mf_safe_quotient_##T()) & (int)(mf_abs_##T(b) < mf_highest_##T()); \
  } \
  MF_FN mf_boolean mf_is_usual_floor_div_##T(mf_##T a, mf_##T b) { return mf_is_usual_mod_##T(a, b); } \
  /* The residue, with its sign turned as b's is to make it positive. */ \
  MF_FN mf_##T mf_upright_residue_##T(mf_##T a, mf_##T b) { \
    return mf_fma_##T(-mf_round_##T(a / b), b, a) * mf_copysign_##T(1, b); \
  } \
  MF_FN mf_##T mf_usual_mod_##T(mf_##T a, mf_##T b) { \
    mf_##T residue = mf_upright_residue_##T(a, b); \
    return mf_copysign_##T(residue + mf_choose_##T(residue < 0, mf_abs_##T(b), 0), b); \
  } \
  MF_FN mf_##T mf_usual_floor_div_##T(mf_##T a, mf_##T b) { \
    mf_##T down = mf_round_##T(a / b) - mf_choose_##T(mf_upright_residue_##T(a, b) < 0, 1, 0); \
    return mf_copysign_##T(down, a / b); \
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

#if defined(__x86_64__) && !defined(__CUDACC_RTC__)
typedef mf_u64 mf_four_u64 __attribute__((vector_size(32)));
typedef mf_i32 mf_eight_i32 __attribute__((vector_size(32)));

// The same for four positions. Only the low half of each word counts, and the multiplication ignores the
// rest.
MF_FN __attribute__((target("avx2"))) mf_four_u64 mf_philox_lanes(mf_four_u64 position, mf_four_u64 draw,
                                                                  mf_four_u64 seed) {
  const mf_four_u64 none = {0}, first_factor = none + 0xd2511f53u, second_factor = none + 0xcd9e8d57u;
  mf_four_u64 c0 = position, c1 = position >> 32, c2 = draw, c3 = draw >> 32, k0 = seed, k1 = seed >> 32;
  mf_four_u64 first_step = none + 0x9e3779b9u, second_step = none + 0xbb67ae85u;
  __asm__(""
          : "+x"(first_step), "+x"(second_step)); // or each multiple becomes a constant, built on every call
#pragma GCC unroll 10
  for (int round = 0; round < 10; round++) {
    mf_four_u64 first = (mf_four_u64)__builtin_ia32_pmuludq256((mf_eight_i32)c0, (mf_eight_i32)first_factor);
    mf_four_u64 second =
        (mf_four_u64)__builtin_ia32_pmuludq256((mf_eight_i32)c2, (mf_eight_i32)second_factor);
    c0 = second >> 32 ^ (c1 ^ k0);
    c2 = first >> 32 ^ (c3 ^ k1);
    c1 = second;
    c3 = first;
    k0 += first_step;
    k1 += second_step;
  }
  return c1 << 32 | (c0 & 0xffffffffu);
}
#endif

#endif
