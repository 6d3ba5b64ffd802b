/* Attention's nodes; core/attention.h describes the routine that they call. */
#ifndef MF_NN_ATTENTION_H
#define MF_NN_ATTENTION_H

#include "graph/builder.h"

/* The forward passes' inputs. */
enum { MF_INPUT_Q, MF_INPUT_K, MF_INPUT_V, MF_INPUT_MASK };

/* The gradient rule of a forward pass. */
bool mf_attention_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                           mf_node **gradients);

#endif
