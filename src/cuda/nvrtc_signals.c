#include "cuda/nvrtc_signals.h"

#include <pthread.h>
#include <signal.h>

static const int signals[] = {SIGINT, SIGTERM, SIGXFSZ};
enum { SIGNAL_COUNT = sizeof signals / sizeof *signals };

/* Only the first of several threads sees the host's actions for certain. A forked child never gets here,
 * since it has lost its GPU. */
static struct {
  pthread_mutex_t lock;
  int compilations;
  struct sigaction actions[SIGNAL_COUNT];
} host = {.lock = PTHREAD_MUTEX_INITIALIZER};

void mf_remember_signal_actions(void) {
  pthread_mutex_lock(&host.lock);
  if (host.compilations++ == 0)
    for (int i = 0; i < SIGNAL_COUNT; i++) sigaction(signals[i], NULL, &host.actions[i]);
  pthread_mutex_unlock(&host.lock);
}

/* A different handler stays: the host has changed it, or another thread's NVRTC still has it. */
void mf_repair_signal_actions(void) {
  pthread_mutex_lock(&host.lock);
  host.compilations--;
  for (int i = 0; i < SIGNAL_COUNT; i++) {
    struct sigaction now;
    if (sigaction(signals[i], NULL, &now) == 0 && now.sa_handler == host.actions[i].sa_handler)
      sigaction(signals[i], &host.actions[i], NULL);
  }
  pthread_mutex_unlock(&host.lock);
}
