/* What the neural-network operations share. Each computes in the working dtype, so halves round only once. */
#ifndef MF_NN_OPERANDS_H
#define MF_NN_OPERANDS_H

#include "ops/call.h"
#include "ops/formula.h"

/* As mf_call_with, for a list in which all but the first `required` operands may be NULL. */
bool mf_call_with_optional(mf_call *call, const char *op, const mf_tensor *const *operands, int count,
                           int required, mf_error *error);

/* MF_FLOAT_REQUIRED unless x is a float, or a literal that can become one. */
bool mf_check_float(mf_call *call, const mf_tensor *x, const char *operand);
/* A float operand in the working dtype of `dtype`. */
mf_node *mf_working_operand(mf_call *call, const mf_tensor *x, mf_dtype dtype, const char *operand);
/* The same for one that must have the shape [size]. */
mf_node *mf_working_vector(mf_call *call, const mf_tensor *x, mf_dtype dtype, int64_t size,
                           const char *operand);

/* The dtype that a function of real numbers gives: integers and booleans become f32. */
static inline mf_dtype mf_float_dtype(mf_dtype dtype) {
  return mf_kind_of(dtype) < MF_KIND_FLOAT ? MF_F32 : dtype;
}

static inline mf_node *spread_over(mf_builder *b, mf_node *x, const mf_node *like) {
  return like ? mf_build_broadcast(b, x, like->ndim, like->shape) : NULL;
}

/* Over a mask of axes, which keep size 1. */
mf_node *mf_average(mf_builder *b, mf_node *x, unsigned axes);

#endif
