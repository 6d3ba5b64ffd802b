/* CUDA source to an image that the driver can load, through NVRTC. */
#ifndef MF_CUDA_COMPILER_H
#define MF_CUDA_COMPILER_H

#include "moonfuse.h"

typedef struct mf_nvrtc_target {
  bool is_ptx; /* NVRTC does not know the card, so the driver finishes the job */
  bool has_own_cache;
  char architecture_option[40];
  char toolchain[128]; /* for the disk cache's key */
} mf_nvrtc_target;

/* Opens NVRTC if need be. `architecture` is 90 for sm_90, and `device` is the name for errors. */
bool mf_nvrtc_aim(mf_nvrtc_target *target, int architecture, const char *device, mf_error *error);

/* A cubin, or PTX with its final zero byte, to be freed; or NULL. `kernel` is the name for errors. */
void *mf_nvrtc_compile(const mf_nvrtc_target *target, const char *source, const char *kernel, size_t *bytes,
                       mf_error *error);

#endif
