/* The sweeps of convolution and pooling on a GPU, each of which is one kernel. */
#include <stdio.h>

#include "core/dtype.h"
#include "core/integers.h"
#include "cuda/builtin.h"
#include "cuda/convolution.h"

enum { THREADS = 256, BLOCKS_FOR_A_MULTIPROCESSOR = 64, PACK_BYTES = 16, HEADER_BYTES = 256 };

/* The channels for each thread: a whole pack, if every pack is aligned. */
static int count_lanes(mf_sweep_kind kind, mf_dtype dtype, const mf_sweep *sweep, const mf_sweep_data *data) {
  int lanes = PACK_BYTES / (int)mf_dtype_size(dtype);
  uintptr_t addresses = (uintptr_t)data->a | (uintptr_t)data->b | (uintptr_t)data->out;
  /* This one has few rows, each of them long, so it needs all the threads that it can get. */
  if (kind == MF_SWEEP_SAMPLE_BY_INPUT) return 1;
  return sweep->width % lanes == 0 && addresses % PACK_BYTES == 0 ? lanes : 1;
}

bool mf_gpu_sweep(mf_context *context, mf_sweep_kind kind, mf_dtype dtype, const mf_sweep *sweep,
                  mf_sweep_data data, mf_error *error) {
#define NAME(constant, name) #name,
  static const char *const names[] = {MF_SWEEPS(NAME)};
  const mf_gpu *gpu = context->state;
  int lanes = count_lanes(kind, dtype, sweep, &data);
  char header[HEADER_BYTES];
  snprintf(header, sizeof header,
           "#define mf_stored mf_%s\n#define mf_real mf_%s\n#define MF_LANES %d\n"
           "#define MF_KERNEL_NAME %s\n#define MF_KERNEL_STEP mf_%s",
           mf_dtype_name(dtype), mf_dtype_name(mf_working_dtype(dtype)), lanes, names[kind], names[kind]);
  const mf_builtin builtin = {"half.h cuda.h window.h lanes.h convolution.h deformation.h pooling.h sweep.h",
                              header, names[kind]};
  int64_t blocks = mf_smaller(mf_divide_up(sweep->rows * (sweep->width / lanes), THREADS),
                              (int64_t)gpu->multiprocessors * BLOCKS_FOR_A_MULTIPROCESSOR);
  const mf_gpu_grid grid = {{(unsigned)blocks, 1, 1}, {THREADS, 1, 1}, 0};
  const mf_parameter parameters[] = {MF_PARAMETER(*sweep), MF_PARAMETER(data.a),   MF_PARAMETER(data.b),
                                     MF_PARAMETER(data.c), MF_PARAMETER(data.out), {0}};
  return mf_gpu_launch_builtin(context, &builtin, &grid, parameters, error);
}

static bool pool(mf_context *context, const mf_job *job, mf_error *error) {
  return mf_run_pooling(context, mf_gpu_sweep, job, error);
}

const mf_routine mf_gpu_pooling = {mf_pooling_workspace, pool};
