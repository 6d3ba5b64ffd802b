/* Writes that other operations make. */
#ifndef MF_OPS_WRITE_H
#define MF_OPS_WRITE_H

#include "ops/call.h"

/* Writes a stored `value` to all of `part`, a result of indexing, for work that has run and cannot be taken
 * back. If the device has no memory for the write now, it is left pending. */
bool mf_write_back(mf_call *call, mf_tensor *part, mf_node *value);

#endif
