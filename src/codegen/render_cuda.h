/* A kernel as CUDA source. cuda_geometry.h has the launch that the source expects. */
#ifndef MF_CODEGEN_RENDER_CUDA_H
#define MF_CODEGEN_RENDER_CUDA_H

#include "codegen/kernel.h"

/* Source to be freed, or NULL. It needs no header, and must be compiled with --fmad=false. */
char *mf_render_cuda(const mf_kernel *kernel, mf_error *error);

#endif
