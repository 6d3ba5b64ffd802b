/* Building a recording's lists, and freeing them. */
#include "replay/recording.h"

#include <string.h>

#include "core/integers.h"

#define APPEND(recording, list)                                            \
  ((recording)->is_damaged || !MF_LIST_RESERVE((recording)->list, 1, NULL) \
       ? ((recording)->is_damaged = true, NULL)                            \
       : &(recording)->list.items[(recording)->list.count++])

void mf_recording_unload(mf_recording *recording) {
  mf_replay_trim(recording);
  for (size_t i = 0; i < recording->commands.count; i++) {
    const mf_command *command = &recording->commands.items[i];
    if (command->program) mf_program_release(recording->context, command->program);
    if (command->custom.functions) command->custom.functions->release(command->custom.object);
  }
  for (size_t i = 0; i < recording->buffers.count; i++)
    mf_block_release(recording->context, recording->buffers.items[i].block);
  recording->commands.count = recording->buffers.count = recording->stores.count = 0;
}

void mf_recording_free(mf_recording *recording) {
  mf_recording_unload(recording);
  mf_symbols_free(&recording->symbols);
  free(recording->commands.items);
  free(recording->words.items);
  free(recording->accesses.items);
  free(recording->fills.items);
  free(recording->buffers.items);
  free(recording->outlines.items);
  free(recording->stores.items);
}

int32_t mf_record_buffer(mf_recording *recording, mf_storage storage, int64_t bytes) {
  int32_t id = (int32_t)recording->buffers.count;
  mf_virtual_buffer *buffer = APPEND(recording, buffers);
  if (!buffer) return MF_NOWHERE;
  *buffer = (mf_virtual_buffer){.bytes = bytes, .storage = storage, .home = id, .store = MF_NOWHERE};
  return id;
}

int64_t mf_symbolic_bytes(mf_context *context, const mf_node *node) {
  return mf_size_times(context, mf_size_product(context, node->shape, node->ndim),
                       (int64_t)mf_dtype_size(node->dtype));
}

mf_command *mf_record_command(mf_recording *recording, mf_command_kind kind, const void *arguments,
                              size_t bytes) {
  size_t words = (size_t)mf_divide_up((int64_t)bytes, sizeof(uint64_t));
  recording->is_damaged |= !MF_LIST_RESERVE(recording->words, words, NULL);
  mf_command *command = APPEND(recording, commands);
  if (!command) return NULL;
  *command = (mf_command){.kind = kind,
                          .first_word = recording->words.count,
                          .word_count = words,
                          .first_access = recording->accesses.count};
  recording->words.count += words;
  recording->words.items[recording->words.count - 1] = 0;
  memcpy(recording->words.items + command->first_word, arguments, bytes);
  return command;
}

static mf_command *latest(const mf_recording *recording) {
  return &recording->commands.items[recording->commands.count - 1];
}

void mf_record_access(mf_recording *recording, size_t at, int32_t buffer, int64_t offset, bool writes) {
  mf_address_word *access = APPEND(recording, accesses);
  if (!access) return;
  *access = (mf_address_word){latest(recording)->first_word + at / sizeof(uint64_t), buffer, writes, offset};
  latest(recording)->access_count++;
}

void mf_record_fill(mf_recording *recording, size_t at, mf_source source, int64_t which) {
  mf_value_word *fill = APPEND(recording, fills);
  if (fill) *fill = (mf_value_word){latest(recording)->first_word + at / sizeof(uint64_t), source, which};
}

void mf_record_sizes(mf_recording *recording, size_t at, int count) {
  for (int i = 0; i < count && !recording->is_damaged; i++, at += sizeof(uint64_t)) {
    int64_t size = (int64_t)recording->words.items[latest(recording)->first_word + at / sizeof(uint64_t)];
    if (!mf_is_symbolic(size)) continue;
    latest(recording)->is_symbolic = true;
    mf_record_fill(recording, at, MF_FROM_SIZE, size);
  }
}

void mf_record_outline(mf_recording *recording, const mf_outline *outline) {
  mf_outline *kept = APPEND(recording, outlines);
  if (!kept) return;
  *kept = *outline;
  latest(recording)->outline = recording->outlines.count - 1;
}

int32_t mf_record_claim(mf_recording *recording, int32_t source, bool is_own_write) {
  if (recording->is_damaged) return MF_NOWHERE;
  mf_copy_arguments copy = {NULL, NULL, recording->buffers.items[source].bytes};
  int32_t target = mf_record_buffer(recording, MF_WORKING, copy.bytes);
  mf_command *command = mf_record_command(recording, MF_COMMAND_CLAIM, &copy, sizeof copy);
  if (command) command->is_own_write = is_own_write;
  mf_record_access(recording, offsetof(mf_copy_arguments, target), target, 0, true);
  mf_record_access(recording, offsetof(mf_copy_arguments, source), source, 0, false);
  mf_record_sizes(recording, offsetof(mf_copy_arguments, bytes), 1);
  return target;
}
