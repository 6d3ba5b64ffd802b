// CUDA's device functions, for g++. Follows language.h.

// ---- Barriers, votes and shuffles ----

inline unsigned cudasim_lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize;
}

#define __syncthreads() ((void)cudasim_barrier(__LINE__, 0))
#define __syncthreads_count(vote) cudasim_barrier(__LINE__, vote)
#define __syncthreads_or(vote) (cudasim_barrier(__LINE__, vote) != 0)
#define __syncthreads_and(vote) (cudasim_barrier(__LINE__, !(vote)) == 0)
#define __trap cudasim_trap

// Threads take turns, so every write is already visible.
inline void __threadfence() { asm volatile("" ::: "memory"); }
#define __threadfence_block __threadfence
#define __threadfence_system __threadfence

inline void __syncwarp(unsigned mask = ~0u) { cudasim_ballot(mask, 0); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return cudasim_ballot(mask, vote); }
inline int __any_sync(unsigned mask, int vote) { return cudasim_ballot(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return cudasim_ballot(mask, !vote) == 0; }

// A source past the caller's group of `width` lanes gives the caller its own value.
template <typename T> T cudasim_from_lane(unsigned mask, T value, unsigned lane, unsigned source, int width) {
  union {
    unsigned long long bits;
    T value;
  } pun = {0};
  pun.value = value;
  pun.bits = cudasim_shuffle(mask, pun.bits, source > (lane | (width - 1)) ? lane : source);
  return pun.value;
}

template <typename T> T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  unsigned lane = cudasim_lane();
  return cudasim_from_lane(mask, value, lane, (lane & -width) | (source & (width - 1)), width);
}
template <typename T> T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = warpSize) {
  unsigned lane = cudasim_lane();
  return cudasim_from_lane(mask, value, lane, lane ^ (flipped & 31), width);
}
template <typename T> T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = warpSize) {
  unsigned lane = cudasim_lane();
  return cudasim_from_lane(mask, value, lane, lane + (distance & 31), width);
}
template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = warpSize) {
  unsigned lane = cudasim_lane(), steps = distance & 31;
  return cudasim_from_lane(mask, value, lane, steps > (lane & (width - 1)) ? lane : lane - steps, width);
}

// ---- Atomics. A thread is never interrupted, and the real compiler has checked the types. ----

#define CUDASIM_ATOMIC(name, result)                               \
  template <typename T, typename U> T name(T *target, U operand) { \
    T old = *target, value = operand;                              \
    *target = result;                                              \
    return old;                                                    \
  }
// clang-format off
CUDASIM_ATOMIC(atomicAdd, old + value) CUDASIM_ATOMIC(atomicSub, old - value) CUDASIM_ATOMIC(atomicExch, value)
CUDASIM_ATOMIC(atomicMin, value < old ? value : old) CUDASIM_ATOMIC(atomicMax, value > old ? value : old)
CUDASIM_ATOMIC(atomicAnd, old & value) CUDASIM_ATOMIC(atomicOr, old | value) CUDASIM_ATOMIC(atomicXor, old ^ value)
CUDASIM_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
CUDASIM_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
    // clang-format on

    template <typename T, typename U, typename V>
    T atomicCAS(T *target, U expected, V value) {
  T old = *target;
  if (old == (T)expected) *target = value;
  return old;
}

// In global memory, hardware flushes the subnormal operands and results of this one.
template <typename U> float atomicAdd(float *target, U operand) {
  auto flush = [](float x) { return __builtin_fabsf(x) < __FLT_MIN__ ? __builtin_copysignf(0, x) : x; };
  float old = *target, value = operand;
  *target = cudasim_is_shared(target) ? old + value : flush(flush(old) + flush(value));
  return old;
}

// ---- Bits ----

#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

// Each is one access, which g++ would split for a struct, and is counted where it is called.
template <typename T> struct cudasim_whole { typedef char type __attribute__((vector_size(sizeof(T)))); };
template <typename T> __forceinline__ T __ldg(const T *address) {
  typedef typename cudasim_whole<T>::type Whole;
  Whole whole = *(const volatile Whole *)address;
  return __builtin_bit_cast(T, whole);
}
template <typename T> __forceinline__ void __stwb(T *address, T value) {
  typedef typename cudasim_whole<T>::type Whole;
  *(volatile Whole *)address = __builtin_bit_cast(Whole, value);
}

// PTX's conversions of halves, for translate.c. They round to nearest even, and every NaN becomes the same
// one.
inline float cudasim_from_f16(unsigned short half) {
  int exponent = half >> 10 & 31, fraction = half & 1023;
  if (exponent == 31 && fraction) return __uint_as_float(0x7fffffff);
  float magnitude = exponent == 31 ? __builtin_inff()
                    : exponent     ? (1024 + fraction) * 0x1p-25f * (1 << exponent)
                                   : fraction * 0x1p-24f;
  return half >> 15 ? -magnitude : magnitude;
}
inline unsigned cudasim_shift_to_even(unsigned long long bits, int shift) {
  unsigned long long kept = bits >> shift, rest = bits - (kept << shift), half = 1ULL << (shift - 1);
  return kept + (rest > half || (rest == half && kept % 2));
}
inline unsigned short cudasim_to_f16(float x) {
  if (x != x) return 0x7fff;
  unsigned bits = __float_as_uint(x), magnitude = bits & 0x7fffffff;
  int exponent = (int)(magnitude >> 23) - 127;
  unsigned half = exponent > 15     ? 0x7c00
                  : exponent >= -14 ? cudasim_shift_to_even(magnitude - (112 << 23), 13)
                  : exponent >= -25 ? cudasim_shift_to_even((magnitude & 0x7fffff) | 0x800000, -1 - exponent)
                                    : 0;
  return half | (bits >> 16 & 0x8000);
}
inline unsigned cudasim_to_bf16x2(float upper, float lower) {
  auto narrow = [](float x) { return x != x ? 0x7fff : cudasim_shift_to_even(__float_as_uint(x), 16); };
  return narrow(upper) << 16 | narrow(lower);
}

// Loops, since the host's functions would not check their accesses.
inline void *cudasim_memcpy(void *target, const void *source, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) ((volatile char *)target)[i] = ((const char *)source)[i];
  return target;
}
inline void *cudasim_memset(void *target, int value, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) ((volatile char *)target)[i] = value;
  return target;
}
#define memcpy cudasim_memcpy
#define memset cudasim_memset

// ---- Mathematics, from the host's library. Only what IEEE 754 rounds exactly has a GPU's bits. ----

#define CUDASIM_MATH(name, parameters, ...)            \
  extern "C" double name parameters(double) noexcept;  \
  extern "C" float name##f parameters(float) noexcept; \
  inline float name parameters(float) { return name##f(__VA_ARGS__); }
#define CUDASIM_ONE(T) (T a)
#define CUDASIM_TWO(T) (T a, T b)
#define CUDASIM_THREE(T) (T a, T b, T c)
#define CUDASIM_UNARY(name) CUDASIM_MATH(name, CUDASIM_ONE, a)
#define CUDASIM_BINARY(name) CUDASIM_MATH(name, CUDASIM_TWO, a, b)
// clang-format off
CUDASIM_UNARY(sqrt) CUDASIM_UNARY(cbrt) CUDASIM_UNARY(fabs) CUDASIM_UNARY(floor) CUDASIM_UNARY(ceil)
CUDASIM_UNARY(trunc) CUDASIM_UNARY(rint) CUDASIM_UNARY(round) CUDASIM_UNARY(exp) CUDASIM_UNARY(exp2)
CUDASIM_UNARY(expm1) CUDASIM_UNARY(log) CUDASIM_UNARY(log2) CUDASIM_UNARY(log10) CUDASIM_UNARY(log1p)
CUDASIM_UNARY(sin) CUDASIM_UNARY(cos) CUDASIM_UNARY(tan) CUDASIM_UNARY(asin) CUDASIM_UNARY(acos)
CUDASIM_UNARY(atan) CUDASIM_UNARY(sinh) CUDASIM_UNARY(cosh) CUDASIM_UNARY(tanh) CUDASIM_UNARY(erf)
CUDASIM_UNARY(asinh) CUDASIM_UNARY(acosh) CUDASIM_UNARY(atanh) CUDASIM_UNARY(lgamma) CUDASIM_UNARY(tgamma)
CUDASIM_UNARY(nearbyint) CUDASIM_UNARY(logb) CUDASIM_BINARY(fdim) CUDASIM_BINARY(remainder) CUDASIM_BINARY(nextafter)
CUDASIM_UNARY(erfc) CUDASIM_BINARY(copysign) CUDASIM_BINARY(fmin) CUDASIM_BINARY(fmax) CUDASIM_BINARY(fmod)
CUDASIM_BINARY(pow) CUDASIM_BINARY(atan2) CUDASIM_BINARY(hypot) CUDASIM_MATH(fma, CUDASIM_THREE, a, b, c)
    // clang-format on

    inline float rsqrtf(float x) {
  return 1 / sqrtf(x);
}
template <typename T> T rsqrt(T x) { return 1 / sqrt(x); }
template <typename T> T abs(T x) { return x <= 0 ? 0 - x : x; }
extern "C" double ldexp(double x, int exponent) noexcept;
extern "C" float ldexpf(float x, int exponent) noexcept;
extern "C" double frexp(double x, int *exponent) noexcept;
extern "C" float frexpf(float x, int *exponent) noexcept;
extern "C" double modf(double x, double *whole) noexcept;
extern "C" float modff(float x, float *whole) noexcept;
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }
template <typename T> bool signbit(T x) { return __builtin_signbit(x); }
template <typename T> bool isnan(T x) { return __builtin_isnan(x); }
template <typename T> bool isinf(T x) { return __builtin_isinf(x); }
template <typename T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <typename T, typename U> auto min(T a, U b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <typename T, typename U> auto max(T a, U b) -> decltype(a + b) { return b > a || a != a ? b : a; }
#define __expf expf
#define __logf logf
#define __sinf sinf
#define __cosf cosf
#define __powf powf
#define __fmaf_rn fmaf
#define __fdividef(a, b) ((float)(a) / (float)(b))

extern "C" int printf(const char *format, ...);
