/* From a graph to commands: its plan is recorded where evaluation would run it. */
#include "core/error.h"
#include "replay/recording.h"
#include "schedule/evaluate.h"

typedef struct recorder {
  mf_recording *recording;
  const mf_plan *plan;
  const mf_visit *visits;
  int32_t *buffers; /* for each visit that owns memory, once it has been needed */
} recorder;

static int32_t buffer_of_stored(mf_recording *recording, const mf_node *node) {
  if (node->numel == 0) return MF_NOWHERE;
  if (!node->block) return node->buffer;
  int32_t id = mf_record_buffer(recording, MF_CONSTANT, (int64_t)mf_node_bytes(node));
  if (id == MF_NOWHERE) return id;
  recording->buffers.items[id].block = node->block;
  node->block->references++;
  return id;
}

static int32_t buffer_of(const recorder *r, int32_t owner) {
  const mf_node *node = r->visits[owner].node;
  if (r->buffers[owner] == MF_NOWHERE)
    r->buffers[owner] =
        node->kind == MF_NODE_STORED
            ? buffer_of_stored(r->recording, node)
            : mf_record_buffer(r->recording, MF_WORKING, mf_symbolic_bytes(r->recording->context, node));
  return r->buffers[owner];
}

static void record_kernel(const recorder *r, const mf_step *step) {
  mf_recording *recording = r->recording;
  int count = step->program->kernel->word_count;
  uint64_t *words = r->plan->words.items + step->first_word;
  for (int i = 0; i < MF_LAUNCH_WORDS; i++) words[count + i] = 0;
  mf_command *command = mf_record_command(recording, MF_COMMAND_KERNEL, words,
                                          (size_t)(count + MF_LAUNCH_WORDS) * sizeof *words);
  if (!command) return;
  command->program = step->program;
  step->program->references++;
  mf_outline outline = mf_outline_of(r->plan, step, r->visits);
  mf_record_outline(recording, &outline);
  mf_record_sizes(recording, 0, count); /* before any scalar is there to look like one */
  for (int i = 0; i < step->binding_count; i++) {
    const mf_binding *binding = &r->plan->bindings.items[step->first_binding + (size_t)i];
    const mf_node *node = r->visits[binding->visit].node;
    size_t at = (size_t)binding->word * sizeof *words;
    if (binding->role < MF_REAL_PART)
      mf_record_access(recording, at, buffer_of(r, binding->visit), 0, binding->role == MF_WRITES);
    else if (node->op != MF_FIXED)
      mf_record_fill(recording, at, node->op, (int64_t)node->words[0]);
    else
      recording->words.items[command->first_word + (size_t)binding->word] =
          node->words[binding->role - MF_REAL_PART];
  }
}

static void record_source(const recorder *r, const mf_library_call *call, int which, size_t at) {
  mf_record_access(r->recording, at, buffer_of(r, call->sources[which]), call->offsets[which], false);
}

static void record_gemm(const recorder *r, const mf_step *step) {
  mf_gemm_arguments arguments = {.gemm = step->call.gemm};
  mf_record_command(r->recording, MF_COMMAND_GEMM, &arguments, sizeof arguments);
  record_source(r, &step->call, 0, offsetof(mf_gemm_arguments, a));
  record_source(r, &step->call, 1, offsetof(mf_gemm_arguments, b));
  mf_record_access(r->recording, offsetof(mf_gemm_arguments, c), buffer_of(r, step->target), 0, true);
  mf_record_sizes(r->recording, offsetof(mf_gemm_arguments, gemm.batch), 4);
  mf_record_sizes(r->recording, offsetof(mf_gemm_arguments, gemm.a.row_stride), 2);
  mf_record_sizes(r->recording, offsetof(mf_gemm_arguments, gemm.b.row_stride), 2);
  mf_record_sizes(r->recording, offsetof(mf_gemm_arguments, gemm.c.row_stride), 2);
}

static void record_transform(const recorder *r, const mf_step *step) {
  mf_transform_arguments arguments = {.transform = step->call.transform};
  bool destroys = arguments.transform.kind == MF_IRFFT;
  int32_t input = buffer_of(r, step->call.sources[0]);
  if (destroys) input = mf_record_claim(r->recording, input, false);
  mf_record_command(r->recording, MF_COMMAND_TRANSFORM, &arguments, sizeof arguments);
  mf_record_access(r->recording, offsetof(mf_transform_arguments, input), input, 0, destroys);
  mf_record_access(r->recording, offsetof(mf_transform_arguments, output), buffer_of(r, step->target), 0,
                   true);
  mf_record_sizes(r->recording, offsetof(mf_transform_arguments, transform.batch), 1);
}

static void record_array_sizes(mf_recording *recording, size_t at) {
  mf_record_sizes(recording, at + offsetof(mf_array, shape), MF_MAX_RANK);
  mf_record_sizes(recording, at + offsetof(mf_array, strides), MF_MAX_RANK);
}

static void record_routine(const recorder *r, const mf_step *step) {
  const mf_job *job = &r->plan->jobs.items[step->call.job];
  mf_record_command(r->recording, MF_COMMAND_ROUTINE, job, sizeof *job);
  for (int i = 0; i < job->input_count; i++) {
    size_t at = offsetof(mf_job, inputs) + (size_t)i * sizeof(mf_array);
    record_source(r, &step->call, i, at + offsetof(mf_array, data));
    record_array_sizes(r->recording, at);
  }
  mf_record_access(r->recording, offsetof(mf_job, output.data), buffer_of(r, step->target), 0, true);
  record_array_sizes(r->recording, offsetof(mf_job, output));
}

static void record_step(const recorder *r, const mf_step *step) {
  switch (step->kind) {
  case MF_STEP_BLANK: buffer_of(r, step->target); break;
  case MF_STEP_CLAIM:
    r->buffers[step->target] = mf_record_claim(r->recording, buffer_of(r, step->call.sources[0]),
                                               r->visits[step->target].node->is_donor);
    break;
  case MF_STEP_KERNEL: record_kernel(r, step); break;
  case MF_STEP_GEMM: record_gemm(r, step); break;
  case MF_STEP_TRANSFORM: record_transform(r, step); break;
  default: record_routine(r, step); break;
  }
}

static void find_roots(const recorder *r, size_t visit_count, mf_node *const *roots, size_t count,
                       int32_t *buffers) {
  for (size_t i = 0; i < visit_count; i++) r->visits[i].node->visit = (int32_t)i;
  for (size_t i = 0; i < count; i++)
    buffers[i] = roots[i]->kind == MF_NODE_STORED ? buffer_of_stored(r->recording, roots[i])
                                                  : buffer_of(r, r->plan->slots.items[roots[i]->visit].owner);
  for (size_t i = 0; i < visit_count; i++) r->visits[i].node->visit = -1;
}

static bool is_arithmetic(const mf_node *node) {
  return node->kind == MF_NODE_CONSTANT || node->kind == MF_NODE_COMPUTE || node->kind == MF_NODE_CAST;
}

/* Arithmetic on traced numbers keeps its formula, which a custom launch may need on the host. */
static bool may_be_number(const mf_node *node) {
  bool may = node->ndim == 0 && node->dtype == MF_F64 && is_arithmetic(node);
  for (int i = 0; may && i < node->input_count; i++) may = is_arithmetic(node->inputs[i]);
  return may;
}

/* Storing a node can free only nodes before it, so each is still alive at its turn. */
static void store_traced(const recorder *r, size_t visit_count) {
  for (size_t i = 0; i < visit_count; i++) {
    mf_node *node = r->visits[i].node;
    int32_t owner = r->plan->slots.items[i].owner;
    if (!node->trace || node->input_count == 0 || owner == MF_NOWHERE || r->buffers[owner] == MF_NOWHERE)
      continue;
    if (may_be_number(node)) continue;
    node->buffer = r->buffers[owner];
    mf_node_store(r->recording->context, node, NULL);
  }
}

static bool record_walk(mf_recording *recording, const mf_walk *walk, mf_node *const *roots, size_t count,
                        int32_t *buffers, mf_error *error) {
  size_t visit_count = walk->visits.count;
  mf_plan *plan =
      mf_plan_create(&recording->context->evaluator->planner, walk, walk->context->backend->target, error);
  recorder r = {recording, plan, walk->visits.items,
                plan ? malloc((visit_count + 1) * sizeof(int32_t)) : NULL};
  if (r.buffers) {
    for (size_t i = 0; i < visit_count; i++) r.buffers[i] = MF_NOWHERE;
    for (size_t s = 0; s < plan->steps.count; s++) record_step(&r, &plan->steps.items[s]);
    find_roots(&r, visit_count, roots, count, buffers);
    if (!recording->is_damaged) store_traced(&r, visit_count);
  }
  bool done = plan && ((r.buffers && !recording->is_damaged) || mf_fail_host_memory(error, visit_count));
  free(r.buffers);
  mf_plan_free(plan);
  return done;
}

bool mf_record_graph(mf_recording *recording, mf_node *const *roots, size_t count, int32_t *buffers,
                     mf_error *error) {
  mf_walk walk = {.context = recording->context};
  bool done = mf_walk_graph(&walk, roots, count, error) &&
              record_walk(recording, &walk, roots, count, buffers, error);
  mf_walk_free(&walk);
  return done;
}
