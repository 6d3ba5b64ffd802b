/* Matrix products and transforms as the back end's libraries take them. */
#ifndef MF_SCHEDULE_LIBRARY_CALL_H
#define MF_SCHEDULE_LIBRARY_CALL_H

#include "graph/walk.h"

typedef struct mf_library_call {
  int32_t sources[2]; /* the nodes to have in memory: the operands, or what they are views of */
  int64_t offsets[2]; /* in bytes */
  int source_count;
  union {
    mf_gemm gemm;
    mf_transform transform;
  };
} mf_library_call;

void mf_describe_library_call(const mf_walk *walk, int32_t index, mf_library_call *call);

#endif
