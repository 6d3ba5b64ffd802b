/* Whether a function's trace serves a call, and with which values of its variables. */
#ifndef MF_OPS_FUNCTION_MATCH_H
#define MF_OPS_FUNCTION_MATCH_H

#include "ops/function.h"

/* Fills function->tensors and the variables, and makes the checks that need no data. */
mf_outcome mf_match_arguments(mf_call *call, mf_function *function, const mf_call_arguments *given,
                              int64_t *variables);

/* Whether a matched input is an argument that came from indexing, and that the function writes. */
static inline bool mf_writes_back(const mf_function *function, size_t input) {
  const mf_trace_input *traced = &function->trace.inputs.items[input];
  return traced->is_written && !traced->is_captured && function->tensors[input]->parent;
}

/* Makes the call's errors those of an operation in the trace. */
static inline mf_call *mf_blamed(mf_call *call, mf_blame blame) {
  call->op = blame.op;
  call->origin = blame.origin;
  return call;
}

#endif
