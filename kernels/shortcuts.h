// Shortcuts. Some primitives spend most of their work on operands that are rare, such as a huge angle. Where
// mf_is_usual_NAME holds, mf_usual_NAME gives the bits of mf_NAME for much less. MF_SHORTCUT defines
// mf_quick_NAME, which takes that way when it can. Follows base.h.
#ifndef MF_KERNELS_SHORTCUTS_H
#define MF_KERNELS_SHORTCUTS_H

// clang-format off
#define MF_OPERANDS_1(BEFORE, AFTER) BEFORE a AFTER
#define MF_OPERANDS_2(BEFORE, AFTER) BEFORE a AFTER, BEFORE b AFTER
#define MF_OPERANDS_3(BEFORE, AFTER) BEFORE a AFTER, BEFORE b AFTER, BEFORE c AFTER

#define MF_BRANCH(NAME, OPERANDS) \
  (mf_is_usual_##NAME(OPERANDS(, )) ? mf_usual_##NAME(OPERANDS(, )) : mf_##NAME(OPERANDS(, )))

// LETTERS has a `v` for each operand, and LANES values of type V fill 32 bytes.
#if defined(__CUDACC_RTC__)

#define MF_SHORTCUT(NAME, V, LANES, OPERANDS, LETTERS) \
  MF_FN V mf_quick_##NAME(OPERANDS(V, )) { return MF_BRANCH(NAME, OPERANDS); }

#elif defined(__AVX2__) && !defined(__clang__)

// A vectorised loop cannot branch, but it can call a function's vector variant, which can. gcc expects those
// under the names that the x86 vector function ABI gives to AVX, AVX2 and AVX-512, and would write its own if
// it saw the scalar function defined under the declared name.
#define MF_PRAGMA(text) _Pragma(#text)
#define MF_HIDDEN __attribute__((visibility("hidden")))
#define MF_VECTOR(V) V __attribute__((vector_size(32)))
#define MF_EACH_LANE(LANES) _Pragma("omp simd") for (int l = 0; l < LANES; l++)

#define MF_VARIANTS(NAME, V, LANES, OPERANDS, LETTERS, SCALAR) \
  MF_PRAGMA(omp declare simd simdlen(LANES) notinbranch) \
  MF_HIDDEN __attribute__((const, nothrow)) V mf_quick_##NAME(OPERANDS(V, )); \
  MF_HIDDEN V mf_scalar_##NAME(OPERANDS(V, )) __asm__("mf_quick_" #NAME); \
  V mf_scalar_##NAME(OPERANDS(V, )) { return SCALAR; } \
  MF_HIDDEN __attribute__((alias("mf_vector_" #NAME))) MF_VECTOR(V) \
      _ZGVcN##LANES##LETTERS##_mf_quick_##NAME(OPERANDS(MF_VECTOR(V), )), \
      _ZGVdN##LANES##LETTERS##_mf_quick_##NAME(OPERANDS(MF_VECTOR(V), )), \
      _ZGVeN##LANES##LETTERS##_mf_quick_##NAME(OPERANDS(MF_VECTOR(V), ));

#define MF_SHORTCUT(NAME, V, LANES, OPERANDS, LETTERS) \
  static __attribute__((noinline)) MF_VECTOR(V) mf_rare_##NAME(OPERANDS(MF_VECTOR(V), )) { \
    MF_VECTOR(V) results; \
    MF_EACH_LANE(LANES) results[l] = mf_##NAME(OPERANDS(, [l])); \
    return results; \
  } \
  static MF_VECTOR(V) mf_vector_##NAME(OPERANDS(MF_VECTOR(V), )) { \
    MF_VECTOR(V) results; \
    __typeof__(a < a) usual; \
    MF_EACH_LANE(LANES) { \
      usual[l] = mf_is_usual_##NAME(OPERANDS(, [l])) ? -1 : 0; \
      results[l] = mf_usual_##NAME(OPERANDS(, [l])); \
    } \
    if (__builtin_ia32_movmskps256((MF_VECTOR(mf_f32))usual) == 255) return results; \
    return mf_rare_##NAME(OPERANDS(, )); \
  } \
  MF_VARIANTS(NAME, V, LANES, OPERANDS, LETTERS, MF_BRANCH(NAME, OPERANDS))

// Philox has no rare case, but gcc misses the instruction that multiplies halves of lanes.
#define MF_SHORTCUT_PHILOX \
  static MF_VECTOR(mf_u64) mf_vector_philox_u64(MF_OPERANDS_3(MF_VECTOR(mf_u64), )) { \
    return mf_philox_lanes(a, b, c); \
  } \
  MF_VARIANTS(philox_u64, mf_u64, 4, MF_OPERANDS_3, vvv, mf_philox_u64(a, b, c))

#else

#define MF_SHORTCUT(NAME, V, LANES, OPERANDS, LETTERS) \
  MF_FN V mf_quick_##NAME(OPERANDS(V, )) { return mf_##NAME(OPERANDS(, )); }

#endif

#ifndef MF_SHORTCUT_PHILOX
#define MF_SHORTCUT_PHILOX \
  MF_FN mf_u64 mf_quick_philox_u64(MF_OPERANDS_3(mf_u64, )) { return mf_philox_u64(a, b, c); }
#endif
// clang-format on

#endif
