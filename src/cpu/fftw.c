#include "cpu/fftw.h"

#include "core/error.h"
#include "core/fork.h"
#include "core/library.h"

#include <fftw3.h>
#include <pthread.h>
#include <stdalign.h>

/* clang-format off */
#define FUNCTIONS(X, prefix) \
  X(prefix##_plan_guru64_dft) X(prefix##_plan_guru64_dft_r2c) X(prefix##_plan_guru64_dft_c2r) \
  X(prefix##_execute_dft) X(prefix##_execute_dft_r2c) X(prefix##_execute_dft_c2r) X(prefix##_destroy_plan)
/* clang-format on */

static struct {
  FUNCTIONS(MF_FUNCTION_POINTER, fftwf)
  FUNCTIONS(MF_FUNCTION_POINTER, fftw)
  mf_library for_f32, for_f64;
} fftw;

#define SYMBOL(function) MF_SYMBOL(fftw, function)
static const mf_symbol f32_symbols[] = {FUNCTIONS(SYMBOL, fftwf){NULL, NULL}};
static const mf_symbol f64_symbols[] = {FUNCTIONS(SYMBOL, fftw){NULL, NULL}};

/* FFTW's planner is one for the process. Only running a plan is safe among threads. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static void lock_planner(void) {
  mf_delay_forks();
  pthread_mutex_lock(&planner);
}

static void unlock_planner(void) {
  pthread_mutex_unlock(&planner);
  mf_allow_forks();
}

static void load_f32(void) { mf_library_try(&fftw.for_f32, "libfftw3f.so.3", f32_symbols); }
static void load_f64(void) { mf_library_try(&fftw.for_f64, "libfftw3.so.3", f64_symbols); }

static bool require(mf_dtype real_dtype, mf_error *error) {
  if (!mf_check_fork(error)) return false;
  bool is_f32 = real_dtype == MF_F32;
  return mf_library_provide(is_f32 ? &fftw.for_f32 : &fftw.for_f64, is_f32 ? load_f32 : load_f64, "FFTW",
                            "cpu", error);
}

static void *call_planner(const mf_transform *transform, const fftw_iodim64 *axes,
                          const fftw_iodim64 *batch) {
  /* An estimated plan looks at its arrays' addresses, and never at their contents. */
  alignas(MF_FFTW_ALIGNMENT) char arrays[2][MF_FFTW_ALIGNMENT] = {{0}};
  void *in = arrays[0], *out = arrays[1];
  int rank = (int)transform->rank, sign = transform->kind == MF_FFT ? FFTW_FORWARD : FFTW_BACKWARD;
  bool is_f32 = transform->real_dtype == MF_F32;
  unsigned flags = FFTW_ESTIMATE | (transform->kind == MF_IRFFT ? FFTW_DESTROY_INPUT : FFTW_PRESERVE_INPUT);
#define PLAN(name, ...)                                                           \
  (is_f32 ? (void *)fftw.fftwf_##name(rank, axes, 1, batch, in, out, __VA_ARGS__) \
          : (void *)fftw.fftw_##name(rank, axes, 1, batch, in, out, __VA_ARGS__))
  switch (transform->kind) {
  case MF_RFFT: return PLAN(plan_guru64_dft_r2c, flags);
  case MF_IRFFT: return PLAN(plan_guru64_dft_c2r, flags);
  default: return PLAN(plan_guru64_dft, sign, flags);
  }
}

static bool create(mf_fftw_plan *plan, const mf_transform *transform, const fftw_iodim64 *axes,
                   const fftw_iodim64 *batch, mf_error *error) {
  if (!require(transform->real_dtype, error)) return false;
  lock_planner();
  *plan = (mf_fftw_plan){call_planner(transform, axes, batch), transform->kind, transform->real_dtype};
  unlock_planner();
  if (plan->handle) return true;
  return MF_FAIL(error, MF_FFT_ERROR, "{} failed: FFTW has no plan for a transform of sizes {}",
                 MF_TEXT("call", "fftw_plan_guru64_dft"), MF_SHAPE(NULL, transform->rank, transform->sizes),
                 MF_INT("status", 0), MF_TEXT("name", "NULL"));
}

bool mf_fftw_plan_create(mf_fftw_plan *plan, const mf_transform *transform, int64_t input_distance,
                         int64_t output_distance, mf_error *error) {
  fftw_iodim64 axes[MF_MAX_FFT_RANK], batch = {transform->batch, input_distance, output_distance};
  int64_t input_stride = 1, output_stride = 1;
  for (int64_t axis = transform->rank - 1; axis >= 0; axis--) {
    int64_t size = transform->sizes[axis], halved = axis == transform->rank - 1 ? size / 2 + 1 : size;
    axes[axis] = (fftw_iodim64){size, input_stride, output_stride};
    input_stride *= transform->kind == MF_IRFFT ? halved : size;
    output_stride *= transform->kind == MF_RFFT ? halved : size;
  }
  return create(plan, transform, axes, &batch, error);
}

bool mf_fftw_plan_columns(mf_fftw_plan *plan, const mf_transform *transform, mf_error *error) {
  const fftw_iodim64 axis = {transform->sizes[0], transform->batch, transform->batch},
                     batch = {transform->batch, 1, 1};
  return create(plan, transform, &axis, &batch, error);
}

#define CALL(plan, name, ...) \
  ((plan)->real_dtype == MF_F32 ? fftw.fftwf_##name(__VA_ARGS__) : fftw.fftw_##name(__VA_ARGS__))

void mf_fftw_execute(const mf_fftw_plan *plan, void *input, void *output) {
  switch (plan->kind) {
  case MF_RFFT: CALL(plan, execute_dft_r2c, plan->handle, input, output); break;
  case MF_IRFFT: CALL(plan, execute_dft_c2r, plan->handle, input, output); break;
  default: CALL(plan, execute_dft, plan->handle, input, output); break;
  }
}

void mf_fftw_plan_destroy(mf_fftw_plan *plan) {
  if (!plan->handle || mf_fork_damage()) return;
  lock_planner();
  CALL(plan, destroy_plan, plan->handle);
  unlock_planner();
  plan->handle = NULL;
}
