/* Stores to the two parts of a complex number, or to the three of a point, as one pass over the memory. */
#include <string.h>

#include "interpreter/bytecode.h"

/* How many stores from this one on fill each position's lanes in order, if that is two or three; else 0. */
static int woven_count(const mf_bytecode *code, size_t first) {
  const mf_operation *operations = code->operations.items + first;
  const mf_instr *instrs = code->kernel->instrs, *store = &instrs[operations->id];
  if (operations->opcode != MF_DO_STORE || instrs[store->b].motion != MF_LINEAR) return 0;
  const mf_instr *slope = &instrs[instrs[store->b].slope];
  int count = slope->kind == MF_IR_FIXED ? slope->immediate : 0;
  if (count < 2 || count > 3 || first + (size_t)count > code->operations.count) return 0;
  for (int lane = 0; lane < count; lane++) {
    const mf_instr *other = &instrs[operations[lane].id];
    if (operations[lane].opcode != MF_DO_STORE || other->a != store->a || other->b != store->b ||
        other->immediate != store->immediate + lane)
      return 0;
  }
  return count;
}

/* Different buffers may be stored in any order, so each one's stores are first put together. */
static void sort_by_buffer(mf_bytecode *code, size_t first) {
  mf_operation *operations = code->operations.items;
  const mf_instr *instrs = code->kernel->instrs;
  for (size_t next = first + 1; next < code->operations.count; next++) {
    mf_operation moved = operations[next];
    size_t at = next;
    for (; at > first && instrs[operations[at - 1].id].a > instrs[moved.id].a; at--)
      operations[at] = operations[at - 1];
    operations[at] = moved;
  }
}

void mf_bytecode_weave_stores(mf_bytecode *code, size_t first) {
  sort_by_buffer(code, first);
  for (size_t at = first; at < code->operations.count; at++) {
    mf_operation *operation = &code->operations.items[at];
    size_t count = (size_t)woven_count(code, at);
    if (!count) continue;
    operation->opcode = MF_DO_WEAVE;
    operation->b = operation[1].a;
    operation->c = count == 3 ? operation[2].a : MF_NO_REGISTER;
    memmove(operation + 1, operation + count, (code->operations.count - at - count) * sizeof *operation);
    code->operations.count -= count - 1;
  }
}
