/* Attention on the CPU. Each thread takes whole tasks, and works on tiles that fit its cache. The tiles
 * depend only on the shapes, and each sum has one owner, so the number of threads does not change
 * the result. */
#include "cpu/attention.h"

#include <stdatomic.h>
#include <string.h>

#include "core/integers.h"
#include "cpu/cpu.h"

enum {
  TILE_QUERIES = 96,
  TILE_BYTES = 180 << 10, /* of scores, in all. Rows a power of two apart would crowd the cache. */
  CACHE_LINE = 64,
  /* In multiply-adds. Few queries spend their time on reading the keys and values. */
  WORK_FOR_A_THREAD = 1 << 18,
  WORK_OF_AN_ELEMENT = 8,
  WORK_OF_A_TASK = 1 << 14,
  /* Products for each tile of the backward pass, in one sweep, or in one by queries and one by keys. */
  PRODUCTS_TOGETHER = 5,
  PRODUCTS_APART = 7
};

typedef struct crew {
  mf_attention_problem problem;
  int64_t tile_queries, tile_keys, query_tiles, key_tiles;
  size_t tile_bytes, bytes_for_a_thread;
  int threads;
  char *workspace;
  int64_t sharers; /* consecutive matrices that add to one matrix of the mask's gradient */
  void (*task)(const struct crew *c, const mf_attention_engine *engine, int64_t index);
  int64_t task_count;
  _Atomic int64_t next_task;
  const atomic_bool *stop;
} crew;

static size_t whole_lines(int64_t bytes) { return (size_t)mf_divide_up(bytes, CACHE_LINE) * CACHE_LINE; }

static void plan(const mf_context *context, const mf_job *job, bool has_data, crew *c) {
  const mf_attention_problem *p = &c->problem;
  mf_attention_describe(job, has_data, &c->problem);
  bool is_forward = p->pass <= MF_ATTENTION_KEEPING;
  int64_t element_bytes = (int64_t)mf_dtype_size(p->dtype), tiles = is_forward ? 1 : 2;
  int64_t room = TILE_BYTES / tiles / element_bytes;
  int64_t padded_keys = mf_divide_up(p->keys, MF_ATTENTION_LANES) * MF_ATTENTION_LANES;
  c->tile_queries = mf_smaller(p->queries, TILE_QUERIES);
  c->tile_keys = room / c->tile_queries / MF_ATTENTION_LANES * MF_ATTENTION_LANES;
  c->query_tiles = mf_divide_up(p->queries, c->tile_queries);
  c->key_tiles = mf_divide_up(p->keys, c->tile_keys);
  c->tile_bytes = whole_lines(mf_smaller(room, c->tile_queries * padded_keys) * element_bytes);
  c->bytes_for_a_thread =
      c->tile_bytes + (is_forward ? whole_lines(2 * c->tile_queries * element_bytes) : c->tile_bytes);
  double work = (double)p->matrices * ((double)(p->queries + WORK_OF_AN_ELEMENT) * (double)p->keys *
                                           (double)((p->width + p->value_width) * tiles) +
                                       WORK_OF_A_TASK);
  double useful = work / WORK_FOR_A_THREAD;
  int64_t most =
      mf_smaller(context->threads, p->matrices * (c->query_tiles + (is_forward ? 0 : c->key_tiles)));
  c->threads = useful < 1 ? 1 : useful < (double)most ? (int)useful : (int)most;
}

static size_t workspace_bytes(const mf_context *context, const mf_job *job) {
  crew c;
  plan(context, job, false, &c);
  return (size_t)c.threads * c.bytes_for_a_thread;
}

/* ---- Tasks ---- */

static mf_attention_tile tile_of(const crew *c, int64_t matrix, int64_t query_tile) {
  int64_t query = query_tile * c->tile_queries;
  return (mf_attention_tile){
      matrix, 1, query, mf_smaller(c->tile_queries, c->problem.queries - query), 0, c->problem.keys};
}

/* The last queries go first, since under causality they are the most work. */
static mf_attention_tile tile_of_task(const crew *c, int64_t index) {
  return tile_of(c, index / c->query_tiles, c->query_tiles - 1 - index % c->query_tiles);
}

static void forward(const crew *c, const mf_attention_engine *engine, int64_t index) {
  mf_attend(engine, tile_of_task(c, index));
}

static void backward_together(const crew *c, const mf_attention_engine *engine, int64_t index) {
  for (int64_t i = 0; i < c->query_tiles; i++)
    mf_attend_backward(engine, tile_of(c, index, i), c->problem.wanted);
}

static void sweep_queries(const crew *c, const mf_attention_engine *engine, int64_t matrix, int64_t key_tile,
                          unsigned wanted) {
  for (int64_t i = 0; i < c->query_tiles; i++) {
    mf_attention_tile tile = tile_of(c, matrix, i);
    tile.key = key_tile * c->tile_keys;
    tile.keys = c->tile_keys;
    mf_attend_backward(engine, tile, wanted);
  }
}

static void backward_apart(const crew *c, const mf_attention_engine *engine, int64_t index) {
  int64_t by_keys = c->problem.matrices * c->key_tiles;
  unsigned of_q = 1U << MF_ROLE_Q, wanted = c->problem.wanted;
  if (index < by_keys)
    sweep_queries(c, engine, index / c->key_tiles, index % c->key_tiles, wanted & ~of_q);
  else
    mf_attend_backward(engine, tile_of_task(c, index - by_keys), wanted & of_q);
}

static void mask_gradient(const crew *c, const mf_attention_engine *engine, int64_t index) {
  for (int64_t i = 0; i < c->sharers; i++)
    sweep_queries(c, engine, index / c->key_tiles * c->sharers + i, index % c->key_tiles, 1U << MF_ROLE_MASK);
}

static void choose_tasks(crew *c) {
  mf_attention_problem *p = &c->problem;
  if (p->pass <= MF_ATTENTION_KEEPING) {
    c->task = forward;
    c->task_count = p->matrices * c->query_tiles;
  } else if (p->pass == MF_ATTENTION_BACKWARD) {
    int64_t rounds = mf_divide_up(p->matrices, c->threads);
    bool apart = rounds * c->threads * PRODUCTS_TOGETHER > p->matrices * PRODUCTS_APART;
    c->task = apart ? backward_apart : backward_together;
    c->task_count = p->matrices * (apart ? c->query_tiles + c->key_tiles : 1);
  } else {
    c->sharers = 1;
    for (int d = p->axis_count - 1; d >= 0; d--) {
      if (p->axes[d].strides[MF_ROLE_MASK_GRADIENT] != 0) continue;
      c->sharers *= p->axes[d].size;
      mf_attention_move_axis_last(p, d);
    }
    c->task = mask_gradient;
    c->task_count = p->matrices / c->sharers * c->key_tiles;
  }
}

/* ---- Running. Nothing that a task does can fail. ---- */

static bool multiply(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                     mf_error *error) {
  (void)context, (void)error;
  mf_cpu_multiply(gemm, a, b, c);
  return true;
}

static bool take_step(const mf_attention_engine *engine, mf_attention_step step, const mf_scores *scores) {
  mf_cpu_attention_step(engine->problem->dtype, step, scores);
  return true;
}

/* `begin` numbers the thread's part of the workspace. */
static void take_tasks(void *argument, int64_t begin, int64_t end) {
  (void)end;
  crew *c = argument;
  char *own = c->workspace + (size_t)begin * c->bytes_for_a_thread;
  const mf_attention_engine engine = {.problem = &c->problem,
                                      .tile_keys = c->tile_keys,
                                      .row_step = MF_ATTENTION_LANES,
                                      .weights = own,
                                      .slopes = own + c->tile_bytes,
                                      .statistics = own + c->tile_bytes,
                                      .multiply = multiply,
                                      .step = take_step};
  for (int64_t index; !(c->stop && *c->stop) && (index = c->next_task++) < c->task_count;)
    c->task(c, &engine, index);
}

static bool run(mf_context *context, const mf_job *job, mf_error *error) {
  int available = mf_cpu_prepare_products(context, error);
  if (!available) return false;
  crew c = {.workspace = job->workspace, .stop = context->stop};
  plan(context, job, true, &c);
  c.threads = (int)mf_smaller(c.threads, available);
  choose_tasks(&c);
  if (c.problem.pass >= MF_ATTENTION_BACKWARD) memset(job->output.data, 0, mf_attention_output_bytes(job));
  if (!mf_cpu_share(context, take_tasks, &c, c.threads, 1, error)) return false;
  if (c.next_task < c.task_count) return mf_fail_interrupted(context, error);
  context->stats.launches++;
  return true;
}

const mf_routine mf_cpu_attention = {workspace_bytes, run};
