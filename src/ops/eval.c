/* Running and explaining several tensors together. */
#include <string.h>

#include "ops/call.h"
#include "schedule/evaluate.h"

enum { FEW = 16 };

/* A trace records what it needs, and runs nothing. */
static bool needs_running(const mf_tensor *x) {
  return x->node && (x->node->trace ? !x->context->symbols : x->node->kind != MF_NODE_STORED);
}

static bool evaluate_in(mf_context *context, const mf_tensor *const *tensors, int64_t count, mf_node **roots,
                        mf_error *error) {
  size_t found = 0;
  for (int64_t i = 0; i < count; i++)
    if (needs_running(tensors[i]) && tensors[i]->context == context) roots[found++] = tensors[i]->node;
  return mf_evaluate(context, roots, found, error);
}

static bool evaluate_all(mf_call *call, const mf_tensor *const *tensors, int64_t count, mf_node **roots) {
  for (int64_t i = 0; i < count; i++)
    if (!mf_check_present(call, tensors[i], "tensor") || !mf_check_open(call, tensors[i]->context))
      return false;
  for (int64_t i = 0; i < count; i++) {
    if (needs_running(tensors[i]) &&
        !evaluate_in(tensors[i]->context, tensors + i, count - i, roots, call->b.error))
      return false;
  }
  return true;
}

bool mf_eval(const mf_tensor *const *tensors, int64_t count, mf_error *error) {
  mf_call call;
  mf_call_begin(&call, "eval", error);
  if (count < 0) return mf_call_status(&call, mf_fail_integer(error, "count", count, "0 or more"));
  if (count > 0 && !mf_check_present(&call, tensors, "tensors")) return mf_call_status(&call, false);
  mf_node *few[FEW], **roots = count <= FEW ? few : calloc((size_t)count, sizeof(mf_node *));
  bool done = roots ? evaluate_all(&call, tensors, count, roots) : mf_fail_host_memory(error, (size_t)count);
  if (roots != few) free(roots);
  return mf_call_status(&call, done);
}

static char *explain(mf_call *call, const mf_tensor *const *tensors, int64_t count, const char *name) {
  mf_target target = call->b.context->backend->target;
  if (name) target = strcmp(name, "cuda") == 0 ? MF_TARGET_CUDA : MF_TARGET_CPU;
  if (name && target == MF_TARGET_CPU && strcmp(name, "cpu") != 0) {
    mf_fail_text(call->b.error, "target", name, "\"cpu\" or \"cuda\"");
    return NULL;
  }
  mf_node **roots = calloc((size_t)count, sizeof(mf_node *));
  if (!roots) {
    mf_fail_host_memory(call->b.error, (size_t)count);
    return NULL;
  }
  size_t found = 0;
  for (int64_t i = 0; i < count; i++)
    if (tensors[i]->node) roots[found++] = tensors[i]->node;
  char *text = mf_explain_nodes(call->b.context, roots, found, target, call->b.error);
  free(roots);
  return text;
}

char *mf_explain(const mf_tensor *const *tensors, int64_t count, const char *target, mf_error *error) {
  mf_call call;
  char *text =
      mf_call_with(&call, "explain", tensors, count, error) ? explain(&call, tensors, count, target) : NULL;
  mf_call_status(&call, text != NULL);
  return text;
}

void mf_string_release(char *string) { free(string); }
