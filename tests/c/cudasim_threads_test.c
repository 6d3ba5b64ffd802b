/* The simulator's threads cooperate as a GPU's do, and those that do not are caught. */
#include "cudasim_kernels.h"

/* clang-format off */
static const char source[] =
    KERNEL "visit(int *x, int) {"
           "  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;"
           "  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;"
           "  x[1 + block * blockDim.x * blockDim.y * blockDim.z + thread] = atomicAdd(x, 1); }\n"
    KERNEL "reverse(int *x, int waits) { __shared__ int s[1024]; s[threadIdx.x] = threadIdx.x;"
           "  if (waits) __syncthreads();"
           "  x[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x]; }\n"
    KERNEL "exchange(int *x, int) { int t = threadIdx.x; x += 7 * t;"
           "  x[0] = __shfl_xor_sync(~0u, t, 5); x[1] = __shfl_down_sync(~0u, t, 3, 8);"
           "  x[2] = __shfl_up_sync(~0u, t, 3, 8); x[3] = __shfl_sync(~0u, t + 0.5, 18, 16);"
           "  x[4] = __ballot_sync(~0u, t % 32 < 3); x[5] = __syncthreads_count(t < 37);"
           "  x[6] = __shfl_xor_sync(t & 1 ? 0xaaaaaaaa : 0x55555555, t, 2); }\n"
    KERNEL "some_wait(int *x, int count) { if (threadIdx.x < count) __syncthreads(); }\n"
    KERNEL "two_barriers(int *x, int) { if (threadIdx.x & 1) { x[0] = 1; __syncthreads(); }\n"
           "  else __syncthreads(); }\n"
    KERNEL "some_shuffle(int *x, int waits) { if (threadIdx.x < 16) x[0] = __shfl_xor_sync(~0u, 1, 16);"
           "  if (waits) __syncthreads(); }\n"
    KERNEL "masked(int *x, int mask) { x[threadIdx.x] = __shfl_down_sync(mask, 7, 1); }\n"
    KERNEL "arithmetic(float *x, int) { x[0] = x[0] * x[0] + x[1]; x[1] = fmaf(x[2], x[2], x[1]);"
           "  x[2] = x[3] * 0.5f; atomicAdd(x + 3, x[3]); x[4] = sinf(x[4]); }\n"
    KERNEL "trap(int *, int) { __trap(); }\n";
/* clang-format on */

#define CHECK_FAILED(call, words) CHECK_REFUSED(call, CUDA_ERROR_LAUNCH_FAILED, words)

static int got[1024];

static int *zeros(void) { return upload((int[1024]){0}, sizeof got); }

static void every_thread_runs_once_out_of_order(void) {
  enum { BLOCKS = 2 * 3 * 2, THREADS = 5 * 2 * 3 };
  int *x = zeros(), unused = 0, visits[BLOCKS * THREADS] = {0}, early_threads = 0, early_blocks = 0;
  CHECK(!cuLaunchKernel(kernel("visit"), 2, 3, 2, 5, 2, 3, 0, gpu.stream, (void *[]){&x, &unused}, NULL));
  download(got, x, sizeof got);
  unload();
  if (!CHECK_INTEGER(got[0], BLOCKS * THREADS)) return;
  const int *turn = got + 1;
  for (int i = 0; i < BLOCKS * THREADS; i++) {
    CHECK_INTEGER(++visits[turn[i]], 1);
    if (i > 0) *(i % THREADS ? &early_threads : &early_blocks) += turn[i] < turn[i - 1];
  }
  CHECK(early_threads > 2 * BLOCKS && early_blocks > 2);
}

static int count_reversed(int waits) {
  int *x = zeros(), right = 0;
  CHECK(!run("reverse", 1, 1024, 0, x, waits));
  download(got, x, sizeof got);
  for (int i = 0; i < 1024; i++) right += got[i] == 1023 - i;
  return right;
}

static void a_missing_barrier_gives_a_wrong_answer(void) {
  CHECK_INTEGER(count_reversed(1), 1024);
  CHECK_INTEGER(count_reversed(0), 512);
}

static void shuffles_and_votes(void) {
  int *x = zeros();
  CHECK(!run("exchange", 2, 64, 0, x, 0));
  download(got, x, sizeof got);
  for (int t = 0; t < 64; t++) {
    int want[] = {t ^ 5, t % 8 < 5 ? t + 3 : t, t % 8 >= 3 ? t - 3 : t, t / 16 * 16 + 2, 7, 37, t ^ 2};
    for (int i = 0; i < 7; i++) CHECK_INTEGER(got[7 * t + i], want[i]);
  }
}

static void barrier_that_some_skip(void) {
  CHECK(!run("some_wait", 1, 64, 0, NULL, 64));
  CHECK_FAILED(run("some_wait", 1, 64, 0, NULL, 63), "divergent barrier: only 63 of 64");
}

static void barriers_in_two_branches(void) {
  CHECK_FAILED(run("two_barriers", 1, 64, 0, zeros(), 0), "divergent barrier: it is at line");
}

static void shuffle_that_some_skip(void) {
  CHECK_FAILED(run("some_shuffle", 1, 32, 0, zeros(), 1), "only lanes 0xffff of warp 0");
}

static void shuffle_from_an_exited_lane(void) {
  CHECK_FAILED(run("some_shuffle", 1, 32, 0, zeros(), 0), "has exited");
}

static void shuffle_outside_its_mask(void) {
  int *x = zeros();
  CHECK(!run("masked", 1, 2, 0, x, 3));
  download(got, x, sizeof got);
  CHECK(got[0] == 7 && got[1] == -1);
  CHECK_FAILED(run("masked", 1, 3, 0, x, 3), "leaves out the caller");
}

static void arithmetic_ignores_the_hosts_mode(void) {
  enum { FLUSH_SUBNORMALS = 0x8040 };
  float values[] = {1 + 0x1p-12F, -1, 1 + 0x1p-12F, 0x1p-140F, 1}, *x = upload(values, sizeof values);
  unsigned mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(mode | FLUSH_SUBNORMALS);
  CHECK(!run("arithmetic", 1, 1, 0, x, 0));
  CHECK(__builtin_ia32_stmxcsr() & FLUSH_SUBNORMALS);
  __builtin_ia32_ldmxcsr(mode);
  download(values, x, sizeof values);
  CHECK(values[0] == 0x1p-11F && values[1] == 0x1p-11F + 0x1p-24F);
  CHECK(values[2] == 0x1p-141F && values[3] == 0);
  CHECK_CLOSE(values[4], 0.84147098, 1e-6);
}

static void trap(void) { CHECK_FAILED(run("trap", 1, 1, 0, NULL, 0), "__trap"); }

int main(void) {
  compile_shared_image(source);
  RUN_ALONE(every_thread_runs_once_out_of_order);
  RUN_ALONE(a_missing_barrier_gives_a_wrong_answer);
  RUN_ALONE(shuffles_and_votes);
  RUN_ALONE(barrier_that_some_skip);
  RUN_ALONE(barriers_in_two_branches);
  RUN_ALONE(shuffle_that_some_skip);
  RUN_ALONE(shuffle_from_an_exited_lane);
  RUN_ALONE(shuffle_outside_its_mask);
  RUN_ALONE(arithmetic_ignores_the_hosts_mode);
  RUN_ALONE(trap);
  return check_finish();
}
