#include "schedule/library_call.h"

#include <limits.h>
#include <string.h>

#include "graph/view.h"

static bool fit_rows(int64_t rows, int64_t columns, int64_t row_stride, int64_t column_stride,
                     mf_matrix_layout *layout) {
  layout->row_stride = rows == 1 ? columns : row_stride;
  return (columns == 1 || column_stride == 1) && layout->row_stride >= columns &&
         layout->row_stride <= INT_MAX;
}

static bool fit_layout(const mf_node *operand, const int64_t *strides, mf_matrix_layout *layout) {
  const int64_t *shape = operand->shape;
  layout->batch_stride = shape[0] == 1 ? 0 : strides[0];
  layout->transposed = !fit_rows(shape[1], shape[2], strides[1], strides[2], layout);
  return layout->batch_stride >= 0 &&
         (!layout->transposed || fit_rows(shape[2], shape[1], strides[2], strides[1], layout));
}

/* A transposed, sliced or batch-broadcast operand is read where it lies. */
static void describe_operand(const mf_walk *walk, mf_library_call *call, int which,
                             mf_matrix_layout *layout) {
  const mf_visit *visits = walk->visits.items;
  int32_t *source = &call->sources[which];
  mf_node *operand = visits[*source].node;
  mf_strided strided;
  mf_view_strides(operand, &strided);
  bool worth_storing = strided.base->kind == MF_NODE_STORED || strided.base->numel <= 2 * operand->numel;
  if (worth_storing && fit_layout(operand, strided.strides, layout)) {
    while (visits[*source].node != strided.base) *source = visits[*source].inputs[0];
    call->offsets[which] = strided.offset * (int64_t)mf_dtype_size(operand->dtype);
  } else {
    *layout = (mf_matrix_layout){false, operand->shape[2], operand->shape[1] * operand->shape[2]};
  }
}

static void describe_transform(const mf_node *node, mf_transform *transform) {
  const mf_node *signal = node->op == MF_RFFT ? node->inputs[0] : node;
  transform->kind = (mf_fft_kind)node->op;
  transform->real_dtype = mf_real_dtype(node->dtype);
  transform->rank = node->axes;
  transform->batch = signal->numel;
  for (int i = 0; i < node->axes; i++) {
    transform->sizes[i] = signal->shape[signal->ndim - node->axes + i];
    transform->batch /= transform->sizes[i];
  }
}

void mf_describe_library_call(const mf_walk *walk, int32_t index, mf_library_call *call) {
  const mf_visit *visit = &walk->visits.items[index];
  const mf_node *node = visit->node;
  memset(call, 0, sizeof *call);
  call->source_count = node->input_count;
  for (int i = 0; i < node->input_count; i++) call->sources[i] = visit->inputs[i];
  if (node->kind == MF_NODE_FFT) {
    describe_transform(node, &call->transform);
    return;
  }
  mf_gemm *gemm = &call->gemm;
  gemm->dtype = node->dtype;
  gemm->batch = node->shape[0];
  gemm->m = node->shape[1];
  gemm->n = node->shape[2];
  gemm->k = node->inputs[0]->shape[2];
  describe_operand(walk, call, 0, &gemm->a);
  describe_operand(walk, call, 1, &gemm->b);
}
