// Turning a convolution's kernel between our order, [KH,KW,C,OC], and cuDNN's, [OC,KH,KW,C]. Follows lanes.h.
// The includer defines mf_target, the type that is written.
#ifndef MF_KERNELS_FILTER_H
#define MF_KERNELS_FILTER_H

// target[column, row] = source[row, column], or += if it `accumulates`. A block is a warp across, and moves
// square tiles through shared memory, so that both its loads and its stores are coalesced.
extern "C" __global__ void __launch_bounds__(MF_THREADS)
    mf_transpose_filter(mf_target *__restrict__ target, const mf_stored *__restrict__ source, mf_i32 rows,
                        mf_i32 columns, mf_i32 accumulates) {
  // The spare column keeps a warp's reads down a column in different banks.
  __shared__ mf_real tile[MF_WARP][MF_WARP + 1];
  const mf_i32 across = (columns - 1) / MF_WARP + 1, tiles = ((rows - 1) / MF_WARP + 1) * across;
  for (mf_i32 number = blockIdx.x; number < tiles; number += gridDim.x) {
    const mf_i32 top = number / across * MF_WARP, left = number % across * MF_WARP, lane = threadIdx.x;
    for (mf_i32 y = threadIdx.y; y < MF_WARP; y += MF_THREADS / MF_WARP)
      if (top + y < rows && left + lane < columns)
        tile[y][lane] = mf_widened(source[(top + y) * columns + left + lane]);
    __syncthreads();
    for (mf_i32 x = threadIdx.y; x < MF_WARP; x += MF_THREADS / MF_WARP)
      if (top + lane < rows && left + x < columns) {
        mf_target &element = target[(left + x) * rows + top + lane];
        mf_put(element, accumulates ? mf_widened(element) + tile[lane][x] : tile[lane][x]);
      }
    __syncthreads();
  }
}

#endif
