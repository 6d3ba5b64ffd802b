/* The simulator's stream capture and graphs, and the bugs that they must show. */
#include "cudasim_kernels.h"

#include <cublas_v2.h>
#include <cufft.h>
#include <pthread.h>

static const char source[] = KERNEL "add(float *x, int k) { x[threadIdx.x] += k; }";

static void begin(CUstreamCaptureMode mode) { CHECK(!cuStreamBeginCapture(gpu.stream, mode)); }

static CUgraph end(void) {
  CUgraph graph = NULL;
  CHECK(!cuStreamEndCapture(gpu.stream, &graph));
  return graph;
}

static void end_invalidated(void) {
  CUgraph graph = (CUgraph)&graph;
  CHECK_INTEGER(cuStreamEndCapture(gpu.stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  CHECK(!graph && !finish());
}

static CUgraphExec instantiate(CUgraph graph) {
  CUgraphExec exec = NULL;
  CHECK(!cuGraphInstantiate(&exec, graph, 0));
  return exec;
}

static CUgraph capture_adds(float *x, int k, int count) {
  begin(CU_STREAM_CAPTURE_MODE_GLOBAL);
  for (int i = 0; i < count; i++) CHECK(!launch("add", 1, 1, 0, x, k));
  return end();
}

static CUgraphNode first_node(CUgraph graph) {
  CUgraphNode node = NULL;
  CHECK(!cuGraphGetNodes(graph, &node, &(size_t){1}));
  return node;
}

/* For a violation that fails the process at its exit. */
static void expect_fatal(const char *words) { _Exit(!reported(words) || check_state.case_failed); }

/* ---- Graphs ---- */

static void captured_work_runs_only_when_launched_and_with_frozen_parameters(void) {
  float *x = upload((float[]){0}, 4);
  int k = 2;
  void *arguments[] = {&x, &k};
  CUDA_KERNEL_NODE_PARAMS add = {kernel("add"), 1, 1, 1, 1, 1, 1, 0, arguments, NULL, NULL, NULL};
  CUgraph graph = capture_adds(x, 1, 1);
  CUgraphNode first = first_node(graph), second = NULL;
  CHECK(!cuGraphAddKernelNode(&second, graph, &first, 1, &add));
  CUgraphExec exec = instantiate(graph);
  CHECK_HOLDS(x, 0);
  k = 10;
  CHECK(!cuGraphLaunch(exec, gpu.stream) && !cuGraphExecKernelNodeSetParams(exec, second, &add));
  CHECK_HOLDS(x, 3);
  CHECK(!cuGraphNodeSetEnabled(exec, first, 0) && !cuGraphLaunch(exec, gpu.stream));
  CHECK(!cuGraphDestroy(graph));
  CHECK_REFUSED(cuGraphExecKernelNodeSetParams(exec, second, &add), CUDA_ERROR_INVALID_VALUE,
                "destroyed with");
  CHECK(!cuGraphExecDestroy(exec));
  CHECK_HOLDS(x, 13);
  CHECK_REFUSED(cuGraphLaunch(exec, gpu.stream), CUDA_ERROR_INVALID_VALUE, "was destroyed");
  unload();
}

static void an_update_needs_the_same_topology(void) {
  float *x = upload((float[]){0}, 4);
  CUgraph one = capture_adds(x, 1, 1), other = capture_adds(x, 5, 1), two = capture_adds(x, 1, 2), parent;
  begin(CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK(!cuMemsetD8Async(address_of(x), 0, 4, gpu.stream));
  CUgraph fill = end();
  CUgraphNode child = NULL;
  CHECK(!cuGraphCreate(&parent, 0) && !cuGraphAddChildGraphNode(&child, parent, NULL, 0, one));
  CHECK_REFUSED(cuGraphAddChildGraphNode(&child, parent, NULL, 0, one), CUDA_ERROR_NOT_SUPPORTED, "chains");
  CUgraphExec exec = instantiate(one), nested = instantiate(parent);
  CUgraphExecUpdateResultInfo info;
  CHECK_INTEGER(cuGraphExecUpdate(exec, two, &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  CHECK_INTEGER(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  CHECK_INTEGER(cuGraphExecUpdate(exec, fill, &info), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
  CHECK_INTEGER(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
  CHECK_INTEGER(cuGraphExecChildGraphNodeSetParams(nested, child, two), CUDA_ERROR_INVALID_VALUE);
  CHECK_REFUSED(cuGraphNodeSetEnabled(nested, child, 0), CUDA_ERROR_INVALID_VALUE, "cannot change");
  CHECK_REFUSED(cuGraphNodeSetEnabled(exec, first_node(two), 0), CUDA_ERROR_INVALID_VALUE,
                "not of the graph");
  CHECK(!cuGraphExecUpdate(exec, other, &info) && !cuGraphExecChildGraphNodeSetParams(nested, child, other));
  CHECK(!cuGraphLaunch(exec, gpu.stream) && !cuGraphLaunch(nested, gpu.stream));
  CHECK_HOLDS(x, 10);
  CHECK(!cuGraphExecDestroy(exec) && !cuGraphExecDestroy(nested) && !cuGraphDestroy(one) &&
        !cuGraphDestroy(other) && !cuGraphDestroy(two) && !cuGraphDestroy(fill) && !cuGraphDestroy(parent));
  unload();
}

static void a_graph_uses_freed_memory(void) {
  float *x = allocate(4);
  CUgraphExec exec = instantiate(capture_adds(x, 1, 1));
  free_early(x);
  CHECK(!cuGraphLaunch(exec, gpu.stream));
  CHECK_REFUSED(finish(), CUDA_ERROR_ILLEGAL_ADDRESS, "freed");
}

static void a_graph_uses_an_unloaded_module(void) {
  CUgraphExec exec = instantiate(capture_adds(allocate(4), 1, 1));
  unload();
  CHECK(!cuGraphLaunch(exec, gpu.stream));
  CHECK_REFUSED(finish(), CUDA_ERROR_ILLEGAL_INSTRUCTION, "unloaded");
}

static void a_graph_races_with_another_stream(void) {
  CUdeviceptr x = address_of(allocate(4));
  begin(CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK(!cuMemsetD8Async(x, 0, 4, gpu.stream));
  CHECK(!cuGraphLaunch(instantiate(end()), gpu.stream) && !cuMemsetD8Async(x, 1, 4, NULL));
  expect_fatal("races with the target");
}

static void a_graph_leaks(void) {
  begin(CU_STREAM_CAPTURE_MODE_GLOBAL);
  end();
}

static void an_executable_leaks(void) {
  begin(CU_STREAM_CAPTURE_MODE_GLOBAL);
  CUgraph graph = end();
  instantiate(graph);
  CHECK(!cuGraphDestroy(graph));
}

static void a_capture_is_not_ended(void) {
  CUstream stream = NULL;
  CHECK(!cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) &&
        !cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  CHECK_REFUSED(cuStreamDestroy(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "being captured");
}

/* ---- Prohibitions ---- */

#define CHECK_INVALIDATES(mode, violation) \
  (begin(CU_STREAM_CAPTURE_MODE_##mode),   \
   CHECK_REFUSED(violation, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "being captured"), end_invalidated())

static void waiting_asking_and_allocating_invalidate_a_capture(void) {
  CUdeviceptr x = address_of(allocate(4)), address;
  CUevent event = NULL;
  CUmemoryPool pool = NULL;
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
  CHECK(!cuEventCreate(&event, 0) && !cuEventRecord(event, gpu.stream) &&
        !cuMemPoolCreate(&pool, &properties));
  CHECK_INVALIDATES(GLOBAL, cuStreamSynchronize(gpu.stream));
  CHECK_INVALIDATES(GLOBAL, cuStreamQuery(gpu.stream));
  CHECK_INVALIDATES(THREAD_LOCAL, cuEventQuery(event));
  CHECK_INVALIDATES(THREAD_LOCAL, cuMemAlloc(&address, 4));
  CHECK_INVALIDATES(THREAD_LOCAL, cuMemFree(x));
  CHECK_INVALIDATES(RELAXED, cuCtxSynchronize());
  CHECK_INVALIDATES(RELAXED, cuMemAllocFromPoolAsync(&address, 4, pool, gpu.stream));
  CHECK_INVALIDATES(RELAXED, cuMemFreeAsync(x, gpu.stream));
  CHECK_INVALIDATES(RELAXED, cuEventRecord(event, gpu.stream));
  CHECK_INVALIDATES(RELAXED, cuStreamWaitEvent(gpu.stream, event, 0));
  begin(CU_STREAM_CAPTURE_MODE_RELAXED);
  CHECK(cuCtxSynchronize());
  CHECK_REFUSED(cuMemsetD8Async(x, 0, 4, gpu.stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "invalidated");
  end_invalidated();
  CHECK(!cuEventDestroy(event) && !cuMemPoolDestroy(pool));
}

static void the_legacy_stream_cannot_take_part(void) {
  CUdeviceptr x = address_of(allocate(4));
  CUstream blocking = NULL;
  CUgraph graph;
  CHECK_REFUSED(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_RELAXED),
                CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "legacy");
  CHECK(!cuStreamCreate(&blocking, 0) && !cuStreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_RELAXED));
  CHECK_REFUSED(cuStreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_RELAXED), CUDA_ERROR_ILLEGAL_STATE,
                "already");
  CHECK_REFUSED(cuMemsetD8Async(x, 0, 4, NULL), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "legacy");
  CHECK_INTEGER(cuStreamEndCapture(blocking, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  CHECK_REFUSED(cuStreamEndCapture(blocking, &graph), CUDA_ERROR_ILLEGAL_STATE, "not being captured");
  CHECK(!cuStreamDestroy(blocking));
}

static void *allocate_and_free(void *status) {
  CUdeviceptr address = 0;
  cuCtxSetCurrent(gpu.contexts[0]);
  *(CUresult *)status = cuMemAlloc(&address, 4);
  if (address) cuMemFree(address);
  return NULL;
}

static void *end_capture(void *status) {
  CUgraph graph;
  cuCtxSetCurrent(gpu.contexts[0]);
  *(CUresult *)status = cuStreamEndCapture(gpu.stream, &graph);
  return NULL;
}

static CUresult on_another_thread(void *(*work)(void *)) {
  CUresult status = CUDA_ERROR_UNKNOWN;
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, work, &status) && !pthread_join(thread, NULL));
  return status;
}

static void only_the_global_mode_limits_other_threads(void) {
  CHECK_INVALIDATES(GLOBAL, on_another_thread(allocate_and_free));
  begin(CU_STREAM_CAPTURE_MODE_RELAXED);
  CHECK(!on_another_thread(allocate_and_free) && !cuGraphDestroy(end()));
  begin(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  CHECK(!on_another_thread(allocate_and_free));
  CHECK_REFUSED(on_another_thread(end_capture), CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread");
}

/* ---- Libraries, and work that escapes ---- */

static void multiply(cublasHandle_t handle, float *x, int n) {
  float one = 1, zero = 0;
  CHECK(!cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, n, 1, &one, x, CUDA_R_32F, 1, x, CUDA_R_32F, 1,
                      &zero, x + n, CUDA_R_32F, 1, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

static cufftHandle plan_transform(void) {
  cufftHandle plan = 0;
  size_t work_bytes;
  CHECK(!cufftCreate(&plan) &&
        !cufftMakePlanMany64(plan, 1, (long long[]){2}, NULL, 1, 1, NULL, 1, 1, CUFFT_C2C, 1, &work_bytes));
  return plan;
}

static void work_escapes_a_capture(void) {
  void *x = allocate(16);
  cufftHandle plan = plan_transform();
  cublasHandle_t handle = NULL;
  CUdeviceptr address;
  CHECK(!cublasCreate(&handle));
  begin(CU_STREAM_CAPTURE_MODE_RELAXED);
  multiply(handle, x, 1);
  CHECK_REPORTED("cublasGemmEx: it goes to another stream");
  CHECK(!cufftExecC2C(plan, x, x, CUFFT_FORWARD));
  CHECK_REPORTED("cufftExecC2C: it goes to another stream");
  CHECK(!cuMemcpyHtoD(address_of(x), &address, 4));
  CHECK_REPORTED("another stream");
  plan_transform();
  CHECK_REPORTED("missing from the graph");
  CHECK(!cuMemAlloc(&address, 4));
  expect_fatal("missing from the graph");
}

static void a_graph_outlives_its_plan(void) {
  void *x = allocate(16);
  cufftHandle plan = plan_transform();
  CHECK(!cufftSetStream(plan, gpu.stream));
  begin(CU_STREAM_CAPTURE_MODE_GLOBAL);
  CHECK(!cufftExecC2C(plan, x, x, CUFFT_FORWARD));
  CHECK(!cuGraphLaunch(instantiate(end()), gpu.stream) && !cufftDestroy(plan) && finish());
  CHECK_REPORTED("the plan was destroyed");
}

static void an_update_changes_a_cluster_size(void) {
  float *x = allocate(1024);
  cublasHandle_t handle = NULL;
  CUgraph graphs[2];
  CHECK(!cublasCreate(&handle) && !cublasSetStream(handle, gpu.stream));
  for (int i = 0; i < 2; i++) {
    begin(CU_STREAM_CAPTURE_MODE_GLOBAL);
    multiply(handle, x, i ? 128 : 1);
    graphs[i] = end();
  }
  CHECK(!cuGraphExecUpdate(instantiate(graphs[0]), graphs[1], &(CUgraphExecUpdateResultInfo){0}));
  expect_fatal("cluster size");
}

int main(void) {
  compile_shared_image(source);
  RUN_ALONE(captured_work_runs_only_when_launched_and_with_frozen_parameters);
  RUN_ALONE(an_update_needs_the_same_topology);
  RUN_ALONE(a_graph_uses_freed_memory);
  RUN_ALONE(a_graph_uses_an_unloaded_module);
  RUN_LEAKING(a_graph_leaks, "leaked 1 graph");
  RUN_LEAKING(an_executable_leaks, "leaked 1 executable graph");
  RUN_LEAKING(a_capture_is_not_ended, "leaked 1 unended capture");
  RUN_ALONE(waiting_asking_and_allocating_invalidate_a_capture);
  RUN_ALONE(the_legacy_stream_cannot_take_part);
  RUN_ALONE(only_the_global_mode_limits_other_threads);
  RUN_ALONE(work_escapes_a_capture);
  RUN_ALONE(a_graph_outlives_its_plan);
  RUN_ALONE(an_update_changes_a_cluster_size);
  setenv("CUDASIM_ALLOW_RACES", "0", 1);
  RUN_ALONE(a_graph_races_with_another_stream);
  return check_finish();
}
