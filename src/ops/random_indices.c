/* Random indices: permutations, and draws from categorical distributions. */
#include <math.h>

#include "ops/data_check.h"
#include "ops/formula.h"
#include "ops/random.h"
#include "ops/sampler.h"
#include "ops/sort.h"

/* Whether the dtype can number `count` things. */
static bool check_index_dtype(mf_call *call, mf_dtype *dtype, const char *param, int64_t count) {
  return mf_check_dtype(call, dtype, MF_I64) &&
         (count == 0 || *dtype == MF_I64 ||
          (mf_check_concrete(call, count) &&
           mf_check_whole_bound(call, param, count - 1 + call->origin, *dtype)));
}

static mf_node *numbered(mf_call *call, mf_node *places, mf_dtype dtype) {
  mf_builder *b = &call->b;
  places = mf_build_cast(b, places, MF_I64);
  return mf_build_cast(b, call->origin ? plus(b, places, integer(b, places, call->origin)) : places, dtype);
}

/* The order of random keys. Two given keys are equal, and so stay in order, only one time in 2^64. */
mf_tensor *mf_random_permutation(mf_context *context, mf_generator *generator, int64_t n, mf_dtype dtype,
                                 mf_error *error) {
  mf_sampler s;
  bool valid = mf_call_in(&s.call, "random_permutation", context, error) && mf_check_shape(&s.call, &n, 1) &&
               check_index_dtype(&s.call, &dtype, "n", n) && mf_sampler_begin(&s, generator, 1, &n);
  mf_node *places = valid ? mf_ranking_node(&s.call.b, mf_draw_bits(&s), 0, n, false) : NULL;
  return mf_sampler_finish(&s, numbered(&s.call, places, dtype));
}

/* -log(-log(1 - u)), with u strictly between 0 and 1. A rare class wins by a small u, which a float holds to
 * many more places than it does one near 1. */
static mf_node *gumbel_noise(mf_sampler *s, mf_dtype dtype) {
  mf_builder *b = &s->call.b;
  mf_node *bits = mf_draw_bits(s);
  mf_node *fine = scaled(b, with_number(b, MF_P_ADD, mf_bit_field(b, bits, 11, 29, dtype), 0.5), 0x1p-53);
  mf_node *u = plus(b, scaled(b, mf_bit_field(b, bits, 40, 24, dtype), 0x1p-24), fine);
  u = with_number(b, MF_P_MIN, u, dtype == MF_F32 ? 1 - 0x1p-24 : 1 - 0x1p-53);
  mf_node *wait = apply(b, MF_P_NEG, apply(b, MF_P_LOG1P, apply(b, MF_P_NEG, u)));
  return apply(b, MF_P_NEG, apply(b, MF_P_LOG, wait));
}

static bool refuse_row(mf_call *call, int64_t position, const mf_element *greatest, int64_t detail) {
  (void)detail;
  return MF_REFUSE(call, MF_INVALID_ARGUMENT, "each row of {} must be {}, but the greatest in row {} is {}",
                   MF_TEXT("param", "logits"), MF_TEXT("expected", "free of NaN and not all -inf"),
                   MF_INT(NULL, position + call->origin), MF_NUMBER("value", mf_element_number(greatest)));
}

/* The first class with the greatest logit plus noise. The noise is finite, so -inf never wins; and the logits
 * are taken from their maximum, so that large ones do not swallow it. */
static mf_node *categorical(mf_sampler *s, mf_node *logits) {
  mf_builder *b = &s->call.b;
  const int ndim = logits->ndim;
  const int64_t *shape = logits->shape;
  const unsigned classes = 1U << (ndim - 1);
  const mf_dtype dtype = mf_working_dtype(logits->dtype);
  mf_node *x = mf_build_cast(b, mf_build_detached(b, logits), dtype);
  mf_node *greatest = mf_build_reduce(b, MF_P_MAX, x, classes);
  mf_node *is_possible = combine(b, MF_P_LT, number(b, greatest, -INFINITY), greatest);
  if (!mf_check_data(&s->call, apply(b, MF_P_NOT, is_possible), greatest, refuse_row, 0)) return NULL;

  mf_node *top = mf_build_broadcast(b, greatest, ndim, shape);
  mf_node *gap = choose(b, combine(b, MF_P_LT, x, top), minus(b, x, top), number(b, x, 0));
  mf_node *scores = plus(b, gap, gumbel_noise(s, dtype));
  mf_node *best = mf_build_broadcast(b, mf_build_reduce(b, MF_P_MAX, scores, classes), ndim, shape);
  mf_node *order = positions(b, counter_dtype(shape[ndim - 1]), ndim - 1, ndim, shape);
  mf_node *places =
      choose(b, combine(b, MF_P_LT, scores, best), mf_build_size(b, shape[ndim - 1], order), order);
  return mf_build_squeeze(b, mf_build_reduce(b, MF_P_MIN, places, classes), classes);
}

static bool check_logits(mf_call *call, const mf_node *logits) {
  if (!mf_is_float(logits->dtype)) return mf_refuse_non_float(call, "logits", logits->dtype);
  return mf_check_min_rank(call, "logits", logits->ndim, 1) &&
         (logits->shape[logits->ndim - 1] != 0 ||
          MF_REFUSE(call, MF_EMPTY_REDUCTION, "axis {} of {} has no classes to choose from",
                    MF_INDEX("axis", logits->ndim - 1 + call->origin),
                    MF_SHAPE(NULL, logits->ndim, logits->shape)));
}

mf_tensor *mf_random_categorical(mf_generator *generator, const mf_tensor *logits, mf_dtype dtype,
                                 mf_error *error) {
  mf_sampler s;
  mf_node *x = mf_call_on(&s.call, "random_categorical", logits, error);
  bool valid = x && check_logits(&s.call, x) &&
               check_index_dtype(&s.call, &dtype, "the number of classes", x->shape[x->ndim - 1]) &&
               mf_sampler_begin(&s, generator, x->ndim, x->shape);
  return mf_sampler_finish(&s, numbered(&s.call, valid ? categorical(&s, x) : NULL, dtype));
}
