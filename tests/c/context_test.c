/* Closing a context under its tensors, and profiles, through the public API on the default device. */
#include "check.h"
#include "core/attachment.h"

static const float values[] = {1, 2, 3, 4};
static const int64_t shape[] = {2, 2};

static mf_tensor *stored(mf_context *context) {
  return mf_from_host(context, values, MF_F32, shape, 2, NULL);
}

/* Whether the call failed for a closed context. It clears the error for the next. */
static bool refused(bool succeeded, mf_error *error, const char *op) {
  bool as_expected = !succeeded && error->code == MF_USE_AFTER_FREE && strcmp(error->op, op) == 0;
  error->code = MF_OK;
  return as_expected;
}

static void closing_takes_all_memory_and_refuses_every_use(void) {
  mf_error error = {0};
  mf_context *context = mf_context_create(NULL, NULL), *other = mf_context_create(NULL, NULL);
  mf_tensor *x = stored(context), *pending = mf_unary(MF_NEG, x, NULL), *outside = stored(other);
  mf_tensor *literal = mf_number(context, 1, NULL);
  mf_buffer *buffer = mf_buffer_create(context, 4, MF_F32, false, NULL);
  mf_tensor_release(stored(context));
  const mf_stats *stats = mf_context_stats(context);
  CHECK(stats->bytes_in_use > 0 && stats->bytes_cached > 0 && !mf_context_is_closed(context));

  mf_context_close(context);
  mf_context_close(context);
  CHECK(stats->bytes_in_use == 0 && stats->bytes_cached == 0 && mf_context_is_closed(context));
  float data[4];
  CHECK(refused(mf_read(x, data, sizeof data, MF_F32, &error), &error, "read"));
  CHECK(refused(mf_eval((const mf_tensor *[]){outside, pending}, 2, &error), &error, "eval"));
  CHECK(refused(mf_binary(MF_ADD, outside, x, &error), &error, "add"));
  CHECK(refused(mf_assign(outside, literal, &error), &error, "assign"));
  CHECK(refused(mf_convert(other, x, MF_DEFAULT_DTYPE, &error), &error, "convert"));
  CHECK(refused(mf_convert(context, outside, MF_DEFAULT_DTYPE, &error), &error, "convert"));
  CHECK(refused(mf_full(other, shape, 2, x, MF_F32, &error), &error, "full"));
  CHECK(refused(mf_save("/dev/null/x.npy", x, &error), &error, "save"));
  CHECK(refused(mf_sync(context, &error), &error, "sync"));
  CHECK(refused(mf_reclaim(context, &error), &error, "reclaim"));
  CHECK(refused(mf_profile_start(context, &error), &error, "profile_start"));
  CHECK(refused(mf_context_set_threads(context, 1, &error), &error, "context_set_threads"));
  CHECK(mf_read(outside, data, sizeof data, MF_F32, NULL) && data[3] == 4);

  mf_tensor_release(x);
  mf_buffer_release(buffer);
  CHECK_INTEGER(mf_context_references(context), 3);
  CHECK(stats->bytes_in_use == 0 && stats->bytes_cached == 0);
  mf_context_release(context);
  mf_tensor_release(literal);
  mf_tensor_release(pending);
  mf_context_release(other);
  mf_tensor_release(outside);
}

typedef struct object {
  int *clock, released_at;
  mf_attachment attachment;
} object;

static void note_release(mf_context *context, mf_attachment *attachment) {
  object *owner = MF_OWNER(attachment, object, attachment);
  CHECK(!mf_context_is_closed(context) && owner->released_at == 0);
  owner->released_at = ++*owner->clock;
}

static void attachments_are_released_once_and_newest_first(void) {
  mf_context *context = mf_context_create(NULL, NULL);
  int clock = 0;
  object objects[3] = {{.clock = &clock}, {.clock = &clock}, {.clock = &clock}};
  for (int i = 0; i < 3; i++) mf_attach(context, &objects[i].attachment, note_release);
  mf_detach(context, &objects[1].attachment);
  mf_context_close(context);
  for (int i = 0; i < 3; i++) mf_detach(context, &objects[i].attachment);
  CHECK(objects[1].released_at == 1 && objects[2].released_at == 2 && objects[0].released_at == 3);
  mf_context_release(context);
}

static void negate(const mf_tensor *x) {
  mf_tensor *y = mf_unary(MF_NEG, x, NULL);
  CHECK(mf_eval((const mf_tensor *[]){y}, 1, NULL));
  mf_tensor_release(y);
}

static void profiles_overlap_and_outlive_their_context(void) {
  mf_context *context = mf_context_create(NULL, NULL);
  mf_tensor *x = stored(context);
  mf_profile *first = mf_profile_start(context, NULL);
  negate(x);
  mf_profile *second = mf_profile_start(context, NULL);
  negate(x);
  CHECK(mf_profile_stop(first, NULL));
  negate(x);
  negate(x);
  mf_tensor_release(x);
  mf_context_close(context);
  mf_context_release(context);
  CHECK(mf_profile_stop(second, NULL));

  const mf_profile_row *early = mf_profile_row_at(first, 0), *late = mf_profile_row_at(second, 0);
  if (CHECK(early && late)) {
    CHECK_STRING(early->name, "neg -> f32[2, 2]");
    CHECK(early->calls == 2 && late->calls == 3 && late->bytes_read == 48 && late->bytes_written == 48);
  }
  CHECK(!mf_profile_row_at(first, 1) && !mf_profile_row_at(first, -1) && !mf_profile_row_at(NULL, 0));
  CHECK(!mf_profile_stop(NULL, NULL));
  mf_profile_release(first);
  mf_profile_release(second);
}

int main(void) {
  RUN(closing_takes_all_memory_and_refuses_every_use);
  RUN(attachments_are_released_once_and_newest_first);
  RUN(profiles_overlap_and_outlive_their_context);
  return check_finish();
}
