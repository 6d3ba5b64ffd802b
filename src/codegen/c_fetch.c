/* Prefetching in C kernels. The processor follows a steady stream by itself, but not a jump to the next row
 * of a tile, and it reads nothing while a kernel computes from its cache. */
#include "codegen/c_run.h"

enum {
  MOST_STREAMS = 4,
  DENSE_STRIDE = 4,
  STENCIL_LOADS = 3,
  BYTES_AHEAD = 4096,
  MOST_ROWS_AHEAD = 8,
  BYTES_PAST_BLOCK = 512
};

/* A load's step along the vector axis, if that is small and forward; else 0. */
static int dense_stride(const mf_kernel *kernel, const mf_instr *load) {
  if (kernel->instrs[load->b].motion != MF_LINEAR) return 0;
  const mf_instr *slope = &kernel->instrs[kernel->instrs[load->b].slope];
  return slope->kind == MF_IR_FIXED && slope->immediate > 0 && slope->immediate <= DENSE_STRIDE
             ? slope->immediate
             : 0;
}

/* For a load that streams through a reduction's memory, its bytes for each position; else 0. */
static int dense_bytes(const mf_kernel *kernel, const mf_instr *load) {
  bool is_direct = load->kind == MF_IR_LOAD && (load->flags & (MF_IN_LOOP | MF_IS_STAGED)) == MF_IN_LOOP &&
                   load->c == MF_NO_VALUE;
  return is_direct ? dense_stride(kernel, load) * (int)mf_dtype_size(load->dtype) : 0;
}

/* The same, for only the first load of each of the first few buffers. */
static int fetched_bytes(const mf_kernel *kernel, const mf_instr *load) {
  int bytes = dense_bytes(kernel, load), earlier = 0;
  for (const mf_instr *other = kernel->instrs; bytes && other < load; other++) {
    if (other->kind == MF_IR_LOAD && other->a == load->a) return 0;
    earlier += dense_bytes(kernel, other) > 0;
  }
  return earlier < MOST_STREAMS ? bytes : 0;
}

#define EACH_FETCHED(r, id, instr) MF_EACH_INSTR(r, id, instr) if (fetched_bytes((r)->kernel, instr))

/* The pass with the most arithmetic, of those after the first if there are any. Ties go to the later one. */
static int busiest_pass(const mf_kernel *kernel) {
  int best = 0, best_cost = 0;
  for (int pass = 1; pass < kernel->passes; pass++) {
    int cost = 0;
    for (const mf_instr *instr = kernel->instrs; instr < kernel->instrs + kernel->instr_count; instr++)
      if (instr->kind == MF_IR_COMPUTE && instr->pass == pass && (instr->flags & MF_IN_LOOP))
        cost += mf_primitives[instr->op].cost;
    if (cost >= best_cost) best = pass, best_cost = cost;
  }
  return best;
}

void mf_c_declare_tracks(mf_c_renderer *c) {
  const mf_instr *instr;
  MF_EACH_INSTR(&c->text, id, instr) {
    if (fetched_bytes(c->text.kernel, instr) || (instr->flags & MF_IS_STAGED))
      mf_line(&c->text, "mf_track track%d = {0, 0};", id);
  }
}

static void fetch_rows_below(mf_renderer *r, int id, int bytes) {
  mf_line(r, "if (column == 0) mf_follow(&track%d, p%d);", id, id);
  mf_line(r, "if (track%d.gap > width * %d + 64) {", id, bytes);
  mf_line(r, "const mf_u64 rows_ahead = mf_least(1 + %d / (mf_i32)width, %d);", BYTES_AHEAD / bytes,
          MOST_ROWS_AHEAD);
  mf_line(r, "run = mf_fetching_run(run);");
  mf_line(r, "mf_fetch((mf_u64)p%d + rows_ahead * track%d.gap, run * %d);", id, id, bytes);
  mf_line(r, "}");
}

static void fetch_next_row(mf_renderer *r, int id, int bytes) {
  mf_line(r, "if (track%d.gap && count >= MF_SHORTEST_FETCHED_ROW) {", id);
  mf_line(r, "run = mf_fetching_run(run);");
  mf_line(r, "mf_fetch(track%d.last + track%d.gap + cell * %d, run * %d);", id, id, bytes, bytes);
  mf_line(r, "}");
}

static bool is_dense_load(const mf_kernel *kernel, const mf_instr *load, int buffer) {
  if (load->kind != MF_IR_LOAD || load->a != buffer || load->immediate != 0 || load->c != MF_NO_VALUE)
    return false;
  return dense_stride(kernel, load) > 0;
}

/* Of the places at which a stencil reads a large buffer, only the furthest is new, and the others hide it
 * from the processor. */
static void fetch_past_loads(mf_renderer *r, int buffer) {
  const mf_instr *instr;
  int count = 0, bytes = 0;
  MF_EACH_INSTR(r, id, instr) count += is_dense_load(r->kernel, instr, buffer);
  if (count == 0) return;
  mf_line(r, "if (streams%s) {", count < STENCIL_LOADS ? " && MF_FETCHES_PLAIN_LOADS" : "");
  mf_line(r, "if (MF_FETCHES_PLAIN_LOADS) run = mf_fetching_run(run);");
  mf_line(r, "mf_index furthest = 0;");
  MF_EACH_INSTR(r, id, instr) {
    if (!is_dense_load(r->kernel, instr, buffer)) continue;
    mf_line(r, "if (v%d > furthest) furthest = v%d;", instr->b, instr->b);
    bytes = dense_stride(r->kernel, instr) * (int)mf_dtype_size(instr->dtype);
  }
  mf_line(r, "mf_fetch((mf_u64)(v%d + furthest) + %d, run * %d);", buffer, BYTES_AHEAD / 2, bytes);
  mf_line(r, "}");
}

void mf_c_fetch_before_run(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const mf_kernel *kernel = r->kernel;
  const mf_instr *instr;
  if (kernel->form == MF_FORM_MAP && mf_c_has_streams(kernel)) {
    MF_EACH_INSTR(r, id, instr) if (instr->kind == MF_IR_BUFFER) fetch_past_loads(r, id);
  }
  EACH_FETCHED(r, id, instr) {
    bool is_first_read = c->pass == 0 && r->needed[id];
    if (kernel->form == MF_FORM_COLUMNS) {
      if (is_first_read) fetch_rows_below(r, id, fetched_bytes(kernel, instr));
    } else if (kernel->passes > 1) {
      if (is_first_read) mf_line(r, "if (cell == 0) mf_follow(&track%d, p%d);", id, id);
      if (c->pass == busiest_pass(kernel)) fetch_next_row(r, id, fetched_bytes(kernel, instr));
    }
  }
}

/* Keeps the memory busy while a block of terms is folded. */
void mf_c_fetch_after_run(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  if (r->kernel->form != MF_FORM_ROWS || r->kernel->passes > 1) return;
  EACH_FETCHED(r, id, instr) {
    if (r->needed[id])
      mf_line(r, "if (run == MF_BLOCK) mf_fetch((mf_u64)p%d + MF_BLOCK * %d, %d);", id,
              fetched_bytes(r->kernel, instr), BYTES_PAST_BLOCK);
  }
}

void mf_c_fetch_tiles(mf_c_renderer *c) {
  mf_renderer *r = &c->text;
  const mf_instr *instr;
  if (c->pass != busiest_pass(r->kernel)) return;
  MF_EACH_INSTR(r, id, instr) {
    if (instr->flags & MF_IS_STAGED)
      mf_line(r, "mf_fetch_tile(&track%d, %s * %d, width, row, rows);", id,
              mf_operand(r, instr->b, r->kernel->instrs[instr->b].slope).text,
              (int)mf_dtype_size(instr->dtype));
  }
}
