typedef float mf_real;
#define MF_SWEEP_TASKS mf_sweep_tasks_f32
#include "cpu/sweep_tasks.h"
