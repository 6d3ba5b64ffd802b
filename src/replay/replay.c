/* One call's preparation: memory for the stores, and the words that change. */
#include <string.h>

#include "core/integers.h"
#include "core/poison.h"
#include "replay/recording.h"

bool mf_recording_load(mf_recording *recording, mf_error *error) {
  for (size_t c = 0; c < recording->commands.count; c++) {
    mf_program *program = recording->commands.items[c].program;
    if (program && !mf_program_load(recording->context, program, NULL, error)) return false;
  }
  recording->loaded_for = recording->context->jit;
  return true;
}

static void *arguments_of(const mf_recording *recording, const mf_command *command) {
  return recording->words.items + command->first_word;
}

static bool job_is_empty(const mf_job *job) {
  bool is_empty = mf_array_is_empty(&job->output);
  for (int i = 0; i < job->input_count; i++) is_empty |= mf_array_is_empty(&job->inputs[i]);
  return is_empty;
}

/* A result's block may be kept for long, so it is not taken at the bound, but in one of a few sizes. */
static int64_t rounded_up(int64_t bytes, int64_t most) {
  return bytes < 2 ? bytes : mf_smaller(INT64_C(1) << (64 - __builtin_clzll((uint64_t)bytes - 1)), most);
}

/* All that depends on the variables alone. */
static void resize(mf_recording *recording, const int64_t *variables) {
  memcpy(recording->sized_for, variables, sizeof recording->sized_for);
  recording->is_sized = true;
  for (size_t i = 0; i < recording->fills.count; i++) {
    const mf_value_word *fill = &recording->fills.items[i];
    if (fill->source == MF_FROM_SIZE)
      recording->words.items[fill->word] = (uint64_t)mf_size_value(recording, fill->which, variables);
  }
  for (size_t s = 0; s < recording->stores.count; s++) {
    mf_store *store = &recording->stores.items[s];
    store->bytes = recording->reserves && store->storage == MF_WORKING ? store->most_bytes : 0;
  }
  for (int32_t id = 0; (size_t)id < recording->buffers.count; id++) {
    mf_store *store = mf_store_of(recording, id);
    if (store->bytes == store->most_bytes) continue;
    int64_t bytes = mf_size_value(recording, recording->buffers.items[id].bytes, variables);
    store->bytes =
        mf_larger(store->bytes, recording->reserves ? rounded_up(bytes, store->most_bytes) : bytes);
  }
}

/* Each call asks, since a routine's needs follow the number of threads too. */
static size_t workspace_bytes(const mf_recording *recording) {
  size_t most = 0;
  for (size_t c = 0; c < recording->commands.count; c++) {
    const mf_command *command = &recording->commands.items[c];
    const mf_job *job = arguments_of(recording, command);
    if (command->kind != MF_COMMAND_ROUTINE || job_is_empty(job)) continue;
    size_t bytes = recording->context->backend->routines[job->kind]->workspace_bytes(recording->context, job);
    if (bytes > most) most = bytes;
  }
  return most;
}

/* A block that is outgrown doubles, within `most`, so that a rising variable seldom allocates. */
static bool provide(mf_context *context, mf_block **block, int64_t bytes, int64_t most, mf_error *error) {
  int64_t capacity = *block ? (int64_t)(*block)->capacity : 0;
  if (bytes > capacity) {
    mf_block_release(context, *block);
    int64_t doubled = mf_smaller(2 * capacity, most);
    *block = doubled > bytes ? mf_block_acquire(context, (size_t)doubled, NULL) : NULL;
    if (!*block) *block = mf_block_acquire(context, (size_t)bytes, error);
    if (!*block) return false;
  }
  mf_block_expose(context, *block, (size_t)bytes);
  return true;
}

/* A tensor that is written whole has by now given up the block of two calls ago. Taking that very one makes
 * the addresses repeat, which spares a graph its updates. */
static void retake_fresh_blocks(mf_recording *recording) {
  for (size_t s = 0; s < recording->stores.count; s++) {
    mf_store *store = &recording->stores.items[s];
    if (store->earlier[1] && store->bytes > 0)
      store->block = mf_pool_take_again(recording->context, store->earlier[1], (size_t)store->bytes);
  }
}

static bool take_memory(mf_recording *recording, mf_error *error) {
  if (recording->graph) retake_fresh_blocks(recording);
  for (size_t s = 0; s < recording->stores.count; s++) {
    mf_store *store = &recording->stores.items[s];
    if (store->storage <= MF_FRESH &&
        !provide(recording->context, &store->block, store->bytes, store->most_bytes, error))
      return false;
  }
  return provide(recording->context, &recording->workspace, (int64_t)workspace_bytes(recording), INT64_MAX,
                 error);
}

/* For a buffer that is empty, or absent from a rehearsal. Routines add offsets to it, which NULL would not
 * allow. */
enum { UNUSED_ADDRESS = 4096 };

static void fill_words(const mf_recording *recording, const mf_arrivals *arrivals) {
  uint64_t *words = recording->words.items;
  for (size_t i = 0; i < recording->accesses.count; i++) {
    const mf_address_word *access = &recording->accesses.items[i];
    const mf_block *block = mf_store_of(recording, access->buffer)->block;
    int64_t offset = mf_size_value(recording, access->offset, arrivals->variables);
    words[access->word] = block ? (uintptr_t)block->data + (uint64_t)offset : UNUSED_ADDRESS;
  }
  for (size_t i = 0; i < recording->fills.count; i++) {
    const mf_value_word *fill = &recording->fills.items[i];
    if (fill->source == MF_FROM_NUMBER)
      memcpy(&words[fill->word], &arrivals->numbers[fill->which], sizeof(double));
    if (fill->source == MF_FROM_SEED) words[fill->word] = arrivals->seed;
    if (fill->source == MF_FROM_DRAWS) words[fill->word] = arrivals->draws + (uint64_t)fill->which;
  }
}

static bool finish_arguments(mf_recording *recording, mf_error *error) {
  for (size_t c = 0; c < recording->commands.count; c++) {
    const mf_command *command = &recording->commands.items[c];
    const mf_custom_command *custom = &command->custom;
    if (command->kind == MF_COMMAND_ROUTINE)
      ((mf_job *)arguments_of(recording, command))->workspace =
          recording->workspace ? recording->workspace->data : NULL;
    if (!custom->functions ||
        custom->functions->check(recording->context, custom->object, arguments_of(recording, command), error))
      continue;
    recording->blamed = custom->functions->op;
    return false;
  }
  return true;
}

bool mf_replay_prepare(mf_recording *recording, const mf_arrivals *arrivals, mf_error *error) {
  recording->blamed = NULL;
  if (recording->loaded_for != recording->context->jit && !mf_recording_load(recording, error)) return false;
  if (!recording->is_sized ||
      memcmp(recording->sized_for, arrivals->variables, sizeof recording->sized_for) != 0)
    resize(recording, arrivals->variables);
  if (!take_memory(recording, error)) return false;
  fill_words(recording, arrivals);
  return finish_arguments(recording, error);
}

static void release_stores(mf_recording *recording, mf_storage storage) {
  for (size_t s = 0; s < recording->stores.count; s++) {
    mf_store *store = &recording->stores.items[s];
    if (store->storage != storage) continue;
    if (storage == MF_FRESH) {
      store->earlier[1] = store->earlier[0];
      store->earlier[0] = store->block ? store->block->data : NULL;
    }
    mf_block_release(recording->context, store->block);
    store->block = NULL;
  }
}

void mf_replay_finish(mf_recording *recording) { release_stores(recording, MF_FRESH); }

void mf_replay_trim(mf_recording *recording) {
  if (recording->graph) recording->context->backend->graphs->drop(recording->context, recording->graph);
  recording->graph = NULL;
  release_stores(recording, MF_WORKING);
  mf_block_release(recording->context, recording->workspace);
  recording->workspace = NULL;
}
