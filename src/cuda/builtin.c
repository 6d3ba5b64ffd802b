#include "cuda/builtin.h"

#include <stdio.h>
#include <string.h>

#include "codegen/preludes.h"
#include "core/text.h"

enum { KEY_BYTES = 640, NAME_BYTES = 64 };

static char *source_of(const mf_builtin *builtin, mf_error *error) {
  mf_text text = {0};
  mf_text_add(&text, "%s#define MF_ENTRY_%s\n%s\n", mf_kernel_text("base.h"), builtin->entry,
              builtin->header);
  char name[NAME_BYTES];
  int length = 0;
  for (const char *rest = builtin->files; sscanf(rest, "%63s%n", name, &length) == 1; rest += length) {
    const mf_embedded_file *file = mf_embedded_find(mf_kernel_files, name);
    mf_text_add(&text, "%s", file ? file->text : "#error a file of kernels/ is missing\n");
  }
  return mf_text_finish(&text, error);
}

static void *program_of(mf_context *context, const mf_builtin *builtin, mf_error *error) {
  mf_gpu *gpu = context->state;
  char key[KEY_BYTES];
  int length = snprintf(key, sizeof key, "%s\n%s\n%s", builtin->entry, builtin->files, builtin->header);
  if (length >= KEY_BYTES) {
    mf_fail_internal(error, "codegen", "a built-in kernel's header is too long");
    return NULL;
  }
  void *program = mf_table_find(&gpu->builtins, key, (size_t)length);
  if (program) return program;
  char *source = source_of(builtin, error);
  program = source ? mf_gpu_load_source(context, source, builtin->entry, error) : NULL;
  free(source);
  if (!program) return NULL;
  context->stats.kernels++;
  if (mf_table_insert(&gpu->builtins, key, (size_t)length, program, error)) return program;
  mf_gpu_unload(context, program);
  return NULL;
}

bool mf_gpu_launch_builtin(mf_context *context, const mf_builtin *builtin, const mf_gpu_grid *grid,
                           const mf_parameter *parameters, mf_error *error) {
  if (!mf_gpu_enter(context, error)) return false;
  void *program = program_of(context, builtin, error);
  bool queued = program && mf_gpu_queue(context, program, grid, parameters, error);
  mf_gpu_leave(context);
  return queued;
}

void mf_gpu_drop_builtins(mf_context *context) {
  mf_gpu *gpu = context->state;
  for (void *program; (program = mf_table_evict(&gpu->builtins));) mf_gpu_unload(context, program);
}
