/* The numbers that a traced function is given, which behave as a script's own do. */
#include <math.h>

#include "core/integers.h"
#include "ops/data_check.h"
#include "ops/formula.h"
#include "ops/literal.h"

static bool refuse_value(mf_call *call, int64_t position, const mf_element *value, int64_t dtype) {
  return (void)position, mf_check_fits(call, value, (mf_dtype)dtype, "number");
}

static bool refuse_size(mf_call *call, int64_t size, int64_t dtype) {
  mf_element value = mf_element_of_integer(size);
  return refuse_value(call, 0, &value, dtype);
}

static mf_node *size_as(mf_call *call, mf_node *exact, mf_dtype dtype) {
  mf_context *context = call->b.context;
  int64_t size = (int64_t)exact->words[0], least = mf_larger(mf_integer_min(dtype), -MF_TOO_LARGE / 2);
  int64_t most = mf_dtype_size(dtype) == sizeof most ? MF_TOO_LARGE / 2 : (int64_t)mf_integer_max(dtype);
  return mf_check_margin(call, mf_size_minus(context, size, least), refuse_size, size, dtype) &&
                 mf_check_margin(call, mf_size_minus(context, most, size), refuse_size, size, dtype)
             ? mf_build_cast(&call->b, exact, dtype)
             : NULL;
}

/* Only a computed number is checked on the device; an argument or a size is known before anything runs. */
mf_node *mf_weak_as_integer(mf_call *call, mf_node *number, mf_dtype dtype, const char *param) {
  mf_builder *b = &call->b;
  mf_trace *trace = b->context->trace;
  mf_node *source = number->kind == MF_NODE_CAST ? number->inputs[0] : number;
  if (source->kind == MF_NODE_CONSTANT && source->op == MF_FROM_SIZE) return size_as(call, source, dtype);
  if (source->kind == MF_NODE_CONSTANT && source->op == MF_FROM_NUMBER) {
    if (!MF_LIST_RESERVE(trace->number_checks, 1, b->error)) return NULL;
    trace->number_checks.items[trace->number_checks.count++] =
        (mf_number_check){{call->op, call->origin}, (int64_t)source->words[0], dtype, param};
    return mf_build_cast(b, number, dtype);
  }
  mf_node *whole = mf_build_cast(b, number, dtype);
  mf_node *fits = combine(b, MF_P_AND, combine(b, MF_P_EQ, mf_build_cast(b, whole, MF_F64), number),
                          with_number(b, MF_P_LT, number, (double)mf_integer_max(dtype) + 1));
  return mf_check_data(call, apply(b, MF_P_NOT, fits), number, refuse_value, dtype) ? whole : NULL;
}

bool mf_are_traced_numbers(const mf_tensor *const *operands, int64_t count) {
  bool has_weak = false;
  for (int64_t i = 0; i < count; i++) {
    const mf_tensor *x = operands[i];
    if (x->node ? !x->is_weak : x->literal.ndim > 0 || x->literal.storage == MF_C128) return false;
    has_weak |= x->is_weak;
  }
  return has_weak;
}

const mf_tensor *mf_as_strong(const mf_tensor *x, mf_tensor *copy) {
  if (!x || !x->is_weak) return x;
  *copy = (mf_tensor){.context = x->context, .node = x->node, .origin = x->origin};
  return copy;
}

mf_tensor *mf_weakened(mf_tensor *x) {
  if (x) x->is_weak = x->node->dtype == MF_F64;
  return x;
}
