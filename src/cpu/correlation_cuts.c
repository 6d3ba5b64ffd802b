/* How a correlation is cut for the caches and the threads. Only the chunks affect its last bits. */
#include <math.h>

#include "core/integers.h"
#include "cpu/correlation.h"

enum {
  CHUNK_TAPS = 576,           /* a longer sum would lose accuracy */
  SCATTERED_CHUNK_TAPS = 192, /* where each has a cache line of its own in the source */
  PACKED_BYTES = 256 << 10,   /* these and the block's results share a core's second-level cache */
  BLOCK_BYTES = 192 << 10,
  LARGEST_BLOCK = 2048,        /* where one chunk finishes its results, so that they need not stay there */
  WORK_FOR_A_THREAD = 1 << 20, /* multiply-adds */
  ROWS_OF_PACKING = 8,         /* that take as long to multiply as their weights do to copy */
  ROWS_OF_STARTING = 24,       /* by lanes: likewise, for the first lines of a block, which come unfetched */
  COLUMNS_OF_READING = 6,      /* likewise, for fetching a block's sources */
  TAPS_OF_WRITING = 16,
  MOST_HALVINGS = 5
};

/* The fewest boxes of at most `most` elements: whole on the inner axes, and even on the one that is split. */
static mf_boxes cut_into_boxes(const int64_t *sizes, int64_t most) {
  mf_boxes boxes = {.count = 1, .volume = 1};
  for (int d = MF_CORRELATION_AXES - 1; d >= 0; d--) {
    int64_t parts = boxes.count > 1 ? sizes[d] : mf_divide_up(sizes[d], mf_larger(most / boxes.volume, 1));
    boxes.sizes[d] = sizes[d];
    boxes.sides[d] = mf_divide_up(sizes[d], parts);
    boxes.count *= mf_divide_up(sizes[d], boxes.sides[d]);
    boxes.volume *= boxes.sides[d];
  }
  return boxes;
}

mf_box mf_box_at(const mf_boxes *boxes, int64_t number) {
  mf_box box;
  for (int d = MF_CORRELATION_AXES - 1; d >= 0; d--) {
    int64_t parts = mf_divide_up(boxes->sizes[d], boxes->sides[d]);
    box.first[d] = number % parts * boxes->sides[d];
    box.end[d] = mf_smaller(box.first[d] + boxes->sides[d], boxes->sizes[d]);
    number /= parts;
  }
  return box;
}

/* In proportion to the time of the busiest thread. The threads never finish together, which is taken to cost
 * a third of a piece. */
static double time_of(const mf_correlation *c, const mf_correlation_cuts *cuts) {
  double rounds = (double)mf_divide_up(cuts->pieces, cuts->threads) + (cuts->threads > 1 ? 1.0 / 3 : 0);
  int64_t extra = c->by_lanes ? ROWS_OF_STARTING : ROWS_OF_PACKING;
  return rounds * (double)(cuts->blocks.volume + extra) * (double)(cuts->strip_columns + COLUMNS_OF_READING);
}

mf_correlation_cuts mf_cut_correlation(const mf_correlation *c) {
  int64_t results[MF_CORRELATION_AXES], taps[MF_CORRELATION_AXES];
  double rows = 1, terms = 1;
  for (int d = 0; d < MF_CORRELATION_AXES; d++) {
    rows *= (double)(results[d] = c->axes[d].window.results);
    terms *= (double)(taps[d] = c->axes[d].window.taps);
  }
  int64_t panel_bytes = c->functions->panel_bytes, panel_columns = panel_bytes / c->element_bytes;
  int64_t panels = mf_divide_up(c->columns, panel_columns), groups = c->groups.window.results;
  double work = rows * (terms + TAPS_OF_WRITING) * (double)(panels * panel_columns * groups);
  mf_correlation_cuts cuts = {.threads =
                                  (int64_t)fmax(fmin(work / WORK_FOR_A_THREAD, (double)c->threads), 1)};
  int64_t room = mf_smaller(PACKED_BYTES, c->most_workspace / cuts.threads) / panel_bytes;
  cuts.chunks =
      cut_into_boxes(taps, mf_smaller(taps[MF_CHANNEL] > 1 ? CHUNK_TAPS : SCATTERED_CHUNK_TAPS, room - 1));
  /* An odd step spreads a tap's weights over the cache's sets. */
  int64_t panel_length = cuts.chunks.volume | 1;
  cuts.panel_step = c->by_lanes ? panel_bytes : panel_length * panel_bytes;

  mf_correlation_cuts best = cuts;
  double least = INFINITY;
  for (int64_t widest = mf_smaller(mf_larger(room / panel_length, 1), panels); widest > 0; widest /= 2) {
    cuts.strips = mf_divide_up(panels, widest);
    int64_t strip_panels = mf_divide_up(panels, cuts.strips);
    cuts.strip_columns = strip_panels * panel_columns;
    cuts.packed_bytes = c->by_lanes ? 0 : strip_panels * cuts.panel_step;
    int64_t most = cuts.chunks.count == 1 ? LARGEST_BLOCK : BLOCK_BYTES / (strip_panels * panel_bytes);
    most = (int64_t)fmin(rows, (double)mf_larger(most, 1));
    for (int halvings = 0; halvings <= MOST_HALVINGS; halvings++, most = mf_divide_up(most, 2)) {
      cuts.blocks = cut_into_boxes(results, most);
      cuts.pieces = groups * cuts.strips * cuts.blocks.count;
      double time = time_of(c, &cuts);
      if (time < least) {
        least = time;
        best = cuts;
      }
      if (cuts.threads == 1) return best;
    }
  }
  best.threads = mf_smaller(best.threads, best.pieces);
  return best;
}
