#include "graph/view.h"

#include <string.h>

#include "core/shape.h"

void mf_view_identity(mf_view *view, const mf_node *x) {
  view->ndim = x->ndim;
  for (int d = 0; d < x->ndim; d++) {
    view->shape[d] = x->shape[d];
    view->maps[d] = (mf_axis_map){0, 1, d, MF_EDGE_NONE};
  }
}

/* Gives equal views equal maps: axes of size 1 drive nothing, and an edge that is never met is dropped. */
static void normalise(mf_context *context, mf_view *view, const mf_node *x) {
  for (int d = 0; d < x->ndim; d++) {
    mf_axis_map *map = &view->maps[d];
    if (x->shape[d] == 1) *map = (mf_axis_map){0, 0, MF_NO_AXIS, MF_EDGE_NONE};
    if (map->axis != MF_NO_AXIS && view->shape[map->axis] <= 1) map->axis = MF_NO_AXIS;
    if (map->axis == MF_NO_AXIS) map->step = 0;
    if (map->edge == MF_EDGE_NONE) continue;
    int64_t steps = map->step ? mf_size_minus(context, view->shape[map->axis], 1) : 0;
    int64_t last = mf_size_multiply_add(context, map->step, steps, map->start);
    if (mf_size_at_most(context, 0, map->step < 0 ? last : map->start) &&
        mf_size_below(context, map->step < 0 ? map->start : last, x->shape[d]))
      map->edge = MF_EDGE_NONE;
  }
}

static bool has_edges(const mf_axis_map *maps, int count) {
  for (int d = 0; d < count; d++)
    if (maps[d].edge != MF_EDGE_NONE) return true;
  return false;
}

static bool changes_nothing(const mf_view *view, const mf_node *x) {
  if (!mf_same_shape(x->ndim, x->shape, view->ndim, view->shape)) return false;
  for (int d = 0; d < x->ndim; d++) {
    const mf_axis_map *map = &view->maps[d];
    if (x->shape[d] > 1 && (map->axis != d || map->start != 0 || map->step != 1)) return false;
  }
  return true;
}

void mf_view_compose(mf_context *context, mf_view *view, const mf_axis_map *inner, int count) {
  mf_axis_map maps[MF_MAX_RANK];
  for (int d = 0; d < count; d++) {
    maps[d] = inner[d];
    if (maps[d].axis == MF_NO_AXIS) continue;
    const mf_axis_map *outer = &view->maps[maps[d].axis];
    maps[d].start = mf_size_multiply_add(context, maps[d].step, outer->start, maps[d].start);
    maps[d].step *= outer->step;
    maps[d].axis = outer->axis;
  }
  memcpy(view->maps, maps, (size_t)count * sizeof *maps);
}

static mf_node *reshaped_constant(mf_builder *b, const mf_node *x, int ndim, const int64_t *shape) {
  if (x->op != MF_FIXED) return mf_build_arriving(b, x->op, (int64_t)x->words[0], x->dtype, ndim, shape);
  mf_node *node = mf_build(b, MF_NODE_CONSTANT, x->dtype, ndim, shape, 0, NULL);
  if (node) memcpy(node->words, x->words, sizeof node->words);
  return node;
}

mf_node *mf_build_view(mf_builder *b, mf_node *x, const mf_view *requested) {
  if (!x) return NULL;
  if (x->kind == MF_NODE_CONSTANT) return reshaped_constant(b, x, requested->ndim, requested->shape);
  if (x->numel == 0)
    return mf_build(b, MF_NODE_UNWRITTEN, x->dtype, requested->ndim, requested->shape, 0, NULL);
  mf_view view = *requested;
  /* A fixed part of a symbolic view lies within the input only in calls that pass the trace's checks. */
  bool is_traced = x->trace != 0;
  normalise(b->context, &view, x);
  if (x->kind == MF_NODE_VIEW && !has_edges(view.maps, x->ndim)) {
    mf_view_compose(b->context, &view, x->maps, x->inputs[0]->ndim);
    x = x->inputs[0];
    normalise(b->context, &view, x);
  }
  if (changes_nothing(&view, x)) return x;
  mf_node *node = mf_build(b, MF_NODE_VIEW, x->dtype, view.ndim, view.shape, 1, &x);
  for (int d = 0; node && d < x->ndim; d++) {
    node->maps[d] = view.maps[d];
    if (is_traced || mf_is_symbolic(view.maps[d].start)) node->trace = b->context->traces;
  }
  return node;
}

/* The view that only adds or removes axes of size 1, if that is all that the reshape does. */
static bool match_long_axes(const mf_node *x, mf_view *view) {
  int axis = 0;
  for (int d = 0; d < x->ndim; d++) {
    view->maps[d] = (mf_axis_map){0, 0, MF_NO_AXIS, MF_EDGE_NONE};
    if (x->shape[d] == 1) continue;
    while (axis < view->ndim && view->shape[axis] == 1) axis++;
    if (axis == view->ndim || view->shape[axis] != x->shape[d]) return false;
    view->maps[d] = (mf_axis_map){0, 1, axis++, MF_EDGE_NONE};
  }
  return true;
}

mf_node *mf_build_reshape(mf_builder *b, mf_node *x, int ndim, const int64_t *shape) {
  if (!x || mf_same_shape(x->ndim, x->shape, ndim, shape)) return x;
  if (x->kind == MF_NODE_CONSTANT) return reshaped_constant(b, x, ndim, shape);
  if (x->kind == MF_NODE_RESHAPE && !x->op) x = x->inputs[0];
  mf_view view = {.ndim = ndim};
  for (int d = 0; d < ndim; d++) view.shape[d] = shape[d];
  if (match_long_axes(x, &view)) return mf_build_view(b, x, &view);
  return mf_build(b, MF_NODE_RESHAPE, x->dtype, ndim, shape, 1, &x);
}

mf_node *mf_build_flat(mf_builder *b, mf_node *x) {
  return x ? mf_build_reshape(b, x, 1, (int64_t[]){mf_size_product(b->context, x->shape, x->ndim)}) : NULL;
}

mf_node *mf_build_broadcast(mf_builder *b, mf_node *x, int ndim, const int64_t *shape) {
  if (!x || mf_same_shape(x->ndim, x->shape, ndim, shape)) return x;
  mf_view view = {.ndim = ndim};
  for (int d = 0; d < ndim; d++) view.shape[d] = shape[d];
  for (int d = 0; d < x->ndim; d++) view.maps[d] = (mf_axis_map){0, 1, d + ndim - x->ndim, MF_EDGE_NONE};
  return mf_build_view(b, x, &view);
}

mf_node *mf_build_permute(mf_builder *b, mf_node *x, const int *order) {
  if (!x) return NULL;
  mf_view view;
  mf_view_identity(&view, x);
  for (int d = 0; d < x->ndim; d++) {
    view.shape[d] = x->shape[order[d]];
    view.maps[order[d]].axis = d;
  }
  return mf_build_view(b, x, &view);
}

mf_node *mf_build_swap(mf_builder *b, mf_node *x, int first, int second) {
  int order[MF_MAX_RANK];
  for (int d = 0; d < MF_MAX_RANK; d++) order[d] = d == first ? second : d == second ? first : d;
  return mf_build_permute(b, x, order);
}

mf_node *mf_build_slice(mf_builder *b, mf_node *x, int axis, int64_t start, int64_t count, int64_t step) {
  if (!x) return NULL;
  mf_view view;
  mf_view_identity(&view, x);
  view.shape[axis] = count;
  view.maps[axis].start = start;
  view.maps[axis].step = step;
  return mf_build_view(b, x, &view);
}

mf_node *mf_build_squeeze(mf_builder *b, mf_node *x, unsigned axes) {
  if (!x) return NULL;
  int64_t shape[MF_MAX_RANK];
  int ndim = 0;
  for (int d = 0; d < x->ndim; d++)
    if (!(axes >> d & 1)) shape[ndim++] = x->shape[d];
  return mf_build_reshape(b, x, ndim, shape);
}

mf_node *mf_build_unsqueeze(mf_builder *b, mf_node *x, int axis) {
  if (!x) return NULL;
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d <= x->ndim; d++) shape[d] = d == axis ? 1 : x->shape[d - (d > axis)];
  return mf_build_reshape(b, x, x->ndim + 1, shape);
}

mf_node *mf_build_along(mf_builder *b, mf_node *vector, int axis, int ndim, const int64_t *shape) {
  mf_view view = {.ndim = ndim, .maps = {{0, 1, axis, MF_EDGE_NONE}}};
  for (int d = 0; d < ndim; d++) view.shape[d] = shape[d];
  return mf_build_view(b, vector, &view);
}

bool mf_view_keeps_order(const mf_node *node) {
  if (node->kind != MF_NODE_VIEW) return node->kind == MF_NODE_RESHAPE;
  const mf_node *x = node->inputs[0];
  int previous = MF_NO_AXIS;
  for (int d = 0; d < x->ndim; d++) {
    const mf_axis_map *map = &node->maps[d];
    if (x->shape[d] == 1) continue;
    if (map->axis <= previous || map->start != 0 || map->step != 1 || node->shape[map->axis] != x->shape[d])
      return false;
    previous = map->axis;
  }
  return x->numel == node->numel;
}

void mf_reshape_shared_axes(const mf_node *reshape, int *leading, int *trailing) {
  const mf_node *x = reshape->inputs[0];
  int most = x->ndim < reshape->ndim ? x->ndim : reshape->ndim;
  *leading = *trailing = 0;
  while (*leading < most && x->shape[*leading] == reshape->shape[*leading]) ++*leading;
  while (*leading + *trailing < most &&
         x->shape[x->ndim - 1 - *trailing] == reshape->shape[reshape->ndim - 1 - *trailing])
    ++*trailing;
}

/* A reshape has strides if each run of input axes that it merges is evenly spaced. */
static bool restride_reshape(mf_context *context, const mf_node *node, const int64_t *input_strides,
                             int64_t *strides) {
  const mf_node *x = node->inputs[0];
  int source = x->ndim;
  int64_t stride = 0, remaining = 1;
  for (int d = node->ndim - 1; d >= 0; d--) {
    int64_t quotient;
    while (!mf_size_divides(context, node->shape[d], remaining, &quotient)) {
      if (source == 0) return false;
      if (x->shape[--source] == 1) continue;
      if (remaining == 1) stride = input_strides[source];
      if (input_strides[source] != mf_size_times(context, stride, remaining)) return false;
      remaining = mf_size_times(context, remaining, x->shape[source]);
    }
    strides[d] = stride;
    stride = mf_size_times(context, stride, node->shape[d]);
    remaining = quotient;
  }
  return true;
}

static void find_strides(mf_context *context, mf_node *node, mf_strided *strided, int depth) {
  bool is_view = node->kind == MF_NODE_VIEW && !has_edges(node->maps, node->inputs[0]->ndim);
  if (depth > 0 && (is_view || node->kind == MF_NODE_RESHAPE)) {
    mf_strided inner;
    find_strides(context, node->inputs[0], &inner, depth - 1);
    *strided = (mf_strided){inner.base, inner.offset, {0}};
    for (int d = 0; is_view && d < node->inputs[0]->ndim; d++) {
      const mf_axis_map *map = &node->maps[d];
      strided->offset = mf_size_multiply_add(context, map->start, inner.strides[d], strided->offset);
      if (map->axis != MF_NO_AXIS)
        strided->strides[map->axis] =
            mf_size_multiply_add(context, map->step, inner.strides[d], strided->strides[map->axis]);
    }
    if (is_view || restride_reshape(context, node, inner.strides, strided->strides)) return;
  }
  *strided = (mf_strided){node, 0, {0}};
  int64_t stride = 1;
  for (int d = node->ndim - 1; d >= 0; stride = mf_size_times(context, stride, node->shape[d--]))
    strided->strides[d] = stride;
}

void mf_view_strides(mf_context *context, mf_node *node, mf_strided *strided) {
  enum { MAX_DEPTH = 8 };
  find_strides(context, node, strided, MAX_DEPTH);
}
