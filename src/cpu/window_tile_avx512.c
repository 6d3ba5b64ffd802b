#include "core/integers.h"
#include "cpu/window_tile.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f")))
enum { ROWS = 8 }; /* each takes a general register too */

static inline unsigned first_lanes(int64_t count) { return (1U << count) - 1; }

#define TILES mf_avx512_tiles_f32
#define NAMED(name) name##_f32
#define REAL float
#define SUFFIX "ps"
#define VECTOR __m512
#define VECTOR_OP(name) _mm512_##name##_ps
#define LOAD_FIRST(from, count) _mm512_maskz_loadu_ps((__mmask16)first_lanes(count), from)
#define STORE_FIRST(to, count, value) _mm512_mask_storeu_ps(to, (__mmask16)first_lanes(count), value)
#include "cpu/window_tile_loops.h"

#define TILES mf_avx512_tiles_f64
#define NAMED(name) name##_f64
#define REAL double
#define SUFFIX "pd"
#define VECTOR __m512d
#define VECTOR_OP(name) _mm512_##name##_pd
#define LOAD_FIRST(from, count) _mm512_maskz_loadu_pd((__mmask8)first_lanes(count), from)
#define STORE_FIRST(to, count, value) _mm512_mask_storeu_pd(to, (__mmask8)first_lanes(count), value)
#include "cpu/window_tile_loops.h"

#endif
