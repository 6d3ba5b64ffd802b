/* Index arithmetic while a kernel is drafted, with every size still a number, or a symbol.
 *
 * A form is a sum of atoms times constants. An atom is a loop axis, or a function of a form that is not
 * affine. Both are interned, so equal indices have equal ids; and both know their range, which removes most
 * divisions and bounds checks. */
#ifndef MF_SCHEDULE_INDEX_H
#define MF_SCHEDULE_INDEX_H

#include "codegen/kernel.h"
#include "core/size.h"

enum { MF_MAX_TERMS = 24, MF_MAX_FORMS = 2048, MF_MAX_ATOMS = 512, MF_ZERO_FORM = 0 };

typedef struct mf_form {
  uint64_t hash;
  int64_t offset;
  int64_t lane; /* a small constant from an unrolled axis, which stays a literal in the kernel's source */
  int64_t low, high;
  unsigned axes; /* the mask of axes that it depends on */
  unsigned pass; /* the first sweep in which it is known */
  int term_count;
  int16_t atoms[MF_MAX_TERMS]; /* ascending */
  int64_t scales[MF_MAX_TERMS];
} mf_form;

typedef struct mf_atom {
  mf_instr_kind kind; /* axis, quotient, wrap, clamp, reflect or position */
  int operand;        /* the axis; a draft value for a position; else a form */
  int64_t size;
  int64_t low, high;
  unsigned axes, pass;
} mf_atom;

typedef struct mf_indices {
  mf_context *context; /* for symbolic sizes */
  bool overflowed;     /* after which results are valid ids that mean nothing */
  int form_count, atom_count;
  mf_atom atoms[MF_MAX_ATOMS];
  mf_form forms[MF_MAX_FORMS];
} mf_indices;

static inline bool mf_atom_takes_form(const mf_atom *atom) {
  return atom->kind != MF_IR_AXIS && atom->kind != MF_IR_POSITION;
}

void mf_indices_reset(mf_indices *indices, mf_context *context);

/* Whether the form is sure to lie in 0..size-1. */
static inline bool mf_form_is_within(const mf_indices *indices, const mf_form *form, int64_t size) {
  return mf_size_at_most(indices->context, 0, form->low) && mf_size_below(indices->context, form->high, size);
}

/* The most that a size's magnitude can be. */
static inline int64_t mf_reach(const mf_indices *indices, int64_t size) {
  if (!mf_is_symbolic(size)) return size < 0 ? -size : size;
  int64_t low = mf_size_low(indices->context, size), high = mf_size_high(indices->context, size);
  return high > -low ? high : -low;
}

int mf_form_lane(mf_indices *indices, int64_t lane);
int mf_form_axis(mf_indices *indices, int axis, int64_t extent);
/* The draft value `value`, with its axes and pass, as a position in 0..size-1. */
int mf_form_position(mf_indices *indices, int value, unsigned axes, unsigned pass, int64_t size);
/* form * scale + offset */
int mf_form_affine(mf_indices *indices, int form, int64_t scale, int64_t offset);
/* The row-major offset of a position. */
int mf_form_flatten(mf_indices *indices, const int16_t *position, const int64_t *shape, int ndim);
/* The quotient, wrap, clamp or reflection of a form by a positive size. */
int mf_form_apply(mf_indices *indices, mf_instr_kind kind, int id, int64_t size);
int mf_form_without_lane(mf_indices *indices, int id);

/* The constant that multiplies an atom, or 0. */
int64_t mf_form_scale_of(const mf_form *form, int atom);
void mf_form_drop(mf_form *form, int atom);

#endif
