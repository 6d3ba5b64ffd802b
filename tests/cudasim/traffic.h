/* Counting how a kernel uses memory, for tests of its shape. None of this is a measure of time.
 *
 * A request is what a warp's lanes do together: the Nth time that each reaches one access in the code. */
#ifndef CUDASIM_TRAFFIC_H
#define CUDASIM_TRAFFIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* tests/support/traffic.lua declares these two again. */
typedef struct sim_flow {
  double bytes, wide_bytes; /* that threads ask for; and the part of them in accesses of 16 bytes */
  double request_bytes;     /* of the 32-byte sectors that each request touches */
  double block_bytes;       /* of those that each block touches: what its first-level cache passes on */
} sim_flow;

typedef struct sim_traffic {
  double blocks, threads, dynamic_shared_bytes; /* the last two for a block */
  sim_flow loads, stores;                       /* of global memory */
  double shared_cycles, conflict_cycles;        /* that shared memory's banks take; and the avoidable part */
} sim_traffic;

#pragma GCC visibility push(default)
/* For tests: the kernels that run from now on are counted into the array, one to an element, while there is
 * room. A later call ends that, and gives how many ran. The caller waits for the GPU before each call.
 * Counting accesses is slow, so a large launch may have `only_grids`. */
int sim_count_traffic(sim_traffic *launches, int room, bool only_grids);
#pragma GCC visibility pop

/* The launch whose accesses are being counted, or NULL. */
extern sim_traffic *sim_counted;

void sim_traffic_start_launch(void);
void sim_traffic_note(uintptr_t site, uintptr_t address, size_t bytes, bool is_store, bool is_shared);
void sim_traffic_end_block(void);

#endif
