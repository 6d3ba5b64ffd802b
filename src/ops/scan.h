/* Scans on nodes, for other operations to compose. */
#ifndef MF_OPS_SCAN_H
#define MF_OPS_SCAN_H

#include "core/order.h"
#include "graph/builder.h"

/* A sum, a product or a recurrence, in a dtype that core/order.h allows. Only a recurrence has `links`. */
mf_node *mf_scan_node(mf_builder *b, mf_scan_op op, mf_node *values, mf_node *links, int axis, bool reverse);

#endif
