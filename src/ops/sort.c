/* Sorting. The routine gives positions. Values are gathered by those, which gives them a gradient. */
#include "ops/sort.h"

#include "core/order.h"
#include "core/size.h"
#include "ops/call.h"
#include "ops/formula.h"
#include "ops/trace.h"

mf_node *mf_ranking_node(mf_builder *b, mf_node *x, int axis, int64_t kept, bool descending) {
  if (!x) return NULL;
  int last = x->ndim - 1;
  mf_node *rows = mf_build_swap(b, x, axis, last);
  if (!rows) return NULL;
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d <= last; d++) shape[d] = d == last ? kept : rows->shape[d];
  const mf_request request = {.settings = {[MF_SORT_DESCENDING] = descending}};
  return mf_build_swap(b, mf_build_routine(b, MF_ROUTINE_SORT, &request, MF_I64, x->ndim, shape, 1, &rows),
                       axis, last);
}

static mf_node *begin(mf_call *call, const char *op, const mf_tensor *x, int64_t given_axis, int *axis,
                      mf_error *error) {
  mf_node *node = mf_call_on(call, op, x, error);
  if (!node || !mf_check_axis(call, given_axis, node->ndim, axis)) return NULL;
  return mf_is_complex(node->dtype) ? MF_NO_NODE(mf_refuse_dtype(call, "x", "real", node->dtype)) : node;
}

static mf_node *from_origin(mf_call *call, mf_node *places) {
  return call->origin ? plus(&call->b, places, integer(&call->b, places, call->origin)) : places;
}

/* Where no gradient needs the positions, the CPU is faster without them, unless rows are short. */
static bool sorts_values_alone(const mf_context *context, const mf_node *x, int axis) {
  enum { SHORTEST_ROW = 128 };
  return context->backend->target == MF_TARGET_CPU && !mf_node_is_tracked(context, x) &&
         mf_dtype_size(x->dtype) >= 4 && mf_size_bound(x->shape[axis]) >= SHORTEST_ROW;
}

static mf_node *sorted_values(mf_builder *b, mf_node *x, int axis, bool descending) {
  if (!sorts_values_alone(b->context, x, axis))
    return mf_build_gather(b, x, mf_ranking_node(b, x, axis, x->shape[axis], descending), axis);
  const mf_request request = {.settings = {[MF_SORT_DESCENDING] = descending, [MF_SORT_GIVES_VALUES] = true}};
  mf_node *rows = mf_build_swap(b, x, axis, x->ndim - 1);
  if (rows) rows = mf_build_routine(b, MF_ROUTINE_SORT, &request, x->dtype, x->ndim, rows->shape, 1, &rows);
  return mf_build_swap(b, rows, axis, x->ndim - 1);
}

mf_tensor *mf_sort(const mf_tensor *x, int64_t axis, bool descending, mf_error *error) {
  mf_call call;
  int d = 0;
  mf_node *node = begin(&call, "sort", x, axis, &d, error);
  return mf_call_tensor(&call, node ? sorted_values(&call.b, node, d, descending) : NULL);
}

mf_tensor *mf_argsort(const mf_tensor *x, int64_t axis, bool descending, mf_error *error) {
  mf_call call;
  int d = 0;
  mf_node *node = begin(&call, "argsort", x, axis, &d, error);
  mf_node *places = node ? mf_ranking_node(&call.b, node, d, node->shape[d], descending) : NULL;
  return mf_call_tensor(&call, from_origin(&call, places));
}

static bool refuse_k(mf_call *call, int64_t k, int64_t size) {
  return MF_REFUSE(call, MF_INVALID_ARGUMENT, "{} must be from 0 to {}, the size of the axis, got {}",
                   MF_TEXT("param", "k"), MF_INT(NULL, size), MF_INT("value", k),
                   MF_TEXT("expected", "from 0 to the size of the axis"));
}

static bool check_k(mf_call *call, int64_t k, int64_t size) {
  return mf_check_concrete(call, k) &&
         mf_check_margin(call, k < 0 ? k : mf_size_minus(call->b.context, size, k), refuse_k, k, size);
}

bool mf_topk(const mf_tensor *x, int64_t k, int64_t axis, bool largest, mf_tensor **values,
             mf_tensor **indices, mf_error *error) {
  mf_call call;
  int d = 0;
  mf_node *node = begin(&call, "topk", x, axis, &d, error);
  if (!node || !check_k(&call, k, node->shape[d]) || !mf_check_present(&call, values, "values") ||
      !mf_check_present(&call, indices, "indices"))
    return mf_call_status(&call, false);
  mf_node *places = mf_ranking_node(&call.b, node, d, k, largest);
  mf_node *chosen = mf_build_gather(&call.b, node, places, d), *numbered = from_origin(&call, places);
  if (!chosen || !numbered) return mf_call_status(&call, false);
  mf_context *context = call.b.context;
  mf_node_retain(numbered);
  mf_tensor *first = mf_call_handle(&call, chosen), *second = first ? mf_call_handle(&call, numbered) : NULL;
  mf_node_release(context, numbered);
  if (second) {
    *values = first;
    *indices = second;
  } else {
    mf_tensor_release(first);
  }
  return mf_call_status(&call, second != NULL);
}
