/* What a back end does for the kernels that users write; see src/custom. */
#ifndef MF_CORE_CUSTOM_H
#define MF_CORE_CUSTOM_H

#include "moonfuse.h"

enum {
  MF_MAX_PARAMS = 64,
  MF_MAX_CUSTOM_WORDS = 2 * MF_MAX_PARAMS,
  MF_CUSTOM_NAME_BYTES = 64,
  MF_CUSTOM_THREADS = 256 /* in a block of a portable kernel */
};

/* Where the arguments lie among a launch's 64-bit words. A pointer is a device address, and a scalar has the
 * bytes of its dtype from the start of its word. Only c128 takes two words. */
typedef struct mf_custom_layout {
  int count, word_count;
  uint8_t first_word[MF_MAX_PARAMS];
  uint64_t pointers, written; /* a bit for each parameter */
} mf_custom_layout;

typedef struct mf_custom_source {
  const char *name, *text;
  const char *entry; /* a symbol; or, if it is raw, the C++ name of a __global__ function */
  bool is_raw;
} mf_custom_source;

/* The entry of a portable kernel on the CPU. On a GPU, its parameters are the user's and then n. */
typedef void mf_custom_entry(const uint64_t *words, int64_t n, bool is_aliased, int64_t begin, int64_t end);

typedef struct mf_custom_job {
  const mf_custom_layout *layout;
  uint64_t *words;
  int64_t n;                   /* for a portable kernel */
  const mf_geometry *geometry; /* for a raw one, else NULL; no size is below 1 */
} mf_custom_job;

typedef struct mf_custom_backend {
  /* Compiles the source or finds it in the disk cache. NULL on failure, with the compiler's own log. */
  void *(*load)(mf_context *context, const mf_custom_source *source, mf_error *error);
  /* Safe while launches of it are still queued. */
  void (*unload)(mf_context *context, void *loaded);
  /* If it fails, nothing has run. */
  bool (*launch)(mf_context *context, void *loaded, const mf_custom_job *job, mf_error *error);
} mf_custom_backend;

#endif
