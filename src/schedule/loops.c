/* Arranging a draft's loops: merging axes that move through memory as one, and choosing the vector axis. */
#include <string.h>

#include "core/integers.h"
#include "schedule/arranger.h"

enum { MAX_COPIES = 16, MAX_UNROLLED_VALUES = 600, MAX_UNROLLED_REDUCTIONS = 24 };

static void mark_live_forms(mf_arranger *a) {
  const mf_draft *draft = a->draft;
  const mf_indices *indices = &draft->indices;
  memset(a->live, 0, (size_t)indices->form_count);
  for (int id = 0; id < draft->value_count; id++)
    if (draft->values[id].form != MF_NO_VALUE) a->live[draft->values[id].form] = true;
  for (int id = indices->form_count - 1; id >= 0; id--) {
    for (int t = 0; a->live[id] && t < indices->forms[id].term_count; t++) {
      const mf_atom *atom = &indices->atoms[indices->forms[id].atoms[t]];
      if (mf_atom_takes_form(atom)) a->live[atom->operand] = true;
    }
  }
}

static bool merge(mf_arranger *a, int outer, int inner) {
  mf_indices *indices = &a->draft->indices;
  if ((a->reduced >> outer & 1) != (a->reduced >> inner & 1)) return false;
  for (int id = 0; id < indices->form_count; id++) {
    const mf_form *form = &indices->forms[id];
    if (a->live[id] && mf_form_scale_of(form, outer) !=
                           mf_size_times(indices->context, mf_form_scale_of(form, inner), a->extents[inner]))
      return false;
  }
  for (int id = 0; id < indices->form_count; id++) mf_form_drop(&indices->forms[id], outer);
  a->extents[inner] = mf_size_times(indices->context, a->extents[inner], a->extents[outer]);
  indices->atoms[inner].high = mf_size_minus(indices->context, a->extents[inner], 1);
  a->members[inner] |= a->members[outer];
  a->axes &= ~(1U << outer);
  return true;
}

static void merge_axes(mf_arranger *a) {
  for (int inner = MF_MAX_AXES - 1; inner >= 0; inner--)
    for (int outer = MF_MAX_AXES - 1; outer >= 0 && (a->axes >> inner & 1); outer--)
      if (outer != inner && (a->axes >> outer & 1) && merge(a, outer, inner)) outer = MF_MAX_AXES;
}

/* Ties go to the later axis. */
static int cheapest_axis(const mf_arranger *a, unsigned candidates) {
  int best = MF_NO_AXIS, best_cost = 0;
  for (int axis = 0; axis < MF_MAX_AXES; axis++) {
    if (!(candidates >> axis & 1)) continue;
    int cost = candidates == 1U << axis ? 0 : mf_access_cost(a, axis, MF_NO_AXIS);
    if (best != MF_NO_AXIS && cost > best_cost) continue;
    best = axis;
    best_cost = cost;
  }
  return best;
}

/* Whether a loop over the axis would repeat work that unrolling would share. */
static bool repeats_work(const mf_arranger *a, int axis, int vector) {
  for (int id = 0; id < a->draft->value_count; id++) {
    const mf_value *value = &a->draft->values[id];
    if (value->kind == MF_IR_COMPUTE && (value->axes >> vector & 1) && !(value->axes >> axis & 1))
      return true;
  }
  return false;
}

/* Whether a loop over the axis would pass over the same memory again and again. */
static bool is_interleaved(const mf_arranger *a, int axis, int vector) {
  const mf_draft *draft = a->draft;
  for (int id = 0; id < draft->value_count; id++) {
    const mf_value *value = &draft->values[id];
    if (value->kind != MF_IR_LOAD && value->kind != MF_IR_STORE) continue;
    const mf_form *form = &draft->indices.forms[value->form];
    int64_t step = mf_magnitude(mf_form_scale_of(form, axis));
    if (step && step < mf_magnitude(mf_form_scale_of(form, vector)) &&
        mf_magnitude(mf_form_scale_of(form, vector)) <= MAX_COPIES)
      return true;
  }
  return false;
}

static unsigned axes_to_unroll(const mf_arranger *a, unsigned tiny, int vector) {
  const mf_draft *draft = a->draft;
  unsigned unroll = 0, others = a->axes;
  int64_t copies = 1;
  for (int axis = MF_MAX_AXES - 1; axis >= 0; axis--) {
    if (!((tiny & ~a->reduced) >> axis & 1)) continue;
    int64_t more = copies * a->extents[axis];
    if (more > MAX_COPIES || more * draft->value_count > MAX_UNROLLED_VALUES ||
        more * draft->reduction_count > MAX_UNROLLED_REDUCTIONS)
      continue;
    if (cheapest_axis(a, others) != axis && !repeats_work(a, axis, vector) &&
        !is_interleaved(a, axis, vector))
      continue;
    unroll |= a->members[axis];
    others &= ~(1U << axis);
    copies = more;
  }
  return unroll;
}

static int list_loops(mf_arranger *a, unsigned axes, int vector, int count) {
  mf_loops *loops = &a->draft->loops;
  for (int turn = 0; turn < 2; turn++) {
    for (int axis = 0; axis < MF_MAX_AXES; axis++) {
      if (!(axes >> axis & 1) || (axis == vector) != turn) continue;
      loops->axes[count] = axis;
      loops->extents[count++] = a->extents[axis];
    }
  }
  return count;
}

static bool needs_whole_rows(const mf_arranger *a) {
  for (int id = 0; id < a->draft->value_count; id++) {
    const mf_value *value = &a->draft->values[id];
    if (value->pass > 0 && (value->kind == MF_IR_REDUCE || (value->axes & a->reduced))) return true;
  }
  return false;
}

unsigned mf_arrange_loops(mf_draft *draft) {
  const mf_group *group = mf_draft_group(draft);
  mf_arranger a;
  a.draft = draft;
  a.axes = ((1U << group->axis_count) - 1) & ~draft->unrolled;
  a.reduced = group->reduced;
  for (int axis = 0; axis < MF_MAX_AXES; axis++) {
    a.extents[axis] = axis < group->axis_count ? group->extents[axis] : 1;
    a.members[axis] = 1U << axis;
  }
  mark_live_forms(&a);
  merge_axes(&a);

  a.needs_whole_rows = needs_whole_rows(&a);
  bool is_for_cpu = draft->placement->target == MF_TARGET_CPU && !draft->placement->cautious;
  unsigned candidates = a.needs_whole_rows ? a.axes & a.reduced : a.axes;
  unsigned tiny = mf_axes_up_to(&a, MF_TINY) | (is_for_cpu ? mf_narrow_columns(&a) : 0);
  bool has_long_axis = (candidates & ~tiny) != 0;
  int vector = cheapest_axis(&a, has_long_axis ? candidates & ~tiny : candidates);
  unsigned unroll = has_long_axis && !draft->placement->cautious ? axes_to_unroll(&a, tiny, vector) : 0;

  mf_loops *loops = &draft->loops;
  loops->has_tiles = is_for_cpu && vector != MF_NO_AXIS && mf_choose_tiles(&a, &vector);
  loops->kept_count = list_loops(&a, a.axes & ~a.reduced, vector, 0);
  loops->reduced_count = list_loops(&a, a.axes & a.reduced, vector, loops->kept_count) - loops->kept_count;
  if (vector == MF_NO_AXIS) { /* a single element still has a loop */
    loops->axes[0] = MF_NO_AXIS;
    loops->extents[loops->kept_count++] = 1;
    loops->form = MF_FORM_MAP;
    return 0;
  }
  loops->form = !a.reduced ? MF_FORM_MAP : a.reduced >> vector & 1 ? MF_FORM_ROWS : MF_FORM_COLUMNS;
  return unroll;
}
