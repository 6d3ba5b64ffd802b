/* What a draft's loads and stores would cost, for each choice of loops. */
#include "core/integers.h"
#include "schedule/arranger.h"

enum { FAR = 1 << 20 };

/* How far the form moves for a step along the axis, capped at FAR. */
static int64_t stride_of(const mf_form *form, const int64_t *atom_strides) {
  int64_t stride = 0;
  for (int t = 0; t < form->term_count; t++)
    stride += mf_smaller(mf_magnitude(form->scales[t]), FAR) * atom_strides[form->atoms[t]];
  return mf_smaller(stride, FAR);
}

bool mf_can_stage(const mf_draft *draft, const mf_value *access, int across, int down) {
  const mf_form *form = &draft->indices.forms[access->form];
  if (access->kind == MF_IR_LOAD && access->c != MF_NO_VALUE) return false;
  for (int t = 0; t < form->term_count; t++) {
    const mf_atom *atom = &draft->indices.atoms[form->atoms[t]];
    if (atom->kind != MF_IR_AXIS && (atom->axes & (1U << across | 1U << down))) return false;
  }
  return form->pass == 0 && mf_form_scale_of(form, down) == 1 &&
         mf_magnitude(mf_form_scale_of(form, across)) > MF_TINY;
}

int mf_access_cost(const mf_arranger *a, int across, int down) {
  const mf_draft *draft = a->draft;
  const mf_indices *indices = &draft->indices;
  int64_t atom_strides[MF_MAX_ATOMS];
  for (int id = 0; id < indices->atom_count; id++) {
    const mf_atom *atom = &indices->atoms[id];
    if (!(atom->axes >> across & 1))
      atom_strides[id] = 0;
    else if (atom->kind == MF_IR_AXIS || atom->kind == MF_IR_POSITION)
      atom_strides[id] = atom->kind == MF_IR_AXIS ? 1 : FAR;
    else
      atom_strides[id] = stride_of(&indices->forms[atom->operand], atom_strides) /
                         (atom->kind == MF_IR_QUOTIENT ? atom->size : 1);
  }
  /* Across a reduction the totals live in memory, and along it in registers. */
  int per_total = draft->placement->target == MF_TARGET_CPU ? 1 : 2;
  int cost = a->reduced >> across & 1 ? 0 : per_total * draft->reduction_count;
  for (int id = 0; id < draft->value_count; id++) {
    const mf_value *value = &draft->values[id];
    bool is_hot = !a->reduced || (value->axes & a->reduced);
    if ((value->kind != MF_IR_LOAD && value->kind != MF_IR_STORE) || !is_hot) continue;
    int64_t stride = stride_of(&indices->forms[value->form], atom_strides);
    int weight = value->kind == MF_IR_STORE ? 3 : 2;
    bool is_staged = down != MF_NO_AXIS && mf_can_stage(draft, value, across, down);
    /* On a GPU other blocks take the elements in between, so each would read all of them from memory. */
    bool is_reread = draft->placement->target == MF_TARGET_CUDA && a->reduced && !(a->axes & ~value->axes);
    bool is_near = stride <= 2 * (int64_t)MF_TINY && !is_reread;
    cost += stride <= 1 ? 0 : is_staged || is_near ? weight : 4 * weight;
  }
  return cost;
}
