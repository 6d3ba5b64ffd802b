/* Queueing a prepared replay. */
#include "replay/recording.h"

/* A transform may fail between two passes, of which the first has overwritten its input. */
static bool run(mf_recording *recording, size_t index, mf_error *error) {
  const mf_command *command = &recording->commands.items[index];
  bool done = mf_command_run(recording, command, error);
  recording->commands_run = index + (done || command->kind == MF_COMMAND_TRANSFORM);
  return done;
}

static bool queue_commands(void *work, mf_error *error) {
  mf_recording *recording = work;
  for (size_t c = 0; c < recording->commands.count; c++)
    if (!run(recording, c, error)) return false;
  return true;
}

static bool queue_profiled(mf_recording *recording, mf_error *error) {
  for (size_t c = 0; c < recording->commands.count; c++) {
    const mf_command *command = &recording->commands.items[c];
    mf_profiled step;
    if (!mf_command_describe(recording, command, &step)) continue;
    mf_profile_begin(recording->context);
    bool done = run(recording, c, error);
    mf_profile_end(recording->context, done ? &step : NULL);
    if (!done) return false;
  }
  return true;
}

static mf_sequence sequence_of(mf_recording *recording) {
  uint64_t addresses = 1;
  for (size_t s = 0; s < recording->stores.count; s++) {
    const mf_block *block = recording->stores.items[s].block;
    addresses = addresses * 1000003 + (block ? (uintptr_t)block->data : 0);
  }
  return (mf_sequence){queue_commands, recording, addresses,
                       recording->reserves && recording->symbols.variable_count > 0};
}

void mf_replay_warm_up(mf_recording *recording) {
  mf_context *context = recording->context;
  if (!context->backend->graphs || context->profiler) return;
  mf_sequence sequence = sequence_of(recording);
  context->backend->graphs->warm_up(context, &recording->graph, &sequence);
}

/* A profile times each command, so it needs them queued apart. */
static bool queue(mf_recording *recording, mf_error *error) {
  mf_context *context = recording->context;
  if (context->profiler) return queue_profiled(recording, error);
  if (context->backend->graphs) {
    mf_sequence sequence = sequence_of(recording);
    mf_graph_outcome outcome = context->backend->graphs->launch(context, &recording->graph, &sequence, error);
    recording->commands_run = outcome == MF_GRAPH_LAUNCHED ? recording->commands.count : 0;
    if (outcome != MF_GRAPH_DECLINED) return outcome == MF_GRAPH_LAUNCHED;
  }
  return queue_commands(recording, error);
}

static bool use_buffers(const mf_recording *recording, mf_error *error) {
  for (size_t c = 0; c < recording->commands.count; c++) {
    const mf_custom_command *custom = &recording->commands.items[c].custom;
    if (custom->functions && !custom->functions->use_buffers(recording->context, custom->object, error))
      return false;
  }
  return true;
}

/* To the other users of its buffers, the whole replay is one piece of work on the context's own stream. */
bool mf_replay_run(mf_recording *recording, mf_error *error) {
  mf_context *context = recording->context;
  if (!recording->uses_buffers || !context->backend->streams) return queue(recording, error);
  if (!mf_queue_begin(context, &context->queues.own, error)) return false;
  bool queued = use_buffers(recording, error) && queue(recording, error);
  return mf_queue_end(context, false, queued ? error : NULL) && queued;
}

bool mf_replay_has_written(const mf_recording *recording) {
  for (size_t c = 0; c < recording->commands_run; c++) {
    const mf_command *command = &recording->commands.items[c];
    if (command->custom.functions && recording->uses_buffers) return true;
    const mf_address_word *accesses = recording->accesses.items + command->first_access;
    for (size_t i = 0; i < command->access_count; i++)
      if (accesses[i].writes && mf_store_of(recording, accesses[i].buffer)->storage == MF_INPUT) return true;
  }
  return false;
}
