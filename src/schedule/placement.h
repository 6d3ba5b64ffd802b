/* Fusion: which nodes of a walk are stored, and which kernel or library call stores each.
 *
 * Nodes are placed consumers first. Each hands its inputs a use, which says in which group and through which
 * positions they are read. A node whose uses agree is computed where it is read; any other is stored, by a
 * group that runs earlier. */
#ifndef MF_SCHEDULE_PLACEMENT_H
#define MF_SCHEDULE_PLACEMENT_H

#include "codegen/kernel.h"
#include "core/backend.h"
#include "graph/walk.h"

enum { MF_NOWHERE = -1 };

typedef enum mf_group_kind {
  MF_GROUP_FUSED,   /* a kernel that stores whole nodes */
  MF_GROUP_PATCH,   /* a kernel that writes part of a copy of its base: a small update, or a scatter */
  MF_GROUP_LIBRARY, /* a matrix product, a transform or a routine */
  MF_GROUP_BLANK    /* memory alone, for an unwritten node */
} mf_group_kind;

/* Groups run from the last to the first. */
typedef struct mf_group {
  mf_group_kind kind;
  mf_target target;
  int32_t founder;     /* the node for which the group was made */
  int32_t last_output; /* heads a list through mf_place.next_output */
  int axis_count;      /* no axis has extent 1 */
  int64_t extents[MF_MAX_AXES];
  unsigned reduced;  /* a mask of axes */
  int inner;         /* the axis that is likely to be the vector axis */
  bool whole_rows;   /* one worker sees all of a row, so later sweeps can use the results of earlier ones */
  bool late_reduced; /* work was placed before its axes became reduced ones */
  int operations, outputs, reductions;
  int temporaries; /* that it reads, all of which are in memory at once */
  int64_t temporary_bytes;
} mf_group;

typedef struct mf_place {
  int32_t group; /* that stores it */
  int32_t owner; /* the node whose memory holds it: itself, or what it is a reshape of; MF_NOWHERE if none */
  int32_t next_output;
  int8_t axes[MF_MAX_RANK]; /* the group's axis for each of its own, or MF_NO_AXIS */
  /* While placing */
  int32_t first_use;
  int32_t reader; /* the earliest group to run that needs it in memory */
  int32_t cost;   /* of the elementwise work down to the nearest data */
  bool needs_memory, is_patched;
  bool may_need_temporaries; /* something beneath it is likely to be stored */
} mf_place;

typedef struct mf_placement {
  const mf_walk *walk;
  mf_target target;
  /* No merged uses, no unrolling and short kernels: slower, but within the IR's limits for any graph. */
  bool cautious;
  MF_LIST(mf_place) places; /* one for each visit */
  MF_LIST(mf_group) groups;
  MF_LIST(struct mf_use) uses;
  mf_error *error;
} mf_placement;

/* A zeroed placement is ready, and keeps its memory from one use to the next. */
bool mf_place_walk(mf_placement *placement, const mf_walk *walk, bool cautious, mf_error *error);
void mf_placement_free(mf_placement *placement);

static inline bool mf_unrolls_reduction(const mf_placement *placement, const mf_node *node) {
  return !placement->cautious && mf_reduced_length(node) <= MF_TINY;
}

#endif
