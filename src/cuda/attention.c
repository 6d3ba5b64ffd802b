/* Attention on a GPU: large tiles, one after another, of batched products and the kernels of
 * kernels/attention.h. Nothing is added atomically, so a result is the same on every run. */
#include "cuda/attention.h"

#include "core/attention.h"
#include "core/integers.h"
#include "cuda/builtin.h"

enum {
  THREADS = 256, /* MF_THREADS of kernels/cuda.h */
  WARP = 32,
  TILE_BYTES = 32 << 20, /* of scores: most of an H100's L2 cache */
  SMALLEST_TILE_BYTES = 64 << 10,
  TILES_IN_MEMORY_LIMIT = 16,
  MOST_KEYS = THREADS * MF_KEYS_FOR_A_THREAD,
  /* Causal queries go in at least this many tiles, to skip most of the masked half, unless they get thin. */
  CAUSAL_TILES = 4,
  FEWEST_CAUSAL_QUERIES = 256,
  ROW_STEP = 4, /* rows 16 bytes apart, for cuBLAS */
  ALIGNMENT = 256
};

typedef struct tiling {
  mf_attention_problem problem;
  int64_t matrices, queries, keys; /* the most in a tile */
  size_t tile_bytes, bytes;
} tiling;

static int64_t rounded_up(int64_t size, int64_t step) { return mf_divide_up(size, step) * step; }

/* A batched product crosses one axis, so that should be the longest. */
static void put_longest_axis_last(mf_attention_problem *p) {
  int longest = 0;
  for (int d = 1; d < p->axis_count; d++)
    if (p->axes[d].size >= p->axes[longest].size) longest = d;
  mf_attention_move_axis_last(p, longest);
}

static int64_t room_for_scores(const mf_context *context) {
  if (!context->memory_limit) return TILE_BYTES;
  return mf_larger(SMALLEST_TILE_BYTES,
                   mf_smaller(TILE_BYTES, context->memory_limit / TILES_IN_MEMORY_LIMIT));
}

static void plan(const mf_context *context, const mf_job *job, bool has_data, tiling *t) {
  mf_attention_problem *p = &t->problem;
  mf_attention_describe(job, has_data, p);
  put_longest_axis_last(p);
  int64_t element_bytes = (int64_t)mf_dtype_size(p->dtype), room = room_for_scores(context) / element_bytes;
  for (t->keys = MOST_KEYS; t->keys * t->keys > 2 * room;) t->keys /= 2;
  int64_t row = rounded_up(mf_smaller(t->keys, p->keys), ROW_STEP);
  t->queries = mf_smaller(p->queries, room / row);
  if (p->causal)
    t->queries =
        mf_smaller(t->queries, rounded_up(mf_divide_up(p->queries, CAUSAL_TILES), FEWEST_CAUSAL_QUERIES));
  t->matrices = mf_smaller(p->axes[p->axis_count - 1].size, room / row / t->queries);
  int64_t rows = t->matrices * t->queries;
  t->tile_bytes = (size_t)rounded_up(rows * row * element_bytes, ALIGNMENT);
  t->bytes =
      t->tile_bytes + (p->pass <= MF_ATTENTION_KEEPING ? (size_t)(2 * rows * element_bytes) : t->tile_bytes);
}

static size_t workspace_bytes(const mf_context *context, const mf_job *job) {
  tiling t;
  plan(context, job, false, &t);
  return t.bytes;
}

static bool launch(const mf_attention_engine *e, const char *entry, const mf_gpu_grid *grid,
                   const mf_parameter *parameters) {
  const mf_builtin builtins[] = {{"math_f32.h cuda.h attention_scores.h attention.h",
                                  "typedef mf_f32 T;\n#define MF_TYPED(name) name##_f32", entry},
                                 {"math_f64.h cuda.h attention_scores.h attention.h",
                                  "typedef mf_f64 T;\n#define MF_TYPED(name) name##_f64", entry}};
  return mf_gpu_launch_builtin(e->context, &builtins[e->problem->dtype == MF_F64], grid, parameters,
                               e->error);
}

static bool take_step(const mf_attention_engine *engine, mf_attention_step step, const mf_scores *scores) {
  static const char *const entries[] = {[MF_STEP_WEIGH] = "attention_weigh",
                                        [MF_STEP_NORMALISE] = "attention_normalise",
                                        [MF_STEP_DIFFERENTIATE] = "attention_differentiate",
                                        [MF_STEP_COLLECT] = "attention_collect"};
  unsigned across = WARP;
  while (step != MF_STEP_NORMALISE && (int64_t)across * MF_KEYS_FOR_A_THREAD < scores->keys) across *= 2;
  unsigned down = THREADS / across;
  const mf_gpu_grid grid = {{(unsigned)mf_divide_up(scores->matrices * scores->queries, down),
                             step == MF_STEP_COLLECT ? (unsigned)mf_divide_up(scores->keys, across) : 1, 1},
                            {across, down, 1},
                            0};
  return launch(engine, entries[step], &grid, (mf_parameter[]){MF_PARAMETER(*scores), {0}});
}

static bool run(mf_context *context, const mf_job *job, mf_error *error) {
  tiling t;
  plan(context, job, true, &t);
  const mf_attention_problem *p = &t.problem;
  char *workspace = job->workspace;
  const mf_attention_engine engine = {.problem = p,
                                      .context = context,
                                      .error = error,
                                      .tile_keys = t.keys,
                                      .row_step = ROW_STEP,
                                      .weights = workspace,
                                      .slopes = workspace + t.tile_bytes,
                                      .statistics = workspace + t.tile_bytes,
                                      .multiply = mf_gpu_gemm,
                                      .step = take_step};
  bool is_forward = p->pass <= MF_ATTENTION_KEEPING;
  unsigned wanted = p->pass == MF_ATTENTION_BACKWARD ? p->wanted : 1U << MF_ROLE_MASK;
  if (!is_forward && !mf_gpu_clear(context, job->output.data, mf_attention_output_bytes(job), error))
    return false;
  int64_t along = p->axes[p->axis_count - 1].size;
  for (mf_attention_tile tile = {.keys = p->keys}; tile.matrix < p->matrices; tile.matrix += tile.matrices) {
    tile.matrices = mf_smaller(t.matrices, along - tile.matrix % along);
    for (tile.query = 0; tile.query < p->queries; tile.query += tile.queries) {
      tile.queries = mf_smaller(t.queries, p->queries - tile.query);
      if (!(is_forward ? mf_attend(&engine, tile) : mf_attend_backward(&engine, tile, wanted))) return false;
    }
  }
  return true;
}

const mf_routine mf_gpu_attention = {workspace_bytes, run};
