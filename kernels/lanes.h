// What lets one text serve both back ends as the steps of a sweep. Follows window.h, and on a GPU half.h and
// cuda.h.
//
// A step handles `lanes` neighbouring channels, from `channel`, of one row. `lanes` is a constant once the
// step is inlined: 16 bytes for a GPU's thread, and a few vector registers on a CPU. Arrays hold mf_stored,
// and sums are taken in mf_real; the includer defines both, and MF_LANES, the most that `lanes` can be.
#ifndef MF_KERNELS_LANES_H
#define MF_KERNELS_LANES_H

#define MF_STEP(name) \
  MF_FN void name(const mf_sweep *s, mf_sweep_data data, mf_i64 row, mf_i64 channel, int lanes)

#ifdef __CUDACC_RTC__

struct mf_f16 {
  mf_u16 bits;
};
struct mf_bf16 {
  mf_u16 bits;
};

template <typename T> MF_FN T mf_widened(T x) { return x; }
MF_FN mf_f32 mf_widened(mf_f16 x) { return mf_widen_f16(x.bits); }
MF_FN mf_f32 mf_widened(mf_bf16 x) { return mf_widen_bf16(x.bits); }

template <typename T> MF_FN void mf_put(T &target, T x) { target = x; }
MF_FN void mf_put(mf_f16 &target, mf_f32 x) { target.bits = mf_narrow_f16(x); }
MF_FN void mf_put(mf_bf16 &target, mf_f32 x) { target.bits = mf_narrow_bf16(x); }

// The compiler splits an ordinary store of sums into one for each lane. This one is the same, but stays
// whole.
template <typename T> MF_FN void mf_write(T *target, const mf_pack<T, MF_LANES> &pack) {
  if constexpr (sizeof pack < sizeof(uint4)) {
    *(mf_pack<T, MF_LANES> *)target = pack;
  } else {
    constexpr int count = sizeof pack / sizeof(uint4);
    union {
      mf_pack<T, MF_LANES> pack;
      uint4 words[count];
    } pun = {pack};
#pragma unroll
    for (int i = 0; i < count; i++) __stwb((uint4 *)target + i, pun.words[i]);
  }
}

#define MF_EACH_LANE _Pragma("unroll") for (int i = 0; i < lanes; i++)
#define MF_LOAD(type, name, array, offset) \
  const mf_pack<type, MF_LANES> name = *(const mf_pack<type, MF_LANES> *)((const type *)(array) + (offset))
#define MF_LANE(name) mf_widened((name).at[i])
#define MF_STORE(type, array, offset, value)      \
  do {                                            \
    mf_pack<type, MF_LANES> stored;               \
    MF_EACH_LANE mf_put(stored.at[i], value);     \
    mf_write((type *)(array) + (offset), stored); \
  } while (0)
#define MF_COPY(type, array, offset, name) mf_write((type *)(array) + (offset), name)

#else

// Too short an unrolling to come before vectorisation, and long enough to keep the sums in registers after
// it.
#ifdef __clang__
#define MF_INDEPENDENT
#else
#define MF_INDEPENDENT _Pragma("GCC ivdep")
#endif
#define MF_EACH_LANE _Pragma("GCC unroll 4") for (int i = 0; i < lanes; i++)
#define MF_LOAD(type, name, array, offset) const type *const name = (const type *)(array) + (offset)
#define MF_LANE(name) (name)[i]
#define MF_STORE(type, array, offset, value)                     \
  do {                                                           \
    __typeof__(type) *const stored = (type *)(array) + (offset); \
    MF_INDEPENDENT MF_EACH_LANE stored[i] = (value);             \
  } while (0)
#define MF_COPY(type, array, offset, name) MF_STORE(type, array, offset, MF_LANE(name))

#endif

// out[row, channel] = 0
MF_STEP(mf_clear) { MF_STORE(mf_stored, data.out, row * s->width + channel, (mf_real)0); }

#endif
