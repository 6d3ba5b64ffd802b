// What makes a custom kernel's body mean the same as C and as CUDA C++. Follows custom.h and math_*.h.
#ifndef MF_KERNELS_CUSTOM_PORTABLE_H
#define MF_KERNELS_CUSTOM_PORTABLE_H

// clang-format off
#ifdef __CUDACC_RTC__
#define MF_BODY MF_FN
#define restrict __restrict__
#define _Bool bool
#else
#define MF_BODY static inline
#define __device__
#define __host__
#define __forceinline__ inline
int printf(const char *format, ...);

// CUDA has these three for every type.
#define MF_PICK(a, b, COMPARE) MF_PICK_AS(a, b, COMPARE, __COUNTER__)
#define MF_PICK_AS(a, b, COMPARE, serial) MF_PICK_NAMED(a, b, COMPARE, serial)
#define MF_PICK_NAMED(a, b, COMPARE, serial) \
  ({ __auto_type mf_a##serial = (a); __auto_type mf_b##serial = (b); \
     (mf_b##serial COMPARE mf_a##serial) | (mf_a##serial != mf_a##serial) ? mf_b##serial : mf_a##serial; })
#define min(a, b) MF_PICK(a, b, <)
#define max(a, b) MF_PICK(a, b, >)
MF_FN int mf_abs_i32(int x) { return x < 0 ? -x : x; }
MF_FN mf_i64 mf_abs_i64(mf_i64 x) { return x < 0 ? -x : x; }
#define abs(x) _Generic((x) + 0, float: mf_abs_f32, double: mf_abs_f64, int: mf_abs_i32, default: mf_abs_i64)(x)
#define labs(x) mf_abs_i64(x)
#define llabs(x) mf_abs_i64(x)

// C only warns of these mistakes, which CUDA refuses.
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#pragma GCC diagnostic error "-Wimplicit-int"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#ifndef __clang__
#pragma GCC diagnostic error "-Wdiscarded-qualifiers"
#endif
#endif

// The forms that a compiler would leave as calls, which stop a loop from being vectorised.
#define MF_SELECTIONS(T, UNDER_HALF) \
  MF_FN mf_##T mf_fmin_##T(mf_##T a, mf_##T b) { return mf_choose_##T((b < a) | (a != a), b, a); } \
  MF_FN mf_##T mf_fmax_##T(mf_##T a, mf_##T b) { return mf_choose_##T((b > a) | (a != a), b, a); } \
  MF_FN mf_##T mf_round_away_##T(mf_##T x) { return mf_trunc_##T(x + mf_copysign_##T(UNDER_HALF, x)); }
MF_SELECTIONS(f32, 0x1.fffffep-2f)
MF_SELECTIONS(f64, 0x1.fffffffffffffp-2)

// C's functions become those of fused kernels, which vectorise and give the same bits on both devices. As in
// C, and unlike C++, a name without the f computes in double.
#define expf(...) mf_exp_f32(__VA_ARGS__)
#define exp(...) mf_exp_f64(__VA_ARGS__)
#define exp2f(...) mf_exp2_f32(__VA_ARGS__)
#define exp2(...) mf_exp2_f64(__VA_ARGS__)
#define expm1f(...) mf_expm1_f32(__VA_ARGS__)
#define expm1(...) mf_expm1_f64(__VA_ARGS__)
#define logf(...) mf_log_f32(__VA_ARGS__)
#define log(...) mf_log_f64(__VA_ARGS__)
#define log2f(...) mf_log2_f32(__VA_ARGS__)
#define log2(...) mf_log2_f64(__VA_ARGS__)
#define log10f(...) mf_log10_f32(__VA_ARGS__)
#define log10(...) mf_log10_f64(__VA_ARGS__)
#define log1pf(...) mf_log1p_f32(__VA_ARGS__)
#define log1p(...) mf_log1p_f64(__VA_ARGS__)
#define powf(...) mf_pow_f32(__VA_ARGS__)
#define pow(...) mf_pow_f64(__VA_ARGS__)
#define sqrtf(...) mf_sqrt_f32(__VA_ARGS__)
#define sqrt(...) mf_sqrt_f64(__VA_ARGS__)
#define rsqrtf(...) mf_rsqrt_f32(__VA_ARGS__)
#define rsqrt(...) mf_rsqrt_f64(__VA_ARGS__)
#define hypotf(...) mf_hypot_f32(__VA_ARGS__)
#define hypot(...) mf_hypot_f64(__VA_ARGS__)
#define sinf(...) mf_sin_f32(__VA_ARGS__)
#define sin(...) mf_sin_f64(__VA_ARGS__)
#define cosf(...) mf_cos_f32(__VA_ARGS__)
#define cos(...) mf_cos_f64(__VA_ARGS__)
#define tanf(...) mf_tan_f32(__VA_ARGS__)
#define tan(...) mf_tan_f64(__VA_ARGS__)
#define asinf(...) mf_asin_f32(__VA_ARGS__)
#define asin(...) mf_asin_f64(__VA_ARGS__)
#define acosf(...) mf_acos_f32(__VA_ARGS__)
#define acos(...) mf_acos_f64(__VA_ARGS__)
#define atanf(...) mf_atan_f32(__VA_ARGS__)
#define atan(...) mf_atan_f64(__VA_ARGS__)
#define atan2f(...) mf_atan2_f32(__VA_ARGS__)
#define atan2(...) mf_atan2_f64(__VA_ARGS__)
#define sinhf(...) mf_sinh_f32(__VA_ARGS__)
#define sinh(...) mf_sinh_f64(__VA_ARGS__)
#define coshf(...) mf_cosh_f32(__VA_ARGS__)
#define cosh(...) mf_cosh_f64(__VA_ARGS__)
#define tanhf(...) mf_tanh_f32(__VA_ARGS__)
#define tanh(...) mf_tanh_f64(__VA_ARGS__)
#define erff(...) mf_erf_f32(__VA_ARGS__)
#define erf(...) mf_erf_f64(__VA_ARGS__)
#define fabsf(...) mf_abs_f32(__VA_ARGS__)
#define fabs(...) mf_abs_f64(__VA_ARGS__)
#define floorf(...) mf_floor_f32(__VA_ARGS__)
#define floor(...) mf_floor_f64(__VA_ARGS__)
#define ceilf(...) mf_ceil_f32(__VA_ARGS__)
#define ceil(...) mf_ceil_f64(__VA_ARGS__)
#define truncf(...) mf_trunc_f32(__VA_ARGS__)
#define trunc(...) mf_trunc_f64(__VA_ARGS__)
#define rintf(...) mf_round_f32(__VA_ARGS__)
#define rint(...) mf_round_f64(__VA_ARGS__)
#define roundf(...) mf_round_away_f32(__VA_ARGS__)
#define round(...) mf_round_away_f64(__VA_ARGS__)
#define copysignf(...) mf_copysign_f32(__VA_ARGS__)
#define copysign(...) mf_copysign_f64(__VA_ARGS__)
#define fmaf(...) mf_fma_f32(__VA_ARGS__)
#define fma(...) mf_fma_f64(__VA_ARGS__)
#define fminf(...) mf_fmin_f32(__VA_ARGS__)
#define fmin(...) mf_fmin_f64(__VA_ARGS__)
#define fmaxf(...) mf_fmax_f32(__VA_ARGS__)
#define fmax(...) mf_fmax_f64(__VA_ARGS__)
// clang-format on

#endif
