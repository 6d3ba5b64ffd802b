/* What the driver says about itself and its cards. */
#include "driver.h"

#include <stdio.h>

#define DEVICE_CALL(device)    \
  DRIVER_CALL(SIM_NEEDS_INIT); \
  if (!sim_context_of(device)) return REFUSE(INVALID_DEVICE, "there is no device %d", device)

#define ATTRIBUTE(name, value) \
  { CU_DEVICE_ATTRIBUTE_##name, value }
static const struct {
  CUdevice_attribute attribute;
  int value;
} attributes[] = {ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR, SIM_ARCHITECTURE / 10),
                  ATTRIBUTE(COMPUTE_CAPABILITY_MINOR, SIM_ARCHITECTURE % 10),
                  ATTRIBUTE(MULTIPROCESSOR_COUNT, 132),
                  ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR, 2048),
                  ATTRIBUTE(WARP_SIZE, SIM_WARP),
                  ATTRIBUTE(MAX_THREADS_PER_BLOCK, SIM_MAX_THREADS),
                  ATTRIBUTE(MAX_BLOCK_DIM_X, SIM_MAX_THREADS),
                  ATTRIBUTE(MAX_BLOCK_DIM_Y, SIM_MAX_THREADS),
                  ATTRIBUTE(MAX_BLOCK_DIM_Z, SIM_MAX_BLOCK_Z),
                  ATTRIBUTE(MAX_GRID_DIM_X, SIM_MAX_GRID_X),
                  ATTRIBUTE(MAX_GRID_DIM_Y, SIM_MAX_GRID_YZ),
                  ATTRIBUTE(MAX_GRID_DIM_Z, SIM_MAX_GRID_YZ),
                  ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK, SIM_DEFAULT_SHARED_BYTES),
                  ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, SIM_MAX_SHARED_BYTES),
                  ATTRIBUTE(UNIFIED_ADDRESSING, 1),
                  ATTRIBUTE(MEMORY_POOLS_SUPPORTED, 1)};

CUresult cuDriverGetVersion(int *driverVersion) {
  DRIVER_CALL(SIM_NEEDS_NOTHING);
  *driverVersion = 13000;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  DRIVER_CALL(SIM_NEEDS_INIT);
  *count = sim_get_settings()->devices;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  DEVICE_CALL(ordinal);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
  DEVICE_CALL(dev);
  if (len <= 0) return REFUSE(INVALID_VALUE, "there is no room for the name");
  snprintf(name, (size_t)len, "H100 (simulated)");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
  DEVICE_CALL(dev);
  *bytes = sim_get_settings()->memory_bytes;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
  DEVICE_CALL(dev);
  for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
    if (attributes[i].attribute != attrib) continue;
    *pi = attributes[i].value;
    return CUDA_SUCCESS;
  }
  return REFUSE(INVALID_VALUE, "attribute %d is not simulated", (int)attrib);
}
