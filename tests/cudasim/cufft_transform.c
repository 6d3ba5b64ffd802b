/* Running a transform with FFTW, whose advanced layout is cuFFT's, and so takes its arguments as they came.
 */
#include "cufft_sim.h"

#include <fftw3.h>
#include <float.h>
#include <math.h>
#include <string.h>

/* ---- Half spectra, seen as three axes ---- */

typedef struct spectrum {
  char *data;
  size_t element_bytes, steps[SIM_FFT_MAX_RANK]; /* in bytes */
  int extents[SIM_FFT_MAX_RANK];
} spectrum;

static spectrum input_spectrum(const sim_fft_shape *shape, char *input, int member) {
  size_t bytes = sim_fft_complex_bytes(shape->type), step = bytes * shape->input.stride;
  spectrum s = {input + bytes * shape->input.distance * member, bytes, {0, 0, 0}, {1, 1, 1}};
  for (int axis = shape->rank - 1, slot = SIM_FFT_MAX_RANK - 1; axis >= 0; axis--, slot--) {
    s.extents[slot] = sim_fft_extent(shape, axis, false);
    s.steps[slot] = step;
    step *= shape->input.embedding[axis];
  }
  return s;
}

static char *element(const spectrum *s, int i, int j, int k) {
  return s->data + i * s->steps[0] + j * s->steps[1] + k * s->steps[2];
}

static cuDoubleComplex value(const spectrum *s, int i, int j, int k) {
  const void *at = element(s, i, j, k);
  if (s->element_bytes == sizeof(cuComplex)) return cuComplexFloatToDouble(*(const cuComplex *)at);
  return *(const cuDoubleComplex *)at;
}

static void poison(const spectrum *s) {
  for (int i = 0; i < s->extents[0]; i++)
    for (int j = 0; j < s->extents[1]; j++)
      for (int k = 0; k < s->extents[2]; k++) memset(element(s, i, j, k), SIM_POISON, s->element_bytes);
}

static double larger_part(cuDoubleComplex z) { return fmax(fabs(z.x), fabs(z.y)); }

/* Only the planes of frequency 0 and length / 2 hold both members of each conjugate pair. */
static bool is_hermitian(const spectrum *s, int length) {
  double largest = 0, asymmetry = 0;
  for (int i = 0; i < s->extents[0]; i++)
    for (int j = 0; j < s->extents[1]; j++)
      for (int k = 0; k < s->extents[2]; k++) {
        cuDoubleComplex z = value(s, i, j, k);
        largest = fmax(largest, larger_part(z));
        if (k != 0 && 2 * k != length) continue;
        cuDoubleComplex mirror = value(s, i ? s->extents[0] - i : 0, j ? s->extents[1] - j : 0, k);
        asymmetry = fmax(asymmetry, larger_part(cuCsub(z, cuConj(mirror))));
      }
  return asymmetry <= 32 * largest * (s->element_bytes == sizeof(cuComplex) ? FLT_EPSILON : DBL_EPSILON);
}

/* cuFFT leaves the result undefined where FFTW would ignore the asymmetry. */
static void poison_unless_hermitian(const sim_transform *t, char *input) {
  bool reported = false;
  for (int member = 0; member < t->shape.batch; member++) {
    spectrum s = input_spectrum(&t->shape, input, member);
    if (is_hermitian(&s, t->shape.sizes[t->shape.rank - 1])) continue;
    if (!reported) sim_report(t->function, "the input is not Hermitian, so the output is undefined");
    reported = true;
    poison(&s);
  }
}

/* ---- FFTW ---- */

/* The process may be planning transforms of its own, under another lock than the simulator's. */
__attribute__((constructor)) static void share_planner(void) {
  fftw_make_planner_thread_safe();
  fftwf_make_planner_thread_safe();
}

#define LAYOUT(side, data) (data), s->side.embedding, s->side.stride, s->side.distance
#define PROBLEM s->rank, s->sizes, s->batch, LAYOUT(input, input), LAYOUT(output, output)

/* Each is false if FFTW cannot run these layouts. Estimating leaves the data alone. */
static bool transform_singles(const sim_fft_shape *s, int sign, void *input, void *output) {
  fftwf_plan plan = s->type == CUFFT_R2C   ? fftwf_plan_many_dft_r2c(PROBLEM, FFTW_ESTIMATE)
                    : s->type == CUFFT_C2R ? fftwf_plan_many_dft_c2r(PROBLEM, FFTW_ESTIMATE)
                                           : fftwf_plan_many_dft(PROBLEM, sign, FFTW_ESTIMATE);
  if (!plan) return false;
  fftwf_execute(plan);
  fftwf_destroy_plan(plan);
  return true;
}

static bool transform_doubles(const sim_fft_shape *s, int sign, void *input, void *output) {
  fftw_plan plan = s->type == CUFFT_D2Z   ? fftw_plan_many_dft_r2c(PROBLEM, FFTW_ESTIMATE)
                   : s->type == CUFFT_Z2D ? fftw_plan_many_dft_c2r(PROBLEM, FFTW_ESTIMATE)
                                          : fftw_plan_many_dft(PROBLEM, sign, FFTW_ESTIMATE);
  if (!plan) return false;
  fftw_execute(plan);
  fftw_destroy_plan(plan);
  return true;
}

void sim_run_transform(CUcontext context, void *arguments) {
  const sim_transform *t = arguments;
  if (!sim_fft_find(t->plan)) {
    sim_report_sticky(context, CUDA_ERROR_ILLEGAL_ADDRESS, t->function,
                      "the plan was destroyed while its work was queued");
    return;
  }
  char *input, *output, *work;
  if (!sim_reach_span(context, t->function, t->input, &input) ||
      !sim_reach_span(context, t->function, t->output, &output) ||
      !sim_reach_span(context, t->function, t->work, &work))
    return;
  if (work) memset(work, SIM_POISON, t->work.bytes);

  bool writes_reals = sim_fft_writes_reals(t->shape.type);
  if (writes_reals) poison_unless_hermitian(t, input);
  bool is_single = sim_fft_complex_bytes(t->shape.type) == sizeof(cuComplex);
  int sign = t->direction == CUFFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;
  if (!(is_single ? transform_singles : transform_doubles)(&t->shape, sign, input, output))
    sim_report_sticky(context, CUDA_ERROR_LAUNCH_FAILED, t->function, "these layouts cannot share memory");
  for (int member = 0; writes_reals && input != output && member < t->shape.batch; member++) {
    spectrum s = input_spectrum(&t->shape, input, member);
    poison(&s);
  }
}
