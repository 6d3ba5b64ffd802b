/* The state of one call of the interpreter, on one thread. */
#ifndef MF_INTERPRETER_MACHINE_H
#define MF_INTERPRETER_MACHINE_H

#include "interpreter/bytecode.h"

enum { MF_FETCHED_BUFFERS = 6 };

/* The part of a buffer that the next block is likely to use, and that has not been asked for yet. */
typedef struct mf_frontier {
  int buffer;
  uintptr_t next, end;
} mf_frontier;

typedef struct mf_machine {
  const mf_bytecode *code;
  const uint64_t *words;
  char *scratch;
  char **registers; /* where each lies now */
  int64_t *numbers; /* by instruction; of a linear index, at the start of the run */
  bool *has_begun;  /* by section */
  int64_t position[MF_MAX_AXES];
  int64_t run, done; /* the run's length, and how much of it is before this block */
  int64_t column;    /* this block's place in a tile, or among the terms of a row that wait to be folded */
  int64_t breaks;
  int64_t line;   /* the length of this line */
  int64_t sweeps; /* lines before it, in this pass over a tile */
  int frontier_count;
  mf_frontier frontiers[MF_FETCHED_BUFFERS];
  bool is_in_place; /* a buffer that is written may also be read */
} mf_machine;

/* Computes `count` positions along the vector axis, from `position`, and moves that past them. */
void mf_machine_run_line(mf_machine *machine, int pass, int64_t count);
/* Takes the waiting terms of a row into its totals. */
void mf_machine_fold(mf_machine *machine, int pass);

#endif
