/* The checks and the shape rule that convolutions and pools share. */
#ifndef MF_NN_WINDOW_H
#define MF_NN_WINDOW_H

#include "ops/call.h"
#include "window/window.h"

/* Checks a window of `taps` on `images` of shape [N,H,W,C], and gives its settings and the result's shape,
 * with the same channels. NULL options are a stride and a dilation of 1, and no padding. */
bool mf_check_window(mf_call *call, const int64_t *images, const int64_t *taps,
                     const mf_window_options *options, mf_window_settings *settings, int64_t *result);

/* MF_LIMIT_EXCEEDED for what does not fit an int. */
bool mf_check_window_limit(mf_call *call, const char *what, int64_t actual);

/* Begins a call on `x` and the other operands, of which those after the first `required` may be NULL. Gives
 * the floating dtype in which they combine. */
bool mf_begin_on_images(mf_call *call, const char *op, const mf_tensor *const *operands, int required,
                        int count, mf_dtype *dtype, mf_error *error);

/* The dtype in which the device's routines take a floating one. */
static inline mf_dtype mf_window_dtype(const mf_context *context, mf_dtype dtype) {
  return context->backend->multiplies_halves ? dtype : mf_working_dtype(dtype);
}

mf_node *mf_build_window_routine(mf_builder *b, mf_routine_kind kind, const mf_window_settings *settings,
                                 mf_dtype dtype, int ndim, const int64_t *shape, int input_count,
                                 mf_node *const *inputs);

#endif
