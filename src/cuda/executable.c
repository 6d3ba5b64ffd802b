#include "cuda/executable.h"

typedef struct mf_graph_node node;

static const size_t DISABLED = SIZE_MAX;

static CUfunction function_of(const mf_operations *operations, size_t index) {
  return operations->list.items[index].kind == MF_GPU_KERNEL
             ? ((const mf_kernel_operation *)mf_operation_words(operations, index))->function
             : NULL;
}

static CUDA_KERNEL_NODE_PARAMS describe_kernel(const mf_operations *operations, size_t index,
                                               void *pointers[MF_MAX_GPU_PARAMETERS]) {
  const mf_kernel_operation *kernel = mf_operation_words(operations, index);
  const uint64_t *word = (const uint64_t *)(kernel + 1);
  for (int i = 0; i < kernel->parameter_count; i++, word += 1 + *word) pointers[i] = (void *)(word + 1);
  const mf_gpu_grid *grid = &kernel->grid;
  return (CUDA_KERNEL_NODE_PARAMS){.func = kernel->function,
                                   .gridDimX = grid->blocks[0],
                                   .gridDimY = grid->blocks[1],
                                   .gridDimZ = grid->blocks[2],
                                   .blockDimX = grid->threads[0],
                                   .blockDimY = grid->threads[1],
                                   .blockDimZ = grid->threads[2],
                                   .sharedMemBytes = grid->shared_bytes,
                                   .kernelParams = pointers};
}

static void take_operations(mf_executable *executable, mf_operations *operations) {
  mf_operations former = executable->shown;
  executable->shown = *operations;
  *operations = former;
}

void mf_executable_destroy(mf_context *context, mf_executable *executable) {
  if (mf_gpu_enter_to_free(context)) {
    if (executable->instance) MF_GPU_CALL(context, NULL, cuGraphExecDestroy, executable->instance);
    if (executable->graph) MF_GPU_CALL(context, NULL, cuGraphDestroy, executable->graph);
    mf_gpu_leave(context);
  }
  mf_operations_free(context, &executable->shown);
  free(executable);
}

/* ---- Building ---- */

static bool add_node(mf_context *context, mf_executable *executable, const mf_operations *operations,
                     size_t index) {
  node *added = &executable->nodes[index];
  *added = (node){.function = function_of(operations, index), .operation = index};
  const CUgraphNode *previous = index > 0 ? &added[-1].handle : NULL;
  if (added->function) {
    void *pointers[MF_MAX_GPU_PARAMETERS];
    CUDA_KERNEL_NODE_PARAMS kernel = describe_kernel(operations, index, pointers);
    return MF_GPU_CALL(context, NULL, cuGraphAddKernelNode, &added->handle, executable->graph, previous,
                       index > 0, &kernel);
  }
  CUgraph child = mf_gpu_capture(context, operations, index, &added->form);
  if (!child) return false;
  bool is_added = MF_GPU_CALL(context, NULL, cuGraphAddChildGraphNode, &added->handle, executable->graph,
                              previous, index > 0, child);
  MF_GPU_CALL(context, NULL, cuGraphDestroy, child);
  return is_added;
}

mf_executable *mf_executable_create(mf_context *context, mf_operations *operations) {
  size_t count = operations->list.count;
  mf_executable *executable = calloc(1, sizeof *executable + count * sizeof(node));
  if (!executable) return NULL;
  executable->node_count = count;
  CUgraph graph;
  CUgraphExec instance;
  bool built = MF_GPU_CALL(context, NULL, cuGraphCreate, &graph, 0);
  if (built) executable->graph = graph;
  for (size_t i = 0; built && i < count; i++) built = add_node(context, executable, operations, i);
  if (!built || !MF_GPU_CALL(context, NULL, cuGraphInstantiate, &instance, graph, 0)) {
    mf_executable_destroy(context, executable);
    return NULL;
  }
  executable->instance = instance;
  take_operations(executable, operations);
  return executable;
}

/* ---- Updating. Library calls cut both chains into runs of kernels, which are paired. ---- */

static size_t end_of_launches(const mf_operations *operations, size_t index) {
  while (index < operations->list.count && operations->list.items[index].kind == MF_GPU_KERNEL) index++;
  return index;
}

static size_t end_of_kernel_nodes(const mf_executable *executable, size_t index) {
  while (index < executable->node_count && executable->nodes[index].function) index++;
  return index;
}

bool mf_executable_fits(const mf_executable *executable, const mf_operations *operations) {
  for (size_t next = 0, place = 0;; next++, place++) {
    size_t launches = end_of_launches(operations, next) - next;
    size_t room = end_of_kernel_nodes(executable, place) - place;
    if (launches > room) return false;
    next += launches;
    place += room;
    bool is_done = next == operations->list.count, is_full = place == executable->node_count;
    if (is_done || is_full) return is_done && is_full;
  }
}

static bool enable(mf_context *context, const mf_executable *executable, const node *target, bool wanted) {
  return (target->operation != DISABLED) == wanted ||
         MF_GPU_CALL(context, NULL, cuGraphNodeSetEnabled, executable->instance, target->handle, wanted);
}

static bool set_kernel(mf_context *context, const mf_executable *executable, node *target,
                       const mf_operations *operations, size_t index) {
  void *pointers[MF_MAX_GPU_PARAMETERS];
  CUDA_KERNEL_NODE_PARAMS kernel = describe_kernel(operations, index, pointers);
  target->function = kernel.func;
  return enable(context, executable, target, true) &&
         MF_GPU_CALL(context, NULL, cuGraphExecKernelNodeSetParams, executable->instance, target->handle,
                     &kernel);
}

static bool set_library_call(mf_context *context, const mf_executable *executable, const node *target,
                             const mf_operations *operations, size_t index) {
  uint64_t form;
  CUgraph child = mf_gpu_capture(context, operations, index, &form);
  if (!child) return false;
  bool is_set = form == target->form && MF_GPU_CALL(context, NULL, cuGraphExecChildGraphNodeSetParams,
                                                    executable->instance, target->handle, child);
  MF_GPU_CALL(context, NULL, cuGraphDestroy, child);
  return is_set;
}

static bool show(mf_context *context, const mf_executable *executable, node *target,
                 const mf_operations *operations, size_t index) {
  bool is_shown = (target->operation != DISABLED &&
                   mf_operations_match(&executable->shown, target->operation, operations, index)) ||
                  (target->function ? set_kernel(context, executable, target, operations, index)
                                    : set_library_call(context, executable, target, operations, index));
  target->operation = index;
  return is_shown;
}

/* Spare nodes are those that have another kernel than the next launch, so that the rest keep theirs. */
bool mf_executable_update(mf_context *context, mf_executable *executable, mf_operations *operations) {
  size_t next = 0, end = 0, spare = 0;
  for (size_t place = 0; place < executable->node_count; place++) {
    node *target = &executable->nodes[place];
    if (target->function && (place == 0 || !target[-1].function)) {
      end = end_of_launches(operations, next);
      spare = end_of_kernel_nodes(executable, place) - place - (end - next);
    }
    if (target->function && spare > 0 && (next == end || function_of(operations, next) != target->function)) {
      if (!enable(context, executable, target, false)) return false;
      target->operation = DISABLED;
      spare--;
    } else if (!show(context, executable, target, operations, next++)) {
      return false;
    }
  }
  take_operations(executable, operations);
  return true;
}
