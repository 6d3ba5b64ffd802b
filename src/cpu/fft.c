/* Fourier transforms as passes of small FFTW plans, which the workers share.
 *
 * One pass, from input to output, covers the last axis and any before it that fit the nearest cache. Each
 * other axis is a pass in place over the complex side. It copies a few columns at a time into rows, because
 * FFTW's estimated plans are up to ten times slower across a large stride. The cuts depend on the sizes
 * alone, so the thread count does not change the result. */
#include "cpu/cpu.h"

#include "core/error.h"
#include "core/integers.h"
#include "cpu/fftw.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  MAX_PLANS = 64,
  LARGEST_SMALL_FACTOR = 13,
  ROUGH_TABLES = 8,
  CACHE_LINE = 64,
  WHOLE_PLAN_ELEMENTS = 1024, /* up to which one plan covers several axes */
  GROUP_ELEMENTS = 4096,      /* that one run of a plan should cover */
  PIECE_ELEMENTS = 16384,     /* that repay handing over to another thread */
  PIECES_FOR_A_THREAD = 4,
  STRIP_BYTES = 256, /* of neighbouring columns, copied together */
  ROWS_AHEAD = 4,    /* to prefetch, since the processor does not follow a stride across pages */
  MAX_STRIP_ELEMENTS = 1 << 20
};

/* `count` transforms of `length` elements, run `group` at a time, in each of `slabs` parts of the data. */
typedef struct pass {
  int64_t slabs, count, length, group;
  int64_t input_pitch, output_pitch; /* bytes between the transforms that a plan sees */
  mf_fftw_plan whole_group, last_group;
} pass;

typedef struct plan {
  pass rows, columns[MF_MAX_FFT_RANK - 1];
  int column_passes;
  int64_t references; /* the cache's, and one for each holder */
} plan;

static int64_t real_bytes(const mf_transform *transform) {
  return (int64_t)mf_dtype_size(transform->real_dtype);
}
static int64_t complex_bytes(const mf_transform *transform) { return 2 * real_bytes(transform); }

/* The product of the sizes from axis `first` on. */
static int64_t signal_elements(const mf_transform *transform, int64_t first) {
  int64_t product = 1;
  for (int64_t axis = first; axis < transform->rank; axis++) product *= transform->sizes[axis];
  return product;
}

static int64_t spectrum_elements(const mf_transform *transform, int64_t first) {
  int64_t last = transform->sizes[transform->rank - 1], elements = signal_elements(transform, first);
  return transform->kind == MF_RFFT || transform->kind == MF_IRFFT ? elements / last * (last / 2 + 1)
                                                                   : elements;
}

/* ---- Planning ---- */

static bool plan_groups(pass *pass, mf_transform each, int64_t input_distance, int64_t output_distance,
                        mf_error *error) {
  pass->group = mf_smaller(pass->group, pass->count);
  each.batch = pass->group;
  if (!mf_fftw_plan_create(&pass->whole_group, &each, input_distance, output_distance, error)) return false;
  each.batch = pass->count % pass->group;
  return each.batch == 0 ||
         mf_fftw_plan_create(&pass->last_group, &each, input_distance, output_distance, error);
}

/* Over the axes from `first` on. */
static bool plan_rows(pass *pass, const mf_transform *transform, int64_t first, mf_error *error) {
  mf_transform each = {
      .kind = transform->kind, .real_dtype = transform->real_dtype, .rank = transform->rank - first};
  memcpy(each.sizes, transform->sizes + first, (size_t)each.rank * sizeof *each.sizes);
  int64_t signal = signal_elements(transform, first), spectrum = spectrum_elements(transform, first);
  bool from_real = transform->kind == MF_RFFT, to_real = transform->kind == MF_IRFFT;
  pass->slabs = 1;
  pass->count = transform->batch * (signal_elements(transform, 0) / signal);
  pass->length = signal;
  pass->input_pitch = from_real ? signal * real_bytes(transform) : spectrum * complex_bytes(transform);
  pass->output_pitch = to_real ? signal * real_bytes(transform) : spectrum * complex_bytes(transform);
  pass->group = mf_divide_up(GROUP_ELEMENTS, signal);
  while ((pass->group * pass->input_pitch | pass->group * pass->output_pitch) % MF_FFTW_ALIGNMENT)
    pass->group++;
  return plan_groups(pass, each, from_real ? signal : spectrum, to_real ? signal : spectrum, error);
}

static bool plan_columns(pass *pass, const mf_transform *transform, int64_t axis, mf_error *error) {
  bool is_forward = transform->kind == MF_FFT || transform->kind == MF_RFFT;
  int64_t length = transform->sizes[axis], element = complex_bytes(transform);
  mf_transform each = {is_forward ? MF_FFT : MF_IFFT, transform->real_dtype, .rank = 1, .sizes = {length}};
  pass->slabs = transform->batch * (signal_elements(transform, 0) / signal_elements(transform, axis));
  pass->count = spectrum_elements(transform, axis + 1);
  pass->length = length;
  pass->group = mf_larger(STRIP_BYTES / element, GROUP_ELEMENTS / 4 / length);
  pass->group = mf_smaller(pass->group, mf_divide_up(MAX_STRIP_ELEMENTS, length));
  /* An odd number of cache lines spreads the rows over the cache's sets. */
  pass->input_pitch = pass->output_pitch = (mf_divide_up(length * element, CACHE_LINE) | 1) * CACHE_LINE;
  return plan_groups(pass, each, pass->input_pitch / element, pass->output_pitch / element, error);
}

static void destroy_pass(pass *pass) {
  mf_fftw_plan_destroy(&pass->whole_group);
  mf_fftw_plan_destroy(&pass->last_group);
}

static void destroy_plan(plan *plan) {
  destroy_pass(&plan->rows);
  for (int i = 0; i < plan->column_passes; i++) destroy_pass(&plan->columns[i]);
  free(plan);
}

void mf_cpu_release_transform(mf_context *context, void *held) {
  (void)context;
  plan *plan = held;
  if (--plan->references == 0) destroy_plan(plan);
}

static bool plan_passes(plan *plan, const mf_transform *transform, mf_error *error) {
  int64_t first = transform->rank - 1;
  while (first > 0 && signal_elements(transform, first - 1) <= WHOLE_PLAN_ELEMENTS) first--;
  for (int64_t axis = first - 1; axis >= 0; axis--)
    if (transform->sizes[axis] > 1 &&
        !plan_columns(&plan->columns[plan->column_passes++], transform, axis, error))
      return false;
  return plan_rows(&plan->rows, transform, first, error);
}

static plan *find_plan(mf_context *context, const mf_transform *transform, mf_error *error) {
  mf_table *plans = &((mf_cpu *)context->state)->fft_plans;
  plan *plan = mf_table_find(plans, transform, sizeof *transform);
  if (plan) return plan;
  plan = calloc(1, sizeof *plan);
  if (!plan) {
    mf_fail_host_memory(error, sizeof *plan);
    return NULL;
  }
  if (!plan_passes(plan, transform, error) ||
      !mf_table_insert(plans, transform, sizeof *transform, plan, error)) {
    destroy_plan(plan);
    return NULL;
  }
  plan->references = 1;
  if (plans->count > MAX_PLANS) mf_cpu_release_transform(context, mf_table_evict(plans));
  return plan;
}

/* FFTW ends the process when it cannot allocate its tables. They take about as much as one axis of the data,
 * or several times that for a length with a large prime factor. */
static bool has_room_to_plan(mf_context *context, const mf_transform *transform, mf_error *error) {
  size_t bytes = 0;
  for (int64_t axis = 0; axis < transform->rank; axis++) {
    int64_t rough = transform->sizes[axis];
    for (int64_t factor = 2; factor <= LARGEST_SMALL_FACTOR; factor++)
      while (rough % factor == 0) rough /= factor;
    bytes += (size_t)((transform->sizes[axis] + rough * ROUGH_TABLES) * complex_bytes(transform));
  }
  void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED) return mf_fail_device_memory(context, bytes, error);
  munmap(trial, bytes);
  return true;
}

void *mf_cpu_hold_transform(mf_context *context, const mf_transform *transform, mf_error *error) {
  plan *plan = has_room_to_plan(context, transform, error) ? find_plan(context, transform, error) : NULL;
  if (plan) plan->references++;
  return plan;
}

void mf_cpu_drop_fft_plans(mf_context *context) {
  mf_cpu *cpu = context->state;
  for (plan *plan; (plan = mf_table_evict(&cpu->fft_plans));) mf_cpu_release_transform(context, plan);
}

/* ---- Running ---- */

typedef struct sweep {
  const pass *pass;
  char *input, *output;
  int64_t element_bytes;
  atomic_size_t refused_bytes; /* of scratch memory that a thread could not get */
} sweep;

static const mf_fftw_plan *plan_for(const pass *pass, int64_t transforms) {
  return transforms < pass->group ? &pass->last_group : &pass->whole_group;
}

static void transform_rows(void *argument, int64_t begin, int64_t end) {
  const sweep *sweep = argument;
  const pass *pass = sweep->pass;
  for (int64_t row = begin * pass->group; row < end * pass->group; row += pass->group)
    mf_fftw_execute(plan_for(pass, pass->count - row), sweep->input + row * pass->input_pitch,
                    sweep->output + row * pass->output_pitch);
}

/* Transforms `width` neighbouring columns. It is inlined so that `element` is a constant in the copies. */
__attribute__((always_inline)) static inline void
transform_strip(const pass *pass, char *strip, int64_t width, char *scratch, int64_t element) {
  int64_t length = pass->length, pitch = pass->input_pitch, stride = pass->count * element;
  char *results = scratch + pass->group * pitch;
  for (int64_t i = 0; i < length; i++) {
    for (int64_t byte = 0; i + ROWS_AHEAD < length && byte < STRIP_BYTES; byte += CACHE_LINE)
      __builtin_prefetch(strip + (i + ROWS_AHEAD) * stride + byte);
    for (int64_t j = 0; j < width; j++)
      memcpy(scratch + j * pitch + i * element, strip + i * stride + j * element, (size_t)element);
  }
  mf_fftw_execute(plan_for(pass, width), scratch, results);
  for (int64_t i = 0; i < length; i++)
    for (int64_t j = 0; j < width; j++)
      memcpy(strip + i * stride + j * element, results + j * pitch + i * element, (size_t)element);
}

static void transform_columns(void *argument, int64_t begin, int64_t end) {
  sweep *sweep = argument;
  const pass *pass = sweep->pass;
  size_t scratch_bytes = (size_t)(2 * pass->group * pass->input_pitch) + CACHE_LINE;
  char *memory = malloc(scratch_bytes); /* an aligned allocation would fragment the heap */
  if (!memory) {
    sweep->refused_bytes = scratch_bytes;
    return;
  }
  char *scratch = memory + -(uintptr_t)memory % CACHE_LINE;
  int64_t groups = mf_divide_up(pass->count, pass->group);
  for (int64_t i = begin; i < end; i++) {
    int64_t column = i % groups * pass->group, width = mf_smaller(pass->group, pass->count - column);
    char *strip = sweep->output + (i / groups * pass->length * pass->count + column) * sweep->element_bytes;
    if (sweep->element_bytes == 2 * sizeof(float))
      transform_strip(pass, strip, width, scratch, 2 * sizeof(float));
    else
      transform_strip(pass, strip, width, scratch, 2 * sizeof(double));
  }
  free(memory);
}

static bool share(mf_context *context, mf_task *task, sweep *sweep, mf_error *error) {
  const pass *pass = sweep->pass;
  int64_t groups = pass->slabs * mf_divide_up(pass->count, pass->group);
  int64_t pieces = mf_smaller(pass->slabs * pass->count * pass->length / PIECE_ELEMENTS,
                              (int64_t)context->threads * PIECES_FOR_A_THREAD);
  if (!mf_cpu_share(context, task, sweep, groups, mf_divide_up(groups, mf_larger(pieces, 1)), error))
    return false;
  return sweep->refused_bytes == 0 || mf_fail_host_memory(error, sweep->refused_bytes);
}

static bool run_columns(mf_context *context, const plan *plan, const mf_transform *transform, void *spectrum,
                        mf_error *error) {
  for (int i = 0; i < plan->column_passes; i++) {
    sweep columns = {
        .pass = &plan->columns[i], .output = spectrum, .element_bytes = complex_bytes(transform)};
    if (!share(context, transform_columns, &columns, error)) return false;
  }
  return true;
}

bool mf_cpu_run_transform(mf_context *context, void *held, const mf_transform *transform, void *input,
                          void *output, mf_error *error) {
  const plan *plan = held;
  sweep rows = {.pass = &plan->rows, .input = input, .output = output};
  bool ends_real = transform->kind == MF_IRFFT;
  if (ends_real && !run_columns(context, plan, transform, input, error)) return false;
  if (!share(context, transform_rows, &rows, error)) return false;
  if (!ends_real && !run_columns(context, plan, transform, output, error)) return false;
  context->stats.launches++;
  return true;
}

bool mf_cpu_transform(mf_context *context, const mf_transform *transform, void *input, void *output,
                      mf_error *error) {
  plan *plan = find_plan(context, transform, error);
  return plan && mf_cpu_run_transform(context, plan, transform, input, output, error);
}
