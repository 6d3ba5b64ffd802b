/* The CUDA back end, as the rest of the library sees it. Nothing here needs the toolkit's headers. */
#ifndef MF_CUDA_DEVICE_H
#define MF_CUDA_DEVICE_H

#include "core/backend.h"

/* The back end; or NULL, with a static `reason`, in a build without it. mf_cuda_device_count is defined
 * beside it. */
const mf_backend *mf_cuda_backend(const char **reason);

#endif
