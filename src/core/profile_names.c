#include "core/profile_names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/context.h"
#include "core/dtype.h"

void mf_name_add(mf_profiled *step, const char *format, ...) {
  size_t length = strlen(step->name);
  va_list values;
  va_start(values, format);
  vsnprintf(step->name + length, sizeof step->name - length, format, values);
  va_end(values);
}

void mf_name_add_shape(mf_profiled *step, mf_dtype dtype, int ndim, const int64_t *shape) {
  mf_name_add(step, " %s[", dtype == MF_DEFAULT_DTYPE ? "" : mf_dtype_name(dtype));
  for (int d = 0; d < ndim; d++) mf_name_add(step, "%s%" PRId64, d ? ", " : "", shape[d]);
  mf_name_add(step, "]");
}

const mf_profiled *mf_profiled_gemm(mf_profiled *step, const mf_gemm *gemm) {
  int64_t size = (int64_t)mf_dtype_size(gemm->dtype);
  *step = (mf_profiled){.name = "matmul", .bytes_written = gemm->batch * gemm->m * gemm->n * size};
  int64_t a[] = {gemm->a.batch_stride ? gemm->batch : 1, gemm->m, gemm->k};
  int64_t b[] = {gemm->b.batch_stride ? gemm->batch : 1, gemm->k, gemm->n};
  step->bytes_read = (a[0] * a[1] * a[2] + b[0] * b[1] * b[2]) * size;
  if (gemm->beta[0] != 0 || gemm->beta[1] != 0) step->bytes_read += step->bytes_written;
  mf_name_add_shape(step, gemm->dtype, a[0] > 1 ? 3 : 2, a[0] > 1 ? a : a + 1);
  mf_name_add(step, " by");
  mf_name_add_shape(step, MF_DEFAULT_DTYPE, b[0] > 1 ? 3 : 2, b[0] > 1 ? b : b + 1);
  return step;
}

const mf_profiled *mf_profiled_transform(mf_profiled *step, const mf_transform *transform) {
  static const char *const names[] = {
      [MF_FFT] = "fft", [MF_IFFT] = "ifft", [MF_RFFT] = "rfft", [MF_IRFFT] = "irfft"};
  bool is_real = transform->kind == MF_RFFT || transform->kind == MF_IRFFT;
  int64_t bytes = transform->batch * (int64_t)mf_dtype_size(transform->real_dtype);
  for (int axis = 0; axis < transform->rank - 1; axis++) bytes *= transform->sizes[axis];
  int64_t last = transform->sizes[transform->rank - 1];
  int64_t complex_bytes = 2 * bytes * (is_real ? last / 2 + 1 : last);
  *step = (mf_profiled){.bytes_read = transform->kind == MF_RFFT ? bytes * last : complex_bytes,
                        .bytes_written = transform->kind == MF_IRFFT ? bytes * last : complex_bytes};
  mf_name_add(step, "%s", names[transform->kind]);
  mf_name_add_shape(step, is_real ? transform->real_dtype : mf_complex_dtype(transform->real_dtype),
                    (int)transform->rank, transform->sizes);
  if (transform->batch > 1) mf_name_add(step, ", batch of %" PRId64, transform->batch);
  return step;
}

/* An axis with no stride repeats the same elements. */
static int64_t distinct_bytes(const mf_array *array, bool is_dense) {
  int64_t bytes = (int64_t)mf_dtype_size(array->dtype);
  for (int d = 0; d < array->ndim; d++)
    if (is_dense || array->strides[d]) bytes *= array->shape[d];
  return bytes;
}

const mf_profiled *mf_profiled_job(mf_profiled *step, const mf_job *job) {
  *step = (mf_profiled){.bytes_written = distinct_bytes(&job->output, true)};
  mf_name_add(step, "%s", mf_routine_name(job->kind));
  for (int i = 0; i < job->input_count; i++) {
    step->bytes_read += distinct_bytes(&job->inputs[i], false);
    mf_name_add_shape(step, i ? MF_DEFAULT_DTYPE : job->inputs[i].dtype, job->inputs[i].ndim,
                      job->inputs[i].shape);
  }
  mf_name_add(step, " ->");
  mf_name_add_shape(step, job->output.dtype, job->output.ndim, job->output.shape);
  return step;
}

bool mf_profiled_copy(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error) {
  if (context->profiler) mf_profile_begin(context);
  bool done = context->backend->copy(context, target, source, bytes, error);
  if (context->profiler)
    mf_profile_end(context,
                   done ? &(mf_profiled){"memory copy", NULL, (int64_t)bytes, (int64_t)bytes} : NULL);
  return done;
}
