/* Movement on nodes, for other operations to compose. */
#ifndef MF_OPS_MOVE_H
#define MF_OPS_MOVE_H

#include "graph/view.h"

/* One shift for each axis. */
mf_node *mf_roll_node(mf_builder *b, mf_node *x, const int64_t *shifts);
mf_node *mf_flip_node(mf_builder *b, mf_node *x, unsigned axes);

#endif
