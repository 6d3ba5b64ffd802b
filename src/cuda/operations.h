/* The launches and library calls of a sequence, gathered in place of being queued. Whatever they need has
 * been compiled, planned and allocated by then, so that a capture makes no other call. */
#ifndef MF_CUDA_OPERATIONS_H
#define MF_CUDA_OPERATIONS_H

#include "cuda/dnn.h"
#include "cuda/gpu.h"

typedef enum mf_operation_kind {
  MF_GPU_KERNEL,
  MF_GPU_GEMM,
  MF_GPU_TRANSFORM,
  MF_GPU_CONVOLUTION
} mf_operation_kind;

/* Its words start with one of the structs below, or are an mf_dnn_call. Unused bytes are zero, so equal words
 * mean equal work. */
typedef struct mf_operation {
  mf_operation_kind kind;
  size_t first_word, word_count;
} mf_operation;

/* Each parameter follows, as its length in words and then those. */
typedef struct mf_kernel_operation {
  CUfunction function;
  mf_gpu_grid grid;
  int parameter_count;
} mf_kernel_operation;

typedef struct mf_gemm_operation {
  const void *a, *b;
  void *c;
  mf_gemm gemm;
} mf_gemm_operation;

typedef struct mf_transform_operation {
  void *plan; /* a reference */
  void *input, *output, *work_area;
  mf_transform transform;
} mf_transform_operation;

/* A zeroed one is empty. */
typedef struct mf_operations {
  MF_LIST(mf_operation) list;
  MF_LIST(uint64_t) words;
} mf_operations;

/* The operations run one after another, so they all share one block of scratch memory. */
typedef struct mf_gathering {
  mf_operations *operations;
  const mf_block *scratch;
  size_t wanted_bytes; /* of scratch; if the block is smaller, the operations are of no use */
  bool has_variables;
} mf_gathering;

static inline const void *mf_operation_words(const mf_operations *operations, size_t index) {
  return operations->words.items + operations->list.items[index].first_word;
}

bool mf_operations_match(const mf_operations *a, size_t in_a, const mf_operations *b, size_t in_b);
void mf_operations_clear(mf_context *context, mf_operations *operations);
void mf_operations_free(mf_context *context, mf_operations *operations);

/* ---- While gpu->gathering is set ---- */

void *mf_gather_scratch(mf_gathering *gathering, size_t bytes);
bool mf_gather_kernel(mf_context *context, CUfunction function, const mf_gpu_grid *grid,
                      const mf_parameter *parameters, mf_error *error);
/* A NULL source clears the target. */
bool mf_gather_copy(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error);
bool mf_gather_gemm(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                    mf_error *error);
/* If it succeeds, it takes over a reference to the plan. */
bool mf_gather_transform(mf_context *context, const mf_transform_operation *operation, mf_error *error);
bool mf_gather_convolution(mf_context *context, const mf_dnn_call *call, mf_error *error);

#endif
