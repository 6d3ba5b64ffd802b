#include "ops/index_range.h"

#include "core/order.h"

enum { MAX_DEPTH = 8 };

typedef struct claim {
  mf_context *context;
  int64_t low, high;
  bool is_about_high; /* else about `low` */
} claim;

/* A larger number could overflow a sum, or pass for a symbolic size. */
static bool as_size(const mf_node *node, int64_t *size) {
  if (node->kind != MF_NODE_CONSTANT) return false;
  *size = (int64_t)node->words[0];
  return node->op == MF_FROM_SIZE || (node->op == MF_FIXED && *size >= INT32_MIN && *size <= INT32_MAX);
}

static bool holds_between(const claim *c, int64_t least, int64_t most) {
  return c->is_about_high ? mf_size_at_most(c->context, most, c->high)
                          : least == c->high || mf_size_at_most(c->context, c->low, least);
}

static bool holds_for_ranking(const claim *c, const mf_node *node, int64_t offset) {
  for (int depth = 0; depth < MAX_DEPTH && mf_node_only_moves(node); depth++) node = node->inputs[0];
  if (node->kind != MF_NODE_ROUTINE || node->op != MF_ROUTINE_SORT ||
      node->request.settings[MF_SORT_GIVES_VALUES])
    return false;
  const mf_node *rows = node->inputs[0];
  return holds_between(c, offset, mf_size_plus(c->context, rows->shape[rows->ndim - 1], offset - 1));
}

static bool holds(const claim *c, const mf_node *node, int depth) {
  int64_t size;
  if (depth == MAX_DEPTH) return false;
  if (as_size(node, &size)) return holds_between(c, size, size);
  if (mf_node_only_moves(node)) return holds(c, node->inputs[0], depth + 1);
  if (node->kind != MF_NODE_COMPUTE) return holds_for_ranking(c, node, 0);
  if (node->op == MF_P_ADD)
    return as_size(node->inputs[1], &size) && !mf_is_symbolic(size) &&
           holds_for_ranking(c, node->inputs[0], size);
  if (node->op != MF_P_MIN && node->op != MF_P_MAX) return false;
  bool first = holds(c, node->inputs[0], depth + 1), second = holds(c, node->inputs[1], depth + 1);
  return (node->op == MF_P_MIN) == c->is_about_high ? first || second : first && second;
}

bool mf_always_within(mf_context *context, const mf_node *indices, int64_t low, int64_t high) {
  return indices->dtype == MF_I64 && holds(&(claim){context, low, high, false}, indices, 0) &&
         holds(&(claim){context, low, high, true}, indices, 0);
}
