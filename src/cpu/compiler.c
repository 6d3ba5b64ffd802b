#include "cpu/compiler.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/fork.h"
#include "core/library.h"
#include "cpu/compiler_process.h"

static void *open_library(const char *path) { return mf_shared_open(path, RTLD_NOW | RTLD_LOCAL); }

/* Either folder may be mounted without execution, so both are tried. */
static void *compile_and_load(mf_context *context, const mf_compiler *compiler, const mf_cache_entry *entry,
                              const mf_workshop *shop, mf_error *error) {
  context->stats.compiles++;
  double start = mf_clock();
  size_t bytes = 0;
  void *object = mf_run_compiler(compiler, shop, entry->name, &bytes, error);
  if (!object) return NULL;
  mf_log(context, MF_LOG_INFO, "compiled kernel %s in %.0f ms", entry->name, 1e3 * (mf_clock() - start));
  void *library = mf_cache_keep(context, entry, object, bytes) ? open_library(entry->path) : NULL;
  free(object);
  if (!library) library = open_library(shop->object);
  if (!library)
    (void)MF_FAIL(error, MF_COMPILE_FAILED, "kernel {} did not load: {}", MF_TEXT("kernel", entry->name),
                  MF_TEXT("log", mf_shared_failure()));
  return library;
}

static void *build(mf_context *context, const mf_compiler *compiler, const mf_cache_entry *entry,
                   const char *source, mf_error *error) {
  mf_workshop shop;
  if (!mf_workshop_open(&shop, context->cache_dir, entry->name, source, error)) return NULL;
  if (context->stats.compiles == 0) mf_remove_abandoned_workshops(&shop);
  void *library = compile_and_load(context, compiler, entry, &shop, error);
  mf_workshop_close(&shop);
  return library;
}

static bool find_compiler(mf_cpu *cpu, mf_error *error) {
  if (!mf_check_fork(error)) return false;
  if (cpu->compiler) return true;
  cpu->compiler = malloc(sizeof *cpu->compiler);
  if (!cpu->compiler) return mf_fail_host_memory(error, sizeof *cpu->compiler);
  if (mf_find_compiler(cpu->compiler)) return true;
  free(cpu->compiler);
  cpu->compiler = NULL;
  return MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} cannot compile kernels: {}", MF_TEXT("device", "cpu"),
                 MF_TEXT("reason", "no C compiler was found; install gcc or clang, or set MOONFUSE_CC"));
}

static void *open_cached(const mf_context *context, const mf_cache_entry *entry) {
  size_t bytes;
  void *intact = mf_cache_fetch(context, entry, &bytes);
  void *library = intact ? open_library(entry->path) : NULL;
  free(intact);
  return library;
}

static void *find_or_build(mf_context *context, const mf_compiler *compiler, const char *source,
                           mf_error *error) {
  mf_cache_entry entry;
  mf_cache_locate(&entry, context->cache_dir, compiler->identity, source);
  void *library = open_cached(context, &entry);
  return library ? library : build(context, compiler, &entry, source, error);
}

void *mf_cpu_find_compiled(mf_context *context, const char *source) {
  mf_cpu *cpu = context->state;
  if (!find_compiler(cpu, NULL)) return NULL;
  mf_cache_entry entry;
  mf_cache_locate(&entry, context->cache_dir, cpu->compiler->identity, source);
  return open_cached(context, &entry);
}

void *mf_cpu_compile(mf_context *context, const char *source, mf_error *error) {
  mf_cpu *cpu = context->state;
  return find_compiler(cpu, error) ? find_or_build(context, cpu->compiler, source, error) : NULL;
}

void *mf_cpu_compile_custom(mf_context *context, const char *source, mf_error *error) {
  mf_cpu *cpu = context->state;
  if (!find_compiler(cpu, error)) return NULL;
  mf_compiler compiler = *cpu->compiler;
  mf_add_custom_options(&compiler);
  return find_or_build(context, &compiler, source, error);
}
