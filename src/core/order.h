/* What the scan and sort routines are asked, as every back end reads it. */
#ifndef MF_CORE_ORDER_H
#define MF_CORE_ORDER_H

#include "core/dtype.h"
#include "core/routine.h"

/* ---- MF_ROUTINE_SCAN, on dense inputs ---- */

typedef enum mf_scan_op {
  /* Of i64, u64, f32, f64, c64 or c128. Floats accumulate in f64. A product is never in reverse. */
  MF_SCAN_SUM,
  MF_SCAN_PRODUCT,
  /* Of floats or complex (values, links): y[i] = values[i] + links[i] y[i - 1], or in reverse
   * y[i] = values[i] + links[i + 1] y[i + 1]. Each direction is the other's transpose. */
  MF_SCAN_RECURRENCE,
  /* The i64 positions at which a bool vector is true. The output has room for just these. */
  MF_SCAN_POSITIONS
} mf_scan_op;

enum { MF_SCAN_OP, MF_SCAN_AXIS, MF_SCAN_REVERSE }; /* the settings */

/* Along the middle axis of [outer, length, inner]. */
typedef struct mf_scan {
  mf_scan_op op;
  mf_dtype dtype;
  bool reverse;
  int64_t outer, length, inner;
} mf_scan;

/* A complex sum becomes one of twice as many real columns. */
static inline mf_scan mf_scan_of(const mf_job *job) {
  const mf_array *x = &job->inputs[0];
  int64_t axis = job->settings[MF_SCAN_AXIS];
  mf_scan scan = {
      (mf_scan_op)job->settings[MF_SCAN_OP], x->dtype, job->settings[MF_SCAN_REVERSE], 1, x->shape[axis], 1};
  for (int d = 0; d < x->ndim; d++) {
    if (d < axis) scan.outer *= x->shape[d];
    if (d > axis) scan.inner *= x->shape[d];
  }
  if (scan.op == MF_SCAN_SUM && mf_is_complex(scan.dtype)) {
    scan.dtype = mf_real_dtype(scan.dtype);
    scan.inner *= 2;
  }
  return scan;
}

/* ---- MF_ROUTINE_SORT ---- */

/* It gives the i64 positions, from 0, of the elements that come first in each dense, real row when it is
 * sorted stably. The output's last axis says how many. */

/* The settings. With the second, the output is the sorted rows themselves; only the CPU does that, and only
 * for elements of 4 or 8 bytes. */
enum { MF_SORT_DESCENDING, MF_SORT_GIVES_VALUES };

/* Turns an element's bits into an unsigned key that sorts as it should. An integer's is bits ^ sign ^ flip. A
 * float's is (sign + or - its magnitude) ^ flip, so that the zeros are equal; NaN's is `last`. */
typedef struct mf_key_rule {
  uint64_t sign, flip, last;
  uint64_t infinity; /* its bits, or 0 for an integer */
} mf_key_rule;

typedef struct mf_ranking {
  int64_t rows, length, kept;
  int element_bytes;
  mf_key_rule rule;
} mf_ranking;

static inline mf_ranking mf_ranking_of(const mf_job *job) {
  static const uint64_t infinities[MF_DTYPE_COUNT] = {
      [MF_F16] = 0x7c00, [MF_BF16] = 0x7f80, [MF_F32] = 0x7f800000, [MF_F64] = 0x7ff0000000000000};
  const mf_array *x = &job->inputs[0];
  int axis = x->ndim - 1, bytes = (int)mf_dtype_size(x->dtype);
  uint64_t top = UINT64_C(1) << (8 * bytes - 1), ones = top | (top - 1);
  mf_key_rule rule = {mf_is_signed(x->dtype) || mf_is_float(x->dtype) ? top : 0,
                      job->settings[MF_SORT_DESCENDING] ? ones : 0, ones, infinities[x->dtype]};
  mf_ranking ranking = {1, x->shape[axis], job->output.shape[axis], bytes, rule};
  for (int d = 0; d < axis; d++) ranking.rows *= x->shape[d];
  return ranking;
}

#endif
