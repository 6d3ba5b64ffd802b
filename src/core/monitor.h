/* What a host hears from a context, and its requests to stop. */
#ifndef MF_CORE_MONITOR_H
#define MF_CORE_MONITOR_H

#include <stdatomic.h>

#include "moonfuse.h"

struct mf_monitor {
  atomic_bool is_interrupted;
  _Atomic int64_t references;
  mf_log_function *log;
  void *user;
  mf_log_level least;
};

/* Formats as printf does, and only if someone listens. Workers must not call it. */
void mf_log(const mf_context *context, mf_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Takes a waiting request and fails with MF_INTERRUPTED, unless the context has `interrupt_holds`. */
bool mf_check_interrupt(mf_context *context, mf_error *error);
/* The same failure, for work that has seen the request and left something out. Returns false. */
bool mf_fail_interrupted(mf_context *context, mf_error *error);

/* Between these, a back end may leave its work half done once `context->stop` is set. So that work must write
 * only to memory that a failure discards. */
void mf_allow_stopping(mf_context *context);
void mf_forbid_stopping(mf_context *context);

#endif
