/* Copies to the host that nothing waits for. They run on the context's own stream, so later writes to the
 * tensor follow them without a reference to its memory. */
#include "core/integers.h"
#include "core/poison.h"
#include "explicit/objects.h"
#include "host/memory.h"
#include "schedule/evaluate.h"

struct mf_readback {
  mf_context *context;
  mf_block *block; /* pinned; NULL until the first copy */
  size_t bytes;
  mf_mark copied;
};

mf_readback *mf_readback_create(mf_context *context, mf_error *error) {
  mf_call call;
  if (!mf_call_status(&call, mf_call_in(&call, "readback_create", context, error))) return NULL;
  mf_readback *readback = calloc(1, sizeof *readback);
  if (!readback) {
    mf_call_status(&call, mf_fail_host_memory(error, sizeof *readback));
    return NULL;
  }
  readback->context = context;
  context->references++;
  return readback;
}

void mf_readback_release(mf_readback *readback) {
  if (!readback) return;
  mf_context *context = readback->context;
  bool is_held = readback->block && readback->block->references > 1;
  mf_block_release(context, readback->block);
  if (is_held) mf_queues_poll(context);
  free(readback);
  mf_context_release(context);
}

/* Room for the whole tensor, whatever the rows, and growth in steps, since pinning memory stalls the GPU. */
static mf_block *room_for(const mf_readback *readback, size_t bytes, mf_error *error) {
  mf_block *block = readback->block;
  if (block && block->capacity >= bytes) {
    mf_block_expose(readback->context, block, block->capacity);
    block->references++;
    return block;
  }
  int64_t grown = block ? (int64_t)(block->capacity + block->capacity / 4) : 1;
  return mf_block_acquire_pinned(readback->context, (size_t)mf_larger((int64_t)bytes, grown), error);
}

static bool queue_copy(mf_context *context, mf_block *target, const void *source, size_t bytes,
                       mf_mark *copied, mf_error *error) {
  const mf_stream_functions *streams = context->backend->streams;
  if (!streams) return context->backend->download(context, target->data, source, bytes, error);
  if (!mf_queue_begin(context, &context->queues.own, error)) return false;
  *copied = mf_queue_mark(context);
  bool queued = mf_queue_hold(context, target, error) &&
                streams->download_pinned(context, target->data, source, bytes, error);
  return mf_queue_end(context, false, queued ? error : NULL) && queued;
}

static bool start(mf_call *call, mf_readback *readback, mf_node *node, const int64_t *rows) {
  mf_context *context = call->b.context;
  mf_error *error = call->b.error;
  int64_t count;
  if (!readback) return mf_check_present(call, NULL, "readback");
  if (!mf_check_same_context(call, readback->context, "the readback") ||
      !mf_count_rows(call, node, rows, &count) || !mf_evaluate(context, &node, 1, error))
    return false;
  size_t bytes = (size_t)count * mf_dtype_size(node->dtype);
  mf_mark copied = readback->copied;
  mf_block *block = room_for(readback, mf_node_bytes(node), error);
  if (!block || (bytes > 0 && !queue_copy(context, block, node->block->data, bytes, &copied, error))) {
    mf_block_release(context, block);
    return false;
  }
  mf_block_release(context, readback->block);
  *readback = (mf_readback){context, block, bytes, copied};
  return true;
}

bool mf_read_async(const mf_tensor *x, mf_readback *readback, const int64_t *rows, mf_error *error) {
  mf_call call;
  mf_node *node = mf_call_reading(&call, "read_async", x, error);
  return mf_call_status(&call, node && start(&call, readback, node, rows));
}

static bool is_alive(mf_context *context, mf_error *error) {
  return !context->backend->streams || context->backend->streams->is_alive(context, error);
}

bool mf_readback_ready(mf_readback *readback, bool *ready, mf_error *error) {
  mf_call call;
  mf_context *context = mf_readback_context(readback);
  if (!mf_call_for(&call, "readback_ready", context, "readback", error) ||
      !mf_check_present(&call, ready, "ready"))
    return mf_call_status(&call, false);
  if (!mf_mark_has_passed(context, readback->copied)) mf_queues_poll(context);
  *ready = mf_mark_has_passed(context, readback->copied);
  return mf_call_status(&call, is_alive(context, error));
}

bool mf_readback_wait(mf_readback *readback, mf_error *error) {
  mf_call call;
  mf_context *context = mf_readback_context(readback);
  return mf_call_status(&call, mf_call_for(&call, "readback_wait", context, "readback", error) &&
                                   is_alive(context, error) &&
                                   mf_mark_wait(context, readback->copied, error));
}

mf_context *mf_readback_context(const mf_readback *readback) { return readback ? readback->context : NULL; }
size_t mf_readback_bytes(const mf_readback *readback) { return readback ? readback->bytes : 0; }

void *mf_readback_data(const mf_readback *readback) {
  return readback && readback->block ? readback->block->data : NULL;
}
