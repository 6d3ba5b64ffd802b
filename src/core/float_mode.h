/* The library computes in the standard floating-point mode: rounding to nearest, with subnormal numbers and
 * no traps. A call that finds its thread in another mode sets that one aside until it returns. */
#ifndef MF_CORE_FLOAT_MODE_H
#define MF_CORE_FLOAT_MODE_H

#include <stdbool.h>

/* Zeroed, it has nothing to put back. */
typedef struct mf_float_mode {
  bool is_set_aside;
  unsigned char bytes[8]; /* a femode_t */
} mf_float_mode;

void mf_float_mode_save(mf_float_mode *host);
void mf_float_mode_set_aside(mf_float_mode *host);
void mf_float_mode_put_back(mf_float_mode *host);

/* It may give false for the standard mode, where there is no quick way to tell. */
static inline bool mf_float_mode_is_standard(void) {
#ifdef __x86_64__
  enum { SSE_FLAGS = 0x3f, SSE_STANDARD = 0x1f80, X87_STANDARD = 0x37f };
  unsigned sse;
  unsigned short x87; /* which the C library's conversions of text follow */
  __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(x87));
  return (sse & ~(unsigned)SSE_FLAGS) == SSE_STANDARD && x87 == X87_STANDARD;
#else
  return false;
#endif
}

/* These nest, and leaving twice is harmless. */
static inline void mf_enter_standard_floats(mf_float_mode *host) {
  host->is_set_aside = false;
  if (!mf_float_mode_is_standard()) mf_float_mode_set_aside(host);
}

static inline void mf_leave_standard_floats(mf_float_mode *host) {
  if (host->is_set_aside) mf_float_mode_put_back(host);
}

/* Until the end of the scope, for a public function that is no mf_call. */
#define MF_WITH_STANDARD_FLOATS()                                               \
  __attribute__((cleanup(mf_leave_standard_floats))) mf_float_mode host_floats; \
  mf_enter_standard_floats(&host_floats)

#endif
