/* Running a plan on the graph of a walk. */
#ifndef MF_SCHEDULE_RUN_H
#define MF_SCHEDULE_RUN_H

#include "schedule/plan.h"

/* One node's state during a run. */
typedef struct mf_holding {
  mf_block *block; /* of an owner that the run has stored so far */
  bool survives;   /* something will still refer to the node afterwards */
  bool is_kept;    /* the node becomes stored data */
  bool is_pinned;  /* it owns the memory of a kept node */
} mf_holding;

/* A zeroed runner is ready, and keeps its memory from one run to the next. */
typedef struct mf_runner {
  MF_LIST(mf_holding) holdings;
} mf_runner;

/* Turns the required nodes into stored data, which may free other nodes of the walk. A failure changes no
 * node. */
bool mf_run_plan(mf_runner *runner, mf_context *context, mf_plan *plan, const mf_walk *walk, mf_error *error);

#endif
