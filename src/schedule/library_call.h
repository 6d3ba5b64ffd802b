/* Matrix products, transforms and routines as the back end takes them. */
#ifndef MF_SCHEDULE_LIBRARY_CALL_H
#define MF_SCHEDULE_LIBRARY_CALL_H

#include "graph/walk.h"

typedef struct mf_library_call {
  int32_t sources[MF_MAX_INPUTS]; /* the nodes to have in memory: the operands, or what they are views of */
  int64_t offsets[MF_MAX_INPUTS]; /* in bytes */
  int source_count;
  union {
    mf_gemm gemm;
    mf_transform transform;
    size_t job; /* a routine's, in the plan's list */
  };
} mf_library_call;

/* For a routine it also fills `job`, but for the addresses. */
void mf_describe_library_call(const mf_walk *walk, int32_t index, mf_library_call *call, mf_job *job);

#endif
