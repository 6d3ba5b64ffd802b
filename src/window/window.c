#include "window/window.h"

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static mf_window_axis axis_of(const mf_window_settings *settings, int d, int64_t size, int64_t results) {
  int64_t stride = settings->stride[d], dilation = settings->dilation[d];
  int64_t common = common_divisor(stride, dilation);
  return (mf_window_axis){.size = size,
                          .results = results,
                          .taps = settings->taps[d],
                          .stride = stride,
                          .dilation = dilation,
                          .before = settings->before[d],
                          .tap_step = stride / common,
                          .result_step = dilation / common};
}

mf_window mf_window_between(const mf_window_settings *settings, const int64_t *images,
                            const int64_t *result) {
  return (mf_window){.down = axis_of(settings, 0, images[1], result[1]),
                     .across = axis_of(settings, 1, images[2], result[2]),
                     .batch = images[0],
                     .channels = images[3],
                     .groups = settings->groups};
}

size_t mf_pooling_workspace(const mf_context *context, const mf_job *job) {
  (void)context, (void)job;
  return 0;
}

bool mf_run_pooling(mf_context *context, mf_sweeper *sweeper, const mf_job *job, mf_error *error) {
  mf_window_settings settings = mf_window_settings_of(job->settings);
  mf_sweep_kind kind = (mf_sweep_kind)settings.form;
  const int64_t *read = job->inputs[0].shape, *written = job->output.shape;
  bool writes_images = kind == MF_SWEEP_POOL_UNPICK || kind == MF_SWEEP_POOL_SHARE;
  const mf_sweep sweep = {.window = writes_images ? mf_window_between(&settings, written, read)
                                                  : mf_window_between(&settings, read, written),
                          .rows = written[0] * written[1] * written[2],
                          .width = written[3],
                          .counts_padding = settings.counts_padding};
  if (kind == MF_SWEEP_POOL_AVERAGE && mf_tap_count(&sweep.window) > MF_LONG_WINDOW)
    kind = MF_SWEEP_POOL_LONG_AVERAGE;
  const mf_sweep_data data = {.a = job->inputs[0].data,
                              .b = job->input_count > 1 ? job->inputs[1].data : NULL,
                              .out = job->output.data};
  return sweeper(context, kind, job->inputs[0].dtype, &sweep, data, error);
}
