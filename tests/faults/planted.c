/* A library with one bug in each function, which only a failure brings out. The sweep must find them all. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#pragma GCC visibility push(default)
bool planted_leak(void);
bool planted_descriptor_leak(void);
bool planted_crash(void);
bool planted_change(int *count);
bool planted_grudge(bool *has_failed);
#pragma GCC visibility pop

/* Volatile, or the compiler would drop each allocation. */
static char *volatile first, *volatile second;

static bool can_allocate(void) {
  second = malloc(1);
  bool allocated = second != NULL;
  free(second);
  return allocated;
}

bool planted_leak(void) {
  first = malloc(1);
  if (!first || !can_allocate()) return false;
  free(first);
  return true;
}

bool planted_descriptor_leak(void) {
  int file = open("/dev/null", O_RDONLY);
  return file >= 0 && can_allocate() && close(file) == 0;
}

bool planted_crash(void) {
  first = malloc(1);
  *(volatile char *)first = 1;
  free(first);
  return true;
}

bool planted_change(int *count) {
  ++*count;
  return can_allocate();
}

bool planted_grudge(bool *has_failed) {
  *has_failed |= !can_allocate();
  return !*has_failed;
}
