/* A host with signal handlers of its own. Each case is a new process that compiles into an empty cache. */
#include "host_process.h"
#include "moonfuse.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

static char root[] = "/tmp/moonfuse-signals-test-XXXXXX";
static mf_error error;

static mf_context *open_afresh(const char *cache) {
  mf_context *context = mf_context_create(NULL, &error);
  CHECK(mf_context_set_cache_dir(context, cache, &error) && mf_context_set_threads(context, 3, &error) &&
        mf_context_set_jit(context, "wait", &error));
  return context;
}

static bool saves_and_loads(mf_context *context, const char *path) {
  mf_tensor *x = threes(context, 64, 64, MF_F64, &error);
  bool is_right = mf_save(path, x, &error) && spans(mf_load(context, path, MF_F64, &error), 3, 3, &error);
  mf_tensor_release(x);
  return is_right;
}

static void check_all_work(mf_context *context) {
  if (!CHECK(squares(context, is_on_cpu() ? MANY : 5, &error) && multiplies(context, 96, &error) &&
             transforms(context, 1 << 14, &error) && saves_and_loads(context, "x.npy") &&
             saves_and_loads(context, "x.csv")))
    printf("  %s\n", error.message);
}

/* ---- Dispositions and masks ---- */

static atomic_int received;

static void count_with_details(int signal, siginfo_t *details, void *machine) {
  (void)signal, (void)details, (void)machine;
  received++;
}

static bool have_same_members(const sigset_t *a, const sigset_t *b) {
  for (int signal = 1; signal < NSIG; signal++)
    if (sigismember(a, signal) != sigismember(b, signal)) return false;
  return true;
}

/* Without SA_RESTART. */
static void handle(int signal) {
  struct sigaction action = {.sa_sigaction = count_with_details, .sa_flags = SA_SIGINFO};
  sigaddset(&action.sa_mask, SIGUSR2);
  CHECK(sigaction(signal, &action, NULL) == 0);
}

static void keep_dispositions(void) {
  static const int handled[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGXFSZ, SIGABRT, SIGFPE, SIGUSR1};
  static struct sigaction before[NSIG];
  sigset_t mask, mask_after;
  for (size_t i = 0; i < sizeof handled / sizeof *handled; i++) handle(handled[i]);
  for (int signal = 1; signal < NSIG; signal++) sigaction(signal, NULL, &before[signal]);
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR2);
  sigaddset(&mask, SIGCHLD);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);

  mf_context *context = open_afresh("dispositions");
  check_all_work(context);
  mf_context_release(context);

  CHECK(pthread_sigmask(SIG_SETMASK, NULL, &mask_after) == 0 && have_same_members(&mask, &mask_after));
  for (int signal = 1; signal < NSIG; signal++) {
    struct sigaction now = {0};
    sigaction(signal, NULL, &now);
    if (signal == SIGSEGV && !is_on_cpu())
      continue; /* the simulator catches the host's touch of device memory */
    if (!CHECK(now.sa_handler == before[signal].sa_handler && now.sa_flags == before[signal].sa_flags &&
               have_same_members(&now.sa_mask, &before[signal].sa_mask)))
      printf("  for signal %d\n", signal);
  }
  CHECK_INTEGER(received, 0);
}

static void leaves_dispositions_and_the_mask_as_they_were(void) { CHECK_IN_CHILD(keep_dispositions); }

/* ---- Delivery ---- */

static void work_through_a_storm(void) {
  handle(SIGUSR1);
  timer_t timer;
  CHECK(!timer_create(CLOCK_MONOTONIC,
                      &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer));
  CHECK(!timer_settime(timer, 0, &(struct itimerspec){{0, 500000}, {0, 1}}, NULL));
  mf_context *context = open_afresh("storm");
  for (int round = 0; round < 3; round++) check_all_work(context);
  CHECK(timer_delete(timer) == 0 && received > 0);

  /* A signal that this thread blocks would go to any other that does not. */
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, SIGHUP);
  CHECK(pthread_sigmask(SIG_BLOCK, &one, NULL) == 0 && kill(getpid(), SIGHUP) == 0);
  check_all_work(context);
  mf_context_release(context);
  CHECK_INTEGER(sigtimedwait(&one, NULL, &(struct timespec){0, 0}), SIGHUP);
}

static void works_through_interruptions_and_takes_none_on_its_threads(void) {
  CHECK_IN_CHILD(work_through_a_storm);
}

/* ---- The C compiler's exit status ---- */

static void reap(int signal) {
  (void)signal;
  int saved = errno;
  while (waitpid(-1, NULL, WNOHANG) > 0) continue;
  errno = saved;
}

static void refuse_what_a_failed_compiler_leaves(const char *cache) {
  static const char *const scripts[] = {"\"$REAL\" \"$@\"; truncate -s 5000 \"$3\"; kill -9 $$",
                                        "echo no library >\"$3\"", "exit 1"};
  char compiler[PATH_MAX];
  CHECK(mf_locate_compiler(compiler, sizeof compiler, &error));
  setenv("REAL", compiler, 1);
  setenv("MOONFUSE_CC", "./broken", 1);
  for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
    mf_context *context = open_afresh(cache);
    CHECK(write_script("broken", scripts[i]) && !squares(context, 5, &error));
    CHECK(error.code == MF_COMPILE_FAILED && count_files(cache) == 0);
    mf_context_release(context);
  }
  setenv("MOONFUSE_CC", compiler, 1);
  mf_context *context = open_afresh(cache);
  CHECK(squares(context, 5, &error) && count_files(cache) == 1);
  mf_context_release(context);
}

static void ignore_children(void) {
  CHECK(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
  refuse_what_a_failed_compiler_leaves("ignored");
}

static void reap_children(void) {
  CHECK(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap}, NULL) == 0);
  refuse_what_a_failed_compiler_leaves("reaped");
}

static void do_nothing(void) {}

/* As a daemon has. */
static void compile_with_a_child_and_no_standard_input(void) {
  pid_t own = start_child(do_nothing);
  CHECK(close(STDIN_FILENO) == 0 && close(STDERR_FILENO) == 0);
  refuse_what_a_failed_compiler_leaves("waited");
  CHECK(status_of(own) == 0 && wait(NULL) < 0 && errno == ECHILD);
}

static void judges_the_compiler_whoever_takes_its_status(void) {
  CHECK_IN_CHILD(ignore_children);
  CHECK_IN_CHILD(reap_children);
  CHECK_IN_CHILD(compile_with_a_child_and_no_standard_input);
}

int main(void) {
  if (!mkdtemp(root) || chdir(root) != 0) return check_finish();
  setenv("MOONFUSE_DEVICE", "cpu", 0);
  RUN(leaves_dispositions_and_the_mask_as_they_were);
  RUN(works_through_interruptions_and_takes_none_on_its_threads);
  if (is_on_cpu()) RUN(judges_the_compiler_whoever_takes_its_status);
  remove_tree(root);
  return check_finish();
}
