/* Lowering: from a group's outputs down to loads, carrying the position at which each node is wanted.
 * The recursion is as deep as one kernel's budget, not as the graph. */
#include <string.h>

#include "graph/view.h"
#include "schedule/draft.h"

enum { NEVER = -2 }; /* a guard that is false everywhere */

static int lower(mf_draft *draft, mf_site site);

static const mf_visit *visit_at(const mf_draft *draft, int32_t index) {
  return &draft->placement->walk->visits.items[index];
}

static const mf_place *place_at(const mf_draft *draft, int32_t index) {
  return &draft->placement->places.items[index];
}

/* ---- Values ---- */

static mf_value value_of(mf_instr_kind kind, int op, mf_dtype dtype, int a, int b, int c) {
  return (mf_value){kind,       (uint8_t)op, (uint8_t)mf_real_dtype(dtype),
                    0,          (int16_t)a,  (int16_t)b,
                    (int16_t)c, MF_NO_VALUE, .visit = MF_NOWHERE};
}

static void depend_on(const mf_draft *draft, mf_value *value, int operand) {
  if (operand < 0) return;
  const mf_value *source = &draft->values[operand];
  uint32_t pass = source->pass + (source->kind == MF_IR_REDUCE);
  value->axes |= source->axes;
  if (pass > value->pass) value->pass = pass;
}

static int add(mf_draft *draft, mf_value value) {
  if (draft->indices.overflowed) return 0;
  depend_on(draft, &value, value.a);
  depend_on(draft, &value, value.b);
  depend_on(draft, &value, value.c);
  if (value.form != MF_NO_VALUE) {
    value.axes |= draft->indices.forms[value.form].axes;
    if (draft->indices.forms[value.form].pass > value.pass)
      value.pass = draft->indices.forms[value.form].pass;
  }
  if (value.kind == MF_IR_REDUCE) value.axes &= ~mf_draft_group(draft)->reduced;
  for (int id = draft->value_count - 1; id >= 0 && value.kind != MF_IR_STORE; id--)
    if (memcmp(&draft->values[id], &value, sizeof value) == 0) return id;
  draft->indices.overflowed = draft->value_count == MF_MAX_VALUES;
  if (draft->indices.overflowed) return 0;
  draft->reduction_count += value.kind == MF_IR_REDUCE;
  draft->values[draft->value_count] = value;
  return draft->value_count++;
}

static int add_compute(mf_draft *draft, int op, mf_dtype dtype, int a, int b, int c) {
  return add(draft, value_of(MF_IR_COMPUTE, op, dtype, a, b, c));
}

static int add_leaf(mf_draft *draft, mf_instr_kind kind, int op, int32_t visit, int part) {
  mf_value leaf =
      value_of(kind, op, visit_at(draft, visit)->node->dtype, MF_NO_VALUE, MF_NO_VALUE, MF_NO_VALUE);
  leaf.visit = visit;
  leaf.part = (uint8_t)part;
  return add(draft, leaf);
}

/* A load, with `c` its guard, or a store, with `c` its value. */
static int add_access(mf_draft *draft, mf_instr_kind kind, int op, const mf_site *site, int c) {
  const mf_node *node = visit_at(draft, site->visit)->node;
  mf_indices *indices = &draft->indices;
  int form = mf_form_flatten(indices, site->at, node->shape, node->ndim);
  int parts = mf_is_complex(node->dtype) ? 2 : 1;
  form = mf_form_affine(indices, form, parts, 0);
  int buffer = add_leaf(draft, MF_IR_BUFFER, kind == MF_IR_STORE, place_at(draft, site->visit)->owner, 0);
  mf_value access = value_of(kind, op, node->dtype, buffer, MF_NO_VALUE, c);
  access.size = indices->forms[form].lane + site->part;
  access.form = (int16_t)mf_form_without_lane(indices, form);
  draft->has_lanes |= access.size != 0;
  return add(draft, access);
}

static int add_bounds_check(mf_draft *draft, int form, int64_t size, int guard) {
  const mf_form *range = &draft->indices.forms[form];
  mf_context *context = draft->indices.context;
  if (guard == NEVER || mf_size_below(context, range->high, 0) || mf_size_at_most(context, size, range->low))
    return NEVER;
  if (mf_form_is_within(&draft->indices, range, size)) return guard;
  mf_value check = value_of(MF_IR_INSIDE, 0, MF_BOOL, MF_NO_VALUE, MF_NO_VALUE, guard);
  check.form = (int16_t)form;
  check.size = size;
  return add(draft, check);
}

static int16_t position_from(mf_draft *draft, int value, int64_t size) {
  const mf_value *source = &draft->values[value];
  unsigned pass = source->pass + (source->kind == MF_IR_REDUCE);
  return (int16_t)mf_form_position(&draft->indices, value, source->axes, pass, size);
}

/* ---- Nodes ---- */

static int lower_input(mf_draft *draft, mf_site site, int input, int part) {
  site.visit = visit_at(draft, site.visit)->inputs[input];
  site.part = (int16_t)part;
  return lower(draft, site);
}

static int lower_compute(mf_draft *draft, const mf_node *node, const mf_site *site) {
  int operands[3] = {MF_NO_VALUE, MF_NO_VALUE, MF_NO_VALUE};
  for (int i = 0; i < node->input_count; i++)
    operands[i] = lower_input(draft, *site, i, mf_is_complex(node->inputs[i]->dtype) ? site->part : 0);
  return add_compute(draft, node->op, node->dtype, operands[0], operands[1], operands[2]);
}

static int lower_view(mf_draft *draft, const mf_node *node, const mf_site *site) {
  static const mf_instr_kind edges[] = {
      [MF_EDGE_WRAP] = MF_IR_WRAP, [MF_EDGE_CLAMP] = MF_IR_CLAMP, [MF_EDGE_REFLECT] = MF_IR_REFLECT};
  const mf_node *x = node->inputs[0];
  mf_site inner = *site;
  for (int d = 0; d < x->ndim; d++) {
    const mf_axis_map *map = &node->maps[d];
    int form = map->axis == MF_NO_AXIS ? MF_ZERO_FORM : site->at[map->axis];
    form = mf_form_affine(&draft->indices, form, map->step, map->start);
    if (map->edge != MF_EDGE_NONE) form = mf_form_apply(&draft->indices, edges[map->edge], form, x->shape[d]);
    /* A fixed place on a tiny axis is a lane, so that it is the same value as in an unrolled loop. */
    const mf_form *place = &draft->indices.forms[form];
    if (place->term_count == 0 && x->shape[d] <= MF_TINY && x->numel > MF_TINY * x->shape[d] &&
        place->low >= 0 && place->low < x->shape[d])
      form = mf_form_lane(&draft->indices, place->low);
    inner.at[d] = (int16_t)form;
  }
  return lower_input(draft, inner, 0, site->part);
}

static int lower_reshape(mf_draft *draft, const mf_node *node, const mf_site *site) {
  const mf_node *x = node->inputs[0];
  mf_indices *indices = &draft->indices;
  int leading, trailing;
  mf_reshape_shared_axes(node, &leading, &trailing);
  mf_site inner = *site;
  int flat =
      mf_form_flatten(indices, site->at + leading, node->shape + leading, node->ndim - leading - trailing);
  for (int d = x->ndim - 1; d >= leading; d--) {
    if (d >= x->ndim - trailing) {
      inner.at[d] = site->at[d + node->ndim - x->ndim];
    } else if (d == leading) {
      inner.at[d] = (int16_t)flat;
    } else if (x->shape[d] > 1) {
      inner.at[d] = (int16_t)mf_form_apply(indices, MF_IR_WRAP, flat, x->shape[d]);
      flat = mf_form_apply(indices, MF_IR_QUOTIENT, flat, x->shape[d]);
    }
  }
  return lower_input(draft, inner, 0, site->part);
}

static int lower_unrolled_reduction(mf_draft *draft, const mf_node *node, mf_site inner) {
  const mf_node *x = node->inputs[0];
  int total = MF_NO_VALUE;
  for (int64_t step = 0; step < mf_reduced_length(node); step++) {
    int64_t rest = step;
    for (int d = x->ndim - 1; d >= 0; d--) {
      if (!(node->axes >> d & 1)) continue;
      inner.at[d] = (int16_t)mf_form_lane(&draft->indices, rest % x->shape[d]);
      rest /= x->shape[d];
    }
    int term = lower_input(draft, inner, 0, 0);
    total = step ? add_compute(draft, node->op, node->dtype, total, term, MF_NO_VALUE) : term;
  }
  return total;
}

static int lower_reduction(mf_draft *draft, const mf_node *node, mf_site inner) {
  if (mf_unrolls_reduction(draft->placement, node)) return lower_unrolled_reduction(draft, node, inner);
  unsigned loops = mf_draft_group(draft)->reduced;
  for (int d = 0; d < node->ndim; d++) {
    if (!(node->axes >> d & 1)) continue;
    inner.at[d] = draft->axis_forms[__builtin_ctz(loops)];
    loops &= loops - 1;
  }
  int term = lower_input(draft, inner, 0, 0);
  return add(draft, value_of(MF_IR_REDUCE, node->op, node->dtype, term, MF_NO_VALUE, MF_NO_VALUE));
}

static int lower_gather(mf_draft *draft, const mf_node *node, mf_site site) {
  int index = lower_input(draft, site, 1, 0);
  site.at[node->axes] = position_from(draft, index, node->inputs[0]->shape[node->axes]);
  return lower_input(draft, site, 0, site.part);
}

static int lower_update(mf_draft *draft, const mf_node *node, const mf_site *site) {
  const mf_node *value = node->inputs[1];
  mf_indices *indices = &draft->indices;
  mf_site inner = *site;
  int guard = site->guard;
  bool always = true;
  for (int d = 0; d < node->ndim; d++) {
    if (value->shape[d] == node->shape[d]) continue;
    int64_t step = node->maps[d].step,
            span = mf_size_multiply_add(indices->context, value->shape[d], step, 1 - step);
    int form =
            mf_form_affine(indices, site->at[d], 1, mf_size_minus(indices->context, 0, node->maps[d].start)),
        before = guard;
    guard = add_bounds_check(draft, form, span, guard);
    if (step > 1) {
      guard = add_bounds_check(draft, mf_form_apply(indices, MF_IR_WRAP, form, step), 1, guard);
      form = mf_form_apply(indices, MF_IR_QUOTIENT, form, step);
    }
    always &= guard == before;
    inner.at[d] = (int16_t)form;
  }
  if (guard == NEVER) return lower_input(draft, *site, 0, site->part);
  inner.guard = (int16_t)guard;
  int inside = lower_input(draft, inner, 1, site->part);
  if (always || node->inputs[0]->kind == MF_NODE_UNWRITTEN) return inside;
  return add_compute(draft, MF_P_CHOOSE, node->dtype, guard, inside,
                     lower_input(draft, *site, 0, site->part));
}

static int lower_node(mf_draft *draft, const mf_node *node, const mf_site *site) {
  mf_value plain = value_of(MF_IR_CAST, 0, node->dtype, MF_NO_VALUE, MF_NO_VALUE, MF_NO_VALUE);
  switch (node->kind) {
  case MF_NODE_CONSTANT: return add_leaf(draft, MF_IR_SCALAR, 0, site->visit, site->part);
  case MF_NODE_UNWRITTEN: plain.kind = MF_IR_FIXED; return add(draft, plain);
  case MF_NODE_IOTA: plain.form = site->at[0]; return add(draft, plain);
  case MF_NODE_CAST: plain.a = (int16_t)lower_input(draft, *site, 0, 0); return add(draft, plain);
  case MF_NODE_COMPUTE: return lower_compute(draft, node, site);
  case MF_NODE_COMPLEX: return lower_input(draft, *site, site->part, 0);
  case MF_NODE_PART: return lower_input(draft, *site, 0, node->op);
  case MF_NODE_VIEW: return lower_view(draft, node, site);
  case MF_NODE_RESHAPE: return lower_reshape(draft, node, site);
  case MF_NODE_REDUCE: return lower_reduction(draft, node, *site);
  case MF_NODE_GATHER: return lower_gather(draft, node, *site);
  case MF_NODE_UPDATE: return lower_update(draft, node, site);
  default: draft->indices.overflowed = true; return 0;
  }
}

/* Makes equal sites equal bytes. A position that cannot leave the node needs no guard, unless the
 * node may be empty. */
static void normalise(const mf_draft *draft, const mf_node *node, mf_site *site) {
  bool inside = true;
  for (int d = 0; d < MF_MAX_RANK; d++) {
    if (d >= node->ndim || node->shape[d] == 1) site->at[d] = MF_ZERO_FORM;
    const mf_form *form = &draft->indices.forms[site->at[d]];
    inside &= d >= node->ndim || (mf_form_is_within(&draft->indices, form, node->shape[d]) &&
                                  mf_size_below(draft->indices.context, 0, node->shape[d]));
  }
  if (inside) site->guard = MF_NO_VALUE;
}

static int lower(mf_draft *draft, mf_site site) {
  if (draft->indices.overflowed) return 0;
  const mf_node *node = visit_at(draft, site.visit)->node;
  normalise(draft, node, &site);
  int16_t *bucket = &draft->buckets[site.visit % MF_MEMO_BUCKETS];
  for (int memo = *bucket; memo != MF_NO_VALUE; memo = draft->memos[memo].next)
    if (memcmp(&draft->memos[memo].site, &site, sizeof site) == 0) return draft->memos[memo].value;

  const mf_place *place = place_at(draft, site.visit);
  bool is_generated = node->input_count == 0 && node->kind != MF_NODE_STORED;
  bool is_loaded = !is_generated && place->owner != MF_NOWHERE && place->group != draft->group;
  int value =
      is_loaded ? add_access(draft, MF_IR_LOAD, 0, &site, site.guard) : lower_node(draft, node, &site);
  draft->indices.overflowed |= draft->memo_count == MF_MAX_MEMOS;
  if (draft->indices.overflowed) return 0;
  draft->memos[draft->memo_count] = (mf_memo){site, (int16_t)value, *bucket};
  *bucket = (int16_t)draft->memo_count++;
  return value;
}

/* ---- Outputs ---- */

static void store_output(mf_draft *draft, int32_t index, int part) {
  const mf_node *node = visit_at(draft, index)->node;
  const int8_t *axes = place_at(draft, index)->axes;
  mf_site site = {index, (int16_t)part, MF_NO_VALUE, {0}};
  for (int d = 0; d < node->ndim; d++)
    if (axes[d] != MF_NO_AXIS) site.at[d] = draft->axis_forms[axes[d]];
  if (mf_draft_group(draft)->kind == MF_GROUP_FUSED) {
    add_access(draft, MF_IR_STORE, MF_P_NONE, &site, lower(draft, site));
    return;
  }
  int value = lower_input(draft, site, node->input_count - 1, part);
  if (node->kind == MF_NODE_SCATTER)
    site.at[node->axes] = position_from(draft, lower_input(draft, site, 1, 0), node->shape[node->axes]);
  for (int d = 0; d < node->ndim && node->kind == MF_NODE_UPDATE; d++)
    site.at[d] =
        (int16_t)mf_form_affine(&draft->indices, site.at[d], node->maps[d].step, node->maps[d].start);
  add_access(draft, MF_IR_STORE, node->op, &site, value);
}

static void store_outputs(mf_draft *draft) {
  const mf_group *group = mf_draft_group(draft);
  bool is_patch = group->kind == MF_GROUP_PATCH;
  for (int32_t index = is_patch ? group->founder : group->last_output; index != MF_NOWHERE;
       index = is_patch ? MF_NOWHERE : place_at(draft, index)->next_output) {
    store_output(draft, index, 0);
    if (mf_is_complex(visit_at(draft, index)->node->dtype)) store_output(draft, index, 1);
  }
}

bool mf_lower_group(mf_draft *draft, const mf_placement *placement, int32_t index, unsigned unrolled) {
  draft->placement = placement;
  draft->group = index;
  draft->unrolled = unrolled;
  draft->has_lanes = false;
  draft->value_count = draft->memo_count = draft->reduction_count = 0;
  memset(draft->buckets, 0xff, sizeof draft->buckets);
  mf_indices_reset(&draft->indices, placement->walk->context);

  /* Axis a is atom a, which arranging the loops relies on. */
  const mf_group *group = mf_draft_group(draft);
  int64_t copies = 1;
  for (int axis = 0; axis < group->axis_count; axis++) {
    draft->axis_forms[axis] = (int16_t)mf_form_axis(&draft->indices, axis, group->extents[axis]);
    if (unrolled >> axis & 1) copies *= group->extents[axis];
  }
  for (int64_t copy = 0; copy < copies; copy++) {
    int64_t rest = copy;
    for (int axis = group->axis_count - 1; axis >= 0; axis--) {
      if (!(unrolled >> axis & 1)) continue;
      draft->axis_forms[axis] = (int16_t)mf_form_lane(&draft->indices, rest % group->extents[axis]);
      rest /= group->extents[axis];
    }
    store_outputs(draft);
  }
  return !draft->indices.overflowed;
}
