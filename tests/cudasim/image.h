/* What the stand-in NVRTC gives as a cubin: this header, then a shared object for the host. */
#ifndef CUDASIM_IMAGE_H
#define CUDASIM_IMAGE_H

#include "core/embedded.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Neither ELF nor PTX, so that a real driver refuses it. */
#define SIM_IMAGE_MAGIC "\177CUDASIM"

typedef struct sim_image {
  char magic[sizeof SIM_IMAGE_MAGIC - 1];
  uint64_t fingerprint, architecture, object_bytes;
} sim_image;

/* The simulator's sources that decide what an image holds, by their paths in its folder. */
extern const mf_embedded_file sim_image_sources[];

/* Their FNV-1a hash. */
static inline uint64_t sim_fingerprint(void) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (const mf_embedded_file *file = sim_image_sources; file->name; file++)
    for (size_t i = 0; i < file->bytes; i++) hash = (hash ^ (unsigned char)file->text[i]) * 0x100000001b3U;
  return hash;
}

/* Creates an empty file, and gives its descriptor or -1. `stem` starts its name. */
static inline int sim_create_temporary(char path[PATH_MAX], const char *stem) {
  const char *const folders[] = {getenv("TMPDIR"), "/tmp"};
  int file = -1;
  for (int i = 0; i < 2 && file < 0; i++)
    if (folders[i] && snprintf(path, PATH_MAX, "%s/cudasim-%s-XXXXXX", folders[i], stem) < PATH_MAX)
      file = mkstemp(path);
  return file;
}

#endif
