/* Fourier transforms. The back end transforms dense trailing axes;
 * all else is views and scaling around it. */
#include "ops/fft.h"

#include <math.h>

#include "core/integers.h"
#include "ops/elementwise.h"
#include "ops/formula.h"
#include "ops/move.h"
#include "ops/shared.h"

typedef struct request {
  int count, axes[MF_MAX_RANK];
  int64_t sizes[MF_MAX_RANK]; /* of the signal */
} request;

static bool resolve(mf_call *call, mf_fft_kind kind, const mf_node *x, const int64_t *sizes,
                    const int64_t *axes, int count, request *r) {
  bool is_real = kind == MF_RFFT || kind == MF_IRFFT;
  unsigned mask;
  if (count == MF_ALL_AXES) axes = NULL;
  r->count = count == MF_ALL_AXES ? x->ndim : count;
  if (r->count < 0 || (is_real && count == 0))
    return mf_fail_integer(call->b.error, "axes", count, "one axis or more");
  if (axes ? !mf_check_axes(call, axes, count, x->ndim, &mask)
           : !mf_check_min_rank(call, "x", x->ndim, (int)mf_larger(r->count, is_real)))
    return false;
  for (int i = 0; i < r->count; i++) {
    r->axes[i] = x->ndim - r->count + i;
    if (axes && !mf_check_axis(call, axes[i], x->ndim, &r->axes[i])) return false;
    int64_t own = x->shape[r->axes[i]];
    if (!mf_check_concrete(call, own) || (sizes && !mf_check_concrete(call, sizes[i]))) return false;
    r->sizes[i] = sizes ? sizes[i] : kind == MF_IRFFT && i == r->count - 1 ? 2 * mf_larger(own - 1, 0) : own;
    if (r->sizes[i] < 1)
      return MF_REFUSE(call, MF_INVALID_DIMENSION, "a transform needs 1 point or more, not {}",
                       MF_INT("dim", r->sizes[i]));
  }
  return true;
}

/* Crops an axis, or pads its end with zeros. */
static mf_node *resized(mf_builder *b, mf_node *x, int axis, int64_t size) {
  if (!x || size <= x->shape[axis]) return mf_build_slice(b, x, axis, 0, size, 1);
  mf_view grown;
  mf_view_identity(&grown, x);
  grown.shape[axis] = size;
  return mf_build_update(b, mf_build_constant(b, mf_element_of(0), x->dtype, x->ndim, grown.shape), x,
                         grown.maps);
}

/* The first column of a half spectrum, and the last if the size is even, are their own mirror images. NumPy
 * ignores the part that is not, so that part is removed for a library that does not promise to. */
static mf_node *made_hermitian(mf_builder *b, mf_node *z, int rank, int64_t size) {
  int last = z->ndim - 1;
  int64_t shifts[MF_MAX_RANK] = {0};
  unsigned mirrored = 0;
  for (int d = z->ndim - rank; d < last; d++) {
    mirrored |= 1U << d;
    shifts[d] = 1;
  }
  mf_view edges;
  mf_view_identity(&edges, z);
  edges.shape[last] = size % 2 ? 1 : 2;
  edges.maps[last].step = mf_larger(size / 2, 1);
  mf_node *columns = mf_build_view(b, z, &edges);
  mf_node *image = mf_complex_unary(b, MF_CONJ, mf_roll_node(b, mf_flip_node(b, columns, mirrored), shifts));
  mf_node *sum = mf_complex_binary(b, MF_ADD, columns, image);
  return mf_build_update(b, z, mf_product(b, sum, number(b, mf_build_part(b, sum, 0), 0.5)), edges.maps);
}

mf_node *mf_transform_node(mf_builder *b, mf_fft_kind kind, mf_node *x, const int *axes, int rank,
                           int64_t size) {
  if (!x) return NULL;
  int order[MF_MAX_RANK], back[MF_MAX_RANK], ndim = x->ndim, placed = 0;
  unsigned moved = 0;
  for (int i = 0; i < rank; i++) moved |= 1U << (order[ndim - rank + i] = axes[i]);
  for (int d = 0; d < ndim; d++)
    if (!(moved >> d & 1)) order[placed++] = d;
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d < ndim; d++) {
    back[order[d]] = d;
    shape[d] = d < ndim - 1 ? x->shape[order[d]] : kind == MF_RFFT ? size / 2 + 1 : size;
  }
  mf_dtype dtype = kind == MF_IRFFT ? mf_real_dtype(x->dtype) : mf_complex_dtype(x->dtype);
  x = mf_build_permute(b, x, order);
  if (x && kind == MF_IRFFT && b->context->backend->needs_hermitian) x = made_hermitian(b, x, rank, size);
  mf_node *result = x ? mf_build(b, MF_NODE_FFT, dtype, ndim, shape, 1, &x) : NULL;
  if (!result) return NULL;
  result->op = (uint8_t)kind;
  result->axes = (uint8_t)rank;
  return mf_build_permute(b, result, back);
}

/* The real side of a transform is its first step going forward, and its last coming back. */
static mf_node *transform_all(mf_builder *b, mf_fft_kind kind, mf_node *x, const request *r) {
  bool is_inverse = kind == MF_IFFT || kind == MF_IRFFT;
  int calls = (int)mf_divide_up(r->count, MF_MAX_FFT_RANK);
  for (int step = 0; step < calls; step++) {
    int from_end = is_inverse ? calls - 1 - step : step, end = r->count - from_end * MF_MAX_FFT_RANK;
    int rank = (int)mf_smaller(end, MF_MAX_FFT_RANK);
    mf_fft_kind own = from_end == 0 ? kind : is_inverse ? MF_IFFT : MF_FFT;
    x = mf_transform_node(b, own, x, r->axes + end - rank, rank, r->sizes[end - 1]);
  }
  return x;
}

static mf_node *fft(mf_call *call, mf_fft_kind kind, mf_node *x, const request *r, mf_fft_norm norm) {
  mf_builder *b = &call->b;
  if (kind == MF_RFFT && mf_is_complex(x->dtype))
    return MF_NO_NODE(mf_refuse_dtype(call, "x", "real", x->dtype));
  mf_dtype spectrum = mf_complex_dtype(x->dtype);
  x = mf_build_cast(b, x, kind == MF_RFFT ? mf_real_dtype(spectrum) : spectrum);
  double points = 1;
  for (int i = 0; i < r->count; i++) {
    x = resized(b, x, r->axes[i], kind == MF_IRFFT && i == r->count - 1 ? r->sizes[i] / 2 + 1 : r->sizes[i]);
    points *= (double)r->sizes[i];
  }
  x = transform_all(b, kind, x, r);
  bool is_inverse = kind == MF_IFFT || kind == MF_IRFFT;
  if (norm == (is_inverse ? MF_NORM_FORWARD : MF_NORM_BACKWARD)) return x;
  return mf_product(b, x,
                    number(b, mf_build_part(b, x, 0), 1 / (norm == MF_NORM_ORTHO ? sqrt(points) : points)));
}

mf_tensor *mf_fft(mf_fft_kind kind, const mf_tensor *x, const int64_t *sizes, const int64_t *axes, int count,
                  mf_fft_norm norm, mf_error *error) {
  mf_call call;
  request r;
  mf_node *node = mf_call_on(&call, "fft", x, error);
  bool valid =
      node && ((unsigned)kind <= MF_IRFFT || mf_fail_integer(error, "kind", kind, "a kind of transform")) &&
      ((unsigned)norm <= MF_NORM_FORWARD || mf_fail_integer(error, "norm", norm, "a normalisation")) &&
      resolve(&call, kind, node, sizes, axes, count, &r);
  if (valid && mf_is_misaligned(node)) node = mf_snapshot(&call.b, node);
  return mf_call_tensor(&call, valid && node ? fft(&call, kind, node, &r, norm) : NULL);
}

static mf_tensor *frequencies(const char *op, bool is_half, mf_context *context, int64_t n, double spacing,
                              mf_dtype dtype, mf_error *error) {
  mf_call call;
  bool valid =
      mf_call_in(&call, op, context, error) && mf_check_dtype(&call, &dtype, MF_F32) &&
      mf_check_concrete(&call, n) && (mf_is_float(dtype) || mf_refuse_non_float(&call, "dtype", dtype)) &&
      (n > 0 || MF_REFUSE(&call, MF_INVALID_DIMENSION, "n must be 1 or more, not {}", MF_INT("dim", n))) &&
      ((isfinite(spacing) && spacing != 0) || mf_fail_number(error, "d", spacing, "finite and other than 0"));
  if (!valid) return mf_call_tensor(&call, NULL);
  mf_builder *b = &call.b;
  mf_node *cycles = mf_build_iota(b, MF_F64, is_half ? n / 2 + 1 : n);
  if (!is_half)
    cycles = choose(b, with_number(b, MF_P_LT, cycles, (double)n / 2), cycles,
                    with_number(b, MF_P_SUB, cycles, (double)n));
  return mf_call_tensor(&call, mf_build_cast(b, scaled(b, cycles, 1 / ((double)n * spacing)), dtype));
}

mf_tensor *mf_fftfreq(mf_context *context, int64_t n, double spacing, mf_dtype dtype, mf_error *error) {
  return frequencies("fftfreq", false, context, n, spacing, dtype, error);
}

mf_tensor *mf_rfftfreq(mf_context *context, int64_t n, double spacing, mf_dtype dtype, mf_error *error) {
  return frequencies("rfftfreq", true, context, n, spacing, dtype, error);
}

static mf_tensor *shift(const char *op, int direction, const mf_tensor *x, const int64_t *axes, int count,
                        mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, op, x, error);
  int64_t shifts[MF_MAX_RANK];
  unsigned mask;
  if (!node || !mf_check_axes(&call, axes, count, node->ndim, &mask)) return mf_call_tensor(&call, NULL);
  for (int d = 0; d < node->ndim; d++) {
    if ((mask >> d & 1) && !mf_check_concrete(&call, node->shape[d])) return mf_call_tensor(&call, NULL);
    shifts[d] = mask >> d & 1 ? direction * (node->shape[d] / 2) : 0;
  }
  return mf_call_tensor(&call, mf_roll_node(&call.b, node, shifts));
}

mf_tensor *mf_fftshift(const mf_tensor *x, const int64_t *axes, int count, mf_error *error) {
  return shift("fftshift", 1, x, axes, count, error);
}

mf_tensor *mf_ifftshift(const mf_tensor *x, const int64_t *axes, int count, mf_error *error) {
  return shift("ifftshift", -1, x, axes, count, error);
}
