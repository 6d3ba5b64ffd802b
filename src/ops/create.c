/* Tensors made from nothing. They stay formulas until they are needed. */
#include <math.h>

#include "ops/formula.h"
#include "ops/literal.h"
#include "ops/trace.h"

static mf_node *full(mf_call *call, const int64_t *shape, int ndim, const mf_tensor *value, mf_dtype dtype) {
  if (!mf_check_present(call, value, "value") || !mf_check_open(call, value->context) ||
      !mf_check_shape(call, shape, ndim) || !mf_check_dtype(call, &dtype, mf_tensor_dtype(value)))
    return NULL;
  if (!mf_admit(call, value)) return NULL;
  if (value->node && value->context != call->b.context)
    return MF_NO_NODE(MF_REFUSE(call, MF_DEVICE_MISMATCH, "the value must be on {}, not {}",
                                MF_TEXT("expected", call->b.context->device),
                                MF_TEXT("actual", value->context->device)));
  return mf_broadcast_to(call, mf_operand_into(call, value, dtype, "value"), ndim, shape);
}

mf_tensor *mf_full(mf_context *context, const int64_t *shape, int ndim, const mf_tensor *value,
                   mf_dtype dtype, mf_error *error) {
  mf_call call;
  return mf_call_tensor(
      &call, mf_call_in(&call, "full", context, error) ? full(&call, shape, ndim, value, dtype) : NULL);
}

mf_tensor *mf_eye(mf_context *context, int64_t n, mf_dtype dtype, mf_error *error) {
  mf_call call;
  const int64_t shape[] = {n, n};
  if (!mf_call_in(&call, "eye", context, error) || !mf_check_shape(&call, shape, 2) ||
      !mf_check_dtype(&call, &dtype, MF_F32))
    return mf_call_tensor(&call, NULL);
  mf_builder *b = &call.b;
  mf_node *diagonal = combine(b, MF_P_EQ, positions(b, counter_dtype(n), 0, 2, shape),
                              positions(b, counter_dtype(n), 1, 2, shape));
  return mf_call_tensor(&call, mf_build_cast(b, diagonal, dtype));
}

static bool check_finite(mf_call *call, const char *param, double value) {
  return isfinite(value) || mf_fail_number(call->b.error, param, value, "finite");
}

static bool check_count(mf_call *call, double count, mf_dtype dtype) {
  return count < 0x1p62 ||
         MF_REFUSE(call, MF_ALLOCATION_OVERFLOW, "the range is too long: {} elements of {} bytes",
                   MF_NUMBER("elements", count), MF_INT("element_bytes", mf_dtype_size(dtype)));
}

/* from + i * step. Floats are computed in f64, so that each value is rounded once. */
static mf_node *progression(mf_builder *b, mf_element from, mf_element step, int64_t count, mf_dtype dtype) {
  mf_node *steps = times(b, mf_build_iota(b, dtype, count), mf_build_constant(b, step, dtype, 1, &count));
  return plus(b, steps, mf_build_constant(b, from, dtype, 1, &count));
}

/* A narrow dtype must hold the ends whatever the variables are. */
static mf_node *symbolic_range(mf_call *call, int64_t from, int64_t to, int64_t step, mf_dtype dtype) {
  mf_builder *b = &call->b;
  int64_t distance = mf_size_minus(b->context, to, from), count;
  if (!mf_size_divides(b->context, step, mf_size_plus(b->context, distance, step), &count)) {
    if (!mf_check_concrete(call, distance)) return NULL;
    count = (distance > 0) == (step > 0) ? distance / step + 1 : 0;
  }
  count = count < 0 ? 0 : count;
  const mf_element ends[] = {mf_element_of_integer(mf_size_low(b->context, step > 0 ? from : to)),
                             mf_element_of_integer(mf_size_high(b->context, step > 0 ? to : from))};
  if (!mf_check_shape(call, &count, 1) || !mf_check_fits(call, &ends[0], dtype, "from") ||
      !mf_check_fits(call, &ends[1], dtype, "to"))
    return NULL;
  mf_node *steps = mf_build_iota(b, MF_I64, count);
  return mf_build_cast(b, plus(b, times(b, steps, integer(b, steps, step)), mf_build_size(b, from, steps)),
                       dtype);
}

static mf_node *range_of_integers(mf_call *call, int64_t from, int64_t to, int64_t step, mf_dtype dtype) {
  if (step == 0) return MF_NO_NODE(mf_fail_integer(call->b.error, "step", 0, "other than 0"));
  if (!mf_check_concrete(call, step)) return NULL;
  if (mf_symbols_find(call->b.context->symbols, from) || mf_symbols_find(call->b.context->symbols, to))
    return symbolic_range(call, from, to, step, dtype);
  bool is_empty = step > 0 ? to < from : to > from;
  uint64_t steps = step > 0 ? ((uint64_t)to - (uint64_t)from) / (uint64_t)step
                            : ((uint64_t)from - (uint64_t)to) / (0 - (uint64_t)step);
  mf_element first = mf_element_of_integer(from);
  mf_element last = mf_element_of_integer((int64_t)((uint64_t)from + steps * (uint64_t)step));
  if (!is_empty && (!check_count(call, (double)steps, dtype) || !mf_check_fits(call, &first, dtype, "from") ||
                    !mf_check_fits(call, &last, dtype, "to")))
    return NULL;
  /* A step that the dtype cannot hold wraps, and so does the arithmetic that uses it. */
  mf_node *values = progression(&call->b, first, mf_element_of_integer(step),
                                is_empty ? 0 : (int64_t)steps + 1, mf_is_integer(dtype) ? dtype : MF_I64);
  return mf_build_cast(&call->b, values, dtype);
}

/* What to divide both ends by, so that the distance between them is finite. */
static double safe_scale(double from, double to) { return isfinite(to - from) ? 1 : 2; }

static mf_node *range(mf_call *call, double from, double to, double step, mf_dtype dtype) {
  if (!check_finite(call, "from", from) || !check_finite(call, "to", to) || !check_finite(call, "step", step))
    return NULL;
  if (step == 0) return MF_NO_NODE(mf_fail_number(call->b.error, "step", 0, "other than 0"));
  if (mf_is_integer(dtype)) {
    mf_element ends[] = {mf_element_of(from), mf_element_of(step > 0 ? floor(to) : ceil(to)),
                         mf_element_of(step)};
    if (!mf_check_fits(call, &ends[0], MF_I64, "from") || !mf_check_fits(call, &ends[1], MF_I64, "to") ||
        !mf_check_fits(call, &ends[2], MF_I64, "step"))
      return NULL;
    return range_of_integers(call, (int64_t)from, (int64_t)ends[1].parts[0], (int64_t)step, dtype);
  }
  /* An end that is missed only by rounding, as 0.3 is in steps of 0.1, is included. */
  double slack = fmin(0x1p-50 * fmax(fabs(from), fabs(to)) / fabs(step), 0.25);
  double scale = safe_scale(from, to);
  double count = fmax(floor((to / scale - from / scale) / step * scale + slack) + 1, 0);
  if (!check_count(call, count, dtype)) return NULL;
  mf_node *values =
      progression(&call->b, mf_element_of(from / scale), mf_element_of(step / scale), (int64_t)count, MF_F64);
  return mf_build_cast(&call->b, scale == 1 ? values : scaled(&call->b, values, scale), dtype);
}

mf_tensor *mf_range(mf_context *context, double from, double to, double step, mf_dtype dtype,
                    mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "range", context, error) && mf_check_dtype(&call, &dtype, MF_F32);
  return mf_call_tensor(&call, valid ? range(&call, from, to, step, dtype) : NULL);
}

mf_tensor *mf_range_integers(mf_context *context, int64_t from, int64_t to, int64_t step, mf_dtype dtype,
                             mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "range_integers", context, error) && mf_check_dtype(&call, &dtype, MF_F32);
  return mf_call_tensor(&call, valid ? range_of_integers(&call, from, to, step, dtype) : NULL);
}

static mf_node *linspace(mf_builder *b, double from, double to, int64_t n, mf_dtype dtype) {
  double intervals = (double)(n - 1), scale = safe_scale(from, to);
  double step = n > 1 ? (to / scale - from / scale) / intervals : 0;
  mf_node *values =
      scaled(b, progression(b, mf_element_of(from / scale), mf_element_of(step), n, MF_F64), scale);
  mf_node *is_last = with_number(b, MF_P_EQ, mf_build_iota(b, MF_F64, n), fmax(intervals, 1));
  values = choose(b, is_last, number(b, values, to), values);
  return mf_build_cast(b, mf_is_integer(dtype) ? apply(b, MF_P_FLOOR, values) : values, dtype);
}

mf_tensor *mf_linspace(mf_context *context, double from, double to, int64_t n, mf_dtype dtype,
                       mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "linspace", context, error) && mf_check_dtype(&call, &dtype, MF_F32) &&
               mf_check_concrete(&call, n) && mf_check_shape(&call, &n, 1) &&
               check_finite(&call, "from", from) && check_finite(&call, "to", to);
  return mf_call_tensor(&call, valid ? linspace(&call.b, from, to, n, dtype) : NULL);
}

static bool meshgrid(mf_call *call, const mf_tensor *const *vectors, int count, mf_tensor **grids) {
  int64_t shape[MF_MAX_RANK];
  if (!mf_check_rank_limit(call, count) || !mf_check_present(call, grids, "grids")) return false;
  for (int d = 0; d < count; d++) {
    if (!mf_check_rank(call, "vector", mf_tensor_ndim(vectors[d]), 1)) return false;
    shape[d] = mf_tensor_numel(vectors[d]);
  }
  for (int d = 0; d < count; d++) {
    mf_node *vector = mf_operand_as(call, vectors[d], mf_tensor_dtype(vectors[d]), "vector");
    grids[d] = mf_call_handle(call, mf_build_along(&call->b, vector, d, count, shape));
    if (grids[d]) continue;
    while (d > 0) mf_tensor_release(grids[--d]);
    return false;
  }
  return true;
}

bool mf_meshgrid(const mf_tensor *const *vectors, int count, mf_tensor **grids, mf_error *error) {
  mf_call call;
  return mf_call_status(&call, mf_call_with(&call, "meshgrid", vectors, count, error) &&
                                   meshgrid(&call, vectors, count, grids));
}
