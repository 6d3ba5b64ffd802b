/* Telling AddressSanitizer which bytes of recycled memory may be touched. In any other build these do
 * nothing. */
#ifndef MF_CORE_POISON_H
#define MF_CORE_POISON_H

#include "core/context.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* Of `capacity` bytes at `data`, only the first `bytes` may be touched. */
static inline void mf_expose(void *data, size_t bytes, size_t capacity) {
  __asan_poison_memory_region((char *)data + bytes, capacity - bytes);
  __asan_unpoison_memory_region(data, bytes);
}
#else
static inline void mf_expose(void *data, size_t bytes, size_t capacity) {
  (void)data, (void)bytes, (void)capacity;
}
#endif

/* The same for one of the pool's own blocks.
 * Whoever finds a new use for a block's spare capacity calls it. */
static inline void mf_block_expose(const mf_context *context, const mf_block *block, size_t bytes) {
  if (block && context->backend->target == MF_TARGET_CPU) mf_expose(block->data, bytes, block->capacity);
}

#endif
