#include "codegen/kernel.h"

#include "core/error.h"

static bool is_earlier(int operand, int id) { return operand >= 0 && operand < id; }

static bool is_index(const mf_kernel *kernel, int operand, int id) {
  return is_earlier(operand, id) && (kernel->instrs[operand].flags & MF_IS_INDEX);
}

static bool is_value(const mf_kernel *kernel, int operand, int id) {
  return is_earlier(operand, id) && !(kernel->instrs[operand].flags & MF_IS_INDEX) &&
         kernel->instrs[operand].kind != MF_IR_BUFFER && kernel->instrs[operand].kind != MF_IR_STORE;
}

static bool is_guard(const mf_kernel *kernel, int operand, int id) {
  return operand == MF_NO_VALUE || (is_earlier(operand, id) && kernel->instrs[operand].kind == MF_IR_INSIDE);
}

static bool is_access(const mf_kernel *kernel, const mf_instr *instr, int id) {
  if (!is_earlier(instr->a, id) || !is_index(kernel, instr->b, id)) return false;
  const mf_instr *buffer = &kernel->instrs[instr->a];
  return buffer->kind == MF_IR_BUFFER && buffer->dtype == instr->dtype &&
         buffer->op == (instr->kind == MF_IR_STORE);
}

static bool is_valid(const mf_kernel *kernel, int id) {
  const mf_instr *instr = &kernel->instrs[id];
  if (instr->dtype > MF_F64 || (instr->motion == MF_LINEAR && !is_index(kernel, instr->slope, id)))
    return false;
  bool takes_indices = is_index(kernel, instr->a, id) && is_index(kernel, instr->b, id);
  switch (instr->kind) {
  case MF_IR_FIXED: return true;
  case MF_IR_AXIS:
    return instr->immediate >= 0 && instr->immediate < kernel->kept_axes + kernel->reduced_axes;
  case MF_IR_SIZE:
  case MF_IR_BUFFER:
  case MF_IR_SCALAR: return instr->immediate >= 0 && instr->immediate < kernel->word_count;
  case MF_IR_MULADD: return takes_indices && (instr->c == MF_NO_VALUE || is_index(kernel, instr->c, id));
  case MF_IR_INSIDE: return takes_indices && is_guard(kernel, instr->c, id);
  case MF_IR_POSITION: return is_value(kernel, instr->a, id) && is_index(kernel, instr->b, id);
  case MF_IR_LOAD: return is_access(kernel, instr, id) && is_guard(kernel, instr->c, id);
  case MF_IR_STORE:
    return is_access(kernel, instr, id) && is_value(kernel, instr->c, id) &&
           kernel->instrs[instr->c].dtype == instr->dtype;
  case MF_IR_CAST: return is_value(kernel, instr->a, id) || is_index(kernel, instr->a, id);
  case MF_IR_REDUCE: return kernel->form != MF_FORM_MAP && is_value(kernel, instr->a, id);
  case MF_IR_COMPUTE:
    return instr->op < MF_PRIMITIVE_COUNT && is_value(kernel, instr->a, id) &&
           (mf_primitives[instr->op].arity < 2 || is_value(kernel, instr->b, id)) &&
           (mf_primitives[instr->op].arity < 3 || is_value(kernel, instr->c, id));
  default: return instr->kind < MF_IR_INSIDE && takes_indices;
  }
}

bool mf_kernel_verify(const mf_kernel *kernel, mf_error *error) {
  bool stores = false;
  for (int id = 0; id < kernel->instr_count; id++) {
    if (!is_valid(kernel, id)) return mf_fail_internal(error, "kernel", "an instruction is malformed");
    stores |= kernel->instrs[id].kind == MF_IR_STORE;
  }
  if (!stores) return mf_fail_internal(error, "kernel", "it stores nothing");
  if (kernel->tile_bytes && (kernel->form != MF_FORM_COLUMNS || kernel->reduced_axes != 1))
    return mf_fail_internal(error, "kernel", "it has tiles, and not the loops for them");
  return true;
}
