#include "cpu/fft_lines.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"

enum {
  SHORTEST_HALVED = 32,
  LARGEST_DIRECT_FACTOR = 31, /* up to which a chirp would gain too little for its extra rounding */
  LONGEST_CHIRP = 2560        /* beyond which its transforms leave the nearest caches */
};

char *mf_allocate_table(int64_t bytes, mf_error *error) {
  char *table = aligned_alloc(MF_FFT_CACHE_LINE, (size_t)mf_scratch_pitch(bytes));
  if (!table) mf_fail_host_memory(error, (size_t)bytes);
  return table;
}

/* ---- By FFTW alone ---- */

static bool plan_by_fftw(mf_lines *lines, mf_transform each, mf_error *error) {
  int64_t element = lines->steps->element_bytes, left = each.batch % lines->group;
  int64_t input_distance = lines->input_pitch / (each.kind == MF_RFFT ? element / 2 : element);
  int64_t output_distance = lines->output_pitch / (each.kind == MF_IRFFT ? element / 2 : element);
  each.batch = lines->group;
  if (!mf_fftw_plan_create(&lines->whole_group, &each, input_distance, output_distance, error)) return false;
  each.batch = left;
  return left == 0 || mf_fftw_plan_create(&lines->last_group, &each, input_distance, output_distance, error);
}

/* ---- By halves ---- */

static bool plan_by_halves(mf_lines *lines, const mf_transform *each, mf_error *error) {
  bool is_inverse = each->kind == MF_IRFFT;
  int64_t half = lines->length / 2, element = lines->steps->element_bytes;
  int64_t pitch = mf_scratch_pitch(half * element);
  const mf_transform halved = mf_complex_lines(each, each->batch, half);
  lines->halves = calloc(1, sizeof *lines->halves);
  if (!lines->halves) return mf_fail_host_memory(error, sizeof *lines->halves);
  lines->table = mf_allocate_table((half / 2 + 1) * element, error);
  if (!lines->table ||
      !mf_lines_plan(lines->halves, &halved, lines->group, is_inverse ? pitch : lines->input_pitch,
                     is_inverse ? lines->output_pitch : pitch, error))
    return false;
  mf_put_tangle_turns(lines->steps, lines->table, half / 2 + 1, half, is_inverse);
  lines->scratch_bytes = lines->halves->scratch_bytes + lines->group * pitch;
  return true;
}

static void run_by_halves(const mf_lines *lines, int64_t count, char *input, char *output, char *scratch) {
  const mf_lines *halves = lines->halves;
  const mf_tangle tangle = {halves->length, 0,    halves->length / 2 + 1,
                            lines->table,   NULL, lines->kind == MF_IRFFT};
  char *tangled = scratch + halves->scratch_bytes;
  if (tangle.is_inverse) {
    for (int64_t i = 0; i < count; i++)
      lines->steps->untangle(tangled + i * halves->input_pitch, input + i * lines->input_pitch, &tangle);
    mf_lines_run(halves, count, tangled, output, scratch);
  } else {
    mf_lines_run(halves, count, input, tangled, scratch);
    for (int64_t i = 0; i < count; i++)
      lines->steps->untangle(output + i * lines->output_pitch, tangled + i * halves->output_pitch, &tangle);
  }
}

/* ---- By a chirp: with c[j] = exp(-pi i j^2 / n), the spectrum is c times (x c convolved with conj(c)) ----
 */

/* A power of two, or five times one. */
static int64_t fast_length(int64_t least) {
  int64_t power = 8;
  while (power < least) power *= 2;
  return power / 8 * 5 >= least ? power / 8 * 5 : power;
}

static int64_t padded_pitch(const mf_lines *lines) {
  return mf_scratch_pitch(lines->padded_length * lines->steps->element_bytes);
}

static bool plan_by_chirp(mf_lines *lines, const mf_transform *each, mf_error *error) {
  int64_t length = lines->length, padded = lines->padded_length = fast_length(2 * length - 1);
  int64_t pitch = padded_pitch(lines), sign = mf_is_inverse(each->kind) ? 1 : -1;
  lines->scratch_bytes = 2 * pitch;
  lines->table = mf_allocate_table(2 * pitch, error);
  if (!lines->table ||
      !mf_fftw_plan_create(&lines->forward, &(mf_transform){MF_FFT, each->real_dtype, 1, 1, {padded}}, padded,
                           padded, error) ||
      !mf_fftw_plan_create(&lines->backward, &(mf_transform){MF_IFFT, each->real_dtype, 1, 1, {padded}},
                           padded, padded, error))
    return false;
  memset(lines->table, 0, (size_t)pitch);
  for (int64_t j = 1 - length; j < length; j++)
    mf_put_turn(lines->steps, lines->table, mf_modulo(j, padded), -sign * j * j, 2 * length,
                1 / (double)padded);
  mf_fftw_execute(&lines->forward, lines->table, lines->table + pitch);
  for (int64_t j = 0; j < length; j++)
    mf_put_turn(lines->steps, lines->table, j, sign * j * j, 2 * length, 1);
  return true;
}

static void run_by_chirp(const mf_lines *lines, const char *input, char *output, char *scratch) {
  const mf_fft_steps *steps = lines->steps;
  int64_t length = lines->length, padded = lines->padded_length, pitch = padded_pitch(lines);
  char *signal = scratch, *spectrum = scratch + pitch;
  if (mf_is_real(lines->kind)) {
    (lines->kind == MF_RFFT ? steps->widen : steps->mirror)(signal, input, length);
    input = signal;
  }
  steps->multiply(signal, input, lines->table, length);
  memset(signal + length * steps->element_bytes, 0, (size_t)((padded - length) * steps->element_bytes));
  mf_fftw_execute(&lines->forward, signal, spectrum);
  steps->multiply(spectrum, spectrum, lines->table + pitch, padded);
  mf_fftw_execute(&lines->backward, spectrum, signal);
  bool ends_real = lines->kind == MF_IRFFT;
  steps->multiply(ends_real ? signal : output, signal, lines->table,
                  lines->kind == MF_RFFT ? length / 2 + 1 : length);
  if (ends_real) steps->narrow(output, signal, length);
  /* The first frequency of a real signal is real. */
  if (lines->kind == MF_RFFT) memset(output + steps->element_bytes / 2, 0, (size_t)steps->element_bytes / 2);
}

/* ---- Any ---- */

static mf_line_method method_for(const mf_transform *each) {
  int64_t length = each->sizes[0];
  if (each->rank > 1) return MF_LINES_BY_FFTW;
  if (mf_is_real(each->kind) && length % 2 == 0)
    return length < SHORTEST_HALVED ? MF_LINES_BY_FFTW : MF_LINES_BY_HALVES;
  return length <= LONGEST_CHIRP && mf_rough_part(length, LARGEST_DIRECT_FACTOR) > 1 ? MF_LINES_BY_CHIRP
                                                                                     : MF_LINES_BY_FFTW;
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
  case MF_LINES_BY_CHIRP: return plan_by_chirp(lines, each, error);
  default: return plan_by_fftw(lines, *each, error);
  }
}

void mf_lines_run(const mf_lines *lines, int64_t count, char *input, char *output, char *scratch) {
  switch (lines->method) {
  case MF_LINES_BY_HALVES: run_by_halves(lines, count, input, output, scratch); break;
  case MF_LINES_BY_CHIRP:
    for (int64_t i = 0; i < count; i++)
      run_by_chirp(lines, input + i * lines->input_pitch, output + i * lines->output_pitch, scratch);
    break;
  default: mf_fftw_execute(count < lines->group ? &lines->last_group : &lines->whole_group, input, output);
  }
}

void mf_lines_destroy(mf_lines *lines) {
  mf_fftw_plan_destroy(&lines->whole_group);
  mf_fftw_plan_destroy(&lines->last_group);
  mf_fftw_plan_destroy(&lines->forward);
  mf_fftw_plan_destroy(&lines->backward);
  if (lines->halves) mf_lines_destroy(lines->halves);
  free(lines->halves);
  free(lines->table);
}
