/* What only C can ask of host data: a producer's deleter, and a consumer's on other threads. */
#include "moonfuse.h"

#include <pthread.h>

#include "check.h"
#include "host/dlpack_abi.h"

static mf_error error;

static const float values[] = {1, 2, 3, 4};
static int64_t length[] = {4};

static mf_tensor *make(mf_context *context) {
  return mf_from_pointer(context, values, sizeof values, MF_F32, length, 1, &error);
}

static bool holds_values(const mf_tensor *x) {
  float read[4] = {0};
  return mf_copy_to(x, read, sizeof read, NULL, &error) && read[0] == values[0] && read[3] == values[3];
}

/* A producer that counts the calls of its deleter, over the memory of an export. */
typedef struct producer {
  struct DLManagedTensorVersioned managed, *source;
  int deletions;
} producer;

static void count_deletion(struct DLManagedTensorVersioned *self) {
  producer *p = self->manager;
  if (p->deletions++ == 0) p->source->deleter(p->source);
}

static void produce(producer *p, mf_context *context) {
  mf_tensor *x = make(context);
  p->source = mf_to_dlpack(x, &error);
  mf_tensor_release(x);
  p->managed = *p->source;
  p->managed.manager = p;
  p->managed.deleter = count_deletion;
  p->deletions = 0;
}

static void deletes_an_import_once_when_it_is_released(void) {
  mf_context *context = mf_context_create(NULL, &error);
  producer p;
  produce(&p, context);
  p.managed.tensor.lanes = 2;
  CHECK_FAILS(mf_from_dlpack(context, &p.managed, false, &error), MF_UNSUPPORTED);
  p.managed.tensor.lanes = 1;
  mf_tensor *x = mf_from_dlpack(context, &p.managed, false, &error), *copy = mf_copy(x, &error);
  CHECK_INTEGER(p.deletions, 0);
  mf_tensor_release(x);
  CHECK_INTEGER(p.deletions, 1);
  CHECK(holds_values(copy));
  mf_tensor_release(copy);
  mf_context_release(context);
  CHECK_INTEGER(p.deletions, 1);
}

static void deletes_what_it_copies_and_what_is_empty_at_once(void) {
  mf_context *context = mf_context_create(NULL, &error);
  producer copied, empty;
  produce(&copied, context);
  produce(&empty, context);
  empty.managed.tensor.shape[0] = 0;
  mf_tensor *x = mf_from_dlpack(context, &copied.managed, true, &error);
  mf_tensor *y = mf_from_dlpack(context, &empty.managed, false, &error);
  CHECK(copied.deletions == 1 && empty.deletions == 1 && y && !mf_tensor_is_shared(x) && holds_values(x));
  mf_tensor_release(x);
  mf_tensor_release(y);
  mf_context_release(context);
  CHECK(copied.deletions == 1 && empty.deletions == 1);
}

static void deletes_an_import_at_closing_unless_it_was_passed_on(void) {
  mf_context *context = mf_context_create(NULL, &error);
  producer kept, passed;
  produce(&kept, context);
  produce(&passed, context);
  mf_tensor *x = mf_from_dlpack(context, &kept.managed, false, &error);
  mf_tensor *y = mf_from_dlpack(context, &passed.managed, false, &error);
  struct DLManagedTensor *again = mf_to_dlpack_legacy(y, &error);
  mf_context_close(context);
  CHECK(kept.deletions == 1 && passed.deletions == 0);
  mf_tensor_release(x);
  mf_tensor_release(y);
  mf_context_release(context);
  CHECK(kept.deletions == 1 && passed.deletions == 0);
  again->deleter(again);
  CHECK_INTEGER(passed.deletions, 1);
}

enum { EXPORTS = 64 };

static void *delete_all(void *argument) {
  struct DLManagedTensorVersioned **exports = argument;
  for (int i = 0; i < EXPORTS; i++) exports[i]->deleter(exports[i]);
  return NULL;
}

static void takes_deleters_from_another_thread(void) {
  for (int closes = 0; closes < 2; closes++) {
    mf_context *context = mf_context_create(NULL, &error);
    struct DLManagedTensorVersioned *exports[EXPORTS];
    for (int i = 0; i < EXPORTS; i++) {
      mf_tensor *x = make(context);
      exports[i] = mf_to_dlpack(x, &error);
      mf_tensor_release(x);
    }
    pthread_t thread;
    if (!CHECK(pthread_create(&thread, NULL, delete_all, exports) == 0)) return;
    for (int i = 0; i < EXPORTS; i++) mf_tensor_release(make(context));
    if (closes) mf_context_close(context);
    pthread_join(thread, NULL);
    CHECK(closes || mf_sync(context, &error));
    CHECK_INTEGER(mf_context_stats(context)->bytes_in_use, 0);
    mf_context_release(context);
  }
}

static void refuses_missing_objects(void) {
  mf_context *context = mf_context_create(NULL, &error);
  mf_tensor *x = make(context);
  bool ready;
  CHECK_FAILS(mf_copy_to(x, NULL, sizeof values, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_copy_from(x, NULL, sizeof values, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_from_pointer(context, NULL, sizeof values, MF_F32, length, 1, &error), MF_INVALID_ARGUMENT);
  CHECK_STRING(error.op, "from_pointer");
  CHECK_FAILS(mf_read_async(x, NULL, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_readback_ready(NULL, &ready, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_to_dlpack(NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_from_dlpack(context, NULL, false, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_context_create_on_stream("cpu", NULL, &error), MF_INVALID_ARGUMENT);
  mf_tensor_release(x);
  mf_context_release(context);
}

int main(void) {
  RUN(deletes_an_import_once_when_it_is_released);
  RUN(deletes_what_it_copies_and_what_is_empty_at_once);
  RUN(deletes_an_import_at_closing_unless_it_was_passed_on);
  RUN(takes_deleters_from_another_thread);
  RUN(refuses_missing_objects);
  return check_finish();
}
