/* Matrix products. Floats go to the back end's library; the rest are sums of elementwise products. */
#include "ops/product.h"

#include <limits.h>

#include "ops/elementwise.h"
#include "ops/formula.h"
#include "ops/reduce.h"

/* With a tiny inner size and this many results, a fused kernel beats a library call. */
enum { MANY_RESULTS = 1024 };

static mf_node *sum_of_products(mf_builder *b, mf_node *left, mf_node *right) {
  const int64_t shape[] = {left->shape[0], left->shape[1], left->shape[2], right->shape[2]};
  mf_node *rows = mf_build_broadcast(b, mf_build_unsqueeze(b, left, 3), 4, shape);
  mf_node *columns = mf_build_broadcast(b, mf_build_unsqueeze(b, right, 1), 4, shape);
  return mf_sum_node(b, mf_product(b, rows, columns), 1U << 2);
}

mf_node *mf_multiply_matrices(mf_builder *b, mf_node *left, mf_node *right) {
  if (!left || !right) return NULL;
  mf_dtype dtype = left->dtype;
  const int64_t shape[] = {left->shape[0], left->shape[1], right->shape[2]}, k = left->shape[2];
  if (left->numel == 0 || right->numel == 0) return mf_build_constant(b, mf_element_of(0), dtype, 3, shape);
  const int64_t most[] = {mf_size_bound(shape[0]), mf_size_bound(shape[1]), mf_size_bound(shape[2])};
  double results = (double)most[0] * (double)most[1] * (double)most[2];
  bool fuses = mf_kind_of(dtype) < MF_KIND_FLOAT || (shape[1] == 1 && shape[2] == 1) ||
               (k <= MF_TINY && results >= MANY_RESULTS) || most[1] > INT_MAX || most[2] > INT_MAX ||
               mf_size_bound(k) > INT_MAX;
  if (fuses || !b->context->backend->multiplies_halves) {
    left = mf_build_cast(b, left, mf_working_dtype(dtype));
    right = mf_build_cast(b, right, mf_working_dtype(dtype));
    if (!left || !right) return NULL;
  }
  mf_node *result = fuses ? sum_of_products(b, left, right)
                          : mf_build(b, MF_NODE_MATMUL, left->dtype, 3, shape, 2, (mf_node *[]){left, right});
  return mf_build_cast(b, result, dtype);
}

static bool operands(mf_call *call, const mf_tensor *a, const mf_tensor *b, mf_node **left, mf_node **right) {
  mf_dtype dtype = mf_common_dtype((const mf_tensor *[]){a, b}, 2);
  *left = mf_operand_as(call, a, dtype, "a");
  *right = *left ? mf_operand_as(call, b, dtype, "b") : NULL;
  return *right != NULL;
}

static bool check_inner(mf_call *call, const mf_node *left, const mf_node *right) {
  int64_t across = left->shape[left->ndim - 1], down = right->shape[right->ndim > 1 ? right->ndim - 2 : 0];
  return across == down ||
         MF_REFUSE(call, MF_MATMUL_SHAPE_MISMATCH, "cannot multiply {} by {}: inner sizes {} and {} differ",
                   MF_SHAPE("left", left->ndim, left->shape), MF_SHAPE("right", right->ndim, right->shape),
                   MF_INT(NULL, across), MF_INT(NULL, down));
}

/* Every row of `left` against every column of `right`, as one product. */
static mf_node *contract(mf_call *call, mf_node *left, mf_node *right) {
  mf_builder *b = &call->b;
  int ndim = left->ndim + right->ndim - 2, inner = right->ndim > 1 ? right->ndim - 2 : 0,
      order[MF_MAX_RANK] = {inner};
  if (!mf_check_rank_limit(call, ndim)) return NULL;
  int64_t shape[MF_MAX_RANK], k = right->shape[inner];
  for (int d = 0; d < left->ndim - 1; d++) shape[d] = left->shape[d];
  for (int d = 1; d < right->ndim; d++) {
    order[d] = d <= inner ? d - 1 : d;
    shape[left->ndim - 2 + d] = right->shape[order[d]];
  }
  const int64_t rows[] = {1, mf_size_product(b->context, shape, left->ndim - 1), k};
  const int64_t columns[] = {1, k, mf_size_product(b->context, shape + left->ndim - 1, right->ndim - 1)};
  mf_node *result = mf_multiply_matrices(b, mf_build_reshape(b, left, 3, rows),
                                         mf_build_reshape(b, mf_build_permute(b, right, order), 3, columns));
  return mf_build_reshape(b, result, ndim, shape);
}

/* Broadcasts an operand over the batch axes that lead `shape`, and flattens those. */
static mf_node *batched(mf_builder *b, mf_node *x, const int64_t *batch, int batch_ndim) {
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d < batch_ndim + 2; d++)
    shape[d] = d < batch_ndim ? batch[d] : x->shape[x->ndim - 2 + d - batch_ndim];
  x = mf_build_broadcast(b, x, batch_ndim + 2, shape);
  return x ? mf_build_reshape(b, x, 3,
                              (int64_t[]){mf_size_product(b->context, batch, batch_ndim), shape[batch_ndim],
                                          shape[batch_ndim + 1]})
           : NULL;
}

static mf_node *matmul(mf_call *call, mf_node *left, mf_node *right) {
  mf_builder *b = &call->b;
  if (!mf_check_min_rank(call, "a", left->ndim, 1) || !mf_check_min_rank(call, "b", right->ndim, 1) ||
      !check_inner(call, left, right))
    return NULL;
  if (right->ndim <= 2) return contract(call, left, right);
  mf_node *matrix = left->ndim == 1 ? mf_build_unsqueeze(b, left, 0) : left;
  if (!matrix) return NULL;
  int64_t shape[MF_MAX_RANK];
  int ndim = 0;
  if (!mf_merge_shapes(call, &ndim, shape, matrix->ndim - 2, matrix->shape) ||
      !mf_merge_shapes(call, &ndim, shape, right->ndim - 2, right->shape))
    return MF_NO_NODE(
        MF_REFUSE(call, MF_MATMUL_SHAPE_MISMATCH, "cannot multiply {} by {}: the batch axes do not broadcast",
                  MF_SHAPE("left", left->ndim, left->shape), MF_SHAPE("right", right->ndim, right->shape)));
  mf_node *result = mf_multiply_matrices(b, batched(b, matrix, shape, ndim), batched(b, right, shape, ndim));
  if (left->ndim > 1) shape[ndim++] = left->shape[left->ndim - 2];
  shape[ndim++] = right->shape[right->ndim - 1];
  return mf_build_reshape(b, result, ndim, shape);
}

mf_tensor *mf_matmul(const mf_tensor *a, const mf_tensor *b, mf_error *error) {
  mf_call call;
  mf_node *left, *right;
  bool valid = MF_BEGIN(&call, "matmul", error, a, b) && operands(&call, a, b, &left, &right);
  return mf_call_tensor(&call, valid ? matmul(&call, left, right) : NULL);
}

mf_tensor *mf_dot(const mf_tensor *a, const mf_tensor *b, mf_error *error) {
  mf_call call;
  mf_node *left, *right;
  if (!MF_BEGIN(&call, "dot", error, a, b)) return mf_call_tensor(&call, NULL);
  if (mf_tensor_ndim(a) == 0 || mf_tensor_ndim(b) == 0)
    return mf_call_tensor(&call, mf_binary_node(&call, MF_MUL, a, b));
  bool valid = operands(&call, a, b, &left, &right) && check_inner(&call, left, right);
  return mf_call_tensor(&call, valid ? contract(&call, left, right) : NULL);
}

mf_tensor *mf_outer(const mf_tensor *a, const mf_tensor *b, mf_error *error) {
  mf_call call;
  mf_node *sides[2];
  if (!MF_BEGIN(&call, "outer", error, a, b) || !operands(&call, a, b, &sides[0], &sides[1]))
    return mf_call_tensor(&call, NULL);
  int64_t shape[2];
  for (int d = 0; d < 2; d++) shape[d] = mf_size_product(call.b.context, sides[d]->shape, sides[d]->ndim);
  for (int d = 0; d < 2; d++)
    sides[d] = mf_build_along(&call.b, mf_build_reshape(&call.b, sides[d], 1, &shape[d]), d, 2, shape);
  return mf_call_tensor(&call, mf_product(&call.b, sides[0], sides[1]));
}
