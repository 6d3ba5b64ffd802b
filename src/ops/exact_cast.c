/* A cast that refuses to change a value on its way into an integer or a bool. */
#include "ops/data_check.h"
#include "ops/formula.h"
#include "ops/literal.h"

static bool refuse_value(mf_call *call, int64_t position, const mf_element *value, int64_t dtype) {
  return (void)position, MF_REFUSE(call, MF_INTEGER_CONVERSION, "{} cannot hold {}",
                                   MF_TEXT(NULL, mf_dtype_name((mf_dtype)dtype)),
                                   mf_element_detail("value", value), MF_TEXT("param", "x"));
}

static bool holds_every_value(mf_dtype to, mf_dtype from) {
  if (mf_kind_of(to) >= MF_KIND_FLOAT || from == MF_BOOL) return true;
  return mf_is_integer(to) && mf_is_integer(from) && mf_integer_min(to) <= mf_integer_min(from) &&
         mf_integer_max(to) >= mf_integer_max(from);
}

/* The way back undoes a change of sign, and a float that saturated may round to itself. */
static mf_node *is_changed(mf_builder *b, mf_node *x, mf_node *result) {
  mf_node *differs = combine(b, MF_P_NE, mf_build_cast(b, result, x->dtype), x);
  if (result->dtype == MF_BOOL) return differs;
  mf_node *is_outside =
      mf_is_float(x->dtype)
          ? combine(b, MF_P_LE, number(b, x, (double)mf_integer_max(result->dtype) + 1), x)
          : combine(b, MF_P_NE, with_number(b, MF_P_LT, x, 0), with_number(b, MF_P_LT, result, 0));
  return combine(b, MF_P_OR, differs, is_outside);
}

static mf_node *cast_exactly(mf_call *call, const mf_tensor *tensor, mf_dtype dtype) {
  if (!tensor->node || tensor->is_weak || holds_every_value(dtype, tensor->node->dtype) ||
      mf_is_complex(tensor->node->dtype))
    return mf_operand_into(call, tensor, dtype, "x");
  mf_node *x = mf_operand_as(call, tensor, mf_working_dtype(tensor->node->dtype), "x");
  mf_node *result = mf_build_cast(&call->b, x, dtype);
  return result && mf_check_data(call, is_changed(&call->b, x, result), x, refuse_value, dtype) ? result
                                                                                                : NULL;
}

mf_tensor *mf_astype_exact(const mf_tensor *x, mf_dtype dtype, mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "astype_exact", error, x) && mf_check_dtype(&call, &dtype, MF_DEFAULT_DTYPE);
  return mf_call_tensor(&call, valid ? cast_exactly(&call, x, dtype) : NULL);
}
