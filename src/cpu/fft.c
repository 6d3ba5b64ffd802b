/* Fourier transforms: the cache of plans, and their passes, which the workers share. */
#include "cpu/cpu.h"

#include "core/error.h"
#include "core/room.h"
#include "cpu/fft_plan.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
  MAX_PLANS = 64,
  LARGEST_SMALL_FACTOR = 13,
  ROUGH_TABLES = 8,
  LEAST_CHECKED_BYTES = 1 << 20, /* below which looking for room would slow a transform */
  PIECE_ELEMENTS = 8192,         /* that repay handing over to another thread */
  PIECES_FOR_A_THREAD = 8
};

/* ---- Plans ---- */

typedef struct plan {
  mf_fft_passes passes;
  int64_t references; /* the cache's, and one for each holder */
  size_t rough_bytes;
} plan;

static void destroy_plan(plan *plan) {
  mf_destroy_passes(&plan->passes);
  free(plan);
}

void mf_cpu_release_transform(mf_context *context, void *held) {
  (void)context;
  plan *plan = held;
  if (--plan->references == 0) destroy_plan(plan);
}

/* FFTW ends the process when it cannot allocate. Its tables take about as much as one axis of the data. A
 * length with a large prime factor takes several times that factor more, and again in each thread that runs.
 */
static size_t rough_bytes(const mf_transform *transform) {
  int64_t elements = 0;
  for (int64_t axis = 0; axis < transform->rank; axis++)
    elements += mf_rough_part(transform->sizes[axis], LARGEST_SMALL_FACTOR) * ROUGH_TABLES;
  return (size_t)elements * 2 * mf_dtype_size(transform->real_dtype);
}

static bool check_room(const mf_context *context, size_t bytes, mf_error *error) {
  return mf_host_has_room(bytes) || mf_fail_device_memory(context, bytes, error);
}

static bool has_room_to_plan(const mf_context *context, const mf_transform *transform, mf_error *error) {
  size_t bytes = rough_bytes(transform);
  for (int64_t axis = 0; axis < transform->rank; axis++)
    bytes += (size_t)transform->sizes[axis] * 2 * mf_dtype_size(transform->real_dtype);
  return check_room(context, bytes, error);
}

static bool has_room_to_run(const mf_context *context, const plan *plan, const mf_transform *transform,
                            mf_error *error) {
  if (plan->rough_bytes < LEAST_CHECKED_BYTES) return true;
  int64_t threads = transform->rank > 1 ? context->threads : mf_smaller(context->threads, transform->batch);
  return check_room(context, plan->rough_bytes / 2 * (size_t)threads, error);
}

static plan *find_plan(mf_context *context, const mf_transform *transform, mf_error *error) {
  mf_table *plans = &((mf_cpu *)context->state)->fft_plans;
  plan *plan = mf_table_find(plans, transform, sizeof *transform);
  if (plan || !has_room_to_plan(context, transform, error)) return plan;
  plan = calloc(1, sizeof *plan);
  if (!plan) {
    mf_fail_host_memory(error, sizeof *plan);
    return NULL;
  }
  if (!mf_plan_passes(&plan->passes, transform, error) ||
      !mf_table_insert(plans, transform, sizeof *transform, plan, error)) {
    destroy_plan(plan);
    return NULL;
  }
  plan->references = 1;
  plan->rough_bytes = rough_bytes(transform);
  if (plans->count > MAX_PLANS) mf_cpu_release_transform(context, mf_table_evict(plans));
  return plan;
}

void *mf_cpu_hold_transform(mf_context *context, const mf_transform *transform, mf_error *error) {
  plan *plan = find_plan(context, transform, error);
  if (plan) plan->references++;
  return plan;
}

void mf_cpu_drop_fft_plans(mf_context *context) {
  mf_cpu *cpu = context->state;
  for (plan *plan; (plan = mf_table_evict(&cpu->fft_plans));) mf_cpu_release_transform(context, plan);
}

/* ---- Running ---- */

typedef struct sweep {
  const mf_fft_passes *passes;
  const mf_fft_pass *pass;
  char *read, *written;
  atomic_bool lacks_scratch;
} sweep;

/* Some rows, columns or frequencies of one slab. */
typedef struct unit {
  char *read, *written, *scratch;
  int64_t first, width;
} unit;

static void transform_rows(const mf_lines *lines, const unit *u) {
  mf_lines_run(lines, u->width, u->read + u->first * lines->input_pitch,
               u->written + u->first * lines->output_pitch, u->scratch);
}

static void transform_columns(const mf_fft_pass *pass, const unit *u) {
  const mf_lines *lines = &pass->lines;
  const mf_fft_steps *steps = lines->steps;
  int64_t element = steps->element_bytes, pitch = lines->input_pitch;
  char *results = u->scratch + lines->scratch_bytes, *gathered = results + lines->group * pitch;
  mf_strip strip = {u->read + u->first * element, gathered, lines->length, u->width,
                    pass->count * element,        pitch};
  steps->gather(&strip);
  for (int64_t first = 0; first < u->width; first += lines->group) {
    int64_t count = mf_smaller(lines->group, u->width - first);
    mf_lines_run(lines, count, gathered + first * pitch, results + first * pitch, u->scratch);
    for (int64_t i = first; pass->kind == MF_PASS_FOLD && i < first + count; i++) {
      const char *fine = pass->table + (u->first + i) * pass->twiddles * element;
      steps->twiddle(u->written + (u->first + i) * lines->length * element, results + i * pitch, fine,
                     fine + MF_FINE_TWIDDLES * element, lines->length);
    }
  }
  strip.lines = results;
  if (pass->kind == MF_PASS_COLUMNS) steps->scatter(&strip);
}

static void untangle(const mf_fft_passes *passes, const mf_fft_pass *pass, const unit *u) {
  union {
    float f32[2];
    double f64[2];
  } common;
  mf_put_turn(passes->steps, &common, 0, passes->is_inverse ? u->first : -u->first, 2 * pass->half, 1);
  const mf_tangle tangle = {pass->half,  u->first, u->first + u->width,
                            pass->table, &common,  passes->is_inverse};
  passes->steps->untangle(u->written, u->read, &tangle);
}

static void run_units(void *argument, int64_t begin, int64_t end) {
  sweep *sweep = argument;
  const mf_fft_pass *pass = sweep->pass;
  /* An aligned allocation would fragment the heap. */
  char *memory = pass->scratch_bytes ? malloc((size_t)pass->scratch_bytes + MF_FFT_CACHE_LINE) : NULL;
  if (pass->scratch_bytes && !memory) {
    sweep->lacks_scratch = true;
    return;
  }
  int64_t in_a_slab = mf_divide_up(pass->count, pass->width);
  for (int64_t i = begin; i < end; i++) {
    int64_t slab = i / in_a_slab, first = i % in_a_slab * pass->width;
    const unit u = {sweep->read + slab * pass->read_slab_bytes,
                    sweep->written + slab * pass->written_slab_bytes,
                    memory ? memory + -(uintptr_t)memory % MF_FFT_CACHE_LINE : NULL, first,
                    mf_smaller(pass->width, pass->count - first)};
    switch (pass->kind) {
    case MF_PASS_ROWS: transform_rows(&pass->lines, &u); break;
    case MF_PASS_UNTANGLE: untangle(sweep->passes, pass, &u); break;
    default: transform_columns(pass, &u); break;
    }
  }
  free(memory);
}

static bool share(mf_context *context, sweep *sweep, mf_error *error) {
  const mf_fft_pass *pass = sweep->pass;
  int64_t units = pass->slabs * mf_divide_up(pass->count, pass->width);
  int64_t pieces =
      mf_smaller(pass->elements / PIECE_ELEMENTS, (int64_t)context->threads * PIECES_FOR_A_THREAD);
  return mf_cpu_share(context, run_units, sweep, units, mf_divide_up(units, mf_larger(pieces, 1)), error) &&
         (!sweep->lacks_scratch || mf_fail_host_memory(error, (size_t)pass->scratch_bytes));
}

bool mf_cpu_run_transform(mf_context *context, void *held, const mf_transform *transform, void *input,
                          void *output, mf_error *error) {
  if (!has_room_to_run(context, held, transform, error)) return false;
  const mf_fft_passes *passes = &((const plan *)held)->passes;
  for (const mf_fft_pass *pass = passes->at; pass < passes->at + passes->count; pass++) {
    sweep sweep = {passes, pass, pass->reads_input ? input : output, pass->writes_input ? input : output,
                   false};
    if (!share(context, &sweep, error)) return false;
  }
  context->stats.launches++;
  return true;
}

bool mf_cpu_transform(mf_context *context, const mf_transform *transform, void *input, void *output,
                      mf_error *error) {
  plan *plan = find_plan(context, transform, error);
  return plan && mf_cpu_run_transform(context, plan, transform, input, output, error);
}
