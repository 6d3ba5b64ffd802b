#include "grad/path.h"

#include "grad/rules.h"
#include "graph/walk.h"

static bool passes_gradient(const mf_node *node, int input) {
  mf_recipe recipe = mf_node_recipe(node);
  return recipe.kind != MF_NODE_COMPUTE || !mf_primitive_is_flat(recipe.op, input);
}

static bool list_node(mf_path *path, mf_node *node, mf_error *error) {
  if (!MF_LIST_RESERVE(path->stops, 1, error)) return false;
  mf_stop *stop = &path->stops.items[path->stops.count];
  *stop = (mf_stop){.node = node, .extent = MF_OFF_PATH};
  for (int i = 0; i < mf_node_recipe(node).input_count; i++)
    stop->inputs[i] = passes_gradient(node, i) ? node->inputs[i]->visit : MF_OFF_PATH;
  node->visit = (int32_t)path->stops.count++;
  return true;
}

typedef MF_LIST(mf_walk_frame) frames;

static bool push(frames *stack, mf_node *node, int64_t lineage, mf_error *error) {
  if (node->lineage < lineage || node->visit != MF_OFF_PATH) return true;
  if (!MF_LIST_RESERVE(*stack, 1, error)) return false;
  stack->items[stack->count++] = (mf_walk_frame){node, 0};
  return true;
}

/* Leaves each node's place in its `visit`. */
static bool list_all(mf_path *path, mf_node *value, int64_t lineage, mf_error *error) {
  frames stack = {0};
  bool done = push(&stack, value, lineage, error);
  while (done && stack.count > 0) {
    mf_walk_frame *top = &stack.items[stack.count - 1];
    if (top->next_input < mf_node_recipe(top->node).input_count) {
      done = push(&stack, top->node->inputs[top->next_input++], lineage, error);
    } else {
      done = list_node(path, top->node, error);
      stack.count--;
    }
  }
  free(stack.items);
  return done;
}

/* A concatenation, or a loop that fills an array, is a chain of updates of which none hides an earlier one.
 * Its cotangent can then pass down the chain as it is, with no region cleared. */
static bool follow_update(mf_path *path, mf_builder *b, mf_stop *stop) {
  mf_extent extent = mf_extent_of(b->context, stop->node, stop->node->inputs[1], stop->node->maps);
  if (stop->wanted & 1) {
    int32_t earlier = path->stops.items[stop->inputs[0]].extent;
    stop->hides_base =
        earlier == MF_OFF_PATH || !mf_extents_are_apart(&extent, &path->extents.items[earlier]);
    if (earlier == MF_OFF_PATH) return true;
    mf_extent_include(&extent, &path->extents.items[earlier]);
  }
  if (!MF_LIST_RESERVE(path->extents, 1, b->error)) return false;
  stop->extent = (int32_t)path->extents.count;
  path->extents.items[path->extents.count++] = extent;
  return true;
}

/* A lineage says only that a node may vary: a later tape's parameters raise it too. */
static bool find_wanted(mf_path *path, mf_builder *b) {
  for (size_t place = 0; place < path->stops.count; place++) {
    mf_stop *stop = &path->stops.items[place];
    mf_recipe recipe = mf_node_recipe(stop->node);
    for (int i = 0; i < recipe.input_count; i++) {
      if (stop->inputs[i] == MF_OFF_PATH) continue;
      const mf_stop *input = &path->stops.items[stop->inputs[i]];
      if (input->is_parameter || input->wanted) stop->wanted |= 1U << i;
    }
    if (recipe.kind == MF_NODE_UPDATE && stop->wanted && !follow_update(path, b, stop)) return false;
  }
  return true;
}

bool mf_path_find(mf_path *path, mf_builder *b, mf_node *value, mf_node *const *parameters, size_t count,
                  int64_t lineage) {
  path->parameters = calloc(count + 1, sizeof *path->parameters);
  if (!path->parameters) return mf_fail_host_memory(b->error, count * sizeof *path->parameters);
  bool listed = list_all(path, value, lineage, b->error);
  for (size_t i = 0; i < count; i++) {
    path->parameters[i] = parameters[i]->visit;
    if (path->parameters[i] != MF_OFF_PATH) path->stops.items[path->parameters[i]].is_parameter = true;
  }
  for (size_t place = 0; place < path->stops.count; place++)
    path->stops.items[place].node->visit = MF_OFF_PATH;
  return listed && find_wanted(path, b);
}

void mf_path_free(mf_context *context, mf_path *path) {
  for (size_t place = 0; place < path->stops.count; place++)
    for (int part = 0; part < 2; part++) mf_sum_clear(context, &path->stops.items[place].sums[part]);
  free(path->stops.items);
  free(path->extents.items);
  free(path->parameters);
}
