/* From the kernel IR to bytecode. Each case mirrors what codegen/render.c writes for the instruction. */
#include <stdlib.h>
#include <string.h>

#include "codegen/c_tasks.h"
#include "codegen/render.h"
#include "core/error.h"
#include "interpreter/bytecode.h"

typedef struct translator {
  mf_bytecode *code;
  const mf_instr *instrs;
  const mf_lane_loops *loops;
  mf_renderer marks;
  MF_LIST(mf_operation) pending; /* of the section in hand, with its phases mixed */
  int store_count;
  bool has_whole_lines; /* no breakpoint cuts a line into runs */
  bool failed;
  mf_error *error;
  /* By instruction */
  uint8_t phases[MF_MAX_INSTRS];
  bool has_number[MF_MAX_INSTRS];
  int32_t registers[MF_MAX_INSTRS];
  int16_t feeds[MF_MAX_INSTRS]; /* the reduction or store in whose memory it is computed, if any */
  int16_t uses[MF_MAX_INSTRS];
  bool is_paired[MF_MAX_INSTRS]; /* computed in the loop of its only user */
} translator;

static int width_of(mf_dtype dtype) {
  return dtype == MF_BOOL ? 4 : (int)mf_dtype_size(mf_working_dtype(dtype));
}

static const mf_access_loops *access_of(const translator *t, int width) {
  return &t->loops->access[__builtin_ctz((unsigned)width)];
}

static const mf_reduction_loops *reduction_loops(const translator *t, int op, mf_dtype dtype) {
  mf_reducer reducer = op == MF_P_ADD   ? MF_REDUCER_ADD
                       : op == MF_P_MUL ? MF_REDUCER_MUL
                       : op == MF_P_MIN ? MF_REDUCER_MIN
                                        : MF_REDUCER_MAX;
  return &t->loops->reduce[reducer][mf_working_dtype(dtype)];
}

/* ---- Operations and registers. After a failure nothing more is added. ---- */

static void add(translator *t, mf_operation operation) {
  t->failed = t->failed || !MF_LIST_RESERVE(t->pending, 1, t->error);
  if (!t->failed) t->pending.items[t->pending.count++] = operation;
}

static int32_t new_register(translator *t, mf_register added) {
  mf_bytecode *code = t->code;
  t->failed = t->failed || !MF_LIST_RESERVE(code->registers, 1, t->error);
  if (t->failed) return MF_NO_REGISTER;
  code->registers.items[code->registers.count] = added;
  return (int32_t)code->registers.count++;
}

static bool moves(const translator *t, int32_t which) { return t->code->registers.items[which].moves; }

static mf_operation operation_for(const translator *t, int id, mf_opcode opcode, int width) {
  return (mf_operation){.access = access_of(t, width),
                        .id = (int16_t)id,
                        .opcode = (uint8_t)opcode,
                        .phase = t->phases[id],
                        .width = (uint8_t)width};
}

static int32_t produce(translator *t, mf_operation operation) {
  bool is_view = operation.opcode == MF_DO_TOTALS || operation.opcode == MF_DO_AIM;
  /* After a line of several runs, a register would hold only the last. */
  bool is_kept =
      operation.opcode == MF_DO_LOAD && (t->instrs[operation.id].flags & MF_IS_KEPT) && t->has_whole_lines;
  operation.out =
      new_register(t, (mf_register){0, operation.width, operation.phase == MF_PER_BLOCK, is_kept, is_view});
  add(t, operation);
  return operation.out;
}

static mf_operation loop_for(translator *t, int id, mf_lane_loop *loop, int width, const int32_t *operands) {
  if (!loop && !t->failed) t->failed = !mf_fail_internal(t->error, "interpreter", "a primitive has no loop");
  mf_operation operation = operation_for(t, id, MF_DO_LOOP, width);
  operation.loop = loop;
  operation.a = operands[0], operation.b = operands[1], operation.c = operands[2];
  for (int i = 0; i < 3; i++) operation.moving |= moves(t, operands[i]) << i;
  return operation;
}

static int32_t convert(translator *t, int id, mf_lane_loop *loop, int width, int32_t source) {
  return produce(t, loop_for(t, id, loop, width, (int32_t[3]){source}));
}

/* Between working dtypes. */
static int32_t cast(translator *t, int id, mf_dtype to, mf_dtype from, int32_t source) {
  if (to == from) return source;
  return convert(t, id, t->loops->cast[to][from == MF_BOOL ? MF_I32 : from], width_of(to), source);
}

static mf_operation copy_for(translator *t, int id, int32_t source) {
  int width = t->code->registers.items[source].width, unsigned_dtype = MF_U8 + __builtin_ctz((unsigned)width);
  mf_operation copy =
      loop_for(t, id, t->loops->cast[unsigned_dtype][unsigned_dtype], width, (int32_t[3]){source});
  copy.phase = MF_PER_BLOCK;
  return copy;
}

/* For the operations that do not take a single group. */
static int32_t in_every_lane(translator *t, int id, int32_t source) {
  return moves(t, source) ? source : produce(t, copy_for(t, id, source));
}

/* ---- Values ---- */

static int32_t value(translator *t, int id);

static bool is_number(const translator *t, int id) {
  return t->instrs[id].kind <= MF_IR_SCALAR && t->phases[id] != MF_PER_BLOCK;
}

/* Sees to it that the instruction's number is computed. */
static void need_number(translator *t, int id) {
  if (id == MF_NO_VALUE || t->has_number[id]) return;
  t->has_number[id] = true;
  const mf_instr *instr = &t->instrs[id];
  mf_operation operation = operation_for(t, id, MF_DO_INDEX, sizeof(int64_t));
  if (instr->kind == MF_IR_POSITION) {
    operation.opcode = MF_DO_POSITION;
    operation.a = cast(t, id, MF_I64, t->instrs[instr->a].dtype, value(t, instr->a));
  } else {
    need_number(t, instr->a);
  }
  need_number(t, instr->b);
  need_number(t, instr->c);
  if (instr->motion == MF_LINEAR) need_number(t, instr->slope);
  add(t, operation);
}

static int32_t number_in_lanes(translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  bool is_fixed = instr->kind == MF_IR_FIXED;
  need_number(t, id);
  mf_operation operation = operation_for(t, id, MF_DO_SPLAT, width_of(is_fixed ? MF_I64 : instr->dtype));
  if (instr->motion == MF_LINEAR) operation.opcode = MF_DO_RAMP, operation.phase = MF_PER_BLOCK;
  int32_t lanes = produce(t, operation);
  return is_fixed ? cast(t, id, mf_working_dtype(instr->dtype), MF_I64, lanes) : lanes;
}

static int32_t varying_index(translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  int32_t operands[3] = {value(t, instr->a), value(t, instr->b), value(t, instr->c)};
  mf_lane_loop *loop = t->loops->index[instr->kind];
  if (instr->kind == MF_IR_POSITION)
    operands[0] = cast(t, id, MF_I64, t->instrs[instr->a].dtype, operands[0]);
  if (instr->kind == MF_IR_MULADD && instr->c == MF_NO_VALUE) loop = t->loops->compute[MF_P_MUL][MF_I64];
  if (instr->kind == MF_IR_INSIDE && instr->c == MF_NO_VALUE) loop = t->loops->compute[MF_P_LT][MF_U64];
  return produce(t, loop_for(t, id, loop, width_of(instr->dtype), operands));
}

static int32_t load(translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  int width = (int)mf_dtype_size(instr->dtype);
  mf_operation operation =
      operation_for(t, id, t->phases[id] == MF_PER_BLOCK ? MF_DO_LOAD : MF_DO_LOAD_ONE, width);
  need_number(t, instr->a);
  if (is_number(t, instr->b) && (instr->c == MF_NO_VALUE || is_number(t, instr->c))) {
    need_number(t, instr->b);
    need_number(t, instr->c);
  } else {
    operation.opcode = MF_DO_GATHER;
    operation.a = in_every_lane(t, id, value(t, instr->b));
    if (instr->c != MF_NO_VALUE) operation.b = in_every_lane(t, id, value(t, instr->c));
  }
  int32_t elements = produce(t, operation);
  if (mf_is_half(instr->dtype)) return convert(t, id, t->loops->widen[instr->dtype - MF_F16], 4, elements);
  return instr->dtype == MF_BOOL ? cast(t, id, MF_I32, MF_U8, elements) : elements;
}

static int32_t cast_value(translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  mf_dtype from = t->instrs[instr->a].dtype, working = mf_working_dtype(from);
  int32_t source = value(t, instr->a);
  if (!mf_is_half(instr->dtype)) return cast(t, id, instr->dtype, working, source);
  if (from == MF_F32 || mf_dtype_size(from) <= 2)
    source = cast(t, id, MF_F32, working, source);
  else
    source = convert(t, id, t->loops->round_to_odd, 4, cast(t, id, MF_F64, working, source));
  return convert(t, id, t->loops->snap[instr->dtype - MF_F16], 4, source);
}

/* Leaves the result among the terms of a reduction along a row, or where a store would put it. */
static int32_t feed(translator *t, int user, mf_operation operation) {
  bool is_store = t->instrs[user].kind == MF_IR_STORE;
  mf_operation aim = operation_for(t, user, is_store ? MF_DO_AIM_OUTPUT : MF_DO_AIM, operation.width);
  aim.phase = MF_PER_BLOCK;
  if (is_store) need_number(t, t->instrs[user].a), need_number(t, t->instrs[user].b);
  operation.out = produce(t, aim);
  add(t, operation);
  return operation.out;
}

static mf_link link_of(const mf_instr *instr) {
  if (instr->kind != MF_IR_COMPUTE || instr->motion != MF_VARYING || instr->dtype < MF_F32) return MF_LINKS;
  return instr->op == MF_P_ADD   ? MF_LINK_ADD
         : instr->op == MF_P_SUB ? MF_LINK_SUB
         : instr->op == MF_P_MUL ? MF_LINK_MUL
                                 : MF_LINKS;
}

static mf_operation pair_for(translator *t, int id) {
  const mf_instr *second = &t->instrs[id];
  bool is_reversed = t->is_paired[second->b];
  const mf_instr *first = &t->instrs[is_reversed ? second->b : second->a];
  mf_link link = is_reversed && second->op == MF_P_SUB ? MF_LINK_SUB_FROM : link_of(second);
  const int32_t operands[3] = {value(t, first->a), value(t, first->b),
                               value(t, is_reversed ? second->a : second->b)};
  return loop_for(t, id, t->loops->pair[second->dtype - MF_F32][link_of(first)][link],
                  width_of(second->dtype), operands);
}

static mf_operation primitive_for(translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  int rule = mf_primitives[instr->op].rule;
  mf_dtype dtype = mf_working_dtype(rule & MF_GIVES_BOOL ? t->instrs[instr->a].dtype : instr->dtype);
  const int32_t operands[3] = {value(t, instr->a), value(t, instr->b), value(t, instr->c)};
  mf_operation operation =
      loop_for(t, id, t->loops->compute[instr->op][dtype], width_of(instr->dtype), operands);
  if (!mf_is_half(instr->dtype) || (rule & MF_IS_EXACT)) return operation;
  return loop_for(t, id, t->loops->snap[instr->dtype - MF_F16], 4, (int32_t[3]){produce(t, operation)});
}

static bool ends_pair(const translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  return link_of(instr) != MF_LINKS && (t->is_paired[instr->a] || t->is_paired[instr->b]);
}

static int32_t compute(translator *t, int id) {
  mf_operation operation = ends_pair(t, id) ? pair_for(t, id) : primitive_for(t, id);
  return t->feeds[id] == MF_NO_VALUE ? produce(t, operation) : feed(t, t->feeds[id], operation);
}

/* The result of a reduction in an earlier pass. */
static int32_t total(translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  mf_dtype dtype = mf_working_dtype(mf_total_dtype(instr));
  mf_opcode opcode = t->code->kernel->form == MF_FORM_ROWS ? MF_DO_TOTAL : MF_DO_TOTALS;
  return cast(t, id, mf_working_dtype(instr->dtype), dtype,
              produce(t, operation_for(t, id, opcode, width_of(dtype))));
}

/* The register of an instruction. Values are taken in order, so this recurses only through indices. */
static int32_t value(translator *t, int id) {
  if (id == MF_NO_VALUE) return MF_NO_REGISTER;
  if (t->registers[id] != MF_NO_REGISTER || t->failed) return t->registers[id];
  if (is_number(t, id)) return t->registers[id] = number_in_lanes(t, id);
  switch (t->instrs[id].kind) {
  case MF_IR_LOAD: return t->registers[id] = load(t, id);
  case MF_IR_CAST: return t->registers[id] = cast_value(t, id);
  case MF_IR_COMPUTE: return t->registers[id] = compute(t, id);
  case MF_IR_REDUCE: return t->registers[id] = total(t, id);
  default: return t->registers[id] = varying_index(t, id);
  }
}

/* ---- Results ---- */

/* Loops write whole groups, which would spill into the columns of the next run if a line had several. */
static bool adds_by_loop(const translator *t, const mf_instr *instr) {
  return t->has_whole_lines && mf_c_has_subtotals(t->code->kernel, instr);
}

static void add_to_subtotals(translator *t, int id) {
  const mf_instr *terms = &t->instrs[t->instrs[id].a];
  bool is_pair = t->is_paired[t->instrs[id].a];
  int32_t operands[3] = {value(t, is_pair ? terms->a : t->instrs[id].a),
                         value(t, is_pair ? terms->b : MF_NO_VALUE)};
  mf_operation aim = operation_for(t, id, MF_DO_AIM, sizeof(float));
  aim.phase = MF_PER_BLOCK;
  int32_t subtotals = operands[is_pair ? 2 : 1] = produce(t, aim);
  mf_lane_loop *loop =
      is_pair ? t->loops->pair[0][link_of(terms)][MF_LINK_ADD] : t->loops->compute[MF_P_ADD][MF_F32];
  mf_operation operation = loop_for(t, id, loop, sizeof(float), operands);
  operation.phase = MF_PER_BLOCK;
  operation.out = subtotals;
  add(t, operation);
}

static void reduce(translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  mf_dtype total_dtype = mf_total_dtype(instr);
  t->code->reductions.items[instr->immediate] =
      (mf_accumulator){.loops = reduction_loops(t, instr->op, instr->dtype),
                       .merge = reduction_loops(t, instr->op, total_dtype)->accumulate,
                       .has_subtotals = mf_c_has_subtotals(t->code->kernel, instr),
                       .pass = instr->pass,
                       .total_width = (uint8_t)width_of(total_dtype)};
  if (adds_by_loop(t, instr)) {
    add_to_subtotals(t, id);
    return;
  }
  int32_t terms = value(t, instr->a);
  if (t->code->kernel->form == MF_FORM_COLUMNS) {
    mf_operation operation = operation_for(t, id, MF_DO_ACCUMULATE, width_of(instr->dtype));
    operation.a = in_every_lane(t, id, terms);
    add(t, operation);
  } else if (t->feeds[instr->a] != id) {
    feed(t, id, copy_for(t, id, terms));
  }
}

/* Whether the register may lie on a buffer, which another store could overwrite. */
static bool is_loaded(const translator *t, int32_t which) {
  for (size_t i = 0; i < t->pending.count; i++)
    if (t->pending.items[i].out == which) return t->pending.items[i].opcode == MF_DO_LOAD;
  return false;
}

/* A store outside the vector loop has a block of one lane. */
static bool is_evenly_spaced(const translator *t, const mf_instr *store) {
  return (t->instrs[store->b].motion == MF_LINEAR || store->motion != MF_VARYING) && !store->op &&
         !t->code->kernel->scatters;
}

static void store(translator *t, int id) {
  const mf_instr *instr = &t->instrs[id];
  int32_t elements = value(t, instr->c);
  if (mf_is_half(instr->dtype))
    elements = convert(t, id, t->loops->narrow[instr->dtype - MF_F16], 2, elements);
  if (instr->dtype == MF_BOOL) elements = cast(t, id, MF_U8, MF_I32, elements);
  if (t->store_count > 1 && is_loaded(t, elements)) elements = produce(t, copy_for(t, id, elements));
  mf_operation operation = operation_for(t, id, MF_DO_STORE, (int)mf_dtype_size(instr->dtype));
  operation.phase = MF_AFTER_BLOCK;
  operation.a = in_every_lane(t, id, elements);
  need_number(t, instr->a);
  if (is_evenly_spaced(t, instr)) {
    need_number(t, instr->b);
  } else {
    operation.opcode = MF_DO_SCATTER;
    operation.scatter =
        instr->op ? reduction_loops(t, instr->op, instr->dtype)->scatter : operation.access->scatter;
    operation.b = in_every_lane(t, id, value(t, instr->b));
  }
  add(t, operation);
}

/* ---- Sections ---- */

static void find_phases(translator *t) {
  const mf_instr *instr;
  MF_EACH_INSTR(&t->marks, id, instr) {
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    bool is_constant = instr->kind != MF_IR_AXIS && instr->kind != MF_IR_REDUCE;
    for (int i = 0; i < 3; i++)
      is_constant &= operands[i] == MF_NO_VALUE || t->phases[operands[i]] == MF_PER_CALL;
    t->phases[id] = instr->motion == MF_VARYING ? MF_PER_BLOCK
                    : instr->motion != MF_STILL ? MF_PER_RUN
                    : is_constant               ? MF_PER_CALL
                                                : MF_PER_LINE;
  }
}

static bool may_begin_pair(const translator *t, int id) {
  return link_of(&t->instrs[id]) != MF_LINKS && t->uses[id] == 1 && !ends_pair(t, id);
}

static void find_pairs(translator *t) {
  const mf_instr *instr;
  MF_EACH_INSTR(&t->marks, id, instr) {
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    t->uses[id] = 0;
    t->is_paired[id] = false;
    for (int i = 0; i < 3 && t->marks.needed[id]; i++)
      if (operands[i] != MF_NO_VALUE) t->uses[operands[i]]++;
  }
  MF_EACH_INSTR(&t->marks, id, instr) {
    if (t->marks.needed[id] && adds_by_loop(t, instr)) t->is_paired[instr->a] = may_begin_pair(t, instr->a);
    if (!t->marks.needed[id] || link_of(instr) == MF_LINKS) continue;
    int first = may_begin_pair(t, instr->a) ? instr->a : instr->b;
    t->is_paired[first] = may_begin_pair(t, first);
  }
}

/* The value that the instruction would have to copy into memory as it is, or MF_NO_VALUE. */
static int copied_value(const translator *t, const mf_instr *instr) {
  if (instr->kind == MF_IR_REDUCE) return t->code->kernel->form == MF_FORM_ROWS ? instr->a : MF_NO_VALUE;
  bool is_copy = instr->kind == MF_IR_STORE && is_evenly_spaced(t, instr) && instr->dtype != MF_BOOL &&
                 !mf_is_half(instr->dtype);
  return is_copy ? instr->c : MF_NO_VALUE;
}

static void begin_section(translator *t, int pass, mf_section *section) {
  const mf_instr *instr;
  mf_mark_needed(&t->marks, pass);
  t->pending.count = 0;
  t->store_count = 0;
  section->reduces = false;
  MF_EACH_INSTR(&t->marks, id, instr) {
    t->has_number[id] = false;
    t->registers[id] = MF_NO_REGISTER;
    t->feeds[id] = MF_NO_VALUE;
    if (!t->marks.needed[id]) continue;
    t->store_count += instr->kind == MF_IR_STORE;
    section->reduces |= instr->kind == MF_IR_REDUCE;
    int copied = copied_value(t, instr);
    if (copied != MF_NO_VALUE && t->instrs[copied].kind == MF_IR_COMPUTE && t->phases[copied] == MF_PER_BLOCK)
      t->feeds[copied] = (int16_t)id;
  }
}

static void translate_section(translator *t, int pass, mf_section *section) {
  mf_bytecode *code = t->code;
  const mf_instr *instr;
  begin_section(t, pass, section);
  find_pairs(t);
  MF_EACH_INSTR(&t->marks, id, instr) {
    if (!t->marks.needed[id] || is_number(t, id) || t->is_paired[id] || t->failed) continue;
    if (instr->kind == MF_IR_REDUCE)
      reduce(t, id);
    else if (instr->kind == MF_IR_STORE)
      store(t, id);
    else
      value(t, id);
  }
  t->failed = t->failed || !MF_LIST_RESERVE(code->operations, t->pending.count, t->error);
  for (int phase = 0; phase <= MF_PHASES && !t->failed; phase++) {
    section->first[phase] = (int32_t)code->operations.count;
    for (size_t i = 0; i < t->pending.count; i++)
      if (t->pending.items[i].phase == phase)
        code->operations.items[code->operations.count++] = t->pending.items[i];
    if (phase == MF_AFTER_BLOCK) mf_bytecode_weave_stores(code, (size_t)section->first[phase]);
  }
}

static bool translate(translator *t) {
  mf_bytecode *code = t->code;
  int passes = code->kernel->passes;
  new_register(t, (mf_register){.width = 1, .is_view = true}); /* MF_NO_REGISTER */
  if (t->failed || !MF_LIST_RESERVE(code->sections, (size_t)passes + 1, t->error) ||
      !MF_LIST_RESERVE(code->reductions, code->kernel->reductions, t->error))
    return false;
  code->sections.count = (size_t)passes + 1;
  code->reductions.count = code->kernel->reductions;
  find_phases(t);
  t->has_whole_lines = true;
  for (int id = 0; id < code->kernel->instr_count; id++)
    t->has_whole_lines &= !(t->instrs[id].flags & MF_HAS_BREAKS);
  for (int pass = 0; pass <= passes; pass++)
    translate_section(t, pass < passes ? pass : MF_AFTER_SWEEPS, &code->sections.items[pass]);
  return !t->failed;
}

mf_bytecode *mf_bytecode_of(const mf_kernel *kernel, const mf_lane_loops *loops, mf_error *error) {
  mf_bytecode *code = calloc(1, sizeof *code);
  if (!code) {
    mf_fail_host_memory(error, sizeof *code);
    return NULL;
  }
  code->kernel = kernel;
  code->loops = loops;
  translator t = {
      .code = code, .instrs = kernel->instrs, .loops = loops, .marks.kernel = kernel, .error = error};
  bool done = translate(&t) && mf_bytecode_lay_out(code, error);
  free(t.pending.items);
  if (done) return code;
  mf_bytecode_free(code);
  return NULL;
}

void mf_bytecode_free(mf_bytecode *code) {
  if (!code) return;
  free(code->operations.items);
  free(code->registers.items);
  free(code->sections.items);
  free(code->reductions.items);
  free(code);
}
