/* What operations do differently while a function is being traced.
 *
 * They build the graph as ever, but over inputs that have no data, and nothing that depends on those is
 * evaluated. A tensor from before the trace is captured when it is first used: until the trace ends, its
 * handle points at an input. Checks that need the data or the variables are kept, for each call to make. */
#ifndef MF_OPS_TRACE_H
#define MF_OPS_TRACE_H

#include "ops/call.h"
#include "replay/recording.h"

/* An argument or a captured tensor. */
typedef struct mf_trace_input {
  mf_tensor *handle;  /* a reference to what stands for it: for a captured tensor, that tensor */
  mf_tensor *example; /* a reference to the argument as it was given, until the trace ends */
  mf_node *own;       /* a captured tensor's real node, until the trace ends; in a call, a part's old one */
  mf_node *start;     /* its value as the call begins */
  mf_node *patched;   /* that, with the partial writes that have followed it directly */
  int32_t buffer, final_buffer;
  int32_t twin; /* for an argument that is also captured, the other of the two inputs; or MF_NOWHERE */
  int origin;
  int64_t last_use, first_write;                              /* by the trace's clock; or 0 */
  int64_t written_from[MF_MAX_RANK], written_to[MF_MAX_RANK]; /* a box around every write, ends included */
  bool is_captured, is_written;
} mf_trace_input;

/* Who is to blame when a kept check fails. */
typedef struct mf_blame {
  const char *op; /* static */
  int origin;
} mf_blame;

/* Fills the call's error from two sizes that have become numbers. Gives false. */
typedef bool mf_size_refusal(mf_call *call, int64_t first, int64_t second);

typedef struct mf_size_check {
  mf_blame blame;
  int64_t margin; /* which must not be negative */
  mf_size_refusal *refuse;
  int64_t first, second;
} mf_size_check;

/* A number that an integer dtype must hold. */
typedef struct mf_number_check {
  mf_blame blame;
  int64_t number;
  mf_dtype dtype;
  const char *param; /* static */
} mf_number_check;

/* Fills the call's error for the first bad element, at `position` from 0 in row-major order. Gives false. */
typedef bool mf_refusal(mf_call *call, int64_t position, const mf_element *value, int64_t detail);

typedef struct mf_kept_data_check {
  mf_blame blame;
  mf_node *position, *value; /* of the first bad element; the position is `count` if there is none */
  int32_t position_buffer, value_buffer;
  mf_dtype dtype;
  int64_t count, detail;
  mf_refusal *refuse;
} mf_kept_data_check;

typedef struct mf_trace {
  mf_recording recording;
  MF_LIST(mf_trace_input) inputs;
  MF_LIST(mf_size_check) size_checks;
  MF_LIST(mf_number_check) number_checks;
  MF_LIST(mf_kept_data_check) data_checks;
  mf_node *passed; /* a rank-0 bool: whether every data check so far has; or NULL if there is none */
  int32_t effects; /* a buffer that every custom launch writes, to keep them in order; or MF_NOWHERE */
  mf_generator *generator; /* a reference, once it has been drawn from */
  uint64_t draws;
  int64_t clock;      /* counts the uses of inputs */
  mf_context *wanted; /* an excluded context that an operation was refused in */
} mf_trace;

/* Adds an input of this dtype and shape, which `handle` then holds. */
mf_trace_input *mf_trace_add_input(mf_call *call, mf_tensor *handle, mf_dtype dtype, int ndim,
                                   const int64_t *shape);

/* Captures a tensor from before the trace, and refuses one that has outlived its own or is in an excluded
 * context. */
bool mf_trace_admit(mf_call *call, const mf_tensor *x);
static inline bool mf_admit(mf_call *call, const mf_tensor *x) {
  return !x->node || !(x->context->trace || x->node->trace) || mf_trace_admit(call, x);
}

/* Until it is captured or the trace ends, an argument's example has this mark as its `input`, which finds the
 * argument with no search. The function is its own inverse, and leaves MF_NOWHERE as it is. */
static inline int32_t mf_example_mark(int32_t input) { return -2 - input; }

/* Notes a write to an input. Makes an argument and the captured tensor that it is show the same writes. */
void mf_trace_mirror_write(const mf_tensor *x);

/* Fails through `refuse` where `margin` is negative: now if that is sure, else at each such call. */
bool mf_check_margin(mf_call *call, int64_t margin, mf_size_refusal *refuse, int64_t first, int64_t second);

/* Refuses a call whose size arithmetic was given up on. */
bool mf_trace_check_arithmetic(mf_call *call);
/* Rewrites the symbolic sizes in a message as text. */
void mf_trace_spell_sizes(const mf_context *context, mf_error *error);

/* ---- Traced numbers: f64 nodes in handles marked `is_weak`, which promote as literals do ---- */

/* The number in an integer dtype, which must hold it. */
mf_node *mf_weak_as_integer(mf_call *call, mf_node *number, mf_dtype dtype, const char *param);
/* Whether the operands are numbers, and one is traced. Arithmetic on such stays in f64, and stays weak. */
bool mf_are_traced_numbers(const mf_tensor *const *operands, int64_t count);
/* The same handle as an ordinary tensor, in `copy`, if it is weak. */
const mf_tensor *mf_as_strong(const mf_tensor *x, mf_tensor *copy);
/* Marks a result of traced numbers, if it is f64. */
mf_tensor *mf_weakened(mf_tensor *x);

#endif
