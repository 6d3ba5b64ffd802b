/* Device memory, recycled by size class. A context has one stream, so a block can be handed out again
 * while earlier work on it is still queued. */
#ifndef MF_CORE_POOL_H
#define MF_CORE_POOL_H

#include "moonfuse.h"

enum { MF_SIZE_CLASSES = 512 };

typedef struct mf_block {
  void *data; /* a device address */
  size_t capacity;
  int64_t references;
  struct mf_block *next_of_class, *previous_of_class, *newer, *older; /* while idle */
  struct mf_block *next, *previous;                                   /* among all of the pool's */
} mf_block;

typedef struct mf_pool {
  mf_block *idle[MF_SIZE_CLASSES]; /* most recently used, and so warmest, first */
  mf_block *newest, *oldest;
  mf_block *all;
} mf_pool;

/* A block with one reference. When memory runs out it reclaims and tries once more. */
mf_block *mf_block_acquire(mf_context *context, size_t bytes, mf_error *error);
/* NULL is ignored. */
void mf_block_release(mf_context *context, mf_block *block);

/* Returns every idle block, and whatever the back end can spare, to the system. */
void mf_pool_reclaim(mf_context *context);

/* Takes the memory of every block, in use or not. Those in use can then only be released. */
void mf_pool_close(mf_context *context);

/* MF_OUT_OF_MEMORY with the context's figures. Returns false. */
bool mf_fail_device_memory(const mf_context *context, size_t requested, mf_error *error);

#endif
