/* The routines that slide a window over images: convolution and pooling. Both back ends run the same
 * sequences of products and sweeps, and differ only in how they launch a sweep. */
#ifndef MF_WINDOW_WINDOW_H
#define MF_WINDOW_WINDOW_H

#include <string.h>

#include "core/context.h"

#include "../kernels/base.h"
#include "../kernels/window.h"

/* A convolution sums products of one element from each of these arrays. Its form is the one that it writes,
 * and its inputs are the others, in this order. So the gradient of any form by any input is another form.
 *
 * Only a deformable one has weights, [N,OH,OW,taps,2,2], and after them the offsets as a last input. The
 * kernel is written in f32 from halves. */
typedef enum mf_convolution_form {
  MF_CONVOLUTION_IMAGES,
  MF_CONVOLUTION_KERNEL,
  MF_CONVOLUTION_RESULT,
  MF_CONVOLUTION_WEIGHTS,
  MF_CONVOLUTION_FORM_COUNT
} mf_convolution_form;

/* X(constant, the step's name in kernels/) */
/* clang-format off */
#define MF_SWEEPS(X) \
  X(CLEAR, clear) X(UNFOLD, unfold) X(FOLD, fold) X(DEPTHWISE, depthwise) \
  X(DEPTHWISE_BY_INPUT, depthwise_by_input) X(DEPTHWISE_BY_KERNEL, depthwise_by_kernel) X(ADD_PARTS, add_parts) \
  X(SAMPLE, sample) X(SAMPLE_BY_WEIGHT, sample_by_weight) X(SAMPLE_REACH, sample_reach) \
  X(SAMPLE_BY_INPUT, sample_by_input) X(POOL_MAXIMUM, pool_maximum) X(POOL_WINNER, pool_winner) \
  X(POOL_PICK, pool_pick) X(POOL_UNPICK, pool_unpick) X(POOL_AVERAGE, pool_average) X(POOL_SHARE, pool_share) \
  X(POOL_LONG_AVERAGE, pool_long_average)
/* clang-format on */

#define MF_DECLARE_SWEEP(constant, name) MF_SWEEP_##constant,
typedef enum mf_sweep_kind { MF_SWEEPS(MF_DECLARE_SWEEP) MF_SWEEP_COUNT } mf_sweep_kind;

/* The settings of both routines. Pairs are (down, across). */
typedef struct mf_window_settings {
  int64_t form; /* an mf_convolution_form, or a pooling's mf_sweep_kind */
  int64_t taps[2], stride[2], dilation[2], before[2];
  int64_t groups, is_deformable, counts_padding;
  /* Taken from the context when the routine is asked for, so that its workspace never changes after. */
  int64_t patch_bytes, threads;
} mf_window_settings;

_Static_assert(sizeof(mf_window_settings) <= sizeof(int64_t[MF_MAX_SETTINGS]), "the settings must fit a job");

static inline mf_window_settings mf_window_settings_of(const int64_t *settings) {
  mf_window_settings copy;
  memcpy(&copy, settings, sizeof copy);
  return copy;
}

/* The shapes are those of the images and of the result. */
mf_window mf_window_between(const mf_window_settings *settings, const int64_t *images, const int64_t *result);

static inline int64_t mf_result_pixels(const mf_window *window) {
  return window->batch * window->down.results * window->across.results;
}

static inline int64_t mf_input_pixels(const mf_window *window) {
  return window->batch * window->down.size * window->across.size;
}

/* A back end's way to run a step of kernels/ on arrays of `dtype`. */
typedef bool mf_sweeper(mf_context *context, mf_sweep_kind kind, mf_dtype dtype, const mf_sweep *sweep,
                        mf_sweep_data data, mf_error *error);

size_t mf_pooling_workspace(const mf_context *context, const mf_job *job);
bool mf_run_pooling(mf_context *context, mf_sweeper *sweeper, const mf_job *job, mf_error *error);

#endif
