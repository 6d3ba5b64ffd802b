#include "ops/reduce.h"

#include <math.h>

#include "ops/elementwise.h"
#include "ops/formula.h"
#include "ops/trace.h"

#define NAME_OF(constant, name) #name,
static const char *const names[] = {MF_REDUCTIONS(NAME_OF)};

const char *mf_reduction_name(mf_reduction op) {
  return (unsigned)op < MF_REDUCTION_COUNT ? names[op] : NULL;
}

static int64_t length_of(const mf_builder *b, const mf_node *x, unsigned axes) {
  int64_t length = 1;
  for (int d = 0; d < x->ndim; d++)
    if (axes >> d & 1) length = mf_size_times(b->context, length, x->shape[d]);
  return length;
}

/* For reductions with no identity of their own, over axes that may be empty. */
static mf_node *reduce_or(mf_builder *b, mf_primitive op, mf_node *x, unsigned axes, double if_empty,
                          bool may_be_empty) {
  int64_t length = x ? length_of(b, x, axes) : 1;
  if (length == 0) return number(b, mf_build_reduce(b, MF_P_ADD, x, axes), if_empty);
  mf_node *extreme = mf_build_reduce(b, op, x, axes);
  return mf_size_below(b->context, 0, length) || !may_be_empty ? extreme
                                                               : with_number(b, op, extreme, if_empty);
}

mf_node *mf_sum_node(mf_builder *b, mf_node *x, unsigned axes) {
  if (!x || !mf_is_complex(x->dtype)) return mf_build_reduce(b, MF_P_ADD, x, axes);
  return mf_build_complex(b, mf_build_reduce(b, MF_P_ADD, mf_build_part(b, x, 0), axes),
                          mf_build_reduce(b, MF_P_ADD, mf_build_part(b, x, 1), axes));
}

/* The parts of a complex product do not separate, so each axis is folded in half until one element
 * is left. */
static mf_node *product(mf_call *call, mf_node *x, unsigned axes) {
  mf_builder *b = &call->b;
  if (!mf_is_complex(x->dtype)) return mf_build_reduce(b, MF_P_MUL, x, axes);
  if (!mf_check_concrete(call, length_of(b, x, axes))) return NULL;
  if (x->numel == 0) return number(b, mf_sum_node(b, x, axes), 1);
  for (int d = 0; x && d < x->ndim; d++) {
    while (x && (axes >> d & 1) && x->shape[d] > 1) {
      int64_t pairs = x->shape[d] / 2, half = x->shape[d] - pairs;
      mf_node *first = mf_build_slice(b, x, d, 0, half, 1);
      mf_view whole;
      mf_view_identity(&whole, x);
      x = mf_product(
          b, first,
          mf_build_update(b, number(b, first, 1), mf_build_slice(b, x, d, half, pairs, 1), whole.maps));
    }
  }
  return x;
}

/* By length - ddof, or by 0 if that is negative. */
static mf_node *divided(mf_builder *b, mf_node *x, int64_t length, double ddof) {
  mf_node *real = mf_build_part(b, x, 0), *divisor;
  if (!real) return NULL;
  if (!mf_is_symbolic(length))
    divisor = number(b, real, fmax((double)length - ddof, 0));
  else if (ddof == 0)
    divisor = mf_build_size(b, length, real);
  else
    divisor = with_number(b, MF_P_MAX, with_number(b, MF_P_SUB, mf_build_size(b, length, real), ddof), 0);
  return mf_is_complex(x->dtype) ? mf_complex_binary(b, MF_DIV, x, divisor) : over(b, x, divisor);
}

static mf_node *mean(mf_builder *b, mf_node *x, unsigned axes) {
  return divided(b, mf_sum_node(b, x, axes), length_of(b, x, axes), 0);
}

static mf_node *squared_magnitude(mf_builder *b, mf_node *x) {
  if (!x || !mf_is_complex(x->dtype)) return squared(b, x);
  return plus(b, squared(b, mf_build_part(b, x, 0)), squared(b, mf_build_part(b, x, 1)));
}

/* In two passes, which lose nothing to a large mean. */
static mf_node *variance(mf_builder *b, mf_node *x, unsigned axes, double ddof) {
  mf_node *centre = mf_build_broadcast(b, mean(b, x, axes), x->ndim, x->shape);
  mf_node *deviation =
      mf_is_complex(x->dtype) ? mf_complex_binary(b, MF_SUB, x, centre) : minus(b, x, centre);
  return divided(b, mf_sum_node(b, squared_magnitude(b, deviation), axes), length_of(b, x, axes), ddof);
}

/* The same value. A root's slope at zero is infinite, and no gradient passes there, as in PyTorch. */
static mf_node *under_root(mf_builder *b, mf_node *x) {
  if (!x || !mf_node_is_tracked(b->context, x)) return x;
  return choose(b, with_number(b, MF_P_EQ, x, 0), number(b, x, 0), x);
}

static mf_node *norm(mf_call *call, mf_node *x, unsigned axes, double p) {
  mf_builder *b = &call->b;
  if (p == 2) return apply(b, MF_P_SQRT, under_root(b, mf_sum_node(b, squared_magnitude(b, x), axes)));
  mf_node *sizes = mf_unary_node(call, MF_ABS, x);
  if (!sizes) return NULL;
  if (isinf(p)) return reduce_or(b, p > 0 ? MF_P_MAX : MF_P_MIN, sizes, axes, p > 0 ? 0 : INFINITY, true);
  if (p == 0) return mf_sum_node(b, mf_build_cast(b, mf_build_cast(b, sizes, MF_BOOL), sizes->dtype), axes);
  if (p == 1) return mf_sum_node(b, sizes, axes);
  mf_node *sum = mf_sum_node(b, with_number(b, MF_P_POW, under_root(b, sizes), p), axes);
  return with_number(b, MF_P_POW, under_root(b, sum), 1 / p);
}

/* The least of `order` where x has its extreme. A NaN is the extreme wherever there is one. */
static mf_node *first_extreme(mf_builder *b, mf_primitive op, mf_node *x, mf_node *order, int64_t end,
                              unsigned axes) {
  if (!x) return NULL;
  mf_node *hit =
      combine(b, MF_P_EQ, x, mf_build_broadcast(b, mf_build_reduce(b, op, x, axes), x->ndim, x->shape));
  if (mf_is_float(x->dtype)) hit = combine(b, MF_P_OR, hit, combine(b, MF_P_NE, x, x));
  return mf_build_reduce(b, MF_P_MIN, choose(b, hit, order, mf_build_size(b, end, order)), axes);
}

enum { SEARCHED_BLOCK = 1 << 12, LONG_SEARCH = 1 << 20 };

/* Reads a long vector once and not twice: only the first block that has the best extreme is searched, along
 * with the elements after the last whole block. */
static mf_node *first_extreme_by_blocks(mf_builder *b, mf_primitive op, mf_node *x, int64_t length) {
  const int64_t count = length / SEARCHED_BLOCK, searched = SEARCHED_BLOCK + length % SEARCHED_BLOCK;
  mf_node *blocks = mf_build_reshape(b, mf_build_slice(b, x, 0, 0, count * SEARCHED_BLOCK, 1), 2,
                                     (int64_t[]){count, SEARCHED_BLOCK});
  mf_node *extremes = mf_build_squeeze(b, mf_build_reduce(b, op, blocks, 2), 2);
  mf_node *best = first_extreme(b, op, extremes, mf_build_iota(b, MF_I64, count), count, 1);
  mf_node *steps = mf_build_iota(b, MF_I64, searched);
  mf_node *block = choose(b, with_number(b, MF_P_LT, steps, SEARCHED_BLOCK),
                          mf_build_broadcast(b, best, 1, &searched), integer(b, steps, count - 1));
  mf_node *places = plus(b, scaled(b, block, SEARCHED_BLOCK), steps);
  return first_extreme(b, op, mf_build_gather(b, x, places, 0), places, length, 1);
}

static mf_node *position_of_extreme(mf_call *call, mf_primitive op, mf_node *x, unsigned axes) {
  mf_builder *b = &call->b;
  int64_t length = length_of(b, x, axes), shape[MF_MAX_RANK], ones[MF_MAX_RANK];
  for (int d = 0; d < x->ndim; d++) shape[d] = axes >> d & 1 ? x->shape[d] : 1, ones[d] = 1;
  mf_node *first;
  if (x->kind == MF_NODE_STORED && !x->trace && length == x->numel && length >= LONG_SEARCH) {
    first = mf_build_reshape(b, first_extreme_by_blocks(b, op, mf_build_flat(b, x), length), x->ndim, ones);
  } else {
    mf_node *order = mf_build_reshape(b, mf_build_iota(b, counter_dtype(length), length), x->ndim, shape);
    first = first_extreme(b, op, x, mf_build_broadcast(b, order, x->ndim, x->shape), length, axes);
  }
  return with_number(b, MF_P_ADD, mf_build_cast(b, first, MF_I64), call->origin);
}

static bool refuse_empty(mf_call *call, int64_t axis, int64_t size) {
  return MF_REFUSE(call, MF_EMPTY_REDUCTION, "axis {} has {} elements to choose from", MF_INDEX("axis", axis),
                   MF_INT(NULL, size));
}

static bool check_extreme(mf_call *call, const mf_node *x, const int64_t *axes, int count) {
  if (mf_is_complex(x->dtype)) return mf_refuse_dtype(call, "x", "real", x->dtype);
  for (int i = 0; i < (count == MF_ALL_AXES ? x->ndim : count); i++) {
    int64_t axis = count == MF_ALL_AXES ? i + call->origin : axes[i];
    int d = 0;
    if (mf_check_axis(call, axis, x->ndim, &d) && x->shape[d] == 0)
      return MF_REFUSE(call, MF_EMPTY_REDUCTION, "axis {} of {} has no elements to choose from",
                       MF_INDEX("axis", axis), MF_SHAPE(NULL, x->ndim, x->shape));
    if (!mf_check_margin(call, mf_size_minus(call->b.context, x->shape[d], 1), refuse_empty, axis,
                         x->shape[d]))
      return false;
  }
  return true;
}

static bool averages(mf_reduction op) {
  return op == MF_MEAN || op == MF_VAR || op == MF_STD || op == MF_NORM;
}

static bool check_options(mf_call *call, mf_reduction op, int count, const mf_reduce_options *options) {
  mf_error *error = call->b.error;
  mf_dtype dtype = options->dtype;
  if (!mf_reduction_name(op)) return mf_fail_integer(error, "op", op, "a reduction");
  if ((op == MF_ARGMIN || op == MF_ARGMAX) && count != 1 && count != MF_ALL_AXES)
    return mf_fail_integer(error, "axis", count, "one axis, or none for all");
  if (op == MF_NORM && isnan(options->p)) return mf_fail_number(error, "p", options->p, "a number");
  if ((op == MF_VAR || op == MF_STD) && !isfinite(options->ddof))
    return mf_fail_number(error, "ddof", options->ddof, "finite");
  if (dtype == MF_DEFAULT_DTYPE) return true;
  if (options->promote)
    return MF_REFUSE(call, MF_CONFLICTING_OPTIONS, "the options {} each choose the result's dtype; give one",
                     MF_TEXT("options", "dtype, promote"));
  if (!mf_check_dtype(call, &dtype, MF_DEFAULT_DTYPE)) return false;
  return !averages(op) || mf_kind_of(dtype) >= MF_KIND_FLOAT || mf_refuse_non_float(call, "dtype", dtype);
}

static mf_dtype accumulator_dtype(mf_reduction op, mf_dtype dtype, bool is_chosen) {
  if (op == MF_ANY || op == MF_ALL) return MF_BOOL;
  if (mf_kind_of(dtype) >= MF_KIND_FLOAT) return mf_working_dtype(dtype);
  if (averages(op)) return mf_dtype_size(dtype) >= 4 ? MF_F64 : MF_F32;
  return (op == MF_SUM || op == MF_PROD) && !is_chosen && dtype != MF_U64 ? MF_I64 : dtype;
}

static mf_node *accumulate(mf_call *call, mf_reduction op, mf_node *x, unsigned axes,
                           const mf_reduce_options *options) {
  mf_builder *b = &call->b;
  switch (op) {
  case MF_SUM: return mf_sum_node(b, x, axes);
  case MF_PROD: return product(call, x, axes);
  case MF_MEAN: return mean(b, x, axes);
  case MF_VAR: return variance(b, x, axes, options->ddof);
  case MF_STD: return apply(b, MF_P_SQRT, under_root(b, variance(b, x, axes, options->ddof)));
  case MF_NORM: return norm(call, x, axes, options->p);
  case MF_MIN:
  case MF_ALL: return reduce_or(b, MF_P_MIN, x, axes, 1, op == MF_ALL);
  case MF_MAX:
  case MF_ANY: return reduce_or(b, MF_P_MAX, x, axes, 0, op == MF_ANY);
  default: return position_of_extreme(call, op == MF_ARGMIN ? MF_P_MIN : MF_P_MAX, x, axes);
  }
}

static mf_node *reduce(mf_call *call, mf_reduction op, mf_node *x, const int64_t *axes, int count,
                       const mf_reduce_options *options) {
  mf_builder *b = &call->b;
  unsigned mask;
  if (!check_options(call, op, count, options) || !mf_check_axes(call, axes, count, x->ndim, &mask))
    return NULL;
  bool is_chosen = options->dtype != MF_DEFAULT_DTYPE;
  bool gives_values = op != MF_ANY && op != MF_ALL && op != MF_ARGMIN && op != MF_ARGMAX;
  if (is_chosen && gives_values) x = mf_build_cast(b, x, options->dtype);
  bool picks = op == MF_MIN || op == MF_MAX || op == MF_ARGMIN || op == MF_ARGMAX;
  if (!x || (picks && !check_extreme(call, x, axes, count))) return NULL;

  mf_node *terms = mf_build_cast(b, x, accumulator_dtype(op, x->dtype, is_chosen));
  mf_node *result = terms ? accumulate(call, op, terms, mask, options) : NULL;
  if (is_chosen && !gives_values) result = mf_build_cast(b, result, options->dtype);
  if (gives_values && mf_is_half(x->dtype) && !options->promote) result = mf_build_cast(b, result, x->dtype);
  if (averages(op) && mf_kind_of(x->dtype) < MF_KIND_FLOAT) result = mf_build_cast(b, result, MF_F32);
  return options->keepdim ? result : mf_build_squeeze(b, result, mask);
}

mf_tensor *mf_reduce(mf_reduction op, const mf_tensor *x, const int64_t *axes, int count,
                     const mf_reduce_options *options, mf_error *error) {
  static const mf_reduce_options usual = {false, false, MF_DEFAULT_DTYPE, 0, 2};
  mf_call call;
  mf_node *node = mf_call_on(&call, mf_reduction_name(op) ? names[op] : "reduce", x, error);
  return mf_call_tensor(&call,
                        node ? reduce(&call, op, node, axes, count, options ? options : &usual) : NULL);
}
