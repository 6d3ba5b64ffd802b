// Elementary functions of f64, branch-free so that loops over them vectorise. Follows base.h.
// Special values are C99's. shortcuts.h explains the `usual` functions.
// scripts/fit-math.py derives the coefficients.
// AVX2 can neither convert 64-bit integers nor shift them arithmetically, so neither appears here.
#ifndef MF_KERNELS_MATH_F64_H
#define MF_KERNELS_MATH_F64_H

#define MF_INFINITY_F64 mf_from_bits_f64(0x7ffull << 52)
#define MF_NAN_F64 mf_from_bits_f64(0xfffull << 51)
#define MF_LN2_F64 0.6931471805599453
#define MF_LN2_LOW_F64 2.3190468138462996e-17
#define MF_LOG2E_F64 1.4426950408889634
#define MF_HALF_PI_F64 1.5707963267948966
#define MF_HALF_PI_LOW_F64 6.123233995736766e-17
// Adding this rounds to a whole number, and leaves that number in the lowest bits.
#define MF_ROUNDER_F64 0x1.8p52

// Both let a NaN through.
MF_FN mf_f64 mf_at_most_f64(mf_f64 x, mf_f64 limit) {
  return mf_choose_f64(MF_UNFOLDED(limit) < x, MF_UNFOLDED(limit), x);
}
MF_FN mf_f64 mf_at_least_f64(mf_f64 x, mf_f64 limit) {
  return mf_choose_f64(MF_UNFOLDED(limit) > x, MF_UNFOLDED(limit), x);
}

MF_FN mf_f64 mf_times_sign_f64(mf_f64 x, mf_f64 sign) {
  return mf_from_bits_f64(mf_bits_f64(x) ^ (mf_bits_f64(sign) & 1ull << 63));
}

// Polynomials, lowest power first. A longer one nests in the last coefficient, which waits for few steps.
MF_FN mf_f64 mf_quadratic_f64(mf_f64 x, mf_f64 a, mf_f64 b, mf_f64 c) {
  return mf_fma_f64(c, x * x, mf_fma_f64(b, x, a));
}

MF_FN mf_f64 mf_quartic_f64(mf_f64 x, mf_f64 a, mf_f64 b, mf_f64 c, mf_f64 d, mf_f64 e) {
  return mf_quadratic_f64(x, a, b, mf_quadratic_f64(x, c, d, e));
}

// The unevaluated sum high + low.
typedef struct {
  mf_f64 high, low;
} mf_pair_f64;

// Exact when |a| >= |b|, or when a is a multiple of b's last place.
MF_FN mf_pair_f64 mf_exact_sum_f64(mf_f64 a, mf_f64 b) {
  mf_pair_f64 sum = {a + b, (a - (a + b)) + b};
  return sum;
}

MF_FN mf_pair_f64 mf_exact_product_f64(mf_f64 a, mf_f64 b) {
  mf_pair_f64 product = {a * b, mf_fma_f64(a, b, -(a * b))};
  return product;
}

// Exponentials: x = n ln 2 + r. This is (e^r - 1 - r) / r^2 for |r| <= ln 2 / 2.
MF_FN mf_f64 mf_expm1_tail_f64(mf_f64 r) {
  return mf_quartic_f64(r, 0.5000000000000006, 0.16666666666666607, 0.04166666666657379, 0.00833333333337719,
                        mf_quartic_f64(r, 0.0013888888932314688, 0.00019841269746937612, 2.48015045211995e-05,
                                       2.7557381791817456e-06,
                                       mf_fma_f64(2.5062128995122018e-08, r, 2.762629930085617e-07)));
}

MF_FN mf_f64 mf_exp_reduced_f64(mf_f64 r) {
  return mf_fma_f64(mf_fma_f64(mf_expm1_tail_f64(r), r, 1.0), r, 1.0);
}

// x 2^n, from MF_ROUNDER_F64 + 2046 + n. Two factors reach subnormals and infinity. At n = -2046 both are
// zero, so the masked scores of a softmax do not take the processor's slow path for underflow.
MF_FN mf_f64 mf_scale_f64(mf_f64 x, mf_f64 biased) {
  mf_u64 both = mf_bits_f64(biased) << 52, first = both >> 1 & 0x7ffull << 52;
  return x * mf_from_bits_f64(first) * mf_from_bits_f64(both - first);
}

// e^x 2^shift for |x| <= 1418
MF_FN mf_f64 mf_shifted_exp_f64(mf_f64 x, mf_f64 shift) {
  mf_f64 rounder = MF_ROUNDER_F64 + 2046.0 + shift;
  mf_f64 biased = mf_fma_f64(x, MF_LOG2E_F64, rounder), n = biased - rounder;
  return mf_scale_f64(mf_exp_reduced_f64(mf_fma_f64(n, -MF_LN2_LOW_F64, mf_fma_f64(n, -MF_LN2_F64, x))),
                      biased);
}

MF_FN mf_f64 mf_exp_f64(mf_f64 x) {
  return mf_shifted_exp_f64(mf_at_most_f64(mf_at_least_f64(x, -1418.0), 1418.0), 0.0);
}

MF_FN mf_f64 mf_exp2_f64(mf_f64 x) {
  x = mf_at_most_f64(mf_at_least_f64(x, -2046.0), 2046.0);
  mf_f64 biased = x + (MF_ROUNDER_F64 + 2046.0), n = biased - (MF_ROUNDER_F64 + 2046.0);
  return mf_scale_f64(mf_exp_reduced_f64((x - n) * MF_LN2_F64), biased);
}

MF_FN mf_f64 mf_expm1_f64(mf_f64 x) {
  mf_f64 bounded = mf_at_most_f64(mf_at_least_f64(x, -40.0), 710.0);
  mf_f64 biased = mf_fma_f64(bounded, MF_LOG2E_F64, MF_ROUNDER_F64 + 1022.0);
  mf_f64 n = biased - (MF_ROUNDER_F64 + 1022.0);
  mf_f64 r = mf_fma_f64(n, -MF_LN2_LOW_F64, mf_fma_f64(n, -MF_LN2_F64, bounded));
  mf_f64 half_scale = mf_from_bits_f64(mf_bits_f64(biased) << 52); // 2^n itself may overflow
  mf_f64 half = mf_fma_f64(mf_fma_f64(mf_expm1_tail_f64(r), r * r, r), half_scale, half_scale - 0.5);
  return mf_choose_f64(mf_abs_f64(x) < 0x1p-54, x, half + half);
}

// 1 - e^x for -708 <= x <= 0. The result nears 1 as n grows, so one part of ln 2 is enough.
MF_FN mf_f64 mf_one_minus_exp_f64(mf_f64 x) {
  mf_f64 biased = mf_fma_f64(x, MF_LOG2E_F64, MF_ROUNDER_F64 + 1023.0);
  mf_f64 r = mf_fma_f64(biased - (MF_ROUNDER_F64 + 1023.0), -MF_LN2_F64, x);
  mf_f64 scale = mf_from_bits_f64(mf_bits_f64(biased) << 52);
  return mf_fma_f64(-mf_fma_f64(mf_expm1_tail_f64(r), r * r, r), scale, 1.0 - scale);
}

// With x = n ln 2 / 2 + r, this is the formula for tanh of a sum, whose first term has (2^n - 1) / (2^n + 1).
MF_FN mf_f64 mf_tanh_f64(mf_f64 x) {
  x = mf_at_most_f64(mf_at_least_f64(x, -20.0), 20.0);
  mf_f64 biased = mf_fma_f64(x, 2 * MF_LOG2E_F64, MF_ROUNDER_F64 + 1023.0);
  mf_f64 r = mf_fma_f64(biased - (MF_ROUNDER_F64 + 1023.0), -MF_LN2_F64 / 2, x), z = r * r;
  mf_f64 tail = mf_quartic_f64(z, -0.33333333333332477, 0.1333333333277964, -0.05396825277535383,
                               0.0218693702398541, mf_fma_f64(0.0034446524234375, z, -0.008857293380022186));
  mf_f64 t = r * mf_fma_f64(tail, z, 1.0);
  mf_f64 scale = mf_from_bits_f64(mf_bits_f64(biased) << 52), sum = 1.0 + scale, gap = 1.0 - scale;
  return mf_fma_f64(sum, t, -gap) / mf_fma_f64(-gap, t, sum);
}

MF_FN mf_f64 mf_erf_f64(mf_f64 x) {
  mf_f64 a = mf_at_most_f64(mf_abs_f64(x), 6.0);
  mf_f64 slope = mf_quadratic_f64(a, 8.73586468587608e-12, -4.76264573637532e-13, 1.181892971214478e-14);
  slope = mf_quartic_f64(a, 7.818165918390282e-09, -3.1612141367347065e-09, 6.824797262177644e-10,
                         -9.565509631215237e-11, slope);
  slope = mf_quartic_f64(a, -2.428639340830277e-06, 8.530245215282644e-07, -1.7376747922038674e-07,
                         8.24941202151525e-09, slope);
  slope = mf_quartic_f64(a, 6.42908185066247e-05, -2.9324836132184644e-05, 2.7974634691307576e-06,
                         3.5631498943940513e-06, slope);
  slope = mf_quartic_f64(a, -0.00020919522498145387, 0.001696210497973564, -0.0005901466825786708,
                         2.5954828345653943e-05, slope);
  slope = mf_quartic_f64(a, 0.1283791670955125, 0.6366197723676106, 0.10277260330009418,
                         -0.019128446963627112, slope);
  return mf_times_sign_f64(mf_one_minus_exp_f64(mf_fma_f64(-a, slope, -a)), x);
}

MF_FN mf_f64 mf_cosh_f64(mf_f64 x) {
  mf_f64 half = mf_shifted_exp_f64(mf_at_most_f64(mf_abs_f64(x), 1418.0), -1.0);
  return half + 0.25 / half;
}

MF_FN mf_f64 mf_sinh_f64(mf_f64 x) {
  mf_f64 a = mf_abs_f64(x), z = a * a, half = mf_shifted_exp_f64(mf_at_most_f64(a, 1418.0), -1.0);
  mf_f64 tail = mf_quadratic_f64(z, 2.505213198261189e-08, 1.605657120071394e-10, 7.779533960084143e-13);
  tail = mf_quartic_f64(z, 0.16666666666666669, 0.008333333333332903, 0.0001984126984160477,
                        2.7557319101733047e-06, tail);
  return mf_times_sign_f64(mf_choose_f64(a < 1.0, mf_fma_f64(tail, a * z, a), half - 0.25 / half), x);
}

// Logarithms: x = 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
typedef struct {
  mf_f64 exponent, fraction;
} mf_split_f64;

// For zero, infinity, NaN or a negative x, the exponent is the logarithm itself and the fraction is finite.
MF_FN mf_split_f64 mf_split_for_log_f64(mf_f64 x) {
  const mf_u64 root_half = 0x3fe6a09e667f3bcdull;
  mf_u64 normal = x < 0x1p-1022 ? mf_bits_f64(x * 0x1p52) - (52ull << 52) : mf_bits_f64(x);
  mf_u64 offset = normal + ((1ull << 63) - root_half);
  mf_f64 exponent = mf_from_bits_f64(offset >> 52 | mf_bits_f64(0x1p52)) - (0x1p52 + 2048.0);
  exponent = mf_choose_f64(x < MF_INFINITY_F64, exponent, x);
  exponent = mf_choose_f64(x == 0.0, -MF_INFINITY_F64, exponent);
  exponent = mf_from_bits_f64(mf_bits_f64(exponent) | (x < 0.0 ? ~0ull : 0ull));
  mf_split_f64 split = {exponent, mf_from_bits_f64((offset & ~0ull >> 12) + root_half) - 1.0};
  return split;
}

// log(1 + f) = 2 atanh(s), where 2 s = f - s f keeps the rounding of s out of the leading term.
MF_FN mf_f64 mf_log1p_reduced_f64(mf_f64 f) {
  mf_f64 s = f / (2.0 + f), z = s * s;
  mf_f64 tail = mf_quadratic_f64(z, 0.18183562134177722, 0.15314103403969645, 0.1479544954459698);
  tail =
      mf_quartic_f64(z, 0.6666666666666734, 0.3999999999941699, 0.285714287419162, 0.22222198618170183, tail);
  return mf_fma_f64(s, mf_fma_f64(tail, z, -f), f);
}

MF_FN mf_f64 mf_log_f64(mf_f64 x) {
  mf_split_f64 split = mf_split_for_log_f64(x);
  mf_f64 low = mf_fma_f64(split.exponent, MF_LN2_LOW_F64, mf_log1p_reduced_f64(split.fraction));
  return mf_fma_f64(split.exponent, MF_LN2_F64, low);
}

MF_FN mf_f64 mf_log2_f64(mf_f64 x) {
  mf_split_f64 split = mf_split_for_log_f64(x);
  return mf_fma_f64(mf_log1p_reduced_f64(split.fraction), MF_LOG2E_F64, split.exponent);
}

// Both parts of log10(2) are positive, so that an infinite exponent stays infinite.
MF_FN mf_f64 mf_log10_f64(mf_f64 x) {
  mf_split_f64 split = mf_split_for_log_f64(x);
  mf_f64 low = mf_fma_f64(mf_log1p_reduced_f64(split.fraction), 0.4342944819032518,
                          split.exponent * 5.270742310347266e-17);
  return mf_fma_f64(split.exponent, 0.30102999566398114, low);
}

MF_FN mf_f64 mf_log1p_f64(mf_f64 x) {
  mf_f64 sum = 1.0 + x, lost = (x - (sum - 1.0)) / sum;
  return mf_copysign_f64(mf_log_f64(sum) + mf_choose_f64(lost == lost, lost, 0.0), x);
}

// The logarithm to about 64 bits, as 2 s + 2/3 s^3 + s^5 tail. Where it is not finite, the low part is NaN.
MF_FN mf_pair_f64 mf_log_pair_f64(mf_f64 x) {
  mf_split_f64 split = mf_split_for_log_f64(x);
  mf_f64 f = split.fraction, inverse = 1.0 / (2.0 + f), s = f * inverse;
  mf_f64 s_low = mf_fma_f64(-s, f, mf_fma_f64(s, -2.0, f)) * inverse;
  mf_pair_f64 square = mf_exact_product_f64(s, s), cube = mf_exact_product_f64(square.high, s);
  mf_f64 z = square.high;
  mf_f64 tail = mf_quadratic_f64(z, 0.15386755599774538, 0.1325685688010694, 0.1319597612943643);
  tail = mf_quartic_f64(z, 0.4000000000000225, 0.285714285701022, 0.22222222519467424, 0.18181784405840426,
                        tail);
  mf_pair_f64 third = mf_exact_product_f64(cube.high, 2.0 / 3.0);
  mf_pair_f64 whole = mf_exact_product_f64(split.exponent, MF_LN2_F64);
  mf_pair_f64 linear = mf_exact_sum_f64(whole.high, s + s), cubic = mf_exact_sum_f64(linear.high, third.high);
  mf_f64 low = mf_fma_f64(split.exponent, MF_LN2_LOW_F64, whole.low) + (linear.low + cubic.low);
  low += mf_fma_f64(mf_fma_f64(square.low, s, cube.low), 2.0 / 3.0, third.low);
  low = mf_fma_f64(s_low, mf_fma_f64(mf_fma_f64(z, z, z), 2.0, 2.0), low);
  low = mf_fma_f64(cube.high, mf_fma_f64(tail, z, 3.700743415417188e-17), low);
  mf_pair_f64 sum = mf_exact_sum_f64(cubic.high, low);
  sum.high = mf_choose_f64(low == low, sum.high, split.exponent);
  return sum;
}

// Rounds only once at full size, which makes representable powers exact.
MF_FN mf_f64 mf_exp_pair_f64(mf_f64 high, mf_f64 low) {
  mf_f64 bounded = mf_at_most_f64(mf_at_least_f64(high, -1418.0), 1418.0);
  mf_f64 biased = mf_fma_f64(bounded, MF_LOG2E_F64, MF_ROUNDER_F64 + 2046.0);
  mf_f64 n = biased - (MF_ROUNDER_F64 + 2046.0);
  low = mf_fma_f64(n, -MF_LN2_LOW_F64, mf_choose_f64(bounded == high, low, 0.0));
  mf_f64 r_high = mf_fma_f64(n, -MF_LN2_F64, bounded), r = r_high + low;
  mf_pair_f64 linear = mf_exact_sum_f64(1.0, r_high);
  return mf_scale_f64(linear.high + mf_fma_f64(mf_expm1_tail_f64(r), r * r, linear.low + low), biased);
}

MF_FN mf_f64 mf_pow_f64(mf_f64 x, mf_f64 y) {
  mf_f64 a = mf_abs_f64(x);
  mf_pair_f64 logarithm = mf_log_pair_f64(a), power = mf_exact_product_f64(logarithm.high, y);
  mf_f64 result = mf_exp_pair_f64(power.high, mf_fma_f64(logarithm.low, y, power.low));
  result = mf_choose_f64((a == 1.0) | (y == 0.0), 1.0, result);
  mf_boolean odd = mf_abs_f64(mf_fma_f64(mf_round_f64(0.5 * y), -2.0, y)) == 1.0;
  mf_boolean fractional = mf_round_f64(y) != y;
  mf_boolean undefined = fractional & (x < 0.0) & (a < MF_INFINITY_F64);
  return mf_choose_f64(undefined, MF_NAN_F64, mf_times_sign_f64(result, mf_choose_f64(odd, x, 0.0)));
}

// Trigonometry: |x| = n pi/2 + high + low, with |high| <= pi/4.
typedef struct {
  mf_f64 high, low;
  mf_u64 quadrant; // n in the lowest bits
} mf_turns_f64;

MF_FN mf_boolean mf_is_near_f64(mf_f64 x) { return mf_abs_f64(x) < 0x1p30; }

// Only the last of pi/2's three parts is taken away inexactly.
MF_FN mf_turns_f64 mf_near_turns_f64(mf_f64 x) {
  mf_f64 a = mf_abs_f64(x), biased = mf_fma_f64(a, 0.6366197723675814, MF_ROUNDER_F64);
  mf_f64 n = biased - MF_ROUNDER_F64;
  mf_pair_f64 second = mf_exact_product_f64(n, -MF_HALF_PI_LOW_F64);
  mf_pair_f64 angle = mf_exact_sum_f64(mf_fma_f64(n, -MF_HALF_PI_F64, a), second.high);
  mf_turns_f64 turns = {angle.high, angle.low + mf_fma_f64(n, 0x1.f1976b7ed8fbcp-110, second.low),
                        mf_bits_f64(biased)};
  return turns;
}

// Row k is 2^(32 k) 2/pi modulo 4, in four parts: the bits left out only add whole turns.
// clang-format off
MF_TABLE mf_f64 mf_two_over_pi_f64[124] = {
    0x1.45f306dc9c883p-1, -0x1.6b01ec5417056p-55, -0x1.6447e493ad4cep-109, 0x1.e21c820ff28b2p-163,
    -0x1.b1bbead603d8bp+0, 0x1.f47d4d377036ep-54, -0x1.d6a66c3bc6fbep-108, -0x1.ae9c5421443aap-168,
    0x1.fc2757d1f534ep+0, -0x1.1f924eb53361cp-55, -0x1.e37df00d74e2ap-107, -0x1.0a21d4f246dc9p-163,
    0x1.f534ddc0db629p+0, 0x1.664f10e4107fap-54, -0x1.74e2a10a21d4fp-107, -0x1.236e4716f6c8bp-162,
    0x1.b6c52b3278872p-1, 0x1.07f9458eaf7b0p-58, -0x1.0ea79236e4717p-110, 0x1.26e9700324977p-167,
    0x1.3c439041fe516p+0, 0x1.d5ef5de2b0db8p-55, 0x1.2371d2126e970p-107, 0x1.924bba8274648p-166,
    0x1.fe5163abdebbcp+0, 0x1.586dc91b8e90ap-54, -0x1.9168ffcdb688bp-107, 0x1.3a32439fc3bd6p-165,
    -0x1.0a21d4f246dc9p-3, 0x1.d2126e9700328p-59, -0x1.b4457d8b9b78cp-110, -0x1.e214e34ed658cp-168,
    0x1.b7246e3a424ddp+0, 0x1.7003249775050p-55, -0x1.736f180f10a72p-107, 0x1.62534e7dd1047p-161,
    -0x1.bdb22d1ff9b6dp+0, -0x1.15f62e6de3020p-56, 0x1.deb1cb129a73fp-108, -0x1.77dca0ad144bbp-164,
    0x1.924bba8274648p-6, 0x1.cfe1deb1cb12ap-60, -0x1.63045df7282b4p-114, -0x1.44bb7b16638fep-168,
    -0x1.f62e6de301e21p+0, -0x1.38d3b5963045ep-54, 0x1.1afa975da2427p-111, 0x1.338e04d68befdp-165,
    0x1.fc3bd63962535p-1, -0x1.822efb9415a28p-57, -0x1.2edec598e3f65p-110, -0x1.741037d8cdc54p-165,
    0x1.62534e7dd1047p-1, -0x1.0568a25dbd8b4p-55, 0x1.c7026b45f7e41p-108, 0x1.cc8eb1cc1a99dp-163,
    -0x1.177dca0ad144cp+0, 0x1.213a671c09ad2p-54, -0x1.040df633714e3p-107, -0x1.f2b3182d8dee8p-162,
    0x1.2ebb4484e99c7p+0, 0x1.35a2fbf209cc0p-59, 0x1.1d639835339f5p-108, -0x1.8dee81d1081b6p-162,
    0x1.d338e04d68bf0p-1, -0x1.bec66e29c67ccp-56, 0x1.339f49c845f8cp-108, -0x1.081b5f13801dap-162,
    -0x1.4ba081bec66e3p+0, 0x1.8e60d4ce7d272p-54, 0x1.17e2ef7e4a0ecp-110, 0x1.ff897ffde0598p-164,
    0x1.3991d63983534p+0, -0x1.82d8dee81d108p-54, -0x1.b5f13801da001p-110, 0x1.e05980fef2f12p-164,
    0x1.835339f49c846p+0, -0x1.d1081b5f13800p-58, -0x1.da00087e99fc0p-110, -0x1.0d0ee74a5f593p-164,
    0x1.3908bf177bf25p-1, 0x1.d8ffc4bffef00p-59, 0x1.6603fbcbc462dp-110, 0x1.a0a6d1f6d367fp-164,
    -0x1.081b5f13801dap-2, -0x1.0fd33f8087000p-67, 0x1.e2316b414da3fp-109, -0x1.2c98130d834f6p-164,
    -0x1.c00ed00043f4dp-1, 0x1.fde5e2316b400p-61, 0x1.4da3eda6cfd9ep-109, 0x1.3e584dba7a320p-163,
    -0x1.0fd33f8086877p-3, -0x1.d297d64b824b4p-58, 0x1.9fb3c9f2c26ddp-110, 0x1.e8c7ecd3cbfd4p-165,
    -0x1.0d0ee74a5f593p-4, 0x1.f6d367ecf27c8p-60, 0x1.84dba7a31fb35p-111, -0x1.a015d28ad8454p-168,
    -0x1.4beb25c125930p-1, -0x1.30d834f648b0cp-56, 0x1.8fd9a797fa8b6p-110, -0x1.5b08a7028341dp-165,
    -0x1.25930261b069fp-1, 0x1.b74f463f669e4p-56, 0x1.fea2d7527bac8p-108, -0x1.41a0e84c2f8c6p-164,
    -0x1.b069ec9161738p-1, -0x1.32c3402ba5158p-57, -0x1.84538141a0e85p-108, 0x1.e839cfbc52949p-163,
    -0x1.61738132c3403p-1, 0x1.16ba93dd63f60p-55, -0x1.a0e84c2f8c608p-108, -0x1.d6b5b45650128p-162,
    -0x1.61a015d28ad84p+0, -0x1.4e050683a130cp-54, 0x1.ce7de294a4baap-110, -0x1.404a04ee072a3p-164,
    0x1.7527bac7ebe5fp+0, 0x1.7b3d0739f78a8p-56, -0x1.6b68aca025027p-107, -0x1.c0e545ef53f9ap-161,
};
// clang-format on

// An f64 can lie within 2^-61 of a multiple of pi/2, so every step that may cancel is exact.
MF_FN mf_turns_f64 mf_far_turns_f64(mf_f64 x) {
  mf_f64 a = mf_abs_f64(x);
  mf_u64 row = (mf_bits_f64(mf_choose_f64(a > 0x1p52, a, 0x1p52)) - mf_bits_f64(0x1p52)) >> 57;
  mf_f64 scaled = a * mf_from_bits_f64(mf_bits_f64(1.0) - (row << 57)); // whole, unless the row is 0
  mf_f64 first = mf_two_over_pi_f64[4 * row], second = mf_two_over_pi_f64[4 * row + 1];
  mf_f64 third = mf_two_over_pi_f64[4 * row + 2], fourth = mf_two_over_pi_f64[4 * row + 3];
  mf_pair_f64 product = mf_exact_product_f64(scaled, first);
  mf_f64 top = mf_fma_f64(mf_round_f64(0.25 * product.high), -4.0, product.high);
  mf_f64 middle = product.low + scaled * second, bottom = mf_fma_f64(scaled, second, product.low - middle);
  mf_f64 biased = (top + middle) + MF_ROUNDER_F64;
  mf_pair_f64 coarse = mf_exact_sum_f64(top - (biased - MF_ROUNDER_F64), middle);
  mf_pair_f64 fine = mf_exact_sum_f64(coarse.high, coarse.low + bottom);
  mf_pair_f64 extra = mf_exact_product_f64(scaled, third), fraction = mf_exact_sum_f64(fine.high, extra.high);
  mf_f64 rest = mf_fma_f64(scaled, fourth, extra.low) + (fine.low + fraction.low);
  mf_pair_f64 angle = mf_exact_product_f64(fraction.high, MF_HALF_PI_F64);
  mf_f64 low = mf_fma_f64(rest, MF_HALF_PI_F64, mf_fma_f64(fraction.high, MF_HALF_PI_LOW_F64, angle.low));
  mf_turns_f64 turns = {angle.high, low, mf_bits_f64(biased)};
  return turns;
}

MF_FN mf_turns_f64 mf_any_turns_f64(mf_f64 x) {
  mf_turns_f64 near = mf_near_turns_f64(x), far = mf_far_turns_f64(x);
  mf_boolean is_near = mf_is_near_f64(x);
  mf_turns_f64 turns = {mf_choose_f64(is_near, near.high, far.high),
                        mf_choose_f64(is_near, near.low, far.low), is_near ? near.quadrant : far.quadrant};
  return turns;
}

MF_FN mf_f64 mf_sin_reduced_f64(mf_f64 r, mf_f64 low) {
  mf_f64 z = r * r;
  mf_f64 tail = mf_fma_f64(1.589595251658256e-10, z, -2.505074243725569e-08);
  tail = mf_quartic_f64(z, -0.1666666666666663, 0.008333333333321919, -0.0001984126982945917,
                        2.7557313582755968e-06, tail);
  return r + mf_fma_f64(z, mf_fma_f64(tail, r, -0.5 * low), low);
}

MF_FN mf_f64 mf_cos_reduced_f64(mf_f64 r, mf_f64 low) {
  mf_f64 z = r * r;
  mf_f64 tail = mf_quadratic_f64(z, -2.755731394181483e-07, 2.0875671702651458e-09, -1.1357156415802203e-11);
  tail = mf_quartic_f64(z, -0.5, 0.04166666666666658, -0.0013888888888871343, 2.480158728792495e-05, tail);
  return mf_fma_f64(mf_fma_f64(tail, r, -low), r, 1.0);
}

// sin(|x| + ahead pi/2)
MF_FN mf_f64 mf_sin_ahead_f64(mf_turns_f64 turns, mf_u64 ahead) {
  mf_u64 quadrant = turns.quadrant + ahead;
  mf_f64 sine = mf_sin_reduced_f64(turns.high, turns.low), cosine = mf_cos_reduced_f64(turns.high, turns.low);
  return mf_times_sign_f64(mf_choose_f64((mf_i64)(quadrant << 63) < 0, cosine, sine),
                           mf_from_bits_f64(quadrant << 62));
}

MF_FN mf_f64 mf_sin_of_turns_f64(mf_turns_f64 turns, mf_f64 sign) {
  return mf_times_sign_f64(mf_sin_ahead_f64(turns, 0), sign);
}

MF_FN mf_f64 mf_tan_of_turns_f64(mf_turns_f64 turns, mf_f64 sign) {
  return mf_times_sign_f64(mf_sin_ahead_f64(turns, 0) / mf_sin_ahead_f64(turns, 1), sign);
}

MF_FN mf_f64 mf_sin_f64(mf_f64 x) { return mf_sin_of_turns_f64(mf_any_turns_f64(x), x); }
MF_FN mf_f64 mf_cos_f64(mf_f64 x) { return mf_sin_ahead_f64(mf_any_turns_f64(x), 1); }
MF_FN mf_f64 mf_tan_f64(mf_f64 x) { return mf_tan_of_turns_f64(mf_any_turns_f64(x), x); }

MF_FN mf_boolean mf_is_usual_sin_f64(mf_f64 x) { return mf_is_near_f64(x); }
MF_FN mf_boolean mf_is_usual_cos_f64(mf_f64 x) { return mf_is_near_f64(x); }
MF_FN mf_boolean mf_is_usual_tan_f64(mf_f64 x) { return mf_is_near_f64(x); }
MF_FN mf_f64 mf_usual_sin_f64(mf_f64 x) { return mf_sin_of_turns_f64(mf_near_turns_f64(x), x); }
MF_FN mf_f64 mf_usual_cos_f64(mf_f64 x) { return mf_sin_ahead_f64(mf_near_turns_f64(x), 1); }
MF_FN mf_f64 mf_usual_tan_f64(mf_f64 x) { return mf_tan_of_turns_f64(mf_near_turns_f64(x), x); }

// quarters pi/2 + s + s tail
MF_FN mf_f64 mf_angle_f64(mf_f64 quarters, mf_f64 s, mf_f64 tail) {
  return mf_fma_f64(quarters, MF_HALF_PI_F64, s) + mf_fma_f64(s, tail, quarters * MF_HALF_PI_LOW_F64);
}

// quarters pi/2 + factor asin(s), where s is |x| up to 1/2 and sqrt((1 - |x|) / 2) beyond
MF_FN mf_f64 mf_arcsine_f64(mf_f64 x, mf_f64 quarters, mf_f64 factor) {
  mf_f64 a = mf_abs_f64(x), z = mf_choose_f64(a > 0.5, mf_fma_f64(a, -0.5, 0.5), a * a);
  mf_f64 tail = mf_quadratic_f64(z, 0.006527913032619344, 0.019528409638101214,
                                 mf_fma_f64(0.031912383691410307, z, -0.016224446280472843));
  tail = mf_quartic_f64(z, 0.02237175801970961, 0.01735970514324749, 0.013885232352535828,
                        0.012169228732200528, tail);
  tail = mf_quartic_f64(z, 0.16666666666665408, 0.07500000000337095, 0.04464285682827873,
                        0.030381959138560913, tail);
  return mf_angle_f64(quarters, factor * mf_choose_f64(a > 0.5, mf_sqrt_f64(z), a), z * tail);
}

MF_FN mf_f64 mf_asin_f64(mf_f64 x) {
  mf_boolean outer = mf_abs_f64(x) > 0.5;
  return mf_times_sign_f64(mf_arcsine_f64(x, mf_choose_f64(outer, 1.0, 0.0), mf_choose_f64(outer, -2.0, 1.0)),
                           x);
}

MF_FN mf_f64 mf_acos_f64(mf_f64 x) {
  mf_boolean outer = mf_abs_f64(x) > 0.5;
  mf_f64 quarters = mf_choose_f64(outer, mf_choose_f64(x < 0.0, 2.0, 0.0), 1.0);
  return mf_arcsine_f64(x, quarters, mf_times_sign_f64(mf_choose_f64(outer, 2.0, -1.0), x));
}

// quarters pi/2 + atan(s) for |s| <= 1
MF_FN mf_f64 mf_arctangent_f64(mf_f64 quarters, mf_f64 s) {
  mf_f64 z = s * s;
  mf_f64 tail = mf_quadratic_f64(z, -0.0028857013555452014, 0.0008315909793675543,
                                 mf_fma_f64(1.323064269196557e-05, z, -0.00015221773629340752));
  tail = mf_quartic_f64(z, -0.029905989620751333, 0.021987368903401045, -0.01390284566117113,
                        0.007198069660127466, tail);
  tail = mf_quartic_f64(z, -0.05253527741275911, 0.04722351487303871, -0.04219251487086221,
                        0.03664331651313965, tail);
  tail = mf_quartic_f64(z, -0.0909090700826866, 0.07692279894125058, -0.06666404463564499,
                        0.05880530034615419, tail);
  tail = mf_quartic_f64(z, -0.3333333333333307, 0.19999999999951762, -0.14285714282588993,
                        0.11111111007369415, tail);
  return mf_angle_f64(quarters, s, z * tail);
}

MF_FN mf_f64 mf_atan_f64(mf_f64 x) {
  mf_f64 a = mf_abs_f64(x), s = mf_choose_f64(a > 1.0, -1.0 / a, a);
  return mf_times_sign_f64(mf_arctangent_f64(mf_choose_f64(a > 1.0, 1.0, 0.0), s), x);
}

MF_FN mf_f64 mf_atan2_f64(mf_f64 y, mf_f64 x) {
  mf_f64 rise = mf_abs_f64(y), run = mf_abs_f64(x);
  mf_boolean steep = rise > run;
  mf_f64 s = mf_choose_f64(steep, -run, rise) / mf_choose_f64(steep, rise, run);
  s = mf_choose_f64(rise == run, mf_choose_f64(run == 0.0, 0.0, 1.0), s); // 0/0 and inf/inf
  mf_f64 quarters = mf_choose_f64(steep, 1.0, 1.0 - mf_times_sign_f64(1.0, x));
  return mf_copysign_f64(mf_arctangent_f64(quarters, mf_times_sign_f64(s, x)), y);
}

MF_FN mf_f64 mf_rsqrt_f64(mf_f64 x) { return 1.0 / mf_sqrt_f64(x); }

MF_FN mf_f64 mf_hypot_f64(mf_f64 x, mf_f64 y) {
  mf_f64 a = mf_abs_f64(x), b = mf_abs_f64(y);
  mf_f64 larger = mf_choose_f64(a > b, a, b), smaller = mf_choose_f64(a > b, b, a);
  mf_f64 scale = mf_choose_f64(larger > 0x1p400, 0x1p-700, mf_choose_f64(larger < 0x1p-400, 0x1p700, 1.0));
  mf_f64 inverse = mf_from_bits_f64(2 * mf_bits_f64(1.0) - mf_bits_f64(scale));
  larger *= scale;
  smaller *= scale;
  mf_f64 length = mf_sqrt_f64(mf_fma_f64(larger, larger, smaller * smaller)) * inverse;
  mf_boolean x_infinite = a == MF_INFINITY_F64, y_infinite = b == MF_INFINITY_F64;
  return mf_choose_f64(x_infinite | y_infinite, MF_INFINITY_F64, length);
}

#endif
