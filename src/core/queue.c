#include "core/queue.h"

#include "core/context.h"
#include "core/error.h"
#include "core/poison.h"

/* Pieces of work on one stream between looks at what has finished. */
enum { POLL_PERIOD = 32 };

typedef struct mf_fence {
  struct mf_fence *next;
  void *event;
  int64_t tick;
  MF_LIST(mf_block *) held;
} mf_fence;

static const mf_stream_functions *functions(const mf_context *context) { return context->backend->streams; }

/* ---- Retiring finished work ---- */

static void recycle(mf_context *context, mf_fence *fence) {
  while (fence->held.count > 0) mf_block_release(context, fence->held.items[--fence->held.count]);
  fence->next = context->queues.spare;
  context->queues.spare = fence;
}

static void retire_through(mf_context *context, mf_queue *queue, int64_t tick) {
  while (queue->oldest && queue->oldest->tick <= tick) {
    mf_fence *fence = queue->oldest;
    queue->oldest = fence->next;
    recycle(context, fence);
  }
}

/* For a stream with nothing left to run. The work in progress may still have some of the blocks. */
static void return_scratch(mf_context *context, mf_queue *queue) {
  size_t kept = 0;
  for (size_t i = 0; i < queue->scratch.count; i++) {
    mf_block *block = queue->scratch.items[i];
    if (block->references > 1)
      queue->scratch.items[kept++] = block;
    else
      mf_block_release(context, block);
  }
  queue->scratch.count = kept;
}

static void retire_all(mf_context *context, mf_queue *queue) {
  retire_through(context, queue, queue->ticks);
  return_scratch(context, queue);
}

static void destroy(mf_context *context, mf_queue *queue) {
  functions(context)->close(context, queue->stream);
  retire_all(context, queue);
  free(queue->scratch.items);
  free(queue);
}

static void destroy_abandoned(mf_context *context) {
  for (mf_queue **link = &context->queues.own.next; *link;) {
    mf_queue *queue = *link;
    if (queue->is_abandoned) {
      *link = queue->next;
      destroy(context, queue);
    } else {
      link = &queue->next;
    }
  }
}

static bool has_passed(mf_context *context, const mf_fence *fence) {
  bool passed = false;
  return functions(context)->query(context, fence->event, &passed, NULL) && passed;
}

void mf_queues_poll(mf_context *context) {
  for (mf_queue *queue = &context->queues.own; queue; queue = queue->next) {
    while (queue->oldest && has_passed(context, queue->oldest))
      retire_through(context, queue, queue->oldest->tick);
    if (!queue->oldest && queue != context->queues.active) return_scratch(context, queue);
  }
}

bool mf_queue_sync(mf_context *context, mf_queue *queue, mf_error *error) {
  if (!functions(context)->sync(context, queue->stream, error)) return false;
  retire_all(context, queue);
  return true;
}

bool mf_queues_sync(mf_context *context, mf_error *error) {
  mf_queue *own = &context->queues.own;
  for (mf_queue *queue = own->oldest ? own : own->next; queue; queue = queue->next)
    if (!mf_queue_sync(context, queue, error)) return false;
  destroy_abandoned(context);
  return true;
}

/* ---- Queues ---- */

static mf_queue *adopt_abandoned(mf_context *context) {
  mf_queues_poll(context);
  mf_queue *queue = context->queues.own.next;
  while (queue && (!queue->is_abandoned || queue->oldest)) queue = queue->next;
  if (queue) queue->is_abandoned = false;
  return queue;
}

mf_queue *mf_queue_create(mf_context *context, mf_error *error) {
  mf_queues *queues = &context->queues;
  if (!functions(context)->is_alive(context, error)) return NULL;
  mf_queue *queue = adopt_abandoned(context);
  if (queue) return queue;
  queue = calloc(1, sizeof *queue);
  if (!queue) {
    mf_fail_host_memory(error, sizeof *queue);
    return NULL;
  }
  queue->stream = functions(context)->open(context, error);
  if (!queue->stream) {
    free(queue);
    return NULL;
  }
  queue->id = ++queues->last_id;
  queue->next = queues->own.next;
  queues->own.next = queue;
  return queue;
}

void mf_queues_close(mf_context *context) {
  mf_queues *queues = &context->queues;
  for (mf_queue *queue; (queue = queues->own.next);) {
    queues->own.next = queue->next;
    destroy(context, queue);
  }
  if (queues->own.oldest) functions(context)->sync(context, NULL, NULL);
  retire_all(context, &queues->own);
  for (mf_fence *fence; (fence = queues->spare);) {
    queues->spare = fence->next;
    functions(context)->destroy_event(context, fence->event);
    free(fence->held.items);
    free(fence);
  }
  if (queues->bridge) functions(context)->destroy_event(context, queues->bridge);
  queues->bridge = NULL;
}

/* ---- Marks ---- */

static mf_queue *queue_of(mf_context *context, mf_mark mark) {
  mf_queue *queue = &context->queues.own;
  while (queue && queue->id != mark.queue) queue = queue->next;
  return queue;
}

/* NULL once it has passed. */
static mf_fence *fence_of(mf_context *context, mf_mark mark) {
  const mf_queue *queue = queue_of(context, mark);
  mf_fence *fence = queue ? queue->oldest : NULL;
  if (fence && queue->newest->tick == mark.tick) return queue->newest;
  while (fence && fence->tick < mark.tick) fence = fence->next;
  return fence && fence->tick == mark.tick ? fence : NULL;
}

bool mf_mark_has_passed(mf_context *context, mf_mark mark) {
  const mf_queue *queue = queue_of(context, mark);
  if (queue && queue == context->queues.active && mark.tick > queue->ticks) return false;
  return !queue || !queue->oldest || queue->oldest->tick > mark.tick;
}

bool mf_mark_wait(mf_context *context, mf_mark mark, mf_error *error) {
  const mf_fence *fence = fence_of(context, mark);
  if (!fence) return true;
  if (!functions(context)->wait(context, fence->event, error)) return false;
  retire_through(context, queue_of(context, mark), mark.tick);
  return true;
}

/* ---- The work in progress ---- */

static mf_fence *take_fence(mf_context *context, mf_error *error) {
  mf_fence *fence = context->queues.spare;
  if (fence) {
    context->queues.spare = fence->next;
    return fence;
  }
  fence = calloc(1, sizeof *fence);
  if (!fence) {
    mf_fail_host_memory(error, sizeof *fence);
    return NULL;
  }
  fence->event = functions(context)->create_event(context, false, error);
  if (fence->event) return fence;
  free(fence);
  return NULL;
}

bool mf_queue_begin(mf_context *context, mf_queue *queue, mf_error *error) {
  mf_queues *queues = &context->queues;
  if (!functions(context)->is_alive(context, error)) return false;
  if (queue->ticks % POLL_PERIOD == POLL_PERIOD - 1) mf_queues_poll(context);
  queues->open = take_fence(context, error);
  if (!queues->open) return false;
  queues->active = queue;
  functions(context)->select(context, queue->stream);
  return true;
}

mf_mark mf_queue_mark(const mf_context *context) {
  return (mf_mark){context->queues.active->id, context->queues.active->ticks + 1};
}

bool mf_queue_follow(mf_context *context, mf_mark mark, mf_error *error) {
  const mf_queue *active = context->queues.active;
  const mf_fence *fence = mark.queue == active->id ? NULL : fence_of(context, mark);
  return !fence || functions(context)->follow(context, active->stream, fence->event, error);
}

bool mf_queue_follow_own(mf_context *context, mf_error *error) {
  mf_queues *queues = &context->queues;
  if (queues->active == &queues->own) return true;
  if (!queues->bridge) queues->bridge = functions(context)->create_event(context, false, error);
  return queues->bridge && functions(context)->record(context, NULL, queues->bridge, error) &&
         functions(context)->follow(context, queues->active->stream, queues->bridge, error);
}

bool mf_queue_hold(mf_context *context, mf_block *block, mf_error *error) {
  mf_queues *queues = &context->queues;
  if (queues->active == &queues->own && !block->is_pinned) return true; /* the pool's order is this one */
  if (!MF_LIST_RESERVE(queues->open->held, 1, error)) return false;
  block->references++;
  queues->open->held.items[queues->open->held.count++] = block;
  return true;
}

mf_block *mf_queue_scratch(mf_context *context, size_t bytes, mf_error *error) {
  mf_queue *queue = context->queues.active;
  for (size_t i = 0; i < queue->scratch.count; i++) {
    mf_block *block = queue->scratch.items[i];
    if (block->references > 1 || block->capacity < bytes) continue;
    mf_block_expose(context, block, bytes);
    block->references++;
    return block;
  }
  /* What the pool hands out may still be in use on the context's own stream. */
  functions(context)->select(context, NULL);
  mf_block *block = mf_pool_take(context, bytes, error);
  functions(context)->select(context, queue->stream);
  if (!block || !MF_LIST_RESERVE(queue->scratch, 1, error) || !mf_queue_follow_own(context, error)) {
    mf_block_release(context, block);
    return NULL;
  }
  block->references++;
  queue->scratch.items[queue->scratch.count++] = block;
  return block;
}

bool mf_queue_end(mf_context *context, bool joins, mf_error *error) {
  mf_queues *queues = &context->queues;
  mf_queue *queue = queues->active;
  mf_fence *fence = queues->open;
  queues->active = NULL;
  queues->open = NULL;
  functions(context)->select(context, NULL);
  fence->tick = ++queue->ticks;
  fence->next = NULL;
  *(queue->oldest ? &queue->newest->next : &queue->oldest) = fence;
  queue->newest = fence;
  if (functions(context)->record(context, queue->stream, fence->event, NULL) &&
      (!joins || queue == &queues->own || functions(context)->follow(context, NULL, fence->event, NULL)))
    return true;
  /* The work is queued and cannot be taken back, so waiting for it stands in for the fence. */
  if (mf_queue_sync(context, queue, error)) return true;
  mf_queue_sync(context, queue, NULL);
  return false;
}
