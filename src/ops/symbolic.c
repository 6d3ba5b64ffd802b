/* Symbolic sizes as callers handle them. */
#include "ops/trace.h"
#include "schedule/evaluate.h"

bool mf_size_is_symbolic(int64_t size) { return mf_is_symbolic(size); }

bool mf_size_formula(mf_context *context, int64_t a, int64_t b, int64_t c, int64_t *size, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "size_formula", context, error) && mf_check_present(&call, size, "size");
  if (valid) *size = mf_size_combine(context, a, b, c);
  return mf_call_status(&call, valid);
}

void mf_size_text(const mf_context *context, int64_t size, char *text, size_t bytes) {
  if (context && text && bytes) mf_size_describe(context, context->symbols, size, text, bytes);
}

const char *mf_size_variable(const mf_context *context, int64_t size) {
  return context && mf_is_symbolic(size) ? mf_symbol_name(context, size) : NULL;
}

mf_tensor *mf_size_number(mf_context *context, int64_t size, mf_error *error) {
  if (!context || !mf_symbols_find(context->symbols, size)) return mf_number(context, (double)size, error);
  mf_call call;
  mf_node *exact = mf_call_in(&call, "size_number", context, error)
                       ? mf_build_arriving(&call.b, MF_FROM_SIZE, size, MF_I64, 0, NULL)
                       : NULL;
  return mf_weakened(mf_call_tensor(&call, mf_build_cast(&call.b, exact, MF_F64)));
}

bool mf_tensor_is_traced(const mf_tensor *x) {
  return x && x->node && (x->node->trace || (x->context->symbols && x->trace != x->context->traces));
}

bool mf_tensor_check_readable(const mf_tensor *x, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        MF_BEGIN(&call, "read", error, x) &&
                            (!x->node || !x->node->trace || mf_refuse_traced(x->context, x->node, error)));
}
