/* The names and meanings of the driver's statuses. */
#include "driver.h"

typedef struct status_row {
  const char *name, *words;
  CUresult status;
  bool is_sticky;
} status_row;

#define PASSING(name, words) \
  { "CUDA_ERROR_" #name, words, CUDA_ERROR_##name, false }
#define STICKY(name, words) \
  { "CUDA_ERROR_" #name, words, CUDA_ERROR_##name, true }
static const status_row rows[] = {
    {"CUDA_SUCCESS", "no error", CUDA_SUCCESS, false},
    PASSING(INVALID_VALUE, "invalid argument"),
    PASSING(OUT_OF_MEMORY, "out of memory"),
    PASSING(NOT_INITIALIZED, "the driver is not initialised"),
    PASSING(DEINITIALIZED, "the driver is shutting down"),
    PASSING(STUB_LIBRARY, "the driver is a stub library"),
    PASSING(DEVICE_UNAVAILABLE, "the device is busy or unavailable"),
    PASSING(NO_DEVICE, "no device was found"),
    PASSING(INVALID_DEVICE, "invalid device ordinal"),
    PASSING(INVALID_IMAGE, "the kernel image is invalid"),
    PASSING(INVALID_CONTEXT, "invalid device context"),
    PASSING(NO_BINARY_FOR_GPU, "no kernel image suits the device"),
    PASSING(INVALID_PTX, "the PTX did not compile"),
    PASSING(UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver"),
    PASSING(OPERATING_SYSTEM, "a call to the operating system failed"),
    PASSING(INVALID_HANDLE, "invalid resource handle"),
    PASSING(ILLEGAL_STATE, "the operation is not valid in the present state"),
    PASSING(NOT_FOUND, "the named symbol was not found"),
    PASSING(NOT_READY, "the device is not ready"),
    PASSING(LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    PASSING(CONTEXT_IS_DESTROYED, "the context is destroyed"),
    PASSING(NOT_PERMITTED, "the operation is not permitted"),
    PASSING(NOT_SUPPORTED, "the operation is not supported"),
    PASSING(SYSTEM_NOT_READY, "the system is not yet initialised"),
    PASSING(SYSTEM_DRIVER_MISMATCH, "the display driver and the CUDA driver do not match"),
    PASSING(STREAM_CAPTURE_UNSUPPORTED, "the operation is not permitted while a stream is being captured"),
    PASSING(STREAM_CAPTURE_INVALIDATED, "an earlier error has invalidated the capture"),
    PASSING(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a stream that is being captured"),
    PASSING(STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture"),
    PASSING(GRAPH_EXEC_UPDATE_FAILURE, "the executable graph cannot be updated in this way"),
    PASSING(UNKNOWN, "unknown error"),
    STICKY(ECC_UNCORRECTABLE, "an uncorrectable ECC error was encountered"),
    STICKY(NVLINK_UNCORRECTABLE, "an uncorrectable NVLink error was encountered"),
    STICKY(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    STICKY(LAUNCH_TIMEOUT, "the launch timed out"),
    STICKY(ASSERT, "an assertion failed on the device"),
    STICKY(HARDWARE_STACK_ERROR, "hardware stack error"),
    STICKY(ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    STICKY(MISALIGNED_ADDRESS, "misaligned address"),
    STICKY(INVALID_ADDRESS_SPACE, "the operation is not supported on this address space"),
    STICKY(INVALID_PC, "invalid program counter"),
    STICKY(LAUNCH_FAILED, "unspecified launch failure")};

static const status_row *find_row(CUresult status) {
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
    if (rows[i].status == status) return &rows[i];
  return NULL;
}

bool sim_is_sticky(CUresult status) {
  const status_row *row = find_row(status);
  return row && row->is_sticky;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
  DRIVER_CALL(SIM_NEEDS_NOTHING);
  const status_row *row = find_row(error);
  *pStr = row ? row->name : NULL;
  return row ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
  DRIVER_CALL(SIM_NEEDS_NOTHING);
  const status_row *row = find_row(error);
  *pStr = row ? row->words : NULL;
  return row ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
