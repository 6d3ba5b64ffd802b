/* The address space of all allocations. It is mapped twice, one after the other: device addresses lie in the
 * first view, which faults, and the bytes in the second. Pinned memory is known by its bytes' address.
 *
 * Allocations lie well apart, and an address is reused only once the whole arena has been. */
#ifndef CUDASIM_ARENA_H
#define CUDASIM_ARENA_H

#include "driver.h"

#define SIM_ARENA_BYTES ((uintptr_t)1 << 40)
enum { SIM_GRANULE_BITS = 18 };

/* In the order of the streams. */
typedef enum sim_life { SIM_FREED, SIM_PROMISED, SIM_LIVE } sim_life;

typedef struct sim_allocation {
  uintptr_t data; /* in the second view */
  size_t bytes;
  uint64_t launch; /* the last that was given a pointer to it */
  CUcontext context;
  CUmemoryPool pool;
  sim_life life;
  bool is_pinned;
  bool is_released; /* the host has asked for it to be freed */
} sim_allocation;

typedef struct sim_address_space {
  uintptr_t device_view, data_view;
  sim_allocation *allocations; /* each at the number of its first granule */
  uint32_t *owners;            /* that number for each granule, the gaps on both sides included; or 0 */
} sim_address_space;

extern sim_address_space sim_arena;

/* Also starts to catch the host's accesses to device memory. */
void sim_arena_open(void);

/* A promised allocation, or NULL. */
sim_allocation *sim_arena_reserve(CUcontext context, size_t bytes, bool is_pinned);
/* Makes it live, and poisons it. */
void sim_arena_commit(sim_allocation *allocation);
void sim_arena_free(sim_allocation *allocation);
/* The next that is not freed, from NULL to NULL. */
sim_allocation *sim_arena_next(sim_allocation *previous);

/* The allocation, perhaps freed, that an address of either view lies in or beside; or NULL. */
sim_allocation *sim_arena_find(uintptr_t address);
/* The address that the program knows it by. */
uintptr_t sim_address_of(const sim_allocation *allocation);

static inline bool sim_is_device_address(uintptr_t address) {
  return address - sim_arena.device_view < SIM_ARENA_BYTES;
}

static inline bool sim_is_within(uintptr_t address, size_t bytes, uintptr_t start, size_t length) {
  return bytes <= length && address - start <= length - bytes;
}

/* Why the context may not use the range, as the end of a sentence, valid until the next call; or NULL if it
 * may. Queued work sees allocations in the order of the streams, and a call in the order of the calls. */
const char *sim_range_problem(CUcontext context, uintptr_t address, size_t bytes, bool is_queued);

#endif
