/* Building graphs, and looking into them. */
#include "graph.h"

#include <stdlib.h>
#include <string.h>

#define GRAPH_CALL(graph)         \
  DRIVER_CALL(SIM_NEEDS_CONTEXT); \
  if (!sim_is_live_graph(graph)) return REFUSE(INVALID_VALUE, "the graph is NULL or was destroyed")

CUgraph sim_new_graph(CUcontext context) {
  CUgraph graph = sim_new(sizeof *graph);
  graph->context = context;
  return graph;
}

void sim_set_job(CUgraphNode node, sim_job job) {
  free(node->job.arguments);
  node->job = job;
  node->job.arguments = job.bytes ? memcpy(sim_new(job.bytes), job.arguments, job.bytes) : NULL;
}

CUgraphNode sim_add_node(CUgraph graph, CUgraphNodeType type, sim_job job) {
  CUgraphNode node = sim_new(sizeof *node);
  *node = (struct CUgraphNode_st){.graph = graph, .type = type, .cluster = 1};
  sim_set_job(node, job);
  *(graph->first ? &graph->last->next : &graph->first) = node;
  graph->count++;
  return graph->last = node;
}

void sim_clear_graph(CUgraph graph) {
  graph->is_destroyed = true;
  for (CUgraphNode node = graph->first; node; node = node->next) {
    sim_set_job(node, (sim_job){0});
    if (node->child) sim_clear_graph(node->child);
  }
}

CUgraph sim_copy_graph(CUgraph graph) {
  CUgraph copy = sim_new_graph(graph->context);
  for (CUgraphNode node = graph->first; node; node = node->next) {
    CUgraphNode added = sim_add_node(copy, node->type, node->job);
    added->original = node;
    added->child = node->child ? sim_copy_graph(node->child) : NULL;
    added->cluster = node->cluster;
    added->use_count = node->use_count;
    memcpy(added->uses, node->uses, sizeof added->uses);
  }
  return copy;
}

/* ---- The driver's functions ---- */

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (flags != 0) return REFUSE(INVALID_VALUE, "the flags must be 0");
  *phGraph = sim_new_graph(call.context);
  sim_count(call.context, "graph", 1);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  GRAPH_CALL(hGraph);
  sim_clear_graph(hGraph);
  sim_count(hGraph->context, "graph", -1);
  return CUDA_SUCCESS;
}

static CUresult check_chain(sim_call call, CUgraph graph, const CUgraphNode *dependencies, size_t count) {
  bool is_chain = graph->last ? count == 1 && dependencies && *dependencies == graph->last : count == 0;
  return is_chain
             ? CUDA_SUCCESS
             : REFUSE(NOT_SUPPORTED, "a node must follow the last alone, since only chains are simulated");
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                              size_t numDependencies, const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
  GRAPH_CALL(hGraph);
  sim_job job;
  CUresult status = check_chain(call, hGraph, dependencies, numDependencies);
  if (!status) status = sim_stage_launch(call, nodeParams, &job);
  if (!status) *phGraphNode = sim_add_node(hGraph, CU_GRAPH_NODE_TYPE_KERNEL, job);
  return status;
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                                  size_t numDependencies, CUgraph childGraph) {
  GRAPH_CALL(hGraph);
  if (!sim_is_live_graph(childGraph)) return REFUSE(INVALID_VALUE, "the child is NULL or was destroyed");
  CUresult status = check_chain(call, hGraph, dependencies, numDependencies);
  if (status) return status;
  CUgraph child = sim_copy_graph(childGraph);
  *phGraphNode = sim_add_node(hGraph, CU_GRAPH_NODE_TYPE_GRAPH, (sim_job){0});
  (*phGraphNode)->child = child;
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes) {
  GRAPH_CALL(hGraph);
  CUgraphNode node = hGraph->first;
  for (size_t i = 0; nodes && i < *numNodes; i++, node = node ? node->next : NULL) nodes[i] = node;
  if (!nodes || *numNodes > hGraph->count) *numNodes = hGraph->count;
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type) {
  GRAPH_CALL(hNode ? hNode->graph : NULL);
  *type = hNode->type;
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       CUkernelNodeAttrValue *value_out) {
  GRAPH_CALL(hNode ? hNode->graph : NULL);
  if (hNode->type != CU_GRAPH_NODE_TYPE_KERNEL) return REFUSE(INVALID_VALUE, "the node is not a kernel's");
  if (attr != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    return REFUSE(INVALID_VALUE, "attribute %d is not simulated", (int)attr);
  *value_out = (CUkernelNodeAttrValue){.clusterDim = {hNode->cluster, 1, 1}};
  return CUDA_SUCCESS;
}
