/* Moving bytes between any two kinds of memory. */
#ifndef MF_EXPLICIT_COPY_H
#define MF_EXPLICIT_COPY_H

#include "explicit/objects.h"

/* An address in a buffer, in a tensor's block or, with no context, in the caller's memory. */
typedef struct mf_location {
  mf_context *context;
  mf_buffer *buffer;
  mf_block *block;
  char *data;
} mf_location;

static inline mf_location mf_location_in_buffer(mf_buffer *buffer, size_t offset) {
  return (mf_location){buffer->context, buffer, buffer->block, (char *)buffer->block->data + offset};
}

static inline mf_location mf_location_in_block(mf_context *context, mf_block *block) {
  return (mf_location){context, NULL, block, block->data};
}

static inline mf_location mf_location_on_host(const void *data) {
  return (mf_location){.data = (char *)data};
}

/* For work that has begun: queues a copy between two locations of its context that do not overlap. */
bool mf_queue_copy(mf_context *context, mf_location target, mf_location source, size_t bytes,
                   mf_error *error);

/* One whole piece of work. The locations may overlap, and `stream` may belong to the context of either.
 * Within one context it returns at once, unless both locations are host memory. */
bool mf_copy_bytes(mf_call *call, mf_location target, mf_location source, size_t bytes, mf_stream *stream);

#endif
