/* The simulator catches a kernel that touches what it should not. */
#include "cudasim_kernels.h"

/* clang-format off */
static const char source[] =
    KERNEL "store(float *x, int at) { x[at] = 1; }\n"
    KERNEL "load(float *x, int at) { x[0] = x[at]; }\n"
    KERNEL "add(float *x, int at) { atomicAdd(x + at, 1.0f); }\n"
    KERNEL "vector(float *x, int at) { x[0] = ((float4 *)(x + at))->y; }\n"
    "struct alignas(16) pack { float at[4]; };\n"
    KERNEL "load_pack(float *x, int at) { pack p = *(const pack *)(x + at); x[0] = p.at[0] + p.at[3]; }\n"
    KERNEL "store_pack(float *x, int at) { *(pack *)(x + at) = pack{{1, 2, 3, 4}}; }\n"
    KERNEL "fixed(float *x, int at) { __shared__ float s[8]; s[threadIdx.x] = 2; x[0] = s[at]; }\n"
    "template <typename T> __device__ T *alias() { extern __shared__ __align__(16) T same[]; return same; }\n"
    KERNEL "dynamic(float *x, int at) { extern __shared__ float d[]; // not an extern __shared__ array:\n"
           "  d[threadIdx.x] = 3; memcpy(x, alias<float>() + at, 4); }\n"
    "__device__ const float table[4] = {5, 6, 7, 8};\n"
    KERNEL "tables(float *x, int at) { float own[4]; for (int i = 0; i < 4; i++) own[i ^ at] = table[i ^ at];"
           "  x[0] = own[at]; }\n"
    "struct view { int size; float *data; };\n"
    KERNEL "in_struct(view v, double value, char at) { v.data[at] = value + v.size; }\n"
    KERNEL "divide(float *x, int by) { x[0] = 7 / by; }\n";
/* clang-format on */

static float *floats(int count) { return allocate(count * sizeof(float)); }

#define CHECK_ILLEGAL(call, words) CHECK_REFUSED(call, CUDA_ERROR_ILLEGAL_ADDRESS, words)
#define CHECK_MISALIGNED(call) CHECK_REFUSED(call, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access")

static void accesses_in_bounds_pass(void) {
  float *x = floats(8);
  CHECK(!run("store_pack", 1, 1, 0, x, 4) && !run("store", 1, 1, 0, x, 7) &&
        !run("load_pack", 1, 1, 0, x, 4));
  CHECK_HOLDS(x, 2, NAN, NAN, NAN, 1, 2, 3, 1);
  CHECK(!run("tables", 1, 1, 0, x, 2));
  CHECK_HOLDS(x, 7);
}

static void store_past_the_end(void) {
  CHECK_ILLEGAL(run("store", 1, 1, 0, floats(5), 5), "store of 4 bytes leaves its allocation, at offset 20");
  CUdeviceptr more;
  CHECK_INTEGER(cuMemAlloc(&more, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void load_before_the_start(void) { CHECK_ILLEGAL(run("load", 1, 1, 0, floats(5), -1), "offset -4"); }
static void atomic_past_the_end(void) { CHECK_ILLEGAL(run("add", 1, 1, 0, floats(5), 5), "offset 20"); }
static void pack_across_the_end(void) {
  CHECK_ILLEGAL(run("load_pack", 1, 1, 0, floats(7), 4), "leaves its");
}
static void null_pointer(void) { CHECK_ILLEGAL(run("store", 1, 1, 0, NULL, 0), "in no allocation"); }

static void store_into_a_neighbour(void) {
  float *x = floats(4), *y = floats(4);
  CHECK_ILLEGAL(run("store", 1, 1, 0, x, (int)(y - x)), "no argument points at");
}

static void pageable_memory(void) {
  float host = 0;
  CHECK_ILLEGAL(run("store", 1, 1, 0, &host, 0), "in no allocation");
  CHECK(host == 0);
}

static void pinned_memory_is_reachable(void) {
  void *pinned = NULL;
  CHECK(!cuMemAllocHost(&pinned, 8) && !run("store", 1, 1, 0, pinned, 1) && ((float *)pinned)[1] == 1);
  cuMemFreeHost(pinned);
}

static void memory_of_another_gpu(void) {
  void *far = allocate_on_other_gpu(4);
  CHECK_ILLEGAL(run("store", 1, 1, 0, far, 0), "another device");
  cuCtxSetCurrent(gpu.contexts[1]);
  free_early(far);
  cuCtxSetCurrent(gpu.contexts[0]);
}

static void free_while_queued(void) {
  float *x = floats(4);
  CHECK(!launch("store", 1, 1, 0, x, 0));
  free_early(x);
  CHECK_ILLEGAL(finish(), "was freed");
}

static void misaligned_vector(void) { CHECK_MISALIGNED(run("vector", 1, 1, 0, floats(8), 2)); }
static void misaligned_pack_load(void) { CHECK_MISALIGNED(run("load_pack", 1, 1, 0, floats(8), 2)); }
static void misaligned_pack_store(void) { CHECK_MISALIGNED(run("store_pack", 1, 1, 0, floats(8), 1)); }
static void misaligned_scalar(void) { CHECK_MISALIGNED(run("store", 1, 1, 0, (char *)floats(8) + 2, 0)); }

static void static_shared_is_poisoned_and_bounded(void) {
  float *x = floats(1);
  CHECK(!launch("fixed", 1, 8, 0, x, 0) && !run("fixed", 1, 1, 0, x, 7));
  CHECK_HOLDS(x, NAN);
  CHECK_ILLEGAL(run("fixed", 1, 1, 0, x, 8), "outside shared");
}

static void dynamic_shared_is_poisoned_and_bounded(void) {
  float *x = floats(1);
  CHECK(!run("dynamic", 1, 1, 16, x, 0));
  CHECK_HOLDS(x, 3);
  CHECK(!run("dynamic", 1, 1, 16, x, 3));
  CHECK_HOLDS(x, NAN);
  CHECK_ILLEGAL(run("dynamic", 1, 1, 16, x, 4), "outside shared");
}

static void arguments_follow_the_signature(void) {
  struct {
    int size;
    float *data;
  } view = {2, floats(2)};
  double value = 0.5;
  char at = 1;
  void *arguments[] = {&view, &value, &at};
  CHECK(!cuLaunchKernel(kernel("in_struct"), 1, 1, 1, 1, 1, 1, 0, gpu.stream, arguments, NULL));
  value = 9;
  CHECK_HOLDS(view.data, NAN, 2.5F);
  unload();
}

static void division_by_zero(void) {
  CHECK_REFUSED(run("divide", 1, 1, 0, floats(1), 0), CUDA_ERROR_LAUNCH_FAILED, "division by zero");
}

int main(void) {
  compile_shared_image(source);
  RUN_ALONE(accesses_in_bounds_pass);
  RUN_ALONE(store_past_the_end);
  RUN_ALONE(load_before_the_start);
  RUN_ALONE(atomic_past_the_end);
  RUN_ALONE(pack_across_the_end);
  RUN_ALONE(null_pointer);
  RUN_ALONE(store_into_a_neighbour);
  RUN_ALONE(pageable_memory);
  RUN_ALONE(pinned_memory_is_reachable);
  RUN_ALONE(memory_of_another_gpu);
  RUN_ALONE(free_while_queued);
  RUN_ALONE(misaligned_vector);
  RUN_ALONE(misaligned_pack_load);
  RUN_ALONE(misaligned_pack_store);
  RUN_ALONE(misaligned_scalar);
  RUN_ALONE(static_shared_is_poisoned_and_bounded);
  RUN_ALONE(dynamic_shared_is_poisoned_and_bounded);
  RUN_ALONE(arguments_follow_the_signature);
  RUN_ALONE(division_by_zero);
  return check_finish();
}
