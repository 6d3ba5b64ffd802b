/* Converting arrays of halves, for a back end whose memory is the host's and whose libraries have none. */
#ifndef MF_EXPLICIT_HALVES_H
#define MF_EXPLICIT_HALVES_H

#include "moonfuse.h"

#include "../kernels/base.h"
#include "../kernels/half.h"

static inline void mf_widen_halves(float *restrict wide, const uint16_t *restrict halves, mf_dtype dtype,
                                   int64_t count) {
  if (dtype == MF_F16)
    for (int64_t i = 0; i < count; i++) wide[i] = mf_widen_f16(halves[i]);
  else
    for (int64_t i = 0; i < count; i++) wide[i] = mf_widen_bf16(halves[i]);
}

static inline void mf_narrow_halves(uint16_t *restrict halves, const float *restrict wide, mf_dtype dtype,
                                    int64_t count) {
  if (dtype == MF_F16)
    for (int64_t i = 0; i < count; i++) halves[i] = mf_narrow_f16(wide[i]);
  else
    for (int64_t i = 0; i < count; i++) halves[i] = mf_narrow_bf16(wide[i]);
}

#endif
