/* What a watched library gets for the functions that allocate. New and freed memory is filled with a pattern
 * that is no valid address, so that a cleanup which trusts either crashes. */
#include "injector.h"

#include <dlfcn.h>
#include <errno.h>
#include <iconv.h>
#include <locale.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { POISON = 0xa5, MOST_POISONED = 4096 };

static bool runs_out(const char *function) { return faults_strike(FAULT_MEMORY, function, ENOMEM); }

static void *held(void *memory, size_t bytes) {
  if (memory) faults_hold((uintptr_t)memory, bytes);
  return memory;
}

/* AddressSanitizer has its own poison, which forbids writing to the pool's blocks. */
static bool is_sanitized;

__attribute__((constructor)) static void look_for_sanitizer(void) {
  is_sanitized = dlsym(RTLD_DEFAULT, "__asan_init") != NULL;
}

/* Through a volatile pointer, since a compiler drops a memset before a free. */
static void *poisoned(void *memory, size_t bytes) {
  static void *(*const volatile fill)(void *, int, size_t) = memset;
  if (memory && !is_sanitized) fill(memory, POISON, bytes < MOST_POISONED ? bytes : MOST_POISONED);
  return memory;
}

static void *counted_malloc(size_t bytes) { return held(poisoned(malloc(bytes), bytes), bytes); }

static void *counted_memalign(size_t alignment, size_t bytes) {
  return held(poisoned(memalign(alignment, bytes), bytes), bytes);
}

static void counted_free(void *memory) {
  if (memory) free(poisoned(memory, faults_let_go((uintptr_t)memory)));
}

static void *failing_malloc(size_t bytes) { return runs_out("malloc") ? NULL : counted_malloc(bytes); }

static void *failing_calloc(size_t count, size_t bytes) {
  return runs_out("calloc") ? NULL : held(calloc(count, bytes), count * bytes);
}

/* It always moves the block, which shows up a pointer that was kept across it. */
static void *counted_realloc(void *memory, size_t bytes) {
  void *moved = counted_malloc(bytes);
  if (!moved || !memory) return moved;
  size_t before = malloc_usable_size(memory);
  memcpy(moved, memory, before < bytes ? before : bytes);
  counted_free(memory);
  return moved;
}

static void *failing_realloc(void *memory, size_t bytes) {
  return runs_out("realloc") ? NULL : counted_realloc(memory, bytes);
}

static void *failing_aligned_alloc(size_t alignment, size_t bytes) {
  return runs_out("aligned_alloc") ? NULL : counted_memalign(alignment, bytes);
}

static int failing_posix_memalign(void **memory, size_t alignment, size_t bytes) {
  if (runs_out("posix_memalign")) return ENOMEM;
  *memory = counted_memalign(alignment, bytes);
  return *memory ? 0 : ENOMEM;
}

static char *failing_strdup(const char *text) { return runs_out("strdup") ? NULL : held(strdup(text), 0); }

static char *failing_strndup(const char *text, size_t length) {
  return runs_out("strndup") ? NULL : held(strndup(text, length), 0);
}

__attribute__((format(printf, 2, 3))) static int failing_asprintf(char **text, const char *format, ...) {
  if (runs_out("asprintf")) return -1;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(text, format, arguments);
  va_end(arguments);
  if (length >= 0) held(*text, 0);
  return length;
}

static char *failing_realpath(const char *path, char *resolved) {
  if (resolved) return realpath(path, resolved);
  return runs_out("realpath") ? NULL : held(realpath(path, NULL), 0);
}

static locale_t failing_newlocale(int mask, const char *name, locale_t base) {
  return runs_out("newlocale") ? (locale_t)0 : newlocale(mask, name, base);
}

static iconv_t failing_iconv_open(const char *to, const char *from) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how it fails
  return runs_out("iconv_open") ? (iconv_t)-1 : iconv_open(to, from);
}

_Atomic long faults_mapped_bytes;

static void *failing_mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
  void *region = runs_out("mmap") ? MAP_FAILED : mmap(address, bytes, protection, flags, file, offset);
  if (region != MAP_FAILED) faults_mapped_bytes += (long)bytes;
  return region;
}

static int counted_munmap(void *address, size_t bytes) {
  int status = munmap(address, bytes);
  if (status == 0) faults_mapped_bytes -= (long)bytes;
  return status;
}

#define FAILING(name) \
  { #name, (void *)failing_##name }
#define COUNTED(name) \
  { #name, (void *)counted_##name }

const replacement faults_memory_calls[] = {
    FAILING(malloc), FAILING(calloc),     FAILING(realloc),  FAILING(aligned_alloc), FAILING(posix_memalign),
    FAILING(strdup), FAILING(strndup),    FAILING(asprintf), FAILING(realpath),      FAILING(newlocale),
    FAILING(mmap),   FAILING(iconv_open), COUNTED(munmap),   COUNTED(free),          {NULL, NULL}};

const replacement faults_counted_calls[] = {
    COUNTED(malloc), COUNTED(memalign), COUNTED(realloc), COUNTED(free), {NULL, NULL}};
