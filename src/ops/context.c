/* Opening a device, and its settings. This is the one place that chooses between the back ends. */
#include <malloc.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "codegen/disk_cache.h"
#include "core/integers.h"
#include "core/loan.h"
#include "cpu/cpu.h"
#include "cuda/device.h"
#include "ops/call.h"
#include "schedule/evaluate.h"

enum { MAX_THREADS = 1024 };

const char *mf_version(void) { return MF_VERSION; }

double mf_clock(void) {
  MF_WITH_STANDARD_FLOATS();
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* An empty variable counts as unset. */
static const char *environment(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

/* The value of up to `most` digits, or -1. */
static int64_t parse_digits(const char *text, size_t most) {
  size_t digits = strspn(text, "0123456789");
  return digits > 0 && digits <= most && !text[digits] ? strtoll(text, NULL, 10) : -1;
}

static int parse_count(const char *text) { return (int)parse_digits(text, 9); }

static bool set_threads(mf_context *context, const char *param, int64_t threads, mf_error *error) {
  if (threads < 1 || threads > MAX_THREADS) return mf_fail_integer(error, param, threads, "from 1 to 1024");
  context->threads = (int)threads;
  return true;
}

static bool set_cache_dir(mf_context *context, const char *path, mf_error *error) {
  char *folder = mf_cache_prepare(path, error);
  if (!folder) return false;
  free(context->cache_dir);
  context->cache_dir = folder;
  context->cache_room = 0;
  return true;
}

static bool set_jit(mf_context *context, const char *param, const char *mode, mf_error *error) {
  static const char *const modes[] = {[MF_JIT_AUTO] = "auto", [MF_JIT_WAIT] = "wait", [MF_JIT_OFF] = "off"};
  for (mf_jit jit = MF_JIT_AUTO; jit <= MF_JIT_OFF; jit++) {
    if (strcmp(mode, modes[jit]) != 0) continue;
    context->jit = jit;
    return true;
  }
  return mf_fail_text(error, param, mode, "\"auto\", \"wait\" or \"off\"");
}

static bool apply_environment(mf_context *context, mf_error *error) {
  const char *threads = environment("MOONFUSE_THREADS"), *folder = environment("MOONFUSE_CACHE_DIR"),
             *jit = environment("MOONFUSE_JIT"), *limit = environment("MOONFUSE_CACHE_LIMIT");
  cpu_set_t usable;
  bool is_known = sched_getaffinity(0, sizeof usable, &usable) == 0;
  context->threads = is_known ? (int)mf_smaller(CPU_COUNT(&usable), MAX_THREADS) : 1;
  if (threads && parse_count(threads) < 0)
    return mf_fail_text(error, "MOONFUSE_THREADS", threads, "from 1 to 1024");
  if (threads && !set_threads(context, "MOONFUSE_THREADS", parse_count(threads), error)) return false;
  if (jit && !set_jit(context, "MOONFUSE_JIT", jit, error)) return false;
  context->cache_limit = limit ? parse_digits(limit, 18) : MF_DEFAULT_CACHE_LIMIT;
  if (context->cache_limit < 0)
    return mf_fail_text(error, "MOONFUSE_CACHE_LIMIT", limit, "a number of bytes");
  if (folder) return set_cache_dir(context, folder, error);
  context->cache_dir = mf_cache_prepare_default(NULL);
  return true;
}

static bool open_device(mf_context *context, const char *device, mf_error *error) {
  if (!device) device = environment("MOONFUSE_DEVICE");
  if (!device) device = mf_cuda_device_count() > 0 ? "cuda" : "cpu";
  int ordinal = strcmp(device, "cuda") == 0        ? 0
                : strncmp(device, "cuda:", 5) == 0 ? parse_count(device + 5)
                                                   : -1;
  if (ordinal >= 0) {
    const char *reason = NULL;
    snprintf(context->device, sizeof context->device, "cuda:%d", ordinal);
    context->backend = mf_cuda_backend(&reason);
    if (!context->backend)
      return MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} is not available: {}",
                     MF_TEXT("device", context->device), MF_TEXT("reason", reason));
  } else if (strcmp(device, "cpu") == 0) {
    snprintf(context->device, sizeof context->device, "cpu");
    context->backend = &mf_cpu_backend;
  } else {
    mf_fail_text(error, "device", device, "\"cpu\", \"cuda\" or \"cuda:N\"");
    return false;
  }
  return context->backend->open(context, ordinal, error);
}

mf_context *mf_context_create(const char *device, mf_error *error) {
  MF_WITH_STANDARD_FLOATS();
  mf_context *context = calloc(1, sizeof *context);
  mf_evaluator *evaluator = calloc(1, sizeof *evaluator);
  if (!context || !evaluator) {
    mf_fail_host_memory(error, sizeof *context + sizeof *evaluator);
  } else if (apply_environment(context, error) && open_device(context, device, error)) {
    context->evaluator = evaluator;
    context->references = 1;
    return context;
  } else {
    free(context->cache_dir);
  }
  free(evaluator);
  free(context);
  mf_error_name_op(error, "context_create");
  return NULL;
}

mf_context *mf_context_create_on_stream(const char *device, void *cuda_stream, mf_error *error) {
  mf_context *context = mf_context_create(device ? device : "cuda", error);
  const mf_stream_functions *streams = context ? context->backend->streams : NULL;
  if (streams && streams->borrow(context, cuda_stream, error)) return context;
  if (context && !streams) mf_fail_text(error, "device", context->device, "\"cuda\" or \"cuda:N\"");
  mf_context_release(context);
  mf_error_name_op(error, "context_create_on_stream");
  return NULL;
}

void *mf_context_cuda_stream(const mf_context *context) {
  return !mf_context_is_closed(context) && context->backend->streams
             ? context->backend->streams->handle(context)
             : NULL;
}

static void free_context(mf_context *context) {
  mf_monitor_release(context->monitor);
  mf_recycler_clear(&context->nodes);
  mf_recycler_clear(&context->handles);
  for (size_t i = 0; i < context->variable_names.count; i++) free(context->variable_names.items[i]);
  free(context->variable_names.items);
  free(context->cache_dir);
  free(context);
}

void mf_context_close(mf_context *context) {
  if (!context || context->is_closed) return;
  MF_WITH_STANDARD_FLOATS();
  context->references++;                 /* an attachment may hold the last of the others */
  context->backend->sync(context, NULL); /* a lost device is closed all the same */
  mf_queues_close(context);
  while (context->attachments) mf_detach(context, context->attachments);
  mf_evaluator_free(context);
  mf_pool_close(context);
  context->backend->close(context);
  context->evaluator = NULL;
  context->state = NULL;
  context->is_closed = true;
  if (--context->references == 0) free_context(context);
}

void mf_context_release(mf_context *context) {
  if (!context || --context->references > 0) return;
  if (context->is_closed)
    free_context(context);
  else
    mf_context_close(context);
}

const char *mf_context_device(const mf_context *context) { return context ? context->device : NULL; }
const char *mf_context_description(const mf_context *context) {
  return context ? context->description : NULL;
}
const mf_stats *mf_context_stats(const mf_context *context) { return context ? &context->stats : NULL; }
int mf_context_threads(const mf_context *context) { return context ? context->threads : 0; }
int64_t mf_context_cache_limit(const mf_context *context) { return context ? context->cache_limit : 0; }
int64_t mf_context_references(const mf_context *context) { return context ? context->references : 0; }
bool mf_context_is_closed(const mf_context *context) { return !context || context->is_closed; }

bool mf_context_set_origin(mf_context *context, int origin, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "context_set_origin", context, error) &&
               (origin == 0 || origin == 1 || mf_fail_integer(error, "origin", origin, "0 or 1"));
  if (valid) context->origin = origin;
  return mf_call_status(&call, valid);
}

bool mf_context_set_threads(mf_context *context, int64_t threads, mf_error *error) {
  mf_call call;
  return mf_call_status(&call, mf_call_in(&call, "context_set_threads", context, error) &&
                                   set_threads(context, "threads", threads, error));
}

bool mf_context_set_memory_limit(mf_context *context, int64_t bytes, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "context_set_memory_limit", context, error) &&
               (bytes >= 0 || mf_fail_integer(error, "memory_limit", bytes, "0 or more"));
  if (valid) context->memory_limit = bytes;
  if (valid && bytes && context->stats.bytes_in_use + context->stats.bytes_cached > bytes)
    mf_pool_reclaim(context);
  return mf_call_status(&call, valid);
}

bool mf_context_set_cache_dir(mf_context *context, const char *path, mf_error *error) {
  mf_call call;
  return mf_call_status(&call, mf_call_in(&call, "context_set_cache_dir", context, error) &&
                                   mf_check_present(&call, path, "cache_dir") &&
                                   set_cache_dir(context, path, error));
}

bool mf_context_set_cache_limit(mf_context *context, int64_t bytes, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "context_set_cache_limit", context, error) &&
               (bytes >= 0 || mf_fail_integer(error, "cache_limit", bytes, "0 or more"));
  if (valid) {
    context->cache_limit = bytes;
    context->cache_room = 0;
  }
  return mf_call_status(&call, valid);
}

bool mf_context_set_jit(mf_context *context, const char *mode, mf_error *error) {
  mf_call call;
  return mf_call_status(&call, mf_call_in(&call, "context_set_jit", context, error) &&
                                   mf_check_present(&call, mode, "jit") &&
                                   set_jit(context, "jit", mode, error));
}

bool mf_context_set_tf32(mf_context *context, bool allowed, mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "context_set_tf32", context, error);
  if (valid) context->tf32 = allowed;
  return mf_call_status(&call, valid);
}

bool mf_sync(mf_context *context, mf_error *error) {
  mf_call call;
  bool done = mf_call_in(&call, "sync", context, error) && mf_queues_sync(context, error) &&
              context->backend->sync(context, error);
  if (done) mf_loans_collect(context);
  return mf_call_status(&call, done);
}

bool mf_reclaim(mf_context *context, mf_error *error) {
  mf_call call;
  if (!mf_call_in(&call, "reclaim", context, error)) return mf_call_status(&call, false);
  mf_pool_reclaim(context);
  mf_recycler_clear(&context->nodes);
  mf_recycler_clear(&context->handles);
#ifdef __GLIBC__
  malloc_trim(0); /* small blocks are in the C heap, which keeps what is freed */
#endif
  return mf_call_status(&call, true);
}
