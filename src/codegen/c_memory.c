/* What a C kernel holds on its stack: transposed tiles, values that it would compute again, and streams. */
#include <string.h>

#include "codegen/c_limits.h"
#include "codegen/c_tasks.h"
#include "codegen/render_c.h"
#include "core/integers.h"

enum {
  MOST_TILE_BYTES = MF_TILE_MEMORY / MF_TILE_ROWS / (2 * MF_TILE_PADDING),
  LONGEST_KEPT_ROW = 1 << 13,
  MOST_ROW_BYTES = MF_TILE_MEMORY / LONGEST_KEPT_ROW,
  MOST_COLUMN_VALUES = 8,
  WORTH_KEEPING = 12 /* additions */
};

static int value_bytes(const mf_instr *instr) {
  return instr->dtype == MF_BOOL ? (int)sizeof(int) : (int)mf_dtype_size(mf_working_dtype(instr->dtype));
}

/* Gives the bytes for each position. Accesses past the limit go to memory directly. */
static int limit_staging(mf_kernel *kernel) {
  int used = 0;
  for (mf_instr *instr = kernel->instrs; instr < kernel->instrs + kernel->instr_count; instr++) {
    int bytes = instr->flags & MF_IS_STAGED ? (int)mf_dtype_size(instr->dtype) : 0;
    if (used + bytes > MOST_TILE_BYTES)
      instr->flags &= (uint8_t)~MF_IS_STAGED;
    else
      used += bytes;
  }
  return used;
}

static bool is_derived(const mf_instr *instr) {
  return instr->motion == MF_VARYING && (instr->kind == MF_IR_COMPUTE || instr->kind == MF_IR_CAST);
}

/* The work for each position that goes into each value, counting what is shared more than once. */
static void add_up_costs(const mf_kernel *kernel, int16_t *costs) {
  for (int id = 0; id < kernel->instr_count; id++) {
    const mf_instr *instr = &kernel->instrs[id];
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    int64_t cost = instr->kind == MF_IR_COMPUTE ? mf_primitives[instr->op].cost : 1;
    for (int i = 0; i < 3; i++) cost += operands[i] == MF_NO_VALUE ? 0 : costs[operands[i]];
    costs[id] = (int16_t)(is_derived(instr) && (instr->flags & MF_IN_LOOP) ? mf_smaller(cost, INT16_MAX) : 0);
  }
}

/* Keeps the costly values that one pass computes and a later one needs, nearest to the results first. Gives
 * the bytes for each position. */
static int keep_between_passes(mf_kernel *kernel, int room) {
  int16_t costs[MF_MAX_INSTRS];
  uint32_t passes[MF_MAX_INSTRS]; /* a mask of those that need it */
  int used = 0;
  add_up_costs(kernel, costs);
  memset(passes, 0, sizeof passes);
  for (int id = kernel->instr_count - 1; id >= 0; id--) {
    mf_instr *instr = &kernel->instrs[id];
    if (instr->kind == MF_IR_REDUCE || (instr->kind == MF_IR_STORE && (instr->flags & MF_IN_LOOP)))
      passes[id] = 1U << instr->pass;
    uint32_t first = passes[id] & -passes[id];
    if (passes[id] != first && costs[id] >= WORTH_KEEPING && used + value_bytes(instr) <= room) {
      instr->flags |= MF_IS_KEPT;
      used += value_bytes(instr);
      passes[id] = first;
    }
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    for (int i = 0; i < 3; i++)
      if (operands[i] != MF_NO_VALUE) passes[operands[i]] |= passes[id];
  }
  return used;
}

static bool is_strided_load(const mf_kernel *kernel, const mf_instr *instr) {
  if (instr->kind != MF_IR_LOAD || instr->motion != MF_VARYING) return false;
  const mf_instr *index = &kernel->instrs[instr->b];
  return index->motion != MF_LINEAR || kernel->instrs[index->slope].kind != MF_IR_FIXED ||
         kernel->instrs[index->slope].immediate != 1;
}

/* Keeps what is the same all the way down a column. */
static void keep_column_values(mf_kernel *kernel) {
  int count = 0;
  for (const mf_instr *user = kernel->instrs; user < kernel->instrs + kernel->instr_count; user++) {
    const int16_t operands[] = {user->a, user->b, user->c};
    for (int i = 0; i < 3 && (user->flags & MF_IN_LOOP) && count < MOST_COLUMN_VALUES; i++) {
      mf_instr *value = operands[i] == MF_NO_VALUE ? NULL : &kernel->instrs[operands[i]];
      if (!value || (value->flags & (MF_IN_LOOP | MF_IS_KEPT))) continue;
      if (!is_derived(value) && !is_strided_load(kernel, value)) continue;
      value->flags |= MF_IS_KEPT;
      count++;
    }
  }
}

static int64_t volume_of(const int64_t *extents, int count) {
  double volume = 1;
  for (int axis = 0; axis < count; axis++) volume *= (double)extents[axis];
  return volume < 0x1p48 ? (int64_t)volume : INT64_C(1) << 48;
}

/* Streams add a third to the compiler's time, so a kernel has them only if it may use them. */
static void mark_large_stores(mf_kernel *kernel, const int64_t *extents) {
  mf_instr *end = kernel->instrs + kernel->instr_count;
  int64_t bytes = 0;
  for (const mf_instr *instr = kernel->instrs; instr < end; instr++) {
    int axes = kernel->kept_axes + (instr->flags & MF_IN_LOOP ? kernel->reduced_axes : 0);
    if (instr->kind == MF_IR_STORE) bytes += volume_of(extents, axes) * (int64_t)mf_dtype_size(instr->dtype);
  }
  if (!MF_IS_WORTH_STREAMING(bytes, extents[mf_vector_axis(kernel)])) return;
  for (mf_instr *instr = kernel->instrs; instr < end; instr++)
    if (instr->kind == MF_IR_STORE) instr->flags |= MF_IS_LARGE;
}

void mf_c_choose_memory(mf_kernel *kernel, const int64_t *extents) {
  int64_t length = volume_of(extents + kernel->kept_axes, kernel->reduced_axes);
  mark_large_stores(kernel, extents);
  if (kernel->form == MF_FORM_ROWS && kernel->passes > 1 && length <= LONGEST_KEPT_ROW)
    keep_between_passes(kernel, MOST_ROW_BYTES);
  if (kernel->form != MF_FORM_COLUMNS) return;
  int bytes = limit_staging(kernel);
  if (kernel->passes > 1 && kernel->reduced_axes == 1 && length <= MF_TILE_ROWS)
    bytes += keep_between_passes(kernel, MOST_TILE_BYTES - bytes);
  kernel->tile_bytes = (uint8_t)bytes;
  if (mf_c_most_columns(kernel) < MF_WIDE_COLUMNS) keep_column_values(kernel);
}
