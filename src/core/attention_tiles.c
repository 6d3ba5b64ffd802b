/* Attention a tile at a time, with an online softmax, so that the whole matrix of scores never exists. */
#include "core/attention.h"

#include "core/integers.h"

static mf_strip strip_of(const mf_attention_problem *p, mf_attention_role role,
                         const mf_attention_tile *tile) {
  if (!p->data[role]) return (mf_strip){NULL, 0, 0};
  bool follows_keys =
      role == MF_ROLE_K || role == MF_ROLE_V || role == MF_ROLE_K_GRADIENT || role == MF_ROLE_V_GRADIENT;
  int64_t offset = (follows_keys ? tile->key : tile->query) * p->row_strides[role], rest = tile->matrix;
  if (role == MF_ROLE_MASK) offset += tile->key * p->mask_column;
  if (role == MF_ROLE_MASK_GRADIENT) offset += tile->key;
  for (int d = p->axis_count - 1; d >= 0; rest /= p->axes[d--].size)
    offset += rest % p->axes[d].size * p->axes[d].strides[role];
  mf_dtype dtype = role == MF_ROLE_MASK && p->mask_is_bool ? MF_BOOL : p->dtype;
  return (mf_strip){p->data[role] + offset * (int64_t)mf_dtype_size(dtype),
                    p->axes[p->axis_count - 1].strides[role], p->row_strides[role]};
}

/* How many keys a query may see by causality. It can be negative. */
static int64_t visible_to(const mf_attention_problem *p, int64_t query) {
  return p->causal ? query + 1 + p->keys - p->queries : p->keys;
}

static mf_scores scores_of(const mf_attention_engine *e, const mf_attention_tile *tile) {
  const mf_attention_problem *p = e->problem;
  int64_t row = mf_divide_up(tile->keys, e->row_step) * e->row_step;
  return (mf_scores){.matrices = tile->matrices,
                     .queries = tile->queries,
                     .keys = tile->keys,
                     .visible = visible_to(p, tile->query) - tile->key,
                     .value_width = p->value_width,
                     .mask_column = p->mask_column,
                     .mask_is_bool = p->mask_is_bool,
                     .is_first = tile->key == 0,
                     .weights = {e->weights, tile->queries * row, row},
                     .slopes = {e->slopes, tile->queries * row, row},
                     .mask = strip_of(p, MF_ROLE_MASK, tile),
                     .statistics = p->pass == MF_ATTENTION_FORWARD
                                       ? (mf_strip){e->statistics, 2 * tile->queries, 2}
                                       : strip_of(p, MF_ROLE_STATISTICS, tile),
                     .output = strip_of(p, MF_ROLE_OUTPUT, tile),
                     .overlap = strip_of(p, MF_ROLE_OVERLAP, tile),
                     .mask_gradient = strip_of(p, MF_ROLE_MASK_GRADIENT, tile)};
}

/* The three products that join a tile [queries, keys] to rows by query [queries, width] and rows by key
 * [keys, width]. Each is named for the one that it gives. */
typedef enum product { TILE, BY_QUERY, BY_KEY } product;

/* c = factor a b, or that added to c. */
static bool multiply(const mf_attention_engine *e, const mf_attention_tile *tile, product gives,
                     int64_t width, double factor, mf_strip a, mf_strip b, mf_strip c, bool adds) {
  const int64_t sizes[][3] = {[TILE] = {tile->queries, tile->keys, width},
                              [BY_QUERY] = {tile->queries, width, tile->keys},
                              [BY_KEY] = {tile->keys, width, tile->queries}};
  mf_gemm gemm = {.dtype = e->problem->dtype,
                  .batch = tile->matrices,
                  .m = sizes[gives][0],
                  .n = sizes[gives][1],
                  .k = sizes[gives][2],
                  .a = {gives == BY_KEY, a.row, a.matrix},
                  .b = {gives == TILE, b.row, b.matrix},
                  .c = {false, c.row, c.matrix},
                  .alpha = {factor, 0},
                  .beta = {adds, 0}};
  return e->multiply(e->context, &gemm, a.data, b.data, c.data, e->error);
}

static bool score(const mf_attention_engine *e, const mf_attention_tile *tile, const mf_scores *s) {
  const mf_attention_problem *p = e->problem;
  return multiply(e, tile, TILE, p->width, p->scale, strip_of(p, MF_ROLE_Q, tile),
                  strip_of(p, MF_ROLE_K, tile), s->weights, false);
}

bool mf_attend(const mf_attention_engine *engine, mf_attention_tile tile) {
  const mf_attention_problem *p = engine->problem;
  /* Queries that see nothing still take one key, masked, which gives them their statistics. */
  int64_t end = mf_larger(visible_to(p, tile.query + tile.queries - 1), 1);
  mf_scores s;
  tile.key = 0;
  do {
    tile.keys = mf_smaller(engine->tile_keys, end - tile.key);
    s = scores_of(engine, &tile);
    if (!score(engine, &tile, &s) || !engine->step(engine, MF_STEP_WEIGH, &s) ||
        !multiply(engine, &tile, BY_QUERY, p->value_width, 1, s.weights, strip_of(p, MF_ROLE_V, &tile),
                  s.output, !s.is_first))
      return false;
    tile.key += tile.keys;
  } while (tile.key < end);
  return engine->step(engine, MF_STEP_NORMALISE, &s);
}

static bool differentiate(const mf_attention_engine *e, const mf_attention_tile *tile, unsigned wanted) {
  const mf_attention_problem *p = e->problem;
  mf_scores s = scores_of(e, tile);
  if (wanted == 1U << MF_ROLE_V) s.slopes.data = NULL;
  if (!score(e, tile, &s) ||
      (s.slopes.data && !multiply(e, tile, TILE, p->value_width, 1, s.output, strip_of(p, MF_ROLE_V, tile),
                                  s.slopes, false)) ||
      !e->step(e, MF_STEP_DIFFERENTIATE, &s))
    return false;
  if ((wanted >> MF_ROLE_Q & 1) &&
      !multiply(e, tile, BY_QUERY, p->width, p->scale, s.slopes, strip_of(p, MF_ROLE_K, tile),
                strip_of(p, MF_ROLE_Q_GRADIENT, tile), true))
    return false;
  if ((wanted >> MF_ROLE_K & 1) &&
      !multiply(e, tile, BY_KEY, p->width, p->scale, s.slopes, strip_of(p, MF_ROLE_Q, tile),
                strip_of(p, MF_ROLE_K_GRADIENT, tile), true))
    return false;
  if ((wanted >> MF_ROLE_V & 1) && !multiply(e, tile, BY_KEY, p->value_width, 1, s.weights, s.output,
                                             strip_of(p, MF_ROLE_V_GRADIENT, tile), true))
    return false;
  return !(wanted >> MF_ROLE_MASK & 1) || e->step(e, MF_STEP_COLLECT, &s);
}

bool mf_attend_backward(const mf_attention_engine *engine, mf_attention_tile tile, unsigned wanted) {
  int64_t end = mf_smaller(tile.key + tile.keys, visible_to(engine->problem, tile.query + tile.queries - 1));
  for (; wanted && tile.key < end; tile.key += tile.keys) {
    tile.keys = mf_smaller(engine->tile_keys, end - tile.key);
    if (!differentiate(engine, &tile, wanted)) return false;
  }
  return true;
}
