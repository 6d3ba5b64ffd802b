#include "codegen/cuda_layout.h"

#include "core/integers.h"

enum {
  STENCIL_LOADS = 3, /* of one buffer, at different places */
  /* A multiprocessor needs some 32 KiB of loads under way to keep its share of the memory busy. */
  BYTES_IN_FLIGHT = 32,
  REDUCING_BYTES_IN_FLIGHT = 64,
  LEAST_GROUP = 4,
  MOST_GROUP = 16,
  GROUP_REGISTERS = 64, /* for the loads, stores and totals of a group that need not be as large as it is */
  PACK_REGISTERS = 128,
  GROUP_COST = 1024, /* a larger group takes long to compile, and its time does not go on memory */
  LIGHT_REGISTERS = 32,
  LIGHT_COST = 80,
  LARGEST_BLOCK = 1024
};

void mf_find_axes(const mf_kernel *kernel, uint32_t *axes) {
  for (int id = 0; id < kernel->instr_count; id++) {
    const mf_instr *instr = &kernel->instrs[id];
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    axes[id] = instr->kind == MF_IR_AXIS ? 1U << instr->immediate : 0;
    for (int i = 0; i < 3; i++)
      if (operands[i] != MF_NO_VALUE) axes[id] |= axes[operands[i]];
    if (instr->kind == MF_IR_REDUCE) axes[id] = (1U << kernel->kept_axes) - 1;
  }
}

/* ---- Transposes and stencils ---- */

static bool has_unit_slope(const mf_kernel *kernel, int id, int axis) {
  const mf_instr *index = &kernel->instrs[id];
  switch (index->kind) {
  case MF_IR_AXIS: return index->immediate == axis;
  case MF_IR_MULADD: {
    const mf_instr *scale = &kernel->instrs[index->b];
    bool is_unit = scale->kind == MF_IR_FIXED && mf_magnitude(scale->immediate) == 1;
    return (is_unit && has_unit_slope(kernel, index->a, axis)) ||
           (index->c != MF_NO_VALUE && has_unit_slope(kernel, index->c, axis));
  }
  case MF_IR_WRAP:
  case MF_IR_WRAP_ONCE:
  case MF_IR_CLAMP:
  case MF_IR_REFLECT: return has_unit_slope(kernel, index->a, axis);
  default: return false;
  }
}

bool mf_is_transposed(const mf_kernel *kernel, const mf_instr *access, int axis) {
  if (!mf_is_access(access)) return false;
  const mf_instr *index = &kernel->instrs[access->b];
  return index->motion == MF_LINEAR && kernel->instrs[index->slope].kind == MF_IR_SIZE &&
         has_unit_slope(kernel, access->b, axis);
}

/* A thread can take over another's access only if the address follows from its position. */
static bool has_indices_from_data(const mf_kernel *kernel) {
  for (int id = 0; id < kernel->instr_count; id++)
    if (kernel->instrs[id].kind == MF_IR_POSITION) return true;
  return false;
}

static int count_cell_bytes(const mf_kernel *kernel, int tile_axis) {
  int64_t bytes = 0;
  for (int id = 0; id < kernel->instr_count; id++) {
    const mf_instr *instr = &kernel->instrs[id];
    bool writes_rows = kernel->form == MF_FORM_ROWS && kernel->kept_axes > 0 && instr->kind == MF_IR_STORE &&
                       (instr->flags & MF_IN_LOOP);
    if (writes_rows || mf_is_transposed(kernel, instr, tile_axis))
      bytes = mf_larger(bytes, mf_larger((int64_t)mf_dtype_size(instr->dtype), (int64_t)sizeof(int)));
  }
  return has_indices_from_data(kernel) ? 0 : (int)bytes;
}

/* The axis along which the most accesses are transposed. */
static int choose_tile_axis(const mf_kernel *kernel) {
  int best = MF_NO_VALUE, most = 0;
  for (int axis = 0; axis < mf_vector_axis(kernel); axis++) {
    int count = 0;
    for (int id = 0; id < kernel->instr_count; id++)
      count += mf_is_transposed(kernel, &kernel->instrs[id], axis);
    if (count > most) best = axis;
    if (count > most) most = count;
  }
  return has_indices_from_data(kernel) ? MF_NO_VALUE : best;
}

/* The loads before this one that read its buffer at another index, and move along the vector axis. */
static int count_earlier_loads(const mf_kernel *kernel, int id) {
  const mf_instr *load = &kernel->instrs[id];
  int count = 0;
  for (const mf_instr *other = kernel->instrs; other < load; other++)
    count += other->kind == MF_IR_LOAD && other->a == load->a && other->b != load->b &&
             other->immediate == load->immediate && kernel->instrs[other->b].motion == MF_LINEAR;
  return count;
}

static bool is_stencil(const mf_kernel *kernel) {
  for (int id = 0; id < kernel->instr_count; id++)
    if (kernel->instrs[id].kind == MF_IR_LOAD && count_earlier_loads(kernel, id) + 1 >= STENCIL_LOADS)
      return true;
  return false;
}

/* ---- The size of a group ---- */

/* For one position. */
typedef struct demand {
  int registers;
  int bytes; /* that the first sweep takes from memory, and not from a cache */
} demand;

static demand demand_of(const mf_kernel *kernel) {
  uint32_t axes[MF_MAX_INSTRS], all = (1U << (kernel->kept_axes + kernel->reduced_axes)) - 1;
  mf_find_axes(kernel, axes);
  demand sum = {0, 0};
  for (int id = 0; id < kernel->instr_count; id++) {
    const mf_instr *instr = &kernel->instrs[id];
    int size = (int)mf_dtype_size(instr->dtype);
    bool is_hot = kernel->form == MF_FORM_ROWS ? instr->flags & MF_IN_LOOP : axes[id] != 0;
    if (is_hot && (mf_is_access(instr) || instr->kind == MF_IR_REDUCE)) sum.registers += size > 4 ? 2 : 1;
    if (instr->kind == MF_IR_LOAD && axes[id] == all && count_earlier_loads(kernel, id) == 0)
      sum.bytes += size;
  }
  return sum;
}

static bool wants_larger_group(const mf_kernel *kernel, const mf_cuda_layout *layout, demand each) {
  int group = layout->group;
  if (2 * group > MOST_GROUP || 2 * group * each.registers > GROUP_REGISTERS ||
      2 * group * kernel->cost > GROUP_COST)
    return false;
  if (group < LEAST_GROUP) return true;
  /* Short rows would leave most of a large group idle. */
  if (kernel->form != MF_FORM_COLUMNS && group >= 2 * mf_larger(layout->width, LEAST_GROUP)) return false;
  int wanted = kernel->form == MF_FORM_MAP ? BYTES_IN_FLIGHT : REDUCING_BYTES_IN_FLIGHT;
  return each.bytes > 0 && (group * each.bytes < wanted || layout->tile_axis != MF_NO_VALUE);
}

void mf_cuda_lay_out(const mf_kernel *kernel, mf_cuda_layout *layout) {
  bool has_plane = kernel->form == MF_FORM_MAP && kernel->kept_axes > 1 && !kernel->scatters;
  *layout = (mf_cuda_layout){.tile_axis = has_plane ? choose_tile_axis(kernel) : MF_NO_VALUE};
  int width = layout->tile_axis == MF_NO_VALUE ? mf_pack_width(kernel) : 0;
  layout->cell_bytes = count_cell_bytes(kernel, layout->tile_axis);
  layout->can_pack = width > 0;
  layout->can_stack = has_plane && layout->tile_axis == MF_NO_VALUE && is_stencil(kernel);

  demand each = demand_of(kernel);
  while (width > 1 && width * each.registers > PACK_REGISTERS) width /= 2;
  layout->group = layout->width = (int)mf_larger(width, 1);
  while (wants_larger_group(kernel, layout, each)) layout->group *= 2;
  if (layout->tile_axis != MF_NO_VALUE) layout->group = (int)mf_larger(layout->group, LEAST_GROUP);

  int divisions = 0;
  for (int id = 0; id < kernel->instr_count; id++) divisions += mf_divides(&kernel->instrs[id]);
  layout->divisor_count =
      kernel->kept_axes + kernel->reduced_axes + (int)mf_smaller(divisions, MF_MAX_INDEX_DIVISORS);

  mf_cuda_plan_holding(kernel, layout);
  /* A row that fills a multiprocessor's shared memory needs all its threads in one block, which leaves each
   * only 64 registers. */
  bool is_light = layout->group * each.registers <= LIGHT_REGISTERS && kernel->cost <= LIGHT_COST &&
                  kernel->narrow_index && layout->width >= LEAST_GROUP;
  layout->most_threads = layout->held_count > 0 && is_light ? LARGEST_BLOCK : MF_CUDA_THREADS;
}
