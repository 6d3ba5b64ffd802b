/* Transforms of contiguous lines, a group at a time, on the calling thread. FFTW's estimated plans are fast
 * for complex lines whose lengths have small factors, so others are turned into those. */
#ifndef MF_CPU_FFT_LINES_H
#define MF_CPU_FFT_LINES_H

#include "core/dtype.h"
#include "core/integers.h"
#include "cpu/fft_steps.h"
#include "cpu/fftw.h"

enum { MF_FFT_CACHE_LINE = 64 };

typedef enum mf_line_method {
  MF_LINES_BY_FFTW,
  MF_LINES_BY_HALVES,   /* real, of an even length: as complex ones of half that */
  MF_LINES_BY_WIDENING, /* real, of an odd length: as complex ones of the same */
  MF_LINES_BY_SUMS,     /* with a middling prime factor: that by its defining sums, and the rest by FFTW */
  MF_LINES_BY_CHIRP     /* with a large one: as a convolution, by Bluestein's method */
} mf_line_method;

/* A zeroed one holds nothing. */
typedef struct mf_lines {
  mf_line_method method;
  mf_fft_kind kind;
  const mf_fft_steps *steps;
  int64_t length, group, input_pitch, output_pitch; /* pitches are in bytes */
  int64_t scratch_bytes;
  /* Of a whole group and the last; of the rest after sums; or there and back for a chirp. */
  mf_fftw_plan plans[2];
  struct mf_lines *inner;       /* the complex lines behind real ones */
  int64_t prime, padded_length; /* for sums, and for a chirp */
  char *table;
} mf_lines;

/* For `each->batch` lines, which may have several axes. Every group must start at a multiple of
 * MF_FFTW_ALIGNMENT, on both sides. On failure, `lines` is still to be destroyed. */
bool mf_lines_plan(mf_lines *lines, const mf_transform *each, int64_t group, int64_t input_pitch,
                   int64_t output_pitch, mf_error *error);
/* `count` is a whole group, or what is left after the last one. The scratch is aligned to a cache line. */
void mf_lines_run(const mf_lines *lines, int64_t count, char *input, char *output, char *scratch);
void mf_lines_destroy(mf_lines *lines);

/* What is left of a length without its prime factors up to `largest`. */
static inline int64_t mf_rough_part(int64_t length, int64_t largest) {
  for (int64_t factor = 2; factor <= largest && length > 1; factor++)
    while (length % factor == 0) length /= factor;
  return length;
}

/* An odd number of cache lines spreads lines over the cache's sets. */
static inline int64_t mf_scratch_pitch(int64_t bytes) {
  return (mf_divide_up(bytes, MF_FFT_CACHE_LINE) | 1) * MF_FFT_CACHE_LINE;
}

static inline bool mf_is_inverse(mf_fft_kind kind) { return kind == MF_IFFT || kind == MF_IRFFT; }
static inline bool mf_is_real(mf_fft_kind kind) { return kind == MF_RFFT || kind == MF_IRFFT; }

static inline mf_transform mf_complex_lines(const mf_transform *like, int64_t batch, int64_t length) {
  return (mf_transform){mf_is_inverse(like->kind) ? MF_IFFT : MF_FFT, like->real_dtype, 1, batch, {length}};
}

/* Aligned to a cache line, for free(). */
char *mf_allocate_table(int64_t bytes, mf_error *error);

#endif
