/* Custom kernels on the CPU. Nothing is known of what a body costs, so a launch starts on the calling thread
 * and watches the clock: what is left after a few microseconds goes to the workers. */
#include <dlfcn.h>
#include <stdlib.h>

#include "core/error.h"
#include "core/integers.h"
#include "core/library.h"
#include "cpu/compiler.h"

enum { GROWTH = 8, PIECES_PER_THREAD = 32, VECTOR_GRANULE = 64 };
static const double SOLO_SECONDS = 10e-6, HEAVY_SECONDS = 200e-6;

typedef struct program {
  void *library;
  mf_custom_entry *entry;
  bool is_heavy; /* in its last launch, a single i was worth a thread */
} program;

typedef struct range {
  mf_custom_entry *entry;
  const mf_custom_job *job;
  bool is_aliased;
  int64_t first;
} range;

static void unload(mf_context *context, void *loaded) {
  (void)context;
  program *kernel = loaded;
  if (kernel->library) mf_shared_close(kernel->library);
  free(kernel);
}

static void *load(mf_context *context, const mf_custom_source *source, mf_error *error) {
  program *kernel = calloc(1, sizeof *kernel);
  if (!kernel) {
    mf_fail_host_memory(error, sizeof *kernel);
    return NULL;
  }
  kernel->library = mf_cpu_compile_custom(context, source->text, error);
  if (kernel->library) {
    *(void **)&kernel->entry = dlsym(kernel->library, source->entry);
    if (kernel->entry) return kernel;
    (void)MF_FAIL(error, MF_COMPILE_FAILED, "{} did not load: {}", MF_TEXT("kernel", source->name),
                  MF_TEXT("log", "the compiler's output has no such function"));
  }
  unload(context, kernel);
  return NULL;
}

/* Arguments are whole blocks, so two overlap only if they are the same. */
static bool is_aliased(const mf_custom_job *job) {
  const mf_custom_layout *layout = job->layout;
  for (int i = 0; i < layout->count; i++) {
    for (int other = 0; (layout->written >> i & 1) && other < layout->count; other++)
      if (other != i && (layout->pointers >> other & 1) &&
          job->words[layout->first_word[other]] == job->words[layout->first_word[i]])
        return true;
  }
  return false;
}

static void run(void *argument, int64_t begin, int64_t end) {
  const range *rest = argument;
  rest->entry(rest->job->words, rest->job->n, rest->is_aliased, rest->first + begin, rest->first + end);
}

static void share_rest(mf_context *context, range *rest) {
  mf_cpu *cpu = context->state;
  int64_t count = rest->job->n - rest->first;
  int64_t grain = mf_larger(count / context->threads / PIECES_PER_THREAD, rest->first / GROWTH);
  if (grain > VECTOR_GRANULE) grain -= grain % VECTOR_GRANULE;
  /* Part of it has run, so it must finish even if no thread will start. */
  if (mf_workers_run(&cpu->workers, context->threads, run, rest, count, grain, NULL)) return;
  mf_log(context, MF_LOG_WARNING, "no worker thread would start, so a custom kernel runs on the caller's");
  run(rest, 0, count);
}

static bool launch(mf_context *context, void *loaded, const mf_custom_job *job, mf_error *error) {
  (void)error;
  program *kernel = loaded;
  range rest = {kernel->entry, job, is_aliased(job), 0};
  context->stats.launches++;
  if (context->threads == 1) {
    run(&rest, 0, job->n);
    return true;
  }
  double start = mf_clock(), seconds = 0;
  while (!kernel->is_heavy && rest.first < job->n && seconds < SOLO_SECONDS) {
    int64_t end = rest.first > job->n / GROWTH ? job->n : mf_larger(1, rest.first * GROWTH);
    run(&rest, 0, end - rest.first);
    rest.first = end;
    seconds = mf_clock() - start;
  }
  if (rest.first < job->n) {
    share_rest(context, &rest);
    seconds = mf_clock() - start;
  }
  kernel->is_heavy = seconds * (double)mf_smaller(context->threads, job->n) > HEAVY_SECONDS * (double)job->n;
  return true;
}

const mf_custom_backend mf_cpu_custom = {load, unload, launch};
