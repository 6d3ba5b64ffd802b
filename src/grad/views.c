/* The gradient of a view: each element of the input gets the sum over the places that read it. */
#include "core/integers.h"
#include "core/size.h"
#include "grad/rules.h"
#include "ops/formula.h"

/* More repeats of a wrapped or reflected axis than this are summed by a reduction, not one by one. */
enum { FEW_PERIODS = 3 };

static mf_node *summed(mf_builder *b, mf_node *g, unsigned axes) {
  return g ? mf_build_reduce(b, MF_P_ADD, mf_build_cast(b, g, mf_working_dtype(g->dtype)), axes) : NULL;
}

static mf_node *reversed(mf_builder *b, mf_node *g, int axis) {
  return g ? mf_build_slice(b, g, axis, mf_size_minus(b->context, g->shape[axis], 1), g->shape[axis], -1)
           : NULL;
}

/* g among zeros, on an axis that has grown to `size`. */
static mf_node *placed(mf_builder *b, mf_node *g, int axis, int64_t start, int64_t step, int64_t size) {
  if (!g) return NULL;
  mf_view whole;
  mf_view_identity(&whole, g);
  whole.shape[axis] = size;
  whole.maps[axis].start = start;
  whole.maps[axis].step = step;
  return mf_build_update(b, mf_build_constant(b, mf_element_of(0), g->dtype, g->ndim, whole.shape), g,
                         whole.maps);
}

/* Sums over the axes that the view repeats along, and gives the rest the input's order. */
static mf_node *on_input_axes(mf_builder *b, const mf_node *node, mf_node *g) {
  mf_view view = {.ndim = node->inputs[0]->ndim};
  unsigned repeated = 0;
  for (int axis = 0; axis < node->ndim; axis++) {
    view.maps[axis] = (mf_axis_map){0, 0, MF_NO_AXIS, MF_EDGE_NONE};
    repeated |= (unsigned)(node->shape[axis] != 1) << axis;
  }
  for (int d = 0; d < view.ndim; d++) {
    int axis = node->maps[d].axis;
    view.shape[d] = axis == MF_NO_AXIS ? 1 : node->shape[axis];
    if (axis == MF_NO_AXIS) continue;
    view.maps[axis] = (mf_axis_map){0, 1, d, MF_EDGE_NONE};
    repeated &= ~(1U << axis);
  }
  g = mf_build_view(b, repeated ? summed(b, g, repeated) : g, &view);
  for (int d = 0; d < view.ndim; d++) { /* two axes that move together are a diagonal */
    int axis = node->maps[d].axis;
    if (axis == MF_NO_AXIS || view.maps[axis].axis == d) continue;
    mf_dtype counter = counter_dtype(mf_size_high(b->context, view.shape[d]));
    mf_node *is_read = combine(b, MF_P_EQ, positions(b, counter, d, view.ndim, view.shape),
                               positions(b, counter, view.maps[axis].axis, view.ndim, view.shape));
    g = choose(b, is_read, g, number(b, g, 0));
  }
  return g;
}

/* Adds up the positions that are a whole number of periods apart. */
static mf_node *one_period(mf_builder *b, mf_node *g, int axis, int64_t period) {
  mf_view result;
  mf_view_identity(&result, g);
  result.shape[axis] = period;
  const int64_t stacked[] = {mf_size_product(b->context, g->shape, axis),
                             mf_divide_up(g->shape[axis], period), period,
                             mf_size_product(b->context, g->shape + axis + 1, g->ndim - axis - 1)};
  mf_node *periods = mf_build_reshape(b, placed(b, g, axis, 0, 1, stacked[1] * period), 4, stacked);
  return mf_build_reshape(b, summed(b, periods, 1U << 1), result.ndim, result.shape);
}

/* Positions that read the input in one direction, or all at one element. */
typedef struct run {
  int64_t first, count, direction;
} run;

static run run_from(int64_t position, int64_t most, mf_edge edge, int64_t size, int64_t period) {
  if (edge == MF_EDGE_CLAMP && position < 0) return (run){0, mf_smaller(-position, most), 0};
  if (edge == MF_EDGE_CLAMP && position >= size) return (run){size - 1, most, 0};
  int64_t phase = mf_modulo(position, period);
  if (phase < size) return (run){phase, mf_smaller(size - phase, most), 1};
  return (run){period - phase, mf_smaller(period - phase, most), -1};
}

/* Brings an axis of g, which lies from `start` on and passes the input's ends, within `size`. */
static mf_node *folded(mf_builder *b, mf_node *g, int axis, int64_t start, mf_edge edge, int64_t size) {
  int64_t period = edge == MF_EDGE_REFLECT ? 2 * (size - 1) : size;
  g = g ? mf_build_cast(b, g, mf_working_dtype(g->dtype)) : NULL;
  if (g && edge != MF_EDGE_CLAMP && g->shape[axis] > FEW_PERIODS * period) g = one_period(b, g, axis, period);
  mf_node *sum = NULL;
  for (int64_t done = 0; g && done < g->shape[axis];) {
    run r = run_from(start + done, g->shape[axis] - done, edge, size, period);
    mf_node *part = mf_build_slice(b, g, axis, done, r.count, 1);
    if (r.direction == 0) part = summed(b, part, 1U << axis);
    if (r.direction < 0) part = reversed(b, part, axis);
    part = placed(b, part, axis, r.direction < 0 ? r.first - r.count + 1 : r.first, 1, size);
    sum = done ? plus(b, sum, part) : part;
    done += r.count;
  }
  return sum;
}

/* The same where the runs depend on a variable: the view of a count says where each position was read. */
static mf_node *scattered(mf_builder *b, mf_node *g, int axis, mf_axis_map map, int64_t size) {
  mf_view reads, whole;
  mf_view_identity(&reads, g);
  mf_view_identity(&whole, g);
  reads.maps[0] = (mf_axis_map){map.start, map.step, axis, map.edge};
  whole.shape[axis] = size;
  mf_node *indices = mf_build_view(b, mf_build_iota(b, MF_I64, size), &reads);
  mf_dtype dtype = mf_working_dtype(g->dtype);
  mf_node *zeros = mf_build_constant(b, mf_element_of(0), dtype, whole.ndim, whole.shape);
  return mf_build_scatter(b, MF_P_ADD, zeros, indices, mf_build_cast(b, g, dtype), axis);
}

/* `map` has a positive step. */
static mf_node *within_edges(mf_builder *b, mf_node *g, int axis, mf_axis_map map, int64_t size) {
  int64_t count = g->shape[axis];
  if (map.edge == MF_EDGE_WRAP && map.step == 1 && count == size) { /* a roll, which another undoes */
    mf_view view;
    mf_view_identity(&view, g);
    view.maps[axis].start = mf_size_minus(b->context, size, map.start);
    view.maps[axis].edge = MF_EDGE_WRAP;
    return mf_build_view(b, g, &view);
  }
  if (mf_has_symbols((int64_t[]){size, count, map.start}, 3)) return scattered(b, g, axis, map, size);
  return folded(b, placed(b, g, axis, 0, map.step, (count - 1) * map.step + 1), axis, map.start, map.edge,
                size);
}

mf_node *mf_view_gradient(mf_builder *b, const mf_node *node, mf_node *g, mf_axis_map *region) {
  mf_context *context = b->context;
  const mf_node *x = node->inputs[0];
  g = on_input_axes(b, node, g);
  for (int d = 0; g && d < x->ndim; d++) {
    mf_axis_map map = node->maps[d];
    if (map.step < 0) {
      int64_t span = mf_size_times(context, -map.step, mf_size_minus(context, g->shape[d], 1));
      map.start = mf_size_minus(context, map.start, span);
      g = reversed(b, g, d);
    }
    map.step = mf_larger(mf_magnitude(map.step), 1);
    bool has_edge = map.edge != MF_EDGE_NONE;
    if (g && has_edge) g = within_edges(b, g, d, map, x->shape[d]);
    region[d] = (mf_axis_map){has_edge ? 0 : map.start, has_edge ? 1 : map.step, d, MF_EDGE_NONE};
  }
  return g;
}
