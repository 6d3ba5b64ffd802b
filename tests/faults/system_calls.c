/* What a watched library gets for the functions that use files, programs and threads. */
#include "injector.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fails(const char *function, int number) { return faults_strike(FAULT_FILE, function, number); }

static void *held(void *object) {
  if (object) faults_hold((uintptr_t)object, 0);
  return object;
}

/* ---- Descriptors ---- */

static int failing_open(const char *path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it has just been started
  mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  return fails("open", EMFILE) ? -1 : open(path, flags, mode);
}

static int failing_mkostemp(char *pattern, int flags) {
  return fails("mkostemp", ENOSPC) ? -1 : mkostemp(pattern, flags);
}

/* As on Linux, the descriptor is gone even if closing it fails. */
static int failing_close(int file) {
  if (close(file) != 0) abort(); /* it was closed twice, and might have been another thread's by now */
  return fails("close", EIO) ? -1 : 0;
}

/* Whether a transfer goes ahead, maybe with fewer bytes. A pipe has no disk to fail. */
static bool transfers(const char *function, int file, int number, size_t *bytes) {
  struct stat status;
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && fails(function, number)) return false;
  bool is_first = !faults_plan.struck;
  if (!faults_strike(FAULT_INTERRUPTION, function, EINTR)) return true;
  *bytes -= *bytes / 2;
  return !is_first;
}

static ssize_t failing_read(int file, void *data, size_t bytes) {
  return transfers("read", file, EIO, &bytes) ? read(file, data, bytes) : -1;
}

static ssize_t failing_pread(int file, void *data, size_t bytes, off_t offset) {
  return transfers("pread", file, EIO, &bytes) ? pread(file, data, bytes, offset) : -1;
}

static ssize_t failing_write(int file, const void *data, size_t bytes) {
  return transfers("write", file, ENOSPC, &bytes) ? write(file, data, bytes) : -1;
}

/* No test waits for a disk. */
static int failing_fsync(int file) {
  (void)file;
  return fails("fsync", EIO) ? -1 : 0;
}

static int failing_fstat(int file, struct stat *status) {
  return fails("fstat", EIO) ? -1 : fstat(file, status);
}
static int failing_fchmod(int file, mode_t mode) { return fails("fchmod", EPERM) ? -1 : fchmod(file, mode); }

/* ---- Names and streams ---- */

static int failing_rename(const char *from, const char *to) {
  return fails("rename", ENOSPC) ? -1 : rename(from, to);
}

static int failing_mkdir(const char *path, mode_t mode) {
  return fails("mkdir", ENOSPC) ? -1 : mkdir(path, mode);
}
static char *failing_mkdtemp(char *pattern) { return fails("mkdtemp", ENOSPC) ? NULL : mkdtemp(pattern); }

static FILE *failing_fopen(const char *path, const char *mode) {
  return fails("fopen", EMFILE) ? NULL : held(fopen(path, mode));
}

static size_t failing_fread(void *data, size_t size, size_t count, FILE *file) {
  if (!fails("fread", EIO)) return fread(data, size, count, file);
  file->_flags |= _IO_ERR_SEEN;
  return 0;
}

static int failing_fclose(FILE *file) {
  faults_let_go((uintptr_t)file);
  return fclose(file) != 0 || fails("fclose", ENOSPC) ? EOF : 0;
}

/* ---- Libraries, programs and threads ---- */

/* The loader itself has to fail, for dlerror to have a reason. */
static void *failing_dlopen(const char *path, int flags) {
  void *library = dlopen(fails("dlopen", EMFILE) ? "/dev/null/unloadable" : path, flags);
  return flags & (RTLD_NODELETE | RTLD_NOLOAD) ? library : held(library);
}

static int counted_dlclose(void *library) {
  faults_let_go((uintptr_t)library);
  return dlclose(library);
}

static int failing_posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                               const posix_spawnattr_t *attributes, char *const *arguments,
                               char *const *variables) {
  return fails("posix_spawn", EAGAIN) ? EAGAIN
                                      : posix_spawn(child, path, actions, attributes, arguments, variables);
}

static int failing_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                                  void *argument) {
  if (faults_strike(FAULT_THREAD, "pthread_create", EAGAIN)) return EAGAIN;
  int number = pthread_create(thread, attributes, start, argument);
  if (number == 0) faults_hold(*thread, 0);
  return number;
}

static int counted_pthread_join(pthread_t thread, void **result) {
  faults_let_go(thread);
  return pthread_join(thread, result);
}

#define FAILING(name) \
  { #name, (void *)failing_##name }
#define COUNTED(name) \
  { #name, (void *)counted_##name }

const replacement faults_system_calls[] = {
    FAILING(open),   FAILING(mkostemp), FAILING(close),       FAILING(read),           FAILING(pread),
    FAILING(write),  FAILING(fsync),    FAILING(fstat),       FAILING(fchmod),         FAILING(rename),
    FAILING(mkdir),  FAILING(mkdtemp),  FAILING(fopen),       FAILING(fread),          FAILING(fclose),
    FAILING(dlopen), COUNTED(dlclose),  FAILING(posix_spawn), FAILING(pthread_create), COUNTED(pthread_join),
    {NULL, NULL}};
