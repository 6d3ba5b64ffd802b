// Types and exactly rounded primitives for generated kernels. This text is both C11 and NVRTC's CUDA C++.
// The two give the same bits as long as neither contracts: -ffp-contract=off and --fmad=false.
#ifndef MF_KERNELS_BASE_H
#define MF_KERNELS_BASE_H

typedef unsigned char mf_u8;
typedef unsigned short mf_u16;
typedef unsigned int mf_u32;
typedef unsigned long long mf_u64;
typedef signed char mf_i8;
typedef short mf_i16;
typedef int mf_i32;
typedef long long mf_i64;
typedef float mf_f32;
typedef double mf_f64;
typedef int mf_boolean; // 0 or 1

#ifdef __CUDACC_RTC__
#pragma nv_diag_suppress 177 // a kernel leaves most of these functions unused
#define MF_FN static __device__ __forceinline__
#define MF_TABLE static __device__ const
#define MF_BUILTIN(name) name
#define MF_UNFOLDED(constant) (constant)
MF_FN mf_u32 mf_bits_f32(mf_f32 x) { return __float_as_uint(x); }
MF_FN mf_u64 mf_bits_f64(mf_f64 x) { return (mf_u64)__double_as_longlong(x); }
MF_FN mf_f32 mf_from_bits_f32(mf_u32 bits) { return __uint_as_float(bits); }
MF_FN mf_f64 mf_from_bits_f64(mf_u64 bits) { return __longlong_as_double((mf_i64)bits); }
#else
#define MF_FN static inline __attribute__((always_inline, unused))
#define MF_TABLE static const __attribute__((unused))
#define MF_BUILTIN(name) __builtin_##name
// gcc 12 makes a vector minimum or maximum one instruction only if neither operand is a constant.
static __attribute__((used)) mf_f32 mf_unfolded_one = 1;
#define MF_UNFOLDED(constant) ((constant)*mf_unfolded_one)
// clang-format off
MF_FN mf_u32 mf_bits_f32(mf_f32 x) { union { mf_f32 from; mf_u32 to; } pun = {x}; return pun.to; }
MF_FN mf_u64 mf_bits_f64(mf_f64 x) { union { mf_f64 from; mf_u64 to; } pun = {x}; return pun.to; }
MF_FN mf_f32 mf_from_bits_f32(mf_u32 bits) { union { mf_u32 from; mf_f32 to; } pun = {bits}; return pun.to; }
MF_FN mf_f64 mf_from_bits_f64(mf_u64 bits) { union { mf_u64 from; mf_f64 to; } pun = {bits}; return pun.to; }
// clang-format on
#endif

MF_FN mf_f32 mf_fma_f32(mf_f32 a, mf_f32 b, mf_f32 c) { return MF_BUILTIN(fmaf)(a, b, c); }
MF_FN mf_f32 mf_sqrt_f32(mf_f32 x) { return MF_BUILTIN(sqrtf)(x); }
MF_FN mf_f32 mf_abs_f32(mf_f32 x) { return MF_BUILTIN(fabsf)(x); }
MF_FN mf_f32 mf_copysign_f32(mf_f32 x, mf_f32 sign) { return MF_BUILTIN(copysignf)(x, sign); }
MF_FN mf_f32 mf_floor_f32(mf_f32 x) { return MF_BUILTIN(floorf)(x); }
MF_FN mf_f32 mf_ceil_f32(mf_f32 x) { return MF_BUILTIN(ceilf)(x); }
MF_FN mf_f32 mf_trunc_f32(mf_f32 x) { return MF_BUILTIN(truncf)(x); }
MF_FN mf_f32 mf_round_f32(mf_f32 x) { return MF_BUILTIN(rintf)(x); } // ties to even
MF_FN mf_f32 mf_choose_f32(mf_boolean first, mf_f32 a, mf_f32 b) { return first ? a : b; }

MF_FN mf_f64 mf_fma_f64(mf_f64 a, mf_f64 b, mf_f64 c) { return MF_BUILTIN(fma)(a, b, c); }
MF_FN mf_f64 mf_sqrt_f64(mf_f64 x) { return MF_BUILTIN(sqrt)(x); }
MF_FN mf_f64 mf_abs_f64(mf_f64 x) { return MF_BUILTIN(fabs)(x); }
MF_FN mf_f64 mf_copysign_f64(mf_f64 x, mf_f64 sign) { return MF_BUILTIN(copysign)(x, sign); }
MF_FN mf_f64 mf_floor_f64(mf_f64 x) { return MF_BUILTIN(floor)(x); }
MF_FN mf_f64 mf_ceil_f64(mf_f64 x) { return MF_BUILTIN(ceil)(x); }
MF_FN mf_f64 mf_trunc_f64(mf_f64 x) { return MF_BUILTIN(trunc)(x); }
MF_FN mf_f64 mf_round_f64(mf_f64 x) { return MF_BUILTIN(rint)(x); } // ties to even
MF_FN mf_f64 mf_choose_f64(mf_boolean first, mf_f64 a, mf_f64 b) { return first ? a : b; }

#endif
