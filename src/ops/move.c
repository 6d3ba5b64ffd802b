/* Operations that give one tensor's elements another shape or order. */
#include "ops/move.h"

#include "core/integers.h"
#include "ops/call.h"
#include "ops/formula.h"

static mf_node *reshape(mf_call *call, mf_node *x, const int64_t *target, int ndim) {
  if (!mf_check_list(call, target, ndim, "shape")) return NULL;
  mf_context *context = call->b.context;
  int64_t shape[MF_MAX_RANK], count = mf_size_product(context, x->shape, x->ndim);
  int inferred = MF_NO_AXIS;
  for (int d = 0; d < ndim; d++) {
    if (target[d] == -1 && inferred != MF_NO_AXIS)
      return MF_NO_NODE(MF_REFUSE(call, MF_MULTIPLE_INFERRED_DIMS, "only one size can be -1, and {} has more",
                                  MF_SHAPE("target", ndim, target)));
    if (target[d] == -1) inferred = d;
    shape[d] = target[d] == -1 ? 1 : target[d];
  }
  if (!mf_check_shape(call, shape, ndim)) return NULL;
  int64_t known = mf_size_product(context, shape, ndim);
  bool fits =
      inferred == MF_NO_AXIS ? known == count : mf_size_divides(context, known, count, &shape[inferred]);
  /* Such a shape might suit some values of a variable, so the fault is not the sizes'. */
  if (!fits && (inferred != MF_NO_AXIS || !mf_is_symbolic(known)) && !mf_check_concrete(call, count))
    return NULL;
  if (!fits)
    return MF_NO_NODE(MF_REFUSE(call, MF_RESHAPE_MISMATCH, "cannot reshape {}, of {} elements, to {}",
                                MF_SHAPE("shape", x->ndim, x->shape), MF_INT(NULL, count),
                                MF_SHAPE("target", ndim, target)));
  return mf_build_reshape(&call->b, x, ndim, shape);
}

mf_tensor *mf_reshape(const mf_tensor *x, const int64_t *shape, int ndim, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "reshape", x, error);
  return mf_call_tensor(&call, node ? reshape(&call, node, shape, ndim) : NULL);
}

mf_tensor *mf_flatten(const mf_tensor *x, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "flatten", x, error);
  return mf_call_tensor(&call, mf_build_flat(&call.b, node));
}

static mf_node *permute(mf_call *call, mf_node *x, const int64_t *axes, int count) {
  if (!mf_check_list(call, axes, count, "axes")) return NULL;
  int order[MF_MAX_RANK];
  unsigned seen = 0;
  for (int d = 0; count == x->ndim && d < count; d++) {
    if (!mf_check_axis(call, axes[d], x->ndim, &order[d])) return NULL;
    seen |= 1U << order[d];
  }
  if (count == x->ndim && seen == (1U << count) - 1) return mf_build_permute(&call->b, x, order);
  return MF_NO_NODE(MF_REFUSE(call, MF_INVALID_PERMUTATION, "{} does not name each of the {} axes once",
                              MF_SHAPE("axes", count, axes), MF_INT("ndim", x->ndim)));
}

mf_tensor *mf_permute(const mf_tensor *x, const int64_t *axes, int count, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "permute", x, error);
  return mf_call_tensor(&call, node ? permute(&call, node, axes, count) : NULL);
}

mf_tensor *mf_transpose(const mf_tensor *x, int64_t a, int64_t b, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "transpose", x, error);
  int first, second;
  bool valid =
      node && mf_check_axis(&call, a, node->ndim, &first) && mf_check_axis(&call, b, node->ndim, &second);
  return mf_call_tensor(&call, valid ? mf_build_swap(&call.b, node, first, second) : NULL);
}

mf_tensor *mf_t(const mf_tensor *x, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "t", x, error);
  if (node && node->ndim >= 2) node = mf_build_swap(&call.b, node, node->ndim - 2, node->ndim - 1);
  return mf_call_tensor(&call, node);
}

mf_tensor *mf_expand(const mf_tensor *x, const int64_t *shape, int ndim, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "expand", x, error);
  return mf_call_tensor(
      &call, node && mf_check_shape(&call, shape, ndim) ? mf_broadcast_to(&call, node, ndim, shape) : NULL);
}

static mf_node *squeeze(mf_call *call, mf_node *x, const int64_t *axes, int count) {
  unsigned mask;
  if (!mf_check_axes(call, axes, count, x->ndim, &mask)) return NULL;
  for (int i = 0, d; i < count; i++)
    if (mf_check_axis(call, axes[i], x->ndim, &d) && x->shape[d] != 1)
      return MF_NO_NODE(MF_REFUSE(call, MF_SQUEEZE_NOT_ONE, "axis {} has size {}, not 1",
                                  MF_INDEX("axis", axes[i]), MF_INT("size", x->shape[d])));
  for (int d = 0; d < x->ndim; d++)
    if (x->shape[d] != 1) mask &= ~(1U << d);
  return mf_build_squeeze(&call->b, x, mask);
}

mf_tensor *mf_squeeze(const mf_tensor *x, const int64_t *axes, int count, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "squeeze", x, error);
  return mf_call_tensor(&call, node ? squeeze(&call, node, axes, count) : NULL);
}

mf_tensor *mf_unsqueeze(const mf_tensor *x, int64_t axis, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "unsqueeze", x, error);
  int d;
  bool valid =
      node && mf_check_rank_limit(&call, node->ndim + 1) && mf_check_axis(&call, axis, node->ndim + 1, &d);
  return mf_call_tensor(&call, valid ? mf_build_unsqueeze(&call.b, node, d) : NULL);
}

mf_node *mf_flip_node(mf_builder *b, mf_node *x, unsigned axes) {
  for (int d = 0; x && d < x->ndim; d++)
    if (axes >> d & 1)
      x = mf_build_slice(b, x, d, mf_size_minus(b->context, x->shape[d], 1), x->shape[d], -1);
  return x;
}

mf_tensor *mf_flip(const mf_tensor *x, const int64_t *axes, int count, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "flip", x, error);
  unsigned mask;
  bool valid = node && mf_check_axes(&call, axes, count, node->ndim, &mask);
  return mf_call_tensor(&call, valid ? mf_flip_node(&call.b, node, mask) : NULL);
}

mf_node *mf_roll_node(mf_builder *b, mf_node *x, const int64_t *shifts) {
  if (!x || x->numel == 0) return x;
  mf_view view;
  mf_view_identity(&view, x);
  for (int d = 0; d < x->ndim; d++) {
    bool is_symbolic = mf_is_symbolic(shifts[d]) || mf_is_symbolic(x->shape[d]);
    view.maps[d].start = is_symbolic ? mf_size_minus(b->context, 0, shifts[d])
                                     : mf_modulo(-mf_modulo(shifts[d], x->shape[d]), x->shape[d]);
    view.maps[d].edge = MF_EDGE_WRAP;
  }
  return mf_build_view(b, x, &view);
}

/* A shift is reduced by a concrete size. Otherwise a kernel does that, so it must suit index arithmetic. */
static bool add_shift(mf_call *call, int64_t shift, int64_t size, int64_t *total) {
  mf_context *context = call->b.context;
  if (!mf_symbols_find(context->symbols, shift) && !mf_is_symbolic(size))
    shift %= mf_larger(size, 1);
  else if (!mf_is_symbolic(shift) && !mf_is_small(shift) && !mf_check_concrete(call, size))
    return false;
  *total = mf_size_plus(context, *total, shift);
  return true;
}

static mf_node *roll(mf_call *call, mf_node *x, const int64_t *shifts, const int64_t *axes, int count) {
  mf_builder *b = &call->b;
  if (!mf_check_list(call, shifts, count == MF_ALL_AXES ? 1 : count, "shift")) return NULL;
  int64_t totals[MF_MAX_RANK] = {0};
  if (count == MF_ALL_AXES) {
    mf_node *flat = mf_build_flat(b, x);
    return flat && add_shift(call, shifts[0], flat->shape[0], totals)
               ? mf_build_reshape(b, mf_roll_node(b, flat, totals), x->ndim, x->shape)
               : NULL;
  }
  if (!mf_check_list(call, axes, count, "axes")) return NULL;
  for (int i = 0, d; i < count; i++) {
    if (!mf_check_axis(call, axes[i], x->ndim, &d) || !add_shift(call, shifts[i], x->shape[d], &totals[d]))
      return NULL;
  }
  return mf_roll_node(b, x, totals);
}

mf_tensor *mf_roll(const mf_tensor *x, const int64_t *shifts, const int64_t *axes, int count,
                   mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "roll", x, error);
  return mf_call_tensor(&call, node ? roll(&call, node, shifts, axes, count) : NULL);
}

static mf_tensor *triangle(const char *op, bool is_upper, const mf_tensor *tensor, int64_t k,
                           mf_error *error) {
  mf_call call;
  mf_node *x = mf_call_on(&call, op, tensor, error);
  if (!x || !mf_check_min_rank(&call, "x", x->ndim, 2)) return mf_call_tensor(&call, NULL);
  mf_builder *b = &call.b;
  int64_t rows = mf_size_bound(x->shape[x->ndim - 2]), columns = mf_size_bound(x->shape[x->ndim - 1]);
  bool is_symbolic = mf_symbols_find(b->context->symbols, k);
  mf_dtype dtype = is_symbolic ? MF_I64 : counter_dtype(rows + columns);
  mf_node *row = positions(b, dtype, x->ndim - 2, x->ndim, x->shape);
  mf_node *diagonal =
      plus(b, row, mf_build_size(b, is_symbolic ? k : mf_larger(-rows, mf_smaller(k, columns)), row));
  mf_node *column = positions(b, dtype, x->ndim - 1, x->ndim, x->shape);
  mf_node *is_kept = combine(b, MF_P_LE, is_upper ? diagonal : column, is_upper ? column : diagonal);
  return mf_call_tensor(&call, choose(b, is_kept, x, number(b, x, 0)));
}

mf_tensor *mf_tril(const mf_tensor *x, int64_t k, mf_error *error) {
  return triangle("tril", false, x, k, error);
}
mf_tensor *mf_triu(const mf_tensor *x, int64_t k, mf_error *error) {
  return triangle("triu", true, x, k, error);
}
