/* A job's pieces are dealt out as one run for each thread, so that a thread meets the same part of an array
 * in kernel after kernel, and finds it in its own cache. One that finishes takes from the ends of the others'
 * runs.
 *
 * A thread reads the job only after it has claimed a piece. The job cannot change until the piece is reported
 * in `unfinished`, so a worker that wakes late does no harm and is never waited for. There are no locks for a
 * fork to leave held. */
#include "cpu/workers.h"

#include "core/error.h"
#include "core/integers.h"
#include "core/signals.h"

#include <fenv.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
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
  /* The longer wait for a job's last piece. A thread that slept through it would be late for the next job. */
  STRAGGLER_NANOSECONDS = 320000,
  SPINS_PER_CLOCK_READING = 32
};

typedef struct job {
  mf_task *task;
  void *argument;
  int64_t count, grain, pieces;
  int64_t bundle; /* pieces that are claimed as one, so that the claims can be numbered in 32 bits */
  fenv_t environment;
} job;

/* Where threads sleep until a condition holds. */
typedef struct bell {
  atomic_uint rings;
  atomic_int sleepers;
} bell;

/* The caller has the first. */
typedef struct seat {
  alignas(CACHE_LINE) _Atomic uint64_t run; /* its first unclaimed bundle, and in the high half their count */
  mf_workers *workers;
  pthread_t thread;
} seat;

static const uint64_t ONE_BUNDLE = 1ULL << 32;

struct mf_workers {
  alignas(CACHE_LINE) atomic_uint jobs; /* posted so far */
  atomic_int dealt;                     /* the seats that were given a run */
  atomic_bool stopping;
  bell posted;
  job job;
  alignas(CACHE_LINE) _Atomic int64_t unfinished; /* bundles */
  bell finished;
  pid_t process; /* the threads exist in no other */
  int limit, started;
  seat seats[];
};

/* ---- Waiting ---- */

typedef bool condition(mf_workers *workers, unsigned jobs_seen);

static bool is_needed(mf_workers *workers, unsigned jobs_seen) {
  return workers->jobs != jobs_seen || workers->stopping;
}

static bool is_finished(mf_workers *workers, unsigned jobs_seen) {
  (void)jobs_seen;
  return workers->unfinished == 0;
}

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

static bool spin_until(mf_workers *workers, condition *holds, unsigned jobs_seen) {
  for (int64_t start = 0, deadline = 0;;) {
    for (int spin = 0; spin < SPINS_PER_CLOCK_READING; spin++) {
      if (holds(workers, jobs_seen)) return true;
      relax();
    }
    int64_t now = nanoseconds();
    if (start == 0) start = now;
    if (now == start || (workers->unfinished > 0 && now - start < STRAGGLER_NANOSECONDS))
      deadline = now + SPIN_NANOSECONDS;
    if (now >= deadline) return false;
  }
}

/* A sleeper announces itself before its last look, and a ringer looks for sleepers after making the
 * condition true, so one of them sees the other. */
static void wait_until(mf_workers *workers, condition *holds, unsigned jobs_seen, bell *bell) {
  while (!spin_until(workers, holds, jobs_seen)) {
    unsigned rings = bell->rings;
    bell->sleepers++;
    if (!holds(workers, jobs_seen))
      syscall(SYS_futex, &bell->rings, FUTEX_WAIT_PRIVATE, rings, NULL, NULL, 0);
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

/* The owner takes from the front of a run, and others from the back. Gives -1 if it is empty. */
static int64_t claim(seat *from, bool is_owner) {
  for (uint64_t run = from->run; run >= ONE_BUNDLE;)
    if (atomic_compare_exchange_weak(&from->run, &run, run - ONE_BUNDLE + is_owner))
      return (int64_t)(run % ONE_BUNDLE + (is_owner ? 0 : run / ONE_BUNDLE - 1));
  return -1;
}

static void run_unclaimed(mf_workers *workers, int own) {
  const job *job = &workers->job;
  int64_t done = 0;
  for (int i = 0, dealt = workers->dealt; i < dealt; i++) {
    int from = (own + i) % dealt;
    for (int64_t bundle; (bundle = claim(&workers->seats[from], from == own)) >= 0; done++) {
      if (done == 0 && own != 0) fesetenv(&job->environment);
      int64_t end = mf_smaller((bundle + 1) * job->bundle, job->pieces);
      for (int64_t piece = bundle * job->bundle; piece < end; piece++) run_piece(job, piece);
    }
  }
  if (done > 0 && atomic_fetch_sub(&workers->unfinished, done) == done) ring(&workers->finished, 1);
}

static void *serve(void *argument) {
  seat *own = argument;
  mf_workers *workers = own->workers;
  pthread_setname_np(pthread_self(), "moonfuse");
  while (!workers->stopping) {
    unsigned jobs_seen = workers->jobs;
    run_unclaimed(workers, (int)(own - workers->seats));
    wait_until(workers, is_needed, jobs_seen, &workers->posted);
  }
  return NULL;
}

static void post(mf_workers *workers, const job *job, int threads) {
  int64_t bundles = mf_divide_up(job->pieces, job->bundle);
  workers->job = *job;
  atomic_store_explicit(&workers->unfinished, bundles, memory_order_relaxed);
  atomic_store_explicit(&workers->dealt, threads, memory_order_relaxed);
  for (int i = 0; i < threads; i++) {
    uint64_t first = (uint64_t)mf_divide_up(bundles * i, threads);
    uint64_t end = (uint64_t)mf_divide_up(bundles * (i + 1), threads);
    atomic_store_explicit(&workers->seats[i].run, (end - first) * ONE_BUNDLE + first, memory_order_release);
  }
  workers->jobs++;
  int awake = workers->started - workers->posted.sleepers;
  ring(&workers->posted, threads - 1 - awake);
}

/* ---- Starting and stopping ---- */

/* Returns 0 or an errno. */
static int start_threads(mf_workers *workers, int wanted) {
  pthread_attr_t attributes;
  int number = pthread_attr_init(&attributes);
  if (number != 0) return number;
  MF_WITH_SIGNALS_HELD();
  number = pthread_attr_setstacksize(&attributes, STACK_BYTES);
  while (number == 0 && workers->started < wanted) {
    seat *next = &workers->seats[workers->started + 1];
    next->workers = workers;
    number = pthread_create(&next->thread, &attributes, serve, next);
    if (number == 0) workers->started++;
  }
  pthread_attr_destroy(&attributes);
  return number;
}

static mf_workers *create(int limit) {
  size_t bytes = sizeof(mf_workers) + ((size_t)limit + 1) * sizeof(seat);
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
    for (int i = 1; i <= workers->started; i++) pthread_join(workers->seats[i].thread, NULL);
  }
  free(workers);
}

/* Leaves a pool of this process with at least `wanted` workers, and at most `limit`. */
static bool provide(mf_workers **workers, int limit, int wanted, mf_error *error) {
  if (!*workers || (*workers)->limit != limit || (*workers)->process != getpid()) {
    mf_workers_stop(*workers);
    *workers = create(limit);
  }
  if (!*workers) {
    mf_fail_host_memory(error, sizeof(mf_workers));
    return false;
  }
  int number = (*workers)->started < wanted ? start_threads(*workers, wanted) : 0;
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

  job.bundle = mf_divide_up(job.pieces, INT32_MAX);
  fegetenv(&job.environment);
  post(*workers, &job, wanted + 1);
  run_unclaimed(*workers, 0);
  wait_until(*workers, is_finished, 0, &(*workers)->finished);
  return true;
}
