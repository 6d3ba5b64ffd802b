/* Sharing a tensor's memory with another library. */
#include <string.h>

#include "core/integers.h"
#include "core/loan.h"
#include "host/dlpack.h"
#include "host/memory.h"
#include "ops/shared.h"
#include "schedule/evaluate.h"

/* The consumer is given one of the first two members. */
typedef struct offer {
  struct DLManagedTensorVersioned versioned;
  struct DLManagedTensor legacy;
  mf_loan *loan; /* NULL for no elements */
  int64_t shape[MF_MAX_RANK], strides[MF_MAX_RANK];
} offer;

static void withdraw(offer *o) {
  mf_loan_return(o->loan);
  free(o);
}

static void delete_versioned(struct DLManagedTensorVersioned *self) { withdraw(self->manager); }
static void delete_legacy(struct DLManagedTensor *self) { withdraw(self->manager); }

static void describe(offer *o, const mf_context *context, const mf_node *node) {
  const char *ordinal = strchr(context->device, ':');
  mf_dl_tensor tensor = {.data = node->block ? node->block->data : NULL,
                         .device_type = ordinal ? MF_DL_CUDA : MF_DL_CPU,
                         .device_id = ordinal ? (int32_t)strtol(ordinal + 1, NULL, 10) : 0,
                         .ndim = node->ndim,
                         .code = mf_dl_code(node->dtype),
                         .bits = (uint8_t)(8 * mf_dtype_size(node->dtype)),
                         .lanes = 1,
                         .shape = o->shape,
                         .strides = o->strides};
  int64_t stride = 1;
  for (int d = node->ndim - 1; d >= 0; stride *= mf_larger(node->shape[d--], 1)) {
    o->shape[d] = node->shape[d];
    o->strides[d] = stride;
  }
  uint64_t flags = node->block && node->block->is_read_only ? MF_DL_READ_ONLY : 0;
  o->versioned =
      (struct DLManagedTensorVersioned){MF_DL_MAJOR, MF_DL_MINOR, o, delete_versioned, flags, tensor};
  o->legacy = (struct DLManagedTensor){tensor, o, delete_legacy};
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
  return !node->block || node->is_volatile || mf_is_exclusive(node) ? node : mf_private_copy(b, node);
}

static offer *share(mf_call *call, mf_tensor *x, bool is_legacy) {
  mf_context *context = call->b.context;
  mf_error *error = call->b.error;
  const char *reason = obstacle(x, is_legacy);
  if (reason) {
    (void)MF_REFUSE(call, MF_UNSUPPORTED, "{}", MF_TEXT("reason", reason));
    return NULL;
  }
  mf_node *node = exclusive_node(&call->b, x);
  if (!node || !context->backend->sync(context, error)) return NULL;
  offer *o = calloc(1, sizeof *o);
  if (!o) mf_fail_host_memory(error, sizeof *o);
  if (o && node->block) o->loan = mf_lend(context, node->block, error);
  if (!o || (node->block && !o->loan)) {
    free(o);
    return NULL;
  }
  if (node->block) node->is_volatile = node->block->is_shared = true;
  mf_tensor_set(x, node);
  describe(o, context, node);
  return o;
}

static offer *export_call(const char *op, mf_tensor *x, bool is_legacy, mf_error *error) {
  mf_call call;
  offer *o = mf_call_reading(&call, op, x, error) ? share(&call, x, is_legacy) : NULL;
  mf_call_status(&call, o != NULL);
  return o;
}

struct DLManagedTensorVersioned *mf_to_dlpack(mf_tensor *x, mf_error *error) {
  offer *o = export_call("to_dlpack", x, false, error);
  return o ? &o->versioned : NULL;
}

struct DLManagedTensor *mf_to_dlpack_legacy(mf_tensor *x, mf_error *error) {
  offer *o = export_call("to_dlpack_legacy", x, true, error);
  return o ? &o->legacy : NULL;
}

bool mf_tensor_is_shared(const mf_tensor *x) { return x && x->node && !x->parent && x->node->is_volatile; }
