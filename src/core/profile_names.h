/* How library calls, routines and copies appear in a profile. */
#ifndef MF_CORE_PROFILE_NAMES_H
#define MF_CORE_PROFILE_NAMES_H

#include "core/backend.h"

/* Each appends to the step's name, as far as there is room. */
__attribute__((format(printf, 2, 3))) void mf_name_add(mf_profiled *step, const char *format, ...);
/* As " f32[2, 3]"; MF_DEFAULT_DTYPE leaves the dtype out. */
void mf_name_add_shape(mf_profiled *step, mf_dtype dtype, int ndim, const int64_t *shape);

/* Each fills `step` and returns it. */
const mf_profiled *mf_profiled_gemm(mf_profiled *step, const mf_gemm *gemm);
const mf_profiled *mf_profiled_transform(mf_profiled *step, const mf_transform *transform);
const mf_profiled *mf_profiled_job(mf_profiled *step, const mf_job *job);

/* The back end's copy, as a step of its own. */
bool mf_profiled_copy(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error);

#endif
