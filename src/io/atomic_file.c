#include "io/atomic_file.h"

#include "core/error.h"
#include "core/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NAME_ATTEMPTS = 1000 };

static bool fail_writing(const mf_atomic_file *file, int number, mf_error *error) {
  return mf_fail_io(error, "write", file->path, number);
}

/* Returns 0 or an errno. Unlike mkstemp, it lets the umask decide the permissions. */
static int create_temporary(mf_atomic_file *file, mode_t permissions) {
  const char *slash = strrchr(file->target, '/');
  int folder_length = slash ? (int)(slash - file->target) + 1 : 0;
  for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
    if (snprintf(file->temporary, PATH_MAX, "%.*s.moonfuse-%ld-%d.tmp", folder_length, file->target,
                 (long)getpid(), attempt) >= PATH_MAX)
      return ENAMETOOLONG;
    file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
    if (file->descriptor >= 0) return 0;
    if (errno != EEXIST) return errno;
  }
  return EEXIST;
}

bool mf_atomic_open(mf_atomic_file *file, const char *path, mf_error *error) {
  file->path = path;
  file->divert = NULL;
  if (!realpath(path, file->target) && snprintf(file->target, PATH_MAX, "%s", path) >= PATH_MAX)
    return fail_writing(file, ENAMETOOLONG, error);

  /* A rename would put a plain file in the place of a device or a pipe. */
  struct stat old;
  bool replaces = file->replaces = stat(file->target, &old) == 0;
  if (replaces && !S_ISREG(old.st_mode))
    return fail_writing(file, S_ISDIR(old.st_mode) ? EISDIR : ENOTSUP, error);

  mode_t permissions = replaces ? old.st_mode & 0777 : 0666;
  int number = create_temporary(file, permissions);
  if (number) return fail_writing(file, number, error);
  /* This undoes the umask. Some file systems have no permissions, so it may fail. */
  if (replaces) (void)fchmod(file->descriptor, permissions);
  return true;
}

bool mf_atomic_write(mf_atomic_file *file, const void *data, size_t bytes, mf_error *error) {
  if (file->divert) return file->divert(file, data, bytes, error);
  int number = mf_write_fully(file->descriptor, data, bytes);
  return number == 0 || fail_writing(file, number, error);
}

bool mf_atomic_commit(mf_atomic_file *file, mf_error *error) {
  /* The old file goes only once the new one is on the disk. EINVAL means that there is no way to ask. */
  if (file->replaces && fsync(file->descriptor) != 0 && errno != EINVAL) {
    int number = errno;
    mf_atomic_discard(file);
    return fail_writing(file, number, error);
  }
  if (close(file->descriptor) == 0 && rename(file->temporary, file->target) == 0) return true;
  int number = errno;
  unlink(file->temporary);
  return fail_writing(file, number, error);
}

void mf_atomic_discard(mf_atomic_file *file) {
  close(file->descriptor);
  unlink(file->temporary);
}
