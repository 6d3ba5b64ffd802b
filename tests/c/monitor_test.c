/* Interrupts and log messages, through the public header. */
#include "moonfuse.h"

#include <dirent.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "check.h"

static mf_error error;
static mf_monitor *monitor;
static mf_context *context;

#define CHECK_INTERRUPTED(call) CHECK_FAILS(call, MF_INTERRUPTED)

/* Keeps a tensor until the case ends. */
static mf_tensor *held[64];
static int held_count;

static mf_tensor *hold(mf_tensor *x) { return held[held_count++] = x; }

static void start(const char *device) {
  context = mf_context_create(device, &error);
  mf_context_set_monitor(context, monitor);
}

static void finish(void) {
  while (held_count > 0) mf_tensor_release(held[--held_count]);
  mf_context_release(context);
  CHECK(!mf_monitor_clear_interrupt(monitor));
}

static mf_tensor *number(double value) { return hold(mf_number(context, value, &error)); }
static mf_tensor *ramp(int64_t count) {
  return hold(mf_range_integers(context, 1, count, 1, MF_F32, &error));
}
static bool evaluate(const mf_tensor *x) { return mf_eval(&x, 1, &error); }

static float element(const mf_tensor *x, int64_t index) {
  float value = NAN;
  mf_read_element(x, &index, 1, &value, sizeof value, MF_F32, &error);
  return value;
}

/* ---- Interrupts ---- */

static void a_request_waits_for_one_call_unless_it_is_cleared(void) {
  start(NULL);
  mf_monitor_interrupt(monitor);
  mf_monitor_interrupt(monitor);
  mf_tensor *x = hold(mf_binary(MF_MUL, ramp(8), number(2), &error));
  CHECK_INTERRUPTED(evaluate(x));
  CHECK_STRING(error.op, "eval");
  CHECK(evaluate(x) && element(x, 7) == 16);
  mf_monitor_interrupt(monitor);
  CHECK(mf_monitor_clear_interrupt(monitor));
  CHECK(evaluate(ramp(8)));
  finish();
}

static void writes_happen_whole_or_not_at_all(void) {
  start(NULL);
  mf_tensor *x = ramp(64);
  const mf_selector strided = {MF_SELECT_RANGE, 0, 4, 2};
  CHECK(evaluate(x));
  mf_function *function = mf_trace_begin(context, &error);
  CHECK(mf_assign_index(x, &strided, 1, number(-2), &error) && mf_trace_end(function, NULL, 0, &error));
  const mf_call_arguments none = {NULL, 0, NULL, 0};
  mf_monitor_interrupt(monitor);
  CHECK_INTERRUPTED(mf_function_call(function, &none, NULL, 0, &error));
  CHECK(element(x, 0) == 1 && element(x, 4) == 5);
  CHECK(mf_function_call(function, &none, NULL, 0, &error) == MF_CALLED && element(x, 4) == -2);
  mf_monitor_interrupt(monitor);
  CHECK_INTERRUPTED(mf_assign_index(x, &strided, 1, ramp(3), &error));
  CHECK(element(x, 0) == -2 && element(x, 4) == -2);
  /* This write has nothing to compute before it begins. */
  mf_monitor_interrupt(monitor);
  CHECK(mf_assign_index(x, &strided, 1, number(7), &error) && mf_monitor_clear_interrupt(monitor));
  CHECK(element(x, 0) == 7 && element(x, 4) == 7);
  mf_function_release(function);
  finish();
}

static void on_alarm(int signal_number) {
  (void)signal_number;
  mf_monitor_interrupt(monitor); // NOLINT(bugprone-signal-handler): it only sets a lock-free flag
}

static void *interrupt_soon(void *unused) {
  usleep(20000);
  mf_monitor_interrupt(monitor);
  return unused;
}

/* One kernel of 10^13 sines, which would take hours: the case ends only if the kernel is stopped. */
static mf_tensor *endless(mf_tensor *x) {
  mf_tensor *products = hold(mf_outer(x, x, &error));
  return hold(mf_reduce(MF_SUM, hold(mf_unary(MF_SIN, products, &error)), (int64_t[]){1}, 1, NULL, &error));
}

static void a_running_kernel_stops(void) {
  const int64_t length = 3 << 20;
  signal(SIGALRM, on_alarm);
  for (int threads = 1; threads <= 2; threads++) {
    start("cpu");
    mf_tensor *x = ramp(length), *sums = endless(x);
    CHECK(mf_context_set_threads(context, threads, &error) && evaluate(x));
    mf_function *function = mf_trace_begin(context, &error);
    const mf_tensor *traced = endless(x);
    CHECK(mf_trace_end(function, &traced, 1, &error));
    /* A request that comes during compiling stops the call before its kernel. */
    for (int64_t launches = mf_context_stats(context)->launches;
         mf_context_stats(context)->launches == launches;) {
      setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20000}}, NULL);
      CHECK_INTERRUPTED(evaluate(sums));
    }
    pthread_t thread;
    mf_tensor *result;
    if (!CHECK(pthread_create(&thread, NULL, interrupt_soon, NULL) == 0)) return;
    CHECK_INTERRUPTED(mf_function_call(function, &(mf_call_arguments){NULL, 0, NULL, 0}, &result, 1, &error));
    pthread_join(thread, NULL);
    CHECK(element(hold(mf_binary(MF_ADD, x, x, &error)), length - 1) == 2 * length);
    mf_function_release(function);
    finish();
  }
}

static void one_monitor_covers_a_lua_state(void) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  CHECK(mf_lua_monitor(state) == NULL);
  lua_pushcfunction(state, luaopen_moonfuse);
  lua_call(state, 0, 1);
  lua_setglobal(state, "mf");
  mf_monitor *own = mf_lua_monitor(state);
  const char *scripts[] = {
      "return select(2, pcall(mf.eval, mf.range(1, 8))).code",
      "return select(2, pcall(mf.eval, mf.range(1, 8, 1, { device = mf.context() }))).code"};
  for (int i = 0; i < 2; i++) {
    mf_monitor_interrupt(own);
    CHECK(luaL_dostring(state, scripts[i]) == 0);
    CHECK_STRING(lua_tostring(state, -1), "INTERRUPTED");
  }
  lua_close(state);
  mf_monitor_interrupt(own);
  CHECK(mf_monitor_clear_interrupt(own));
  mf_monitor_release(own);
}

/* ---- Messages ---- */

typedef struct journal {
  pthread_t thread;
  char text[8192];
} journal;

static void note(void *user, mf_log_level level, const char *message) {
  journal *j = user;
  size_t used = strlen(j->text);
  CHECK(pthread_equal(j->thread, pthread_self()));
  snprintf(j->text + used, sizeof j->text - used, "%d %s\n", (int)level, message);
}

/* Runs one kernel in a new context, and keeps what is said of it. */
static void run_once(journal *j, const char *cache, mf_log_level least) {
  j->text[0] = '\0';
  mf_monitor_set_log(monitor, least, note, j);
  start(NULL);
  CHECK(mf_context_set_cache_dir(context, cache, &error) && mf_context_set_jit(context, "wait", &error));
  CHECK(evaluate(ramp(8)) && mf_reclaim(context, &error));
  finish();
}

static void spoil_entries(const char *cache, bool removes) {
  DIR *folder = opendir(cache);
  for (const struct dirent *entry; folder && (entry = readdir(folder));) {
    int file = openat(dirfd(folder), entry->d_name, O_WRONLY | O_APPEND);
    if (file < 0) continue;
    CHECK(removes ? unlinkat(dirfd(folder), entry->d_name, 0) == 0 : write(file, "?", 1) == 1);
    close(file);
  }
  if (folder) closedir(folder);
}

static void tells_of_compiles_the_cache_and_reclaims(void) {
  char cache[] = "/tmp/moonfuse-monitor-XXXXXX";
  if (!CHECK(mkdtemp(cache) != NULL)) return;
  journal j = {.thread = pthread_self()};
  run_once(&j, cache, MF_LOG_INFO);
  CHECK(j.text[0] == '1' && strstr(j.text, "compiled kernel") && strstr(j.text, " ms\n") &&
        strstr(j.text, "reclaiming"));
  run_once(&j, cache, MF_LOG_DEBUG);
  CHECK(j.text[0] == '0' && strstr(j.text, "in the cache") && !strstr(j.text, "compiled"));
  spoil_entries(cache, false);
  run_once(&j, cache, MF_LOG_WARNING);
  CHECK(j.text[0] == '2' && strstr(j.text, "damaged") && !strstr(j.text, "compiled"));
  mf_monitor_set_log(monitor, MF_LOG_DEBUG, NULL, NULL);
  spoil_entries(cache, true);
  CHECK(rmdir(cache) == 0);
}

int main(void) {
  monitor = mf_monitor_create(&error);
  RUN(a_request_waits_for_one_call_unless_it_is_cleared);
  RUN(writes_happen_whole_or_not_at_all);
  RUN(a_running_kernel_stops);
  RUN(one_monitor_covers_a_lua_state);
  RUN(tells_of_compiles_the_cache_and_reclaims);
  mf_monitor_release(monitor);
  return check_finish();
}
