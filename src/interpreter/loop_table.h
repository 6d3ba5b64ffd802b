/* Defines the table MF_LOOPS_NAME, of functions that are declared with MF_LOOP. */

/* These are the options of cpu/toolchain.c that only gcc has; the others are in Makefile.am. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("O2", "peel-loops", "no-tree-sink", "no-thread-jumps", "no-tree-pre", "schedule-insns", \
                     "sched-pressure", "fp-contract=off", "no-math-errno", "no-trapping-math",               \
                     "no-strict-aliasing")
#endif

#include "interpreter/loops.h"
#include "interpreter/primitives.h"

#undef bool /* it is pasted into names */

#include "interpreter/loops_access.h"
#include "interpreter/loops_arithmetic.h"
#include "interpreter/loops_reduction.h"

const mf_lane_loops MF_LOOPS_NAME = {
    .compute = {EACH_PRIMITIVE(PRIMITIVE_ENTRY)},
    .pair = {EACH_FLOAT(PAIRS, PAIR_ENTRY)},
    .cast = {EACH_CAST(CAST_ENTRY)},
    .index = {[MF_IR_MULADD] = muladd,
              [MF_IR_QUOTIENT] = quotient,
              [MF_IR_WRAP] = wrap,
              [MF_IR_WRAP_ONCE] = wrap_once,
              [MF_IR_CLAMP] = clamp,
              [MF_IR_REFLECT] = reflect,
              [MF_IR_INSIDE] = inside,
              [MF_IR_POSITION] = clamp},
    .widen = {widen_f16, widen_bf16},
    .narrow = {narrow_f16, narrow_bf16},
    .snap = {snap_f16, snap_bf16},
    .round_to_odd = round_to_odd,
    .ramp = ramp,
    .collect = collect,
    .add_subtotals = add_subtotals,
    .access = {ACCESS_ENTRY(u8), ACCESS_ENTRY(u16), ACCESS_ENTRY(u32), ACCESS_ENTRY(u64)},
    .reduce = {EACH_REDUCTION(REDUCTION_ENTRY)},
};
