/* FFTW's two precisions behind one interface, which any thread may use. */
#ifndef MF_CPU_FFTW_H
#define MF_CPU_FFTW_H

#include "core/backend.h"

/* The arrays that a plan runs on start at a multiple of this many bytes. */
enum { MF_FFTW_ALIGNMENT = 16 };

/* A zeroed one is no plan. */
typedef struct mf_fftw_plan {
  void *handle;
  mf_fft_kind kind;
  mf_dtype real_dtype;
} mf_fftw_plan;

/* Plans `transform` out of place, with the starts of neighbouring signals and spectra the given numbers of
 * elements apart. It opens the library if need be. */
bool mf_fftw_plan_create(mf_fftw_plan *plan, const mf_transform *transform, int64_t input_distance,
                         int64_t output_distance, mf_error *error);
/* Likewise, for a complex transform of one axis whose batch is the columns of a dense matrix. */
bool mf_fftw_plan_columns(mf_fftw_plan *plan, const mf_transform *transform, mf_error *error);
void mf_fftw_execute(const mf_fftw_plan *plan, void *input, void *output);
void mf_fftw_plan_destroy(mf_fftw_plan *plan);

#endif
