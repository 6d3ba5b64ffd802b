/* NVIDIA's driver and the toolkit's libraries, found at run time. */
#ifndef MF_CUDA_DRIVER_H
#define MF_CUDA_DRIVER_H

#include "core/library.h"

#include <cuda.h>

/* Drivers before 12.8 lack the version that newer headers choose, and all have the first. */
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
CUresult CUDAAPI cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
#endif

/* clang-format off */
#define MF_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) \
  X(cuEventSynchronize) X(cuEventElapsedTime) X(cuStreamWaitEvent) X(cuMemsetD8Async) \
  X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolSetAttribute) X(cuMemPoolTrimTo) \
  X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuMemAlloc) X(cuMemFree) X(cuMemAllocHost) X(cuMemFreeHost) \
  X(cuMemGetInfo) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
  X(cuLaunchKernel) \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphCreate) X(cuGraphDestroy) \
  X(cuGraphAddKernelNode) X(cuGraphAddChildGraphNode) X(cuGraphGetNodes) X(cuGraphNodeGetType) \
  X(cuGraphKernelNodeGetAttribute) X(cuGraphInstantiate) X(cuGraphExecDestroy) X(cuGraphLaunch) \
  X(cuGraphExecKernelNodeSetParams) X(cuGraphExecChildGraphNodeSetParams) X(cuGraphNodeSetEnabled)
/* clang-format on */

typedef struct mf_driver {
  MF_DRIVER_FUNCTIONS(MF_FUNCTION_POINTER)
} mf_driver;

/* The initialised driver, which has a GPU of this ordinal; or NULL with MF_DEVICE_UNAVAILABLE, or with
 * MF_DEVICE_LOST in a forked child. `device` is the name for errors. */
const mf_driver *mf_driver_for(int ordinal, const char *device, mf_error *error);

/* The rest needs a driver that mf_driver_for has returned. */

/* Whether another process initialised it. Then none of its functions may be called. */
bool mf_driver_is_inherited(void);

/* Keeps a GPU's first sticky status, which outlasts every context on it. Any other is ignored. */
void mf_driver_note(int ordinal, CUresult status);
/* Whether the GPU can still be used; if not, MF_DEVICE_LOST. */
bool mf_driver_require_alive(int ordinal, const char *device, mf_error *error);

const char *mf_driver_status_name(CUresult status);
const char *mf_driver_status_words(CUresult status);

/* The folders where the toolkit may be, best first. NULL for one that is not set. */
enum { MF_TOOLKIT_ROOTS = 4 };
const char *mf_toolkit_root(int choice);

/* Opens one of the toolkit's libraries, given its file names in CUDA 13 and in CUDA 12. */
void mf_toolkit_open(mf_library *library, const char *file_13, const char *file_12, const mf_symbol *wanted);

#endif
