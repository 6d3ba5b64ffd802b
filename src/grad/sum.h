/* The sum of what a node's consumers contribute to its cotangent, or to one part of a complex one. Halves are
 * summed in f32.
 *
 * The gradient of a slice is a piece of the whole. Pieces wait, so that those that do not meet are written
 * into one array of zeros, each at the cost of its own size. */
#ifndef MF_GRAD_SUM_H
#define MF_GRAD_SUM_H

#include "core/list.h"
#include "grad/extent.h"
#include "ops/call.h"

/* The call that builds a backward pass. */
typedef struct mf_pass {
  mf_call *call;
  bool is_last; /* no other tape is open, so nothing will differentiate what it builds */
} mf_pass;

typedef struct mf_piece {
  mf_node *value;
  size_t arrival;
  mf_axis_map region[MF_MAX_RANK];
  mf_extent extent;
} mf_piece;

/* A zeroed sum is empty. It holds a reference to each of its nodes. */
typedef struct mf_sum {
  mf_node *dense; /* or NULL */
  MF_LIST(mf_piece) pieces;
  int64_t piece_elements;
} mf_sum;

/* Each of these three is false for a NULL term. */
bool mf_sum_add(const mf_pass *pass, mf_sum *sum, mf_node *term);
/* `term` lies in `whole` at `region`, as for an update. */
bool mf_sum_add_piece(const mf_pass *pass, mf_sum *sum, const mf_node *whole, mf_node *term,
                      const mf_axis_map *region);
/* For a term that already includes `dense`. */
bool mf_sum_replace(const mf_pass *pass, mf_sum *sum, mf_node *term);

/* Each of these two tidies, and may evaluate. The first keeps the sum's pending work within bounds, and the
 * second leaves the whole sum in `dense`. */
bool mf_sum_bound(const mf_pass *pass, mf_sum *sum, const mf_node *whole);
bool mf_sum_finish(const mf_pass *pass, mf_sum *sum, const mf_node *whole);

void mf_sum_clear(mf_context *context, mf_sum *sum);

#endif
