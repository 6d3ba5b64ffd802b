/* Copies between tensors and the host's memory.
 * Once warm they allocate nothing, and they keep no reference. */
#include "host/memory.h"

#include "ops/read.h"
#include "ops/shared.h"
#include "schedule/evaluate.h"

mf_node *mf_call_reading(mf_call *call, const char *op, const mf_tensor *x, mf_error *error) {
  mf_node *node = mf_call_on(call, op, x, error);
  if (node && node->trace) return MF_NO_NODE(mf_refuse_traced(x->context, node, error));
  if (node && x->context->trace)
    return MF_NO_NODE(MF_REFUSE(call, MF_NO_BUFFER, "{}; return the tensor, and do this after the call",
                                MF_TEXT(NULL, "a compiled function cannot give data to the host")));
  return node;
}

bool mf_count_rows(mf_call *call, const mf_node *node, const int64_t *rows, int64_t *count) {
  *count = node->numel;
  if (!rows) return true;
  if (!mf_check_min_rank(call, "x", node->ndim, 1)) return false;
  if (*rows < 0) return mf_fail_integer(call->b.error, "rows", *rows, "0 or more");
  if (*rows > node->shape[0])
    return MF_REFUSE(call, MF_INDEX_OUT_OF_BOUNDS, "cannot copy {} rows of a tensor that has {}",
                     MF_INT("index", *rows), MF_INT("size", node->shape[0]));
  *count = *rows ? node->numel / node->shape[0] * *rows : 0;
  return true;
}

static bool check_memory(mf_call *call, mf_dtype dtype, int64_t count, const void *data, size_t bytes) {
  return mf_check_destination(call, dtype, count, data, bytes, &dtype);
}

bool mf_copy_to(const mf_tensor *x, void *data, size_t bytes, const int64_t *rows, mf_error *error) {
  mf_call call;
  int64_t count = 0;
  mf_node *node = mf_call_reading(&call, "copy_to", x, error);
  bool done = node && mf_count_rows(&call, node, rows, &count) &&
              check_memory(&call, node->dtype, count, data, bytes);
  if (done && count > 0)
    done = mf_evaluate(x->context, &node, 1, error) &&
           x->context->backend->download(x->context, data, node->block->data,
                                         (size_t)count * mf_dtype_size(node->dtype), error);
  return mf_call_status(&call, done);
}

static bool check_not_frozen(mf_call *call) {
  return !call->b.context->trace ||
         MF_REFUSE(call, MF_UNSUPPORTED, "{}; copy before the call, and pass the tensor",
                   MF_TEXT("reason", "a compiled function would read the host's memory only once"));
}

mf_tensor *mf_from_pointer(mf_context *context, const void *data, size_t bytes, mf_dtype dtype,
                           const int64_t *shape, int ndim, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "from_pointer", context, error) && check_not_frozen(&call) &&
               mf_check_dtype(&call, &dtype, MF_F32) && mf_check_shape(&call, shape, ndim);
  const mf_node *sized = valid ? mf_build(&call.b, MF_NODE_UNWRITTEN, dtype, ndim, shape, 0, NULL) : NULL;
  mf_tensor *x = sized && check_memory(&call, dtype, sized->numel, data, bytes)
                     ? mf_from_host(context, data, dtype, shape, ndim, error)
                     : NULL;
  mf_call_status(&call, x != NULL);
  return x;
}

/* Whether no other value would change with its memory. Booleans must first be made 0 or 1. */
static bool takes_upload(const mf_tensor *x) {
  const mf_node *node = x->node;
  return node->block && (node->is_volatile || mf_is_exclusive(node)) && !x->parent &&
         node->dtype != MF_BOOL && !mf_node_is_tracked(x->context, node);
}

static bool assign_from_host(mf_tensor *x, const void *data, const int64_t *rows, mf_error *error) {
  const mf_node *node = x->node;
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d < node->ndim; d++) shape[d] = d == 0 && rows ? *rows : node->shape[d];
  const mf_selector first = {MF_SELECT_RANGE, x->origin, x->origin + (rows ? *rows - 1 : 0), 1};
  mf_tensor *part = mf_from_host(x->context, data, node->dtype, shape, node->ndim, error);
  bool done = part && mf_assign_index(x, &first, rows ? 1 : 0, part, error);
  mf_tensor_release(part);
  return done;
}

static bool copy_from(mf_call *call, mf_tensor *x, const void *data, size_t bytes, const int64_t *rows) {
  mf_error *error = call->b.error;
  int64_t count;
  if (!x->node) return mf_fail_text(error, "x", "a literal", "a tensor, to be written");
  if (!check_not_frozen(call) || !mf_check_writable(call, x) || !mf_count_rows(call, x->node, rows, &count) ||
      !check_memory(call, x->node->dtype, count, data, bytes))
    return false;
  if (count == 0) return true;
  if (count < x->node->numel && !x->parent && !mf_evaluate(x->context, &x->node, 1, error)) return false;
  return takes_upload(x) ? x->context->backend->upload(x->context, x->node->block->data, data,
                                                       (size_t)count * mf_dtype_size(x->node->dtype), error)
                         : assign_from_host(x, data, rows, error);
}

bool mf_copy_from(mf_tensor *x, const void *data, size_t bytes, const int64_t *rows, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        MF_BEGIN(&call, "copy_from", error, x) && copy_from(&call, x, data, bytes, rows));
}
