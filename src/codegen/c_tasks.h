/* The division of a kernel's work on the CPU, which compiled code and the interpreter share. */
#ifndef MF_CODEGEN_C_TASKS_H
#define MF_CODEGEN_C_TASKS_H

#include "codegen/kernel.h"

/* None of this depends on the number of threads, so results do not. */
typedef struct mf_c_tasks {
  int64_t count;
  int64_t positions;    /* in each, roughly */
  int64_t chunks;       /* of each row or tile */
  size_t partial_bytes; /* unless 0, a finishing run of count / chunks tasks follows */
} mf_c_tasks;

void mf_c_divide_work(const mf_kernel *kernel, const uint64_t *words, mf_c_tasks *tasks);

/* A column's f32 terms are added MF_SUBTOTAL_TERMS at a time in f32, and those sums in f64. */
static inline bool mf_c_has_subtotals(const mf_kernel *kernel, const mf_instr *instr) {
  return kernel->form == MF_FORM_COLUMNS && instr->kind == MF_IR_REDUCE && instr->op == MF_P_ADD &&
         instr->dtype == MF_F32;
}

enum { MF_WIDE_COLUMNS = 2048 };

/* The columns that one task of a column kernel takes: at any size, and at these. */
int mf_c_most_columns(const mf_kernel *kernel);
int64_t mf_c_task_columns(const mf_kernel *kernel, const uint64_t *words);

#endif
