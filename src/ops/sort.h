/* Sorting on nodes, for other operations to compose. */
#ifndef MF_OPS_SORT_H
#define MF_OPS_SORT_H

#include "graph/builder.h"

/* The i64 positions, from 0, of the `kept` elements that come first when a real node is sorted along an axis.
 * Equal elements stay in order, and NaN comes last in either direction. */
mf_node *mf_ranking_node(mf_builder *b, mf_node *x, int axis, int64_t kept, bool descending);

#endif
