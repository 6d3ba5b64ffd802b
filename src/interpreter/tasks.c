/* The loops of each form of kernel, with the tasks, chunks and partial results of codegen/render_c.c. */
#include <string.h>

#include "codegen/c_tasks.h"
#include "interpreter/machine.h"
#include "interpreter/primitives.h"

/* One chunk of one row or tile. */
typedef struct task {
  int64_t item, chunk, chunks;
  int64_t from, count; /* positions on the reduced axes */
  bool is_chunk, is_finishing;
} task;

static int64_t extent(const mf_machine *m, int axis) { return (int64_t)m->words[axis]; }

static void set_positions(mf_machine *m, int first, int count, int64_t flat) {
  for (int axis = first + count - 1; axis > first; axis--) {
    m->position[axis] = flat % extent(m, axis);
    flat /= extent(m, axis);
  }
  if (count > 0) m->position[first] = flat;
}

static void carry(mf_machine *m, int first, int last) {
  for (int axis = last; axis > first && m->position[axis] == extent(m, axis); axis--) {
    m->position[axis] = 0;
    m->position[axis - 1]++;
  }
}

/* Visits `count` row-major positions from `from`, on the axes from `first` to the vector axis. */
static void sweep(mf_machine *m, int pass, int first, int64_t from, int64_t count) {
  int last = mf_vector_axis(m->code->kernel);
  set_positions(m, first, last - first + 1, from);
  m->column = 0;
  while (count > 0) {
    int64_t length = mf_least(count, extent(m, last) - m->position[last]);
    mf_machine_run_line(m, pass, length);
    count -= length;
    carry(m, first, last);
  }
}

static task task_at(const mf_machine *m, int64_t number, int64_t granule) {
  const mf_kernel *kernel = m->code->kernel;
  const uint64_t *launch = m->words + kernel->word_count;
  int64_t length = mf_extent_product(m->words, kernel->kept_axes, kernel->reduced_axes);
  task t = {
      .item = number, .chunks = (int64_t)launch[MF_WORD_CHUNKS], .is_finishing = launch[MF_WORD_FINISHING]};
  t.count = t.is_finishing ? 0 : length;
  t.is_chunk = t.chunks > 1 && !t.is_finishing;
  if (!t.is_chunk) return t;
  int64_t span = mf_parts_of(length, t.chunks * granule) * granule;
  t.item = number / t.chunks;
  t.chunk = number % t.chunks;
  t.from = t.chunk * span;
  t.count = mf_least(span, length - t.from);
  return t;
}

static void start_totals(const mf_machine *m, int64_t count) {
  for (size_t i = 0; i < m->code->reductions.count; i++) {
    const mf_accumulator *reduction = &m->code->reductions.items[i];
    reduction->loops->start(m->scratch + reduction->totals, (int)count);
    for (int64_t k = 0; reduction->has_subtotals && k < count; k++)
      ((float *)(m->scratch + reduction->terms))[k] = -0.0F;
  }
}

static void add_subtotals(const mf_machine *m, int pass, int64_t width) {
  for (size_t i = 0; i < m->code->reductions.count; i++) {
    const mf_accumulator *reduction = &m->code->reductions.items[i];
    if (reduction->has_subtotals && reduction->pass == pass)
      m->code->loops->add_subtotals(m->scratch + reduction->totals, m->scratch + reduction->terms,
                                    (int)width);
  }
}

/* A chunk leaves the totals of `rows` results among the partial ones;
 * a finishing task takes them in order. */
static void exchange_partials(const mf_machine *m, const task *t, int64_t first_row, int64_t rows) {
  const mf_kernel *kernel = m->code->kernel;
  uint64_t *partials = (uint64_t *)(uintptr_t)m->words[kernel->word_count + MF_WORD_PARTIALS];
  for (int64_t row = 0; t->chunks > 1 && row < rows; row++) {
    for (int i = 0; i < kernel->reductions; i++) {
      const mf_accumulator *reduction = &m->code->reductions.items[i];
      char *total = m->scratch + reduction->totals + row * reduction->total_width;
      uint64_t *first = partials + (first_row + row) * t->chunks * kernel->reductions + i;
      if (t->is_chunk) memcpy(first + t->chunk * kernel->reductions, total, reduction->total_width);
      for (int64_t chunk = 0; t->is_finishing && chunk < t->chunks; chunk++)
        reduction->merge(total, first + chunk * kernel->reductions, 1);
    }
  }
}

static void run_row(mf_machine *m, int64_t number) {
  const mf_kernel *kernel = m->code->kernel;
  task t = task_at(m, number, MF_BLOCK);
  set_positions(m, 0, kernel->kept_axes, t.item);
  start_totals(m, 1);
  for (int pass = 0; pass < kernel->passes; pass++) {
    sweep(m, pass, kernel->kept_axes, t.from, t.count);
    if (m->column > 0) mf_machine_fold(m, pass);
  }
  exchange_partials(m, &t, t.item, 1);
  if (!t.is_chunk) mf_machine_run_line(m, kernel->passes, 1);
}

static void sweep_tile(mf_machine *m, int pass, int64_t first, int64_t width) {
  m->position[mf_vector_axis(m->code->kernel)] = first;
  m->column = 0;
  mf_machine_run_line(m, pass, width);
}

static void run_tile(mf_machine *m, int64_t number) {
  const mf_kernel *kernel = m->code->kernel;
  task t = task_at(m, number, 1);
  int axis = mf_vector_axis(kernel), last = kernel->kept_axes + kernel->reduced_axes - 1;
  int64_t tile = mf_c_task_columns(kernel, m->words), tiles = mf_parts_of(extent(m, axis), tile);
  int64_t first = t.item % tiles * tile, width = mf_least(tile, extent(m, axis) - first);
  set_positions(m, 0, axis, t.item / tiles);
  start_totals(m, width + MF_GROUP);
  for (int pass = 0; pass < kernel->passes; pass++) {
    set_positions(m, kernel->kept_axes, kernel->reduced_axes, t.from);
    for (int64_t done = 1; done <= t.count; done++) {
      m->sweeps = done - 1;
      sweep_tile(m, pass, first, width);
      if (done % MF_SUBTOTAL_TERMS == 0 || done == t.count) add_subtotals(m, pass, width);
      m->position[last]++;
      carry(m, kernel->kept_axes, last);
    }
  }
  exchange_partials(m, &t, t.item / tiles * extent(m, axis) + first, width);
  m->sweeps = 0;
  if (!t.is_chunk) sweep_tile(m, kernel->passes, first, width);
}

/* Buffers are whole blocks, so two overlap only if they are the same. */
static bool is_in_place(const mf_kernel *kernel, const uint64_t *words) {
  const mf_instr *end = kernel->instrs + kernel->instr_count;
  for (const mf_instr *written = kernel->instrs; written < end; written++) {
    if (written->kind != MF_IR_BUFFER || !written->op) continue;
    for (const mf_instr *other = kernel->instrs; other < end; other++)
      if (other->kind == MF_IR_BUFFER && other != written &&
          words[other->immediate] == words[written->immediate])
        return true;
  }
  return false;
}

void mf_interpret(void *interpretation, int64_t begin, int64_t end) {
  mf_interpretation *launch = interpretation;
  const mf_bytecode *code = launch->code;
  const mf_kernel *kernel = code->kernel;
  _Alignas(64) char scratch[code->scratch_bytes];
  char *registers[code->registers.count];
  int64_t numbers[kernel->instr_count];
  bool has_begun[code->sections.count];
  memset(has_begun, 0, sizeof has_begun);
  for (size_t i = 0; i < code->registers.count; i++) registers[i] = scratch + code->registers.items[i].home;
  mf_machine m = {code, launch->words, scratch, registers, numbers, .has_begun = has_begun};
  m.is_in_place = is_in_place(kernel, m.words);
  if (kernel->form == MF_FORM_MAP)
    sweep(&m, kernel->passes, 0, begin, end - begin);
  else
    for (int64_t number = begin; number < end; number++)
      (kernel->form == MF_FORM_ROWS ? run_row : run_tile)(&m, number);
  if (m.breaks) atomic_fetch_add_explicit(&launch->breaks, m.breaks, memory_order_relaxed);
}
