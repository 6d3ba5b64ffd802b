/* The whole CUDA back end of a build without the toolkit's headers. */
#include "cuda/device.h"

const mf_backend *mf_cuda_backend(const char **reason) {
  *reason = "Moonfuse was built without the CUDA toolkit";
  return NULL;
}

int mf_cuda_device_count(void) { return 0; }
