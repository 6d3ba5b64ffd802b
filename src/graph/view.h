/* Movement: nodes that read their input at other positions, and cost nothing until a kernel does. */
#ifndef MF_GRAPH_VIEW_H
#define MF_GRAPH_VIEW_H

#include "graph/builder.h"

/* A view in the making: its shape, and a map for each axis of its input. */
typedef struct mf_view {
  int ndim;
  int64_t shape[MF_MAX_RANK];
  mf_axis_map maps[MF_MAX_RANK];
} mf_view;

/* Starts from the view that changes nothing. */
void mf_view_identity(mf_view *view, const mf_node *x);
/* Rewrites a view, with no edges, of another view to read that one's input of `count` axes. */
void mf_view_compose(mf_context *context, mf_view *view, const mf_axis_map *inner, int count);

mf_node *mf_build_view(mf_builder *b, mf_node *x, const mf_view *requested);
mf_node *mf_build_reshape(mf_builder *b, mf_node *x, int ndim, const int64_t *shape);
mf_node *mf_build_flat(mf_builder *b, mf_node *x);
mf_node *mf_build_broadcast(mf_builder *b, mf_node *x, int ndim, const int64_t *shape);
/* The result's axis d is x's axis order[d]. */
mf_node *mf_build_permute(mf_builder *b, mf_node *x, const int *order);
mf_node *mf_build_swap(mf_builder *b, mf_node *x, int first, int second);
mf_node *mf_build_slice(mf_builder *b, mf_node *x, int axis, int64_t start, int64_t count, int64_t step);
/* Removes the axes of a mask, each of size 1. */
mf_node *mf_build_squeeze(mf_builder *b, mf_node *x, unsigned axes);
/* Inserts an axis of size 1, which becomes axis `axis`. */
mf_node *mf_build_unsqueeze(mf_builder *b, mf_node *x, int axis);
/* A vector that lies along one axis of `shape`, repeated along the others. */
mf_node *mf_build_along(mf_builder *b, mf_node *vector, int axis, int ndim, const int64_t *shape);

/* Whether a view or reshape has its input's elements in their order, and so can share their memory. */
bool mf_view_keeps_order(const mf_node *node);

/* How many of a reshape's first and last axes are its input's, unchanged. */
void mf_reshape_shared_axes(const mf_node *reshape, int *leading, int *trailing);

/* Where a node's elements lie within the dense data of `base`. */
typedef struct mf_strided {
  mf_node *base;
  int64_t offset, strides[MF_MAX_RANK];
} mf_strided;

/* Looks through views and reshapes for as long as strides can describe them. */
void mf_view_strides(mf_context *context, mf_node *node, mf_strided *strided);

#endif
