// What fused CUDA kernels find their positions and move their values with. Follows index.h, cuda.h and
// cuda_launch.h.
#ifndef MF_KERNELS_CUDA_FUSED_H
#define MF_KERNELS_CUDA_FUSED_H

// ---- Division, which a GPU has no instruction for ----

template <int N> struct mf_divisors { mf_divisor at[N]; };

MF_FN mf_i32 mf_divide(mf_i32 i, mf_divisor by) {
  return (mf_i32)((__umulhi((mf_u32)i, (mf_u32)by.multiplier) + (mf_u32)i) >> by.shift);
}

MF_FN mf_i64 mf_divide(mf_i64 i, mf_divisor by) {
  return (mf_i64)((__umul64hi((mf_u64)i, by.multiplier) + (mf_u64)i) >> by.shift);
}

// Gives the remainder, and leaves the quotient.
MF_FN mf_index mf_take_digit(mf_index &rest, mf_divisor by) {
  const mf_index whole = rest;
  rest = mf_divide(whole, by);
  return whole - rest * (mf_index)by.size;
}

MF_FN mf_index mf_quotient_by(mf_index i, mf_divisor by) {
  const mf_index flip = -(mf_index)(i < 0);
  return mf_divide(i ^ flip, by) ^ flip;
}

MF_FN mf_index mf_wrap_by(mf_index i, mf_divisor by) { return i - mf_quotient_by(i, by) * (mf_index)by.size; }

MF_FN mf_index mf_reflect_by(mf_index i, mf_divisor period) {
  const mf_index phase = mf_wrap_by(i, period);
  return mf_least(phase, (mf_index)period.size - phase);
}

// How many of `first` and the multiples of 2^bits after it are below `end`, up to `most`.
MF_FN int mf_count_below(mf_index end, mf_index first, int bits, int most) {
  return (int)mf_least(((end - first - 1) >> bits) + 1, most);
}

// ---- Packs that the host has found to be whole and aligned ----

template <int BYTES> struct mf_word_of { typedef uint4 Word; };
// clang-format off
template <> struct mf_word_of<1> { typedef mf_u8 Word; };
template <> struct mf_word_of<2> { typedef mf_u16 Word; };
template <> struct mf_word_of<4> { typedef mf_u32 Word; };
template <> struct mf_word_of<8> { typedef uint2 Word; };
// clang-format on

template <typename T, int N> union mf_words {
  typedef typename mf_word_of<alignof(mf_pack<T, N>)>::Word Word;
  enum { COUNT = sizeof(T) * N / sizeof(Word) };
  Word words[COUNT];
  T at[N];
};

template <typename T, int N> MF_FN void mf_read_words(mf_words<T, N> &pack, const T *data) {
  typedef typename mf_words<T, N>::Word Word;
#pragma unroll
  for (int i = 0; i < mf_words<T, N>::COUNT; i++) pack.words[i] = __ldg((const Word *)data + i);
}

// The compiler may split an ordinary store into one for each element. This one stays whole.
template <typename T, int N> MF_FN void mf_write_words(T *data, const mf_words<T, N> &pack) {
  typedef typename mf_words<T, N>::Word Word;
#pragma unroll
  for (int i = 0; i < mf_words<T, N>::COUNT; i++) __stwb((Word *)data + i, pack.words[i]);
}

// For a whole warp whose packs of three words follow one another. Written directly, each store would fill
// half of every sector that it touched, so the lanes first trade words.
template <typename T, int N> MF_FN void mf_write_triples(T *data, const mf_words<T, N> &pack, uint4 *trade) {
  const int lane = threadIdx.x % MF_WARP;
  uint4 *own = trade + 3 * (threadIdx.x - lane), *target = (uint4 *)data - 3 * lane;
#pragma unroll
  for (int i = 0; i < 3; i++) own[3 * lane + i] = pack.words[i];
  __syncwarp();
#pragma unroll
  for (int i = 0; i < 3; i++) __stwb(target + i * MF_WARP + lane, own[i * MF_WARP + lane]);
  __syncwarp();
}

// ---- Rows in shared memory ----

// A thread reads only what it wrote, so these need no barrier.
template <typename T, int N> union mf_held {
  enum { COUNT = (sizeof(T) * N + 15) / 16 };
  uint4 words[COUNT];
  T at[N];
};

template <typename T, int N> MF_FN void mf_hold(uint4 *place, int threads, const T (&values)[N]) {
  mf_held<T, N> held = {};
#pragma unroll
  for (int i = 0; i < N; i++) held.at[i] = values[i];
#pragma unroll
  for (int i = 0; i < mf_held<T, N>::COUNT; i++) place[i * threads] = held.words[i];
}

template <typename T, int N> MF_FN void mf_recall(const uint4 *place, int threads, T (&values)[N]) {
  mf_held<T, N> held;
#pragma unroll
  for (int i = 0; i < mf_held<T, N>::COUNT; i++) held.words[i] = place[i * threads];
#pragma unroll
  for (int i = 0; i < N; i++) values[i] = held.at[i];
}

// Moves the values of a block's short rows so that neighbouring threads have neighbours. The thread has
// `count`, at `first` and then `gap` apart. The whole block must call.
template <typename T, int N>
MF_FN void mf_line_up(T (&values)[N], int first, int gap, int count, void *room) {
  auto *cells = (decltype(+T()) *)room;
  const unsigned threads = blockDim.x * blockDim.y, thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
  for (int g = 0; g < N; g++)
    if (g < count) cells[first + g * gap] = values[g];
  __syncthreads();
#pragma unroll
  for (int g = 0; g < N; g++) values[g] = (T)cells[g * threads + thread];
  __syncthreads();
}

// ---- Tiles ----

enum { MF_TILE_PADDING = 64 };

struct mf_spot {
  int x, y;
};

// The thread's position number g.
MF_FN mf_spot mf_spot_in(mf_tiling tile, int g, bool is_crossed) {
  const int place = g * MF_THREADS + (int)threadIdx.x, bits = is_crossed ? tile.y_bits : tile.x_bits;
  const int fast = place & ((1 << bits) - 1), slow = place >> bits;
  return is_crossed ? mf_spot{slow, fast} : mf_spot{fast, slow};
}

// Moves a block's values from the crossed arrangement to the tiled one, or back. The whole block must call.
template <typename T, int N>
MF_FN void mf_cross(T (&values)[N], bool is_crossed, mf_tiling tile, void *room) {
  auto *cells = (decltype(+T()) *)room; // as wide as a bank, at least
#pragma unroll
  for (int g = 0; g < N; g++) {
    const mf_spot from = mf_spot_in(tile, g, is_crossed);
    cells[from.x * tile.x_pitch + from.y * tile.y_pitch] = values[g];
  }
  __syncthreads();
#pragma unroll
  for (int g = 0; g < N; g++) {
    const mf_spot to = mf_spot_in(tile, g, !is_crossed);
    values[g] = (T)cells[to.x * tile.x_pitch + to.y * tile.y_pitch];
  }
  __syncthreads();
}

#endif
