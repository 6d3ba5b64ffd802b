/* The C renderer. A sweep along the vector axis is cut into runs at the breakpoints of its indices. Within a
 * run every access is a pointer and a stride, so the one loop body vectorises with no division or branch,
 * for the interior of a stencil and its border alike. */
#include "codegen/render_c.h"

#include <stdlib.h>

#include "codegen/render.h"
#include "core/integers.h"

void mf_c_divide_work(const mf_kernel *kernel, const uint64_t *words, mf_c_tasks *tasks) {
  enum { ENOUGH_TASKS = 64, CHUNK_POSITIONS = 1 << 15, MIN_CHUNK_LENGTH = 64, MAX_TASKS = 1024 };
  int64_t rows = mf_extent_product(words, 0, kernel->kept_axes), count = rows, width = 1, chunks = 1;
  int64_t length = mf_extent_product(words, kernel->kept_axes, kernel->reduced_axes);
  if (kernel->form == MF_FORM_COLUMNS) {
    int64_t columns = (int64_t)words[kernel->kept_axes - 1];
    width = mf_smaller(columns, mf_c_tile_width(kernel));
    count = rows / columns * mf_divide_up(columns, width);
  }
  if (kernel->passes == 1 && kernel->reductions > 0 && count < ENOUGH_TASKS) {
    int64_t most = (kernel->form == MF_FORM_ROWS ? MAX_TASKS : ENOUGH_TASKS) / count;
    chunks = mf_larger(1, mf_smaller(most, length / mf_larger(CHUNK_POSITIONS / width, MIN_CHUNK_LENGTH)));
  }
  *tasks = (mf_c_tasks){count * chunks, length / chunks * width, chunks,
                        chunks > 1 ? (size_t)(rows * chunks) * kernel->reductions * sizeof(uint64_t) : 0};
}

/* ---- One run ---- */

static void limit_run(mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  if (instr->kind < MF_IR_QUOTIENT || instr->kind > MF_IR_INSIDE) return;
  const mf_instr *operand = &r->kernel->instrs[instr->a];
  if (operand->motion != MF_LINEAR) return;
  mf_phrase size = mf_operand(r, id, instr->b), start = mf_phrase_of("v%d", instr->a);
  const char *function = instr->kind == MF_IR_INSIDE  ? "inside"
                         : instr->kind >= MF_IR_CLAMP ? "edge"
                                                      : "within";
  if (instr->kind == MF_IR_QUOTIENT) start = mf_phrase_of("mf_wrap(v%d, %s)", instr->a, size.text);
  if (instr->kind == MF_IR_WRAP || instr->kind == MF_IR_WRAP_ONCE) start = mf_phrase_of("v%d", id);
  mf_line(r, "run = mf_least(run, mf_run_%s(%s, %s, %s));", function, start.text, size.text,
          mf_operand(r, id, operand->slope).text);
}

static bool uses_pointer(const mf_renderer *r, const mf_instr *instr) {
  const mf_instr *instrs = r->kernel->instrs;
  if ((instr->kind != MF_IR_LOAD && instr->kind != MF_IR_STORE) || instrs[instr->b].motion != MF_LINEAR)
    return false;
  return instr->kind == MF_IR_STORE || instr->c == MF_NO_VALUE || instrs[instr->c].motion != MF_VARYING;
}

/* Accesses that differ only in their lanes share a pointer, which lets the compiler interleave them. */
static int pointer_owner(const mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id], *other;
  MF_EACH_INSTR(r, earlier, other) {
    if (r->needed[earlier] && other->kind == instr->kind && other->a == instr->a && other->b == instr->b &&
        (instr->kind == MF_IR_STORE || other->c == instr->c))
      return earlier;
  }
  return id;
}

static void declare_pointer(mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  int slope = r->kernel->instrs[instr->b].slope;
  const char *type = mf_storage_type(instr->dtype);
  mf_phrase stride = mf_operand(r, slope, slope);
  if (instr->kind == MF_IR_STORE || instr->c == MF_NO_VALUE) {
    mf_line(r, "%s%s *const p%d = v%d + v%d;", instr->kind == MF_IR_LOAD ? "const " : "", type, id, instr->a,
            instr->b);
  } else {
    mf_line(r, "const %s *const p%d = v%d ? v%d + v%d : MF_ZEROS(%s);", type, id, instr->c, instr->a,
            instr->b, type);
    if (r->kernel->instrs[slope].kind == MF_IR_FIXED)
      mf_line(r, "if (!v%d) run = mf_least(run, MF_ZEROS_REACH / %d);", instr->c,
              abs(r->kernel->instrs[slope].immediate));
    else
      stride = mf_phrase_of("v%d ? v%d : 0", instr->c, slope);
  }
  mf_line(r, "const mf_index stride%d = %s;", id, stride.text);
}

static mf_phrase element(const mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  if (!uses_pointer(r, instr)) return mf_element_at(r, id);
  int owner = pointer_owner(r, id);
  return mf_phrase_of("p%d[k * stride%d + %d]", owner, owner, instr->immediate);
}

static void render_instr(mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  if (instr->kind == MF_IR_STORE) {
    mf_phrase target = element(r, id), value = mf_operand(r, id, instr->c);
    if (instr->op)
      value = mf_phrase_of("%s(%s, %s)", mf_spelling(instr->op, instr->dtype).text, target.text, value.text);
    mf_line(r, "%s = %s;", target.text, mf_stored(instr->dtype, value.text).text);
  } else if (instr->kind == MF_IR_REDUCE && r->kernel->form == MF_FORM_ROWS) {
    mf_line(r, "terms%d[filled + k] = %s;", id, mf_operand(r, id, instr->a).text);
  } else if (instr->kind == MF_IR_REDUCE) {
    mf_line(r, "total%d[column + k] = %s(total%d[column + k], %s);", id,
            mf_spelling(instr->op, mf_total_dtype(instr)).text, id, mf_operand(r, id, instr->a).text);
  } else {
    mf_render_value(r, id, uses_pointer(r, instr) ? mf_loaded(instr->dtype, element(r, id).text).text : NULL);
  }
}

/* Shortens `run` to the next breakpoint, and computes that many positions. */
static void render_run(mf_renderer *r) {
  const mf_instr *instr;
  MF_EACH_INSTR(r, id, instr) {
    if (!r->needed[id]) continue;
    if (!mf_is_in_vector_loop(r, id)) {
      render_instr(r, id);
      limit_run(r, id);
    } else if (uses_pointer(r, instr) && pointer_owner(r, id) == id) {
      declare_pointer(r, id);
    }
  }
  if (!r->kernel->scatters) mf_line(r, "#pragma omp simd");
  mf_line(r, "for (mf_index k = 0; k < run; k++) {");
  /* Stores come last, so that the compiler need not keep loads behind them. */
  for (int stores = 0; stores < 2; stores++) {
    MF_EACH_INSTR(r, id, instr) {
      bool is_store = instr->kind == MF_IR_STORE || instr->kind == MF_IR_REDUCE;
      if (r->needed[id] && mf_is_in_vector_loop(r, id) && is_store == stores) render_instr(r, id);
    }
  }
  mf_line(r, "}");
}

/* ---- Loops ---- */

static void advance(mf_renderer *r, int first, int last, const char *step) {
  mf_line(r, "i%d += %s;", last, step);
  for (int axis = last; axis > first; axis--)
    mf_line(r, "if (i%d == n%d) i%d = 0, i%d++;", axis, axis, axis, axis - 1);
}

/* Visits `count` row-major positions from `from`, on axes first..last, of which the last is the vector axis.
 */
static void render_sweep(mf_renderer *r, int first, int last, const char *from, const char *count) {
  const mf_instr *instr;
  bool in_blocks = false;
  MF_EACH_REDUCTION(r, id, instr) in_blocks = true;
  mf_render_positions(r, first, last - first + 1, from);
  mf_line(r, "for (mf_index left = %s%s; left > 0;) {", count, in_blocks ? ", filled = 0" : "");
  mf_line(r, "mf_index run = mf_least(left, n%d - i%d);", last, last);
  if (in_blocks) mf_line(r, "run = mf_least(run, MF_BLOCK - filled);");
  render_run(r);
  mf_line(r, "left -= run;");
  advance(r, first, last, "run");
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

/* Opens the loop over tasks, each of which is one chunk of one `item`. */
static void open_tasks(mf_renderer *r, const char *granule) {
  const mf_kernel *kernel = r->kernel;
  int launch = kernel->word_count;
  mf_line(r, "mf_u64 *const partials = (mf_u64 *)w[%d];", launch + MF_WORD_PARTIALS);
  mf_line(r, "const mf_index chunks = (mf_index)w[%d], finishing = (mf_index)w[%d];", launch + MF_WORD_CHUNKS,
          launch + MF_WORD_FINISHING);
  mf_line(r, "const mf_index length = %s;", mf_volume(kernel->kept_axes, kernel->reduced_axes).text);
  mf_line(r, "const mf_index span = mf_parts_of(length, chunks * %s) * %s;", granule, granule);
  mf_line(r, "for (mf_index task = begin; task < end; task++) {");
  mf_line(r, "const mf_index is_chunk = chunks > 1 && !finishing, item = is_chunk ? task / chunks : task;");
  mf_line(r, "const mf_index chunk = is_chunk ? task %% chunks : 0, from = chunk * span;");
  mf_line(r, "const mf_index count = finishing ? 0 : mf_least(span, length - from);");
}

/* A chunk leaves its totals among the partial results and ends; a finishing task takes them in order. */
static void exchange_partials(mf_renderer *r, const char *each_column, const char *row,
                              const char *subscript) {
  const mf_instr *instr;
  mf_phrase own = mf_phrase_of("(%s) * chunks + chunk", row), each = mf_phrase_of("(%s) * chunks + c", row);
  mf_line(r, "if (is_chunk) {");
  MF_EACH_REDUCTION(r, id, instr) {
    mf_line(r, "%s%s = total%d%s;", each_column, mf_partial(r, instr, own.text).text, id, subscript);
  }
  mf_line(r, "continue;");
  mf_line(r, "}");
  mf_line(r, "for (mf_index c = 0; finishing && c < chunks; c++) {");
  MF_EACH_REDUCTION(r, id, instr) {
    mf_line(r, "%stotal%d%s = %s(total%d%s, %s);", each_column, id, subscript,
            mf_spelling(instr->op, mf_total_dtype(instr)).text, id, subscript,
            mf_partial(r, instr, each.text).text);
  }
  mf_line(r, "}");
}

static void render_rows(mf_renderer *r) {
  const mf_kernel *kernel = r->kernel;
  const mf_instr *instr;
  open_tasks(r, "MF_BLOCK");
  mf_render_positions(r, 0, kernel->kept_axes, "item");
  for (int pass = 0; pass < kernel->passes; pass++) {
    mf_mark_needed(r, pass);
    MF_EACH_REDUCTION(r, id, instr) {
      mf_dtype total = mf_total_dtype(instr);
      mf_line(r, "%s total%d = %s;", mf_value_type(total), id, mf_identity(instr->op, total).text);
    }
    mf_line(r, "{");
    MF_EACH_REDUCTION(r, id, instr) {
      mf_line(r, "%s terms%d[MF_BLOCK + MF_LANES] __attribute__((aligned(64)));", mf_value_type(instr->dtype),
              id);
    }
    render_sweep(r, kernel->kept_axes, mf_vector_axis(kernel), "from", "count");
    mf_line(r, "}");
    if (kernel->passes == 1) exchange_partials(r, "", "item", "");
    MF_EACH_REDUCTION(r, id, instr) {
      mf_render_value(r, id, mf_phrase_of("(%s)total%d", mf_value_type(instr->dtype), id).text);
    }
  }
  mf_mark_needed(r, MF_AFTER_SWEEPS);
  MF_EACH_INSTR(r, id, instr) if (r->needed[id]) render_instr(r, id);
  mf_line(r, "}");
}

static void render_tile_sweep(mf_renderer *r) {
  int axis = mf_vector_axis(r->kernel);
  mf_line(r, "for (mf_index column = 0; column < width;) {");
  mf_line(r, "mf_index i%d = first + column, run = width - column;", axis);
  render_run(r);
  mf_line(r, "column += run;");
  mf_line(r, "}");
}

static void render_columns(mf_renderer *r) {
  static const char each_column[] = "for (mf_index k = 0; k < width; k++) ";
  const mf_kernel *kernel = r->kernel;
  const mf_instr *instr;
  int axis = mf_vector_axis(kernel), tile = mf_c_tile_width(kernel);
  mf_line(r, "const mf_index tiles = mf_parts_of(n%d, %d);", axis, tile);
  open_tasks(r, "1");
  mf_line(r, "const mf_index first = item %% tiles * %d, width = mf_least(%d, n%d - first);", tile, tile,
          axis);
  mf_render_positions(r, 0, axis, "item / tiles");
  mf_mark_needed(r, 0);
  MF_EACH_REDUCTION(r, id, instr) {
    mf_dtype total = mf_total_dtype(instr);
    mf_line(r, "%s total%d[%d] __attribute__((aligned(64)));", mf_value_type(total), id, tile);
    mf_line(r, "%stotal%d[k] = %s;", each_column, id, mf_identity(instr->op, total).text);
  }
  mf_render_positions(r, kernel->kept_axes, kernel->reduced_axes, "from");
  mf_line(r, "for (mf_index left = count; left > 0; left--) {");
  render_tile_sweep(r);
  advance(r, kernel->kept_axes, kernel->kept_axes + kernel->reduced_axes - 1, "1");
  mf_line(r, "}");
  exchange_partials(r, each_column, mf_phrase_of("item / tiles * n%d + first + k", axis).text, "[k]");
  mf_mark_needed(r, MF_AFTER_SWEEPS);
  render_tile_sweep(r);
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
  mf_renderer renderer = {.kernel = kernel, .target = MF_TARGET_CPU}, *r = &renderer;
  const mf_instr *instr;
  mf_render_prelude(r);
  MF_EACH_INSTR(r, id, instr) {
    if (instr->kind != MF_IR_REDUCE || kernel->form != MF_FORM_ROWS) continue;
    mf_line(r, "MF_BLOCK_REDUCTION(reduce%d, %s, %s, %s)", id, mf_value_type(instr->dtype),
            mf_spelling(instr->op, instr->dtype).text, mf_identity(instr->op, instr->dtype).text);
  }
  mf_line(r, "void " MF_KERNEL_ENTRY "(const mf_u64 *w, mf_index begin, mf_index end) {");
  for (int axis = 0; axis < kernel->kept_axes + kernel->reduced_axes; axis++)
    mf_line(r, "const mf_index n%d = (mf_index)w[%d];", axis, axis);
  MF_EACH_INSTR(r, id, instr) render_argument(r, id);
  if (kernel->form == MF_FORM_MAP) {
    mf_mark_needed(r, MF_AFTER_SWEEPS);
    render_sweep(r, 0, kernel->kept_axes - 1, "begin", "end - begin");
  } else {
    (kernel->form == MF_FORM_ROWS ? render_rows : render_columns)(r);
  }
  mf_line(r, "}");
  return mf_text_finish(&r->text, error);
}
