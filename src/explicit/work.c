#include "explicit/objects.h"

/* ---- Checks ---- */

bool mf_check_same_context(mf_call *call, const mf_context *context, const char *operand) {
  if (context == call->b.context) return true;
  return mf_check_open(call, context) &&
         MF_REFUSE(call, MF_DEVICE_MISMATCH,
                   "{} must belong to the work's context, on {}, not to another, on {}",
                   MF_TEXT(NULL, operand), MF_TEXT("expected", call->b.context->device),
                   MF_TEXT("actual", context->device));
}

bool mf_check_may_queue(mf_call *call) {
  return !call->b.context->trace ||
         MF_REFUSE(call, MF_UNSUPPORTED, "{}",
                   MF_TEXT("reason", "work on buffers and streams cannot be part of a compiled function"));
}

bool mf_check_length(mf_call *call, const char *operand, int64_t expected, int64_t actual) {
  return actual == expected ||
         MF_REFUSE(call, MF_LENGTH_MISMATCH, "{} must have {} elements, not {}", MF_TEXT("operand", operand),
                   MF_INT("expected", expected), MF_INT("actual", actual));
}

bool mf_check_buffer(mf_call *call, const mf_buffer *buffer, const char *operand, mf_dtype dtype,
                     int64_t length) {
  if (!buffer) return mf_check_present(call, NULL, operand);
  if (!mf_check_same_context(call, buffer->context, operand)) return false;
  if (dtype != MF_DEFAULT_DTYPE && buffer->dtype != dtype)
    return MF_REFUSE(call, MF_TYPE_MISMATCH, "{} must be a buffer of {}, not of {}",
                     MF_TEXT("operand", operand), MF_TEXT("expected", mf_dtype_name(dtype)),
                     MF_TEXT("actual", mf_dtype_name(buffer->dtype)));
  return length == MF_ANY_LENGTH || mf_check_length(call, operand, length, buffer->length);
}

bool mf_check_stream(mf_call *call, const mf_stream *stream) {
  return !stream || mf_check_same_context(call, stream->context, "the stream");
}

/* ---- Work ---- */

bool mf_work_begin(mf_work *work, mf_call *call, mf_stream *stream) {
  mf_context *context = call->b.context;
  *work = (mf_work){.call = call};
  return mf_check_may_queue(call) && mf_check_stream(call, stream) &&
         (!context->backend->streams ||
          mf_queue_begin(context, stream ? stream->queue : &context->queues.own, call->b.error));
}

static bool note_write(mf_buffer *buffer, mf_error *error) {
  for (size_t i = 0; i < buffer->reads.count; i++)
    if (!mf_queue_follow(buffer->context, buffer->reads.items[i], error)) return false;
  buffer->reads.count = 0;
  buffer->written = mf_queue_mark(buffer->context);
  return true;
}

static bool note_read(mf_buffer *buffer, mf_error *error) {
  if (!MF_LIST_RESERVE(buffer->reads, 1, error)) return false;
  mf_mark now = mf_queue_mark(buffer->context);
  size_t kept = 0;
  for (size_t i = 0; i < buffer->reads.count; i++) {
    mf_mark read = buffer->reads.items[i];
    if (read.queue != now.queue && !mf_mark_has_passed(buffer->context, read))
      buffer->reads.items[kept++] = read;
  }
  buffer->reads.items[kept] = now;
  buffer->reads.count = kept + 1;
  return true;
}

bool mf_work_use(mf_work *work, mf_buffer *buffer, mf_access access) {
  mf_context *context = buffer->context;
  mf_error *error = work->call->b.error;
  return !context->backend->streams ||
         (mf_queue_hold(context, buffer->block, error) && mf_queue_follow(context, buffer->written, error) &&
          (access == MF_READ_WRITE ? note_write(buffer, error) : note_read(buffer, error)));
}

/* Tensors' work leaves no marks. So this work follows all of it, and what comes later either follows this
 * work, if it writes or the block is always written in place, or finds the block held and leaves it alone. */
bool mf_work_use_block(mf_work *work, mf_block *block, mf_access access) {
  mf_context *context = work->call->b.context;
  mf_error *error = work->call->b.error;
  if (!block || !context->backend->streams) return true;
  if (!work->follows_tensors && !mf_queue_follow_own(context, error)) return false;
  work->follows_tensors = true;
  work->writes_tensors |= access == MF_READ_WRITE || block->is_shared;
  return access == MF_READ_WRITE || mf_queue_hold(context, block, error);
}

bool mf_work_end(mf_work *work, bool succeeded) {
  mf_context *context = work->call->b.context;
  if (!context->backend->streams) return succeeded;
  return mf_queue_end(context, work->writes_tensors, succeeded ? work->call->b.error : NULL) && succeeded;
}

bool mf_buffer_settle(mf_buffer *buffer, mf_access access, mf_error *error) {
  mf_context *context = buffer->context;
  if (!context->backend->streams) return true;
  bool settled =
      context->backend->streams->is_alive(context, error) && mf_mark_wait(context, buffer->written, error);
  for (size_t i = 0; settled && access == MF_READ_WRITE && i < buffer->reads.count; i++)
    settled = mf_mark_wait(context, buffer->reads.items[i], error);
  return settled;
}
