/* What a kernel with several sweeps keeps in shared memory, so that a row is read, and each of its values
 * computed, only once. A softmax holds its input for the second sweep, and then the exponentials in the same
 * place. */
#include <string.h>

#include "codegen/cuda_layout.h"
#include "core/integers.h"

enum { MAX_SWEEPS = 16, MOST_BYTES = 16 /* for one position */, NEVER = UINT8_MAX };

typedef struct planner {
  const mf_kernel *kernel;
  mf_cuda_layout *layout;
  uint32_t taken[MAX_SWEEPS]; /* the words in use after each sweep */
} planner;

static bool is_free(const planner *p, uint32_t words, int from, int to) {
  for (int sweep = from; sweep < to; sweep++)
    if (p->taken[sweep] & words) return false;
  return true;
}

/* Keeps a value that sweep `first` computes until `sweep`, if there is room. */
static bool hold(planner *p, int id, int first, int sweep) {
  mf_cuda_layout *layout = p->layout;
  mf_dtype dtype = p->kernel->instrs[id].dtype;
  int64_t size = dtype == MF_BOOL ? (int64_t)sizeof(int) : (int64_t)mf_dtype_size(mf_working_dtype(dtype));
  int count = (int)mf_divide_up(size * layout->group, MF_CUDA_WORD_BYTES), place = 0;
  while (place < layout->held_count && layout->held[place].id != id) place++;
  if (place == MF_MAX_HELD) return false;

  bool is_new = place == layout->held_count;
  mf_held_value value =
      is_new ? (mf_held_value){(int16_t)id, (uint8_t)first, (uint8_t)first, 0} : layout->held[place];
  uint32_t words = (1U << count) - 1;
  while (is_new && !is_free(p, words << value.word, first, sweep)) value.word++;
  words <<= value.word;
  if ((value.word + count) * MF_CUDA_WORD_BYTES > MOST_BYTES * layout->group ||
      !is_free(p, words, value.last, sweep))
    return false;

  for (; value.last < sweep; value.last++) p->taken[value.last] |= words;
  layout->held[place] = value;
  layout->held_count += is_new;
  layout->held_words = (int)mf_larger(layout->held_words, value.word + count);
  return true;
}

/* What follows from a position alone is cheaper to compute again. */
static bool is_worth_holding(const mf_kernel *kernel, const mf_instr *instr) {
  bool is_converted = instr->kind == MF_IR_CAST && !(kernel->instrs[instr->a].flags & MF_IS_INDEX);
  return instr->kind == MF_IR_LOAD || instr->kind == MF_IR_COMPUTE || is_converted;
}

void mf_cuda_plan_holding(const mf_kernel *kernel, mf_cuda_layout *layout) {
  if (kernel->passes < 2 || kernel->passes > MAX_SWEEPS) return;
  planner p = {kernel, layout, {0}};
  uint8_t first[MF_MAX_INSTRS]; /* the sweep that first computes each */
  memset(first, NEVER, sizeof first);
  for (int sweep = 0; sweep < kernel->passes; sweep++) {
    bool needed[MF_MAX_INSTRS] = {false};
    for (int id = kernel->instr_count - 1; id >= 0; id--) {
      const mf_instr *instr = &kernel->instrs[id];
      bool in_loop = instr->flags & MF_IN_LOOP;
      if (instr->kind == MF_IR_REDUCE || (instr->kind == MF_IR_STORE && in_loop)) {
        if (instr->pass != sweep) continue;
      } else if (!needed[id] || !in_loop ||
                 (first[id] < sweep && is_worth_holding(kernel, instr) && hold(&p, id, first[id], sweep))) {
        continue;
      }
      if (first[id] == NEVER) first[id] = (uint8_t)sweep;
      const int16_t operands[] = {instr->a, instr->b, instr->c};
      for (int i = 0; i < 3; i++)
        if (operands[i] != MF_NO_VALUE) needed[operands[i]] = true;
    }
  }
}
