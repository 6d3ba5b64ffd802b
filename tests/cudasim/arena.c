#include "arena.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  GRANULE = 1 << SIM_GRANULE_BITS,
  GRANULES = SIM_ARENA_BYTES / GRANULE,
  ALIGNMENT = 256 /* all that the driver promises, so allocations have no more */
};

sim_address_space sim_arena;
static size_t cursor = 1, high_water = 1; /* in granules */
static struct sigaction host_handler;

uintptr_t sim_address_of(const sim_allocation *allocation) {
  return allocation->data - (allocation->is_pinned ? 0 : SIM_ARENA_BYTES);
}

sim_allocation *sim_arena_find(uintptr_t address) {
  uintptr_t offset = address - sim_arena.device_view;
  uint32_t owner = offset < 2 * SIM_ARENA_BYTES ? sim_arena.owners[offset % SIM_ARENA_BYTES / GRANULE] : 0;
  return owner ? &sim_arena.allocations[owner] : NULL;
}

/* ---- Opening ---- */

static void catch_host_access(int signal, siginfo_t *fault, void *machine) {
  static const char device[] = "cudasim: host: it touched device memory\n",
                    pinned[] = "cudasim: host: it touched pinned memory that was freed\n";
  uintptr_t address = (uintptr_t)fault->si_addr;
  if (fault->si_code > 0 && address - sim_arena.device_view < 2 * SIM_ARENA_BYTES) {
    const char *line = sim_is_device_address(address) ? device : pinned;
    (void)!write(STDERR_FILENO, line, strlen(line));
    _exit(SIM_EXIT_STATUS);
  }
  if (host_handler.sa_flags & SA_SIGINFO) {
    host_handler.sa_sigaction(signal, fault, machine);
  } else {
    sigaction(signal, &host_handler, NULL);
    raise(signal);
  }
}

static void *map(size_t bytes, int protection) {
  void *memory = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) sim_die("cannot reserve %zu bytes of address space: %m", bytes);
  madvise(memory, bytes, MADV_DONTDUMP);
  return memory;
}

void sim_arena_open(void) {
  sim_arena.device_view = (uintptr_t)map(2 * SIM_ARENA_BYTES, PROT_NONE);
  sim_arena.data_view = sim_arena.device_view + SIM_ARENA_BYTES;
  sim_arena.allocations = map(GRANULES * sizeof *sim_arena.allocations, PROT_READ | PROT_WRITE);
  sim_arena.owners = map(GRANULES * sizeof *sim_arena.owners, PROT_READ | PROT_WRITE);
  struct sigaction handler = {.sa_sigaction = catch_host_access, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGSEGV, &handler, &host_handler);
}

/* ---- Allocating ---- */

/* With a gap of one granule on each side. */
static size_t granules_for(size_t bytes) { return (ALIGNMENT + bytes + GRANULE - 1) / GRANULE + 2; }

static void *first_granule(const sim_allocation *allocation) {
  return (void *)(allocation->data - ALIGNMENT - GRANULE);
}

/* The first of `count` free granules in a row from `start` on, or 0. */
static size_t find_room(size_t start, size_t count) {
  for (size_t granule = start; granule < GRANULES; granule++) {
    if (sim_arena.allocations[sim_arena.owners[granule]].life != SIM_FREED) start = granule + 1;
    if (granule + 1 - start == count) return start;
  }
  return 0;
}

sim_allocation *sim_arena_reserve(CUcontext context, size_t bytes, bool is_pinned) {
  if (bytes >= SIM_ARENA_BYTES) return NULL;
  size_t count = granules_for(bytes), first = find_room(cursor, count);
  if (!first) first = find_room(1, count);
  uintptr_t start = sim_arena.data_view + first * GRANULE;
  if (!first || mprotect((void *)start, count * GRANULE, PROT_READ | PROT_WRITE) != 0) return NULL;
  /* What is left of a freed allocation that started here must not pass for part of the new one. */
  for (size_t granule = first + count; granule < GRANULES && sim_arena.owners[granule] == first; granule++)
    sim_arena.owners[granule] = 0;
  for (cursor = first; cursor < first + count; cursor++) sim_arena.owners[cursor] = (uint32_t)first;
  if (cursor > high_water) high_water = cursor;
  sim_arena.allocations[first] = (sim_allocation){.data = start + GRANULE + ALIGNMENT,
                                                  .bytes = bytes,
                                                  .context = context,
                                                  .life = SIM_PROMISED,
                                                  .is_pinned = is_pinned};
  return &sim_arena.allocations[first];
}

enum { PIECE = 1 << 20 };

/* A library's workspace has such a size and is hardly touched, so its pages are private views of one piece of
 * poison. */
static bool is_mapped_poison(size_t bytes) { return bytes / PIECE >= 16 && bytes / PIECE <= 64; }

static void poison(uintptr_t data, size_t bytes) {
  uintptr_t end = data + bytes;
  if (is_mapped_poison(bytes)) {
    uintptr_t first = (data + PIECE - 1) / PIECE * PIECE;
    int file = memfd_create("poison", MFD_CLOEXEC);
    memset((void *)data, SIM_POISON, first + PIECE - data);
    if (file < 0 || write(file, (void *)first, PIECE) != PIECE) sim_die("cannot write poison: %m");
    for (data = first + PIECE; data + PIECE <= end; data += PIECE)
      if (mmap((void *)data, PIECE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, file, 0) == MAP_FAILED)
        sim_die("cannot map poison: %m");
    close(file);
  }
  memset((void *)data, SIM_POISON, end - data);
}

void sim_arena_commit(sim_allocation *allocation) {
  if (allocation->life != SIM_PROMISED) return;
  allocation->life = SIM_LIVE;
  poison(allocation->data, allocation->bytes);
}

void sim_arena_free(sim_allocation *allocation) {
  size_t span = granules_for(allocation->bytes) * GRANULE;
  allocation->life = SIM_FREED;
  allocation->is_released = true;
  if (is_mapped_poison(allocation->bytes) &&
      mmap(first_granule(allocation), span, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
    sim_die("cannot unmap poison: %m");
  madvise(first_granule(allocation), span, MADV_DONTNEED);
  if (allocation->is_pinned) mprotect(first_granule(allocation), span, PROT_NONE);
}

sim_allocation *sim_arena_next(sim_allocation *previous) {
  for (size_t first = previous ? (size_t)(previous - sim_arena.allocations) + 1 : 1; first < high_water;
       first++)
    if (sim_arena.owners[first] == first && sim_arena.allocations[first].life != SIM_FREED)
      return &sim_arena.allocations[first];
  return NULL;
}

/* ---- Checking ranges ---- */

const char *sim_range_problem(CUcontext context, uintptr_t address, size_t bytes, bool is_queued) {
  static char words[128];
  const sim_allocation *allocation = sim_arena_find(address);
  if (!allocation) return "is in no allocation";
  if (is_queued ? allocation->life == SIM_FREED : allocation->is_released)
    return "is in memory that was freed";
  if (is_queued && allocation->life == SIM_PROMISED)
    return "is in memory that another stream has yet to allocate";
  if (!allocation->is_pinned && allocation->context != context) return "is in the memory of another device";
  if (sim_is_within(address, bytes, sim_address_of(allocation), allocation->bytes)) return NULL;
  snprintf(words, sizeof words, "leaves its allocation, at offset %lld of %zu bytes",
           (long long)(address - sim_address_of(allocation)), allocation->bytes);
  return words;
}

bool sim_check_range(CUcontext context, const char *function, const char *what, CUdeviceptr address,
                     size_t bytes) {
  const char *problem = sim_range_problem(context, address, bytes, false);
  if (problem) sim_report(function, "%s, of %zu bytes, %s", what, bytes, problem);
  return !problem;
}

void *sim_reach(CUcontext context, const char *function, const char *what, CUdeviceptr address,
                size_t bytes) {
  const char *problem = sim_range_problem(context, address, bytes, true);
  if (!problem) return (void *)(address + (sim_is_device_address(address) ? SIM_ARENA_BYTES : 0));
  sim_report_sticky(context, CUDA_ERROR_ILLEGAL_ADDRESS, function, "%s, of %zu bytes, %s", what, bytes,
                    problem);
  return NULL;
}
