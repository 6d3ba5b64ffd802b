#include "core/monitor.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/context.h"
#include "core/error.h"

_Static_assert(ATOMIC_BOOL_LOCK_FREE == 2, "a signal handler sets the flag");

enum { MESSAGE_BYTES = 1024 };

mf_monitor *mf_monitor_create(mf_error *error) {
  mf_monitor *monitor = calloc(1, sizeof *monitor);
  if (monitor) return mf_monitor_retain(monitor);
  mf_fail_host_memory(error, sizeof *monitor);
  mf_error_name_op(error, "monitor_create");
  return NULL;
}

mf_monitor *mf_monitor_retain(mf_monitor *monitor) {
  if (monitor) monitor->references++;
  return monitor;
}

void mf_monitor_release(mf_monitor *monitor) {
  if (monitor && --monitor->references == 0) free(monitor);
}

void mf_context_set_monitor(mf_context *context, mf_monitor *monitor) {
  if (!context) return;
  mf_monitor *former = context->monitor;
  context->monitor = mf_monitor_retain(monitor);
  mf_monitor_release(former);
}

/* ---- Interrupts ---- */

void mf_monitor_interrupt(mf_monitor *monitor) {
  if (monitor) monitor->is_interrupted = true;
}

bool mf_monitor_clear_interrupt(mf_monitor *monitor) {
  return monitor && monitor->is_interrupted && atomic_exchange(&monitor->is_interrupted, false);
}

static bool refuse(mf_error *error) {
  return MF_FAIL(error, MF_INTERRUPTED, "{}", MF_TEXT(NULL, "interrupted; no tensor has changed"));
}

bool mf_check_interrupt(mf_context *context, mf_error *error) {
  return context->interrupt_holds > 0 || !mf_monitor_clear_interrupt(context->monitor) || refuse(error);
}

bool mf_fail_interrupted(mf_context *context, mf_error *error) {
  mf_monitor_clear_interrupt(context->monitor);
  return refuse(error);
}

void mf_allow_stopping(mf_context *context) {
  context->stop =
      context->monitor && context->interrupt_holds == 0 ? &context->monitor->is_interrupted : NULL;
}

void mf_forbid_stopping(mf_context *context) { context->stop = NULL; }

/* ---- Messages ---- */

void mf_monitor_set_log(mf_monitor *monitor, mf_log_level least, mf_log_function *log, void *user) {
  if (!monitor) return;
  monitor->least = least;
  monitor->log = log;
  monitor->user = user;
}

void mf_log(const mf_context *context, mf_log_level level, const char *format, ...) {
  const mf_monitor *monitor = context->monitor;
  if (!monitor || !monitor->log || level < monitor->least) return;
  char message[MESSAGE_BYTES];
  int used = snprintf(message, sizeof message, "%s: ", context->device);
  va_list values;
  va_start(values, format);
  vsnprintf(message + used, sizeof message - (size_t)used, format, values);
  va_end(values);
  monitor->log(monitor->user, level, message);
}
