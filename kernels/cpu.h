// What CPU kernels loop with. Follows index.h and ops.h.
#ifndef MF_KERNELS_CPU_H
#define MF_KERNELS_CPU_H

// Each run function gives the number of steps of `slope`, from i, before the next breakpoint. A symbolic
// slope may turn out to be 0.
#define MF_NEVER 0x7fffffffffffffffLL

MF_FN mf_index mf_run_within(mf_index i, mf_index size, mf_index slope) {
  return slope > 0 ? (size - 1 - i) / slope + 1 : slope ? i / -slope + 1 : MF_NEVER;
}

MF_FN mf_index mf_run_edge(mf_index i, mf_index size, mf_index slope) {
  return mf_inside(i, size) ? mf_run_within(i, size, slope) : 1;
}

MF_FN mf_index mf_run_inside(mf_index i, mf_index size, mf_index slope) {
  if (mf_inside(i, size)) return mf_run_within(i, size, slope);
  if ((i < 0) != (slope > 0) || !slope) return MF_NEVER;
  return slope > 0 ? mf_parts_of(-i, slope) : mf_parts_of(i - size + 1, -slope);
}

// Hides that a value is the result of a comparison. gcc cannot vectorise a select on one from outside the
// loop.
MF_FN mf_boolean mf_opaque(mf_boolean condition) {
  __asm__("" : "+r"(condition));
  return condition;
}

// A load whose guard is false reads from the middle of this instead, so that its loop has no branch.
enum { MF_ZEROS_REACH = 1024, MF_ZEROS_MARGIN = 256 };
#define MF_ZEROS(T) ((const T *)(mf_zeros + MF_ZEROS_REACH + MF_ZEROS_MARGIN))
static __attribute__((unused)) mf_u64 mf_zeros[2 * (MF_ZEROS_REACH + MF_ZEROS_MARGIN)];

// A reduction takes its terms a block at a time, in lanes. Both counts are fixed, whatever the vector width
// and the number of threads, so that the result's bits are too.
enum { MF_BLOCK = 512, MF_LANES = 32 };

// clang-format off
#define MF_FOLD(FIRST, WIDTH, COMBINE, OTHERS) \
  _Pragma("omp simd") for (int l = FIRST; l < (FIRST) + (WIDTH); l++) lanes[l] = COMBINE(lanes[l], (OTHERS)[l]);

// Written out eight lanes at a time, so that they stay in registers.
#define MF_BLOCK_REDUCTION(NAME, V, COMBINE, IDENTITY) \
  static V NAME(V *terms, mf_index count) { \
    V lanes[MF_LANES] __attribute__((aligned(64))); \
    if (count % MF_LANES) { \
      _Pragma("omp simd") for (int l = 0; l < MF_LANES; l++) terms[count + l] = IDENTITY; \
    } \
    _Pragma("GCC unroll 32") for (int l = 0; l < MF_LANES; l++) lanes[l] = terms[l]; \
    for (const V *next = terms + MF_LANES; next < terms + count; next += MF_LANES) { \
      MF_FOLD(0, 8, COMBINE, next) MF_FOLD(8, 8, COMBINE, next) \
      MF_FOLD(16, 8, COMBINE, next) MF_FOLD(24, 8, COMBINE, next) \
    } \
    MF_FOLD(0, 8, COMBINE, lanes + 16) MF_FOLD(8, 8, COMBINE, lanes + 16) \
    MF_FOLD(0, 8, COMBINE, lanes + 8) MF_FOLD(0, 4, COMBINE, lanes + 4) \
    return COMBINE(COMBINE(lanes[0], lanes[2]), COMBINE(lanes[1], lanes[3])); \
  }
// clang-format on

#endif
