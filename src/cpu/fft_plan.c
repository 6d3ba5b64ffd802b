#include "cpu/fft_plan.h"

#include <math.h>
#include <stdlib.h>

enum {
  WHOLE_PLAN_ELEMENTS = 1024, /* up to which one plan covers several axes */
  GROUP_ELEMENTS = 2048,      /* that one run of a plan should cover */
  STRIP_BYTES = 256,          /* of neighbouring columns, copied together */
  FEWEST_STRIP_ELEMENTS = 1024,
  MOST_STRIP_ELEMENTS = 1 << 20,
  SHORTEST_FOLDED = 8192, /* FFTW is three times slower for each element beyond the nearest cache */
  SHORTEST_FOLD = 16,
  UNTANGLED_AT_ONCE = 2048
};

static int64_t complex_bytes(const mf_transform *transform) {
  return 2 * (int64_t)mf_dtype_size(transform->real_dtype);
}

/* The product of the sizes from axis `first` on. */
static int64_t signal_elements(const mf_transform *transform, int64_t first) {
  int64_t product = 1;
  for (int64_t axis = first; axis < transform->rank; axis++) product *= transform->sizes[axis];
  return product;
}

static int64_t spectrum_elements(const mf_transform *transform, int64_t first) {
  int64_t last = transform->sizes[transform->rank - 1], elements = signal_elements(transform, first);
  return mf_is_real(transform->kind) ? elements / last * (last / 2 + 1) : elements;
}

/* How many arrays of the axes from `first` on there are. */
static int64_t count_slabs(const mf_transform *transform, int64_t first) {
  return transform->batch * (signal_elements(transform, 0) / signal_elements(transform, first));
}

/* Of one of those. */
static int64_t slab_bytes(const mf_transform *transform, int64_t first, bool in_input) {
  return transform->kind == (in_input ? MF_RFFT : MF_IRFFT)
             ? signal_elements(transform, first) * complex_bytes(transform) / 2
             : spectrum_elements(transform, first) * complex_bytes(transform);
}

/* Over the slabs of the axes from `first` on. */
static mf_fft_pass *add_pass(mf_fft_passes *passes, const mf_transform *transform, mf_pass_kind kind,
                             int64_t first, bool reads_input, bool writes_input) {
  mf_fft_pass *pass = &passes->at[passes->count++];
  *pass = (mf_fft_pass){.kind = kind,
                        .reads_input = reads_input,
                        .writes_input = writes_input,
                        .slabs = count_slabs(transform, first),
                        .read_slab_bytes = slab_bytes(transform, first, reads_input),
                        .written_slab_bytes = slab_bytes(transform, first, writes_input),
                        .elements = transform->batch * spectrum_elements(transform, 0)};
  return pass;
}

/* The slabs of the axes from `first` on are its rows. */
static bool plan_rows(mf_fft_passes *passes, const mf_transform *transform, int64_t first, mf_error *error) {
  mf_fft_pass *pass = add_pass(passes, transform, MF_PASS_ROWS, first, true, false);
  mf_transform each = {transform->kind, transform->real_dtype, transform->rank - first, pass->slabs, {0}};
  for (int64_t axis = 0; axis < each.rank; axis++) each.sizes[axis] = transform->sizes[first + axis];
  int64_t group = mf_divide_up(GROUP_ELEMENTS, spectrum_elements(transform, first));
  while ((group * pass->read_slab_bytes | group * pass->written_slab_bytes) % MF_FFTW_ALIGNMENT) group++;
  if (!mf_lines_plan(&pass->lines, &each, group, pass->read_slab_bytes, pass->written_slab_bytes, error))
    return false;
  pass->count = pass->slabs;
  pass->slabs = 1;
  pass->width = pass->lines.group;
  pass->scratch_bytes = pass->lines.scratch_bytes;
  return true;
}

/* The scratch holds a strip and one more group: each group's results take the place of the one before it. */
static bool plan_strips(mf_fft_pass *pass, const mf_transform *transform, int64_t length, int64_t count,
                        mf_error *error) {
  int64_t element = complex_bytes(transform), pitch = mf_scratch_pitch(length * element);
  int64_t width = mf_larger(STRIP_BYTES / element, FEWEST_STRIP_ELEMENTS / length);
  pass->count = count;
  pass->width = mf_smaller(mf_smaller(width, mf_divide_up(MOST_STRIP_ELEMENTS, length)), count);
  int64_t group = pass->width;
  while (group % 2 == 0 && group * length > GROUP_ELEMENTS) group /= 2;
  const mf_transform each = mf_complex_lines(transform, count, length);
  if (!mf_lines_plan(&pass->lines, &each, group, pitch, pitch, error)) return false;
  pass->scratch_bytes = pass->lines.scratch_bytes + (pass->width + group) * pitch;
  return true;
}

static bool plan_columns(mf_fft_passes *passes, const mf_transform *transform, int64_t first,
                         mf_error *error) {
  bool in_input = transform->kind == MF_IRFFT;
  for (int64_t axis = first - 1; axis >= 0; axis--)
    if (transform->sizes[axis] > 1 &&
        !plan_strips(add_pass(passes, transform, MF_PASS_COLUMNS, axis, in_input, in_input), transform,
                     transform->sizes[axis], spectrum_elements(transform, axis + 1), error))
      return false;
  return true;
}

/* ---- A long last axis ---- */

/* Of the last axis as complex numbers, or 0 for an odd real one. */
static int64_t complex_length(const mf_transform *transform) {
  int64_t length = transform->sizes[transform->rank - 1];
  return !mf_is_real(transform->kind) ? length : length % 2 ? 0 : length / 2;
}

/* The shorter side of the squarest matrix of `length` elements, or 0 if it is not worth folding. */
static int64_t height_of_fold(int64_t length) {
  for (int64_t height = (int64_t)sqrt((double)length); length >= SHORTEST_FOLDED && height >= SHORTEST_FOLD;
       height--)
    if (length % height == 0) return height;
  return 0;
}

static bool plan_untangling(mf_fft_passes *passes, const mf_transform *transform, mf_error *error) {
  bool is_inverse = passes->is_inverse;
  mf_fft_pass *pass =
      add_pass(passes, transform, MF_PASS_UNTANGLE, transform->rank - 1, is_inverse, is_inverse);
  pass->half = complex_length(transform);
  pass->count = pass->half / 2 + 1;
  pass->width = UNTANGLED_AT_ONCE;
  pass->table = mf_allocate_table(pass->width * complex_bytes(transform), error);
  if (pass->table) mf_put_tangle_turns(passes->steps, pass->table, pass->width, pass->half, is_inverse);
  return pass->table != NULL;
}

/* Frequency k of column j turns by j k / length. */
static bool plan_twiddles(const mf_fft_passes *passes, mf_fft_pass *pass, int64_t height, mf_error *error) {
  pass->twiddles = MF_FINE_TWIDDLES + mf_divide_up(height, MF_FINE_TWIDDLES);
  pass->table = mf_allocate_table(pass->count * pass->twiddles * passes->steps->element_bytes, error);
  for (int64_t j = 0; pass->table && j < pass->count; j++)
    for (int64_t i = 0; i < pass->twiddles; i++) {
      int64_t k = i < MF_FINE_TWIDDLES ? i : (i - MF_FINE_TWIDDLES) * MF_FINE_TWIDDLES;
      mf_put_turn(passes->steps, pass->table, j * pass->twiddles + i, passes->is_inverse ? j * k : -j * k,
                  height * pass->count, 1);
    }
  return pass->table != NULL;
}

/* The input is read as a tall matrix, and the output as its transpose,
 * which puts the frequencies in order. */
static bool plan_long_rows(mf_fft_passes *passes, const mf_transform *transform, int64_t shorter,
                           mf_error *error) {
  int64_t last = transform->rank - 1, longer = complex_length(transform) / shorter;
  if (transform->kind == MF_IRFFT && !plan_untangling(passes, transform, error)) return false;
  mf_fft_pass *fold = add_pass(passes, transform, MF_PASS_FOLD, last, true, false);
  return plan_strips(fold, transform, longer, shorter, error) && plan_twiddles(passes, fold, longer, error) &&
         plan_strips(add_pass(passes, transform, MF_PASS_COLUMNS, last, false, false), transform, shorter,
                     longer, error) &&
         (transform->kind != MF_RFFT || plan_untangling(passes, transform, error));
}

/* ---- All the axes ---- */

bool mf_plan_passes(mf_fft_passes *passes, const mf_transform *transform, mf_error *error) {
  passes->steps = mf_fft_steps_for(transform->real_dtype);
  passes->is_inverse = mf_is_inverse(transform->kind);
  int64_t first = transform->rank - 1, shorter = height_of_fold(complex_length(transform));
  while (first > 0 && signal_elements(transform, first - 1) <= WHOLE_PLAN_ELEMENTS) first--;
  bool ends_real = transform->kind == MF_IRFFT;
  return (!ends_real || plan_columns(passes, transform, first, error)) &&
         (shorter ? plan_long_rows(passes, transform, shorter, error)
                  : plan_rows(passes, transform, first, error)) &&
         (ends_real || plan_columns(passes, transform, first, error));
}

void mf_destroy_passes(mf_fft_passes *passes) {
  for (int i = 0; i < passes->count; i++) {
    mf_lines_destroy(&passes->at[i].lines);
    free(passes->at[i].table);
  }
}
