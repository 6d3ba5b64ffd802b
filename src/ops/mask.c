#include "ops/mask.h"

#include "core/order.h"
#include "core/size.h"
#include "ops/formula.h"
#include "ops/gather.h"
#include "ops/read.h"
#include "schedule/evaluate.h"

mf_node *mf_checked_mask(mf_call *call, const mf_node *x, const mf_tensor *mask) {
  mf_node *node = x ? mf_operand_as(call, mask, MF_BOOL, "mask") : NULL;
  if (!node) return NULL;
  bool matches = node->ndim <= x->ndim;
  for (int d = 0; matches && d < node->ndim; d++) matches = node->shape[d] == x->shape[d];
  if (matches) return node;
  return MF_NO_NODE(
      mf_refuse_shape(call, "mask", node->ndim < x->ndim ? node->ndim : x->ndim, x->shape, mask));
}

mf_node *mf_masked_rows(mf_call *call, mf_node *x, const mf_node *mask) {
  if (!x || !mask || !mf_check_rank_limit(call, x->ndim - mask->ndim + 1)) return NULL;
  int64_t shape[MF_MAX_RANK] = {mf_size_product(call->b.context, mask->shape, mask->ndim)};
  for (int d = mask->ndim; d < x->ndim; d++) shape[d - mask->ndim + 1] = x->shape[d];
  return mf_build_reshape(&call->b, x, x->ndim - mask->ndim + 1, shape);
}

/* The only place where data becomes a size.
 * The flags are stored too, since they are about to be read again. */
static bool fetch_count(mf_call *call, mf_node *flags, int64_t *count) {
  mf_builder *b = &call->b;
  mf_node *sum = mf_build_reduce(b, MF_P_ADD, mf_build_cast(b, flags, MF_I64), 1);
  return sum && mf_evaluate(b->context, (mf_node *[]){flags, sum}, 2, b->error) &&
         mf_download(call, sum, count);
}

mf_node *mf_true_positions(mf_call *call, mf_node *mask) {
  mf_node *flags = mf_masked_rows(call, mask, mask);
  int64_t count;
  if (!flags || !fetch_count(call, flags, &count)) return NULL;
  const mf_request request = {.settings = {[MF_SCAN_OP] = MF_SCAN_POSITIONS}};
  return mf_build_routine(&call->b, MF_ROUTINE_SCAN, &request, MF_I64, 1, &count, 1, &flags);
}

mf_node *mf_read_masked(mf_call *call, const mf_tensor *x, const mf_tensor *mask) {
  mf_node *node = mf_operand_as(call, x, mf_tensor_dtype(x), "x"), *flags = mf_checked_mask(call, node, mask);
  mf_node *rows = mf_masked_rows(call, node, flags), *places = rows ? mf_true_positions(call, flags) : NULL;
  return places ? mf_build_gather(&call->b, rows, mf_spread_indices(&call->b, places, rows, 0), 0) : NULL;
}

/* [count, ndim] from flat positions in x. */
static mf_node *coordinates(mf_call *call, mf_node *places, const mf_node *x) {
  mf_builder *b = &call->b;
  const int64_t shape[] = {places->shape[0], x->ndim};
  mf_node *table = mf_build(b, MF_NODE_UNWRITTEN, MF_I64, 2, shape, 0, NULL);
  mf_node *rest = mf_build_unsqueeze(b, places, 1);
  for (int d = x->ndim - 1; d >= 0; d--) {
    mf_node *column = rest;
    if (d > 0) {
      mf_node *size = mf_build_size(b, x->shape[d], rest);
      rest = combine(b, MF_P_FLOOR_DIV, rest, size);
      column = minus(b, column, times(b, rest, size));
    }
    if (call->origin) column = plus(b, column, integer(b, column, call->origin));
    table = mf_build_update(b, table, column, (mf_axis_map[]){{.step = 1}, {.start = d, .step = 1}});
  }
  return table;
}

mf_tensor *mf_nonzero(const mf_tensor *x, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "nonzero", x, error);
  mf_node *places = node ? mf_true_positions(&call, mf_build_cast(&call.b, node, MF_BOOL)) : NULL;
  return mf_call_tensor(&call, places ? coordinates(&call, places, node) : NULL);
}
