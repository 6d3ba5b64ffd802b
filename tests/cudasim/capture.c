/* Stream capture, and what may not happen during it. */
#include "graph.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct capture {
  struct capture *next;
  CUstream stream;
  CUstreamCaptureMode mode;
  pthread_t thread;
  CUgraph graph;
  bool is_invalid;
} capture;

static capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static capture **link_to(CUstream stream) {
  capture **link = &captures;
  while (*link && (*link)->stream != stream) link = &(*link)->next;
  return link;
}

bool sim_is_capturing(CUstream stream) { return *link_to(stream) != NULL; }

static bool is_own(const capture *each) { return pthread_equal(each->thread, pthread_self()); }

/* Whether the capture limits what this thread may do elsewhere. A relaxed one does so here, though not on
 * hardware, since what escapes it is a mistake of its own thread's. */
static bool restricts(const capture *each) {
  if (each->mode == CU_STREAM_CAPTURE_MODE_RELAXED) return is_own(each);
  if (is_own(each)) return thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  return each->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

void sim_invalidate_capture(CUstream stream) {
  if (*link_to(stream)) (*link_to(stream))->is_invalid = true;
}

/* ---- Prohibitions ---- */

/* The legacy stream would have to wait for a blocking one. */
static CUresult check_implicit_wait(CUcontext context, const char *function, CUstream stream) {
  for (capture *each = captures; each && sim_is_legacy(stream); each = each->next) {
    if (each->graph->context != context || !sim_is_blocking(each->stream)) continue;
    each->is_invalid = true;
    sim_report(function, "the legacy stream is used while a blocking stream is being captured");
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  }
  return CUDA_SUCCESS;
}

CUresult sim_forbid_capture(sim_call call, CUstream stream) {
  if (!sim_check_stream(call.context, call.function, stream)) return CUDA_ERROR_INVALID_HANDLE;
  if (!sim_is_capturing(stream)) return check_implicit_wait(call.context, call.function, stream);
  sim_invalidate_capture(stream);
  return REFUSE(STREAM_CAPTURE_UNSUPPORTED, "the stream is being captured");
}

static bool starts_with_any(const char *function, const char *const *prefixes) {
  while (*prefixes && strncmp(function, *prefixes, strlen(*prefixes)) != 0) prefixes++;
  return *prefixes != NULL;
}

/* Outside the relaxed mode, a call that allocates, frees or waits is refused. Within it, hardware lets the
 * call take effect at once, which is not what the graph will do. */
CUresult sim_admit_during_captures(sim_call call) {
  static const char *const waits_for_all[] = {"cuCtxSynchronize", "cublasDestroy", "cudnnDestroy", NULL};
  static const char *const unsafe[] = {"cuMemAlloc_",    "cuMemAllocHost",
                                       "cuMemFree_",     "cuMemFreeHost",
                                       "cuEventQuery",   "cuEventSynchronize",
                                       "cuStreamQuery",  "cuStreamSynchronize",
                                       "cuModuleUnload", "cublasCreate",
                                       "cudnnCreate",    "cufftMakePlan",
                                       "cufftDestroy",   NULL};
  CUresult status = CUDA_SUCCESS;
  for (capture *each = captures; each; each = each->next) {
    bool is_relaxed = each->mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    bool is_unsafe = starts_with_any(call.function, unsafe) && restricts(each);
    if (is_unsafe && is_relaxed) {
      sim_report_fatal(call.function, "it takes effect during a capture, and is missing from the graph");
    } else if (is_unsafe ||
               (each->graph->context == call.context && starts_with_any(call.function, waits_for_all))) {
      each->is_invalid = true;
      status = REFUSE(STREAM_CAPTURE_UNSUPPORTED, "it is not allowed while a stream is being captured");
    }
  }
  return status;
}

/* ---- Work ---- */

CUresult sim_check_escape(CUcontext context, const char *function, CUstream stream) {
  CUresult status = check_implicit_wait(context, function, stream);
  for (const capture *each = captures; each && !status; each = each->next)
    if (is_own(each) && restricts(each))
      sim_report_fatal(function, "it goes to another stream than the one that this thread is capturing");
  return status;
}

CUresult sim_capture_work(const char *function, CUstream stream, sim_job job) {
  capture *found = *link_to(stream);
  if (found->is_invalid) {
    sim_report(function, "the stream's capture has been invalidated");
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  }
  CUgraphNodeType type = strstr(function, "Memcpy")   ? CU_GRAPH_NODE_TYPE_MEMCPY
                         : strstr(function, "Memset") ? CU_GRAPH_NODE_TYPE_MEMSET
                                                      : CU_GRAPH_NODE_TYPE_KERNEL;
  sim_add_node(found->graph, type, job);
  return CUDA_SUCCESS;
}

void sim_capture_use(const char *function, CUstream stream, const char *what, CUdeviceptr address,
                     size_t bytes, bool writes) {
  CUgraphNode node = (*link_to(stream))->graph->last;
  if (node->use_count == SIM_MAX_USES) sim_die("%s uses too many pieces of memory", function);
  node->uses[node->use_count++] = (sim_node_use){function, what, address, bytes, writes};
}

void sim_note_cluster(CUstream stream, unsigned blocks) {
  if (sim_is_capturing(stream)) (*link_to(stream))->graph->last->cluster = blocks;
}

/* ---- The driver's functions ---- */

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  CUstreamCaptureMode former = thread_mode;
  thread_mode = *mode;
  *mode = former;
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (!sim_check_stream(call.context, call.function, hStream)) return CUDA_ERROR_INVALID_HANDLE;
  if (sim_is_legacy(hStream))
    return REFUSE(STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
  if (sim_is_capturing(hStream)) return REFUSE(ILLEGAL_STATE, "the stream is already being captured");
  capture *begun = sim_new(sizeof *begun);
  *begun = (capture){captures, hStream, mode, pthread_self(), sim_new_graph(call.context), false};
  captures = begun;
  sim_count(call.context, "unended capture", 1);
  return CUDA_SUCCESS;
}

/* It ends the capture even when it fails, be that by injection or on a lost GPU. */
CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  CUresult status = sim_turn_away(&call);
  capture **link = link_to(hStream), *ended = *link;
  *phGraph = NULL;
  if (!ended) return status ? status : REFUSE(ILLEGAL_STATE, "the stream is not being captured");
  if (ended->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !is_own(ended))
    status = REFUSE(STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture");
  if (!status && ended->is_invalid) status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  CUgraph graph = ended->graph;
  *link = ended->next;
  free(ended);
  sim_count(graph->context, "unended capture", -1);
  if (status) {
    sim_clear_graph(graph);
    return status;
  }
  sim_count(graph->context, "graph", 1);
  *phGraph = graph;
  return CUDA_SUCCESS;
}
