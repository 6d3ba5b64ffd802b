/* Reductions on nodes, for other operations to compose. */
#ifndef MF_OPS_REDUCE_H
#define MF_OPS_REDUCE_H

#include "graph/builder.h"

/* The sum over a mask of axes, which keep size 1. The dtype may be complex, but not a half. */
mf_node *mf_sum_node(mf_builder *b, mf_node *x, unsigned axes);

#endif
