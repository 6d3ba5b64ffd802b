// What every custom kernel may use: C's integer types and constants, halves, complex numbers and
// mf_atomic_add. Follows base.h and half.h.
#ifndef MF_KERNELS_CUSTOM_H
#define MF_KERNELS_CUSTOM_H

// clang-format off
#ifdef __CUDACC_RTC__
// NVRTC has no standard headers.
typedef mf_i8 int8_t; typedef mf_i16 int16_t; typedef mf_i32 int32_t; typedef mf_i64 int64_t;
typedef mf_u8 uint8_t; typedef mf_u16 uint16_t; typedef mf_u32 uint32_t; typedef mf_u64 uint64_t;
typedef decltype((char *)0 - (char *)0) ptrdiff_t;
#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295u
#define INT64_MIN (-9223372036854775807ll - 1)
#define INT64_MAX 9223372036854775807ll
#define UINT64_MAX 18446744073709551615ull
#define INT64_C(value) value##ll
#define UINT64_C(value) value##ull
#define INT_MIN INT32_MIN
#define INT_MAX INT32_MAX
#define UINT_MAX UINT32_MAX
#define LLONG_MIN INT64_MIN
#define LLONG_MAX INT64_MAX
#define ULLONG_MAX UINT64_MAX
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52
#define INFINITY (1.0f / 0.0f) // the one form that NVRTC takes as a constant
#define NAN (0.0f / 0.0f)
#else
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

// Halves are structs, so that forgetting to convert one does not compile.
typedef struct mf_f16 { uint16_t bits; } mf_f16;
typedef struct mf_bf16 { uint16_t bits; } mf_bf16;
MF_FN float mf_from_f16(mf_f16 x) { return mf_widen_f16(x.bits); }
MF_FN float mf_from_bf16(mf_bf16 x) { return mf_widen_bf16(x.bits); }
MF_FN mf_f16 mf_to_f16(float x) { mf_f16 rounded = {mf_narrow_f16(x)}; return rounded; }
MF_FN mf_bf16 mf_to_bf16(float x) { mf_bf16 rounded = {mf_narrow_bf16(x)}; return rounded; }

#ifdef __CUDACC_RTC__
// Aligned so that both parts move in one access.
struct alignas(8) mf_c64 { float re, im; };
struct alignas(16) mf_c128 { double re, im; };
#else
typedef struct mf_c64 { float re, im; } mf_c64;
typedef struct mf_c128 { double re, im; } mf_c128;
#endif

// mf_atomic_add(target, value) gives what the target held before.
#ifdef __CUDACC_RTC__
#define MF_ATOMIC_ADD(T, AS) MF_FN T mf_atomic_add(T *target, T value) { return (T)atomicAdd((AS *)target, (AS)value); }
MF_ATOMIC_ADD(float, float) MF_ATOMIC_ADD(double, double) MF_ATOMIC_ADD(int, int) MF_ATOMIC_ADD(unsigned, unsigned)
MF_ATOMIC_ADD(long, mf_u64) MF_ATOMIC_ADD(unsigned long, mf_u64) MF_ATOMIC_ADD(mf_i64, mf_u64) MF_ATOMIC_ADD(mf_u64, mf_u64)
#else
#define MF_ADD_INTEGER(T, NAME) \
  MF_FN T NAME(T *target, T value) { return __atomic_fetch_add(target, value, __ATOMIC_RELAXED); }
#define MF_ADD_FLOAT(T, NAME) \
  MF_FN T NAME(T *target, T value) { \
    T old, sum; \
    __atomic_load(target, &old, __ATOMIC_RELAXED); \
    do sum = old + value; \
    while (!__atomic_compare_exchange(target, &old, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
    return old; \
  }
MF_ADD_FLOAT(float, mf_atomic_add_f32) MF_ADD_FLOAT(double, mf_atomic_add_f64)
MF_ADD_INTEGER(int, mf_atomic_add_i32) MF_ADD_INTEGER(unsigned, mf_atomic_add_u32)
MF_ADD_INTEGER(long, mf_atomic_add_long) MF_ADD_INTEGER(unsigned long, mf_atomic_add_unsigned_long)
MF_ADD_INTEGER(mf_i64, mf_atomic_add_i64) MF_ADD_INTEGER(mf_u64, mf_atomic_add_u64)
#define mf_atomic_add(target, value) \
  _Generic((target), float *: mf_atomic_add_f32, double *: mf_atomic_add_f64, \
           int *: mf_atomic_add_i32, unsigned *: mf_atomic_add_u32, \
           long *: mf_atomic_add_long, unsigned long *: mf_atomic_add_unsigned_long, \
           mf_i64 *: mf_atomic_add_i64, mf_u64 *: mf_atomic_add_u64)(target, value)
#endif
// clang-format on

#endif
