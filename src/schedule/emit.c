/* Emission: a draft becomes IR, and its sizes become arguments, so that one kernel serves every size. */
#include <string.h>

#include "codegen/render_c.h"
#include "core/integers.h"
#include "schedule/draft.h"

enum { NARROW_LIMIT = 1 << 30, MAX_LANE_STRIDE = 16 };

typedef struct emitter {
  const mf_draft *draft;
  mf_emitted *out;
  mf_kernel *kernel;
  bool overflowed;
  int64_t fixed_limit; /* strides along the vector axis up to this are literals, for the compiler to use */
  int16_t of_value[MF_MAX_VALUES], of_form[MF_MAX_FORMS], of_atom[MF_MAX_ATOMS];
  int64_t slopes[MF_MAX_INSTRS];
} emitter;

static int emit_form(emitter *e, int id);

static mf_instr instr_of(mf_instr_kind kind, int a, int b, int c) {
  return (mf_instr){.kind = kind,
                    .dtype = MF_I64,
                    .flags = MF_IS_INDEX,
                    .a = (int16_t)a,
                    .b = (int16_t)b,
                    .c = (int16_t)c,
                    .slope = MF_NO_VALUE};
}

static mf_instr leaf_of(mf_instr_kind kind, int64_t immediate) {
  mf_instr instr = instr_of(kind, MF_NO_VALUE, MF_NO_VALUE, MF_NO_VALUE);
  instr.immediate = (int16_t)immediate;
  return instr;
}

/* Takes on the operands' loops and pass, and the wildest of their motions. */
static void inherit(const emitter *e, mf_instr *instr) {
  const int16_t operands[] = {instr->a, instr->b, instr->c};
  for (int i = 0; i < 3 && !e->overflowed; i++) {
    if (operands[i] == MF_NO_VALUE) continue;
    const mf_instr *operand = &e->kernel->instrs[operands[i]];
    int pass = operand->pass + (operand->kind == MF_IR_REDUCE);
    instr->flags |= operand->flags & (MF_IN_LOOP | MF_HAS_BREAKS);
    if (pass > instr->pass) instr->pass = (uint8_t)pass;
    if (operand->motion > instr->motion) instr->motion = operand->motion;
  }
}

static int push(emitter *e, mf_instr instr) {
  e->overflowed |= e->kernel->instr_count == MF_MAX_INSTRS;
  if (e->overflowed) return 0;
  e->slopes[e->kernel->instr_count] = 0;
  e->kernel->instrs[e->kernel->instr_count] = instr;
  return e->kernel->instr_count++;
}

static int add_word(emitter *e, int64_t value) {
  e->overflowed |= e->kernel->word_count == MF_MAX_WORDS;
  if (e->overflowed) return 0;
  e->out->words[e->kernel->word_count] = (uint64_t)value;
  return e->kernel->word_count++;
}

static int emit_size(emitter *e, int64_t value, int64_t fixed_limit) {
  if (value >= -fixed_limit && value <= fixed_limit) return push(e, leaf_of(MF_IR_FIXED, value));
  if (mf_reach(&e->draft->indices, value) >= NARROW_LIMIT) e->kernel->narrow_index = false;
  return push(e, leaf_of(MF_IR_SIZE, add_word(e, value)));
}

/* Pushes an index whose motion is settled, with its slope if that is linear. */
static int push_index(emitter *e, mf_instr instr, int64_t slope) {
  if (instr.motion == MF_LINEAR && slope == 0) instr.motion = MF_STEPPED;
  if (instr.motion == MF_LINEAR) instr.slope = (int16_t)emit_size(e, slope, e->fixed_limit);
  int id = push(e, instr);
  if (instr.motion == MF_LINEAR) e->slopes[id] = slope;
  return id;
}

/* A function of a moving index has breakpoints; `steps` says that it is constant between them. */
static int push_piecewise(emitter *e, mf_instr instr, bool steps) {
  inherit(e, &instr);
  if (instr.motion != MF_STILL) instr.flags |= MF_HAS_BREAKS;
  return push_index(e, instr, steps ? 0 : e->slopes[instr.a]);
}

static int emit_axis(emitter *e, int axis) {
  const mf_loops *loops = &e->draft->loops;
  int loop = 0;
  while (loops->axes[loop] != axis) loop++;
  mf_instr instr = leaf_of(MF_IR_AXIS, loop);
  if (loop >= loops->kept_count) instr.flags |= MF_IN_LOOP;
  if (loop == mf_vector_axis(e->kernel)) instr.motion = MF_LINEAR;
  return push_index(e, instr, 1);
}

static int emit_atom(emitter *e, int id) {
  if (e->of_atom[id] != MF_NO_VALUE) return e->of_atom[id];
  const mf_atom *atom = &e->draft->indices.atoms[id];
  if (atom->kind == MF_IR_AXIS) return e->of_atom[id] = (int16_t)emit_axis(e, atom->operand);
  mf_instr_kind kind = atom->kind;
  mf_context *context = e->draft->indices.context;
  int operand = kind == MF_IR_POSITION ? e->of_value[atom->operand] : emit_form(e, atom->operand);
  if (kind == MF_IR_WRAP) {
    const mf_form *range = &e->draft->indices.forms[atom->operand];
    if (mf_size_at_most(context, mf_size_times(context, -1, atom->size), range->low) &&
        mf_size_below(context, range->high, mf_size_times(context, 2, atom->size)))
      kind = MF_IR_WRAP_ONCE;
  }
  mf_instr instr =
      instr_of(kind, operand, emit_size(e, mf_size_as_divisor(context, atom->size), 1), MF_NO_VALUE);
  return e->of_atom[id] = (int16_t)push_piecewise(e, instr, kind == MF_IR_QUOTIENT);
}

static int emit_term(emitter *e, int atom, int64_t scale, int sum) {
  if (scale == 1 && sum == MF_NO_VALUE) return atom;
  bool moves = e->kernel->instrs[atom].motion == MF_LINEAR;
  mf_instr instr = instr_of(MF_IR_MULADD, atom, emit_size(e, scale, moves ? e->fixed_limit : 1), sum);
  inherit(e, &instr);
  /* A slope too large to represent has runs of one position, so its value does not matter. */
  return push_index(e, instr,
                    mf_size_multiply_add(e->draft->indices.context, scale, e->slopes[atom],
                                         sum == MF_NO_VALUE ? 0 : e->slopes[sum]));
}

/* Still terms come first, so that their sum leaves the inner loop. */
static int emit_form(emitter *e, int id) {
  if (e->of_form[id] != MF_NO_VALUE || e->overflowed) return e->overflowed ? 0 : e->of_form[id];
  const mf_indices *indices = &e->draft->indices;
  const mf_form *form = &indices->forms[id];
  int64_t offset = mf_size_plus(indices->context, form->offset, form->lane),
          reach = mf_reach(indices, offset);
  int atoms[MF_MAX_TERMS] = {0};
  for (int t = 0; t < form->term_count; t++) {
    const mf_atom *atom = &indices->atoms[form->atoms[t]];
    atoms[t] = emit_atom(e, form->atoms[t]);
    int64_t farthest = mf_larger(mf_reach(indices, atom->high), mf_reach(indices, atom->low));
    reach = mf_size_multiply_add(NULL, mf_reach(indices, form->scales[t]), farthest, reach);
  }
  if (reach >= NARROW_LIMIT) e->kernel->narrow_index = false;
  int sum = offset || form->term_count == 0 ? emit_size(e, offset, 0) : MF_NO_VALUE;
  for (int motion = MF_STILL; motion <= MF_VARYING; motion++)
    for (int t = 0; t < form->term_count && !e->overflowed; t++)
      if (e->kernel->instrs[atoms[t]].motion == motion) sum = emit_term(e, atoms[t], form->scales[t], sum);
  return e->overflowed ? 0 : (e->of_form[id] = (int16_t)sum);
}

static int bind(emitter *e, const mf_value *value, mf_role role) {
  int word = add_word(e, 0);
  if (!e->overflowed)
    e->out->bindings[e->out->binding_count++] = (mf_binding){value->visit, (int16_t)word, role};
  return word;
}

static int operand_of(const emitter *e, int value) { return value < 0 ? MF_NO_VALUE : e->of_value[value]; }

static void settle_motion(emitter *e, mf_instr *instr) {
  mf_kernel *kernel = e->kernel;
  if (instr->motion == MF_LINEAR) instr->motion = MF_VARYING;
  if (instr->kind == MF_IR_REDUCE) {
    instr->immediate = kernel->reductions++;
    instr->flags = 0;
    instr->motion = kernel->form == MF_FORM_COLUMNS ? MF_VARYING : MF_STILL;
  }
  bool in_loop = instr->flags & MF_IN_LOOP;
  if (instr->kind == MF_IR_STORE && (in_loop || kernel->form != MF_FORM_ROWS)) instr->motion = MF_VARYING;
  bool ends_a_sweep = instr->kind == MF_IR_REDUCE || (instr->kind == MF_IR_STORE && in_loop);
  if (ends_a_sweep && instr->pass >= kernel->passes) kernel->passes = instr->pass + 1;
}

static bool is_staged(const mf_draft *draft, const mf_value *access) {
  const mf_loops *loops = &draft->loops;
  return loops->has_tiles &&
         mf_can_stage(draft, access, loops->axes[loops->kept_count - 1], loops->axes[loops->kept_count]);
}

static int emit_value(emitter *e, const mf_value *value) {
  mf_instr instr =
      instr_of(value->kind, operand_of(e, value->a), operand_of(e, value->b), operand_of(e, value->c));
  instr.op = value->op;
  instr.dtype = value->dtype;
  instr.flags = 0;
  int16_t index = (int16_t)(value->form == MF_NO_VALUE ? MF_NO_VALUE : emit_form(e, value->form));
  switch (value->kind) {
  case MF_IR_BUFFER: instr.immediate = (int16_t)bind(e, value, value->op ? MF_WRITES : MF_READS); break;
  case MF_IR_SCALAR: instr.immediate = (int16_t)bind(e, value, MF_REAL_PART + value->part); break;
  case MF_IR_COMPUTE: e->kernel->cost += mf_primitives[value->op].cost; break;
  case MF_IR_CAST:
    if (index != MF_NO_VALUE) instr.a = index;
    break;
  case MF_IR_INSIDE:
    instr.a = index;
    instr.b = (int16_t)emit_size(e, value->size, 0);
    return push_piecewise(e, instr, true);
  case MF_IR_LOAD:
  case MF_IR_STORE:
    instr.b = index;
    instr.immediate = (int16_t)value->size;
    e->kernel->cost += 2;
    if (is_staged(e->draft, value)) instr.flags = MF_IS_STAGED;
    break;
  default: break;
  }
  inherit(e, &instr);
  settle_motion(e, &instr);
  return push(e, instr);
}

bool mf_emit_kernel(const mf_draft *draft, mf_emitted *emitted) {
  const mf_loops *loops = &draft->loops;
  mf_kernel *kernel = emitted->kernel;
  emitter e;
  e.draft = draft;
  e.out = emitted;
  e.kernel = kernel;
  e.overflowed = false;
  memset(e.of_form, 0xff, (size_t)draft->indices.form_count * sizeof *e.of_form);
  memset(e.of_atom, 0xff, (size_t)draft->indices.atom_count * sizeof *e.of_atom);
  memset(kernel, 0, sizeof *kernel);
  emitted->binding_count = 0;

  kernel->form = loops->form;
  kernel->kept_axes = (uint8_t)loops->kept_count;
  kernel->reduced_axes = (uint8_t)loops->reduced_count;
  kernel->scatters = mf_draft_scatters(draft);
  for (int loop = 0; loop < loops->kept_count + loops->reduced_count; loop++)
    add_word(&e, loops->extents[loop]);
  int64_t volume = mf_size_product(draft->indices.context, loops->extents, kernel->word_count);
  kernel->narrow_index = mf_reach(&draft->indices, volume) < NARROW_LIMIT;
  e.fixed_limit = draft->has_lanes                                   ? MAX_LANE_STRIDE
                  : loops->extents[mf_vector_axis(kernel)] > MF_TINY ? MF_TINY
                                                                     : 1;
  for (int id = 0; id < draft->value_count && !e.overflowed; id++)
    e.of_value[id] = (int16_t)emit_value(&e, &draft->values[id]);
  if (e.overflowed) return false;
  int64_t bounds[MF_MAX_AXES];
  for (int loop = 0; loop < loops->kept_count + loops->reduced_count; loop++)
    bounds[loop] = mf_size_bound(loops->extents[loop]);
  if (draft->placement->target == MF_TARGET_CPU) mf_c_choose_memory(kernel, bounds);
  return true;
}
