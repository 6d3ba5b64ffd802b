#include "graph/node.h"

#include <string.h>

static void leave_undo_chain(mf_node *node) {
  if (node->is_undo) node->inputs[0]->undo_bytes = 0;
  node->is_undo = false;
}

/* Frees through a work list, since a graph may be deeper than the C stack. */
void mf_node_release(mf_context *context, mf_node *node) {
  if (!node || --node->references > 0) return;
  node->next = NULL;
  while (node) {
    mf_node *rest = node->next;
    leave_undo_chain(node);
    for (int i = 0; i < node->input_count; i++) {
      mf_node *input = node->inputs[i];
      if (!input || --input->references > 0) continue;
      input->next = rest;
      rest = input;
    }
    mf_block_release(context, node->block);
    mf_recycler_give(&context->nodes, node);
    context->stats.graph_bytes -= (int64_t)sizeof *node;
    node = rest;
  }
}

void mf_forget_recipes(mf_context *context) {
  for (mf_node *node; (node = context->remembered);) {
    context->remembered = node->next_remembered;
    for (int i = 0; i < node->former.input_count; i++) mf_node_release(context, node->inputs[i]);
    node->former.input_count = 0;
    mf_node_release(context, node);
  }
}

void mf_node_store(mf_context *context, mf_node *node, mf_block *block) {
  leave_undo_chain(node);
  if (node->input_count > 0 && mf_node_is_tracked(context, node)) {
    node->former = mf_node_recipe(node);
    node->next_remembered = context->remembered;
    context->remembered = mf_node_retain(node);
  } else {
    for (int i = 0; i < node->input_count; i++) mf_node_release(context, node->inputs[i]);
  }
  node->kind = MF_NODE_STORED;
  node->op = node->axes = node->input_count = node->runs = 0;
  node->reused = false;
  node->is_volatile = block && block->is_shared;
  node->block = block;
  node->pending_nodes = 0;
  node->held_bytes = (int64_t)mf_node_bytes(node);
}

mf_block *mf_node_unstore(mf_node *node, const mf_node *recipe) {
  mf_block *block = node->block;
  node->block = NULL;
  node->is_undo = true;
  node->kind = recipe->kind;
  node->op = recipe->op;
  node->axes = recipe->axes;
  node->input_count = recipe->input_count;
  for (int i = 0; i < recipe->input_count; i++) node->inputs[i] = mf_node_retain(recipe->inputs[i]);
  memcpy(node->maps, recipe->maps, sizeof node->maps);
  node->pending_nodes = recipe->pending_nodes;
  return block;
}

int64_t mf_reduced_length(const mf_node *reduction) { return reduction->inputs[0]->numel / reduction->numel; }
