/* What a device that works asynchronously adds to its back end: more streams, events and pinned memory. */
#ifndef MF_CORE_STREAMS_H
#define MF_CORE_STREAMS_H

#include "moonfuse.h"

/* Streams and events are the back end's own objects. A NULL stream is the one that the context opened. */
typedef struct mf_stream_functions {
  bool (*is_alive)(mf_context *context, mf_error *error);

  void *(*open)(mf_context *context, mf_error *error);
  /* Waits for it first. */
  void (*close)(mf_context *context, void *stream);
  /* Chooses where the back end's other functions queue their work. */
  void (*select)(mf_context *context, void *stream);
  bool (*sync)(mf_context *context, void *stream, mf_error *error);

  void *(*create_event)(mf_context *context, bool is_timed, mf_error *error);
  /* Safe before it has passed. */
  void (*destroy_event)(mf_context *context, void *event);
  bool (*record)(mf_context *context, void *stream, void *event, mf_error *error);
  /* Makes the stream's later work wait for the event's latest record, which may be on another device. */
  bool (*follow)(mf_context *context, void *stream, void *event, mf_error *error);
  bool (*query)(mf_context *context, void *event, bool *has_passed, mf_error *error);
  bool (*wait)(mf_context *context, void *event, mf_error *error);
  /* Between timed events that have passed. */
  bool (*elapsed)(mf_context *context, void *earlier, void *later, double *seconds, mf_error *error);

  /* Host memory that the device can address too. Exhaustion is MF_OUT_OF_MEMORY. */
  bool (*allocate_pinned)(mf_context *context, size_t bytes, void **data, mf_error *error);
  /* No queued work may still use it. */
  void (*free_pinned)(mf_context *context, void *data);
  /* Each queues a copy and returns at once. */
  bool (*upload_pinned)(mf_context *context, void *target, const void *pinned, size_t bytes, mf_error *error);
  bool (*download_pinned)(mf_context *context, void *pinned, const void *source, size_t bytes,
                          mf_error *error);

  /* Replaces the stream that the context opened, and has not used yet, with the host's. */
  bool (*borrow)(mf_context *context, void *handle, mf_error *error);
  /* That stream as a host knows it. */
  void *(*handle)(const mf_context *context);
  /* Lets one allocation outlive the context. The result is for the second, which any thread may call. */
  int (*keep_device)(mf_context *context);
  void (*free_after_close)(int device, void *data);
} mf_stream_functions;

#endif
