#include "ops/shared.h"

#include "core/profile_names.h"
#include "schedule/evaluate.h"

mf_node *mf_snapshot(mf_builder *b, mf_node *node) {
  if (!node || !node->is_volatile) return node;
  if (!mf_evaluate(b->context, &node, 1, b->error)) return NULL;
  if (!node->is_volatile) return node;
  mf_node *copy = mf_build_stored(b, node->dtype, node->ndim, node->shape);
  if (!copy ||
      !mf_profiled_copy(b->context, copy->block->data, node->block->data, mf_node_bytes(node), b->error))
    return NULL;
  if (!mf_node_is_tracked(b->context, node)) return copy;
  /* A gradient must still find it, and no shared tensor's own node is tracked. */
  mf_block *shared = node->block;
  node->block = copy->block;
  copy->block = shared;
  node->is_volatile = false;
  return node;
}

mf_node *mf_private_copy(mf_builder *b, const mf_node *node) {
  mf_node *copy = mf_build_stored(b, node->dtype, node->ndim, node->shape);
  if (!copy) return NULL;
  bool copied = b->context->backend->copy(b->context, copy->block->data, node->block->data,
                                          mf_node_bytes(node), b->error);
  return copied ? copy : NULL;
}

bool mf_check_writable(mf_call *call, const mf_tensor *x) {
  while (x->parent) x = x->parent;
  if (x->is_adrift)
    return MF_REFUSE(call, MF_NO_BUFFER,
                     "a traced number picked this part, so a write cannot reach the tensor indexed; {}",
                     MF_TEXT(NULL, "give that number a variable in `shapes`"));
  return !x->node->is_volatile || !x->node->block || !x->node->block->is_read_only ||
         MF_REFUSE(call, MF_UNSUPPORTED, "{}; write to a copy",
                   MF_TEXT("reason", "the tensor's memory was shared as read-only"));
}

bool mf_tensor_write(mf_builder *b, mf_tensor *root, mf_node *value) {
  const mf_node *own = root->node;
  bool is_shared = own->is_volatile && !root->parent;
  if (is_shared && value->block == own->block) return true;
  if (is_shared && mf_node_is_tracked(b->context, value))
    return MF_FAIL(b->error, MF_UNSUPPORTED, "{}; use stop_gradient",
                   MF_TEXT("reason", "a gradient cannot flow through a write to shared memory"));
  value = mf_snapshot(b, value);
  if (!value) return false;
  if (is_shared)
    return mf_evaluate(b->context, &value, 1, b->error) &&
           mf_profiled_copy(b->context, own->block->data, value->block->data, mf_node_bytes(own), b->error);
  mf_tensor_set(root, value);
  return true;
}
