/* Typed, mutable memory of a fixed length. */
#include <string.h>

#include "explicit/objects.h"

/* The most that a tensor can have, too. */
static const int64_t MAX_BYTES = INT64_C(1) << 58;

bool mf_count_elements(mf_call *call, const int64_t *sizes, int count, mf_dtype dtype, int64_t *elements) {
  int64_t element_bytes = (int64_t)mf_dtype_size(dtype), bytes = element_bytes;
  double wanted = 1;
  bool overflows = false;
  for (int i = 0; i < count; i++) {
    overflows |= __builtin_mul_overflow(bytes, sizes[i], &bytes);
    wanted *= (double)sizes[i];
  }
  *elements = bytes / element_bytes;
  return (!overflows && bytes <= MAX_BYTES) ||
         MF_REFUSE(call, MF_ALLOCATION_OVERFLOW, "no memory can hold {} elements of {} bytes",
                   MF_NUMBER("elements", wanted), MF_INT("element_bytes", element_bytes));
}

static bool check_size(mf_call *call, int64_t length, mf_dtype dtype) {
  if (length < 0)
    return MF_REFUSE(call, MF_INVALID_DIMENSION, "a buffer cannot have {} elements", MF_INT("dim", length));
  if (length == 0)
    return MF_REFUSE(call, MF_EMPTY_ALLOCATION, "a buffer needs 1 element or more, not {}", MF_INT(NULL, 0));
  return mf_count_elements(call, &length, 1, dtype, &length);
}

static bool allocate_zeros(mf_call *call, mf_buffer *buffer) {
  mf_context *context = buffer->context;
  size_t bytes = mf_buffer_bytes(buffer);
  buffer->block = buffer->is_pinned ? mf_block_acquire_pinned(context, bytes, call->b.error)
                                    : mf_block_acquire(context, bytes, call->b.error);
  if (!buffer->block) return false;
  if (buffer->block->is_pinned) {
    memset(buffer->block->data, 0, bytes);
    return true;
  }
  mf_work work;
  return mf_work_begin(&work, call, NULL) &&
         mf_work_end(&work, mf_work_use(&work, buffer, MF_READ_WRITE) &&
                                context->backend->clear(context, buffer->block->data, bytes, call->b.error));
}

static mf_buffer *create(mf_call *call, int64_t length, mf_dtype dtype, bool pinned) {
  if (!mf_check_may_queue(call) || !mf_check_dtype(call, &dtype, MF_F32) || !check_size(call, length, dtype))
    return NULL;
  mf_buffer *buffer = malloc(sizeof *buffer);
  if (!buffer) {
    mf_fail_host_memory(call->b.error, sizeof *buffer);
    return NULL;
  }
  *buffer = (mf_buffer){.context = call->b.context, .dtype = dtype, .length = length, .is_pinned = pinned};
  buffer->references = 1;
  buffer->context->references++;
  if (allocate_zeros(call, buffer)) return buffer;
  mf_buffer_release(buffer);
  return NULL;
}

mf_buffer *mf_buffer_create(mf_context *context, int64_t length, mf_dtype dtype, bool pinned,
                            mf_error *error) {
  mf_call call;
  mf_buffer *buffer =
      mf_call_in(&call, "buffer_create", context, error) ? create(&call, length, dtype, pinned) : NULL;
  mf_call_status(&call, buffer != NULL);
  return buffer;
}

void mf_buffer_release(mf_buffer *buffer) {
  if (!buffer) return;
  mf_context *context = buffer->context;
  bool is_held = buffer->block && buffer->block->references > 1;
  mf_block_release(context, buffer->block);
  buffer->block = NULL;
  if (is_held) mf_queues_poll(context);
  mf_buffer_drop(buffer);
}

void mf_buffer_drop(mf_buffer *buffer) {
  if (!buffer || --buffer->references > 0) return;
  mf_context *context = buffer->context;
  free(buffer->reads.items);
  free(buffer);
  mf_context_release(context);
}

int64_t mf_buffer_length(const mf_buffer *buffer) { return buffer ? buffer->length : 0; }
mf_dtype mf_buffer_dtype(const mf_buffer *buffer) { return buffer ? buffer->dtype : MF_DEFAULT_DTYPE; }
mf_context *mf_buffer_context(const mf_buffer *buffer) { return buffer ? buffer->context : NULL; }
bool mf_buffer_is_pinned(const mf_buffer *buffer) { return buffer && buffer->is_pinned; }
void *mf_buffer_data(const mf_buffer *buffer) { return buffer ? buffer->block->data : NULL; }

size_t mf_buffer_bytes(const mf_buffer *buffer) {
  return buffer ? (size_t)buffer->length * mf_dtype_size(buffer->dtype) : 0;
}
