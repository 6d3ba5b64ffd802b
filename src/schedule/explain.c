/* A plan in words, with the source of its kernels. */
#include <inttypes.h>

#include "codegen/render_c.h"
#include "codegen/render_cuda.h"
#include "core/text.h"
#include "schedule/evaluate.h"

static void describe_node(mf_text *text, const mf_walk *walk, int32_t index) {
  const mf_node *node = walk->visits.items[index].node;
  mf_text_add(text, " t%d %s[", index, mf_dtype_name(node->dtype));
  for (int d = 0; d < node->ndim; d++) mf_text_add(text, "%s%" PRId64, d ? ", " : "", node->shape[d]);
  mf_text_add(text, "]");
}

static void describe_buffers(mf_text *text, const mf_plan *plan, const mf_walk *walk, const mf_step *step,
                             mf_role role) {
  const char *verb = role == MF_READS ? "; reads" : "; writes";
  for (int i = 0; i < step->binding_count; i++) {
    const mf_binding *binding = &plan->bindings.items[step->first_binding + (size_t)i];
    if (binding->role != (int)role) continue;
    mf_text_add(text, "%s", verb);
    describe_node(text, walk, binding->visit);
    verb = ",";
  }
}

static void describe_step(mf_text *text, const mf_plan *plan, const mf_walk *walk, const mf_step *step) {
  static const char *const names[] = {[MF_STEP_BLANK] = "allocation",
                                      [MF_STEP_CLAIM] = "copy, unless the source is free",
                                      [MF_STEP_KERNEL] = "kernel",
                                      [MF_STEP_GEMM] = "matrix product",
                                      [MF_STEP_TRANSFORM] = "Fourier transform"};
  mf_text_add(text, "/* step %d: %s", (int)(step - plan->steps.items) + 1,
              step->kind == MF_STEP_ROUTINE ? mf_routine_name(plan->jobs.items[step->call.job].kind)
                                            : names[step->kind]);
  describe_buffers(text, plan, walk, step, MF_READS);
  describe_buffers(text, plan, walk, step, MF_WRITES);
  for (int i = 0; i < step->call.source_count; i++) {
    mf_text_add(text, "%s", i ? "," : "; reads");
    describe_node(text, walk, step->call.sources[i]);
  }
  if (step->target != MF_NOWHERE) {
    mf_text_add(text, "; writes");
    describe_node(text, walk, step->target);
  }
  mf_text_add(text, " */\n");
}

static bool describe_plan(mf_text *text, const mf_plan *plan, const mf_walk *walk, mf_target target,
                          mf_error *error) {
  for (size_t s = 0; s < plan->steps.count; s++) describe_step(text, plan, walk, &plan->steps.items[s]);
  int number = 0;
  for (size_t s = 0; s < plan->steps.count; s++) {
    const mf_program *program = plan->steps.items[s].program;
    if (!program) continue;
    char *source = (target == MF_TARGET_CUDA ? mf_render_cuda : mf_render_c)(program->kernel, error);
    if (!source) return false;
    mf_text_add(text, "/* ---- kernel %d ---- */\n%s/* ---- end ---- */\n", ++number, source);
    free(source);
  }
  return true;
}

char *mf_explain_nodes(mf_context *context, mf_node *const *roots, size_t count, mf_target target,
                       mf_error *error) {
  mf_evaluator *evaluator = context->evaluator;
  for (size_t i = 0; i < count; i++)
    if (roots[i]->trace && !mf_refuse_traced(context, roots[i], error)) return NULL;
  if (!mf_walk_graph(&evaluator->walk, roots, count, error)) return NULL;
  mf_require_reused(&evaluator->walk);
  mf_plan *plan = mf_plan_create(&evaluator->planner, &evaluator->walk, target, error);
  if (!plan) return NULL;
  mf_text text = {0};
  if (plan->steps.count == 0) mf_text_add(&text, "/* nothing to run: the data is already in memory */\n");
  bool described = describe_plan(&text, plan, &evaluator->walk, target, error);
  mf_plan_free(plan);
  if (described) return mf_text_finish(&text, error);
  free(text.bytes.items);
  return NULL;
}
