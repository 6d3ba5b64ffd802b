/* Allocating and freeing: plain, pinned and from pools. No free waits for queued work, as hardware's may. */
#include "arena.h"

static const char device_kind[] = "device allocation", pinned_kind[] = "pinned allocation";

/* Never freed, so that a destroyed handle is recognised. */
struct CUmemPoolHandle_st {
  CUcontext context;
  bool is_destroyed;
  uint64_t release_threshold;
  size_t reserved; /* counts against the GPU's limit */
  size_t used;
  size_t freeing; /* can be allocated again, but not given back until the frees have run */
};

#define POOL_CALL(needs, pool) \
  DRIVER_CALL(needs);          \
  if (!(pool) || (pool)->is_destroyed) return REFUSE(INVALID_VALUE, "the pool is NULL or was destroyed")

static size_t free_bytes(CUcontext context) { return sim_get_settings()->memory_bytes - context->used_bytes; }

static void trim(CUmemoryPool pool, uint64_t kept) {
  if (kept < pool->used + pool->freeing) kept = pool->used + pool->freeing;
  if (kept >= pool->reserved) return;
  pool->context->used_bytes -= pool->reserved - kept;
  pool->reserved = kept;
}

/* ---- The two halves of freeing: the host's call, and the stream's turn ---- */

static void release(sim_allocation *allocation) {
  allocation->is_released = true;
  if (!allocation->pool) return;
  allocation->pool->used -= allocation->bytes;
  allocation->pool->freeing += allocation->bytes;
}

static void finish_freeing(sim_allocation *allocation) {
  sim_arena_free(allocation);
  if (allocation->pool) {
    allocation->pool->freeing -= allocation->bytes;
    trim(allocation->pool, allocation->pool->release_threshold);
  } else if (!allocation->is_pinned) {
    allocation->context->used_bytes -= allocation->bytes;
  }
}

/* The allocation that starts at the address, now released; or NULL, reported. */
static sim_allocation *release_at(const char *function, uintptr_t address, bool is_pinned) {
  sim_allocation *allocation = sim_arena_find(address);
  const char *kind = is_pinned ? pinned_kind : device_kind;
  if (!allocation || allocation->is_pinned != is_pinned || sim_address_of(allocation) != address) {
    sim_report(function, "the address is not the start of a %s", kind);
    return NULL;
  }
  if (allocation->is_released) {
    sim_report(function, "the %s was already freed", kind);
    return NULL;
  }
  release(allocation);
  sim_count(allocation->context, kind, -1);
  return allocation;
}

static CUresult free_now(const char *function, uintptr_t address, bool is_pinned) {
  if (!address) return CUDA_SUCCESS;
  sim_allocation *allocation = release_at(function, address, is_pinned);
  if (!allocation) return CUDA_ERROR_INVALID_VALUE;
  finish_freeing(allocation);
  return CUDA_SUCCESS;
}

void sim_free_all(CUcontext context) {
  for (sim_allocation *each = sim_arena_next(NULL); each; each = sim_arena_next(each)) {
    if (each->context != context) continue;
    if (!each->is_released) release(each);
    finish_freeing(each);
  }
}

/* ---- Plain and pinned memory ---- */

CUdeviceptr sim_allocate(CUcontext context, size_t bytes) {
  sim_allocation *allocation = bytes <= free_bytes(context) ? sim_arena_reserve(context, bytes, false) : NULL;
  if (!allocation) return 0;
  context->used_bytes += bytes;
  sim_arena_commit(allocation);
  sim_count(context, device_kind, 1);
  return sim_address_of(allocation);
}

void sim_free(CUdeviceptr address) { free_now(__func__, address, false); }

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (bytesize == 0) return REFUSE(INVALID_VALUE, "the size is 0");
  *dptr = sim_allocate(call.context, bytesize);
  return *dptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr dptr) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  return free_now(call.function, dptr, false);
}

CUresult cuMemAllocHost(void **pp, size_t bytesize) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  if (bytesize == 0) return REFUSE(INVALID_VALUE, "the size is 0");
  sim_allocation *allocation = sim_arena_reserve(call.context, bytesize, true);
  if (!allocation) return CUDA_ERROR_OUT_OF_MEMORY;
  sim_arena_commit(allocation);
  sim_count(call.context, pinned_kind, 1);
  *pp = (void *)allocation->data;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  return free_now(call.function, (uintptr_t)p, true);
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  *free = free_bytes(call.context);
  *total = sim_get_settings()->memory_bytes;
  return CUDA_SUCCESS;
}

/* ---- Pools ---- */

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps) {
  DRIVER_CALL(SIM_NEEDS_INIT);
  CUcontext context = sim_context_of(poolProps->location.id);
  if (poolProps->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
      poolProps->location.type != CU_MEM_LOCATION_TYPE_DEVICE || !context)
    return REFUSE(INVALID_VALUE, "a pool must be of the pinned type, and on a device that exists");
  *pool = sim_new(sizeof **pool);
  (*pool)->context = context;
  sim_count(NULL, "memory pool", 1);
  return CUDA_SUCCESS;
}

/* Its allocations stay valid until they are freed. */
CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  POOL_CALL(SIM_NEEDS_INIT, pool);
  pool->is_destroyed = true;
  pool->release_threshold = 0;
  trim(pool, 0);
  sim_count(NULL, "memory pool", -1);
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value) {
  POOL_CALL(SIM_NEEDS_INIT, pool);
  if (attr != CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
    return REFUSE(INVALID_VALUE, "attribute %d is not simulated", (int)attr);
  pool->release_threshold = *(const cuuint64_t *)value;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep) {
  POOL_CALL(SIM_NEEDS_INIT, pool);
  trim(pool, minBytesToKeep);
  return CUDA_SUCCESS;
}

static void commit_in_turn(CUcontext context, void *allocation) {
  (void)context;
  sim_arena_commit(*(sim_allocation **)allocation);
}

static void free_in_turn(CUcontext context, void *argument) {
  sim_allocation *allocation = *(sim_allocation **)argument;
  if (allocation->life == SIM_PROMISED)
    sim_report_sticky(context, CUDA_ERROR_ILLEGAL_ADDRESS, "cuMemFreeAsync",
                      "it frees memory that another stream has yet to allocate");
  if (allocation->life != SIM_FREED) finish_freeing(allocation);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream) {
  POOL_CALL(SIM_NEEDS_CONTEXT, pool);
  if (bytesize == 0) return REFUSE(INVALID_VALUE, "the size is 0");
  CUresult status = sim_forbid_capture(call, hStream);
  if (status) return status;
  size_t spare = pool->reserved - pool->used, growth = bytesize > spare ? bytesize - spare : 0;
  sim_allocation *allocation =
      growth <= free_bytes(pool->context) ? sim_arena_reserve(pool->context, bytesize, false) : NULL;
  if (!allocation) return CUDA_ERROR_OUT_OF_MEMORY;
  allocation->pool = pool;
  pool->used += bytesize;
  pool->reserved += growth;
  pool->context->used_bytes += growth;
  sim_count(pool->context, device_kind, 1);
  sim_enqueue(call.context, call.function, hStream, commit_in_turn, &allocation, sizeof allocation);
  *dptr = sim_address_of(allocation);
  sim_note_use(call.context, call.function, hStream, "the allocation", *dptr, bytesize, true);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  CUresult status = sim_forbid_capture(call, hStream);
  if (status) return status;
  sim_allocation *allocation = release_at(call.function, dptr, false);
  if (!allocation) return CUDA_ERROR_INVALID_VALUE;
  sim_enqueue(call.context, call.function, hStream, free_in_turn, &allocation, sizeof allocation);
  sim_note_use(call.context, call.function, hStream, "the free", dptr, allocation->bytes, true);
  return CUDA_SUCCESS;
}
