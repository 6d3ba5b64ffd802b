#include "graph/walk.h"

#include "core/error.h"
#include "core/integers.h"

enum { UNVISITED = -1, ON_STACK = -2 };

int64_t mf_view_footprint(const mf_node *view) {
  const mf_node *x = view->inputs[0];
  int64_t count = 1;
  for (int d = 0; d < x->ndim; d++)
    if (view->maps[d].axis != MF_NO_AXIS)
      count *= mf_smaller(mf_size_bound(x->shape[d]), mf_size_bound(view->shape[view->maps[d].axis]));
  return count;
}

/* Random numbers and the results of long loops count as data: they are worth storing. */
static bool is_source(const mf_node *node) {
  switch (node->kind) {
  case MF_NODE_STORED:
  case MF_NODE_IOTA:
  case MF_NODE_GATHER:
  case MF_NODE_SCATTER:
  case MF_NODE_MATMUL:
  case MF_NODE_FFT:
  case MF_NODE_ROUTINE: return true;
  case MF_NODE_COMPUTE: return node->op == MF_P_PHILOX;
  case MF_NODE_REDUCE: return mf_reduced_length(node) > MF_TINY;
  default: return false;
  }
}

static bool list_node(mf_walk *walk, mf_node *node, mf_error *error) {
  if (!MF_LIST_RESERVE(walk->visits, 1, error)) return false;
  mf_visit *visits = walk->visits.items, *visit = &visits[walk->visits.count];
  *visit = (mf_visit){.node = node};
  for (int i = 0; i < node->input_count; i++) {
    mf_visit *input = &visits[visit->inputs[i] = node->inputs[i]->visit];
    input->consumers++;
    visit->source = mf_larger(visit->source, input->source);
    visit->signature = 3 * visit->signature + input->signature;
  }
  visit->signature = (visit->signature << 6) + 59U * node->kind + node->op;
  int64_t distinct = node->kind == MF_NODE_VIEW ? mf_view_footprint(node) : node->numel;
  visit->source = is_source(node) ? distinct : mf_smaller(visit->source, distinct);
  node->visit = (int32_t)walk->visits.count++;
  return true;
}

static bool push(mf_walk *walk, mf_node *node, mf_error *error) {
  if (node->visit == ON_STACK) return mf_fail_internal(error, "graph", "a node depends on itself");
  if (node->visit != UNVISITED) return true;
  if (node->input_count == 0) return list_node(walk, node, error);
  if (!MF_LIST_RESERVE(walk->stack, 1, error)) return false;
  walk->stack.items[walk->stack.count++] = (mf_walk_frame){node, 0};
  node->visit = ON_STACK;
  return true;
}

static bool descend(mf_walk *walk, mf_node *root, mf_error *error) {
  if (!push(walk, root, error)) return false;
  while (walk->stack.count > 0) {
    mf_walk_frame *top = &walk->stack.items[walk->stack.count - 1];
    if (top->next_input < top->node->input_count) {
      if (!push(walk, top->node->inputs[top->next_input++], error)) return false;
    } else {
      if (!list_node(walk, top->node, error)) return false;
      walk->stack.count--;
    }
  }
  walk->visits.items[root->visit].required = true;
  return true;
}

bool mf_walk_graph(mf_walk *walk, mf_node *const *roots, size_t count, mf_error *error) {
  walk->visits.count = walk->stack.count = 0;
  bool complete = true;
  for (size_t i = 0; complete && i < count; i++)
    if (roots[i]->kind != MF_NODE_STORED) complete = descend(walk, roots[i], error);
  for (size_t i = 0; i < walk->visits.count; i++) walk->visits.items[i].node->visit = UNVISITED;
  for (size_t i = 0; i < walk->stack.count; i++) walk->stack.items[i].node->visit = UNVISITED;
  return complete;
}

void mf_walk_free(mf_walk *walk) {
  free(walk->visits.items);
  free(walk->stack.items);
}
