/* A kernel as CUDA source, and the geometry that the source expects. */
#ifndef MF_CODEGEN_RENDER_CUDA_H
#define MF_CODEGEN_RENDER_CUDA_H

#include "codegen/kernel.h"

/* The kernel's parameters are its words, each read from its low bytes, and then the launch words. */
typedef struct mf_cuda_geometry {
  unsigned grid, block_x, block_y;
  int64_t chunks;       /* above 1, a second launch with the same block combines the partial results */
  unsigned finish_grid; /* of that second launch */
  size_t partial_bytes; /* the scratch memory between the two */
} mf_cuda_geometry;

/* Source to be freed, or NULL. It needs no header, and must be compiled with --fmad=false. */
char *mf_render_cuda(const mf_kernel *kernel, mf_error *error);

void mf_cuda_shape_launch(const mf_kernel *kernel, const uint64_t *words, int multiprocessors,
                          mf_cuda_geometry *geometry);
/* The most partial_bytes, at any size, of a reduction that is cut only in order to fill the GPU. */
size_t mf_cuda_filling_partial_bytes(const mf_kernel *kernel, int multiprocessors);

#endif
