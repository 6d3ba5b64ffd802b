/* Part of loop_table.h: moving elements between memory and registers, by their width alone. */

// clang-format off

/* Left as it was, the end of a group could hold subnormals, on which arithmetic is slow. */
#define PAD(out, count) \
  _Pragma("omp simd") for (int l = 0; l < MF_GROUP; l++) (out)[(((count) - 1) & -MF_GROUP) + l] = 0

/* A stride that the compiler knows becomes whole loads and shuffles. */
#define READ_BY(STRIDE) \
  if (stride == (STRIDE)) { \
    _Pragma("omp simd") for (int64_t k = 0; k < count; k++) out[k] = from[k * (STRIDE)]; \
    return; \
  }

#define ACCESS_LOOPS(T) \
  MF_LOOP void splat_##T(void *target, const void *element) { \
    mf_##T *out = target, value = *(const mf_##T *)element; \
    _Pragma("omp simd") for (int l = 0; l < MF_GROUP; l++) out[l] = value; \
  } \
  MF_LOOP void read_##T(void *target, const void *first, int64_t stride, int count) { \
    mf_##T *out = target; \
    const mf_##T *from = first; \
    PAD(out, count); \
    READ_BY(1) READ_BY(-1) READ_BY(2) READ_BY(3) READ_BY(4) \
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; k++) out[k] = from[k * stride]; \
  } \
  MF_LOOP void write_##T(void *first, const void *values, int64_t stride, int count) { \
    mf_##T *to = first; \
    const mf_##T *from = values; \
    if (stride == 1) { \
      _Pragma("omp simd") for (int64_t k = 0; k < count; k++) to[k] = from[k]; \
      return; \
    } \
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; k++) to[k * stride] = from[k]; \
  } \
  MF_LOOP void weave_##T(void *first, const void *one, const void *two, const void *three, int count) { \
    mf_##T *to = first; \
    const mf_##T *a = one, *b = two, *c = three; \
    if (c) { \
      _Pragma("omp simd") for (int64_t k = 0; k < count; k++) to[3 * k] = a[k], to[3 * k + 1] = b[k], to[3 * k + 2] = c[k]; \
    } else { \
      _Pragma("omp simd") for (int64_t k = 0; k < count; k++) to[2 * k] = a[k], to[2 * k + 1] = b[k]; \
    } \
  } \
  MF_LOOP void gather_##T(void *target, const void *buffer, const void *indices, const void *guards, int count) { \
    mf_##T *out = target; \
    const mf_##T *from = buffer; \
    const mf_index *at = indices; \
    const mf_boolean *allowed = guards; \
    PAD(out, count); \
    for (int k = 0; k < count; k++) out[k] = !allowed || allowed[k] ? from[at[k]] : 0; \
  } \
  MF_LOOP void scatter_##T(void *buffer, const void *indices, const void *values, int count) { \
    const mf_index *at = indices; \
    for (int k = 0; k < count; k++) ((mf_##T *)buffer)[at[k]] = ((const mf_##T *)values)[k]; \
  }

#define ACCESS_ENTRY(T) {splat_##T, read_##T, write_##T, weave_##T, gather_##T, scatter_##T}

ACCESS_LOOPS(u8)
ACCESS_LOOPS(u16)
ACCESS_LOOPS(u32)
ACCESS_LOOPS(u64)

MF_LOOP void ramp(void *out, uint64_t first, uint64_t slope, int count) {
  uint64_t *lanes = out;
  int padded = (count + MF_GROUP - 1) & -MF_GROUP;
  _Pragma("omp simd linear(first : slope)") for (int k = 0; k < padded; k++) lanes[k] = first, first += slope;
}

// clang-format on
