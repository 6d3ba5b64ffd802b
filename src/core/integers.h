/* Small integer arithmetic for sizes and indices. Divisors are positive. */
#ifndef MF_CORE_INTEGERS_H
#define MF_CORE_INTEGERS_H

#include <stdint.h>

static inline int64_t mf_smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t mf_larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t mf_magnitude(int64_t a) { return a < 0 ? -a : a; }
static inline int64_t mf_divide_down(int64_t a, int64_t b) { return a / b - (a % b < 0); }
static inline int64_t mf_divide_up(int64_t a, int64_t b) { return a / b + (a % b > 0); }
static inline int64_t mf_modulo(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

#endif
