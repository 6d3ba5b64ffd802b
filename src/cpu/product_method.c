/* Which loops take a product. OpenBLAS packs both operands and takes a global lock in every call, which only
 * a product that is large every way repays. */
#include "cpu/product.h"

#include <complex.h>

#include "core/dtype.h"
#include "core/integers.h"

enum {
  /* Multiply-adds that take less time than entering our loops, and OpenBLAS. */
  TINY_FOR_TILES = 32,
  TINY_FOR_LIBRARY = 256,
  /* A product with no shorter side goes to OpenBLAS. */
  LARGE_SIDE = 384,
  /* The same, where its vectors are wider than ours or an operand's stride crowds the cache. */
  MIDDLING_SIDE = 48,
  PAGE_BYTES = 4096,
  CACHED_BYTES = 256 << 10 /* of an operand that may be in a core's own cache */
};

static void by_scalars(const mf_part *p) {
  const mf_vectors a = p->a, b = p->b;
#define LOOPS(type)                                                              \
  for (int64_t row = 0; row < a.count; row++)                                    \
    for (int64_t column = 0; column < b.count; column++) {                       \
      const type *x = (const type *)a.data + row * a.between,                    \
                 *y = (const type *)b.data + column * b.between;                 \
      type sum = 0;                                                              \
      for (int64_t i = 0; i < p->k; i++) sum += x[i * a.along] * y[i * b.along]; \
      ((type *)p->c)[row * p->c_stride + column] = sum;                          \
    }
  switch (p->dtype) {
  case MF_F32: LOOPS(float) break;
  case MF_F64: LOOPS(double) break;
  case MF_C64: LOOPS(float _Complex) break;
  default: LOOPS(double _Complex) break;
  }
}

static const mf_product_loops *loops_for(mf_dtype dtype) {
#ifdef __x86_64__
  if (!mf_is_complex(dtype) && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return dtype == MF_F32 ? &mf_product_loops_f32 : &mf_product_loops_f64;
#endif
  (void)dtype;
  return NULL;
}

static void by_definition(const mf_part *p) {
  const mf_vectors a = p->a, b = p->b;
  const double _Complex alpha = p->alpha[0] + p->alpha[1] * I, beta = p->beta[0] + p->beta[1] * I;
#define SCALED_LOOPS(type)                                                           \
  for (int64_t row = 0; row < a.count; row++)                                        \
    for (int64_t column = 0; column < b.count; column++) {                           \
      const type *x = (const type *)a.data + row * a.between,                        \
                 *y = (const type *)b.data + column * b.between;                     \
      type sum = 0, *result = (type *)p->c + row * p->c_stride + column;             \
      for (int64_t i = 0; i < p->k; i++) sum += x[i * a.along] * y[i * b.along];     \
      *result = (type)alpha * sum + (mf_part_reads_c(p) ? (type)beta * *result : 0); \
    }
  switch (p->dtype) {
  case MF_F32: SCALED_LOOPS(float) break;
  case MF_F64: SCALED_LOOPS(double) break;
  case MF_C64: SCALED_LOOPS(float _Complex) break;
  default: SCALED_LOOPS(double _Complex) break;
  }
}

void mf_multiply_without_library(const mf_part *part) {
  const mf_product_loops *loops = loops_for(part->dtype);
  (loops ? loops->by_tiles : by_definition)(part);
}

static bool is_tiny(const mf_part *p, int64_t most) {
  int64_t results = p->a.count * p->b.count;
  return results <= most && results * p->k <= most && p->alpha[0] == 1 && p->alpha[1] == 0 &&
         !mf_part_reads_c(p);
}

static bool is_cached(const mf_part *p, const mf_vectors *operand) {
  return operand->count * p->k <= CACHED_BYTES / (int64_t)mf_dtype_size(p->dtype);
}

/* Adding up the lanes of each dot product takes as long as some dozens of its terms. */
static bool suits_dots(const mf_part *p, const mf_vectors *few, const mf_vectors *many, int64_t most) {
  return many->along == 1 && few->count <= most && p->k >= 8 * few->count;
}

/* Whether each element of a vector is on another page, and in the same few sets of the caches. */
static bool steps_by_pages(const mf_part *part, const mf_vectors *operand) {
  return !operand->are_rows && operand->along * (int64_t)mf_dtype_size(part->dtype) % PAGE_BYTES == 0;
}

static bool suits_library(const mf_part *p) {
  int64_t side = mf_smaller(mf_smaller(p->a.count, p->b.count), p->k);
  if (mf_blas_kernels() == MF_BLAS_BEFORE_AVX2) return false;
  /* Our panels take a line from each row of b, and so few rows of a cannot hide the wait for long rows. */
  bool is_far = !p->b.are_rows && p->b.count >= LARGE_SIDE && !is_cached(p, &p->b);
  if (is_far && p->a.count < MIDDLING_SIDE) return true;
  bool is_crowded = steps_by_pages(p, &p->a) || steps_by_pages(p, &p->b);
  return side >= (is_crowded || mf_blas_kernels() == MF_BLAS_AVX512 ? MIDDLING_SIDE : LARGE_SIDE);
}

mf_method mf_choose_method(mf_part *whole, bool *is_turned) {
  const mf_product_loops *loops = loops_for(whole->dtype);
  *is_turned = false;
  if (is_tiny(whole, loops ? TINY_FOR_TILES : TINY_FOR_LIBRARY))
    return (mf_method){MF_BY_SCALARS, by_scalars};
  if (!loops) return (mf_method){MF_BY_LIBRARY, mf_blas_multiply};
  const mf_vectors *a = &whole->a, *b = &whole->b;
  if (b->count == 1 && !a->are_rows && whole->c_stride == 1) {
    mf_vectors column = *b;
    whole->b = *a;
    whole->a = column;
    whole->c_stride = b->count;
    *is_turned = true;
  }
  int64_t few = is_cached(whole, b) ? MF_MOST_FEW / 2 : MF_MOST_FEW;
  if (a->count <= b->count && suits_dots(whole, a, b, few))
    return (mf_method){MF_BY_DOTS, loops->by_dots_with_b};
  if (suits_dots(whole, b, a, MF_MOST_FEW / 2)) return (mf_method){MF_BY_DOTS, loops->by_dots_with_a};
  if (!b->are_rows && b->count >= 32 && a->count <= (is_cached(whole, b) ? 2 : MF_MOST_FEW))
    return (mf_method){MF_BY_ROWS, loops->by_rows_of_b};
  if (suits_library(whole)) return (mf_method){MF_BY_LIBRARY, mf_blas_multiply};
  return (mf_method){MF_BY_TILES, loops->by_tiles};
}
