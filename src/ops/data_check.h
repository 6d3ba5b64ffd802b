/* Errors that depend on data. */
#ifndef MF_OPS_DATA_CHECK_H
#define MF_OPS_DATA_CHECK_H

#include "ops/trace.h"

/* Fails through `refuse` if any element of the bool `bad` is true. `values` are real, and have its shape.
 * `detail` is a size. A compiled function fails only after its kernels have run, so they must be safe on bad
 * data. */
bool mf_check_data(mf_call *call, mf_node *bad, mf_node *values, mf_refusal *refuse, int64_t detail);

#endif
