#include "schedule/group.h"

enum {
  MAX_REDUCTIONS = 8,
  /* Whole rows cannot be split among workers, so they must be short, or many. */
  SHORT_ROW = 1 << 14,
  LONG_ROW = 1 << 20,
  MANY_ROWS = 32,
  /* On a GPU each takes one multiprocessor, and past its shared memory is read again by every sweep. */
  HELD_ROW = 1 << 16,
  MULTIPROCESSORS = 128
};

int64_t mf_group_volume(const mf_group *group, unsigned axes) {
  int64_t volume = 1;
  for (int axis = 0; axis < group->axis_count; axis++)
    if (axes >> axis & 1) volume = mf_size_times(NULL, volume, mf_size_bound(group->extents[axis]));
  return volume;
}

/* The last axis that is not tiny, or else the last that is longer than 1. */
static int inner_axis(const mf_node *node) {
  int inner = MF_NO_AXIS;
  for (int d = 0; d < node->ndim; d++)
    if (node->shape[d] > MF_TINY || (node->shape[d] > 1 && (inner < 0 || node->shape[inner] <= MF_TINY)))
      inner = d;
  return inner;
}

void mf_group_shape(mf_group *group, const mf_node *node, int8_t *axes) {
  for (int d = 0; d < node->ndim; d++) {
    axes[d] = (int8_t)(node->shape[d] > 1 ? group->axis_count : MF_NO_AXIS);
    if (node->shape[d] > 1) group->extents[group->axis_count++] = node->shape[d];
  }
  int inner = inner_axis(node);
  group->inner = inner < 0 ? MF_NO_AXIS : axes[inner];
}

/* Pairs the node's long axes within the mask `dims` with the group's within `mask`. */
static bool match(const mf_group *group, unsigned mask, const mf_node *node, unsigned dims, int8_t *axes) {
  for (int d = 0; d < node->ndim; d++) {
    axes[d] = MF_NO_AXIS;
    if (node->shape[d] == 1 || !(dims >> d & 1)) continue;
    if (!mask || group->extents[__builtin_ctz(mask)] != node->shape[d]) return false;
    axes[d] = (int8_t)__builtin_ctz(mask);
    mask &= mask - 1;
  }
  return mask == 0;
}

bool mf_group_match(const mf_group *group, unsigned mask, const mf_node *node, int8_t *axes) {
  return match(group, mask, node, ~0U, axes);
}

static bool has_reduced_extents(const mf_group *group, unsigned mask, const mf_node *reduction) {
  int8_t axes[MF_MAX_RANK];
  return match(group, mask, reduction->inputs[0], reduction->axes, axes);
}

/* Whether it runs along memory, as a row sum does, and not across it, as a column sum does. */
static bool runs_along_rows(const mf_node *reduction) {
  int inner = inner_axis(reduction->inputs[0]);
  return inner >= 0 && (reduction->axes >> inner & 1);
}

static bool allows_whole_rows(const mf_group *group, const mf_node *reduction) {
  int64_t length = mf_reduced_length(reduction);
  int many = group->target == MF_TARGET_CUDA && length > HELD_ROW ? MULTIPROCESSORS : MANY_ROWS;
  return runs_along_rows(reduction) &&
         (length <= SHORT_ROW || (length <= LONG_ROW && reduction->numel >= many));
}

static bool has_same_loops(const mf_group *group, const mf_node *reduction) {
  bool along_rows = group->inner >= 0 && (group->reduced >> group->inner & 1);
  return group->reductions < MAX_REDUCTIONS && along_rows == runs_along_rows(reduction) &&
         has_reduced_extents(group, group->reduced, reduction);
}

static void set_reduced(mf_group *group, unsigned axes, const mf_node *reduction) {
  group->reduced = axes;
  group->whole_rows = allows_whole_rows(group, reduction);
  if (runs_along_rows(reduction)) group->inner = 31 - __builtin_clz(axes);
}

static void add_loops(mf_group *group, const mf_node *reduction) {
  const mf_node *x = reduction->inputs[0];
  unsigned kept = mf_group_all_axes(group);
  for (int d = 0; d < x->ndim; d++)
    if (reduction->axes >> d & 1) group->extents[group->axis_count++] = x->shape[d];
  set_reduced(group, mf_group_all_axes(group) & ~kept, reduction);
}

bool mf_group_take_reduction(mf_group *group, const mf_node *reduction, const mf_use *use) {
  unsigned kept;
  if (!mf_use_is_direct(use, reduction->ndim, &kept) || (kept & group->reduced)) return false;
  /* The result is repeated along these axes: free if they are the reduced ones, and cheap if tiny. */
  unsigned spread = mf_group_all_axes(group) & ~kept & ~group->reduced;
  bool barely_spread = mf_group_volume(group, spread) <= MF_TINY;
  if (group->reduced) {
    bool needs_second_sweep = use->in_loop || group->late_reduced;
    if (!barely_spread || !has_same_loops(group, reduction) || (needs_second_sweep && !group->whole_rows))
      return false;
  } else if (allows_whole_rows(group, reduction) && has_reduced_extents(group, spread, reduction)) {
    set_reduced(group, spread, reduction);
  } else if (barely_spread) {
    add_loops(group, reduction);
  } else {
    return false;
  }
  group->reductions++;
  return true;
}

bool mf_group_share_loops(mf_group *group, const mf_node *reduction, int8_t *axes) {
  unsigned all = mf_group_all_axes(group);
  if (group->reduced) {
    if (!has_same_loops(group, reduction) || !mf_group_match(group, all & ~group->reduced, reduction, axes))
      return false;
  } else {
    if (!mf_group_match(group, all, reduction->inputs[0], axes)) return false;
    unsigned reduced = 0;
    for (int d = 0; d < reduction->ndim; d++) {
      if (!(reduction->axes >> d & 1) || axes[d] == MF_NO_AXIS) continue;
      reduced |= 1U << axes[d];
      axes[d] = MF_NO_AXIS;
    }
    if (!reduced) return false;
    set_reduced(group, reduced, reduction);
    group->late_reduced = true;
  }
  group->reductions++;
  return true;
}
