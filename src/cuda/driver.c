#include "cuda/driver.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/signals.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CUDA_12 = 12000, CUDA_13 = 13000, MAX_GPUS = 256 };

static struct {
  mf_driver functions;
  mf_library library;
  char absence[512]; /* why there is no GPU */
  int version, gpu_count;
  pid_t process;
  atomic_int faults[MAX_GPUS]; /* each is written once */
} driver;

#define SYMBOL(function) MF_SYMBOL(driver.functions, function)
static const mf_symbol symbols[] = {MF_DRIVER_FUNCTIONS(SYMBOL){NULL, NULL}};

const char *mf_driver_status_name(CUresult status) {
  const char *name = NULL;
  return driver.functions.cuGetErrorName(status, &name) == CUDA_SUCCESS && name ? name : "unknown";
}

const char *mf_driver_status_words(CUresult status) {
  const char *words = NULL;
  bool is_known = driver.functions.cuGetErrorString(status, &words) == CUDA_SUCCESS && words;
  return is_known ? words : "the driver does not know this status";
}

/* ---- Loading ---- */

/* The driver starts threads of its own, which take this one's signal mask and floating-point mode. */
static void load(void) {
  MF_WITH_SIGNALS_HELD();
  MF_WITH_STANDARD_FLOATS();
  char *absence = driver.absence;
  size_t room = sizeof driver.absence;
  /* pthread_once starts again in the child of a fork that cut it short. */
  if (driver.process) {
    snprintf(absence, room, "this process was forked while CUDA was being initialised");
    return;
  }
  driver.process = getpid();
  if (!mf_library_try(&driver.library, "libcuda.so.1", symbols)) {
    snprintf(absence, room, "cannot load NVIDIA's driver (%s)", driver.library.reason);
    return;
  }
  int count = 0;
  CUresult status = driver.functions.cuInit(0);
  if (status == CUDA_SUCCESS) status = driver.functions.cuDriverGetVersion(&driver.version);
  if (status == CUDA_SUCCESS) status = driver.functions.cuDeviceGetCount(&count);

  if (status == CUDA_ERROR_STUB_LIBRARY) {
    snprintf(absence, room, "libcuda.so.1 is the toolkit's stub, not NVIDIA's driver");
  } else if (status != CUDA_SUCCESS) {
    snprintf(absence, room, "NVIDIA's driver did not start: %s (%s)", mf_driver_status_words(status),
             mf_driver_status_name(status));
  } else if (driver.version < CUDA_12) {
    snprintf(absence, room, "NVIDIA's driver is for CUDA %d.%d, and 12.0 or later is needed",
             driver.version / 1000, driver.version % 1000 / 10);
  } else if (count == 0) {
    snprintf(absence, room, "NVIDIA's driver finds no GPU");
  } else {
    driver.gpu_count = count < MAX_GPUS ? count : MAX_GPUS;
  }
}

static int count_gpus(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  return driver.gpu_count;
}

int mf_cuda_device_count(void) {
  return count_gpus() > 0 && !mf_driver_is_inherited() ? driver.gpu_count : 0;
}

const mf_driver *mf_driver_for(int ordinal, const char *device, mf_error *error) {
  int count = count_gpus();
  if (ordinal >= 0 && ordinal < count)
    return mf_driver_require_alive(ordinal, device, error) ? &driver.functions : NULL;
  char missing[96];
  snprintf(missing, sizeof missing, "there is no GPU %d, and the last is cuda:%d", ordinal, count - 1);
  (void)MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} is not available: {}", MF_TEXT("device", device),
                MF_TEXT("reason", count > 0 ? missing : driver.absence));
  return NULL;
}

static void try_in_root(mf_library *library, const char *root, const char *file, const mf_symbol *wanted) {
  const char *const folders[] = {"lib64", "lib"};
  char path[PATH_MAX];
  for (size_t i = 0; root && i < sizeof folders / sizeof *folders; i++)
    if (snprintf(path, sizeof path, "%s/%s/%s", root, folders[i], file) < PATH_MAX)
      mf_library_try(library, path, wanted);
}

#ifndef MF_CUDA_HOME
#define MF_CUDA_HOME NULL
#endif

const char *mf_toolkit_root(int choice) {
  const char *const roots[MF_TOOLKIT_ROOTS] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                                               MF_CUDA_HOME, "/usr/local/cuda"};
  return roots[choice] && roots[choice][0] ? roots[choice] : NULL;
}

void mf_toolkit_open(mf_library *library, const char *file_13, const char *file_12, const mf_symbol *wanted) {
  MF_WITH_SIGNALS_HELD(); /* for any thread that the library starts as it loads */
  const char *const files[] = {file_13, file_12};
  /* CUDA 13's libraries load under an older driver, and then cannot run. */
  int newest = driver.version >= CUDA_13 ? 0 : 1;
  for (int file = newest; file < 2; file++) mf_library_try(library, files[file], wanted);
  for (int root = 0; root < MF_TOOLKIT_ROOTS; root++)
    for (int file = newest; file < 2; file++)
      try_in_root(library, mf_toolkit_root(root), files[file], wanted);
}

/* ---- Losing a GPU ---- */

bool mf_driver_is_inherited(void) { return driver.process != getpid(); }

static bool is_sticky(CUresult status) {
  switch ((int)status) {
  case CUDA_ERROR_ECC_UNCORRECTABLE:
  case CUDA_ERROR_NVLINK_UNCORRECTABLE:
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_LAUNCH_TIMEOUT:
  case CUDA_ERROR_ASSERT:
  case CUDA_ERROR_HARDWARE_STACK_ERROR:
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
  case CUDA_ERROR_INVALID_ADDRESS_SPACE:
  case CUDA_ERROR_INVALID_PC:
  case CUDA_ERROR_LAUNCH_FAILED:
  case CUDA_ERROR_MPS_CLIENT_TERMINATED:
  case CUDA_ERROR_EXTERNAL_DEVICE:
  case 226: /* CUDA_ERROR_CONTAINED and CUDA_ERROR_TENSOR_MEMORY_LEAK, which older headers lack */
  case 721: return true;
  default: return false;
  }
}

void mf_driver_note(int ordinal, CUresult status) {
  int none = CUDA_SUCCESS;
  if (is_sticky(status)) atomic_compare_exchange_strong(&driver.faults[ordinal], &none, (int)status);
}

bool mf_driver_require_alive(int ordinal, const char *device, mf_error *error) {
  CUresult fault = (CUresult)driver.faults[ordinal];
  bool is_inherited = mf_driver_is_inherited();
  if (fault == CUDA_SUCCESS && !is_inherited) return true;
  char cause[256] = "this process was forked after CUDA was initialised";
  if (!is_inherited)
    snprintf(cause, sizeof cause, "%s (%s)", mf_driver_status_words(fault), mf_driver_status_name(fault));
  return MF_FAIL(error, MF_DEVICE_LOST, "{} cannot be used again in this process: {}",
                 MF_TEXT("device", device), MF_TEXT("reason", cause));
}
