/* Fitting a convolution to cuDNN, and falling back on patches and products.
 *
 * The workspace holds the kernel in cuDNN's order; then, if cuDNN cannot do the padding, *frames*, which are
 * the images with exactly the padding that the windows read; then cuDNN's own part. The batch goes in as many
 * pieces as that needs. */
#include "cuda/convolution.h"

#include <limits.h>
#include <stdio.h>

#include "core/dtype.h"
#include "core/integers.h"
#include "cuda/builtin.h"
#include "cuda/dnn.h"
#include "window/convolution.h"

enum {
  LONGEST_AXIS = 1 << 29, /* so that cuDNN's sums of sizes fit an int */
  PART_ALIGNMENT = 256,
  SPARE_BYTES = 1 << 20,
  SPARE_KERNELS = 16 /* for the partial sums of a kernel's gradient */
};

bool mf_gpu_read_cudnn_setting(mf_gpu *gpu, mf_error *error) {
  const char *value = getenv("MOONFUSE_CUDNN");
  if (!value || !*value || strcmp(value, "auto") == 0) return true;
  gpu->dnn_is_off = true;
  return strcmp(value, "off") == 0 || mf_fail_text(error, "MOONFUSE_CUDNN", value, "\"auto\" or \"off\"");
}

static const char *why_not_cudnn(const mf_context *context) {
  return ((const mf_gpu *)context->state)->dnn_is_off ? "MOONFUSE_CUDNN is off" : mf_dnn_absence();
}

/* ---- The layout, which follows from the job alone ---- */

typedef struct layout {
  mf_dnn_problem problem; /* but for its batch and workspace */
  bool is_framed;
  int64_t kernel_bytes;                           /* rounded up */
  int64_t image_bytes, frame_bytes, result_bytes; /* of one image; without frames, the first two are equal */
} layout;

static int64_t rounded_up(int64_t bytes) { return mf_divide_up(bytes, PART_ALIGNMENT) * PART_ALIGNMENT; }
static int64_t extent_of(const mf_window_axis *axis) { return (axis->taps - 1) * axis->dilation + 1; }
static int64_t span_of(const mf_window_axis *axis) {
  return (axis->results - 1) * axis->stride + extent_of(axis);
}

/* Whether padding the far side like the near one gives as many results, and leaves no window all padding. */
static bool pads_evenly(const mf_window_axis *axis) {
  int64_t spare = axis->size + 2 * axis->before - span_of(axis);
  return spare >= 0 && spare < axis->stride && axis->before < extent_of(axis);
}

static bool is_within_limits(const mf_window_axis *axis) {
  return mf_larger(mf_larger(axis->size, axis->before), mf_larger(axis->stride, axis->dilation)) <=
             LONGEST_AXIS &&
         span_of(axis) <= LONGEST_AXIS;
}

/* Or -1, if cuDNN cannot count its elements. */
static int64_t bytes_of(const mf_convolution *c, const int64_t size[2], int64_t channels) {
  int64_t pixels = size[0] * size[1];
  return pixels <= INT_MAX / channels ? pixels * channels * c->element_bytes : -1;
}

static bool lay_out(const mf_convolution *c, layout *l) {
  const mf_window *w = &c->window;
  if (!is_within_limits(&w->down) || !is_within_limits(&w->across)) return false;
  *l = (layout){.problem = {.form = c->settings.form,
                            .dtype = c->dtype,
                            .channels = w->channels,
                            .out_channels = c->out_channels,
                            .groups = w->groups},
                .is_framed = !pads_evenly(&w->down) || !pads_evenly(&w->across)};
  mf_dnn_problem *p = &l->problem;
  for (int d = 0; d < 2; d++) {
    const mf_window_axis *axis = d == 0 ? &w->down : &w->across;
    p->size[d] = l->is_framed ? span_of(axis) : axis->size;
    p->padding[d] = l->is_framed ? 0 : axis->before;
    p->results[d] = axis->results;
    p->taps[d] = axis->taps;
    p->stride[d] = axis->stride;
    p->dilation[d] = axis->dilation;
  }
  int64_t kernel_bytes = bytes_of(c, p->taps, w->channels / w->groups * c->out_channels);
  l->kernel_bytes = rounded_up(kernel_bytes);
  l->image_bytes = bytes_of(c, (int64_t[]){w->down.size, w->across.size}, w->channels);
  l->frame_bytes = bytes_of(c, p->size, w->channels);
  l->result_bytes = bytes_of(c, p->results, c->out_channels);
  return kernel_bytes > 0 && l->image_bytes > 0 && l->frame_bytes > 0 && l->result_bytes > 0;
}

/* The other methods are one product or one pass already, or are not cuDNN's to do. */
static bool needs_patches(const mf_convolution *c) { return c->method == MF_BY_PATCHES; }

/* Some algorithms copy their arrays into another layout, so there is room for that, within the bound. */
static int64_t workspace_for(const mf_convolution *c, const layout *l) {
  int64_t bound = c->settings.patch_bytes;
  int64_t for_an_image = (2 + l->is_framed) * l->frame_bytes + 2 * l->result_bytes;
  int64_t wanted = mf_smaller(c->window.batch, bound / for_an_image + 1) * for_an_image +
                   (1 + SPARE_KERNELS) * l->kernel_bytes + SPARE_BYTES;
  return mf_larger((int64_t)mf_convolution_workspace(c), mf_smaller(wanted, bound));
}

static size_t workspace_bytes(const mf_context *context, const mf_job *job) {
  const mf_convolution c = mf_convolution_of(job);
  layout l;
  return needs_patches(&c) && !why_not_cudnn(context) && lay_out(&c, &l) ? (size_t)workspace_for(&c, &l)
                                                                         : mf_convolution_workspace(&c);
}

/* ---- Pieces of the batch ---- */

typedef struct run {
  mf_context *context;
  const mf_convolution *c;
  mf_error *error;
  layout l;
  int64_t room;    /* in the workspace, after the kernel */
  int64_t at_once; /* the most images in a piece */
  mf_dnn_call call;
} run;

static bool is_aligned(uintptr_t offset) { return offset % MF_DNN_ALIGNMENT == 0; }

/* All that are left, or as many as leave the next piece aligned, which may be none. */
static int64_t images_in_a_piece(const run *r, int64_t most, int64_t left) {
  if (most >= left) return left;
  while (!is_aligned(most * r->l.image_bytes | most * r->l.result_bytes)) most--;
  return most;
}

static int64_t most_images(const run *r) {
  int64_t counted = INT_MAX * r->c->element_bytes / mf_larger(r->l.frame_bytes, r->l.result_bytes);
  return r->l.is_framed ? mf_smaller(counted, r->room / 2 / r->l.frame_bytes) : counted;
}

/* Fills in the call's problem, algorithm and workspace. A large piece is halved until the fastest algorithm
 * has room. */
static mf_dnn_outcome plan_piece(run *r, int64_t left) {
  mf_dnn_problem *p = &r->call.problem;
  mf_dnn_choice choice = {.algorithm = MF_DNN_NO_ALGORITHM};
  for (int64_t count = images_in_a_piece(r, r->at_once, left); count > 0;) {
    int64_t frames = r->l.is_framed ? rounded_up(count * r->l.frame_bytes) : 0;
    p->batch = count;
    p->workspace_bytes = r->room - frames;
    r->call.workspace = r->c->workspace + r->l.kernel_bytes + frames;
    if (!mf_dnn_choose(r->context, p, &choice, r->error)) return MF_DNN_FAILED;
    bool is_large = count * (r->l.frame_bytes + r->l.result_bytes) > p->workspace_bytes / 2;
    count = choice.is_cramped && is_large && count > 1 ? images_in_a_piece(r, (count + 1) / 2, left) : 0;
    if (count > 0) r->at_once = count;
  }
  r->call.algorithm = choice.algorithm;
  return choice.algorithm == MF_DNN_NO_ALGORITHM ? MF_DNN_REFUSED : MF_DNN_DONE;
}

/* ---- Copies into cuDNN's layouts and out of them ---- */

static bool transpose(const run *r, void *target, const void *source, int64_t rows, int64_t columns,
                      mf_dtype target_dtype, bool adds) {
  enum { TILE = 32, THREADS = 256, BLOCKS_FOR_A_MULTIPROCESSOR = 64, HEADER_BYTES = 256 };
  const mf_gpu *gpu = r->context->state;
  mf_dtype dtype = r->c->dtype;
  char header[HEADER_BYTES];
  snprintf(header, sizeof header,
           "#define mf_stored mf_%s\n#define mf_real mf_%s\n#define mf_target mf_%s\n#define MF_LANES 1",
           mf_dtype_name(dtype), mf_dtype_name(mf_working_dtype(dtype)), mf_dtype_name(target_dtype));
  const mf_builtin builtin = {"half.h cuda.h window.h lanes.h filter.h", header, "mf_transpose_filter"};
  int64_t blocks = mf_smaller(mf_divide_up(rows, TILE) * mf_divide_up(columns, TILE),
                              (int64_t)gpu->multiprocessors * BLOCKS_FOR_A_MULTIPROCESSOR);
  const mf_gpu_grid grid = {{(unsigned)blocks, 1, 1}, {TILE, THREADS / TILE, 1}, 0};
  const int32_t sizes[] = {(int32_t)rows, (int32_t)columns}, accumulates = adds;
  const mf_parameter parameters[] = {MF_PARAMETER(target),      MF_PARAMETER(source),
                                     MF_PARAMETER(sizes[0]),    MF_PARAMETER(sizes[1]),
                                     MF_PARAMETER(accumulates), {0}};
  return mf_gpu_launch_builtin(r->context, &builtin, &grid, parameters, r->error);
}

static int64_t taps_of_an_output(const mf_convolution *c) { return c->patch_length / c->window.groups; }

static bool give_kernel(const run *r) {
  const mf_convolution *c = r->c;
  return transpose(r, c->workspace, c->arrays[MF_CONVOLUTION_KERNEL], taps_of_an_output(c), c->out_channels,
                   c->dtype, false);
}

static bool take_kernel(const run *r, bool adds) {
  const mf_convolution *c = r->c;
  return transpose(r, c->arrays[MF_CONVOLUTION_KERNEL], c->workspace, c->out_channels, taps_of_an_output(c),
                   mf_working_dtype(c->dtype), adds);
}

static mf_window_axis shifted(const mf_window_axis *axis, bool to_frames) {
  return (mf_window_axis){.size = to_frames ? axis->size : span_of(axis),
                          .results = to_frames ? span_of(axis) : axis->size,
                          .before = to_frames ? axis->before : -axis->before,
                          .taps = 1,
                          .stride = 1,
                          .dilation = 1};
}

/* Unfolding with a window of one pixel pads and crops. */
static bool reframe(const run *r, void *target, const void *source, bool to_frames) {
  const mf_window *w = &r->c->window;
  mf_sweep sweep = {.window = {shifted(&w->down, to_frames), shifted(&w->across, to_frames),
                               r->call.problem.batch, w->channels, 1},
                    .width = w->channels};
  sweep.rows = sweep.count = mf_result_pixels(&sweep.window);
  return mf_gpu_sweep(r->context, MF_SWEEP_UNFOLD, r->c->dtype, &sweep,
                      (mf_sweep_data){.a = source, .out = target}, r->error);
}

/* ---- Running ---- */

static mf_dnn_outcome run_piece(run *r, int64_t first) {
  const mf_convolution *c = r->c;
  bool writes_images = c->settings.form == MF_CONVOLUTION_IMAGES;
  bool writes_kernel = c->settings.form == MF_CONVOLUTION_KERNEL;
  char *images = c->arrays[MF_CONVOLUTION_IMAGES] + first * r->l.image_bytes;
  char *frames = c->workspace + r->l.kernel_bytes;
  r->call.arrays[MF_CONVOLUTION_IMAGES] = r->l.is_framed ? frames : images;
  r->call.arrays[MF_CONVOLUTION_KERNEL] = c->workspace;
  r->call.arrays[MF_CONVOLUTION_RESULT] = c->arrays[MF_CONVOLUTION_RESULT] + first * r->l.result_bytes;

  if (!writes_kernel && first == 0 && !give_kernel(r)) return MF_DNN_FAILED;
  if (!writes_images && r->l.is_framed && !reframe(r, frames, images, true)) return MF_DNN_FAILED;
  mf_dnn_outcome outcome = mf_dnn_convolve(r->context, &r->call, r->error);
  if (outcome != MF_DNN_DONE) return outcome;
  if (writes_images && r->l.is_framed && !reframe(r, images, frames, false)) return MF_DNN_FAILED;
  return !writes_kernel || take_kernel(r, first > 0) ? MF_DNN_DONE : MF_DNN_FAILED;
}

static mf_dnn_outcome run_pieces(run *r) {
  const mf_convolution *c = r->c;
  uintptr_t addresses = (uintptr_t)c->arrays[MF_CONVOLUTION_IMAGES] |
                        (uintptr_t)c->arrays[MF_CONVOLUTION_RESULT] | (uintptr_t)c->workspace;
  if (!is_aligned(addresses) || !lay_out(c, &r->l)) return MF_DNN_REFUSED;
  r->room = workspace_for(c, &r->l) - r->l.kernel_bytes;
  if (r->room < 2 * (int64_t)PART_ALIGNMENT) return MF_DNN_REFUSED;
  r->at_once = most_images(r);
  r->call.problem = r->l.problem;
  r->call.problem.allows_tf32 = c->dtype == MF_F32 && r->context->tf32;
  for (int64_t first = 0; first < c->window.batch; first += r->call.problem.batch) {
    mf_dnn_outcome outcome = plan_piece(r, c->window.batch - first);
    if (outcome == MF_DNN_DONE) outcome = run_piece(r, first);
    if (outcome != MF_DNN_DONE) return outcome;
  }
  return MF_DNN_DONE;
}

static mf_dnn_outcome do_without(mf_context *context, mf_log_level level, const char *reason) {
  ((mf_gpu *)context->state)->does_without_dnn = true;
  mf_log(context, level, "convolving without cuDNN: %s", reason);
  return MF_DNN_REFUSED;
}

static mf_dnn_outcome start_cudnn(mf_context *context, mf_error *error) {
  const char *absence = why_not_cudnn(context);
  if (absence) return do_without(context, MF_LOG_INFO, absence);
  mf_error failure;
  mf_dnn_outcome outcome = mf_dnn_start(context, &failure);
  if (outcome == MF_DNN_FAILED && error) *error = failure;
  return outcome == MF_DNN_REFUSED ? do_without(context, MF_LOG_WARNING, failure.message) : outcome;
}

static mf_dnn_outcome try_cudnn(mf_context *context, const mf_convolution *c, mf_error *error) {
  if (!needs_patches(c) || ((const mf_gpu *)context->state)->does_without_dnn) return MF_DNN_REFUSED;
  if (!mf_gpu_enter(context, error)) return MF_DNN_FAILED;
  mf_dnn_outcome outcome = start_cudnn(context, error);
  if (outcome == MF_DNN_DONE) outcome = run_pieces(&(run){.context = context, .c = c, .error = error});
  mf_gpu_leave(context);
  return outcome;
}

/* A refusal may come after some pieces, whose results are then written again. */
static bool convolve(mf_context *context, const mf_job *job, mf_error *error) {
  const mf_convolution c = mf_convolution_of(job);
  mf_dnn_outcome outcome = try_cudnn(context, &c, error);
  return outcome == MF_DNN_REFUSED ? mf_run_convolution(context, mf_gpu_sweep, &c, error)
                                   : outcome == MF_DNN_DONE;
}

const mf_routine mf_gpu_convolution = {workspace_bytes, convolve};
