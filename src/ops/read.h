/* Bringing data to the host. */
#ifndef MF_OPS_READ_H
#define MF_OPS_READ_H

#include "ops/call.h"

/* Evaluates the node, which may be NULL, and copies all of it to `data`. */
bool mf_download(mf_call *call, mf_node *node, void *data);
/* The same, into memory for the caller to free. */
void *mf_download_copy(mf_call *call, mf_node *node);

/* That `bytes` at `data` can take `count` elements of `own` as `*dtype`, which it settles; see mf_read. */
bool mf_check_destination(mf_call *call, mf_dtype own, int64_t count, const void *data, size_t bytes,
                          mf_dtype *dtype);
/* Converts in place, to a dtype that the check has accepted. */
void mf_widen_elements(void *data, int64_t count, mf_dtype from, mf_dtype to);

#endif
