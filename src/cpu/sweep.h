/* The steps of kernels/, compiled for the CPU. */
#ifndef MF_CPU_SWEEP_H
#define MF_CPU_SWEEP_H

#include "cpu/workers.h"
#include "window/window.h"

/* The argument of a task, whose numbers count the sweep's rows from 0. */
typedef struct mf_cpu_sweep {
  const mf_sweep *sweep;
  mf_sweep_data data;
} mf_cpu_sweep;

extern mf_task *const mf_sweep_tasks_f32[MF_SWEEP_COUNT];
extern mf_task *const mf_sweep_tasks_f64[MF_SWEEP_COUNT];

mf_sweeper mf_cpu_run_sweep;

#endif
