#include "cpu/program.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "codegen/render_c.h"
#include "core/error.h"
#include "core/integers.h"
#include "core/library.h"
#include "core/monitor.h"
#include "cpu/compiler.h"
#include "interpreter/interpreter.h"

enum {
  /* In units of a kernel's cost: less than this is not worth waking a worker for. */
  PIECE_WORK = 1 << 18,
  PIECES_PER_THREAD = 8,
  WORK_BETWEEN_STOPS = 1 << 23, /* a millisecond or two */
  MAP_GRANULE = 1024,
  /* After this many failures in a row, "auto" takes the compiler to be missing or broken. */
  MOST_FAILURES = 3
};

/* In the same units, of which the interpreter loses about 2^34 a second to compiled code: what it takes to
 * interpret an instruction once, to load a kernel from the disk cache, and to compile one. Work is counted
 * and not timed, so that a script compiles the same kernels each time that it runs. */
static const double DISPATCH_WORK = 64, CACHE_WORK = 0x1p22, COMPILE_WORK = 0x1p30;

typedef struct program {
  mf_bytecode *code; /* NULL until it is interpreted */
  void *library;
  mf_c_entry *entry; /* NULL until it is compiled */
  double work;       /* given to the interpreter so far */
  bool was_sought;   /* in the disk cache */
  bool has_failed;
} program;

void *mf_cpu_load(mf_context *context, const mf_kernel *kernel, mf_error *error) {
  (void)context, (void)kernel;
  program *loaded = calloc(1, sizeof *loaded);
  if (!loaded) mf_fail_host_memory(error, sizeof *loaded);
  return loaded;
}

void mf_cpu_unload(mf_context *context, void *loaded) {
  (void)context;
  program *p = loaded;
  if (p->library) mf_shared_close(p->library);
  mf_bytecode_free(p->code);
  free(p);
}

/* ---- When to compile ---- */

static bool compile(mf_context *context, program *p, const mf_kernel *kernel, bool only_cached,
                    mf_error *error) {
  char *source = mf_render_c(kernel, error);
  if (!source) return false;
  void *library =
      only_cached ? mf_cpu_find_compiled(context, source) : mf_cpu_compile(context, source, error);
  free(source);
  if (!library) return false;
  *(void **)&p->entry = dlsym(library, MF_KERNEL_ENTRY);
  if (p->entry) {
    p->library = library;
    return true;
  }
  mf_shared_close(library);
  return MF_FAIL(error, MF_COMPILE_FAILED, "{} did not load: {}", MF_TEXT("kernel", MF_KERNEL_ENTRY),
                 MF_TEXT("log", "the compiler's output has no such function"));
}

static double work_of(const mf_kernel *kernel, const uint64_t *words) {
  double positions = 1;
  for (int axis = 0; axis < kernel->kept_axes + kernel->reduced_axes; axis++)
    positions *= (double)words[axis];
  double lines = positions / (double)mf_larger((int64_t)words[mf_vector_axis(kernel)], 1);
  return positions * (kernel->cost + 1) + lines * kernel->instr_count * DISPATCH_WORK;
}

/* A failure here only costs time. */
static void compile_if_repaid(mf_context *context, program *p, const mf_kernel *kernel) {
  mf_cpu *cpu = context->state;
  if (p->work >= COMPILE_WORK && !p->has_failed && cpu->failed_compiles < MOST_FAILURES) {
    mf_error error = {0};
    p->has_failed = !compile(context, p, kernel, false, &error);
    if (p->has_failed) mf_log(context, MF_LOG_WARNING, "a kernel stays interpreted: %s", error.message);
    cpu->failed_compiles = p->has_failed ? cpu->failed_compiles + 1 : 0;
  } else if (p->work >= CACHE_WORK && !p->was_sought) {
    p->was_sought = true;
    compile(context, p, kernel, true, NULL);
  }
}

static bool runs_compiled(const mf_context *context, const program *p) {
  return p->entry && context->jit != MF_JIT_OFF;
}

bool mf_cpu_prepare(mf_context *context, void *loaded, const mf_kernel *kernel, const uint64_t *words,
                    mf_error *error) {
  program *p = loaded;
  if (!p->entry && context->jit == MF_JIT_WAIT) return compile(context, p, kernel, false, error);
  if (!p->entry && context->jit == MF_JIT_AUTO) {
    p->work += words ? work_of(kernel, words) : COMPILE_WORK;
    compile_if_repaid(context, p, kernel);
  }
  if (runs_compiled(context, p) || p->code) return true;
  p->code = mf_bytecode_of(kernel, mf_fastest_loops(), error);
  return p->code != NULL;
}

/* ---- Launching ---- */

static bool moves_with_first_axis(const mf_kernel *kernel, int id) {
  if (id == MF_NO_VALUE) return false;
  const mf_instr *index = &kernel->instrs[id];
  if (index->kind != MF_IR_MULADD) return index->kind == MF_IR_AXIS && index->immediate == 0;
  return moves_with_first_axis(kernel, index->a) || moves_with_first_axis(kernel, index->c);
}

/* Repeated indices must land in order, so threads can share only a first axis that is not the one scattered
 * along. Gives the tasks that must stay together. */
static int64_t scatter_granule(const mf_kernel *kernel, const uint64_t *words, int64_t count) {
  for (const mf_instr *instr = kernel->instrs; instr < kernel->instrs + kernel->instr_count; instr++)
    if (instr->kind == MF_IR_STORE && !moves_with_first_axis(kernel, instr->b)) return count;
  return kernel->form == MF_FORM_MAP ? count / (int64_t)words[0] : count;
}

static bool run_tasks(mf_context *context, mf_c_entry *entry, void *argument, const mf_kernel *kernel,
                      const uint64_t *words, const mf_c_tasks *tasks, mf_error *error) {
  int64_t grain = mf_larger(1, PIECE_WORK / (kernel->cost + 1) / mf_larger(tasks->positions, 1));
  if (tasks->count < 2 * grain || (context->threads == 1 && !context->stop)) {
    entry(argument, 0, tasks->count);
    return true;
  }
  int64_t even = tasks->count / context->threads / PIECES_PER_THREAD;
  int64_t brief = WORK_BETWEEN_STOPS / (kernel->cost + 1) / mf_larger(tasks->positions, 1);
  grain = mf_larger(grain, context->stop ? mf_smaller(even, brief) : even);
  int64_t granule = kernel->form == MF_FORM_MAP ? MAP_GRANULE : 1;
  if (kernel->scatters) granule = scatter_granule(kernel, words, tasks->count);
  grain = mf_divide_up(grain, granule) * granule;
  return mf_cpu_share(context, entry, argument, tasks->count, grain, error);
}

static bool launch(mf_context *context, mf_c_entry *entry, void *argument, const mf_kernel *kernel,
                   uint64_t *words, mf_error *error) {
  mf_c_tasks tasks;
  mf_c_divide_work(kernel, words, &tasks);
  mf_block *partials = tasks.partial_bytes ? mf_block_acquire(context, tasks.partial_bytes, error) : NULL;
  if (tasks.partial_bytes && !partials) return false;
  uint64_t *launch_words = words + kernel->word_count;
  launch_words[MF_WORD_PARTIALS] = partials ? (uintptr_t)partials->data : 0;
  launch_words[MF_WORD_CHUNKS] = (uint64_t)tasks.chunks;
  launch_words[MF_WORD_FINISHING] = false;
  context->stats.launches++;
  bool done = run_tasks(context, entry, argument, kernel, words, &tasks, error);
  if (done && partials) {
    launch_words[MF_WORD_FINISHING] = true;
    entry(argument, 0, tasks.count / tasks.chunks);
  }
  mf_block_release(context, partials);
  return done;
}

bool mf_cpu_launch(mf_context *context, void *loaded, const mf_kernel *kernel, uint64_t *words,
                   mf_error *error) {
  program *p = loaded;
  if (runs_compiled(context, p)) return launch(context, p->entry, words, kernel, words, error);
  mf_interpretation interpretation = {p->code, words, 0};
  bool done = launch(context, mf_interpret, &interpretation, kernel, words, error);
  p->work += (double)interpretation.breaks * kernel->instr_count * DISPATCH_WORK;
  return done;
}
