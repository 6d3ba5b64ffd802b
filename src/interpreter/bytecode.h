/* A kernel as lists of operations on registers.
 *
 * A sweep is cut into lines along the vector axis, a line into runs at the breakpoints of its indices, and a
 * run into blocks of as many lanes as keep the registers in the first-level cache. Each operation belongs to
 * the outermost of these that its value is constant in. Indices outside blocks are plain numbers, kept by
 * instruction; other values outside blocks are registers of one group. */
#ifndef MF_INTERPRETER_BYTECODE_H
#define MF_INTERPRETER_BYTECODE_H

#include "core/list.h"
#include "interpreter/interpreter.h"

typedef enum mf_phase {
  MF_PER_CALL,
  MF_PER_LINE,
  MF_PER_RUN,
  MF_PER_BLOCK,
  MF_AFTER_BLOCK, /* the stores, since a kernel may write the element that it reads */
  MF_PHASES
} mf_phase;

typedef enum mf_opcode {
  MF_DO_INDEX,      /* the instruction's number; it may shorten the run */
  MF_DO_POSITION,   /* the same, from register a */
  MF_DO_SPLAT,      /* out = the instruction's number */
  MF_DO_RAMP,       /* out = a linear index, lane by lane */
  MF_DO_LOOP,       /* out = loop(a, b, c) */
  MF_DO_LOAD_ONE,   /* out = an element */
  MF_DO_LOAD,       /* out = evenly spaced elements, which stay where they are if they can */
  MF_DO_GATHER,     /* out = the elements at indices a, under guards b */
  MF_DO_TOTAL,      /* out = a row's total */
  MF_DO_TOTALS,     /* out lies on the totals of these columns */
  MF_DO_AIM,        /* out lies on a row's next terms, so that what computes it appends it */
  MF_DO_AIM_OUTPUT, /* out lies where it will be stored, if it can */
  MF_DO_ACCUMULATE, /* the totals of these columns take in a */
  MF_DO_STORE,      /* evenly spaced elements = a */
  MF_DO_WEAVE,      /* adjacent elements = a, b and perhaps c, in turn */
  MF_DO_SCATTER     /* the elements at indices b take a */
} mf_opcode;

typedef struct mf_operation {
  union {
    mf_lane_loop *loop;
    mf_scatter_loop *scatter;
    const mf_access_loops *access;
  };
  int32_t out, a, b, c; /* registers; MF_NO_REGISTER where there is none */
  int16_t id;           /* the instruction that it serves */
  uint8_t opcode, phase;
  uint8_t moving; /* as a loop takes it */
  uint8_t width;  /* of the elements that it makes or stores */
} mf_operation;

enum { MF_NO_REGISTER = 0 };

typedef struct mf_register {
  int32_t home; /* its offset in the scratch memory */
  uint8_t width;
  bool moves;   /* has a value for each lane of a block, and not one group */
  bool is_kept; /* shares its home with no other, so its contents last from one block to the next */
  bool is_view; /* needs no home */
} mf_register;

/* What one pass computes, or what follows the passes. */
typedef struct mf_section {
  int32_t first[MF_PHASES + 1]; /* each phase's operations, and their end */
  bool reduces;
} mf_section;

typedef struct mf_accumulator {
  const mf_reduction_loops *loops;
  void (*merge)(void *totals, const void *others, int count);
  int32_t totals, terms; /* offsets in the scratch memory; a column's terms are its subtotals */
  uint8_t pass, total_width;
  bool has_subtotals;
} mf_accumulator;

struct mf_bytecode {
  const mf_kernel *kernel;
  const mf_lane_loops *loops;
  MF_LIST(mf_operation) operations;
  MF_LIST(mf_register) registers;
  MF_LIST(mf_section) sections;       /* one for each pass, and one more */
  MF_LIST(mf_accumulator) reductions; /* by their numbers */
  int lanes;                          /* in a block, at most */
  int32_t scratch_bytes;
};

/* Merges the stores to neighbouring lanes, among the operations from `first` on. */
void mf_bytecode_weave_stores(mf_bytecode *code, size_t first);

/* Gives out the scratch memory, and chooses `lanes`. Registers share a home if their lives do not overlap. */
bool mf_bytecode_lay_out(mf_bytecode *code, mf_error *error);

#endif
