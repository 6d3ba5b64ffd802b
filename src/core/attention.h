/* The routine MF_ROUTINE_ATTENTION: what a job means, and the tiled algorithm that both back ends run. A back
 * end chooses the tiles, and supplies the products and the steps between them. */
#ifndef MF_CORE_ATTENTION_H
#define MF_CORE_ATTENTION_H

#include "../kernels/base.h"

#include "../kernels/attention_scores.h"
#include "core/backend.h"

/* ---- The job ---- */

/* Every array has the same rank, and is f32 or f64 but for a bool mask. An axis of size 1 is broadcast.
 *
 *   pass            inputs                                            output
 *   FORWARD         q, k, v, [mask]                                   [..., Sq, Dv]
 *   KEEPING         the same                                          that, then the statistics' columns
 *   BACKWARD        q, k, v, cotangent, statistics, overlap, [mask]   dq, dk, dv: [..., Sq+2Sk, max(D, Dv)]
 *   MASK_GRADIENT   the same                                          the mask's shape, with every key */
typedef enum mf_attention_pass {
  MF_ATTENTION_FORWARD,
  MF_ATTENTION_KEEPING,
  MF_ATTENTION_BACKWARD,
  MF_ATTENTION_MASK_GRADIENT
} mf_attention_pass;

/* The scale is a double's bits. What is wanted of the backward pass is a mask of q, k and v's roles. */
enum { MF_ATTENTION_PASS, MF_ATTENTION_CAUSAL, MF_ATTENTION_SCALE, MF_ATTENTION_WANTED };

/* Two are used. The others keep rows 16 bytes apart, as cuBLAS needs for its full speed. */
enum { MF_STATISTICS_COLUMNS = 4 };

/* The first six are the backward pass's inputs, in order; there, the output's role is its cotangent's. */
typedef enum mf_attention_role {
  MF_ROLE_Q,
  MF_ROLE_K,
  MF_ROLE_V,
  MF_ROLE_OUTPUT,
  MF_ROLE_STATISTICS,
  MF_ROLE_OVERLAP,
  MF_ROLE_MASK,
  MF_ROLE_Q_GRADIENT,
  MF_ROLE_K_GRADIENT,
  MF_ROLE_V_GRADIENT,
  MF_ROLE_MASK_GRADIENT,
  MF_ROLE_COUNT
} mf_attention_role;

/* One leading axis, or several that every array crosses evenly. Strides are in elements. */
typedef struct mf_attention_axis {
  int64_t size, strides[MF_ROLE_COUNT];
} mf_attention_axis;

typedef struct mf_attention_problem {
  mf_attention_pass pass;
  mf_dtype dtype;
  bool causal, mask_is_bool;
  double scale;
  unsigned wanted;
  int64_t matrices, queries, keys, width, value_width;
  char *data[MF_ROLE_COUNT]; /* NULL for a role that the job lacks */
  int64_t row_strides[MF_ROLE_COUNT], mask_column;
  int axis_count; /* at least 1. Their order is free, and decides only how the matrices are numbered. */
  mf_attention_axis axes[MF_MAX_RANK];
} mf_attention_problem;

/* `has_data` is false while only the job's shapes may be read. */
void mf_attention_describe(const mf_job *job, bool has_data, mf_attention_problem *problem);
void mf_attention_move_axis_last(mf_attention_problem *problem, int axis);
/* The backward passes add to their output, so a back end first zeroes this much. */
size_t mf_attention_output_bytes(const mf_job *job);

/* ---- The algorithm ---- */

/* A first index and a count, of each kind. The matrices lie along the last axis. */
typedef struct mf_attention_tile {
  int64_t matrix, matrices, query, queries, key, keys;
} mf_attention_tile;

typedef enum mf_attention_step {
  MF_STEP_WEIGH,         /* scores become weights; the statistics and the output so far take them in */
  MF_STEP_NORMALISE,     /* each row of the output is divided by its total */
  MF_STEP_DIFFERENTIATE, /* scores become probabilities, and slopes, if any, the gradient by the scores */
  MF_STEP_COLLECT        /* the slopes are added to the mask's gradient, in a fixed order */
} mf_attention_step;

typedef struct mf_attention_engine {
  const mf_attention_problem *problem;
  mf_context *context;
  mf_error *error;
  int64_t tile_keys; /* the most in one tile */
  int64_t row_step;  /* rows of scores are padded to a multiple of it */
  /* Room for a tile of scores; for another, going backward; and for two statistics a query, in the pass
   * FORWARD. */
  void *weights, *slopes, *statistics;
  bool (*multiply)(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                   mf_error *error);
  bool (*step)(const struct mf_attention_engine *engine, mf_attention_step step, const mf_scores *scores);
} mf_attention_engine;

/* Writes the output of the tile's queries, going through all of the keys that they see. */
bool mf_attend(const mf_attention_engine *engine, mf_attention_tile tile);
/* Adds the share of the tile's queries and keys to some gradients: `wanted` is a mask of the roles q, k, v
 * and mask. The keys start at a multiple of tile_keys, and may be more than that. */
bool mf_attend_backward(const mf_attention_engine *engine, mf_attention_tile tile, unsigned wanted);

#endif
