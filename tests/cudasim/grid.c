/* Running a grid: one block at a time and one thread at a time, both in a scrambled order.
 *
 * A thread runs until it ends or has to wait. A fiber whose thread has ended starts the next, so a kernel
 * with no barrier or shuffle needs one fiber and no switch. */
#include "fiber.h"
#include "traffic.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { WARPS = SIM_MAX_THREADS / SIM_WARP, BALLOT = SIM_WARP /* as a source: every lane's vote */ };

typedef struct thread {
  uint3 index;
  sim_fiber *fiber;
  unsigned mask, source; /* of the shuffle that it waits in */
  unsigned long long offered, received;
} thread;

/* Visits each number below `count` once. */
typedef struct scramble {
  uint64_t count, step, at;
} scramble;

uint3 threadIdx, blockIdx, blockDim, gridDim;
_Thread_local _Alignas(128) char cudasim_dynamic_shared[SIM_MAX_SHARED_BYTES];

static sim_fiber host, fibers[SIM_MAX_THREADS];
static thread threads[SIM_MAX_THREADS];
static scramble thread_order;
static unsigned ready[SIM_MAX_THREADS], at_barrier[SIM_MAX_THREADS];

static struct block_state {
  unsigned current, started, ended, fibers_used;
  unsigned ready_count;
  unsigned barrier_count;
  int barrier_line, barrier_votes;
  unsigned shuffling[WARPS], exited[WARPS]; /* a bit for each lane */
} block;

/* ---- Scrambling ---- */

static uint64_t greatest_divisor(uint64_t a, uint64_t b) { return b ? greatest_divisor(b, a % b) : a; }

static scramble scramble_of(uint64_t count) {
  uint64_t step = count / 2 + count / 8 + 1;
  while (greatest_divisor(step, count) != 1) step++;
  return (scramble){count, step % count, sim_running.launch * 7 % count};
}

static uint64_t take_next(scramble *order) {
  order->at += order->step;
  if (order->at >= order->count) order->at -= order->count;
  return order->at;
}

static uint3 index_in(uint3 size, uint64_t position) {
  return (uint3){position % size.x, position / size.x % size.y, position / size.x / size.y};
}

/* ---- Switching ---- */

void sim_kernel_fault(CUresult status, const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it was just started
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  sim_report_sticky(sim_running.function->module->context, status, sim_running.function->name,
                    "thread (%u,%u,%u) of block (%u,%u,%u): %s", threadIdx.x, threadIdx.y, threadIdx.z,
                    blockIdx.x, blockIdx.y, blockIdx.z, text);
  sim_fiber_switch(threads[block.current].fiber, &host);
  __builtin_unreachable();
}

static _Noreturn void fail_stuck(void) {
  for (unsigned warp = 0; warp < WARPS; warp++)
    if (block.shuffling[warp])
      sim_kernel_fault(CUDA_ERROR_LAUNCH_FAILED,
                       "divergent shuffle: only lanes %#x of warp %u reached it, "
                       "or their masks differ",
                       block.shuffling[warp], warp);
  sim_kernel_fault(CUDA_ERROR_LAUNCH_FAILED, "divergent barrier: only %u of %u threads reached line %d",
                   block.barrier_count, (unsigned)thread_order.count, block.barrier_line);
}

static void enter_thread(unsigned id) {
  block.current = id;
  threadIdx = threads[id].index;
}

static void run_fiber(void);

static sim_fiber *start_fiber(void) {
  sim_fiber *fiber = &fibers[block.fibers_used++];
  sim_fiber_reset(fiber, run_fiber);
  return fiber;
}

/* Leaves a thread that waits or has ended. The last to be woken runs first, so that one warp races as far
 * ahead of the others as it may. */
static void switch_away(void) {
  sim_fiber *from = threads[block.current].fiber, *to = &host;
  if (block.ready_count > 0) {
    enter_thread(ready[--block.ready_count]);
    to = threads[block.current].fiber;
    sim_running.stack = to->stack;
  } else if (block.started < thread_order.count) {
    to = start_fiber();
  } else if (block.ended < thread_order.count) {
    fail_stuck();
  }
  if (to != from) sim_fiber_switch(from, to);
}

/* ---- Barriers and shuffles ---- */

int cudasim_barrier(int line, int vote) {
  thread *self = &threads[block.current];
  if (block.barrier_count > 0 && line != block.barrier_line)
    sim_kernel_fault(CUDA_ERROR_LAUNCH_FAILED, "divergent barrier: it is at line %d, and others at line %d",
                     line, block.barrier_line);
  block.barrier_line = line;
  block.barrier_votes += vote != 0;
  at_barrier[block.barrier_count++] = block.current;
  if (block.barrier_count == thread_order.count) {
    for (unsigned i = 0; i < block.barrier_count; i++) {
      threads[at_barrier[i]].received = (unsigned)block.barrier_votes;
      ready[block.ready_count++] = at_barrier[i];
    }
    block.barrier_count = 0;
    block.barrier_votes = 0;
  }
  switch_away();
  return (int)self->received;
}

#define EACH_LANE(lane, lanes)                                                                \
  for (unsigned left = (lanes), lane; left && ((lane) = (unsigned)__builtin_ctz(left), true); \
       left &= left - 1)

/* Wakes the lanes of `mask` if all that still run wait with that mask. Reading an unnamed lane gives poison.
 */
static void try_exchange(unsigned warp, unsigned mask) {
  thread *lanes = &threads[warp * SIM_WARP];
  unsigned present = mask & ~block.exited[warp], votes = 0;
  if (present & ~block.shuffling[warp]) return;
  EACH_LANE(lane, present) {
    if (lanes[lane].mask != mask) return;
    votes |= (unsigned)(lanes[lane].offered != 0) << lane;
  }
  EACH_LANE(lane, present) {
    unsigned source = lanes[lane].source;
    if (source != BALLOT && (mask & ~present) >> source & 1)
      sim_kernel_fault(CUDA_ERROR_LAUNCH_FAILED,
                       "divergent shuffle: lane %u of warp %u reads lane %u, which has exited or never ran",
                       lane, warp, source);
    lanes[lane].received = source == BALLOT ? votes : present >> source & 1 ? lanes[source].offered : ~0ULL;
    ready[block.ready_count++] = warp * SIM_WARP + lane;
  }
  block.shuffling[warp] &= ~present;
}

unsigned long long cudasim_shuffle(unsigned mask, unsigned long long value, unsigned source) {
  thread *self = &threads[block.current];
  unsigned warp = block.current / SIM_WARP, own_bit = 1U << block.current % SIM_WARP;
  if (!(mask & own_bit))
    sim_kernel_fault(CUDA_ERROR_LAUNCH_FAILED, "divergent shuffle: the mask %#x leaves out the caller", mask);
  self->mask = mask;
  self->source = source;
  self->offered = value;
  block.shuffling[warp] |= own_bit;
  try_exchange(warp, mask);
  switch_away();
  return self->received;
}

unsigned cudasim_ballot(unsigned mask, int vote) {
  return (unsigned)cudasim_shuffle(mask, vote != 0, BALLOT);
}

/* ---- Blocks ---- */

/* The others of its warp no longer wait for it. */
static void end_thread(void) {
  unsigned warp = block.current / SIM_WARP;
  block.ended++;
  block.exited[warp] |= 1U << block.current % SIM_WARP;
  EACH_LANE(lane, block.shuffling[warp]) {
    if (block.shuffling[warp] >> lane & 1) try_exchange(warp, threads[warp * SIM_WARP + lane].mask);
  }
}

static void run_fiber(void) {
  sim_fiber *fiber = &fibers[block.fibers_used - 1];
  void (*run_thread)(void *const *) = sim_running.function->entry->run_thread;
  sim_running.stack = fiber->stack;
  while (block.started < thread_order.count) {
    block.started++;
    enter_thread((unsigned)take_next(&thread_order));
    threads[block.current].fiber = fiber;
    run_thread(sim_running.arguments);
    end_thread();
  }
  switch_away();
  __builtin_unreachable();
}

static void poison(sim_span span) {
  if (span.bytes > 0) memset((void *)span.start, SIM_POISON, span.bytes);
}

static void run_block(void) {
  unsigned count = (unsigned)thread_order.count;
  block = (struct block_state){0};
  if (count % SIM_WARP) block.exited[count / SIM_WARP] = ~0U << count % SIM_WARP;
  poison(sim_running.static_shared);
  poison(sim_running.dynamic_shared);
  take_next(&thread_order); /* each block starts elsewhere */
  sim_fiber_switch(&host, start_fiber());
  sim_traffic_end_block();
}

void sim_run_grid(void) {
  CUcontext context = sim_running.function->module->context;
  scramble block_order = scramble_of((uint64_t)gridDim.x * gridDim.y * gridDim.z);
  thread_order = scramble_of((uint64_t)blockDim.x * blockDim.y * blockDim.z);
  for (unsigned id = 0; id < thread_order.count; id++) threads[id].index = index_in(blockDim, id);
  sim_traffic_start_launch();
  for (uint64_t done = 0; done < block_order.count && !context->sticky; done++) {
    blockIdx = index_in(gridDim, take_next(&block_order));
    run_block();
  }
}
