/* The simulator refuses the sources, images and launches that an H100 would. */
#include "cudasim_kernels.h"

/* clang-format off */
static const char source[] =
    KERNEL "one(float *x, int) { if (x) x[0] = 1; }\n"
    KERNEL "__launch_bounds__(96) bounded(float *, int) {}\n"
    KERNEL "tiled(float *x, int at) { __shared__ float s[256]; extern __shared__ float d[];"
           "  s[at % 256] = 4; d[at] = 5; __syncthreads(); x[0] = s[255] + d[at]; }\n"
    "__global__ void mangled() {}\n";
/* clang-format on */

#define CHECK_INVALID(call, words) CHECK_REFUSED(call, CUDA_ERROR_INVALID_VALUE, words)

static CUresult launch_shape(unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                             unsigned z) {
  void *none = NULL, *arguments[] = {&none, &none};
  return cuLaunchKernel(kernel("one"), grid_x, grid_y, grid_z, x, y, z, 0, gpu.stream, arguments, NULL);
}

static void geometry_is_bounded(void) {
  CHECK(!launch_shape(1, 65535, 1, 1, 1, 1) && !launch_shape(1, 1, 1, 16, 1, 64) && !finish());
  CHECK_INVALID(launch_shape(0, 1, 1, 1, 1, 1), "a grid cannot be");
  CHECK_INVALID(launch_shape(1U << 31, 1, 1, 1, 1, 1), "a grid cannot be");
  CHECK_INVALID(launch_shape(1, 65536, 1, 1, 1, 1), "a grid cannot be");
  CHECK_INVALID(launch_shape(1, 1, 65536, 1, 1, 1), "a grid cannot be");
  CHECK_INVALID(launch_shape(1, 1, 1, 1, 0, 1), "a block cannot be");
  CHECK_INVALID(launch_shape(1, 1, 1, 33, 32, 1), "a block cannot be");
  CHECK_INVALID(launch_shape(1, 1, 1, 1, 1, 65), "a block cannot be");
  unload();
}

static void launch_bounds_hold(void) {
  CHECK(!run("bounded", 1, 96, 0, NULL, 0));
  CHECK_INVALID(run("bounded", 1, 97, 0, NULL, 0), "__launch_bounds__ of 96");
}

static void large_shared_memory_needs_asking(void) {
  enum { USUAL = 47 << 10, MOST = 226 << 10 }; /* beside 1 KiB that is static */
  const CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  float *x = allocate(4);
  CHECK(!launch("tiled", 1, 1, USUAL, x, 0));
  CHECK_INVALID(launch("tiled", 1, 1, USUAL + 1, x, 0), "dynamic shared memory");
  CHECK_INVALID(cuFuncSetAttribute(kernel("tiled"), limit, MOST + 1), "at most");
  CHECK(!cuFuncSetAttribute(kernel("tiled"), limit, MOST) && !run("tiled", 1, 1, MOST, x, MOST / 4 - 1));
  CHECK_HOLDS(x, 9);
}

static void arguments_are_required(void) {
  CHECK_INVALID(cuLaunchKernel(kernel("one"), 1, 1, 1, 1, 1, 1, 0, gpu.stream, NULL, NULL), "no argument");
  unload();
}

static void a_kernel_waits_to_be_waited_for(void) {
  float *x = allocate(4), early = 0;
  CHECK(!launch("one", 1, 1, 0, x, 0));
  peek(&early, x, sizeof early);
  CHECK(isnan(early));
  CHECK_HOLDS(x, 1);
  unload();
}

static void a_kernel_needs_its_module(void) {
  CUfunction one = kernel("one"), missing;
  CHECK_REFUSED(cuModuleGetFunction(&missing, loaded_module, "mangled"), CUDA_ERROR_NOT_FOUND, "mangled");
  cuCtxSetCurrent(gpu.contexts[1]);
  CHECK_REFUSED(cuLaunchKernel(one, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), CUDA_ERROR_INVALID_HANDLE,
                "not loaded");
  cuCtxSetCurrent(gpu.contexts[0]);
  CHECK(!launch("one", 1, 1, 0, NULL, 0));
  unload();
  CHECK_REFUSED(cuLaunchKernel(one, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), CUDA_ERROR_INVALID_HANDLE,
                "not loaded");
  CHECK_REFUSED(finish(), CUDA_ERROR_ILLEGAL_INSTRUCTION, "unloaded before it ran");
}

static void check_rejected(const char *text, const char *words) {
  char log[4096], *image = compile_for("-arch=sm_90", text, log);
  if (!CHECK(!image && strstr(log, words))) puts(log);
  free(image);
}

static void the_real_compiler_judges_the_source(void) {
  check_rejected("float on_host() { return 1; }" KERNEL "k(float *x) { *x = on_host(); }", "test.cu(1)");
  check_rejected(KERNEL "k(int *x) { __shared__ int s[12289]; s[*x] = 1; *x = s[x[1]]; }", "shared");
  check_rejected("struct big { char at[32765]; };" KERNEL "k(big b) {}", "parameter");
  check_rejected(KERNEL "k() { asm(\"membar.gl;\"); }", "could not be built for the host");
}

static void foreign_images_are_refused(void) {
  CUmodule module;
  CHECK_REFUSED(cuModuleLoadData(&module, "\177ELF\2\1\1"), CUDA_ERROR_INVALID_IMAGE,
                "not from the simulator");
  CHECK(memcmp(shared_image, "\177ELF", 4) != 0);
  sim_image stale = *(sim_image *)shared_image;
  stale.fingerprint++;
  CHECK_REFUSED(cuModuleLoadData(&module, &stale), CUDA_ERROR_INVALID_IMAGE, "another version");
  char log[4096], *older = compile_for("-arch=sm_80", KERNEL "k() {}", log);
  if (CHECK(older)) CHECK_REFUSED(cuModuleLoadData(&module, older), CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_80");
  free(older);
  int major, minor;
  CHECK(!nvrtcVersion(&major, &minor) && minor >= 1000);
}

static void third_launch_loses_the_gpu(void) {
  CUdeviceptr address;
  CHECK(!run("one", 1, 1, 0, NULL, 0) && !run("one", 1, 1, 0, NULL, 0) && !launch("one", 1, 1, 0, NULL, 0));
  CHECK_INTEGER(finish(), CUDA_ERROR_LAUNCH_TIMEOUT);
  CHECK_INTEGER(cuMemAlloc(&address, 4), CUDA_ERROR_LAUNCH_TIMEOUT);
  cuCtxSetCurrent(gpu.contexts[1]);
  CHECK(!cuMemAlloc(&address, 4) && !cuMemFree(address));
  cuCtxSetCurrent(gpu.contexts[0]);
}

static void second_version_fails(void) {
  int major, minor;
  CHECK(!nvrtcVersion(&major, &minor));
  CHECK_INTEGER(nvrtcVersion(&major, &minor), NVRTC_ERROR_INTERNAL_ERROR);
}

static void module_is_left(void) { kernel("one"); }

static void program_is_left(void) {
  nvrtcProgram program;
  CHECK(!nvrtcCreateProgram(&program, "", NULL, 0, NULL, NULL));
}

int main(void) {
  compile_shared_image(source);
  RUN_ALONE(geometry_is_bounded);
  RUN_ALONE(launch_bounds_hold);
  RUN_ALONE(large_shared_memory_needs_asking);
  RUN_ALONE(arguments_are_required);
  RUN_ALONE(a_kernel_waits_to_be_waited_for);
  RUN_ALONE(a_kernel_needs_its_module);
  RUN_ALONE(the_real_compiler_judges_the_source);
  RUN_ALONE(foreign_images_are_refused);
  RUN_FAILING(second_version_fails, "nvrtcVersion:2:11");
  RUN_LEAKING(module_is_left, "leaked 1 module");
  RUN_LEAKING(program_is_left, "leaked 1 NVRTC program");
  setenv("CUDASIM_FAULT_AT_LAUNCH", "3:702", 1);
  RUN_ALONE(third_launch_loses_the_gpu);
  return check_finish();
}
