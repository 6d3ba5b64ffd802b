/* The plan of faults, and the ledger of what the watched libraries hold. */
#include "injector.h"

#include <errno.h>
#include <execinfo.h>
#include <poll.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FRAMES = 16 };

fault_plan faults_plan;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *struck_frames[MAX_FRAMES];
static int struck_depth;

/* ---- Striking ---- */

bool faults_strike(fault_kind kind, const char *function, int number) {
  fault_plan *plan = &faults_plan;
  if (!plan->is_armed || kind != plan->kind || strncmp(function, plan->prefix, strlen(plan->prefix)) != 0)
    return false;
  pthread_mutex_lock(&lock);
  bool strikes = plan->struck ? plan->persists : --plan->countdown == 0;
  if (strikes && !plan->struck) {
    plan->struck = function;
    struck_depth = backtrace(struck_frames, MAX_FRAMES);
  }
  pthread_mutex_unlock(&lock);
  if (strikes) errno = number;
  return strikes;
}

static bool has_any(const char *function, const char *const *words) {
  while (*words && !strstr(function, *words)) words++;
  return *words != NULL;
}

int faults_gpu_status(const char *function) {
  /* The driver is last, since its prefix starts the others. */
  static const struct library {
    const char *prefix;
    int internal_error, out_of_memory;
  } libraries[] = {{"nvrtc", 11, 1}, {"cublas", 14, 3}, {"cufft", 5, 2}, {"cudnn", 4000, 4004}, {"", 999, 2}};
  static const char *const allocating[] = {"Alloc",       "Create", "Retain", "Load",    "Launch",
                                           "Instantiate", "Add",    "Plan",   "Compile", "Convolution",
                                           "Gemm",        "Exec",   NULL};
  static const char *const releasing[] = {"Destroy", NULL};
  enum { ILLEGAL_ADDRESS = 700 };

  const struct library *library = libraries;
  while (strncmp(function, library->prefix, strlen(library->prefix)) != 0) library++;
  if (faults_strike(FAULT_GPU, function, 0)) return library->internal_error;
  if (has_any(function, allocating) && !has_any(function, releasing) &&
      faults_strike(FAULT_GPU_MEMORY, function, 0))
    return library->out_of_memory;
  /* These need no GPU. */
  static const char *const detached[] = {"cuInit", "cuDriver", "cuDevice", "cuGetError", "cuCtx", NULL};
  bool may_lose = !library->prefix[0] && !has_any(function, detached);
  return may_lose && faults_strike(FAULT_GPU_LOSS, function, 0) ? ILLEGAL_ADDRESS : 0;
}

/* ---- Reporting ---- */

static void print(const char *text) { (void)!write(STDERR_FILENO, text, strlen(text)); }

void faults_print_stack(void) {
  if (faults_plan.struck) backtrace_symbols_fd(struck_frames, struck_depth, STDERR_FILENO);
}

static void report_crash(int number) {
  void *frames[MAX_FRAMES];
  print(faults_plan.label);
  print(": crashed in\n");
  backtrace_symbols_fd(frames, backtrace(frames, MAX_FRAMES), STDERR_FILENO);
  print("after a failure in\n");
  faults_print_stack();
  raise(number);
}

void faults_report_crashes(void) {
  const int signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
  const struct sigaction reporting = {.sa_handler = report_crash, .sa_flags = (int)SA_RESETHAND};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    struct sigaction before;
    if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
      sigaction(signals[i], &reporting, NULL);
  }
}

/* ---- The ledger ---- */

typedef struct item {
  uintptr_t key;
  size_t bytes;
} item;

static void *ledger;
static long held;

static int by_key(const void *first, const void *second) {
  const item *a = first, *b = second;
  return (a->key > b->key) - (a->key < b->key);
}

void faults_hold(uintptr_t key, size_t bytes) {
  item *added = malloc(sizeof *added);
  if (!added) abort();
  *added = (item){key, bytes};
  pthread_mutex_lock(&lock);
  item **place = tsearch(added, &ledger, by_key);
  if (!place) abort();
  if (*place != added)
    free(added); /* a library that is opened twice has one handle */
  else
    held++;
  pthread_mutex_unlock(&lock);
}

size_t faults_let_go(uintptr_t key) {
  pthread_mutex_lock(&lock);
  item **place = tfind(&(item){key, 0}, &ledger, by_key), *found = place ? *place : NULL;
  size_t bytes = found ? found->bytes : 0;
  if (found) {
    tdelete(found, &ledger, by_key);
    held--;
  }
  pthread_mutex_unlock(&lock);
  free(found);
  return bytes;
}

static long count_open_files(void) {
  enum { MOST_FILES = 128 };
  struct pollfd files[MOST_FILES];
  for (int i = 0; i < MOST_FILES; i++) files[i] = (struct pollfd){.fd = i};
  if (poll(files, MOST_FILES, 0) < 0) abort();
  long count = 0;
  for (int i = 0; i < MOST_FILES; i++) count += !(files[i].revents & POLLNVAL);
  return count;
}

long faults_held(void) { return held + (faults_mapped_bytes != 0) + count_open_files(); }
