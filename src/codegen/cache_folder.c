#include "codegen/cache_folder.h"

#include "core/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What a folder's path must leave for a slash, an entry's name and a draft's suffix. */
enum { NAME_ROOM = 64 };

/* Creates `path` and its missing parents. Returns 0 or an errno. */
static int make_folders(const char *path) {
  char partial[MF_PATH_BYTES];
  size_t length = strlen(path);
  if (length >= sizeof partial) return ENAMETOOLONG;
  memcpy(partial, path, length + 1);
  for (size_t end = 1; end <= length; end++) {
    if (path[end] != '/' && end != length) continue;
    partial[end] = '\0';
    if (access(partial, F_OK) != 0 && mkdir(partial, S_IRWXU) != 0 && errno != EEXIST) return errno;
    partial[end] = path[end];
  }
  return 0;
}

bool mf_is_private(const struct stat *status) {
  return status->st_uid == geteuid() && (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static bool refuse(mf_error *error, const char *folder, const char *reason) {
  return MF_FAIL(error, MF_IO_ERROR, "cannot keep kernels in {}: {}", MF_TEXT("path", folder),
                 MF_TEXT(NULL, reason), MF_INT("errno", EPERM));
}

static bool check_folder(const char *absolute, const char *as_given, mf_error *error) {
  const char *doing = "keep kernels in";
  struct stat status;
  if (strlen(absolute) + NAME_ROOM > MF_PATH_BYTES) return mf_fail_io(error, doing, as_given, ENAMETOOLONG);
  if (stat(absolute, &status) != 0) return mf_fail_io(error, doing, as_given, errno);
  if (!S_ISDIR(status.st_mode)) return mf_fail_io(error, doing, as_given, ENOTDIR);
  if (status.st_uid != geteuid()) return refuse(error, as_given, "it belongs to another user");
  if (!mf_is_private(&status)) return refuse(error, as_given, "other users can write to it");
  if (faccessat(AT_FDCWD, absolute, R_OK | W_OK | X_OK, AT_EACCESS) != 0)
    return mf_fail_io(error, doing, as_given, errno);
  return true;
}

char *mf_cache_prepare(const char *folder, mf_error *error) {
  int number = make_folders(folder);
  char *absolute = number == 0 ? realpath(folder, NULL) : NULL;
  if (!absolute) {
    mf_fail_io(error, "create", folder, number ? number : errno);
    return NULL;
  }
  if (check_folder(absolute, folder, error)) return absolute;
  free(absolute);
  return NULL;
}

/* A relative path would scatter caches over working folders, and the XDG specification rules it out. */
static const char *absolute_path_in(const char *variable) {
  const char *path = secure_getenv(variable);
  return path && path[0] == '/' ? path : NULL;
}

/* Under sudo, HOME may still be the caller's, who could not use a folder that root had made there. */
static bool is_anothers(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && status.st_uid != geteuid() && status.st_uid != 0;
}

char *mf_cache_prepare_default(mf_error *error) {
  const char *caches = absolute_path_in("XDG_CACHE_HOME"), *home = absolute_path_in("HOME");
  if (!caches && !home) {
    (void)MF_FAIL(error, MF_IO_ERROR, "cannot find {}: neither XDG_CACHE_HOME nor HOME is an absolute path",
                  MF_TEXT("path", "~/.cache"), MF_INT("errno", ENOENT));
    return NULL;
  }
  char folder[MF_PATH_BYTES];
  int length =
      snprintf(folder, sizeof folder, "%s%s/moonfuse", caches ? caches : home, caches ? "" : "/.cache");
  if (length >= MF_PATH_BYTES)
    mf_fail_io(error, "create", folder, ENAMETOOLONG);
  else if (access(folder, F_OK) != 0 && is_anothers(caches ? caches : home))
    refuse(error, folder, "it would lie in another user's folder");
  else
    return mf_cache_prepare(folder, error);
  return NULL;
}
