#include "ops/gather.h"

#include "ops/data_check.h"
#include "ops/formula.h"
#include "ops/index_range.h"
#include "ops/literal.h"
#include "ops/mask.h"
#include "ops/read.h"
#include "schedule/evaluate.h"

enum { CHECKED_ON_HOST = 1024 };

static bool refuse_element(mf_call *call, int64_t position, const mf_element *index, int64_t size) {
  mf_detail detail = mf_element_detail("index", index);
  if (detail.kind == MF_FIELD_INTEGER) detail.kind = MF_FIELD_INDEX;
  return (void)position, mf_refuse_index(call, detail, size);
}

static bool check_on_host(mf_call *call, const void *data, mf_dtype dtype, int64_t count, int64_t size) {
  for (int64_t i = 0; i < count; i++) {
    mf_element index = mf_element_load(data, dtype, i);
    int64_t value = 0;
    if (dtype == MF_F64 && !mf_check_fits(call, &index, MF_I64, "indices")) return false;
    mf_element_store(&index, &value, MF_I64, 0);
    if (value >= call->origin && value - call->origin < size) continue;
    return refuse_element(call, i, &index, size);
  }
  return true;
}

static bool check_downloaded(mf_call *call, mf_node *indices, int64_t size) {
  void *data = mf_download_copy(call, indices);
  bool valid = data && check_on_host(call, data, indices->dtype, indices->numel, size);
  free(data);
  return valid;
}

/* Many indices are judged by one maximum, and fetched only to name the first that is wrong. The shift makes
 * the first valid index the least i64, so that those below it wrap round to the top. */
static bool check_stored(mf_call *call, mf_node *indices, int64_t size) {
  if (indices->numel <= CHECKED_ON_HOST) return check_downloaded(call, indices, size);
  mf_builder *b = &call->b;
  mf_node *wide = mf_build_cast(b, indices, MF_I64);
  mf_node *shifted = minus(b, wide, integer(b, wide, INT64_MIN + call->origin));
  mf_node *roots[] = {mf_build_reduce(b, MF_P_MAX, shifted, (1U << indices->ndim) - 1), indices};
  int64_t most;
  if (!roots[0] || !mf_evaluate(b->context, roots, mf_node_only_moves(indices) ? 1 : 2, b->error) ||
      !mf_download(call, roots[0], &most))
    return false;
  return most < INT64_MIN + size || check_downloaded(call, indices, size);
}

static bool refuse_any(mf_call *call, int64_t count, int64_t size) {
  return (void)count, mf_refuse_position(call, call->origin, size);
}

/* Kernels hold a bad index within its axis, which must therefore have an element if there is any index. A
 * traced number may count from the end, as a plain one does. */
static mf_node *traced_indices(mf_call *call, mf_node *given, int64_t size, bool is_number) {
  mf_builder *b = &call->b;
  int64_t count = mf_size_product(b->context, given->shape, given->ndim);
  int64_t room = mf_size_times(b->context, size, mf_size_high(b->context, count));
  if (!mf_check_margin(call, mf_size_below(b->context, 0, size) ? 0 : mf_size_minus(b->context, room, count),
                       refuse_any, count, size))
    return NULL;
  mf_node *wide = mf_build_cast(b, given, MF_I64), *sizes = mf_build_size(b, size, wide);
  mf_node *places = minus(b, wide, integer(b, wide, call->origin));
  if (mf_always_within(b->context, given, call->origin, mf_size_plus(b->context, size, call->origin - 1)))
    return places;
  if (is_number) places = choose(b, with_number(b, MF_P_LT, wide, 0), plus(b, wide, sizes), places);
  mf_node *bad = combine(b, MF_P_OR, with_number(b, MF_P_LT, places, 0), combine(b, MF_P_LE, sizes, places));
  return mf_check_data(call, bad, given, refuse_element, size) ? places : NULL;
}

mf_node *mf_checked_indices(mf_call *call, const mf_tensor *indices, int64_t size) {
  const mf_literal_data *literal = indices->node ? NULL : &indices->literal;
  mf_dtype dtype = indices->is_weak ? MF_I64 : mf_tensor_dtype(indices);
  if (!mf_is_integer(dtype) && !(literal && literal->storage == MF_F64))
    return MF_NO_NODE(mf_refuse_dtype(call, "indices", "integers", dtype));
  mf_node *node = mf_operand_as(call, indices, literal ? MF_I64 : dtype, "indices");
  if (!node) return NULL;
  if (literal && literal->ndim == 0) { /* a plain number, which may count from the end */
    int64_t index;
    return mf_check_index(call, (int64_t)node->words[0], size, &index) ? mf_build_size(&call->b, index, node)
                                                                       : NULL;
  }
  if (node->trace || mf_is_symbolic(size))
    return traced_indices(call, node, size, indices->is_weak && node->ndim == 0);
  if (literal ? !check_on_host(call, literal->data, literal->storage, literal->numel, size)
              : !check_stored(call, node, size))
    return NULL;
  return call->origin ? minus(&call->b, node, integer(&call->b, node, call->origin)) : node;
}

mf_node *mf_spread_indices(mf_builder *b, mf_node *indices, const mf_node *x, int axis) {
  int64_t shape[MF_MAX_RANK], count = mf_size_product(b->context, indices->shape, indices->ndim);
  for (int d = 0; d < x->ndim; d++) shape[d] = d == axis ? count : x->shape[d];
  return mf_build_along(b, mf_build_flat(b, indices), axis, x->ndim, shape);
}

bool mf_taken_shape(mf_call *call, const mf_node *x, const mf_node *indices, int axis, int *ndim,
                    int64_t *shape) {
  *ndim = x->ndim - 1 + indices->ndim;
  if (!mf_check_rank_limit(call, *ndim)) return false;
  for (int d = 0; d < *ndim; d++)
    shape[d] = d < axis                   ? x->shape[d]
               : d < axis + indices->ndim ? indices->shape[d - axis]
                                          : x->shape[d - indices->ndim + 1];
  return true;
}

static mf_node *take(mf_call *call, const mf_tensor *tensor, const mf_tensor *given, int64_t given_axis) {
  mf_builder *b = &call->b;
  mf_node *x = mf_operand_as(call, tensor, mf_tensor_dtype(tensor), "x");
  int axis, ndim;
  int64_t shape[MF_MAX_RANK];
  if (!x || !mf_check_axis(call, given_axis, x->ndim, &axis)) return NULL;
  mf_node *indices = mf_checked_indices(call, given, x->shape[axis]);
  if (!indices || !mf_taken_shape(call, x, indices, axis, &ndim, shape)) return NULL;
  return mf_build_reshape(b, mf_build_gather(b, x, mf_spread_indices(b, indices, x, axis), axis), ndim,
                          shape);
}

mf_tensor *mf_take(const mf_tensor *x, const mf_tensor *indices, int64_t axis, mf_error *error) {
  mf_call call;
  return mf_call_tensor(&call,
                        MF_BEGIN(&call, "take", error, x, indices) ? take(&call, x, indices, axis) : NULL);
}

mf_tensor *mf_index_by(const mf_tensor *x, const mf_tensor *key, mf_error *error) {
  mf_call call;
  if (!MF_BEGIN(&call, "index_by", error, x, key)) return mf_call_tensor(&call, NULL);
  if (mf_tensor_dtype(key) == MF_BOOL) return mf_call_tensor(&call, mf_read_masked(&call, x, key));
  bool valid = mf_check_min_rank(&call, "x", mf_tensor_ndim(x), 1);
  mf_tensor *part = mf_call_tensor(&call, valid ? take(&call, x, key, call.origin) : NULL);
  if (part) part->is_adrift = key->is_weak;
  return part;
}

/* Indices with one entry for each element that is read or written. */
static mf_node *elementwise_indices(mf_call *call, const mf_node *x, const mf_tensor *indices,
                                    int64_t given_axis, int *axis) {
  if (!x || !mf_check_axis(call, given_axis, x->ndim, axis) ||
      !mf_check_rank(call, "indices", mf_tensor_ndim(indices), x->ndim))
    return NULL;
  const int64_t *shape = mf_tensor_shape(indices);
  int64_t largest[MF_MAX_RANK];
  bool fits = true;
  for (int d = 0; d < x->ndim; d++) {
    largest[d] = d == *axis ? shape[d] : x->shape[d];
    fits &= mf_size_at_most(call->b.context, shape[d], largest[d]);
  }
  return fits ? mf_checked_indices(call, indices, x->shape[*axis])
              : MF_NO_NODE(mf_refuse_shape(call, "indices", x->ndim, largest, indices));
}

mf_tensor *mf_gather(const mf_tensor *x, const mf_tensor *indices, int64_t axis, mf_error *error) {
  mf_call call;
  int d = 0;
  mf_node *node =
      MF_BEGIN(&call, "gather", error, x, indices) ? mf_operand_as(&call, x, mf_tensor_dtype(x), "x") : NULL;
  mf_node *places = elementwise_indices(&call, node, indices, axis, &d);
  return mf_call_tensor(&call, mf_build_gather(&call.b, node, places, d));
}

/* Each place that is written first learns the last position that names it, and all then write that value. */
mf_node *mf_settle_repeats(mf_builder *b, mf_node *indices, mf_node *values, int axis, int64_t size) {
  if (!indices || !values) return NULL;
  int64_t count = indices->shape[axis], shape[MF_MAX_RANK];
  if (!b->context->backend->scatters_in_parallel || count < 2 || values->kind == MF_NODE_CONSTANT)
    return values;
  for (int d = 0; d < indices->ndim; d++) shape[d] = d == axis ? size : indices->shape[d];
  mf_node *order = positions(b, counter_dtype(count), axis, indices->ndim, indices->shape);
  mf_node *last = mf_build(b, MF_NODE_UNWRITTEN, counter_dtype(count), indices->ndim, shape, 0, NULL);
  last = mf_build_scatter(b, MF_P_NONE, last, indices, integer(b, order, 0), axis);
  last = mf_build_scatter(b, MF_P_MAX, last, indices, order, axis);
  return mf_build_gather(b, values, mf_build_gather(b, last, indices, axis), axis);
}

static mf_node *scatter(mf_call *call, bool adds, const mf_tensor *tensor, const mf_tensor *given_indices,
                        const mf_tensor *given_values, int64_t given_axis) {
  mf_builder *b = &call->b;
  mf_dtype dtype = mf_tensor_dtype(tensor);
  int axis = 0;
  mf_node *x = mf_operand_as(call, tensor, dtype, "x");
  mf_node *indices = elementwise_indices(call, x, given_indices, given_axis, &axis);
  if (!x || !indices) return NULL;
  mf_node *values = mf_broadcast_to(call, mf_operand_into(call, given_values, dtype, "values"), indices->ndim,
                                    indices->shape);
  if (!adds)
    return mf_build_scatter(b, MF_P_NONE, x, indices,
                            mf_settle_repeats(b, indices, values, axis, x->shape[axis]), axis);
  /* Halves accumulate in f32, and a GPU has no atomic addition below 32 bits. */
  mf_dtype wide = mf_dtype_size(dtype) >= 4 ? dtype : mf_is_half(dtype) ? MF_F32 : MF_I32;
  mf_node *sums =
      mf_build_scatter(b, MF_P_ADD, mf_build_cast(b, x, wide), indices, mf_build_cast(b, values, wide), axis);
  return mf_build_cast(b, sums, dtype);
}

mf_tensor *mf_scatter(const mf_tensor *x, const mf_tensor *indices, const mf_tensor *values, int64_t axis,
                      mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "scatter", error, x, indices, values);
  return mf_call_tensor(&call, valid ? scatter(&call, false, x, indices, values, axis) : NULL);
}

mf_tensor *mf_scatter_add(const mf_tensor *x, const mf_tensor *indices, const mf_tensor *values, int64_t axis,
                          mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "scatter_add", error, x, indices, values);
  return mf_call_tensor(&call, valid ? scatter(&call, true, x, indices, values, axis) : NULL);
}
