/* The backward pass: from a value's cotangent of 1, down a path to its parameters. */
#ifndef MF_GRAD_BACKWARD_H
#define MF_GRAD_BACKWARD_H

#include "grad/path.h"

/* Leaves each parameter's gradient in its sums. It builds pending nodes, and runs them only as any other long
 * graph is run. */
bool mf_pass_backward(const mf_pass *pass, mf_path *path);

/* The cotangent of `node` from its finished sums, with its shape and dtype. NULL sums are empty. */
mf_node *mf_cotangent_of(mf_builder *b, const mf_node *node, const mf_sum *sums);

#endif
