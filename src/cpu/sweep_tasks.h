/* Defines MF_SWEEP_TASKS, a task for each step, on the includer's mf_real. */
#include "cpu/clones.h"
#include "cpu/sweep.h"

typedef mf_real mf_stored;

/* Four 256-bit registers, and one. */
enum { MF_LANES = 128 / sizeof(mf_real), FEWER_LANES = MF_LANES / 4 };

#include "../kernels/lanes.h"

#include "../kernels/convolution.h"
#include "../kernels/deformation.h"
#include "../kernels/pooling.h"

/* The copies cannot be changed by the step's stores, so they stay in registers. */
#define DEFINE_TASK(constant, name)                                                    \
  MF_FOR_EACH_PROCESSOR static void name(void *argument, int64_t begin, int64_t end) { \
    const mf_sweep s = *((const mf_cpu_sweep *)argument)->sweep;                       \
    const mf_sweep_data data = ((const mf_cpu_sweep *)argument)->data;                 \
    for (int64_t row = s.first_row + begin; row < s.first_row + end; row++) {          \
      int64_t channel = 0;                                                             \
      for (; channel + MF_LANES <= s.width; channel += MF_LANES)                       \
        mf_##name(&s, data, row, channel, MF_LANES);                                   \
      for (; channel + FEWER_LANES <= s.width; channel += FEWER_LANES)                 \
        mf_##name(&s, data, row, channel, FEWER_LANES);                                \
      for (; channel < s.width; channel++) mf_##name(&s, data, row, channel, 1);       \
    }                                                                                  \
  }
MF_SWEEPS(DEFINE_TASK)

#define LIST_TASK(constant, name) name,
mf_task *const MF_SWEEP_TASKS[MF_SWEEP_COUNT] = {MF_SWEEPS(LIST_TASK)};
