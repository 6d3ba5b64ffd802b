/* A Fourier transform as passes over its arrays, each made of units that any thread may run.
 *
 * One pass, from input to output, covers the last axis and any before it that fit the nearest cache. Each
 * other axis is a pass in place over the complex side. It copies a strip of columns at a time into lines,
 * because FFTW's estimated plans are up to ten times slower across a large stride. A long last axis is folded
 * into a matrix, whose two axes are transformed as columns with twiddles in between. The cuts depend on the
 * sizes alone, so the thread count does not change the result. */
#ifndef MF_CPU_FFT_PLAN_H
#define MF_CPU_FFT_PLAN_H

#include "cpu/fft_lines.h"

typedef enum mf_pass_kind {
  MF_PASS_ROWS,
  MF_PASS_COLUMNS,
  MF_PASS_FOLD,    /* columns of the input become twiddled rows of the output */
  MF_PASS_UNTANGLE /* of a long real transform */
} mf_pass_kind;

/* Each of the `slabs` parts of the data has `count` rows, columns or frequencies, taken `width` at a time. */
typedef struct mf_fft_pass {
  mf_pass_kind kind;
  bool reads_input, writes_input; /* or else the output */
  int64_t slabs, read_slab_bytes, written_slab_bytes;
  int64_t count, width, elements; /* the last in all slabs */
  int64_t scratch_bytes;
  mf_lines lines;
  int64_t half;     /* the length that is untangled */
  int64_t twiddles; /* for each column of a fold: the fine ones, and then the coarse */
  char *table;
} mf_fft_pass;

typedef struct mf_fft_passes {
  const mf_fft_steps *steps;
  bool is_inverse;
  int count;
  mf_fft_pass at[MF_MAX_FFT_RANK + 2];
} mf_fft_passes;

/* `passes` starts zeroed, and is to be destroyed even on failure. */
bool mf_plan_passes(mf_fft_passes *passes, const mf_transform *transform, mf_error *error);
void mf_destroy_passes(mf_fft_passes *passes);

#endif
