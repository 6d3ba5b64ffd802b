#include "custom/operands.h"

#include <stdio.h>
#include <string.h>

#include "explicit/work.h"
#include "ops/literal.h"
#include "ops/select.h"
#include "ops/shared.h"
#include "ops/trace.h"
#include "ops/write.h"
#include "schedule/evaluate.h"

/* ---- Checking ---- */

static bool is_scalar(const mf_argument *argument) {
  const mf_tensor *x = argument->tensor;
  return x ? x->is_weak || (!x->node && x->literal.ndim == 0) : !argument->buffer;
}

static mf_element scalar_of(const mf_argument *argument) {
  const mf_tensor *x = argument->tensor;
  return x ? mf_element_load(x->literal.data, x->literal.storage, 0) : mf_element_of(argument->number);
}

static bool refuse_kind(mf_call *call, const mf_param *param, const mf_argument *argument) {
  const char *expected = !param->is_pointer  ? "a number"
                         : param->is_written ? "a tensor or a buffer, to be written"
                                             : "a tensor or a buffer";
  if (argument->tensor && argument->tensor->is_weak)
    return mf_fail_text(call->b.error, param->name, "a number", expected);
  if (is_scalar(argument)) {
    mf_element element = scalar_of(argument);
    return mf_fail_number(call->b.error, param->name, mf_element_number(&element), expected);
  }
  const char *given = !argument->tensor ? "a buffer" : argument->tensor->node ? "a tensor" : "a list";
  return mf_fail_text(call->b.error, param->name, given, expected);
}

bool mf_store_scalar(mf_call *call, const mf_param *param, mf_element element, uint64_t *words) {
  if (element.dtype == MF_C128 && !mf_is_complex(param->dtype))
    return mf_refuse_dtype(call, param->name, mf_dtype_name(param->dtype), MF_C128);
  if (!mf_element_fits(&element, param->dtype))
    return MF_REFUSE(call, MF_INTEGER_CONVERSION, "{} is {}, which cannot hold {}",
                     MF_TEXT("param", param->name), MF_TEXT(NULL, mf_dtype_name(param->dtype)),
                     mf_element_detail("value", &element));
  double stored[2] = {0, 0};
  mf_element_store(&element, stored, param->dtype, 0);
  memcpy(words, stored, param->dtype == MF_C128 ? sizeof stored : sizeof *stored);
  return true;
}

static bool refuse_tracked(mf_call *call, const mf_param *param) {
  char reason[MF_CUSTOM_NAME_BYTES + 128];
  snprintf(reason, sizeof reason,
           "no gradient can flow through a custom kernel, and one is being taken through %s; "
           "pass it through stop_gradient first",
           param->name);
  return MF_REFUSE(call, MF_UNSUPPORTED, "{}", MF_TEXT("reason", reason));
}

static bool check_tensor(mf_call *call, const mf_param *param, mf_tensor *x) {
  const mf_context *context = call->b.context;
  if (!mf_check_open(call, x->context) || !mf_admit(call, x)) return false;
  if (x->context != context)
    return MF_REFUSE(call, MF_DEVICE_MISMATCH,
                     strcmp(x->context->device, context->device) == 0
                         ? "{} is on {}, but in another context than the launch"
                         : "{} is on {}, and the launch on {}; move it with `to`",
                     MF_TEXT(NULL, param->name), MF_TEXT("actual", x->context->device),
                     MF_TEXT("expected", context->device));
  if (!x->is_weak && x->node->dtype != param->dtype)
    return mf_refuse_dtype(call, param->name, mf_dtype_name(param->dtype), x->node->dtype);
  if (param->is_written && !mf_check_writable(call, x)) return false;
  bool is_tracked = mf_node_is_tracked(context, x->node) ||
                    (param->is_written && mf_node_is_tracked(context, mf_root_of(x)->node));
  return !is_tracked || refuse_tracked(call, param);
}

static bool check_operand(mf_call *call, const mf_param *param, const mf_argument *argument,
                          uint64_t *words) {
  if (argument->tensor && argument->buffer)
    return mf_fail_text(call->b.error, param->name, "both", "a tensor or a buffer");
  if (is_scalar(argument) == param->is_pointer) return refuse_kind(call, param, argument);
  if (argument->tensor && argument->tensor->is_weak) return check_tensor(call, param, argument->tensor);
  if (!param->is_pointer) return mf_store_scalar(call, param, scalar_of(argument), words);
  if (!argument->tensor)
    return mf_check_buffer(call, argument->buffer, param->name, param->dtype, MF_ANY_LENGTH);
  if (argument->tensor->node) return check_tensor(call, param, argument->tensor);
  return !param->is_written || refuse_kind(call, param, argument);
}

bool mf_check_operands(mf_call *call, mf_operands *operands) {
  const mf_signature *signature = operands->signature;
  for (int i = 0; i < signature->layout.count; i++) {
    uint64_t *words = operands->words + signature->layout.first_word[i];
    if (!check_operand(call, &signature->params[i], &operands->arguments[i], words)) return false;
  }
  return true;
}

/* ---- Resolving ---- */

/* The tensor that argument `i` writes, or NULL. */
static mf_tensor *written_tensor(const mf_operands *operands, int i) {
  return operands->signature->params[i].is_written ? operands->arguments[i].tensor : NULL;
}

int mf_first_writer(const mf_operands *operands, int i) {
  int first = 0;
  while (written_tensor(operands, first) != written_tensor(operands, i)) first++;
  return first;
}

/* A written result of indexing starts as what its place holds now. That must be a node of its own, and a view
 * that changes nothing would be another's. */
static mf_node *present_value(mf_builder *b, mf_tensor *part) {
  const mf_node *newest = b->temporaries;
  mf_node *node = mf_build_view(b, mf_root_of(part)->node, &part->place);
  return b->temporaries == newest ? mf_build_identity(b, node, 0) : node;
}

static mf_node *node_of(mf_call *call, const mf_operands *operands, int i) {
  const mf_param *param = &operands->signature->params[i];
  mf_tensor *x = operands->arguments[i].tensor;
  if (!param->is_written) return mf_operand_as(call, x, param->dtype, param->name);
  if (mf_first_writer(operands, i) < i) return operands->nodes[mf_first_writer(operands, i)];
  return x->parent ? present_value(&call->b, x) : x->node;
}

/* Whether anything but the written handle could see a write to the node. That includes a const argument. */
static bool is_shared(const mf_operands *operands, const mf_node *node) {
  const mf_signature *signature = operands->signature;
  for (int i = 0; i < signature->layout.count; i++)
    if (operands->nodes[i] == node && !signature->params[i].is_written) return true;
  return node->references > 1 || node->block->references > 1;
}

/* Another library's memory is written where it is, unless some other argument is in it too. */
static bool needs_copy(const mf_operands *operands, int i) {
  const mf_node *node = operands->nodes[i];
  if (!node->is_volatile) return is_shared(operands, node);
  for (int other = 0; other < operands->signature->layout.count; other++)
    if (operands->nodes[other] && written_tensor(operands, other) != written_tensor(operands, i) &&
        mf_memory_overlaps(node, operands->nodes[other]))
      return true;
  return written_tensor(operands, i)->parent || mf_is_misaligned(node);
}

bool mf_find_operand_nodes(mf_call *call, mf_operands *operands) {
  for (int i = 0; i < operands->signature->layout.count; i++) {
    bool is_tensor = operands->signature->params[i].is_pointer && operands->arguments[i].tensor;
    operands->nodes[i] = is_tensor ? node_of(call, operands, i) : NULL;
    if (is_tensor && !operands->nodes[i]) return false;
  }
  return true;
}

bool mf_resolve_operands(mf_call *call, mf_operands *operands) {
  const mf_custom_layout *layout = &operands->signature->layout;
  mf_node **nodes = operands->nodes, *pending[MF_MAX_PARAMS];
  size_t pending_count = 0;
  if (!mf_find_operand_nodes(call, operands)) return false;
  for (int i = 0; i < layout->count; i++)
    if (nodes[i] && nodes[i]->kind != MF_NODE_STORED) pending[pending_count++] = nodes[i];
  if (pending_count > 0 && !mf_evaluate(call->b.context, pending, pending_count, call->b.error)) return false;

  for (int i = 0; i < layout->count; i++) {
    if (nodes[i] && nodes[i]->block && written_tensor(operands, i)) {
      int first = mf_first_writer(operands, i);
      if (first < i)
        nodes[i] = nodes[first];
      else if (needs_copy(operands, i))
        nodes[i] = mf_private_copy(&call->b, nodes[i]);
      if (!nodes[i]) return false;
    } else if (nodes[i] && mf_is_misaligned(nodes[i]) && !(nodes[i] = mf_private_copy(&call->b, nodes[i]))) {
      return false;
    }
    const mf_tensor *written = written_tensor(operands, i);
    if (written && !mf_prepare_write_back(call, written, &operands->spares)) return false;
    uint64_t *word = &operands->words[layout->first_word[i]];
    if (nodes[i]) *word = nodes[i]->block ? (uintptr_t)nodes[i]->block->data : 0;
    if (operands->arguments[i].buffer) *word = (uintptr_t)mf_buffer_data(operands->arguments[i].buffer);
  }
  return true;
}

/* ---- Committing ---- */

/* Whole tensors go first, so that a part that was passed beside its whole is not lost. */
bool mf_commit_operands(mf_call *call, mf_operands *operands) {
  int count = operands->signature->layout.count;
  for (int i = 0; i < count; i++) {
    mf_tensor *x = written_tensor(operands, i);
    if (x && !x->parent && !mf_tensor_write(&call->b, x, operands->nodes[i])) return false;
  }
  for (int i = 0; i < count; i++) {
    mf_tensor *x = written_tensor(operands, i);
    if (x && x->parent && mf_first_writer(operands, i) == i &&
        !mf_write_back(call, x, operands->nodes[i], &operands->spares))
      return false;
  }
  return true;
}
