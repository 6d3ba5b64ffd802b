#include "grad/sum.h"

#include <string.h>

#include "core/shape.h"
#include "ops/formula.h"
#include "schedule/evaluate.h"

enum {
  MAX_LAYERS = 16,
  MAX_COVERAGE = 4 /* pieces wait until they would cover the whole this many times */
};

/* Pieces that do not meet, among zeros. */
typedef struct layer {
  mf_node *node;
  mf_extent extent;
} layer;

/* Lets go of the nodes that the pass has built and that nothing holds. */
static void tidy(const mf_pass *pass) {
  mf_builder *b = &pass->call->b;
  for (mf_node *node = b->temporaries; node && pass->is_last; node = node->next) node->lineage = 0;
  mf_builder_finish(b);
}

static bool hold(const mf_pass *pass, mf_node **place, mf_node *node) {
  if (!node) return false;
  mf_node_retain(node);
  mf_node_release(pass->call->b.context, *place);
  *place = node;
  return true;
}

static bool bound(const mf_pass *pass, mf_node *node) {
  tidy(pass);
  return !node || mf_bound_pending(pass->call->b.context, node, pass->call->b.error);
}

static mf_node *widened(mf_builder *b, mf_node *x) {
  return x ? mf_build_cast(b, x, mf_working_dtype(x->dtype)) : NULL;
}

static bool add_to(const mf_pass *pass, mf_node **total, mf_node *term) {
  mf_builder *b = &pass->call->b;
  return hold(pass, total, *total ? plus(b, widened(b, *total), widened(b, term)) : term);
}

bool mf_sum_add(const mf_pass *pass, mf_sum *sum, mf_node *term) { return add_to(pass, &sum->dense, term); }
bool mf_sum_replace(const mf_pass *pass, mf_sum *sum, mf_node *term) { return hold(pass, &sum->dense, term); }

static bool same_shape(const mf_node *a, const mf_node *b) {
  return mf_same_shape(a->ndim, a->shape, b->ndim, b->shape);
}

bool mf_sum_add_piece(const mf_pass *pass, mf_sum *sum, const mf_node *whole, mf_node *term,
                      const mf_axis_map *region) {
  if (!term || same_shape(term, whole)) return mf_sum_add(pass, sum, term);
  if (!MF_LIST_RESERVE(sum->pieces, 1, pass->call->b.error)) return false;
  mf_piece *piece = &sum->pieces.items[sum->pieces.count];
  *piece = (mf_piece){.value = mf_node_retain(term),
                      .arrival = sum->pieces.count++,
                      .extent = mf_extent_of(pass->call->b.context, whole, term, region)};
  memcpy(piece->region, region, whole->ndim * sizeof *region);
  sum->piece_elements += term->numel;
  return true;
}

static int by_position(const void *left, const void *right) {
  const mf_piece *a = left, *b = right;
  int64_t gap = a->extent.low[MF_ROW_MAJOR] - b->extent.low[MF_ROW_MAJOR];
  if (gap == 0) gap = a->extent.high[MF_ROW_MAJOR] - b->extent.high[MF_ROW_MAJOR];
  if (gap == 0) gap = (int64_t)a->arrival - (int64_t)b->arrival;
  return (gap > 0) - (gap < 0);
}

static bool same_place(const mf_piece *a, const mf_piece *b) {
  return same_shape(a->value, b->value) && memcmp(a->region, b->region, sizeof a->region) == 0;
}

static bool add_layers(const mf_pass *pass, mf_sum *sum, layer *layers) {
  bool done = true;
  for (int i = 0; i < MAX_LAYERS && layers[i].node; i++) {
    done = done && mf_sum_add(pass, sum, layers[i].node) && bound(pass, sum->dense);
    mf_node_release(pass->call->b.context, layers[i].node);
    layers[i].node = NULL;
  }
  return done;
}

/* Writes the piece into the first layer that it does not meet. */
static bool lay(const mf_pass *pass, mf_sum *sum, const mf_node *whole, layer *layers,
                const mf_piece *piece) {
  mf_builder *b = &pass->call->b;
  int i = 0;
  while (i < MAX_LAYERS && layers[i].node && !mf_extents_are_apart(&layers[i].extent, &piece->extent)) i++;
  if (i == MAX_LAYERS && !add_layers(pass, sum, layers)) return false;
  layer *chosen = &layers[i % MAX_LAYERS];
  mf_node *base = chosen->node;
  if (!base) {
    mf_dtype dtype = mf_working_dtype(piece->value->dtype);
    base = mf_build_constant(b, mf_element_of(0), dtype, whole->ndim, whole->shape);
    chosen->extent = piece->extent;
  }
  mf_extent_include(&chosen->extent, &piece->extent);
  return hold(pass, &chosen->node, mf_build_update(b, base, widened(b, piece->value), piece->region)) &&
         bound(pass, chosen->node);
}

static void drop_pieces(mf_context *context, mf_sum *sum) {
  for (size_t i = 0; i < sum->pieces.count; i++) mf_node_release(context, sum->pieces.items[i].value);
  sum->pieces.count = 0;
  sum->piece_elements = 0;
}

static bool add_pieces(const mf_pass *pass, mf_sum *sum, const mf_node *whole) {
  if (sum->pieces.count == 0) return true;
  mf_context *context = pass->call->b.context;
  qsort(sum->pieces.items, sum->pieces.count, sizeof(mf_piece), by_position);
  layer layers[MAX_LAYERS] = {0};
  bool done = true;
  for (size_t i = 0; done && i < sum->pieces.count; i++) {
    mf_piece *piece = &sum->pieces.items[i], *next = piece + 1;
    done = i + 1 < sum->pieces.count && same_place(piece, next)
               ? add_to(pass, &next->value, piece->value) && bound(pass, next->value)
               : lay(pass, sum, whole, layers, piece);
    mf_node_release(context, piece->value);
    piece->value = NULL;
  }
  drop_pieces(context, sum);
  done = done && add_layers(pass, sum, layers);
  for (int i = 0; i < MAX_LAYERS; i++) mf_node_release(context, layers[i].node);
  return done;
}

bool mf_sum_bound(const mf_pass *pass, mf_sum *sum, const mf_node *whole) {
  return sum->piece_elements > MAX_COVERAGE * whole->numel ? mf_sum_finish(pass, sum, whole)
                                                           : bound(pass, sum->dense);
}

bool mf_sum_finish(const mf_pass *pass, mf_sum *sum, const mf_node *whole) {
  return add_pieces(pass, sum, whole) && bound(pass, sum->dense);
}

void mf_sum_clear(mf_context *context, mf_sum *sum) {
  drop_pieces(context, sum);
  free(sum->pieces.items);
  mf_node_release(context, sum->dense);
  *sum = (mf_sum){0};
}
