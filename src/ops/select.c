#include "ops/select.h"

#include "core/integers.h"
#include "ops/trace.h"

/* floor(distance / step) + 1, where that is a polynomial. */
static bool count_steps(mf_call *call, int64_t distance, int64_t step, int64_t *count) {
  enum { LONGEST_STEP = 1024 };
  mf_context *context = call->b.context;
  for (int64_t rest = 0; rest < mf_smaller(step, LONGEST_STEP); rest++)
    if (mf_size_divides(context, step, mf_size_plus(context, distance, step - rest), count)) return true;
  *count = mf_divide_down(distance, step) + 1;
  return mf_check_concrete(call, distance);
}

/* A range of symbolic length may turn out empty, with its end just before its start. */
static bool resolve_symbolic(mf_call *call, const mf_selector *selector, int64_t step, int64_t size,
                             mf_axis_map *map, int64_t *count) {
  mf_context *context = call->b.context;
  mf_selector_kind kind = selector->kind;
  int64_t written[] = {kind == MF_SELECT_ALL ? (step > 0 ? call->origin : -1) : selector->from,
                       kind == MF_SELECT_POINT   ? selector->from
                       : kind == MF_SELECT_RANGE ? selector->to
                       : step > 0                ? -1
                                                 : call->origin};
  int low = step < 0;
  int high = step > 0;
  int64_t ends[] = {mf_index_from_zero(call, written[0], size), mf_index_from_zero(call, written[1], size)};
  if (!count_steps(call, mf_size_minus(context, ends[high], ends[low]), mf_magnitude(step), count) ||
      !mf_check_margin(call, ends[low], mf_refuse_position, written[low], size) ||
      !mf_check_margin(call, mf_size_minus(context, size, mf_size_plus(context, ends[high], 1)),
                       mf_refuse_position, written[high], size) ||
      (mf_is_symbolic(*count) && !mf_check_margin(call, *count, mf_refuse_position, written[1], size)))
    return false;
  *count = mf_larger(*count, 0);
  *map = (mf_axis_map){*count > 0 ? ends[0] : 0, *count > 1 ? step : 1, MF_NO_AXIS, MF_EDGE_NONE};
  return true;
}

static bool resolve(mf_call *call, const mf_selector *selector, int64_t size, mf_axis_map *map,
                    int64_t *count) {
  mf_selector_kind kind = selector->kind;
  if ((unsigned)kind > MF_SELECT_ALL)
    return mf_fail_integer(call->b.error, "kind", kind, "a kind of selector");
  int64_t step = kind == MF_SELECT_POINT ? 1 : selector->step;
  if (step == 0) return mf_fail_integer(call->b.error, "step", 0, "other than 0");
  if (!mf_check_concrete(call, step)) return false;
  step = mf_larger(-mf_size_bound(size) - 1, mf_smaller(step, mf_size_bound(size) + 1));
  if (call->b.context->symbols &&
      (mf_is_symbolic(size) || mf_is_symbolic(selector->from) || mf_is_symbolic(selector->to)))
    return resolve_symbolic(call, selector, step, size, map, count);
  int64_t from = step > 0 ? 0 : size - 1, to = step > 0 ? size - 1 : 0;
  if (kind != MF_SELECT_ALL && !mf_check_index(call, selector->from, size, &from)) return false;
  if (kind == MF_SELECT_RANGE && !mf_check_index(call, selector->to, size, &to)) return false;
  if (kind == MF_SELECT_POINT) to = from;
  int64_t distance = step > 0 ? to - from : from - to;
  *count = distance < 0 ? 0 : distance / mf_larger(mf_magnitude(step), 1) + 1;
  *map = (mf_axis_map){*count > 0 ? from : 0, *count > 1 ? step : 1, MF_NO_AXIS, MF_EDGE_NONE};
  return true;
}

bool mf_select(mf_call *call, const mf_node *x, const mf_selector *selectors, int count, mf_view *view) {
  static const mf_selector all = {MF_SELECT_ALL, 0, 0, 1};
  if (!mf_check_min_rank(call, "x", x->ndim, count) || !mf_check_list(call, selectors, count, "selectors"))
    return false;
  view->ndim = 0;
  for (int d = 0; d < x->ndim; d++) {
    const mf_selector *selector = d < count ? &selectors[d] : &all;
    if (!resolve(call, selector, x->shape[d], &view->maps[d], &view->shape[view->ndim])) return false;
    if (selector->kind != MF_SELECT_POINT) view->maps[d].axis = view->ndim++;
  }
  return true;
}

mf_tensor *mf_root_of(mf_tensor *x) {
  while (x->parent) x = x->parent;
  return x;
}

void mf_view_from_root(mf_tensor *x, mf_view *view) {
  if (x->parent) mf_view_compose(x->context, view, x->place.maps, x->root_ndim);
}

/* Ancestors between the root and x matter only while someone can see them, so that `x = x[...]` in a loop
 * does not keep every step alive. */
static void skip_released_ancestors(mf_tensor *x) {
  while (x->parent && x->parent->parent && x->parent->is_released) {
    mf_tensor *skipped = x->parent;
    x->parent = skipped->parent;
    x->parent->references++;
    mf_tensor_drop(skipped);
  }
}

mf_tensor *mf_index(mf_tensor *x, const mf_selector *selectors, int count, mf_error *error) {
  mf_call call;
  mf_view view;
  mf_node *node = mf_call_on(&call, "index", x, error);
  bool valid = node && mf_select(&call, node, selectors, count, &view);
  mf_tensor *part = mf_call_tensor(&call, valid ? mf_build_view(&call.b, node, &view) : NULL);
  if (!part || !valid || !x->node) return part;
  skip_released_ancestors(x);
  mf_view_from_root(x, &view);
  part->place = view;
  part->root_ndim = x->parent ? x->root_ndim : x->node->ndim;
  part->parent = x;
  x->references++;
  return part;
}

static mf_node *slice(mf_call *call, mf_node *x, int64_t given_axis, const mf_selector *selector) {
  mf_selector selectors[MF_MAX_RANK];
  mf_view view;
  int axis;
  if (!mf_check_present(call, selector, "selector") || !mf_check_axis(call, given_axis, x->ndim, &axis))
    return NULL;
  for (int d = 0; d <= axis; d++)
    selectors[d] = d == axis ? *selector : (mf_selector){MF_SELECT_ALL, 0, 0, 1};
  return mf_select(call, x, selectors, axis + 1, &view) ? mf_build_view(&call->b, x, &view) : NULL;
}

mf_tensor *mf_slice(const mf_tensor *x, int64_t axis, const mf_selector *selector, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_on(&call, "slice", x, error);
  return mf_call_tensor(&call, node ? slice(&call, node, axis, selector) : NULL);
}
