#include "grad/extent.h"

#include "core/integers.h"
#include "core/size.h"

mf_extent mf_extent_of(const mf_context *context, const mf_node *whole, const mf_node *part,
                       const mf_axis_map *region) {
  mf_extent extent = {{0}, {0}};
  for (int d = 0; d < whole->ndim; d++) {
    int64_t size = mf_size_high(context, whole->shape[d]), start = mf_size_high(context, region[d].start);
    int64_t span = (mf_size_high(context, part->shape[d]) - 1) * region[d].step;
    extent.low[d] = mf_larger(mf_size_low(context, region[d].start), 0);
    extent.high[d] = mf_smaller(start + span, size - 1);
    extent.low[MF_ROW_MAJOR] = extent.low[MF_ROW_MAJOR] * size + extent.low[d];
    extent.high[MF_ROW_MAJOR] = extent.high[MF_ROW_MAJOR] * size + extent.high[d];
  }
  return extent;
}

void mf_extent_include(mf_extent *extent, const mf_extent *other) {
  for (int d = 0; d <= MF_ROW_MAJOR; d++) {
    extent->low[d] = mf_smaller(extent->low[d], other->low[d]);
    extent->high[d] = mf_larger(extent->high[d], other->high[d]);
  }
}

bool mf_extents_are_apart(const mf_extent *a, const mf_extent *b) {
  for (int d = 0; d <= MF_ROW_MAJOR; d++)
    if (a->high[d] < b->low[d] || b->high[d] < a->low[d]) return true;
  return false;
}
