/* A thread claims a piece by taking one from `unclaimed`, and reads the job only after that. The job cannot
 * change until the piece is reported in `unfinished`, so a worker that wakes late does no harm and is never
 * waited for. There are no locks for a fork to leave held. */
#include "cpu/workers.h"

#include "core/error.h"

#include <errno.h>
#include <fenv.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
  CACHE_LINE = 64,
  STACK_BYTES = 4 << 20,
  SPIN_NANOSECONDS = 80000, /* spans the gap between a script's kernels, since a wake-up costs as much */
  SPINS_PER_CLOCK_READING = 32
};

typedef struct job {
  mf_task *task;
  void *argument;
  int64_t count, grain, pieces;
  fenv_t environment;
} job;

/* Where threads sleep until a condition holds. */
typedef struct bell {
  atomic_uint rings;
  atomic_int sleepers;
} bell;

struct mf_workers {
  alignas(CACHE_LINE) _Atomic int64_t unclaimed; /* zero or less between jobs */
  atomic_bool stopping;
  bell posted;
  alignas(CACHE_LINE) _Atomic int64_t unfinished;
  bell finished;
  alignas(CACHE_LINE) job job;
  pid_t process; /* the threads exist in no other */
  int limit, started;
  pthread_t threads[];
};

/* ---- Waiting ---- */

typedef bool condition(mf_workers *workers);

static bool is_needed(mf_workers *workers) { return workers->unclaimed > 0 || workers->stopping; }
static bool is_finished(mf_workers *workers) { return workers->unfinished == 0; }

static void relax(void) {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool spin_until(mf_workers *workers, condition *holds) {
  for (int64_t deadline = 0;;) {
    for (int spin = 0; spin < SPINS_PER_CLOCK_READING; spin++) {
      if (holds(workers)) return true;
      relax();
    }
    int64_t now = nanoseconds();
    if (deadline == 0) deadline = now + SPIN_NANOSECONDS;
    if (now >= deadline) return false;
  }
}

/* A sleeper announces itself before its last look, and a ringer looks for sleepers after making the
 * condition true, so one of them sees the other. */
static void wait_until(mf_workers *workers, condition *holds, bell *bell) {
  while (!spin_until(workers, holds)) {
    unsigned rings = bell->rings;
    bell->sleepers++;
    if (!holds(workers)) syscall(SYS_futex, &bell->rings, FUTEX_WAIT_PRIVATE, rings, NULL, NULL, 0);
    bell->sleepers--;
  }
}

static void ring(bell *bell, int sleepers) {
  if (sleepers <= 0 || bell->sleepers == 0) return;
  bell->rings++;
  syscall(SYS_futex, &bell->rings, FUTEX_WAKE_PRIVATE, sleepers, NULL, NULL, 0);
}

/* ---- Working ---- */

static void run_piece(const job *job, int64_t piece) {
  int64_t begin = piece * job->grain;
  job->task(job->argument, begin, job->count - begin > job->grain ? begin + job->grain : job->count);
}

static void run_unclaimed(mf_workers *workers, bool is_caller) {
  int64_t done = 0;
  for (int64_t left; (left = atomic_fetch_sub(&workers->unclaimed, 1)) > 0; done++) {
    if (done == 0 && !is_caller) fesetenv(&workers->job.environment);
    run_piece(&workers->job, workers->job.pieces - left);
  }
  if (done > 0 && atomic_fetch_sub(&workers->unfinished, done) == done) ring(&workers->finished, 1);
}

static void *serve(void *argument) {
  mf_workers *workers = argument;
  pthread_setname_np(pthread_self(), "moonfuse");
  for (;;) {
    wait_until(workers, is_needed, &workers->posted);
    if (workers->stopping) return NULL;
    run_unclaimed(workers, false);
  }
}

/* ---- Starting and stopping ---- */

/* Returns 0 or an errno. The host's signals go to the host's threads; faults still reach its handlers. */
static int start_threads(mf_workers *workers, int wanted) {
  pthread_attr_t attributes;
  int number = pthread_attr_init(&attributes);
  if (number != 0) return number;
  sigset_t blocked, previous;
  sigfillset(&blocked);
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  number = pthread_attr_setstacksize(&attributes, STACK_BYTES);
  while (number == 0 && workers->started < wanted) {
    number = pthread_create(&workers->threads[workers->started], &attributes, serve, workers);
    if (number == 0) workers->started++;
  }
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return number;
}

static mf_workers *create(int limit) {
  size_t bytes = sizeof(mf_workers) + (size_t)limit * sizeof(pthread_t);
  void *memory;
  if (posix_memalign(&memory, CACHE_LINE, bytes) != 0) return NULL;
  mf_workers *workers = memset(memory, 0, bytes);
  workers->process = getpid();
  workers->limit = limit;
  return workers;
}

void mf_workers_stop(mf_workers *workers) {
  if (workers && workers->process == getpid()) {
    workers->stopping = true;
    ring(&workers->posted, INT_MAX);
    for (int i = 0; i < workers->started; i++) pthread_join(workers->threads[i], NULL);
  }
  free(workers);
}

/* Leaves a pool of this process with at least `wanted` workers, and at most `limit`. */
static bool provide(mf_workers **workers, int limit, int wanted, mf_error *error) {
  if (!*workers || (*workers)->limit != limit || (*workers)->process != getpid()) {
    mf_workers_stop(*workers);
    *workers = create(limit);
  }
  int number = *workers ? 0 : ENOMEM;
  if (*workers && (*workers)->started < wanted) number = start_threads(*workers, wanted);
  if (number == 0) return true;
  mf_workers_stop(*workers);
  *workers = NULL;
  char text[128];
  return MF_FAIL(error, MF_THREAD_POOL_FAILED, "cannot start {} worker threads: {}", MF_INT(NULL, wanted),
                 MF_TEXT("reason", strerror_r(number, text, sizeof text)));
}

bool mf_workers_run(mf_workers **workers, int threads, mf_task *task, void *argument, int64_t count,
                    int64_t grain, mf_error *error) {
  if (count <= 0) return true;
  job job = {.task = task, .argument = argument, .count = count, .grain = grain > 1 ? grain : 1};
  job.pieces = (count - 1) / job.grain + 1;
  int wanted = (int)(job.pieces < threads ? job.pieces : threads) - 1;
  if (wanted <= 0) {
    for (int64_t piece = 0; piece < job.pieces; piece++) run_piece(&job, piece);
    return true;
  }
  if (!provide(workers, threads - 1, wanted, error)) return false;

  mf_workers *pool = *workers;
  fegetenv(&job.environment);
  pool->job = job;
  atomic_store_explicit(&pool->unfinished, job.pieces, memory_order_relaxed);
  pool->unclaimed = job.pieces;
  int awake = pool->started - pool->posted.sleepers;
  ring(&pool->posted, wanted - awake);
  run_unclaimed(pool, true);
  wait_until(pool, is_finished, &pool->finished);
  return true;
}
