/* The gradient of each routine lives beside the operation that builds it. */
#include "grad/rules.h"
#include "grad/scan.h"
#include "nn/attention.h"
#include "nn/convolution.h"

static mf_library_rule *const rules[MF_ROUTINE_COUNT] = {
    [MF_ROUTINE_SCAN] = mf_scan_gradient,
    [MF_ROUTINE_ATTENTION] = mf_attention_gradient,
    [MF_ROUTINE_CONVOLUTION] = mf_convolution_gradient,
    [MF_ROUTINE_POOLING] = mf_pooling_gradient,
};

bool mf_routine_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                         mf_node **gradients) {
  mf_routine_kind kind = mf_node_recipe(node).op;
  if (rules[kind]) return rules[kind](b, node, cotangent, wanted, gradients);
  return MF_FAIL(b->error, MF_UNSUPPORTED, "cannot differentiate {}: {}",
                 MF_TEXT(NULL, mf_routine_name(kind)), MF_TEXT("reason", "the operation has no gradient"));
}
