/* Fourier transforms on nodes, for their gradients to compose. */
#ifndef MF_OPS_FFT_H
#define MF_OPS_FFT_H

#include "graph/builder.h"

/* One unnormalised library call, over up to three axes. `size` is the signal's on the last of them. */
mf_node *mf_transform_node(mf_builder *b, mf_fft_kind kind, mf_node *x, const int *axes, int rank,
                           int64_t size);

#endif
