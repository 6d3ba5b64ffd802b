#include "schedule/plan.h"

#include <string.h>

#include "core/error.h"

typedef enum outcome { PLANNED, FAILED, TOO_LARGE } outcome;

void mf_plan_free(mf_plan *plan) {
  if (!plan) return;
  free(plan->steps.items);
  free(plan->words.items);
  free(plan->bindings.items);
  free(plan->jobs.items);
  free(plan->slots.items);
  free(plan);
}

bool mf_program_load(mf_context *context, mf_program *program, const uint64_t *words, mf_error *error) {
  const mf_backend *backend = context->backend;
  void *loaded = program->loaded ? program->loaded : backend->load(context, program->kernel, error);
  if (!loaded) return false;
  if (backend->prepare && !backend->prepare(context, loaded, program->kernel, words, error)) {
    if (!program->loaded) backend->unload(context, loaded);
    return false;
  }
  context->stats.kernels += !program->loaded;
  program->loaded = loaded;
  return true;
}

void mf_program_release(mf_context *context, mf_program *program) {
  if (--program->references > 0) return;
  if (program->loaded) context->backend->unload(context, program->loaded);
  free(program);
}

void mf_planner_drop_programs(mf_planner *planner, mf_context *context, size_t keep) {
  for (mf_program *program;
       planner->programs.count >= keep && (program = mf_table_evict(&planner->programs));)
    mf_program_release(context, program);
}

void mf_planner_free(mf_planner *planner, mf_context *context) {
  mf_planner_drop_programs(planner, context, 0);
  mf_placement_free(&planner->placement);
  free(planner->draft);
  free(planner->emitted);
}

static bool prepare(mf_planner *planner, mf_error *error) {
  size_t emitted_bytes = sizeof(mf_emitted) + sizeof(mf_kernel) + MF_MAX_INSTRS * sizeof(mf_instr);
  if (!planner->draft) planner->draft = malloc(sizeof(mf_draft));
  if (!planner->emitted) planner->emitted = malloc(emitted_bytes);
  if (!planner->draft || !planner->emitted) return mf_fail_host_memory(error, sizeof(mf_draft));
  planner->emitted->kernel = (mf_kernel *)(planner->emitted + 1);
  return true;
}

static mf_program *program_for(mf_planner *planner, const mf_kernel *kernel, mf_error *error) {
  size_t bytes = mf_kernel_bytes(kernel);
  mf_program *program = mf_table_find(&planner->programs, kernel, bytes);
  if (program || !mf_kernel_verify(kernel, error)) return program;
  program = malloc(sizeof *program + bytes);
  if (!program) {
    mf_fail_host_memory(error, bytes);
    return NULL;
  }
  *program = (mf_program){NULL, memcpy(program + 1, kernel, bytes), 1};
  if (mf_table_insert(&planner->programs, kernel, bytes, program, error)) return program;
  free(program);
  return NULL;
}

/* Unrolling is tried once the plain draft shows that it would help, and given up if it does not fit. */
static bool draft_kernel(mf_planner *planner, int32_t group) {
  mf_draft *draft = planner->draft;
  if (!mf_lower_group(draft, &planner->placement, group, 0)) return false;
  unsigned unroll = mf_arrange_loops(draft);
  if (unroll) {
    if (mf_lower_group(draft, &planner->placement, group, unroll)) {
      mf_arrange_loops(draft);
      if (mf_emit_kernel(draft, planner->emitted)) return true;
    }
    mf_lower_group(draft, &planner->placement, group, 0);
    mf_arrange_loops(draft);
  }
  return mf_emit_kernel(draft, planner->emitted);
}

static mf_step *add_step(mf_plan *plan, mf_step_kind kind, int32_t target, mf_error *error) {
  if (!MF_LIST_RESERVE(plan->steps, 1, error)) return NULL;
  mf_step *step = &plan->steps.items[plan->steps.count++];
  *step = (mf_step){.kind = kind, .target = target};
  return step;
}

static outcome add_kernel(mf_planner *planner, mf_plan *plan, int32_t group, mf_error *error) {
  if (!draft_kernel(planner, group)) return TOO_LARGE;
  const mf_emitted *emitted = planner->emitted;
  size_t words = (size_t)emitted->kernel->word_count, bindings = (size_t)emitted->binding_count;
  mf_program *program = program_for(planner, emitted->kernel, error);
  mf_step *step = program ? add_step(plan, MF_STEP_KERNEL, MF_NOWHERE, error) : NULL;
  if (!step || !MF_LIST_RESERVE(plan->words, words + MF_LAUNCH_WORDS, error) ||
      !MF_LIST_RESERVE(plan->bindings, bindings, error))
    return FAILED;
  step->program = program;
  step->first_word = plan->words.count;
  step->first_binding = plan->bindings.count;
  step->binding_count = emitted->binding_count;
  memcpy(plan->words.items + plan->words.count, emitted->words, words * sizeof(uint64_t));
  memcpy(plan->bindings.items + plan->bindings.count, emitted->bindings, bindings * sizeof(mf_binding));
  plan->words.count += words + MF_LAUNCH_WORDS;
  plan->bindings.count += bindings;
  return PLANNED;
}

static bool describe_call(mf_plan *plan, const mf_walk *walk, mf_step *step, mf_error *error) {
  mf_node_kind kind = walk->visits.items[step->target].node->kind;
  mf_job job;
  step->kind = kind == MF_NODE_MATMUL ? MF_STEP_GEMM
               : kind == MF_NODE_FFT  ? MF_STEP_TRANSFORM
                                      : MF_STEP_ROUTINE;
  mf_describe_library_call(walk, step->target, &step->call, &job);
  if (step->kind != MF_STEP_ROUTINE) return true;
  if (!MF_LIST_RESERVE(plan->jobs, 1, error)) return false;
  step->call.job = plan->jobs.count;
  plan->jobs.items[plan->jobs.count++] = job;
  return true;
}

static outcome add_group(mf_planner *planner, mf_plan *plan, int32_t index, mf_error *error) {
  const mf_group *group = &planner->placement.groups.items[index];
  const mf_walk *walk = planner->placement.walk;
  const mf_visit *founder = &walk->visits.items[group->founder];
  if (group->kind == MF_GROUP_FUSED) return add_kernel(planner, plan, index, error);

  mf_step *step = add_step(plan, MF_STEP_BLANK, group->founder, error);
  if (!step) return FAILED;
  if (group->kind == MF_GROUP_LIBRARY) {
    if (!describe_call(plan, walk, step, error)) return FAILED;
  } else if (group->kind == MF_GROUP_PATCH) {
    step->kind = MF_STEP_CLAIM;
    step->call.sources[step->call.source_count++] = founder->inputs[0];
  }
  for (int i = 0; i < step->call.source_count; i++) {
    int32_t *source = &step->call.sources[i];
    *source = plan->slots.items[*source].owner;
    if (step->kind == MF_STEP_CLAIM && *source != MF_NOWHERE) plan->slots.items[*source].is_claimed = true;
  }
  return group->kind == MF_GROUP_PATCH ? add_kernel(planner, plan, index, error) : PLANNED;
}

/* Until the first step that writes it, a slot's last step is UNFILLED. */
enum { UNFILLED = -2 };

static bool note_read(mf_plan *plan, int32_t slot, size_t step) {
  if (slot == MF_NOWHERE || plan->slots.items[slot].last_step == UNFILLED) return false;
  plan->slots.items[slot].last_step = (int32_t)step;
  return true;
}

/* Finds each slot's last reader, and verifies the schedule: all that is read or required is written first. */
static bool trace_slots(mf_plan *plan, const mf_walk *walk, mf_error *error) {
  mf_slot *slots = plan->slots.items;
  bool sound = true;
  for (size_t s = 0; s < plan->steps.count; s++) {
    const mf_step *step = &plan->steps.items[s];
    for (int i = 0; i < step->call.source_count; i++) sound &= note_read(plan, step->call.sources[i], s);
    for (mf_role role = MF_READS; role <= MF_WRITES; role++) {
      for (int i = 0; i < step->binding_count; i++) {
        const mf_binding *binding = &plan->bindings.items[step->first_binding + (size_t)i];
        if (binding->role != (int)role) continue;
        if (role == MF_READS) sound &= note_read(plan, binding->visit, s);
        if (role == MF_WRITES) slots[binding->visit].last_step = MF_NOWHERE;
      }
    }
    if (step->target != MF_NOWHERE) slots[step->target].last_step = MF_NOWHERE;
  }
  if (!sound) return mf_fail_internal(error, "schedule", "a step reads a buffer that no earlier step writes");
  for (size_t i = 0; i < plan->slots.count; i++)
    if (walk->visits.items[i].required &&
        (slots[i].owner == MF_NOWHERE || slots[slots[i].owner].last_step == UNFILLED))
      return mf_fail_internal(error, "schedule", "no step writes a result");
  return true;
}

static outcome fill_plan(mf_planner *planner, mf_plan *plan, const mf_walk *walk, bool cautious,
                         mf_error *error) {
  const mf_placement *placement = &planner->placement;
  plan->steps.count = plan->words.count = plan->bindings.count = plan->jobs.count = plan->slots.count = 0;
  if (!mf_place_walk(&planner->placement, walk, cautious, error) ||
      !MF_LIST_RESERVE(plan->slots, walk->visits.count, error))
    return FAILED;
  for (size_t i = 0; i < walk->visits.count; i++) {
    mf_node_kind kind = walk->visits.items[i].node->kind;
    int32_t owner = placement->places.items[i].owner;
    bool is_costly = kind == MF_NODE_REDUCE || mf_node_calls_library(walk->visits.items[i].node);
    plan->slots.items[plan->slots.count++] =
        (mf_slot){owner, kind == MF_NODE_STORED ? MF_NOWHERE : UNFILLED, false, is_costly};
    plan->has_temporaries |= owner != MF_NOWHERE && kind != MF_NODE_STORED && !walk->visits.items[i].required;
  }
  for (int32_t group = (int32_t)placement->groups.count - 1; group >= 0; group--) {
    outcome result = add_group(planner, plan, group, error);
    if (result != PLANNED) return result;
  }
  return trace_slots(plan, walk, error) ? PLANNED : FAILED;
}

mf_plan *mf_plan_create(mf_planner *planner, const mf_walk *walk, mf_target target, mf_error *error) {
  planner->placement.target = target;
  if (!mf_walk_verify(walk, error) || !prepare(planner, error)) return NULL;
  mf_plan *plan = calloc(1, sizeof *plan);
  if (!plan) {
    mf_fail_host_memory(error, sizeof *plan);
    return NULL;
  }
  outcome result = fill_plan(planner, plan, walk, false, error);
  if (result == TOO_LARGE) result = fill_plan(planner, plan, walk, true, error);
  if (result == PLANNED) return plan;
  if (result == TOO_LARGE)
    (void)MF_FAIL(
        error, MF_CODEGEN_FAILED, "cannot generate a kernel: {}",
        MF_TEXT("reason", "its index arithmetic is too long; evaluate part of the expression first"));
  mf_plan_free(plan);
  return NULL;
}
