/* Operations that grow a tensor, put several together, or take one apart. */
#include "core/integers.h"
#include "ops/formula.h"
#include "ops/trace.h"

static bool refuse_width(mf_call *call, int64_t width, int64_t is_on_empty_axis) {
  return mf_fail_integer(call->b.error, "widths", width,
                         is_on_empty_axis ? "0 on an empty axis, in this mode" : "0 or more");
}

/* A kernel reflects only in an axis of two elements or more. */
static bool check_edges(mf_call *call, mf_pad_mode mode, int64_t size, int64_t padded) {
  mf_context *context = call->b.context;
  if (mode == MF_PAD_CONSTANT || padded == size) return true;
  if (mode == MF_PAD_REFLECT && mf_size_low(context, size) < 2 && !mf_check_concrete(call, size))
    return false;
  return mf_check_margin(call, mf_size_minus(context, size, 1), refuse_width, padded, true);
}

static mf_node *tile(mf_call *call, mf_node *x, const int64_t *counts, int count) {
  if (!mf_check_shape(call, counts, count)) return NULL;
  while (x && x->ndim < count) x = mf_build_unsqueeze(&call->b, x, 0);
  if (!x) return NULL;
  mf_view view;
  mf_view_identity(&view, x);
  for (int d = x->ndim - count, i = 0; i < count; d++, i++) {
    view.shape[d] = mf_size_times(call->b.context, x->shape[d], counts[i]);
    view.maps[d].edge = MF_EDGE_WRAP;
  }
  return mf_build_view(&call->b, x, &view);
}

mf_tensor *mf_tile(const mf_tensor *x, const int64_t *counts, int count, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "tile", x, error);
  return mf_call_tensor(&call, node ? tile(&call, node, counts, count) : NULL);
}

static mf_node *pad(mf_call *call, mf_node *x, const int64_t *widths, int pairs, mf_pad_mode mode,
                    const mf_tensor *value) {
  static const mf_edge edges[] = {
      [MF_PAD_EDGE] = MF_EDGE_CLAMP, [MF_PAD_REFLECT] = MF_EDGE_REFLECT, [MF_PAD_WRAP] = MF_EDGE_WRAP};
  mf_builder *b = &call->b;
  if (!x || !mf_check_list(call, widths, pairs, "widths")) return NULL;
  if ((unsigned)mode > MF_PAD_WRAP)
    return MF_NO_NODE(mf_fail_integer(b->error, "mode", mode, "a padding mode"));
  if (pairs != 1 && pairs != x->ndim)
    return MF_NO_NODE(
        MF_REFUSE(call, MF_INVALID_ARGUMENT, "{} must hold {}; the tensor has {} axes, and {} pairs came",
                  MF_TEXT("param", "widths"), MF_TEXT("expected", "one pair for each axis, or one for all"),
                  MF_INT(NULL, x->ndim), MF_INT("value", pairs)));
  mf_view view;
  mf_view_identity(&view, x);
  for (int d = 0; d < x->ndim; d++) {
    const int64_t *pair = widths + (pairs == 1 ? 0 : 2 * (size_t)d);
    if (!mf_check_margin(call, pair[0], refuse_width, pair[0], false) ||
        !mf_check_margin(call, pair[1], refuse_width, pair[1], false))
      return NULL;
    view.shape[d] = mf_size_plus(b->context, mf_size_plus(b->context, x->shape[d], pair[0]), pair[1]);
    if (!check_edges(call, mode, x->shape[d], view.shape[d])) return NULL;
    view.maps[d].start = mf_size_times(b->context, mode == MF_PAD_CONSTANT ? 1 : -1, pair[0]);
    view.maps[d].edge = edges[mode];
  }
  if (mode != MF_PAD_CONSTANT) return mf_build_view(b, x, &view);
  mf_node *filler = value ? mf_operand_into(call, value, x->dtype, "value")
                          : mf_build_constant(b, mf_element_of(0), x->dtype, 0, NULL);
  if (!filler || !mf_check_rank(call, "value", filler->ndim, 0)) return NULL;
  return mf_build_update(b, mf_build_broadcast(b, filler, view.ndim, view.shape), x, view.maps);
}

mf_tensor *mf_pad(const mf_tensor *x, const int64_t *widths, int pairs, mf_pad_mode mode,
                  const mf_tensor *value, mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "pad", error, x, value ? value : x);
  return mf_call_tensor(
      &call, valid ? pad(&call, mf_operand_as(&call, x, mf_tensor_dtype(x), "x"), widths, pairs, mode, value)
                   : NULL);
}

/* Sizes must agree with `shape`, but on the axis `free`. */
static bool check_part(mf_call *call, const mf_tensor *part, int ndim, const int64_t *shape, int free) {
  const int64_t *actual = mf_tensor_shape(part);
  int64_t expected[MF_MAX_RANK];
  bool same = mf_tensor_ndim(part) == ndim;
  for (int d = 0; d < ndim; d++) {
    expected[d] = d == free && mf_tensor_ndim(part) == ndim ? actual[d] : shape[d];
    same = same && expected[d] == actual[d];
  }
  return same || mf_refuse_shape(call, "part", ndim, expected, part);
}

/* The parts are updates of unwritten memory: a few fuse into their reader, and many are written in turn. */
static mf_node *join(mf_call *call, const mf_tensor *const *parts, int64_t count, int64_t given_axis,
                     bool stacks, mf_dtype dtype) {
  mf_builder *b = &call->b;
  int ndim = mf_tensor_ndim(parts[0]), axis;
  const int64_t *first = mf_tensor_shape(parts[0]);
  if (!mf_check_rank_limit(call, ndim + stacks) || !mf_check_axis(call, given_axis, ndim + stacks, &axis))
    return NULL;
  mf_view whole = {.ndim = ndim + stacks};
  for (int d = 0; d < whole.ndim; d++) {
    whole.shape[d] = d == axis ? 0 : first[d - (stacks && d > axis)];
    whole.maps[d].step = 1;
  }
  for (int64_t i = 0; i < count; i++) {
    if (!check_part(call, parts[i], ndim, first, stacks ? MF_NO_AXIS : axis)) return NULL;
    whole.shape[axis] =
        mf_size_plus(b->context, whole.shape[axis], stacks ? 1 : mf_tensor_shape(parts[i])[axis]);
  }
  mf_node *result = mf_build(b, MF_NODE_UNWRITTEN, dtype, whole.ndim, whole.shape, 0, NULL);
  for (int64_t i = 0; result && i < count; i++) {
    mf_node *part = mf_operand_as(call, parts[i], dtype, "part");
    if (stacks) part = mf_build_unsqueeze(b, part, axis);
    result = mf_build_update(b, result, part, whole.maps);
    if (part) whole.maps[axis].start = mf_size_plus(b->context, whole.maps[axis].start, part->shape[axis]);
  }
  return result;
}

mf_tensor *mf_concat(const mf_tensor *const *parts, int64_t count, int64_t axis, mf_error *error) {
  mf_call call;
  bool valid = mf_call_with(&call, "concat", parts, count, error);
  return mf_call_tensor(&call,
                        valid ? join(&call, parts, count, axis, false, mf_common_dtype(parts, count)) : NULL);
}

mf_tensor *mf_stack(const mf_tensor *const *parts, int64_t count, int64_t axis, mf_error *error) {
  mf_call call;
  bool valid = mf_call_with(&call, "stack", parts, count, error);
  return mf_call_tensor(&call,
                        valid ? join(&call, parts, count, axis, true, mf_common_dtype(parts, count)) : NULL);
}

mf_tensor *mf_list(const mf_tensor *const *items, int64_t count, mf_error *error) {
  mf_call call;
  if (!mf_call_with(&call, "list", items, count, error)) return mf_call_tensor(&call, NULL);
  bool is_weak = mf_are_traced_numbers(items, count);
  mf_tensor *list = mf_call_tensor(
      &call, join(&call, items, count, call.origin, true, is_weak ? MF_F64 : mf_common_dtype(items, count)));
  return is_weak ? mf_weakened(list) : list;
}

static bool split(mf_call *call, mf_node *x, int64_t count, int64_t given_axis, mf_tensor **parts) {
  int axis;
  if (!mf_check_axis(call, given_axis, x->ndim, &axis)) return false;
  if (count < 1) return mf_fail_integer(call->b.error, "count", count, "at least 1");
  int64_t length, made = 0;
  if (!mf_check_concrete(call, count)) return false;
  if (!mf_size_divides(call->b.context, count, x->shape[axis], &length))
    return mf_check_concrete(call, x->shape[axis]) &&
           MF_REFUSE(call, MF_NOT_DIVISIBLE, "a size of {} does not split into {} equal parts",
                     MF_INT("value", x->shape[axis]), MF_INT("divisor", count), MF_TEXT("param", "count"));
  mf_node_retain(x);
  for (; parts && made < count; made++) {
    parts[made] = mf_call_handle(
        call, mf_build_slice(&call->b, x, axis, mf_size_times(call->b.context, made, length), length, 1));
    if (!parts[made]) break;
  }
  mf_node_release(call->b.context, x);
  if (!parts || made == count) return true;
  while (made > 0) mf_tensor_release(parts[--made]);
  return false;
}

bool mf_split(const mf_tensor *x, int64_t count, int64_t axis, mf_tensor **parts, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "split", x, error);
  return mf_call_status(&call, node && split(&call, node, count, axis, parts));
}
