// The CUDA kernel that runs the step MF_KERNEL_STEP, with a thread for each MF_LANES channels. Follows the
// steps.
// Asking for only two resident blocks stops the compiler from spilling registers to fit more.
extern "C" __global__ void __launch_bounds__(MF_THREADS, 2)
    MF_KERNEL_NAME(const mf_sweep s, const void *__restrict__ a, const void *__restrict__ b,
                   const void *__restrict__ c, void *__restrict__ out) {
  const mf_sweep_data data = {a, b, c, out};
  const mf_i64 packs = s.width / MF_LANES, threads = (mf_i64)gridDim.x * MF_THREADS;
  for (mf_i64 at = (mf_i64)blockIdx.x * MF_THREADS + threadIdx.x; at < s.rows * packs; at += threads) {
    const mf_i64 row = at / packs;
    MF_KERNEL_STEP(&s, data, s.first_row + row, (at - row * packs) * MF_LANES, MF_LANES);
  }
}
