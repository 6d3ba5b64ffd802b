/* Making nodes. A builder holds every node that it makes until it finishes, and a constructor given NULL
 * returns NULL, so composed operations need neither releases nor a check at each step.
 *
 * Constructors trust their shapes and dtypes, which the ops layer has checked. A result with no elements is
 * always a stored node, so no kernel ever sees an empty axis. */
#ifndef MF_GRAPH_BUILDER_H
#define MF_GRAPH_BUILDER_H

#include "core/element.h"
#include "graph/node.h"

typedef struct mf_builder {
  mf_context *context;
  mf_error *error;
  mf_node *temporaries;
} mf_builder;

void mf_builder_finish(mf_builder *b);

/* For the constructors: a node whose other attributes the caller fills. */
mf_node *mf_build(mf_builder *b, mf_node_kind kind, mf_dtype dtype, int ndim, const int64_t *shape,
                  int input_count, mf_node *const *inputs);

/* Data in a fresh block, for the caller to fill. */
mf_node *mf_build_stored(mf_builder *b, mf_dtype dtype, int ndim, const int64_t *shape);
mf_node *mf_build_constant(mf_builder *b, mf_element value, mf_dtype dtype, int ndim, const int64_t *shape);
/* A constant of the trace in progress, whose value comes with each call. */
mf_node *mf_build_arriving(mf_builder *b, mf_source source, int64_t which, mf_dtype dtype, int ndim,
                           const int64_t *shape);
/* The value of a size, with the shape and dtype of `like`. */
mf_node *mf_build_size(mf_builder *b, int64_t size, const mf_node *like);
mf_node *mf_build_iota(mf_builder *b, mf_dtype dtype, int64_t length);

/* Unused operands are ignored. */
mf_node *mf_build_compute(mf_builder *b, mf_primitive op, mf_node *x, mf_node *y, mf_node *z);
/* Between any dtypes. */
mf_node *mf_build_cast(mf_builder *b, mf_node *x, mf_dtype dtype);
mf_node *mf_build_complex(mf_builder *b, mf_node *real, mf_node *imaginary);
/* Of a real or a complex node. */
mf_node *mf_build_part(mf_builder *b, mf_node *x, int part);

/* By add, mul, min or max, on a real dtype other than the halves. Only add and mul may reduce nothing. */
mf_node *mf_build_reduce(mf_builder *b, mf_primitive op, mf_node *x, unsigned axes);
/* Indices count from 0, and are in bounds. */
mf_node *mf_build_gather(mf_builder *b, mf_node *x, mf_node *indices, int axis);
mf_node *mf_build_scatter(mf_builder *b, mf_primitive op, mf_node *base, mf_node *indices, mf_node *values,
                          int axis);
/* `value` has the base's rank, and `region` a start and a positive step for each axis. */
mf_node *mf_build_update(mf_builder *b, mf_node *base, mf_node *value, const mf_axis_map *region);

/* No input is empty, unless the result is. */
mf_node *mf_build_routine(mf_builder *b, mf_routine_kind kind, const mf_request *request, mf_dtype dtype,
                          int ndim, const int64_t *shape, int input_count, mf_node *const *inputs);

/* A new node with x's value and the given lineage. With 0, no gradient flows through it. */
mf_node *mf_build_identity(mf_builder *b, mf_node *x, int64_t lineage);
static inline mf_node *mf_build_detached(mf_builder *b, mf_node *x) {
  return x && mf_node_is_tracked(b->context, x) ? mf_build_identity(b, x, 0) : x;
}

#endif
