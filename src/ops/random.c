/* Uniform, normal and whole random numbers. */
#include "ops/random.h"

#include <math.h>
#include <string.h>

#include "ops/formula.h"
#include "ops/literal.h"
#include "ops/sampler.h"

static bool begin(mf_sampler *s, const char *op, mf_context *context, mf_generator *generator,
                  const int64_t *shape, int ndim, mf_error *error) {
  return mf_call_in(&s->call, op, context, error) && mf_check_shape(&s->call, shape, ndim) &&
         mf_sampler_begin(s, generator, ndim, shape);
}

static bool check_float(mf_call *call, mf_dtype *dtype) {
  return mf_check_dtype(call, dtype, MF_F32) &&
         (mf_is_float(*dtype) || mf_refuse_non_float(call, "dtype", *dtype));
}

/* The value of a float dtype that is nearest to `bound` on one side;
 * `bound` itself counts only from above. */
static double nearest_inside(double bound, mf_dtype dtype, bool from_below) {
  uint64_t bits = 0, sign = UINT64_C(1) << (8 * mf_dtype_size(dtype) - 1);
  double stored = 0;
  mf_element element = mf_element_of(bound);
  mf_element_store(&element, &stored, dtype, 0);
  double rounded = mf_element_load(&stored, dtype, 0).parts[0];
  if (from_below ? rounded < bound : rounded >= bound) return rounded;
  memcpy(&bits, &stored, sizeof bits);
  bits = rounded == 0 ? (from_below ? sign : 0) + 1 : (rounded > 0) == from_below ? bits - 1 : bits + 1;
  memcpy(&stored, &bits, sizeof bits);
  return mf_element_load(&stored, dtype, 0).parts[0];
}

static double rounded_to(double value, mf_dtype dtype) {
  double stored = 0;
  mf_element element = mf_element_of(value);
  mf_element_store(&element, &stored, dtype, 0);
  return mf_element_load(&stored, dtype, 0).parts[0];
}

static mf_node *uniform(mf_sampler *s, double low, double high, mf_dtype dtype) {
  mf_builder *b = &s->call.b;
  if (!isfinite(rounded_to(low, dtype)))
    return MF_NO_NODE(mf_fail_number(b->error, "low", low, "finite in the dtype"));
  if (!isfinite(rounded_to(high, dtype)) || high <= low)
    return MF_NO_NODE(mf_fail_number(b->error, "high", high, "finite in the dtype, and above low"));
  double least = nearest_inside(low, dtype, false), most = nearest_inside(high, dtype, true);
  if (least > most)
    return MF_NO_NODE(
        mf_fail_number(b->error, "high", high, "far enough above low for the dtype to have a value between"));
  /* A width that would overflow is taken at half scale. */
  mf_dtype working = mf_working_dtype(dtype);
  double scale = isfinite(rounded_to(high - low, working)) ? 1 : 2;
  mf_node *steps = scaled(b, mf_fraction(b, mf_draw_bits(s), working), high / scale - low / scale);
  mf_node *values = with_number(b, MF_P_ADD, steps, low / scale);
  values = mf_build_cast(b, scale == 1 ? values : scaled(b, values, scale), dtype);
  return with_number(b, MF_P_MIN, with_number(b, MF_P_MAX, values, least), most);
}

mf_tensor *mf_random_uniform(mf_context *context, mf_generator *generator, const int64_t *shape, int ndim,
                             double low, double high, mf_dtype dtype, mf_error *error) {
  mf_sampler s;
  bool valid =
      begin(&s, "random_uniform", context, generator, shape, ndim, error) && check_float(&s.call, &dtype);
  return mf_sampler_finish(&s, valid ? uniform(&s, low, high, dtype) : NULL);
}

/* Box and Muller's transform. The radius comes from a fraction that is never 0. */
static mf_node *normal(mf_sampler *s, double mean, double std, mf_dtype dtype) {
  mf_builder *b = &s->call.b;
  if (!isfinite(mean)) return MF_NO_NODE(mf_fail_number(b->error, "mean", mean, "finite"));
  if (!isfinite(std) || std < 0)
    return MF_NO_NODE(mf_fail_number(b->error, "std", std, "finite and 0 or more"));
  mf_node *bits = mf_draw_bits(s), *depth, *turn;
  if (dtype == MF_F64) {
    depth = with_number(b, MF_P_ADD, mf_fraction(b, bits, dtype), 0x1p-53);
    turn = mf_fraction(b, mf_draw_bits(s), dtype);
  } else {
    depth = scaled(b, with_number(b, MF_P_ADD, mf_bit_field(b, bits, 33, 31, MF_F32), 0.5), 0x1p-31);
    turn = scaled(b, mf_bit_field(b, bits, 0, 24, MF_F32), 0x1p-24);
  }
  mf_node *radius = apply(b, MF_P_SQRT, scaled(b, apply(b, MF_P_LOG, depth), -2));
  mf_node *standard = times(b, radius, apply(b, MF_P_COS, scaled(b, turn, 2 * M_PI)));
  return mf_build_cast(b, with_number(b, MF_P_ADD, scaled(b, standard, std), mean), dtype);
}

mf_tensor *mf_random_normal(mf_context *context, mf_generator *generator, const int64_t *shape, int ndim,
                            double mean, double std, mf_dtype dtype, mf_error *error) {
  mf_sampler s;
  bool valid =
      begin(&s, "random_normal", context, generator, shape, ndim, error) && check_float(&s.call, &dtype);
  return mf_sampler_finish(&s, valid ? normal(&s, mean, std, dtype) : NULL);
}

static mf_node *high_half(mf_builder *b, mf_node *x) {
  return combine(b, MF_P_SHIFT_RIGHT, x, integer(b, x, 32));
}
static mf_node *low_half(mf_builder *b, mf_node *x) {
  return combine(b, MF_P_AND, x, integer(b, x, UINT32_MAX));
}

/* Treats random bits as a fraction, and multiplies by the span, 32 bits at a time from the least. The
 * fraction has 32 more bits than the span, so no value is favoured by more than one part in 2^32. */
static mf_node *below(mf_sampler *s, uint64_t span) {
  mf_builder *b = &s->call.b;
  mf_node *bits = mf_draw_bits(s);
  if (span == 0) return bits;
  mf_node *digits[] = {span > UINT32_MAX ? low_half(b, mf_draw_bits(s)) : NULL, low_half(b, bits),
                       high_half(b, bits)};
  mf_node *low = integer(b, bits, (int64_t)(span & UINT32_MAX)),
          *high = integer(b, bits, (int64_t)(span >> 32));
  mf_node *carry = integer(b, bits, 0);
  for (int i = span > UINT32_MAX ? 0 : 1; i < 3; i++) {
    mf_node *lower = high_half(b, plus(b, times(b, digits[i], low), low_half(b, carry)));
    carry =
        span > UINT32_MAX ? plus(b, plus(b, times(b, digits[i], high), high_half(b, carry)), lower) : lower;
  }
  return carry;
}

/* Whether a dtype other than an integer holds the bound, and so every whole number nearer to 0. */
static bool holds_all_up_to(int64_t bound, mf_dtype dtype) {
  static const int digits[] = {[MF_F16] = 11, [MF_BF16] = 8, [MF_F32] = 24, [MF_F64] = 53};
  int64_t limit = INT64_C(1) << digits[mf_real_dtype(dtype)];
  return bound <= limit && bound >= (dtype == MF_BOOL ? 0 : -limit);
}

bool mf_check_whole_bound(mf_call *call, const char *param, int64_t bound, mf_dtype dtype) {
  mf_element element = mf_element_of_integer(bound);
  if (mf_is_integer(dtype)) return mf_check_fits(call, &element, dtype, param);
  return holds_all_up_to(bound, dtype) ||
         mf_fail_integer(call->b.error, param, bound,
                         "within the whole numbers that the dtype holds exactly");
}

static mf_node *integers(mf_sampler *s, int64_t low, int64_t high, mf_dtype dtype) {
  mf_builder *b = &s->call.b;
  if (high < low) return MF_NO_NODE(mf_fail_integer(b->error, "high", high, "at least low"));
  if (!mf_check_whole_bound(&s->call, "low", low, dtype) ||
      !mf_check_whole_bound(&s->call, "high", high, dtype))
    return NULL;
  mf_node *offsets = mf_build_cast(b, below(s, (uint64_t)high - (uint64_t)low + 1), MF_I64);
  return mf_build_cast(b, plus(b, offsets, integer(b, offsets, low)), dtype);
}

mf_tensor *mf_random_integers(mf_context *context, mf_generator *generator, const int64_t *shape, int ndim,
                              int64_t low, int64_t high, mf_dtype dtype, mf_error *error) {
  mf_sampler s;
  bool valid = begin(&s, "random_integers", context, generator, shape, ndim, error) &&
               mf_check_dtype(&s.call, &dtype, MF_I64);
  return mf_sampler_finish(&s, valid ? integers(&s, low, high, dtype) : NULL);
}
