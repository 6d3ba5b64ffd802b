/* The inner loops of a correlation, which keep a few rows of results in vector registers. */
#ifndef MF_CPU_WINDOW_TILE_H
#define MF_CPU_WINDOW_TILE_H

#include "moonfuse.h"

enum { MF_MOST_TILE_ROWS = 8, MF_TILE_LOOPS = 3, MF_MOST_LOOKS_AHEAD = 4 };

/* Steps are in bytes. */
typedef struct mf_tap_loop {
  int64_t count, source_step, weight_step;
} mf_tap_loop;

/* Memory to prefetch a line at a time while multiplying: `runs` runs of `run_bytes`, `pitch` apart. */
typedef struct mf_prefetch {
  const char *run;
  int64_t done, run_bytes, pitch, runs;
} mf_prefetch;

/* targets[row][column] = the sum over the loops, the last innermost, of a source times a weight. The weights
 * of a tap lie together for one panel of columns. */
typedef struct mf_window_tile {
  const char *sources[MF_MOST_TILE_ROWS]; /* those past `rows` are read too, and must be valid */
  char *targets[MF_MOST_TILE_ROWS];
  const char *weights;
  mf_tap_loop loops[MF_TILE_LOOPS];
  int64_t rows, columns, panel_step;
  bool adds; /* to what the targets hold */
  /* From a row's pointers to what a later tile will be the first to touch. */
  int64_t target_ahead, sources_ahead[MF_MOST_LOOKS_AHEAD], looks_ahead;
  mf_prefetch next_weights;
} mf_window_tile;

typedef struct mf_tile_functions {
  int64_t rows, panel_bytes; /* of a full tile */
  /* All columns of a row share each source value. */
  void (*multiply)(mf_window_tile *tile);
  /* Each column has its own, and they lie together. */
  void (*multiply_lanes)(mf_window_tile *tile);
  /* Copies the weights of `count` taps into panels that are `panel_step` bytes apart. */
  void (*pack)(const char *weights, int64_t count, int64_t tap_step, int64_t columns, int64_t column_step,
               char *panels, int64_t panel_step);
} mf_tile_functions;

extern const mf_tile_functions mf_avx2_tiles_f32, mf_avx2_tiles_f64, mf_avx512_tiles_f32, mf_avx512_tiles_f64;

/* For f32 or f64. NULL on a processor that has none. */
static inline const mf_tile_functions *mf_tile_functions_for(mf_dtype dtype) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return dtype == MF_F32 ? &mf_avx512_tiles_f32 : &mf_avx512_tiles_f64;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return dtype == MF_F32 ? &mf_avx2_tiles_f32 : &mf_avx2_tiles_f64;
#endif
  (void)dtype;
  return NULL;
}

#endif
