/* The hand-written kernels of kernels/, compiled on first use and kept until the context closes. */
#ifndef MF_CUDA_BUILTIN_H
#define MF_CUDA_BUILTIN_H

#include "cuda/gpu.h"

/* The source is base.h, then `header`, then the files. Each entry is compiled on its own, with MF_ENTRY_name
 * defined, so that a file can leave out the others. */
typedef struct mf_builtin {
  const char *files;  /* names in kernels/, separated by spaces */
  const char *header; /* such as "typedef mf_f32 T;"; under 400 bytes */
  const char *entry;  /* an extern "C" __global__ function */
} mf_builtin;

/* It enters the GPU's context by itself. */
bool mf_gpu_launch_builtin(mf_context *context, const mf_builtin *builtin, const mf_gpu_grid *grid,
                           const mf_parameter *parameters, mf_error *error);
void mf_gpu_drop_builtins(mf_context *context);

#endif
