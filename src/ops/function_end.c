/* Ending a trace: its results, writes and checks become the roots of the recording. */
#include "core/integers.h"
#include "ops/formula.h"
#include "ops/function.h"

typedef struct ending {
  mf_call call;
  mf_function *function;
  mf_node **roots;
  int32_t *buffers;
  int32_t **destinations; /* where each root's buffer is to be noted */
  size_t count;
} ending;

static bool add_root(ending *e, mf_node *node, int32_t *destination) {
  e->roots[e->count] = node;
  e->destinations[e->count++] = destination;
  return node != NULL;
}

static bool check_variables(mf_call *call, const mf_function *function) {
  const mf_symbols *symbols = function->context->symbols;
  for (int v = 0; v < symbols->variable_count; v++) {
    bool is_bound = false;
    for (size_t i = 0; i < function->binders.count; i++) is_bound |= function->binders.items[i].variable == v;
    if (!is_bound)
      return mf_fail_text(call->b.error, "shapes",
                          mf_variable_name(function->context, &symbols->variables[v]),
                          "such that each variable n appears somewhere by itself, or as a*n + b");
  }
  return true;
}

static bool add_results(ending *e, const mf_tensor *const *results, int64_t count) {
  mf_function *function = e->function;
  for (int64_t i = 0; i < count; i++) {
    mf_tensor strong;
    const mf_tensor *x = mf_as_strong(results[i], &strong);
    mf_result *result = &function->results.items[function->results.count++];
    mf_node *node = mf_operand_as(&e->call, x, mf_tensor_dtype(x), "result");
    if (!node || !add_root(e, node, &result->buffer)) return false;
    *result = (mf_result){MF_NOWHERE, node->dtype, node->ndim, {0}};
    for (int d = 0; d < node->ndim; d++) result->shape[d] = node->shape[d];
  }
  return true;
}

/* Twins of which neither is written need not be one tensor in later calls. Otherwise the argument stands for
 * both. */
static bool settle_twins(mf_call *call, mf_trace_input *argument, mf_trace_input *captured) {
  if (!argument->is_written && !captured->is_written) {
    argument->twin = captured->twin = MF_NOWHERE;
    return true;
  }
  captured->is_written = false;
  for (int d = 0; d < argument->start->ndim; d++)
    if (!mf_check_concrete(call, argument->start->shape[d])) return false;
  return true;
}

static void bound_writes(mf_context *context, mf_trace_input *input) {
  for (int d = 0; d < input->start->ndim; d++) {
    int64_t from = INT64_MAX, to = 0;
    const mf_node *node = input->handle->node;
    for (; node->kind == MF_NODE_UPDATE; node = node->inputs[0]) {
      const mf_axis_map *map = &node->maps[d];
      int64_t steps = mf_size_high(context, node->inputs[1]->shape[d]) - 1;
      from = mf_smaller(from, mf_size_low(context, map->start));
      to = mf_larger(to, mf_size_multiply_add(NULL, map->step, steps, mf_size_high(context, map->start)));
    }
    input->written_from[d] = node == input->start ? from : 0;
    input->written_to[d] = node == input->start ? to : INT64_MAX;
  }
}

static bool add_writes(ending *e) {
  mf_trace *trace = &e->function->trace;
  mf_trace_input *inputs = trace->inputs.items;
  for (size_t i = 0; i < trace->inputs.count; i++)
    inputs[i].is_written = inputs[i].handle->node != inputs[i].start && inputs[i].start->numel > 0;
  for (size_t i = 0; i < trace->inputs.count; i++) {
    mf_trace_input *input = &inputs[i];
    if (!input->is_captured && input->twin != MF_NOWHERE &&
        !settle_twins(&e->call, input, &inputs[input->twin]))
      return false;
    if (!input->is_written) continue;
    bound_writes(e->function->context, input);
    add_root(e, input->handle->node, &input->final_buffer);
  }
  return true;
}

static void add_checks(ending *e) {
  mf_trace *trace = &e->function->trace;
  if (trace->passed) add_root(e, trace->passed, &e->function->passed_buffer);
  for (size_t i = 0; i < trace->data_checks.count; i++) {
    mf_kept_data_check *check = &trace->data_checks.items[i];
    add_root(e, check->position, &check->position_buffer);
    add_root(e, check->value, &check->value_buffer);
  }
}

static void merge_twin_buffers(const ending *e) {
  const mf_trace *trace = &e->function->trace;
  const mf_recording *recording = &trace->recording;
  for (size_t i = 0; i < trace->inputs.count; i++) {
    const mf_trace_input *input = &trace->inputs.items[i];
    if (!input->is_captured || input->twin == MF_NOWHERE) continue;
    int32_t kept = trace->inputs.items[input->twin].buffer;
    for (size_t a = 0; a < recording->accesses.count; a++)
      if (recording->accesses.items[a].buffer == input->buffer) recording->accesses.items[a].buffer = kept;
    for (size_t r = 0; r < e->count; r++)
      if (e->buffers[r] == input->buffer) e->buffers[r] = kept;
  }
}

static void mark_buffers(const ending *e, size_t leaving) {
  const mf_trace *trace = &e->function->trace;
  mf_virtual_buffer *buffers = trace->recording.buffers.items;
  for (size_t r = 0; r < e->count; r++) {
    *e->destinations[r] = e->buffers[r];
    if (e->buffers[r] != MF_NOWHERE)
      *(r < leaving ? &buffers[e->buffers[r]].is_result : &buffers[e->buffers[r]].is_lasting) = true;
  }
  for (size_t i = 0; i < trace->inputs.count; i++)
    buffers[trace->inputs.items[i].buffer].is_spare = trace->inputs.items[i].is_written;
}

/* A rehearsal at the variables' upper bounds takes the memory that later calls will need, and warms the
 * back end up. It may fail. */
static void reserve_memory(mf_function *function) {
  mf_trace *trace = &function->trace;
  mf_recording *recording = &trace->recording;
  double *zeros = calloc((size_t)function->number_count + 1, sizeof *zeros);
  mf_arrivals arrivals = {.numbers = zeros};
  bool is_possible = zeros && recording->reserves;
  for (int v = 0; v < recording->symbols.variable_count; v++)
    arrivals.variables[v] = recording->symbols.variables[v].max;
  for (size_t i = 0; i < trace->size_checks.count; i++)
    is_possible &= mf_size_value(recording, trace->size_checks.items[i].margin, arrivals.variables) >= 0;
  if (is_possible) mf_replay_prepare(recording, &arrivals, NULL);
  if (is_possible || recording->symbols.variable_count == 0) mf_replay_warm_up(recording);
  mf_replay_finish(recording);
  free(zeros);
}

static bool record(ending *e, const mf_tensor *const *results, int64_t count) {
  mf_trace *trace = &e->function->trace;
  mf_error *error = e->call.b.error;
  if (!add_results(e, results, count) || !add_writes(e)) return false;
  size_t leaving = e->count;
  add_checks(e);
  if (!mf_record_graph(&trace->recording, e->roots, e->count, e->buffers, error)) return false;
  merge_twin_buffers(e);
  mark_buffers(e, leaving);
  return mf_recording_arrange(&trace->recording, trace->passed != NULL, error) &&
         mf_trace_check_arithmetic(&e->call) && mf_recording_load(&trace->recording, error);
}

static bool end_trace(ending *e, const mf_tensor *const *results, int64_t count) {
  mf_function *function = e->function;
  mf_error *error = e->call.b.error;
  if (count < 0) return mf_fail_integer(error, "count", count, "0 or more");
  if (count > 0 && !mf_check_present(&e->call, results, "results")) return false;
  for (int64_t i = 0; i < count; i++)
    if (!mf_check_present(&e->call, results[i], "result") || !mf_admit(&e->call, results[i]) ||
        !mf_check_context(&e->call, results[i]))
      return false;
  size_t ends = function->trace.inputs.count + (size_t)count + 1,
         most = ends + 2 * function->trace.data_checks.count;
  function->tensors = calloc(ends, sizeof(mf_tensor *));
  function->nodes = calloc(ends, sizeof(mf_node *));
  e->count = 0;
  e->roots = calloc(most, sizeof(mf_node *));
  e->buffers = calloc(most, sizeof *e->buffers);
  e->destinations = calloc(most, sizeof *e->destinations);
  if (!function->tensors || !function->nodes || !e->roots || !e->buffers || !e->destinations)
    return mf_fail_host_memory(error, most * sizeof(mf_node *));
  return check_variables(&e->call, function) && MF_LIST_RESERVE(function->results, (size_t)count, error) &&
         record(e, results, count);
}

bool mf_trace_end(mf_function *function, const mf_tensor *const *results, int64_t count, mf_error *error) {
  ending e = {.function = function};
  if (!mf_function_enter(&e.call, "trace_end", function, MF_TRACING, error))
    return mf_call_status(&e.call, false);
  bool done = mf_call_status(&e.call, end_trace(&e, results, count));
  free(e.roots);
  free(e.buffers);
  free(e.destinations);
  mf_function_stop_tracing(function);
  if (!done) return false;
  reserve_memory(function);
  function->state = MF_READY;
  return true;
}

int64_t mf_function_result_count(const mf_function *function) {
  return function ? (int64_t)function->results.count : 0;
}
