#include "graph/builder.h"

#include <string.h>

#include "core/error.h"
#include "core/integers.h"
#include "core/symbols.h"

/* Far above any memory, and low enough that index arithmetic on a lazy tensor cannot overflow. */
static const int64_t MAX_BYTES = INT64_C(1) << 58;

void mf_builder_finish(mf_builder *b) {
  for (mf_node *node = b->temporaries, *next; node; node = next) {
    next = node->next;
    if (node->references > 1)
      node->references--;
    else
      mf_node_release(b->context, node);
  }
  b->temporaries = NULL;
}

/* An integer that only looks symbolic is merely huge. */
static int64_t bound_of(const mf_builder *b, int64_t size) {
  return mf_is_symbolic(size) && mf_symbols_find(b->context->symbols, size) ? mf_size_bound(size) : size;
}

/* Empty axes count as 1 against the limit, so that strides are safe to compute for any shape. */
static bool count_elements(mf_builder *b, mf_dtype dtype, int ndim, const int64_t *shape, int64_t *numel) {
  int64_t element_bytes = (int64_t)mf_dtype_size(dtype), bytes = element_bytes;
  bool overflows = false;
  for (int d = 0; d < ndim; d++)
    overflows |= __builtin_mul_overflow(bytes, mf_larger(bound_of(b, shape[d]), 1), &bytes);
  if (overflows || bytes > MAX_BYTES) {
    double elements = 1;
    for (int d = 0; d < ndim; d++) elements *= (double)mf_larger(bound_of(b, shape[d]), 1);
    return MF_FAIL(b->error, MF_ALLOCATION_OVERFLOW, "shape {} is too large: {} elements of {} bytes",
                   MF_SHAPE(NULL, ndim, shape), MF_NUMBER("elements", elements),
                   MF_INT("element_bytes", element_bytes));
  }
  *numel = 1;
  for (int d = 0; d < ndim; d++) *numel *= mf_size_bound(shape[d]);
  return true;
}

/* What a view reuses is the data beneath it. */
static void note_consumer(mf_node *input) {
  while (mf_node_only_moves(input)) input = input->inputs[0];
  if (input->runs > 0) input->reused = true;
}

/* A recycled node died at some collection, and has left the nearest caches since. */
static void prefetch_node(const mf_node *node) {
  if (!node) return;
  __builtin_prefetch(node, 1);
  __builtin_prefetch(&node->block, 1);
  __builtin_prefetch(&node->inputs[1], 1);
  __builtin_prefetch(node->shape, 1);
  __builtin_prefetch(node->words, 1);
}

static inline mf_node *build_counted(mf_builder *b, mf_node_kind kind, mf_dtype dtype, int ndim,
                                     const int64_t *shape, int64_t numel, int input_count,
                                     mf_node *const *inputs) {
  mf_node *node = mf_recycler_take(&b->context->nodes, sizeof *node);
  if (!node) {
    mf_fail_host_memory(b->error, sizeof *node);
    return NULL;
  }
  prefetch_node(b->context->nodes.first);
  b->context->stats.graph_bytes += (int64_t)sizeof *node;
  node->kind = numel ? kind : MF_NODE_STORED;
  node->input_count = numel ? (uint8_t)input_count : 0;
  node->op = node->axes = node->runs = 0;
  node->ndim = (uint8_t)ndim;
  node->reused = node->is_donor = node->is_undo = node->is_volatile = false;
  node->undo_bytes = 0;
  node->former.input_count = 0;
  node->lineage = 0;
  node->trace = b->context->symbols && mf_has_symbols(shape, ndim) ? b->context->traces : 0;
  node->dtype = dtype;
  node->visit = -1;
  node->references = 1;
  node->handles = 0;
  node->numel = numel;
  node->pending_nodes = node->input_count > 0;
  node->held_bytes = 0;
  node->block = NULL;
  for (int d = 0; d < ndim; d++) node->shape[d] = shape[d];
  for (int i = 0; i < node->input_count; i++) {
    mf_node *input = node->inputs[i] = mf_node_retain(inputs[i]);
    if (i > 0 && input == inputs[i - 1]) continue;
    note_consumer(input);
    node->is_volatile |= input->is_volatile;
    if (input->trace) node->trace = input->trace;
    if (input->lineage > node->lineage && dtype >= MF_F16) node->lineage = input->lineage;
    node->pending_nodes = mf_smaller(node->pending_nodes + input->pending_nodes, INT32_MAX);
    node->held_bytes = mf_smaller(node->held_bytes + input->held_bytes, MAX_BYTES);
  }
  node->next = b->temporaries;
  b->temporaries = node;
  return node;
}

mf_node *mf_build(mf_builder *b, mf_node_kind kind, mf_dtype dtype, int ndim, const int64_t *shape,
                  int input_count, mf_node *const *inputs) {
  int64_t numel;
  return count_elements(b, dtype, ndim, shape, &numel)
             ? build_counted(b, kind, dtype, ndim, shape, numel, input_count, inputs)
             : NULL;
}

static mf_node *with_op(mf_node *node, int op, unsigned axes) {
  if (!node) return NULL;
  node->op = (uint8_t)op;
  node->axes = (uint8_t)axes;
  return node;
}

mf_node *mf_build_stored(mf_builder *b, mf_dtype dtype, int ndim, const int64_t *shape) {
  mf_node *node = mf_build(b, MF_NODE_STORED, dtype, ndim, shape, 0, NULL);
  if (!node || node->numel == 0) return node;
  mf_block *block = mf_block_acquire(b->context, mf_node_bytes(node), b->error);
  if (!block) return NULL;
  mf_node_store(b->context, node, block);
  return node;
}

mf_node *mf_build_constant(mf_builder *b, mf_element value, mf_dtype dtype, int ndim, const int64_t *shape) {
  mf_node *node = mf_build(b, MF_NODE_CONSTANT, dtype, ndim, shape, 0, NULL);
  if (node) mf_element_words(&value, dtype, node->words);
  return node;
}

mf_node *mf_build_arriving(mf_builder *b, mf_source source, int64_t which, mf_dtype dtype, int ndim,
                           const int64_t *shape) {
  mf_node *node = with_op(mf_build(b, MF_NODE_CONSTANT, dtype, ndim, shape, 0, NULL), source, 0);
  if (!node) return NULL;
  node->words[0] = (uint64_t)which;
  node->trace = b->context->traces;
  return node;
}

mf_node *mf_build_size(mf_builder *b, int64_t size, const mf_node *like) {
  if (like && mf_is_symbolic(size))
    return mf_build_cast(b, mf_build_arriving(b, MF_FROM_SIZE, size, MF_I64, like->ndim, like->shape),
                         like->dtype);
  return like ? mf_build_constant(b, mf_element_of_integer(size), like->dtype, like->ndim, like->shape)
              : NULL;
}

mf_node *mf_build_iota(mf_builder *b, mf_dtype dtype, int64_t length) {
  /* Vector units convert 32-bit integers to floats, but not all of them convert 64-bit ones. */
  mf_dtype counter = mf_is_integer(dtype) ? dtype : mf_size_bound(length) <= INT32_MAX ? MF_I32 : MF_I64;
  return mf_build_cast(b, mf_build(b, MF_NODE_IOTA, counter, 1, &length, 0, NULL), dtype);
}

mf_node *mf_build_compute(mf_builder *b, mf_primitive op, mf_node *x, mf_node *y, mf_node *z) {
  const mf_primitive_row *row = &mf_primitives[op];
  if (!x || (row->arity > 1 && !y) || (row->arity > 2 && !z)) return NULL;
  mf_dtype dtype = row->rule & MF_GIVES_BOOL ? MF_BOOL : row->arity > 2 ? z->dtype : x->dtype;
  /* An operand has this shape and a dtype as wide, so the result is within the limit. */
  return with_op(build_counted(b, MF_NODE_COMPUTE, dtype, x->ndim, x->shape, x->numel, row->arity,
                               (mf_node *[]){x, y, z}),
                 op, 0);
}

mf_node *mf_build_complex(mf_builder *b, mf_node *real, mf_node *imaginary) {
  if (!real || !imaginary) return NULL;
  return mf_build(b, MF_NODE_COMPLEX, mf_complex_dtype(real->dtype), real->ndim, real->shape, 2,
                  (mf_node *[]){real, imaginary});
}

mf_node *mf_build_part(mf_builder *b, mf_node *x, int part) {
  if (!x) return NULL;
  if (!mf_is_complex(x->dtype))
    return part ? mf_build_constant(b, mf_element_of(0), x->dtype, x->ndim, x->shape) : x;
  return with_op(mf_build(b, MF_NODE_PART, mf_real_dtype(x->dtype), x->ndim, x->shape, 1, &x), part, 0);
}

mf_node *mf_build_cast(mf_builder *b, mf_node *x, mf_dtype dtype) {
  if (!x || x->dtype == dtype) return x;
  if (!mf_is_complex(x->dtype) && !mf_is_complex(dtype))
    return mf_build(b, MF_NODE_CAST, dtype, x->ndim, x->shape, 1, &x);
  mf_node *real = mf_build_cast(b, mf_build_part(b, x, 0), mf_real_dtype(dtype));
  if (!mf_is_complex(dtype) && dtype != MF_BOOL) return real;
  mf_node *imaginary = mf_build_cast(b, mf_build_part(b, x, 1), mf_real_dtype(dtype));
  return dtype == MF_BOOL ? mf_build_compute(b, MF_P_OR, real, imaginary, NULL)
                          : mf_build_complex(b, real, imaginary);
}

mf_node *mf_build_reduce(mf_builder *b, mf_primitive op, mf_node *x, unsigned axes) {
  if (!x) return NULL;
  int64_t shape[MF_MAX_RANK];
  for (int d = 0; d < x->ndim; d++) {
    if (x->shape[d] == 1) axes &= ~(1U << d);
    shape[d] = axes >> d & 1 ? 1 : x->shape[d];
  }
  if (!axes) return x;
  if (x->numel == 0) return mf_build_constant(b, mf_element_of(op == MF_P_MUL), x->dtype, x->ndim, shape);
  return with_op(mf_build(b, MF_NODE_REDUCE, x->dtype, x->ndim, shape, 1, &x), op, axes);
}

mf_node *mf_build_gather(mf_builder *b, mf_node *x, mf_node *indices, int axis) {
  if (!x || !indices) return NULL;
  /* Only a trace indexes into nothing, and then it checks at each call that there is no index. */
  if (x->numel == 0) return mf_build_constant(b, mf_element_of(0), x->dtype, indices->ndim, indices->shape);
  return with_op(
      mf_build(b, MF_NODE_GATHER, x->dtype, indices->ndim, indices->shape, 2, (mf_node *[]){x, indices}), 0,
      (unsigned)axis);
}

mf_node *mf_build_scatter(mf_builder *b, mf_primitive op, mf_node *base, mf_node *indices, mf_node *values,
                          int axis) {
  if (!base || !indices || !values) return NULL;
  if (values->numel == 0 || base->numel == 0) return base;
  return with_op(mf_build(b, MF_NODE_SCATTER, base->dtype, base->ndim, base->shape, 3,
                          (mf_node *[]){base, indices, values}),
                 op, (unsigned)axis);
}

mf_node *mf_build_update(mf_builder *b, mf_node *base, mf_node *value, const mf_axis_map *region) {
  if (!base || !value) return NULL;
  if (value->numel == 0) return base;
  if (memcmp(value->shape, base->shape, base->ndim * sizeof *base->shape) == 0) return value;
  mf_node *node =
      mf_build(b, MF_NODE_UPDATE, base->dtype, base->ndim, base->shape, 2, (mf_node *[]){base, value});
  for (int d = 0; node && d < base->ndim; d++) {
    node->maps[d] = (mf_axis_map){region[d].start, value->shape[d] > 1 ? region[d].step : 1, d, MF_EDGE_NONE};
    if (mf_is_symbolic(region[d].start)) node->trace = b->context->traces;
  }
  return node;
}

mf_node *mf_build_routine(mf_builder *b, mf_routine_kind kind, const mf_request *request, mf_dtype dtype,
                          int ndim, const int64_t *shape, int input_count, mf_node *const *inputs) {
  for (int i = 0; i < input_count; i++)
    if (!inputs[i]) return NULL;
  mf_node *node = mf_build(b, MF_NODE_ROUTINE, dtype, ndim, shape, input_count, inputs);
  if (node) node->request = *request;
  return with_op(node, kind, 0);
}

mf_node *mf_build_identity(mf_builder *b, mf_node *x, int64_t lineage) {
  mf_node *node = x ? mf_build(b, MF_NODE_RESHAPE, x->dtype, x->ndim, x->shape, 1, &x) : NULL;
  if (node) node->lineage = lineage;
  return with_op(node, 1, 0);
}
