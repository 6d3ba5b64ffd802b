/* Streams. Work runs as late as the rules allow, so that a missing wait gives a wrong answer. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

enum { MAX_QUEUED = 4096, DEFAULT_FLOATING_MODE = 0x1f80 };

typedef struct task {
  struct task *next;
  sim_work *work;
  max_align_t arguments[];
} task;

/* Never freed, so that marks stay valid and a destroyed handle is recognised. */
struct CUstream_st {
  CUcontext context;
  CUstream next;
  bool is_destroyed, is_blocking;
  task *first, *last;
  uint64_t queued, finished;
  sim_history *history;
};

CUresult sim_queue_refusal;

static CUstream create_stream(CUcontext context, bool is_blocking) {
  CUstream stream = sim_new(sizeof *stream);
  *stream = (struct CUstream_st){.context = context, .next = context->streams, .is_blocking = is_blocking};
  stream->history = sim_new_history();
  return context->streams = stream;
}

sim_history *sim_history_of(CUstream stream) { return stream->history; }

bool sim_is_blocking(CUstream stream) { return stream->is_blocking; }

static CUstream resolve(CUcontext context, CUstream stream) {
  if (!context->legacy) context->legacy = create_stream(context, false);
  return sim_is_legacy(stream) ? context->legacy : stream;
}

bool sim_check_stream(CUcontext context, const char *function, CUstream stream) {
  if (sim_is_legacy(stream)) return true;
  const char *problem = stream == CU_STREAM_PER_THREAD ? "is the per-thread one, which is not simulated"
                        : stream->is_destroyed         ? "was destroyed"
                        : stream->context != context   ? "belongs to another context"
                                                       : NULL;
  if (problem) sim_report(function, "the stream %s", problem);
  return !problem;
}

/* ---- Running ---- */

bool sim_has_passed(sim_mark mark) { return mark.stream->finished >= mark.count; }

static void run_to(sim_mark mark) {
  CUstream stream = mark.stream;
  unsigned host_mode = _mm_getcsr();
  while (!sim_has_passed(mark)) {
    task *oldest = stream->first;
    stream->first = oldest->next;
    _mm_setcsr(DEFAULT_FLOATING_MODE);
    if (!stream->context->sticky) oldest->work(stream->context, oldest->arguments);
    stream->finished++;
    free(oldest);
  }
  _mm_setcsr(host_mode);
}

void sim_wait_for(sim_mark mark) {
  run_to(mark);
  sim_observe(mark);
}

CUresult sim_poll(sim_mark mark) {
  if (sim_has_passed(mark)) {
    sim_observe(mark);
    return CUDA_SUCCESS;
  }
  if (!sim_get_settings()->is_stalled) run_to(mark);
  return CUDA_ERROR_NOT_READY;
}

static sim_mark end_of(CUstream stream) { return (sim_mark){stream, stream->queued}; }

CUresult sim_synchronize(CUcontext context) {
  for (CUstream stream = context->streams; stream; stream = stream->next) sim_wait_for(end_of(stream));
  return context->sticky;
}

/* ---- Queueing ---- */

static void append(CUstream stream, sim_work *work, const void *arguments, size_t bytes) {
  task *added = sim_new(sizeof *added + bytes);
  added->work = work;
  if (bytes > 0) memcpy(added->arguments, arguments, bytes);
  *(stream->first ? &stream->last->next : &stream->first) = added;
  stream->last = added;
  if (++stream->queued > MAX_QUEUED) run_to((sim_mark){stream, stream->queued - MAX_QUEUED});
}

static void wait_for_mark(CUcontext context, void *mark) {
  (void)context;
  run_to(*(sim_mark *)mark);
}

static void append_wait(CUstream stream, sim_mark awaited) {
  if (sim_is_observed(awaited)) return;
  append(stream, wait_for_mark, &awaited, sizeof awaited);
  sim_note_wait(end_of(stream), awaited);
}

/* The legacy stream and the blocking streams wait for each other. Returns the resolved stream. */
static CUstream join_implicitly(CUcontext context, CUstream handle) {
  CUstream stream = resolve(context, handle);
  if (stream->is_blocking) append_wait(stream, end_of(context->legacy));
  for (CUstream other = context->streams; stream == context->legacy && other; other = other->next)
    if (other->is_blocking) append_wait(stream, end_of(other));
  return stream;
}

sim_mark sim_mark_end(CUcontext context, CUstream stream) {
  return end_of(sim_is_legacy(stream) ? join_implicitly(context, stream) : stream);
}

sim_mark sim_mark_last(CUcontext context, CUstream stream) { return end_of(resolve(context, stream)); }

void sim_enqueue_wait(CUcontext context, CUstream stream, sim_mark awaited) {
  append_wait(join_implicitly(context, stream), awaited);
}

bool sim_enqueue(CUcontext context, const char *function, CUstream stream, sim_work *work,
                 const void *arguments, size_t bytes) {
  bool is_captured = sim_is_capturing(stream);
  sim_queue_refusal = !sim_check_stream(context, function, stream) ? CUDA_ERROR_INVALID_HANDLE
                      : is_captured
                          ? sim_capture_work(function, stream, (sim_job){work, (void *)arguments, bytes})
                          : sim_check_escape(context, function, stream);
  if (!sim_queue_refusal && !is_captured) append(join_implicitly(context, stream), work, arguments, bytes);
  return !sim_queue_refusal;
}

/* ---- The driver's functions ---- */

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (Flags & ~(unsigned)CU_STREAM_NON_BLOCKING) return REFUSE(INVALID_VALUE, "unknown flags %#x", Flags);
  *phStream = create_stream(call.context, Flags == CU_STREAM_DEFAULT);
  sim_count(call.context, "stream", 1);
  return CUDA_SUCCESS;
}

/* Its queued work still runs, when something waits for it. */
CUresult cuStreamDestroy(CUstream hStream) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (sim_is_legacy(hStream)) return REFUSE(INVALID_HANDLE, "the legacy stream cannot be destroyed");
  CUresult status = sim_forbid_capture(call, hStream);
  if (status) return status;
  hStream->is_destroyed = true;
  sim_count(call.context, "stream", -1);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  CUresult status = sim_forbid_capture(call, hStream);
  if (status) return status;
  sim_wait_for(sim_mark_end(call.context, hStream));
  return call.context->sticky;
}

CUresult cuStreamQuery(CUstream hStream) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  CUresult status = sim_forbid_capture(call, hStream);
  if (status) return status;
  return sim_poll(sim_mark_end(call.context, hStream));
}
