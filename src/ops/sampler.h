/* Counter-based random bits. An element's bits depend only on the seed, the number of draws before and its
 * position, so they can be computed inside any kernel, on any device, in any order. */
#ifndef MF_OPS_SAMPLER_H
#define MF_OPS_SAMPLER_H

#include "ops/call.h"

struct mf_generator {
  uint64_t seed, draws;
  int64_t references; /* the creator's, and those of compiled functions */
};

/* A call that draws. Begin `call` as usual, then the sampler, and end both with mf_sampler_finish. */
typedef struct mf_sampler {
  mf_call call;
  mf_generator *generator;
  uint64_t draws; /* which the generator adopts if the call succeeds */
  mf_node *positions;
} mf_sampler;

/* Every draw will have this shape, which the caller has checked. */
bool mf_sampler_begin(mf_sampler *s, mf_generator *generator, int ndim, const int64_t *shape);
/* As mf_call_tensor. A result other than NULL needs a sampler that has begun. */
mf_tensor *mf_sampler_finish(mf_sampler *s, mf_node *result);

/* 64 fresh bits for each element, as u64. All randomness comes from here. */
mf_node *mf_draw_bits(mf_sampler *s);
/* Up to 31 of the bits, from bit `lowest`, as a whole number of a float dtype. */
mf_node *mf_bit_field(mf_builder *b, mf_node *bits, int lowest, int count, mf_dtype dtype);
/* From 0 up to but not 1, with as many bits as the dtype, f32 or f64, holds. */
mf_node *mf_fraction(mf_builder *b, mf_node *bits, mf_dtype dtype);

#endif
