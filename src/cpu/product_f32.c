/* Our own loops for products of f32. */
#include "cpu/product.h"

#ifdef __x86_64__
#include "cpu/product_target.h"

typedef float real;
typedef __m256 vector;
enum { LANES = 8 };
#define SIMD(operation) _mm256_##operation##_ps
#define LOOPS mf_product_loops_f32

/* The sums of the lanes of four vectors. */
INLINE void add_lanes(const vector *v, real *sums) {
  vector both = _mm256_hadd_ps(_mm256_hadd_ps(v[0], v[1]), _mm256_hadd_ps(v[2], v[3]));
  _mm_storeu_ps(sums, _mm256_castps256_ps128(both) + _mm256_extractf128_ps(both, 1));
}

/* Takes four elements from each of LANES rows, and gives a vector for each of the four columns. */
INLINE void load_transposed(const real *const *rows, int64_t first, vector *columns) {
  vector v[4];
  UNROLLED for (int i = 0; i < 4; i++) v[i] = _mm256_loadu2_m128(rows[i + 4] + first, rows[i] + first);
  vector low[] = {_mm256_unpacklo_ps(v[0], v[1]), _mm256_unpacklo_ps(v[2], v[3])};
  vector high[] = {_mm256_unpackhi_ps(v[0], v[1]), _mm256_unpackhi_ps(v[2], v[3])};
  columns[0] = _mm256_shuffle_ps(low[0], low[1], 0x44);
  columns[1] = _mm256_shuffle_ps(low[0], low[1], 0xEE);
  columns[2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
  columns[3] = _mm256_shuffle_ps(high[0], high[1], 0xEE);
}

#include "cpu/product_loops.h"
#endif
