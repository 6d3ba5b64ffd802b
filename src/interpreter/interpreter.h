/* Runs a kernel with no compiler, and with the bits of the C that codegen/render_c.h gives for it. */
#ifndef MF_INTERPRETER_INTERPRETER_H
#define MF_INTERPRETER_INTERPRETER_H

#include <stdatomic.h>

#include "interpreter/loops.h"

typedef struct mf_bytecode mf_bytecode;

/* NULL on failure. The kernel must outlive the result. */
mf_bytecode *mf_bytecode_of(const mf_kernel *kernel, const mf_lane_loops *loops, mf_error *error);
void mf_bytecode_free(mf_bytecode *code);

typedef struct mf_interpretation {
  const mf_bytecode *code;
  const uint64_t *words;  /* the kernel's, and then the launch words */
  _Atomic int64_t breaks; /* counts the runs that a breakpoint cut short */
} mf_interpretation;

/* An mf_c_entry, whose first argument is an mf_interpretation. It takes memory only from the stack. */
void mf_interpret(void *interpretation, int64_t begin, int64_t end);

#endif
