/* The CPU back end's table: host memory, and kernels run on the workers. */
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "codegen/render_c.h"
#include "core/error.h"
#include "core/integers.h"
#include "cpu/attention.h"
#include "cpu/compiler.h"
#include "cpu/order.h"
#include "cpu/toolchain.h"

enum {
  CACHE_LINE = 64,
  HUGE_PAGE = 2 << 20,
  LAZILY_CLEARED = 16 << 20,
  STAGGER_BYTES = 64 << 10,
  STAGGER_STEP = 73 * CACHE_LINE,
  /* In units of a kernel's cost: less than this is not worth waking a worker for. */
  PIECE_WORK = 1 << 18,
  PIECES_PER_THREAD = 8,
  MAP_GRANULE = 1024
};

typedef struct program {
  void *library;
  mf_c_entry *entry;
} program;

static bool open_cpu(mf_context *context, int ordinal, mf_error *error) {
  (void)ordinal;
  context->state = calloc(1, sizeof(mf_cpu));
  mf_describe_processor(context->description, sizeof context->description);
  return context->state || mf_fail_host_memory(error, sizeof(mf_cpu));
}

static void close_cpu(mf_context *context) {
  mf_cpu *cpu = context->state;
  mf_cpu_drop_fft_plans(context);
  mf_workers_stop(cpu->workers);
  free(cpu->compiler);
  free(cpu);
}

/* Large blocks are mapped on their own, in huge pages: first touching 4 KiB pages costs more than most
 * kernels do. Each starts at another offset, or the same element of every array would share one cache set. */
static void *map_huge(size_t bytes, int64_t serial) {
  size_t length = bytes + STAGGER_BYTES;
  char *region = mmap(NULL, length + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (region == MAP_FAILED) return NULL;
  size_t lead = -(uintptr_t)region % HUGE_PAGE;
  if (lead) munmap(region, lead);
  munmap(region + lead + length, HUGE_PAGE - lead);
  madvise(region + lead, length, MADV_HUGEPAGE);
  return region + lead + serial * STAGGER_STEP % STAGGER_BYTES;
}

static bool allocate(mf_context *context, size_t bytes, void **data, mf_error *error) {
  *data = bytes >= HUGE_PAGE ? map_huge(bytes, context->stats.allocations)
                             : aligned_alloc(CACHE_LINE, (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE);
  return *data || mf_fail_device_memory(context, bytes, error);
}

static void deallocate(mf_context *context, void *data, size_t bytes) {
  (void)context;
  if (bytes >= HUGE_PAGE)
    munmap((char *)data - (uintptr_t)data % HUGE_PAGE, bytes + STAGGER_BYTES);
  else
    free(data);
}

static bool copy(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error) {
  (void)context, (void)error;
  memcpy(target, source, bytes);
  return true;
}

/* Huge pages that are given back return as zeros, when they are first touched. */
static bool clear(mf_context *context, void *target, size_t bytes, mf_error *error) {
  (void)context, (void)error;
  size_t head = -(uintptr_t)target % HUGE_PAGE;
  size_t pages = bytes >= LAZILY_CLEARED ? (bytes - head) / HUGE_PAGE * HUGE_PAGE : 0;
  if (pages && madvise((char *)target + head, pages, MADV_DONTNEED) == 0) {
    memset(target, 0, head);
    memset((char *)target + head + pages, 0, bytes - head - pages);
  } else {
    memset(target, 0, bytes);
  }
  return true;
}

static bool prepare_gemm(mf_context *context, mf_error *error) {
  return mf_cpu_prepare_products(context, error) > 0;
}

static bool wait_for_nothing(mf_context *context, mf_error *error) {
  (void)context, (void)error;
  return true;
}

static void unload(mf_context *context, void *loaded) {
  (void)context;
  program *kernel = loaded;
  if (kernel->library) dlclose(kernel->library);
  free(kernel);
}

static void *load(mf_context *context, const mf_kernel *kernel, mf_error *error) {
  program *loaded = calloc(1, sizeof *loaded);
  if (!loaded) {
    mf_fail_host_memory(error, sizeof *loaded);
    return NULL;
  }
  char *source = mf_render_c(kernel, error);
  if (source) loaded->library = mf_cpu_compile(context, source, error);
  free(source);
  if (loaded->library) {
    *(void **)&loaded->entry = dlsym(loaded->library, MF_KERNEL_ENTRY);
    if (loaded->entry) return loaded;
    (void)MF_FAIL(error, MF_COMPILE_FAILED, "{} did not load: {}", MF_TEXT("kernel", MF_KERNEL_ENTRY),
                  MF_TEXT("log", "the compiler's output has no such function"));
  }
  unload(context, loaded);
  return NULL;
}

static bool run_tasks(mf_context *context, mf_c_entry *entry, const mf_kernel *kernel, uint64_t *words,
                      const mf_c_tasks *tasks, mf_error *error) {
  int64_t grain = mf_larger(1, PIECE_WORK / (kernel->cost + 1) / mf_larger(tasks->positions, 1));
  /* A scatter stays on one thread, so that repeated indices land in order. */
  if (tasks->count < 2 * grain || context->threads == 1 || kernel->scatters) {
    entry(words, 0, tasks->count);
    return true;
  }
  grain = mf_larger(grain, tasks->count / context->threads / PIECES_PER_THREAD);
  if (kernel->form == MF_FORM_MAP) grain = mf_divide_up(grain, MAP_GRANULE) * MAP_GRANULE;
  mf_cpu *cpu = context->state;
  return mf_workers_run(&cpu->workers, context->threads, entry, words, tasks->count, grain, error);
}

static bool launch(mf_context *context, void *loaded, const mf_kernel *kernel, uint64_t *words,
                   mf_error *error) {
  mf_c_entry *entry = ((program *)loaded)->entry;
  mf_c_tasks tasks;
  mf_c_divide_work(kernel, words, &tasks);
  mf_block *partials = tasks.chunks > 1 ? mf_block_acquire(context, tasks.partial_bytes, error) : NULL;
  if (tasks.chunks > 1 && !partials) return false;
  uint64_t *launch_words = words + kernel->word_count;
  launch_words[MF_WORD_PARTIALS] = partials ? (uintptr_t)partials->data : 0;
  launch_words[MF_WORD_CHUNKS] = (uint64_t)tasks.chunks;
  launch_words[MF_WORD_FINISHING] = false;
  context->stats.launches++;
  bool done = run_tasks(context, entry, kernel, words, &tasks, error);
  if (done && partials) {
    launch_words[MF_WORD_FINISHING] = true;
    entry(words, 0, tasks.count / tasks.chunks);
  }
  mf_block_release(context, partials);
  return done;
}

const mf_backend mf_cpu_backend = {
    .target = MF_TARGET_CPU,
    .open = open_cpu,
    .close = close_cpu,
    .allocate = allocate,
    .deallocate = deallocate,
    .reclaim = mf_cpu_drop_fft_plans,
    .upload = copy,
    .download = copy,
    .copy = copy,
    .clear = clear,
    .sync = wait_for_nothing,
    .load = load,
    .unload = unload,
    .launch = launch,
    .custom = &mf_cpu_custom,
    .gemm = mf_cpu_gemm,
    .prepare_gemm = prepare_gemm,
    .hold_transform = mf_cpu_hold_transform,
    .run_transform = mf_cpu_run_transform,
    .release_transform = mf_cpu_release_transform,
    .transform = mf_cpu_transform,
    .routines = {[MF_ROUTINE_SCAN] = &mf_cpu_scan,
                 [MF_ROUTINE_SORT] = &mf_cpu_sort,
                 [MF_ROUTINE_ATTENTION] = &mf_cpu_attention,
                 [MF_ROUTINE_CONVOLUTION] = &mf_cpu_convolution,
                 [MF_ROUTINE_POOLING] = &mf_cpu_pooling},
};
