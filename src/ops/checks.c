/* The argument checks and the broadcasting rules that calls share. */
#include "ops/trace.h"

bool mf_check_present(mf_call *call, const void *pointer, const char *param) {
  return pointer || mf_fail_text(call->b.error, param, "NULL", "given");
}

bool mf_check_untraced(mf_call *call, const mf_context *context) {
  return !context->trace ||
         MF_REFUSE(call, MF_UNSUPPORTED, "{}",
                   MF_TEXT("reason", "this cannot be done while a function is being traced"));
}

bool mf_check_dtype(mf_call *call, mf_dtype *dtype, mf_dtype fallback) {
  if (*dtype == MF_DEFAULT_DTYPE) *dtype = fallback;
  return mf_is_dtype(*dtype) || mf_fail_integer(call->b.error, "dtype", *dtype, "a dtype");
}

bool mf_check_rank_limit(mf_call *call, int64_t ndim) {
  return ndim <= MF_MAX_RANK ||
         MF_REFUSE(call, MF_LIMIT_EXCEEDED, "a tensor has at most {} axes, not {}",
                   MF_INT("limit", MF_MAX_RANK), MF_INT("actual", ndim), MF_TEXT("what", "rank"));
}

bool mf_check_list(mf_call *call, const void *list, int count, const char *param) {
  if (count < 0) return mf_fail_integer(call->b.error, param, count, "of length 0 or more");
  return mf_check_rank_limit(call, count) && (count == 0 || mf_check_present(call, list, param));
}

static bool refuse_negative(mf_call *call, int64_t size, int64_t unused) {
  return (void)unused,
         MF_REFUSE(call, MF_INVALID_DIMENSION, "sizes must be 0 or more, not {}", MF_INT("dim", size));
}

bool mf_check_shape(mf_call *call, const int64_t *shape, int ndim) {
  if (!mf_check_list(call, shape, ndim, "shape")) return false;
  for (int d = 0; d < ndim; d++) {
    if (mf_is_symbolic(shape[d]) && !mf_check_margin(call, shape[d], refuse_negative, shape[d], 0))
      return false;
    if (shape[d] < 0)
      return MF_REFUSE(call, MF_INVALID_DIMENSION, "sizes must be 0 or more, and {} has {}",
                       MF_SHAPE(NULL, ndim, shape), MF_INT("dim", shape[d]));
  }
  return true;
}

bool mf_check_min_rank(mf_call *call, const char *operand, int ndim, int min) {
  return ndim >= min || MF_REFUSE(call, MF_RANK_MISMATCH, "{} must have rank {} or more, not {}",
                                  MF_TEXT("operand", operand), MF_INT("min", min), MF_INT("actual", ndim));
}

bool mf_check_rank(mf_call *call, const char *operand, int ndim, int expected) {
  return ndim == expected ||
         MF_REFUSE(call, MF_RANK_MISMATCH, "{} must have rank {}, not {}", MF_TEXT("operand", operand),
                   MF_INT("expected", expected), MF_INT("actual", ndim));
}

static int64_t from_zero(const mf_call *call, int64_t position, int64_t size) {
  return position < 0 ? position + size : position - call->origin;
}

bool mf_check_axis(mf_call *call, int64_t axis, int ndim, int *found) {
  int64_t d = from_zero(call, axis, ndim);
  if (d < 0 || d >= ndim)
    return MF_REFUSE(call, MF_AXIS_OUT_OF_RANGE, "there is no axis {} in rank {}; axes count from {}",
                     MF_INDEX("axis", axis), MF_INT("ndim", ndim), MF_INT(NULL, call->origin));
  *found = (int)d;
  return true;
}

bool mf_check_axes(mf_call *call, const int64_t *axes, int count, int ndim, unsigned *mask) {
  *mask = count == MF_ALL_AXES ? (1U << ndim) - 1 : 0;
  if (count != MF_ALL_AXES && !mf_check_list(call, axes, count, "axes")) return false;
  for (int i = 0, d; i < count; i++) {
    if (!mf_check_axis(call, axes[i], ndim, &d)) return false;
    if (*mask >> d & 1)
      return MF_REFUSE(call, MF_INVALID_PERMUTATION, "{} names one of the {} axes twice",
                       MF_SHAPE("axes", count, axes), MF_INT("ndim", ndim));
    *mask |= 1U << d;
  }
  return true;
}

bool mf_refuse_index(mf_call *call, mf_detail index, int64_t size) {
  return MF_REFUSE(call, MF_INDEX_OUT_OF_BOUNDS,
                   "index {} is outside an axis of size {}; indices count from {}", index,
                   MF_INT("size", size), MF_INT(NULL, call->origin));
}

bool mf_refuse_position(mf_call *call, int64_t index, int64_t size) {
  return mf_refuse_index(call, (mf_detail)MF_INDEX("index", index), size);
}

/* A symbolic index counts from the end only if it is always negative. */
int64_t mf_index_from_zero(const mf_call *call, int64_t index, int64_t size) {
  mf_context *context = call->b.context;
  return mf_size_plus(context, index, mf_size_below(context, index, 0) ? size : -call->origin);
}

bool mf_check_index(mf_call *call, int64_t index, int64_t size, int64_t *found) {
  mf_context *context = call->b.context;
  if (mf_is_symbolic(index) || mf_is_symbolic(size)) {
    *found = mf_index_from_zero(call, index, size);
    return mf_check_margin(call, *found, mf_refuse_position, index, size) &&
           mf_check_margin(call, mf_size_minus(context, size, mf_size_plus(context, *found, 1)),
                           mf_refuse_position, index, size);
  }
  *found = from_zero(call, index, size);
  return (*found >= 0 && *found < size) || mf_refuse_position(call, index, size);
}

bool mf_refuse_dtype(mf_call *call, const char *operand, const char *expected, mf_dtype actual) {
  return MF_REFUSE(call, MF_TYPE_MISMATCH, "{} must be {}, not {}; convert it with astype",
                   MF_TEXT("operand", operand), MF_TEXT("expected", expected),
                   MF_TEXT("actual", mf_dtype_name(actual)));
}

bool mf_refuse_non_float(mf_call *call, const char *operand, mf_dtype dtype) {
  return MF_REFUSE(call, MF_FLOAT_REQUIRED, "{} must be f16, bf16, f32 or f64, not {}",
                   MF_TEXT("operand", operand), MF_TEXT("dtype", mf_dtype_name(dtype)));
}

bool mf_refuse_shape(mf_call *call, const char *operand, int ndim, const int64_t *expected,
                     const mf_tensor *actual) {
  return MF_REFUSE(call, MF_SHAPE_MISMATCH, "{} must have shape {}, not {}", MF_TEXT("operand", operand),
                   MF_SHAPE("expected", ndim, expected),
                   MF_SHAPE("actual", mf_tensor_ndim(actual), mf_tensor_shape(actual)));
}

bool mf_merge_shapes(mf_call *call, int *ndim, int64_t *shape, int other_ndim, const int64_t *other) {
  int64_t merged[MF_MAX_RANK];
  int rank = *ndim > other_ndim ? *ndim : other_ndim;
  for (int back = 1; back <= rank; back++) {
    int64_t left = back <= *ndim ? shape[*ndim - back] : 1,
            right = back <= other_ndim ? other[other_ndim - back] : 1;
    if (left != right && left != 1 && right != 1)
      return MF_REFUSE(call, MF_BROADCAST_MISMATCH, "cannot broadcast {} with {}: sizes {} and {} differ",
                       MF_SHAPE("left", *ndim, shape), MF_SHAPE("right", other_ndim, other),
                       MF_INT(NULL, left), MF_INT(NULL, right));
    merged[rank - back] = left == 1 ? right : left;
  }
  for (int d = 0; d < rank; d++) shape[d] = merged[d];
  *ndim = rank;
  return true;
}

bool mf_broadcast_together(mf_call *call, mf_node **nodes, int count) {
  int64_t shape[MF_MAX_RANK];
  int ndim = 0;
  for (int i = 0; i < count; i++)
    if (!nodes[i] || !mf_merge_shapes(call, &ndim, shape, nodes[i]->ndim, nodes[i]->shape)) return false;
  for (int i = 0; i < count; i++) {
    nodes[i] = mf_build_broadcast(&call->b, nodes[i], ndim, shape);
    if (!nodes[i]) return false;
  }
  return true;
}

mf_node *mf_broadcast_to(mf_call *call, mf_node *x, int ndim, const int64_t *shape) {
  if (!x) return NULL;
  bool fits = x->ndim <= ndim;
  for (int back = 1; fits && back <= x->ndim; back++)
    fits = x->shape[x->ndim - back] == 1 || x->shape[x->ndim - back] == shape[ndim - back];
  if (fits) return mf_build_broadcast(&call->b, x, ndim, shape);
  return MF_NO_NODE(MF_REFUSE(call, MF_BROADCAST_MISMATCH, "cannot broadcast {} to {}",
                              MF_SHAPE("left", x->ndim, x->shape), MF_SHAPE("right", ndim, shape)));
}
