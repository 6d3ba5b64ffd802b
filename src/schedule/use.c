#include "schedule/use.h"

#include "core/integers.h"
#include "graph/view.h"

/* A collision only costs a repeated computation: lowering works from the nodes, not from these hashes. */
static uint32_t mix(uint32_t hash, int64_t value) {
  uint64_t mixed = ((uint64_t)hash * 0x9e3779b97f4a7c15U + (uint64_t)value) * 0xd6e8feb86659fd93U;
  return (uint32_t)(mixed >> 32) | 0x80000000U;
}

static uint32_t mix_positions(const mf_use *use, int first, int end, const mf_node *node) {
  uint32_t hash = 0;
  for (int d = first; d < end; d++) hash = mix(mix(hash, use->at[d]), node->shape[d]);
  return hash;
}

bool mf_use_is_direct(const mf_use *use, int ndim, unsigned *axes) {
  *axes = 0;
  for (int d = 0; d < ndim; d++) {
    if (use->at[d] > MF_AT_ZERO) return false;
    if (use->at[d] < MF_AT_ZERO) *axes |= 1U << use->at[d];
  }
  return true;
}

int mf_use_copies(const mf_use *use, const mf_node *node) {
  int64_t copies = 1;
  for (int d = 0; d < node->ndim; d++)
    if (use->at[d] == MF_AT_EACH) copies *= node->shape[d];
  return (int)copies;
}

mf_use mf_use_of_output(int32_t group, const int8_t *axes, int ndim) {
  mf_use use = {.group = group};
  for (int d = 0; d < ndim; d++) use.at[d] = axes[d] == MF_NO_AXIS ? MF_AT_ZERO : (uint32_t)axes[d];
  return use;
}

static bool merge(mf_use *old, const mf_use *use, const mf_node *node, int64_t tiny) {
  if (old->group != use->group) return false;
  for (int d = 0; d < node->ndim; d++)
    if (old->at[d] != use->at[d] && node->shape[d] > tiny) return false;
  for (int d = 0; d < node->ndim; d++)
    if (old->at[d] != use->at[d]) old->at[d] = MF_AT_EACH;
  old->in_loop |= use->in_loop;
  old->repeated |= use->repeated;
  return true;
}

bool mf_use_add(mf_placement *placement, int32_t visit, const mf_use *given) {
  enum { SEARCHED = 16 }; /* keeps a node with thousands of consumers linear */
  const mf_node *node = placement->walk->visits.items[visit].node;
  if (node->input_count == 0) return true;
  mf_use use = *given;
  for (int d = 0; d < node->ndim; d++)
    if (node->shape[d] == 1) use.at[d] = MF_AT_ZERO;

  mf_place *place = &placement->places.items[visit];
  int32_t old = place->first_use;
  for (int i = 0; old != MF_NOWHERE && i < SEARCHED; i++, old = placement->uses.items[old].next)
    if (merge(&placement->uses.items[old], &use, node, placement->cautious ? 1 : MF_TINY)) return true;
  if (!MF_LIST_RESERVE(placement->uses, 1, placement->error)) return false;
  use.next = place->first_use;
  place->first_use = (int32_t)placement->uses.count;
  placement->uses.items[placement->uses.count++] = use;
  return true;
}

static void through_view(const mf_node *node, const mf_use *use, mf_use *inner) {
  const mf_node *x = node->inputs[0];
  for (int d = 0; d < x->ndim; d++) {
    const mf_axis_map *map = &node->maps[d];
    uint32_t outer = map->axis == MF_NO_AXIS ? MF_AT_ZERO : use->at[map->axis];
    bool unchanged = map->step == 1 && map->start == 0 && node->shape[map->axis] == x->shape[d];
    if (unchanged || (outer == MF_AT_EACH && x->shape[d] <= MF_TINY))
      inner->at[d] = outer;
    else
      inner->at[d] = mix(mix(mix(outer, map->start), map->step), map->edge);
  }
  inner->repeated |= node->numel > MF_TINY * mf_view_footprint(node);
}

static void through_reshape(const mf_node *node, const mf_use *use, mf_use *inner) {
  const mf_node *x = node->inputs[0];
  int leading, trailing;
  mf_reshape_shared_axes(node, &leading, &trailing);
  uint32_t flat = mix_positions(use, leading, node->ndim - trailing, node);
  for (int d = leading; d < x->ndim; d++)
    inner->at[d] = d < x->ndim - trailing ? mix(flat, d) : use->at[d + node->ndim - x->ndim];
}

static void through_reduction(const mf_placement *placement, const mf_node *node, mf_use *inner) {
  bool unrolled = mf_unrolls_reduction(placement, node);
  unsigned loops = placement->groups.items[inner->group].reduced;
  for (int d = 0; d < node->ndim; d++) {
    if (!(node->axes >> d & 1)) continue;
    inner->at[d] = unrolled ? MF_AT_EACH : (uint32_t)__builtin_ctz(loops);
    loops &= loops - 1;
  }
  if (unrolled) return;
  inner->in_loop = true;
  inner->repeated = false;
}

static void through_gather(const mf_node *node, int32_t indices, const mf_use *use, mf_use *inner) {
  const mf_node *x = node->inputs[0];
  for (int d = 0; d < x->ndim; d++)
    if (x->shape[d] != node->shape[d]) inner->at[d] = mix(use->at[d], 0);
  inner->at[node->axes] = mix(mix_positions(use, 0, node->ndim, node), indices);
  inner->repeated |= node->numel > MF_TINY * x->numel;
}

static void into_region(const mf_node *node, const mf_use *use, mf_use *inner) {
  for (int d = 0; d < node->ndim; d++)
    if (node->inputs[1]->shape[d] != node->shape[d] && use->at[d] != MF_AT_EACH)
      inner->at[d] = mix(mix(use->at[d], -node->maps[d].start), node->maps[d].step);
}

bool mf_use_pass_on(mf_placement *placement, int32_t index, const mf_use *use) {
  const mf_visit *visit = &placement->walk->visits.items[index];
  const mf_node *node = visit->node;
  for (int i = 0; i < node->input_count; i++) {
    mf_use inner = *use;
    if (node->kind == MF_NODE_VIEW) through_view(node, use, &inner);
    if (node->kind == MF_NODE_RESHAPE) through_reshape(node, use, &inner);
    if (node->kind == MF_NODE_REDUCE) through_reduction(placement, node, &inner);
    if (node->kind == MF_NODE_GATHER && i == 0) through_gather(node, visit->inputs[1], use, &inner);
    if (node->kind == MF_NODE_UPDATE && i == 1) into_region(node, use, &inner);
    if (!mf_use_add(placement, visit->inputs[i], &inner)) return false;
  }
  return true;
}
