/* A plan's steps in a profile. */
#ifndef MF_SCHEDULE_PROFILE_STEP_H
#define MF_SCHEDULE_PROFILE_STEP_H

#include "schedule/plan.h"

/* How many results a kernel has, and the largest of them. */
typedef struct mf_outline {
  int outputs, ndim;
  mf_dtype dtype;
  int64_t shape[MF_MAX_RANK];
} mf_outline;

mf_outline mf_outline_of(const mf_plan *plan, const mf_step *step, const mf_visit *visits);
/* Fills all of `profiled` but its bytes. */
void mf_name_kernel(mf_profiled *profiled, const mf_program *program, const uint64_t *words,
                    const mf_outline *outline);
/* The bytes of all accesses to the buffer in `word`, but no more than `most`, which it has: a kernel may
 * touch only a part of a node, or each element many times. */
int64_t mf_bytes_touched(const mf_kernel *kernel, const uint64_t *words, int word, int64_t most);

/* The name and bytes of a kernel or a library call, over the nodes of a walk. Returns `profiled`. */
const mf_profiled *mf_profiled_step(mf_profiled *profiled, const mf_plan *plan, const mf_step *step,
                                    const mf_visit *visits);

#endif
