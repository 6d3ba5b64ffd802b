/* Scans, by kernels/scan.h. Where there are too few rows to fill the GPU, the axis is cut into chunks: one
 * launch totals them, the totals are scanned in the same way, and another launch starts each from those. */
#include <stdio.h>

#include "core/integers.h"
#include "cuda/builtin.h"
#include "cuda/order.h"

enum { THREADS = 256, WARP = 32, RUN = 4, FEWEST_STEPS = 8, THREADS_PER_MULTIPROCESSOR = 2048 };

/* The elements, or the totals of the level below. */
typedef struct level {
  int64_t length, chunk, chunks, threads;
  int lanes, columns;
  int most_skew; /* see mf_scan */
} level;

static int power_of_two_for(int64_t count, int most) {
  int power = 1;
  while (power < count && power < most) power *= 2;
  return power;
}

static level level_of(const mf_context *context, const mf_scan *scan, int64_t length) {
  const mf_gpu *gpu = context->state;
  level l = {.length = length, .columns = power_of_two_for(scan->inner, WARP)};
  l.lanes = power_of_two_for(mf_divide_up(length, RUN), WARP / l.columns);
  int64_t threads = scan->outer * mf_divide_up(scan->inner, l.columns) * l.columns * l.lanes;
  /* Chunks read the input twice, which pays only if they give several times as many threads. */
  int64_t wanted = (int64_t)gpu->multiprocessors * THREADS_PER_MULTIPROCESSOR / threads;
  bool has_ragged_rows = scan->outer > 1 && scan->inner == 1 && length % RUN != 0 && l.lanes == WARP;
  l.most_skew = has_ragged_rows && length == scan->length && !scan->reverse ? RUN - 1 : 0;
  int64_t steps = mf_divide_up(length + l.most_skew, l.lanes * RUN);
  if (wanted >= 4) steps = mf_smaller(steps, mf_larger(mf_divide_up(steps, wanted), FEWEST_STEPS));
  l.chunk = steps * l.lanes * RUN;
  l.chunks = mf_divide_up(length + l.most_skew, l.chunk);
  l.threads = threads * l.chunks;
  return l;
}

static size_t totals_bytes(const mf_scan *scan, const level *l) {
  enum { LARGEST_STATE = 48 }; /* that of a complex recurrence */
  return l->chunks > 1 ? (size_t)(scan->outer * l->chunks * scan->inner) * LARGEST_STATE : 0;
}

static size_t workspace_bytes(const mf_context *context, const mf_job *job) {
  const mf_scan scan = mf_scan_of(job);
  size_t bytes = 0;
  for (level l = level_of(context, &scan, scan.length); l.chunks > 1; l = level_of(context, &scan, l.chunks))
    bytes += totals_bytes(&scan, &l);
  return bytes;
}

static bool launch(mf_context *context, const mf_job *job, level l, void *states, void *totals, void *carries,
                   mf_error *error) {
  static const char *const rules[] = {[MF_SCAN_SUM] = "mf_sum",
                                      [MF_SCAN_PRODUCT] = "mf_product",
                                      [MF_SCAN_RECURRENCE] = "mf_recurrence",
                                      [MF_SCAN_POSITIONS] = "mf_positions"};
  static const char *const types[MF_DTYPE_COUNT] = {
      [MF_BOOL] = "mf_u8, mf_i64",   [MF_U64] = "mf_u64, mf_u64", [MF_I64] = "mf_u64, mf_u64",
      [MF_F32] = "mf_f32, mf_f64",   [MF_F64] = "mf_f64, mf_f64", [MF_C64] = "mf_c64, mf_c128",
      [MF_C128] = "mf_c128, mf_c128"};
  mf_scan scan = mf_scan_of(job);
  char header[64];
  snprintf(header, sizeof header, "#define SCAN %s<%s>", rules[scan.op], types[scan.dtype]);
  void *values = job->inputs[0].data, *results = job->output.data;
  void *links = scan.op == MF_SCAN_RECURRENCE ? job->inputs[1].data : NULL;
  int64_t room = job->output.shape[0];
  int reverse = scan.reverse && !states; /* totals lie in the order of the scan */
  const mf_parameter parameters[] = {
      MF_PARAMETER(values),     MF_PARAMETER(links),   MF_PARAMETER(results),     MF_PARAMETER(states),
      MF_PARAMETER(totals),     MF_PARAMETER(carries), MF_PARAMETER(scan.outer),  MF_PARAMETER(l.length),
      MF_PARAMETER(scan.inner), MF_PARAMETER(l.chunk), MF_PARAMETER(room),        MF_PARAMETER(l.lanes),
      MF_PARAMETER(l.columns),  MF_PARAMETER(reverse), MF_PARAMETER(l.most_skew), {0}};
  const mf_gpu_grid grid = {{(unsigned)mf_divide_up(l.threads, THREADS), 1, 1}, {THREADS, 1, 1}, 0};
  return mf_gpu_launch_builtin(context, &(mf_builtin){"cuda.h scan.h", header, "mf_scan"}, &grid, parameters,
                               error);
}

static bool scan_level(mf_context *context, const mf_job *job, int64_t length, void *states, char *workspace,
                       mf_error *error) {
  const mf_scan scan = mf_scan_of(job);
  const level l = level_of(context, &scan, length);
  if (l.chunks == 1) return launch(context, job, l, states, NULL, NULL, error);
  return launch(context, job, l, states, workspace, NULL, error) &&
         scan_level(context, job, l.chunks, workspace, workspace + totals_bytes(&scan, &l), error) &&
         launch(context, job, l, states, NULL, workspace, error);
}

static bool run(mf_context *context, const mf_job *job, mf_error *error) {
  return scan_level(context, job, mf_scan_of(job).length, NULL, job->workspace, error);
}

const mf_routine mf_gpu_scan = {workspace_bytes, run};
