/* Instantiated graphs: updating and launching them. A launch queues a copy of each node's work, so later
 * updates do not reach it, and memory, modules and plans are looked at only when that work runs. */
#include "graph.h"

#include <string.h>

/* Never freed, so that a destroyed handle is recognised. */
struct CUgraphExec_st {
  CUgraph copy;
};

#define EXEC_CALL(exec)                                                               \
  DRIVER_CALL(SIM_NEEDS_CONTEXT);                                                     \
  if (!(exec) || (exec)->copy->is_destroyed || (exec)->copy->context != call.context) \
  return REFUSE(INVALID_VALUE, "the executable graph is NULL, was destroyed, or is another context's")

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (!sim_is_live_graph(hGraph)) return REFUSE(INVALID_VALUE, "the graph is NULL or was destroyed");
  if (flags != 0) return REFUSE(INVALID_VALUE, "flags %#llx are not simulated", flags);
  *phGraphExec = sim_new(sizeof **phGraphExec);
  (*phGraphExec)->copy = sim_copy_graph(hGraph);
  sim_count(hGraph->context, "executable graph", 1);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  EXEC_CALL(hGraphExec);
  sim_clear_graph(hGraphExec->copy);
  sim_count(call.context, "executable graph", -1);
  return CUDA_SUCCESS;
}

/* ---- Launching ---- */

static bool queue_nodes(const sim_call *call, CUgraph graph, CUstream stream) {
  for (CUgraphNode node = graph->first; node; node = node->next) {
    if (node->is_disabled) continue;
    const sim_job *job = &node->job;
    if (!(node->child
              ? queue_nodes(call, node->child, stream)
              : sim_enqueue(call->context, call->function, stream, job->work, job->arguments, job->bytes)))
      return false;
    for (const sim_node_use *use = node->uses; use < node->uses + node->use_count; use++)
      sim_note_use(call->context, use->function, stream, use->what, use->address, use->bytes, use->writes);
  }
  return true;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  EXEC_CALL(hGraphExec);
  CUresult status = sim_forbid_capture(call, hStream);
  return status || queue_nodes(&call, hGraphExec->copy, hStream) ? status : sim_queue_refusal;
}

/* ---- Updating ---- */

/* The instance's copy of a node of this type, or NULL. */
static CUgraphNode find_node(sim_call call, CUgraphExec exec, CUgraphNode original, CUgraphNodeType type) {
  CUgraphNode node = exec->copy->first;
  while (node && node->original != original) node = node->next;
  const char *problem = !node                           ? "is not of the graph that was instantiated"
                        : original->graph->is_destroyed ? "was destroyed with its graph"
                        : node->type != type            ? "is of a type that this call cannot change"
                                                        : NULL;
  if (problem) sim_report(call.function, "the node %s", problem);
  return problem ? NULL : node;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
  EXEC_CALL(hGraphExec);
  CUgraphNode node = find_node(call, hGraphExec, hNode, CU_GRAPH_NODE_TYPE_KERNEL);
  sim_job job;
  CUresult status = node ? sim_stage_launch(call, nodeParams, &job) : CUDA_ERROR_INVALID_VALUE;
  if (!status) sim_set_job(node, job);
  return status;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled) {
  EXEC_CALL(hGraphExec);
  bool can_be_disabled = hNode && hNode->type != CU_GRAPH_NODE_TYPE_GRAPH;
  CUgraphNode node =
      find_node(call, hGraphExec, hNode, can_be_disabled ? hNode->type : CU_GRAPH_NODE_TYPE_KERNEL);
  if (!node) return CUDA_ERROR_INVALID_VALUE;
  node->is_disabled = !isEnabled;
  return CUDA_SUCCESS;
}

static CUgraphExecUpdateResultInfo compare(CUgraph old, CUgraph new) {
  CUgraphExecUpdateResultInfo info = {CU_GRAPH_EXEC_UPDATE_SUCCESS, NULL, NULL};
  if (old->count != new->count) info.result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  for (CUgraphNode a = old->first, b = new->first; a && !info.result; a = a->next, b = b->next)
    if (a->type != b->type)
      info = (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, b, NULL};
    else if (a->child)
      info = compare(a->child, b->child);
  return info;
}

/* The driver is reported to accept a change of cluster size, and then to launch the kernel wrongly. */
static void update(sim_call call, CUgraph old, CUgraph new) {
  for (CUgraphNode a = old->first, b = new->first; a; a = a->next, b = b->next) {
    if (a->cluster != b->cluster) sim_report_fatal(call.function, "a kernel's cluster size changes");
    if (a->child) update(call, a->child, b->child);
    sim_set_job(a, b->job);
    a->use_count = b->use_count;
    memcpy(a->uses, b->uses, sizeof a->uses);
  }
}

/* Trying an update that turns out to be impossible is no violation, so neither of these reports that. */
CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph, CUgraphExecUpdateResultInfo *resultInfo) {
  EXEC_CALL(hGraphExec);
  if (!sim_is_live_graph(hGraph)) return REFUSE(INVALID_VALUE, "the graph is NULL or was destroyed");
  *resultInfo = compare(hGraphExec->copy, hGraph);
  if (resultInfo->result) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  update(call, hGraphExec->copy, hGraph);
  return CUDA_SUCCESS;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode, CUgraph childGraph) {
  EXEC_CALL(hGraphExec);
  if (!sim_is_live_graph(childGraph)) return REFUSE(INVALID_VALUE, "the child is NULL or was destroyed");
  CUgraphNode node = find_node(call, hGraphExec, hNode, CU_GRAPH_NODE_TYPE_GRAPH);
  if (!node || compare(node->child, childGraph).result) return CUDA_ERROR_INVALID_VALUE;
  update(call, node->child, childGraph);
  return CUDA_SUCCESS;
}
