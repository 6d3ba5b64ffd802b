/* The C locale for this thread alone, so that numbers have a point and "I" is the capital of "i". */
#ifndef MF_CORE_C_LOCALE_H
#define MF_CORE_C_LOCALE_H

#include <locale.h>

/* The C library has this locale ready, and allocates nothing for it. */
static inline locale_t mf_enter_c_locale(void) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  return plain ? uselocale(plain) : plain;
}

static inline void mf_leave_c_locale(const locale_t *host) {
  if (*host) freelocale(uselocale(*host));
}

/* Until the end of the scope. */
#define MF_WITH_C_LOCALE() \
  __attribute__((cleanup(mf_leave_c_locale), unused)) const locale_t host_locale = mf_enter_c_locale()

#endif
