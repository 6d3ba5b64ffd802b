/* Timing the steps that a context runs. Whatever queues a kernel or a library call brackets it:
 *
 *   if (context->profiler) mf_profile_begin(context);
 *   bool done = ...;
 *   if (context->profiler) mf_profile_end(context, done ? &step : NULL);
 *
 * Of nested pairs only the outermost counts. Neither call fails: mf_profile_stop reports a failed event. */
#ifndef MF_CORE_PROFILE_H
#define MF_CORE_PROFILE_H

#include "moonfuse.h"

enum { MF_PROFILE_NAME_BYTES = 160 };

typedef struct mf_profiled {
  char name[MF_PROFILE_NAME_BYTES];
  const void *identity; /* tells apart steps of one name; it may be NULL, and is never read */
  int64_t bytes_read, bytes_written;
} mf_profiled;

void mf_profile_begin(mf_context *context);
/* NULL for a step that failed. */
void mf_profile_end(mf_context *context, const mf_profiled *step);

/* A profile that records from now on, and holds no reference to the context. */
mf_profile *mf_profile_open(mf_context *context, mf_error *error);
/* Waits for the steps so far, stops recording and sorts the rows. It may be called again. */
bool mf_profile_finish(mf_profile *profile, mf_error *error);
mf_context *mf_profile_context(const mf_profile *profile);
void mf_profile_free(mf_profile *profile);

#endif
