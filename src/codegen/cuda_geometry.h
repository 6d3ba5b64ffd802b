/* The grid and the arguments of a fused kernel's launch, for the sizes in hand. */
#ifndef MF_CODEGEN_CUDA_GEOMETRY_H
#define MF_CODEGEN_CUDA_GEOMETRY_H

#include "codegen/cuda_layout.h"

typedef struct mf_cuda_card {
  int multiprocessors;
  int shared_bytes; /* the most dynamic shared memory that a block of this kernel may have */
} mf_cuda_card;

/* The kernel's parameters are its words, each read from its low bytes; the address of the partial results;
 * `launch`; and as many of `divisors` as its layout counts. */
typedef struct mf_cuda_geometry {
  unsigned grid[2], block[2], shared_bytes;
  size_t partial_bytes; /* the scratch memory between this launch and a finishing one, if there is one */
  mf_fused_launch launch;
  mf_divisor divisors[MF_MAX_AXES + MF_MAX_INDEX_DIVISORS];
} mf_cuda_geometry;

void mf_cuda_shape_launch(const mf_kernel *kernel, const mf_cuda_layout *layout, const uint64_t *words,
                          mf_cuda_card card, mf_cuda_geometry *geometry);
/* Turns the geometry of a launch in chunks into that of the launch that combines them. */
void mf_cuda_shape_finish(const mf_kernel *kernel, const mf_cuda_layout *layout, mf_cuda_geometry *geometry);
/* The most partial_bytes, at any size, of a reduction that is cut only in order to fill the GPU. */
size_t mf_cuda_filling_partial_bytes(const mf_kernel *kernel, const mf_cuda_layout *layout,
                                     mf_cuda_card card);

#endif
