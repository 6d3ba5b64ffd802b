/* What the files that arrange a draft's loops share. */
#ifndef MF_SCHEDULE_ARRANGER_H
#define MF_SCHEDULE_ARRANGER_H

#include "schedule/draft.h"

typedef struct mf_arranger {
  mf_draft *draft;
  unsigned axes, reduced; /* masks of the axes that remain */
  bool needs_whole_rows;  /* a later sweep uses the results of an earlier one */
  int64_t extents[MF_MAX_AXES];
  unsigned members[MF_MAX_AXES]; /* the axes that were merged into each */
  bool live[MF_MAX_FORMS];       /* forms that reach the kernel */
} mf_arranger;

static inline unsigned mf_axes_up_to(const mf_arranger *a, int64_t extent) {
  unsigned axes = 0;
  for (int axis = 0; axis < MF_MAX_AXES; axis++)
    if ((a->axes >> axis & 1) && mf_size_bound(a->extents[axis]) <= extent) axes |= 1U << axis;
  return axes;
}

/* The cost of the memory accesses if neighbouring lanes moved along `across`, in tiles that extend along
 * `down` unless that is MF_NO_AXIS. */
int mf_access_cost(const mf_arranger *a, int across, int down);

/* The CPU's own choices. */

/* The kept axes of a long reduction that are too short to fill a vector. */
unsigned mf_narrow_columns(const mf_arranger *a);
/* May choose another vector axis, and make a kept axis the reduced one. True if accesses may be staged. */
bool mf_choose_tiles(mf_arranger *a, int *vector);

#endif
