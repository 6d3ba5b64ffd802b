#include "cpu/fft_steps.h"

#include <math.h>
#include <string.h>

#include "core/integers.h"
#include "cpu/clones.h"

#define INLINED __attribute__((always_inline)) static inline

typedef float floats __attribute__((vector_size(32), aligned(4), may_alias));
typedef double doubles __attribute__((vector_size(32), aligned(4), may_alias));
typedef double two_words __attribute__((vector_size(16), aligned(4), may_alias));

enum {
  CACHE_LINE = 64,
  SIDE = 4,      /* of the squares that are transposed */
  ROWS_AHEAD = 4 /* to prefetch, since the processor does not follow a stride across pages */
};

/* Numbers of 8 bytes go two by two. */
INLINED void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step,
                              int64_t element) {
  int64_t at_once = (int64_t)sizeof(two_words) / element;
  _Pragma("GCC unroll 4") for (int64_t j = 0; j < SIDE; j += at_once)
      _Pragma("GCC unroll 4") for (int64_t i = 0; i < SIDE; i += at_once) {
    const char *source = from + i * from_step + j * element;
    char *target = to + j * to_step + i * element;
    two_words upper = *(const two_words *)source;
    if (at_once == 1) {
      *(two_words *)target = upper;
    } else {
      two_words lower = *(const two_words *)(source + from_step);
      *(two_words *)target = (two_words){upper[0], lower[0]};
      *(two_words *)(target + to_step) = (two_words){upper[1], lower[1]};
    }
  }
}

/* `element` and `gathers` are constants once this is inlined. */
INLINED void exchange(const mf_strip s, int64_t element, bool gathers) {
  for (int64_t i = 0; i < s.length; i += SIDE) {
    for (int64_t row = i + ROWS_AHEAD; row < mf_smaller(i + ROWS_AHEAD + SIDE, s.length); row++) {
      const char *first = s.columns + row * s.stride, *end = first + s.width * element;
      for (first -= (uintptr_t)first % CACHE_LINE; first < end; first += CACHE_LINE)
        __builtin_prefetch(first);
    }
    int64_t rows = mf_smaller(s.length - i, SIDE), j = 0;
    char *columns = s.columns + i * s.stride, *lines = s.lines + i * element;
    for (; rows == SIDE && j + SIDE <= s.width; j += SIDE)
      if (gathers)
        transpose_square(lines + j * s.pitch, s.pitch, columns + j * element, s.stride, element);
      else
        transpose_square(columns + j * element, s.stride, lines + j * s.pitch, s.pitch, element);
    for (; j < s.width; j++)
      for (int64_t row = 0; row < rows; row++) {
        char *in_column = columns + row * s.stride + j * element,
             *in_line = lines + j * s.pitch + row * element;
        memcpy(gathers ? in_line : in_column, gathers ? in_column : in_line, (size_t)element);
      }
  }
}

#define NAMED(name) name##_f32
#define REAL float
#define VECTOR floats
#define EACH_NUMBER(X) X(0), X(1), X(2), X(3)
#include "cpu/fft_step_loops.h"

#define NAMED(name) name##_f64
#define REAL double
#define VECTOR doubles
#define EACH_NUMBER(X) X(0), X(1)
#include "cpu/fft_step_loops.h"

const mf_fft_steps *mf_fft_steps_for(mf_dtype real_dtype) {
  return real_dtype == MF_F32 ? &steps_f32 : &steps_f64;
}

/* The nearest quarter turn is taken out in integers, so the angle that is left is small and accurate. */
static void find_turn(int64_t numerator, int64_t denominator, double *real, double *imaginary) {
  int64_t fourfold = 4 * mf_modulo(numerator, denominator),
          quarters = (fourfold + denominator / 2) / denominator;
  double angle = M_PI_2 * ((double)(fourfold - quarters * denominator) / (double)denominator);
  const double cosine = cos(angle), sine = sin(angle), reals[] = {cosine, -sine, -cosine, sine};
  *real = reals[quarters % 4];
  *imaginary = reals[(quarters + 3) % 4];
}

static void put(const mf_fft_steps *steps, void *table, int64_t index, double real, double imaginary) {
  if (steps == &steps_f32)
    memcpy((float *)table + 2 * index, (float[]){(float)real, (float)imaginary}, 2 * sizeof(float));
  else
    memcpy((double *)table + 2 * index, (double[]){real, imaginary}, 2 * sizeof(double));
}

void mf_put_turn(const mf_fft_steps *steps, void *table, int64_t index, int64_t numerator,
                 int64_t denominator, double scale) {
  double real, imaginary;
  find_turn(numerator, denominator, &real, &imaginary);
  put(steps, table, index, scale * real, scale * imaginary);
}

/* Going forward, turn k is -i/2 exp(-2 pi i k / (2 half)). Coming back it is twice the conjugate. */
void mf_put_tangle_turns(const mf_fft_steps *steps, void *table, int64_t count, int64_t half,
                         bool is_inverse) {
  for (int64_t k = 0; k < count; k++)
    mf_put_turn(steps, table, k, (is_inverse ? 1 : -1) * (2 * k + half), 4 * half, is_inverse ? 1 : 0.5);
}

/* Frequencies from 1 go two vectors at a time. The last ones may pass the middle, but never the prime. */
static int64_t frequencies_at_once(const mf_fft_steps *steps) {
  return 2 * (int64_t)sizeof(floats) / steps->element_bytes;
}

int64_t mf_wave_bytes(const mf_fft_steps *steps, int64_t prime) {
  return mf_divide_up(prime / 2, frequencies_at_once(steps)) * (prime / 2) * 4 * (int64_t)sizeof(floats);
}

/* For each such run and each pair of rows: the cosines, twice each, and then the sines, with the signs that
 * multiply a number by i once its parts are swapped. */
void mf_put_waves(const mf_fft_steps *steps, void *table, int64_t prime, bool is_inverse) {
  int64_t at_once = frequencies_at_once(steps), index = 0;
  for (int64_t first = 1; first <= prime / 2; first += at_once)
    for (int64_t row = 1; row <= prime / 2; row++, index += at_once)
      for (int64_t k = first; k < first + at_once; k++, index++) {
        double cosine, sine;
        find_turn(is_inverse ? row * k : -row * k, prime, &cosine, &sine);
        put(steps, table, index, cosine, cosine);
        put(steps, table, index + at_once, -sine, sine);
      }
}
