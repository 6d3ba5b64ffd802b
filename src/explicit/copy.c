#include "explicit/copy.h"

#include <string.h>

#include "core/integers.h"

enum { RELAY_BYTES = 16 << 20 };

static bool is_on_host(mf_location location) {
  return !location.context || !location.context->backend->streams || location.block->is_pinned;
}

static bool use(mf_work *work, mf_location location, mf_access access) {
  return location.buffer ? mf_work_use(work, location.buffer, access)
                         : mf_work_use_block(work, location.block, access);
}

static bool settle(mf_location location, mf_access access, mf_error *error) {
  return !location.buffer || mf_buffer_settle(location.buffer, access, error);
}

/* ---- Within a context ---- */

bool mf_queue_copy(mf_context *context, mf_location target, mf_location source, size_t bytes,
                   mf_error *error) {
  const mf_backend *backend = context->backend;
  if (source.block->is_pinned)
    return backend->streams->upload_pinned(context, target.data, source.data, bytes, error);
  if (target.block->is_pinned)
    return backend->streams->download_pinned(context, target.data, source.data, bytes, error);
  return backend->copy(context, target.data, source.data, bytes, error);
}

static bool queue_move(mf_context *context, mf_location target, mf_location source, size_t bytes,
                       mf_error *error) {
  if (target.block != source.block || (size_t)llabs(target.data - source.data) >= bytes)
    return mf_queue_copy(context, target, source, bytes, error);
  if (target.data == source.data) return true;
  mf_block *saved = mf_block_acquire(context, bytes, error);
  bool queued = saved && context->backend->copy(context, saved->data, source.data, bytes, error) &&
                context->backend->copy(context, target.data, saved->data, bytes, error);
  mf_block_release(context, saved);
  return queued;
}

static bool copy_within(mf_call *call, mf_location target, mf_location source, size_t bytes,
                        mf_stream *stream) {
  mf_work work;
  return mf_work_begin(&work, call, stream) &&
         mf_work_end(&work, use(&work, source, MF_READ_ONLY) && use(&work, target, MF_READ_WRITE) &&
                                queue_move(call->b.context, target, source, bytes, call->b.error));
}

/* ---- Through the host ---- */

/* Between a device and memory that is not its context's, which is free again when this returns. */
static bool exchange(const mf_call *whole, mf_location device, mf_access access, void *host, size_t bytes,
                     mf_stream *stream) {
  mf_context *context = device.context;
  mf_error *error = whole->b.error;
  mf_call call = {.b = {.context = context, .error = error}, .op = whole->op};
  mf_work work;
  if (!mf_work_begin(&work, &call, stream && stream->context == context ? stream : NULL)) return false;
  return mf_work_end(&work, use(&work, device, access) &&
                                (access == MF_READ_WRITE
                                     ? context->backend->upload(context, device.data, host, bytes, error)
                                     : context->backend->download(context, host, device.data, bytes, error)));
}

static bool relay(mf_call *call, mf_location target, mf_location source, size_t bytes, mf_stream *stream) {
  size_t room = (size_t)mf_smaller((int64_t)bytes, RELAY_BYTES);
  void *host = malloc(room);
  bool copied = host || mf_fail_host_memory(call->b.error, room);
  for (size_t done = 0; copied && done < bytes; done += room, source.data += room, target.data += room) {
    if (room > bytes - done) room = bytes - done;
    copied = exchange(call, source, MF_READ_ONLY, host, room, stream) &&
             exchange(call, target, MF_READ_WRITE, host, room, stream);
  }
  free(host);
  return copied;
}

bool mf_copy_bytes(mf_call *call, mf_location target, mf_location source, size_t bytes, mf_stream *stream) {
  mf_error *error = call->b.error;
  if (!mf_check_may_queue(call)) return false;
  if (stream && stream->context != source.context && !mf_check_stream(call, stream)) return false;
  bool to_host = is_on_host(target), from_host = is_on_host(source);
  if (to_host && from_host) {
    if (!settle(source, MF_READ_ONLY, error) || !settle(target, MF_READ_WRITE, error)) return false;
    memmove(target.data, source.data, bytes);
    return true;
  }
  if (target.context == source.context) return copy_within(call, target, source, bytes, stream);
  if (from_host)
    return settle(source, MF_READ_ONLY, error) &&
           exchange(call, target, MF_READ_WRITE, source.data, bytes, stream);
  if (to_host)
    return settle(target, MF_READ_WRITE, error) &&
           exchange(call, source, MF_READ_ONLY, target.data, bytes, stream);
  return relay(call, target, source, bytes, stream);
}
