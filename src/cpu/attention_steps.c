/* The steps between attention's products, compiled once for each width of vector. */

/* As for generated kernels, these let gcc vectorise the selects in exp. None changes a result. */
#ifndef __clang__
#pragma GCC optimize("O3", "no-trapping-math", "no-thread-jumps", "no-tree-pre", "no-tree-sink", \
                     "no-split-paths")
#pragma GCC optimize("fp-contract=off")
#endif

#include "cpu/attention.h"

#include <math.h>

#include "../kernels/math_f32.h"
#include "../kernels/math_f64.h"
#include "core/integers.h"

enum { LANES = MF_ATTENTION_LANES };

/* Counts with `l`. Unrolled before it is vectorised, such a loop would be left as scalars. */
#define EACH_LANE(count) _Pragma("GCC unroll 1") for (int l = 0; l < (count); l++)

#define REAL float
#define TYPED(name) name##_f32
#include "cpu/attention_rows.h"
#undef REAL
#undef TYPED

#define REAL double
#define TYPED(name) name##_f64
#include "cpu/attention_rows.h"

MF_FN void run_step(mf_dtype dtype, mf_attention_step step, const mf_scores *scores) {
  const mf_scores unaliased = *scores;
  if (dtype == MF_F32)
    run_step_f32(step, &unaliased);
  else
    run_step_f64(step, &unaliased);
}

#ifdef __x86_64__
__attribute__((target("avx2,fma"))) static void run_with_avx2(mf_dtype dtype, mf_attention_step step,
                                                              const mf_scores *scores) {
  run_step(dtype, step, scores);
}

__attribute__((target("avx512f,avx512bw,avx512vl,fma"))) static void
run_with_avx512(mf_dtype dtype, mf_attention_step step, const mf_scores *scores) {
  run_step(dtype, step, scores);
}
#endif

void mf_cpu_attention_step(mf_dtype dtype, mf_attention_step step, const mf_scores *scores) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    run_with_avx512(dtype, step, scores);
    return;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    run_with_avx2(dtype, step, scores);
    return;
  }
#endif
  run_step(dtype, step, scores);
}
