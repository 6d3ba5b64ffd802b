/* Launching a sequence as one CUDA graph. Each launch gathers the sequence's operations afresh, and brings
 * one of a few executables up to date with them. */
#include "cuda/executable.h"

enum {
  MOST_EXECUTABLES = 6,
  /* Tensors that are written whole alternate between two blocks. With an executable for each, neither needs
   * an update. */
  ALTERNATIVES = 2,
  MOST_REFUSALS = 3 /* in a row, after which the driver is not asked again */
};

typedef struct graph {
  mf_operations gathered;
  mf_block *scratch;
  mf_executable *executables[MOST_EXECUTABLES]; /* the most recently used first */
  int count, refusals;
  int64_t launches; /* that the gathered operations count as */
} graph;

static void drop(mf_context *context, void *dropped) {
  graph *g = dropped;
  while (g->count > 0) mf_executable_destroy(context, g->executables[--g->count]);
  mf_operations_free(context, &g->gathered);
  mf_block_release(context, g->scratch);
  free(g);
}

/* ---- Gathering ---- */

static bool gather(mf_context *context, graph *g, const mf_sequence *sequence, mf_error *error) {
  mf_gpu *gpu = context->state;
  for (;;) {
    mf_gathering gathering = {&g->gathered, g->scratch, 0, sequence->has_variables};
    int64_t launches = context->stats.launches;
    mf_operations_clear(context, &g->gathered);
    gpu->gathering = &gathering;
    bool gathered = sequence->queue(sequence->work, error);
    gpu->gathering = NULL;
    g->launches = context->stats.launches - launches;
    context->stats.launches = launches;
    size_t capacity = g->scratch ? g->scratch->capacity : 0;
    if (!gathered || gathering.wanted_bytes <= capacity) return gathered;

    mf_block_release(context, g->scratch);
    g->scratch = 2 * capacity > gathering.wanted_bytes ? mf_block_acquire(context, 2 * capacity, NULL) : NULL;
    if (!g->scratch) g->scratch = mf_block_acquire(context, gathering.wanted_bytes, error);
    if (!g->scratch) return false;
  }
}

/* ---- The executables ---- */

static mf_executable *take_out(graph *g, int place) {
  mf_executable *taken = g->executables[place];
  for (g->count--; place < g->count; place++) g->executables[place] = g->executables[place + 1];
  return taken;
}

static void put_first(mf_context *context, graph *g, mf_executable *executable) {
  if (g->count == MOST_EXECUTABLES) mf_executable_destroy(context, g->executables[--g->count]);
  for (int place = g->count++; place > 0; place--) g->executables[place] = g->executables[place - 1];
  g->executables[0] = executable;
}

/* The one to update, or NULL if another is worth making. */
static mf_executable *choose(graph *g, uint64_t addresses) {
  int fitting = 0, stalest = 0;
  for (int place = 0; place < g->count; place++) {
    if (!mf_executable_fits(g->executables[place], &g->gathered)) continue;
    if (g->executables[place]->addresses == addresses) return take_out(g, place);
    fitting++;
    stalest = place;
  }
  return fitting >= ALTERNATIVES ? take_out(g, stalest) : NULL;
}

static bool launch_gathered(mf_context *context, graph *g, uint64_t addresses) {
  const mf_gpu *gpu = context->state;
  mf_executable *executable = choose(g, addresses);
  if (executable && !mf_executable_update(context, executable, &g->gathered)) {
    mf_executable_destroy(context, executable);
    executable = NULL;
  }
  if (!executable) executable = mf_executable_create(context, &g->gathered);
  if (!executable) return false;
  executable->addresses = addresses;
  put_first(context, g, executable);
  return MF_GPU_CALL(context, NULL, cuGraphLaunch, executable->instance, gpu->stream);
}

static mf_graph_outcome try_launching(mf_context *context, graph *g, const mf_sequence *sequence,
                                      mf_error *error) {
  if (!gather(context, g, sequence, error)) return MF_GRAPH_FAILED;
  if (g->gathered.list.count == 0) return MF_GRAPH_LAUNCHED;
  int64_t launches = context->stats.launches; /* a capture adds to them */
  bool launched = launch_gathered(context, g, sequence->addresses);
  context->stats.launches = launches + (launched ? g->launches : 0);
  context->stats.graph_launches += launched;
  g->refusals = launched ? 0 : g->refusals + 1;
  return launched ? MF_GRAPH_LAUNCHED : MF_GRAPH_DECLINED;
}

static graph *graph_at(void **kept) { return *kept ? *kept : (*kept = calloc(1, sizeof(graph))); }

static mf_graph_outcome launch(mf_context *context, void **kept, const mf_sequence *sequence,
                               mf_error *error) {
  graph *g = graph_at(kept);
  if (!g || g->refusals == MOST_REFUSALS) return MF_GRAPH_DECLINED;
  if (!mf_gpu_enter(context, error)) return MF_GRAPH_FAILED;
  mf_graph_outcome outcome = try_launching(context, g, sequence, error);
  mf_operations_clear(context, &g->gathered);
  mf_gpu_leave(context);
  return outcome;
}

static bool has_only_kernels(const mf_operations *operations) {
  for (size_t i = 0; i < operations->list.count; i++)
    if (operations->list.items[i].kind != MF_GPU_KERNEL) return false;
  return operations->list.count > 0;
}

/* A library is given only real addresses, so a graph with its calls waits for the first launch. */
static void warm_up(mf_context *context, void **kept, const mf_sequence *sequence) {
  graph *g = graph_at(kept);
  if (!g || !mf_gpu_enter(context, NULL)) return;
  while (g->count < ALTERNATIVES && gather(context, g, sequence, NULL) && has_only_kernels(&g->gathered)) {
    mf_executable *executable = mf_executable_create(context, &g->gathered);
    if (!executable) break;
    put_first(context, g, executable);
  }
  mf_operations_clear(context, &g->gathered);
  mf_gpu_leave(context);
}

const mf_graph_functions mf_gpu_graphs = {warm_up, launch, drop};
