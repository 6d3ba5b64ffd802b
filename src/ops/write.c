/* Writes. Each points a handle at a new node; a write to the result of indexing goes to the
 * tensor indexed. */
#include "ops/write.h"

#include "core/integers.h"
#include "ops/elementwise.h"
#include "ops/formula.h"
#include "ops/gather.h"
#include "ops/in_place.h"
#include "ops/literal.h"
#include "ops/mask.h"
#include "ops/select.h"
#include "ops/shared.h"
#include "ops/trace.h"
#include "schedule/evaluate.h"

static bool begin_write(mf_call *call, const char *op, const mf_tensor *x, const mf_tensor *key,
                        const mf_tensor *value, mf_error *error) {
  return MF_BEGIN(call, op, error, x, key, value) &&
         ((x->node && !x->is_weak) || mf_fail_text(error, "x", "a literal", "a tensor, to be written")) &&
         mf_check_writable(call, x);
}

/* What x's place in its root holds now, which earlier writes to the root may have changed. */
static mf_node *current(mf_call *call, mf_tensor *x) {
  return x->parent ? mf_build_view(&call->b, mf_root_of(x)->node, &x->place) : x->node;
}

/* The write has been made, so this must not fail. Without memory for a copy, the part goes on reading the
 * root. */
static void set_part(mf_tensor *part, mf_node *view) {
  mf_builder quiet = {part->context, NULL, NULL};
  part->context->interrupt_holds++;
  mf_node *copy = mf_snapshot(&quiet, view);
  part->context->interrupt_holds--;
  mf_tensor_set(part, copy ? copy : view);
  mf_builder_finish(&quiet);
}

static int depth_of(const mf_tensor *x) {
  int depth = 0;
  for (; x->parent; x = x->parent) depth++;
  return depth;
}

/* Gives the root its new value, and shows that in x and the ancestors between, for each of which there is a
 * spare. */
static bool show(mf_call *call, mf_tensor *x, mf_node *value, mf_spares *spares) {
  mf_tensor *root = mf_root_of(x);
  if (!mf_tensor_write(&call->b, root, value)) return false;
  for (; x != root; x = x->parent) {
    mf_spares_use(&call->b, spares);
    set_part(x, mf_build_view(&call->b, root->node, &x->place));
  }
  return true;
}

static bool commit(mf_call *call, mf_tensor *x, mf_node *value, mf_spares *spares) {
  if (call->b.context->symbols && !mf_trace_check_arithmetic(call)) return false;
  return value && mf_bound_pending(call->b.context, value, call->b.error) && show(call, x, value, spares);
}

/* A call may make a patch in the input's own memory, if it follows only other such. So that one writes back
 * what was there, once a check on data has failed. */
static mf_node *traced_patch(mf_call *call, const mf_tensor *root, mf_patch patch) {
  mf_builder *b = &call->b;
  mf_trace *trace = b->context->trace;
  mf_trace_input *input = root->input < 0 ? NULL : &trace->inputs.items[root->input];
  if (!input || input->patched != root->node || patch.values->numel == 0)
    return mf_patched(b, root->node, &patch);
  if (trace->passed)
    patch.values = choose(b, mf_build_broadcast(b, trace->passed, patch.values->ndim, patch.values->shape),
                          patch.values, mf_part_under(b, root->node, &patch));
  mf_node *patched = mf_patched(b, root->node, &patch);
  if (!patched || patched == patch.values) return patched;
  patched->is_donor = true;
  mf_node_release(b->context, input->patched);
  return input->patched = mf_node_retain(patched);
}

static bool is_traced(const mf_node *base, const mf_patch *patch) {
  bool moves = false;
  for (int d = 0; d < base->ndim && !patch->indices; d++) moves |= mf_is_symbolic(patch->region[d].start);
  return moves || base->trace || patch->values->trace || (patch->indices && patch->indices->trace);
}

/* A patch of a good part of the root stays lazy, so that it can fuse. So does one that a gradient flows
 * through. */
static mf_node *patched_root(mf_call *call, const mf_tensor *root, const mf_patch *patch) {
  mf_node *base = root->node;
  if (is_traced(base, patch)) return traced_patch(call, root, *patch);
  bool is_small = patch->values->numel > 0 && MF_TINY * patch->values->numel < base->numel &&
                  !mf_node_is_tracked(call->b.context, base) &&
                  !mf_node_is_tracked(call->b.context, patch->values);
  return is_small ? mf_patch_in_place(call, base, patch) : mf_patched(&call->b, base, patch);
}

static bool apply_patch(mf_call *call, mf_tensor *x, const mf_patch *patch) {
  mf_spares spares = {0};
  bool is_applied = patch->values && mf_spares_add(&call->b, &spares, depth_of(x)) &&
                    commit(call, x, patched_root(call, mf_root_of(x), patch), &spares);
  mf_spares_free(&call->b, &spares);
  return is_applied;
}

/* As NumPy does, it ignores leading axes of size 1 that the target lacks. */
static mf_node *fit(mf_call *call, mf_node *value, int ndim, const int64_t *shape) {
  while (value && value->ndim > ndim && value->shape[0] == 1) value = mf_build_squeeze(&call->b, value, 1);
  return mf_broadcast_to(call, value, ndim, shape);
}

/* The patch of the root for a view of x made by indexing. Reversed ranges become forward ones of a reversed
 * value. */
static mf_patch patch_view(mf_call *call, mf_tensor *x, mf_view view, mf_node *value) {
  mf_view_from_root(x, &view);
  mf_patch patch = {NULL, NULL, {{0}}};
  mf_view upright = {.ndim = mf_root_of(x)->node->ndim};
  for (int d = 0; d < upright.ndim; d++) {
    const mf_axis_map *map = &view.maps[d];
    int64_t count = upright.shape[d] = map->axis == MF_NO_AXIS ? 1 : view.shape[map->axis];
    bool is_reversed = count > 1 && map->step < 0;
    int64_t first = is_reversed ? mf_size_minus(call->b.context, count, 1) : 0;
    patch.region[d] = (mf_axis_map){mf_size_multiply_add(call->b.context, map->step, first, map->start),
                                    count > 1 ? mf_magnitude(map->step) : 1, d, MF_EDGE_NONE};
    if (map->axis != MF_NO_AXIS)
      upright.maps[map->axis] = (mf_axis_map){first, is_reversed ? -1 : 1, d, MF_EDGE_NONE};
  }
  patch.values = mf_build_view(&call->b, value, &upright);
  return patch;
}

static bool write_view(mf_call *call, mf_tensor *x, mf_view view, mf_node *value) {
  value = fit(call, value, view.ndim, view.shape);
  if (!value) return false;
  mf_patch patch = patch_view(call, x, view, value);
  return apply_patch(call, x, &patch);
}

static bool write_all(mf_call *call, mf_tensor *x, mf_node *value) {
  if (!x->parent) return commit(call, x, fit(call, value, x->node->ndim, x->node->shape), NULL);
  mf_view whole;
  mf_view_identity(&whole, x->node);
  return write_view(call, x, whole, value);
}

bool mf_prepare_write_back(mf_call *call, const mf_tensor *x, mf_spares *spares) {
  enum { NODES_OF_A_PATCH = 2 };
  return !x->parent || mf_spares_add(&call->b, spares, NODES_OF_A_PATCH + depth_of(x));
}

bool mf_write_back(mf_call *call, mf_tensor *part, mf_node *value, mf_spares *spares) {
  mf_error *error = call->b.error;
  call->b.error = NULL;
  call->b.context->interrupt_holds++;
  bool is_written = write_all(call, part, value);
  call->b.context->interrupt_holds--;
  call->b.error = error;
  if (is_written) return true;
  mf_view whole;
  mf_view_identity(&whole, part->node);
  mf_spares_use(&call->b, spares);
  mf_patch patch = patch_view(call, part, whole, value);
  mf_spares_use(&call->b, spares);
  mf_node *pending = mf_patched(&call->b, mf_root_of(part)->node, &patch);
  return pending && show(call, part, pending, spares);
}

bool mf_assign(mf_tensor *x, const mf_tensor *value, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        begin_write(&call, "assign", x, x, value, error) &&
                            write_all(&call, x, mf_operand_into(&call, value, x->node->dtype, "value")));
}

bool mf_fill(mf_tensor *x, const mf_tensor *value, mf_error *error) {
  mf_call call;
  bool valid = begin_write(&call, "fill", x, x, value, error) &&
               (mf_tensor_numel(value) == 1 || mf_refuse_shape(&call, "value", 0, NULL, value));
  return mf_call_status(&call,
                        valid && write_all(&call, x, mf_operand_into(&call, value, x->node->dtype, "value")));
}

static bool update(mf_call *call, mf_binary_op op, mf_tensor *x, const mf_tensor *value) {
  if (!mf_binary_name(op)) return mf_fail_integer(call->b.error, "op", op, "a binary operation");
  mf_tensor left = {.context = x->context, .node = current(call, x), .origin = x->origin};
  mf_node *result = left.node ? mf_binary_node(call, op, &left, value) : NULL;
  if (!result) return false;
  mf_dtype dtype = x->node->dtype;
  if (mf_kind_of(result->dtype) > mf_kind_of(dtype))
    return MF_REFUSE(call, MF_TYPE_MISMATCH,
                     "a tensor of {} cannot take a result of {}; convert it with astype",
                     MF_TEXT("expected", mf_dtype_name(dtype)),
                     MF_TEXT("actual", mf_dtype_name(result->dtype)), MF_TEXT("operand", "value"));
  return write_all(call, x, mf_build_cast(&call->b, result, dtype));
}

bool mf_update(mf_binary_op op, mf_tensor *x, const mf_tensor *value, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        begin_write(&call, "update", x, x, value, error) && update(&call, op, x, value));
}

bool mf_assign_index(mf_tensor *x, const mf_selector *selectors, int count, const mf_tensor *value,
                     mf_error *error) {
  mf_call call;
  mf_view view;
  return mf_call_status(
      &call, begin_write(&call, "assign_index", x, x, value, error) &&
                 mf_select(&call, x->node, selectors, count, &view) &&
                 write_view(&call, x, view, mf_operand_into(&call, value, x->node->dtype, "value")));
}

/* The patch that puts `value` at checked indices on the first axis of `base`. */
static bool patch_rows(mf_call *call, const mf_node *base, mf_node *indices, mf_node *value,
                       mf_patch *patch) {
  mf_builder *b = &call->b;
  int ndim;
  int64_t shape[MF_MAX_RANK];
  if (!base || !indices || !mf_taken_shape(call, base, indices, 0, &ndim, shape)) return false;
  patch->indices = mf_spread_indices(b, indices, base, 0);
  if (!patch->indices) return false;
  patch->values = mf_build_reshape(b, fit(call, value, ndim, shape), base->ndim, patch->indices->shape);
  return patch->values != NULL;
}

static bool assign_rows(mf_call *call, mf_tensor *x, const mf_tensor *key, mf_node *value) {
  if (!mf_check_min_rank(call, "x", x->node->ndim, 1)) return false;
  mf_patch patch;
  if (!patch_rows(call, x->node, mf_checked_indices(call, key, x->node->shape[0]), value, &patch))
    return false;
  patch.values = mf_settle_repeats(&call->b, patch.indices, patch.values, 0, x->node->shape[0]);
  return x->parent ? write_all(call, x, mf_patched(&call->b, current(call, x), &patch))
                   : apply_patch(call, x, &patch);
}

static bool assign_masked(mf_call *call, mf_tensor *x, const mf_tensor *key, mf_node *value) {
  mf_builder *b = &call->b;
  mf_node *base = current(call, x), *mask = mf_checked_mask(call, base, key);
  if (!base || !mask) return false;
  int rest = base->ndim - mask->ndim;
  if (value->ndim > rest && value->shape[0] != 1 && mask->ndim > 0) { /* a value for each true element */
    mf_node *flat = mf_masked_rows(call, base, mask);
    mf_patch patch;
    return patch_rows(call, flat, mf_true_positions(call, mask), value, &patch) &&
           write_all(call, x, mf_build_reshape(b, mf_patched(b, flat, &patch), base->ndim, base->shape));
  }
  value = mf_build_broadcast(b, fit(call, value, rest, base->shape + mask->ndim), base->ndim, base->shape);
  while (value && mask && mask->ndim < base->ndim) mask = mf_build_unsqueeze(b, mask, mask->ndim);
  return value &&
         write_all(call, x, choose(b, mf_build_broadcast(b, mask, base->ndim, base->shape), value, base));
}

bool mf_assign_by(mf_tensor *x, const mf_tensor *key, const mf_tensor *value, mf_error *error) {
  mf_call call;
  mf_node *node = begin_write(&call, "assign_by", x, key, value, error)
                      ? mf_operand_into(&call, value, x->node->dtype, "value")
                      : NULL;
  return mf_call_status(
      &call, node && (mf_tensor_dtype(key) == MF_BOOL ? assign_masked : assign_rows)(&call, x, key, node));
}
