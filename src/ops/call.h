/* One public call: its operands become nodes, its arguments are checked, and its result becomes a handle or
 * its error gets the call's name. Every call that begins must end in mf_call_tensor or mf_call_status. */
#ifndef MF_OPS_CALL_H
#define MF_OPS_CALL_H

#include "core/error.h"
#include "core/float_mode.h"
#include "ops/tensor.h"

typedef struct mf_call {
  mf_builder b;
  const char *op;
  int origin;
  mf_float_mode host_floats; /* set aside from the call's beginning to its end */
} mf_call;

/* MF_FAIL for a call, and the same as a NULL node. */
#define MF_REFUSE(call, ...) MF_FAIL((call)->b.error, __VA_ARGS__)
#define MF_NO_NODE(failure) ((void)(failure), (mf_node *)NULL)

/* Begins a call that has no context yet. */
void mf_call_begin(mf_call *call, const char *op, mf_error *error);
/* Both refuse a closed context. */
bool mf_call_in(mf_call *call, const char *op, mf_context *context, mf_error *error);
/* Checks that the operands exist and share a context. */
bool mf_call_with(mf_call *call, const char *op, const mf_tensor *const *operands, int64_t count,
                  mf_error *error);
#define MF_BEGIN(call, op, error, ...)                       \
  mf_call_with(call, op, (const mf_tensor *[]){__VA_ARGS__}, \
               sizeof((const mf_tensor *[]){__VA_ARGS__}) / sizeof(mf_tensor *), error)
/* Begins a call on one operand, and gives its node. */
mf_node *mf_call_on(mf_call *call, const char *op, const mf_tensor *x, mf_error *error);

/* Ends the call; a NULL result or false means that it has failed. */
mf_tensor *mf_call_tensor(mf_call *call, mf_node *result);
bool mf_call_status(mf_call *call, bool succeeded);
/* A handle for one of several results. It lets go of every other node that the call has made. */
mf_tensor *mf_call_handle(mf_call *call, mf_node *result);

/* ---- Operands ---- */

/* The dtype in which the operands combine. */
mf_dtype mf_common_dtype(const mf_tensor *const *operands, int64_t count);
/* A tensor is cast; a literal must fit. `param` names it in errors. */
mf_node *mf_operand_as(mf_call *call, const mf_tensor *x, mf_dtype dtype, const char *param);
/* The same, for a value that is written into a tensor of `dtype` and must not lose an imaginary part. */
mf_node *mf_operand_into(mf_call *call, const mf_tensor *value, mf_dtype dtype, const char *param);

/* ---- Checks ---- */

bool mf_check_present(mf_call *call, const void *pointer, const char *param);
/* MF_USE_AFTER_FREE if the context is closed. */
bool mf_check_open(mf_call *call, const mf_context *context);
/* MF_DEVICE_MISMATCH unless x is a literal or in the call's context. */
bool mf_check_context(mf_call *call, const mf_tensor *x);
/* MF_UNSUPPORTED during a trace, for what a compiled function could not repeat. */
bool mf_check_untraced(mf_call *call, const mf_context *context);
/* Replaces MF_DEFAULT_DTYPE with `fallback`. */
bool mf_check_dtype(mf_call *call, mf_dtype *dtype, mf_dtype fallback);
bool mf_check_rank_limit(mf_call *call, int64_t ndim);
/* A caller's array of up to MF_MAX_RANK entries. */
bool mf_check_list(mf_call *call, const void *list, int count, const char *param);
bool mf_check_shape(mf_call *call, const int64_t *shape, int ndim);
bool mf_check_min_rank(mf_call *call, const char *operand, int ndim, int min);
bool mf_check_rank(mf_call *call, const char *operand, int ndim, int expected);
/* MF_SYMBOLIC_SHAPE_UNSUPPORTED if the size depends on a variable; see core/size.h. */
bool mf_check_concrete(mf_call *call, int64_t size);
/* Each turns the caller's numbering into one from 0. */
bool mf_check_axis(mf_call *call, int64_t axis, int ndim, int *found);
bool mf_check_axes(mf_call *call, const int64_t *axes, int count, int ndim, unsigned *mask);
bool mf_check_index(mf_call *call, int64_t index, int64_t size, int64_t *found);

/* The index counted from 0, unchecked. */
int64_t mf_index_from_zero(const mf_call *call, int64_t index, int64_t size);

bool mf_refuse_position(mf_call *call, int64_t index, int64_t size);
bool mf_refuse_index(mf_call *call, mf_detail index, int64_t size);
bool mf_refuse_dtype(mf_call *call, const char *operand, const char *expected, mf_dtype actual);
bool mf_refuse_non_float(mf_call *call, const char *operand, mf_dtype dtype);
bool mf_refuse_shape(mf_call *call, const char *operand, int ndim, const int64_t *expected,
                     const mf_tensor *actual);

/* ---- Broadcasting ---- */

/* Widens `shape`, of `*ndim` axes, to take in another. */
bool mf_merge_shapes(mf_call *call, int *ndim, int64_t *shape, int other_ndim, const int64_t *other);
/* Replaces each node with its broadcast to their common shape. False if any is NULL. */
bool mf_broadcast_together(mf_call *call, mf_node **nodes, int count);
mf_node *mf_broadcast_to(mf_call *call, mf_node *x, int ndim, const int64_t *shape);

#endif
