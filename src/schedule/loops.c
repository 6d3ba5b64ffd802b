/* Arranging a draft's loops: merging axes that move through memory as one, and choosing the vector axis. */
#include <string.h>

#include "core/integers.h"
#include "schedule/draft.h"

enum { MAX_COPIES = 16, MAX_UNROLLED_VALUES = 600, MAX_UNROLLED_REDUCTIONS = 24, FAR = 1 << 20 };

typedef struct arranger {
  mf_draft *draft;
  unsigned axes, reduced; /* masks of the axes that remain */
  int64_t extents[MF_MAX_AXES];
  unsigned members[MF_MAX_AXES]; /* the axes that were merged into each */
  bool live[MF_MAX_FORMS];       /* forms that reach the kernel */
} arranger;

static void mark_live_forms(arranger *a) {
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

static bool merge(arranger *a, int outer, int inner) {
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

static void merge_axes(arranger *a) {
  for (int inner = MF_MAX_AXES - 1; inner >= 0; inner--)
    for (int outer = MF_MAX_AXES - 1; outer >= 0 && (a->axes >> inner & 1); outer--)
      if (outer != inner && (a->axes >> outer & 1) && merge(a, outer, inner)) outer = MF_MAX_AXES;
}

/* How far the form moves for a step along the axis, capped at FAR. */
static int64_t stride_of(const mf_form *form, const int64_t *atom_strides) {
  int64_t stride = 0;
  for (int t = 0; t < form->term_count; t++)
    stride += mf_smaller(mf_magnitude(form->scales[t]), FAR) * atom_strides[form->atoms[t]];
  return mf_smaller(stride, FAR);
}

/* The cost of the memory accesses if neighbouring lanes moved along this axis. */
static int access_cost(const arranger *a, int axis) {
  const mf_draft *draft = a->draft;
  const mf_indices *indices = &draft->indices;
  int64_t atom_strides[MF_MAX_ATOMS];
  for (int id = 0; id < indices->atom_count; id++) {
    const mf_atom *atom = &indices->atoms[id];
    if (!(atom->axes >> axis & 1))
      atom_strides[id] = 0;
    else if (atom->kind == MF_IR_AXIS || atom->kind == MF_IR_POSITION)
      atom_strides[id] = atom->kind == MF_IR_AXIS ? 1 : FAR;
    else
      atom_strides[id] = stride_of(&indices->forms[atom->operand], atom_strides) /
                         (atom->kind == MF_IR_QUOTIENT ? atom->size : 1);
  }
  /* Across a reduction the totals live in memory, and along it in registers. */
  int cost = a->reduced >> axis & 1 ? 0 : 2 * draft->reduction_count;
  for (int id = 0; id < draft->value_count; id++) {
    const mf_value *value = &draft->values[id];
    bool is_hot = !a->reduced || (value->axes & a->reduced);
    if ((value->kind != MF_IR_LOAD && value->kind != MF_IR_STORE) || !is_hot) continue;
    int64_t stride = stride_of(&indices->forms[value->form], atom_strides);
    int weight = value->kind == MF_IR_STORE ? 3 : 2;
    cost += stride <= 1 ? 0 : stride <= 2 * (int64_t)MF_TINY ? weight : 4 * weight;
  }
  return cost;
}

/* Ties go to the later axis. */
static int cheapest_axis(const arranger *a, unsigned candidates) {
  int best = MF_NO_AXIS, best_cost = 0;
  for (int axis = 0; axis < MF_MAX_AXES; axis++) {
    if (!(candidates >> axis & 1)) continue;
    int cost = candidates == 1U << axis ? 0 : access_cost(a, axis);
    if (best != MF_NO_AXIS && cost > best_cost) continue;
    best = axis;
    best_cost = cost;
  }
  return best;
}

/* Whether a loop over the axis would repeat work that unrolling would share. */
static bool repeats_work(const arranger *a, int axis, int vector) {
  for (int id = 0; id < a->draft->value_count; id++) {
    const mf_value *value = &a->draft->values[id];
    if (value->kind == MF_IR_COMPUTE && (value->axes >> vector & 1) && !(value->axes >> axis & 1))
      return true;
  }
  return false;
}

static unsigned axes_to_unroll(const arranger *a, unsigned tiny, int vector) {
  const mf_draft *draft = a->draft;
  unsigned unroll = 0, others = a->axes;
  int64_t copies = 1;
  for (int axis = MF_MAX_AXES - 1; axis >= 0; axis--) {
    if (!((tiny & ~a->reduced) >> axis & 1)) continue;
    int64_t more = copies * a->extents[axis];
    if (more > MAX_COPIES || more * draft->value_count > MAX_UNROLLED_VALUES ||
        more * draft->reduction_count > MAX_UNROLLED_REDUCTIONS)
      continue;
    if (cheapest_axis(a, others) != axis && !repeats_work(a, axis, vector)) continue;
    unroll |= a->members[axis];
    others &= ~(1U << axis);
    copies = more;
  }
  return unroll;
}

static int list_loops(arranger *a, unsigned axes, int vector, int count) {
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

static bool needs_whole_rows(const arranger *a) {
  for (int id = 0; id < a->draft->value_count; id++) {
    const mf_value *value = &a->draft->values[id];
    if (value->pass > 0 && (value->kind == MF_IR_REDUCE || (value->axes & a->reduced))) return true;
  }
  return false;
}

unsigned mf_arrange_loops(mf_draft *draft) {
  const mf_group *group = mf_draft_group(draft);
  arranger a;
  a.draft = draft;
  a.axes = ((1U << group->axis_count) - 1) & ~draft->unrolled;
  a.reduced = group->reduced;
  for (int axis = 0; axis < MF_MAX_AXES; axis++) {
    a.extents[axis] = axis < group->axis_count ? group->extents[axis] : 1;
    a.members[axis] = 1U << axis;
  }
  mark_live_forms(&a);
  merge_axes(&a);

  unsigned candidates = needs_whole_rows(&a) ? a.axes & a.reduced : a.axes, tiny = 0;
  for (int axis = 0; axis < MF_MAX_AXES; axis++)
    if ((a.axes >> axis & 1) && a.extents[axis] <= MF_TINY) tiny |= 1U << axis;
  bool has_long_axis = (candidates & ~tiny) != 0;
  int vector = cheapest_axis(&a, has_long_axis ? candidates & ~tiny : candidates);

  mf_loops *loops = &draft->loops;
  loops->kept_count = list_loops(&a, a.axes & ~a.reduced, vector, 0);
  loops->reduced_count = list_loops(&a, a.axes & a.reduced, vector, loops->kept_count) - loops->kept_count;
  if (vector == MF_NO_AXIS) { /* a single element still has a loop */
    loops->axes[0] = MF_NO_AXIS;
    loops->extents[loops->kept_count++] = 1;
    loops->form = MF_FORM_MAP;
    return 0;
  }
  loops->form = !a.reduced ? MF_FORM_MAP : a.reduced >> vector & 1 ? MF_FORM_ROWS : MF_FORM_COLUMNS;
  return has_long_axis && !draft->placement->cautious ? axes_to_unroll(&a, tiny, vector) : 0;
}
