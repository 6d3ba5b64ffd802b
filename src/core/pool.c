#include "core/pool.h"

#include "core/context.h"
#include "core/error.h"
#include "core/loan.h"
#include "core/poison.h"

enum { SMALLEST_BLOCK = 256, STEPS_PER_DOUBLING = 8, IDLE_ALLOWANCE = 64 << 20 };

/* Classes are an eighth of a doubling apart, so a block wastes at most a ninth of itself. */
static int size_class(size_t bytes, size_t *capacity) {
  size_t last = (bytes < SMALLEST_BLOCK ? SMALLEST_BLOCK : bytes) - 1;
  int shift = 60 - __builtin_clzll(last);
  *capacity = ((last >> shift) + 1) << shift;
  return shift * STEPS_PER_DOUBLING + (int)(last >> shift) - STEPS_PER_DOUBLING;
}

static mf_block **idle_list(mf_pool *pool, size_t bytes) {
  size_t capacity;
  return &pool->idle[size_class(bytes, &capacity)];
}

static void leave_pool(mf_context *context, mf_block *block) {
  mf_pool *pool = &context->pool;
  *(block->previous_of_class ? &block->previous_of_class->next_of_class : idle_list(pool, block->capacity)) =
      block->next_of_class;
  if (block->next_of_class) block->next_of_class->previous_of_class = block->previous_of_class;
  *(block->newer ? &block->newer->older : &pool->newest) = block->older;
  *(block->older ? &block->older->newer : &pool->oldest) = block->newer;
  context->stats.bytes_cached -= (int64_t)block->capacity;
}

static void give_back(mf_context *context, mf_block *block) {
  *(block->previous ? &block->previous->next : &context->pool.all) = block->next;
  if (block->next) block->next->previous = block->previous;
  if (block->owner.release)
    block->owner.release(block->owner.object);
  else if (block->is_pinned)
    context->backend->streams->free_pinned(context, block->data);
  else
    context->backend->deallocate(context, block->data, block->capacity);
  block->data = NULL;
}

static void trim(mf_context *context, int64_t bytes_to_keep) {
  for (mf_block *block = context->pool.oldest, *next; block && context->stats.bytes_cached > bytes_to_keep;
       block = next) {
    next = block->newer;
    leave_pool(context, block);
    give_back(context, block);
    free(block);
  }
}

void mf_pool_reclaim(mf_context *context) {
  mf_trim_attachments(context);
  mf_queues_sync(context, NULL);
  mf_loans_collect(context);
  mf_log(context, MF_LOG_INFO, "reclaiming %lld cached bytes; %lld are in use",
         (long long)context->stats.bytes_cached, (long long)context->stats.bytes_in_use);
  trim(context, 0);
  context->backend->reclaim(context);
}

void mf_pool_close(mf_context *context) {
  mf_loans_close(context);
  trim(context, 0);
  while (context->pool.all) give_back(context, context->pool.all);
  context->stats.bytes_in_use = 0;
  context->backend->reclaim(context);
}

bool mf_fail_device_memory(const mf_context *context, size_t requested, mf_error *error) {
  const char *text = context->memory_limit
                         ? "{} has no room for {} more bytes: {} are in use, and memory_limit is {}"
                         : "{} has no room for {} more bytes: {} are in use";
  return MF_FAIL(error, MF_OUT_OF_MEMORY, text, MF_TEXT("device", context->device),
                 MF_INT("requested", requested), MF_INT("in_use", context->stats.bytes_in_use),
                 MF_INT("limit", context->memory_limit));
}

static bool allocate(mf_context *context, mf_block *block, size_t requested, mf_error *error) {
  const mf_backend *backend = context->backend;
  __typeof__(backend->allocate) take =
      block->is_pinned ? backend->streams->allocate_pinned : backend->allocate;
  mf_error failure;
  if (take(context, block->capacity, &block->data, &failure)) return true;
  if (failure.code == MF_OUT_OF_MEMORY) {
    mf_log(context, MF_LOG_WARNING, "no room for %zu bytes; reclaiming, to try again", requested);
    mf_pool_reclaim(context);
    if (take(context, block->capacity, &block->data, &failure)) return true;
  }
  if (failure.code == MF_OUT_OF_MEMORY) return mf_fail_device_memory(context, requested, error);
  if (error) *error = failure;
  return false;
}

static mf_block *enlist(mf_context *context, mf_block *block) {
  block->next = context->pool.all;
  if (block->next) block->next->previous = block;
  return context->pool.all = block;
}

/* Idle blocks of other sizes make way, so that the pool holds little more than the program once needed. */
static mf_block *new_block(mf_context *context, size_t capacity, size_t requested, bool is_pinned,
                           mf_error *error) {
  int64_t needed = context->stats.bytes_in_use + (int64_t)capacity, peak = context->stats.peak_bytes;
  int64_t footprint = (needed > peak ? needed : peak) + IDLE_ALLOWANCE;
  if (context->memory_limit && footprint > context->memory_limit) footprint = context->memory_limit;
  trim(context, footprint - needed);

  mf_block *block = calloc(1, sizeof *block);
  if (!block) {
    mf_fail_host_memory(error, sizeof *block);
    return NULL;
  }
  block->capacity = capacity;
  block->is_pinned = is_pinned;
  if (!allocate(context, block, requested, error)) {
    free(block);
    return NULL;
  }
  context->stats.allocations++;
  return enlist(context, block);
}

static bool fits_limit(const mf_context *context, size_t capacity) {
  return !context->memory_limit || (int64_t)capacity <= context->memory_limit - context->stats.bytes_in_use;
}

/* Unfinished work on the streams may be all that keeps some blocks in use. */
static bool make_room(mf_context *context, size_t capacity, size_t requested, mf_error *error) {
  if (!fits_limit(context, capacity)) mf_loans_collect(context);
  if (!fits_limit(context, capacity)) mf_queues_poll(context);
  if (!fits_limit(context, capacity)) mf_queues_sync(context, NULL);
  if (!fits_limit(context, capacity)) mf_trim_attachments(context);
  return fits_limit(context, capacity) || mf_fail_device_memory(context, requested, error);
}

static mf_block *put_to_use(mf_context *context, mf_block *block) {
  if (!block) return NULL;
  mf_stats *stats = &context->stats;
  block->references = 1;
  stats->bytes_in_use += (int64_t)block->capacity;
  if (stats->bytes_in_use > stats->peak_bytes) stats->peak_bytes = stats->bytes_in_use;
  return block;
}

mf_block *mf_pool_take(mf_context *context, size_t bytes, mf_error *error) {
  size_t capacity;
  mf_block *const *idle = &context->pool.idle[size_class(bytes, &capacity)];
  if (!make_room(context, capacity, bytes, error)) return NULL;
  if (!*idle) mf_loans_collect(context);
  if (!*idle) mf_queues_poll(context);
  mf_block *block = *idle;
  if (block)
    leave_pool(context, block);
  else
    block = new_block(context, capacity, bytes, false, error);
  mf_block_expose(context, block, bytes);
  return put_to_use(context, block);
}

mf_block *mf_pool_take_again(mf_context *context, const void *data, size_t bytes) {
  enum { LONGEST_SEARCH = 1024 };
  mf_block *block = *idle_list(&context->pool, bytes);
  for (int i = 0; block && block->data != data && i < LONGEST_SEARCH; i++) block = block->next_of_class;
  if (!block || block->data != data || !fits_limit(context, block->capacity)) return NULL;
  leave_pool(context, block);
  mf_block_expose(context, block, bytes);
  return put_to_use(context, block);
}

mf_block *mf_block_acquire(mf_context *context, size_t bytes, mf_error *error) {
  const mf_queue *active = context->queues.active;
  return active && active != &context->queues.own ? mf_queue_scratch(context, bytes, error)
                                                  : mf_pool_take(context, bytes, error);
}

mf_block *mf_block_acquire_pinned(mf_context *context, size_t bytes, mf_error *error) {
  if (!context->backend->streams) return mf_pool_take(context, bytes, error);
  if (!make_room(context, bytes, bytes, error)) return NULL;
  return put_to_use(context, new_block(context, bytes, bytes, true, error));
}

mf_block *mf_block_borrow(mf_context *context, void *data, size_t bytes, mf_owner owner, mf_error *error) {
  mf_loans_collect(context);
  mf_block *block = malloc(sizeof *block);
  if (!block) {
    mf_fail_host_memory(error, sizeof *block);
    return NULL;
  }
  *block = (mf_block){.data = data, .capacity = bytes, .is_shared = true, .owner = owner};
  return put_to_use(context, enlist(context, block));
}

void mf_block_release(mf_context *context, mf_block *block) {
  if (!block || --block->references > 0) return;
  if (context->is_closed) {
    free(block);
    return;
  }
  context->stats.bytes_in_use -= (int64_t)block->capacity;
  /* The owner knows nothing of the work that is queued on its memory. */
  const mf_stream_functions *streams = context->backend->streams;
  if (block->owner.release && streams) streams->sync(context, NULL, NULL);
  if (block->is_pinned || block->owner.release) {
    give_back(context, block);
    free(block);
    return;
  }
  block->is_shared = false;
  mf_block_expose(context, block, 0);
  mf_pool *pool = &context->pool;
  mf_block **list = idle_list(pool, block->capacity);
  block->previous_of_class = block->newer = NULL;
  block->next_of_class = *list;
  if (*list) (*list)->previous_of_class = block;
  *list = block;
  block->older = pool->newest;
  *(pool->newest ? &pool->newest->newer : &pool->oldest) = block;
  pool->newest = block;
  context->stats.bytes_cached += (int64_t)block->capacity;
}
