/* A traced function: its trace, and how a call's arguments and results attach to that. */
#ifndef MF_OPS_FUNCTION_H
#define MF_OPS_FUNCTION_H

#include "ops/trace.h"

typedef enum mf_function_state { MF_TRACING, MF_READY, MF_RUNNING, MF_ABANDONED } mf_function_state;

typedef struct mf_traced_argument {
  int32_t input;
  bool is_repeat; /* the same tensor as an earlier argument */
} mf_traced_argument;

/* A place in the arguments where a symbolic size appears. */
typedef struct mf_binder {
  int64_t size;
  int32_t input, axis; /* or MF_NOWHERE and the place among the numbers */
  int variable;        /* that it gives a value, as (the argument - offset) / factor; or MF_NOWHERE */
  int64_t factor, offset;
  char name[MF_MAX_NAME];
} mf_binder;

typedef struct mf_result {
  int32_t buffer;
  mf_dtype dtype;
  int ndim;
  int64_t shape[MF_MAX_RANK];
} mf_result;

struct mf_function {
  mf_attachment attachment;
  mf_context *context; /* a reference */
  mf_function_state state;
  int origin;
  mf_trace trace;
  MF_LIST(mf_context *) excluded; /* references, while tracing */
  MF_LIST(mf_traced_argument) arguments;
  MF_LIST(mf_binder) binders;
  MF_LIST(mf_result) results;
  int64_t number_count;
  int32_t passed_buffer;

  /* For the call in progress: the tensor of each input, and the new node of each input and then
   * each result. */
  mf_tensor **tensors;
  mf_node **nodes;
};

/* Gives the captured tensors their own nodes back, and lets the contexts evaluate again. */
void mf_function_stop_tracing(mf_function *function);
/* Whether x is a tensor that has data, or could have. */
bool mf_check_argument(mf_call *call, const mf_tensor *x, const char *name);
/* Begins a public call on a function, which must be in that state. */
bool mf_function_enter(mf_call *call, const char *op, const mf_function *function, mf_function_state state,
                       mf_error *error);

#endif
