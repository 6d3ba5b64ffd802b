/* The loop over one run's positions, in the form that its stores and reductions allow. */
#include <string.h>

#include "codegen/c_limits.h"
#include "codegen/c_run.h"
#include "core/integers.h"

enum { LEAST_MASKED_COST = 8 /* below which a scalar tail is as fast */ };

#define EACH_IN_LOOP(r, id, instr) \
  MF_EACH_INSTR(r, id, instr) if ((r)->needed[id] && mf_is_in_vector_loop(r, id))

/* Stores come last, so that the compiler need not keep loads behind them. */
static void render_body(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  for (int stores = 0; stores < 2; stores++) {
    MF_EACH_INSTR(r, id, instr) {
      if (!r->needed[id] || !mf_is_in_vector_loop(r, id)) continue;
      if ((instr->kind == MF_IR_STORE || instr->kind == MF_IR_REDUCE) == stores) mf_c_render_instr(c, id);
      if (!stores || !(instr->flags & MF_IS_KEPT) || c->is_held[id]) continue;
      mf_line(r, "%s = v%d;", mf_c_held_element(r, id).text, id);
      c->is_held[id] = true;
    }
  }
}

/* The narrowest element in the loop, by which a compiler counts its lanes. */
static int narrowest_width(const mf_renderer *r) {
  const mf_instr *instr;
  int64_t width = sizeof(int64_t);
  EACH_IN_LOOP(r, id, instr) {
    bool is_access = instr->kind == MF_IR_LOAD || instr->kind == MF_IR_STORE;
    if (is_access || instr->dtype != MF_BOOL) width = mf_smaller(width, (int64_t)mf_dtype_size(instr->dtype));
  }
  return (int)width;
}

/* An integer that neither adds lanes to such a loop nor needs more vectors than its floats. */
static const char *lane_integer(int width) { return width == sizeof(int64_t) ? "mf_i64" : "mf_i32"; }

/* Whether computing a position twice gives what once does. */
static bool is_repeatable(const mf_renderer *r) {
  const mf_instr *instr;
  EACH_IN_LOOP(r, id, instr) {
    if (r->kernel->scatters || (instr->kind == MF_IR_REDUCE && r->kernel->form == MF_FORM_COLUMNS))
      return false;
  }
  return true;
}

static int loop_cost(const mf_renderer *r) {
  const mf_instr *instr;
  int cost = 0;
  EACH_IN_LOOP(r, id, instr) cost += instr->kind == MF_IR_COMPUTE ? mf_primitives[instr->op].cost : 0;
  return cost;
}

/* A scatter into more than the cache holds waits on each element in turn, unless it is asked for early. That
 * takes its address twice, which must be cheap. The compiler drops whatever the address does not need. */
static void render_fetching_loop(mf_c_renderer *c, int size, int store) {
  enum { POSITIONS_AHEAD = 48, CACHED_ELEMENTS = 1 << 18 };
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  mf_line(r, "for (; k < (%s >= %d ? run - %d : 0); k++) {", mf_operand(r, size, size).text, CACHED_ELEMENTS,
          POSITIONS_AHEAD);
  mf_line(r, "const mf_index ahead = k + %d;", POSITIONS_AHEAD);
  mf_line(r, "{");
  mf_line(r, "const mf_index k = ahead;");
  EACH_IN_LOOP(r, id, instr) {
    if (instr->kind != MF_IR_STORE) mf_c_render_instr(c, id);
  }
  mf_line(r, "__builtin_prefetch(&%s);", mf_c_element(r, store).text);
  mf_line(r, "}");
  render_body(c);
  mf_line(r, "}");
}

void mf_c_render_ordered_loop(mf_c_renderer *c) {
  enum { MOST_FETCHING_COST = 16 };
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  int size = MF_NO_VALUE, store = MF_NO_VALUE;
  MF_EACH_INSTR(r, id, instr) {
    if (instr->kind == MF_IR_POSITION && instr->motion == MF_VARYING) size = instr->b;
    if (instr->kind == MF_IR_STORE) store = id;
  }
  mf_line(r, "mf_index k = 0;");
  if (size != MF_NO_VALUE && r->kernel->cost <= MOST_FETCHING_COST) render_fetching_loop(c, size, store);
  mf_line(r, "for (; k < run; k++) {");
  render_body(c);
  mf_line(r, "}");
}

/* A shortcut that chooses for each vector is a call, which halves its speed. So a span that may be computed
 * twice is first tried with the usual functions inlined. */
static void render_trial(mf_c_renderer *c, int width) {
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  EACH_IN_LOOP(r, id, instr) c->is_trial |= mf_c_is_worth_a_trial(r, instr);
  if (!c->is_trial) return;
  bool was_held[MF_MAX_INSTRS];
  memcpy(was_held, c->is_held, sizeof was_held);
  mf_line(r, "%s is_rare = is_in_place;", lane_integer(width));
  mf_line(r, "if (!is_rare) {");
  mf_line(r, "#pragma omp simd reduction(| : is_rare)");
  mf_line(r, "for (mf_index k = start; k < stop; k++) {");
  render_body(c);
  mf_line(r, "}");
  mf_line(r, "}");
  mf_line(r, "if (!is_rare) continue;");
  memcpy(c->is_held, was_held, sizeof was_held);
  c->is_trial = false;
}

static void render_simd_loop(mf_c_renderer *c, const char *start, const char *stop) {
  mf_line(&c->text, "#pragma omp simd");
  mf_line(&c->text, "for (mf_index k = %s; k < %s; k++) {", start, stop);
  render_body(c);
  mf_line(&c->text, "}");
}

static void render_repeatable_loop(mf_c_renderer *c, const char *leading_access) {
  mf_renderer *r = &c->text;
  mf_line(r, "const mf_index lanes = mf_span_lanes(run, %d);", narrowest_width(r));
  mf_line(r, "mf_span part = mf_first_span(run, lanes, !is_in_place, %s);", leading_access);
  mf_line(r, "do {");
  mf_line(r, "const mf_index start = part.start, stop = part.stop;");
  render_trial(c, narrowest_width(r));
  render_simd_loop(c, "start", "stop");
  mf_line(r, "} while (mf_next_span(&part, run, lanes));");
}

/* The last vector overlaps the one before, and the columns that have had their term take an identity. */
static void render_masked_loop(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const int width = narrowest_width(r), lanes = MF_LEAST_VECTOR_BYTES / width;
  bool was_held[MF_MAX_INSTRS];
  memcpy(was_held, c->is_held, sizeof was_held);
  mf_line(r, "const mf_index tail = is_in_place ? 0 : mf_masked_tail(run, %d);", lanes);
  render_simd_loop(c, "0", "run - tail");
  memcpy(c->is_held, was_held, sizeof was_held);
  mf_line(r, "if (tail) {");
  mf_line(r, "const %s done = %d - tail;", lane_integer(width), lanes);
  mf_line(r, "#pragma omp simd");
  mf_line(r, "for (%s lane = 0; lane < %d; lane++) {", lane_integer(width), lanes);
  mf_line(r, "const mf_index k = run - %d + lane;", lanes);
  c->masks_overlap = true;
  render_body(c);
  c->masks_overlap = false;
  mf_line(r, "}");
  mf_line(r, "}");
}

void mf_c_render_vector_loop(mf_c_renderer *c, const char *leading_access) {
  const mf_renderer *r = &c->text;
  if (is_repeatable(r))
    render_repeatable_loop(c, leading_access);
  else if (!r->kernel->scatters && loop_cost(r) >= LEAST_MASKED_COST)
    render_masked_loop(c);
  else
    render_simd_loop(c, "0", "run");
}
