/* Bringing data to the host. */
#ifndef MF_OPS_READ_H
#define MF_OPS_READ_H

#include "ops/call.h"

/* Evaluates the node, which may be NULL, and copies all of it to `data`. */
bool mf_download(mf_call *call, mf_node *node, void *data);
/* The same, into memory for the caller to free. */
void *mf_download_copy(mf_call *call, mf_node *node);

#endif
