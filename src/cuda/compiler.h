/* CUDA source to an image that the driver can load, through NVRTC. */
#ifndef MF_CUDA_COMPILER_H
#define MF_CUDA_COMPILER_H

#include "moonfuse.h"

/* Generated source, or a user's. Only raw CUDA is contracted, and may include the toolkit's headers. */
typedef enum mf_nvrtc_dialect { MF_NVRTC_GENERATED, MF_NVRTC_PORTABLE, MF_NVRTC_RAW } mf_nvrtc_dialect;

typedef struct mf_nvrtc_source {
  const char *text;
  const char *entry; /* a symbol; or in raw CUDA, a C++ name */
  const char *name;  /* for errors; or NULL for the hash of the source */
  mf_nvrtc_dialect dialect;
} mf_nvrtc_source;

typedef struct mf_nvrtc_target {
  bool is_ptx; /* NVRTC does not know the card, so the driver finishes the job */
  bool has_own_cache, has_minimal_mode;
  char architecture_option[40];
  char toolchain[128]; /* for the disk cache's key */
} mf_nvrtc_target;

/* Opens NVRTC if need be. `architecture` is 90 for sm_90, and `device` is the name for errors. */
bool mf_nvrtc_aim(mf_nvrtc_target *target, int architecture, const char *device, mf_error *error);

/* A cubin, or PTX with its final zero byte, to be freed; or NULL. `kernel` is the name for errors. For raw
 * CUDA the entry's symbol follows, so that the disk cache keeps it too. */
void *mf_nvrtc_compile(const mf_nvrtc_target *target, const mf_nvrtc_source *source, const char *kernel,
                       size_t *bytes, mf_error *error);
/* The symbol of the source's entry in its image. */
const char *mf_nvrtc_symbol(const mf_nvrtc_source *source, const void *image, size_t bytes);

#endif
