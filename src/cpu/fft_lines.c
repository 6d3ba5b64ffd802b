#include "cpu/fft_lines.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"

enum {
  SHORTEST_AS_COMPLEX = 32,
  LARGEST_VECTOR_FACTOR = 13, /* for which FFTW has vector code, in complex transforms only */
  LARGEST_REAL_FACTOR = 7,    /* with which its scalar code for odd real ones still does as well */
  LONGEST_IN_SCRATCH = 8192,
  LONGEST_CHIRP = 2560 /* beyond which its transforms leave the nearest caches */
};

char *mf_allocate_table(int64_t bytes, mf_error *error) {
  char *table = aligned_alloc(MF_FFT_CACHE_LINE, (size_t)mf_scratch_pitch(bytes));
  if (!table) mf_fail_host_memory(error, (size_t)bytes);
  return table;
}

static int64_t line_pitch(const mf_lines *lines, int64_t length) {
  return mf_scratch_pitch(length * lines->steps->element_bytes);
}

static bool plan_inner(mf_lines *lines, mf_transform each, int64_t input_pitch, int64_t output_pitch,
                       mf_error *error) {
  lines->inner = calloc(1, sizeof *lines->inner);
  if (!lines->inner) return mf_fail_host_memory(error, sizeof *lines->inner);
  return mf_lines_plan(lines->inner, &each, lines->group, input_pitch, output_pitch, error);
}

/* ---- By FFTW alone ---- */

static bool plan_by_fftw(mf_lines *lines, mf_transform each, mf_error *error) {
  int64_t element = lines->steps->element_bytes, left = each.batch % lines->group;
  int64_t input_distance = lines->input_pitch / (each.kind == MF_RFFT ? element / 2 : element);
  int64_t output_distance = lines->output_pitch / (each.kind == MF_IRFFT ? element / 2 : element);
  each.batch = lines->group;
  if (!mf_fftw_plan_create(&lines->plans[0], &each, input_distance, output_distance, error)) return false;
  each.batch = left;
  return left == 0 || mf_fftw_plan_create(&lines->plans[1], &each, input_distance, output_distance, error);
}

/* ---- By halves ---- */

static bool plan_by_halves(mf_lines *lines, const mf_transform *each, mf_error *error) {
  bool is_inverse = each->kind == MF_IRFFT;
  int64_t half = lines->length / 2, pitch = line_pitch(lines, half);
  lines->table = mf_allocate_table((half / 2 + 1) * lines->steps->element_bytes, error);
  if (!lines->table ||
      !plan_inner(lines, mf_complex_lines(each, each->batch, half), is_inverse ? pitch : lines->input_pitch,
                  is_inverse ? lines->output_pitch : pitch, error))
    return false;
  mf_put_tangle_turns(lines->steps, lines->table, half / 2 + 1, half, is_inverse);
  lines->scratch_bytes = lines->inner->scratch_bytes + lines->group * pitch;
  return true;
}

/* Untangling writes from both ends of a line, which the processor does not foresee. */
static void fetch_for_writing(char *memory, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += MF_FFT_CACHE_LINE) __builtin_prefetch(memory + at, 1, 2);
}

static void run_by_halves(const mf_lines *lines, int64_t count, char *input, char *output, char *scratch) {
  const mf_lines *halves = lines->inner;
  const mf_tangle tangle = {halves->length, 0,    halves->length / 2 + 1,
                            lines->table,   NULL, lines->kind == MF_IRFFT};
  char *tangled = scratch + halves->scratch_bytes;
  if (tangle.is_inverse) {
    for (int64_t i = 0; i < count; i++)
      lines->steps->untangle(tangled + i * halves->input_pitch, input + i * lines->input_pitch, &tangle);
    mf_lines_run(halves, count, tangled, output, scratch);
  } else {
    if (lines->length <= LONGEST_IN_SCRATCH) fetch_for_writing(output, count * lines->output_pitch);
    mf_lines_run(halves, count, input, tangled, scratch);
    for (int64_t i = 0; i < count; i++)
      lines->steps->untangle(output + i * lines->output_pitch, tangled + i * halves->output_pitch, &tangle);
  }
}

/* ---- By widening. Two lines could share one transform, but then also their errors and NaNs. ---- */

static bool plan_by_widening(mf_lines *lines, const mf_transform *each, mf_error *error) {
  int64_t pitch = line_pitch(lines, lines->length);
  if (!plan_inner(lines, mf_complex_lines(each, 1, lines->length), pitch, pitch, error)) return false;
  lines->scratch_bytes = lines->inner->scratch_bytes + 2 * pitch;
  return true;
}

static void run_by_widening(const mf_lines *lines, const char *input, char *output, char *scratch) {
  const mf_fft_steps *steps = lines->steps;
  char *before = scratch + lines->inner->scratch_bytes, *after = before + lines->inner->input_pitch;
  (lines->kind == MF_RFFT ? steps->widen : steps->mirror)(before, input, lines->length);
  mf_lines_run(lines->inner, 1, before, after, scratch);
  if (lines->kind == MF_IRFFT) {
    steps->narrow(output, after, lines->length);
    return;
  }
  memcpy(output, after, (size_t)((lines->length / 2 + 1) * steps->element_bytes));
  memset(output + steps->element_bytes / 2, 0, (size_t)steps->element_bytes / 2); /* the total is real */
}

/* ---- By sums. The table has the twiddles, and then the waves. ---- */

static int64_t largest_factor(int64_t length) {
  for (int64_t factor = 2; factor * factor <= length; factor++)
    while (length % factor == 0 && length > factor) length /= factor;
  return length;
}

static bool plan_by_sums(mf_lines *lines, const mf_transform *each, mf_error *error) {
  int64_t length = lines->length, prime = lines->prime = largest_factor(length),
          pitch = line_pitch(lines, length);
  bool is_inverse = mf_is_inverse(each->kind);
  lines->scratch_bytes = 2 * pitch;
  lines->table = mf_allocate_table(pitch + mf_wave_bytes(lines->steps, prime), error);
  if (!lines->table) return false;
  for (int64_t i = 0; i < length; i++)
    mf_put_turn(lines->steps, lines->table, i, (is_inverse ? 1 : -1) * (i / prime) * (i % prime), length, 1);
  mf_put_waves(lines->steps, lines->table + pitch, prime, is_inverse);
  const mf_transform rest = mf_complex_lines(each, prime, length / prime);
  return prime == length || mf_fftw_plan_columns(&lines->plans[0], &rest, error);
}

static void run_by_sums(const mf_lines *lines, const char *input, char *output, char *scratch) {
  const mf_fft_steps *steps = lines->steps;
  int64_t length = lines->length, pitch = line_pitch(lines, length);
  bool is_prime = lines->prime == length;
  steps->sum_columns(is_prime ? output : scratch, input, lines->table + pitch, lines->prime,
                     length / lines->prime);
  if (is_prime) return;
  steps->multiply(scratch, scratch, lines->table, length);
  mf_fftw_execute(&lines->plans[0], scratch, scratch + pitch); /* a line of the output may be misaligned */
  memcpy(output, scratch + pitch, (size_t)(length * steps->element_bytes));
}

/* ---- By a chirp c[j] = exp(-pi i j^2 / n): the spectrum is c times (x c convolved with conj(c)) ---- */

/* A power of two, or five times one. */
static int64_t fast_length(int64_t least) {
  int64_t power = 8;
  while (power < least) power *= 2;
  return power / 8 * 5 >= least ? power / 8 * 5 : power;
}

/* The table has the chirp, and then the spectrum of its conjugate. */
static bool plan_by_chirp(mf_lines *lines, const mf_transform *each, mf_error *error) {
  int64_t length = lines->length, padded = lines->padded_length = fast_length(2 * length - 1);
  int64_t pitch = line_pitch(lines, padded), sign = mf_is_inverse(each->kind) ? 1 : -1;
  lines->scratch_bytes = 2 * pitch;
  lines->table = mf_allocate_table(2 * pitch, error);
  if (!lines->table ||
      !mf_fftw_plan_create(&lines->plans[0], &(mf_transform){MF_FFT, each->real_dtype, 1, 1, {padded}},
                           padded, padded, error) ||
      !mf_fftw_plan_create(&lines->plans[1], &(mf_transform){MF_IFFT, each->real_dtype, 1, 1, {padded}},
                           padded, padded, error))
    return false;
  memset(lines->table, 0, (size_t)pitch);
  for (int64_t j = 1 - length; j < length; j++)
    mf_put_turn(lines->steps, lines->table, mf_modulo(j, padded), -sign * j * j, 2 * length,
                1 / (double)padded);
  mf_fftw_execute(&lines->plans[0], lines->table, lines->table + pitch);
  for (int64_t j = 0; j < length; j++)
    mf_put_turn(lines->steps, lines->table, j, sign * j * j, 2 * length, 1);
  return true;
}

static void run_by_chirp(const mf_lines *lines, const char *input, char *output, char *scratch) {
  const mf_fft_steps *steps = lines->steps;
  int64_t length = lines->length, padded = lines->padded_length, pitch = line_pitch(lines, padded);
  char *signal = scratch, *spectrum = scratch + pitch;
  steps->multiply(signal, input, lines->table, length);
  memset(signal + length * steps->element_bytes, 0, (size_t)((padded - length) * steps->element_bytes));
  mf_fftw_execute(&lines->plans[0], signal, spectrum);
  steps->multiply(spectrum, spectrum, lines->table + pitch, padded);
  mf_fftw_execute(&lines->plans[1], spectrum, signal);
  steps->multiply(output, signal, lines->table, length);
}

/* ---- Any ---- */

/* A chirp has twice the error of the other methods, so it is only for primes where FFTW convolves too. */
static mf_line_method method_for(const mf_transform *each) {
  int64_t length = each->sizes[0];
  bool is_real = mf_is_real(each->kind);
  if (each->rank > 1 || (is_real && length < SHORTEST_AS_COMPLEX)) return MF_LINES_BY_FFTW;
  if (is_real && length % 2 == 0) return MF_LINES_BY_HALVES;
  if (length > LONGEST_IN_SCRATCH) return MF_LINES_BY_FFTW;
  int64_t prime = largest_factor(length);
  if (prime > MF_LARGEST_SUMMED && length > LONGEST_CHIRP) return MF_LINES_BY_FFTW;
  if (is_real) return prime > LARGEST_REAL_FACTOR ? MF_LINES_BY_WIDENING : MF_LINES_BY_FFTW;
  if (prime <= LARGEST_VECTOR_FACTOR) return MF_LINES_BY_FFTW;
  return prime <= MF_LARGEST_SUMMED ? MF_LINES_BY_SUMS : MF_LINES_BY_CHIRP;
}

bool mf_lines_plan(mf_lines *lines, const mf_transform *each, int64_t group, int64_t input_pitch,
                   int64_t output_pitch, mf_error *error) {
  *lines = (mf_lines){.method = method_for(each),
                      .kind = each->kind,
                      .steps = mf_fft_steps_for(each->real_dtype),
                      .length = each->sizes[0],
                      .group = mf_smaller(group, each->batch),
                      .input_pitch = input_pitch,
                      .output_pitch = output_pitch};
  switch (lines->method) {
  case MF_LINES_BY_HALVES: return plan_by_halves(lines, each, error);
  case MF_LINES_BY_WIDENING: return plan_by_widening(lines, each, error);
  case MF_LINES_BY_SUMS: return plan_by_sums(lines, each, error);
  case MF_LINES_BY_CHIRP: return plan_by_chirp(lines, each, error);
  default: return plan_by_fftw(lines, *each, error);
  }
}

typedef void line_runner(const mf_lines *lines, const char *input, char *output, char *scratch);

void mf_lines_run(const mf_lines *lines, int64_t count, char *input, char *output, char *scratch) {
  static line_runner *const one_at_a_time[] = {[MF_LINES_BY_WIDENING] = run_by_widening,
                                               [MF_LINES_BY_SUMS] = run_by_sums,
                                               [MF_LINES_BY_CHIRP] = run_by_chirp};
  if (lines->method == MF_LINES_BY_FFTW)
    mf_fftw_execute(&lines->plans[count < lines->group], input, output);
  else if (lines->method == MF_LINES_BY_HALVES)
    run_by_halves(lines, count, input, output, scratch);
  else
    for (int64_t i = 0; i < count; i++)
      one_at_a_time[lines->method](lines, input + i * lines->input_pitch, output + i * lines->output_pitch,
                                   scratch);
}

void mf_lines_destroy(mf_lines *lines) {
  mf_fftw_plan_destroy(&lines->plans[0]);
  mf_fftw_plan_destroy(&lines->plans[1]);
  if (lines->inner) mf_lines_destroy(lines->inner);
  free(lines->inner);
  free(lines->table);
}
