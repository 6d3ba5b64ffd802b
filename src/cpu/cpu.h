/* The CPU back end, and what its files share. */
#ifndef MF_CPU_CPU_H
#define MF_CPU_CPU_H

#include "core/context.h"
#include "core/table.h"
#include "cpu/workers.h"

extern const mf_backend mf_cpu_backend;
extern const mf_custom_backend mf_cpu_custom;

typedef struct mf_cpu {
  mf_workers *workers;
  struct mf_compiler *compiler; /* found on first use */
  int failed_compiles;          /* in a row, under "auto" */
  mf_table fft_plans;
  void *partial_products; /* allocated on first use */
} mf_cpu;

/* As mf_workers_run on the context's threads. Once `context->stop` is set, it skips the pieces that are left
 * and fails with MF_INTERRUPTED. */
bool mf_cpu_share(mf_context *context, mf_task *task, void *argument, int64_t count, int64_t grain,
                  mf_error *error);

bool mf_cpu_gemm(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                 mf_error *error);
/* For a routine that shares out its own products: opens OpenBLAS, and gives how many threads may multiply at
 * once, or 0. Each then calls mf_cpu_multiply, which stays on the calling thread and counts no launch. */
int mf_cpu_prepare_products(mf_context *context, mf_error *error);
void mf_cpu_multiply(const mf_gemm *gemm, const void *a, const void *b, void *c);

bool mf_cpu_transform(mf_context *context, const mf_transform *transform, void *input, void *output,
                      mf_error *error);
void *mf_cpu_hold_transform(mf_context *context, const mf_transform *transform, mf_error *error);
bool mf_cpu_run_transform(mf_context *context, void *held, const mf_transform *transform, void *input,
                          void *output, mf_error *error);
void mf_cpu_release_transform(mf_context *context, void *held);
void mf_cpu_drop_fft_plans(mf_context *context);

extern const mf_routine mf_cpu_convolution, mf_cpu_pooling;

#endif
