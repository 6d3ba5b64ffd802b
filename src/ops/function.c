/* A function's life, and the arguments that its trace begins with. */
#include "ops/function.h"

#include <stdio.h>
#include <string.h>

#include "schedule/evaluate.h"

static void drop_trace_nodes(mf_context *context, mf_trace *trace) {
  for (size_t i = 0; i < trace->data_checks.count; i++) {
    mf_kept_data_check *check = &trace->data_checks.items[i];
    mf_node_release(context, check->position);
    mf_node_release(context, check->value);
    check->position = check->value = NULL;
  }
  mf_node_release(context, trace->passed);
  trace->passed = NULL;
}

void mf_function_stop_tracing(mf_function *function) {
  if (function->state != MF_TRACING) return;
  function->state = MF_ABANDONED;
  mf_context *context = function->context;
  mf_trace *trace = &function->trace;
  for (size_t i = 0; i < trace->inputs.count; i++) {
    const mf_trace_input *input = &trace->inputs.items[i];
    input->handle->input = MF_NOWHERE;
    if (input->example) input->example->input = MF_NOWHERE;
  }
  for (size_t i = 0; i < trace->inputs.count; i++) {
    mf_trace_input *input = &trace->inputs.items[i];
    if (input->is_captured)
      mf_tensor_set(input->handle, input->own);
    else
      mf_tensor_drop(input->handle);
    mf_tensor_drop(input->example);
    mf_node_release(context, input->own);
    mf_node_release(context, input->patched);
    input->own = input->patched = NULL;
  }
  drop_trace_nodes(context, trace);
  context->trace = NULL;
  context->symbols = NULL;
  while (function->excluded.count > 0) {
    mf_context *other = function->excluded.items[--function->excluded.count];
    other->trace = NULL;
    mf_context_release(other);
  }
}

static void unload(mf_context *context, mf_attachment *attachment) {
  mf_function *function = MF_OWNER(attachment, mf_function, attachment);
  mf_function_stop_tracing(function);
  function->state = MF_ABANDONED;
  mf_recording_unload(&function->trace.recording);
  (void)context;
}

static void trim(mf_attachment *attachment) {
  mf_function *function = MF_OWNER(attachment, mf_function, attachment);
  if (function->state == MF_READY) mf_replay_trim(&function->trace.recording);
}

void mf_function_release(mf_function *function) {
  if (!function) return;
  mf_trace *trace = &function->trace;
  mf_detach(function->context, &function->attachment);
  for (size_t i = 0; i < trace->inputs.count; i++) {
    mf_node_release(function->context, trace->inputs.items[i].start);
    if (trace->inputs.items[i].is_captured) mf_tensor_drop(trace->inputs.items[i].handle);
  }
  mf_recording_free(&trace->recording);
  mf_generator_release(trace->generator);
  mf_context_release(function->context);
  void *arrays[] = {trace->inputs.items,
                    trace->size_checks.items,
                    trace->number_checks.items,
                    trace->data_checks.items,
                    function->excluded.items,
                    function->arguments.items,
                    function->binders.items,
                    function->results.items,
                    function->tensors,
                    function->nodes,
                    function};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
}

mf_function *mf_trace_begin(mf_context *context, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "trace_begin", context, error) && mf_check_untraced(&call, context) &&
               (!context->oldest_lineage ||
                MF_REFUSE(&call, MF_UNSUPPORTED, "{}",
                          MF_TEXT("reason", "a trace cannot begin while gradients are being taken")));
  mf_function *function = valid ? calloc(1, sizeof *function) : NULL;
  mf_call_status(&call, valid && (function || mf_fail_host_memory(error, sizeof *function)));
  if (!function) return NULL;
  function->context = function->trace.recording.context = context;
  function->origin = context->origin;
  function->trace.effects = MF_NOWHERE;
  context->references++;
  mf_attach(context, &function->attachment, unload);
  function->attachment.trim = trim;
  context->trace = &function->trace;
  context->symbols = &function->trace.recording.symbols;
  if (++context->traces == 0) context->traces = 1;
  return function;
}

bool mf_function_enter(mf_call *call, const char *op, const mf_function *function, mf_function_state state,
                       mf_error *error) {
  *call = (mf_call){.b.error = error, .op = op};
  return mf_check_present(call, function, "function") && mf_call_in(call, op, function->context, error) &&
         (function->state == state ||
          mf_fail_text(error, "function", state == MF_TRACING ? "not being traced" : "not ready",
                       state == MF_TRACING ? "one whose trace has not ended"
                                           : "one whose trace has ended well"));
}

bool mf_trace_exclude(mf_function *function, mf_context *other, mf_error *error) {
  mf_call call;
  bool valid = mf_function_enter(&call, "trace_exclude", function, MF_TRACING, error) &&
               mf_check_present(&call, other, "other") && mf_check_untraced(&call, other) &&
               MF_LIST_RESERVE(function->excluded, 1, error);
  if (valid) {
    function->excluded.items[function->excluded.count++] = other;
    other->references++;
    other->trace = &function->trace;
  }
  return mf_call_status(&call, valid);
}

bool mf_trace_wanted(const mf_function *function, const mf_context *other) {
  return function && other && function->trace.wanted == other;
}

/* ---- Variables ---- */

bool mf_variable_check(const char *name, int64_t min, int64_t max, mf_error *error) {
  mf_call call;
  mf_call_begin(&call, "variable", error);
  return mf_call_status(&call, mf_check_present(&call, name, "name") &&
                                   ((*name && strlen(name) < MF_MAX_NAME) ||
                                    mf_fail_text(error, "name", name, "from 1 to 31 bytes long")) &&
                                   (min >= 0 || mf_fail_integer(error, "min", min, "0 or more")) &&
                                   ((max >= min && max < INT64_C(1) << 53) ||
                                    mf_fail_integer(error, "max", max, "at least min, and below 2^53")));
}

bool mf_trace_variable(mf_function *function, const char *name, int64_t min, int64_t max, int64_t *size,
                       mf_error *error) {
  mf_call call;
  return mf_call_status(&call, mf_function_enter(&call, "trace_variable", function, MF_TRACING, error) &&
                                   mf_check_present(&call, size, "size") &&
                                   mf_variable_check(name, min, max, error) &&
                                   mf_symbols_declare(function->context, name, min, max, size, error));
}

static bool add_binder(mf_function *function, int64_t size, int32_t input, int32_t axis, const char *name,
                       mf_error *error) {
  const mf_symbol_entry *entry = mf_symbols_find(function->context->symbols, size);
  if (!entry) return mf_fail_integer(error, name, size, "a size that depends on a variable of this trace");
  if (!MF_LIST_RESERVE(function->binders, 1, error)) return false;
  mf_binder binder = {size, input, axis, MF_NOWHERE, 1, 0, ""};
  bool binds = mf_polynomial_is_affine(&entry->polynomial, &binder.variable, &binder.factor, &binder.offset);
  for (size_t i = 0; i < function->binders.count; i++)
    binds &= function->binders.items[i].variable != binder.variable;
  if (!binds) binder.variable = MF_NOWHERE;
  snprintf(binder.name, sizeof binder.name, "%s", name);
  function->binders.items[function->binders.count++] = binder;
  return true;
}

/* ---- Arguments ---- */

bool mf_check_argument(mf_call *call, const mf_tensor *x, const char *name) {
  if (!mf_check_present(call, x, name) || !mf_check_open(call, x->context)) return false;
  if (!x->node) return mf_fail_text(call->b.error, name, "a literal", "a tensor");
  return !x->node->trace || mf_refuse_traced(x->context, x->node, call->b.error);
}

static bool declared_shape(mf_call *call, const mf_tensor *example, const int64_t *declared, int ndim,
                           const char *name, int64_t *shape) {
  const mf_node *given = example->node;
  if (declared && !mf_check_rank(call, name, given->ndim, ndim)) return false;
  bool fits = true;
  for (int d = 0; d < given->ndim; d++) {
    shape[d] = declared && declared[d] != -1 ? declared[d] : given->shape[d];
    fits &= mf_is_symbolic(shape[d]) || shape[d] == given->shape[d];
  }
  return fits || mf_refuse_shape(call, name, given->ndim, shape, example);
}

static mf_trace_input *input_for(mf_call *call, mf_function *function, mf_tensor *example,
                                 const int64_t *shape, bool *is_repeat) {
  mf_trace *trace = &function->trace;
  *is_repeat = example->input < MF_NOWHERE;
  if (*is_repeat) return &trace->inputs.items[mf_example_mark(example->input)];
  mf_tensor *handle = mf_tensor_create(function->context, NULL, example->origin, call->b.error);
  mf_trace_input *input =
      handle ? mf_trace_add_input(call, handle, example->node->dtype, example->node->ndim, shape) : NULL;
  mf_tensor_drop(handle);
  if (!input) return NULL;
  input->example = example;
  example->references++;
  example->input = mf_example_mark(handle->input);
  return input;
}

static mf_tensor *add_tensor(mf_call *call, mf_function *function, mf_tensor *example,
                             const int64_t *declared, int ndim, const char *name) {
  int64_t shape[MF_MAX_RANK] = {0};
  bool is_repeat = false;
  if (!mf_check_argument(call, example, name) || !mf_check_context(call, example) ||
      !declared_shape(call, example, declared, ndim, name, shape) ||
      !MF_LIST_RESERVE(function->arguments, 1, call->b.error))
    return NULL;
  const mf_trace_input *input = input_for(call, function, example, shape, &is_repeat);
  if (!input) return NULL;
  int32_t index = input->handle->input;
  for (int d = 0; d < example->node->ndim; d++)
    if (mf_is_symbolic(shape[d]) && !add_binder(function, shape[d], index, d, name, call->b.error))
      return NULL;
  function->arguments.items[function->arguments.count++] = (mf_traced_argument){index, is_repeat};
  input->handle->references++;
  return input->handle;
}

mf_tensor *mf_trace_tensor(mf_function *function, mf_tensor *example, const int64_t *shape, int ndim,
                           const char *name, mf_error *error) {
  mf_call call;
  mf_tensor *x = mf_function_enter(&call, "trace_tensor", function, MF_TRACING, error)
                     ? add_tensor(&call, function, example, shape, ndim, name ? name : "argument")
                     : NULL;
  mf_call_status(&call, x != NULL);
  return x;
}

mf_tensor *mf_trace_number(mf_function *function, mf_error *error) {
  mf_call call;
  mf_node *number = mf_function_enter(&call, "trace_number", function, MF_TRACING, error)
                        ? mf_build_arriving(&call.b, MF_FROM_NUMBER, function->number_count, MF_F64, 0, NULL)
                        : NULL;
  mf_tensor *x = mf_weakened(mf_call_tensor(&call, number));
  if (x && number) function->number_count++;
  return x;
}

bool mf_trace_integer(mf_function *function, int64_t size, const char *name, mf_error *error) {
  mf_call call;
  bool added = mf_function_enter(&call, "trace_integer", function, MF_TRACING, error) &&
               add_binder(function, size, MF_NOWHERE, (int32_t)function->number_count,
                          name ? name : "argument", error);
  if (added) function->number_count++;
  return mf_call_status(&call, added);
}
