#include "ops/read.h"

#include <string.h>

#include "ops/literal.h"
#include "ops/trace.h"
#include "schedule/evaluate.h"

bool mf_download(mf_call *call, mf_node *node, void *data) {
  mf_context *context = call->b.context;
  if (!node || !mf_evaluate(context, &node, 1, call->b.error)) return false;
  return node->numel == 0 ||
         context->backend->download(context, data, node->block->data, mf_node_bytes(node), call->b.error);
}

void *mf_download_copy(mf_call *call, mf_node *node) {
  if (!node || !mf_evaluate(call->b.context, &node, 1, call->b.error)) return NULL;
  void *data = malloc(mf_node_bytes(node) + 1);
  if (!data) mf_fail_host_memory(call->b.error, mf_node_bytes(node));
  if (!data || mf_download(call, node, data)) return data;
  free(data);
  return NULL;
}

bool mf_check_destination(mf_call *call, mf_dtype own, int64_t count, const void *data, size_t bytes,
                          mf_dtype *dtype) {
  if (!mf_check_dtype(call, dtype, own)) return false;
  if (*dtype != own && *dtype != mf_widest_dtype(own))
    return mf_fail_text(call->b.error, "dtype", mf_dtype_name(*dtype),
                        "the data's own, or the widest of its kind");
  size_t needed = (size_t)count * mf_dtype_size(*dtype);
  if (bytes < needed)
    return MF_REFUSE(call, MF_BUFFER_TOO_SMALL, "the data takes {} bytes, and the memory given has {}",
                     MF_INT("expected", needed), MF_INT("actual", bytes));
  return count == 0 || mf_check_present(call, data, "data");
}

/* It starts from the last element, which never overwrites one that is still to be read. */
void mf_widen_elements(void *data, int64_t count, mf_dtype from, mf_dtype to) {
  size_t size = mf_dtype_size(to);
  for (int64_t i = count - 1; i >= 0 && from != to; i--) {
    double aligned[2];
    memcpy(aligned, (char *)data + (size_t)i * mf_dtype_size(from), mf_dtype_size(from));
    mf_element element = mf_element_load(aligned, from, 0);
    memcpy((char *)data + (size_t)i * size, element.parts, size);
  }
}

static mf_node *readable(mf_call *call, const char *op, const mf_tensor *x, mf_error *error) {
  mf_node *node = mf_call_on(call, op, x, error);
  return node && node->trace ? MF_NO_NODE(mf_refuse_traced(x->context, node, error)) : node;
}

bool mf_read(const mf_tensor *x, void *data, size_t bytes, mf_dtype dtype, mf_error *error) {
  mf_call call;
  mf_node *node = readable(&call, "read", x, error);
  bool done = node && mf_check_destination(&call, node->dtype, node->numel, data, bytes, &dtype) &&
              mf_download(&call, node, data);
  if (done) mf_widen_elements(data, node->numel, node->dtype, dtype);
  return mf_call_status(&call, done);
}

/* From pending work only the one element is computed. The second such read stores the rest. */
static bool read_element(mf_call *call, mf_node *node, const int64_t *indices, void *data) {
  mf_view point = {.ndim = 0};
  int64_t offset = 0;
  for (int d = 0; d < node->ndim; d++) {
    point.maps[d].axis = MF_NO_AXIS;
    if (!mf_check_index(call, indices[d], node->shape[d], &point.maps[d].start)) return false;
    offset = offset * node->shape[d] + point.maps[d].start;
  }
  mf_node *element = node->kind == MF_NODE_STORED ? node : mf_build_view(&call->b, node, &point);
  if (!element) return false;
  if (element->kind == MF_NODE_VIEW && element->inputs[0]->kind == MF_NODE_STORED) {
    mf_strided strided;
    mf_view_strides(call->b.context, element, &strided);
    node = strided.base;
    offset = strided.offset;
  }
  if (node->kind != MF_NODE_STORED) return mf_download(call, element, data);
  mf_context *context = call->b.context;
  size_t size = mf_dtype_size(node->dtype);
  return context->backend->download(context, data, (char *)node->block->data + (size_t)offset * size, size,
                                    call->b.error);
}

bool mf_read_element(const mf_tensor *x, const int64_t *indices, int ndim, void *data, size_t bytes,
                     mf_dtype dtype, mf_error *error) {
  mf_call call;
  mf_node *node = readable(&call, "read_element", x, error);
  bool done = node && mf_check_list(&call, indices, ndim, "indices") &&
              mf_check_rank(&call, "x", node->ndim, ndim) &&
              mf_check_destination(&call, node->dtype, 1, data, bytes, &dtype) &&
              read_element(&call, node, indices, data);
  if (done) mf_widen_elements(data, 1, node->dtype, dtype);
  return mf_call_status(&call, done);
}

static mf_node *moved(mf_call *call, const mf_tensor *source, mf_dtype dtype) {
  if (!source->node || source->context == call->b.context) return mf_operand_as(call, source, dtype, "data");
  mf_call from = {.b = {source->context, call->b.error, NULL}, .op = call->op, .origin = source->origin};
  bool is_admitted = mf_admit(&from, source);
  mf_builder_finish(&from.b); /* a trace may have captured it */
  if (!is_admitted) return NULL;
  mf_node *node = source->node;
  if (mf_kind_of(dtype) >= MF_KIND_FLOAT && mf_node_is_tracked(source->context, node))
    return MF_NO_NODE(MF_REFUSE(call, MF_UNSUPPORTED, "{}; move the parameters first, or use stop_gradient",
                                MF_TEXT("reason", "a gradient cannot flow to another device or context")));
  void *data = mf_download_copy(&from, node);
  mf_node *copy = data ? mf_upload(call, data, node->dtype, node->ndim, node->shape) : NULL;
  free(data);
  return mf_build_cast(&call->b, copy, dtype);
}

mf_tensor *mf_convert(mf_context *context, const mf_tensor *source, mf_dtype dtype, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "convert", context, error) && mf_check_present(&call, source, "source") &&
               mf_check_open(&call, source->context) &&
               mf_check_dtype(&call, &dtype, mf_tensor_dtype(source));
  return mf_call_tensor(&call, valid ? moved(&call, source, dtype) : NULL);
}
