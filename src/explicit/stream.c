/* Streams and their events. Where work is done when its call returns, an event is just the time. */
#include <string.h>

#include "explicit/objects.h"

struct mf_event {
  mf_context *context;
  mf_attachment attachment;
  void *queued; /* the back end's event, or NULL */
  double seconds;
};

static const mf_stream_functions *functions(const mf_context *context) { return context->backend->streams; }

/* ---- Streams ---- */

static mf_stream *create_stream(mf_context *context, mf_error *error) {
  mf_stream *stream = malloc(sizeof *stream);
  if (!stream) {
    mf_fail_host_memory(error, sizeof *stream);
    return NULL;
  }
  *stream = (mf_stream){context, functions(context) ? mf_queue_create(context, error) : NULL};
  if (functions(context) && !stream->queue) {
    free(stream);
    return NULL;
  }
  context->references++;
  return stream;
}

mf_stream *mf_stream_create(mf_context *context, mf_error *error) {
  mf_call call;
  mf_stream *stream =
      mf_call_in(&call, "stream_create", context, error) ? create_stream(context, error) : NULL;
  mf_call_status(&call, stream != NULL);
  return stream;
}

void mf_stream_release(mf_stream *stream) {
  if (!stream) return;
  if (stream->queue && !stream->context->is_closed) mf_queue_abandon(stream->queue);
  mf_context_release(stream->context);
  free(stream);
}

mf_context *mf_stream_context(const mf_stream *stream) { return stream ? stream->context : NULL; }

bool mf_stream_sync(mf_stream *stream, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        mf_call_for(&call, "stream_sync", mf_stream_context(stream), "stream", error) &&
                            mf_check_may_queue(&call) &&
                            (!stream->queue || mf_queue_sync(stream->context, stream->queue, error)));
}

/* ---- Events ---- */

static void destroy_queued(mf_context *context, mf_attachment *attachment) {
  functions(context)->destroy_event(context, MF_OWNER(attachment, mf_event, attachment)->queued);
}

static bool queue_event(mf_event *event, const mf_queue *queue, mf_error *error) {
  mf_context *context = event->context;
  event->queued = functions(context)->create_event(context, true, error);
  if (!event->queued) return false;
  mf_attach(context, &event->attachment, destroy_queued);
  return functions(context)->record(context, queue->stream, event->queued, error);
}

static mf_event *record(mf_stream *stream, mf_error *error) {
  mf_event *event = malloc(sizeof *event);
  if (!event) {
    mf_fail_host_memory(error, sizeof *event);
    return NULL;
  }
  *event = (mf_event){.context = stream->context, .seconds = mf_clock()};
  event->context->references++;
  if (!stream->queue || queue_event(event, stream->queue, error)) return event;
  mf_event_release(event);
  return NULL;
}

mf_event *mf_stream_record(mf_stream *stream, mf_error *error) {
  mf_call call;
  mf_event *event = mf_call_for(&call, "stream_record", mf_stream_context(stream), "stream", error) &&
                            mf_check_may_queue(&call)
                        ? record(stream, error)
                        : NULL;
  mf_call_status(&call, event != NULL);
  return event;
}

void mf_event_release(mf_event *event) {
  if (!event) return;
  mf_detach(event->context, &event->attachment);
  mf_context_release(event->context);
  free(event);
}

mf_context *mf_event_context(const mf_event *event) { return event ? event->context : NULL; }

static bool check_event(mf_call *call, const mf_event *event, const char *param) {
  return event ? mf_check_open(call, event->context) : mf_check_present(call, NULL, param);
}

static bool wait_on_host(const mf_event *event, mf_error *error) {
  if (!event->queued) return true;
  if (!functions(event->context)->wait(event->context, event->queued, error)) return false;
  mf_queues_poll(event->context);
  return true;
}

static bool follow(const mf_stream *stream, const mf_event *event, mf_error *error) {
  if (!stream->queue || !event->queued) return wait_on_host(event, error);
  return functions(stream->context)->follow(stream->context, stream->queue->stream, event->queued, error);
}

bool mf_stream_wait(mf_stream *stream, const mf_event *event, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        mf_call_for(&call, "stream_wait", mf_stream_context(stream), "stream", error) &&
                            mf_check_may_queue(&call) && check_event(&call, event, "event") &&
                            follow(stream, event, error));
}

bool mf_event_wait(const mf_event *event, mf_error *error) {
  mf_call call;
  return mf_call_status(&call, mf_call_for(&call, "event_wait", mf_event_context(event), "event", error) &&
                                   mf_check_may_queue(&call) && wait_on_host(event, error));
}

bool mf_event_ready(const mf_event *event, bool *ready, mf_error *error) {
  mf_call call;
  bool valid = mf_call_for(&call, "event_ready", mf_event_context(event), "event", error) &&
               mf_check_present(&call, ready, "ready");
  if (!valid || event->queued)
    return mf_call_status(
        &call, valid && functions(event->context)->query(event->context, event->queued, ready, error));
  *ready = true;
  return mf_call_status(&call, true);
}

static bool measure(mf_call *call, const mf_event *event, const mf_event *earlier, double *seconds) {
  mf_context *context = event->context;
  mf_error *error = call->b.error;
  if (strcmp(context->device, earlier->context->device) != 0)
    return MF_REFUSE(call, MF_DEVICE_MISMATCH, "the earlier event must be on {} too, not on {}",
                     MF_TEXT("expected", context->device), MF_TEXT("actual", earlier->context->device));
  if (event->queued)
    return wait_on_host(earlier, error) && wait_on_host(event, error) &&
           functions(context)->elapsed(context, earlier->queued, event->queued, seconds, error);
  *seconds = event->seconds - earlier->seconds;
  return true;
}

bool mf_event_elapsed(const mf_event *event, const mf_event *earlier, double *seconds, mf_error *error) {
  mf_call call;
  return mf_call_status(&call, mf_call_for(&call, "event_elapsed", mf_event_context(event), "event", error) &&
                                   check_event(&call, earlier, "earlier") &&
                                   mf_check_present(&call, seconds, "seconds") &&
                                   measure(&call, event, earlier, seconds));
}
