/* Every form of convolution, as sweeps and matrix products over as many patches at a time as the workspace
 * holds. A patch is the values under one window, as a row of a matrix. */
#ifndef MF_WINDOW_CONVOLUTION_H
#define MF_WINDOW_CONVOLUTION_H

#include "window/window.h"

typedef enum mf_convolution_method {
  MF_BY_PATCHES,
  MF_BY_PIXELS,   /* each pixel is its own patch, so the images are the matrix */
  MF_BY_CHANNELS, /* each channel has one kernel of its own, so there is no matrix */
  MF_BY_SAMPLES   /* deformable */
} mf_convolution_method;

typedef struct mf_convolution {
  mf_window_settings settings;
  mf_window window;
  mf_convolution_method method;
  mf_dtype dtype; /* of the inputs */
  int64_t element_bytes, out_channels, patch_length;
  char *arrays[MF_CONVOLUTION_FORM_COUNT];
  const void *offsets;
  char *workspace;
} mf_convolution;

mf_convolution mf_convolution_of(const mf_job *job);

size_t mf_convolution_workspace(const mf_convolution *c);
bool mf_run_convolution(mf_context *context, mf_sweeper *sweeper, const mf_convolution *c, mf_error *error);

#endif
