/* Runs a correlation. Within a block, the results that have the same taps inside the source form a smaller
 * box, whose rows share their loops. So the padding is neither stored nor multiplied. */
#include "cpu/correlation.h"

#include <stdatomic.h>

#include "core/integers.h"
#include "cpu/cpu.h"

enum { AXES = MF_CORRELATION_AXES, LAST = AXES - 1, ROWS_AHEAD = 12, WIDEST_LOOK = 2 };
_Static_assert(MF_MOST_LOOKS_AHEAD >= WIDEST_LOOK * WIDEST_LOOK, "the looks must fit a tile");

typedef struct shared {
  const mf_correlation *c;
  mf_correlation_cuts cuts;
  mf_correlation_data data;
  const atomic_bool *stop;
  _Atomic int64_t next;
  atomic_bool has_skipped;
} shared;

/* One thread's place in its piece. */
typedef struct worker {
  const mf_correlation *c;
  mf_correlation_data data; /* from the piece's group and first column; the workspace is the thread's own */
  mf_box block, chunk;
  mf_box results, taps;         /* the parts of those two that are being multiplied */
  const char *chunk_weights;    /* of the first tap */
  int64_t weight_pitches[AXES]; /* there */
  int64_t rows_left, tile_rows;
  bool reads_nothing;
  mf_window_tile tile;
} worker;

/* Loops over a box of taps, as few and as long as the two arrays allow. */
static void make_loops(const mf_correlation *c, const mf_box *taps, bool steps_source,
                       const int64_t *weight_pitches, mf_tap_loop *loops) {
  for (int i = 0; i < MF_TILE_LOOPS; i++) loops[i] = (mf_tap_loop){.count = 1};
  mf_tap_loop *loop = &loops[MF_TILE_LOOPS - 1];
  for (int d = LAST; d >= 0; d--) {
    int64_t count = taps->end[d] - taps->first[d];
    if (count == 1) continue;
    int64_t source_step = steps_source ? c->axes[d].window.dilation * c->axes[d].source_pitch : 0;
    if (loop->count == 1)
      *loop = (mf_tap_loop){count, source_step, weight_pitches[d]};
    else if (source_step == loop->count * loop->source_step &&
             weight_pitches[d] == loop->count * loop->weight_step)
      loop->count *= count;
    else
      *--loop = (mf_tap_loop){count, source_step, weight_pitches[d]};
  }
}

/* ---- Rows into tiles ---- */

/* The last two tiles share their rows evenly. */
static void begin_tile(worker *w) {
  int64_t full = w->c->functions->rows, left = w->rows_left;
  w->tile_rows = left >= 2 * full ? full : left > full ? (left + 1) / 2 : left;
  w->rows_left -= w->tile_rows;
  w->tile.rows = 0;
}

static void finish_tile(worker *w) {
  const mf_tile_functions *functions = w->c->functions;
  for (int64_t row = w->tile.rows; row < functions->rows; row++) {
    w->tile.sources[row] = w->tile.sources[0];
    w->tile.targets[row] = w->tile.targets[0];
  }
  (w->c->by_lanes ? functions->multiply_lanes : functions->multiply)(&w->tile);
  begin_tile(w);
}

/* The results from axis `d` on. Those after `last` have only one. */
static void add_rows(worker *w, int d, int last, const char *source, char *target) {
  const mf_correlation_axis *axis = &w->c->axes[d];
  int64_t count = w->results.end[d] - w->results.first[d], target_step = axis->target_pitch;
  int64_t source_step = w->reads_nothing || count == 1 ? 0 : axis->window.stride * axis->source_pitch;
  for (int64_t i = 0; i < count; i++) {
    if (d < last) {
      add_rows(w, d + 1, last, source + i * source_step, target + i * target_step);
      continue;
    }
    int64_t row = w->tile.rows++;
    w->tile.sources[row] = source + i * source_step;
    w->tile.targets[row] = target + i * target_step;
    if (row + 1 == w->tile_rows) finish_tile(w);
  }
}

/* The hardware does not follow the order in which tiles read. Along a line, what is new to a row lies under
 * the window's last taps, as far back as its stride. */
static void look_ahead(worker *w, int along) {
  mf_window_tile *tile = &w->tile;
  const mf_correlation_axis *down = &w->c->axes[MF_DOWN], *across = &w->c->axes[MF_ACROSS];
  tile->target_ahead = w->c->by_lanes ? ROWS_AHEAD * w->c->axes[along].target_pitch : 0;
  tile->looks_ahead = 0;
  if (along != MF_ACROSS || w->reads_nothing || across->window.stride > WIDEST_LOOK) return;
  int64_t lines = w->taps.end[MF_DOWN] - w->taps.first[MF_DOWN];
  int64_t pixels = w->taps.end[MF_ACROSS] - w->taps.first[MF_ACROSS];
  for (int64_t y = mf_larger(lines - mf_smaller(down->window.stride, WIDEST_LOOK), 0); y < lines; y++)
    for (int64_t x = mf_larger(pixels - across->window.stride, 0); x < pixels; x++)
      tile->sources_ahead[tile->looks_ahead++] =
          y * down->window.dilation * down->source_pitch +
          (x * across->window.dilation + ROWS_AHEAD * across->window.stride) * across->source_pitch;
}

static void multiply_box(worker *w) {
  const char *source = w->data.source;
  char *target = w->data.target;
  int last = 0;
  w->tile.weights = w->chunk_weights;
  w->rows_left = 1;
  for (int d = 0; d < AXES; d++) {
    const mf_correlation_axis *axis = &w->c->axes[d];
    int64_t first = w->results.first[d], count = w->results.end[d] - first;
    if (count > 1) last = d;
    w->rows_left *= count;
    target += first * axis->target_pitch;
    if (w->reads_nothing) continue;
    source += mf_tap_position(&axis->window, first, w->taps.first[d]) * axis->source_pitch;
    w->tile.weights += (w->taps.first[d] - w->chunk.first[d]) * w->weight_pitches[d];
  }
  if (w->reads_nothing)
    w->tile.loops[0].count = 0;
  else
    make_loops(w->c, &w->taps, true, w->weight_pitches, w->tile.loops);
  look_ahead(w, last);
  begin_tile(w);
  add_rows(w, 0, last, source, target);
}

/* ---- A block into boxes ---- */

/* Neither end grows with the result. */
static mf_taps taps_in_chunk(const worker *w, int d, int64_t result) {
  mf_taps inside = mf_taps_inside(&w->c->axes[d].window, result);
  int64_t first = w->chunk.first[d], end = w->chunk.end[d];
  return (mf_taps){mf_smaller(mf_larger(inside.first, first), end),
                   mf_smaller(mf_larger(inside.end, first), end)};
}

/* Of the results after `first` that have its taps. */
static int64_t end_of_run(const worker *w, int d, int64_t first, mf_taps taps) {
  int64_t same = first, other = w->block.end[d];
  for (int64_t probe = other - 1; other - same > 1; probe = same + (other - same) / 2) {
    mf_taps there = taps_in_chunk(w, d, probe);
    *(there.first == taps.first && there.end == taps.end ? &same : &other) = probe;
  }
  return other;
}

/* Results with no tap are still visited in the first chunk, which clears them. */
static void split_block(worker *w, int d, bool reads_nothing) {
  if (d == AXES) {
    w->reads_nothing = reads_nothing;
    multiply_box(w);
    return;
  }
  for (int64_t first = w->block.first[d]; first < w->block.end[d]; first = w->results.end[d]) {
    mf_taps taps = taps_in_chunk(w, d, first);
    w->results.first[d] = first;
    w->results.end[d] = reads_nothing ? w->block.end[d] : end_of_run(w, d, first, taps);
    w->taps.first[d] = taps.first;
    w->taps.end[d] = taps.end;
    bool is_empty = reads_nothing || taps.first >= taps.end;
    if (!is_empty || !w->tile.adds) split_block(w, d + 1, is_empty);
  }
}

/* ---- Pieces ---- */

static const char *weights_of(const worker *w, const mf_box *chunk, int64_t *pitches) {
  const char *weights = w->data.weights;
  for (int d = 0; d < AXES; d++) {
    pitches[d] = w->c->axes[d].weight_pitch;
    weights += chunk->first[d] * pitches[d];
  }
  return weights;
}

static void pack_chunk(worker *w) {
  const mf_tile_functions *functions = w->c->functions;
  mf_tap_loop loops[MF_TILE_LOOPS];
  make_loops(w->c, &w->chunk, false, w->weight_pitches, loops);
  char *panels = w->data.workspace;
  for (int64_t i = 0; i < loops[0].count; i++)
    for (int64_t j = 0; j < loops[1].count; j++, panels += loops[2].count * functions->panel_bytes)
      functions->pack(w->chunk_weights + i * loops[0].weight_step + j * loops[1].weight_step, loops[2].count,
                      loops[2].weight_step, w->tile.columns, w->c->column_pitch, panels, w->tile.panel_step);
  w->chunk_weights = w->data.workspace;
  int64_t pitch = functions->panel_bytes;
  for (int d = LAST; d >= 0; d--) {
    w->weight_pitches[d] = pitch;
    pitch *= w->chunk.end[d] - w->chunk.first[d];
  }
}

/* Of the weights of a chunk, or of as many as lie in even runs. */
static mf_prefetch prefetch_of(const worker *w, mf_box chunk) {
  int64_t pitches[AXES], columns = w->tile.columns, column_pitch = w->c->column_pitch;
  const char *weights = weights_of(w, &chunk, pitches);
  mf_tap_loop loops[MF_TILE_LOOPS];
  make_loops(w->c, &chunk, false, pitches, loops);
  const mf_tap_loop *inner = &loops[MF_TILE_LOOPS - 1];
  if (column_pitch == w->c->element_bytes)
    return (mf_prefetch){weights, 0, columns * column_pitch, inner->weight_step, inner->count};
  return (mf_prefetch){weights, 0, inner->count * inner->weight_step, column_pitch, columns};
}

static void begin_piece(worker *w, const shared *s, int64_t piece) {
  const mf_correlation *c = s->c;
  int64_t strip = piece / s->cuts.blocks.count, group = strip / s->cuts.strips;
  int64_t column = strip % s->cuts.strips * s->cuts.strip_columns;
  w->block = mf_box_at(&s->cuts.blocks, piece % s->cuts.blocks.count);
  w->tile.columns = mf_smaller(s->cuts.strip_columns, c->columns - column);
  w->data.source =
      s->data.source + group * c->groups.source_pitch + (c->by_lanes ? column * c->element_bytes : 0);
  w->data.weights = s->data.weights + group * c->groups.weight_pitch + column * c->column_pitch;
  w->data.target = s->data.target + group * c->groups.target_pitch + column * c->element_bytes;
}

/* A task's number is its place in the workspace. */
static void run_pieces(void *argument, int64_t slot, int64_t end) {
  (void)end;
  shared *s = argument;
  const mf_correlation_cuts *cuts = &s->cuts;
  worker w = {.c = s->c, .tile.panel_step = cuts->panel_step};
  if (cuts->packed_bytes) w.data.workspace = s->data.workspace + slot * cuts->packed_bytes;
  for (int64_t piece; (piece = s->next++) < cuts->pieces;) {
    const char *earlier_weights = w.data.weights;
    begin_piece(&w, s, piece);
    for (int64_t chunk = 0; chunk < cuts->chunks.count; chunk++) {
      if (s->stop && *s->stop) {
        s->has_skipped = true;
        return;
      }
      if (cuts->chunks.count > 1 || w.data.weights != earlier_weights) {
        w.chunk = mf_box_at(&cuts->chunks, chunk);
        w.chunk_weights = weights_of(&w, &w.chunk, w.weight_pitches);
        if (cuts->packed_bytes) pack_chunk(&w);
      }
      w.tile.next_weights.runs = 0;
      if (chunk + 1 < cuts->chunks.count)
        w.tile.next_weights = prefetch_of(&w, mf_box_at(&cuts->chunks, chunk + 1));
      w.tile.adds = chunk > 0;
      split_block(&w, 0, false);
    }
  }
}

bool mf_correlate(mf_context *context, const mf_correlation *c, mf_correlation_data data, mf_error *error) {
  shared s = {.c = c, .cuts = mf_cut_correlation(c), .data = data, .stop = context->stop};
  return mf_cpu_share(context, run_pieces, &s, s.cuts.threads, 1, error) &&
         (!s.has_skipped || mf_fail_interrupted(context, error));
}
