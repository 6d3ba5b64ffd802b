// Scans on a GPU; see src/core/order.h. Follows cuda.h, and a header that defines SCAN as one of the structs
// below. Each has an associative `join` on states, and says how elements become states and states results.
#ifndef MF_KERNELS_SCAN_H
#define MF_KERNELS_SCAN_H

template <typename Part> struct alignas(2 * sizeof(Part)) mf_complex {
  Part re, im;
  mf_complex() = default;
  __device__ mf_complex(Part real, Part imaginary = 0) : re(real), im(imaginary) {}
  template <typename Other> __device__ explicit mf_complex(mf_complex<Other> z) : re(z.re), im(z.im) {}
};
typedef mf_complex<mf_f32> mf_c64;
typedef mf_complex<mf_f64> mf_c128;

MF_FN mf_c128 operator+(mf_c128 a, mf_c128 b) { return {a.re + b.re, a.im + b.im}; }
MF_FN mf_c128 operator*(mf_c128 a, mf_f64 b) { return {a.re * b, a.im * b}; }
MF_FN mf_c128 operator*(mf_c128 a, mf_c128 b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
MF_FN mf_f64 mf_extent(mf_f64 x) { return mf_abs_f64(x); }
MF_FN mf_f64 mf_extent(mf_c128 z) { return fmax(mf_abs_f64(z.re), mf_abs_f64(z.im)); }

// value * 2^(256 shifts). The product of a part of an axis may lie far outside the range of f64 although no
// running product does, as after a zero.
template <typename V> struct mf_scaled {
  V value;
  mf_i64 shifts;
};

template <typename V> MF_FN mf_scaled<V> mf_rescaled(V value, mf_i64 shifts) {
  mf_f64 extent = mf_extent(value);
  for (; extent > 0x1p256 && extent <= 0x1.fffffffffffffp1023; extent *= 0x1p-256, shifts++)
    value = value * 0x1p-256;
  for (; extent < 0x1p-256 && extent > 0; extent *= 0x1p256, shifts--) value = value * 0x1p256;
  return {value, shifts};
}

template <typename V> MF_FN mf_scaled<V> operator*(mf_scaled<V> a, mf_scaled<V> b) {
  return mf_rescaled(a.value * b.value, a.shifts + b.shifts);
}

// Six shifts take any value out of range.
template <typename V> MF_FN V mf_unscaled(mf_scaled<V> x) {
#pragma unroll 1
  for (int i = 0; i < 6 && (i < x.shifts || i < -x.shifts); i++)
    x.value = x.value * (x.shifts > 0 ? 0x1p256 : 0x1p-256);
  return x.value;
}

#define MF_RULE static __device__ __forceinline__

// Stored as T, and computed as V.
template <typename T, typename V> struct mf_sum {
  typedef T Element;
  typedef T Result;
  typedef V State;
  enum { HAS_LINKS = 0, LISTS_POSITIONS = 0 };
  MF_RULE State identity() { return State(-0.0); } // which alone leaves -0 as it is
  MF_RULE State state(T value, T) { return value; }
  MF_RULE State join(State a, State b) { return a + b; }
  MF_RULE Result result(State a) { return (T)a; }
};

template <typename T, typename V> struct mf_positions : mf_sum<V, V> {
  typedef T Element;
  enum { LISTS_POSITIONS = 1 };
  MF_RULE V state(T flag, T) { return flag != 0; }
};

template <typename T, typename V> struct mf_product {
  typedef T Element;
  typedef T Result;
  typedef mf_scaled<V> State;
  enum { HAS_LINKS = 0, LISTS_POSITIONS = 0 };
  MF_RULE State identity() { return {V(1), 0}; }
  MF_RULE State state(T value, T) { return mf_rescaled(V(value), 0); }
  MF_RULE State join(State a, State b) { return a * b; }
  MF_RULE Result result(State a) { return T(mf_unscaled(a)); }
};

template <> struct mf_product<mf_u64, mf_u64> : mf_sum<mf_u64, mf_u64> {
  MF_RULE State identity() { return 1; }
  MF_RULE State join(State a, State b) { return a * b; }
};

// A state maps the value y before it to link * y + value.
template <typename T, typename V> struct mf_recurrence {
  typedef T Element;
  typedef T Result;
  struct State {
    mf_scaled<V> link;
    V value;
  };
  enum { HAS_LINKS = 1, LISTS_POSITIONS = 0 };
  MF_RULE State identity() { return {{V(1), 0}, V(0)}; }
  MF_RULE State state(T value, T link) { return {mf_rescaled(V(link), 0), V(value)}; }
  MF_RULE State join(State a, State b) {
    return {a.link * b.link, mf_unscaled(b.link * mf_rescaled(a.value, 0)) + b.value};
  }
  MF_RULE Result result(State a) { return T(a.value); }
};

typedef SCAN Scan;
typedef Scan::Element Element;
typedef Scan::Result Result;
typedef Scan::State State;

enum { MF_RUN = 4 }; // neighbours along the axis that one thread takes at a time
// The runs whose loads start together. One of small elements is too little to keep the memory busy.
enum { MF_BATCH = sizeof(Element) <= 4 && sizeof(State) <= 8 ? 2 : 1 };

MF_FN State mf_state_of_lane(State state, int lane) {
  union {
    State state;
    mf_u64 words[sizeof(State) / 8];
  } pun = {state};
#pragma unroll
  for (unsigned i = 0; i < sizeof(State) / 8; i++)
    pun.words[i] = __shfl_sync(0xffffffffu, pun.words[i], lane);
  return pun.state;
}

// The elements of a run that lie on the axis.
struct mf_present {
  int first, end;
  __device__ bool has(int i) const { return i >= first && i < end; }
};

MF_FN mf_pack<Element, MF_RUN> mf_load_run(const Element *values, mf_i64 at, mf_i64 step,
                                           mf_present present) {
  if (step == 1 && present.first == 0) return mf_load_pack<Element, MF_RUN>(values + at, present.end);
  mf_pack<Element, MF_RUN> pack;
#pragma unroll
  for (int i = 0; i < MF_RUN; i++) pack.at[i] = present.has(i) ? values[at + i * step] : Element(0);
  return pack;
}

// `place` is the first element's position along the axis, in the order of the scan.
MF_FN void mf_start_run(State *run, const mf_pack<Element, MF_RUN> &pack, const Element *links, mf_i64 at,
                        mf_i64 step, mf_i64 place, mf_present present) {
#pragma unroll
  for (int i = 0; i < MF_RUN; i++, at += step) {
    if (!present.has(i)) continue;
    Element link = Scan::HAS_LINKS && place + i > 0 ? links[step < 0 ? at - step : at] : Element(0);
    run[i] = Scan::state(pack.at[i], link);
  }
}

// Joins to each state all that come before it in the team, from `carry` on. Gives the next carry.
MF_FN State mf_scan_runs(State *run, State carry, int lanes, int columns) {
  const int own = threadIdx.x % MF_WARP, lane = own / columns % lanes;
#pragma unroll
  for (int i = 1; i < MF_RUN; i++) run[i] = Scan::join(run[i - 1], run[i]);
  State through = run[MF_RUN - 1], before = carry;
  if (lanes > 1) {
    for (int distance = 1; distance < lanes; distance *= 2) {
      State earlier = mf_state_of_lane(through, lane >= distance ? own - distance * columns : own);
      if (lane >= distance) through = Scan::join(earlier, through);
    }
    State earlier = mf_state_of_lane(through, lane > 0 ? own - columns : own);
    if (lane > 0) before = Scan::join(carry, earlier);
    through = mf_state_of_lane(through, own + (lanes - 1 - lane) * columns);
  }
#pragma unroll
  for (int i = 0; i < MF_RUN; i++) run[i] = Scan::join(before, run[i]);
  return Scan::join(carry, through);
}

template <typename Rule>
MF_FN void mf_store_run(const State *run, const Element *values, Result *results, mf_i64 room, mf_i64 at,
                        mf_i64 step, mf_present present) {
  const bool is_packed = step == 1 && present.first == 0;
  mf_pack<Result, MF_RUN> pack;
#pragma unroll
  for (int i = 0; i < MF_RUN; i++) {
    typename Rule::Result result = pack.at[i] = Rule::result(run[i]);
    if constexpr (Rule::LISTS_POSITIONS) {
      const typename Rule::Element *flags = values;
      if (present.has(i) && flags[at + i] && result <= room) results[result - 1] = at + i;
    } else if (present.has(i) && !is_packed) {
      results[at + i * step] = result;
    }
  }
  if (!Rule::LISTS_POSITIONS && is_packed) mf_store_pack<Result, MF_RUN>(results + at, present.end, pack);
}

// Scans [outer, length, inner] in chunks of its middle axis. A chunk belongs to a team of `lanes` threads
// along the axis by `columns` across it, both powers of two, within one warp.
//
// With `totals`, it only writes each chunk's total to that [outer, chunks, inner] array. Otherwise a chunk
// starts from the scanned totals in `carries`, if any. With `states`, it scans those in place of `values`.
// A row's first run starts up to `most_skew` elements early, so that the rest are aligned.
extern "C" __global__ void __launch_bounds__(MF_THREADS)
    mf_scan(const Element *__restrict__ values, const Element *__restrict__ links,
            Result *__restrict__ results, State *states, State *totals, const State *carries, mf_i64 outer,
            mf_i64 length, mf_i64 inner, mf_i64 chunk, mf_i64 room, int lanes, int columns, int reverse,
            int most_skew) {
  const mf_i64 chunks = (length + most_skew + chunk - 1) / chunk, across = (inner + columns - 1) / columns;
  const mf_i64 team = ((mf_i64)blockIdx.x * MF_THREADS + threadIdx.x) / (lanes * columns);
  const int own = threadIdx.x % MF_WARP, lane = own / columns % lanes;
  const mf_i64 column = team % across * columns + own % columns, part = team / across % chunks;
  const mf_i64 slab = team / across / chunks, total_at = (slab * chunks + part) * inner + column;
  const bool is_idle = slab >= outer || column >= inner; // but it takes part in every shuffle
  if (__all_sync(0xffffffffu, is_idle)) return;
  const mf_i64 step = reverse ? -inner : inner;
  const mf_i64 origin = (slab * length + (reverse ? length - 1 : 0)) * inner + column;

  State carry = carries && part > 0 && !is_idle ? carries[total_at - inner] : Scan::identity();
  const auto present_from = [&](mf_i64 place) {
    const mf_i64 left = is_idle ? 0 : length - place;
    return mf_present{place < 0 ? (int)-place : 0, left < 0 ? 0 : left < MF_RUN ? (int)left : MF_RUN};
  };
  const int stride = lanes * MF_RUN;
  for (mf_i64 done = 0; done < chunk; done += stride * MF_BATCH) {
    const mf_i64 first = part * chunk + done + lane * MF_RUN - (origin & most_skew);
    mf_pack<Element, MF_RUN> packs[MF_BATCH];
#pragma unroll
    for (int b = 0; b < MF_BATCH; b++)
      if (!states && done + b * stride < chunk)
        packs[b] =
            mf_load_run(values, origin + (first + b * stride) * step, step, present_from(first + b * stride));
#pragma unroll
    for (int b = 0; b < MF_BATCH; b++) {
      if (done + b * stride >= chunk) break;
      const mf_i64 place = first + b * stride, at = origin + place * step;
      const mf_present present = present_from(place);
      State run[MF_RUN];
#pragma unroll
      for (int i = 0; i < MF_RUN; i++)
        run[i] = states && present.has(i) ? states[at + i * step] : Scan::identity();
      if (!states) mf_start_run(run, packs[b], links, at, step, place, present);
      carry = mf_scan_runs(run, carry, lanes, columns);
      if (totals) continue;
#pragma unroll
      for (int i = 0; i < MF_RUN; i++)
        if (states && present.has(i)) states[at + i * step] = run[i];
      if (!states) mf_store_run<Scan>(run, values, results, room, at, step, present);
    }
  }
  if (totals && !is_idle && lane == 0) totals[total_at] = carry;
}

#endif
