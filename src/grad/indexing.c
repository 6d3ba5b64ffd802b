/* Gradients of updates, gathers and scatters. */
#include <string.h>

#include "core/size.h"
#include "grad/rules.h"
#include "ops/formula.h"

static mf_node *zeros(mf_builder *b, mf_dtype dtype, const mf_node *like) {
  return mf_build_constant(b, mf_element_of(0), dtype, like->ndim, like->shape);
}

mf_node *mf_update_gradient(mf_builder *b, const mf_node *node, mf_node *g, int input) {
  const mf_node *value = node->inputs[1];
  if (input == 0) return mf_build_update(b, g, zeros(b, g->dtype, value), node->maps);
  mf_view region;
  mf_view_identity(&region, value);
  memcpy(region.maps, node->maps, node->ndim * sizeof *region.maps);
  return mf_build_view(b, g, &region);
}

/* Whether the indices name exactly one element of each row of x, as a loss's labels do. */
static bool picks_one_a_row(const mf_node *x, const mf_node *indices, int axis) {
  for (int d = 0; d < x->ndim; d++)
    if (indices->shape[d] != (d == axis ? 1 : x->shape[d])) return false;
  return true;
}

mf_node *mf_gather_gradient(mf_builder *b, const mf_node *node, mf_node *g, mf_node *sum) {
  mf_node *x = node->inputs[0], *indices = node->inputs[1];
  int axis = mf_node_recipe(node).axes;
  mf_dtype dtype = mf_working_dtype(g->dtype);
  g = mf_build_cast(b, g, dtype);
  mf_node *base = sum ? mf_build_cast(b, sum, dtype) : zeros(b, dtype, x);
  if (x->ndim == 1 || !picks_one_a_row(x, indices, axis))
    return mf_build_scatter(b, MF_P_ADD, base, indices, g, axis);
  /* A comparison fuses, which a scatter does not. */
  mf_dtype counter = counter_dtype(mf_size_high(b->context, x->shape[axis]));
  mf_node *picked = mf_build_broadcast(b, mf_build_cast(b, indices, counter), x->ndim, x->shape);
  mf_node *is_picked = combine(b, MF_P_EQ, positions(b, counter, axis, x->ndim, x->shape), picked);
  mf_node *share = choose(b, is_picked, mf_build_broadcast(b, g, x->ndim, x->shape), zeros(b, dtype, x));
  return sum ? plus(b, base, share) : share;
}

/* True for each index that no later one repeats. */
static mf_node *is_last_to_write(mf_builder *b, mf_node *indices, int axis, int64_t size) {
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d < indices->ndim; d++) shape[d] = d == axis ? size : indices->shape[d];
  mf_dtype counter = counter_dtype(mf_size_high(b->context, indices->shape[axis]));
  mf_node *order = positions(b, counter, axis, indices->ndim, indices->shape);
  mf_node *last = mf_build_constant(b, mf_element_of(0), counter, indices->ndim, shape);
  last = mf_build_scatter(b, MF_P_MAX, last, indices, order, axis);
  return combine(b, MF_P_EQ, mf_build_gather(b, last, indices, axis), order);
}

mf_node *mf_scatter_gradient(mf_builder *b, const mf_node *node, mf_node *g, int input) {
  mf_recipe recipe = mf_node_recipe(node);
  mf_node *indices = node->inputs[1];
  int axis = recipe.axes;
  if (recipe.op == MF_P_ADD) return input == 0 ? g : mf_build_gather(b, g, indices, axis);
  if (recipe.op != MF_P_NONE)
    return MF_NO_NODE(mf_fail_internal(b->error, "gradient", "a scatter neither writes nor adds"));
  if (input == 0) return mf_build_scatter(b, MF_P_NONE, g, indices, zeros(b, g->dtype, indices), axis);
  mf_node *values = mf_build_gather(b, g, indices, axis);
  if (indices->shape[axis] == 1) return values;
  return choose(b, is_last_to_write(b, indices, axis, node->shape[axis]), values, number(b, values, 0));
}
