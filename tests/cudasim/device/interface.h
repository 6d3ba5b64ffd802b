/* What a kernel that is built for the host and the stand-in driver know of each other. It is C and C++. */
#ifndef CUDASIM_DEVICE_INTERFACE_H
#define CUDASIM_DEVICE_INTERFACE_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct uint3 {
  unsigned x, y, z;
} uint3;

/* Pointers and classes may hold addresses, which the driver has to translate. */
typedef enum cudasim_kind { CUDASIM_NUMBER, CUDASIM_POINTER, CUDASIM_CLASS } cudasim_kind;

typedef struct cudasim_parameter {
  unsigned bytes, alignment;
  cudasim_kind kind;
} cudasim_parameter;

/* A module exports one for each kernel, as cudasim_entry_NAME. */
typedef struct cudasim_entry {
  void (*run_thread)(void *const *arguments);
  const cudasim_parameter *parameters;
  unsigned parameter_count;
  unsigned max_threads; /* from __launch_bounds__, or 0 */
} cudasim_entry;

/* Waits for the block, and gives how many of its threads had a true `vote`. */
int cudasim_barrier(int line, int vote);
/* Each waits for the lanes in `mask`. One gives the value of lane `source`, the other a bit for each vote. */
unsigned long long cudasim_shuffle(unsigned mask, unsigned long long value, unsigned source);
unsigned cudasim_ballot(unsigned mask, int vote);

int cudasim_is_shared(const void *address);
__attribute__((noreturn)) void cudasim_trap(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
