/* Writes that other operations make. */
#ifndef MF_OPS_WRITE_H
#define MF_OPS_WRITE_H

#include "graph/spares.h"
#include "ops/call.h"

/* Before that work: sets aside what mf_write_back needs for `x`, which is nothing unless it has a parent. */
bool mf_prepare_write_back(mf_call *call, const mf_tensor *x, mf_spares *spares);
/* Writes a stored `value` to all of `part`, a result of indexing, for work that has run and cannot be taken
 * back. If there is no memory for the write now, it is left pending. */
bool mf_write_back(mf_call *call, mf_tensor *part, mf_node *value, mf_spares *spares);

#endif
