/* Dropout. The mask is computed from the generator's counter wherever it is read, and need not be stored. */
#include "nn/operands.h"
#include "ops/data_check.h"
#include "ops/sampler.h"

static bool refuse_probability(mf_call *call, int64_t position, const mf_element *value, int64_t detail) {
  (void)position, (void)detail;
  return mf_fail_number(call->b.error, "p", mf_element_number(value), "from 0 to 1");
}

/* A plain number is checked at once. A tensor, such as a compiled function's argument, is checked as data. */
static mf_node *checked_probability(mf_call *call, const mf_tensor *given, mf_dtype dtype) {
  mf_builder *b = &call->b;
  if (!mf_check_rank(call, "p", mf_tensor_ndim(given), 0)) return NULL;
  mf_node *p = mf_working_operand(call, given, dtype, "p");
  if (p && !given->node) {
    mf_element value = mf_element_load(given->literal.data, given->literal.storage, 0);
    double chance = mf_element_number(&value);
    return chance >= 0 && chance <= 1 ? p : MF_NO_NODE(refuse_probability(call, 0, &value, 0));
  }
  mf_node *valid =
      combine(b, MF_P_AND, combine(b, MF_P_LE, number(b, p, 0), p), with_number(b, MF_P_LE, p, 1));
  return mf_check_data(call, apply(b, MF_P_NOT, valid), p, refuse_probability, 0) ? p : NULL;
}

static mf_node *dropout(mf_sampler *s, mf_generator *generator, const mf_tensor *input,
                        const mf_tensor *given) {
  mf_builder *b = &s->call.b;
  mf_dtype dtype = mf_float_dtype(mf_tensor_dtype(input));
  mf_node *x = mf_working_operand(&s->call, input, dtype, "x");
  mf_node *p = x ? checked_probability(&s->call, given, dtype) : NULL;
  if (!p || !mf_sampler_begin(s, generator, x->ndim, x->shape)) return NULL;
  /* The fractions are those of f32 in every dtype, so that a seed drops the same elements in each. */
  mf_node *kept = combine(b, MF_P_LE, spread_over(b, mf_build_cast(b, p, MF_F32), x),
                          mf_fraction(b, mf_draw_bits(s), MF_F32));
  mf_node *one = number(b, p, 1), *share = choose(b, combine(b, MF_P_LT, p, one), minus(b, one, p), one);
  mf_node *grown = times(b, x, spread_over(b, over(b, one, share), x));
  return mf_build_cast(b, choose(b, kept, grown, number(b, x, 0)), dtype);
}

mf_tensor *mf_dropout(mf_generator *generator, const mf_tensor *x, const mf_tensor *p, mf_error *error) {
  mf_sampler s;
  bool valid = MF_BEGIN(&s.call, "dropout", error, x, p);
  return mf_sampler_finish(&s, valid ? dropout(&s, generator, x, p) : NULL);
}
