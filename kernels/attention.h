// The steps between attention's products, on a GPU. Follows cuda.h, attention_scores.h and the math of T,
// with MF_TYPED(name) the name with T's suffix. Threads along x share a row, and rows lie along y.

#define MF_NOTHING ((T)mf_from_bits_f32(0xff800000u))

struct mf_row {
  mf_i64 matrix, query;
  bool exists; // the threads of a row past the end still take part in the block's barriers
};

MF_FN mf_row mf_own_row(const mf_scores &s) {
  unsigned index = blockIdx.x * blockDim.y + threadIdx.y, queries = (unsigned)s.queries;
  bool exists = index < s.matrices * s.queries;
  mf_row row = {exists ? index / queries : 0, exists ? index % queries : 0, exists};
  return row;
}

#define MF_AT(type, strip, row) MF_ROW_OF(type, strip, (row).matrix, (row).query)

MF_FN int mf_visible_keys(const mf_scores &s, mf_row row) {
  mf_i64 visible = s.visible + row.query;
  return !row.exists || visible < 0 ? 0 : (int)(visible < s.keys ? visible : s.keys);
}

MF_FN T mf_masked(const mf_scores &s, mf_row row, int key, T score) {
  if (!s.mask.data) return score;
  if (s.mask_is_bool) return MF_AT(const mf_u8, s.mask, row)[key * s.mask_column] ? score : MF_NOTHING;
  return score + MF_AT(const T, s.mask, row)[key * s.mask_column];
}

MF_FN T mf_shift_for(T largest) { return largest == MF_NOTHING ? 0 : largest; }

#ifdef MF_ENTRY_attention_weigh
// The row stays in registers, so it is read once and written once.
extern "C" __global__ void __launch_bounds__(MF_THREADS) attention_weigh(const mf_scores s) {
  __shared__ mf_u64 scratch[MF_THREADS / MF_WARP];
  mf_row row = mf_own_row(s);
  T *weights = MF_AT(T, s.weights, row), *statistics = MF_AT(T, s.statistics, row);
  int visible = mf_visible_keys(s, row), keys = row.exists ? (int)s.keys : 0;
  bool continues = row.exists && !s.is_first;
  T before = continues ? statistics[MF_LARGEST] : MF_NOTHING, earlier = continues ? statistics[MF_TOTAL] : 0;

  T scores[MF_KEYS_FOR_A_THREAD], largest = before, total = 0;
#pragma unroll
  for (int i = 0; i < MF_KEYS_FOR_A_THREAD; i++) {
    int key = i * blockDim.x + threadIdx.x;
    scores[i] = key < visible ? weights[key] : MF_NOTHING;
  }
#pragma unroll
  for (int i = 0; i < MF_KEYS_FOR_A_THREAD; i++) {
    int key = i * blockDim.x + threadIdx.x;
    if (key < visible) scores[i] = mf_masked(s, row, key, scores[i]);
    largest = scores[i] > largest ? scores[i] : largest; // a NaN reaches the total through its exponential
  }
  largest = mf_across_x(largest, scratch, [](T a, T b) { return a > b ? a : b; });

  T shift = mf_shift_for(largest);
#pragma unroll
  for (int i = 0; i < MF_KEYS_FOR_A_THREAD; i++) {
    int key = i * blockDim.x + threadIdx.x;
    if (key >= keys) continue;
    T weight = MF_TYPED(mf_exp)(scores[i] - shift);
    weights[key] = weight;
    total += weight;
  }
  total = mf_across_x(total, scratch, [](T a, T b) { return a + b; });

  if (continues) {
    T decay = MF_TYPED(mf_exp)(before - shift), *output = MF_AT(T, s.output, row);
    total += earlier * decay;
    for (mf_i64 i = threadIdx.x; i < s.value_width; i += blockDim.x) output[i] *= decay;
  }
  // The whole row must have read the old statistics.
  __syncthreads();
  if (row.exists && threadIdx.x == 0) {
    statistics[MF_LARGEST] = largest;
    statistics[MF_TOTAL] = total;
  }
}
#endif

#ifdef MF_ENTRY_attention_normalise
extern "C" __global__ void __launch_bounds__(MF_THREADS) attention_normalise(const mf_scores s) {
  mf_row row = mf_own_row(s);
  if (!row.exists) return;
  T *output = MF_AT(T, s.output, row), total = MF_AT(const T, s.statistics, row)[MF_TOTAL];
  for (mf_i64 i = threadIdx.x; i < s.value_width; i += blockDim.x)
    output[i] = total == 0 ? 0 : output[i] / total;
}
#endif

#ifdef MF_ENTRY_attention_differentiate
extern "C" __global__ void __launch_bounds__(MF_THREADS) attention_differentiate(const mf_scores s) {
  mf_row row = mf_own_row(s);
  if (!row.exists) return;
  const T *statistics = MF_AT(const T, s.statistics, row);
  T shift = mf_shift_for(statistics[MF_LARGEST]), overlap = *MF_AT(const T, s.overlap, row);
  T share = statistics[MF_TOTAL] == 0 ? 0 : 1 / statistics[MF_TOTAL];
  T *__restrict__ weights = MF_AT(T, s.weights, row);
  T *__restrict__ slopes = s.slopes.data ? MF_AT(T, s.slopes, row) : nullptr;
  int visible = mf_visible_keys(s, row);
#pragma unroll 4
  for (int key = threadIdx.x; key < (int)s.keys; key += blockDim.x) {
    T chance = key < visible ? MF_TYPED(mf_exp)(mf_masked(s, row, key, weights[key]) - shift) * share : 0;
    weights[key] = chance;
    if (slopes) slopes[key] = chance * (slopes[key] - overlap);
  }
}
#endif

#ifdef MF_ENTRY_attention_collect
// Where the mask is broadcast, the first of the rows that share a place sums them all. Keys lie along the
// grid's y, one for each thread.
extern "C" __global__ void __launch_bounds__(MF_THREADS) attention_collect(const mf_scores s) {
  mf_row row = mf_own_row(s);
  mf_i64 key = blockIdx.y * blockDim.x + threadIdx.x;
  mf_i64 matrices = s.mask_gradient.matrix ? 1 : s.matrices, queries = s.mask_gradient.row ? 1 : s.queries;
  if (!row.exists || key >= s.keys || row.matrix % matrices != 0 || row.query % queries != 0) return;
  T sum = 0;
  for (mf_i64 matrix = 0; matrix < matrices; matrix++)
    for (mf_i64 query = 0; query < queries; query++)
      sum += MF_ROW_OF(const T, s.slopes, row.matrix + matrix, row.query + query)[key];
  MF_AT(T, s.mask_gradient, row)[key] += sum;
}
#endif
