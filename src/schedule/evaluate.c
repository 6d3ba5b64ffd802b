#include "schedule/evaluate.h"

#include <string.h>

#include "core/error.h"

enum { MAX_PLANS = 1024, MAX_CACHED_NODES = 2048, MAX_PROGRAMS = 4096 };

static void drop_plans(mf_evaluator *evaluator) {
  for (mf_plan *plan; (plan = mf_table_evict(&evaluator->plans));) mf_plan_free(plan);
}

void mf_evaluator_free(mf_context *context) {
  mf_evaluator *evaluator = context->evaluator;
  if (!evaluator) return;
  drop_plans(evaluator);
  mf_planner_free(&evaluator->planner, context);
  mf_walk_free(&evaluator->walk);
  free(evaluator->runner.holdings.items);
  free(evaluator->key.items);
  free(evaluator);
}

/* A node that has run and then gained a consumer is stored, or a loop would replay its history. One that is
 * much larger than its inputs must first prove to be in steady use, or to have a long history. And a formula
 * may stand for more elements than any memory holds, so a large node needs as much real data beneath. */
static bool is_worth_storing(const mf_visit *visit, size_t data_bytes) {
  enum { MODEST_BYTES = 32 << 20, LARGE_BYTES = 1 << 30, LONG_HISTORY = 16 };
  const mf_node *node = visit->node;
  size_t bytes = mf_node_bytes(node);
  if (bytes > LARGE_BYTES && bytes / MF_TINY > data_bytes) return false;
  return !mf_visit_expands(visit) || (bytes <= MODEST_BYTES && node->runs > 1) ||
         (bytes <= LARGE_BYTES && node->pending_nodes > LONG_HISTORY);
}

bool mf_require_reused(mf_walk *walk) {
  size_t data_bytes = 0;
  bool added = false;
  for (size_t i = 0; i < walk->visits.count; i++) {
    mf_visit *visit = &walk->visits.items[i];
    if (visit->node->block) data_bytes += visit->node->block->capacity;
    if (visit->node->reused && !visit->required && is_worth_storing(visit, data_bytes))
      added = visit->required = true;
  }
  return added;
}

/* It takes no more words than a view's maps do. */
static uint64_t *add_routine(uint64_t *word, const mf_visit *visit) {
  *word++ = visit->node->input_count;
  word = mempcpy(word, visit->inputs, sizeof visit->inputs);
  return mempcpy(word, &visit->node->request, sizeof visit->node->request);
}

/* Everything that a plan depends on, which leaves out data and scalars. */
static bool make_key(mf_evaluator *evaluator, mf_error *error) {
  enum { MAP_WORDS = sizeof(mf_axis_map) / sizeof(uint64_t), MOST_WORDS = 3 + MF_MAX_RANK * (1 + MAP_WORDS) };
  evaluator->key.count = 0;
  if (!MF_LIST_RESERVE(evaluator->key, evaluator->walk.visits.count * MOST_WORDS, error)) return false;
  uint64_t *word = evaluator->key.items;
  for (size_t i = 0; i < evaluator->walk.visits.count; i++) {
    const mf_visit *visit = &evaluator->walk.visits.items[i];
    const mf_node *node = visit->node;
    *word++ = node->kind | node->op << 8 | node->axes << 16 | node->ndim << 24 | (uint64_t)node->dtype << 32 |
              (uint64_t)visit->required << 40;
    *word++ =
        (uint64_t)visit->inputs[0] | (uint64_t)visit->inputs[1] << 20 | (uint64_t)visit->inputs[2] << 40;
    for (int d = 0; d < node->ndim; d++) *word++ = (uint64_t)node->shape[d];
    if (node->kind == MF_NODE_ROUTINE) word = add_routine(word, visit);
    if (node->kind != MF_NODE_VIEW && node->kind != MF_NODE_UPDATE) continue;
    memcpy(word, node->maps, node->inputs[0]->ndim * sizeof(mf_axis_map));
    word += (size_t)node->inputs[0]->ndim * MAP_WORDS;
  }
  evaluator->key.count = (size_t)(word - evaluator->key.items);
  return true;
}

static mf_plan *new_plan(mf_context *context, mf_error *error) {
  mf_evaluator *evaluator = context->evaluator;
  return mf_plan_create(&evaluator->planner, &evaluator->walk, context->backend->target, error);
}

static mf_plan *cached_plan(mf_context *context, mf_error *error) {
  mf_evaluator *evaluator = context->evaluator;
  if (!make_key(evaluator, error)) return NULL;
  size_t bytes = evaluator->key.count * sizeof(uint64_t);
  mf_plan *plan = mf_table_find(&evaluator->plans, evaluator->key.items, bytes);
  if (plan) return plan;
  plan = new_plan(context, error);
  if (!plan) return NULL;
  if (evaluator->plans.count == MAX_PLANS) mf_plan_free(mf_table_evict(&evaluator->plans));
  if (mf_table_insert(&evaluator->plans, evaluator->key.items, bytes, plan, error)) return plan;
  mf_plan_free(plan);
  return NULL;
}

static bool run_walk(mf_context *context, mf_error *error) {
  mf_evaluator *evaluator = context->evaluator;
  if (evaluator->planner.programs.count > MAX_PROGRAMS) {
    drop_plans(evaluator);
    mf_planner_drop_programs(&evaluator->planner, context, MAX_PROGRAMS / 2);
  }
  bool is_cached = evaluator->walk.visits.count <= MAX_CACHED_NODES;
  mf_plan *plan = is_cached ? cached_plan(context, error) : new_plan(context, error);
  bool done = plan && mf_run_plan(&evaluator->runner, context, plan, &evaluator->walk, error);
  if (!is_cached) mf_plan_free(plan);
  return done;
}

bool mf_refuse_traced(const mf_context *context, const mf_node *node, mf_error *error) {
  for (int d = 0; d < node->ndim; d++)
    if (mf_is_symbolic(node->shape[d]))
      return MF_FAIL(error, MF_SYMBOLIC_SHAPE,
                     "the tensor has no data: it is traced, and its shape depends on the variable {}",
                     MF_TEXT("name", mf_symbol_name(context, node->shape[d])));
  return MF_FAIL(
      error, MF_NO_BUFFER, "the tensor has no data: {}",
      MF_TEXT(
          NULL,
          context->symbols && node->trace == context->traces
              ? "it is being traced, so use `where` to choose by it, or return it from the compiled function"
              : "it was left over from the trace of a compiled function, which should return it instead"));
}

bool mf_evaluate(mf_context *context, mf_node *const *roots, size_t count, mf_error *error) {
  for (size_t i = 0; i < count; i++)
    if (roots[i]->trace) return mf_refuse_traced(context, roots[i], error);
  mf_walk *walk = &context->evaluator->walk;
  if (!mf_walk_graph(walk, roots, count, error)) return false;
  if (walk->visits.count == 0) return true;
  if (!mf_require_reused(walk)) return run_walk(context, error);
  /* Storing what is reused only saves time, so it gives way when memory is short. */
  mf_error failure;
  if (run_walk(context, &failure)) return true;
  if (failure.code == MF_OUT_OF_MEMORY) {
    mf_log(context, MF_LOG_WARNING, "memory is short, so results that are used again will be recomputed");
    return mf_walk_graph(walk, roots, count, error) && run_walk(context, error);
  }
  if (error) *error = failure;
  return false;
}
