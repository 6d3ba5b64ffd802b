/* For the tests of the simulator. Each case has a process of its own, with two GPUs,
 * since the simulator reads its environment once and a lost GPU stays lost. */
#ifndef MF_TESTS_CUDASIM_HARNESS_H
#define MF_TESTS_CUDASIM_HARNESS_H

#include "check.h"

#include <cuda.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LEAK_EXIT_STATUS = 70 };

/* The case may provoke only the reports that it checks. */
#define RUN_ALONE(test) run_alone(test, #test, NULL, NULL)
/* With this value of CUDASIM_FAIL. */
#define RUN_FAILING(test, faults) run_alone(test, #test, faults, NULL)
/* The case must leak an object of this kind. */
#define RUN_LEAKING(test, kind) run_alone(test, #test, NULL, kind)

#define CHECK_REPORTED(words) CHECK(reported(words))
#define CHECK_REFUSED(call, status, words) (CHECK_INTEGER(call, status), CHECK_REPORTED(words))

static struct {
  CUcontext contexts[2]; /* the first is current */
  CUstream stream;
  CUdeviceptr blocks[64];
  int block_count;
} gpu;

static FILE *reports;
static char unread_reports[4096];

static inline const char *read_reports(void) {
  ssize_t bytes = pread(fileno(reports), unread_reports, sizeof unread_reports - 1, 0);
  unread_reports[bytes > 0 ? bytes : 0] = 0;
  CHECK(ftruncate(fileno(reports), 0) == 0 && lseek(fileno(reports), 0, SEEK_SET) == 0);
  return unread_reports;
}

/* Whether the simulator has said this since it was last asked. */
static inline bool reported(const char *words) {
  if (strstr(read_reports(), "cudasim:") && strstr(unread_reports, words)) return true;
  printf("want a report of \"%s\", got \"%s\"\n", words, unread_reports);
  return false;
}

static inline CUdeviceptr address_of(const void *device) { return (CUdeviceptr)(uintptr_t)device; }

/* Freed when the case ends. */
static inline void *allocate(size_t bytes) {
  CUdeviceptr *block = &gpu.blocks[gpu.block_count++];
  CHECK_INTEGER(cuMemAlloc(block, bytes), CUDA_SUCCESS);
  return (void *)(uintptr_t)*block;
}

static inline void free_early(const void *device) {
  for (int i = 0; i < gpu.block_count; i++)
    if (gpu.blocks[i] == address_of(device)) gpu.blocks[i] = 0;
  CHECK_INTEGER(cuMemFree(address_of(device)), CUDA_SUCCESS);
}

static inline CUresult finish(void) { return cuStreamSynchronize(gpu.stream); }

static inline void *upload(const void *host, size_t bytes) {
  void *device = allocate(bytes);
  CHECK(!cuMemcpyHtoDAsync(address_of(device), host, bytes, gpu.stream) && !finish());
  return device;
}

static inline void download(void *host, const void *device, size_t bytes) {
  CHECK(!cuMemcpyDtoHAsync(host, address_of(device), bytes, gpu.stream) && !finish());
}

static inline bool holds(const void *device, int count, const float *want) {
  float got[16] = {0};
  download(got, device, count * sizeof *got);
  bool same = true;
  for (int i = 0; i < count; i++) same &= CHECK_CLOSE(got[i], want[i], 1e-5);
  return same;
}

#define CHECK_HOLDS(device, ...) \
  CHECK(holds(device, sizeof((float[]){__VA_ARGS__}) / sizeof(float), (float[]){__VA_ARGS__}))

/* Downloads without waiting for the work on gpu.stream. */
static inline void peek(void *host, const void *device, size_t bytes) {
  CUstream other = NULL;
  CHECK(!cuStreamCreate(&other, CU_STREAM_NON_BLOCKING) &&
        !cuMemcpyDtoHAsync(host, address_of(device), bytes, other) && !cuStreamSynchronize(other) &&
        !cuStreamDestroy(other));
}

static inline void *allocate_on_other_gpu(size_t bytes) {
  CUcontext popped;
  cuCtxPushCurrent(gpu.contexts[1]);
  void *device = allocate(bytes);
  cuCtxPopCurrent(&popped);
  return device;
}

static inline void run_in_child(void (*test)(void), const char *faults) {
  dup2(fileno(reports), STDERR_FILENO);
  setenv("CUDASIM_DEVICES", "2", 1);
  setenv("CUDASIM_STRICT_EXIT", "1", 1);
  setenv("CUDASIM_ALLOW_RACES", "1", 0); /* many cases race on purpose, to see what has run */
  if (faults) setenv("CUDASIM_FAIL", faults, 1);
  if (!CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&gpu.contexts[0], 0) &&
             !cuDevicePrimaryCtxRetain(&gpu.contexts[1], 1) && !cuCtxPushCurrent(gpu.contexts[0]) &&
             !cuStreamCreate(&gpu.stream, CU_STREAM_NON_BLOCKING)))
    exit(1);
  test();
  CHECK_STRING(read_reports(), "");
  finish();
  for (int i = 0; i < gpu.block_count; i++)
    if (gpu.blocks[i]) cuMemFree(gpu.blocks[i]);
  cuStreamDestroy(gpu.stream);
  cuDevicePrimaryCtxRelease(0);
  cuDevicePrimaryCtxRelease(1);
  exit(check_state.case_failed);
}

static struct {
  void (*test)(void);
  const char *faults, *leak;
} alone;

static inline void supervise(void) {
  pid_t child = fork();
  if (child == 0) run_in_child(alone.test, alone.faults);
  int status = -1;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
  CHECK_INTEGER(WEXITSTATUS(status), alone.leak ? LEAK_EXIT_STATUS : 0);
  if (alone.leak) CHECK_REPORTED(alone.leak);
  CHECK_STRING(read_reports(), "");
}

static inline void run_alone(void (*test)(void), const char *name, const char *faults, const char *leak) {
  if (!reports) reports = tmpfile();
  alone.test = test, alone.faults = faults, alone.leak = leak;
  check_run(supervise, name);
}

#endif
