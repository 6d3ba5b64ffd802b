/* Part of product_loops.h: products in tiles of registers. A panel of b stays in the first-level cache, while
 * a block of a passes it from the second. */

enum {
  PANEL_WIDTH = LINE,
  PANEL_DEPTH = 256,
  /* The lines that a tile reads of a transposed a serve the next tiles too, if they stay beside the panel. */
  TRANSPOSED_DEPTH = 128,
  BLOCK_BYTES = 192 << 10, /* of a */
  COMPACT_BYTES = 16 << 10 /* a panel that spans no more cannot evict itself, so it needs no packing */
};

/* Some rows of a times one panel of b, which is whole vectors wide even where c is not. */
typedef struct strip {
  const real *a, *b;
  const real *coming; /* the next panel, if its rows lie too far apart for the processor to foresee */
  int64_t coming_along, coming_each; /* how many are prefetched with each tile */
  real *c;
  int64_t rows, columns, depth, a_between, a_along, b_along, c_stride;
  real alpha, beta;
} strip;

INLINE void multiply_tile(const strip *s, int64_t row, int height, int width) {
  const int64_t between = s->a_between, a_along = s->a_along, b_along = s->b_along, stride = s->c_stride;
  const real *a = s->a + row * between, *b = s->b;
  real *c = s->c + row * stride;
  vector sums[MF_TILE_ROWS][2];
  UNROLLED for (int i = 0; i < height; i++) {
    sums[i][0] = sums[i][1] = SIMD(setzero)();
    __builtin_prefetch(c + i * stride, 1);
  }
  _Pragma("GCC unroll 2") for (int64_t left = s->depth; left > 0; left--, a += a_along, b += b_along) {
    vector panel[2];
    UNROLLED for (int j = 0; j < width; j++) panel[j] = SIMD(loadu)(b + j * LANES);
    UNROLLED for (int i = 0; i < height; i++) {
      vector factor = SIMD(set1)(a[i * between]);
      UNROLLED for (int j = 0; j < width; j++) sums[i][j] = SIMD(fmadd)(factor, panel[j], sums[i][j]);
    }
  }
  const int64_t columns = s->columns;
  const real alpha = s->alpha, beta = s->beta;
  if (columns == width * LANES && beta == 0) {
    UNROLLED for (int i = 0; i < height; i++) UNROLLED for (int j = 0; j < width; j++)
        update(c + i * stride + j * LANES, LANES, sums[i][j], alpha, 0);
  } else {
    UNROLLED for (int i = 0; i < height; i++) UNROLLED for (int j = 0; j < width; j++) update(
        c + i * stride + j * LANES, j + 1 < width ? LANES : columns - j * LANES, sums[i][j], alpha, beta);
  }
}

/* Under four rows leave the multipliers idle, so the last two tiles share their rows evenly. */
INLINE void multiply_tiles(const strip *s, int width) {
  for (int64_t row = 0, fetched = 0, height; row < s->rows; row += height) {
    for (int64_t end = s->coming ? mf_smaller(fetched + s->coming_each, s->depth) : 0; fetched < end;
         fetched++)
      __builtin_prefetch(s->coming + fetched * s->coming_along, 0, 2);
    int64_t left = s->rows - row;
    height = left <= MF_TILE_ROWS ? left : left < MF_TILE_ROWS + 4 ? 4 : MF_TILE_ROWS;
    switch (height) {
    case 1: multiply_tile(s, row, 1, width); break;
    case 2: multiply_tile(s, row, 2, width); break;
    case 3: multiply_tile(s, row, 3, width); break;
    case 4: multiply_tile(s, row, 4, width); break;
    case 5: multiply_tile(s, row, 5, width); break;
    default: multiply_tile(s, row, MF_TILE_ROWS, width); break;
    }
  }
}

__attribute__((noinline)) FUNCTION void multiply_strip(const strip *s) {
  if (s->columns > LANES)
    multiply_tiles(s, 2);
  else
    multiply_tiles(s, 1);
}

INLINE void pack_rows(real *panel, const real *b, int64_t along, int64_t columns, int64_t depth) {
  for (int64_t i = 0; i < depth; i++, b += along, panel += PANEL_WIDTH) {
    SIMD(store)(panel, load_some(b, columns));
    if (columns > LANES) SIMD(store)(panel + LANES, load_some(b + LANES, columns - LANES));
  }
}

/* The last column stands in for those past the edge. */
INLINE void pack_columns(real *panel, const real *b, int64_t between, int64_t columns, int64_t depth) {
  for (int64_t first = 0; first < columns; first += LANES) {
    const real *sources[LANES];
    UNROLLED for (int j = 0; j < LANES; j++) sources[j] = b + mf_smaller(first + j, columns - 1) * between;
    real *target = panel + first;
    int64_t i = 0;
    for (vector turned[4]; i + 4 <= depth; i += 4) {
      load_transposed(sources, i, turned);
      UNROLLED for (int j = 0; j < 4; j++) SIMD(store)(target + (i + j) * PANEL_WIDTH, turned[j]);
    }
    for (; i < depth; i++)
      UNROLLED for (int j = 0; j < LANES; j++) target[i * PANEL_WIDTH + j] = sources[j][i];
  }
}

/* Multiplies the strip's rows by every panel of b, from the row of b that `b` points at. */
INLINE void multiply_block(strip *s, const mf_vectors *all, const real *b) {
  alignas(64) real panel[PANEL_DEPTH * PANEL_WIDTH];
  bool is_compact = !all->are_rows && s->depth * all->along * (int64_t)sizeof(real) <= COMPACT_BYTES;
  bool prefetches = !all->are_rows && !is_compact;
  if (prefetches) s->coming_each = mf_divide_up(s->depth * MF_TILE_ROWS, s->rows);
  for (int64_t left = all->count; left > 0; left -= PANEL_WIDTH) {
    s->columns = mf_smaller(left, PANEL_WIDTH);
    bool in_place = is_compact && s->columns % LANES == 0;
    s->b = in_place ? b : panel;
    s->b_along = in_place ? all->along : PANEL_WIDTH;
    s->coming = prefetches && left > PANEL_WIDTH ? b + PANEL_WIDTH : NULL;
    if (all->are_rows)
      pack_columns(panel, b, all->between, s->columns, s->depth);
    else if (!in_place)
      pack_rows(panel, b, all->along, s->columns, s->depth);
    multiply_strip(s);
    b += s->columns * all->between;
    s->c += s->columns;
  }
}

FUNCTION void by_tiles(const mf_part *p) {
  enum { BLOCK = BLOCK_BYTES / sizeof(real) };
  strip s = {.coming_along = p->b.along,
             .a_between = p->a.between,
             .a_along = p->a.along,
             .c_stride = p->c_stride,
             .alpha = (real)p->alpha[0]};
  int64_t depth = even_step(p->k, p->a.are_rows ? PANEL_DEPTH : TRANSPOSED_DEPTH, LINE);
  int64_t rows = even_step(
      p->a.count, depth > PANEL_DEPTH / 2 ? BLOCK / PANEL_DEPTH : 2 * BLOCK / PANEL_DEPTH, MF_TILE_ROWS);
  for (int64_t row = 0; row < p->a.count; row += rows)
    for (int64_t first = 0; first < p->k; first += depth) {
      s.rows = mf_smaller(rows, p->a.count - row);
      s.depth = mf_smaller(depth, p->k - first);
      s.a = (const real *)p->a.data + row * p->a.between + first * p->a.along;
      s.c = (real *)p->c + row * p->c_stride;
      s.beta = first == 0 ? (real)p->beta[0] : 1;
      multiply_block(&s, &p->b, (const real *)p->b.data + first * p->b.along);
    }
}
