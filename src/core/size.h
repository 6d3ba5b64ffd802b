/* Arithmetic on sizes, which inside a compiled function may stand for expressions in its variables.
 *
 * Equal sizes are equal integers, so a size can be copied and tested for equality as it is, and a symbolic
 * one looks large. All other arithmetic goes through these functions, or follows mf_check_concrete. */
#ifndef MF_CORE_SIZE_H
#define MF_CORE_SIZE_H

#include "core/context.h"

static inline int64_t mf_size_plus(mf_context *context, int64_t a, int64_t b) { return (void)context, a + b; }
static inline int64_t mf_size_minus(mf_context *context, int64_t a, int64_t b) {
  return (void)context, a - b;
}
static inline int64_t mf_size_times(mf_context *context, int64_t a, int64_t b) {
  return (void)context, a * b;
}
/* The most that it can be. */
static inline int64_t mf_size_high(const mf_context *context, int64_t size) { return (void)context, size; }

static inline int64_t mf_size_product(mf_context *context, const int64_t *sizes, int count) {
  int64_t product = 1;
  for (int d = 0; d < count; d++) product = mf_size_times(context, product, sizes[d]);
  return product;
}

#endif
