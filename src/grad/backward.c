#include "grad/backward.h"

#include "grad/rules.h"
#include "ops/formula.h"

static int part_count(const mf_node *node) { return mf_is_complex(node->dtype) ? 2 : 1; }

static bool is_part(const mf_node *x, int part) { return x->kind == MF_NODE_PART && x->op == part; }

mf_node *mf_cotangent_of(mf_builder *b, const mf_node *node, const mf_sum *sums) {
  mf_dtype dtype = mf_real_dtype(node->dtype);
  mf_node *parts[2] = {NULL, NULL};
  for (int part = 0; part < part_count(node); part++) {
    parts[part] = sums && sums[part].dense
                      ? mf_build_cast(b, sums[part].dense, dtype)
                      : mf_build_constant(b, mf_element_of(0), dtype, node->ndim, node->shape);
    if (!parts[part]) return NULL;
  }
  if (!parts[1]) return parts[0];
  /* What one library call gave, the next reads without a copy. */
  if (is_part(parts[0], 0) && is_part(parts[1], 1) && parts[0]->inputs[0] == parts[1]->inputs[0])
    return parts[0]->inputs[0];
  return mf_build_complex(b, parts[0], parts[1]);
}

static bool pass_library_call(const mf_pass *pass, mf_path *path, const mf_stop *stop) {
  mf_builder *b = &pass->call->b;
  mf_recipe recipe = mf_node_recipe(stop->node);
  mf_library_rule *rule = recipe.kind == MF_NODE_MATMUL ? mf_matmul_gradient
                          : recipe.kind == MF_NODE_FFT  ? mf_fft_gradient
                                                        : mf_routine_gradient;
  mf_node *cotangent = mf_cotangent_of(b, stop->node, stop->sums), *gradients[MF_MAX_INPUTS] = {NULL};
  if (!cotangent || !rule(b, stop->node, cotangent, stop->wanted, gradients)) return false;
  for (int i = 0; i < recipe.input_count; i++) {
    if (!(stop->wanted >> i & 1) || !gradients[i]) continue;
    mf_stop *input = &path->stops.items[stop->inputs[i]];
    for (int part = 0; part < part_count(input->node); part++)
      if (!mf_sum_add(pass, &input->sums[part], mf_build_part(b, gradients[i], part))) return false;
  }
  return true;
}

/* Gives one input its share of `g`, which is one part of the node's cotangent. */
static bool pass_part(const mf_pass *pass, const mf_stop *stop, mf_node *g, int part, int input,
                      mf_sum *sums) {
  mf_builder *b = &pass->call->b;
  mf_node *node = stop->node, *x = node->inputs[input];
  mf_recipe recipe = mf_node_recipe(node);
  mf_sum *sum = &sums[part];
  mf_axis_map region[MF_MAX_RANK];
  switch (recipe.kind) {
  case MF_NODE_COMPUTE: return mf_sum_add(pass, sum, mf_primitive_gradient(b, node, g, input));
  case MF_NODE_CAST: return mf_sum_add(pass, sum, mf_build_cast(b, g, x->dtype));
  case MF_NODE_COMPLEX: return part != input || mf_sum_add(pass, &sums[0], g);
  case MF_NODE_PART: return mf_sum_add(pass, &sums[recipe.op], g);
  case MF_NODE_VIEW: return mf_sum_add_piece(pass, sum, x, mf_view_gradient(b, node, g, region), region);
  case MF_NODE_RESHAPE: return mf_sum_add(pass, sum, mf_build_reshape(b, g, x->ndim, x->shape));
  case MF_NODE_REDUCE: return mf_sum_add(pass, sum, mf_reduce_gradient(b, node, g));
  case MF_NODE_GATHER: return mf_sum_replace(pass, sum, mf_gather_gradient(b, node, g, sum->dense));
  case MF_NODE_UPDATE:
    return mf_sum_add(pass, sum, input == 0 && !stop->hides_base ? g : mf_update_gradient(b, node, g, input));
  case MF_NODE_SCATTER: return mf_sum_add(pass, sum, mf_scatter_gradient(b, node, g, input));
  default: return mf_fail_internal(b->error, "gradient", "a kind of node has no rule");
  }
}

static bool pass_parts(const mf_pass *pass, mf_path *path, const mf_stop *stop) {
  for (int part = 0; part < part_count(stop->node); part++) {
    if (!stop->sums[part].dense) continue;
    mf_node *g = mf_build_cast(&pass->call->b, stop->sums[part].dense, mf_real_dtype(stop->node->dtype));
    if (!g) return false;
    for (int i = 0; stop->wanted >> i; i++)
      if ((stop->wanted >> i & 1) &&
          !pass_part(pass, stop, g, part, i, path->stops.items[stop->inputs[i]].sums))
        return false;
  }
  return true;
}

static bool pass_stop(const mf_pass *pass, mf_path *path, mf_stop *stop) {
  for (int part = 0; part < part_count(stop->node); part++)
    if (!mf_sum_finish(pass, &stop->sums[part], stop->node)) return false;
  if (!stop->wanted || (!stop->sums[0].dense && !stop->sums[1].dense)) return true;
  int kind = mf_node_recipe(stop->node).kind;
  bool calls_library = kind == MF_NODE_MATMUL || kind == MF_NODE_FFT || kind == MF_NODE_ROUTINE;
  if (!(calls_library ? pass_library_call : pass_parts)(pass, path, stop)) return false;
  for (int part = 0; part < 2 && !stop->is_parameter; part++)
    mf_sum_clear(pass->call->b.context, &stop->sums[part]);
  for (int i = 0; stop->wanted >> i; i++) {
    if (!(stop->wanted >> i & 1)) continue;
    mf_stop *input = &path->stops.items[stop->inputs[i]];
    for (int part = 0; part < part_count(input->node); part++)
      if (!mf_sum_bound(pass, &input->sums[part], input->node)) return false;
  }
  return true;
}

bool mf_pass_backward(const mf_pass *pass, mf_path *path) {
  if (path->stops.count == 0) return true;
  mf_stop *value = &path->stops.items[path->stops.count - 1];
  bool done = mf_sum_add(pass, &value->sums[0], number(&pass->call->b, value->node, 1));
  for (size_t place = path->stops.count; done && place > 0; place--)
    done = pass_stop(pass, path, &path->stops.items[place - 1]);
  return done;
}
