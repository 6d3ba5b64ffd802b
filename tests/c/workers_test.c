/* The CPU back end's threads. */
#include "check.h"
#include "cpu/workers.h"

#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The sanitizers start threads and reserve address space of their own. */
static bool is_sanitized(void) { return getenv("MOONFUSE_TEST_SANITIZED") != NULL; }

enum { MAX_ITEMS = 1000, DEADLINE_SECONDS = 120 };

/* ---- Counting threads. One that has been joined is still listed, until the kernel gets round to it. ---- */

typedef struct census {
  int count;
  long ids[MAX_ITEMS];
} census;

static census take_census(void) {
  census found = {0};
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; tasks && found.count < MAX_ITEMS && (task = readdir(tasks));)
    if (task->d_name[0] != '.') found.ids[found.count++] = strtol(task->d_name, NULL, 10);
  if (tasks) closedir(tasks);
  return found;
}

static int count_newcomers(const census *before) {
  const census now = take_census();
  int count = now.count;
  for (int i = 0; i < now.count; i++)
    for (int j = 0; j < before->count; j++) count -= now.ids[i] == before->ids[j];
  return count;
}

static bool newcomers_settle_at(const census *before, int wanted) {
  for (int tries = 0; tries < 20000; tries++, usleep(1000))
    if (count_newcomers(before) == wanted) return true;
  return false;
}

/* ---- Counting visits ---- */

typedef struct tally {
  int64_t count, grain;
  int visits[MAX_ITEMS]; /* not atomic: the pool must order them before its return */
  atomic_int odd_pieces;
} tally;

static void visit(void *argument, int64_t begin, int64_t end) {
  tally *tally = argument;
  int64_t whole_end = begin + tally->grain < tally->count ? begin + tally->grain : tally->count;
  if (begin % tally->grain != 0 || end != whole_end) tally->odd_pieces++;
  for (int64_t i = begin; i < end; i++) tally->visits[i]++;
}

static bool visits_each_once(mf_workers **workers, int threads, int64_t count, int64_t grain) {
  tally tally = {.count = count, .grain = grain};
  bool held = mf_workers_run(workers, threads, visit, &tally, count, grain, NULL) && tally.odd_pieces == 0;
  for (int i = 0; i < MAX_ITEMS; i++) held = held && tally.visits[i] == (i < count);
  return held;
}

/* ---- Meeting: each piece waits for all the others, so each has a thread to itself ---- */

typedef struct meeting {
  int size;
  atomic_int arrived, rounding_upward, open_to_signals;
} meeting;

static void attend(void *argument, int64_t begin, int64_t end) {
  meeting *meeting = argument;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  volatile float one = 1, tiny = 1e-20F;
  meeting->rounding_upward += one + tiny > one;
  meeting->open_to_signals += !sigismember(&blocked, SIGINT);
  meeting->arrived += (int)(end - begin);
  while (meeting->arrived < meeting->size) usleep(100);
}

static bool meet(mf_workers **workers, int threads, meeting *result) {
  *result = (meeting){.size = threads};
  return mf_workers_run(workers, threads, attend, result, threads, 1, NULL) && result->arrived == threads;
}

static bool holds_in_child(bool (*test)(mf_workers **workers), mf_workers **workers) {
  pid_t child = fork();
  if (child == 0) {
    alarm(DEADLINE_SECONDS);
    _exit(test(workers) ? 0 : 1);
  }
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* ---- Cases ---- */

static void covers_every_item_once(void) {
  const int64_t counts[] = {0, 1, 2, 63, 64, 65, MAX_ITEMS}, grains[] = {1, 7, 64, 5000};
  mf_workers *workers = NULL;
  for (int threads = 1; threads <= 5; threads++)
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
      for (size_t j = 0; j < sizeof grains / sizeof *grains; j++)
        CHECK(visits_each_once(&workers, threads, counts[i], grains[j]));
  mf_workers_stop(workers);
}

/* The pauses straddle the moment at which workers fall asleep. */
static void keeps_jobs_apart(void) {
  mf_workers *workers = NULL;
  for (int round = 0; round < 20000 && CHECK(visits_each_once(&workers, 3, 2 + round % 40, 1)); round++)
    if (round % 50 == 0) usleep((useconds_t)(round / 50 % 120));
  mf_workers_stop(workers);
}

static void starts_only_the_threads_it_needs(void) {
  mf_workers *workers = NULL;
  const census before = take_census();
  CHECK(visits_each_once(&workers, 8, 100, 100) && visits_each_once(&workers, 1, 100, 1));
  CHECK(workers == NULL);
  CHECK(visits_each_once(&workers, 8, 3, 1) && newcomers_settle_at(&before, 2));
  CHECK(visits_each_once(&workers, 8, 100, 1) && newcomers_settle_at(&before, 7));
  CHECK(visits_each_once(&workers, 2, 100, 1) && newcomers_settle_at(&before, 1));
  mf_workers_stop(workers);
  CHECK(newcomers_settle_at(&before, 0));
}

static void sleeps_when_idle_and_wakes_for_work(void) {
  mf_workers *workers = NULL;
  meeting meeting;
  CHECK(meet(&workers, 4, &meeting));
  clock_t before = clock();
  usleep(300000);
  CHECK(clock() - before < CLOCKS_PER_SEC / 20);
  CHECK(meet(&workers, 4, &meeting));
  mf_workers_stop(workers);
}

static void adopts_the_rounding_mode(void) {
  mf_workers *workers = NULL;
  meeting meeting;
  const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_TONEAREST};
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
    fesetround(modes[i]);
    CHECK(meet(&workers, 3, &meeting));
    CHECK_INTEGER(meeting.rounding_upward, modes[i] == FE_UPWARD ? 3 : 0);
  }
  mf_workers_stop(workers);
}

static void leaves_signals_to_the_caller(void) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, NULL);
  mf_workers *workers = NULL;
  meeting meeting;
  CHECK(meet(&workers, 3, &meeting));
  CHECK_INTEGER(meeting.open_to_signals, 1);
  mf_workers_stop(workers);
}

static bool stops(mf_workers **workers) {
  mf_workers_stop(*workers);
  return true;
}

static bool meets_and_stops(mf_workers **workers) {
  meeting meeting;
  return meet(workers, 3, &meeting) && stops(workers);
}

static void survives_a_fork(void) {
  mf_workers *workers = NULL;
  meeting meeting;
  CHECK(meet(&workers, 3, &meeting));
  CHECK(holds_in_child(stops, &workers));
  CHECK(holds_in_child(meets_and_stops, &workers));
  CHECK(meets_and_stops(&workers));
}

static bool fails_without_room_for_stacks(mf_workers **workers) {
  struct rlimit usual;
  getrlimit(RLIMIT_AS, &usual);
  setrlimit(RLIMIT_AS, &(struct rlimit){256 << 20, usual.rlim_max});
  mf_error error;
  tally tally = {.count = MAX_ITEMS, .grain = 1};
  bool failed = !mf_workers_run(workers, MAX_ITEMS, visit, &tally, MAX_ITEMS, 1, &error);
  setrlimit(RLIMIT_AS, &usual);
  return failed && error.code == MF_THREAD_POOL_FAILED && mf_error_field(&error, "reason") &&
         tally.visits[0] == 0 && meets_and_stops(workers);
}

static void reports_threads_that_cannot_start(void) {
  mf_workers *workers = NULL;
  CHECK(holds_in_child(fails_without_room_for_stacks, &workers));
}

int main(void) {
  alarm(DEADLINE_SECONDS); /* a lost wake-up would otherwise hang the suite */
  RUN(covers_every_item_once);
  RUN(keeps_jobs_apart);
  RUN(starts_only_the_threads_it_needs);
  RUN(sleeps_when_idle_and_wakes_for_work);
  RUN(adopts_the_rounding_mode);
  RUN(leaves_signals_to_the_caller);
  if (!is_sanitized()) {
    RUN(survives_a_fork);
    RUN(reports_threads_that_cannot_start);
  }
  return check_finish();
}
