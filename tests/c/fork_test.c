/* Forking a process that uses the CPU. A child that hangs is ended by its alarm, and fails. */
#include "core/fork.h"
#include "host_process.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

static char folder[] = "/tmp/moonfuse-fork-test-XXXXXX";
static mf_context *inherited;
static mf_error error;

static mf_context *open_cpu(const char *jit) {
  mf_context *context = mf_context_create("cpu", NULL);
  mf_context_set_threads(context, 3, NULL);
  mf_context_set_jit(context, jit, NULL);
  return context;
}

static void check_all_work(mf_context *context) {
  if (!CHECK(squares(context, MANY, &error) && multiplies(context, 128, &error) &&
             transforms(context, 1 << 15, &error)))
    printf("  %s\n", error.message);
}

/* ---- An idle library ---- */

static void use_and_close(void) {
  check_all_work(inherited);
  mf_context_close(inherited);
}

static void only_close(void) { mf_context_release(inherited); }

static void use_and_fork_again(void) {
  check_all_work(inherited);
  CHECK_IN_CHILD(use_and_close);
  exit(check_state.case_failed);
}

static void a_child_has_the_parents_context_and_leaves_it_alone(void) {
  inherited = open_cpu("wait");
  check_all_work(inherited);
  CHECK_IN_CHILD(use_and_close);
  CHECK_IN_CHILD(only_close);
  CHECK_IN_CHILD(use_and_fork_again);
  check_all_work(inherited);
  mf_context_release(inherited);
}

/* ---- Other threads at work ---- */

static atomic_bool is_stopping;
static atomic_int wrong_answers;

/* Each round loads a kernel, makes a plan and multiplies, which is all that has locks. */
static bool does_one_round(mf_error *failure) {
  mf_context *context = open_cpu("wait");
  bool is_right = squares(context, 5, failure) && transforms(context, 64, failure);
  for (int i = 0; is_right && i < 8; i++) is_right = multiplies(context, 8, failure);
  mf_context_release(context);
  return is_right;
}

static void *keep_working(void *unused) {
  while (!is_stopping) wrong_answers += !does_one_round(NULL);
  return unused;
}

/* A machine can be too busy for a fork's patience. */
static void do_one_round(void) {
  CHECK(does_one_round(&error) || (mf_fork_damage() && error.code == MF_DEVICE_LOST));
}

/* The first forks meet the libraries as they load. */
static void fork_among_threads(void) {
  const char *asked = getenv("MOONFUSE_TEST_FORKS");
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) CHECK(pthread_create(&threads[i], NULL, keep_working, NULL) == 0);
  for (long forks = asked ? strtol(asked, NULL, 10) : 60; forks > 0 && CHECK_IN_CHILD(do_one_round);) forks--;
  is_stopping = true;
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  CHECK_INTEGER(wrong_answers, 0);
}

static void a_child_works_whatever_other_threads_were_doing(void) { CHECK_IN_CHILD(fork_among_threads); }

/* ---- A compiler at work ---- */

static void *square(void *context) { return squares(context, 5, NULL) ? context : NULL; }

/* It outlives the parent's compilation, with a copy of every descriptor that was open. */
static void compile_too_and_linger(void) {
  unsetenv("MOONFUSE_CC");
  do_one_round();
  CHECK(close(open("lingering", O_RDONLY)) == 0);
}

static void fork_during_a_compilation(void) {
  char compiler[PATH_MAX];
  CHECK(chdir(folder) == 0 && mf_locate_compiler(compiler, sizeof compiler, &error));
  CHECK(!mkfifo("started", S_IRWXU) && !mkfifo("resumed", S_IRWXU) && !mkfifo("lingering", S_IRWXU));
  CHECK(write_script("paused", ": >started; : <resumed; exec \"$REAL\" \"$@\""));
  setenv("REAL", compiler, 1);
  setenv("MOONFUSE_CC", "./paused", 1);
  setenv("MOONFUSE_CACHE_DIR", folder, 1);
  mf_context *context = open_cpu("wait");
  pthread_t thread;
  void *result = NULL;
  CHECK(pthread_create(&thread, NULL, square, context) == 0 && close(open("started", O_RDONLY)) == 0);
  pid_t child = start_child(compile_too_and_linger);
  CHECK(close(open("resumed", O_WRONLY)) == 0 && pthread_join(thread, &result) == 0 && result);
  CHECK(close(open("lingering", O_WRONLY)) == 0 && status_of(child) == 0);
}

static void a_child_and_a_running_compiler_ignore_each_other(void) {
  CHECK_IN_CHILD(fork_during_a_compilation);
}

/* ---- A thread that will not leave ---- */

static void do_without_libraries(void) {
  CHECK(!multiplies(inherited, 8, &error) && error.code == MF_DEVICE_LOST);
  CHECK(!transforms(inherited, 128, &error) && error.code == MF_DEVICE_LOST);
  mf_context_release(inherited);
  CHECK(!squares(open_cpu("wait"), 5, &error) && error.code == MF_DEVICE_LOST);
  CHECK(squares(open_cpu("auto"), MANY, &error));
}

/* As when a signal handler forks on a thread that is inside OpenBLAS. */
static void a_fork_gives_up_waiting_and_its_child_says_so(void) {
  inherited = open_cpu("wait");
  check_all_work(inherited);
  mf_delay_forks();
  CHECK_IN_CHILD(do_without_libraries);
  mf_allow_forks();
  check_all_work(inherited);
  mf_context_release(inherited);
}

int main(void) {
  if (!mkdtemp(folder)) return check_finish();
  if (!getenv("MOONFUSE_CACHE_DIR")) setenv("MOONFUSE_CACHE_DIR", folder, 1);
  /* The sanitizers' allocators have locks that a fork does not release. */
  if (!getenv("MOONFUSE_TEST_SANITIZED")) RUN(a_child_works_whatever_other_threads_were_doing);
  RUN(a_child_and_a_running_compiler_ignore_each_other);
  RUN(a_child_has_the_parents_context_and_leaves_it_alone);
  RUN(a_fork_gives_up_waiting_and_its_child_says_so);
  remove_tree(folder);
  return check_finish();
}
