#include "custom/program.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/table.h"

enum { MAX_PROGRAMS = 256 };

struct mf_custom_cache {
  mf_table programs; /* by digest and form */
  mf_attachment attachment;
};

static void unload(mf_context *context, mf_attachment *attachment) {
  mf_custom_program *program = MF_OWNER(attachment, mf_custom_program, attachment);
  context->backend->custom->unload(context, program->loaded);
  program->loaded = NULL;
}

void mf_custom_program_release(mf_context *context, mf_custom_program *program) {
  if (!program || --program->references > 0) return;
  mf_detach(context, &program->attachment);
  free(program);
}

static void *compile(mf_context *context, const mf_custom_kernel *kernel, bool is_raw, mf_error *error) {
  char entry[MF_ENTRY_BYTES], *text = mf_render_custom(kernel, context->backend->target, is_raw, error);
  if (!text) return NULL;
  mf_name_custom_entry(kernel, entry);
  mf_custom_source source = {kernel->name, text, is_raw ? kernel->name : entry, is_raw};
  mf_error failure;
  void *loaded = context->backend->custom->load(context, &source, &failure);
  free(text);
  if (loaded) return loaded;
  if (failure.code == MF_COMPILE_FAILED)
    mf_fail_custom_compile(kernel, is_raw, failure.strings + mf_error_field(&failure, "log")->integer, error);
  else if (error)
    *error = failure;
  return NULL;
}

static mf_custom_program *create(mf_context *context, const mf_custom_kernel *kernel, bool is_raw,
                                 mf_error *error) {
  mf_custom_program *program = malloc(sizeof *program);
  void *loaded = program ? compile(context, kernel, is_raw, error) : NULL;
  if (!loaded) {
    if (!program) mf_fail_host_memory(error, sizeof *program);
    free(program);
    return NULL;
  }
  *program = (mf_custom_program){
      .layout = kernel->signature.layout, .is_raw = is_raw, .references = 1, .loaded = loaded};
  memcpy(program->name, kernel->name, sizeof program->name);
  mf_attach(context, &program->attachment, unload);
  context->stats.kernels++;
  return program;
}

static void drop_cache(mf_context *context, mf_attachment *attachment) {
  struct mf_custom_cache *cache = MF_OWNER(attachment, struct mf_custom_cache, attachment);
  for (mf_custom_program *program; (program = mf_table_evict(&cache->programs));)
    mf_custom_program_release(context, program);
  free(cache);
  context->custom_cache = NULL;
}

static mf_table *cached_programs(mf_context *context, mf_error *error) {
  if (!context->custom_cache) {
    context->custom_cache = calloc(1, sizeof *context->custom_cache);
    if (!context->custom_cache) {
      mf_fail_host_memory(error, sizeof *context->custom_cache);
      return NULL;
    }
    mf_attach(context, &context->custom_cache->attachment, drop_cache);
  }
  return &context->custom_cache->programs;
}

mf_custom_program *mf_custom_program_for(mf_context *context, const mf_custom_kernel *kernel, bool is_raw,
                                         mf_error *error) {
  mf_table *programs = cached_programs(context, error);
  if (!programs) return NULL;
  char key[MF_DIGEST_BYTES + 1] = {(char)is_raw};
  memcpy(key + 1, kernel->digest, MF_DIGEST_BYTES);
  mf_custom_program *program = mf_table_find(programs, key, sizeof key);
  if (program) return program;
  program = create(context, kernel, is_raw, error);
  if (!program) return NULL;
  if (programs->count == MAX_PROGRAMS) mf_custom_program_release(context, mf_table_evict(programs));
  if (mf_table_insert(programs, key, sizeof key, program, error)) return program;
  mf_custom_program_release(context, program);
  return NULL;
}

bool mf_custom_queue(mf_context *context, const mf_custom_program *program, int64_t n,
                     const mf_geometry *geometry, uint64_t *words, mf_error *error) {
  mf_custom_job job = {&program->layout, words, n, program->is_raw ? geometry : NULL};
  return context->backend->custom->launch(context, program->loaded, &job, error);
}
