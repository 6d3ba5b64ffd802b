/* What the kinds of convolution share, and the gradients of the two window routines. */
#ifndef MF_NN_CONVOLUTION_H
#define MF_NN_CONVOLUTION_H

#include "nn/window.h"

/* As mf_check_window, for a kernel of shape [KH,KW,C/groups,OC]. */
bool mf_check_convolution(mf_call *call, const int64_t *images, const int64_t *kernel,
                          const mf_window_options *options, int64_t groups, mf_window_settings *settings,
                          int64_t *result);

/* MF_SHAPE_MISMATCH unless the operand has this shape, or is NULL. */
bool mf_check_operand_shape(mf_call *call, const char *name, const mf_tensor *operand, int ndim,
                            const int64_t *shape);

/* `y` plus a checked bias, which may be NULL, rounded to `dtype`. */
mf_node *mf_with_bias(mf_call *call, mf_node *y, const mf_tensor *bias, mf_dtype dtype);

/* Each writes the gradients of a routine's inputs that are in the mask `wanted`. */
bool mf_convolution_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                             mf_node **gradients);
bool mf_pooling_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                         mf_node **gradients);

#endif
