/* Our own loops for products of f64. */
#include "cpu/product.h"

#ifdef __x86_64__
#include "cpu/product_target.h"

typedef double real;
typedef __m256d vector;
enum { LANES = 4 };
#define SIMD(operation) _mm256_##operation##_pd
#define LOOPS mf_product_loops_f64

/* The sums of the lanes of four vectors. */
INLINE void add_lanes(const vector *v, real *sums) {
  vector first = _mm256_hadd_pd(v[0], v[1]), second = _mm256_hadd_pd(v[2], v[3]);
  _mm256_storeu_pd(sums,
                   _mm256_permute2f128_pd(first, second, 0x20) + _mm256_permute2f128_pd(first, second, 0x31));
}

/* Takes four elements from each of LANES rows, and gives a vector for each of the four columns. */
INLINE void load_transposed(const real *const *rows, int64_t first, vector *columns) {
  UNROLLED for (int i = 0; i < 4; i += 2) {
    vector even = _mm256_loadu2_m128d(rows[2] + first + i, rows[0] + first + i);
    vector odd = _mm256_loadu2_m128d(rows[3] + first + i, rows[1] + first + i);
    columns[i] = _mm256_unpacklo_pd(even, odd);
    columns[i + 1] = _mm256_unpackhi_pd(even, odd);
  }
}

#include "cpu/product_loops.h"
#endif
