/* Graphs, as chains of nodes. A graph that branches is not simulated. */
#ifndef CUDASIM_GRAPH_H
#define CUDASIM_GRAPH_H

#include "driver.h"

enum { SIM_MAX_USES = 4 };

/* For the search for races, when the node is launched. */
typedef struct sim_node_use {
  const char *function, *what;
  CUdeviceptr address;
  size_t bytes;
  bool writes;
} sim_node_use;

/* Neither this nor a graph is ever freed, so that a stale handle is recognised. */
struct CUgraphNode_st {
  CUgraphNode next;
  CUgraphNode original; /* of a copy */
  CUgraph graph;
  CUgraphNodeType type;
  sim_job job; /* it owns the arguments */
  CUgraph child;
  unsigned cluster;
  bool is_disabled;
  int use_count;
  sim_node_use uses[SIM_MAX_USES];
};

struct CUgraph_st {
  CUcontext context;
  bool is_destroyed;
  CUgraphNode first, last;
  size_t count;
};

CUgraph sim_new_graph(CUcontext context);
void sim_clear_graph(CUgraph graph);
CUgraph sim_copy_graph(CUgraph graph);
/* Each copies the job's arguments, which freezes them. */
CUgraphNode sim_add_node(CUgraph graph, CUgraphNodeType type, sim_job job);
void sim_set_job(CUgraphNode node, sim_job job);

static inline bool sim_is_live_graph(CUgraph graph) { return graph && !graph->is_destroyed; }

#endif
