/* Indices that cannot be wrong, such as those of argsort or clip. A compiled function need not check them,
 * and so need not wait for the device. */
#ifndef MF_OPS_INDEX_RANGE_H
#define MF_OPS_INDEX_RANGE_H

#include "graph/node.h"

/* Whether every element is from `low` to `high`, whatever the data, given that low <= high.
 * Both are sizes. */
bool mf_always_within(mf_context *context, const mf_node *indices, int64_t low, int64_t high);

#endif
