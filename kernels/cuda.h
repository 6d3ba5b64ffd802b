// What CUDA kernels move and combine data with. Follows index.h and ops.h.
#ifndef MF_KERNELS_CUDA_H
#define MF_KERNELS_CUDA_H

enum { MF_THREADS = 256, MF_WARP = 32 };

// N neighbouring elements, aligned so that they move in the widest accesses that their size allows.
template <typename T, int N>
struct alignas(sizeof(T) * N % 16 == 0 ? 16 : (sizeof(T) * N) & (0 - sizeof(T) * N)) mf_pack {
  T at[N];
};

// Alignment is tested as the kernel runs, so that one kernel serves every length and offset.
template <typename T, int N> MF_FN bool mf_is_whole_pack(const T *data, int count) {
  return count == N && (mf_u64)data % alignof(mf_pack<T, N>) == 0;
}

template <typename T, int N> MF_FN mf_pack<T, N> mf_load_pack(const T *data, int count) {
  if (mf_is_whole_pack<T, N>(data, count)) return *(const mf_pack<T, N> *)data;
  mf_pack<T, N> pack;
#pragma unroll
  for (int i = 0; i < N; i++) pack.at[i] = i < count ? data[i] : T(0);
  return pack;
}

template <typename T, int N> MF_FN void mf_store_pack(T *data, int count, mf_pack<T, N> pack) {
  if (mf_is_whole_pack<T, N>(data, count)) {
    *(mf_pack<T, N> *)data = pack;
    return;
  }
#pragma unroll
  for (int i = 0; i < N; i++)
    if (i < count) data[i] = pack.at[i];
}

// Combines the values of each `lanes` neighbours in a warp, which must all call. `lanes` is a power of two.
template <typename T, typename Combine> MF_FN T mf_across_lanes(T value, unsigned lanes, Combine combine) {
#pragma unroll
  for (unsigned distance = 1; distance < MF_WARP; distance *= 2)
    if (distance < lanes) value = combine(value, (T)__shfl_xor_sync(0xffffffffu, +value, (int)distance));
  return value;
}

// Combines the values of threads with the same threadIdx.y, and gives each the result. blockDim.x is a power
// of two, and the whole block must call.
template <typename T, typename Combine> MF_FN T mf_across_x(T value, mf_u64 *scratch, Combine combine) {
  value = mf_across_lanes(value, blockDim.x, combine);
  if (blockDim.x <= MF_WARP) return value;
  unsigned warps = blockDim.x / MF_WARP;
  T *row = (T *)scratch + threadIdx.y * warps;
  if (threadIdx.x % MF_WARP == 0) row[threadIdx.x / MF_WARP] = value;
  __syncthreads();
  value = row[threadIdx.x & (warps - 1)];
  __syncthreads();
  return mf_across_lanes(value, warps, combine);
}

// Likewise for the same threadIdx.x, with the result only where threadIdx.y is 0.
template <typename T, typename Combine> MF_FN T mf_across_y(T value, mf_u64 *scratch, Combine combine) {
  if (blockDim.y == 1) return value;
  T *column = (T *)scratch + threadIdx.x;
#pragma unroll 1
  for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
    if (threadIdx.y >= half && threadIdx.y < 2 * half) column[threadIdx.y * blockDim.x] = value;
    __syncthreads();
    if (threadIdx.y < half) value = combine(value, column[(threadIdx.y + half) * blockDim.x]);
  }
  __syncthreads();
  return value;
}

template <typename T> MF_FN void mf_atomic_add(T *target, T value) { atomicAdd(target, value); }
MF_FN void mf_atomic_add(mf_i64 *target, mf_i64 value) { atomicAdd((mf_u64 *)target, (mf_u64)value); }
template <typename T> MF_FN void mf_atomic_max(T *target, T value) { atomicMax(target, value); }

#endif
