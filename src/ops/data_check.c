#include "ops/data_check.h"

#include "core/size.h"
#include "ops/formula.h"
#include "ops/read.h"

/* The values get one more place, so that there is one to fetch even if they turn out to be empty. */
static bool keep_check(mf_call *call, mf_node *first, mf_node *values, mf_refusal *refuse, int64_t detail) {
  mf_builder *b = &call->b;
  mf_trace *trace = b->context->trace;
  if (!first || !values) return false;
  int64_t count = values->shape[0], padded = mf_size_plus(b->context, count, 1);
  if (!mf_size_below(b->context, 0, count))
    values = mf_build_update(b, mf_build_constant(b, mf_element_of(0), values->dtype, 1, &padded), values,
                             &(mf_axis_map){0, 1, 0, MF_EDGE_NONE});
  mf_node *value = mf_build_gather(b, values, first, 0);
  mf_node *passed = mf_build_squeeze(b, combine(b, MF_P_LE, mf_build_size(b, count, first), first), 1);
  if (trace->passed) passed = combine(b, MF_P_AND, trace->passed, passed);
  if (!value || !passed || !MF_LIST_RESERVE(trace->data_checks, 1, b->error)) return false;
  trace->data_checks.items[trace->data_checks.count++] = (mf_kept_data_check){{call->op, call->origin},
                                                                              mf_node_retain(first),
                                                                              mf_node_retain(value),
                                                                              MF_NOWHERE,
                                                                              MF_NOWHERE,
                                                                              value->dtype,
                                                                              count,
                                                                              detail,
                                                                              refuse};
  mf_node_release(b->context, trace->passed);
  trace->passed = mf_node_retain(passed);
  return true;
}

bool mf_check_data(mf_call *call, mf_node *bad, mf_node *values, mf_refusal *refuse, int64_t detail) {
  mf_builder *b = &call->b;
  if (!bad || !values) return false;
  if (bad->numel == 0) return true;
  int64_t count = mf_size_product(b->context, bad->shape, bad->ndim), position;
  mf_node *order = mf_build_iota(b, counter_dtype(count), count);
  mf_node *places = choose(b, mf_build_reshape(b, bad, 1, &count), order, mf_build_size(b, count, order));
  mf_node *first = mf_build_cast(b, mf_build_reduce(b, MF_P_MIN, places, 1), MF_I64);
  values = mf_build_reshape(b, values, 1, &count);
  if (bad->trace) return keep_check(call, first, values, refuse, detail);
  if (!mf_download(call, first, &position)) return false;
  if (position == count) return true;
  double stored;
  if (!mf_download(call, mf_build_gather(b, values, first, 0), &stored)) return false;
  mf_element value = mf_element_load(&stored, values->dtype, 0);
  return refuse(call, position, &value, detail);
}
