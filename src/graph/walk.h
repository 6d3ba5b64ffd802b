/* The graph under some roots as a flat list, inputs first. Equal structures give equal lists. */
#ifndef MF_GRAPH_WALK_H
#define MF_GRAPH_WALK_H

#include "core/list.h"
#include "graph/node.h"

typedef struct mf_visit {
  mf_node *node;
  int32_t inputs[MF_MAX_INPUTS]; /* places in the walk */
  int32_t consumers;             /* edges from within the walk */
  int64_t source; /* the most distinct elements that any data beneath contributes; 0 for constants alone */
  uint32_t signature; /* of the last few operations, and so equal at equal places of a script's loop */
  bool required;      /* it must be stored: a root, or a reused node */
} mf_visit;

typedef struct mf_walk_frame {
  mf_node *node;
  int next_input;
} mf_walk_frame;

/* A zeroed walk is ready, and keeps its memory from one use to the next. */
typedef struct mf_walk {
  mf_context *context; /* for symbolic sizes, so only a trace's walk needs one */
  MF_LIST(mf_visit) visits;
  MF_LIST(mf_walk_frame) stack;
} mf_walk;

/* Replaces the list, and marks the pending roots as required. It borrows the nodes. */
bool mf_walk_graph(mf_walk *walk, mf_node *const *roots, size_t count, mf_error *error);
void mf_walk_free(mf_walk *walk);

/* Checks every node's inputs against its kind; MF_INTERNAL if one is malformed. */
bool mf_walk_verify(const mf_walk *walk, mf_error *error);

/* Whether the node is much larger than the data that it is computed from, as all pairs of a list are. */
static inline bool mf_visit_expands(const mf_visit *visit) {
  return visit->source > 0 && visit->node->numel > MF_TINY * visit->source;
}

/* The distinct elements of its input that a view reads, at most. */
int64_t mf_view_footprint(const mf_node *view);

#endif
