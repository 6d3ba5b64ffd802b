#include "cuda/operations.h"

#include <string.h>

#include "core/integers.h"
#include "cuda/builtin.h"

static size_t words_for(size_t bytes) { return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t); }

bool mf_operations_match(const mf_operations *a, size_t in_a, const mf_operations *b, size_t in_b) {
  const mf_operation *first = &a->list.items[in_a], *second = &b->list.items[in_b];
  return first->kind == second->kind && first->word_count == second->word_count &&
         memcmp(mf_operation_words(a, in_a), mf_operation_words(b, in_b),
                first->word_count * sizeof(uint64_t)) == 0;
}

void mf_operations_clear(mf_context *context, mf_operations *operations) {
  for (size_t i = 0; i < operations->list.count; i++)
    if (operations->list.items[i].kind == MF_GPU_TRANSFORM)
      mf_gpu_release_transform(context,
                               ((const mf_transform_operation *)mf_operation_words(operations, i))->plan);
  operations->list.count = operations->words.count = 0;
}

void mf_operations_free(mf_context *context, mf_operations *operations) {
  mf_operations_clear(context, operations);
  free(operations->list.items);
  free(operations->words.items);
}

/* ---- Gathering ---- */

/* Zeroed room for a new operation's words, or NULL. */
static void *append(mf_context *context, mf_operation_kind kind, size_t word_count, mf_error *error) {
  mf_operations *operations = ((mf_gpu *)context->state)->gathering->operations;
  if (!MF_LIST_RESERVE(operations->list, 1, error) || !MF_LIST_RESERVE(operations->words, word_count, error))
    return NULL;
  size_t first = operations->words.count;
  operations->list.items[operations->list.count++] = (mf_operation){kind, first, word_count};
  operations->words.count += word_count;
  return memset(operations->words.items + first, 0, word_count * sizeof(uint64_t));
}

void *mf_gather_scratch(mf_gathering *gathering, size_t bytes) {
  if (bytes > gathering->wanted_bytes) gathering->wanted_bytes = bytes;
  return bytes && gathering->scratch ? gathering->scratch->data : NULL;
}

bool mf_gather_kernel(mf_context *context, CUfunction function, const mf_gpu_grid *grid,
                      const mf_parameter *parameters, mf_error *error) {
  int count = 0;
  size_t word_count = words_for(sizeof(mf_kernel_operation));
  for (; parameters[count].value; count++) word_count += 1 + words_for(parameters[count].bytes);
  mf_kernel_operation *operation = append(context, MF_GPU_KERNEL, word_count, error);
  if (!operation) return false;
  *operation = (mf_kernel_operation){function, *grid, count};
  uint64_t *word = (uint64_t *)(operation + 1);
  for (int i = 0; i < count; i++, word += 1 + *word) {
    *word = words_for(parameters[i].bytes);
    memcpy(word + 1, parameters[i].value, parameters[i].bytes);
  }
  return true;
}

bool mf_gather_copy(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error) {
  enum { THREADS = 256, BYTES_FOR_A_THREAD = 16, BLOCKS_FOR_A_MULTIPROCESSOR = 256 };
  const mf_gpu *gpu = context->state;
  int64_t blocks = mf_smaller(mf_divide_up((int64_t)bytes, (int64_t)THREADS * BYTES_FOR_A_THREAD),
                              (int64_t)gpu->multiprocessors * BLOCKS_FOR_A_MULTIPROCESSOR);
  const mf_gpu_grid grid = {{(unsigned)blocks, 1, 1}, {THREADS, 1, 1}, 0};
  const mf_parameter parameters[] = {MF_PARAMETER(target), MF_PARAMETER(source), MF_PARAMETER(bytes), {0}};
  if (!mf_gpu_launch_builtin(context, &(mf_builtin){"cuda.h copy.h", "", "mf_copy"}, &grid, parameters,
                             error))
    return false;
  context->stats.launches--; /* a copy counts as none */
  return true;
}

static void copy_layout(mf_matrix_layout *target, const mf_matrix_layout *source) {
  target->transposed = source->transposed;
  target->row_stride = source->row_stride;
  target->batch_stride = source->batch_stride;
}

/* Member by member, to leave out the caller's padding. */
bool mf_gather_gemm(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                    mf_error *error) {
  mf_gemm_operation *operation = append(context, MF_GPU_GEMM, words_for(sizeof *operation), error);
  if (!operation) return false;
  operation->a = a;
  operation->b = b;
  operation->c = c;
  mf_gemm *kept = &operation->gemm;
  kept->dtype = gemm->dtype;
  kept->batch = gemm->batch;
  kept->m = gemm->m;
  kept->n = gemm->n;
  kept->k = gemm->k;
  copy_layout(&kept->a, &gemm->a);
  copy_layout(&kept->b, &gemm->b);
  copy_layout(&kept->c, &gemm->c);
  memcpy(kept->alpha, gemm->alpha, sizeof kept->alpha);
  memcpy(kept->beta, gemm->beta, sizeof kept->beta);
  kept->gives_f32 = gemm->gives_f32;
  kept->tf32 = gemm->tf32 == MF_TF32_AS_CONTEXT && context->tf32 ? MF_TF32_ALLOWED : gemm->tf32;
  return true;
}

bool mf_gather_transform(mf_context *context, const mf_transform_operation *operation, mf_error *error) {
  void *kept = append(context, MF_GPU_TRANSFORM, words_for(sizeof *operation), error);
  if (kept) memcpy(kept, operation, sizeof *operation);
  return kept != NULL;
}

bool mf_gather_convolution(mf_context *context, const mf_dnn_call *call, mf_error *error) {
  void *kept = append(context, MF_GPU_CONVOLUTION, words_for(sizeof *call), error);
  if (kept) memcpy(kept, call, sizeof *call);
  return kept != NULL;
}
