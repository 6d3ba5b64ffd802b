#include "core/float_mode.h"

#include <fenv.h>
#include <string.h>

_Static_assert(sizeof(femode_t) <= sizeof((mf_float_mode){0}.bytes), "the mode has room");

void mf_float_mode_save(mf_float_mode *host) {
  femode_t mode;
  fegetmode(&mode);
  memcpy(host->bytes, &mode, sizeof mode);
  host->is_set_aside = true;
}

void mf_float_mode_set_aside(mf_float_mode *host) {
  mf_float_mode_save(host);
  fesetmode(FE_DFL_MODE);
}

void mf_float_mode_put_back(mf_float_mode *host) {
  femode_t mode;
  memcpy(&mode, host->bytes, sizeof mode);
#ifdef __x86_64__
  /* The x87 unit would trap at its next instruction on a flag that was raised in the meantime. */
  enum { X87_MASKS = 0x3f };
  if ((mode.__control_word & X87_MASKS) != X87_MASKS) __asm__ volatile("fnclex");
#endif
  fesetmode(&mode);
  host->is_set_aside = false;
}
