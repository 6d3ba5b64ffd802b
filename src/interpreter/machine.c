/* Executing bytecode along one line. */
#include "interpreter/machine.h"

#include "interpreter/primitives.h"

enum { WORTH_SPLITTING = 128, WORTH_FETCHING = 256, LINES_PER_FETCH = 4, CACHE_LINE = 64 };

/* ---- Numbers ---- */

MF_FN int64_t next_breakpoint(const mf_instr *instr, int64_t i, int64_t size, int64_t result, int64_t slope) {
  switch (instr->kind) {
  case MF_IR_QUOTIENT: return mf_run_within(i - result * size, size, slope);
  case MF_IR_WRAP:
  case MF_IR_WRAP_ONCE: return mf_run_within(result, size, slope);
  case MF_IR_INSIDE: return mf_run_inside(i, size, slope);
  default: return mf_run_edge(i, size, slope);
  }
}

static int64_t piecewise(mf_machine *m, const mf_instr *instr) {
  const mf_instr *operand = &m->code->kernel->instrs[instr->a];
  int64_t i = m->numbers[instr->a], size = m->numbers[instr->b], result;
  switch (instr->kind) {
  case MF_IR_QUOTIENT: result = mf_quotient(i, size); break;
  case MF_IR_WRAP: result = mf_wrap(i, size); break;
  case MF_IR_WRAP_ONCE: result = mf_wrap_once(i, size); break;
  case MF_IR_CLAMP: result = mf_clamp(i, size); break;
  case MF_IR_REFLECT: result = mf_reflect(i, size); break;
  default: result = mf_inside(i, size) && (instr->c == MF_NO_VALUE || m->numbers[instr->c]);
  }
  if (operand->motion != MF_LINEAR) return result;
  int64_t slope = m->numbers[operand->slope]; /* usually 1, which needs no division */
  m->run = mf_least(m->run, slope == 1 ? next_breakpoint(instr, i, size, result, 1)
                                       : next_breakpoint(instr, i, size, result, slope));
  return result;
}

static int64_t number_of(mf_machine *m, const mf_instr *instr) {
  const uint64_t *numbers = (const uint64_t *)m->numbers;
  switch (instr->kind) {
  case MF_IR_AXIS: return m->position[instr->immediate];
  case MF_IR_FIXED: return instr->immediate;
  case MF_IR_SIZE:
  case MF_IR_BUFFER:
  case MF_IR_SCALAR: return (int64_t)m->words[instr->immediate];
  case MF_IR_MULADD:
    return (int64_t)(numbers[instr->a] * numbers[instr->b] +
                     (instr->c == MF_NO_VALUE ? 0 : numbers[instr->c]));
  default: return piecewise(m, instr);
  }
}

/* ---- Memory ---- */

static int64_t slope_of(const mf_machine *m, int index) {
  const mf_instr *instr = &m->code->kernel->instrs[index];
  return instr->motion == MF_LINEAR ? m->numbers[instr->slope] : 0;
}

static char *element(const mf_machine *m, const mf_operation *operation, const mf_instr *instr,
                     int64_t index) {
  return (char *)(uintptr_t)m->numbers[instr->a] + (index + instr->immediate) * operation->width;
}

static bool is_guarded_off(const mf_machine *m, const mf_instr *load) {
  return load->c != MF_NO_VALUE && !m->numbers[load->c];
}

static const uint64_t zero = 0;

static char *home_of(const mf_machine *m, int32_t which) {
  return m->scratch + m->code->registers.items[which].home;
}

/* The block's first element. */
static char *first_element(const mf_machine *m, const mf_operation *operation, const mf_instr *instr,
                           int64_t stride) {
  return element(m, operation, instr, m->numbers[instr->b] + m->done * stride);
}

static bool can_be_register(int64_t stride, int count) { return stride == 1 && count % MF_GROUP == 0; }

/* A block waits for memory in one operation and then computes without it. So the next block's memory is asked
 * for a little at a time, between the operations of this one. */
static void expect_next_block(mf_machine *m, int buffer, const char *first, int64_t bytes) {
  mf_frontier *frontier = m->frontiers, *end = frontier + m->frontier_count;
  while (frontier < end && frontier->buffer != buffer) frontier++;
  if (frontier == m->frontiers + MF_FETCHED_BUFFERS) return;
  if (frontier == end) m->frontier_count++, *frontier = (mf_frontier){buffer, 0, 0};
  uintptr_t next = (uintptr_t)first + (uintptr_t)bytes;
  if (next + (uintptr_t)bytes <= frontier->end) return;
  frontier->end = next + (uintptr_t)bytes;
  if (frontier->next < next) frontier->next = next;
}

static void fetch_ahead(mf_machine *m) {
  for (mf_frontier *frontier = m->frontiers; frontier < m->frontiers + m->frontier_count; frontier++) {
    if (frontier->next >= frontier->end) continue;
    mf_fetch(frontier->next, (int64_t)LINES_PER_FETCH * CACHE_LINE);
    frontier->next += (uintptr_t)LINES_PER_FETCH * CACHE_LINE;
  }
}

static char *block_memory(mf_machine *m, const mf_operation *operation, const mf_instr *instr, int64_t stride,
                          int count) {
  char *first = first_element(m, operation, instr, stride);
  if (count >= WORTH_FETCHING && stride > 0 && stride <= 4 && m->code->kernel->form == MF_FORM_MAP)
    expect_next_block(m, instr->a, first, count * stride * operation->width);
  return first;
}

/* A column's own value is still in its register, if the line before was this same one block. */
static bool is_still_loaded(const mf_machine *m, const mf_operation *operation, int count) {
  return m->code->registers.items[operation->out].is_kept && m->sweeps > 0 && count == m->line &&
         !m->is_in_place;
}

static void load(mf_machine *m, const mf_operation *operation, const mf_instr *instr, int count) {
  if (is_still_loaded(m, operation, count)) return;
  bool is_zero = is_guarded_off(m, instr);
  int64_t stride = is_zero ? 0 : slope_of(m, instr->b);
  char *first = is_zero ? (char *)&zero : block_memory(m, operation, instr, stride, count);
  char *out = m->registers[operation->out] =
      can_be_register(stride, count) ? first : home_of(m, operation->out);
  if (count == 1)
    operation->access->splat(out, first);
  else if (out != first)
    operation->access->read(out, first, stride, count);
}

static void aim_at_output(mf_machine *m, const mf_operation *operation, const mf_instr *instr, int count) {
  int64_t stride = slope_of(m, instr->b);
  m->registers[operation->out] = !m->is_in_place && can_be_register(stride, count)
                                     ? first_element(m, operation, instr, stride)
                                     : home_of(m, operation->out);
}

static void store(mf_machine *m, const mf_operation *operation, const mf_instr *instr, int count) {
  int64_t stride = slope_of(m, instr->b);
  char *first = block_memory(m, operation, instr, stride, count), *values = m->registers[operation->a];
  if (operation->opcode == MF_DO_WEAVE)
    operation->access->weave(first, values, m->registers[operation->b],
                             operation->c == MF_NO_REGISTER ? NULL : m->registers[operation->c], count);
  else if (first != values || stride != 1)
    operation->access->write(first, values, stride, count);
}

static void scatter(const mf_machine *m, const mf_operation *operation, int64_t first, int count) {
  operation->scatter(element(m, operation, &m->code->kernel->instrs[operation->id], 0),
                     (int64_t *)m->registers[operation->b] + first,
                     m->registers[operation->a] + first * operation->width, count);
}

/* ---- Operations ---- */

static const mf_accumulator *reduction_of(const mf_machine *m, const mf_instr *instr) {
  return &m->code->reductions.items[instr->immediate];
}

static char *totals_of(const mf_machine *m, const mf_instr *instr) {
  const mf_accumulator *reduction = reduction_of(m, instr);
  return m->scratch + reduction->totals + m->column * reduction->total_width;
}

static void accumulate(const mf_machine *m, const mf_instr *instr, const void *terms, int count) {
  const mf_accumulator *reduction = reduction_of(m, instr);
  if (reduction->has_subtotals)
    m->code->loops->collect((float *)(m->scratch + reduction->terms) + m->column, terms, count);
  else
    reduction->loops->accumulate(totals_of(m, instr), terms, count);
}

static void perform(mf_machine *m, const mf_operation *operation, int count) {
  const mf_instr *instr = &m->code->kernel->instrs[operation->id];
  char **out = &m->registers[operation->out];
  int64_t *number = &m->numbers[operation->id];
  switch (operation->opcode) {
  case MF_DO_INDEX: *number = number_of(m, instr); break;
  case MF_DO_POSITION:
    *number = mf_clamp(*(int64_t *)m->registers[operation->a], m->numbers[instr->b]);
    break;
  case MF_DO_SPLAT: operation->access->splat(*out, number); break; /* its low bytes come first */
  case MF_DO_RAMP: {
    uint64_t slope = (uint64_t)m->numbers[instr->slope];
    m->code->loops->ramp(*out, (uint64_t)*number + (uint64_t)m->done * slope, slope, count);
    break;
  }
  case MF_DO_LOAD_ONE:
    operation->access->splat(*out, is_guarded_off(m, instr)
                                       ? (const char *)&zero
                                       : element(m, operation, instr, m->numbers[instr->b]));
    break;
  case MF_DO_LOAD: load(m, operation, instr, count); break;
  case MF_DO_GATHER:
    operation->access->gather(*out, element(m, operation, instr, 0), m->registers[operation->a],
                              operation->b == MF_NO_REGISTER ? NULL : m->registers[operation->b], count);
    break;
  case MF_DO_TOTAL: operation->access->splat(*out, m->scratch + reduction_of(m, instr)->totals); break;
  case MF_DO_TOTALS: *out = totals_of(m, instr); break;
  case MF_DO_AIM: *out = m->scratch + reduction_of(m, instr)->terms + m->column * operation->width; break;
  case MF_DO_AIM_OUTPUT: aim_at_output(m, operation, instr, count); break;
  case MF_DO_ACCUMULATE: accumulate(m, instr, m->registers[operation->a], count); break;
  case MF_DO_WEAVE:
  case MF_DO_STORE: store(m, operation, instr, count); break;
  default: scatter(m, operation, 0, count);
  }
}

static void execute(mf_machine *m, int32_t first, int32_t end, int count) {
  char *const *registers = m->registers;
  const mf_operation *operations = m->code->operations.items;
  for (const mf_operation *next = operations + first; next < operations + end; next++) {
    if (m->frontier_count && next->opcode == MF_DO_LOOP && count >= WORTH_FETCHING) fetch_ahead(m);
    if (next->opcode == MF_DO_LOOP)
      next->loop(registers[next->out], registers[next->a], registers[next->b], registers[next->c], count,
                 next->moving);
    else
      perform(m, next, count);
  }
}

/* Stores that may collide with each other must land position by position. */
static void execute_block(mf_machine *m, const mf_section *section, int count) {
  int32_t stores = section->first[MF_AFTER_BLOCK], end = section->first[MF_PHASES];
  bool takes_turns = m->code->kernel->scatters && end - stores > 1;
  execute(m, section->first[MF_PER_BLOCK], takes_turns ? stores : end, count);
  for (int lane = 0; takes_turns && lane < count; lane++)
    for (int32_t i = stores; i < end; i++) scatter(m, &m->code->operations.items[i], lane, 1);
}

void mf_machine_fold(mf_machine *machine, int pass) {
  for (size_t i = 0; i < machine->code->reductions.count; i++) {
    const mf_accumulator *reduction = &machine->code->reductions.items[i];
    if (reduction->pass != pass) continue;
    reduction->loops->fold(machine->scratch + reduction->totals, machine->scratch + reduction->terms,
                           (int)machine->column);
  }
  machine->column = 0;
}

/* Whole groups are read and written where they lie. So a block with a part of one goes back over a few
 * positions, where that gives the same results again; or else, if it is long,
 * leaves that part to the next. */
static int in_whole_groups(mf_machine *m, const mf_section *section, int count) {
  int missing = -count & (MF_GROUP - 1);
  if (m->done < missing || section->reduces || m->is_in_place || m->code->kernel->scatters)
    return count > WORTH_SPLITTING ? count - count % MF_GROUP : count;
  m->done -= missing;
  m->column -= missing;
  return count + missing;
}

static void execute_run(mf_machine *m, int pass) {
  const mf_section *section = &m->code->sections.items[pass];
  bool folds = section->reduces && m->code->kernel->form == MF_FORM_ROWS;
  for (m->done = 0; m->done < m->run;) {
    int count = (int)mf_least(m->run - m->done, m->code->lanes);
    if (folds) count = (int)mf_least(count, MF_BLOCK - m->column);
    count = in_whole_groups(m, section, count);
    execute_block(m, section, count);
    m->done += count;
    m->column += count;
    if (folds && m->column == MF_BLOCK) mf_machine_fold(m, pass);
  }
}

void mf_machine_run_line(mf_machine *machine, int pass, int64_t count) {
  const int32_t *first = machine->code->sections.items[pass].first;
  int32_t next = first[machine->has_begun[pass] ? MF_PER_LINE : MF_PER_CALL];
  machine->has_begun[pass] = true;
  machine->line = count;
  for (; count > 0; count -= machine->run, next = first[MF_PER_RUN]) {
    machine->run = count;
    execute(machine, next, first[MF_PER_BLOCK], 1);
    execute_run(machine, pass);
    machine->position[mf_vector_axis(machine->code->kernel)] += machine->run;
    machine->breaks += machine->run < count;
  }
}
