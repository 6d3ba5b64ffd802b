/* Elementwise CUDA kernels. A thread takes one group, so there is no loop. */
#include "codegen/render_cuda_group.h"

static void place_in_line(mf_cuda_renderer *c, int width) {
  mf_renderer *r = &c->r;
  mf_line(r, "const mf_index at = block * %d + (g / %d * MF_THREADS + thread) * %d;",
          MF_CUDA_THREADS * c->layout.group, width, width);
  mf_line(r, "const bool is_real = at < rows;");
  mf_render_digits(c, 0, r->kernel->kept_axes, mf_phrase_of("mf_least(at, rows - %d)", width).text);
  if (width > 1) mf_line(r, "i%d += g %% %d;", mf_vector_axis(r->kernel), width);
}

/* A plane's stacks are numbered row by row. A block takes a stretch of them, in each of a few planes. */
static void place_in_stack(mf_cuda_renderer *c) {
  mf_renderer *r = &c->r;
  int x = mf_vector_axis(r->kernel), up = x - 1, plane = x - 2;
  mf_render_digits(c, 0, x, "block");
  mf_line(r, "const mf_spot spot = mf_spot_in(launch.tile, 0, false);");
  mf_line(r, "i%d = (i%d << launch.tile.x_bits) + spot.x;", up, up);
  mf_line(r, "const mf_index i%d = mf_take_digit(i%d, by.at[%d]);", x, up, x);
  mf_line(r, "i%d = i%d * %d + g;", up, up, c->layout.group);
  mf_line(r, "bool is_real = i%d < n%d;", up, up);
  mf_line(r, "i%d = mf_least(i%d, n%d - 1);", up, up, up);
  if (plane < 0) return;
  mf_line(r, "i%d = (i%d << launch.tile.y_bits) + spot.y;", plane, plane);
  mf_line(r, "is_real &= i%d < n%d;", plane, plane);
  mf_line(r, "i%d = mf_least(i%d, n%d - 1);", plane, plane, plane);
}

static void place_in_tile(mf_cuda_renderer *c, bool is_crossed) {
  mf_renderer *r = &c->r;
  int x = mf_vector_axis(r->kernel), y = c->layout.tile_axis;
  mf_render_digits(c, 0, r->kernel->kept_axes, "block");
  mf_line(r, "const mf_spot spot = mf_spot_in(launch.tile, g, %s);", is_crossed ? "true" : "false");
  mf_line(r, "i%d = (i%d << launch.tile.x_bits) + spot.x, i%d = (i%d << launch.tile.y_bits) + spot.y;", x, x,
          y, y);
  mf_line(r, "const bool is_real = (i%d < n%d) & (i%d < n%d);", x, x, y, y);
  mf_line(r, "i%d = mf_least(i%d, n%d - 1), i%d = mf_least(i%d, n%d - 1);", x, x, x, y, y, y);
}

static void place(mf_cuda_renderer *c, mf_arrangement arrangement) {
  switch (arrangement) {
  case MF_STRIPED: place_in_line(c, 1); break;
  case MF_PACKED: place_in_line(c, c->layout.width); break;
  case MF_STACKED: place_in_stack(c); break;
  default: place_in_tile(c, arrangement == MF_CROSSED);
  }
}

static void declare_shared_memory(mf_cuda_renderer *c) {
  const mf_instr *instr;
  bool trades = false;
  MF_EACH_INSTR(&c->r, id, instr) trades |= mf_trades_words(c, instr);
  if (trades) mf_line(&c->r, "__shared__ uint4 trade[3 * MF_THREADS];");
  if (c->layout.tile_axis != MF_NO_VALUE)
    mf_line(&c->r, "__shared__ mf_u%d cells[%d * MF_THREADS + MF_TILE_PADDING];", 8 * c->layout.cell_bytes,
            c->layout.group);
}

void mf_render_cuda_map(mf_cuda_renderer *c) {
  mf_renderer *r = &c->r;
  declare_shared_memory(c);
  mf_line(r, "const mf_index block = (mf_index)blockIdx.x, thread = (mf_index)threadIdx.x;");
  mf_line(r, "if (block * MF_THREADS + thread >= (mf_index)launch.threads) return;");
  mf_line(r, "const bool is_packed = block < (mf_index)launch.packed;");
  mf_instr_set stores;
  mf_find_roots(c, MF_AFTER_SWEEPS, &stores);
  mf_render_invariants(c, &stores, ~0U);
  mf_render_group(c, &stores, c->layout.group, place);
}
