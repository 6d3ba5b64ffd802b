/* Evaluation: from pending nodes to stored data, through a cache of plans. */
#ifndef MF_SCHEDULE_EVALUATE_H
#define MF_SCHEDULE_EVALUATE_H

#include "schedule/run.h"

/* A context's scheduling state. A zeroed one is ready. */
typedef struct mf_evaluator {
  mf_walk walk;
  mf_planner planner;
  mf_runner runner;
  mf_table plans; /* by the structure of their graphs */
  MF_LIST(uint64_t) key;
} mf_evaluator;

void mf_evaluator_free(mf_context *context);

/* Stores the roots, scheduled together. A failure changes no node. */
bool mf_evaluate(mf_context *context, mf_node *const *roots, size_t count, mf_error *error);

/* The error for asking the data of a traced node. Returns false. */
bool mf_refuse_traced(const mf_context *context, const mf_node *node, mf_error *error);

/* Marks as required the nodes that are worth storing for later. Whether there were any. */
bool mf_require_reused(mf_walk *walk);

/* Runs part of the graph under a new node if it has grown too long, or holds too much memory. */
bool mf_bound_pending(mf_context *context, mf_node *node, mf_error *error);

/* The plan for the roots and its kernels' source, to be freed. */
char *mf_explain_nodes(mf_context *context, mf_node *const *roots, size_t count, mf_target target,
                       mf_error *error);

#endif
