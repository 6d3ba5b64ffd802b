/* Linear layers and embeddings. */
#include "core/size.h"
#include "nn/operands.h"
#include "ops/gather.h"
#include "ops/product.h"

static mf_node *rows_by_matrix(mf_call *call, mf_node *x, mf_node *w) {
  mf_builder *b = &call->b;
  int last = x->ndim - 1;
  if (x->shape[last] != w->shape[0])
    return MF_NO_NODE(MF_REFUSE(call, MF_MATMUL_SHAPE_MISMATCH,
                                "cannot multiply {} by {}: inner sizes {} and {} differ",
                                MF_SHAPE("left", x->ndim, x->shape), MF_SHAPE("right", w->ndim, w->shape),
                                MF_INT(NULL, x->shape[last]), MF_INT(NULL, w->shape[0])));
  const int64_t rows[] = {1, mf_size_product(b->context, x->shape, last), x->shape[last]};
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d <= last; d++) shape[d] = d < last ? x->shape[d] : w->shape[1];
  mf_node *y = mf_multiply_matrices(b, mf_build_reshape(b, x, 3, rows), mf_build_unsqueeze(b, w, 0));
  return mf_build_reshape(b, y, x->ndim, shape);
}

static mf_node *linear(mf_call *call, const mf_tensor *const operands[3]) {
  mf_builder *b = &call->b;
  const mf_tensor *x = operands[0], *w = operands[1], *bias = operands[2];
  if (!mf_check_min_rank(call, "x", mf_tensor_ndim(x), 1) ||
      !mf_check_rank(call, "w", mf_tensor_ndim(w), 2) || !mf_check_float(call, x, "x") ||
      !mf_check_float(call, w, "w") || (bias && !mf_check_float(call, bias, "bias")))
    return NULL;
  mf_dtype dtype = mf_float_dtype(mf_common_dtype(operands, bias ? 3 : 2));
  /* A GPU multiplies halves much faster as they are, at the price of one more rounding. */
  mf_dtype factors = b->context->backend->multiplies_halves ? dtype : mf_working_dtype(dtype);
  mf_node *left = mf_operand_as(call, x, factors, "x"), *right = mf_operand_as(call, w, factors, "w");
  mf_node *y = left && right ? rows_by_matrix(call, left, right) : NULL;
  if (y && bias) {
    mf_node *shift = mf_working_vector(call, bias, dtype, y->shape[y->ndim - 1], "bias");
    y = plus(b, mf_build_cast(b, y, mf_working_dtype(dtype)), spread_over(b, shift, y));
  }
  return mf_build_cast(b, y, dtype);
}

mf_tensor *mf_linear(const mf_tensor *x, const mf_tensor *w, const mf_tensor *bias, mf_error *error) {
  mf_call call;
  const mf_tensor *operands[] = {x, w, bias};
  bool valid = mf_call_with_optional(&call, "linear", operands, 3, 2, error);
  return mf_call_tensor(&call, valid ? linear(&call, operands) : NULL);
}

static mf_node *embedding(mf_call *call, const mf_tensor *weight, const mf_tensor *given) {
  mf_builder *b = &call->b;
  int ndim;
  int64_t shape[MF_MAX_RANK];
  mf_node *table = mf_operand_as(call, weight, mf_tensor_dtype(weight), "weight");
  if (!table || !mf_check_rank(call, "weight", table->ndim, 2)) return NULL;
  mf_node *indices = mf_checked_indices(call, given, table->shape[0]);
  if (!indices || !mf_taken_shape(call, table, indices, 0, &ndim, shape)) return NULL;
  return mf_build_reshape(b, mf_build_gather(b, table, mf_spread_indices(b, indices, table, 0), 0), ndim,
                          shape);
}

mf_tensor *mf_embedding(const mf_tensor *weight, const mf_tensor *indices, mf_error *error) {
  mf_call call;
  bool valid = MF_BEGIN(&call, "embedding", error, weight, indices);
  return mf_call_tensor(&call, valid ? embedding(&call, weight, indices) : NULL);
}
