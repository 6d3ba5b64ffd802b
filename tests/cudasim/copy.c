/* Copies and fills. An asynchronous one uses host memory only when it runs, pageable or not. */
#include "arena.h"

#include <stdlib.h>
#include <string.h>

typedef struct side {
  uintptr_t address;
  bool is_host;
} side;

typedef struct transfer {
  const char *function;
  side target, source;
  size_t bytes;
  unsigned char data[]; /* the source, if it has no address */
} transfer;

static side on_host(const void *pointer) { return (side){(uintptr_t)pointer, true}; }
static side on_device(CUdeviceptr address) { return (side){address, false}; }
static bool is_pageable(side side) { return side.is_host && !sim_arena_find(side.address); }

/* A copy may cross devices. */
static CUcontext owner_of(side side, CUcontext otherwise) {
  const sim_allocation *allocation = sim_arena_find(side.address);
  return allocation && !allocation->is_pinned ? allocation->context : otherwise;
}

static bool check_side(const sim_call *call, const char *what, side side, size_t bytes) {
  if (side.is_host && (!side.address || sim_is_device_address(side.address))) {
    sim_report(call->function, "%s is not host memory", what);
    return false;
  }
  return is_pageable(side) ||
         sim_check_range(owner_of(side, call->context), call->function, what, side.address, bytes);
}

static void *reach_side(CUcontext context, const transfer *copy, const char *what, side side) {
  if (is_pageable(side)) return (void *)side.address;
  CUcontext owner = owner_of(side, context);
  void *bytes = sim_reach(owner, copy->function, what, side.address, copy->bytes);
  if (!bytes) context->sticky = owner->sticky;
  return bytes;
}

static void run_copy(CUcontext context, void *arguments) {
  const transfer *copy = arguments;
  const void *source =
      copy->source.address ? reach_side(context, copy, "the source", copy->source) : copy->data;
  void *target = source ? reach_side(context, copy, "the target", copy->target) : NULL;
  if (target) memmove(target, source, copy->bytes);
}

static CUresult queue_copy(const sim_call *call, side target, side source, size_t bytes, CUstream stream,
                           bool reads_now) {
  if (bytes == 0) return CUDA_SUCCESS;
  if (!check_side(call, "the target", target, bytes) || !check_side(call, "the source", source, bytes))
    return CUDA_ERROR_INVALID_VALUE;
  if (target.address - source.address < bytes || source.address - target.address < bytes)
    sim_report_fatal(call->function, "the source and the target overlap");
  size_t size = sizeof(transfer) + (reads_now ? bytes : 0);
  transfer *copy = sim_new(size);
  *copy = (transfer){call->function, target, reads_now ? on_host(NULL) : source, bytes};
  if (reads_now) memcpy(copy->data, (const void *)source.address, bytes);
  bool queued = sim_enqueue(call->context, call->function, stream, run_copy, copy, size);
  free(copy);
  if (queued && !is_pageable(source))
    sim_note_use(call->context, call->function, stream, "the source", source.address, bytes, false);
  if (queued && !is_pageable(target))
    sim_note_use(call->context, call->function, stream, "the target", target.address, bytes, true);
  return queued ? CUDA_SUCCESS : sim_queue_refusal;
}

static CUresult copy_and_wait(const sim_call *call, side target, side source, size_t bytes) {
  CUresult status = queue_copy(call, target, source, bytes, NULL, false);
  if (status != CUDA_SUCCESS) return status;
  sim_wait_for(sim_mark_end(call->context, NULL));
  return call->context->sticky;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  return queue_copy(&call, on_device(dstDevice), on_host(srcHost), ByteCount, hStream, false);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  return queue_copy(&call, on_host(dstHost), on_device(srcDevice), ByteCount, hStream, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  return queue_copy(&call, on_device(dstDevice), on_device(srcDevice), ByteCount, hStream, false);
}

/* From pageable memory, it returns before the data lands. */
CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  side target = on_device(dstDevice), source = on_host(srcHost);
  return is_pageable(source) ? queue_copy(&call, target, source, ByteCount, NULL, true)
                             : copy_and_wait(&call, target, source, ByteCount);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  return copy_and_wait(&call, on_host(dstHost), on_device(srcDevice), ByteCount);
}

typedef struct fill {
  CUdeviceptr target;
  size_t bytes;
  unsigned char value;
} fill;

static void run_fill(CUcontext context, void *arguments) {
  const fill *job = arguments;
  void *target = sim_reach(context, "cuMemsetD8Async", "the target", job->target, job->bytes);
  if (target) memset(target, job->value, job->bytes);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (N == 0) return CUDA_SUCCESS;
  if (!sim_check_range(call.context, call.function, "the target", dstDevice, N))
    return CUDA_ERROR_INVALID_VALUE;
  fill job = {dstDevice, N, uc};
  bool queued = sim_enqueue(call.context, call.function, hStream, run_fill, &job, sizeof job);
  if (queued) sim_note_use(call.context, call.function, hStream, "the target", dstDevice, N, true);
  return queued ? CUDA_SUCCESS : sim_queue_refusal;
}
