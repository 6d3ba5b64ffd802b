// Conversions for IEEE half precision (f16) and bfloat16, branch-free. Follows base.h.
// Narrowing rounds to nearest even and makes NaNs quiet; snapping is narrowing and widening in one step.
#ifndef MF_KERNELS_HALF_H
#define MF_KERNELS_HALF_H

#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800

// A GPU has an instruction for each, with the same result but for the sign and payload of a NaN.
MF_FN mf_f32 mf_widen_f16(mf_u16 half) {
  mf_f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
}

MF_FN mf_u16 mf_narrow_f16(mf_f32 x) {
  mf_u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
}

MF_FN mf_f32 mf_snap_f16(mf_f32 x) { return mf_widen_f16(mf_narrow_f16(x)); }

// The pair of x and zero is the f32 that x rounds to.
MF_FN mf_f32 mf_snap_bf16(mf_f32 x) {
  mf_u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(x), "f"(0.0f));
  return mf_from_bits_f32(pair);
}

#else

MF_FN mf_f32 mf_widen_f16(mf_u16 half) {
  mf_u32 extended = (mf_u32)(mf_i32)(mf_i16)half;
  mf_i32 magnitude = (mf_i32)(extended << 13 & 0x0fffe000u);
  mf_u32 rebiased = (mf_u32)magnitude + (magnitude >= 0x0f800000 ? 0x70000000u : 0x38000000u);
  // A subnormal was given a leading one that it does not have; this takes it away again.
  mf_f32 value = mf_from_bits_f32(rebiased), subnormal = mf_fma_f32(value, 2.0f, -0x1p-14f);
  value = mf_choose_f32(magnitude < 0x00800000, subnormal, value);
  return mf_from_bits_f32(mf_bits_f32(value) | (extended & 0x80000000u));
}

// The power of two that leads |x|, held within the exponents of an f16 and the one beyond.
MF_FN mf_u32 mf_exponent_f16(mf_f32 x) {
  mf_u32 exponent = mf_bits_f32(x) & 0x7f800000u;
  exponent = exponent < 0x38800000u ? 0x38800000u : exponent;
  return exponent > 0x47800000u ? 0x47800000u : exponent;
}

// The rounder's last place, as an f32, is the last place of x as an f16, so adding it rounds |x|.
MF_FN mf_u16 mf_narrow_f16(mf_f32 x) {
  mf_f32 rounder = mf_from_bits_f32(mf_exponent_f16(x) + (13u << 23));
  mf_u32 significand = mf_bits_f32(mf_abs_f32(x) + rounder) - mf_bits_f32(rounder);
  mf_u32 half = significand + (mf_bits_f32(rounder) >> 13) - (126u << 10);
  half = half > 0x7c00u ? 0x7c00u : half;
  return (mf_u16)(half | (x != x ? 0x0200u : 0u) | (mf_bits_f32(x) >> 16 & 0x8000u));
}

MF_FN mf_f32 mf_snap_f16(mf_f32 x) {
  mf_f32 power = mf_from_bits_f32(mf_exponent_f16(x));
  // With 1.5 times that rounder, x may have either sign. The scaling overflows exactly where an f16 does.
  mf_f32 rounded = mf_fma_f32(power, -0x1.8p13f, mf_fma_f32(power, 0x1.8p13f, x)) * 0x1p112f * 0x1p-112f;
  return mf_from_bits_f32(mf_bits_f32(rounded) | (mf_bits_f32(x) & 0x80000000u));
}

MF_FN mf_f32 mf_snap_bf16(mf_f32 x) {
  mf_u32 bits = mf_bits_f32(x), rounded = bits + 0x7fffu + (bits >> 16 & 1u);
  return mf_from_bits_f32((x != x ? 0x7fc00000u : rounded) & 0xffff0000u);
}

#endif

MF_FN mf_f32 mf_widen_bf16(mf_u16 half) { return mf_from_bits_f32((mf_u32)half << 16); }

MF_FN mf_u16 mf_narrow_bf16(mf_f32 x) { return (mf_u16)(mf_bits_f32(mf_snap_bf16(x)) >> 16); }

// Rounds to odd: an inexact result has its last bit set, so narrowing it is like narrowing x directly.
MF_FN mf_f32 mf_odd_f32(mf_f64 x) {
  mf_f32 nearest = (mf_f32)x;
  mf_f64 before = mf_abs_f64(x), after = mf_abs_f64(nearest);
  mf_u32 grew = after > before, shrank = after < before;
  return mf_from_bits_f32((mf_bits_f32(nearest) - grew) | grew | shrank);
}

#endif
