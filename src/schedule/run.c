#include "schedule/run.h"

#include <string.h>

#include "core/profile_names.h"
#include "schedule/profile_step.h"

enum { KEPT_BYTES = 128 << 20, KEPT_AT_LEAST = 4 };

typedef struct run {
  mf_context *context;
  mf_plan *plan;
  const mf_visit *visits;
  mf_holding *holdings;
  int32_t count;
  mf_error *error;
} run;

static void keep(const run *r, int32_t index) {
  r->holdings[index].is_kept = true;
  r->holdings[r->plan->slots.items[index].owner].is_pinned = true;
}

/* A temporary that stays reachable is kept, so that it is not computed again. Most such are reachable only
 * from dead handles, so they are kept only up to a budget, the latest first. */
static void choose_kept(const run *r) {
  int64_t limit = r->context->memory_limit, budget = limit && limit / 4 < KEPT_BYTES ? limit / 4 : KEPT_BYTES;
  int kept = 0;
  for (int32_t index = r->count - 1; index >= 0; index--) {
    const mf_visit *visit = &r->visits[index];
    const mf_slot *slot = &r->plan->slots.items[index];
    mf_holding *holding = &r->holdings[index];
    if (visit->required) keep(r, index);
    if (visit->required || !r->plan->has_temporaries || visit->node->input_count == 0) continue;
    holding->survives |= visit->node->references > visit->consumers;
    if (holding->survives && slot->owner == index && !slot->is_claimed) {
      int64_t bytes = (int64_t)mf_node_bytes(visit->node);
      if (bytes <= budget || ((slot->is_costly || !limit) && kept < KEPT_AT_LEAST)) {
        keep(r, index);
        kept++;
        budget -= bytes;
      }
    }
    for (int i = 0; holding->survives && !holding->is_kept && i < visit->node->input_count; i++)
      r->holdings[visit->inputs[i]].survives = true;
  }
}

static mf_block *block_of(const run *r, int32_t owner) {
  return r->holdings[owner].block ? r->holdings[owner].block : r->visits[owner].node->block;
}

static bool allocate(const run *r, int32_t index) {
  mf_holding *holding = &r->holdings[index];
  if (!holding->block)
    holding->block = mf_block_acquire(r->context, mf_node_bytes(r->visits[index].node), r->error);
  return holding->block != NULL;
}

static bool is_last_read(const run *r, int32_t owner, int32_t step) {
  return r->holdings[owner].block && !r->holdings[owner].is_pinned &&
         r->plan->slots.items[owner].last_step == step;
}

static void finish_read(const run *r, int32_t owner, int32_t step) {
  if (!is_last_read(r, owner, step)) return;
  mf_block_release(r->context, r->holdings[owner].block);
  r->holdings[owner].block = NULL;
}

/* A block with the owner's data that may be overwritten. */
static mf_block *claim(const run *r, int32_t owner, int32_t step) {
  mf_block *source = block_of(r, owner);
  if (is_last_read(r, owner, step)) {
    r->holdings[owner].block = NULL;
    return source;
  }
  if (r->visits[owner].node->is_donor) {
    source->references++;
    return source;
  }
  size_t bytes = mf_node_bytes(r->visits[owner].node);
  mf_block *copy = mf_block_acquire(r->context, bytes, r->error);
  if (!copy || mf_profiled_copy(r->context, copy->data, source->data, bytes, r->error)) return copy;
  mf_block_release(r->context, copy);
  return NULL;
}

static void begin_timing(const run *r) {
  if (r->context->profiler) mf_profile_begin(r->context);
}

/* Passes on whether the step was done. */
static bool end_timing(const run *r, const mf_step *step, bool done) {
  mf_profiled profiled;
  if (r->context->profiler)
    mf_profile_end(r->context, done ? mf_profiled_step(&profiled, r->plan, step, r->visits) : NULL);
  return done;
}

static bool run_kernel(const run *r, const mf_step *step, int32_t index) {
  uint64_t *words = r->plan->words.items + step->first_word;
  const mf_binding *bindings = r->plan->bindings.items + step->first_binding;
  for (int i = 0; i < step->binding_count; i++) {
    const mf_binding *binding = &bindings[i];
    if (binding->role == MF_WRITES && !allocate(r, binding->visit)) return false;
    words[binding->word] = binding->role >= MF_REAL_PART
                               ? r->visits[binding->visit].node->words[binding->role - MF_REAL_PART]
                               : (uintptr_t)block_of(r, binding->visit)->data;
  }
  const mf_program *program = step->program;
  begin_timing(r);
  if (!end_timing(r, step,
                  r->context->backend->launch(r->context, program->loaded, program->kernel, words, r->error)))
    return false;
  for (int i = 0; i < step->binding_count; i++)
    if (bindings[i].role == MF_READS) finish_read(r, bindings[i].visit, index);
  return true;
}

static void *source_of(const run *r, const mf_library_call *call, int which) {
  return (char *)block_of(r, call->sources[which])->data + call->offsets[which];
}

static bool run_routine(const run *r, const mf_library_call *call, void *result) {
  mf_job *job = &r->plan->jobs.items[call->job];
  const mf_routine *routine = r->context->backend->routines[job->kind];
  size_t bytes = routine->workspace_bytes(r->context, job);
  mf_block *workspace = bytes ? mf_block_acquire(r->context, bytes, r->error) : NULL;
  if (bytes && !workspace) return false;
  for (int i = 0; i < job->input_count; i++) job->inputs[i].data = source_of(r, call, i);
  job->output.data = result;
  job->workspace = workspace ? workspace->data : NULL;
  bool done = routine->run(r->context, job, r->error);
  mf_block_release(r->context, workspace);
  return done;
}

static bool run_library_call(const run *r, const mf_step *step, int32_t index) {
  const mf_backend *backend = r->context->backend;
  const mf_library_call *call = &step->call;
  if (!allocate(r, step->target)) return false;
  void *result = block_of(r, step->target)->data;
  bool done;
  begin_timing(r);
  if (step->kind == MF_STEP_GEMM) {
    done = backend->gemm(r->context, &call->gemm, source_of(r, call, 0), source_of(r, call, 1), result,
                         r->error);
  } else if (step->kind == MF_STEP_ROUTINE) {
    done = run_routine(r, call, result);
  } else if (call->transform.kind != MF_IRFFT) {
    done = backend->transform(r->context, &call->transform, source_of(r, call, 0), result, r->error);
  } else {
    mf_block *input = claim(r, call->sources[0], index);
    done = input && backend->transform(r->context, &call->transform, input->data, result, r->error);
    mf_block_release(r->context, input);
  }
  end_timing(r, step, done);
  for (int i = 0; i < call->source_count; i++) finish_read(r, call->sources[i], index);
  return done;
}

static bool run_step(const run *r, int32_t index) {
  const mf_step *step = &r->plan->steps.items[index];
  if (!mf_check_interrupt(r->context, r->error)) return false;
  switch (step->kind) {
  case MF_STEP_BLANK: return allocate(r, step->target);
  case MF_STEP_CLAIM:
    return (r->holdings[step->target].block = claim(r, step->call.sources[0], index)) != NULL;
  case MF_STEP_KERNEL: return run_kernel(r, step, index);
  default: return run_library_call(r, step, index);
  }
}

static bool load_programs(const run *r) {
  for (size_t s = 0; s < r->plan->steps.count; s++) {
    const mf_step *step = &r->plan->steps.items[s];
    bool loaded = !step->program || mf_program_load(r->context, step->program,
                                                    r->plan->words.items + step->first_word, r->error);
    /* Ctrl-C ends a compiler too, and is then the better account of the failure. */
    if (!mf_check_interrupt(r->context, r->error) || !loaded) return false;
  }
  return true;
}

/* Storing a node can free only nodes before it, so each is still alive at its turn. */
static void commit(const run *r) {
  for (int32_t index = 0; index < r->count; index++) {
    mf_node *node = r->visits[index].node;
    if (r->holdings[index].is_kept) {
      mf_block *block = block_of(r, r->plan->slots.items[index].owner);
      block->references++;
      mf_node_store(r->context, node, block);
    } else if (node->input_count > 0 && node->runs < UINT8_MAX) {
      node->runs++;
    }
  }
}

/* A kept reshape of stored data may outlive the node that owns that data, so the run holds it too. */
static void hold_pinned_data(const run *r) {
  for (int32_t index = 0; index < r->count; index++) {
    mf_block *block = r->visits[index].node->block;
    if (!block || !r->holdings[index].is_pinned) continue;
    block->references++;
    r->holdings[index].block = block;
  }
}

bool mf_run_plan(mf_runner *runner, mf_context *context, mf_plan *plan, const mf_walk *walk,
                 mf_error *error) {
  if (!MF_LIST_RESERVE(runner->holdings, walk->visits.count, error)) return false;
  memset(runner->holdings.items, 0, walk->visits.count * sizeof(mf_holding));
  const run r = {context, plan, walk->visits.items, runner->holdings.items, (int32_t)walk->visits.count,
                 error};
  choose_kept(&r);
  hold_pinned_data(&r);
  bool done = load_programs(&r);
  mf_allow_stopping(context);
  for (int32_t step = 0; done && step < (int32_t)plan->steps.count; step++) done = run_step(&r, step);
  mf_forbid_stopping(context);
  if (done) commit(&r);
  for (int32_t index = 0; index < r.count; index++) mf_block_release(context, r.holdings[index].block);
  return done;
}
