/* Entering the driver, primary contexts, and each thread's stack of current ones. */
#include "arena.h"

#include <pthread.h>

enum { MAX_DEPTH = 64, MAX_FUNCTIONS = 256 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct CUctx_st contexts[SIM_MAX_DEVICES];
static bool is_initialised, is_inherited;
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

CUcontext sim_context_of(CUdevice device) {
  return device >= 0 && device < sim_get_settings()->devices ? &contexts[device] : NULL;
}

/* ---- Counting calls ---- */

static struct tally {
  const char *function; /* its __func__ */
  long calls;
} tallies[MAX_FUNCTIONS];

static void count_call(const char *function) {
  struct tally *found = tallies;
  while (found->function && found->function != function) found++;
  if (found == tallies + MAX_FUNCTIONS - 1) sim_die("there are too many functions to count");
  *found = (struct tally){function, found->calls + 1};
}

long sim_calls_of(const char *function) {
  long calls = 0;
  pthread_mutex_lock(&lock);
  for (const struct tally *each = tallies; each->function; each++)
    if (sim_is_named(function, each->function)) calls += each->calls;
  pthread_mutex_unlock(&lock);
  return calls;
}

/* ---- Entering ---- */

static CUresult find_refusal(sim_call call, sim_needs needs) {
  if (needs == SIM_NEEDS_NOTHING) return CUDA_SUCCESS;
  if (is_inherited) return REFUSE(NOT_INITIALIZED, "this process was forked after cuInit");
  if (!is_initialised) return REFUSE(NOT_INITIALIZED, "cuInit has not been called");
  if (needs == SIM_NEEDS_INIT) return CUDA_SUCCESS;
  if (!call.context) return REFUSE(INVALID_CONTEXT, "this thread has no current context");
  if (call.context->references == 0) return REFUSE(CONTEXT_IS_DESTROYED, "the current context was released");
  return call.context->sticky;
}

sim_call sim_enter(const char *function, sim_needs needs) {
  static bool has_entered;
  pthread_mutex_lock(&lock);
  if (!has_entered) {
    has_entered = true;
    sim_get_settings();
    sim_watch_exit();
  }
  sim_call call = {function, sim_next_call_fault(function), CUDA_SUCCESS,
                   depth > 0 ? stack[depth - 1] : NULL};
  count_call(function);
  if (!call.injected) call.refusal = find_refusal(call, needs);
  if (!call.injected && !call.refusal) call.refusal = sim_admit_during_captures(call);
  return call;
}

void sim_leave(const sim_call *call) {
  (void)call;
  pthread_mutex_unlock(&lock);
}

CUresult sim_turn_away(const sim_call *call) {
  CUresult injected = (CUresult)call->injected;
  if (call->context && !call->context->sticky && sim_is_sticky(injected)) call->context->sticky = injected;
  return injected ? injected : call->refusal;
}

/* The lock names its owner by a thread that the child does not have. */
static void note_fork(void) {
  lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  is_inherited = true;
}

CUresult cuInit(unsigned flags) {
  DRIVER_CALL(is_inherited ? SIM_NEEDS_INIT : SIM_NEEDS_NOTHING);
  if (flags != 0) return REFUSE(INVALID_VALUE, "the flags must be 0");
  if (sim_get_settings()->devices == 0) return CUDA_ERROR_NO_DEVICE;
  if (is_initialised) return CUDA_SUCCESS;
  is_initialised = true;
  sim_watch_exit();
  sim_arena_open();
  pthread_atfork(NULL, NULL, note_fork);
  return CUDA_SUCCESS;
}

/* ---- Primary contexts ---- */

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
  DRIVER_CALL(SIM_NEEDS_INIT);
  CUcontext context = sim_context_of(dev);
  if (!context) return REFUSE(INVALID_DEVICE, "there is no device %d", dev);
  if (context->sticky) return context->sticky;
  context->references++;
  *pctx = context;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  DRIVER_CALL(SIM_NEEDS_INIT);
  CUcontext context = sim_context_of(dev);
  if (!context) return REFUSE(INVALID_DEVICE, "there is no device %d", dev);
  if (context->references == 0)
    return REFUSE(INVALID_CONTEXT, "the context of device %d is not retained", dev);
  if (--context->references > 0) return CUDA_SUCCESS;
  sim_synchronize(context);
  sim_report_leaks(context, call.function);
  sim_free_all(context);
  return CUDA_SUCCESS;
}

/* ---- The current context ---- */

static bool is_retained(CUcontext context) {
  for (int device = 0; device < SIM_MAX_DEVICES; device++)
    if (context == &contexts[device]) return context->references > 0;
  return false;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  DRIVER_CALL(SIM_NEEDS_INIT);
  if (!is_retained(ctx)) return REFUSE(INVALID_CONTEXT, "the context is not retained");
  if (depth == MAX_DEPTH) sim_die("%d contexts have been pushed and not popped", MAX_DEPTH);
  stack[depth++] = ctx;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
  DRIVER_CALL(SIM_NEEDS_INIT);
  if (!call.context) return REFUSE(INVALID_CONTEXT, "this thread has no current context");
  depth--;
  if (pctx) *pctx = call.context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  DRIVER_CALL(SIM_NEEDS_INIT);
  if (ctx && !is_retained(ctx)) return REFUSE(INVALID_CONTEXT, "the context is not retained");
  if (depth > 0) depth--;
  if (ctx) stack[depth++] = ctx;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
  DRIVER_CALL(SIM_NEEDS_INIT);
  *pctx = call.context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  return sim_synchronize(call.context);
}
