#include "ops/sampler.h"

#include "core/size.h"
#include "ops/formula.h"
#include "ops/trace.h"

mf_generator *mf_generator_create(uint64_t seed, mf_error *error) {
  mf_generator *generator = malloc(sizeof *generator);
  if (generator) *generator = (mf_generator){seed, 0, 1};
  if (generator) return generator;
  mf_fail_host_memory(error, sizeof *generator);
  mf_error_name_op(error, "generator_create");
  return NULL;
}

void mf_generator_release(mf_generator *generator) {
  if (generator && --generator->references == 0) free(generator);
}

void mf_generator_seed(mf_generator *generator, uint64_t seed) {
  if (generator) *generator = (mf_generator){seed, 0, generator->references};
}

/* A trace counts its own draws, which each call adds to the generator's. */
static uint64_t *draws_so_far(const mf_sampler *s) {
  const mf_context *context = s->call.b.context;
  return context->symbols ? &context->trace->draws : &s->generator->draws;
}

static bool share_with_trace(mf_call *call, mf_generator *generator) {
  mf_trace *trace = call->b.context->trace;
  if (!call->b.context->symbols || trace->generator == generator) return true;
  if (trace->generator)
    return MF_REFUSE(call, MF_UNSUPPORTED, "{}",
                     MF_TEXT("reason", "a compiled function draws from one generator"));
  trace->generator = generator;
  generator->references++;
  return true;
}

bool mf_sampler_begin(mf_sampler *s, mf_generator *generator, int ndim, const int64_t *shape) {
  mf_builder *b = &s->call.b;
  /* The unused node refuses a shape whose product would overflow. */
  if (!mf_check_present(&s->call, generator, "generator") || !share_with_trace(&s->call, generator) ||
      !mf_build(b, MF_NODE_UNWRITTEN, MF_U64, ndim, shape, 0, NULL))
    return false;
  s->generator = generator;
  s->draws = *draws_so_far(s);
  s->positions =
      mf_build_reshape(b, mf_build_iota(b, MF_U64, mf_size_product(b->context, shape, ndim)), ndim, shape);
  return s->positions != NULL;
}

mf_tensor *mf_sampler_finish(mf_sampler *s, mf_node *result) {
  mf_tensor *x = mf_call_tensor(&s->call, result);
  if (x && result) *draws_so_far(s) = s->draws;
  return x;
}

mf_node *mf_draw_bits(mf_sampler *s) {
  mf_builder *b = &s->call.b;
  const mf_node *at = s->positions;
  if (b->context->symbols)
    return mf_build_compute(
        b, MF_P_PHILOX, s->positions,
        mf_build_arriving(b, MF_FROM_DRAWS, (int64_t)s->draws++, MF_U64, at->ndim, at->shape),
        mf_build_arriving(b, MF_FROM_SEED, 0, MF_U64, at->ndim, at->shape));
  return mf_build_compute(b, MF_P_PHILOX, s->positions, integer(b, s->positions, (int64_t)s->draws++),
                          integer(b, s->positions, (int64_t)s->generator->seed));
}

/* They pass through i32, which every vector unit converts. */
mf_node *mf_bit_field(mf_builder *b, mf_node *bits, int lowest, int count, mf_dtype dtype) {
  mf_node *shifted = mf_build_cast(b, combine(b, MF_P_SHIFT_RIGHT, bits, integer(b, bits, lowest)), MF_I32);
  return mf_build_cast(b, combine(b, MF_P_AND, shifted, integer(b, shifted, (INT64_C(1) << count) - 1)),
                       dtype);
}

mf_node *mf_fraction(mf_builder *b, mf_node *bits, mf_dtype dtype) {
  if (dtype == MF_F32) return scaled(b, mf_bit_field(b, bits, 40, 24, dtype), 0x1p-24);
  return plus(b, scaled(b, mf_bit_field(b, bits, 40, 24, dtype), 0x1p-24),
              scaled(b, mf_bit_field(b, bits, 11, 29, dtype), 0x1p-53));
}
