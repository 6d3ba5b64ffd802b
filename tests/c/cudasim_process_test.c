/* The simulator judges a whole process: how it starts, what its threads have current, and what it leaves. */
#include "cudasim_harness.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>

enum { FAILED = 70, KILLED = 128 };

/* Whether the body, in a fresh process with this NAME=VALUE or none, ends so and reports these words or none.
 */
static bool ends(void (*body)(void), char *setting, int want, const char *words) {
  pid_t child = fork();
  if (child == 0) {
    dup2(fileno(reports), STDERR_FILENO);
    unsetenv("CUDASIM_STRICT_EXIT");
    unsetenv("CUDASIM_DEVICES");
    if (setting) putenv(setting);
    body();
    exit(check_state.case_failed);
  }
  int status = 0;
  waitpid(child, &status, 0);
  bool has_status = CHECK_INTEGER(WIFEXITED(status) ? WEXITSTATUS(status) : KILLED + WTERMSIG(status), want);
  return (words ? reported(words) : CHECK_STRING(read_reports(), "")) && has_status;
}

static void start(void) {
  CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&gpu.contexts[0], 0) && !cuCtxSetCurrent(gpu.contexts[0]));
}

/* ---- Contexts ---- */

static void *allocate_without_context(void *unused) {
  CUdeviceptr x;
  CHECK_REFUSED(cuMemAlloc(&x, 4), CUDA_ERROR_INVALID_CONTEXT, "no current context");
  return unused;
}

static void call_at_every_stage(void) {
  int count;
  CHECK_REFUSED(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&gpu.contexts[0], 0));
  allocate_without_context(NULL);
  CHECK(!cuCtxPushCurrent(gpu.contexts[0]) && !cuCtxSynchronize());
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, allocate_without_context, NULL) && !pthread_join(thread, NULL));
  CHECK(!cuCtxPopCurrent(NULL));
  allocate_without_context(NULL);
  CHECK(!cuCtxPushCurrent(gpu.contexts[0]) && !cuDevicePrimaryCtxRelease(0));
  CHECK_REFUSED(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED, "was released");
  CHECK_REFUSED(cuDevicePrimaryCtxRelease(0), CUDA_ERROR_INVALID_CONTEXT, "not retained");
}

static void synchronize_is_refused(void) { CHECK_INTEGER(cuCtxSynchronize(), CUDA_ERROR_NOT_INITIALIZED); }

static void call_after_fork(void) {
  start();
  CHECK(ends(synchronize_is_refused, NULL, 0, "forked after cuInit"));
}

static void calls_need_a_current_context(void) {
  CHECK(ends(call_at_every_stage, NULL, 0, NULL));
  CHECK(ends(call_after_fork, NULL, 0, NULL));
}

static void find_one_device(void) {
  char name[64] = "";
  CUdevice device;
  CHECK(!cuInit(0) && !cuDeviceGetName(name, sizeof name, 0) && strstr(name, "simulated"));
  CHECK_REFUSED(cuDeviceGet(&device, 1), CUDA_ERROR_INVALID_DEVICE, "no device 1");
}

static void find_no_device(void) { CHECK_INTEGER(cuInit(0), CUDA_ERROR_NO_DEVICE); }

static void the_environment_is_checked(void) {
  CHECK(ends(find_one_device, NULL, 0, NULL));
  CHECK(ends(find_no_device, "CUDASIM_DEVICES=0", 0, NULL));
  CHECK(ends(start, "CUDASIM_MEMORY=1G", FAILED, "CUDASIM_MEMORY must be"));
  CHECK(ends(start, "CUDASIM_FAIL=cuInit:1", FAILED, "CUDASIM_FAIL must be"));
  CHECK(ends(start, "CUDASIM_FAULT_AT_LAUNCH=1:2", FAILED, "sticky status"));
}

/* ---- The host's accesses ---- */

static void read_device_memory(void) {
  start();
  (void)*(volatile char *)allocate(4);
}

static void read_freed_pinned_memory(void) {
  void *pinned = NULL;
  start();
  if (CHECK(!cuMemAllocHost(&pinned, 4) && !cuMemFreeHost(pinned))) (void)*(volatile char *)pinned;
}

static void crash_elsewhere(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(SIGSEGV, SIG_DFL);
  start();
  *(volatile char *)"a constant" = 0;
}

static void copy_onto_itself(void) {
  start();
  CUdeviceptr x = address_of(allocate(8));
  CHECK(!cuMemcpyDtoDAsync(x + 3, x, 4, NULL));
}

static void what_no_status_reports_fails_the_process(void) {
  CHECK(ends(read_device_memory, NULL, FAILED, "touched device memory"));
  CHECK(ends(read_freed_pinned_memory, NULL, FAILED, "pinned memory that was freed"));
  CHECK(ends(copy_onto_itself, NULL, FAILED, "overlap"));
  CHECK(ends(crash_elsewhere, NULL, KILLED + SIGSEGV, NULL));
}

/* ---- Leaks ---- */

static void keep_everything(void) {
  start();
  allocate(4);
}

static void release_too_early(void) {
  keep_everything();
  cuDevicePrimaryCtxRelease(0);
}

static void release_everything(void) {
  start();
  cuMemFree(address_of(allocate(4)));
  cuDevicePrimaryCtxRelease(0);
}

static void leave_a_pool(void) {
  CUmemoryPool pool;
  CHECK(!cuInit(0) &&
        !cuMemPoolCreate(&pool, &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                  .location.type = CU_MEM_LOCATION_TYPE_DEVICE}));
}

static void leaks_fail_the_process(void) {
  CHECK(ends(release_too_early, NULL, FAILED, "leaked 1 device allocation"));
  CHECK(ends(leave_a_pool, NULL, FAILED, "exit: leaked 1 memory pool"));
  CHECK(ends(keep_everything, "CUDASIM_STRICT_EXIT=1", FAILED, "exit: leaked 1 device allocation"));
  CHECK(ends(start, "CUDASIM_STRICT_EXIT=1", FAILED, "leaked the primary context"));
}

static void some_things_are_not_leaks(void) {
  CHECK(ends(keep_everything, NULL, 0, NULL));
  CHECK(ends(release_everything, "CUDASIM_STRICT_EXIT=1", 0, NULL));
  CHECK(ends(release_everything, "CUDASIM_FAIL=cuMemFree:1:999", 0, NULL));
}

int main(void) {
  reports = tmpfile();
  RUN(calls_need_a_current_context);
  RUN(the_environment_is_checked);
  RUN(what_no_status_reports_fails_the_process);
  RUN(leaks_fail_the_process);
  RUN(some_things_are_not_leaks);
  return check_finish();
}
