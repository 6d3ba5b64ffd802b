/* Elementwise operations on nodes, for other operations to compose. */
#ifndef MF_OPS_ELEMENTWISE_H
#define MF_OPS_ELEMENTWISE_H

#include "ops/call.h"

/* With promotion, broadcasting and checks. */
mf_node *mf_unary_node(mf_call *call, mf_unary_op op, mf_node *x);
mf_node *mf_binary_node(mf_call *call, mf_binary_op op, const mf_tensor *left, const mf_tensor *right);

/* On operands of one shape and precision, either of which may be complex. Others give NULL. */
mf_node *mf_product(mf_builder *b, mf_node *x, mf_node *y);
mf_node *mf_complex_unary(mf_builder *b, mf_unary_op op, mf_node *node);
mf_node *mf_complex_binary(mf_builder *b, mf_binary_op op, mf_node *left, mf_node *right);

#endif
