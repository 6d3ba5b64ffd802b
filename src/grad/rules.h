/* The gradient of each kind of node: from the cotangent `g` of a node, that of one of its inputs.
 *
 * A rule builds ordinary nodes, so its result fuses and can be differentiated again. It reads the node
 * through mf_node_recipe, since the node may have been stored. NULL is a failure. A result may be f32 where
 * the input is a half. */
#ifndef MF_GRAD_RULES_H
#define MF_GRAD_RULES_H

#include "ops/call.h"

/* Whether a primitive's derivative by an input is zero wherever it exists. */
bool mf_primitive_is_flat(mf_primitive op, int input);

/* ---- Rules that take a real `g`. A complex node only moves its two parts, which are taken in turn. ---- */

mf_node *mf_primitive_gradient(mf_builder *b, mf_node *node, mf_node *g, int input);
mf_node *mf_reduce_gradient(mf_builder *b, mf_node *node, mf_node *g);
mf_node *mf_update_gradient(mf_builder *b, const mf_node *node, mf_node *g, int input);
mf_node *mf_scatter_gradient(mf_builder *b, const mf_node *node, mf_node *g, int input);
/* The gradient added to `sum`, which may be NULL. */
mf_node *mf_gather_gradient(mf_builder *b, const mf_node *node, mf_node *g, mf_node *sum);
/* The gradient of the part of the input that the view reads.
 * `region` says where it lies, as for an update. */
mf_node *mf_view_gradient(mf_builder *b, const mf_node *node, mf_node *g, mf_axis_map *region);

/* ---- Library calls. `g` has the node's dtype; a complex one is dL/dre + i dL/dim, as in PyTorch. ---- */

/* Fills gradients[i] for each bit i of `wanted`, or leaves it NULL for zero. */
typedef bool mf_library_rule(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                             mf_node **gradients);

mf_library_rule mf_matmul_gradient, mf_fft_gradient, mf_routine_gradient;

#endif
