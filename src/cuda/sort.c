/* Sorting rows, by kernels/sort.h: one launch sorts tiles, and each further one merges pairs of runs from one
 * half of the workspace into the other. */
#include <stdio.h>

#include "core/integers.h"
#include "cuda/builtin.h"
#include "cuda/order.h"

enum { THREADS = 256, TILE = 2048 };

static int word_bytes(const mf_ranking *ranking) {
  return ranking->element_bytes <= 4 && ranking->length <= UINT32_MAX ? 4 : 8;
}

/* For the items that the tiles keep. Merging never keeps more. */
static size_t half_bytes(const mf_ranking *r) {
  int64_t items = r->length / TILE * mf_smaller(TILE, r->kept) + mf_smaller(r->length % TILE, r->kept);
  return (size_t)(r->rows * items * 2 * word_bytes(r));
}

static size_t workspace_bytes(const mf_context *context, const mf_job *job) {
  (void)context;
  const mf_ranking ranking = mf_ranking_of(job);
  return ranking.length <= TILE ? 0 : (ranking.length <= 2 * TILE ? 1 : 2) * half_bytes(&ranking);
}

static bool launch(mf_context *context, const char *entry, int element_bytes, const mf_ranking *ranking,
                   int64_t blocks, const mf_parameter *parameters, mf_error *error) {
  char header[64];
  snprintf(header, sizeof header, "typedef mf_u%d Bits; typedef mf_u%d Word;", 8 * element_bytes,
           8 * word_bytes(ranking));
  const mf_gpu_grid grid = {{(unsigned)blocks, 1, 1}, {THREADS, 1, 1}, 0};
  return mf_gpu_launch_builtin(context, &(mf_builtin){"cuda.h sort.h", header, entry}, &grid, parameters,
                               error);
}

static bool sort_tiles(mf_context *context, const mf_job *job, mf_ranking r, mf_error *error) {
  int width_bits = 0;
  while (INT64_C(1) << width_bits < mf_smaller(r.length, TILE)) width_bits++;
  void *values = job->inputs[0].data, *items = job->workspace;
  void *positions = r.length <= TILE ? job->output.data : NULL;
  const mf_parameter parameters[] = {
      MF_PARAMETER(values),      MF_PARAMETER(items),           MF_PARAMETER(positions),
      MF_PARAMETER(r.rows),      MF_PARAMETER(r.length),        MF_PARAMETER(r.kept),
      MF_PARAMETER(width_bits),  MF_PARAMETER(r.rule.sign),     MF_PARAMETER(r.rule.flip),
      MF_PARAMETER(r.rule.last), MF_PARAMETER(r.rule.infinity), {0}};
  int64_t blocks = mf_divide_up(r.rows * mf_divide_up(r.length, TILE), TILE >> width_bits);
  return launch(context, "mf_sort_tiles", r.element_bytes, &r, blocks, parameters, error);
}

static bool run(mf_context *context, const mf_job *job, mf_error *error) {
  mf_ranking r = mf_ranking_of(job);
  if (!sort_tiles(context, job, r, error)) return false;
  size_t half = half_bytes(&r), offset = 0;
  for (int64_t width = TILE; width < r.length; width *= 2, offset = half - offset) {
    bool is_last = 2 * width >= r.length;
    void *source = (char *)job->workspace + offset;
    void *items = is_last ? NULL : (char *)job->workspace + (half - offset);
    void *positions = is_last ? job->output.data : NULL;
    const mf_parameter parameters[] = {MF_PARAMETER(source),
                                       MF_PARAMETER(items),
                                       MF_PARAMETER(positions),
                                       MF_PARAMETER(r.length),
                                       MF_PARAMETER(r.kept),
                                       MF_PARAMETER(width),
                                       {0}};
    int64_t blocks =
        r.rows * mf_divide_up(r.length, 2 * width) * mf_divide_up(mf_smaller(2 * width, r.kept), TILE);
    if (!launch(context, "mf_merge_runs", word_bytes(&r), &r, blocks, parameters, error)) return false;
  }
  return true;
}

const mf_routine mf_gpu_sort = {workspace_bytes, run};
