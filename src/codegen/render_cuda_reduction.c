/* CUDA kernels that reduce. The lanes that share a result take turns along it, each with a group of terms,
 * and then combine their totals. Along rows the lanes are neighbours, and a thread has one result; across
 * columns a thread has a pack of results, and its lanes lie above one another. */
#include "codegen/render_cuda_group.h"

static uint32_t reduced_mask(const mf_kernel *kernel) {
  return ((1U << kernel->reduced_axes) - 1) << kernel->kept_axes;
}

static bool is_by_rows(const mf_cuda_renderer *c) { return c->r.kernel->form == MF_FORM_ROWS; }

/* ---- Positions ---- */

/* The divisor of the first reduced axis is that of the whole row here. */
static void place_through_rows(mf_cuda_renderer *c) {
  mf_renderer *r = &c->r;
  int kept = r->kernel->kept_axes;
  mf_line(r, "mf_index other = g * threads + slot * lanes + lane;");
  mf_line(r, "const mf_index step = mf_take_digit(other, by.at[%d]), at = row - slot + other;", kept);
  mf_line(r, "const bool is_real = (other < slots) & (at < rows);");
  mf_render_digits(c, 0, kept, "mf_least(at, rows - 1)");
  mf_render_digits(c, kept, r->kernel->reduced_axes, "step");
}

static void place_in_row(mf_cuda_renderer *c, mf_arrangement arrangement) {
  mf_renderer *r = &c->r;
  if (arrangement == MF_CROSSED) {
    place_through_rows(c);
    return;
  }
  int width = arrangement == MF_PACKED ? c->layout.width : 1;
  mf_line(r, "const bool is_real = g < count;");
  mf_render_digits(
      c, r->kernel->kept_axes, r->kernel->reduced_axes,
      mf_phrase_of("mf_least(first + g / %d * %d * lanes, steps - %d)", width, width, width).text);
  if (width > 1) mf_line(r, "i%d += g %% %d;", mf_vector_axis(r->kernel), width);
}

/* The thread's result number g % width. */
static void place_column(mf_cuda_renderer *c, mf_arrangement arrangement, const char *is_in_step) {
  mf_renderer *r = &c->r;
  int width = c->layout.width;
  if (arrangement == MF_PACKED) {
    mf_line(r, "const bool is_real = row < rows%s;", is_in_step);
    mf_render_digits(c, 0, r->kernel->kept_axes, mf_phrase_of("mf_least(row, rows - %d)", width).text);
    mf_line(r, "i%d += g %% %d;", mf_vector_axis(r->kernel), width);
  } else {
    mf_line(r, "const mf_index at = row + g %% %d * slots;", width);
    mf_line(r, "const bool is_real = at < rows%s;", is_in_step);
    mf_render_digits(c, 0, r->kernel->kept_axes, "mf_least(at, rows - 1)");
  }
}

static void place_across_columns(mf_cuda_renderer *c, mf_arrangement arrangement) {
  place_column(c, arrangement, "");
}

static void place_in_columns(mf_cuda_renderer *c, mf_arrangement arrangement) {
  place_column(c, arrangement, " && g < count");
  mf_render_digits(c, c->r.kernel->kept_axes, c->r.kernel->reduced_axes,
                   mf_phrase_of("mf_least(first + g / %d * lanes, steps - 1)", c->layout.width).text);
}

static void place_row(mf_cuda_renderer *c, mf_arrangement arrangement) {
  (void)arrangement;
  mf_line(&c->r, "const bool is_real = true;");
}

/* ---- Values held between sweeps ---- */

static void render_holding(mf_cuda_renderer *c, const mf_instr_set *set, const char *function) {
  for (int i = 0; i < c->layout.held_count; i++) {
    const mf_held_value *value = &c->layout.held[i];
    if (set->has[value->id])
      mf_line(&c->r, "%s(own_words + ((int)turn * %d + %d) * threads, threads, h%d);", function,
              c->layout.held_words, value->word, value->id);
  }
}

/* Brings into scope what earlier sweeps hold for this one. Turns that did not fit compute it again. */
static void render_recall(mf_cuda_renderer *c, const mf_instr_set *roots, int pass) {
  const mf_scope outside = c->scope;
  mf_instr_set needed = *roots, recalled = {{false}};
  const mf_held_value *held = c->layout.held, *end = held + c->layout.held_count;
  for (const mf_held_value *value = held; value < end; value++)
    if (value->first < pass && pass <= value->last) c->scope.known[value->id] = (uint8_t)c->layout.group;
  mf_add_operands(c, &needed);
  bool recalls = false;
  for (const mf_held_value *value = held; value < end; value++)
    recalls |= recalled.has[value->id] = needed.has[value->id] && c->scope.known[value->id];
  c->scope = outside;
  if (!recalls) return;

  mf_declare_arrays(c, &recalled, c->layout.group);
  mf_line(&c->r, "if (turn < (mf_index)launch.held) {");
  render_holding(c, &recalled, "mf_recall");
  mf_line(&c->r, "} else {");
  mf_render_group(c, &recalled, c->layout.group, place_in_row);
  mf_line(&c->r, "}");
}

/* ---- Sweeps ---- */

static void render_row_turn(mf_cuda_renderer *c, mf_instr_set *roots, int pass) {
  mf_renderer *r = &c->r;
  int width = c->layout.width, group = c->layout.group;
  mf_line(r, "const bool is_packed = turn < (mf_index)launch.packed;");
  mf_line(r, "const int pack_bits = is_packed ? %d : 0;", __builtin_ctz((unsigned)width));
  mf_line(r, "const mf_index first = turn * lanes * %d + (lane << pack_bits);", group);
  mf_line(r, "if (first >= end%s) break;",
          c->layout.cell_bytes ? " && launch.arrangement == MF_STRIPED" : "");
  mf_line(r, "const int count = mf_count_below(steps, first, launch.lane_bits + pack_bits, %d) << pack_bits;",
          group);
  render_recall(c, roots, pass);

  mf_instr_set kept = {{false}};
  bool keeps = false;
  for (int i = 0; i < c->layout.held_count; i++) {
    const mf_held_value *value = &c->layout.held[i];
    if (value->first == pass) keeps = kept.has[value->id] = roots->has[value->id] = true;
  }
  mf_declare_arrays(c, &kept, group);
  mf_render_group(c, roots, group, place_in_row);
  if (!keeps) return;
  mf_line(r, "if (turn < (mf_index)launch.held) {");
  render_holding(c, &kept, "mf_hold");
  mf_line(r, "}");
}

static void render_column_turn(mf_cuda_renderer *c, const mf_instr_set *roots) {
  mf_renderer *r = &c->r;
  int terms = c->layout.group / c->layout.width;
  mf_line(r, "const mf_index first = turn * lanes * %d + lane;", terms);
  mf_line(r, "if (first >= end) break;");
  mf_line(r, "const int count = mf_count_below(steps, first, launch.lane_bits, %d) * %d;", terms,
          c->layout.width);
  mf_render_group(c, roots, c->layout.group, place_in_columns);
}

/* Computes the values of each column that the loop uses and does not change. */
static void render_column_invariants(mf_cuda_renderer *c, const mf_instr_set *roots) {
  const mf_kernel *kernel = c->r.kernel;
  const mf_instr *instr;
  mf_instr_set needed = *roots, wanted = {{false}};
  mf_add_operands(c, &needed);
  MF_EACH_INSTR(&c->r, id, instr) {
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    for (int i = 0; i < 3 && needed.has[id] && (roots->has[id] || (instr->flags & MF_IN_LOOP)); i++)
      if (operands[i] != MF_NO_VALUE && !c->scope.known[operands[i]])
        wanted.has[operands[i]] = !(kernel->instrs[operands[i]].flags & (MF_IN_LOOP | MF_IS_INDEX));
  }
  mf_declare_arrays(c, &wanted, c->layout.width);
  mf_line(&c->r, "{");
  mf_render_group(c, &wanted, c->layout.width, place_across_columns);
  mf_line(&c->r, "}");
}

/* Every thread of a block takes part, with or without a result, to meet the barriers. */
static void render_total(mf_cuda_renderer *c, int id, int results) {
  mf_renderer *r = &c->r;
  const mf_instr *instr = &r->kernel->instrs[id];
  const char *type = mf_value_type(mf_total_dtype(instr));
  mf_phrase combine = mf_spelling(instr->op, mf_total_dtype(instr));
  bool has_chunks = r->kernel->passes == 1;
  mf_line(r, "%s h%d[%d];", mf_value_type(instr->dtype), id, results);
  mf_line(r, "#pragma unroll");
  mf_line(r, "for (int g = 0; g < %d; g++) {", results);
  mf_line(r, "%s total = own%d[g];", type, id);
  if (has_chunks) {
    mf_line(r, "const mf_index at = row%s;", is_by_rows(c) ? "" : " + g * (is_packed ? 1 : slots)");
    mf_line(r, "#pragma unroll 4");
    mf_line(r, "for (mf_index chunk = lane; chunk < (at < rows ? finished : 0); chunk += lanes)");
    mf_line(r, "  total = %s(total, %s);", combine.text, mf_partial(r, instr, "chunk * rows + at").text);
  }
  mf_line(r, "total = mf_across_%c(total, scratch, [](%s a, %s b) { return %s(a, b); });",
          is_by_rows(c) ? 'x' : 'y', type, type, combine.text);
  if (has_chunks)
    mf_line(r, "if (is_chunk && lane == 0 && at < rows) %s = total;",
            mf_partial(r, instr, "(mf_index)blockIdx.y * rows + at").text);
  mf_line(r, "h%d[g] = (%s)total;", id, mf_value_type(instr->dtype));
  mf_line(r, "}");
  if (is_by_rows(c)) mf_render_value(r, id, mf_phrase_of("h%d[0]", id).text);
  c->scope.known[id] = is_by_rows(c) ? MF_KNOWN_ONCE : (uint8_t)results;
}

static void render_sweep(mf_cuda_renderer *c, int pass) {
  mf_renderer *r = &c->r;
  const mf_instr *instr;
  int results = is_by_rows(c) ? 1 : c->layout.width;
  mf_instr_set roots;
  mf_find_roots(c, pass, &roots);
  mf_render_invariants(c, &roots, is_by_rows(c) ? reduced_mask(r->kernel) : ~0U);
  if (!is_by_rows(c)) render_column_invariants(c, &roots);
  MF_EACH_INSTR(r, id, instr) {
    if (!roots.has[id] || instr->kind != MF_IR_REDUCE) continue;
    mf_line(r, "%s own%d[%d];", mf_value_type(instr->dtype), id, results);
    mf_line(r, "for (auto &own : own%d) own = %s;", id, mf_identity(instr->op, instr->dtype).text);
  }

  const mf_scope outside = c->scope;
  mf_line(r, "#pragma unroll 1");
  mf_line(r, "for (mf_index turn = from; turn < from + (mf_index)launch.span; turn++) {");
  if (is_by_rows(c))
    render_row_turn(c, &roots, pass);
  else
    render_column_turn(c, &roots);
  mf_line(r, "}");
  c->scope = outside;
  MF_EACH_INSTR(r, id, instr) if (roots.has[id] && instr->kind == MF_IR_REDUCE) render_total(c, id, results);
}

/* ---- Kernels ---- */

/* `row` is the thread's first result, which may lie past the last. */
static void render_start(mf_cuda_renderer *c) {
  mf_renderer *r = &c->r;
  char along = is_by_rows(c) ? 'x' : 'y', across = is_by_rows(c) ? 'y' : 'x';
  mf_line(r, "__shared__ mf_u64 scratch[%s];", is_by_rows(c) ? "MF_WARP" : "MF_THREADS");
  mf_line(r, "const mf_index lane = (mf_index)threadIdx.%c, lanes = (mf_index)blockDim.%c;", along, along);
  mf_line(r, "const mf_index slot = (mf_index)threadIdx.%c, slots = (mf_index)blockDim.%c;", across, across);
  if (is_by_rows(c)) {
    mf_line(r, "const mf_index row = (mf_index)blockIdx.x * slots + slot;");
    mf_render_digits(c, 0, r->kernel->kept_axes, "mf_least(row, rows - 1)");
  } else {
    mf_line(r, "const bool is_packed = launch.packed;");
    mf_line(r, "const mf_index row = (mf_index)blockIdx.x * slots * %d + slot * (is_packed ? %d : 1);",
            c->layout.width, c->layout.width);
  }
  mf_line(r, "const mf_index steps = (mf_index)launch.steps, end = row < rows ? steps : 0;");
  mf_line(r, "const mf_index from = %s;",
          r->kernel->passes == 1 ? "(mf_index)blockIdx.y * (mf_index)launch.span" : "0");
  mf_line(r, "const mf_index finished = launch.is_finishing ? launch.chunks : 0;");
  mf_line(r, "const bool is_chunk = launch.chunks > 1 && !launch.is_finishing;");
  if (!mf_has_dynamic_memory(r->kernel, &c->layout)) return;
  mf_line(r, "extern __shared__ uint4 held_words[];");
  mf_line(r, "const int threads = (int)(lanes * slots);");
  mf_line(r, "uint4 *const own_words = held_words + (int)(slot * lanes + lane);");
  mf_line(r, "uint4 *const cells = held_words + (int)launch.held * %d * threads;", c->layout.held_words);
}

void mf_render_cuda_reduction(mf_cuda_renderer *c) {
  mf_renderer *r = &c->r;
  render_start(c);
  for (int pass = 0; pass < r->kernel->passes; pass++) render_sweep(c, pass);
  mf_instr_set stores;
  mf_find_roots(c, MF_AFTER_SWEEPS, &stores);
  mf_line(r, "if (lane > 0 || row >= rows || is_chunk) return;");
  mf_render_invariants(c, &stores, is_by_rows(c) ? 0 : ~0U);
  if (is_by_rows(c)) {
    c->layout.can_pack = false; /* nothing that is left moves along the row */
    c->layout.cell_bytes = 0;
    mf_render_group(c, &stores, 1, place_row);
  } else {
    mf_render_group(c, &stores, c->layout.width, place_across_columns);
  }
}
