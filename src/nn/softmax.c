#include "nn/softmax.h"

#include <math.h>

#include "nn/operands.h"

static mf_node *maximum(mf_builder *b, mf_node *x, unsigned axes) {
  if (!x) return NULL;
  return mf_build_detached(b, mf_build_reduce(b, x->numel ? MF_P_MAX : MF_P_ADD, x, axes));
}

mf_node *mf_below_maximum(mf_builder *b, mf_node *x, unsigned axes) {
  return minus(b, x, spread_over(b, maximum(b, x, axes), x));
}

mf_node *mf_finite_maximum(mf_builder *b, mf_node *x, unsigned axes) {
  mf_node *top = maximum(b, x, axes);
  return choose(b, with_number(b, MF_P_EQ, apply(b, MF_P_ABS, top), INFINITY), number(b, top, 0), top);
}

mf_node *mf_log_total(mf_builder *b, mf_node *x, unsigned axes) {
  return apply(b, MF_P_LOG, mf_build_reduce(b, MF_P_ADD, apply(b, MF_P_EXP, x), axes));
}

static mf_node *softmax(mf_builder *b, mf_node *x, unsigned axes) {
  mf_node *powers = apply(b, MF_P_EXP, mf_below_maximum(b, x, axes));
  return over(b, powers, spread_over(b, mf_build_reduce(b, MF_P_ADD, powers, axes), x));
}

static mf_node *log_softmax(mf_builder *b, mf_node *x, unsigned axes) {
  mf_node *shifted = mf_below_maximum(b, x, axes);
  return minus(b, shifted, spread_over(b, mf_log_total(b, shifted, axes), x));
}

static mf_node *logsumexp(mf_builder *b, mf_node *x, unsigned axes) {
  mf_node *top = mf_finite_maximum(b, x, axes);
  return plus(b, mf_log_total(b, minus(b, x, spread_over(b, top, x)), axes), top);
}

static mf_tensor *over_axes(const char *op, mf_node *(*formula)(mf_builder *, mf_node *, unsigned),
                            const mf_tensor *x, const int64_t *axes, int count, bool keepdim,
                            mf_error *error) {
  mf_call call;
  unsigned mask;
  if (!MF_BEGIN(&call, op, error, x) || !mf_check_min_rank(&call, "x", mf_tensor_ndim(x), 1) ||
      !mf_check_float(&call, x, "x") || !mf_check_axes(&call, axes, count, mf_tensor_ndim(x), &mask))
    return mf_call_tensor(&call, NULL);
  mf_dtype dtype = mf_float_dtype(mf_tensor_dtype(x));
  mf_node *result =
      mf_build_cast(&call.b, formula(&call.b, mf_working_operand(&call, x, dtype, "x"), mask), dtype);
  return mf_call_tensor(&call, keepdim ? result : mf_build_squeeze(&call.b, result, mask));
}

mf_tensor *mf_softmax(const mf_tensor *x, int64_t axis, mf_error *error) {
  return over_axes("softmax", softmax, x, &axis, 1, true, error);
}

mf_tensor *mf_log_softmax(const mf_tensor *x, int64_t axis, mf_error *error) {
  return over_axes("log_softmax", log_softmax, x, &axis, 1, true, error);
}

mf_tensor *mf_logsumexp(const mf_tensor *x, const int64_t *axes, int count, bool keepdim, mf_error *error) {
  return over_axes("logsumexp", logsumexp, x, axes, count, keepdim, error);
}
