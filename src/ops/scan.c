/* Running sums and products. */
#include "ops/scan.h"

#include "ops/call.h"

mf_node *mf_scan_node(mf_builder *b, mf_scan_op op, mf_node *values, mf_node *links, int axis, bool reverse) {
  if (!values || values->shape[axis] == 1) return values;
  const mf_request request = {
      .settings = {[MF_SCAN_OP] = op, [MF_SCAN_AXIS] = axis, [MF_SCAN_REVERSE] = reverse}};
  return mf_build_routine(b, MF_ROUTINE_SCAN, &request, values->dtype, values->ndim, values->shape,
                          op == MF_SCAN_RECURRENCE ? 2 : 1, (mf_node *[]){values, links});
}

static mf_tensor *accumulate(const char *name, mf_scan_op op, const mf_tensor *x, int64_t given_axis,
                             mf_error *error) {
  mf_call call;
  int axis;
  mf_node *node = mf_call_on(&call, name, x, error);
  if (!node || !mf_check_axis(&call, given_axis, node->ndim, &axis)) return mf_call_tensor(&call, NULL);
  mf_dtype dtype = mf_kind_of(node->dtype) >= MF_KIND_FLOAT || node->dtype == MF_U64 ? node->dtype : MF_I64;
  mf_node *terms = mf_build_cast(&call.b, node, mf_working_dtype(dtype));
  return mf_call_tensor(&call,
                        mf_build_cast(&call.b, mf_scan_node(&call.b, op, terms, NULL, axis, false), dtype));
}

mf_tensor *mf_cumsum(const mf_tensor *x, int64_t axis, mf_error *error) {
  return accumulate("cumsum", MF_SCAN_SUM, x, axis, error);
}

mf_tensor *mf_cumprod(const mf_tensor *x, int64_t axis, mf_error *error) {
  return accumulate("cumprod", MF_SCAN_PRODUCT, x, axis, error);
}
