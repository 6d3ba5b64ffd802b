/* Loaded kernels, and the one that is running. */
#ifndef CUDASIM_KERNEL_H
#define CUDASIM_KERNEL_H

#include "arena.h"
#include "device/interface.h"

typedef struct sim_span {
  uintptr_t start;
  size_t bytes;
} sim_span;

/* Neither this nor a function is ever freed, so that a stale handle is recognised. */
struct CUmod_st {
  CUcontext context;
  CUfunction functions;
  void *library;                 /* NULL once unloaded */
  sim_span constants, variables; /* all that it maps, and the writable part */
  size_t shared_bytes;           /* the static shared memory of all its kernels */
};

struct CUfunc_st {
  CUmodule module;
  const cudasim_entry *entry;
  CUfunction next;
  size_t max_dynamic_bytes;
  char name[];
};

typedef struct sim_running_kernel {
  CUfunction function;
  uint64_t launch; /* counts from 1 */
  void *const *arguments;
  sim_span stack, static_shared, dynamic_shared;
} sim_running_kernel;

extern sim_running_kernel sim_running;

#pragma GCC visibility push(default)
extern uint3 threadIdx, blockIdx, blockDim, gridDim;
/* Every `extern __shared__` array is given this name. */
extern _Thread_local char cudasim_dynamic_shared[];
#pragma GCC visibility pop

/* The calling thread's copy of the module's static shared memory. */
sim_span sim_static_shared(CUmodule module);

/* Runs every thread of sim_running, on gridDim and blockDim, or stops at a fault. */
void sim_run_grid(void);
/* From one of its threads: reports a violation, loses the GPU and abandons the kernel. */
_Noreturn void sim_kernel_fault(CUresult status, const char *format, ...) SIM_PRINTF(2);

#endif
