/* Stacks to switch between, without the system call that swapcontext makes. */
#ifndef CUDASIM_FIBER_H
#define CUDASIM_FIBER_H

#include "kernel.h"

typedef struct sim_fiber {
  void *saved; /* its stack pointer, while it is not running */
  sim_span stack;
} sim_fiber;

/* Makes the fiber start afresh in `body`, which must not return. A zeroed fiber gets a stack, for good. */
void sim_fiber_reset(sim_fiber *fiber, void (*body)(void));
/* Returns when something switches back to `from`. */
void sim_fiber_switch(sim_fiber *from, const sim_fiber *to);

#endif
