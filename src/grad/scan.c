/* Gradients of scans. Each is a scan in the other direction, and none divides, so they hold at zeros and to
 * any order. */
#include "grad/scan.h"

#include "core/size.h"
#include "ops/elementwise.h"
#include "ops/formula.h"
#include "ops/scan.h"

static mf_node *conjugate(mf_builder *b, mf_node *x) {
  return x && mf_is_complex(x->dtype) ? mf_complex_unary(b, MF_CONJ, x) : x;
}

/* The n - 1 elements along an axis from `start`, which is 0 or 1. */
static mf_node *all_but_one(mf_builder *b, mf_node *x, int axis, int start) {
  return x ? mf_build_slice(b, x, axis, start, mf_size_minus(b->context, x->shape[axis], 1), 1) : NULL;
}

/* `base` with those elements replaced. */
static mf_node *with_all_but_one(mf_builder *b, mf_node *base, mf_node *part, int axis, int start) {
  mf_axis_map region[MF_MAX_RANK];
  for (int d = 0; d < MF_MAX_RANK; d++) region[d] = (mf_axis_map){.start = d == axis ? start : 0, .step = 1};
  return mf_build_update(b, base, part, region);
}

bool mf_scan_gradient(mf_builder *b, mf_node *node, mf_node *cotangent, unsigned wanted,
                      mf_node **gradients) {
  const int64_t *settings = node->request.settings;
  const int axis = (int)settings[MF_SCAN_AXIS];
  const bool reverse = settings[MF_SCAN_REVERSE];
  if (settings[MF_SCAN_OP] == MF_SCAN_SUM) {
    gradients[0] = mf_scan_node(b, MF_SCAN_SUM, cotangent, NULL, axis, !reverse);
    return gradients[0] != NULL;
  }

  /* A product is a recurrence whose links are its elements. `flow` is the cotangent of each result, with what
   * later results owe to it. A link's is the flow after it times the result before it. */
  const bool is_product = settings[MF_SCAN_OP] == MF_SCAN_PRODUCT;
  mf_node *links = conjugate(b, node->inputs[is_product ? 0 : 1]);
  mf_node *flow = mf_scan_node(b, MF_SCAN_RECURRENCE, cotangent, links, axis, !reverse);
  mf_node *results = conjugate(b, all_but_one(b, node, axis, reverse));
  mf_node *by_link = mf_product(b, all_but_one(b, flow, axis, !reverse), results);
  if (!by_link) return false;
  if (is_product) {
    gradients[0] = with_all_but_one(b, flow, by_link, axis, 1);
    return gradients[0] != NULL;
  }
  if (wanted & 1) gradients[0] = flow;
  if (wanted & 2) gradients[1] = with_all_but_one(b, number(b, flow, 0), by_link, axis, 1);
  return !(wanted & 2) || gradients[1];
}
