#include "schedule/placement.h"

#include "core/integers.h"
#include "graph/view.h"
#include "schedule/group.h"
#include "schedule/library_call.h"

enum {
  OPERATION_BUDGET = 100, /* compile time grows faster than a kernel's length */
  CAUTIOUS_BUDGET = 12,
  MAX_OUTPUTS = 16,
  MAX_RECOMPUTATIONS = 4,
  CHEAP_COST = 4,
  MAX_TEMPORARIES = 3, /* for one kernel to read, once they are large */
  LARGE_TEMPORARY_BYTES = 8 << 20,
  /* How many of the latest groups are tried for an output. An older group runs later, and would keep the
   * output's inputs in memory until then. */
  RESULT_WINDOW = 16,
  TEMPORARY_WINDOW = 3
};

static const mf_visit *visit_at(const mf_placement *p, int32_t index) {
  return &p->walk->visits.items[index];
}
static mf_place *place_at(const mf_placement *p, int32_t index) { return &p->places.items[index]; }
static mf_group *group_at(const mf_placement *p, int32_t index) { return &p->groups.items[index]; }
static mf_use *use_at(const mf_placement *p, int32_t index) {
  return index == MF_NOWHERE ? NULL : &p->uses.items[index];
}
static mf_use *first_use(const mf_placement *p, int32_t index) {
  return use_at(p, place_at(p, index)->first_use);
}
static int budget(const mf_placement *p) { return p->cautious ? CAUTIOUS_BUDGET : OPERATION_BUDGET; }

static bool is_looped_reduction(const mf_placement *p, const mf_node *node) {
  return node->kind == MF_NODE_REDUCE && !mf_unrolls_reduction(p, node);
}

static int own_cost(const mf_node *node) {
  if (node->kind == MF_NODE_COMPUTE) return mf_primitives[node->op].cost;
  return node->kind == MF_NODE_CAST || node->kind == MF_NODE_GATHER || node->kind == MF_NODE_REDUCE ||
         node->kind == MF_NODE_UPDATE;
}

/* Its share of a kernel's budget. */
static int weight(const mf_placement *p, const mf_node *node) {
  if (node->kind == MF_NODE_VIEW && !mf_node_only_moves(node->inputs[0])) return 0;
  if (node->kind == MF_NODE_RESHAPE && p->cautious) return CAUTIOUS_BUDGET / 2;
  return 1 + own_cost(node) / 16;
}

/* Padding with a constant counts as movement. */
static bool is_movement(const mf_node *node) {
  return mf_node_only_moves(node) ||
         (node->kind == MF_NODE_UPDATE && node->inputs[0]->kind == MF_NODE_CONSTANT);
}

static void need_in_memory(const mf_placement *p, int32_t index, int32_t reader) {
  mf_place *place = place_at(p, index);
  place->needs_memory = true;
  if (reader > place->reader) place->reader = reader;
}

/* ---- Computing a node where it is read ---- */

static bool is_short_concatenation(const mf_node *node) {
  for (int parts = 0; parts < MF_TINY && node->kind == MF_NODE_UPDATE; parts++) node = node->inputs[0];
  return node->kind == MF_NODE_CONSTANT || node->kind == MF_NODE_UNWRITTEN;
}

/* An update is either a choice at every position, or a write of its region into a copy of its base. */
static bool is_patch(const mf_placement *p, int32_t index) {
  const mf_node *node = visit_at(p, index)->node;
  if (node->kind != MF_NODE_UPDATE) return node->kind == MF_NODE_SCATTER;
  const mf_node *value = node->inputs[1];
  bool may_be_small =
      mf_has_symbols(value->shape, value->ndim) && node->inputs[0]->trace && !is_short_concatenation(node);
  if (MF_TINY * value->numel >= node->numel && !may_be_small) return false;
  return place_at(p, index)->is_patched || !is_short_concatenation(node);
}

/* A sum of many products would otherwise be one kernel, with every product waiting in memory for it. */
static bool is_crowded(const mf_placement *p, const mf_group *group, int32_t index) {
  return group->temporaries >= MAX_TEMPORARIES && group->temporary_bytes >= LARGE_TEMPORARY_BYTES &&
         place_at(p, index)->may_need_temporaries;
}

static bool has_room(const mf_placement *p, const mf_use *use, int32_t index) {
  const mf_visit *visit = visit_at(p, index);
  const mf_group *group = group_at(p, use->group);
  int added = weight(p, visit->node) * mf_use_copies(use, visit->node);
  if (added == 0) return true;
  /* Storing all the pairs that a reduction sums would cost more than compiling a longer kernel. */
  if (use->in_loop && mf_visit_expands(visit)) return group->operations + added <= 3 * budget(p);
  if (is_crowded(p, group, index) && !mf_visit_expands(visit)) return false;
  /* A long chain is cut where it repeats itself, so that its pieces are one kernel and not many. */
  bool repeats = group->operations >= budget(p) / 2 && visit->node->pending_nodes > budget(p) / 2 &&
                 visit->signature == visit_at(p, group->founder)->signature;
  return !repeats && group->operations + added <= budget(p);
}

/* Under a broadcast, only work that is cheap, or that stays outside the inner loop, is worth repeating. */
static bool is_worth_repeating(const mf_placement *p, const mf_use *use, int32_t index) {
  if (!use->repeated || place_at(p, index)->cost <= CHEAP_COST) return true;
  int inner = group_at(p, use->group)->inner;
  for (int d = 0; d < visit_at(p, index)->node->ndim; d++)
    if (use->at[d] > MF_AT_EACH || (int)use->at[d] == inner) return false;
  return true;
}

static bool can_compute_at(const mf_placement *p, const mf_use *use, int32_t index) {
  const mf_node *node = visit_at(p, index)->node;
  if (!has_room(p, use, index)) return false;
  if (is_patch(p, index)) return mf_group_volume(group_at(p, use->group), ~0U) <= node->numel / MF_TINY;
  return mf_node_only_moves(node) || is_worth_repeating(p, use, index);
}

static bool take_reduction(const mf_placement *p, const mf_use *use, int32_t index) {
  mf_group *group = group_at(p, use->group);
  return visit_at(p, group->founder)->node->kind != MF_NODE_SCATTER && !is_crowded(p, group, index) &&
         mf_group_take_reduction(group, visit_at(p, index)->node, use);
}

/* Several different uses mean several computations, which only a node too large to store is worth. */
static bool try_fusing(const mf_placement *p, int32_t index) {
  const mf_visit *visit = visit_at(p, index);
  const mf_node *node = visit->node;
  const mf_use *use = first_use(p, index);
  if (node->kind == MF_NODE_SCATTER || mf_node_calls_library(node)) return false;
  if (is_looped_reduction(p, node)) return use->next == MF_NOWHERE && take_reduction(p, use, index);
  int allowed = mf_visit_expands(visit) && !p->cautious ? MAX_RECOMPUTATIONS : 1;
  for (int count = 1; use; use = use_at(p, use->next), count++)
    if ((count > allowed && !is_movement(node)) || !can_compute_at(p, use, index)) return false;
  return true;
}

static bool compute_at(mf_placement *p, mf_use use, int32_t index) {
  const mf_node *node = visit_at(p, index)->node;
  group_at(p, use.group)->operations += weight(p, node) * mf_use_copies(&use, node);
  return mf_use_pass_on(p, index, &use);
}

/* ---- Storing a node ---- */

static int32_t earliest_consumer(const mf_placement *p, int32_t index) {
  int32_t earliest = place_at(p, index)->reader;
  for (const mf_use *use = first_use(p, index); use; use = use_at(p, use->next))
    if (use->group > earliest) earliest = use->group;
  return earliest;
}

static bool takes_outputs(const mf_placement *p, int32_t index) {
  const mf_group *group = group_at(p, index);
  return group->kind == MF_GROUP_FUSED && group->outputs < MAX_OUTPUTS &&
         group->operations < budget(p) * 3 / 4;
}

/* The group that reads the node first also stores it, if it reads each element once, at its own position. */
static bool join_consumer(const mf_placement *p, int32_t index, int32_t consumer, mf_use *output) {
  if (consumer == place_at(p, index)->reader || !takes_outputs(p, consumer)) return false;
  int count = 0;
  for (const mf_use *use = first_use(p, index); use; use = use_at(p, use->next))
    if (use->group == consumer && count++ == 0) *output = *use;
  const mf_node *node = visit_at(p, index)->node;
  const mf_group *group = group_at(p, consumer);
  unsigned axes, all = mf_group_all_axes(group);
  if (count != 1 || !mf_use_is_direct(output, node->ndim, &axes)) return false;
  if (is_looped_reduction(p, node)) return take_reduction(p, output, index);
  return (axes == all || axes == (all & ~group->reduced)) && has_room(p, output, index);
}

static bool join_stranger(const mf_placement *p, int32_t index, int32_t stranger, mf_use *output) {
  if (!takes_outputs(p, stranger) || is_crowded(p, group_at(p, stranger), index)) return false;
  const mf_node *node = visit_at(p, index)->node;
  mf_group *group = group_at(p, stranger);
  int8_t axes[MF_MAX_RANK];
  unsigned all = mf_group_all_axes(group);
  bool is_reduction = is_looped_reduction(p, node);
  bool is_full = !is_reduction && mf_group_match(group, all, node, axes);
  if (!is_full && !(is_reduction ? mf_group_share_loops(group, node, axes)
                                 : mf_group_match(group, all & ~group->reduced, node, axes)))
    return false;
  *output = mf_use_of_output(stranger, axes, node->ndim);
  output->in_loop = is_full && group->reduced;
  return true;
}

static mf_group *add_group(mf_placement *p, mf_group_kind kind, int32_t founder) {
  if (!MF_LIST_RESERVE(p->groups, 1, p->error)) return NULL;
  place_at(p, founder)->group = (int32_t)p->groups.count;
  mf_group *group = &p->groups.items[p->groups.count++];
  *group = (mf_group){.kind = kind, .target = p->target, .founder = founder, .last_output = MF_NOWHERE};
  return group;
}

static bool store_fused(mf_placement *p, int32_t index) {
  const mf_node *node = visit_at(p, index)->node;
  mf_place *place = place_at(p, index);
  int32_t consumer = earliest_consumer(p, index);
  mf_use output;
  bool joined = consumer != MF_NOWHERE && join_consumer(p, index, consumer, &output);
  int32_t end = (int32_t)p->groups.count, window = place->needs_memory ? RESULT_WINDOW : TEMPORARY_WINDOW;
  for (int32_t group = (int32_t)mf_larger(consumer + 1, end - window); !joined && group < end; group++)
    joined = join_stranger(p, index, group, &output);
  if (!joined) {
    mf_group *group = add_group(p, MF_GROUP_FUSED, index);
    if (!group) return false;
    mf_group_shape(group, node, place->axes);
    output = mf_use_of_output(place->group, place->axes, node->ndim);
    if (is_looped_reduction(p, node)) mf_group_take_reduction(group, node, &output);
  }
  mf_group *group = group_at(p, output.group);
  for (int d = 0; d < node->ndim; d++)
    place->axes[d] = (int8_t)(output.at[d] < MF_AT_ZERO ? (int)output.at[d] : MF_NO_AXIS);
  place->group = output.group;
  place->next_output = group->last_output;
  group->last_output = index;
  group->outputs++;
  return compute_at(p, output, index);
}

/* Whether a kernel that computes the node might load `data`. A long search gives up, and says so. */
static bool may_load(const mf_placement *p, int32_t index, int32_t data, int *steps) {
  const mf_visit *visit = visit_at(p, index);
  if (index == data || ++*steps > OPERATION_BUDGET) return true;
  for (int i = 0; index > data && !mf_node_calls_library(visit->node) && i < visit->node->input_count; i++)
    if (may_load(p, visit->inputs[i], data, steps)) return true;
  return false;
}

static bool store_patch(mf_placement *p, int32_t index) {
  const mf_visit *visit = visit_at(p, index);
  mf_place *place = place_at(p, index);
  mf_group *group = add_group(p, MF_GROUP_PATCH, index);
  if (!group) return false;
  mf_group_shape(group, visit->node->inputs[1], place->axes);
  need_in_memory(p, visit->inputs[0], place->group);
  place_at(p, visit->inputs[0])->is_patched = true;
  mf_use use = mf_use_of_output(place->group, place->axes, visit->node->ndim);
  for (int i = 1; i < visit->node->input_count; i++) {
    /* A trace writes in place only if the patch does not read the base, so such values are stored first. */
    int steps = 0;
    if (visit->node->trace && may_load(p, visit->inputs[i], visit->inputs[0], &steps))
      need_in_memory(p, visit->inputs[i], place->group);
    else if (!mf_use_add(p, visit->inputs[i], &use))
      return false;
  }
  return true;
}

static bool store_library_call(mf_placement *p, int32_t index) {
  if (!add_group(p, MF_GROUP_LIBRARY, index)) return false;
  mf_library_call call;
  mf_job job;
  mf_describe_library_call(p->walk, index, &call, &job);
  for (int i = 0; i < call.source_count; i++) need_in_memory(p, call.sources[i], place_at(p, index)->group);
  return true;
}

static bool store(mf_placement *p, int32_t index) {
  const mf_visit *visit = visit_at(p, index);
  mf_node_kind kind = visit->node->kind;
  if (mf_view_keeps_order(visit->node)) {
    place_at(p, index)->owner = visit->inputs[0];
    need_in_memory(p, visit->inputs[0], earliest_consumer(p, index));
    return true;
  }
  place_at(p, index)->owner = index;
  if (kind == MF_NODE_UNWRITTEN) return add_group(p, MF_GROUP_BLANK, index) != NULL;
  if (mf_node_calls_library(visit->node)) return store_library_call(p, index);
  return is_patch(p, index) ? store_patch(p, index) : store_fused(p, index);
}

static void charge_readers(const mf_placement *p, int32_t index) {
  int32_t charged = place_at(p, index)->group;
  for (const mf_use *use = first_use(p, index); use; use = use_at(p, use->next)) {
    if (use->group == charged || use->group == place_at(p, index)->group) continue;
    mf_group *group = group_at(p, charged = use->group);
    group->temporaries++;
    group->temporary_bytes +=
        mf_smaller((int64_t)mf_node_bytes(visit_at(p, index)->node), LARGE_TEMPORARY_BYTES);
  }
}

static bool place_node(mf_placement *p, int32_t index) {
  const mf_place *place = place_at(p, index);
  if (visit_at(p, index)->node->kind == MF_NODE_STORED) return true;
  if (place->needs_memory || (place->first_use != MF_NOWHERE && !try_fusing(p, index))) {
    if (!store(p, index)) return false;
    if (!visit_at(p, index)->required) charge_readers(p, index);
    return true;
  }
  for (int32_t use = place->first_use; use != MF_NOWHERE; use = use_at(p, use)->next)
    if (!compute_at(p, *use_at(p, use), index)) return false;
  return true;
}

static void start_place(const mf_placement *p, int32_t index) {
  const mf_visit *visit = visit_at(p, index);
  const mf_node *node = visit->node;
  int64_t cost = own_cost(node);
  bool ends_in_data = is_looped_reduction(p, node) || mf_node_calls_library(node),
       may_need_temporaries = false;
  for (int i = 0; i < node->input_count; i++) {
    const mf_visit *input = visit_at(p, visit->inputs[i]);
    if (!ends_in_data) cost += place_at(p, visit->inputs[i])->cost;
    may_need_temporaries |= place_at(p, visit->inputs[i])->may_need_temporaries ||
                            mf_node_calls_library(input->node) ||
                            (input->node->input_count > 0 && input->consumers > 1);
  }
  *place_at(p, index) = (mf_place){.group = MF_NOWHERE,
                                   .owner = node->kind == MF_NODE_STORED ? index : MF_NOWHERE,
                                   .first_use = MF_NOWHERE,
                                   .reader = MF_NOWHERE,
                                   .cost = (int32_t)mf_smaller(cost, INT16_MAX),
                                   .needs_memory = visit->required,
                                   .may_need_temporaries = may_need_temporaries};
}

bool mf_place_walk(mf_placement *p, const mf_walk *walk, bool cautious, mf_error *error) {
  p->walk = walk;
  p->cautious = cautious;
  p->error = error;
  p->places.count = p->groups.count = p->uses.count = 0;
  if (!MF_LIST_RESERVE(p->places, walk->visits.count, error)) return false;
  p->places.count = walk->visits.count;
  int32_t count = (int32_t)walk->visits.count;
  for (int32_t index = 0; index < count; index++) start_place(p, index);
  for (int32_t index = count - 1; index >= 0; index--)
    if (!place_node(p, index)) return false;
  for (int32_t index = 0; index < count; index++) {
    mf_place *place = place_at(p, index);
    if (place->owner != MF_NOWHERE) place->owner = place_at(p, place->owner)->owner;
  }
  return true;
}

void mf_placement_free(mf_placement *placement) {
  free(placement->places.items);
  free(placement->groups.items);
  free(placement->uses.items);
}
