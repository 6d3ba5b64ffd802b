#include "ops/tensor.h"

#include "core/error.h"
#include "ops/literal.h"
#include "ops/trace.h"

/* A recycled handle has left the nearest caches. One that points at a node uses no more than this. */
static void prefetch_handle(const mf_tensor *x) {
  if (!x) return;
  __builtin_prefetch(x, 1);
  __builtin_prefetch(&x->input, 1);
}

mf_tensor *mf_tensor_create(mf_context *context, mf_node *node, int origin, mf_error *error) {
  mf_tensor *x = mf_recycler_take(&context->handles, sizeof *x);
  if (!x) {
    mf_fail_host_memory(error, sizeof *x);
    return NULL;
  }
  prefetch_handle(context->handles.first);
  context->references++;
  context->stats.graph_bytes += (int64_t)sizeof *x;
  x->context = context;
  x->node = node;
  x->origin = origin;
  x->is_released = x->is_weak = x->is_adrift = false;
  x->trace = context->traces;
  x->input = -1;
  x->references = 1;
  x->parent = NULL;
  if (node)
    mf_node_retain(node)->handles++;
  else
    x->literal.data = x->literal.single;
  return x;
}

static void drop_node(mf_tensor *x) {
  if (x->node) x->node->handles--;
  mf_node_release(x->context, x->node);
}

void mf_tensor_set(mf_tensor *x, mf_node *node) {
  mf_node_retain(node)->handles++;
  drop_node(x);
  x->node = node;
  if (x->input >= 0) mf_trace_mirror_write(x);
}

void mf_tensor_release(mf_tensor *x) {
  if (x) x->is_released = true;
  mf_tensor_drop(x);
}

void mf_tensor_drop(mf_tensor *x) {
  while (x && --x->references == 0) {
    mf_tensor *parent = x->parent;
    mf_context *context = x->context;
    if (!x->node && x->literal.data != x->literal.single) free(x->literal.data);
    drop_node(x);
    mf_recycler_give(&context->handles, x);
    context->stats.graph_bytes -= (int64_t)sizeof *x;
    mf_context_release(context);
    x = parent;
  }
}

int mf_tensor_ndim(const mf_tensor *x) { return !x ? 0 : x->node ? x->node->ndim : x->literal.ndim; }

int64_t mf_tensor_numel(const mf_tensor *x) {
  if (!x || !x->node) return x ? x->literal.numel : 0;
  return x->node->trace ? mf_size_product(x->context, x->node->shape, x->node->ndim) : x->node->numel;
}

mf_context *mf_tensor_context(const mf_tensor *x) { return x ? x->context : NULL; }

const int64_t *mf_tensor_shape(const mf_tensor *x) {
  return !x ? NULL : x->node ? x->node->shape : x->literal.shape;
}

mf_dtype mf_tensor_dtype(const mf_tensor *x) {
  if (x && x->is_weak) return MF_F32;
  return !x ? MF_DEFAULT_DTYPE : x->node ? x->node->dtype : mf_literal_dtype(&x->literal);
}

int64_t mf_size(const mf_tensor *x, int64_t axis, mf_error *error) {
  mf_call call;
  int d = 0;
  bool found = MF_BEGIN(&call, "size", error, x) && mf_check_axis(&call, axis, mf_tensor_ndim(x), &d);
  return mf_call_status(&call, found) ? mf_tensor_shape(x)[d] : -1;
}

mf_tensor *mf_copy(const mf_tensor *x, mf_error *error) {
  mf_call call;
  return mf_call_tensor(&call, mf_call_on(&call, "copy", x, error));
}

mf_tensor *mf_astype(const mf_tensor *x, mf_dtype dtype, mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "astype", error, x) && mf_check_dtype(&call, &dtype, MF_DEFAULT_DTYPE);
  mf_node *node = valid ? mf_operand_as(&call, x,
                                        x->is_weak ? MF_F64
                                        : x->node  ? dtype
                                                   : x->literal.storage,
                                        "x")
                        : NULL;
  return mf_call_tensor(&call, mf_build_cast(&call.b, node, dtype));
}
