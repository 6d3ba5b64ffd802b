/* Releasing many handles at once, as a binding does after a collection. */
#ifndef MF_OPS_RELEASE_H
#define MF_OPS_RELEASE_H

#include "moonfuse.h"

/* As mf_tensor_release for each in turn. It leaves every entry NULL. */
void mf_release_tensors(mf_tensor **tensors, int64_t count);

#endif
