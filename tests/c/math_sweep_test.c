// Sweeps the bit patterns of f32 through each unary function, against the f64 one, which math_test holds to
// libm. It also checks that every shortcut gives the bits of its primitive.
// Usage: math_sweep_test [STRIDE [NAME]]   (a stride of 1 tries every input)
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interpreter/primitives.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { BATCH = 1024, SHORTCUT_SAMPLES = 200000 };

// A wrong NaN, or a wrong sign even of zero, is an infinite error. Infinity counts as the next power of two.
MF_FN double error_in_ulps(double got, double want) {
  double size = mf_at_most_f64(mf_abs_f64(want), 0x1p128),
         distance = mf_at_most_f64(mf_abs_f64(got), 0x1p128) - size;
  double binade = mf_from_bits_f64(mf_bits_f64(mf_at_least_f64(size, 0x1p-126)) & 0x7ffULL << 52);
  double ulps = mf_choose_f64(mf_copysign_f64(1, got) == mf_copysign_f64(1, want),
                              mf_abs_f64(distance) / binade * 0x1p23, INFINITY);
  return mf_choose_f64((got != got) | (want != want),
                       mf_choose_f64((got != got) & (want != want), 0, INFINITY), ulps);
}

// X(name, allowed ulps)
// clang-format off
#define FUNCTIONS(X) \
  X(exp, 1.5) X(exp2, 1.5) X(expm1, 2.5) X(log, 1.5) X(log2, 2.5) X(log10, 2.5) X(log1p, 2) X(sin, 2) X(cos, 2) \
  X(tan, 3.5) X(asin, 2.5) X(acos, 2) X(atan, 2) X(sinh, 2.5) X(cosh, 2) X(tanh, 3) X(erf, 2.5) X(rsqrt, 1.5)
// clang-format on

#define DEFINE_BATCH(name, allowed)                                                                          \
  static void errors_of_##name(const float *restrict x, double *restrict errors) {                           \
    for (int i = 0; i < BATCH; i++) errors[i] = error_in_ulps(mf_##name##_f32(x[i]), mf_##name##_f64(x[i])); \
  }
#define ROW(name, allowed) {#name, allowed, errors_of_##name},
FUNCTIONS(DEFINE_BATCH)

static const struct function {
  const char *name;
  double allowed_ulps;
  void (*errors_of)(const float *restrict x, double *restrict errors);
} functions[] = {FUNCTIONS(ROW)};

static bool is_accurate(const struct function *function, mf_u32 stride) {
  float x[BATCH], worst_x = 0;
  double errors[BATCH], worst = 0;
  for (mf_u64 first = 0; first >> 32 == 0; first += (mf_u64)BATCH * stride) {
    for (mf_u32 i = 0; i < BATCH; i++) x[i] = mf_from_bits_f32((mf_u32)first + i * stride);
    function->errors_of(x, errors);
    for (int i = 0; i < BATCH; i++)
      if (errors[i] > worst) worst = errors[i], worst_x = x[i];
  }
  printf("%s %-5s %.2f ulp at %a\n", worst <= function->allowed_ulps ? "ok  " : "FAIL", function->name, worst,
         worst_x);
  return worst <= function->allowed_ulps;
}

static mf_u64 next_bits(void) {
  static mf_u64 state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state ^ state >> 29;
}

// Every width is as likely as any other.
static mf_i64 any_whole(void) { return (mf_i64)next_bits() >> next_bits() % 64; }

// Few digits make exact quotients and ties common.
static double any_real(void) {
  int spread = next_bits() % 4 ? 40 : next_bits() % 2 ? 320 : 2200;
  return ldexp((double)(any_whole() >> next_bits() % 64), (int)(next_bits() % spread) - spread / 2);
}

// X(name, type, source of operands, operands)
// clang-format off
#define SHORTCUTS(X) \
  X(sin, f32, any_real, a) X(cos, f32, any_real, a) X(tan, f32, any_real, a) X(pow, f32, any_real, a, b) \
  X(sin, f64, any_real, a) X(cos, f64, any_real, a) X(tan, f64, any_real, a) \
  X(mod, f32, any_real, a, b) X(floor_div, f32, any_real, a, b) \
  X(mod, f64, any_real, a, b) X(floor_div, f64, any_real, a, b) \
  X(mod, i64, any_whole, a, b) X(floor_div, i64, any_whole, a, b) \
  X(mod, u64, any_whole, a, b) X(floor_div, u64, any_whole, a, b)
// clang-format on

#define DEFINE_AGREEMENT(name, T, draw, ...)                                                  \
  static bool name##_##T##_agrees(void) {                                                     \
    int taken = 0;                                                                            \
    for (int i = 0; i < SHORTCUT_SAMPLES; i++) {                                              \
      mf_##T a = (mf_##T)draw(), b = (mf_##T)draw();                                          \
      if (!mf_is_usual_##name##_##T(__VA_ARGS__)) continue;                                   \
      mf_##T usual = mf_usual_##name##_##T(__VA_ARGS__), full = mf_##name##_##T(__VA_ARGS__); \
      taken++;                                                                                \
      if (usual == full && !signbit((double)usual) == !signbit((double)full)) continue;       \
      printf("FAIL the shortcut of " #name " " #T " at %a, %a\n", (double)a, (double)b);      \
      return false;                                                                           \
    }                                                                                         \
    return taken > SHORTCUT_SAMPLES / 20;                                                     \
  }
#define AGREEMENT(name, T, ...) name##_##T##_agrees,
SHORTCUTS(DEFINE_AGREEMENT)

// Narrow integers divide as floats, and 64-bit ones as integers.
#define DEFINE_DIVISION(T)                                                                                  \
  static bool T##_divides_exactly(void) {                                                                   \
    for (int i = 0; i < SHORTCUT_SAMPLES; i++) {                                                            \
      mf_##T a = i % 16   ? (mf_##T)any_whole()                                                             \
                 : i % 32 ? mf_lowest_##T()                                                                 \
                          : mf_highest_##T(),                                                               \
             b = (mf_##T)any_whole();                                                                       \
      if (mf_mod_##T(a, b) == mf_mod_i64(a, b) && mf_floor_div_##T(a, b) == (mf_##T)mf_floor_div_i64(a, b)) \
        continue;                                                                                           \
      printf("FAIL dividing " #T " %lld by %lld\n", (mf_i64)a, (mf_i64)b);                                  \
      return false;                                                                                         \
    }                                                                                                       \
    return true;                                                                                            \
  }
#define DIVISION(T) T##_divides_exactly,
#define NARROW_INTEGERS(X) X(u8) X(u16) X(u32) X(i8) X(i16) X(i32)
NARROW_INTEGERS(DEFINE_DIVISION)

int main(int argc, char **argv) {
  static bool (*const checks[])(void) = {SHORTCUTS(AGREEMENT) NARROW_INTEGERS(DIVISION)};
  long stride = argc > 1 ? strtol(argv[1], NULL, 10) : 16411;
  int counts[2] = {0, 0};
  for (size_t i = 0; i < COUNT(functions); i++)
    if (argc < 3 || strcmp(argv[2], functions[i].name) == 0)
      counts[is_accurate(&functions[i], stride < 1 ? 1 : (mf_u32)stride)]++;
  for (size_t i = 0; argc < 3 && i < COUNT(checks); i++) counts[checks[i]()]++;
  printf("%d passed, %d failed\n", counts[true], counts[false]);
  return counts[false] != 0;
}
