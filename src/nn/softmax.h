/* The parts of a softmax, for the losses and attention to compose. */
#ifndef MF_NN_SOFTMAX_H
#define MF_NN_SOFTMAX_H

#include "graph/builder.h"

/* x less its maximum over a mask of axes. No gradient flows through the maximum, which cancels. */
mf_node *mf_below_maximum(mf_builder *b, mf_node *x, unsigned axes);
/* The maximum, likewise detached, or 0 where that is infinite. The axes keep size 1. */
mf_node *mf_finite_maximum(mf_builder *b, mf_node *x, unsigned axes);
/* log(sum(exp(x))) with no shift. The axes keep size 1. */
mf_node *mf_log_total(mf_builder *b, mf_node *x, unsigned axes);

#endif
