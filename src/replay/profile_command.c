/* A recording's commands in a profile, named as the same steps are outside a compiled function. */
#include "core/profile_names.h"
#include "replay/recording.h"
#include "schedule/profile_step.h"

static int64_t bytes_of(const mf_recording *recording, const mf_address_word *access) {
  return mf_size_value(recording, recording->buffers.items[access->buffer].bytes, recording->sized_for);
}

static bool describe_kernel(const mf_recording *recording, const mf_command *command, mf_profiled *step) {
  const mf_kernel *kernel = command->program->kernel;
  const uint64_t *words = recording->words.items + command->first_word;
  if (mf_extent_product(words, 0, kernel->kept_axes) == 0) return false;
  mf_outline outline = recording->outlines.items[command->outline];
  for (int d = 0; d < outline.ndim; d++)
    outline.shape[d] = mf_size_value(recording, outline.shape[d], recording->sized_for);
  mf_name_kernel(step, command->program, words, &outline);
  for (size_t i = 0; i < command->access_count; i++) {
    const mf_address_word *access = &recording->accesses.items[command->first_access + i];
    *(access->writes ? &step->bytes_written : &step->bytes_read) += mf_bytes_touched(
        kernel, words, (int)(access->word - command->first_word), bytes_of(recording, access));
  }
  return true;
}

static bool describe_custom(const mf_recording *recording, const mf_command *command, mf_profiled *step) {
  const mf_custom_command *custom = &command->custom;
  if (!custom->functions->describe(custom->object, recording->words.items + command->first_word, step))
    return false;
  for (size_t i = 0; i < command->access_count; i++) {
    const mf_address_word *access = &recording->accesses.items[command->first_access + i];
    *(access->writes ? &step->bytes_written : &step->bytes_read) += bytes_of(recording, access);
  }
  return true;
}

bool mf_command_describe(const mf_recording *recording, const mf_command *command, mf_profiled *step) {
  const void *arguments = recording->words.items + command->first_word;
  switch (command->kind) {
  case MF_COMMAND_KERNEL: return describe_kernel(recording, command, step);
  case MF_COMMAND_CUSTOM: return describe_custom(recording, command, step);
  case MF_COMMAND_CLAIM: {
    int64_t bytes = ((const mf_copy_arguments *)arguments)->bytes;
    *step = (mf_profiled){"memory copy", NULL, bytes, bytes};
    break;
  }
  case MF_COMMAND_GEMM: mf_profiled_gemm(step, &((const mf_gemm_arguments *)arguments)->gemm); break;
  case MF_COMMAND_TRANSFORM:
    mf_profiled_transform(step, &((const mf_transform_arguments *)arguments)->transform);
    break;
  default: mf_profiled_job(step, arguments); break;
  }
  return step->bytes_written > 0;
}
