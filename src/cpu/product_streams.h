/* Part of product_loops.h: products of a matrix with a few vectors, which take as long as reading the matrix
 * does. One core reads memory fastest as several long streams, so the rows that are taken together lie far
 * apart, and each stream goes on into the next row. */

enum {
  STREAMS = 8,
  AHEAD = 256 / sizeof(real), /* how far each stream is prefetched */
  RUN = 1024 / sizeof(real),  /* of each stream, which stays in the first-level cache for all the vectors */
  DOT_DEPTH = 4096,
  COPIED_DEPTH = 2048 / sizeof(real)
};

/* ---- c is a weighted sum of the rows of b ---- */

INLINE void add_weighted(real *c, int64_t count, const real *b, int64_t gap, const vector *weights,
                         int streams) {
  vector sum = weights[0] * load_some(b, count);
  UNROLLED for (int i = 1; i < streams; i++) sum =
      SIMD(fmadd)(weights[i], load_some(b + i * gap, count), sum);
  store_some(c, count, load_some(c, count) + sum);
}

/* Takes in `streams` rows of b, which are `spacing` rows apart. */
INLINE void add_rows(const mf_part *p, int64_t first, int64_t spacing, int streams) {
  const int64_t n = p->b.count, gap = spacing * p->b.along, run = p->a.count == 1 ? n : RUN;
  const real alpha = (real)p->alpha[0];
  for (int64_t start = 0; start < n; start += run)
    for (int64_t row = 0; row < p->a.count; row++) {
      const real *a = (const real *)p->a.data + row * p->a.between + first * p->a.along;
      const real *b = (const real *)p->b.data + first * p->b.along + start;
      real *c = (real *)p->c + row * p->c_stride + start;
      vector weights[STREAMS];
      UNROLLED for (int i = 0; i < streams; i++) weights[i] = SIMD(set1)(alpha * a[i * spacing * p->a.along]);
      int64_t left = mf_smaller(run, n - start);
      for (; left >= LINE; left -= LINE, b += LINE, c += LINE) {
        if (row == 0) UNROLLED for (int i = 0; i < streams; i++) __builtin_prefetch(b + i * gap + AHEAD);
        add_weighted(c, LANES, b, gap, weights, streams);
        add_weighted(c + LANES, LANES, b + LANES, gap, weights, streams);
      }
      for (int64_t j = 0; j < left; j += LANES) add_weighted(c + j, left - j, b + j, gap, weights, streams);
    }
}

FUNCTION void by_rows_of_b(const mf_part *part) {
  const mf_part p = *part; /* which no store can then change */
  for (int64_t row = 0; row < p.a.count; row++)
    for (int64_t j = 0; j < p.b.count; j += LANES)
      update((real *)p.c + row * p.c_stride + j, p.b.count - j, SIMD(setzero)(), 0, (real)p.beta[0]);
  int64_t spacing = p.k / STREAMS;
  for (int64_t first = 0; first < spacing; first++) add_rows(&p, first, spacing, STREAMS);
  for (int64_t first = spacing * STREAMS; first < p.k; first++) add_rows(&p, first, 0, 1);
}

/* ---- Each element of c is a dot product ---- */

typedef struct dots {
  const real *few, *many;
  real *c;
  int64_t few_count, few_between, few_stride; /* the last in c */
  int64_t many_count, many_between, many_stride;
  int64_t depth;
  real alpha, beta;
} dots;

INLINE void add_terms(const real *few, int64_t between, const real *const *many, int64_t i, int64_t count,
                      int height, int width, vector *sums) {
  vector factors[3];
  UNROLLED for (int row = 0; row < height; row++) factors[row] = load_some(few + row * between + i, count);
  UNROLLED for (int j = 0; j < width; j++) {
    vector terms = load_some(many[j] + i, count);
    UNROLLED for (int row = 0; row < height; row++) sums[row * width + j] =
        SIMD(fmadd)(factors[row], terms, sums[row * width + j]);
  }
}

/* `height` of the few vectors with `width` of the many, which are `spacing` apart. The last of those stands
 * in for any past the edge. */
INLINE void take_dots(const dots *d, int64_t row, int64_t first, int64_t spacing, int height, int width) {
  const real *few = d->few + row * d->few_between, *many[STREAMS];
  vector sums[12];
  UNROLLED for (int j = 0; j < width; j++) {
    many[j] = d->many + mf_smaller(first + j * spacing, d->many_count - 1) * d->many_between;
    UNROLLED for (int r = 0; r < height; r++) sums[r * width + j] = SIMD(setzero)();
  }
  int64_t i = 0;
  for (; i + LINE <= d->depth; i += LINE) {
    if (row == 0) UNROLLED for (int j = 0; j < width; j++) __builtin_prefetch(many[j] + i + AHEAD);
    add_terms(few, d->few_between, many, i, LANES, height, width, sums);
    add_terms(few, d->few_between, many, i + LANES, LANES, height, width, sums);
  }
  for (; i < d->depth; i += LANES) add_terms(few, d->few_between, many, i, d->depth - i, height, width, sums);
  real totals[12];
  UNROLLED for (int j = 0; j < height * width; j += 4) add_lanes(sums + j, totals + j);
  for (int r = 0; r < height; r++) {
    real *c = d->c + (row + r) * d->few_stride;
    for (int64_t j = 0, at = first; j < width && at < d->many_count; j++, at += spacing) {
      real *target = c + at * d->many_stride;
      *target = d->alpha * totals[r * width + j] + (d->beta == 0 ? 0 : d->beta * *target);
    }
  }
}

FUNCTION void take_all_dots(const dots *given) {
  const dots d = *given;
  int64_t spacing = mf_divide_up(d.many_count, d.few_count == 1 ? STREAMS : 4);
  for (int64_t first = 0; first < spacing; first++) {
    if (d.few_count == 1) take_dots(&d, 0, first, spacing, 1, STREAMS);
    for (int64_t row = 0, left; (left = d.few_count - row) > 1; row += 2 + left % 2)
      if (left % 2)
        take_dots(&d, row, first, spacing, 3, 4);
      else
        take_dots(&d, row, first, spacing, 2, 4);
  }
}

FUNCTION void by_dots(const mf_part *p, const mf_vectors *few, int64_t few_stride, const mf_vectors *many,
                      int64_t many_stride) {
  alignas(64) real copy[MF_MOST_FEW * COPIED_DEPTH];
  bool copies = few->along != 1;
  int64_t depth = copies ? COPIED_DEPTH : DOT_DEPTH;
  dots d = {.c = (real *)p->c,
            .few_count = few->count,
            .few_between = copies ? COPIED_DEPTH : few->between,
            .few_stride = few_stride,
            .many_count = many->count,
            .many_between = many->between,
            .many_stride = many_stride,
            .alpha = (real)p->alpha[0]};
  for (int64_t first = 0; first < p->k; first += depth) {
    const real *source = (const real *)few->data + first * few->along;
    d.few = copies ? copy : source;
    d.many = (const real *)many->data + first;
    d.depth = mf_smaller(depth, p->k - first);
    d.beta = first == 0 ? (real)p->beta[0] : 1;
    for (int64_t row = 0; copies && row < few->count; row++)
      for (int64_t i = 0; i < d.depth; i++)
        copy[row * COPIED_DEPTH + i] = source[row * few->between + i * few->along];
    take_all_dots(&d);
  }
}

FUNCTION void by_dots_with_a(const mf_part *p) { by_dots(p, &p->b, 1, &p->a, p->c_stride); }
FUNCTION void by_dots_with_b(const mf_part *p) { by_dots(p, &p->a, p->c_stride, &p->b, 1); }
