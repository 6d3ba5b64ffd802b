/* Sharing a tensor's memory with another library. */
#include <string.h>

#include "core/integers.h"
#include "core/loan.h"
#include "host/dlpack.h"
#include "host/memory.h"
#include "schedule/evaluate.h"

/* The consumer is given one of the first two members. */
typedef struct export {
  struct DLManagedTensorVersioned versioned;
  struct DLManagedTensor legacy;
  mf_loan *loan; /* NULL for no elements */
  int64_t shape[MF_MAX_RANK], strides[MF_MAX_RANK];
}
export;

static void end_export(export *e) {
  mf_loan_return(e->loan);
  free(e);
}

static void delete_versioned(struct DLManagedTensorVersioned *self) { end_export(self->manager); }
static void delete_legacy(struct DLManagedTensor *self) { end_export(self->manager); }

static void describe(export *e, const mf_context *context, const mf_node *node) {
  const char *ordinal = strchr(context->device, ':');
  mf_dl_tensor tensor = {.data = node->block ? node->block->data : NULL,
                         .device_type = ordinal ? MF_DL_CUDA : MF_DL_CPU,
                         .device_id = ordinal ? (int32_t)strtol(ordinal + 1, NULL, 10) : 0,
                         .ndim = node->ndim,
                         .code = mf_dl_code(node->dtype),
                         .bits = (uint8_t)(8 * mf_dtype_size(node->dtype)),
                         .lanes = 1,
                         .shape = e->shape,
                         .strides = e->strides};
  int64_t stride = 1;
  for (int d = node->ndim - 1; d >= 0; stride *= mf_larger(node->shape[d--], 1)) {
    e->shape[d] = node->shape[d];
    e->strides[d] = stride;
  }
  uint64_t flags = node->block && node->block->is_read_only ? MF_DL_READ_ONLY : 0;
  e->versioned =
      (struct DLManagedTensorVersioned){MF_DL_MAJOR, MF_DL_MINOR, e, delete_versioned, flags, tensor};
  e->legacy = (struct DLManagedTensor){tensor, e, delete_legacy};
}

static const char *obstacle(const mf_tensor *x, bool is_legacy) {
  if (!x->node) return "a literal has no memory to share";
  if (x->parent) return "the result of indexing has no memory of its own; share the whole tensor, or a copy";
  if (mf_node_is_tracked(x->context, x->node)) return "a gradient cannot flow through shared memory";
  if (is_legacy && x->node->block && x->node->block->is_read_only)
    return "the tensor is read-only, which only the versioned struct can say";
  return NULL;
}

/* A stored node with x's value, and memory that no other value is in. */
static mf_node *exclusive_node(mf_builder *b, const mf_tensor *x) {
  mf_node *node = x->node;
  if (!mf_evaluate(b->context, &node, 1, b->error)) return NULL;
  if (!node->block || node->is_volatile || (node->references == 1 && node->block->references == 1))
    return node;
  mf_node *copy = mf_build_stored(b, node->dtype, node->ndim, node->shape);
  return copy && b->context->backend->copy(b->context, copy->block->data, node->block->data,
                                           mf_node_bytes(node), b->error)
             ? copy
             : NULL;
}

static export *share(mf_call *call, mf_tensor *x, bool is_legacy) {
  mf_context *context = call->b.context;
  mf_error *error = call->b.error;
  const char *reason = obstacle(x, is_legacy);
  if (reason) {
    (void)MF_REFUSE(call, MF_UNSUPPORTED, "{}", MF_TEXT("reason", reason));
    return NULL;
  }
  mf_node *node = exclusive_node(&call->b, x);
  if (!node || !context->backend->sync(context, error)) return NULL;
  export *e = calloc(1, sizeof *e);
  if (!e) mf_fail_host_memory(error, sizeof *e);
  if (e && node->block) e->loan = mf_lend(context, node->block, error);
  if (!e || (node->block && !e->loan)) {
    free(e);
    return NULL;
  }
  if (node->block) node->is_volatile = node->block->is_shared = true;
  mf_tensor_set(x, node);
  describe(e, context, node);
  return e;
}

static export *export_call(const char *op, mf_tensor *x, bool is_legacy, mf_error *error) {
  mf_call call;
  export *e = mf_call_reading(&call, op, x, error) ? share(&call, x, is_legacy) : NULL;
  mf_call_status(&call, e != NULL);
  return e;
}

struct DLManagedTensorVersioned *mf_to_dlpack(mf_tensor *x, mf_error *error) {
  export *e = export_call("to_dlpack", x, false, error);
  return e ? &e->versioned : NULL;
}

struct DLManagedTensor *mf_to_dlpack_legacy(mf_tensor *x, mf_error *error) {
  export *e = export_call("to_dlpack_legacy", x, true, error);
  return e ? &e->legacy : NULL;
}

bool mf_tensor_is_shared(const mf_tensor *x) { return x && x->node && !x->parent && x->node->is_volatile; }
