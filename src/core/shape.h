/* Comparing shapes. Equal symbolic sizes are equal integers, so this serves for those too. */
#ifndef MF_CORE_SHAPE_H
#define MF_CORE_SHAPE_H

#include <stdbool.h>
#include <stdint.h>

static inline bool mf_same_shape(int ndim, const int64_t *shape, int other_ndim, const int64_t *other) {
  if (ndim != other_ndim) return false;
  for (int d = 0; d < ndim; d++)
    if (shape[d] != other[d]) return false;
  return true;
}

#endif
