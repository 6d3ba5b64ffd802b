/* The stand-in for cuFFT: what its files share. */
#ifndef CUDASIM_CUFFT_SIM_H
#define CUDASIM_CUFFT_SIM_H

#include "vendor.h"

#pragma GCC visibility push(default)
#include <cufft.h>
#pragma GCC visibility pop

enum { SIM_FFT_MAX_RANK = 3 };

/* The advanced layout of one side of a transform, in that side's own elements. */
typedef struct sim_fft_layout {
  int embedding[SIM_FFT_MAX_RANK], stride, distance;
} sim_fft_layout;

typedef struct sim_fft_shape {
  cufftType type;
  int rank, sizes[SIM_FFT_MAX_RANK], batch;
  sim_fft_layout input, output;
} sim_fft_shape;

typedef struct sim_fft_plan {
  struct sim_fft_plan *next;
  cufftHandle handle; /* never reused */
  CUcontext context;
  CUstream stream;
  bool allocates, is_made, is_basic, owns_work;
  sim_fft_shape shape;
  sim_span work; /* its address is 0 until there is one */
} sim_fft_plan;

/* The live plan with this handle, or NULL. */
sim_fft_plan *sim_fft_find(cufftHandle handle);
/* Whether a call that began with SIM_NEEDS_CONTEXT may go ahead on this plan. */
cufftResult sim_fft_admit(const sim_call *call, cufftHandle handle, sim_fft_plan **plan);

typedef struct sim_transform {
  const char *function;
  cufftHandle plan;
  sim_fft_shape shape;
  int direction;
  sim_span input, output, work;
} sim_transform;

/* Deferred work on a sim_transform that has been checked. */
sim_work sim_run_transform;

static inline bool sim_fft_reads_reals(cufftType type) { return type == CUFFT_R2C || type == CUFFT_D2Z; }
static inline bool sim_fft_writes_reals(cufftType type) { return type == CUFFT_C2R || type == CUFFT_Z2D; }

static inline size_t sim_fft_complex_bytes(cufftType type) {
  bool is_single = type == CUFFT_C2C || type == CUFFT_R2C || type == CUFFT_C2R;
  return is_single ? sizeof(cufftComplex) : sizeof(cufftDoubleComplex);
}

/* The elements along an axis of the real side, or of a complex one. */
static inline int sim_fft_extent(const sim_fft_shape *shape, int axis, bool is_real) {
  bool has_reals = sim_fft_reads_reals(shape->type) || sim_fft_writes_reals(shape->type);
  bool is_halved = has_reals && !is_real && axis == shape->rank - 1;
  return is_halved ? shape->sizes[axis] / 2 + 1 : shape->sizes[axis];
}

#endif
