#include "ops/data_check.h"

#include "core/size.h"
#include "ops/formula.h"
#include "ops/read.h"

bool mf_check_data(mf_call *call, mf_node *bad, mf_node *values, mf_refusal *refuse, int64_t detail) {
  mf_builder *b = &call->b;
  if (!bad || !values) return false;
  if (bad->numel == 0) return true;
  int64_t count = mf_size_product(b->context, bad->shape, bad->ndim), position;
  mf_node *order = mf_build_iota(b, counter_dtype(count), count);
  mf_node *places = choose(b, mf_build_reshape(b, bad, 1, &count), order, mf_build_size(b, count, order));
  mf_node *first = mf_build_cast(b, mf_build_reduce(b, MF_P_MIN, places, 1), MF_I64);
  if (!mf_download(call, first, &position)) return false;
  if (position == count) return true;
  double stored;
  if (!mf_download(call, mf_build_gather(b, mf_build_reshape(b, values, 1, &count), first, 0), &stored))
    return false;
  mf_element value = mf_element_load(&stored, values->dtype, 0);
  return refuse(call, position, &value, detail);
}
