/* Fused kernels on the CPU: compiled or interpreted, as the context's `jit` says, and run on the workers. */
#ifndef MF_CPU_PROGRAM_H
#define MF_CPU_PROGRAM_H

#include "codegen/kernel.h"
#include "cpu/cpu.h"

/* These are the back end's load, prepare, unload and launch. Only the second starts a compiler. */
void *mf_cpu_load(mf_context *context, const mf_kernel *kernel, mf_error *error);
bool mf_cpu_prepare(mf_context *context, void *loaded, const mf_kernel *kernel, const uint64_t *words,
                    mf_error *error);
void mf_cpu_unload(mf_context *context, void *loaded);
bool mf_cpu_launch(mf_context *context, void *loaded, const mf_kernel *kernel, uint64_t *words,
                   mf_error *error);

#endif
