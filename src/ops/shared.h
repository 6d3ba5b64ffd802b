/* Tensors whose memory another library can read and write at any time, and which are therefore not values.
 *
 * The node of such a tensor is volatile, and so is every pending node above it. No call leaves a volatile
 * node anywhere but in that tensor's own handle: results are computed at once, into memory of their own. So
 * the memory can be written in place, whatever else seems to refer to it. */
#ifndef MF_OPS_SHARED_H
#define MF_OPS_SHARED_H

#include "ops/call.h"

/* The node's value as it is now, in a node that is not volatile. NULL gives NULL. */
mf_node *mf_snapshot(mf_builder *b, mf_node *node);

/* Whether a stored node that has memory is the only value in it, and has one owner. */
static inline bool mf_is_exclusive(const mf_node *node) {
  return node->references == 1 && node->block->references == 1;
}

/* A copy of a stored node that has memory, in memory of its own. */
mf_node *mf_private_copy(mf_builder *b, const mf_node *node);

/* The rest take a root, or a tensor whose root may be shared, and ask nothing of an ordinary one. */

/* Refuses a write to memory that was shared as read-only, and one that would be lost. */
bool mf_check_writable(mf_call *call, const mf_tensor *x);
/* Gives a root a new value: by pointing it at the node, or if it is shared by copying into its memory. For a
 * stored node that is not volatile, only the device can fail. */
bool mf_tensor_write(mf_builder *b, mf_tensor *root, mf_node *value);

/* Whether a stored node's memory is less aligned than transforms and a user's kernels may assume. */
static inline bool mf_is_misaligned(const mf_node *node) {
  return node->block && (uintptr_t)node->block->data % 16 != 0;
}

/* Whether two stored nodes have memory in common, which foreign ones can have without sharing a block. */
static inline bool mf_memory_overlaps(const mf_node *a, const mf_node *b) {
  if (!a->block || !b->block) return false;
  uintptr_t first = (uintptr_t)a->block->data, second = (uintptr_t)b->block->data;
  return first < second + mf_node_bytes(b) && second < first + mf_node_bytes(a);
}

#endif
