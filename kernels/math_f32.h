// Elementary functions of f32, branch-free so that loops over them vectorise. Follows base.h.
// Special values are C99's. shortcuts.h explains the `usual` functions.
// scripts/fit-math.py derives the coefficients.
#ifndef MF_KERNELS_MATH_F32_H
#define MF_KERNELS_MATH_F32_H

#define MF_INFINITY_F32 mf_from_bits_f32(0x7f800000u)
#define MF_NAN_F32 mf_from_bits_f32(0x7fc00000u)
#define MF_LN2_F32 0.6931472f
#define MF_LOG2E_F32 1.442695f

// Both let a NaN through.
MF_FN mf_f32 mf_at_most_f32(mf_f32 x, mf_f32 limit) {
  return mf_choose_f32(MF_UNFOLDED(limit) < x, MF_UNFOLDED(limit), x);
}
MF_FN mf_f32 mf_at_least_f32(mf_f32 x, mf_f32 limit) {
  return mf_choose_f32(MF_UNFOLDED(limit) > x, MF_UNFOLDED(limit), x);
}

MF_FN mf_f32 mf_times_sign_f32(mf_f32 x, mf_f32 sign) {
  return mf_from_bits_f32(mf_bits_f32(x) ^ (mf_bits_f32(sign) & 0x80000000u));
}

// Polynomials, lowest power first. A longer one nests in the last coefficient. The paired ones
// have half as many steps that wait for each other, which is what bounds a long formula on a CPU.
MF_FN mf_f32 mf_cubic_f32(mf_f32 x, mf_f32 a, mf_f32 b, mf_f32 c, mf_f32 d) {
  return mf_fma_f32(mf_fma_f32(mf_fma_f32(d, x, c), x, b), x, a);
}

MF_FN mf_f32 mf_quartic_f32(mf_f32 x, mf_f32 a, mf_f32 b, mf_f32 c, mf_f32 d, mf_f32 e) {
  return mf_cubic_f32(x, a, b, c, mf_fma_f32(e, x, d));
}

MF_FN mf_f32 mf_paired_quartic_f32(mf_f32 x, mf_f32 a, mf_f32 b, mf_f32 c, mf_f32 d, mf_f32 e) {
  mf_f32 square = x * x;
  return mf_fma_f32(mf_fma_f32(e, square, mf_fma_f32(d, x, c)), square, mf_fma_f32(b, x, a));
}

MF_FN mf_f64 mf_wide_quartic_f32(mf_f64 x, mf_f64 a, mf_f64 b, mf_f64 c, mf_f64 d, mf_f64 e) {
  mf_f64 square = x * x;
  return mf_fma_f64(mf_fma_f64(e, square, mf_fma_f64(d, x, c)), square, mf_fma_f64(b, x, a));
}

// Exponentials: x = n ln 2 + r. Adding MF_ROUNDER_F32 rounds to a whole n, and leaves n in the lowest bits.
#define MF_ROUNDER_F32 0x1.8p23f

// e^r - 1 for |r| <= ln 2 / 2
MF_FN mf_f32 mf_expm1_reduced_f32(mf_f32 r) {
  mf_f32 tail = mf_paired_quartic_f32(r, 0.49999997f, 0.16666543f, 0.041667506f, 0.008366539f, 0.0013864206f);
  return mf_fma_f32(tail, r * r, r);
}

// e^r 2^n, from MF_ROUNDER_F32 + 254 + n. Two factors reach subnormals and infinity. At n = -254 both are
// zero, so the masked scores of a softmax do not take the processor's slow path for underflow.
MF_FN mf_f32 mf_scaled_exp_f32(mf_f32 r, mf_f32 biased) {
  mf_u32 both = mf_bits_f32(biased) << 23, first = both >> 1 & 0x7f800000u;
  mf_f32 scale = mf_from_bits_f32(first);
  return mf_fma_f32(mf_expm1_reduced_f32(r), scale, scale) * mf_from_bits_f32(both - first);
}

// e^x 2^shift for |x| <= 176
MF_FN mf_f32 mf_shifted_exp_f32(mf_f32 x, mf_f32 shift) {
  mf_f32 rounder = MF_ROUNDER_F32 + 254.0f + shift;
  mf_f32 biased = mf_fma_f32(x, MF_LOG2E_F32, rounder), n = biased - rounder;
  return mf_scaled_exp_f32(mf_fma_f32(n, 1.9046542e-9f, mf_fma_f32(n, -MF_LN2_F32, x)), biased);
}

MF_FN mf_f32 mf_exp_f32(mf_f32 x) {
  return mf_shifted_exp_f32(mf_at_most_f32(mf_at_least_f32(x, -176.0f), 176.0f), 0.0f);
}

MF_FN mf_f32 mf_exp2_f32(mf_f32 x) {
  x = mf_at_most_f32(mf_at_least_f32(x, -254.0f), 254.0f);
  mf_f32 biased = x + (MF_ROUNDER_F32 + 254.0f), n = biased - (MF_ROUNDER_F32 + 254.0f);
  return mf_scaled_exp_f32((x - n) * MF_LN2_F32, biased);
}

MF_FN mf_f32 mf_expm1_f32(mf_f32 x) {
  mf_f32 bounded = mf_at_most_f32(mf_at_least_f32(x, -20.0f), 89.0f);
  mf_f32 biased = mf_fma_f32(bounded, MF_LOG2E_F32, MF_ROUNDER_F32 + 126.0f);
  mf_f32 n = biased - (MF_ROUNDER_F32 + 126.0f);
  mf_f32 r = mf_fma_f32(n, 1.9046542e-9f, mf_fma_f32(n, -MF_LN2_F32, bounded));
  mf_f32 half_scale = mf_from_bits_f32(mf_bits_f32(biased) << 23); // 2^n itself may overflow
  mf_f32 half = mf_fma_f32(mf_expm1_reduced_f32(r), half_scale, half_scale - 0.5f);
  return mf_choose_f32(mf_abs_f32(x) < 0x1p-25f, x, half + half);
}

// 1 - e^x for -87 <= x <= 0. The result nears 1 as n grows, so one part of ln 2 is enough.
MF_FN mf_f32 mf_one_minus_exp_f32(mf_f32 x) {
  mf_f32 biased = mf_fma_f32(x, MF_LOG2E_F32, MF_ROUNDER_F32 + 127.0f);
  mf_f32 r = mf_fma_f32(biased - (MF_ROUNDER_F32 + 127.0f), -MF_LN2_F32, x);
  mf_f32 scale = mf_from_bits_f32(mf_bits_f32(biased) << 23);
  return mf_fma_f32(-mf_expm1_reduced_f32(r), scale, 1.0f - scale);
}

// With x = n ln 2 / 2 + r, this is the formula for tanh of a sum, whose first term has (2^n - 1) / (2^n + 1).
MF_FN mf_f32 mf_tanh_f32(mf_f32 x) {
  x = mf_at_most_f32(mf_at_least_f32(x, -10.0f), 10.0f);
  mf_f32 biased = mf_fma_f32(x, 2 * MF_LOG2E_F32, MF_ROUNDER_F32 + 127.0f);
  mf_f32 r = mf_fma_f32(biased - (MF_ROUNDER_F32 + 127.0f), -MF_LN2_F32 / 2, x);
  mf_f32 t = r * mf_cubic_f32(r * r, 1.0f, -0.33333322f, 0.13331152f, -0.052719817f);
  mf_f32 scale = mf_from_bits_f32(mf_bits_f32(biased) << 23), sum = 1.0f + scale, gap = 1.0f - scale;
  return mf_fma_f32(sum, t, -gap) / mf_fma_f32(-gap, t, sum);
}

MF_FN mf_f32 mf_erf_f32(mf_f32 x) {
  mf_f32 a = mf_at_most_f32(mf_abs_f32(x), 4.0f);
  mf_f32 slope = mf_fma_f32(mf_fma_f32(4.0641364e-05f, a, -0.00038049847f), a * a,
                            mf_fma_f32(0.0012502804f, a, 0.00020782083f));
  slope = mf_paired_quartic_f32(a, 0.12837921f, 0.6366164f, 0.10281498f, -0.019323274f, slope);
  return mf_times_sign_f32(mf_one_minus_exp_f32(mf_fma_f32(-a, slope, -a)), x);
}

MF_FN mf_f32 mf_cosh_f32(mf_f32 x) {
  mf_f32 half = mf_shifted_exp_f32(mf_at_most_f32(mf_abs_f32(x), 176.0f), -1.0f);
  return half + 0.25f / half;
}

MF_FN mf_f32 mf_sinh_f32(mf_f32 x) {
  mf_f32 a = mf_abs_f32(x), z = a * a, half = mf_shifted_exp_f32(mf_at_most_f32(a, 176.0f), -1.0f);
  mf_f32 series = mf_fma_f32(mf_cubic_f32(z, 0.0f, 0.16666716f, 0.008330274f, 0.00020372833f), a, a);
  return mf_times_sign_f32(mf_choose_f32(a < 1.0f, series, half - 0.25f / half), x);
}

// Logarithms: x = 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
typedef struct {
  mf_f32 exponent, fraction;
} mf_split_f32;

MF_FN mf_split_f32 mf_split_normal_f32(mf_u32 bits) {
  mf_u32 offset = bits - 0x3f3504f3u;
  mf_split_f32 split = {(mf_f32)((mf_i32)offset >> 23),
                        mf_from_bits_f32((offset & 0x007fffffu) + 0x3f3504f3u) - 1.0f};
  return split;
}

// For zero, infinity, NaN or a negative x, the exponent is the logarithm itself and the fraction is finite.
MF_FN mf_split_f32 mf_split_for_log_f32(mf_f32 x) {
  mf_i32 bits = (mf_i32)mf_bits_f32(x);
  // Converting the bits of a subnormal normalises it without any arithmetic on subnormals.
  mf_split_f32 split =
      mf_split_normal_f32(bits < 0x00800000 ? mf_bits_f32((mf_f32)bits) - (149u << 23) : (mf_u32)bits);
  mf_f32 exponent = mf_choose_f32(x < MF_INFINITY_F32, split.exponent, x);
  exponent = mf_choose_f32(x == 0.0f, -MF_INFINITY_F32, exponent);
  split.exponent = mf_from_bits_f32(mf_bits_f32(exponent) | (x < 0.0f ? ~0u : 0u));
  return split;
}

MF_FN mf_f32 mf_log1p_reduced_f32(mf_f32 f) {
  mf_f32 tail =
      mf_fma_f32(mf_fma_f32(0.08739128f, f, -0.1431085f), f * f, mf_fma_f32(0.14917663f, f, -0.16569918f));
  tail = mf_paired_quartic_f32(f, -0.4999999f, 0.3333395f, -0.25001788f, 0.19962056f, tail);
  return mf_fma_f32(tail, f * f, f);
}

MF_FN mf_f32 mf_log_f32(mf_f32 x) {
  mf_split_f32 split = mf_split_for_log_f32(x);
  return mf_fma_f32(split.exponent, MF_LN2_F32, mf_log1p_reduced_f32(split.fraction));
}

MF_FN mf_f32 mf_log2_f32(mf_f32 x) {
  mf_split_f32 split = mf_split_for_log_f32(x);
  return mf_fma_f32(mf_log1p_reduced_f32(split.fraction), MF_LOG2E_F32, split.exponent);
}

// Both parts of log10(2) are positive, so that an infinite exponent stays infinite.
MF_FN mf_f32 mf_log10_f32(mf_f32 x) {
  mf_split_f32 split = mf_split_for_log_f32(x);
  mf_f32 low = mf_fma_f32(mf_log1p_reduced_f32(split.fraction), 0.4342945f, split.exponent * 1.5481334e-8f);
  return mf_fma_f32(split.exponent, 0.30102998f, low);
}

MF_FN mf_f32 mf_log1p_f32(mf_f32 x) {
  mf_f32 sum = 1.0f + x, lost = (x - (sum - 1.0f)) / sum;
  return mf_copysign_f32(mf_log_f32(sum) + mf_choose_f32(lost == lost, lost, 0.0f), x);
}

// Powers work in f64, whose spare bits absorb the factor y and make every representable power exact.
MF_FN mf_f64 mf_wide_log2_f32(mf_split_f32 split) {
  mf_f64 f = split.fraction, s = f / (2.0 + f);
  mf_f64 slope = mf_wide_quartic_f32(s * s, 2.885390081790086, 0.9617966733423267, 0.5770835848450915,
                                     0.41167272691719364, 0.3407299503925582);
  return mf_fma_f64(slope, s, split.exponent);
}

// For |power| <= 1000
MF_FN mf_f32 mf_wide_exp2_f32(mf_f64 power) {
  mf_f64 biased = power + (0x1.8p52 + 1023.0), r = power - (biased - (0x1.8p52 + 1023.0));
  mf_f64 scale = mf_from_bits_f64(mf_bits_f64(biased) << 52);
  mf_f64 tail = mf_wide_quartic_f32(r, 0.24022647913365017, 0.05550332465630408, 0.00961843736845866,
                                    0.0013398876111817921, 0.00015353362409124003);
  return (mf_f32)mf_fma_f64(mf_fma_f64(tail, r, 0.6931472028587321), r * scale, scale);
}

MF_FN mf_boolean mf_is_usual_pow_f32(mf_f32 x, mf_f32 y) {
  mf_f32 most = mf_abs_f32(mf_split_normal_f32(mf_bits_f32(x)).exponent) + 0.5f;
  return (x >= 0x1p-126f) & (x < MF_INFINITY_F32) & (int)(most * mf_abs_f32(y) < 1000.0f);
}

MF_FN mf_f32 mf_usual_pow_f32(mf_f32 x, mf_f32 y) {
  return mf_wide_exp2_f32(mf_wide_log2_f32(mf_split_normal_f32(mf_bits_f32(x))) * y);
}

MF_FN mf_f32 mf_pow_f32(mf_f32 x, mf_f32 y) {
  mf_f32 a = mf_abs_f32(x);
  mf_f64 power = mf_wide_log2_f32(mf_split_for_log_f32(a)) * y;
  mf_f64 highest = MF_UNFOLDED(200.0), lowest = MF_UNFOLDED(-200.0);
  power = mf_choose_f64(highest < power, highest, power);
  mf_f32 result = mf_wide_exp2_f32(mf_choose_f64(lowest > power, lowest, power));
  result = mf_choose_f32((a == 1.0f) | (y == 0.0f), 1.0f, result);
  mf_boolean odd = mf_abs_f32(mf_fma_f32(mf_round_f32(0.5f * y), -2.0f, y)) == 1.0f;
  mf_boolean fractional = mf_round_f32(y) != y;
  mf_boolean undefined = fractional & (x < 0.0f) & (a < MF_INFINITY_F32);
  return mf_choose_f32(undefined, MF_NAN_F32, mf_times_sign_f32(result, mf_choose_f32(odd, x, 0.0f)));
}

// Trigonometry: |x| = n pi/2 + angle, with |angle| < 0.793.
typedef struct {
  mf_f32 angle;
  mf_u32 quadrant; // n in the lowest bits
} mf_turns_f32;

MF_FN mf_boolean mf_is_near_f32(mf_f32 x) { return mf_abs_f32(x) < 0x1p17f; }

// The first step is exact.
MF_FN mf_turns_f32 mf_near_turns_f32(mf_f32 x) {
  mf_f32 a = mf_abs_f32(x), biased = mf_fma_f32(a, 0.63661975f, MF_ROUNDER_F32), n = biased - MF_ROUNDER_F32;
  mf_f32 angle = mf_fma_f32(n, 0x1.777a5cp-25f, mf_fma_f32(n, -0x1.921fb6p+0f, a));
  mf_turns_f32 turns = {mf_fma_f32(n, 0x1.ee59dap-50f, angle), mf_bits_f32(biased)};
  return turns;
}

// Compares bits, or the compiler would compare in f32 and then spend shuffles on widening the masks.
MF_FN mf_f64 mf_by_magnitude_f32(mf_f64 a, mf_f64 from_0, mf_f64 from_50, mf_f64 from_77, mf_f64 from_103) {
  mf_i64 bits = (mf_i64)mf_bits_f64(a);
  mf_f64 lower = mf_choose_f64(bits < (1023ll + 50) << 52, from_0, from_50);
  mf_f64 upper = mf_choose_f64(bits < (1023ll + 103) << 52, from_77, from_103);
  return mf_choose_f64(bits < (1023ll + 77) << 52, lower, upper);
}

// For a large x the leading bits of 1/pi only add whole turns. Without them, two f64 parts cover every f32.
MF_FN mf_turns_f32 mf_far_turns_f32(mf_f32 x) {
  mf_f64 a = mf_abs_f32(x);
  mf_f64 high = mf_by_magnitude_f32(a, 0x1.45f306dc9c883p-2, -0x1.1b1bbead603d9p-29, 0x1.4a7f09d5f47d5p-55,
                                    -0x1.505c1596447e5p-82);
  mf_f64 low = mf_by_magnitude_f32(a, -0x1.6b01ec5417056p-56, 0x1.5f47d4d377037p-83, -0x1.6447e493ad4cep-110,
                                   0x1.b14acc9e21c82p-136);
  mf_f64 biased = mf_fma_f64(a, high, 0x1.8p52);
  mf_f64 halves = mf_fma_f64(a, low, mf_fma_f64(a, high, 0x1.8p52 - biased));
  mf_f64 rounded = mf_fma_f64(halves, 2.0, 0x1.8p52);
  mf_turns_f32 turns = {(mf_f32)(mf_fma_f64(halves, 2.0, 0x1.8p52 - rounded) * 1.5707963267948966),
                        (mf_u32)(2 * mf_bits_f64(biased) + mf_bits_f64(rounded))};
  return turns;
}

MF_FN mf_turns_f32 mf_any_turns_f32(mf_f32 x) {
  mf_turns_f32 near = mf_near_turns_f32(x), far = mf_far_turns_f32(x);
  mf_turns_f32 turns = {mf_choose_f32(mf_is_near_f32(x), near.angle, far.angle),
                        mf_is_near_f32(x) ? near.quadrant : far.quadrant};
  return turns;
}

MF_FN mf_f32 mf_sin_reduced_f32(mf_f32 r) {
  mf_f32 z = r * r;
  return mf_fma_f32(mf_fma_f32(mf_fma_f32(-0.00019508251f, z, 0.008332108f), z, -0.16666654f), r * z, r);
}

MF_FN mf_f32 mf_cos_reduced_f32(mf_f32 r) {
  return mf_quartic_f32(r * r, 1.0f, -0.5f, 0.04166664f, -0.001388715f, 2.4415842e-05f);
}

// sin(|x| + ahead pi/2), times the sign of `sign`
MF_FN mf_f32 mf_sin_ahead_f32(mf_turns_f32 turns, mf_u32 ahead, mf_f32 sign) {
  mf_u32 quadrant = turns.quadrant + ahead;
  mf_f32 value = mf_choose_f32((mf_i32)(quadrant << 31) < 0, mf_cos_reduced_f32(turns.angle),
                               mf_sin_reduced_f32(turns.angle));
  return mf_times_sign_f32(value, mf_from_bits_f32(quadrant << 30 ^ mf_bits_f32(sign)));
}

MF_FN mf_f32 mf_tan_of_turns_f32(mf_turns_f32 turns, mf_f32 sign) {
  mf_f32 r = turns.angle, z = r * r;
  mf_f32 tail = mf_paired_quartic_f32(z, 0.33333132f, 0.13339467f, 0.053355034f, 0.024633583f,
                                      mf_fma_f32(0.009582622f, z, 0.0027899093f));
  mf_f32 tangent = mf_fma_f32(tail, r * z, r);
  return mf_times_sign_f32(mf_choose_f32((mf_i32)(turns.quadrant << 31) < 0, -1.0f / tangent, tangent), sign);
}

MF_FN mf_f32 mf_sin_f32(mf_f32 x) { return mf_sin_ahead_f32(mf_any_turns_f32(x), 0, x); }
MF_FN mf_f32 mf_cos_f32(mf_f32 x) { return mf_sin_ahead_f32(mf_any_turns_f32(x), 1, 0.0f); }
MF_FN mf_f32 mf_tan_f32(mf_f32 x) { return mf_tan_of_turns_f32(mf_any_turns_f32(x), x); }

MF_FN mf_boolean mf_is_usual_sin_f32(mf_f32 x) { return mf_is_near_f32(x); }
MF_FN mf_boolean mf_is_usual_cos_f32(mf_f32 x) { return mf_is_near_f32(x); }
MF_FN mf_boolean mf_is_usual_tan_f32(mf_f32 x) { return mf_is_near_f32(x); }
MF_FN mf_f32 mf_usual_sin_f32(mf_f32 x) { return mf_sin_ahead_f32(mf_near_turns_f32(x), 0, x); }
MF_FN mf_f32 mf_usual_cos_f32(mf_f32 x) { return mf_sin_ahead_f32(mf_near_turns_f32(x), 1, 0.0f); }
MF_FN mf_f32 mf_usual_tan_f32(mf_f32 x) { return mf_tan_of_turns_f32(mf_near_turns_f32(x), x); }

// quarters pi/2 + s + s tail
MF_FN mf_f32 mf_angle_f32(mf_f32 quarters, mf_f32 s, mf_f32 tail) {
  return mf_fma_f32(quarters, 1.5707964f, s) + mf_fma_f32(s, tail, quarters * -4.371139e-8f);
}

// quarters pi/2 + factor asin(s), where s is |x| up to 1/2 and sqrt((1 - |x|) / 2) beyond
MF_FN mf_f32 mf_arcsine_f32(mf_f32 x, mf_f32 quarters, mf_f32 factor) {
  mf_f32 a = mf_abs_f32(x), z = mf_choose_f32(a > 0.5f, mf_fma_f32(a, -0.5f, 0.5f), a * a);
  mf_f32 tail = z * mf_quartic_f32(z, 0.16666752f, 0.0749531f, 0.045469023f, 0.024185468f, 0.042157095f);
  return mf_angle_f32(quarters, factor * mf_choose_f32(a > 0.5f, mf_sqrt_f32(z), a), tail);
}

MF_FN mf_f32 mf_asin_f32(mf_f32 x) {
  mf_boolean outer = mf_abs_f32(x) > 0.5f;
  return mf_times_sign_f32(
      mf_arcsine_f32(x, mf_choose_f32(outer, 1.0f, 0.0f), mf_choose_f32(outer, -2.0f, 1.0f)), x);
}

MF_FN mf_f32 mf_acos_f32(mf_f32 x) {
  mf_boolean outer = mf_abs_f32(x) > 0.5f;
  mf_f32 quarters = mf_choose_f32(outer, mf_choose_f32(x < 0.0f, 2.0f, 0.0f), 1.0f);
  return mf_arcsine_f32(x, quarters, mf_times_sign_f32(mf_choose_f32(outer, 2.0f, -1.0f), x));
}

// quarters pi/2 + atan(s) for |s| <= 1
MF_FN mf_f32 mf_arctangent_f32(mf_f32 quarters, mf_f32 s) {
  mf_f32 z = s * s;
  return mf_angle_f32(
      quarters, s,
      z * mf_quartic_f32(z, -0.33333153f, 0.19993769f, -0.14211024f, 0.10665893f,
                         mf_cubic_f32(z, -0.075519934f, 0.043209426f, -0.01636652f, 0.0029203598f)));
}

MF_FN mf_f32 mf_atan_f32(mf_f32 x) {
  mf_f32 a = mf_abs_f32(x), s = mf_choose_f32(a > 1.0f, -1.0f / a, a);
  return mf_times_sign_f32(mf_arctangent_f32(mf_choose_f32(a > 1.0f, 1.0f, 0.0f), s), x);
}

MF_FN mf_f32 mf_atan2_f32(mf_f32 y, mf_f32 x) {
  mf_f32 rise = mf_abs_f32(y), run = mf_abs_f32(x);
  mf_boolean steep = rise > run;
  mf_f32 s = mf_choose_f32(steep, -run, rise) / mf_choose_f32(steep, rise, run);
  s = mf_choose_f32(rise == run, mf_choose_f32(run == 0.0f, 0.0f, 1.0f), s); // 0/0 and inf/inf
  mf_f32 quarters = mf_choose_f32(steep, 1.0f, 1.0f - mf_times_sign_f32(1.0f, x));
  return mf_copysign_f32(mf_arctangent_f32(quarters, mf_times_sign_f32(s, x)), y);
}

MF_FN mf_f32 mf_rsqrt_f32(mf_f32 x) { return 1.0f / mf_sqrt_f32(x); }

MF_FN mf_f32 mf_hypot_f32(mf_f32 x, mf_f32 y) {
  mf_boolean x_infinite = mf_abs_f32(x) == MF_INFINITY_F32, y_infinite = mf_abs_f32(y) == MF_INFINITY_F32;
  return mf_choose_f32(x_infinite | y_infinite, MF_INFINITY_F32,
                       (mf_f32)mf_sqrt_f64(mf_fma_f64(x, x, (mf_f64)y * y)));
}

#endif
