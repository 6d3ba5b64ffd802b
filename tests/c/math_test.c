// Measures the kernels' elementary functions against libm in long double, and prints each one's worst error.
// Usage: math_test [SAMPLES]   (per function, type and distribution)
#include "../../kernels/base.h"
#include "../../kernels/math_f32.h"
#include "../../kernels/math_f64.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define HALF_PI 1.57079632679489661923132169163975144L

typedef struct {
  const char *name;
  bool single;
  int digits, min_exponent, max_exponent; // as in <float.h>
} Type;

// Either the unary or the binary members are set.
typedef struct {
  const char *name;
  double allowed_ulps;
  mf_f32 (*unary_f32)(mf_f32);
  mf_f64 (*unary_f64)(mf_f64);
  long double (*unary_reference)(long double);
  mf_f32 (*binary_f32)(mf_f32, mf_f32);
  mf_f64 (*binary_f64)(mf_f64, mf_f64);
  long double (*binary_reference)(long double, long double);
} Function;

typedef struct {
  const Function *function;
  const Type *type;
  double worst_ulps, worst_x, worst_y;
} Sweep;

static long double rsqrtl(long double x) { return 1 / sqrtl(x); }

#define UNARY(f, ulps) \
  { #f, ulps, .unary_f32 = mf_##f##_f32, mf_##f##_f64, f##l }
#define BINARY(f, ulps) \
  { #f, ulps, .binary_f32 = mf_##f##_f32, mf_##f##_f64, f##l }

static const Function functions[] = {
    UNARY(exp, 1.5),    UNARY(exp2, 1.5), UNARY(expm1, 2.5), UNARY(log, 1.5),    UNARY(log2, 2.5),
    UNARY(log10, 2.5),  UNARY(log1p, 2),  UNARY(sin, 1.5),   UNARY(cos, 1.5),    UNARY(tan, 3),
    UNARY(asin, 2.5),   UNARY(acos, 2),   UNARY(atan, 2),    UNARY(sinh, 2.5),   UNARY(cosh, 2),
    UNARY(tanh, 3),     UNARY(erf, 2.5),  UNARY(rsqrt, 1.5), BINARY(atan2, 2.5), BINARY(pow, 1.5),
    BINARY(hypot, 1.5),
};

static const Type types[] = {
    {"f32", true, FLT_MANT_DIG, FLT_MIN_EXP, FLT_MAX_EXP},
    {"f64", false, DBL_MANT_DIG, DBL_MIN_EXP, DBL_MAX_EXP},
};

// Each is tried with both signs and with its two neighbours.
static const double landmarks[] = {0, 0.5, 1, 2, 3, 2.5, 10, INFINITY, NAN, FLT_TRUE_MIN, FLT_MIN, FLT_MAX,
                                   DBL_TRUE_MIN, DBL_MIN, DBL_MAX,
                                   // overflow and underflow of the exponentials
                                   88.72283905206835, 89.41598629223294, 103.97207708399179, 128, 149, 150,
                                   709.782712893384, 710.4758600739439, 745.1332191019411, 1024, 1074, 1075,
                                   // the last odd numbers, and the seams of the trigonometric reductions
                                   0x1p23, 0x1p24, 0x1p50, 0x1p52, 0x1p53, 0x1p77, 0x1p84, 0x1p103,
                                   // the f32 and the f64 that are nearest to a multiple of pi/2
                                   16367173 * 0x1p72, 6381956970095103 * 0x1p797};

static int passed, failed;

static double rounded(const Type *type, long double x) { return type->single ? (float)x : (double)x; }

static double neighbour(const Type *type, double x, int direction) {
  if (direction == 0) return rounded(type, x);
  return type->single ? nextafterf((float)x, (float)direction * INFINITY)
                      : nextafter(x, direction * HUGE_VAL);
}

// A wrong NaN, or a wrong sign even of zero, is an infinite error. Infinity counts as the next power of two.
static double error_in_ulps(const Type *type, double got, long double want) {
  if (isnan(got) || isnan(want)) return isnan(got) && isnan(want) ? 0 : INFINITY;
  if (!signbit(got) != !signbit(want)) return INFINITY;
  if (want == 0 || isinf(want)) return got == want ? 0 : INFINITY;
  long double overflow = ldexpl(1, type->max_exponent), size = fminl(fabsl(want), overflow);
  int exponent = ilogbl(size) + 1;
  if (exponent < type->min_exponent) exponent = type->min_exponent;
  return (double)ldexpl(fabsl(fminl(fabs(got), overflow) - size), type->digits - exponent);
}

static double evaluate(const Function *function, const Type *type, double x, double y) {
  if (function->unary_f32) return type->single ? function->unary_f32((float)x) : function->unary_f64(x);
  if (!function->binary_f32) return NAN;
  return type->single ? function->binary_f32((float)x, (float)y) : function->binary_f64(x, y);
}

static long double reference(const Function *function, double x, double y) {
  return function->unary_f32 ? function->unary_reference(x) : function->binary_reference(x, y);
}

static void measure(Sweep *sweep, double x, double y) {
  x = rounded(sweep->type, x);
  y = rounded(sweep->type, y);
  double got = evaluate(sweep->function, sweep->type, x, y);
  double ulps = error_in_ulps(sweep->type, got, reference(sweep->function, x, y));
  if (ulps > sweep->worst_ulps) *sweep = (Sweep){sweep->function, sweep->type, ulps, x, y};
}

// From 0 to 1, by xorshift.
static double uniform(void) {
  static mf_u64 state = 0x9e3779b97f4a7c15;
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return (double)state * 0x1p-64;
}

// Either sign, with every exponent from `low` to `high` equally likely.
static double scattered(int low, int high) {
  double magnitude = ldexp(1 + uniform(), low + (int)(uniform() * (high - low)));
  return uniform() < 0.5 ? magnitude : -magnitude;
}

static double landmark(const Type *type, size_t index) {
  return (index % 2 ? -1 : 1) * neighbour(type, landmarks[index / 6], (int)(index % 3) - 1);
}

static void measure_landmarks(Sweep *sweep) {
  size_t count = 6 * COUNT(landmarks), second_count = sweep->function->binary_f32 ? count : 1;
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < second_count; j++)
      measure(sweep, landmark(sweep->type, i), landmark(sweep->type, j));
}

static void measure_samples(Sweep *sweep, long samples) {
  int lowest = sweep->type->min_exponent - sweep->type->digits, highest = sweep->type->max_exponent;
  for (long i = 0; i < samples; i++) {
    measure(sweep, scattered(lowest, highest), scattered(lowest, highest));
    measure(sweep, scattered(-30, 11), scattered(-8, 8));
    measure(sweep, scattered(-3, 3), scattered(-3, 3));
    measure(sweep, 1 + scattered(-sweep->type->digits, 0), scattered(-3, 30));
    measure(sweep, (double)(HALF_PI * rint(scattered(0, 40))), rint(scattered(0, 5)));
    // The exponent that takes a power anywhere in the type's range magnifies the logarithm's error most.
    double base = 0.5 + 1.5 * uniform();
    measure(sweep, base, (lowest + uniform() * (highest - lowest)) / log2(base));
  }
}

static void check_accuracy(const Function *function, const Type *type, long samples) {
  Sweep sweep = {.function = function, .type = type};
  measure_landmarks(&sweep);
  measure_samples(&sweep, samples);
  // Where long double is only a double, the reference has an error of its own.
  bool ok = sweep.worst_ulps <= function->allowed_ulps + (LDBL_MANT_DIG == type->digits ? 2 : 0);
  printf("%s %-5s %s %.2f ulp at %a", ok ? "ok  " : "FAIL", function->name, type->name, sweep.worst_ulps,
         sweep.worst_x);
  if (function->binary_f32) printf(", %a", sweep.worst_y);
  putchar('\n');
  *(ok ? &passed : &failed) += 1;
}

static bool is_exact(const Type *type, const char *name, double x, double got, long double want) {
  if (got != rounded(type, want)) printf("FAIL %s %s of %a is %a, not %La\n", name, type->name, x, got, want);
  return got == rounded(type, want);
}

#define EXACT(f, x, want) \
  is_exact(type, #f, x, type->single ? mf_##f##_f32((float)(x)) : mf_##f##_f64(x), want)
#define EXACT2(f, x, y, want) \
  is_exact(type, #f, x, type->single ? mf_##f##_f32((float)(x), (float)(y)) : mf_##f##_f64(x, y), want)

static bool familiar_values_are_exact(const Type *type) {
  return EXACT(exp, 0, 1) && EXACT(exp, 1, expl(1)) && EXACT(log, 1, 0) &&
         (type->single || EXACT(log, exp(1), 1)) && EXACT(cos, 0, 1) && EXACT(cosh, 0, 1) &&
         EXACT(sin, (double)HALF_PI, 1) && EXACT(cos, (double)(2 * HALF_PI), -1) && EXACT(asin, 1, HALF_PI) &&
         EXACT(acos, 0, HALF_PI) && EXACT(acos, -1, 2 * HALF_PI) && EXACT(atan, 1, HALF_PI / 2) &&
         EXACT(atan, INFINITY, HALF_PI) && EXACT2(atan2, 1, 1, HALF_PI / 2) &&
         EXACT2(atan2, 0, -1, 2 * HALF_PI) && EXACT(tanh, 20, 1) && EXACT(tanh, -INFINITY, -1) &&
         EXACT(erf, 6, 1) && EXACT(erf, -INFINITY, -1) && EXACT(expm1, -INFINITY, -1) &&
         EXACT(rsqrt, 4, 0.5) && EXACT2(hypot, 3, 4, 5) && EXACT2(pow, 9, 0.5, 3);
}

static bool powers_of_two_are_exact(const Type *type) {
  for (int n = type->min_exponent - type->digits; n < type->max_exponent; n++) {
    double power = ldexp(1, n);
    if (!EXACT(exp2, n, power) || !EXACT(log2, power, n) || !EXACT2(pow, 2, n, power)) return false;
  }
  return true;
}

static bool whole_powers_are_exact(const Type *type) {
  double limit = ldexp(1, type->digits);
  for (int base = -1000; base <= 1000; base++) {
    double power = base;
    for (int n = 1; n < 64 && fabs(power) < limit; n++, power *= base)
      if (!EXACT2(pow, base, n, power)) return false;
  }
  double power = 1;
  for (int n = 0; n <= (type->single ? 10 : 22); n++, power *= 10)
    if (!EXACT(log10, power, n) || !EXACT2(pow, 10, n, power)) return false;
  return true;
}

static bool first_powers_are_exact(const Type *type) {
  for (int i = 0; i < 100000; i++) {
    double x = rounded(type, scattered(type->min_exponent - type->digits, type->max_exponent));
    if (!EXACT2(pow, x, 1, x)) return false;
  }
  return true;
}

int main(int argc, char **argv) {
  static bool (*const exactness_checks[])(const Type *) = {familiar_values_are_exact, powers_of_two_are_exact,
                                                           whole_powers_are_exact, first_powers_are_exact};
  long samples = argc > 1 ? strtol(argv[1], NULL, 10) : 30000;
  for (const Type *type = types; type < types + COUNT(types); type++) {
    for (size_t i = 0; i < COUNT(functions); i++) check_accuracy(&functions[i], type, samples);
    for (size_t i = 0; i < COUNT(exactness_checks); i++)
      *(exactness_checks[i](type) ? &passed : &failed) += 1;
  }
  printf("%d passed, %d failed\n", passed, failed);
  return failed != 0;
}
