#include "core/signals.h"

#include <pthread.h>
#include <time.h>

sigset_t mf_hold_signals(void) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  sigset_t held, host;
  sigfillset(&held);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&held, faults[i]);
  pthread_sigmask(SIG_BLOCK, &held, &host);
  return host;
}

void mf_release_signals(const sigset_t *host) { pthread_sigmask(SIG_SETMASK, host, NULL); }

static sigset_t file_limit_signal(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGXFSZ);
  return set;
}

mf_file_limit_hold mf_hold_file_limit_signal(void) {
  mf_file_limit_hold hold;
  sigset_t set = file_limit_signal(), pending;
  pthread_sigmask(SIG_BLOCK, &set, &hold.host);
  hold.was_pending = sigpending(&pending) == 0 && sigismember(&pending, SIGXFSZ);
  return hold;
}

void mf_drop_file_limit_signal(const mf_file_limit_hold *hold) {
  sigset_t set = file_limit_signal();
  if (!hold->was_pending) sigtimedwait(&set, NULL, &(struct timespec){0, 0});
  mf_release_signals(&hold->host);
}
