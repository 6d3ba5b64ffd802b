/* A launch as a command of a compiled function. */
#include <stdio.h>

#include "custom/formula.h"
#include "custom/launch.h"
#include "explicit/objects.h"
#include "ops/trace.h"

/* The command's arguments. Only as many `terms` are recorded as there are. */
typedef struct launch_words {
  void *effects;
  int64_t n;
  mf_geometry geometry;
  uint64_t parameters[MF_MAX_CUSTOM_WORDS];
  uint64_t terms[MF_MAX_SCALAR_TERMS];
} launch_words;

typedef struct recorded_param {
  mf_param param;
  mf_buffer *buffer; /* a reference, or NULL */
  int term;          /* of a scalar that changes, or MF_NO_TERM */
} recorded_param;

typedef struct recorded_launch {
  mf_context *context;
  mf_custom_program *program; /* a reference */
  bool has_geometry;
  mf_formulas formulas;
  recorded_param params[];
} recorded_launch;

static int param_count(const recorded_launch *launch) { return launch->program->layout.count; }

/* ---- At each call ---- */

static bool check_extent(mf_call *call, const recorded_launch *launch, launch_words *words) {
  if (!launch->has_geometry)
    return words->n >= 0 || MF_REFUSE(call, MF_INVALID_LAUNCH, "{}, not {}",
                                      MF_TEXT("reason", "n must be at least 0"), MF_INT(NULL, words->n));
  if (!mf_check_geometry(call, &words->geometry, 0)) return false;
  if (!launch->program->is_raw) return mf_count_threads(call, &words->geometry, &words->n);
  const int64_t *grid = words->geometry.grid;
  words->n = grid[0] > 0 && grid[1] > 0 && grid[2] > 0;
  return true;
}

static bool check(mf_context *context, void *object, uint64_t *arguments, mf_error *error) {
  const recorded_launch *launch = object;
  launch_words *words = (launch_words *)arguments;
  mf_call call = {.b = {.context = context, .error = error}};
  if (!check_extent(&call, launch, words)) return false;
  double values[MF_MAX_SCALAR_TERMS];
  mf_formulas_compute(&launch->formulas, words->terms, values);
  for (int i = 0; i < param_count(launch); i++) {
    const recorded_param *each = &launch->params[i];
    uint64_t *word = words->parameters + launch->program->layout.first_word[i];
    if (each->buffer && !each->buffer->block)
      return MF_REFUSE(&call, MF_USE_AFTER_FREE, "the buffer that was given for {} has been freed",
                       MF_TEXT(NULL, each->param.name));
    if (each->term != MF_NO_TERM &&
        !mf_store_scalar(&call, &each->param, mf_element_of(values[each->term]), word))
      return false;
  }
  return true;
}

static bool use_buffers(mf_context *context, void *object, mf_error *error) {
  const recorded_launch *launch = object;
  mf_work work = {.call = &(mf_call){.b = {.context = context, .error = error}}};
  for (int i = 0; i < param_count(launch); i++) {
    const recorded_param *each = &launch->params[i];
    if (each->buffer &&
        !mf_work_use(&work, each->buffer, each->param.is_written ? MF_READ_WRITE : MF_READ_ONLY))
      return false;
  }
  return true;
}

static bool run(mf_context *context, void *object, uint64_t *arguments, mf_error *error) {
  const recorded_launch *launch = object;
  launch_words *words = (launch_words *)arguments;
  return words->n < 1 ||
         mf_custom_queue(context, launch->program, words->n, &words->geometry, words->parameters, error);
}

static bool describe(void *object, const uint64_t *arguments, mf_profiled *step) {
  const recorded_launch *launch = object;
  *step = (mf_profiled){.identity = launch->program};
  snprintf(step->name, sizeof step->name, "%s", launch->program->name);
  for (int i = 0; i < param_count(launch); i++)
    *(launch->params[i].param.is_written ? &step->bytes_written : &step->bytes_read) +=
        (int64_t)mf_buffer_bytes(launch->params[i].buffer);
  return ((const launch_words *)arguments)->n > 0;
}

static void release(void *object) {
  recorded_launch *launch = object;
  for (int i = 0; i < param_count(launch); i++) mf_buffer_drop(launch->params[i].buffer);
  mf_custom_program_release(launch->context, launch->program);
  free(launch);
}

/* ---- Recording ---- */

static recorded_launch *create(mf_call *call, mf_custom_program *program, const mf_operands *operands) {
  size_t bytes = sizeof(recorded_launch) + (size_t)program->layout.count * sizeof(recorded_param);
  recorded_launch *launch = calloc(1, bytes);
  if (!launch) {
    mf_fail_host_memory(call->b.error, bytes);
    return NULL;
  }
  launch->context = call->b.context;
  launch->program = program;
  program->references++;
  for (int i = 0; i < program->layout.count; i++) {
    mf_buffer *buffer = operands->arguments[i].buffer;
    if (buffer) buffer->references++;
    launch->params[i] = (recorded_param){operands->signature->params[i], buffer, MF_NO_TERM};
  }
  return launch;
}

static bool fill_parameters(mf_call *call, recorded_launch *launch, const mf_operands *operands,
                            launch_words *words) {
  mf_formula_draft draft = {.formulas = &launch->formulas, .words = words->terms};
  for (int i = 0; i < param_count(launch); i++) {
    recorded_param *each = &launch->params[i];
    const mf_tensor *x = operands->arguments[i].tensor;
    int first = launch->program->layout.first_word[i];
    if (each->param.is_pointer) {
      words->parameters[first] = (uintptr_t)mf_buffer_data(each->buffer);
    } else if (!x || !x->is_weak) {
      words->parameters[first] = operands->words[first];
      if (each->param.dtype == MF_C128) words->parameters[first + 1] = operands->words[first + 1];
    } else if ((each->term = mf_formula_add(&draft, x->node)) == MF_NO_TERM) {
      return MF_REFUSE(call, MF_UNSUPPORTED, "{} cannot be computed before the launch: {}",
                       MF_TEXT(NULL, each->param.name),
                       MF_TEXT("reason",
                               "scalars may come from at most 256 numbers and arithmetic operations; "
                               "pass this one in a tensor, or as an argument of the function"));
    }
  }
  return true;
}

/* Records the work behind the tensors. Each one that is written becomes a new node, in a buffer that starts
 * with its value. */
static bool find_buffers(mf_call *call, mf_operands *operands, int32_t *buffers) {
  mf_context *context = call->b.context;
  mf_recording *recording = &context->trace->recording;
  int count = operands->signature->layout.count;
  mf_node **nodes = operands->nodes, *roots[MF_MAX_PARAMS];
  int32_t found[MF_MAX_PARAMS];
  size_t root_count = 0;
  if (!mf_find_operand_nodes(call, operands)) return false;
  for (int i = 0; i < count; i++)
    if (nodes[i]) roots[root_count++] = nodes[i];
  if (root_count > 0 && !mf_record_graph(recording, roots, root_count, found, call->b.error)) return false;

  for (int i = 0, root = 0; i < count; i++) {
    buffers[i] = nodes[i] ? found[root++] : MF_NOWHERE;
    if (buffers[i] == MF_NOWHERE || !operands->signature->params[i].is_written) continue;
    int first = mf_first_writer(operands, i);
    buffers[i] = first < i ? buffers[first] : mf_record_claim(recording, buffers[i], false);
    nodes[i] = first < i ? nodes[first]
                         : mf_build(&call->b, MF_NODE_STORED, nodes[i]->dtype, nodes[i]->ndim,
                                    nodes[i]->shape, 0, NULL);
    if (!nodes[i]) return false;
    nodes[i]->trace = context->traces;
    nodes[i]->buffer = buffers[i];
  }
  return true;
}

static void mark_changing_words(mf_trace *trace, const recorded_launch *launch, const launch_words *words,
                                const int32_t *buffers) {
  mf_recording *recording = &trace->recording;
  mf_record_access(recording, offsetof(launch_words, effects), trace->effects, 0, true);
  mf_record_sizes(recording, offsetof(launch_words, n), 1 + sizeof(mf_geometry) / sizeof(int64_t));
  for (int i = 0; i < param_count(launch); i++) {
    size_t at = offsetof(launch_words, parameters) + launch->program->layout.first_word[i] * sizeof(uint64_t);
    if (buffers[i] != MF_NOWHERE)
      mf_record_access(recording, at, buffers[i], 0, launch->params[i].param.is_written);
    recording->uses_buffers |= launch->params[i].buffer != NULL;
  }
  for (int t = 0; t < launch->formulas.count; t++)
    if (launch->formulas.terms[t].source != MF_FIXED)
      mf_record_fill(recording, offsetof(launch_words, terms) + (size_t)t * sizeof(uint64_t),
                     launch->formulas.terms[t].source, (int64_t)words->terms[t]);
}

bool mf_record_launch(mf_call *call, mf_custom_program *program, mf_launch_extent over,
                      mf_operands *operands) {
  mf_trace *trace = call->b.context->trace;
  mf_recording *recording = &trace->recording;
  recorded_launch *launch = create(call, program, operands);
  if (!launch) return false;
  launch_words words = {.n = over.n};
  launch->has_geometry = over.geometry != NULL;
  if (over.geometry) words.geometry = *over.geometry;
  int32_t buffers[MF_MAX_PARAMS] = {0};
  if (!fill_parameters(call, launch, operands, &words) || !find_buffers(call, operands, buffers)) {
    release(launch);
    return false;
  }
  if (trace->effects == MF_NOWHERE) trace->effects = mf_record_buffer(recording, MF_WORKING, 0);
  size_t bytes = offsetof(launch_words, terms) + (size_t)launch->formulas.count * sizeof(uint64_t);
  mf_command *command = mf_record_command(recording, MF_COMMAND_CUSTOM, &words, bytes);
  if (command) {
    static const mf_custom_functions functions = {"launch", check, use_buffers, run, describe, release};
    command->custom = (mf_custom_command){&functions, launch};
    mark_changing_words(trace, launch, &words, buffers);
  } else {
    release(launch);
  }
  return recording->is_damaged ? mf_fail_host_memory(call->b.error, bytes)
                               : mf_commit_operands(call, operands);
}
