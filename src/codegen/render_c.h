/* A kernel as C source, and the division of its work into tasks. */
#ifndef MF_CODEGEN_RENDER_C_H
#define MF_CODEGEN_RENDER_C_H

#include "codegen/kernel.h"

/* Runs tasks begin..end-1. `words` are the kernel's, and then the launch words. */
typedef void mf_c_entry(void *words, int64_t begin, int64_t end);

/* None of this depends on the number of threads, so results do not. */
typedef struct mf_c_tasks {
  int64_t count;
  int64_t positions; /* in each, roughly */
  int64_t chunks;    /* above 1, a finishing run of count / chunks tasks follows */
  size_t partial_bytes;
} mf_c_tasks;

/* Source to be freed, or NULL. It needs no header, and must be compiled without contraction. */
char *mf_render_c(const mf_kernel *kernel, mf_error *error);

/* The columns that one task of a column reduction takes, at most. */
static inline int mf_c_tile_width(const mf_kernel *kernel) { return kernel->reductions <= 2 ? 2048 : 256; }

void mf_c_divide_work(const mf_kernel *kernel, const uint64_t *words, mf_c_tasks *tasks);

#endif
