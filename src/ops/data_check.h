/* Errors that depend on data. */
#ifndef MF_OPS_DATA_CHECK_H
#define MF_OPS_DATA_CHECK_H

#include "ops/call.h"

/* Fills the call's error for the first bad element, at `position` from 0 in row-major order. Gives false. */
typedef bool mf_refusal(mf_call *call, int64_t position, const mf_element *value, int64_t detail);

/* Fails through `refuse` if any element of the bool `bad` is true. `values` are real, and have its shape.
 * `detail` is a size. A compiled function fails only after its kernels have run, so they must be safe on bad
 * data. */
bool mf_check_data(mf_call *call, mf_node *bad, mf_node *values, mf_refusal *refuse, int64_t detail);

#endif
