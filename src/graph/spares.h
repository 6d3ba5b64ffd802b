/* Memory for nodes, set aside before a call passes the point after which it must not fail. */
#ifndef MF_GRAPH_SPARES_H
#define MF_GRAPH_SPARES_H

#include "core/error.h"
#include "graph/builder.h"

/* A zeroed one is empty. */
typedef struct mf_spares {
  mf_recycler nodes;
} mf_spares;

/* Unlike mf_recycler_give, it never frees. */
static inline void mf_keep_for_reuse(mf_recycler *recycler, void *object) {
  *(void **)object = recycler->first;
  recycler->first = object;
  recycler->count++;
}

static inline bool mf_spares_add(mf_builder *b, mf_spares *spares, int count) {
  for (; count > 0; count--) {
    void *node = mf_recycler_take(&b->context->nodes, sizeof(mf_node));
    if (!node) return mf_fail_host_memory(b->error, sizeof(mf_node));
    mf_keep_for_reuse(&spares->nodes, node);
  }
  return true;
}

/* The next node that is built then needs no allocation. */
static inline void mf_spares_use(mf_builder *b, mf_spares *spares) {
  if (spares->nodes.first) mf_keep_for_reuse(&b->context->nodes, mf_recycler_take(&spares->nodes, 1));
}

static inline void mf_spares_free(mf_builder *b, mf_spares *spares) {
  while (spares->nodes.first) mf_recycler_give(&b->context->nodes, mf_recycler_take(&spares->nodes, 1));
}

#endif
