/* Checks that the copies between tensors and the host's memory share. */
#ifndef MF_HOST_MEMORY_H
#define MF_HOST_MEMORY_H

#include "ops/call.h"

/* Begins a call that copies x out, and gives its node. A compiled function could not repeat such a copy. */
mf_node *mf_call_reading(mf_call *call, const char *op, const mf_tensor *x, mf_error *error);
/* The elements in the node's first rows; all of them for a NULL `rows`. */
bool mf_count_rows(mf_call *call, const mf_node *node, const int64_t *rows, int64_t *count);

#endif
