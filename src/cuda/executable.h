/* An instantiated CUDA graph: a chain with a kernel node for each launch, and a captured child graph for
 * each library call. All of this needs the current context. A failure here is never the caller's error,
 * since the work can be queued without a graph. */
#ifndef MF_CUDA_EXECUTABLE_H
#define MF_CUDA_EXECUTABLE_H

#include "cuda/operations.h"

typedef struct mf_executable {
  CUgraphExec instance;
  CUgraph graph;       /* whose nodes name the instance's */
  mf_operations shown; /* what a launch would do */
  uint64_t addresses;  /* of the sequence that it last served, or 0 */
  size_t node_count;
  struct mf_graph_node {
    CUgraphNode handle;
    CUfunction function; /* NULL for a library call */
    uint64_t form;       /* of a library call */
    size_t operation;    /* in `shown`; or SIZE_MAX while it is disabled */
  } nodes[];
} mf_executable;

/* When they succeed, these two take the operations, and leave others to be cleared in their place. */
mf_executable *mf_executable_create(mf_context *context, mf_operations *operations);
/* It must fit them. After a failure it can only be destroyed. */
bool mf_executable_update(mf_context *context, mf_executable *executable, mf_operations *operations);

/* Whether it has a node for each operation. Kernel nodes can be spare, and take any kernel. */
bool mf_executable_fits(const mf_executable *executable, const mf_operations *operations);
/* It needs no current context, and launches that are queued still run. */
void mf_executable_destroy(mf_context *context, mf_executable *executable);

/* A new graph of one library call, or NULL. One such can update another only if their forms are equal. */
CUgraph mf_gpu_capture(mf_context *context, const mf_operations *operations, size_t index, uint64_t *form);

#endif
