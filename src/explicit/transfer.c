/* The checked transfers into, out of and between buffers. */
#include "explicit/copy.h"
#include "ops/literal.h"
#include "ops/read.h"
#include "schedule/evaluate.h"

static bool begin_on(mf_call *call, const char *op, const mf_buffer *buffer, mf_error *error) {
  return mf_call_for(call, op, mf_buffer_context(buffer), "buffer", error) && mf_check_may_queue(call);
}

static bool check_source(mf_call *call, const mf_buffer *target, const mf_context *context, mf_dtype dtype) {
  return mf_check_open(call, context) &&
         (dtype == target->dtype ||
          MF_REFUSE(call, MF_TYPE_MISMATCH, "{} must be {}, as the target is, not {}",
                    MF_TEXT("operand", "source"), MF_TEXT("expected", mf_dtype_name(target->dtype)),
                    MF_TEXT("actual", mf_dtype_name(dtype))));
}

/* ---- Writing ---- */

static bool write_all(mf_call *call, mf_buffer *buffer, mf_location source, mf_stream *stream) {
  return mf_copy_bytes(call, mf_location_in_buffer(buffer, 0), source, mf_buffer_bytes(buffer), stream);
}

static bool write_converted(mf_call *call, mf_buffer *buffer, const void *data, mf_dtype storage,
                            mf_stream *stream) {
  void *converted = mf_convert_elements(call, data, storage, buffer->length, buffer->dtype, "source");
  bool done = converted && write_all(call, buffer, mf_location_on_host(converted), stream);
  free(converted);
  return done;
}

bool mf_buffer_write(mf_buffer *buffer, const void *data, int64_t length, mf_stream *stream,
                     mf_error *error) {
  mf_call call;
  bool valid = begin_on(&call, "buffer_write", buffer, error) &&
               mf_check_length(&call, "source", buffer->length, length) &&
               mf_check_present(&call, data, "data");
  /* Kernels rely on every bool being 0 or 1. */
  return mf_call_status(&call, valid && (buffer->dtype == MF_BOOL
                                             ? write_converted(&call, buffer, data, MF_BOOL, stream)
                                             : write_all(&call, buffer, mf_location_on_host(data), stream)));
}

static bool write_tensor(mf_call *call, mf_buffer *buffer, const mf_tensor *source, mf_stream *stream) {
  if (!source) return mf_check_present(call, NULL, "source");
  mf_node *node = source->node;
  if (node && !check_source(call, buffer, source->context, node->dtype)) return false;
  if (!mf_check_length(call, "source", buffer->length, mf_tensor_numel(source))) return false;
  if (!node) return write_converted(call, buffer, source->literal.data, source->literal.storage, stream);
  return mf_evaluate(source->context, &node, 1, call->b.error) &&
         write_all(call, buffer, mf_location_in_block(source->context, node->block), stream);
}

bool mf_buffer_write_tensor(mf_buffer *buffer, const mf_tensor *source, mf_stream *stream, mf_error *error) {
  mf_call call;
  return mf_call_status(&call, begin_on(&call, "buffer_write_tensor", buffer, error) &&
                                   write_tensor(&call, buffer, source, stream));
}

bool mf_buffer_write_buffer(mf_buffer *buffer, mf_buffer *source, mf_stream *stream, mf_error *error) {
  mf_call call;
  return mf_call_status(&call, begin_on(&call, "buffer_write_buffer", buffer, error) &&
                                   mf_check_present(&call, source, "source") &&
                                   check_source(&call, buffer, source->context, source->dtype) &&
                                   mf_check_length(&call, "source", buffer->length, source->length) &&
                                   write_all(&call, buffer, mf_location_in_buffer(source, 0), stream));
}

static bool find_range(mf_call *call, mf_buffer *buffer, int64_t start, int64_t count,
                       mf_location *location) {
  if (count < 1 || start < call->origin || start - call->origin > buffer->length - count)
    return MF_REFUSE(call, MF_INVALID_RANGE,
                     "cannot copy {} elements from position {} in a buffer of {}; a range has 1 or more, and "
                     "positions count from {}",
                     MF_INT("count", count), MF_INDEX("start", start), MF_INT("length", buffer->length),
                     MF_INT(NULL, call->origin));
  *location = mf_location_in_buffer(buffer, (size_t)(start - call->origin) * mf_dtype_size(buffer->dtype));
  return true;
}

bool mf_copy_range(mf_buffer *target, int64_t at, mf_buffer *source, int64_t from, int64_t count,
                   mf_stream *stream, mf_error *error) {
  mf_call call;
  mf_location into, out_of;
  bool valid = mf_call_for(&call, "copy_range", mf_buffer_context(target), "target", error) &&
               mf_check_present(&call, source, "source") &&
               check_source(&call, target, source->context, source->dtype) &&
               find_range(&call, target, at, count, &into) && find_range(&call, source, from, count, &out_of);
  return mf_call_status(&call, valid && mf_copy_bytes(&call, into, out_of,
                                                      (size_t)count * mf_dtype_size(target->dtype), stream));
}

/* ---- Reading ---- */

bool mf_buffer_read(mf_buffer *buffer, void *data, size_t bytes, mf_dtype dtype, mf_error *error) {
  mf_call call;
  bool done = begin_on(&call, "buffer_read", buffer, error) &&
              mf_check_destination(&call, buffer->dtype, buffer->length, data, bytes, &dtype) &&
              mf_copy_bytes(&call, mf_location_on_host(data), mf_location_in_buffer(buffer, 0),
                            mf_buffer_bytes(buffer), NULL);
  if (done) mf_widen_elements(data, buffer->length, buffer->dtype, dtype);
  return mf_call_status(&call, done);
}

static mf_node *copy_to_node(mf_call *call, mf_buffer *buffer, const int64_t *shape, int ndim) {
  if (!mf_check_shape(call, shape, ndim)) return NULL;
  for (int d = 0; d < ndim; d++)
    if (!mf_check_concrete(call, shape[d])) return NULL;
  const mf_node *sized = mf_build(&call->b, MF_NODE_UNWRITTEN, buffer->dtype, ndim, shape, 0, NULL);
  if (!sized) return NULL;
  size_t bytes = mf_node_bytes(sized);
  if (bytes > mf_buffer_bytes(buffer))
    return MF_NO_NODE(MF_REFUSE(call, MF_BUFFER_TOO_SMALL, "shape {} takes {} bytes, and the buffer has {}",
                                MF_SHAPE(NULL, ndim, shape), MF_INT("expected", bytes),
                                MF_INT("actual", mf_buffer_bytes(buffer))));
  mf_node *node = mf_build_stored(&call->b, buffer->dtype, ndim, shape);
  if (!node || bytes == 0) return node;
  mf_location target = mf_location_in_block(buffer->context, node->block);
  return mf_copy_bytes(call, target, mf_location_in_buffer(buffer, 0), bytes, NULL) ? node : NULL;
}

mf_tensor *mf_buffer_tensor(mf_buffer *buffer, const int64_t *shape, int ndim, mf_error *error) {
  mf_call call;
  return mf_call_tensor(&call, begin_on(&call, "buffer_tensor", buffer, error)
                                   ? copy_to_node(&call, buffer, shape, ndim)
                                   : NULL);
}
