#include "codegen/cuda_geometry.h"

#include "core/integers.h"

enum {
  THREADS = MF_CUDA_THREADS,
  WARP = MF_CUDA_WARP,
  RESIDENT_BLOCKS = 8, /* on a multiprocessor */
  LINE_LANES = 8,      /* whose packs cover a line of the cache */
  HELD_BYTES = 128,    /* for a thread, at which shared memory still has room for most of the resident ones */
  LEAST_TURNS = 4,     /* that repay combining the threads' totals */
  MOST_SHARE = 4096,   /* the terms of a thread's own total, which is only f32 */
  MOST_CHUNKS = 65535,
  LEAST_STACKED_ROW = 16,
  STACKED_PLANES = 4
};

typedef struct shaper {
  const mf_kernel *kernel;
  const mf_cuda_layout *layout;
  const uint64_t *words;
  mf_cuda_card card;
  mf_cuda_geometry *geometry;
  mf_fused_launch *launch;
} shaper;

static int64_t power_of_two_within(int64_t wanted, int64_t low, int64_t high) {
  while (low < wanted && low < high) low *= 2;
  return low;
}

static int bits_of(int64_t power) { return __builtin_ctzll((uint64_t)power); }

static int64_t blocks_to_fill(mf_cuda_card card) { return (int64_t)card.multiprocessors * RESIDENT_BLOCKS; }

/* ---- Divisors, after Granlund and Montgomery (1994) ---- */

static mf_divisor divisor_of(const mf_kernel *kernel, int64_t size) {
  if (size <= 1) return (mf_divisor){.size = 1};
  int shift = 64 - __builtin_clzll((uint64_t)size - 1);
  __extension__ unsigned __int128 excess = (UINT64_C(1) << shift) - (uint64_t)size;
  uint64_t multiplier = (uint64_t)((excess << (kernel->narrow_index ? 32 : 64)) / (uint64_t)size) + 1;
  return (mf_divisor){.multiplier = multiplier, .size = size, .shift = shift};
}

static void find_divisors(const shaper *s) {
  const mf_kernel *kernel = s->kernel;
  int count = 0;
  for (; count < kernel->kept_axes + kernel->reduced_axes; count++)
    s->geometry->divisors[count] = divisor_of(kernel, (int64_t)s->words[count]);
  for (const mf_instr *instr = kernel->instrs; count < s->layout->divisor_count; instr++) {
    if (!mf_divides(instr)) continue;
    const mf_instr *by = &kernel->instrs[instr->b];
    int64_t size = by->kind == MF_IR_FIXED ? by->immediate : (int64_t)s->words[by->immediate];
    s->geometry->divisors[count++] = divisor_of(kernel, instr->kind == MF_IR_REFLECT ? 2 * (size - 1) : size);
  }
}

/* Makes the axis count pieces of `piece` positions. Gives how many of `total` are left. */
static int64_t cut_axis(const shaper *s, int axis, int64_t piece, int64_t total) {
  int64_t extent = (int64_t)s->words[axis], pieces = mf_divide_up(extent, piece);
  s->geometry->divisors[axis] = divisor_of(s->kernel, pieces);
  return total / extent * pieces;
}

/* How many stretches of `stretch` positions are packed, from the first of `total` that lie on `axes` axes. A
 * ragged end is left out; ragged lines would misalign all that follow. */
static int64_t count_packed(const shaper *s, int axes, int64_t total, int64_t stretch) {
  bool is_ragged = s->words[mf_vector_axis(s->kernel)] % (unsigned)s->layout->width != 0;
  if (!s->layout->can_pack || (is_ragged && axes > 1) ||
      !mf_packs_align(s->kernel, s->layout->width, s->words))
    return 0;
  /* Packs of three words are written by whole warps. */
  bool has_whole_warps = s->kernel->form != MF_FORM_MAP || axes > 1 || total % (WARP * s->layout->width) == 0;
  return is_ragged || !has_whole_warps ? total / stretch : mf_divide_up(total, stretch);
}

/* ---- Elementwise kernels ---- */

/* The pitches keep a warp on different banks of shared memory, whichever way it lies. */
static mf_tiling tile_of(int64_t x, int64_t y) {
  if (x < WARP) return (mf_tiling){bits_of(x), bits_of(y), (int)(y + WARP / x), 1};
  return (mf_tiling){bits_of(x), bits_of(y), 1, (int)(x + mf_larger(WARP / y, 1))};
}

/* Many small matrices would leave most of each tile empty, and the cache serves those well enough. */
static bool try_tiles(const shaper *s) {
  int axis = mf_vector_axis(s->kernel), other = s->layout->tile_axis;
  if (other == MF_NO_VALUE) return false;
  int64_t width = (int64_t)s->words[axis], height = (int64_t)s->words[other];
  int64_t area = (int64_t)THREADS * s->layout->group;
  int64_t x = power_of_two_within(width, 1, area / power_of_two_within(height, 1, WARP)), y = area / x;
  if (mf_divide_up(width, x) * mf_divide_up(height, y) * area >= 2 * width * height) return false;
  s->launch->arrangement = MF_TILED;
  s->launch->tile = tile_of(x, y);
  s->launch->threads = THREADS * cut_axis(s, axis, x, cut_axis(s, other, y, s->launch->rows));
  return true;
}

/* Whether pieces of that size would be at least three quarters full. */
static bool is_well_cut(int64_t extent, int64_t piece) {
  return 3 * mf_divide_up(extent, piece) * piece <= 4 * extent;
}

static bool try_stacks(const shaper *s) {
  if (!s->layout->can_stack || s->launch->packed) return false;
  int axis = mf_vector_axis(s->kernel), group = s->layout->group;
  int64_t width = (int64_t)s->words[axis], height = (int64_t)s->words[axis - 1];
  int64_t depth = axis > 1 && is_well_cut((int64_t)s->words[axis - 2], STACKED_PLANES) ? STACKED_PLANES : 1;
  int64_t stacks = mf_divide_up(height, group) * width, stretch = THREADS / depth;
  int64_t planes = s->launch->rows / (width * height), stretches = mf_divide_up(stacks, stretch);
  if (width < LEAST_STACKED_ROW || !is_well_cut(height, group) || !is_well_cut(stacks, stretch)) return false;
  s->launch->arrangement = MF_STACKED;
  s->launch->tile = (mf_tiling){.x_bits = bits_of(stretch), .y_bits = bits_of(depth)};
  s->geometry->divisors[axis - 1] = divisor_of(s->kernel, stretches);
  s->launch->threads = THREADS * stretches * (axis > 1 ? cut_axis(s, axis - 2, depth, planes) : 1);
  return true;
}

static void shape_map(const shaper *s) {
  mf_fused_launch *launch = s->launch;
  int64_t stretch = (int64_t)THREADS * s->layout->group;
  launch->packed = count_packed(s, s->kernel->kept_axes, launch->rows, stretch);
  if (!try_tiles(s) && !try_stacks(s)) {
    int64_t whole = launch->rows / stretch, rest = launch->rows % stretch;
    launch->threads =
        whole * THREADS + mf_smaller(launch->packed > whole ? rest / s->layout->width : rest, THREADS);
  }
  s->geometry->grid[0] = (unsigned)mf_divide_up(launch->threads, THREADS);
  s->geometry->block[0] = THREADS;
}

/* ---- Reductions. A block has `lanes` threads for each result, by `slots` across the results. ---- */

static void set_block(const mf_kernel *kernel, const mf_cuda_layout *layout, int64_t lanes,
                      mf_cuda_geometry *geometry) {
  bool by_rows = kernel->form == MF_FORM_ROWS;
  int64_t owners = by_rows ? geometry->launch.rows : mf_divide_up(geometry->launch.rows, layout->width);
  int64_t slots = power_of_two_within(owners, mf_larger(WARP / lanes, 1), THREADS / lanes);
  geometry->launch.lane_bits = bits_of(lanes);
  geometry->block[!by_rows] = (unsigned)lanes;
  geometry->block[by_rows] = (unsigned)slots;
  geometry->grid[0] = (unsigned)mf_divide_up(owners, slots);
}

/* A turn takes `terms` terms from each lane. */
static void cut_into_chunks(const shaper *s, int64_t terms) {
  mf_fused_launch *launch = s->launch;
  int64_t turns = mf_divide_up(launch->steps, terms << launch->lane_bits), chunks = 1;
  if (s->kernel->passes == 1 && s->kernel->reductions > 0) {
    chunks = mf_smaller(blocks_to_fill(s->card) / s->geometry->grid[0], turns / LEAST_TURNS);
    chunks = mf_smaller(mf_larger(chunks, mf_divide_up(turns * terms, MOST_SHARE)), MOST_CHUNKS);
  }
  launch->span = mf_divide_up(turns, mf_larger(chunks, 1));
  if (chunks <= 1) return;
  launch->chunks = (int)mf_divide_up(turns, launch->span);
  s->geometry->grid[1] = (unsigned)launch->chunks;
  s->geometry->partial_bytes =
      (size_t)(launch->rows * launch->chunks) * s->kernel->reductions * sizeof(uint64_t);
}

/* Fewer lanes spend less on combining their totals, so a row gets more only to fill the GPU, or to bound
 * what each thread sums or holds. */
static int64_t lanes_for_rows(const shaper *s) {
  const mf_cuda_layout *layout = s->layout;
  int64_t steps = s->launch->steps, groups = mf_divide_up(steps, layout->group);
  int64_t least = count_packed(s, s->kernel->reduced_axes, steps, 1) ? LINE_LANES : WARP;
  int64_t filling = mf_divide_up(blocks_to_fill(s->card) * THREADS, s->launch->rows);
  int64_t wanted = mf_larger(mf_larger(least, mf_smaller(filling, THREADS)), mf_divide_up(steps, MOST_SHARE));
  wanted = mf_larger(wanted, mf_divide_up(groups * layout->held_words * MF_CUDA_WORD_BYTES, HELD_BYTES));
  return power_of_two_within(mf_smaller(wanted, groups), 1, layout->most_threads);
}

/* Holding a small part of a row is not worth the resident blocks that it would cost. */
static void hold_rows(const shaper *s, int64_t threads) {
  mf_fused_launch *launch = s->launch;
  int64_t turn_bytes = threads * s->layout->held_words * MF_CUDA_WORD_BYTES;
  if (turn_bytes == 0) return;
  launch->held = mf_smaller(launch->span, s->card.shared_bytes / turn_bytes);
  if (2 * launch->held < launch->span) launch->held = 0;
  s->geometry->shared_bytes = (unsigned)(launch->held * turn_bytes);
}

/* The few lanes of a short row would write only a part of each sector at a time. */
static void line_up_rows(const shaper *s, int64_t threads) {
  mf_fused_launch *launch = s->launch;
  int64_t bytes = threads * s->layout->group * s->layout->cell_bytes + s->geometry->shared_bytes;
  if (!s->layout->cell_bytes || launch->packed || launch->span != 1 || s->geometry->block[0] >= WARP ||
      bytes > s->card.shared_bytes)
    return;
  launch->arrangement = MF_CROSSED;
  s->geometry->divisors[s->kernel->kept_axes] = divisor_of(s->kernel, launch->steps);
  s->geometry->shared_bytes = (unsigned)bytes;
}

static void shape_rows(const shaper *s) {
  const mf_cuda_layout *layout = s->layout;
  mf_fused_launch *launch = s->launch;
  int64_t lanes = lanes_for_rows(s);
  set_block(s->kernel, layout, lanes, s->geometry);
  launch->packed = count_packed(s, s->kernel->reduced_axes, launch->steps, lanes * layout->group);
  cut_into_chunks(s, layout->group);
  hold_rows(s, lanes * s->geometry->block[1]);
  line_up_rows(s, lanes * s->geometry->block[1]);
}

static void shape_columns(const shaper *s) {
  const mf_cuda_layout *layout = s->layout;
  mf_fused_launch *launch = s->launch;
  int64_t terms = layout->group / layout->width, owners = mf_divide_up(launch->rows, layout->width);
  int64_t most = THREADS / power_of_two_within(owners, 1, WARP);
  set_block(s->kernel, layout, power_of_two_within(launch->steps / (terms * LEAST_TURNS), 1, most),
            s->geometry);
  /* Here the packs lie across the turns, so all are packed or none. */
  launch->packed =
      launch->rows % layout->width == 0 && count_packed(s, s->kernel->kept_axes, launch->rows, 1);
  cut_into_chunks(s, terms);
}

void mf_cuda_shape_launch(const mf_kernel *kernel, const mf_cuda_layout *layout, const uint64_t *words,
                          mf_cuda_card card, mf_cuda_geometry *geometry) {
  const shaper s = {kernel, layout, words, card, geometry, &geometry->launch};
  geometry->grid[1] = geometry->block[1] = 1;
  geometry->partial_bytes = geometry->shared_bytes = 0;
  geometry->launch =
      (mf_fused_launch){.rows = mf_extent_product(words, 0, kernel->kept_axes),
                        .steps = mf_extent_product(words, kernel->kept_axes, kernel->reduced_axes),
                        .arrangement = MF_STRIPED,
                        .chunks = 1};
  find_divisors(&s);
  (kernel->form == MF_FORM_MAP ? shape_map : kernel->form == MF_FORM_ROWS ? shape_rows : shape_columns)(&s);
}

void mf_cuda_shape_finish(const mf_kernel *kernel, const mf_cuda_layout *layout, mf_cuda_geometry *geometry) {
  geometry->launch.is_finishing = true;
  geometry->launch.span = 0;
  geometry->grid[1] = 1;
  set_block(kernel, layout, power_of_two_within(geometry->launch.chunks / LEAST_TURNS, 1, THREADS), geometry);
}

/* A block that takes such a chunk has one row, or at most a warp of packs across. */
size_t mf_cuda_filling_partial_bytes(const mf_kernel *kernel, const mf_cuda_layout *layout,
                                     mf_cuda_card card) {
  int64_t results = blocks_to_fill(card) * (kernel->form == MF_FORM_ROWS ? 1 : WARP * layout->width);
  return kernel->passes == 1 ? (size_t)results * kernel->reductions * sizeof(uint64_t) : 0;
}
