/* The gradient of attention. The routine's backward pass has no gradient of its own, so while another tape
 * is open and may need one, the same formula is composed from ordinary nodes, with the whole matrix of
 * scores. */
#include <math.h>
#include <string.h>

#include "core/attention.h"
#include "core/size.h"
#include "nn/attention.h"
#include "nn/operands.h"
#include "nn/softmax.h"
#include "ops/product.h"

/* Sums over the axes along which the input was broadcast. */
static mf_node *summed_for(mf_builder *b, mf_node *gradient, const mf_node *input) {
  unsigned axes = 0;
  for (int d = 0; d < input->ndim; d++) axes |= (unsigned)(input->shape[d] == 1) << d;
  return mf_build_reduce(b, MF_P_ADD, gradient, axes);
}

static mf_node *columns(mf_builder *b, mf_node *x, int64_t first, int64_t count) {
  return x ? mf_build_slice(b, x, x->ndim - 1, first, count, 1) : NULL;
}

/* ---- By the routine ---- */

/* The node, or if no gradient was expected when it was made, the same with its statistics. */
static mf_node *with_statistics(mf_builder *b, mf_node *node, int count) {
  if (node->request.settings[MF_ATTENTION_PASS] == MF_ATTENTION_KEEPING) return node;
  mf_request request = node->request;
  int64_t shape[MF_MAX_RANK];
  memcpy(shape, node->shape, sizeof shape);
  shape[node->ndim - 1] += MF_STATISTICS_COLUMNS;
  request.settings[MF_ATTENTION_PASS] = MF_ATTENTION_KEEPING;
  return mf_build_routine(b, MF_ROUTINE_ATTENTION, &request, node->dtype, node->ndim, shape, count,
                          node->inputs);
}

static void by_routine(mf_builder *b, mf_node *node, int count, mf_node *cotangent, unsigned wanted,
                       mf_node **gradients) {
  mf_node *const *given = node->inputs, *kept = with_statistics(b, node, count);
  int ndim = node->ndim, rows = ndim - 2, last = ndim - 1,
      input_count = MF_ROLE_MASK + (count > MF_INPUT_MASK);
  int64_t width = given[MF_INPUT_K]->shape[last], value_width = given[MF_INPUT_V]->shape[last];
  mf_node *overlap =
      mf_build_reduce(b, MF_P_ADD, times(b, cotangent, columns(b, kept, 0, value_width)), 1U << last);
  mf_node *inputs[] = {given[MF_INPUT_Q],
                       given[MF_INPUT_K],
                       given[MF_INPUT_V],
                       cotangent,
                       columns(b, kept, value_width, 2),
                       overlap,
                       count > MF_INPUT_MASK ? given[MF_INPUT_MASK] : NULL};
  mf_request request = {.layouts = {MF_ROWS, MF_ROWS, MF_ROWS, MF_ROWS, MF_ROWS, MF_STRIDED, MF_STRIDED}};
  memcpy(request.settings, node->request.settings, sizeof request.settings);

  if (wanted >> MF_INPUT_MASK & 1) {
    const mf_node *mask = given[MF_INPUT_MASK];
    request.settings[MF_ATTENTION_PASS] = MF_ATTENTION_MASK_GRADIENT;
    /* What is added to every key alike changes nothing. */
    gradients[MF_INPUT_MASK] = mask->shape[last] == 1
                                   ? number(b, mask, 0)
                                   : mf_build_routine(b, MF_ROUTINE_ATTENTION, &request, node->dtype, ndim,
                                                      mask->shape, input_count, inputs);
  }
  wanted &= ~(1U << MF_INPUT_MASK);
  if (!wanted) return;
  int64_t shape[MF_MAX_RANK], starts[MF_INPUT_MASK];
  memcpy(shape, node->shape, sizeof shape);
  shape[rows] = 0;
  shape[last] = width > value_width ? width : value_width;
  for (int i = 0; i < MF_INPUT_MASK; i++) {
    starts[i] = shape[rows];
    shape[rows] = mf_size_plus(b->context, shape[rows], given[i]->shape[rows]);
  }
  request.settings[MF_ATTENTION_PASS] = MF_ATTENTION_BACKWARD;
  request.settings[MF_ATTENTION_WANTED] = wanted;
  mf_node *all =
      mf_build_routine(b, MF_ROUTINE_ATTENTION, &request, node->dtype, ndim, shape, input_count, inputs);
  for (int i = 0; i < MF_INPUT_MASK; i++) {
    if (!(wanted >> i & 1)) continue;
    mf_node *part = mf_build_slice(b, all, rows, starts[i], given[i]->shape[rows], 1);
    gradients[i] = summed_for(b, columns(b, part, 0, given[i]->shape[last]), given[i]);
  }
}

/* ---- Composed ---- */

static mf_node *transposed(mf_builder *b, mf_node *x) {
  return x ? mf_build_swap(b, x, x->ndim - 2, x->ndim - 1) : NULL;
}

/* The shape of the node, with other last axes. */
static void shape_ending(const mf_node *node, int64_t rows, int64_t width, int64_t *shape) {
  memcpy(shape, node->shape, sizeof node->shape);
  shape[node->ndim - 2] = rows;
  shape[node->ndim - 1] = width;
}

static mf_node *batched(mf_builder *b, const mf_node *node, mf_node *x) {
  int rows = node->ndim - 2;
  int64_t shape[MF_MAX_RANK];
  shape_ending(node, x->shape[rows], x->shape[rows + 1], shape);
  const int64_t flat[] = {mf_size_product(b->context, shape, rows), shape[rows], shape[rows + 1]};
  return mf_build_reshape(b, mf_build_broadcast(b, x, node->ndim, shape), 3, flat);
}

/* Over the node's leading axes. */
static mf_node *product(mf_builder *b, const mf_node *node, mf_node *left, mf_node *right) {
  if (!left || !right) return NULL;
  int64_t shape[MF_MAX_RANK];
  shape_ending(node, left->shape[node->ndim - 2], right->shape[node->ndim - 1], shape);
  return mf_build_reshape(b, mf_multiply_matrices(b, batched(b, node, left), batched(b, node, right)),
                          node->ndim, shape);
}

static mf_node *causally_masked(mf_builder *b, mf_node *scores) {
  if (!scores) return NULL;
  int rows = scores->ndim - 2;
  mf_node *query = positions(b, MF_I64, rows, scores->ndim, scores->shape),
          *key = positions(b, MF_I64, rows + 1, scores->ndim, scores->shape);
  mf_node *visible = combine(b, MF_P_LE, plus(b, key, mf_build_size(b, scores->shape[rows], key)),
                             plus(b, query, mf_build_size(b, scores->shape[rows + 1], key)));
  return choose(b, visible, scores, number(b, scores, -INFINITY));
}

static mf_node *probabilities(mf_builder *b, const mf_node *node, int count, double scale) {
  int last = node->ndim - 1;
  mf_node *scores = product(b, node, node->inputs[MF_INPUT_Q], transposed(b, node->inputs[MF_INPUT_K]));
  scores = scaled(b, scores, scale);
  if (count > MF_INPUT_MASK) {
    mf_node *mask = spread_over(b, node->inputs[MF_INPUT_MASK], scores);
    scores = node->inputs[MF_INPUT_MASK]->dtype == MF_BOOL
                 ? choose(b, mask, scores, number(b, scores, -INFINITY))
                 : plus(b, scores, mask);
  }
  if (node->request.settings[MF_ATTENTION_CAUSAL]) scores = causally_masked(b, scores);
  mf_node *weights =
      apply(b, MF_P_EXP, minus(b, scores, spread_over(b, mf_finite_maximum(b, scores, 1U << last), scores)));
  mf_node *total = mf_build_reduce(b, MF_P_ADD, weights, 1U << last);
  total = choose(b, with_number(b, MF_P_EQ, total, 0), number(b, total, 1), total);
  return over(b, weights, spread_over(b, total, weights));
}

static void composed(mf_builder *b, mf_node *node, int count, mf_node *cotangent, unsigned wanted,
                     mf_node **gradients) {
  mf_node *const *given = node->inputs;
  double scale;
  memcpy(&scale, &node->request.settings[MF_ATTENTION_SCALE], sizeof scale);
  mf_node *chances = probabilities(b, node, count, scale);
  mf_node *slopes = product(b, node, cotangent, transposed(b, given[MF_INPUT_V]));
  mf_node *overlap = mf_build_reduce(b, MF_P_ADD, times(b, chances, slopes), 1U << (node->ndim - 1));
  slopes = times(b, chances, minus(b, slopes, spread_over(b, overlap, slopes)));
  mf_node *wholes[] = {scaled(b, product(b, node, slopes, given[MF_INPUT_K]), scale),
                       scaled(b, product(b, node, transposed(b, slopes), given[MF_INPUT_Q]), scale),
                       product(b, node, transposed(b, chances), cotangent), slopes};
  for (int i = 0; i <= MF_INPUT_MASK; i++)
    if (wanted >> i & 1) gradients[i] = summed_for(b, wholes[i], given[i]);
}

bool mf_attention_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                           mf_node **gradients) {
  int count = mf_node_recipe(node).input_count;
  bool is_nested = b->context->open_tapes > 1;
  cotangent = columns(b, cotangent, 0, node->inputs[MF_INPUT_V]->shape[node->ndim - 1]);
  (is_nested ? composed : by_routine)(b, node, count, cotangent, wanted, gradients);
  for (int i = 0; i < count; i++)
    if ((wanted >> i & 1) && !gradients[i]) return false;
  return true;
}
