/* What a step of SGD or Adam computes, by PyTorch's formulas. */
#ifndef MF_GRAD_UPDATE_RULES_H
#define MF_GRAD_UPDATE_RULES_H

#include "graph/builder.h"

enum { MF_MAX_MOMENTS = 2 };

/* What all the parameters of one step share. The nodes are f64, of rank 0. */
typedef struct mf_step_rule {
  mf_builder *b;
  const mf_optimizer_options *options;
  mf_node *step_size;
  mf_node *correction; /* Adam: the root of the second moment's bias correction */
  mf_node *shrinkage;  /* Adam: what decoupled decay multiplies a parameter by */
} mf_step_rule;

/* A parameter and its moments, of one shape and dtype. */
typedef struct mf_trained {
  mf_node *value, *moments[MF_MAX_MOMENTS];
} mf_trained;

int mf_moment_count(const mf_optimizer_options *options);

/* `step` counts from 1. False if a node is NULL. */
bool mf_step_rule_begin(mf_step_rule *rule, mf_builder *b, const mf_optimizer_options *options, mf_node *lr,
                        mf_node *step);
/* Replaces each node with its next value. A complex number is two real ones. */
bool mf_step_rule_apply(const mf_step_rule *rule, mf_trained *trained, mf_node *gradient);

#endif
