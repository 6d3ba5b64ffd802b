/* Arithmetic on sizes and offsets, which inside a trace may stand for polynomials in its variables.
 *
 * A symbolic size is a tagged integer that names an interned polynomial. So equal sizes are equal integers: a
 * size can be copied and tested for equality as it is, and a symbolic one looks large. All other arithmetic
 * goes through these functions, or follows mf_check_concrete. They look at the context only for symbolic
 * sizes, and saturate at a size that no tensor can have. */
#ifndef MF_CORE_SIZE_H
#define MF_CORE_SIZE_H

#include "core/context.h"

#define MF_TOO_LARGE (INT64_C(1) << 61)

/* From the top: a tag of 8 bits, a bound of 16, a name of 16, a polynomial of 23, and a 1, which keeps every
 * double from looking like one. */
enum { MF_SYMBOL_TAG = 0x60, MF_BOUND_SHIFT = 40, MF_NAME_SHIFT = 24, MF_BOUND_DIGITS = 10 };

static inline bool mf_is_symbolic(int64_t size) { return size >> 56 == MF_SYMBOL_TAG && (size & 1); }

/* No less than the size can be, and never tiny for a symbolic one. For heuristics, since it is rounded up. */
static inline int64_t mf_size_bound(int64_t size) {
  if (!mf_is_symbolic(size)) return size;
  int64_t code = size >> MF_BOUND_SHIFT & 0xffff, shift = code >> MF_BOUND_DIGITS;
  return shift > 51 ? MF_TOO_LARGE : (code & ((1 << MF_BOUND_DIGITS) - 1)) << shift;
}

static inline bool mf_has_symbols(const int64_t *sizes, int count) {
  for (int d = 0; d < count; d++)
    if (mf_is_symbolic(sizes[d])) return true;
  return false;
}

/* a * b + c */
int64_t mf_size_combine(mf_context *context, int64_t a, int64_t b, int64_t c);

static inline bool mf_is_small(int64_t size) { return size == (int32_t)size; }

static inline int64_t mf_size_multiply_add(mf_context *context, int64_t a, int64_t b, int64_t c) {
  return mf_is_small(a) && mf_is_small(b) && mf_is_small(c) && mf_is_small(a * b)
             ? a * b + c
             : mf_size_combine(context, a, b, c);
}

static inline int64_t mf_size_plus(mf_context *context, int64_t a, int64_t b) {
  return mf_size_multiply_add(context, 1, b, a);
}
static inline int64_t mf_size_minus(mf_context *context, int64_t a, int64_t b) {
  return mf_size_multiply_add(context, -1, b, a);
}
static inline int64_t mf_size_times(mf_context *context, int64_t a, int64_t b) {
  return mf_size_multiply_add(context, a, b, 0);
}

static inline int64_t mf_size_product(mf_context *context, const int64_t *sizes, int count) {
  int64_t product = 1;
  for (int d = 0; d < count; d++) product = mf_size_times(context, product, sizes[d]);
  return product;
}

/* Whether `divisor` divides `size` whatever the variables are. Nothing is divided by 0. */
bool mf_size_divides(mf_context *context, int64_t divisor, int64_t size, int64_t *quotient);

/* Limits that the size never passes. */
int64_t mf_size_low(const mf_context *context, int64_t size);
int64_t mf_size_high(const mf_context *context, int64_t size);

/* Whether a <= b, and whether a < b, whatever the variables are. Both orders may be false. */
static inline bool mf_size_at_most(mf_context *context, int64_t a, int64_t b) {
  return mf_is_symbolic(a) || mf_is_symbolic(b) ? mf_size_low(context, mf_size_minus(context, b, a)) >= 0
                                                : a <= b;
}
static inline bool mf_size_below(mf_context *context, int64_t a, int64_t b) {
  return mf_is_symbolic(a) || mf_is_symbolic(b) ? mf_size_low(context, mf_size_minus(context, b, a)) > 0
                                                : a < b;
}

/* The size, or 1 where it is less, for a kernel to divide by. The result takes no further arithmetic. */
int64_t mf_size_as_divisor(mf_context *context, int64_t size);

#endif
