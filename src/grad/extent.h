/* Bounds on a set of an array's elements, which can prove that two such sets do not meet. */
#ifndef MF_GRAD_EXTENT_H
#define MF_GRAD_EXTENT_H

#include "graph/node.h"

/* A range, with both its ends, for each axis, and at MF_ROW_MAJOR one for the position in row-major order. */
enum { MF_ROW_MAJOR = MF_MAX_RANK };
typedef struct mf_extent {
  int64_t low[MF_ROW_MAJOR + 1], high[MF_ROW_MAJOR + 1];
} mf_extent;

/* Of the elements of `whole` that an update with `part` at `region` would replace. */
mf_extent mf_extent_of(const mf_context *context, const mf_node *whole, const mf_node *part,
                       const mf_axis_map *region);
void mf_extent_include(mf_extent *extent, const mf_extent *other);
bool mf_extents_are_apart(const mf_extent *a, const mf_extent *b);

#endif
