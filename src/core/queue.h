/* What each of a context's streams has yet to finish, and the memory that this work holds.
 *
 * Every piece of explicit work ends in a fence: an event, with a reference to each block that must outlast
 * it. So a block that was used on another stream reaches the pool only once the host has seen that use
 * finish. Tensors' work needs no fences, since it all runs on the context's own stream. All of this needs a
 * back end with `streams`, except where it says otherwise. */
#ifndef MF_CORE_QUEUE_H
#define MF_CORE_QUEUE_H

#include "core/list.h"
#include "core/pool.h"

/* The end of one piece of work. It stays valid after its queue has gone, and a zeroed one has passed. */
typedef struct mf_mark {
  int64_t queue, tick;
} mf_mark;

typedef struct mf_queue {
  struct mf_queue *next;
  void *stream; /* the back end's */
  int64_t id, ticks;
  struct mf_fence *oldest, *newest;
  MF_LIST(mf_block *) scratch; /* for this stream alone, until it is seen idle */
  bool is_abandoned;
} mf_queue;

/* A zeroed one is ready. */
typedef struct mf_queues {
  mf_queue own;     /* the context's stream, which heads the list */
  mf_queue *active; /* that of the work in progress, or NULL */
  struct mf_fence *open, *spare;
  void *bridge; /* the event by which other streams follow the context's own */
  int64_t last_id;
} mf_queues;

mf_queue *mf_queue_create(mf_context *context, mf_error *error);
/* Destroying a stream can wait for the whole device, so it is kept for reuse until mf_queues_sync. */
static inline void mf_queue_abandon(mf_queue *queue) { queue->is_abandoned = true; }
bool mf_queue_sync(mf_context *context, mf_queue *queue, mf_error *error);

/* ---- The work in progress ---- */

bool mf_queue_begin(mf_context *context, mf_queue *queue, mf_error *error);
mf_mark mf_queue_mark(const mf_context *context);
/* Each makes the device wait: for a mark, or for all that the context's own stream has been given. */
bool mf_queue_follow(mf_context *context, mf_mark mark, mf_error *error);
bool mf_queue_follow_own(mf_context *context, mf_error *error);
/* Keeps the block from the pool until the work has run. */
bool mf_queue_hold(mf_context *context, mf_block *block, mf_error *error);
/* For mf_block_acquire, during work on a stream other than the context's own. */
mf_block *mf_queue_scratch(mf_context *context, size_t bytes, mf_error *error);
/* With `joins`, the context's own stream then waits for the work. */
bool mf_queue_end(mf_context *context, bool joins, mf_error *error);

/* ---- All of a context's queues, on any back end ---- */

/* Whether the host has seen the mark pass. */
bool mf_mark_has_passed(mf_context *context, mf_mark mark);
bool mf_mark_wait(mf_context *context, mf_mark mark, mf_error *error);
/* Lets go of what finished work held. It never waits. */
void mf_queues_poll(mf_context *context);
/* The same, after waiting for all explicit work. */
bool mf_queues_sync(mf_context *context, mf_error *error);
/* Destroys every queue, whatever fails. */
void mf_queues_close(mf_context *context);

#endif
