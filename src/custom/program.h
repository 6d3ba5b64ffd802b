/* A custom kernel compiled for one context, and the half of a launch that only queues work. */
#ifndef MF_CUSTOM_PROGRAM_H
#define MF_CUSTOM_PROGRAM_H

#include "core/context.h"
#include "custom/kernel.h"

/* It holds neither the kernel nor the context, and is unloaded when the context closes. */
typedef struct mf_custom_program {
  char name[MF_CUSTOM_NAME_BYTES];
  mf_custom_layout layout;
  bool is_raw;
  int64_t references;
  void *loaded; /* the back end's */
  mf_attachment attachment;
} mf_custom_program;

/* The kernel's body, or its raw CUDA, from the context's cache if it is there. It is borrowed until the next
 * call; add a reference to keep it. */
mf_custom_program *mf_custom_program_for(mf_context *context, const mf_custom_kernel *kernel, bool is_raw,
                                         mf_error *error);
/* NULL is ignored. */
void mf_custom_program_release(mf_context *context, mf_custom_program *program);

/* Queues a portable program over `n`, or a raw one over `geometry`; all sizes are positive. `words` follow
 * program->layout. It evaluates, allocates and waits for nothing, and if it fails nothing has run. */
bool mf_custom_queue(mf_context *context, const mf_custom_program *program, int64_t n,
                     const mf_geometry *geometry, uint64_t *words, mf_error *error);

#endif
