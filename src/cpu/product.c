/* Matrix products, cut into parts for a context's threads. */
#include "cpu/product.h"

#include <math.h>
#include <stdlib.h>

#include "core/dtype.h"
#include "core/error.h"
#include "core/integers.h"
#include "cpu/cpu.h"

/* Work is counted in multiply-adds of a large f32 product. */
enum {
  WORK_FOR_A_THREAD = 1 << 19,
  WORK_FOR_A_SPARE_PART = 1 << 21,
  WORK_OF_A_CALL = 1 << 10,
  WORK_OF_AN_ELEMENT = 8, /* to read or write it, which is what a thin product spends its time on */
  PIECES_FOR_A_THREAD = 4,
  TILE_STEP = 16, /* a multiple of the sides of OpenBLAS's register tiles, and of the width of ours */
  PARTIAL_BYTES = 512 << 10,
  LEAST_DEPTH = 96,
  MOST_LAYERS = 64
};

/* Each result in the batch is cut into `down` by `across` tiles of `height` by `width`. A lone product may
 * also be cut along k, into `layers` of `depth`, which then take the place of the batch. */
typedef struct product {
  mf_part whole;
  mf_method method;
  int64_t batch, a_step, b_step, c_step; /* the steps in bytes, from one matrix to the next */
  int64_t element_bytes, down, across, height, width;
  int64_t layers, depth;
  char *partials; /* the results of every layer but the first */
} product;

static mf_vectors vectors_of(const void *data, int64_t count, const mf_matrix_layout *layout, bool are_rows) {
  int64_t stride = layout->row_stride;
  return (mf_vectors){data, count, are_rows ? stride : 1, are_rows ? 1 : stride, are_rows};
}

/* As one tile for each matrix. */
static product product_of(const mf_gemm *gemm, const void *a, const void *b, void *c) {
  int64_t bytes = (int64_t)mf_dtype_size(gemm->dtype);
  mf_part whole = {.dtype = gemm->dtype,
                   .a = vectors_of(a, gemm->m, &gemm->a, !gemm->a.transposed),
                   .b = vectors_of(b, gemm->n, &gemm->b, gemm->b.transposed),
                   .k = gemm->k,
                   .c = c,
                   .c_stride = gemm->c.row_stride,
                   .alpha = {gemm->alpha[0], gemm->alpha[1]},
                   .beta = {gemm->beta[0], gemm->beta[1]}};
  bool is_turned;
  mf_method method = mf_choose_method(&whole, &is_turned);
  return (product){.whole = whole,
                   .method = method,
                   .batch = gemm->batch,
                   .a_step = (is_turned ? gemm->b : gemm->a).batch_stride * bytes,
                   .b_step = (is_turned ? gemm->a : gemm->b).batch_stride * bytes,
                   .c_step = gemm->c.batch_stride * bytes,
                   .element_bytes = bytes,
                   .down = 1,
                   .across = 1,
                   .height = whole.a.count,
                   .width = whole.b.count,
                   .layers = 1};
}

/* ---- Running ---- */

static void multiply_matrices(void *argument, int64_t begin, int64_t end) {
  const product *p = argument;
  mf_part part = p->whole;
  for (int64_t matrix = begin; matrix < end; matrix++) {
    part.a.data = p->whole.a.data + matrix * p->a_step;
    part.b.data = p->whole.b.data + matrix * p->b_step;
    part.c = p->whole.c + matrix * p->c_step;
    p->method.multiply(&part);
  }
}

static void narrow(mf_vectors *vectors, int64_t first, int64_t count, int64_t element_bytes) {
  vectors->data += first * vectors->between * element_bytes;
  vectors->count = mf_smaller(count, vectors->count - first);
}

static void multiply_tiles(void *argument, int64_t begin, int64_t end) {
  const product *p = argument;
  for (int64_t tile = begin; tile < end; tile++) {
    int64_t matrix = tile / p->across / p->down;
    int64_t row = tile / p->across % p->down * p->height, column = tile % p->across * p->width;
    mf_part part = p->whole;
    part.a.data += matrix * p->a_step;
    part.b.data += matrix * p->b_step;
    if (p->layers > 1) part.k = mf_smaller(p->depth, part.k - matrix * p->depth);
    if (p->layers > 1 && matrix > 0) {
      part.c = p->partials + (matrix - 1) * p->c_step;
      part.c_stride = part.b.count;
      part.beta[0] = part.beta[1] = 0;
    } else {
      part.c += matrix * p->c_step;
    }
    part.c += (row * part.c_stride + column) * p->element_bytes;
    narrow(&part.a, row, p->height, p->element_bytes);
    narrow(&part.b, column, p->width, p->element_bytes);
    p->method.multiply(&part);
  }
}

/* Eight at a time, which the compiler turns into vectors. */
#define ADD_ROW(name, type)                                                                      \
  static void name(__typeof__(type) *restrict sums, const type *restrict terms, int64_t count) { \
    for (; count >= 8; count -= 8, sums += 8, terms += 8)                                        \
      for (int i = 0; i < 8; i++) sums[i] += terms[i];                                           \
    for (int64_t i = 0; i < count; i++) sums[i] += terms[i];                                     \
  }
ADD_ROW(add_f32, float)
ADD_ROW(add_f64, double)

static void add_layers(const product *p) {
  const mf_part *whole = &p->whole;
  int64_t row_bytes = whole->b.count * p->element_bytes;
  const char *terms = p->partials;
  for (int64_t layer = 1; layer < p->layers; layer++)
    for (int64_t row = 0; row < whole->a.count; row++, terms += row_bytes) {
      void *sums = whole->c + row * whole->c_stride * p->element_bytes;
      if (mf_real_dtype(whole->dtype) == MF_F32)
        add_f32(sums, (const void *)terms, row_bytes / (int64_t)sizeof(float));
      else
        add_f64(sums, (const void *)terms, row_bytes / (int64_t)sizeof(double));
    }
}

/* ---- Cutting ---- */

static double work_of(const product *p) {
  double m = (double)p->whole.a.count, n = (double)p->whole.b.count;
  double k = (double)(p->layers > 1 ? p->depth : p->whole.k);
  double arithmetic = m * n * k * (mf_is_complex(p->whole.dtype) ? 2 : 1);
  double width = (double)p->element_bytes / sizeof(float);
  return (double)p->batch *
         ((arithmetic + (m * k + k * n + m * n) * WORK_OF_AN_ELEMENT) * width + WORK_OF_A_CALL);
}

/* Few results from a long k leave the threads too little to share, or only strips of each row of b. The
 * layers depend on the shape alone, so that the number of threads does not change the sums. */
static void cut_into_layers(product *p) {
  const mf_part *whole = &p->whole;
  int64_t m = whole->a.count, n = whole->b.count, layers = 1;
  if (p->batch > 1 || (p->method.kind == MF_BY_DOTS && m + n > 8 * TILE_STEP)) return;
  /* A layer must read far more than it writes. */
  int64_t depth = mf_larger(LEAST_DEPTH, m * n / (m + n) * 32);
  int64_t most =
      mf_smaller(mf_smaller(whole->k / depth, PARTIAL_BYTES / p->element_bytes / (m * n)), MOST_LAYERS);
  while (2 * layers <= most && work_of(p) >= (double)(2 * layers * WORK_FOR_A_THREAD)) layers *= 2;
  if (layers == 1) return;
  p->depth = mf_divide_up(mf_divide_up(whole->k, layers), TILE_STEP) * TILE_STEP;
  p->batch = p->layers = mf_divide_up(whole->k, p->depth);
  p->a_step = p->depth * whole->a.along * p->element_bytes;
  p->b_step = p->depth * whole->b.along * p->element_bytes;
  p->c_step = m * n * p->element_bytes;
}

static int64_t side_of(int64_t size, int64_t parts, int64_t step) {
  return mf_smaller(size, mf_divide_up(mf_divide_up(size, parts), step) * step);
}

/* OpenBLAS packs a tile's rows of a and columns of b, so the squarest cut repeats least. We pack only b. */
static void cut_into_tiles(product *p, int64_t tiles) {
  bool packs_a = p->method.kind == MF_BY_LIBRARY;
  double least = INFINITY;
  for (int64_t down = 1; down <= tiles; down++) {
    int64_t height = side_of(p->whole.a.count, down, packs_a ? TILE_STEP : 2 * MF_TILE_ROWS);
    int64_t width = side_of(p->whole.b.count, tiles / down, TILE_STEP);
    double edges = (double)height * (packs_a ? 1 : 0.5) + (double)width;
    double work = (double)(height * width) + edges * WORK_OF_AN_ELEMENT;
    if (work > least) continue;
    least = work;
    p->height = height;
    p->width = width;
  }
  p->down = mf_divide_up(p->whole.a.count, p->height);
  p->across = mf_divide_up(p->whole.b.count, p->width);
}

/* Enough that none takes more than a fraction of a second, since an interrupt waits for it; but so large that
 * packing their operands again costs little. */
static int64_t tiles_for_stopping(const mf_part *whole) {
  const double most_products = 0x1p33, fewest_results = 0x1p20;
  double results = (double)whole->a.count * (double)whole->b.count;
  return (int64_t)fmin(results * (double)whole->k / most_products, results / fewest_results);
}

/* The fewest tiles for each matrix that give every thread about the same work. Our own loops lose little by
 * more, which let a thread that starts late or runs slowly hand some over. */
static int64_t count_tiles(const product *p, int64_t threads, bool has_spares) {
  int64_t tiles = 1, enough = threads * PIECES_FOR_A_THREAD;
  while (p->batch * tiles % threads != 0 && p->batch * tiles < enough) tiles++;
  if (!has_spares || p->method.kind == MF_BY_LIBRARY || p->method.kind == MF_BY_ROWS) return tiles;
  while (p->batch * tiles < enough && work_of(p) >= (double)(2 * p->batch * tiles * WORK_FOR_A_SPARE_PART))
    tiles *= 2;
  return tiles;
}

void mf_cpu_multiply(const mf_gemm *gemm, const void *a, const void *b, void *c) {
  product p = product_of(gemm, a, b, c);
  multiply_matrices(&p, 0, p.batch);
}

bool mf_cpu_gemm(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                 mf_error *error) {
  int available = mf_cpu_prepare_products(context, error);
  if (!available) return false;
  product p = product_of(gemm, a, b, c);
  cut_into_layers(&p);
  if (p.layers > 1) {
    mf_cpu *cpu = context->state;
    if (!cpu->partial_products) cpu->partial_products = aligned_alloc(64, PARTIAL_BYTES);
    if (!cpu->partial_products) return mf_fail_host_memory(error, PARTIAL_BYTES);
    p.partials = cpu->partial_products;
  }
  if (p.method.kind != MF_BY_LIBRARY) available = context->threads;
  int64_t threads = (int64_t)fmax(1, fmin(available, work_of(&p) / WORK_FOR_A_THREAD));
  /* Spare pieces even out the threads' speeds, but would also let in the threads that were left out. */
  bool takes_all = threads == context->threads;
  int64_t rounds = takes_all ? tiles_for_stopping(&p.whole) / threads : 0;
  cut_into_tiles(&p, rounds > 1 ? rounds * threads : count_tiles(&p, threads, takes_all && threads > 1));
  int64_t tiles = p.batch * p.down * p.across;
  int64_t grain = takes_all ? tiles / (threads * PIECES_FOR_A_THREAD) : mf_divide_up(tiles, threads);
  mf_task *task = tiles == p.batch && p.layers == 1 ? multiply_matrices : multiply_tiles;
  if (!mf_cpu_share(context, task, &p, tiles, rounds > 1 ? 1 : grain, error)) return false;
  if (p.layers > 1) add_layers(&p);
  context->stats.launches++;
  return true;
}
