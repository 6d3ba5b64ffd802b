#include "nn/operands.h"

bool mf_call_with_optional(mf_call *call, const char *op, const mf_tensor *const *operands, int count,
                           int required, mf_error *error) {
  const mf_tensor *given[MF_MAX_INPUTS];
  int found = 0;
  for (int i = 0; i < count; i++)
    if (i < required || operands[i]) given[found++] = operands[i];
  return mf_call_with(call, op, given, found, error);
}

bool mf_check_float(mf_call *call, const mf_tensor *x, const char *operand) {
  mf_dtype dtype = mf_tensor_dtype(x);
  return mf_is_float(dtype) || (!x->node && mf_is_integer(dtype)) ||
         mf_refuse_non_float(call, operand, dtype);
}

mf_node *mf_working_operand(mf_call *call, const mf_tensor *x, mf_dtype dtype, const char *operand) {
  return mf_check_float(call, x, operand) ? mf_operand_as(call, x, mf_working_dtype(dtype), operand) : NULL;
}

mf_node *mf_working_vector(mf_call *call, const mf_tensor *x, mf_dtype dtype, int64_t size,
                           const char *operand) {
  if (mf_tensor_ndim(x) != 1 || mf_tensor_shape(x)[0] != size)
    return MF_NO_NODE(mf_refuse_shape(call, operand, 1, &size, x));
  return mf_working_operand(call, x, dtype, operand);
}

mf_node *mf_average(mf_builder *b, mf_node *x, unsigned axes) {
  if (!x) return NULL;
  mf_node *sum = mf_build_reduce(b, MF_P_ADD, x, axes), *count = NULL;
  for (int d = 0; d < x->ndim; d++) {
    if (!(axes >> d & 1)) continue;
    mf_node *size = mf_build_size(b, x->shape[d], sum);
    count = count ? times(b, count, size) : size;
    if (!count) return NULL;
  }
  return count ? over(b, sum, count) : sum;
}
