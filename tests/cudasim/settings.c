/* The simulator's environment variables, and the faults that they plan. */
#include "driver.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FAULTS = 32, MAX_NAME = 64 };

typedef struct planned_fault {
  char function[MAX_NAME];
  uint64_t calls_left;
  int status;
} planned_fault;

static sim_settings settings;
static planned_fault call_faults[MAX_FAULTS], launch_fault = {.status = CUDA_ERROR_ILLEGAL_ADDRESS};
static int call_fault_count;
static int (*fault_source)(const char *function);

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

/* Reads a number within the bounds, and moves past it. */
static bool take_number(const char **text, uint64_t least, uint64_t most, uint64_t *number) {
  if (!isdigit((unsigned char)**text)) return false;
  char *end;
  errno = 0;
  *number = strtoull(*text, &end, 10);
  *text = end;
  return errno == 0 && *number >= least && *number <= most;
}

static bool take_status(const char **text, int *status) {
  uint64_t number;
  if (*(*text)++ != ':' || !take_number(text, 1, INT32_MAX, &number)) return false;
  *status = (int)number;
  return true;
}

static uint64_t read_number(const char *name, uint64_t most, uint64_t otherwise) {
  const char *text = variable(name);
  uint64_t number = otherwise;
  if (text && (!take_number(&text, 0, most, &number) || *text))
    sim_die("%s must be a whole number up to %llu", name, (unsigned long long)most);
  return number;
}

static bool plan_call_faults(const char *text) {
  do {
    size_t length = strcspn(text, ":,");
    if (call_fault_count == MAX_FAULTS || length == 0 || length >= MAX_NAME || text[length] != ':')
      return false;
    planned_fault *fault = &call_faults[call_fault_count++];
    memcpy(fault->function, text, length);
    text += length + 1;
    if (!take_number(&text, 1, UINT64_MAX, &fault->calls_left) || !take_status(&text, &fault->status))
      return false;
  } while (*text++ == ',');
  return text[-1] == '\0';
}

static bool plan_launch_fault(const char *text) {
  return take_number(&text, 1, UINT64_MAX, &launch_fault.calls_left) &&
         (!*text || (take_status(&text, &launch_fault.status) && !*text)) &&
         sim_is_sticky((CUresult)launch_fault.status);
}

const sim_settings *sim_get_settings(void) {
  static bool is_read;
  if (is_read) return &settings;
  is_read = true;
  settings.devices = (int)read_number("CUDASIM_DEVICES", SIM_MAX_DEVICES, 1);
  settings.memory_bytes = read_number("CUDASIM_MEMORY", 1ULL << 38, 4ULL << 30);
  settings.strict_exit = read_number("CUDASIM_STRICT_EXIT", 1, 0);
  settings.is_stalled = read_number("CUDASIM_STALLED", 1, 0);
  settings.allows_races = read_number("CUDASIM_ALLOW_RACES", 1, 0);
  const char *calls = variable("CUDASIM_FAIL"), *launch = variable("CUDASIM_FAULT_AT_LAUNCH");
  if (calls && !plan_call_faults(calls))
    sim_die("CUDASIM_FAIL must be FUNCTION:N:STATUS, or up to %d of them with commas between", MAX_FAULTS);
  if (launch && !plan_launch_fault(launch))
    sim_die("CUDASIM_FAULT_AT_LAUNCH must be N, or N:STATUS with a sticky status");
  return &settings;
}

bool sim_is_named(const char *pattern, const char *function) {
  size_t length = strlen(pattern);
  if (strcmp(pattern, "*") == 0) return true;
  if (strncmp(pattern, function, length) != 0) return false;
  return !function[length] || strncmp(function + length, "_v", 2) == 0;
}

static bool is_due(planned_fault *fault) { return fault->calls_left > 0 && --fault->calls_left == 0; }

/* Whether a program that sees the function fail may be unable to release something. */
static bool is_needed_to_release(const char *function) {
  static const char *const words[] = {"Free", "Destroy", "Unload", "Release", "CtxPush", "CtxSetCurrent"};
  for (size_t i = 0; i < sizeof words / sizeof *words; i++)
    if (strstr(function, words[i])) return true;
  return false;
}

void sim_set_fault_source(int (*source)(const char *function)) {
  fault_source = source;
  sim_excuse_leaks();
}

int sim_next_call_fault(const char *function) {
  int status = fault_source ? fault_source(function) : 0;
  for (int i = 0; i < call_fault_count; i++)
    if (sim_is_named(call_faults[i].function, function) && is_due(&call_faults[i]))
      status = call_faults[i].status;
  if (status && is_needed_to_release(function)) sim_excuse_leaks();
  return status;
}

CUresult sim_next_launch_fault(void) {
  return is_due(&launch_fault) ? (CUresult)launch_fault.status : CUDA_SUCCESS;
}
