/* Convolution and pooling on the CPU, in f32 and f64. */
#include "core/integers.h"
#include "cpu/correlation.h"
#include "cpu/cpu.h"
#include "cpu/sweep.h"
#include "window/convolution.h"

enum {
  PIECE_WORK = 1 << 16, /* in elements read: less is not worth waking a worker for */
  PIECES_FOR_A_THREAD = 8,
  WORK_OF_A_ROW = 32
};

static bool share(mf_context *context, mf_task *task, void *argument, int64_t count, int64_t work_of_each,
                  mf_error *error) {
  int64_t grain = mf_larger(PIECE_WORK / work_of_each, count / context->threads / PIECES_FOR_A_THREAD);
  if (!mf_cpu_share(context, task, argument, count, grain, error)) return false;
  context->stats.launches++;
  return true;
}

/* ---- Unfolding, as mf_unfold does, but a line of taps at once where that is contiguous ---- */

typedef struct unfolding {
  const mf_window *window;
  int64_t element_bytes, first;
  const char *images;
  char *patches;
} unfolding;

/* One line of one patch, for one group, whose channels of the image's line start at `line`. */
static void unfold_line(const mf_window_axis *across, int64_t x, mf_taps inside, const char *line,
                        int64_t pixel_bytes, int64_t tap_bytes, char *target) {
  if (inside.first > 0) memset(target, 0, inside.first * tap_bytes);
  const char *source = line + mf_tap_position(across, x, inside.first) * pixel_bytes;
  int64_t count = inside.end - inside.first, step = across->dilation * pixel_bytes;
  char *first = target + inside.first * tap_bytes;
  if (step == tap_bytes)
    memcpy(first, source, count * tap_bytes);
  else
    for (int64_t tap = 0; tap < count; tap++) memcpy(first + tap * tap_bytes, source + tap * step, tap_bytes);
  if (inside.end < across->taps)
    memset(target + inside.end * tap_bytes, 0, (across->taps - inside.end) * tap_bytes);
}

static void unfold_patches(void *argument, int64_t begin, int64_t end) {
  const unfolding *u = argument;
  const mf_window *w = u->window;
  int64_t pixel_bytes = w->channels * u->element_bytes, tap_bytes = pixel_bytes / w->groups;
  int64_t line_bytes = w->across.taps * tap_bytes;
  char *target = u->patches + begin * mf_tap_count(w) * pixel_bytes;
  for (int64_t patch = begin; patch < end; patch++) {
    mf_pixel at = mf_result_pixel(w, u->first + patch);
    mf_taps inside = mf_taps_inside(&w->across, at.x);
    for (int64_t group = 0; group < w->groups; group++)
      for (int64_t ky = 0; ky < w->down.taps; ky++, target += line_bytes) {
        int64_t y = mf_tap_position(&w->down, at.y, ky);
        if (mf_is_inside(&w->down, y) && inside.first < inside.end)
          unfold_line(&w->across, at.x, inside,
                      u->images + mf_input_number(w, at.image, y, 0) * pixel_bytes + group * tap_bytes,
                      pixel_bytes, tap_bytes, target);
        else
          memset(target, 0, line_bytes);
      }
  }
}

/* ---- Sweeps ---- */

/* Roughly, how many times a row reads its channels. */
static int64_t count_terms(mf_sweep_kind kind, const mf_sweep *sweep) {
  const mf_window *w = &sweep->window;
  switch (kind) {
  case MF_SWEEP_CLEAR: return 1;
  case MF_SWEEP_SAMPLE: return MF_CORNERS;
  case MF_SWEEP_SAMPLE_BY_WEIGHT: return w->channels;
  case MF_SWEEP_SAMPLE_BY_INPUT: return MF_CORNERS * mf_tap_count(w) * w->across.results;
  case MF_SWEEP_DEPTHWISE_BY_KERNEL: return sweep->count * w->across.results;
  case MF_SWEEP_ADD_PARTS: return sweep->parts;
  default: return mf_tap_count(w);
  }
}

bool mf_cpu_run_sweep(mf_context *context, mf_sweep_kind kind, mf_dtype dtype, const mf_sweep *sweep,
                      mf_sweep_data data, mf_error *error) {
  const mf_window *w = &sweep->window;
  if (kind == MF_SWEEP_UNFOLD) {
    unfolding u = {w, (int64_t)mf_dtype_size(dtype), sweep->first, data.a, data.out};
    return share(context, unfold_patches, &u, sweep->count, mf_tap_count(w) * w->channels, error);
  }
  int64_t work = mf_smaller(count_terms(kind, sweep), PIECE_WORK) * mf_smaller(sweep->width, PIECE_WORK);
  mf_cpu_sweep argument = {sweep, data};
  return share(context, (dtype == MF_F32 ? mf_sweep_tasks_f32 : mf_sweep_tasks_f64)[kind], &argument,
               sweep->rows, work + WORK_OF_A_ROW, error);
}

static size_t convolution_workspace(const mf_context *context, const mf_job *job) {
  (void)context;
  const mf_convolution c = mf_convolution_of(job);
  return mf_is_direct(&c) ? mf_direct_workspace(&c) : mf_convolution_workspace(&c);
}

static bool convolve(mf_context *context, const mf_job *job, mf_error *error) {
  const mf_convolution c = mf_convolution_of(job);
  return mf_is_direct(&c) ? mf_convolve_directly(context, &c, error)
                          : mf_run_convolution(context, mf_cpu_run_sweep, &c, error);
}

static bool pool(mf_context *context, const mf_job *job, mf_error *error) {
  return mf_run_pooling(context, mf_cpu_run_sweep, job, error);
}

const mf_routine mf_cpu_convolution = {convolution_workspace, convolve};
const mf_routine mf_cpu_pooling = {mf_pooling_workspace, pool};
