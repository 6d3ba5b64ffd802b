/* Indexing by tensors of indices. */
#ifndef MF_OPS_GATHER_H
#define MF_OPS_GATHER_H

#include "ops/call.h"

/* Checks every index against `size` now, which waits for the device, and counts them from 0. */
mf_node *mf_checked_indices(mf_call *call, const mf_tensor *indices, int64_t size);

/* Indices into one axis of x, flattened and repeated along its other axes,
 * as gather and scatter take them. */
mf_node *mf_spread_indices(mf_builder *b, mf_node *indices, const mf_node *x, int axis);
/* x's shape with that of the indices in place of one axis. */
bool mf_taken_shape(mf_call *call, const mf_node *x, const mf_node *indices, int axis, int *ndim,
                    int64_t *shape);

/* Values for a scatter that give "the last wins" even where repeated indices land in any order. */
mf_node *mf_settle_repeats(mf_builder *b, mf_node *indices, mf_node *values, int axis, int64_t size);

#endif
