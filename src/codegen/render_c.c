/* The C renderer: a whole kernel, and the loops of maps and row reductions. */
#include "codegen/render_c.h"

#include "codegen/c_loops.h"

/* Visits `count` row-major positions from `from`, on axes first..last,
 * of which the last is the vector axis. */
static void render_sweep(mf_c_renderer *c, int first, int last, const char *from, const char *count) {
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  bool in_blocks = false;
  MF_EACH_REDUCTION(r, id, instr) in_blocks = true;
  mf_render_positions(r, first, last - first + 1, from);
  mf_line(r, "for (mf_index left = %s%s; left > 0;) {", count, in_blocks ? ", filled = 0" : "");
  mf_line(r, "mf_index run = mf_least(left, n%d - i%d);", last, last);
  if (in_blocks) mf_line(r, "run = mf_least(run, MF_BLOCK - filled);");
  if (r->kernel->passes > 1) mf_line(r, "const mf_index cell = count - left;");
  mf_c_render_run(c);
  mf_line(r, "left -= run;");
  mf_c_advance(r, first, last, "run");
  if (in_blocks) {
    mf_line(r, "if ((filled += run) < MF_BLOCK && left > 0) continue;");
    MF_EACH_REDUCTION(r, id, instr) {
      mf_line(r, "total%d = %s(total%d, reduce%d(terms%d, filled));", id,
              mf_spelling(instr->op, mf_total_dtype(instr)).text, id, id, id);
    }
    mf_line(r, "filled = 0;");
  }
  mf_line(r, "}");
}

static void render_rows(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const mf_kernel *kernel = r->kernel;
  const mf_instr *instr;
  mf_c_declare_held(r, mf_phrase_of("%s + 1", mf_volume(kernel->kept_axes, kernel->reduced_axes).text).text);
  mf_c_open_tasks(r, "MF_BLOCK");
  mf_render_positions(r, 0, kernel->kept_axes, "item");
  for (int pass = 0; pass < kernel->passes; pass++) {
    mf_mark_needed(r, c->pass = pass);
    MF_EACH_REDUCTION(r, id, instr) {
      mf_dtype total = mf_total_dtype(instr);
      mf_line(r, "%s total%d = %s;", mf_value_type(total), id, mf_identity(instr->op, total).text);
    }
    mf_line(r, "{");
    MF_EACH_REDUCTION(r, id, instr) {
      mf_line(r, "%s terms%d[MF_BLOCK + MF_LANES] __attribute__((aligned(64)));", mf_value_type(instr->dtype),
              id);
    }
    render_sweep(c, kernel->kept_axes, mf_vector_axis(kernel), "from", "count");
    mf_line(r, "}");
    if (kernel->passes == 1) mf_c_exchange_partials(r, "", "item", "");
    MF_EACH_REDUCTION(r, id, instr) {
      mf_render_value(r, id, mf_phrase_of("(%s)total%d", mf_value_type(instr->dtype), id).text);
    }
  }
  mf_mark_needed(r, MF_AFTER_SWEEPS);
  MF_EACH_INSTR(r, id, instr) if (r->needed[id]) mf_c_render_instr(c, id);
  mf_line(r, "}");
}

static void render_argument(mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  mf_dtype dtype = mf_working_dtype(instr->dtype);
  int word = instr->immediate;
  if (instr->kind == MF_IR_BUFFER) {
    mf_phrase type = mf_phrase_of("%s%s *", instr->op ? "" : "const ", mf_storage_type(instr->dtype));
    mf_line(r, "%sconst v%d = (%s)w[%d];", type.text, id, type.text, word);
  } else if (instr->kind == MF_IR_SCALAR && mf_is_float(dtype)) {
    mf_render_value(r, id, mf_phrase_of("mf_from_bits_%s(w[%d])", mf_dtype_name(dtype), word).text);
  } else if (instr->kind == MF_IR_SCALAR || instr->kind == MF_IR_SIZE) {
    mf_render_value(r, id, mf_phrase_of("(%s)w[%d]", mf_value_type(dtype), word).text);
  }
}

char *mf_render_c(const mf_kernel *kernel, mf_error *error) {
  mf_c_renderer c = {.text = {.kernel = kernel, .target = MF_TARGET_CPU}};
  mf_renderer *r = &c.text;
  const mf_instr *instr;
  mf_render_prelude(r);
  if (kernel->tile_bytes) mf_render_file(r, "cpu_tiles.h");
  if (mf_c_has_streams(kernel)) mf_render_file(r, "cpu_streams.h");
  MF_EACH_INSTR(r, id, instr) {
    if (instr->kind != MF_IR_REDUCE || kernel->form != MF_FORM_ROWS) continue;
    mf_line(r, "MF_BLOCK_REDUCTION(reduce%d, %s, %s, %s)", id, mf_value_type(instr->dtype),
            mf_spelling(instr->op, instr->dtype).text, mf_identity(instr->op, instr->dtype).text);
  }
  mf_line(r, "void " MF_KERNEL_ENTRY "(const mf_u64 *w, mf_index begin, mf_index end) {");
  for (int axis = 0; axis < kernel->kept_axes + kernel->reduced_axes; axis++)
    mf_line(r, "const mf_index n%d = (mf_index)w[%d];", axis, axis);
  MF_EACH_INSTR(r, id, instr) render_argument(r, id);
  mf_c_open_runs(&c);
  mf_c_declare_tracks(&c);
  if (kernel->form == MF_FORM_MAP) {
    mf_mark_needed(r, MF_AFTER_SWEEPS);
    render_sweep(&c, 0, kernel->kept_axes - 1, "begin", "end - begin");
  } else {
    (kernel->form == MF_FORM_ROWS ? render_rows : mf_c_render_columns)(&c);
  }
  mf_c_close_runs(&c);
  mf_line(r, "}");
  return mf_text_finish(&r->text, error);
}
