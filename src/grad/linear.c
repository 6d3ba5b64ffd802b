/* Gradients of matrix products and Fourier transforms, which are their conjugate transposes. */
#include "grad/rules.h"
#include "ops/elementwise.h"
#include "ops/fft.h"
#include "ops/formula.h"
#include "ops/product.h"

static mf_node *adjoint(mf_builder *b, mf_node *matrices) {
  if (mf_is_complex(matrices->dtype)) matrices = mf_complex_unary(b, MF_CONJ, matrices);
  return mf_build_swap(b, matrices, 1, 2);
}

bool mf_matmul_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                        mf_node **gradients) {
  for (int i = 0; i < 2; i++) {
    if (!(wanted >> i & 1)) continue;
    mf_node *other = adjoint(b, node->inputs[1 - i]);
    mf_node *product =
        i ? mf_multiply_matrices(b, other, cotangent) : mf_multiply_matrices(b, cotangent, other);
    gradients[i] = mf_build_reshape(b, product, 3, node->inputs[i]->shape);
    if (!gradients[i]) return false;
  }
  return true;
}

/* Scales the columns of a half spectrum that also stand for their mirror images, in a signal of `size`. */
static mf_node *scale_mirrored(mf_builder *b, mf_node *z, int64_t size, double factor) {
  if (!z) return NULL;
  mf_node *column = positions(b, MF_I64, z->ndim - 1, z->ndim, z->shape), *real = mf_build_part(b, z, 0);
  mf_node *is_single = combine(b, MF_P_OR, with_number(b, MF_P_EQ, column, 0),
                               combine(b, MF_P_EQ, plus(b, column, column), mf_build_size(b, size, column)));
  return mf_product(b, z, choose(b, is_single, number(b, real, 1), number(b, real, factor)));
}

bool mf_fft_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted, mf_node **gradients) {
  static const mf_fft_kind opposites[] = {
      [MF_FFT] = MF_IFFT, [MF_IFFT] = MF_FFT, [MF_RFFT] = MF_IRFFT, [MF_IRFFT] = MF_RFFT};
  (void)wanted;
  mf_recipe recipe = mf_node_recipe(node);
  int axes[MF_MAX_FFT_RANK];
  for (int i = 0; i < recipe.axes; i++) axes[i] = node->ndim - recipe.axes + i;
  int64_t size = (recipe.op == MF_RFFT ? node->inputs[0] : node)->shape[node->ndim - 1];
  mf_node *g = recipe.op == MF_RFFT ? scale_mirrored(b, cotangent, size, 0.5) : cotangent;
  g = mf_transform_node(b, opposites[recipe.op], g, axes, recipe.axes, size);
  gradients[0] = recipe.op == MF_IRFFT ? scale_mirrored(b, g, size, 2) : g;
  return gradients[0] != NULL;
}
