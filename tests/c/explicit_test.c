/* What only C can ask of buffers, streams and plans: host memory, positions from 0, and missing objects. */
#include "check.h"
#include "core/context.h"

static mf_context *context;
static mf_error error;

static void moves_host_memory(void) {
  mf_buffer *buffer = mf_buffer_create(context, 3, MF_I16, false, &error);
  mf_stream *stream = mf_stream_create(context, &error);
  int16_t data[] = {-1, 2, 3};
  CHECK(mf_buffer_write(buffer, data, 3, stream, &error));
  data[0] = 0;
  CHECK(mf_copy_range(buffer, 2, buffer, 0, 1, stream, &error));
  CHECK(mf_buffer_read(buffer, data, sizeof data, MF_DEFAULT_DTYPE, &error));
  CHECK(data[0] == -1 && data[1] == 2 && data[2] == -1);
  CHECK_FAILS(mf_buffer_write(buffer, data, 2, NULL, &error), MF_LENGTH_MISMATCH);
  CHECK_FAILS(mf_buffer_write(buffer, NULL, 3, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_buffer_read(buffer, data, sizeof data, MF_I64, &error), MF_BUFFER_TOO_SMALL);
  CHECK_FAILS(mf_copy_range(buffer, 3, buffer, 0, 1, NULL, &error), MF_INVALID_RANGE);
  CHECK_STRING(error.op, "copy_range");
  mf_stream_release(stream);
  mf_buffer_release(buffer);
}

static void stores_bools_as_0_or_1(void) {
  mf_buffer *buffer = mf_buffer_create(context, 2, MF_BOOL, true, &error);
  if (CHECK(mf_buffer_write(buffer, (uint8_t[]){0, 7}, 2, NULL, &error)))
    CHECK(memcmp(mf_buffer_data(buffer), (uint8_t[]){0, 1}, 2) == 0);
  mf_buffer_release(buffer);
}

static void refuses_missing_objects(void) {
  bool ready;
  CHECK_FAILS(mf_buffer_create(NULL, 1, MF_F32, false, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_buffer_tensor(NULL, NULL, 0, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_stream_record(NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_event_ready(NULL, &ready, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_matmul_plan_create(context, NULL, &error), MF_INVALID_ARGUMENT);
  mf_fft_description description = {.kind = MF_FFT, .dtype = MF_F32, .ndim = 1, .shape = {2}, .batch = 1};
  mf_fft_plan *plan = mf_fft_plan_create(context, &description, &error);
  CHECK(plan != NULL);
  CHECK_FAILS(mf_fft_plan_run(plan, NULL, NULL, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK(!mf_fft_plan_run(NULL, NULL, NULL, NULL, NULL));
  mf_fft_plan_release(plan);
}

static void refuses_to_be_traced(void) {
  mf_buffer *buffer = mf_buffer_create(context, 1, MF_F32, false, &error);
  context->trace = (struct mf_trace *)&error; /* only its presence is read */
  CHECK_FAILS(mf_buffer_write(buffer, (float[]){1}, 1, NULL, &error), MF_UNSUPPORTED);
  CHECK_FAILS(mf_buffer_create(context, 1, MF_F32, false, &error), MF_UNSUPPORTED);
  context->trace = NULL;
  mf_buffer_release(buffer);
}

static void objects_keep_their_context(void) {
  mf_buffer *buffer = mf_buffer_create(context, 1, MF_F64, false, &error);
  mf_stream *stream = mf_stream_create(context, &error);
  mf_event *event = mf_stream_record(stream, &error);
  mf_context_release(context);
  double value = 5;
  CHECK(mf_buffer_write(buffer, &value, 1, stream, &error));
  mf_stream_release(stream);
  mf_buffer_release(buffer);
  CHECK(mf_event_wait(event, &error));
  mf_event_release(event);
}

int main(void) {
  context = mf_context_create(NULL, &error);
  RUN(moves_host_memory);
  RUN(stores_bools_as_0_or_1);
  RUN(refuses_missing_objects);
  RUN(refuses_to_be_traced);
  RUN(objects_keep_their_context);
  return check_finish();
}
