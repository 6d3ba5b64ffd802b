/* Capturing a library call, whose launches only the library knows.
 *
 * It happens on a stream that does nothing else, since the context's may be the host's, or one that cannot be
 * captured. The relaxed mode puts no limit on other threads, nor on what a library does at its first use. */
#include "cuda/executable.h"

static bool issue(mf_context *context, const mf_operations *operations, size_t index) {
  const void *words = mf_operation_words(operations, index);
  const mf_gemm_operation *product = words;
  const mf_transform_operation *call = words;
  switch (operations->list.items[index].kind) {
  case MF_GPU_GEMM: return mf_gpu_gemm(context, &product->gemm, product->a, product->b, product->c, NULL);
  case MF_GPU_CONVOLUTION: return mf_dnn_convolve(context, words, NULL) == MF_DNN_DONE;
  default:
    return mf_gpu_execute_plan(context, call->plan, &call->transform, call->input, call->output,
                               call->work_area, NULL);
  }
}

static bool add_to_form(mf_context *context, CUgraphNode node, uint64_t *form) {
  CUgraphNodeType type;
  CUkernelNodeAttrValue value = {.clusterDim = {0, 0, 0}};
  if (!MF_GPU_CALL(context, NULL, cuGraphNodeGetType, node, &type) ||
      (type == CU_GRAPH_NODE_TYPE_KERNEL && !MF_GPU_CALL(context, NULL, cuGraphKernelNodeGetAttribute, node,
                                                         CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value)))
    return false;
  const uint64_t parts[] = {type, value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) *form = *form * 1000003 + parts[i] + 1;
  return true;
}

/* The driver refuses most updates that it cannot make, but is reported to accept one to another cluster size
 * and then to get it wrong. cuBLAS chooses that size by the product's. */
static bool find_form(mf_context *context, CUgraph graph, uint64_t *form) {
  size_t count = 0;
  *form = 0;
  if (!MF_GPU_CALL(context, NULL, cuGraphGetNodes, graph, NULL, &count)) return false;
  if (count == 0) return true;
  CUgraphNode *nodes = calloc(count, sizeof(CUgraphNode));
  bool found = nodes && MF_GPU_CALL(context, NULL, cuGraphGetNodes, graph, nodes, &count);
  for (size_t i = 0; found && i < count; i++) found = add_to_form(context, nodes[i], form);
  free(nodes);
  return found;
}

static bool has_capture_stream(mf_context *context) {
  mf_gpu *gpu = context->state;
  CUstream stream;
  if (!gpu->capture_stream && MF_GPU_CALL(context, NULL, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
    gpu->capture_stream = stream;
  return gpu->capture_stream != NULL;
}

CUgraph mf_gpu_capture(mf_context *context, const mf_operations *operations, size_t index, uint64_t *form) {
  mf_gpu *gpu = context->state;
  if (!has_capture_stream(context) ||
      !MF_GPU_CALL(context, NULL, cuStreamBeginCapture, gpu->capture_stream, CU_STREAM_CAPTURE_MODE_RELAXED))
    return NULL;
  CUstream working = gpu->stream;
  gpu->stream = gpu->capture_stream;
  bool issued = issue(context, operations, index);
  gpu->stream = working;
  CUgraph graph = NULL;
  if (!MF_GPU_CALL(context, NULL, cuStreamEndCapture, gpu->capture_stream, &graph)) return NULL;
  if (issued && find_form(context, graph, form)) return graph;
  MF_GPU_CALL(context, NULL, cuGraphDestroy, graph);
  return NULL;
}
