/* Compiling and launching kernels, for the simulator's own tests. */
#ifndef MF_TESTS_CUDASIM_KERNELS_H
#define MF_TESTS_CUDASIM_KERNELS_H

#include "../cudasim/image.h"
#include "cudasim_harness.h"

#include <nvrtc.h>
#include <sys/mman.h>

#define KERNEL "extern \"C\" __global__ void "

/* The cubin, to be freed; or NULL, with NVRTC's log in `log`. */
static inline char *compile_for(const char *architecture, const char *source, char log[4096]) {
  const char *const options[] = {architecture, "--fmad=false"};
  nvrtcProgram program;
  char *image = NULL;
  size_t bytes;
  log[0] = 0;
  if (nvrtcCreateProgram(&program, source, "test.cu", 0, NULL, NULL)) return NULL;
  if (!nvrtcCompileProgram(program, 2, options) && !nvrtcGetCUBINSize(program, &bytes) &&
      (image = malloc(bytes)))
    nvrtcGetCUBIN(program, image);
  else if (!nvrtcGetProgramLogSize(program, &bytes) && bytes <= 4096)
    nvrtcGetProgramLog(program, log);
  nvrtcDestroyProgram(&program);
  return image;
}

/* What the cases launch from. Another process compiles it, as when it comes from a cache on disk. */
static char *shared_image;

static inline void compile_shared_image(const char *source) {
  enum { ROOM = 1 << 20 };
  char *image = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), log[4096];
  pid_t child = fork();
  if (child == 0) {
    char *compiled = compile_for("-arch=sm_90", source, log);
    if (compiled) memcpy(image, compiled, sizeof(sim_image) + ((sim_image *)compiled)->object_bytes);
    free(compiled);
    fputs(log, stdout);
    exit(0);
  }
  waitpid(child, NULL, 0);
  shared_image = image;
}

static CUmodule loaded_module;

static inline CUfunction kernel(const char *name) {
  CUfunction function = NULL;
  if (!loaded_module) CHECK_INTEGER(cuModuleLoadData(&loaded_module, shared_image), CUDA_SUCCESS);
  CHECK_INTEGER(cuModuleGetFunction(&function, loaded_module, name), CUDA_SUCCESS);
  return function;
}

static inline void unload(void) {
  cuModuleUnload(loaded_module);
  loaded_module = NULL;
}

/* Queues a kernel that takes a pointer and an int. */
static inline CUresult launch(const char *name, unsigned blocks, unsigned threads, unsigned shared_bytes,
                              void *data, int number) {
  void *arguments[] = {&data, &number};
  return cuLaunchKernel(kernel(name), blocks, 1, 1, threads, 1, 1, shared_bytes, gpu.stream, arguments, NULL);
}

/* Also waits for it, and unloads its module. */
static inline CUresult run(const char *name, unsigned blocks, unsigned threads, unsigned shared_bytes,
                           void *data, int number) {
  CUresult status = launch(name, blocks, threads, shared_bytes, data, number);
  if (status == CUDA_SUCCESS) status = finish();
  unload();
  return status;
}

#endif
