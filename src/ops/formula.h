/* Short spellings for composing primitives. Operands are real, and have one shape and one dtype. */
#ifndef MF_OPS_FORMULA_H
#define MF_OPS_FORMULA_H

#include "graph/view.h"

/* A constant with the shape and dtype of `like`. */
static inline mf_node *number(mf_builder *b, const mf_node *like, double value) {
  return like ? mf_build_constant(b, mf_element_of(value), like->dtype, like->ndim, like->shape) : NULL;
}

static inline mf_node *integer(mf_builder *b, const mf_node *like, int64_t value) {
  return like ? mf_build_constant(b, mf_element_of_integer(value), like->dtype, like->ndim, like->shape)
              : NULL;
}

static inline mf_node *apply(mf_builder *b, mf_primitive op, mf_node *x) {
  return mf_build_compute(b, op, x, NULL, NULL);
}

static inline mf_node *combine(mf_builder *b, mf_primitive op, mf_node *x, mf_node *y) {
  return mf_build_compute(b, op, x, y, NULL);
}

static inline mf_node *with_number(mf_builder *b, mf_primitive op, mf_node *x, double value) {
  return combine(b, op, x, number(b, x, value));
}

static inline mf_node *plus(mf_builder *b, mf_node *x, mf_node *y) { return combine(b, MF_P_ADD, x, y); }
static inline mf_node *minus(mf_builder *b, mf_node *x, mf_node *y) { return combine(b, MF_P_SUB, x, y); }
static inline mf_node *times(mf_builder *b, mf_node *x, mf_node *y) { return combine(b, MF_P_MUL, x, y); }
static inline mf_node *over(mf_builder *b, mf_node *x, mf_node *y) { return combine(b, MF_P_DIV, x, y); }
static inline mf_node *squared(mf_builder *b, mf_node *x) { return times(b, x, x); }
static inline mf_node *scaled(mf_builder *b, mf_node *x, double factor) {
  return with_number(b, MF_P_MUL, x, factor);
}

static inline mf_node *choose(mf_builder *b, mf_node *condition, mf_node *first, mf_node *second) {
  return mf_build_compute(b, MF_P_CHOOSE, condition, first, second);
}

/* Each element's position along one axis of a shape. */
static inline mf_node *positions(mf_builder *b, mf_dtype dtype, int axis, int ndim, const int64_t *shape) {
  return mf_build_along(b, mf_build_iota(b, dtype, shape[axis]), axis, ndim, shape);
}

/* The narrower integer that counts to `size`. */
static inline mf_dtype counter_dtype(int64_t size) {
  return mf_size_bound(size) <= INT32_MAX ? MF_I32 : MF_I64;
}

#endif
