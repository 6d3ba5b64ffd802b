#include "ops/call.h"

#include <string.h>

#include "ops/literal.h"
#include "ops/shared.h"
#include "ops/trace.h"
#include "schedule/evaluate.h"

/* Refusals stay out of line, so that the checks of every call are small enough to inline. */
static __attribute__((cold, noinline)) bool refuse_closed(mf_call *call, const mf_context *context) {
  return MF_REFUSE(call, MF_USE_AFTER_FREE, "the context on {} has been closed",
                   MF_TEXT(NULL, context->device));
}

bool mf_check_open(mf_call *call, const mf_context *context) {
  return !context->is_closed || refuse_closed(call, context);
}

void mf_call_begin(mf_call *call, const char *op, mf_error *error) {
  *call = (mf_call){.b.error = error, .op = op};
  mf_enter_standard_floats(&call->host_floats);
}

bool mf_call_in(mf_call *call, const char *op, mf_context *context, mf_error *error) {
  mf_call_begin(call, op, error);
  call->b.context = context;
  call->origin = context ? context->origin : 0;
  return context ? mf_check_open(call, context) : mf_check_present(call, context, "context");
}

static __attribute__((cold, noinline)) bool refuse_context(mf_call *call, const mf_tensor *x) {
  const mf_context *other = x->context;
  const char *own = call->b.context->device;
  const char *text = strcmp(own, other->device) == 0
                         ? "the operands belong to different contexts, on {} and {}; convert one first"
                         : "the operands are on different devices, {} and {}; move one with `to`";
  return MF_REFUSE(call, MF_DEVICE_MISMATCH, text, MF_TEXT("expected", own),
                   MF_TEXT("actual", other->device));
}

bool mf_check_context(mf_call *call, const mf_tensor *x) {
  return !x->node || x->context == call->b.context || refuse_context(call, x);
}

bool mf_call_with(mf_call *call, const char *op, const mf_tensor *const *operands, int64_t count,
                  mf_error *error) {
  mf_call_begin(call, op, error);
  if (count < 1) return mf_fail_integer(error, "the number of tensors", count, "at least 1");
  if (!operands) return mf_check_present(call, operands, "tensors");
  const mf_tensor *leader = NULL;
  for (int64_t i = 0; i < count; i++) {
    const mf_tensor *x = operands[i];
    if (!x) return mf_fail_text(error, "operand", "NULL", "a tensor");
    if (!mf_check_open(call, x->context)) return false;
    if (!leader || (x->node && !leader->node)) leader = x;
    call->b.context = leader->context;
    call->origin = leader->origin;
    if (!mf_admit(call, x) || !mf_check_context(call, x)) return false;
  }
  return true;
}

mf_node *mf_call_on(mf_call *call, const char *op, const mf_tensor *x, mf_error *error) {
  return MF_BEGIN(call, op, error, x) ? mf_operand_as(call, x, mf_tensor_dtype(x), "x") : NULL;
}

mf_tensor *mf_call_handle(mf_call *call, mf_node *result) {
  if (result && call->b.context->symbols && !mf_trace_check_arithmetic(call)) result = NULL;
  if (result && result->is_volatile) result = mf_snapshot(&call->b, result);
  mf_tensor *x = result ? mf_tensor_create(call->b.context, result, call->origin, call->b.error) : NULL;
  mf_builder_finish(&call->b);
  if (!x || mf_bound_pending(call->b.context, result, call->b.error)) return x;
  mf_tensor_release(x);
  return NULL;
}

bool mf_call_status(mf_call *call, bool succeeded) {
  mf_builder_finish(&call->b);
  if (call->b.context && call->b.context->symbols) {
    succeeded = mf_trace_check_arithmetic(call) && succeeded;
    if (!succeeded && call->b.error) mf_trace_spell_sizes(call->b.context, call->b.error);
  }
  mf_leave_standard_floats(&call->host_floats);
  return succeeded || mf_error_name_op(call->b.error, call->op);
}

mf_tensor *mf_call_tensor(mf_call *call, mf_node *result) {
  mf_tensor *x = mf_call_handle(call, result);
  mf_call_status(call, x != NULL);
  return x;
}

/* PyTorch's rule: the weaker side counts only where it is of a wider kind. */
static mf_dtype yield_to(mf_dtype strong, mf_dtype weak) {
  if (strong == MF_DEFAULT_DTYPE) return weak;
  if (weak == MF_DEFAULT_DTYPE || mf_kind_of(weak) <= mf_kind_of(strong)) return strong;
  return mf_is_complex(weak) && mf_is_float(strong) ? mf_complex_dtype(strong) : weak;
}

mf_dtype mf_common_dtype(const mf_tensor *const *operands, int64_t count) {
  enum { ARRAYS, SCALARS, LITERALS };
  mf_dtype tiers[] = {MF_DEFAULT_DTYPE, MF_DEFAULT_DTYPE, MF_DEFAULT_DTYPE};
  for (int64_t i = 0; i < count; i++) {
    const mf_node *node = operands[i]->is_weak ? NULL : operands[i]->node;
    mf_dtype *tier = &tiers[!node ? LITERALS : node->ndim ? ARRAYS : SCALARS];
    mf_dtype dtype = node ? node->dtype : mf_tensor_dtype(operands[i]);
    *tier = *tier == MF_DEFAULT_DTYPE ? dtype : mf_promote(*tier, dtype);
  }
  mf_dtype tensors = yield_to(tiers[ARRAYS], tiers[SCALARS]);
  return mf_is_integer(tensors) && !mf_is_complex(tiers[LITERALS]) ? tensors
                                                                   : yield_to(tensors, tiers[LITERALS]);
}

mf_node *mf_operand_as(mf_call *call, const mf_tensor *x, mf_dtype dtype, const char *param) {
  if (!x->node) return mf_literal_node(call, &x->literal, dtype, param);
  if (!mf_admit(call, x)) return NULL;
  /* The backward pass reads operands long after the call. */
  if (x->node->is_volatile && x->context->oldest_lineage)
    return mf_build_cast(&call->b, mf_snapshot(&call->b, x->node), dtype);
  return x->is_weak && mf_is_integer(dtype) ? mf_weak_as_integer(call, x->node, dtype, param)
                                            : mf_build_cast(&call->b, x->node, dtype);
}

mf_node *mf_operand_into(mf_call *call, const mf_tensor *value, mf_dtype dtype, const char *param) {
  if (mf_is_complex(mf_tensor_dtype(value)) && !mf_is_complex(dtype))
    return MF_NO_NODE(mf_refuse_dtype(call, param, mf_dtype_name(dtype), mf_tensor_dtype(value)));
  return mf_operand_as(call, value, dtype, param);
}
