/* A kernel as C source. */
#ifndef MF_CODEGEN_RENDER_C_H
#define MF_CODEGEN_RENDER_C_H

#include "codegen/c_tasks.h"

/* Runs tasks begin..end-1. `words` are the kernel's, and then the launch words. */
typedef void mf_c_entry(void *words, int64_t begin, int64_t end);

/* Source to be freed, or NULL. It needs no header, and must be compiled without contraction. */
char *mf_render_c(const mf_kernel *kernel, mf_error *error);

/* Settles what the kernel stages, keeps and streams, for axes of at most these extents. */
void mf_c_choose_memory(mf_kernel *kernel, const int64_t *extents);

#endif
