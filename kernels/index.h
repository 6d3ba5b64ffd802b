// Index arithmetic. Follows base.h and the kernel's typedef of mf_index. Every size is positive.
#ifndef MF_KERNELS_INDEX_H
#define MF_KERNELS_INDEX_H

MF_FN mf_index mf_least(mf_index a, mf_index b) { return a < b ? a : b; }
MF_FN mf_index mf_parts_of(mf_index length, mf_index part) { return (length + part - 1) / part; }
MF_FN mf_boolean mf_inside(mf_index i, mf_index size) { return (i >= 0) & (i < size); }
MF_FN mf_index mf_quotient(mf_index i, mf_index size) { return i / size - (i % size < 0); }
MF_FN mf_index mf_wrap(mf_index i, mf_index size) { return i % size + (i % size < 0 ? size : 0); }
MF_FN mf_index mf_wrap_once(mf_index i, mf_index size) { return i < 0 ? i + size : i >= size ? i - size : i; }
MF_FN mf_index mf_clamp(mf_index i, mf_index size) { return mf_least(i < 0 ? 0 : i, size - 1); }

// A reflected axis has at least two elements.
MF_FN mf_index mf_reflect(mf_index i, mf_index size) {
  if (mf_inside(i, size)) return i;
  mf_index period = 2 * (size - 1), phase = mf_wrap(i, period);
  return mf_least(phase, period - phase);
}

#endif
