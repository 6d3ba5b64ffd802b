#include "ops/in_place.h"

#include "core/profile_names.h"
#include "ops/shared.h"
#include "schedule/evaluate.h"

/* What each kept part is charged beyond its bytes. Once the parts outweigh the block, a write copies it
 * instead: so the copies cost no more than the writes did, and a live old reader holds a bounded chain. */
enum { UNDO_OVERHEAD = 2048 };

mf_node *mf_patched(mf_builder *b, mf_node *base, const mf_patch *patch) {
  return patch->indices ? mf_build_scatter(b, MF_P_NONE, base, patch->indices, patch->values, 0)
                        : mf_build_update(b, base, patch->values, patch->region);
}

mf_node *mf_part_under(mf_builder *b, mf_node *base, const mf_patch *patch) {
  mf_view view;
  mf_view_identity(&view, patch->values);
  for (int d = 0; d < base->ndim && !patch->indices; d++) view.maps[d] = patch->region[d];
  return patch->indices ? mf_build_gather(b, base, patch->indices, 0) : mf_build_view(b, base, &view);
}

static bool evaluate(mf_builder *b, mf_node *node) {
  return node && mf_evaluate(b->context, &node, 1, b->error);
}

/* The byte offset of a region that is one stretch of memory, or -1. */
static int64_t dense_offset(const mf_node *base, const mf_patch *patch) {
  if (patch->indices) return -1;
  int64_t offset = 0, stride = 1, covered = 1;
  for (int d = base->ndim - 1; d >= 0; stride *= base->shape[d--]) {
    int64_t count = patch->values->shape[d];
    if (count > 1 && (patch->region[d].step != 1 || covered != stride)) return -1;
    offset += patch->region[d].start * stride;
    covered *= count;
  }
  return offset * (int64_t)mf_dtype_size(base->dtype);
}

/* What the patch is about to overwrite, as stored data. */
static mf_node *save_part(mf_builder *b, mf_node *base, const mf_patch *patch, int64_t offset) {
  const mf_node *values = patch->values;
  mf_node *saved;
  if (offset >= 0) {
    saved = mf_build_stored(b, base->dtype, values->ndim, values->shape);
    return saved && mf_profiled_copy(b->context, saved->block->data, (char *)base->block->data + offset,
                                     mf_node_bytes(saved), b->error)
               ? saved
               : NULL;
  }
  saved = mf_part_under(b, base, patch);
  return evaluate(b, saved) ? saved : NULL;
}

static bool write_dense(mf_builder *b, const mf_node *base, const mf_node *values, int64_t offset) {
  mf_context *context = b->context;
  void *target = (char *)base->block->data + offset;
  if (values->block)
    return mf_profiled_copy(context, target, values->block->data, mf_node_bytes(values), b->error);
  double element[2];
  mf_element_from_words(values->words, values->dtype, element);
  return context->backend->upload(context, target, element, mf_node_bytes(values), b->error);
}

/* The right-hand side is read in full first. A kernel takes a constant as it is. */
static bool evaluate_operands(mf_builder *b, mf_node *base, const mf_patch *patch, int64_t offset) {
  mf_node *roots[3] = {base};
  size_t count = 1;
  if (patch->indices) roots[count++] = patch->indices;
  if (patch->values->kind != MF_NODE_CONSTANT || (offset >= 0 && patch->values->numel > 1))
    roots[count++] = patch->values;
  return mf_evaluate(b->context, roots, count, b->error);
}

static mf_node *overwrite(mf_builder *b, mf_node *base, const mf_patch *patch, int64_t offset) {
  mf_block *block = base->block;
  bool is_shared = base->references > 1 && !base->is_volatile;
  size_t undo_bytes = base->undo_bytes + mf_node_bytes(patch->values) + UNDO_OVERHEAD;
  bool copies =
      (block->references > 1 && !base->is_volatile) || (is_shared && undo_bytes > mf_node_bytes(base));

  mf_node *heir = copies ? mf_build_stored(b, base->dtype, base->ndim, base->shape)
                         : mf_build(b, MF_NODE_UNWRITTEN, base->dtype, base->ndim, base->shape, 0, NULL);
  if (!heir || (copies &&
                !mf_profiled_copy(b->context, heir->block->data, block->data, mf_node_bytes(base), b->error)))
    return NULL;
  if (!copies) {
    block->references++;
    mf_node_store(b->context, heir, block);
  }
  heir->is_donor = offset < 0;
  mf_node *result = offset < 0 ? mf_patched(b, heir, patch) : heir;

  /* All that can fail for want of memory comes before the write. */
  mf_node *recipe = NULL;
  if (is_shared && !copies) {
    mf_patch undo = *patch;
    undo.values = save_part(b, base, patch, offset);
    recipe = mf_patched(b, result, &undo);
    if (!recipe) return NULL;
  }
  if (!(offset < 0 ? evaluate(b, result) : write_dense(b, heir, patch->values, offset))) return NULL;
  if (recipe) {
    result->undo_bytes = undo_bytes;
    mf_block_release(b->context, mf_node_unstore(base, recipe));
  }
  return result;
}

mf_node *mf_patch_in_place(mf_call *call, mf_node *base, const mf_patch *patch) {
  mf_builder *b = &call->b;
  mf_patch steady = *patch;
  steady.values = mf_snapshot(b, patch->values);
  steady.indices = mf_snapshot(b, patch->indices);
  if (!steady.values || (patch->indices && !steady.indices)) return NULL;
  int64_t offset = dense_offset(base, patch);
  if (!evaluate_operands(b, base, &steady, offset)) return NULL;
  b->context->interrupt_holds++;
  mf_node *result = overwrite(b, base, &steady, offset);
  b->context->interrupt_holds--;
  return result;
}
