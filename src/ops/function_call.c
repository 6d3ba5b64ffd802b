/* Calling a function. All that can fail for want of memory comes before its first command, but for the
 * scratch memory of the commands themselves. */
#include <stdio.h>
#include <string.h>

#include "core/shape.h"
#include "ops/function_match.h"
#include "ops/sampler.h"
#include "ops/select.h"
#include "ops/shared.h"
#include "ops/write.h"
#include "schedule/evaluate.h"

typedef struct invocation {
  mf_call call;
  mf_function *function;
  mf_arrivals arrivals;
  mf_tensor **made;          /* new handles for the results; or */
  mf_tensor *const *targets; /* the tensors that they are written to */
  bool overwrites;           /* some input, so that the commands must all run */
  bool has_old_parts;        /* in the inputs' `own`, for a failure to put back */
  mf_spares spares;          /* for writing back the results of indexing */
} invocation;

/* ---- Inputs ---- */

/* A write builds on what the part's place holds now, or writing it back would undo later changes there. */
static bool refresh_parts(invocation *v) {
  const mf_function *function = v->function;
  for (size_t i = 0; i < function->trace.inputs.count; i++) {
    if (!mf_writes_back(function, i)) continue;
    mf_tensor *x = function->tensors[i];
    if (!mf_prepare_write_back(&v->call, x, &v->spares)) return false;
    mf_builder own = {function->context, v->call.b.error, NULL};
    mf_node *current = mf_snapshot(&own, mf_build_view(&own, mf_root_of(x)->node, &x->place));
    if (current) {
      function->trace.inputs.items[i].own = mf_node_retain(x->node);
      mf_tensor_set(x, current);
      v->has_old_parts = true;
    }
    mf_builder_finish(&own);
    if (!current) return false;
  }
  return true;
}

static void drop_old_parts(const mf_function *function, bool restores) {
  for (size_t i = 0; i < function->trace.inputs.count; i++) {
    mf_trace_input *input = &function->trace.inputs.items[i];
    if (!input->own) continue;
    if (restores) mf_tensor_set(function->tensors[i], input->own);
    mf_node_release(function->context, input->own);
    input->own = NULL;
  }
}

static bool evaluate_inputs(const invocation *v) {
  const mf_function *function = v->function;
  size_t pending = 0;
  for (size_t i = 0; i < function->trace.inputs.count; i++) {
    mf_node *node = function->tensors[i]->node;
    if (node->kind != MF_NODE_STORED) function->nodes[pending++] = node;
  }
  return pending == 0 || mf_evaluate(function->context, function->nodes, pending, v->call.b.error);
}

static bool make_exclusive(mf_builder *b, mf_tensor *x) {
  const mf_node *node = x->node;
  if (!node->block || mf_is_exclusive(node)) return true;
  mf_builder own = {b->context, b->error, NULL};
  mf_node *copy = mf_private_copy(&own, node);
  if (copy) mf_tensor_set(x, copy);
  mf_builder_finish(&own);
  return copy != NULL;
}

/* Whether the commands must use a copy of a shared input: kernels take it for aligned, and for the only way
 * to its memory if they overwrite that. */
static bool needs_staging(const mf_function *function, size_t input, bool is_overwritten) {
  const mf_tensor *x = function->tensors[input];
  for (size_t i = 0; is_overwritten && i < function->trace.inputs.count; i++)
    if (function->tensors[i] != x && mf_memory_overlaps(function->tensors[i]->node, x->node)) return true;
  return mf_is_misaligned(x->node);
}

static bool lend_inputs(invocation *v) {
  const mf_trace *trace = &v->function->trace;
  for (size_t i = 0; i < trace->inputs.count; i++) {
    mf_store *store = mf_store_of(&trace->recording, trace->inputs.items[i].buffer);
    mf_tensor *x = v->function->tensors[i];
    if (trace->inputs.items[i].is_written && !mf_check_writable(&v->call, x)) return false;
    if (store->is_overwritten && (!x->node->is_volatile || x->parent) && !make_exclusive(&v->call.b, x))
      return false;
    bool stages = x->node->is_volatile && needs_staging(v->function, i, store->is_overwritten);
    const mf_node *lent = stages ? mf_snapshot(&v->call.b, x->node) : x->node;
    if (!lent) return false;
    store->block = lent->block;
    v->overwrites |= store->is_overwritten;
  }
  return true;
}

/* ---- Outputs ---- */

static bool check_target(mf_call *call, const mf_tensor *target, const mf_node *result) {
  if (!mf_check_argument(call, target, "target") || !mf_check_context(call, target) ||
      !mf_check_writable(call, target))
    return false;
  if (target->node->dtype != result->dtype)
    return mf_refuse_dtype(call, "target", mf_dtype_name(result->dtype), target->node->dtype);
  return mf_same_shape(target->node->ndim, target->node->shape, result->ndim, result->shape) ||
         mf_refuse_shape(call, "target", result->ndim, result->shape, target);
}

/* Whether the commands leave the input's value in its own block. */
static bool stays_in_place(const mf_trace *trace, const mf_trace_input *input, const mf_node *own) {
  const mf_store *store = mf_store_of(&trace->recording, input->buffer);
  return mf_store_of(&trace->recording, input->final_buffer) == store && store->block == own->block;
}

/* A node for what the commands leave in a buffer. If that is shared memory, it gets a block for a copy. */
static mf_node *build_output(invocation *v, int32_t buffer, mf_dtype dtype, int ndim, const int64_t *shape) {
  const mf_store *store = buffer == MF_NOWHERE ? NULL : mf_store_of(&v->function->trace.recording, buffer);
  return store && store->storage == MF_INPUT && store->block && store->block->is_shared
             ? mf_build_stored(&v->call.b, dtype, ndim, shape)
             : mf_build(&v->call.b, MF_NODE_UNWRITTEN, dtype, ndim, shape, 0, NULL);
}

static bool build_outputs(invocation *v) {
  const mf_function *function = v->function;
  const mf_trace *trace = &function->trace;
  mf_builder *b = &v->call.b;
  for (size_t i = 0; i < trace->inputs.count; i++) {
    const mf_node *old = function->tensors[i]->node;
    const mf_trace_input *input = &trace->inputs.items[i];
    bool moves = input->is_written && !stays_in_place(trace, input, old);
    function->nodes[i] =
        moves ? build_output(v, input->final_buffer, old->dtype, old->ndim, old->shape) : NULL;
    if (moves && !function->nodes[i]) return false;
  }
  for (size_t r = 0; r < function->results.count; r++) {
    const mf_result *result = &function->results.items[r];
    int64_t shape[MF_MAX_RANK];
    for (int d = 0; d < result->ndim; d++)
      shape[d] = mf_size_value(&trace->recording, result->shape[d], v->arrivals.variables);
    mf_node *node = function->nodes[trace->inputs.count + r] =
        build_output(v, result->buffer, result->dtype, result->ndim, shape);
    if (!node) return false;
    if (v->made) v->made[r] = mf_tensor_create(function->context, node, function->origin, b->error);
    if (v->made ? !v->made[r] : !check_target(&v->call, v->targets[r], node)) return false;
    if (v->targets && !mf_prepare_write_back(&v->call, v->targets[r], &v->spares)) return false;
  }
  return true;
}

static bool give_data(const invocation *v, mf_node *node, int32_t buffer) {
  if (!node || node->numel == 0) return true;
  mf_context *context = v->function->context;
  mf_block *block = mf_store_of(&v->function->trace.recording, buffer)->block;
  if (node->block)
    return context->backend->copy(context, node->block->data, block->data, mf_node_bytes(node),
                                  v->call.b.error);
  block->references++;
  mf_node_store(context, node, block);
  return true;
}

/* A write to the result of indexing goes to the tensor indexed. */
static bool write_through(invocation *v, mf_tensor *x, mf_node *node) {
  return x->parent ? mf_write_back(&v->call, x, node, &v->spares) : mf_tensor_write(&v->call.b, x, node);
}

/* Every new node takes its block before any old one lets go, since inputs may have swapped theirs. */
static bool deliver(invocation *v) {
  const mf_function *function = v->function;
  const mf_trace_input *inputs = function->trace.inputs.items;
  size_t count = function->trace.inputs.count;
  bool done = true;
  for (size_t i = 0; i < count; i++) done &= give_data(v, function->nodes[i], inputs[i].final_buffer);
  for (size_t r = 0; r < function->results.count; r++)
    done &= give_data(v, function->nodes[count + r], function->results.items[r].buffer);
  if (!done) return false;
  for (size_t i = 0; i < count; i++)
    if (function->nodes[i]) done &= mf_tensor_write(&v->call.b, function->tensors[i], function->nodes[i]);
  if (v->has_old_parts) drop_old_parts(function, false);
  for (size_t i = 0; i < count; i++)
    if (mf_writes_back(function, i))
      done &= write_through(v, function->tensors[i], function->tensors[i]->node);
  for (size_t r = 0; v->targets && r < function->results.count; r++)
    done &= write_through(v, v->targets[r], function->nodes[count + r]);
  return done;
}

/* ---- Checks on data ---- */

static bool fetch(const invocation *v, int32_t buffer, void *data, size_t bytes) {
  mf_context *context = v->function->context;
  const mf_block *block = mf_store_of(&v->function->trace.recording, buffer)->block;
  return context->backend->download(context, data, block->data, bytes, v->call.b.error);
}

static bool check_data(invocation *v) {
  const mf_trace *trace = &v->function->trace;
  bool passed = true;
  if (trace->data_checks.count > 0 && !fetch(v, v->function->passed_buffer, &passed, sizeof passed))
    return false;
  for (size_t i = 0; !passed && i < trace->data_checks.count; i++) {
    const mf_kept_data_check *check = &trace->data_checks.items[i];
    int64_t position;
    double stored;
    if (!fetch(v, check->position_buffer, &position, sizeof position)) return false;
    if (position >= mf_size_value(&trace->recording, check->count, v->arrivals.variables)) continue;
    if (!fetch(v, check->value_buffer, &stored, mf_dtype_size(check->dtype))) return false;
    mf_element value = mf_element_load(&stored, check->dtype, 0);
    return check->refuse(mf_blamed(&v->call, check->blame), position, &value,
                         mf_size_value(&trace->recording, check->detail, v->arrivals.variables));
  }
  return true;
}

/* ---- Calls ---- */

static bool run_commands(const invocation *v) {
  mf_recording *recording = &v->function->trace.recording;
  if (!v->overwrites && !recording->uses_buffers) mf_allow_stopping(recording->context);
  bool done = mf_replay_run(recording, v->call.b.error);
  mf_forbid_stopping(recording->context);
  return done;
}

/* A write in place cannot be taken back, so the caller must know, and must not take the failure for one to
 * retry. A failed check on data has its own rule. */
static void admit_writes(mf_error *error) {
  static const char words[] = "; some of its writes in place have been made";
  if (!error) return;
  switch (error->code) {
  case MF_OUT_OF_MEMORY: {
    char reason[sizeof error->message];
    memcpy(reason, error->message, sizeof reason);
    (void)MF_FAIL(error, MF_LAUNCH_FAILED, "the {} stopped midway: {}",
                  MF_TEXT("kernel", "compiled function"), MF_TEXT("reason", reason));
    break;
  }
  case MF_THREAD_POOL_FAILED:
  case MF_LAUNCH_FAILED:
  case MF_CUDA_ERROR:
  case MF_BLAS_ERROR:
  case MF_FFT_ERROR:
  case MF_DNN_ERROR:
  case MF_DEVICE_UNAVAILABLE: break;
  default: return;
  }
  size_t used = strlen(error->message);
  snprintf(error->message + used, sizeof error->message - used, "%s", words);
}

static bool replay(invocation *v) {
  mf_trace *trace = &v->function->trace;
  if (!mf_check_interrupt(v->function->context, v->call.b.error) || !refresh_parts(v) ||
      !evaluate_inputs(v) || !lend_inputs(v) || !build_outputs(v))
    return false;
  if (trace->generator) {
    v->arrivals.seed = trace->generator->seed;
    v->arrivals.draws = trace->generator->draws;
  }
  v->function->state = MF_RUNNING;
  trace->recording.commands_run = 0;
  bool done = mf_replay_prepare(&trace->recording, &v->arrivals, v->call.b.error) && run_commands(v) &&
              check_data(v) && deliver(v);
  if (!done && mf_replay_has_written(&trace->recording)) admit_writes(v->call.b.error);
  if (trace->recording.blamed) v->call.op = trace->recording.blamed;
  mf_replay_finish(&trace->recording);
  v->function->state = MF_READY;
  if (done && trace->generator) trace->generator->draws += trace->draws;
  return done;
}

static mf_outcome begin(invocation *v, const mf_call_arguments *arguments, mf_error *error) {
  mf_call *call = &v->call;
  if (!mf_function_enter(call, "function_call", v->function, MF_READY, error) ||
      !mf_check_untraced(call, call->b.context))
    return MF_CALL_FAILED;
  if (call->b.context->oldest_lineage) {
    (void)MF_REFUSE(
        call, MF_UNSUPPORTED, "{}",
        MF_TEXT("reason", "gradients cannot flow through a traced function; take them inside it"));
    return MF_CALL_FAILED;
  }
  mf_outcome outcome = mf_match_arguments(call, v->function, arguments, v->arrivals.variables);
  if (outcome == MF_CALLED) v->arrivals.numbers = arguments->numbers;
  return outcome;
}

static mf_outcome finish(invocation *v, mf_outcome outcome) {
  if (outcome == MF_CALL_FAILED && v->has_old_parts) drop_old_parts(v->function, true);
  mf_spares_free(&v->call.b, &v->spares);
  mf_call_status(&v->call, outcome != MF_CALL_FAILED);
  return outcome;
}

static bool check_outputs(invocation *v, const void *outputs, int64_t count) {
  size_t expected = v->function->results.count;
  if (count != (int64_t)expected)
    return MF_REFUSE(&v->call, MF_OUTPUT_COUNT_MISMATCH,
                     "the function returns {} tensors, and {} places came for them",
                     MF_INT("expected", expected), MF_INT("actual", count));
  return count == 0 || mf_check_present(&v->call, outputs, "results");
}

mf_outcome mf_function_match(mf_function *function, const mf_call_arguments *arguments, mf_error *error) {
  invocation v = {.function = function};
  return finish(&v, begin(&v, arguments, error));
}

mf_outcome mf_function_call(mf_function *function, const mf_call_arguments *arguments, mf_tensor **results,
                            int64_t count, mf_error *error) {
  invocation v = {.function = function, .made = results};
  mf_outcome outcome = begin(&v, arguments, error);
  if (outcome != MF_CALLED) return finish(&v, outcome);
  if (!check_outputs(&v, results, count)) return finish(&v, MF_CALL_FAILED);
  for (int64_t r = 0; r < count; r++) results[r] = NULL;
  if (replay(&v)) return finish(&v, MF_CALLED);
  for (int64_t r = 0; r < count; r++) {
    mf_tensor_release(results[r]);
    results[r] = NULL;
  }
  return finish(&v, MF_CALL_FAILED);
}

mf_outcome mf_function_call_into(mf_function *function, const mf_call_arguments *arguments,
                                 mf_tensor *const *targets, int64_t count, mf_error *error) {
  invocation v = {.function = function, .targets = targets};
  mf_outcome outcome = begin(&v, arguments, error);
  if (outcome == MF_CALLED && !(check_outputs(&v, targets, count) && replay(&v))) outcome = MF_CALL_FAILED;
  return finish(&v, outcome);
}
