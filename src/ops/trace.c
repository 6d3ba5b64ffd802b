#include "ops/trace.h"

#include <stdio.h>
#include <string.h>

#include "schedule/evaluate.h"

/* ---- Inputs ---- */

mf_trace_input *mf_trace_add_input(mf_call *call, mf_tensor *handle, mf_dtype dtype, int ndim,
                                   const int64_t *shape) {
  mf_context *context = call->b.context;
  mf_trace *trace = context->trace;
  mf_node *start = mf_build(&call->b, MF_NODE_STORED, dtype, ndim, shape, 0, NULL);
  if (!start || !MF_LIST_RESERVE(trace->inputs, 1, call->b.error)) return NULL;
  start->trace = context->traces;
  start->buffer = mf_record_buffer(&trace->recording, MF_INPUT, mf_symbolic_bytes(context, start));
  if (start->buffer == MF_NOWHERE) {
    mf_fail_host_memory(call->b.error, sizeof(mf_virtual_buffer));
    return NULL;
  }
  mf_trace_input *input = &trace->inputs.items[trace->inputs.count];
  *input = (mf_trace_input){.handle = handle,
                            .own = handle->node ? mf_node_retain(handle->node) : NULL,
                            .start = mf_node_retain(start),
                            .patched = mf_node_retain(start),
                            .buffer = start->buffer,
                            .twin = MF_NOWHERE,
                            .origin = handle->origin};
  mf_tensor_set(handle, start);
  handle->references++;
  handle->trace = context->traces;
  handle->input = (int32_t)trace->inputs.count++;
  return input;
}

static bool capture(mf_call *call, mf_tensor *x) {
  mf_trace *trace = x->context->trace;
  int32_t twin = mf_example_mark(x->input);
  mf_trace_input *input = mf_trace_add_input(call, x, x->node->dtype, x->node->ndim, x->node->shape);
  if (!input) return false;
  input->is_captured = true;
  if (twin == MF_NOWHERE) return true;
  mf_trace_input *argument = &trace->inputs.items[twin];
  argument->twin = x->input;
  input->twin = twin;
  if (argument->handle->node != argument->start) mf_trace_mirror_write(argument->handle);
  return true;
}

void mf_trace_mirror_write(const mf_tensor *x) {
  mf_trace_input *inputs = x->context->trace->inputs.items;
  if (!inputs[x->input].first_write) inputs[x->input].first_write = x->context->trace->clock;
  int32_t twin = inputs[x->input].twin;
  if (twin == MF_NOWHERE || inputs[twin].handle->node == x->node) return;
  /* Where one has a symbolic shape, the end of the trace refuses the write. */
  if (memcmp(inputs[twin].start->shape, x->node->shape, x->node->ndim * sizeof *x->node->shape) == 0)
    mf_tensor_set(inputs[twin].handle, x->node);
}

bool mf_trace_admit(mf_call *call, const mf_tensor *x) {
  mf_context *context = x->context;
  mf_trace *trace = context->trace;
  if (x->node->trace && (!context->symbols || x->node->trace != context->traces))
    return mf_refuse_traced(context, x->node, call->b.error);
  if (!context->symbols) {
    trace->wanted = context;
    return MF_REFUSE(
        call, MF_DEVICE_MISMATCH,
        "a compiled function runs in one context, on {}, and cannot use a tensor of another, on {}",
        MF_TEXT("expected", trace->recording.context->device), MF_TEXT("actual", context->device));
  }
  /* A handle with no references is a temporary on the stack. Capturing changes no value. */
  for (mf_tensor *handle = (mf_tensor *)x; handle; handle = handle->parent)
    if (handle->references > 0 && handle->trace != context->traces && !capture(call, handle)) return false;
  if (x->references > 0 && x->input >= 0) trace->inputs.items[x->input].last_use = ++trace->clock;
  return true;
}

/* ---- Sizes ---- */

static bool refuse_symbol(mf_call *call, const char *text, int64_t size) {
  return MF_REFUSE(call, MF_SYMBOLIC_SHAPE_UNSUPPORTED, text, MF_INT(NULL, size),
                   MF_TEXT("name", mf_symbol_name(call->b.context, size)));
}

bool mf_check_concrete(mf_call *call, int64_t size) {
  return !mf_is_symbolic(size) || !mf_symbols_find(call->b.context->symbols, size) ||
         refuse_symbol(call, "it needs a fixed size here, not {}, which comes from the variable {}", size);
}

bool mf_trace_check_arithmetic(mf_call *call) {
  mf_symbols *symbols = call->b.context->symbols;
  if (symbols->lacks_memory) return mf_fail_host_memory(call->b.error, sizeof(mf_symbol_entry));
  int64_t operand = symbols->unrepresented;
  symbols->unrepresented = 0;
  return !operand ||
         refuse_symbol(call, "arithmetic on the size {} grows too long or too large; narrow the variable {}",
                       operand);
}

bool mf_check_margin(mf_call *call, int64_t margin, mf_size_refusal *refuse, int64_t first, int64_t second) {
  mf_context *context = call->b.context;
  if (mf_size_at_most(context, 0, margin)) return true;
  if (mf_size_below(context, margin, 0)) return refuse(call, first, second);
  mf_trace *trace = context->trace;
  for (size_t i = 0; i < trace->size_checks.count; i++)
    if (trace->size_checks.items[i].margin == margin) return true;
  if (!MF_LIST_RESERVE(trace->size_checks, 1, call->b.error)) return false;
  trace->size_checks.items[trace->size_checks.count++] =
      (mf_size_check){{call->op, call->origin}, margin, refuse, first, second};
  return true;
}

void mf_trace_spell_sizes(const mf_context *context, mf_error *error) {
  enum { SYMBOL_DIGITS = 19 };
  char spelt[sizeof error->message] = "";
  size_t used = 0;
  for (const char *rest = error->message; *rest && used + 1 < sizeof spelt; used += strlen(spelt + used)) {
    size_t digits = strspn(rest, "0123456789"), length = digits ? digits : 1;
    int64_t size = digits == SYMBOL_DIGITS ? strtoll(rest, NULL, 10) : 0;
    if (mf_symbols_find(context->symbols, size))
      mf_size_describe(context, context->symbols, size, spelt + used, sizeof spelt - used);
    else
      snprintf(spelt + used, sizeof spelt - used, "%.*s", (int)length, rest);
    rest += length;
  }
  memcpy(error->message, spelt, sizeof spelt);
}
