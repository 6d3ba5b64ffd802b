#include "window/convolution.h"

#include "core/dtype.h"
#include "core/integers.h"

enum {
  MOST_PATCHES = 1 << 30, /* a product's sizes fit an int */
  MOST_PARTS = 1024
};

static bool reads_each_pixel_once(const mf_window_axis *axis) {
  return axis->taps == 1 && axis->stride == 1 && axis->results == axis->size;
}

static mf_convolution_method method_for(const mf_convolution *c) {
  const mf_window *w = &c->window;
  if (c->settings.is_deformable) return MF_BY_SAMPLES;
  if (w->groups > 1 && w->groups == w->channels && w->groups == c->out_channels) return MF_BY_CHANNELS;
  return reads_each_pixel_once(&w->down) && reads_each_pixel_once(&w->across) ? MF_BY_PIXELS : MF_BY_PATCHES;
}

mf_convolution mf_convolution_of(const mf_job *job) {
  mf_convolution c = {.settings = mf_window_settings_of(job->settings),
                      .dtype = job->inputs[0].dtype,
                      .element_bytes = (int64_t)mf_dtype_size(job->inputs[0].dtype),
                      .workspace = job->workspace};
  const mf_array *arrays[MF_CONVOLUTION_FORM_COUNT];
  for (int role = 0; role < MF_CONVOLUTION_FORM_COUNT; role++) {
    arrays[role] = role == c.settings.form ? &job->output : &job->inputs[role - (role > c.settings.form)];
    c.arrays[role] = arrays[role]->data;
  }
  if (c.settings.is_deformable) c.offsets = job->inputs[job->input_count - 1].data;
  const int64_t *result = arrays[MF_CONVOLUTION_RESULT]->shape;
  c.window = mf_window_between(&c.settings, arrays[MF_CONVOLUTION_IMAGES]->shape, result);
  c.out_channels = result[3];
  c.patch_length = mf_tap_count(&c.window) * c.window.channels;
  c.method = method_for(&c);
  return c;
}

/* ---- The workspace ---- */

/* The size of each of the fewest equal pieces that are no larger than `most`. */
static int64_t piece_size(int64_t total, int64_t most) {
  return mf_divide_up(total, mf_divide_up(total, mf_larger(most, 1)));
}

static int64_t patches_at_once(const mf_convolution *c) {
  int64_t fitting = c->settings.patch_bytes / (c->patch_length * c->element_bytes);
  return piece_size(mf_result_pixels(&c->window), c->method == MF_BY_PIXELS ? MOST_PATCHES : fitting);
}

static int64_t part_bytes(const mf_convolution *c) {
  return c->patch_length * (int64_t)mf_dtype_size(mf_working_dtype(c->dtype));
}

static int64_t result_lines(const mf_convolution *c) { return c->window.batch * c->window.down.results; }

static int64_t lines_in_a_part(const mf_convolution *c) {
  int64_t parts = mf_smaller(MOST_PARTS, c->settings.patch_bytes / part_bytes(c));
  return mf_divide_up(result_lines(c), mf_larger(parts, 1));
}

static int64_t reach_bytes(const mf_convolution *c, int64_t count) {
  bool searches = c->method == MF_BY_SAMPLES && c->settings.form == MF_CONVOLUTION_IMAGES;
  return searches ? mf_reach_entries(count) * (int64_t)sizeof(mf_reach) : 0;
}

size_t mf_convolution_workspace(const mf_convolution *c) {
  if (c->method == MF_BY_PIXELS) return 0;
  if (c->method == MF_BY_CHANNELS) {
    if (c->settings.form != MF_CONVOLUTION_KERNEL) return 0;
    return (size_t)(mf_divide_up(result_lines(c), lines_in_a_part(c)) * part_bytes(c));
  }
  int64_t count = patches_at_once(c);
  return (size_t)(reach_bytes(c, count) + count * c->patch_length * c->element_bytes);
}

/* ---- Products, with one matrix for each group ---- */

static mf_matrix_layout grouped(const mf_convolution *c, int64_t row_length, bool transposed) {
  return (mf_matrix_layout){transposed, row_length, row_length / c->window.groups};
}

/* Of `count` patches and the kernel. */
static mf_gemm result_product(const mf_convolution *c, int64_t count) {
  int64_t groups = c->window.groups;
  return (mf_gemm){.dtype = c->dtype,
                   .batch = groups,
                   .m = count,
                   .n = c->out_channels / groups,
                   .k = c->patch_length / groups,
                   .a = grouped(c, c->patch_length, false),
                   .b = grouped(c, c->out_channels, false),
                   .c = grouped(c, c->out_channels, false),
                   .alpha = {1}};
}

/* Of the result and the kernel. */
static mf_gemm patch_product(const mf_convolution *c, int64_t count) {
  const mf_gemm forward = result_product(c, count);
  mf_gemm gemm = forward;
  gemm.n = forward.k;
  gemm.k = forward.n;
  gemm.a = forward.c;
  gemm.b.transposed = true;
  gemm.c = forward.a;
  return gemm;
}

/* Of the patches and the result. */
static mf_gemm kernel_product(const mf_convolution *c, int64_t count, bool accumulates) {
  mf_gemm gemm = result_product(c, count);
  gemm.m = gemm.k;
  gemm.k = count;
  gemm.a.transposed = true;
  gemm.beta[0] = accumulates;
  gemm.gives_f32 = mf_is_half(c->dtype);
  return gemm;
}

/* ---- Running ---- */

typedef struct run {
  mf_context *context;
  mf_sweeper *sweeper;
  const mf_convolution *c;
  mf_error *error;
  const char *images, *kernel, *result, *weights;
  char *out;
  mf_sweep sweep;
} run;

static bool sweep(run *r, mf_sweep_kind kind, int64_t first_row, int64_t rows, int64_t width, const void *a,
                  const void *b, void *out) {
  r->sweep.first_row = first_row;
  r->sweep.rows = rows;
  r->sweep.width = width;
  return r->sweeper(r->context, kind, r->c->dtype, &r->sweep, (mf_sweep_data){a, b, r->c->offsets, out},
                    r->error);
}

static bool multiply(const run *r, mf_gemm gemm, const void *a, const void *b, void *out) {
  return r->context->backend->gemm(r->context, &gemm, a, b, out, r->error);
}

static bool run_by_channels(run *r) {
  const mf_convolution *c = r->c;
  const mf_window *w = &c->window;
  if (c->settings.form == MF_CONVOLUTION_RESULT)
    return sweep(r, MF_SWEEP_DEPTHWISE, 0, mf_result_pixels(w), w->channels, r->images, r->kernel, r->out);
  if (c->settings.form == MF_CONVOLUTION_IMAGES)
    return sweep(r, MF_SWEEP_DEPTHWISE_BY_INPUT, 0, mf_input_pixels(w), w->channels, r->kernel, r->result,
                 r->out);
  r->sweep.count = lines_in_a_part(c);
  r->sweep.parts = mf_divide_up(result_lines(c), r->sweep.count);
  return sweep(r, MF_SWEEP_DEPTHWISE_BY_KERNEL, 0, r->sweep.parts * mf_tap_count(w), w->channels, r->images,
               r->result, c->workspace) &&
         sweep(r, MF_SWEEP_ADD_PARTS, 0, mf_tap_count(w), w->channels, c->workspace, NULL, r->out);
}

static bool gather_patches(run *r, void *patches) {
  const mf_window *w = &r->c->window;
  int64_t rows = r->sweep.count * w->groups * mf_tap_count(w);
  mf_sweep_kind kind = r->c->method == MF_BY_SAMPLES ? MF_SWEEP_SAMPLE : MF_SWEEP_UNFOLD;
  return r->c->method == MF_BY_PIXELS ||
         sweep(r, kind, 0, rows, w->channels / w->groups, r->images, r->weights, patches);
}

static bool add_patches_to_images(run *r, const void *patches) {
  const mf_window *w = &r->c->window;
  const mf_window_axis *down = &w->down;
  mf_pixel first = mf_result_pixel(w, r->sweep.first),
           last = mf_result_pixel(w, r->sweep.first + r->sweep.count - 1);
  if (r->c->method == MF_BY_PIXELS) return true;
  if (r->c->method == MF_BY_SAMPLES)
    return sweep(r, MF_SWEEP_SAMPLE_REACH, 0, r->sweep.count, 1, NULL, NULL, r->c->workspace) &&
           sweep(r, MF_SWEEP_SAMPLE_BY_INPUT, first.image * down->size,
                 (last.image - first.image + 1) * down->size, w->channels, r->c->workspace, r->weights,
                 r->out);
  int64_t top = mf_smaller(mf_larger(mf_tap_position(down, first.y, 0), 0), down->size);
  int64_t bottom = mf_smaller(mf_larger(mf_tap_position(down, last.y, down->taps - 1) + 1, 0), down->size);
  int64_t begin = mf_input_number(w, first.image, top, 0), end = mf_input_number(w, last.image, bottom, 0);
  return begin >= end || sweep(r, MF_SWEEP_FOLD, begin * w->groups, (end - begin) * w->groups,
                               w->channels / w->groups, patches, NULL, r->out);
}

static bool run_piece(run *r, int64_t first, int64_t count) {
  const mf_convolution *c = r->c;
  r->sweep.first = first;
  r->sweep.count = count;
  char *results = c->arrays[MF_CONVOLUTION_RESULT] + first * c->out_channels * c->element_bytes;
  char *patches = c->method == MF_BY_PIXELS
                      ? c->arrays[MF_CONVOLUTION_IMAGES] + first * c->patch_length * c->element_bytes
                      : c->workspace + reach_bytes(c, count);
  switch (c->settings.form) {
  case MF_CONVOLUTION_RESULT:
    return gather_patches(r, patches) && multiply(r, result_product(c, count), patches, r->kernel, results);
  case MF_CONVOLUTION_KERNEL:
    return gather_patches(r, patches) &&
           multiply(r, kernel_product(c, count, first > 0), patches, results, r->out);
  case MF_CONVOLUTION_IMAGES:
    return multiply(r, patch_product(c, count), results, r->kernel, patches) &&
           add_patches_to_images(r, patches);
  default:
    return multiply(r, patch_product(c, count), results, r->kernel, patches) &&
           sweep(r, MF_SWEEP_SAMPLE_BY_WEIGHT, 0, count * mf_tap_count(&c->window) * MF_CORNERS, 1, r->images,
                 patches, r->out);
  }
}

bool mf_run_convolution(mf_context *context, mf_sweeper *sweeper, const mf_convolution *c, mf_error *error) {
  const mf_window *w = &c->window;
  run r = {.context = context,
           .sweeper = sweeper,
           .c = c,
           .error = error,
           .images = c->arrays[MF_CONVOLUTION_IMAGES],
           .kernel = c->arrays[MF_CONVOLUTION_KERNEL],
           .result = c->arrays[MF_CONVOLUTION_RESULT],
           .weights = c->arrays[MF_CONVOLUTION_WEIGHTS],
           .out = c->arrays[c->settings.form],
           .sweep = {.window = *w}};
  if (c->method == MF_BY_CHANNELS) return run_by_channels(&r);
  bool adds_to_images = c->settings.form == MF_CONVOLUTION_IMAGES && c->method != MF_BY_PIXELS;
  if (adds_to_images && !sweep(&r, MF_SWEEP_CLEAR, 0, mf_input_pixels(w), w->channels, NULL, NULL, r.out))
    return false;
  int64_t pixels = mf_result_pixels(w), at_once = patches_at_once(c);
  for (int64_t first = 0; first < pixels; first += at_once)
    if (!run_piece(&r, first, mf_smaller(at_once, pixels - first))) return false;
  return true;
}
