/* Violations, leaks, and the verdict at exit. */
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TALLIES = 32 * SIM_MAX_DEVICES };

typedef struct tally {
  CUcontext context;
  const char *kind;
  long live;
} tally;

static tally tallies[MAX_TALLIES];
static int tally_count;
static long violations, unreleased;
static bool has_failed, leaks_are_excused;
static pid_t watched_process;

static void print_line(const char *function, const char *format, va_list arguments) {
  char text[1024];
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): every caller has started it
  vsnprintf(text, sizeof text, format, arguments);
  fprintf(stderr, "cudasim: %s: %s\n", function, text);
  violations++;
}

long sim_violations(void) { return violations; }

#define PRINT_LINE(function, format)         \
  do {                                       \
    va_list arguments;                       \
    va_start(arguments, format);             \
    print_line(function, format, arguments); \
    va_end(arguments);                       \
  } while (0)

void sim_report(const char *function, const char *format, ...) { PRINT_LINE(function, format); }

void sim_report_fatal(const char *function, const char *format, ...) {
  PRINT_LINE(function, format);
  has_failed = true;
}

void sim_report_sticky(CUcontext context, CUresult status, const char *function, const char *format, ...) {
  PRINT_LINE(function, format);
  if (!context->sticky) context->sticky = status;
}

void sim_die(const char *format, ...) {
  PRINT_LINE("cannot go on", format);
  fflush(NULL);
  _exit(SIM_EXIT_STATUS);
}

void *sim_new(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) sim_die("the host has no memory for %zu bytes", bytes);
  return memory;
}

/* ---- Leaks ---- */

void sim_count(CUcontext context, const char *kind, int change) {
  tally *found = tallies;
  while (found < tallies + tally_count && (found->context != context || strcmp(found->kind, kind) != 0))
    found++;
  if (found == tallies + MAX_TALLIES) sim_die("there are too many kinds of object to count");
  if (found == tallies + tally_count) tallies[tally_count++] = (tally){context, kind, 0};
  found->live += change;
  unreleased += change;
}

long sim_unreleased(void) {
  long count = unreleased;
  for (CUdevice device = 0; device < sim_get_settings()->devices; device++)
    count += sim_context_of(device)->references;
  return count;
}

void sim_excuse_leaks(void) { leaks_are_excused = true; }

void sim_report_leaks(CUcontext context, const char *function) {
  /* A lost GPU refuses the calls that release. */
  bool is_excused = leaks_are_excused || (context && context->sticky);
  for (tally *each = tallies; each < tallies + tally_count; each++) {
    if (each->context != context) continue;
    if (each->live > 0 && !is_excused)
      sim_report_fatal(function, "leaked %ld %s%s", each->live, each->kind, each->live > 1 ? "s" : "");
    each->live = 0;
  }
}

/* ---- Exit ---- */

void sim_watch_exit(void) { watched_process = getpid(); }

/* A process that still holds a context has left its state to the system, as it should. */
static void report_leaks_at_exit(void) {
  const sim_settings *settings = sim_get_settings();
  for (CUdevice device = 0; device < settings->devices; device++) {
    CUcontext context = sim_context_of(device);
    if (context->references == 0) continue;
    if (!settings->strict_exit) return;
    if (!leaks_are_excused) sim_report_fatal("exit", "leaked the primary context of device %d", device);
    sim_report_leaks(context, "exit");
  }
  sim_report_leaks(NULL, "exit");
}

/* A destructor runs after the program's own exit handlers, which may still release things. */
__attribute__((destructor)) static void judge_at_exit(void) {
  if (watched_process != getpid()) return;
  report_leaks_at_exit();
  if (!has_failed) return;
  fflush(NULL);
  _exit(SIM_EXIT_STATUS);
}
