/* The loops that go between FFTW's transforms. Numbers are complex, and aligned only to a part. */
#ifndef MF_CPU_FFT_STEPS_H
#define MF_CPU_FFT_STEPS_H

#include "moonfuse.h"

/* Twiddle k of a line is coarse[k / MF_FINE_TWIDDLES] * fine[k % MF_FINE_TWIDDLES]. */
enum { MF_FINE_TWIDDLES = 32 };

/* `width` neighbouring columns of an array, and as many lines elsewhere. Both steps are in bytes. */
typedef struct mf_strip {
  char *columns, *lines;
  int64_t length, width, stride, pitch;
} mf_strip;

/* A real signal of 2 * `half` values is transformed as a complex one of `half`. Untangling turns that
 * spectrum into the signal's, or back, by combining each frequency with `half` minus it. */
typedef struct mf_tangle {
  int64_t half, first, end; /* frequencies, up to and with half / 2 */
  const void *turns;        /* from `first` on; see mf_put_tangle_turns */
  const void *common;       /* a factor of them all, or NULL */
  bool is_inverse;
} mf_tangle;

/* Primes from 11 to this can be transformed by their defining sums. */
enum { MF_LARGEST_SUMMED = 113 };

typedef struct mf_fft_steps {
  int64_t element_bytes;
  void (*gather)(const mf_strip *strip);  /* columns to lines */
  void (*scatter)(const mf_strip *strip); /* and back */
  /* In these three, `to` may be `from`. */
  void (*multiply)(void *to, const void *from, const void *factors, int64_t count);
  void (*twiddle)(void *to, const void *from, const void *fine, const void *coarse, int64_t count);
  void (*untangle)(void *to, const void *from, const mf_tangle *tangle);
  /* Transforms each column of a matrix with `prime` rows into a row of `to`. See mf_put_waves. */
  void (*sum_columns)(void *to, const void *from, const void *waves, int64_t prime, int64_t columns);
  /* For an odd `count`: real values, or half a spectrum, as a whole complex line; and its real parts. */
  void (*widen)(void *to, const void *from, int64_t count);
  void (*mirror)(void *to, const void *from, int64_t count);
  void (*narrow)(void *to, const void *from, int64_t count);
} mf_fft_steps;

const mf_fft_steps *mf_fft_steps_for(mf_dtype real_dtype);

/* table[index] = scale * exp(2 pi i * numerator / denominator), exactly so on the axes. */
void mf_put_turn(const mf_fft_steps *steps, void *table, int64_t index, int64_t numerator,
                 int64_t denominator, double scale);
void mf_put_tangle_turns(const mf_fft_steps *steps, void *table, int64_t count, int64_t half,
                         bool is_inverse);
int64_t mf_wave_bytes(const mf_fft_steps *steps, int64_t prime);
void mf_put_waves(const mf_fft_steps *steps, void *table, int64_t prime, bool is_inverse);

#endif
