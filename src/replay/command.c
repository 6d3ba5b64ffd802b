/* Running one command. A symbolic size may be 0, which no back end expects. */
#include <string.h>

#include "replay/recording.h"

static bool has_zero(const uint64_t *extents, int count) {
  for (int axis = 0; axis < count; axis++)
    if (extents[axis] == 0) return true;
  return false;
}

/* A kernel divides by each reduced extent but the first, so the emptiness is moved there. */
static bool reduce_nothing(mf_context *context, const mf_program *program, const uint64_t *words,
                           mf_error *error) {
  const mf_kernel *kernel = program->kernel;
  uint64_t changed[MF_MAX_WORDS + MF_LAUNCH_WORDS];
  memcpy(changed, words, (size_t)kernel->word_count * sizeof *words);
  for (int axis = 0; axis < kernel->reduced_axes; axis++) changed[kernel->kept_axes + axis] = axis > 0;
  return context->backend->launch(context, program->loaded, kernel, changed, error);
}

static bool run_kernel(mf_context *context, const mf_command *command, uint64_t *words, mf_error *error) {
  const mf_kernel *kernel = command->program->kernel;
  if (command->is_symbolic && has_zero(words, kernel->kept_axes)) return true;
  if (command->is_symbolic && has_zero(words + kernel->kept_axes, kernel->reduced_axes))
    return reduce_nothing(context, command->program, words, error);
  return context->backend->launch(context, command->program->loaded, kernel, words, error);
}

static bool run_copy(mf_context *context, const mf_copy_arguments *copy, mf_error *error) {
  return copy->bytes == 0 ||
         context->backend->copy(context, copy->target, copy->source, (size_t)copy->bytes, error);
}

static bool run_gemm(mf_context *context, const mf_gemm_arguments *product, mf_error *error) {
  const mf_gemm *gemm = &product->gemm;
  size_t bytes = (size_t)(gemm->batch * gemm->m * gemm->n) * mf_dtype_size(gemm->dtype);
  if (bytes == 0) return true;
  if (gemm->k == 0) return context->backend->clear(context, product->c, bytes, error);
  return context->backend->gemm(context, gemm, product->a, product->b, product->c, error);
}

static bool run_transform(mf_context *context, const mf_transform_arguments *call, mf_error *error) {
  return call->transform.batch == 0 ||
         context->backend->transform(context, &call->transform, call->input, call->output, error);
}

/* A result that comes from an empty input is a sum of nothing. */
static bool run_routine(mf_context *context, const mf_job *job, mf_error *error) {
  const mf_array *output = &job->output;
  if (mf_array_is_empty(output)) return true;
  for (int i = 0; i < job->input_count; i++) {
    if (!mf_array_is_empty(&job->inputs[i])) continue;
    size_t count = (size_t)mf_size_product(NULL, output->shape, output->ndim);
    return context->backend->clear(context, output->data, count * mf_dtype_size(output->dtype), error);
  }
  return context->backend->routines[job->kind]->run(context, job, error);
}

bool mf_command_run(mf_recording *recording, const mf_command *command, mf_error *error) {
  mf_context *context = recording->context;
  void *arguments = recording->words.items + command->first_word;
  switch (command->kind) {
  case MF_COMMAND_KERNEL: return run_kernel(context, command, arguments, error);
  case MF_COMMAND_CLAIM: return run_copy(context, arguments, error);
  case MF_COMMAND_GEMM: return run_gemm(context, arguments, error);
  case MF_COMMAND_TRANSFORM: return run_transform(context, arguments, error);
  case MF_COMMAND_ROUTINE: return run_routine(context, arguments, error);
  default: return command->custom.functions->run(context, command->custom.object, arguments, error);
  }
}
