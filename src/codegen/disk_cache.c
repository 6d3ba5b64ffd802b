#include "codegen/disk_cache.h"

#include "core/error.h"
#include "core/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define DRAFT_SUFFIX ".XXXXXX"

/* What a folder's path must leave for a slash, an entry's name and a draft's suffix. */
enum { NAME_ROOM = 64 };

/* ---- Folders ---- */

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

/* Entries are loaded as code, so whoever can write one can run as this user. */
static bool is_private(const struct stat *status) {
  return status->st_uid == geteuid() && (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static bool check_folder(const char *absolute, const char *as_given, mf_error *error) {
  const char *doing = "keep kernels in";
  struct stat status;
  if (strlen(absolute) + NAME_ROOM > MF_PATH_BYTES) return mf_fail_io(error, doing, as_given, ENAMETOOLONG);
  if (stat(absolute, &status) != 0) return mf_fail_io(error, doing, as_given, errno);
  if (!S_ISDIR(status.st_mode)) return mf_fail_io(error, doing, as_given, ENOTDIR);
  if (!is_private(&status))
    return MF_FAIL(error, MF_IO_ERROR, "cannot keep kernels in {}: other users can write to it",
                   MF_TEXT("path", as_given), MF_INT("errno", EPERM));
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
  if (length < MF_PATH_BYTES) return mf_cache_prepare(folder, error);
  mf_fail_io(error, "create", folder, ENAMETOOLONG);
  return NULL;
}

/* ---- Entries ---- */

static XXH128_hash_t hash_pair(const char *text, const void *data, size_t bytes) {
  XXH128_hash_t parts[2] = {XXH3_128bits(text, strlen(text)), XXH3_128bits(data, bytes)};
  return XXH3_128bits(parts, sizeof parts);
}

void mf_cache_locate(mf_cache_entry *entry, const char *folder, const char *toolchain, const char *source) {
  XXH128_hash_t key = hash_pair(toolchain, source, strlen(source));
  snprintf(entry->name, sizeof entry->name, "%016" PRIx64 "%016" PRIx64, key.high64, key.low64);
  if (!folder || snprintf(entry->path, sizeof entry->path, "%s/%s", folder, entry->name) >= MF_PATH_BYTES)
    entry->path[0] = '\0';
}

/* It covers the name, so that one kernel's file cannot pass for another's. */
static XXH128_hash_t checksum(const mf_cache_entry *entry, const void *data, size_t bytes) {
  return hash_pair(entry->name, data, bytes);
}

static bool read_fully(int file, char *data, size_t bytes) {
  while (bytes > 0) {
    ssize_t count = read(file, data, bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    data += count;
    bytes -= (size_t)count;
  }
  return true;
}

static bool write_fully(int file, const char *data, size_t bytes) {
  while (bytes > 0) {
    ssize_t count = write(file, data, bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    data += count;
    bytes -= (size_t)count;
  }
  return true;
}

static void *read_checked(const mf_cache_entry *entry, int file, size_t *bytes) {
  struct stat status;
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status)) return NULL;
  if ((size_t)status.st_size < sizeof(XXH128_hash_t)) return NULL;
  size_t length = (size_t)status.st_size - sizeof(XXH128_hash_t);
  char *data = malloc((size_t)status.st_size);
  if (data && read_fully(file, data, (size_t)status.st_size)) {
    XXH128_hash_t expected = checksum(entry, data, length);
    if (memcmp(data + length, &expected, sizeof expected) == 0) {
      *bytes = length;
      return data;
    }
  }
  free(data);
  return NULL;
}

void *mf_cache_read(const mf_cache_entry *entry, size_t *bytes) {
  /* Without O_NONBLOCK, a named pipe in the entry's place would hang the call. */
  int file = entry->path[0] ? open(entry->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
  if (file < 0) return NULL;
  void *data = read_checked(entry, file, bytes);
  close(file);
  return data;
}

/* There is no fsync: an entry that a crash leaves torn fails its checksum. */
bool mf_cache_write(const mf_cache_entry *entry, const void *data, size_t bytes) {
  if (!entry->path[0]) return false;
  char draft[MF_PATH_BYTES + sizeof DRAFT_SUFFIX];
  snprintf(draft, sizeof draft, "%s" DRAFT_SUFFIX, entry->path);
  int file = mkostemp(draft, O_CLOEXEC);
  if (file < 0) return false;
  XXH128_hash_t sum = checksum(entry, data, bytes);
  bool written = write_fully(file, data, bytes) && write_fully(file, (const char *)&sum, sizeof sum);
  if (close(file) == 0 && written && rename(draft, entry->path) == 0) return true;
  unlink(draft);
  return false;
}

void *mf_cache_fetch(const mf_context *context, const mf_cache_entry *entry, size_t *bytes) {
  bool exists = entry->path[0] && access(entry->path, F_OK) == 0;
  void *data = exists ? mf_cache_read(entry, bytes) : NULL;
  if (data) mf_log(context, MF_LOG_DEBUG, "found kernel %s in the cache", entry->name);
  if (exists && !data)
    mf_log(context, MF_LOG_WARNING, "the cache's entry %s is damaged or not private, so it is ignored",
           entry->path);
  return data;
}

bool mf_cache_keep(const mf_context *context, const mf_cache_entry *entry, const void *data, size_t bytes) {
  if (mf_cache_write(entry, data, bytes)) return true;
  mf_log(context, MF_LOG_WARNING, "kernel %s is not cached: %s%s", entry->name,
         entry->path[0] ? "cannot write " : "there is no usable cache folder", entry->path);
  return false;
}
