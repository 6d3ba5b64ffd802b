/* Einstein summation, as movement, sums and products of two factors at a time. */
#include <math.h>

#include "core/size.h"
#include "ops/elementwise.h"
#include "ops/formula.h"
#include "ops/product.h"
#include "ops/reduce.h"
#include "ops/subscripts.h"

typedef uint64_t label_set;

/* Its labels differ, and none of its axes has size 1: a factor is constant along a label that it lacks. */
typedef struct factor {
  mf_node *node;
  mf_labels labels;
} factor;

typedef struct summation {
  mf_call call;
  mf_subscripts subscripts;
  factor factors[MF_MAX_EINSUM_OPERANDS];
  int count;
} summation;

static label_set set_of(const mf_labels *labels) {
  label_set set = 0;
  for (int d = 0; d < labels->count; d++) set |= UINT64_C(1) << labels->at[d];
  return set;
}

/* Adds, in their order, those of `labels` that are in the set. Gives the product of their sizes. */
static int64_t append(const summation *s, mf_labels *list, const mf_labels *labels, label_set set) {
  int64_t size = 1;
  for (int d = 0; d < labels->count; d++) {
    if (!(set >> labels->at[d] & 1)) continue;
    list->at[list->count++] = labels->at[d];
    size = mf_size_times(s->call.b.context, size, s->subscripts.sizes[labels->at[d]]);
  }
  return size;
}

static int axis_of(const mf_labels *labels, int label) {
  int d = 0;
  while (d < labels->count && labels->at[d] != label) d++;
  return d;
}

static void shape_of(const summation *s, const mf_labels *labels, int64_t *shape) {
  for (int d = 0; d < labels->count; d++) shape[d] = s->subscripts.sizes[labels->at[d]];
}

/* The factor with one axis for each of `labels`, which include its own. */
static mf_node *arranged(summation *s, const factor *f, const mf_labels *labels) {
  mf_view view = {.ndim = labels->count};
  shape_of(s, labels, view.shape);
  for (int d = 0; d < f->labels.count; d++)
    view.maps[d] = (mf_axis_map){0, 1, axis_of(labels, f->labels.at[d]), MF_EDGE_NONE};
  return mf_build_view(&s->call.b, f->node, &view);
}

/* Replaces two axes that have one label with their diagonal, which becomes the last axis. */
static bool take_diagonal(summation *s, factor *f, int first, int second) {
  mf_builder *b = &s->call.b;
  int order[MF_MAX_RANK], ndim = 0;
  int64_t size = f->node->shape[first], shape[MF_MAX_RANK];
  if (!mf_check_concrete(&s->call, size)) return false;
  const mf_labels labels = f->labels;
  for (int d = 0; d < labels.count; d++)
    if (d != first && d != second) order[ndim++] = d;
  order[ndim++] = first;
  order[ndim] = second;
  f->labels.count = ndim;
  for (int d = 0; d < ndim; d++) f->labels.at[d] = labels.at[order[d]];
  shape_of(s, &f->labels, shape);
  shape[ndim - 1] = size * size;
  mf_node *squares = mf_build_reshape(b, mf_build_permute(b, f->node, order), ndim, shape);
  f->node = mf_build_slice(b, squares, ndim - 1, 0, size, size + 1);
  return f->node != NULL;
}

static bool make_factor(summation *s, mf_node *x, const mf_labels *labels, factor *f) {
  if (!x) return false;
  unsigned units = 0;
  f->labels.count = 0;
  for (int d = 0; d < x->ndim; d++) {
    if (x->shape[d] == 1)
      units |= 1U << d;
    else
      f->labels.at[f->labels.count++] = labels->at[d];
  }
  f->node = mf_build_squeeze(&s->call.b, x, units);
  for (int d = 0; f->node && d < f->labels.count; d++) {
    int first = axis_of(&f->labels, f->labels.at[d]);
    if (first == d) continue;
    if (!take_diagonal(s, f, first, d)) return false;
    d = 0;
  }
  return f->node != NULL;
}

/* Sums over the labels that are not kept, in the working dtype, and then converts to `dtype`. */
static bool sum_out(summation *s, factor *f, label_set kept, mf_dtype dtype) {
  mf_builder *b = &s->call.b;
  unsigned axes = 0;
  mf_labels left = {0};
  for (int d = 0; d < f->labels.count; d++)
    if (!(kept >> f->labels.at[d] & 1)) axes |= 1U << d;
  append(s, &left, &f->labels, kept);
  if (axes)
    f->node =
        mf_build_squeeze(b, mf_sum_node(b, mf_build_cast(b, f->node, mf_working_dtype(dtype)), axes), axes);
  *f = (factor){mf_build_cast(b, f->node, dtype), left};
  return f->node != NULL;
}

/* The labels of the result, and of all factors but two. */
static label_set needed_beside(const summation *s, int first, int second) {
  label_set set = set_of(&s->subscripts.result);
  for (int i = 0; i < s->count; i++)
    if (i != first && i != second) set |= set_of(&s->factors[i].labels);
  return set;
}

/* Where nothing is summed, or no label is one factor's alone,
 * this fuses and a matrix product would not pay. */
static bool multiply_elementwise(summation *s, factor *left, const factor *right, label_set kept) {
  mf_builder *b = &s->call.b;
  mf_dtype dtype = left->node->dtype, working = mf_working_dtype(dtype);
  mf_labels all = left->labels;
  append(s, &all, &right->labels, ~set_of(&all));
  mf_node *product = mf_product(b, mf_build_cast(b, arranged(s, left, &all), working),
                                mf_build_cast(b, arranged(s, right, &all), working));
  *left = (factor){product, all};
  return sum_out(s, left, kept, dtype);
}

static bool multiply_as_matrices(summation *s, factor *left, const factor *right, label_set kept) {
  mf_builder *b = &s->call.b;
  label_set shared = set_of(&left->labels) & set_of(&right->labels);
  mf_labels rows = {0};
  int64_t batch = append(s, &rows, &left->labels, shared & kept), shape[MF_MAX_RANK];
  mf_labels columns = rows;
  int64_t m = append(s, &rows, &left->labels, ~shared);
  mf_labels result = rows;
  int64_t k = append(s, &rows, &left->labels, shared & ~kept);
  append(s, &columns, &left->labels, shared & ~kept);
  int64_t n = append(s, &columns, &right->labels, ~shared);
  append(s, &result, &right->labels, ~shared);
  shape_of(s, &result, shape);
  mf_node *product =
      mf_multiply_matrices(b, mf_build_reshape(b, arranged(s, left, &rows), 3, (int64_t[]){batch, m, k}),
                           mf_build_reshape(b, arranged(s, right, &columns), 3, (int64_t[]){batch, k, n}));
  *left = (factor){mf_build_reshape(b, product, result.count, shape), result};
  return left->node != NULL;
}

static double elements_in(const summation *s, label_set set) {
  double elements = 1;
  for (; set; set &= set - 1)
    elements *= (double)mf_size_high(s->call.b.context, s->subscripts.sizes[__builtin_ctzll(set)]);
  return elements;
}

/* A candidate for the next product. Its costs are compared in order. */
typedef struct pairing {
  int first, second;
  label_set kept;
  double costs[4];
} pairing;

/* Greedy: outer products come last, and before those the pair that frees the most memory for the
 * least work. */
static pairing pairing_of(const summation *s, int first, int second) {
  label_set left = set_of(&s->factors[first].labels), right = set_of(&s->factors[second].labels);
  label_set kept = (left | right) & needed_beside(s, first, second);
  double growth = elements_in(s, kept) - elements_in(s, left) - elements_in(s, right);
  return (pairing){
      first,
      second,
      kept,
      {__builtin_popcountll(kept) > MF_MAX_RANK, !(left & right), growth, elements_in(s, left | right)}};
}

static bool is_cheaper(const pairing *a, const pairing *b) {
  for (size_t i = 0; i < sizeof a->costs / sizeof *a->costs; i++)
    if (a->costs[i] != b->costs[i]) return a->costs[i] < b->costs[i];
  return false;
}

static bool multiply_best_pair(summation *s) {
  pairing best = {.costs = {INFINITY}};
  for (int second = 1; second < s->count; second++)
    for (int first = 0; first < second; first++) {
      pairing candidate = pairing_of(s, first, second);
      if (is_cheaper(&candidate, &best)) best = candidate;
    }
  if (!mf_check_rank_limit(&s->call, __builtin_popcountll(best.kept))) return false;
  factor *left = &s->factors[best.first];
  const factor right = s->factors[best.second];
  s->factors[best.second] = s->factors[--s->count];
  label_set own = set_of(&left->labels), other = set_of(&right.labels);
  bool fuses = own == other || (own | other) == best.kept;
  return (fuses ? multiply_elementwise : multiply_as_matrices)(s, left, &right, best.kept);
}

static mf_node *einsum(summation *s, const mf_tensor *const *operands) {
  mf_dtype dtype = mf_common_dtype(operands, s->count);
  for (int i = 0; i < s->count; i++)
    if (!make_factor(s, mf_operand_as(&s->call, operands[i], dtype, "operand"), &s->subscripts.operands[i],
                     &s->factors[i]))
      return NULL;
  for (int i = 0; i < s->count; i++)
    if (!sum_out(s, &s->factors[i], needed_beside(s, i, i), dtype)) return NULL;
  while (s->count > 1)
    if (!multiply_best_pair(s)) return NULL;
  return arranged(s, &s->factors[0], &s->subscripts.result);
}

mf_tensor *mf_einsum(const char *spec, const mf_tensor *const *operands, int64_t count, mf_error *error) {
  summation s;
  bool valid = mf_call_with(&s.call, "einsum", operands, count, error) &&
               mf_read_subscripts(&s.call, spec, operands, count, &s.subscripts);
  s.count = valid ? (int)count : 0;
  return mf_call_tensor(&s.call, valid ? einsum(&s, operands) : NULL);
}
