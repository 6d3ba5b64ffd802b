/* Selecting by a mask, which gives a size that depends on data. */
#ifndef MF_OPS_MASK_H
#define MF_OPS_MASK_H

#include "ops/call.h"

/* The node of a bool tensor that has the shape of x's first axes. */
mf_node *mf_checked_mask(mf_call *call, const mf_node *x, const mf_tensor *mask);
/* x with the axes that the mask covers made one. */
mf_node *mf_masked_rows(mf_call *call, mf_node *x, const mf_node *mask);
/* The flat i64 positions, from 0, at which a mask is true. It waits for the device, to learn how many. */
mf_node *mf_true_positions(mf_call *call, mf_node *mask);

/* x[mask] */
mf_node *mf_read_masked(mf_call *call, const mf_tensor *x, const mf_tensor *mask);

#endif
