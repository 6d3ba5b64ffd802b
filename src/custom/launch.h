/* What a launch that runs at once shares with one that a trace records. */
#ifndef MF_CUSTOM_LAUNCH_H
#define MF_CUSTOM_LAUNCH_H

#include "custom/operands.h"
#include "custom/program.h"

/* What to launch over: a geometry if there is one, else n. */
typedef struct mf_launch_extent {
  int64_t n;
  const mf_geometry *geometry;
} mf_launch_extent;

bool mf_refuse_launch(mf_call *call, const char *reason);
/* That no size of the grid is below `fewest_blocks`, and that the rest makes sense. */
bool mf_check_geometry(mf_call *call, const mf_geometry *geometry, int64_t fewest_blocks);
/* On the CPU, a geometry becomes a run of the body for each of its threads. */
bool mf_count_threads(mf_call *call, const mf_geometry *geometry, int64_t *n);

/* Appends the launch to the trace in progress, and shows what it writes in the handles. The operands have
 * been checked, and the extent may be symbolic. */
bool mf_record_launch(mf_call *call, mf_custom_program *program, mf_launch_extent over,
                      mf_operands *operands);

#endif
