#include "schedule/index.h"

#include <stddef.h>
#include <string.h>

#include "core/integers.h"

enum { MAX_LANE = 64 };

static mf_form constant(int64_t offset, int64_t lane) {
  mf_form form;
  form.offset = offset;
  form.lane = lane;
  form.term_count = 0;
  return form;
}

static int64_t multiply_add(const mf_indices *indices, int64_t a, int64_t b, int64_t c) {
  return mf_size_multiply_add(indices->context, a, b, c);
}

static void widen_range(const mf_indices *indices, mf_form *form, const mf_atom *atom, int64_t scale) {
  bool rises = mf_size_at_most(indices->context, 0, scale);
  int64_t low = rises ? atom->low : atom->high, high = rises ? atom->high : atom->low;
  if (!rises && !mf_size_at_most(indices->context, scale, 0)) {
    scale = mf_reach(indices, scale);
    high = mf_larger(mf_reach(indices, low), mf_reach(indices, high));
    low = -high;
  }
  form->low = multiply_add(indices, scale, low, form->low);
  form->high = multiply_add(indices, scale, high, form->high);
}

static void measure(const mf_indices *indices, mf_form *form) {
  form->low = form->high = multiply_add(indices, 1, form->lane, form->offset);
  form->axes = form->pass = 0;
  form->hash = (uint64_t)form->offset * 1021 + (uint64_t)form->lane;
  for (int t = 0; t < form->term_count; t++) {
    const mf_atom *atom = &indices->atoms[form->atoms[t]];
    int64_t scale = form->scales[t];
    widen_range(indices, form, atom, scale);
    form->axes |= atom->axes;
    if (atom->pass > form->pass) form->pass = atom->pass;
    form->hash = (form->hash * 0x9e3779b97f4a7c15U + (uint64_t)scale) * 521 + (uint64_t)form->atoms[t];
  }
}

static bool equal(const mf_form *a, const mf_form *b) {
  size_t count = (size_t)a->term_count;
  return a->hash == b->hash && a->offset == b->offset && a->lane == b->lane &&
         a->term_count == b->term_count && memcmp(a->atoms, b->atoms, count * sizeof *a->atoms) == 0 &&
         memcmp(a->scales, b->scales, count * sizeof *a->scales) == 0;
}

static int intern(mf_indices *indices, mf_form *form) {
  measure(indices, form);
  for (int id = indices->form_count - 1; id >= 0; id--)
    if (equal(&indices->forms[id], form)) return id;
  indices->overflowed |= indices->form_count == MF_MAX_FORMS;
  if (indices->overflowed) return MF_ZERO_FORM;
  indices->forms[indices->form_count] = *form;
  return indices->form_count++;
}

void mf_indices_reset(mf_indices *indices, mf_context *context) {
  indices->context = context;
  indices->overflowed = false;
  indices->form_count = indices->atom_count = 0;
  mf_form_lane(indices, 0);
}

int64_t mf_form_scale_of(const mf_form *form, int atom) {
  for (int t = 0; t < form->term_count; t++)
    if (form->atoms[t] == atom) return form->scales[t];
  return 0;
}

void mf_form_drop(mf_form *form, int atom) {
  int kept = 0;
  for (int t = 0; t < form->term_count; t++) {
    if (form->atoms[t] == atom) continue;
    form->atoms[kept] = form->atoms[t];
    form->scales[kept++] = form->scales[t];
  }
  form->term_count = kept;
}

static void add_term(mf_indices *indices, mf_form *sum, int atom, int64_t scale) {
  scale = multiply_add(indices, 1, scale, mf_form_scale_of(sum, atom));
  mf_form_drop(sum, atom);
  indices->overflowed |= sum->term_count == MF_MAX_TERMS;
  if (scale == 0 || indices->overflowed) return;
  int t = sum->term_count++;
  for (; t > 0 && sum->atoms[t - 1] > atom; t--) {
    sum->atoms[t] = sum->atoms[t - 1];
    sum->scales[t] = sum->scales[t - 1];
  }
  sum->atoms[t] = (int16_t)atom;
  sum->scales[t] = scale;
}

static void add_form(mf_indices *indices, mf_form *sum, const mf_form *form, int64_t scale) {
  /* A lane times a long stride is a size, which must not reach the source. */
  bool stays_literal = mf_magnitude(scale) <= 4 && mf_magnitude(sum->lane + form->lane * scale) <= MAX_LANE;
  int64_t *total = stays_literal ? &sum->lane : &sum->offset;
  *total = multiply_add(indices, form->lane, scale, *total);
  sum->offset = multiply_add(indices, form->offset, scale, sum->offset);
  for (int t = 0; t < form->term_count; t++)
    add_term(indices, sum, form->atoms[t], multiply_add(indices, form->scales[t], scale, 0));
}

static int find_atom(const mf_indices *indices, mf_instr_kind kind, int operand, int64_t size) {
  for (int id = 0; id < indices->atom_count; id++) {
    const mf_atom *atom = &indices->atoms[id];
    if (atom->kind == kind && atom->operand == operand && atom->size == size) return id;
  }
  return MF_NO_VALUE;
}

static int with_atom(mf_indices *indices, mf_form sum, mf_atom atom) {
  int id = find_atom(indices, atom.kind, atom.operand, atom.size);
  if (id == MF_NO_VALUE) {
    indices->overflowed |= indices->atom_count == MF_MAX_ATOMS;
    if (indices->overflowed) return MF_ZERO_FORM;
    indices->atoms[id = indices->atom_count++] = atom;
  }
  add_term(indices, &sum, id, 1);
  return intern(indices, &sum);
}

int mf_form_lane(mf_indices *indices, int64_t lane) {
  mf_form form = constant(0, lane);
  return intern(indices, &form);
}

int mf_form_axis(mf_indices *indices, int axis, int64_t extent) {
  return with_atom(
      indices, constant(0, 0),
      (mf_atom){MF_IR_AXIS, axis, extent, 0, multiply_add(indices, 1, extent, -1), 1U << axis, 0});
}

int mf_form_position(mf_indices *indices, int value, unsigned axes, unsigned pass, int64_t size) {
  return with_atom(indices, constant(0, 0),
                   (mf_atom){MF_IR_POSITION, value, size, 0, multiply_add(indices, 1, size, -1), axes, pass});
}

int mf_form_affine(mf_indices *indices, int form, int64_t scale, int64_t offset) {
  if (scale == 1 && offset == 0) return form;
  mf_form sum = constant(offset, 0);
  add_form(indices, &sum, &indices->forms[form], scale);
  return intern(indices, &sum);
}

int mf_form_without_lane(mf_indices *indices, int id) {
  if (indices->forms[id].lane == 0) return id;
  mf_form form = indices->forms[id];
  form.lane = 0;
  return intern(indices, &form);
}

/* n * floor(e / n) + e mod n is e, which undoes the division of a reshape whose data is dense. */
static bool rejoin_division(mf_indices *indices, mf_form *sum) {
  for (int t = sum->term_count - 1; t >= 0; t--) {
    int remainder = sum->atoms[t];
    const mf_atom *atom = &indices->atoms[remainder];
    if (atom->kind != MF_IR_WRAP) continue;
    int quotient = find_atom(indices, MF_IR_QUOTIENT, atom->operand, atom->size);
    int64_t scale = sum->scales[t];
    if (mf_form_scale_of(sum, quotient) != multiply_add(indices, scale, atom->size, 0)) continue;
    mf_form_drop(sum, remainder);
    mf_form_drop(sum, quotient);
    add_form(indices, sum, &indices->forms[atom->operand], scale);
    return true;
  }
  return false;
}

int mf_form_flatten(mf_indices *indices, const int16_t *position, const int64_t *shape, int ndim) {
  mf_form sum = constant(0, 0);
  int64_t stride = 1;
  for (int d = ndim - 1; d >= 0; stride = multiply_add(indices, stride, shape[d--], 0))
    add_form(indices, &sum, &indices->forms[position[d]], stride);
  while (rejoin_division(indices, &sum)) {
  }
  return intern(indices, &sum);
}

static mf_atom function_of(mf_indices *indices, mf_instr_kind kind, mf_form operand, int64_t size) {
  operand.offset = multiply_add(indices, 1, operand.lane, operand.offset);
  operand.lane = 0;
  int id = intern(indices, &operand);
  return (mf_atom){kind, id, size, 0, multiply_add(indices, 1, size, -1), operand.axes, operand.pass};
}

/* Bounds on the quotient of a form by a size. A symbolic one is exact only where the size divides it. */
static void bound_quotient(const mf_indices *indices, const mf_form *form, int64_t size, int64_t *low,
                           int64_t *high) {
  mf_context *context = indices->context;
  int64_t least = mf_is_symbolic(size) ? 1 : size, end;
  *low = mf_divide_down(mf_size_low(context, form->low), least);
  *high = mf_divide_down(mf_size_high(context, form->high), least);
  if (mf_is_symbolic(size)) {
    *low = mf_smaller(*low, 0);
    *high = mf_size_below(context, form->high, size) ? 0 : mf_larger(*high, 0);
  }
  if (*high != *low && mf_size_divides(context, size, multiply_add(indices, 1, form->high, 1), &end))
    *high = multiply_add(indices, 1, end, -1);
}

/* Splits the form into size * whole + rest, so that only the rest needs dividing, if even that. */
static int divide(mf_indices *indices, mf_instr_kind kind, const mf_form *form, int64_t size) {
  int64_t quotient, low, high;
  if (!mf_is_symbolic(form->offset) && !mf_is_symbolic(size))
    quotient = mf_divide_down(form->offset, size);
  else if (!mf_size_divides(indices->context, size, form->offset, &quotient))
    quotient = 0;
  int64_t less = multiply_add(indices, -1, size, 0);
  mf_form whole = constant(quotient, 0),
          rest = constant(multiply_add(indices, quotient, less, form->offset), form->lane);
  for (int t = 0; t < form->term_count; t++) {
    bool divides = mf_size_divides(indices->context, size, form->scales[t], &quotient);
    add_term(indices, divides ? &whole : &rest, form->atoms[t], divides ? quotient : form->scales[t]);
  }
  measure(indices, &rest);
  bound_quotient(indices, &rest, size, &low, &high);
  if (low == high) {
    whole.offset = multiply_add(indices, 1, low, whole.offset);
    rest.offset = multiply_add(indices, low, less, rest.offset);
    return intern(indices, kind == MF_IR_QUOTIENT ? &whole : &rest);
  }
  mf_atom atom = function_of(indices, kind, rest, size);
  if (kind == MF_IR_WRAP) return with_atom(indices, constant(0, 0), atom);
  atom.low = low;
  atom.high = high;
  return with_atom(indices, whole, atom);
}

int mf_form_apply(mf_indices *indices, mf_instr_kind kind, int id, int64_t size) {
  const mf_form *form = &indices->forms[id];
  if (mf_form_is_within(indices, form, size)) return kind == MF_IR_QUOTIENT ? MF_ZERO_FORM : id;
  if (kind == MF_IR_QUOTIENT || kind == MF_IR_WRAP) return divide(indices, kind, form, size);
  return with_atom(indices, constant(0, 0), function_of(indices, kind, *form, size));
}
