#include "core/fork.h"

#include "core/error.h"

#include <pthread.h>
#include <time.h>

/* Threads read it, and a fork writes. A waiting fork goes first, or busy threads could keep it out. */
static pthread_rwlock_t gate;
static _Thread_local bool holds_gate;
static bool is_damaged; /* written only in a new child, which has no other thread */

static void create_gate(void) {
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
  pthread_rwlock_init(&gate, &attributes);
  pthread_rwlockattr_destroy(&attributes);
}

static void before_fork(void) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += MF_FORK_PATIENCE_SECONDS;
  holds_gate = pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
}

static void in_parent(void) {
  if (holds_gate) pthread_rwlock_unlock(&gate);
}

/* The lock knows its owner by an id that the child's thread does not have. */
static void in_child(void) {
  is_damaged |= !holds_gate;
  create_gate();
}

/* At a first use, a fork could be under way already, past the point where it runs these. */
__attribute__((constructor)) static void watch_forks(void) {
  create_gate();
  pthread_atfork(before_fork, in_parent, in_child);
}

void mf_delay_forks(void) { pthread_rwlock_rdlock(&gate); }
void mf_allow_forks(void) { pthread_rwlock_unlock(&gate); }

const char *mf_fork_damage(void) {
  return is_damaged ? "this process was forked while another thread was inside a library with locks" : NULL;
}

bool mf_check_fork(mf_error *error) {
  return !is_damaged || MF_FAIL(error, MF_DEVICE_LOST, "{} cannot do this work: {}", MF_TEXT("device", "cpu"),
                                MF_TEXT("reason", mf_fork_damage()));
}
