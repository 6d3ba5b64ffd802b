// Checks kernels/half.h on every bit pattern and around every rounding tie, against the formats' definitions.
#include "../../kernels/base.h"
#include "../../kernels/half.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
  const char *name;
  int fraction_bits, bias;
  mf_f32 (*widen)(mf_u16);
  mf_u16 (*narrow)(mf_f32);
  mf_f32 (*snap)(mf_f32);
} Format;

enum { SIGN = 0x8000 };

static const Format formats[] = {
    {"f16", 10, 15, mf_widen_f16, mf_narrow_f16, mf_snap_f16},
    {"bf16", 7, 127, mf_widen_bf16, mf_narrow_bf16, mf_snap_bf16},
};

static int passed, failed;

static void report(const Format *format, const char *what, bool ok) {
  if (!ok) printf("FAIL %s: %s\n", format->name, what);
  *(ok ? &passed : &failed) += 1;
}

static int infinity_pattern(const Format *format) { return (2 * format->bias + 1) << format->fraction_bits; }

// Reads the pattern of infinity as the next power of two, which is how rounding treats it.
static double magnitude(const Format *format, int pattern) {
  int one = 1 << format->fraction_bits, exponent = pattern / one, fraction = pattern % one;
  int last_place = (exponent ? exponent : 1) - format->bias - format->fraction_bits;
  return ldexp(exponent ? one + fraction : fraction, last_place);
}

static bool same_bits(float a, float b) { return mf_bits_f32(a) == mf_bits_f32(b); }

static bool rounds_to(const Format *format, float x, int pattern) {
  float wide = format->widen((mf_u16)pattern);
  bool ok = format->narrow(x) == pattern && format->narrow(-x) == (pattern | SIGN) &&
            same_bits(format->snap(x), wide) && same_bits(format->snap(-x), -wide);
  if (!ok) printf("%a should round to %#06x\n", x, pattern);
  return ok;
}

static bool widens_every_pattern(const Format *format) {
  for (int pattern = 0; pattern <= 0xffff; pattern++) {
    int unsigned_pattern = pattern & ~SIGN, infinity = infinity_pattern(format);
    float got = format->widen((mf_u16)pattern);
    float want = unsigned_pattern == infinity ? INFINITY : (float)magnitude(format, unsigned_pattern);
    if (unsigned_pattern > infinity ? !isnan(got) : !same_bits(got, pattern & SIGN ? -want : want))
      return false;
  }
  return true;
}

static double tie_above(const Format *format, int pattern) {
  return (magnitude(format, pattern) + magnitude(format, pattern + 1)) / 2;
}

static bool rounds_to_nearest_even(const Format *format) {
  for (int below = 0; below < infinity_pattern(format); below++) {
    float tie = (float)tie_above(format, below);
    if (!rounds_to(format, (float)magnitude(format, below), below) ||
        !rounds_to(format, nextafterf(tie, 0), below) || !rounds_to(format, tie, below + below % 2) ||
        !rounds_to(format, nextafterf(tie, INFINITY), below + 1))
      return false;
  }
  return true;
}

static bool rounds_f64_once(const Format *format) {
  for (int below = 0; below < infinity_pattern(format); below++) {
    double tie = tie_above(format, below);
    if (!rounds_to(format, mf_odd_f32(nextafter(tie, 0)), below) ||
        !rounds_to(format, mf_odd_f32(tie), below + below % 2) ||
        !rounds_to(format, -mf_odd_f32(-nextafter(tie, INFINITY)), below + 1))
      return false;
  }
  return true;
}

static bool handles_extremes(const Format *format) {
  int infinity = infinity_pattern(format);
  for (float x = FLT_MAX; x >= magnitude(format, infinity); x *= 0.75f)
    if (!rounds_to(format, x, infinity)) return false;
  for (float x = FLT_TRUE_MIN; x < tie_above(format, 0); x *= 3)
    if (!rounds_to(format, x, 0)) return false;
  return rounds_to(format, INFINITY, infinity) && rounds_to(format, mf_odd_f32(INFINITY), infinity) &&
         rounds_to(format, mf_odd_f32(DBL_MAX), infinity) && rounds_to(format, mf_odd_f32(DBL_TRUE_MIN), 0) &&
         same_bits(mf_odd_f32(-0.0), -0.0f);
}

static bool keeps_nans(const Format *format) {
  static const mf_u32 nans[] = {0x7f800001, 0x7f801000, 0x7fc00000, 0x7fffffff, 0xff800001, 0xffffffff};
  for (size_t i = 0; i < sizeof nans / sizeof *nans; i++) {
    float x = mf_from_bits_f32(nans[i]);
    if (!isnan(format->widen(format->narrow(x))) || !isnan(format->snap(x)) || !isnan(mf_odd_f32(x)))
      return false;
  }
  return true;
}

int main(void) {
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
    const Format *format = &formats[i];
    report(format, "widens every pattern", widens_every_pattern(format));
    report(format, "rounds to nearest even", rounds_to_nearest_even(format));
    report(format, "rounds an f64 only once", rounds_f64_once(format));
    report(format, "overflows and underflows", handles_extremes(format));
    report(format, "keeps NaNs", keeps_nans(format));
  }
  printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
