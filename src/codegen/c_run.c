/* A sweep along the vector axis is cut into runs at the breakpoints of its indices. Within a run every access
 * is a pointer and a stride, so the one loop body vectorises with no division or branch, for the interior of
 * a stencil and its border alike. */
#include "codegen/c_run.h"

#include <stdlib.h>

enum { MOST_STREAMED_LANES = 8 };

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

static bool uses_pointer(const mf_kernel *kernel, const mf_instr *instr) {
  const mf_instr *instrs = kernel->instrs;
  if ((instr->kind != MF_IR_LOAD && instr->kind != MF_IR_STORE) || instrs[instr->b].motion != MF_LINEAR ||
      (instr->flags & MF_IS_STAGED))
    return false;
  return instr->kind == MF_IR_STORE || instr->c == MF_NO_VALUE || instrs[instr->c].motion != MF_VARYING;
}

/* Accesses that differ only in their lanes share a pointer, which lets the compiler interleave them. */
static int pointer_owner(const mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id], *other;
  MF_EACH_INSTR(r, earlier, other) {
    if (r->needed[earlier] && other->kind == instr->kind && other->a == instr->a && other->b == instr->b &&
        (instr->kind == MF_IR_STORE || other->c == instr->c) && !(other->flags & MF_IS_STAGED))
      return earlier;
  }
  return id;
}

/* ---- Streams ---- */

/* If the store is the first of those that together fill a stretch of memory,
 * their bytes for each position. */
static int streamed_bytes(const mf_kernel *kernel, const mf_instr *store) {
  if (!(store->flags & MF_IS_LARGE) || kernel->scatters || !uses_pointer(kernel, store)) return 0;
  const mf_instr *slope = &kernel->instrs[kernel->instrs[store->b].slope];
  if (slope->kind != MF_IR_FIXED || slope->immediate < 1 || slope->immediate > MOST_STREAMED_LANES) return 0;
  uint32_t lanes = 0;
  for (const mf_instr *other = kernel->instrs; other < kernel->instrs + kernel->instr_count; other++) {
    if (other->kind != MF_IR_STORE || other->a != store->a) continue;
    if (other < store || other->b != store->b || other->pass != store->pass || other->immediate < 0 ||
        other->immediate >= slope->immediate)
      return 0;
    lanes |= 1U << other->immediate;
  }
  return lanes == (1U << slope->immediate) - 1 ? slope->immediate * (int)mf_dtype_size(store->dtype) : 0;
}

#define EACH_STREAM(r, id, instr) MF_EACH_INSTR(r, id, instr) if (streamed_bytes((r)->kernel, instr))

bool mf_c_has_streams(const mf_kernel *kernel) {
  for (int id = 0; id < kernel->instr_count; id++)
    if (streamed_bytes(kernel, &kernel->instrs[id])) return true;
  return false;
}

/* Buffers are whole blocks, so two overlap only if they are the same. */
static void declare_in_place(mf_renderer *r) {
  const mf_instr *written, *other;
  mf_line(r, "int is_in_place = 0;");
  MF_EACH_INSTR(r, first, written) {
    MF_EACH_INSTR(r, second, other) {
      if (written->kind == MF_IR_BUFFER && written->op && other->kind == MF_IR_BUFFER && !other->op)
        mf_line(r, "is_in_place |= w[%d] == w[%d];", written->immediate, other->immediate);
    }
  }
}

void mf_c_open_runs(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const mf_kernel *kernel = r->kernel;
  const mf_instr *instr;
  declare_in_place(r);
  if (!mf_c_has_streams(kernel)) return;
  mf_line(r, "mf_index streamed = 0;");
  EACH_STREAM(r, id, instr) {
    int axes = kernel->kept_axes + (instr->flags & MF_IN_LOOP ? kernel->reduced_axes : 0);
    mf_line(r, "streamed += %s * %d;", mf_volume(0, axes).text, streamed_bytes(kernel, instr));
    mf_line(r, "mf_stream stream%d;", id);
    mf_line(r, "mf_stream_begin(&stream%d);", id);
  }
  mf_line(r, "const int streams = MF_IS_WORTH_STREAMING(streamed, n%d) && !is_in_place;",
          mf_vector_axis(kernel));
}

void mf_c_close_runs(mf_c_renderer *c) {
  const mf_instr *instr;
  EACH_STREAM(&c->text, id, instr) mf_line(&c->text, "if (streams) mf_stream_end(&stream%d);", id);
}

/* ---- One run ---- */

static void declare_pointer(mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  int slope = r->kernel->instrs[instr->b].slope;
  const char *type = mf_storage_type(instr->dtype);
  mf_phrase stride = mf_operand(r, slope, slope);
  int streamed = streamed_bytes(r->kernel, instr);
  if (streamed) {
    mf_line(r, "%s *const p%d = streams ? mf_stream_room(&stream%d, v%d + v%d) : v%d + v%d;", type, id, id,
            instr->a, instr->b, instr->a, instr->b);
    mf_line(r, "if (streams) run = mf_least(run, MF_STREAM_RUN / %d & -32);", streamed);
  } else if (instr->kind == MF_IR_STORE || instr->c == MF_NO_VALUE) {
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

mf_phrase mf_c_held_element(const mf_renderer *r, int id) {
  return mf_phrase_of("held%d[%s + k]", id, r->kernel->instrs[id].flags & MF_IN_LOOP ? "cell" : "column");
}

mf_phrase mf_c_element(const mf_renderer *r, int id) {
  const mf_instr *instr = &r->kernel->instrs[id];
  if (instr->flags & MF_IS_STAGED) return mf_c_held_element(r, id);
  if (!uses_pointer(r->kernel, instr)) return mf_element_at(r, id);
  int owner = pointer_owner(r, id);
  return mf_phrase_of("p%d[k * stride%d + %d]", owner, owner, instr->immediate);
}

bool mf_c_is_worth_a_trial(const mf_renderer *r, const mf_instr *instr) {
  return mf_has_shortcut(r, instr) && mf_is_float(instr->dtype);
}

static void add_to_column(mf_c_renderer *c, int id) {
  mf_renderer *r = &c->text;
  const mf_instr *instr = &r->kernel->instrs[id];
  bool is_subtotal = mf_c_has_subtotals(r->kernel, instr);
  mf_dtype dtype = is_subtotal ? instr->dtype : mf_total_dtype(instr);
  mf_phrase total = mf_phrase_of("%stotal%d[column + k]", is_subtotal ? "sub" : "", id);
  mf_phrase term = mf_operand(r, id, instr->a);
  if (c->masks_overlap)
    term = mf_phrase_of("mf_choose_%s(lane >= done, %s, %s)", mf_dtype_name(dtype), term.text,
                        mf_identity(instr->op, dtype).text);
  mf_line(r, "%s = %s(%s, %s);", total.text, mf_spelling(instr->op, dtype).text, total.text, term.text);
}

/* What goes into a value that is held becomes dead code, for the compiler to drop. */
void mf_c_render_instr(mf_c_renderer *c, int id) {
  mf_renderer *r = &c->text;
  const mf_instr *instr = &r->kernel->instrs[id];
  if (instr->kind == MF_IR_STORE) {
    mf_phrase target = mf_c_element(r, id), value = mf_operand(r, id, instr->c);
    if (instr->op)
      value = mf_phrase_of("%s(%s, %s)", mf_spelling(instr->op, instr->dtype).text, target.text, value.text);
    mf_line(r, "%s = %s;", target.text, mf_stored(instr->dtype, value.text).text);
  } else if (instr->kind == MF_IR_REDUCE && r->kernel->form == MF_FORM_ROWS) {
    mf_line(r, "terms%d[filled + k] = %s;", id, mf_operand(r, id, instr->a).text);
  } else if (instr->kind == MF_IR_REDUCE) {
    add_to_column(c, id);
  } else if ((instr->flags & MF_IS_KEPT) && c->is_held[id]) {
    mf_render_value(r, id, mf_c_held_element(r, id).text);
  } else if (uses_pointer(r->kernel, instr) || (instr->flags & MF_IS_STAGED)) {
    mf_render_value(r, id, mf_loaded(instr->dtype, mf_c_element(r, id).text).text);
  } else if (c->is_trial && mf_c_is_worth_a_trial(r, instr)) {
    mf_render_usual_value(r, id);
  } else {
    mf_render_value(r, id, NULL);
  }
}

/* The access whose alignment matters most, as a pointer and the size of its elements. */
static mf_phrase leading_access(const mf_renderer *r) {
  const mf_instr *instr, *instrs = r->kernel->instrs;
  int best = MF_NO_VALUE;
  MF_EACH_INSTR(r, id, instr) {
    if (!r->needed[id] || !uses_pointer(r->kernel, instr) || pointer_owner(r, id) != id) continue;
    const mf_instr *slope = &instrs[instrs[instr->b].slope];
    if (slope->kind != MF_IR_FIXED || slope->immediate != 1) continue;
    if (best == MF_NO_VALUE || (instr->kind == MF_IR_STORE && instrs[best].kind == MF_IR_LOAD)) best = id;
  }
  return best == MF_NO_VALUE ? mf_phrase_of("0, 1")
                             : mf_phrase_of("p%d, %d", best, (int)mf_dtype_size(instrs[best].dtype));
}

/* Whether two positions of a run may store to one place. A scatter of rows goes along a row, and cannot. */
static bool stores_collide(const mf_renderer *r) {
  const mf_instr *instr, *first = NULL;
  MF_EACH_INSTR(r, id, instr) {
    if (instr->kind != MF_IR_STORE || !r->kernel->scatters) continue;
    if (!first) first = instr;
    if (!uses_pointer(r->kernel, instr) || instr->b != first->b) return true;
  }
  return false;
}

void mf_c_render_run(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  MF_EACH_INSTR(r, id, instr) {
    if (!r->needed[id]) continue;
    if (!mf_is_in_vector_loop(r, id)) {
      mf_c_render_instr(c, id);
      limit_run(r, id);
    } else if (uses_pointer(r->kernel, instr) && pointer_owner(r, id) == id) {
      declare_pointer(r, id);
    }
  }
  mf_c_fetch_before_run(c);
  if (stores_collide(r))
    mf_c_render_ordered_loop(c);
  else
    mf_c_render_vector_loop(c, leading_access(r).text);
  mf_c_fetch_after_run(c);
  EACH_STREAM(r, id, instr) {
    if (r->needed[id])
      mf_line(r, "if (streams) mf_stream_wrote(&stream%d, run * %d);", id, streamed_bytes(r->kernel, instr));
  }
}
