/* The interpreter's inner loops: one for each primitive, cast and kind of access, over the lanes of a
 * register. They are the text of kernels/, built ahead of time for each instruction set. */
#ifndef MF_INTERPRETER_LOOPS_H
#define MF_INTERPRETER_LOOPS_H

#include "codegen/kernel.h"

/* Arithmetic takes whole groups of lanes, so that no loop needs a scalar ending. A value that is the same in
 * every lane is kept as one group. */
enum { MF_GROUP = 16 };

enum { MF_REAL_DTYPES = MF_F64 + 1, MF_WIDTHS = 4 };

/* Bit i of `moving` is clear if operand i is a single group. `out` may be an operand of its own width. */
typedef void mf_lane_loop(void *out, const void *a, const void *b, const void *c, int count, unsigned moving);
typedef void mf_scatter_loop(void *buffer, const void *indices, const void *values, int count);

/* For elements of one width. Those that fill a register pad its last group with zeros. */
typedef struct mf_access_loops {
  void (*splat)(void *out, const void *element); /* one group */
  void (*read)(void *out, const void *first, int64_t stride, int count);
  void (*write)(void *first, const void *values, int64_t stride, int count);
  /* Interleaves two or, unless `c` is NULL, three registers. */
  void (*weave)(void *first, const void *a, const void *b, const void *c, int count);
  /* Gives 0 where a guard is false. `guards` may be NULL. */
  void (*gather)(void *out, const void *buffer, const void *indices, const void *guards, int count);
  mf_scatter_loop *scatter;
} mf_access_loops;

/* For one primitive and dtype of terms. Totals have the dtype of mf_total_dtype. */
typedef struct mf_reduction_loops {
  void (*start)(void *totals, int count);
  /* Takes a block of terms into one total, and may write MF_LANES more terms after them. */
  void (*fold)(void *total, void *terms, int count);
  /* Takes each term into its own total. */
  void (*accumulate)(void *totals, const void *terms, int count);
  mf_scatter_loop *scatter; /* combines each value with the element that it lands on */
} mf_reduction_loops;

typedef enum mf_reducer {
  MF_REDUCER_ADD,
  MF_REDUCER_MUL,
  MF_REDUCER_MIN,
  MF_REDUCER_MAX,
  MF_REDUCERS
} mf_reducer;

/* Two cheap operations of floats in one loop, each still rounded: (a FIRST b) SECOND c,
 * or c - (a FIRST b). */
typedef enum mf_link { MF_LINK_ADD, MF_LINK_SUB, MF_LINK_MUL, MF_LINK_SUB_FROM, MF_LINKS } mf_link;

/* Tables by dtype have working dtypes only. A bool takes 32 bits, and an index 64. */
typedef struct mf_lane_loops {
  mf_lane_loop *compute[MF_PRIMITIVE_COUNT][MF_REAL_DTYPES];
  mf_lane_loop *pair[2][MF_LINK_SUB_FROM][MF_LINKS];  /* f32 or f64, first, second */
  mf_lane_loop *cast[MF_REAL_DTYPES][MF_REAL_DTYPES]; /* to, from */
  mf_lane_loop *index[MF_IR_POSITION + 1];
  mf_lane_loop *widen[2], *narrow[2], *snap[2], *round_to_odd; /* f16, then bf16 */
  void (*ramp)(void *out, uint64_t first, uint64_t slope, int count);
  void (*collect)(void *subtotals, const void *terms, int count);  /* see mf_c_has_subtotals */
  void (*add_subtotals)(void *totals, void *subtotals, int count); /* and starts them afresh */
  mf_access_loops access[MF_WIDTHS];                               /* by the logarithm of the width */
  mf_reduction_loops reduce[MF_REDUCERS][MF_REAL_DTYPES];
} mf_lane_loops;

/* All give the same bits. Without the instruction, fma comes from the C library, which is exact and slow. */
extern const mf_lane_loops mf_baseline_loops;
#ifdef __x86_64__
extern const mf_lane_loops mf_avx2_loops;
#endif

static inline const mf_lane_loops *mf_fastest_loops(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &mf_avx2_loops;
#endif
  return &mf_baseline_loops;
}

#endif
