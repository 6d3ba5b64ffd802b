/* Where registers, terms and totals lie in a call's scratch memory. */
#include <stdlib.h>

#include "codegen/c_tasks.h"
#include "core/error.h"
#include "core/integers.h"
#include "interpreter/bytecode.h"
#include "interpreter/primitives.h"

enum {
  ALIGNMENT = 64,
  MOST_LANES = MF_BLOCK,
  /* Blocks shrink to FEW_LANES to stay in the cache, and further only to spare the stack. */
  FEW_LANES = 128,
  CACHED_BYTES = 16 << 10,
  MOST_BYTES = 64 << 10
};

typedef struct life {
  int32_t last_use;  /* an operation */
  int32_t next_free; /* a register, once this one's home is free */
} life;

/* Homes are counted in bytes for each lane, until the number of lanes is known. */
typedef struct allocator {
  mf_register *registers;
  life *lives;
  int32_t first_free[MF_WIDTHS];
  int32_t used;
} allocator;

static bool needs_block(const mf_register *which) { return which->moves && !which->is_view; }

static void take_home(allocator *a, int32_t which) {
  mf_register *taker = &a->registers[which];
  if (!needs_block(taker)) return;
  int32_t *first = &a->first_free[__builtin_ctz(taker->width)];
  if (*first == MF_NO_REGISTER || taker->is_kept) {
    taker->home = a->used;
    a->used += taker->width;
  } else {
    taker->home = a->registers[*first].home;
    *first = a->lives[*first].next_free;
  }
}

static void free_dead_operands(allocator *a, const mf_operation *operation, int32_t now) {
  const int32_t operands[] = {operation->a, operation->b, operation->c};
  for (int i = 0; i < 3; i++) {
    life *dying = &a->lives[operands[i]];
    const mf_register *operand = &a->registers[operands[i]];
    if (!needs_block(operand) || operand->is_kept || dying->last_use != now) continue;
    int32_t *first = &a->first_free[__builtin_ctz(a->registers[operands[i]].width)];
    *dying = (life){-1, *first};
    *first = operands[i];
  }
}

/* Gives the bytes for each lane, or -1. */
static int32_t share_homes(mf_bytecode *code, mf_error *error) {
  allocator a = {.registers = code->registers.items, .lives = calloc(code->registers.count, sizeof(life))};
  if (!a.lives) {
    mf_fail_host_memory(error, code->registers.count * sizeof(life));
    return -1;
  }
  const mf_operation *operations = code->operations.items;
  int32_t count = (int32_t)code->operations.count;
  for (int32_t i = 0; i < count; i++)
    a.lives[operations[i].a].last_use = a.lives[operations[i].b].last_use =
        a.lives[operations[i].c].last_use = i;
  for (int32_t i = 0; i < count; i++) {
    if (operations[i].opcode == MF_DO_LOOP) free_dead_operands(&a, &operations[i], i); /* it works in place */
    if (operations[i].opcode != MF_DO_AIM_OUTPUT) take_home(&a, operations[i].out);
    free_dead_operands(&a, &operations[i], i);
  }
  free(a.lives);
  return a.used;
}

static int32_t reserve(mf_bytecode *code, int64_t bytes) {
  int32_t offset = code->scratch_bytes;
  code->scratch_bytes += (int32_t)mf_divide_up(bytes, ALIGNMENT) * ALIGNMENT;
  return offset;
}

bool mf_bytecode_lay_out(mf_bytecode *code, mf_error *error) {
  int64_t lane_bytes = share_homes(code, error);
  if (lane_bytes < 0) return false;
  code->lanes = MOST_LANES;
  while (code->lanes > MF_GROUP &&
         code->lanes * lane_bytes > (code->lanes > FEW_LANES ? CACHED_BYTES : MOST_BYTES))
    code->lanes /= 2;
  reserve(code, code->lanes * lane_bytes + 1);
  for (size_t i = 0; i < code->registers.count; i++) {
    mf_register *which = &code->registers.items[i];
    which->home = which->moves ? which->home * code->lanes : reserve(code, (int64_t)MF_GROUP * which->width);
  }
  bool in_rows = code->kernel->form == MF_FORM_ROWS;
  for (size_t i = 0; i < code->reductions.count; i++) {
    mf_accumulator *reduction = &code->reductions.items[i];
    int64_t width = reduction->total_width;
    reduction->totals = reserve(code, width * (in_rows ? 1 : mf_c_most_columns(code->kernel) + MF_GROUP));
    if (in_rows) reduction->terms = reserve(code, width * (MF_BLOCK + MF_LANES));
    if (reduction->has_subtotals)
      reduction->terms = reserve(code, (int64_t)sizeof(float) * (mf_c_most_columns(code->kernel) + MF_GROUP));
  }
  return true;
}
