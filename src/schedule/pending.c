/* Bounds on pending work, so that a script that never evaluates neither grows without end nor pins memory.
 * Nodes carry cheap overestimates; only when one passes its bound is the graph really measured. */
#include "core/error.h"
#include "core/integers.h"
#include "schedule/evaluate.h"

enum {
  SUSPECT_NODES = 768,
  MAX_NODES = 384,
  LOOKAHEAD = 64, /* the latest nodes stay pending: their place in the script's loop is arbitrary */
  TRUSTED_HANDLES = 6,
  MAX_HELD_BYTES = 128 << 20
};

typedef struct cut_point {
  int32_t last_consumer;
  double bytes_ending; /* of the nodes whose last consumer this is */
} cut_point;

static int64_t held_limit(const mf_context *context) {
  return context->memory_limit ? mf_smaller(context->memory_limit / 4, MAX_HELD_BYTES) : MAX_HELD_BYTES;
}

/* Tightens each node's estimates, and makes the root's exact. Data with a handle is not held by
 * the graph alone; but a dead handle looks alive, so only a few operands get the benefit of the doubt. */
static void measure(const mf_walk *walk) {
  int64_t nodes = 0, held = 0, with_handles = 0;
  for (size_t i = 0; i < walk->visits.count; i++) {
    mf_node *node = walk->visits.items[i].node;
    if (node->block && (node->handles == 0 || ++with_handles > TRUSTED_HANDLES))
      held += (int64_t)mf_node_bytes(node);
    if (node->input_count == 0) continue;
    node->pending_nodes = mf_smaller(node->pending_nodes, ++nodes);
    node->held_bytes = mf_smaller(node->held_bytes, held);
  }
  walk->visits.items[walk->visits.count - 1].node->held_bytes = held;
}

/* The cut after which the fewest bytes are still needed. Equal cuts are told apart by the operations just
 * before them, so that each falls at the same place of the script's loop and reuses the same kernels. */
static int32_t narrowest_cut(const mf_walk *walk, cut_point *points) {
  const mf_visit *visits = walk->visits.items;
  int32_t count = (int32_t)walk->visits.count, best = MF_NOWHERE;
  for (int32_t i = 0; i < count; i++)
    for (int input = 0; input < visits[i].node->input_count; input++)
      points[visits[i].inputs[input]].last_consumer = i;
  double crossing = 0, least = 0;
  for (int32_t i = 0, pending = 0; i < count - LOOKAHEAD; i++) {
    if (visits[i].node->input_count == 0) continue;
    double bytes = (double)mf_node_bytes(visits[i].node);
    points[points[i].last_consumer].bytes_ending += bytes;
    crossing += bytes - points[i].bytes_ending;
    if (++pending < MAX_NODES / 2) continue;
    if (best == MF_NOWHERE || crossing < least ||
        (crossing == least && visits[i].signature <= visits[best].signature)) {
      best = i;
      least = crossing;
    }
  }
  return best;
}

static bool run_first_part(mf_context *context, mf_error *error) {
  const mf_walk *walk = &context->evaluator->walk;
  cut_point *points = calloc(walk->visits.count, sizeof *points);
  mf_node **roots = calloc(walk->visits.count, sizeof(mf_node *));
  bool done = points && roots;
  if (done) {
    size_t count = 0;
    for (int32_t cut = narrowest_cut(walk, points), i = 0; i <= cut; i++)
      if (walk->visits.items[i].node->input_count > 0 && points[i].last_consumer > cut)
        roots[count++] = walk->visits.items[i].node;
    done = mf_evaluate(context, roots, count, error);
  } else {
    mf_fail_host_memory(error, walk->visits.count * sizeof *points);
  }
  free(points);
  free(roots);
  return done;
}

bool mf_bound_pending(mf_context *context, mf_node *node, mf_error *error) {
  if (node->input_count == 0 || context->symbols ||
      (node->pending_nodes <= SUSPECT_NODES && node->held_bytes <= held_limit(context)))
    return true;
  mf_walk *walk = &context->evaluator->walk;
  if (!mf_walk_graph(walk, &node, 1, error)) return false;
  measure(walk);
  if (node->held_bytes > held_limit(context) && (int64_t)mf_node_bytes(node) <= node->held_bytes / 2 &&
      !mf_node_only_moves(node))
    return mf_evaluate(context, &node, 1, error);
  if (node->pending_nodes <= MAX_NODES) return true;
  if (!run_first_part(context, error) || !mf_walk_graph(walk, &node, 1, error)) return false;
  measure(walk);
  return true;
}
