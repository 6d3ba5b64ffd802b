#include "core/profile.h"

#include <string.h>

#include "core/context.h"
#include "core/error.h"
#include "core/list.h"
#include "core/table.h"

/* How far the host may run ahead of a device before it waits for the oldest step's time. */
enum { MAX_SPANS = 512 };

typedef struct step_key {
  const void *identity;
  char name[MF_PROFILE_NAME_BYTES];
} step_key;

typedef struct entry {
  mf_profile_row row;
  step_key key;
} entry;

struct mf_profile {
  mf_context *context;
  mf_attachment attachment; /* attached while it records */
  mf_profile *older;
  mf_table by_key;
  MF_LIST(entry *) entries;
  mf_error failure; /* the first; MF_OK if none */
};

typedef struct span {
  void *start, *end; /* the back end's events, which are made once and reused */
  mf_profiled step;
} span;

/* What the recording profiles of a context share. Spans are measured before any starts or stops. */
typedef struct mf_profiler {
  mf_profile *newest;
  int depth;
  bool has_started; /* the step in progress has a start */
  double started_at;
  size_t first, count; /* the unmeasured spans, in a ring */
  span spans[MAX_SPANS];
} mf_profiler;

/* ---- Rows ---- */

static void note_failure(mf_profile *profile, const mf_error *failure) {
  if (profile->failure.code == MF_OK) profile->failure = *failure;
}

static void spoil_all(const mf_profiler *profiler, const mf_error *failure) {
  for (mf_profile *profile = profiler->newest; profile; profile = profile->older)
    note_failure(profile, failure);
}

static entry *entry_for(mf_profile *profile, const mf_profiled *step, mf_error *error) {
  step_key key = {step->identity, ""};
  size_t length = strnlen(step->name, sizeof key.name - 1), bytes = offsetof(step_key, name) + length;
  memcpy(key.name, step->name, length);
  entry *found = mf_table_find(&profile->by_key, &key, bytes);
  if (found) return found;
  if (!MF_LIST_RESERVE(profile->entries, 1, error)) return NULL;
  found = malloc(sizeof *found);
  if (!found) mf_fail_host_memory(error, sizeof *found);
  if (!found || !mf_table_insert(&profile->by_key, &key, bytes, found, error)) {
    free(found);
    return NULL;
  }
  *found = (entry){{.name = found->key.name}, key};
  profile->entries.items[profile->entries.count++] = found;
  return found;
}

static void record(const mf_profiler *profiler, const mf_profiled *step, double seconds) {
  for (mf_profile *profile = profiler->newest; profile; profile = profile->older) {
    mf_error failure;
    entry *found = entry_for(profile, step, &failure);
    if (!found) {
      note_failure(profile, &failure);
      continue;
    }
    found->row.calls++;
    found->row.seconds += seconds;
    found->row.bytes_read += step->bytes_read;
    found->row.bytes_written += step->bytes_written;
  }
}

/* ---- Timing ---- */

static bool measure(mf_context *context, const span *timed, double *seconds, mf_error *error) {
  const mf_stream_functions *streams = context->backend->streams;
  return streams->wait(context, timed->end, error) &&
         streams->elapsed(context, timed->start, timed->end, seconds, error);
}

static void measure_until(mf_context *context, size_t spans_left) {
  mf_profiler *profiler = context->profiler;
  for (; profiler->count > spans_left; profiler->count--) {
    const span *oldest = &profiler->spans[profiler->first];
    profiler->first = (profiler->first + 1) % MAX_SPANS;
    double seconds = 0;
    mf_error failure;
    if (measure(context, oldest, &seconds, &failure))
      record(profiler, &oldest->step, seconds);
    else
      spoil_all(profiler, &failure);
  }
}

static span *next_span(mf_profiler *profiler) {
  return &profiler->spans[(profiler->first + profiler->count) % MAX_SPANS];
}

/* Records the event on the stream that work is going to. */
static bool place(mf_context *context, void **event) {
  const mf_stream_functions *streams = context->backend->streams;
  const mf_queue *active = context->queues.active;
  mf_error failure;
  if (!*event) *event = streams->create_event(context, true, &failure);
  if (*event && streams->record(context, active ? active->stream : NULL, *event, &failure)) return true;
  spoil_all(context->profiler, &failure);
  return false;
}

void mf_profile_begin(mf_context *context) {
  mf_profiler *profiler = context->profiler;
  if (profiler->depth++ > 0) return;
  measure_until(context, MAX_SPANS - 1);
  profiler->has_started = !context->backend->streams || place(context, &next_span(profiler)->start);
  profiler->started_at = mf_clock();
}

void mf_profile_end(mf_context *context, const mf_profiled *step) {
  mf_profiler *profiler = context->profiler;
  if (--profiler->depth > 0 || !step || !profiler->has_started) return;
  if (!context->backend->streams) {
    record(profiler, step, mf_clock() - profiler->started_at);
  } else if (place(context, &next_span(profiler)->end)) {
    next_span(profiler)->step = *step;
    profiler->count++;
  }
}

/* ---- Profiles ---- */

static void drop_idle_profiler(mf_context *context) {
  mf_profiler *profiler = context->profiler;
  if (!profiler || profiler->newest) return;
  for (const span *used = profiler->spans; used < profiler->spans + MAX_SPANS; used++) {
    if (used->start) context->backend->streams->destroy_event(context, used->start);
    if (used->end) context->backend->streams->destroy_event(context, used->end);
  }
  free(profiler);
  context->profiler = NULL;
}

static int slowest_first(const void *a, const void *b) {
  const mf_profile_row *left = &(*(entry *const *)a)->row, *right = &(*(entry *const *)b)->row;
  if (left->seconds != right->seconds) return left->seconds > right->seconds ? -1 : 1;
  return strcmp(left->name, right->name);
}

static void stop_recording(mf_context *context, mf_attachment *attachment) {
  mf_profile *profile = MF_OWNER(attachment, mf_profile, attachment), **link = &context->profiler->newest;
  measure_until(context, 0);
  while (*link != profile) link = &(*link)->older;
  *link = profile->older;
  drop_idle_profiler(context);
  if (profile->entries.count > 1)
    qsort(profile->entries.items, profile->entries.count, sizeof(entry *), slowest_first);
}

mf_profile *mf_profile_open(mf_context *context, mf_error *error) {
  if (!context->profiler) context->profiler = calloc(1, sizeof(mf_profiler));
  mf_profile *profile = context->profiler ? calloc(1, sizeof *profile) : NULL;
  if (!profile) {
    drop_idle_profiler(context);
    mf_fail_host_memory(error, sizeof(mf_profiler) + sizeof *profile);
    return NULL;
  }
  measure_until(context, 0);
  profile->context = context;
  profile->older = context->profiler->newest;
  context->profiler->newest = profile;
  mf_attach(context, &profile->attachment, stop_recording);
  return profile;
}

bool mf_profile_finish(mf_profile *profile, mf_error *error) {
  mf_detach(profile->context, &profile->attachment);
  if (profile->failure.code != MF_OK && error) *error = profile->failure;
  return profile->failure.code == MF_OK;
}

mf_context *mf_profile_context(const mf_profile *profile) { return profile->context; }

void mf_profile_free(mf_profile *profile) {
  mf_detach(profile->context, &profile->attachment);
  for (entry *used; (used = mf_table_evict(&profile->by_key));) free(used);
  free(profile->entries.items);
  free(profile);
}

const mf_profile_row *mf_profile_row_at(const mf_profile *profile, int64_t index) {
  bool exists = profile && index >= 0 && (size_t)index < profile->entries.count;
  return exists ? &profile->entries.items[index]->row : NULL;
}
