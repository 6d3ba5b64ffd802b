/* Gradients of sums, products and extremes. */
#include "core/size.h"
#include "grad/rules.h"
#include "ops/formula.h"

static mf_node *spread(mf_builder *b, mf_node *reduced, const mf_node *x) {
  return mf_build_broadcast(b, reduced, x->ndim, x->shape);
}

/* Each element's reduction, at that element. */
static mf_node *total(mf_builder *b, mf_primitive op, mf_node *x, unsigned axes) {
  return x ? spread(b, mf_build_reduce(b, op, x, axes), x) : NULL;
}

/* The product of all the others, which at a zero cannot come from a division. Beside one other zero it is
 * zero, but is still written as a product with that one, for the sake of the next derivative. */
static mf_node *other_factors(mf_builder *b, mf_node *x, mf_node *product, unsigned axes) {
  mf_node *zero = number(b, x, 0), *is_zero = combine(b, MF_P_EQ, x, zero);
  mf_node *nonzero = choose(b, is_zero, number(b, x, 1), x), *rest = total(b, MF_P_MUL, nonzero, axes);
  mf_node *zeros = total(b, MF_P_ADD, mf_build_cast(b, is_zero, x->dtype), axes);
  mf_node *other_zero = minus(b, total(b, MF_P_ADD, choose(b, is_zero, x, zero), axes), x);
  mf_node *at_zero = choose(b, with_number(b, MF_P_EQ, zeros, 1), rest,
                            choose(b, with_number(b, MF_P_EQ, zeros, 2), times(b, rest, other_zero), zero));
  return choose(b, is_zero, at_zero, over(b, product, nonzero));
}

/* True at the element that argmin or argmax would name. */
static mf_node *is_first_extreme(mf_builder *b, mf_node *x, mf_node *extreme, unsigned axes) {
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d < x->ndim; d++) shape[d] = axes >> d & 1 ? x->shape[d] : 1;
  int64_t length = mf_size_product(b->context, shape, x->ndim);
  mf_node *order = mf_build_iota(b, counter_dtype(mf_size_high(b->context, length)), length);
  order = spread(b, mf_build_reshape(b, order, x->ndim, shape), x);
  mf_node *hit = combine(b, MF_P_OR, combine(b, MF_P_EQ, x, extreme), combine(b, MF_P_NE, x, x));
  mf_node *first = total(b, MF_P_MIN, choose(b, hit, order, mf_build_size(b, length, order)), axes);
  return combine(b, MF_P_EQ, order, first);
}

mf_node *mf_reduce_gradient(mf_builder *b, mf_node *node, mf_node *g) {
  mf_recipe recipe = mf_node_recipe(node);
  mf_node *x = node->inputs[0];
  g = spread(b, g, x);
  if (recipe.op == MF_P_ADD) return g;
  mf_node *result = spread(b, node, x);
  if (recipe.op == MF_P_MUL) return times(b, g, other_factors(b, x, result, recipe.axes));
  return choose(b, is_first_extreme(b, x, result, recipe.axes), g, number(b, g, 0));
}
