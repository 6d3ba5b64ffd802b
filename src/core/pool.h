/* Device memory, recycled by size class. A block can be handed out again while work on it is still queued on
 * the context's own stream; core/queue.h keeps it back from other streams' work. */
#ifndef MF_CORE_POOL_H
#define MF_CORE_POOL_H

#include "moonfuse.h"

enum { MF_SIZE_CLASSES = 512 };

/* How to give back memory that is not the pool's. */
typedef struct mf_owner {
  void (*release)(void *object); /* NULL for the pool's own */
  void *object;
} mf_owner;

typedef struct mf_block {
  void *data; /* a device address */
  size_t capacity;
  int64_t references;
  bool is_pinned;               /* host memory, which is never idle */
  bool is_shared, is_read_only; /* with another library; see ops/shared.h */
  mf_owner owner;
  struct mf_loan *loan;
  struct mf_block *next_of_class, *previous_of_class, *newer, *older; /* while idle */
  struct mf_block *next, *previous;                                   /* among all of the pool's */
} mf_block;

typedef struct mf_pool {
  mf_block *idle[MF_SIZE_CLASSES]; /* most recently used, and so warmest, first */
  mf_block *newest, *oldest;
  mf_block *all;
  struct mf_loan *loans;
} mf_pool;

/* A block with one reference. When memory runs out it reclaims and tries once more. */
mf_block *mf_block_acquire(mf_context *context, size_t bytes, mf_error *error);
/* The same, even during work on another stream, when mf_block_acquire gives that stream's scratch memory. */
mf_block *mf_pool_take(mf_context *context, size_t bytes, mf_error *error);
/* The idle block at this address, if it is of the right size and was released lately; else NULL. */
mf_block *mf_pool_take_again(mf_context *context, const void *data, size_t bytes);
/* Host memory that the device can address, which counts as the device's own does. */
mf_block *mf_block_acquire_pinned(mf_context *context, size_t bytes, mf_error *error);
/* Another library's memory, as a shared block. It counts as in use, but no limit refuses it. */
mf_block *mf_block_borrow(mf_context *context, void *data, size_t bytes, mf_owner owner, mf_error *error);
/* NULL is ignored. */
void mf_block_release(mf_context *context, mf_block *block);

/* Waits for every stream, and returns every idle block, and whatever the back end can spare,
 * to the system. */
void mf_pool_reclaim(mf_context *context);

/* Takes the memory of every block, in use or not. Those in use can then only be released. */
void mf_pool_close(mf_context *context);

/* MF_OUT_OF_MEMORY with the context's figures. Returns false. */
bool mf_fail_device_memory(const mf_context *context, size_t requested, mf_error *error);

#endif
