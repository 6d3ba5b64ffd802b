/* A plan's steps in a profile. */
#ifndef MF_SCHEDULE_PROFILE_STEP_H
#define MF_SCHEDULE_PROFILE_STEP_H

#include "schedule/plan.h"

/* The name and bytes of a kernel or a library call, over the nodes of a walk. Returns `profiled`. */
const mf_profiled *mf_profiled_step(mf_profiled *profiled, const mf_plan *plan, const mf_step *step,
                                    const mf_visit *visits);

#endif
