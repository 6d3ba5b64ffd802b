#include "codegen/render.h"

#include <stdio.h>
#include <string.h>

mf_phrase mf_phrase_of(const char *format, ...) {
  mf_phrase phrase;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
  va_end(arguments);
  return phrase;
}

void mf_line(mf_renderer *r, const char *format, ...) {
  r->depth -= format[0] == '}';
  mf_text_add(&r->text, "%*s", format[0] == '#' ? 0 : 2 * r->depth, "");
  va_list arguments;
  va_start(arguments, format);
  mf_text_add_list(&r->text, format, arguments);
  va_end(arguments);
  mf_text_add(&r->text, "\n");
  r->depth += format[strlen(format) - 1] == '{';
}

const char *mf_storage_type(mf_dtype dtype) {
  static const char *const types[] = {"mf_u8",  "mf_u8",  "mf_u16", "mf_u32", "mf_u64", "mf_i8", "mf_i16",
                                      "mf_i32", "mf_i64", "mf_u16", "mf_u16", "mf_f32", "mf_f64"};
  return types[dtype];
}

const char *mf_value_type(mf_dtype dtype) {
  return dtype == MF_BOOL ? "mf_boolean" : mf_storage_type(mf_working_dtype(dtype));
}

void mf_mark_needed(mf_renderer *r, int pass) {
  memset(r->needed, 0, sizeof r->needed);
  for (int id = r->kernel->instr_count - 1; id >= 0; id--) {
    const mf_instr *instr = &r->kernel->instrs[id];
    if (instr->kind == MF_IR_REDUCE) r->needed[id] = instr->pass == pass;
    if (instr->kind == MF_IR_STORE)
      r->needed[id] = (instr->flags & MF_IN_LOOP ? instr->pass : MF_AFTER_SWEEPS) == pass;
    if (mf_is_argument(instr)) r->needed[id] = false;
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    for (int i = 0; i < 3 && r->needed[id]; i++)
      if (operands[i] != MF_NO_VALUE) r->needed[operands[i]] = true;
  }
}

/* The CPU cuts its loops at breakpoints; a GPU thread finds each of its few positions afresh. */
bool mf_is_in_vector_loop(const mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  return instr->motion == MF_VARYING || instr->kind == MF_IR_REDUCE || r->target == MF_TARGET_CUDA;
}

mf_phrase mf_operand(const mf_renderer *r, int user, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  if (instr->kind == MF_IR_FIXED) return mf_phrase_of("%d", instr->immediate);
  if (instr->kind == MF_IR_REDUCE && r->target == MF_TARGET_CPU && r->kernel->form == MF_FORM_COLUMNS)
    return mf_phrase_of("(%s)total%d[column + k]", mf_value_type(instr->dtype), id);
  if (instr->motion == MF_LINEAR && mf_is_in_vector_loop(r, user) && !mf_is_in_vector_loop(r, id))
    return mf_phrase_of("(v%d + k * %s)", id, mf_operand(r, id, instr->slope).text);
  return mf_phrase_of("v%d", id);
}

mf_phrase mf_spelling(int op, mf_dtype dtype) {
  return mf_phrase_of("mf_%s_%s", mf_primitives[op].name, mf_dtype_name(mf_working_dtype(dtype)));
}

mf_phrase mf_loaded(mf_dtype dtype, const char *element) {
  return mf_is_half(dtype) ? mf_phrase_of("mf_widen_%s(%s)", mf_dtype_name(dtype), element)
                           : mf_phrase_of("%s", element);
}

mf_phrase mf_stored(mf_dtype dtype, const char *value) {
  return mf_is_half(dtype) ? mf_phrase_of("mf_narrow_%s(%s)", mf_dtype_name(dtype), value)
                           : mf_phrase_of("(%s)%s", mf_storage_type(dtype), value);
}

mf_phrase mf_element_at(const mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  return mf_phrase_of("v%d[%s + %d]", instr->a, mf_operand(r, id, instr->b).text, instr->immediate);
}

static mf_phrase cast(mf_dtype to, mf_dtype from, const char *value) {
  const char *name = mf_dtype_name(to);
  if (to == MF_BOOL) return mf_phrase_of("%s != 0", value);
  if (mf_is_integer(to) && mf_is_float(from))
    return mf_phrase_of("mf_%s_from_%s(%s)", name, mf_dtype_name(mf_working_dtype(from)), value);
  if (!mf_is_half(to)) return mf_phrase_of("(%s)%s", mf_value_type(to), value);
  bool fits_f32 = from == MF_F32 || mf_dtype_size(from) <= 2;
  return mf_phrase_of(fits_f32 ? "mf_snap_%s((mf_f32)%s)" : "mf_snap_%s(mf_odd_f32((mf_f64)%s))", name,
                      value);
}

/* Calls the primitive's function, or the one whose name has `prefix` before the primitive's. */
static mf_phrase call(const mf_renderer *r, int id, const char *prefix) {
  const mf_instr *instr = &r->kernel->instrs[id];
  const mf_primitive_row *row = &mf_primitives[instr->op];
  const int16_t ids[] = {instr->a, instr->b, instr->c};
  mf_dtype dtype = row->rule & MF_GIVES_BOOL ? r->kernel->instrs[instr->a].dtype : instr->dtype;
  mf_phrase text = mf_phrase_of("mf_%s%s_%s", prefix, row->name, mf_dtype_name(mf_working_dtype(dtype)));
  for (int i = 0; i < 3 && i < row->arity; i++)
    text = mf_phrase_of("%s%s%s", text.text, i ? ", " : "(", mf_operand(r, id, ids[i]).text);
  return mf_phrase_of("%s)", text.text);
}

static mf_phrase compute(const mf_renderer *r, int id, const char *prefix) {
  const mf_instr *instr = &r->kernel->instrs[id];
  if (!mf_is_half(instr->dtype) || (mf_primitives[instr->op].rule & MF_IS_EXACT)) return call(r, id, prefix);
  return mf_phrase_of("mf_snap_%s(%s)", mf_dtype_name(instr->dtype), call(r, id, prefix).text);
}

static mf_phrase plain_form(const mf_renderer *r, int id) {
  static const char *const index_functions[MF_IR_STORE + 1] = {
      [MF_IR_QUOTIENT] = "mf_quotient", [MF_IR_WRAP] = "mf_wrap",       [MF_IR_WRAP_ONCE] = "mf_wrap_once",
      [MF_IR_CLAMP] = "mf_clamp",       [MF_IR_REFLECT] = "mf_reflect", [MF_IR_POSITION] = "mf_clamp"};
  const mf_instr *instr = &r->kernel->instrs[id];
  const int16_t ids[] = {instr->a, instr->b, instr->c};
  mf_phrase operands[3] = {{""}, {""}, {""}};
  for (int i = 0; i < 3; i++)
    if (ids[i] != MF_NO_VALUE) operands[i] = mf_operand(r, id, ids[i]);
  const char *a = operands[0].text, *b = operands[1].text, *c = operands[2].text;
  switch (instr->kind) {
  case MF_IR_AXIS: return mf_phrase_of("i%d", instr->immediate);
  case MF_IR_MULADD: return mf_phrase_of("%s * %s%s%s", a, b, *c ? " + " : "", c);
  case MF_IR_INSIDE: return mf_phrase_of("mf_inside(%s, %s)%s%s", a, b, *c ? " & " : "", c);
  case MF_IR_CAST: return cast(instr->dtype, r->kernel->instrs[instr->a].dtype, a);
  case MF_IR_COMPUTE: return compute(r, id, "");
  case MF_IR_LOAD: {
    mf_phrase value = mf_loaded(instr->dtype, mf_element_at(r, id).text);
    return *c ? mf_phrase_of("%s ? %s : 0", c, value.text) : value;
  }
  default: return mf_phrase_of("%s((mf_index)%s, %s)", index_functions[instr->kind], a, b);
  }
}

void mf_render_value(mf_renderer *r, int id, const char *value) {
  const mf_instr *instr = &r->kernel->instrs[id];
  mf_phrase text = value ? mf_phrase_of("%s", value) : plain_form(r, id);
  if (r->target == MF_TARGET_CPU && instr->dtype == MF_BOOL && instr->motion != MF_VARYING)
    text = mf_phrase_of("mf_opaque(%s)", text.text);
  mf_line(r, "const %s v%d = %s;", instr->flags & MF_IS_INDEX ? "mf_index" : mf_value_type(instr->dtype), id,
          text.text);
}

void mf_render_usual_value(mf_renderer *r, int id) {
  mf_line(r, "is_rare |= %s ? 0 : -1;", call(r, id, "is_usual_").text);
  mf_render_value(r, id, compute(r, id, "usual_").text);
}

mf_dtype mf_total_dtype(const mf_instr *reduction) {
  bool rounds = reduction->op == MF_P_ADD || reduction->op == MF_P_MUL;
  return rounds && reduction->dtype == MF_F32 ? MF_F64 : reduction->dtype;
}

mf_phrase mf_identity(int op, mf_dtype dtype) {
  if (op == MF_P_ADD) return mf_phrase_of("%s", mf_is_float(dtype) ? "-0.0f" : "0");
  if (op == MF_P_MUL) return mf_phrase_of("1");
  return mf_phrase_of("mf_%s_%s()", op == MF_P_MIN ? "highest" : "lowest", mf_dtype_name(dtype));
}

mf_phrase mf_partial(const mf_renderer *r, const mf_instr *reduction, const char *task) {
  return mf_phrase_of("*(%s *)&partials[(mf_i64)(%s) * %d + %d]", mf_value_type(mf_total_dtype(reduction)),
                      task, r->kernel->reductions, reduction->immediate);
}

void mf_render_positions(mf_renderer *r, int first, int count, const char *flat) {
  if (count == 0) return;
  mf_line(r, "mf_index i%d = %s;", first, flat);
  for (int axis = first + count - 1; axis > first; axis--) {
    mf_line(r, "mf_index i%d = i%d %% n%d;", axis, first, axis);
    mf_line(r, "i%d /= n%d;", first, axis);
  }
}

mf_phrase mf_volume(int first, int count) {
  mf_phrase volume = count ? mf_phrase_of("n%d", first) : mf_phrase_of("1");
  for (int axis = first + 1; axis < first + count; axis++)
    volume = mf_phrase_of("%s * n%d", volume.text, axis);
  return volume;
}
