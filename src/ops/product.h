/* Matrix products on nodes, for other operations to compose. */
#ifndef MF_OPS_PRODUCT_H
#define MF_OPS_PRODUCT_H

#include "graph/builder.h"

/* [batch, m, k] by [batch, k, n], of one dtype; the result's axes of size 1 may differ. */
mf_node *mf_multiply_matrices(mf_builder *b, mf_node *left, mf_node *right);

#endif
