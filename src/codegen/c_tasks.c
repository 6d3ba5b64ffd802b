#include "codegen/c_tasks.h"

#include "codegen/c_limits.h"
#include "core/integers.h"

enum { ENOUGH_TASKS = 64, CHUNK_POSITIONS = 1 << 15, MIN_CHUNK_LENGTH = 256, MAX_TASKS = 1024 };

enum { PLAIN_COLUMNS = 512 };

/* Long pieces of each row suit the memory, and short ones keep the totals in the first-level cache. */
int mf_c_most_columns(const mf_kernel *kernel) {
  bool is_streaming = false;
  for (const mf_instr *instr = kernel->instrs; instr < kernel->instrs + kernel->instr_count; instr++)
    is_streaming |= instr->kind == MF_IR_LOAD && instr->motion == MF_VARYING && (instr->flags & MF_IN_LOOP);
  if (kernel->tile_bytes || kernel->passes > 1 || kernel->reductions > 4) return MF_TILE_COLUMNS;
  return is_streaming && kernel->reductions <= 2 ? MF_WIDE_COLUMNS : PLAIN_COLUMNS;
}

int64_t mf_c_task_columns(const mf_kernel *kernel, const uint64_t *words) {
  return kernel->tile_bytes
             ? mf_tile_columns((int64_t)words[kernel->kept_axes], kernel->tile_bytes, kernel->kept_axes)
             : mf_c_most_columns(kernel);
}

void mf_c_divide_work(const mf_kernel *kernel, const uint64_t *words, mf_c_tasks *tasks) {
  int64_t rows = mf_extent_product(words, 0, kernel->kept_axes), count = rows, width = 1, chunks = 1;
  int64_t length = mf_extent_product(words, kernel->kept_axes, kernel->reduced_axes);
  if (kernel->form == MF_FORM_COLUMNS) {
    int64_t columns = (int64_t)words[kernel->kept_axes - 1];
    width = mf_smaller(columns, mf_c_task_columns(kernel, words));
    count = rows / columns * mf_divide_up(columns, width);
  }
  if (kernel->passes == 1 && count < ENOUGH_TASKS && length >= 2 * (int64_t)MIN_CHUNK_LENGTH) {
    int64_t most = (kernel->form == MF_FORM_ROWS ? MAX_TASKS : ENOUGH_TASKS) / count;
    chunks = mf_larger(1, mf_smaller(most, length / mf_larger(CHUNK_POSITIONS / width, MIN_CHUNK_LENGTH)));
  }
  *tasks = (mf_c_tasks){count * chunks, length / chunks * width, chunks,
                        chunks > 1 ? (size_t)(rows * chunks) * kernel->reductions * sizeof(uint64_t) : 0};
}
