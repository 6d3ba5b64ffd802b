/* Checking UTF-8, whatever the host's locale. */
#ifndef MF_CORE_UTF8_H
#define MF_CORE_UTF8_H

#include <stdbool.h>
#include <stdint.h>

/* False also for a surrogate, and for a longer form than a character needs. */
static inline bool mf_is_utf8(const char *text) {
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  for (const uint8_t *at = (const uint8_t *)text; *at;) {
    uint32_t code = *at++;
    if (code < 0x80) continue;
    if (code < 0xc0 || code >= 0xf8) return false;
    int following = 1 + (code >= 0xe0) + (code >= 0xf0);
    code &= 0x3fU >> following;
    for (int i = 0; i < following; i++, at++) {
      if ((*at & 0xc0) != 0x80) return false;
      code = code << 6 | (*at & 0x3fU);
    }
    if (code < least[following] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return false;
  }
  return true;
}

#endif
