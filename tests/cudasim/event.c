/* Events: marks in a stream, which the host and other streams can wait for. */
#include "driver.h"

#include <time.h>

/* Never freed, so that a destroyed handle is recognised. */
struct CUevent_st {
  CUcontext context;
  bool is_destroyed, is_timed;
  sim_mark mark; /* with no stream until it is recorded */
  double milliseconds;
};

#define EVENT_CALL(event)         \
  DRIVER_CALL(SIM_NEEDS_CONTEXT); \
  if (!is_live(event)) return REFUSE(INVALID_HANDLE, "the event is NULL or was destroyed")

static bool is_live(CUevent event) { return event && !event->is_destroyed; }

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (Flags & ~(unsigned)(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
    return REFUSE(INVALID_VALUE, "flags %#x are not simulated", Flags);
  *phEvent = sim_new(sizeof **phEvent);
  **phEvent = (struct CUevent_st){.context = call.context, .is_timed = !(Flags & CU_EVENT_DISABLE_TIMING)};
  sim_count(call.context, "event", 1);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
  EVENT_CALL(hEvent);
  hEvent->is_destroyed = true;
  sim_count(hEvent->context, "event", -1);
  return CUDA_SUCCESS;
}

static void stamp(CUcontext context, void *event) {
  (void)context;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  (*(CUevent *)event)->milliseconds = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  EVENT_CALL(hEvent);
  if (hEvent->context != call.context) return REFUSE(INVALID_HANDLE, "the event belongs to another context");
  CUresult status = sim_forbid_capture(call, hStream);
  if (status) return status;
  if (!sim_enqueue(call.context, call.function, hStream, stamp, &hEvent, sizeof hEvent))
    return sim_queue_refusal;
  hEvent->mark = sim_mark_end(call.context, hStream);
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent) {
  EVENT_CALL(hEvent);
  if (hEvent->mark.stream) sim_wait_for(hEvent->mark);
  return hEvent->context->sticky;
}

CUresult cuEventQuery(CUevent hEvent) {
  EVENT_CALL(hEvent);
  return hEvent->mark.stream ? sim_poll(hEvent->mark) : CUDA_SUCCESS;
}

/* The time is the host's, spent simulating. */
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  const CUevent events[] = {hStart, hEnd};
  for (int i = 0; i < 2; i++)
    if (!is_live(events[i]) || !events[i]->is_timed || !events[i]->mark.stream)
      return REFUSE(INVALID_HANDLE, "an event is destroyed, untimed or not recorded");
  if (!sim_has_passed(hStart->mark) || !sim_has_passed(hEnd->mark)) return CUDA_ERROR_NOT_READY;
  *pMilliseconds = (float)(hEnd->milliseconds - hStart->milliseconds);
  return CUDA_SUCCESS;
}

/* The driver keeps the first version too. */
#undef cuEventElapsedTime
__attribute__((visibility("default"), alias("cuEventElapsedTime_v2"))) CUresult
cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  EVENT_CALL(hEvent);
  if (Flags != CU_EVENT_WAIT_DEFAULT) return REFUSE(INVALID_VALUE, "flags %#x are not simulated", Flags);
  CUresult status = sim_forbid_capture(call, hStream);
  if (status) return status;
  if (hEvent->mark.stream) sim_enqueue_wait(call.context, hStream, hEvent->mark);
  return CUDA_SUCCESS;
}
