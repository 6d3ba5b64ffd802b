/* A bounded free list of host objects of one size, because every op makes a node and a handle. */
#ifndef MF_CORE_RECYCLER_H
#define MF_CORE_RECYCLER_H

#include <stdlib.h>

enum { MF_RECYCLER_LIMIT = 8192 };

typedef struct mf_recycler {
  void *first;
  int count;
} mf_recycler;

/* Uninitialised memory, or NULL. */
static inline void *mf_recycler_take(mf_recycler *recycler, size_t bytes) {
  void *object = recycler->first;
  if (!object) return malloc(bytes);
  recycler->first = *(void **)object;
  recycler->count--;
  return object;
}

static inline void mf_recycler_give(mf_recycler *recycler, void *object) {
#ifdef __SANITIZE_ADDRESS__ /* Reuse would hide a use after free from the sanitizer. */
  recycler->count = MF_RECYCLER_LIMIT;
#endif
  if (recycler->count >= MF_RECYCLER_LIMIT) {
    free(object);
    return;
  }
  *(void **)object = recycler->first;
  recycler->first = object;
  recycler->count++;
}

static inline void mf_recycler_clear(mf_recycler *recycler) {
  while (recycler->first) free(mf_recycler_take(recycler, 1));
}

#endif
