/* What a device adds to its back end if it can launch a whole sequence of work at once. */
#ifndef MF_CORE_GRAPHS_H
#define MF_CORE_GRAPHS_H

#include "moonfuse.h"

/* `queue` calls the back end's launch, copy, clear, gemm and transform, its routines and its custom launch.
 * Those then only note the work, so `queue` may be called more than once. */
typedef struct mf_sequence {
  bool (*queue)(void *work, mf_error *error);
  void *work;
  uint64_t addresses; /* a hash of the memory that it uses this time */
  bool has_variables; /* so scratch memory is taken for smaller sizes too */
} mf_sequence;

/* Nothing has run unless it is launched. Declined work can still be queued piece by piece. */
typedef enum mf_graph_outcome { MF_GRAPH_LAUNCHED, MF_GRAPH_DECLINED, MF_GRAPH_FAILED } mf_graph_outcome;

/* `*graph` starts as NULL, and keeps what makes the next launch of much the same sequence cheap. */
typedef struct mf_graph_functions {
  /* Does what it can of the first launch's preparation. The sequence's addresses need not be valid. */
  void (*warm_up)(mf_context *context, void **graph, const mf_sequence *sequence);
  mf_graph_outcome (*launch)(mf_context *context, void **graph, const mf_sequence *sequence, mf_error *error);
  /* Safe while launches of it are still queued. */
  void (*drop)(mf_context *context, void *graph);
} mf_graph_functions;

#endif
