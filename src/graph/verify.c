/* The graph verifier: what the ops layer promises of each kind of node, and the scheduler relies on. */
#include "core/error.h"
#include "core/shape.h"
#include "graph/walk.h"

static bool same_shape(const mf_node *a, const mf_node *b) {
  return mf_same_shape(a->ndim, a->shape, b->ndim, b->shape);
}

static bool is_elementwise(const mf_node *node, int arity) {
  bool valid = node->input_count == arity;
  for (int i = 0; valid && i < arity; i++) valid = same_shape(node, node->inputs[i]);
  return valid;
}

static bool is_valid_compute(const mf_node *node) {
  if (node->op == MF_P_NONE || node->op >= MF_PRIMITIVE_COUNT) return false;
  const mf_primitive_row *row = &mf_primitives[node->op];
  if (!is_elementwise(node, row->arity)) return false;
  bool chooses = node->op == MF_P_CHOOSE;
  mf_dtype dtype = node->inputs[row->arity - 1]->dtype;
  for (int i = 0; i < row->arity; i++)
    if (node->inputs[i]->dtype != (chooses && i == 0 ? MF_BOOL : dtype)) return false;
  return (chooses || mf_primitive_accepts(node->op, dtype)) &&
         node->dtype == (row->rule & MF_GIVES_BOOL ? MF_BOOL : dtype);
}

/* Whether `maps` takes every position of `from` to a position of `to`. */
static bool stays_inside(const mf_axis_map *maps, const mf_node *from, const mf_node *to) {
  for (int d = 0; d < to->ndim; d++) {
    const mf_axis_map *map = &maps[d];
    if (map->axis < MF_NO_AXIS || map->axis >= from->ndim) return false;
    if (from->trace || to->trace) continue; /* a trace checks symbolic positions at each call */
    int64_t last = map->start + (map->axis == MF_NO_AXIS ? 0 : map->step * (from->shape[map->axis] - 1));
    if (map->edge == MF_EDGE_NONE &&
        (map->start < 0 || map->start >= to->shape[d] || last < 0 || last >= to->shape[d]))
      return false;
  }
  return from->dtype == to->dtype;
}

static bool is_valid_reduce(const mf_node *node) {
  const mf_node *x = node->inputs[0];
  bool valid = node->axes && x->ndim == node->ndim && x->dtype == node->dtype && !mf_is_half(x->dtype) &&
               mf_primitive_accepts(node->op, x->dtype);
  for (int d = 0; valid && d < node->ndim; d++)
    valid = node->shape[d] == (node->axes >> d & 1 ? 1 : x->shape[d]);
  return valid;
}

static bool indexes_into(const mf_node *indices, const mf_node *x, int axis) {
  bool valid = mf_is_integer(indices->dtype) && indices->ndim == x->ndim && axis < x->ndim;
  for (int d = 0; valid && d < x->ndim; d++)
    valid = d == axis || indices->trace || x->trace || indices->shape[d] <= x->shape[d];
  return valid;
}

static bool is_valid_matmul(const mf_node *node) {
  const mf_node *a = node->inputs[0], *b = node->inputs[1];
  return node->ndim == 3 && a->ndim == 3 && b->ndim == 3 && a->dtype == node->dtype &&
         b->dtype == node->dtype && a->shape[0] == node->shape[0] && b->shape[0] == node->shape[0] &&
         a->shape[1] == node->shape[1] && a->shape[2] == b->shape[1] && b->shape[2] == node->shape[2];
}

static bool is_valid_fft(const mf_node *node) {
  const mf_node *x = node->inputs[0];
  if (node->axes < 1 || node->axes > MF_MAX_FFT_RANK || node->axes > node->ndim || x->ndim != node->ndim)
    return false;
  if (node->op == MF_FFT || node->op == MF_IFFT) return same_shape(node, x) && node->dtype == x->dtype;
  const mf_node *real = node->op == MF_RFFT ? x : node, *spectrum = node->op == MF_RFFT ? node : x;
  int64_t length = real->shape[node->ndim - 1];
  return mf_real_dtype(spectrum->dtype) == real->dtype &&
         spectrum->numel == real->numel / length * (length / 2 + 1);
}

static bool is_valid(const mf_node *node) {
  mf_node *const *in = node->inputs;
  int count = node->input_count;
  switch (node->kind) {
  case MF_NODE_STORED:
    return count == 0 && (node->block ? node->block->capacity >= mf_node_bytes(node) : node->trace);
  case MF_NODE_CONSTANT:
  case MF_NODE_UNWRITTEN: return count == 0;
  case MF_NODE_IOTA: return count == 0 && node->ndim == 1 && mf_is_integer(node->dtype);
  case MF_NODE_COMPUTE: return is_valid_compute(node);
  case MF_NODE_CAST:
    return is_elementwise(node, 1) && !mf_is_complex(node->dtype) && !mf_is_complex(in[0]->dtype);
  case MF_NODE_COMPLEX:
    return is_elementwise(node, 2) && in[0]->dtype == mf_real_dtype(node->dtype) &&
           in[1]->dtype == in[0]->dtype;
  case MF_NODE_PART: return is_elementwise(node, 1) && in[0]->dtype == mf_complex_dtype(node->dtype);
  case MF_NODE_VIEW: return count == 1 && stays_inside(node->maps, node, in[0]);
  case MF_NODE_RESHAPE:
    return count == 1 && (node->trace || in[0]->numel == node->numel) && in[0]->dtype == node->dtype;
  case MF_NODE_REDUCE: return count == 1 && is_valid_reduce(node);
  case MF_NODE_GATHER:
    return count == 2 && same_shape(node, in[1]) && in[0]->dtype == node->dtype &&
           indexes_into(in[1], in[0], node->axes);
  case MF_NODE_UPDATE:
    return count == 2 && same_shape(node, in[0]) && in[0]->dtype == node->dtype &&
           in[1]->ndim == node->ndim && stays_inside(node->maps, in[1], node);
  case MF_NODE_SCATTER:
    return count == 3 && same_shape(node, in[0]) && same_shape(in[1], in[2]) && in[0]->dtype == node->dtype &&
           in[2]->dtype == node->dtype && indexes_into(in[1], node, node->axes);
  case MF_NODE_MATMUL: return count == 2 && is_valid_matmul(node);
  case MF_NODE_FFT: return count == 1 && is_valid_fft(node);
  case MF_NODE_ROUTINE: return count > 0 && node->op < MF_ROUTINE_COUNT;
  default: return false;
  }
}

bool mf_walk_verify(const mf_walk *walk, mf_error *error) {
  for (size_t i = 0; i < walk->visits.count; i++) {
    const mf_node *node = walk->visits.items[i].node;
    if (node->numel <= 0 || !is_valid(node)) return mf_fail_internal(error, "graph", "a node is malformed");
  }
  return true;
}
