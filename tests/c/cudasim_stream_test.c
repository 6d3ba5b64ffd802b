/* The simulator's memory and streams forgive nothing that hardware might not. */
#include "cudasim_harness.h"

enum { MEMORY = 1 << 20 };

#define CHECK_INVALID(call, words) CHECK_REFUSED(call, CUDA_ERROR_INVALID_VALUE, words)

static CUstream new_stream(unsigned flags) {
  CUstream stream = NULL;
  CHECK(!cuStreamCreate(&stream, flags));
  return stream;
}

static CUmemoryPool new_pool(void) {
  CUmemoryPool pool = NULL;
  CHECK(!cuMemPoolCreate(&pool, &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                  .location.type = CU_MEM_LOCATION_TYPE_DEVICE}));
  return pool;
}

static size_t free_bytes(void) {
  size_t left = 0, total;
  CHECK(!cuMemGetInfo(&left, &total) && total == MEMORY);
  return left;
}

static int first_byte(CUdeviceptr address, CUstream stream) {
  unsigned char byte = 0;
  CHECK(!cuMemcpyDtoHAsync(&byte, address, 1, stream) && !cuStreamSynchronize(stream));
  return byte;
}

/* ---- Memory ---- */

static void fresh_memory_is_poisoned(void) { CHECK_HOLDS(allocate(8), NAN, NAN); }

static void memory_runs_out(void) {
  CUdeviceptr more;
  void *most = allocate(MEMORY - 4);
  CHECK_INTEGER(cuMemAlloc(&more, 5), CUDA_ERROR_OUT_OF_MEMORY);
  CHECK_INVALID(cuMemAlloc(&more, 0), "the size is 0");
  allocate_on_other_gpu(MEMORY);
  free_early(most);
  CHECK_INTEGER(free_bytes(), MEMORY);
}

static void bad_frees_are_refused(void) {
  void *x = allocate(8);
  CHECK_INVALID(cuMemFree(address_of(x) + 4), "not the start");
  CHECK_INVALID(cuMemFreeHost(x), "not the start of a pinned");
  free_early(x);
  CHECK_INVALID(cuMemFree(address_of(x)), "already freed");
  CHECK_INVALID(cuMemsetD8Async(address_of(x), 0, 1, gpu.stream), "was freed");
}

static void bad_copies_are_refused(void) {
  char host[16] = {0};
  void *x = allocate(8);
  CHECK_INVALID(cuMemcpyHtoDAsync(address_of(x), host, 9, gpu.stream), "the target, of 9 bytes, leaves");
  CHECK_INVALID(cuMemcpyDtoHAsync(host, address_of(x) + 4, 5, gpu.stream), "the source, of 5 bytes, leaves");
  CHECK_INVALID(cuMemcpyDtoHAsync(x, address_of(allocate(8)), 8, gpu.stream), "not host memory");
  CHECK_INVALID(cuMemcpyDtoDAsync(address_of(x), address_of(host), 8, gpu.stream), "in no allocation");
}

static void pinned_memory_must_outlive_its_copy(void) {
  void *pinned = NULL;
  CHECK(!cuMemAllocHost(&pinned, 4) && !cuMemcpyHtoDAsync(address_of(allocate(4)), pinned, 4, gpu.stream));
  CHECK(!cuMemFreeHost(pinned));
  CHECK_REFUSED(finish(), CUDA_ERROR_ILLEGAL_ADDRESS, "was freed");
}

static void a_pool_keeps_memory_until_waited_for_and_trimmed(void) {
  CUmemoryPool pool = new_pool();
  CUdeviceptr x = 0;
  CHECK(!cuMemAllocFromPoolAsync(&x, 1000, pool, gpu.stream) && !cuMemFreeAsync(x, gpu.stream) && !finish());
  CHECK_INTEGER(free_bytes(), MEMORY);
  CHECK(!cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX}));
  for (int i = 0; i < 2; i++)
    CHECK(!cuMemAllocFromPoolAsync(&x, MEMORY, pool, gpu.stream) && !cuMemFreeAsync(x, gpu.stream));
  CHECK(!cuMemPoolTrimTo(pool, 0) && free_bytes() == 0);
  CHECK(!finish() && free_bytes() == 0);
  CHECK(!cuMemPoolTrimTo(pool, 0) && free_bytes() == MEMORY);
  cuMemPoolDestroy(pool);
}

static void allocation_is_ordered_on_one_stream(void) {
  CUmemoryPool pool = new_pool();
  CUdeviceptr x = 0;
  CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
  CHECK(!cuMemAllocFromPoolAsync(&x, 4, pool, gpu.stream) && !cuMemsetD8Async(x, 0, 4, other));
  CHECK_REFUSED(cuStreamSynchronize(other), CUDA_ERROR_ILLEGAL_ADDRESS, "yet to allocate");
  cuMemPoolDestroy(pool);
}

static void freeing_is_ordered_on_one_stream(void) {
  CUmemoryPool pool = new_pool();
  CUdeviceptr x = 0;
  CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
  CHECK(!cuMemAllocFromPoolAsync(&x, 4, pool, gpu.stream) && !finish() && !cuMemsetD8Async(x, 0, 4, other));
  CHECK(!cuMemFreeAsync(x, gpu.stream) && !finish());
  CHECK_REFUSED(cuStreamSynchronize(other), CUDA_ERROR_ILLEGAL_ADDRESS, "was freed");
  cuMemPoolDestroy(pool);
}

/* ---- Streams ---- */

static void copies_use_host_memory_late(void) {
  CUdeviceptr x = address_of(allocate(4));
  int sent = 1, received = 0;
  CHECK(!cuMemcpyHtoDAsync(x, &sent, 4, gpu.stream) && !cuMemcpyDtoHAsync(&received, x, 4, gpu.stream));
  sent = 2;
  CHECK_INTEGER(received, 0);
  CHECK_INTEGER(cuStreamQuery(gpu.stream), CUDA_ERROR_NOT_READY);
  CHECK_INTEGER(cuStreamQuery(gpu.stream), CUDA_SUCCESS);
  CHECK_INTEGER(received, 2);
}

static void only_blocking_streams_wait_for_a_plain_copy(void) {
  CUdeviceptr x = address_of(allocate(1));
  CUstream blocking = new_stream(CU_STREAM_DEFAULT);
  unsigned char byte = 7;
  CHECK(!cuMemcpyHtoD(x, &byte, 1));
  byte = 8;
  CHECK_INTEGER(first_byte(x, gpu.stream), 0xff);
  CHECK_INTEGER(first_byte(x, blocking), 7);
  CHECK(!cuMemsetD8Async(x, 9, 1, blocking) && !cuMemcpyDtoH(&byte, x, 1) && byte == 9);
  cuStreamDestroy(blocking);
}

static void an_event_orders_just_what_precedes_it(void) {
  CUdeviceptr x = address_of(allocate(1));
  CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent first = NULL, second = NULL;
  float milliseconds = -1;
  CHECK(!cuEventCreate(&first, 0) && !cuEventCreate(&second, 0));
  CHECK(!cuMemsetD8Async(x, 1, 1, gpu.stream) && !cuEventRecord(first, gpu.stream));
  CHECK(!cuMemsetD8Async(x, 2, 1, gpu.stream) && !cuEventRecord(second, gpu.stream));
  CHECK_INTEGER(first_byte(x, other), 0xff);
  CHECK(!cuStreamWaitEvent(other, first, 0));
  CHECK_INTEGER(first_byte(x, other), 1);
  CHECK_INTEGER(cuEventQuery(first), CUDA_SUCCESS);
  CHECK_INTEGER(cuEventElapsedTime(&milliseconds, first, second), CUDA_ERROR_NOT_READY);
  CHECK(!cuEventSynchronize(second) && !cuEventElapsedTime(&milliseconds, first, second) &&
        milliseconds >= 0);
  CHECK_INTEGER(first_byte(x, other), 2);
  CHECK(!cuEventDestroy(first) && !cuEventDestroy(second) && !cuStreamDestroy(other));
  CHECK_REFUSED(cuEventQuery(first), CUDA_ERROR_INVALID_HANDLE, "destroyed");
}

static void a_stream_must_be_live_and_the_contexts(void) {
  CUstream gone = new_stream(CU_STREAM_NON_BLOCKING);
  cuStreamDestroy(gone);
  CHECK_REFUSED(cuStreamSynchronize(gone), CUDA_ERROR_INVALID_HANDLE, "was destroyed");
  cuCtxSetCurrent(gpu.contexts[1]);
  CHECK_REFUSED(finish(), CUDA_ERROR_INVALID_HANDLE, "another context");
  cuCtxSetCurrent(gpu.contexts[0]);
}

/* ---- Injected faults ---- */

static void chosen_calls_fail_once(void) {
  CUdeviceptr x;
  allocate(4);
  CHECK_INTEGER(cuMemAlloc(&x, 4), CUDA_ERROR_OUT_OF_MEMORY);
  allocate(4);
  CHECK_INTEGER(finish(), CUDA_ERROR_UNKNOWN);
  CHECK_INTEGER(finish(), CUDA_SUCCESS);
}

/* Five calls have set the case up. */
static void seventh_call_is_sticky(void) {
  CHECK_INTEGER(finish(), CUDA_SUCCESS);
  CHECK_INTEGER(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
  CHECK_INTEGER(finish(), CUDA_ERROR_LAUNCH_FAILED);
}

int main(void) {
  setenv("CUDASIM_MEMORY", "1048576", 1);
  RUN_ALONE(fresh_memory_is_poisoned);
  RUN_ALONE(memory_runs_out);
  RUN_ALONE(bad_frees_are_refused);
  RUN_ALONE(bad_copies_are_refused);
  RUN_ALONE(pinned_memory_must_outlive_its_copy);
  RUN_ALONE(a_pool_keeps_memory_until_waited_for_and_trimmed);
  RUN_ALONE(allocation_is_ordered_on_one_stream);
  RUN_ALONE(freeing_is_ordered_on_one_stream);
  RUN_ALONE(copies_use_host_memory_late);
  RUN_ALONE(only_blocking_streams_wait_for_a_plain_copy);
  RUN_ALONE(an_event_orders_just_what_precedes_it);
  RUN_ALONE(a_stream_must_be_live_and_the_contexts);
  RUN_FAILING(chosen_calls_fail_once, "cuMemAlloc:2:2,cuStreamSynchronize:1:999");
  RUN_FAILING(seventh_call_is_sticky, "*:7:719");
  return check_finish();
}
