/* The start of every kernel's source. It holds only what the kernel uses, since it is parsed each time. */
#include "codegen/preludes.h"
#include "codegen/render.h"

void mf_render_file(mf_renderer *r, const char *name) {
  const mf_embedded_file *file = mf_embedded_find(mf_kernel_files, name);
  if (file) mf_text_add(&r->text, "%s", file->text);
}

static void add_primitives(mf_renderer *r, mf_dtype dtype) {
  int bits = 8 * (int)mf_dtype_size(dtype);
  if (dtype == MF_BOOL) mf_line(r, "MF_BOOL_OPS");
  if (mf_is_float(dtype)) mf_line(r, "MF_FLOAT_OPS(%s)", mf_dtype_name(dtype));
  if (mf_is_integer(dtype))
    mf_line(r, "MF_INTEGER_OPS(%s, mf_u%d, %d, %d)", mf_dtype_name(dtype), bits == 64 ? 64 : 32, bits,
            mf_is_signed(dtype));
  if (mf_is_integer(dtype) && bits == 64)
    mf_line(r, "MF_WIDE_INTEGER_OPS(%s, %d)", mf_dtype_name(dtype), mf_is_signed(dtype));
}

bool mf_has_shortcut(const mf_renderer *r, const mf_instr *instr) {
  if (instr->kind != MF_IR_COMPUTE) return false;
  mf_dtype dtype = mf_working_dtype(instr->dtype);
  switch (instr->op) {
  case MF_P_SIN:
  case MF_P_COS:
  case MF_P_TAN:
  case MF_P_PHILOX: return true;
  case MF_P_POW: return dtype == MF_F32;
  case MF_P_MOD:
  case MF_P_FLOOR_DIV: return mf_is_float(dtype) || (mf_dtype_size(dtype) == 8 && r->target == MF_TARGET_CPU);
  default: return false;
  }
}

/* From here on, the primitive's name stands for its shortcut. */
static void add_shortcut(mf_renderer *r, int op, mf_dtype dtype) {
  const mf_primitive_row *row = &mf_primitives[op];
  const char *type = mf_dtype_name(dtype);
  if (op == MF_P_PHILOX)
    mf_line(r, "MF_SHORTCUT_PHILOX");
  else
    mf_line(r, "MF_SHORTCUT(%s_%s, mf_%s, %d, MF_OPERANDS_%d, %.*s)", row->name, type, type,
            32 / (int)mf_dtype_size(dtype), row->arity, row->arity, "vvv");
  mf_line(r, "#define mf_%s_%s mf_quick_%s_%s", row->name, type, row->name, type);
}

static void add_shortcuts(mf_renderer *r) {
  bool added[MF_PRIMITIVE_COUNT][MF_DTYPE_COUNT] = {{false}}, has_file = false;
  const mf_instr *instr;
  MF_EACH_INSTR(r, id, instr) {
    if (!mf_has_shortcut(r, instr)) continue;
    mf_dtype dtype = mf_working_dtype(instr->dtype);
    if (added[instr->op][dtype]) continue;
    if (!has_file) mf_render_file(r, "shortcuts.h");
    added[instr->op][dtype] = has_file = true;
    add_shortcut(r, instr->op, dtype);
  }
}

void mf_render_prelude(mf_renderer *r) {
  bool uses[MF_DTYPE_COUNT] = {false}, uses_math[MF_DTYPE_COUNT] = {false}, uses_halves = false;
  const mf_instr *instr;
  MF_EACH_INSTR(r, id, instr) {
    if (instr->flags & MF_IS_INDEX) continue;
    mf_dtype dtype = mf_working_dtype(instr->dtype);
    uses[dtype] = true;
    uses_halves |= mf_is_half(instr->dtype);
    if (instr->kind == MF_IR_REDUCE) uses[mf_total_dtype(instr)] = true;
    if (instr->kind == MF_IR_COMPUTE && (mf_primitives[instr->op].rule & MF_IN_MATH)) uses_math[dtype] = true;
  }
  mf_render_file(r, "base.h");
  /* A GPU does 64-bit arithmetic in several instructions; a CPU in one. */
  mf_line(r, "typedef mf_i%d mf_index;", r->target == MF_TARGET_CUDA && r->kernel->narrow_index ? 32 : 64);
  mf_render_file(r, "index.h");
  mf_render_file(r, "ops.h");
  if (uses_halves) mf_render_file(r, "half.h");
  if (uses_math[MF_F32]) mf_render_file(r, "math_f32.h");
  if (uses_math[MF_F64]) mf_render_file(r, "math_f64.h");
  mf_render_file(r, r->target == MF_TARGET_CUDA ? "cuda.h" : "cpu.h");
  for (mf_dtype dtype = MF_BOOL; dtype < MF_DTYPE_COUNT; dtype++)
    if (uses[dtype]) add_primitives(r, dtype);
  add_shortcuts(r);
}
