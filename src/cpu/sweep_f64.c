typedef double mf_real;
#define MF_SWEEP_TASKS mf_sweep_tasks_f64
#include "cpu/sweep_tasks.h"
