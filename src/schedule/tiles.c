/* When a CPU kernel works in tiles: across rows that are too short to vectorise along, or over operands that
 * are laid out in different orders. Either way it becomes a column kernel, whose tiles are transposed on the
 * way in and out. */
#include <limits.h>

#include "schedule/arranger.h"

enum {
  NARROW = 7,      /* positions that do not fill a vector of f32 */
  SHORT_LINE = 12, /* of elementwise work */
  SHORT_ROW = 64,  /* of a reduction; no more than a tile's rows */
  FEWEST_COLUMNS = 16,
  FEWEST_ROWS = 64 /* in all; fewer are not worth a kernel of their own */
};

typedef struct choice {
  int across, down, cost;
} choice;

static int64_t volume_of(const mf_arranger *a, unsigned axes) {
  int64_t volume = 1;
  for (int axis = 0; axis < MF_MAX_AXES; axis++)
    if (axes >> axis & 1) volume = mf_size_times(NULL, volume, mf_size_bound(a->extents[axis]));
  return volume;
}

unsigned mf_narrow_columns(const mf_arranger *a) {
  bool is_long = a->axes & a->reduced & ~mf_axes_up_to(a, SHORT_ROW);
  unsigned narrow = 0;
  for (int axis = 0; axis < MF_MAX_AXES && is_long; axis++)
    if (((a->axes & ~a->reduced) >> axis & 1) && a->extents[axis] <= NARROW) narrow |= 1U << axis;
  return narrow;
}

/* Tries each kept axis as the vector axis. Ties go to the later one. */
static void try_columns(const mf_arranger *a, int down, choice *best) {
  unsigned candidates = a->axes & ~a->reduced & ~mf_axes_up_to(a, FEWEST_COLUMNS - 1);
  for (int across = MF_MAX_AXES - 1; across >= 0; across--) {
    if (!(candidates >> across & 1) || across == down) continue;
    int cost = mf_access_cost(a, across, down);
    if (cost < best->cost) *best = (choice){across, down, cost};
  }
}

static choice choose_for_map(const mf_arranger *a, int vector) {
  choice best = {MF_NO_AXIS, MF_NO_AXIS, INT_MAX};
  if (mf_size_bound(a->extents[vector]) <= SHORT_LINE) {
    if (volume_of(a, a->axes & ~(1U << vector)) >= FEWEST_ROWS) try_columns(a, vector, &best);
    return best;
  }
  best.cost = mf_access_cost(a, vector, MF_NO_AXIS);
  for (int down = 0; down < MF_MAX_AXES && best.cost > 0; down++)
    if ((a->axes & ~mf_axes_up_to(a, MF_TINY)) >> down & 1) try_columns(a, down, &best);
  return best;
}

static choice choose_for_reduction(const mf_arranger *a, int vector) {
  unsigned reduced = a->axes & a->reduced;
  int down = reduced & (reduced - 1) ? MF_NO_AXIS : __builtin_ctz(reduced);
  choice best = {MF_NO_AXIS, MF_NO_AXIS, INT_MAX};
  bool has_short_rows = (reduced >> vector & 1) && volume_of(a, reduced) <= SHORT_ROW;
  if (!has_short_rows) best.cost = mf_access_cost(a, vector, MF_NO_AXIS);
  if (has_short_rows ? volume_of(a, a->axes & ~reduced) >= FEWEST_ROWS : !a->needs_whole_rows)
    try_columns(a, down, &best);
  return best;
}

bool mf_choose_tiles(mf_arranger *a, int *vector) {
  if (mf_draft_scatters(a->draft)) return false;
  choice best = a->reduced ? choose_for_reduction(a, *vector) : choose_for_map(a, *vector);
  if (best.across == MF_NO_AXIS) return false;
  *vector = best.across;
  if (best.down != MF_NO_AXIS) a->reduced |= 1U << best.down;
  return best.down != MF_NO_AXIS;
}
