// Copying or clearing memory inside a CUDA graph, where a kernel is the one kind of node whose every
// argument can be updated. Follows cuda.h.
#ifndef MF_KERNELS_COPY_H
#define MF_KERNELS_COPY_H

struct alignas(16) mf_sixteen_bytes {
  mf_u64 low, high;
};

// With no source it writes zeros.
extern "C" __global__ void __launch_bounds__(MF_THREADS)
    mf_copy(mf_u8 *__restrict__ target, const mf_u8 *__restrict__ source, mf_i64 bytes) {
  mf_i64 first = (mf_i64)blockIdx.x * MF_THREADS + threadIdx.x, step = (mf_i64)gridDim.x * MF_THREADS;
  mf_i64 packs = ((mf_u64)target | (mf_u64)source) % 16 == 0 ? bytes / 16 : 0;
  for (mf_i64 i = first; i < packs; i += step) {
    mf_sixteen_bytes pack = {0, 0};
    if (source) pack = ((const mf_sixteen_bytes *)source)[i];
    ((mf_sixteen_bytes *)target)[i] = pack;
  }
  for (mf_i64 i = packs * 16 + first; i < bytes; i += step) target[i] = source ? source[i] : 0;
}

#endif
