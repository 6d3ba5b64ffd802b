/* Attention's checks, and its forward pass. */
#include "nn/attention.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "core/attention.h"
#include "nn/operands.h"

static const char *const names[] = {"q", "k", "v", "mask"};

/* The size of an axis that counts from the end, from 1. Missing axes have size 1. */
static int64_t size_back(const mf_tensor *x, int back) {
  int ndim = mf_tensor_ndim(x);
  return back <= ndim ? mf_tensor_shape(x)[ndim - back] : 1;
}

/* Checks that k or v has `size` on one of its last two axes, and widens the leading axes to take it in. */
static bool check_fit(mf_call *call, const mf_tensor *x, const char *name, int back, int64_t size,
                      int *leading, int64_t *shape) {
  int ndim = mf_tensor_ndim(x);
  int64_t expected[MF_MAX_RANK];
  memcpy(expected, mf_tensor_shape(x), (size_t)ndim * sizeof *expected);
  expected[ndim - back] = size;
  for (int d = ndim - 3, other = *leading - 1; d >= 0 && other >= 0; d--, other--)
    if (expected[d] != 1 && shape[other] != 1) expected[d] = shape[other];
  if (memcmp(expected, mf_tensor_shape(x), (size_t)ndim * sizeof *expected) != 0)
    return mf_refuse_shape(call, name, ndim, expected, x);
  return mf_merge_shapes(call, leading, shape, ndim - 2, expected);
}

static bool check_mask(mf_call *call, const mf_tensor *mask, int ndim, const int64_t *scores) {
  mf_dtype dtype = mf_tensor_dtype(mask);
  if (dtype != MF_BOOL && !mf_is_float(dtype)) return mf_refuse_dtype(call, "mask", "bool or a float", dtype);
  bool fits = mf_tensor_ndim(mask) <= ndim;
  for (int back = 1; back <= ndim; back++)
    fits &= size_back(mask, back) == 1 || size_back(mask, back) == scores[ndim - back];
  return fits || mf_refuse_shape(call, "mask", ndim, scores, mask);
}

static bool check_width(mf_call *call, int64_t width) {
  enum { WIDEST = INT_MAX - MF_STATISTICS_COLUMNS };
  return mf_check_concrete(call, width) &&
         (width <= WIDEST ||
          MF_REFUSE(call, MF_LIMIT_EXCEEDED, "the {} of a head is at most {}, not {}",
                    MF_TEXT("what", "width"), MF_INT("limit", WIDEST), MF_INT("actual", width)));
}

/* Gives the result's shape. */
static bool check_operands(mf_call *call, const mf_tensor *const *operands, int *ndim, int64_t *shape) {
  for (int i = 0; i < MF_INPUT_MASK; i++)
    if (!mf_check_min_rank(call, names[i], mf_tensor_ndim(operands[i]), 2) ||
        !mf_check_float(call, operands[i], names[i]))
      return false;
  const mf_tensor *q = operands[MF_INPUT_Q], *k = operands[MF_INPUT_K], *v = operands[MF_INPUT_V];
  int leading = mf_tensor_ndim(q) - 2;
  memcpy(shape, mf_tensor_shape(q), (size_t)leading * sizeof *shape);
  if (!check_fit(call, k, "k", 1, size_back(q, 1), &leading, shape) ||
      !check_fit(call, v, "v", 2, size_back(k, 2), &leading, shape))
    return false;
  *ndim = leading + 2;
  shape[leading] = size_back(q, 2);
  shape[leading + 1] = size_back(k, 2);
  if (operands[MF_INPUT_MASK] && !check_mask(call, operands[MF_INPUT_MASK], *ndim, shape)) return false;
  shape[leading + 1] = size_back(v, 1);
  return check_width(call, size_back(q, 1)) && check_width(call, size_back(v, 1));
}

/* Undoes an `expand`, which a cast would otherwise store in full. */
static mf_node *without_repeats(mf_builder *b, mf_node *mask) {
  if (!mask || mask->kind != MF_NODE_VIEW) return mask;
  unsigned varying = 0;
  for (int d = 0; d < mask->inputs[0]->ndim; d++)
    if (mask->maps[d].axis != MF_NO_AXIS) varying |= 1U << mask->maps[d].axis;
  for (int d = 0; mask && d < mask->ndim; d++)
    if (!(varying >> d & 1) && mask->numel > 0) mask = mf_build_slice(b, mask, d, 0, 1, 1);
  return mask;
}

/* The routine broadcasts for itself, so that no copy of an operand can be larger than the operand. */
static mf_node *input_of(mf_call *call, const mf_tensor *x, int which, mf_dtype dtype, int ndim) {
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d < ndim; d++) shape[d] = size_back(x, ndim - d);
  if (which < MF_INPUT_V && shape[ndim - 1] == 0) { /* every product of no terms is 0 */
    shape[ndim - 1] = 1;
    return mf_build_constant(&call->b, mf_element_of(0), dtype, ndim, shape);
  }
  if (mf_tensor_dtype(x) == MF_BOOL) dtype = MF_BOOL;
  if (which == MF_INPUT_MASK && x->node) {
    mf_node *mask = without_repeats(&call->b, mf_operand_as(call, x, mf_tensor_dtype(x), names[which]));
    if (!mask) return NULL;
    memcpy(shape + ndim - mask->ndim, mask->shape, (size_t)mask->ndim * sizeof *shape);
    return mf_build_reshape(&call->b, mf_build_cast(&call->b, mask, dtype), ndim, shape);
  }
  mf_node *node = mf_operand_as(call, x, dtype, names[which]);
  return mf_build_reshape(&call->b, node, ndim, shape);
}

static mf_node *attention(mf_call *call, const mf_tensor *const *operands, bool causal,
                          const double *given_scale) {
  mf_builder *b = &call->b;
  int ndim, count = operands[MF_INPUT_MASK] ? 4 : 3;
  int64_t shape[MF_MAX_RANK];
  if (!check_operands(call, operands, &ndim, shape)) return NULL;
  mf_dtype dtype = mf_float_dtype(mf_common_dtype(operands, 3)), working = mf_working_dtype(dtype);
  double scale = given_scale ? *given_scale : 1 / sqrt(fmax((double)size_back(operands[MF_INPUT_Q], 1), 1));
  if (!isfinite(working == MF_F32 ? (float)scale : scale))
    return MF_NO_NODE(mf_fail_number(b->error, "scale", scale, "finite"));

  mf_node *inputs[4];
  bool is_tracked = false, is_empty = false;
  for (int i = 0; i < count; i++) {
    inputs[i] = input_of(call, operands[i], i, working, ndim);
    if (!inputs[i]) return NULL;
    is_tracked |= mf_node_is_tracked(b->context, inputs[i]);
    is_empty |= inputs[i]->numel == 0;
  }
  if (is_empty) return mf_build_constant(b, mf_element_of(0), dtype, ndim, shape);

  mf_request request = {{[MF_ATTENTION_PASS] = is_tracked ? MF_ATTENTION_KEEPING : MF_ATTENTION_FORWARD,
                         [MF_ATTENTION_CAUSAL] = causal},
                        {MF_ROWS, MF_ROWS, MF_ROWS, MF_STRIDED}};
  memcpy(&request.settings[MF_ATTENTION_SCALE], &scale, sizeof scale);
  int64_t value_width = shape[ndim - 1];
  if (is_tracked) shape[ndim - 1] += MF_STATISTICS_COLUMNS;
  mf_node *result = mf_build_routine(b, MF_ROUTINE_ATTENTION, &request, working, ndim, shape, count, inputs);
  return mf_build_cast(b, mf_build_slice(b, result, ndim - 1, 0, value_width, 1), dtype);
}

mf_tensor *mf_attention(const mf_tensor *q, const mf_tensor *k, const mf_tensor *v, const mf_tensor *mask,
                        bool causal, const double *scale, mf_error *error) {
  mf_call call;
  const mf_tensor *operands[] = {q, k, v, mask};
  bool valid = mf_call_with_optional(&call, "attention", operands, 4, 3, error);
  return mf_call_tensor(&call, valid ? attention(&call, operands, causal, scale) : NULL);
}
