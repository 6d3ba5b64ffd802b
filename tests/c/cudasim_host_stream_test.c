/* A context on the host's stream. The simulator runs a stream's work only when something waits for it, and
 * reports memory that two streams use with nothing to order them. */
#include "cudasim_harness.h"
#include "host/dlpack_abi.h"
#include "moonfuse.h"

static mf_error error;
static const float before[] = {1, 2, 3, 4};

/* Doubles the host's memory, eagerly and then by a compiled function, between two copies of the host's own.
 */
static void works_in_the_order_of(CUstream stream) {
  float *pinned = NULL;
  void *memory = allocate(sizeof before);
  CHECK(!cuMemAllocHost((void **)&pinned, 2 * sizeof before));
  memcpy(pinned, before, sizeof before);
  mf_context *context = mf_context_create_on_stream(NULL, stream, &error);
  CHECK(mf_context_cuda_stream(context) == (stream ? stream : CU_STREAM_LEGACY));
  struct DLManagedTensor managed = {
      .tensor = {memory, MF_DL_CUDA, 0, 1, MF_DL_FLOAT, 32, 1, (int64_t[]){4}, NULL, 0}};
  mf_tensor *x = mf_from_dlpack_legacy(context, &managed, false, &error),
            *two = mf_number(context, 2, &error);
  mf_function *function = mf_trace_begin(context, &error);
  CHECK(mf_update(MF_MUL, x, two, &error) && mf_trace_end(function, NULL, 0, &error));

  CHECK(!cuMemcpyHtoDAsync(address_of(memory), pinned, sizeof before, stream));
  CHECK(mf_update(MF_MUL, x, two, &error));
  CHECK(mf_function_call(function, &(mf_call_arguments){NULL, 0, NULL, 0}, NULL, 0, &error) == MF_CALLED);
  CHECK(!cuMemcpyDtoHAsync(pinned + 4, address_of(memory), sizeof before, stream) &&
        !cuStreamSynchronize(stream));
  CHECK(pinned[4] == 4 && pinned[7] == 16);
  CHECK_INTEGER(mf_context_stats(context)->graph_launches, 1);

  mf_function_release(function);
  mf_tensor_release(x);
  mf_tensor_release(two);
  mf_context_release(context);
  CHECK_INTEGER(cuStreamSynchronize(stream), CUDA_SUCCESS);
  CHECK(!cuMemFreeHost(pinned));
}

static void uses_the_hosts_stream_and_leaves_it(void) { works_in_the_order_of(gpu.stream); }
static void uses_the_legacy_stream(void) { works_in_the_order_of(NULL); }

static void refuses_a_stream_of_another_device_or_of_one_thread(void) {
  CHECK(!mf_context_create_on_stream("cuda:1", gpu.stream, &error) && error.code == MF_INVALID_ARGUMENT);
  CHECK_REPORTED("another context");
  CHECK(!mf_context_create_on_stream(NULL, CU_STREAM_PER_THREAD, &error) &&
        error.code == MF_INVALID_ARGUMENT);
  CHECK_STRING(error.op, "context_create_on_stream");
}

static void a_readback_does_not_wait(void) {
  mf_context *context = mf_context_create("cuda", &error);
  mf_tensor *x = mf_from_host(context, before, MF_F32, (int64_t[]){4}, 1, &error);
  mf_readback *readback = mf_readback_create(context, &error);
  bool ready = true;
  CHECK(mf_read_async(x, readback, NULL, &error) &&
        mf_copy_from(x, (float[4]){0}, sizeof before, NULL, &error));
  CHECK(mf_readback_ready(readback, &ready, &error) && !ready);
  CHECK(mf_readback_wait(readback, &error) && mf_readback_ready(readback, &ready, &error) && ready);
  CHECK(((const float *)mf_readback_data(readback))[3] == 4);
  CHECK(mf_read_async(x, readback, NULL, &error));
  mf_readback_release(readback);
  mf_tensor_release(x);
  mf_context_release(context);
}

static void an_export_outlives_the_last_use_of_its_device(void) {
  mf_context *context = mf_context_create("cuda:1", &error);
  CHECK(!cuDevicePrimaryCtxRelease(1));
  mf_tensor *x = mf_from_host(context, before, MF_F32, (int64_t[]){4}, 1, &error);
  struct DLManagedTensorVersioned *managed = mf_to_dlpack(x, &error);
  mf_tensor_release(x);
  mf_context_release(context);
  float read[4] = {0};
  CHECK(managed->tensor.device_id == 1 && !cuDevicePrimaryCtxRetain(&gpu.contexts[1], 1));
  CHECK(!cuCtxPushCurrent(gpu.contexts[1]) &&
        !cuMemcpyDtoH(read, address_of(managed->tensor.data), sizeof read));
  CHECK(!cuCtxPopCurrent(&gpu.contexts[1]) && read[3] == 4);
  managed->deleter(managed);
}

/* As a finalizer or a deleter may, at any moment. Each object has work behind it that nothing has waited for.
 */
static void releasing_leaves_the_hosts_capture_whole(void) {
  mf_context *context = mf_context_create("cuda", &error), *closed = mf_context_create("cuda", &error);
  mf_tensor *x = mf_from_host(context, before, MF_F32, (int64_t[]){4}, 1, &error), *doubled = NULL;
  mf_tensor *shared = mf_from_host(closed, before, MF_F32, (int64_t[]){4}, 1, &error);
  struct DLManagedTensorVersioned *exported = mf_to_dlpack(shared, &error);
  mf_context_close(closed);
  mf_stream *stream = mf_stream_create(context, &error);
  mf_buffer *buffer = mf_buffer_create(context, 4, MF_F32, false, &error);
  mf_buffer *pinned = mf_buffer_create(context, 4, MF_F32, true, &error);
  mf_readback *readback = mf_readback_create(context, &error);
  mf_fft_plan *plan = mf_fft_plan_create(context, &(mf_fft_description){MF_FFT, MF_F32, 1, {4}, 1}, &error);
  mf_function *function = mf_trace_begin(context, &error);
  mf_tensor *traced = mf_binary(MF_ADD, x, x, &error);
  CHECK(mf_trace_end(function, (const mf_tensor *[]){traced}, 1, &error));
  mf_profile *profile = mf_profile_start(context, &error);
  CHECK(mf_function_call(function, &(mf_call_arguments){NULL, 0, NULL, 0}, &doubled, 1, &error) == MF_CALLED);
  CHECK(plan && mf_buffer_write_buffer(pinned, buffer, stream, &error) &&
        mf_read_async(x, readback, NULL, &error));
  mf_event *event = mf_stream_record(stream, &error);

  CUgraph graph = NULL;
  CHECK(!cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  exported->deleter(exported);
  mf_profile_release(profile);
  mf_function_release(function);
  mf_fft_plan_release(plan);
  mf_readback_release(readback);
  mf_event_release(event);
  mf_buffer_release(pinned);
  mf_buffer_release(buffer);
  mf_stream_release(stream);
  CHECK(mf_reclaim(context, &error));
  mf_tensor *tensors[] = {x, doubled, traced, shared};
  for (size_t i = 0; i < sizeof tensors / sizeof *tensors; i++) mf_tensor_release(tensors[i]);
  mf_context_release(context);
  mf_context_release(closed);
  CHECK(!cuStreamEndCapture(gpu.stream, &graph) && !cuGraphDestroy(graph));

  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  CHECK(!cuThreadExchangeStreamCaptureMode(&mode) && mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

int main(void) {
  RUN_ALONE(uses_the_hosts_stream_and_leaves_it);
  RUN_ALONE(uses_the_legacy_stream);
  RUN_ALONE(refuses_a_stream_of_another_device_or_of_one_thread);
  RUN_ALONE(a_readback_does_not_wait);
  RUN_ALONE(an_export_outlives_the_last_use_of_its_device);
  RUN_ALONE(releasing_leaves_the_hosts_capture_whole);
  return check_finish();
}
