#include "schedule/library_call.h"

#include <limits.h>
#include <string.h>

#include "graph/view.h"

static bool fit_rows(mf_context *context, int64_t rows, int64_t columns, int64_t row_stride,
                     int64_t column_stride, mf_matrix_layout *layout) {
  layout->row_stride = rows == 1 ? columns : row_stride;
  return (columns == 1 || column_stride == 1) && mf_size_at_most(context, columns, layout->row_stride) &&
         mf_size_at_most(context, layout->row_stride, INT_MAX);
}

static bool fit_layout(mf_context *context, const mf_node *operand, const int64_t *strides,
                       mf_matrix_layout *layout) {
  const int64_t *shape = operand->shape;
  layout->batch_stride = shape[0] == 1 ? 0 : strides[0];
  layout->transposed = !fit_rows(context, shape[1], shape[2], strides[1], strides[2], layout);
  return mf_size_at_most(context, 0, layout->batch_stride) &&
         (!layout->transposed || fit_rows(context, shape[2], shape[1], strides[2], strides[1], layout));
}

/* Whether what lies beneath a view is in memory anyway, or costs little more to store than the view. */
static bool can_read_through(mf_context *context, mf_node *operand, mf_strided *strided) {
  mf_view_strides(context, operand, strided);
  const mf_node *base = strided->base;
  return base->kind == MF_NODE_STORED || mf_node_calls_library(base) || base->numel <= 2 * operand->numel;
}

static void read_through(const mf_walk *walk, mf_library_call *call, int which, const mf_strided *strided) {
  const mf_visit *visits = walk->visits.items;
  int32_t *source = &call->sources[which];
  while (visits[*source].node != strided->base) *source = visits[*source].inputs[0];
  call->offsets[which] =
      mf_size_times(walk->context, strided->offset, (int64_t)mf_dtype_size(strided->base->dtype));
}

/* A transposed, sliced or batch-broadcast operand is read where it lies. */
static void describe_operand(const mf_walk *walk, mf_library_call *call, int which,
                             mf_matrix_layout *layout) {
  mf_node *operand = walk->visits.items[call->sources[which]].node;
  mf_strided strided;
  if (can_read_through(walk->context, operand, &strided) &&
      fit_layout(walk->context, operand, strided.strides, layout))
    read_through(walk, call, which, &strided);
  else
    *layout =
        (mf_matrix_layout){false, operand->shape[2], mf_size_product(walk->context, operand->shape + 1, 2)};
}

static void describe_dense(mf_context *context, const mf_node *node, mf_array *array) {
  *array = (mf_array){.dtype = node->dtype, .ndim = node->ndim};
  int64_t stride = 1;
  for (int d = node->ndim - 1; d >= 0; stride = mf_size_times(context, stride, node->shape[d--])) {
    array->shape[d] = node->shape[d];
    array->strides[d] = stride;
  }
}

static bool lies_as(mf_context *context, mf_layout layout, const mf_array *dense, int64_t *strides) {
  int last = dense->ndim - 1;
  for (int d = 0; d <= last; d++) {
    if (dense->shape[d] == 1) strides[d] = dense->strides[d];
    if (layout == MF_DENSE ? strides[d] != dense->strides[d] : !mf_size_at_most(context, 0, strides[d]))
      return false;
  }
  mf_matrix_layout rows;
  return layout != MF_ROWS || fit_rows(context, dense->shape[last - 1], dense->shape[last], strides[last - 1],
                                       strides[last], &rows);
}

static void describe_job(const mf_walk *walk, const mf_node *node, mf_library_call *call, mf_job *job) {
  *job = (mf_job){.kind = (mf_routine_kind)node->op, .input_count = node->input_count};
  memcpy(job->settings, node->request.settings, sizeof job->settings);
  describe_dense(walk->context, node, &job->output);
  for (int i = 0; i < node->input_count; i++) {
    mf_array *input = &job->inputs[i];
    mf_strided strided;
    describe_dense(walk->context, node->inputs[i], input);
    if (!can_read_through(walk->context, node->inputs[i], &strided) ||
        !lies_as(walk->context, node->request.layouts[i], input, strided.strides))
      continue;
    memcpy(input->strides, strided.strides, sizeof input->strides);
    read_through(walk, call, i, &strided);
  }
}

static void describe_transform(mf_context *context, const mf_node *node, mf_transform *transform) {
  const mf_node *signal = node->op == MF_RFFT ? node->inputs[0] : node;
  transform->kind = (mf_fft_kind)node->op;
  transform->real_dtype = mf_real_dtype(node->dtype);
  transform->rank = node->axes;
  transform->batch = mf_size_product(context, signal->shape, signal->ndim - node->axes);
  for (int i = 0; i < node->axes; i++) transform->sizes[i] = signal->shape[signal->ndim - node->axes + i];
}

void mf_describe_library_call(const mf_walk *walk, int32_t index, mf_library_call *call, mf_job *job) {
  const mf_visit *visit = &walk->visits.items[index];
  const mf_node *node = visit->node;
  memset(call, 0, sizeof *call);
  call->source_count = node->input_count;
  for (int i = 0; i < node->input_count; i++) call->sources[i] = visit->inputs[i];
  if (node->kind == MF_NODE_FFT) describe_transform(walk->context, node, &call->transform);
  if (node->kind == MF_NODE_ROUTINE) describe_job(walk, node, call, job);
  if (node->kind != MF_NODE_MATMUL) return;
  mf_gemm *gemm = &call->gemm;
  gemm->dtype = node->dtype;
  gemm->batch = node->shape[0];
  gemm->m = node->shape[1];
  gemm->n = node->shape[2];
  gemm->k = node->inputs[0]->shape[2];
  gemm->c = (mf_matrix_layout){false, gemm->n, mf_size_times(walk->context, gemm->m, gemm->n)};
  gemm->alpha[0] = 1;
  describe_operand(walk, call, 0, &gemm->a);
  describe_operand(walk, call, 1, &gemm->b);
}
