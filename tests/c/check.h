/* The harness of the C tests. A program runs its cases with RUN and returns check_finish(). */
#ifndef MF_TESTS_CHECK_H
#define MF_TESTS_CHECK_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Each check reports a failure and lets the case go on. It yields whether it held. One thread only. */
#define CHECK(condition) check_that((condition), #condition, __FILE__, __LINE__)
#define CHECK_INTEGER(got, want) check_integer((int64_t)(got), (int64_t)(want), #got, __FILE__, __LINE__)
#define CHECK_CLOSE(got, want, tolerance) check_close((got), (want), (tolerance), #got, __FILE__, __LINE__)
#define CHECK_STRING(got, want) check_string((got), (want), #got, __FILE__, __LINE__)
/* The call gives NULL or false, and sets the test's `error` to this code. */
#define CHECK_FAILS(call, want)                                 \
  do {                                                          \
    error.code = MF_OK;                                         \
    CHECK(!(call));                                             \
    CHECK_STRING(mf_code_name(error.code), mf_code_name(want)); \
  } while (0)

/* Runs `void test(void)` as one case. */
#define RUN(test) check_run((test), #test)

static struct {
  int passed, failed;
  bool case_failed;
} check_state;

static inline bool check_that(bool held, const char *text, const char *file, int line) {
  if (!held) {
    printf("%s:%d: failed: %s\n", file, line, text);
    check_state.case_failed = true;
  }
  return held;
}

static inline bool check_integer(int64_t got, int64_t want, const char *text, const char *file, int line) {
  if (check_that(got == want, text, file, line)) return true;
  printf("  got %lld, want %lld\n", (long long)got, (long long)want);
  return false;
}

/* The tolerance is absolute below 1 and relative above it. NaN matches NaN. */
static inline bool check_close(double got, double want, double tolerance, const char *text, const char *file,
                               int line) {
  double scale = want < -1 ? -want : (want > 1 ? want : 1);
  double distance = got > want ? got - want : want - got;
  bool held = got == want || (isnan(got) && isnan(want)) || (isfinite(want) && distance <= tolerance * scale);
  if (check_that(held, text, file, line)) return true;
  printf("  got %.17g, want %.17g\n", got, want);
  return false;
}

static inline bool check_string(const char *got, const char *want, const char *text, const char *file,
                                int line) {
  if (check_that(got && strcmp(got, want) == 0, text, file, line)) return true;
  printf("  got \"%s\", want \"%s\"\n", got ? got : "(NULL)", want);
  return false;
}

static inline void check_run(void (*test)(void), const char *name) {
  check_state.case_failed = false;
  test();
  if (check_state.case_failed) {
    printf("FAIL %s\n", name);
    check_state.failed++;
  } else {
    check_state.passed++;
  }
  (void)fflush(stdout);
}

/* Prints the totals, and gives the program's exit status. */
static inline int check_finish(void) {
  printf("%d passed, %d failed\n", check_state.passed, check_state.failed);
  return check_state.failed == 0 && check_state.passed > 0 ? 0 : 1;
}

#endif
