#include "core/integers.h"
#include "cpu/window_tile.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
enum { ROWS = 6 }; /* twelve of the sixteen registers */

TARGET static inline __m256i first_words(int64_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

#define TILES mf_avx2_tiles_f32
#define NAMED(name) name##_f32
#define REAL float
#define SUFFIX "ps"
#define VECTOR __m256
#define VECTOR_OP(name) _mm256_##name##_ps
#define LOAD_FIRST(from, count) _mm256_maskload_ps(from, first_words(count))
#define STORE_FIRST(to, count, value) _mm256_maskstore_ps(to, first_words(count), value)
#include "cpu/window_tile_loops.h"

#define TILES mf_avx2_tiles_f64
#define NAMED(name) name##_f64
#define REAL double
#define SUFFIX "pd"
#define VECTOR __m256d
#define VECTOR_OP(name) _mm256_##name##_pd
#define LOAD_FIRST(from, count) _mm256_maskload_pd(from, first_words(2 * (count)))
#define STORE_FIRST(to, count, value) _mm256_maskstore_pd(to, first_words(2 * (count)), value)
#include "cpu/window_tile_loops.h"

#endif
