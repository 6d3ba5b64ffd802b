/* Tapes. One records nothing itself: it gives its parameters a lineage, which all that depends on them
 * inherits, and such nodes keep their inputs while any tape is open. */
#include "core/integers.h"
#include "grad/backward.h"

struct mf_tape {
  mf_context *context;
  int64_t lineage;
  MF_LIST(mf_node *) parameters;
};

mf_tape *mf_tape_begin(mf_context *context, mf_error *error) {
  mf_call call;
  mf_tape *tape = NULL;
  if (mf_call_in(&call, "tape_begin", context, error) && !(tape = calloc(1, sizeof *tape)))
    mf_fail_host_memory(error, sizeof *tape);
  if (tape) {
    context->references++;
    tape->context = context;
    tape->lineage = ++context->latest_lineage;
    if (context->open_tapes++ == 0) context->oldest_lineage = tape->lineage;
  }
  mf_call_status(&call, tape != NULL);
  return tape;
}

void mf_tape_end(mf_tape *tape) {
  if (!tape) return;
  mf_context *context = tape->context;
  for (size_t i = 0; i < tape->parameters.count; i++) mf_node_release(context, tape->parameters.items[i]);
  if (--context->open_tapes == 0) {
    context->oldest_lineage = 0;
    mf_forget_recipes(context);
  }
  free(tape->parameters.items);
  free(tape);
  mf_context_release(context);
}

/* Begins a call on the tape's context, and gives the operand's node. */
static mf_node *call_on_tape(mf_call *call, const char *op, const mf_tape *tape, const mf_tensor *x,
                             const char *param, mf_error *error) {
  if (!MF_BEGIN(call, op, error, x) || !mf_check_present(call, tape, "tape") ||
      !mf_check_open(call, tape->context))
    return NULL;
  if (x->node && x->context != tape->context)
    return MF_NO_NODE(
        MF_REFUSE(call, MF_DEVICE_MISMATCH, "{} must share one context, on {}, but one is on {}",
                  MF_TEXT(NULL, "the parameters and the value"), MF_TEXT("expected", tape->context->device),
                  MF_TEXT("actual", x->context->device)));
  call->b.context = tape->context;
  return mf_operand_as(call, x, mf_tensor_dtype(x), param);
}

mf_tensor *mf_tape_watch(mf_tape *tape, const mf_tensor *x, mf_error *error) {
  mf_call call;
  mf_node *node = call_on_tape(&call, "tape_watch", tape, x, "params", error);
  bool valid =
      node &&
      (mf_kind_of(node->dtype) >= MF_KIND_FLOAT || mf_refuse_non_float(&call, "params", node->dtype)) &&
      MF_LIST_RESERVE(tape->parameters, 1, error);
  mf_node *parameter =
      valid ? mf_build_identity(&call.b, node, mf_larger(tape->lineage, node->lineage)) : NULL;
  mf_tensor *watched = mf_call_tensor(&call, parameter);
  if (watched && parameter) tape->parameters.items[tape->parameters.count++] = mf_node_retain(parameter);
  return watched;
}

static bool hand_over(const mf_pass *pass, const mf_tape *tape, const mf_path *path, mf_tensor **gradients) {
  mf_builder *b = &pass->call->b;
  for (size_t i = 0; i < tape->parameters.count; i++) {
    int32_t place = path->parameters[i];
    const mf_sum *sums = place == MF_OFF_PATH ? NULL : path->stops.items[place].sums;
    gradients[i] = mf_call_handle(pass->call, mf_cotangent_of(b, tape->parameters.items[i], sums));
    if (gradients[i]) continue;
    while (i > 0) mf_tensor_release(gradients[--i]);
    return false;
  }
  return true;
}

static bool differentiate(mf_call *call, const mf_tape *tape, mf_node *value, mf_tensor **gradients) {
  const mf_pass pass = {call, tape->context->open_tapes == 1};
  mf_path path = {0};
  mf_node_retain(value);
  mf_builder_finish(&call->b);
  bool done =
      mf_path_find(&path, &call->b, value, tape->parameters.items, tape->parameters.count, tape->lineage) &&
      mf_pass_backward(&pass, &path) && hand_over(&pass, tape, &path, gradients);
  mf_path_free(tape->context, &path);
  mf_node_release(tape->context, value);
  return done;
}

bool mf_tape_gradients(mf_tape *tape, const mf_tensor *value, mf_tensor **gradients, int64_t count,
                       mf_error *error) {
  mf_call call;
  mf_node *node = call_on_tape(&call, "tape_gradients", tape, value, "value", error);
  bool valid = node && mf_check_rank(&call, "value", node->ndim, 0) &&
               (mf_is_float(node->dtype) || mf_refuse_non_float(&call, "value", node->dtype)) &&
               (count == 0 || mf_check_present(&call, gradients, "gradients"));
  if (valid && count != (int64_t)tape->parameters.count)
    valid = MF_REFUSE(&call, MF_OUTPUT_COUNT_MISMATCH, "the tape watches {} parameters, not {}",
                      MF_INT("expected", tape->parameters.count), MF_INT("actual", count));
  return mf_call_status(&call, valid && differentiate(&call, tape, node, gradients));
}

mf_tensor *mf_stop_gradient(const mf_tensor *x, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "stop_gradient", x, error);
  return mf_call_tensor(&call, mf_build_detached(&call.b, node));
}
