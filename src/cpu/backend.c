/* The CPU back end's table: host memory, and where the rest is. */
#include <string.h>
#include <sys/mman.h>

#include "core/error.h"
#include "core/poison.h"
#include "cpu/attention.h"
#include "cpu/order.h"
#include "cpu/program.h"
#include "cpu/toolchain.h"

enum {
  CACHE_LINE = 64,
  HUGE_PAGE = 2 << 20,
  SHARED_COPY = 1 << 20,
  LAZILY_CLEARED = 16 << 20,
  STAGGER_BYTES = 64 << 10,
  STAGGER_STEP = 73 * CACHE_LINE
};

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
  free(cpu->partial_products);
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
  mf_expose(region + lead, 0, length);
  return region + lead + serial * STAGGER_STEP % STAGGER_BYTES;
}

static void unmap_huge(void *data, size_t bytes) {
  char *start = (char *)data - (uintptr_t)data % HUGE_PAGE;
  size_t length = bytes + STAGGER_BYTES;
  mf_expose(start, length, length);
  munmap(start, length);
}

static bool allocate(mf_context *context, size_t bytes, void **data, mf_error *error) {
  size_t rounded = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
  *data =
      bytes >= HUGE_PAGE ? map_huge(bytes, context->stats.allocations) : aligned_alloc(CACHE_LINE, rounded);
  if (*data) mf_expose(*data, bytes, rounded);
  return *data || mf_fail_device_memory(context, bytes, error);
}

static void deallocate(mf_context *context, void *data, size_t bytes) {
  (void)context;
  if (bytes >= HUGE_PAGE)
    unmap_huge(data, bytes);
  else
    free(data);
}

typedef struct transfer {
  char *target;
  const char *source;
} transfer;

static void copy_part(void *argument, int64_t begin, int64_t end) {
  const transfer *whole = argument;
  memcpy(whole->target + begin, whole->source + begin, (size_t)(end - begin));
}

/* One core cannot keep the memory busy. A copy is never interrupted, and does without workers if it must. */
static bool copy(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error) {
  (void)error;
  mf_workers **workers = &((mf_cpu *)context->state)->workers;
  transfer whole = {target, source};
  if (bytes < SHARED_COPY ||
      !mf_workers_run(workers, context->threads, copy_part, &whole, (int64_t)bytes, SHARED_COPY / 4, NULL))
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
    .load = mf_cpu_load,
    .prepare = mf_cpu_prepare,
    .unload = mf_cpu_unload,
    .launch = mf_cpu_launch,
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
