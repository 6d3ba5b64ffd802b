/* Indexing by numbers and ranges. */
#ifndef MF_OPS_SELECT_H
#define MF_OPS_SELECT_H

#include "ops/call.h"

/* The view of x that selectors on its first axes describe. */
bool mf_select(mf_call *call, const mf_node *x, const mf_selector *selectors, int count, mf_view *view);

/* The handle that a write to x changes: x, or the first tensor that it is an index of. */
mf_tensor *mf_root_of(mf_tensor *x);
/* Rewrites a view of x as a view of that root. */
void mf_view_from_root(mf_tensor *x, mf_view *view);

#endif
