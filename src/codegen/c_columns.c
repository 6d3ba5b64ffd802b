/* The loops of a column kernel in C. A task takes `width` columns from `first`, and goes down their rows. */
#include <string.h>

#include "codegen/c_loops.h"

static void sweep_columns(mf_c_renderer *c, const char *first_cell) {
  mf_renderer *r = &c->text;
  mf_line(r, "for (mf_index column = 0; column < width;) {");
  mf_line(r, "mf_index i%d = first + column, run = width - column;", mf_vector_axis(r->kernel));
  if (first_cell) mf_line(r, "const mf_index cell = %s + column;", first_cell);
  mf_c_render_run(c);
  mf_line(r, "column += run;");
  mf_line(r, "}");
}

/* Adds to the marks all that the marked instructions need, short of arguments and reductions. */
static void mark_operands(mf_renderer *r) {
  for (int id = r->kernel->instr_count - 1; id >= 0; id--) {
    const mf_instr *instr = &r->kernel->instrs[id];
    if (instr->kind == MF_IR_REDUCE || mf_is_argument(instr)) r->needed[id] = false;
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    for (int i = 0; i < 3 && r->needed[id]; i++)
      if (operands[i] != MF_NO_VALUE) r->needed[operands[i]] = true;
  }
}

static void fill_column_values(mf_c_renderer *c, int pass) {
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  bool any = false;
  mf_mark_needed(r, pass);
  MF_EACH_INSTR(r, id, instr) {
    r->needed[id] &= (instr->flags & (MF_IS_KEPT | MF_IN_LOOP)) == MF_IS_KEPT && !c->is_held[id];
    any |= r->needed[id];
  }
  mark_operands(r);
  if (any) sweep_columns(c, NULL);
}

/* Whether a staged load is the same at every position of the outer kept axes. */
static bool is_shared(const mf_kernel *kernel, const mf_instr *load) {
  bool is_used[MF_MAX_INSTRS] = {false};
  is_used[load->b] = true;
  for (int id = load->b; id >= 0; id--) {
    const mf_instr *instr = &kernel->instrs[id];
    if (is_used[id] && instr->kind == MF_IR_AXIS && instr->immediate < kernel->kept_axes - 1) return false;
    const int16_t operands[] = {instr->a, instr->b, instr->c};
    for (int i = 0; i < 3 && is_used[id]; i++)
      if (operands[i] != MF_NO_VALUE) is_used[operands[i]] = true;
  }
  return true;
}

/* Tasks then take one set of columns at every outer position before the next set, and keep the tiles. */
static bool shares_tiles(const mf_kernel *kernel) {
  for (const mf_instr *instr = kernel->instrs; instr < kernel->instrs + kernel->instr_count; instr++)
    if ((instr->flags & MF_IS_STAGED) && (instr->kind == MF_IR_STORE || !is_shared(kernel, instr)))
      return false;
  return kernel->tile_bytes && kernel->kept_axes > 1;
}

/* Moves the tiles of the pass's loads or stores. A kernel with several passes has only one block of rows, so
 * it loads each tile once. */
static void move_tiles(mf_c_renderer *c, int pass, mf_instr_kind kind) {
  mf_renderer *r = &c->text;
  const mf_instr *instr, *index;
  MF_EACH_INSTR(r, id, instr) {
    if (instr->kind != kind || !(instr->flags & MF_IS_STAGED) || c->is_held[id]) continue;
    mf_mark_needed(r, pass);
    if (!r->needed[id]) continue;
    c->is_held[id] = true;
    memset(r->needed, 0, sizeof r->needed);
    r->needed[instr->b] = true;
    mark_operands(r);
    mf_line(r, "{");
    mf_line(r, "const mf_index i%d = first, i%d = top;", r->kernel->kept_axes - 1, r->kernel->kept_axes);
    MF_EACH_INSTR(r, part, index) if (r->needed[part]) mf_c_render_instr(c, part);
    mf_line(r, "mf_follow(&track%d, v%d + v%d + %d);", id, instr->a, instr->b, instr->immediate);
    if (kind == MF_IR_LOAD && is_shared(r->kernel, instr))
      mf_line(r, "if (track%d.gap || length > MF_TILE_ROWS)", id);
    mf_line(r, "mf_%s_tile_%d(held%d, pitch, &track%d, %s, rows, width);",
            kind == MF_IR_LOAD ? "load" : "store", (int)mf_dtype_size(instr->dtype), id, id,
            mf_operand(r, instr->b, r->kernel->instrs[instr->b].slope).text);
    mf_line(r, "}");
  }
}

static void add_subtotals(mf_renderer *r, const char *rows_done) {
  const mf_instr *instr;
  MF_EACH_REDUCTION(r, id, instr) {
    if (!mf_c_has_subtotals(r->kernel, instr)) continue;
    mf_line(
        r, "if ((%s) %% MF_SUBTOTAL_TERMS == 0 || %s == count) MF_ADD_SUBTOTALS(total%d, subtotal%d, width);",
        rows_done, rows_done, id, id);
  }
}

static void render_tiled_pass(mf_c_renderer *c, int pass) {
  mf_renderer *r = &c->text;
  mf_line(r, "for (mf_index top = from; top < from + count; top += MF_TILE_ROWS) {");
  mf_line(r, "const mf_index rows = mf_least(MF_TILE_ROWS, from + count - top);");
  move_tiles(c, pass, MF_IR_LOAD);
  mf_line(r, "for (mf_index row = 0; row < rows; row++) {");
  mf_line(r, "const mf_index i%d = top + row;", r->kernel->kept_axes);
  mf_mark_needed(r, pass);
  mf_c_fetch_tiles(c);
  sweep_columns(c, "row * pitch");
  add_subtotals(r, "top - from + row + 1");
  mf_line(r, "}");
  move_tiles(c, pass, MF_IR_STORE);
  mf_line(r, "}");
}

static void render_plain_pass(mf_c_renderer *c, int pass) {
  mf_renderer *r = &c->text;
  const mf_kernel *kernel = r->kernel;
  mf_line(r, "{");
  mf_render_positions(r, kernel->kept_axes, kernel->reduced_axes, "from");
  mf_line(r, "for (mf_index left = count; left > 0; left--) {");
  mf_mark_needed(r, pass);
  sweep_columns(c, NULL);
  add_subtotals(r, "count - left + 1");
  mf_c_advance(r, kernel->kept_axes, kernel->kept_axes + kernel->reduced_axes - 1, "1");
  mf_line(r, "}");
  mf_line(r, "}");
}

static void declare_tiles(mf_renderer *r) {
  const mf_kernel *kernel = r->kernel;
  if (kernel->tile_bytes)
    mf_line(r, "const mf_index tile = mf_tile_columns(n%d, %d, %d), pitch = tile + MF_TILE_PADDING;",
            kernel->kept_axes, kernel->tile_bytes, kernel->kept_axes);
  else
    mf_line(r, "const mf_index tile = %d;", mf_c_most_columns(kernel));
  mf_line(r, "const mf_index tiles = mf_parts_of(n%d, tile);", mf_vector_axis(kernel));
  mf_c_declare_held(r, mf_phrase_of("mf_tile_rows(n%d) * pitch", kernel->kept_axes).text);
}

static void start_totals(mf_renderer *r) {
  const mf_instr *instr;
  MF_EACH_REDUCTION(r, id, instr) {
    for (int is_subtotal = 0; is_subtotal <= mf_c_has_subtotals(r->kernel, instr); is_subtotal++) {
      mf_dtype dtype = is_subtotal ? instr->dtype : mf_total_dtype(instr);
      const char *name = is_subtotal ? "subtotal" : "total";
      mf_line(r, "%s %s%d[%d] __attribute__((aligned(64)));", mf_value_type(dtype), name, id,
              mf_c_most_columns(r->kernel));
      mf_line(r, "MF_EACH_COLUMN(width) %s%d[k] = %s;", name, id, mf_identity(instr->op, dtype).text);
    }
  }
}

void mf_c_render_columns(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const mf_kernel *kernel = r->kernel;
  int axis = mf_vector_axis(kernel);
  declare_tiles(r);
  mf_c_open_tasks(r, "1");
  if (shares_tiles(kernel))
    mf_line(r, "const mf_index outer = item %% (%s), first = item / (%s) * tile;", mf_volume(0, axis).text,
            mf_volume(0, axis).text);
  else
    mf_line(r, "const mf_index outer = item / tiles, first = item %% tiles * tile;");
  mf_line(r, "const mf_index width = mf_least(tile, n%d - first);", axis);
  mf_render_positions(r, 0, axis, "outer");
  for (int pass = 0; pass < kernel->passes; pass++) {
    mf_mark_needed(r, c->pass = pass);
    start_totals(r);
    fill_column_values(c, pass);
    (kernel->tile_bytes ? render_tiled_pass : render_plain_pass)(c, pass);
  }
  if (kernel->passes == 1)
    mf_c_exchange_partials(r, "for (mf_index k = 0; k < width; k++) ",
                           mf_phrase_of("outer * n%d + first + k", axis).text, "[k]");
  mf_mark_needed(r, MF_AFTER_SWEEPS);
  sweep_columns(c, NULL);
  mf_line(r, "}");
}
