/* Our own loops for products, for one type. The includer defines `real`, `vector`, LANES, SIMD(operation),
 * add_lanes, load_transposed, and LOOPS, the name of the table. */
#include <stdalign.h>

enum { LINE = 2 * LANES }; /* the elements in a line of the cache */

typedef __m256i mask;

/* Selects the first `count` lanes, which may be none or more than all. */
INLINE mask first_lanes(int64_t count) {
  int words = (int)mf_smaller(count, LANES) * (int)(sizeof(real) / sizeof(int));
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE vector load_some(const real *source, int64_t count) {
  return count >= LANES ? SIMD(loadu)(source) : SIMD(maskload)(source, first_lanes(count));
}

INLINE void store_some(real *target, int64_t count, vector values) {
  if (count >= LANES)
    SIMD(storeu)(target, values);
  else
    SIMD(maskstore)(target, first_lanes(count), values);
}

/* c = alpha sums + beta c, in the first `count` lanes. */
INLINE void update(real *c, int64_t count, vector sums, real alpha, real beta) {
  vector before = beta == 0 ? SIMD(setzero)() : SIMD(mul)(load_some(c, count), SIMD(set1)(beta));
  store_some(c, count, SIMD(fmadd)(SIMD(set1)(alpha), sums, before));
}

/* The length of each of the fewest equal steps that cover `total`, as a multiple of `unit`. */
INLINE int64_t even_step(int64_t total, int64_t most, int64_t unit) {
  return total <= most ? total : mf_divide_up(mf_divide_up(total, mf_divide_up(total, most)), unit) * unit;
}

#include "cpu/product_streams.h"
#include "cpu/product_tiles.h"

const mf_product_loops LOOPS = {by_tiles, by_rows_of_b, by_dots_with_a, by_dots_with_b};
