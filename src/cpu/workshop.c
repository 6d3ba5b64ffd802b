#include "cpu/workshop.h"

#include "core/error.h"
#include "core/signals.h"
#include "core/whole_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "moonfuse-compiling-"
#define TEMPLATE PREFIX "XXXXXX"

/* Follows no link, and goes into no folder. */
static void remove_with_files(int parent, const char *name) {
  int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *files = folder < 0 ? NULL : fdopendir(folder);
  for (const struct dirent *file; files && (file = readdir(files));) unlinkat(folder, file->d_name, 0);
  if (files)
    closedir(files);
  else if (folder >= 0)
    close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

/* The files that it knows of go by name, which takes no memory or descriptor. */
void mf_workshop_close(const mf_workshop *shop) {
  unlink(shop->source);
  unlink(shop->object);
  unlink(shop->log);
  if (rmdir(shop->folder) != 0) remove_with_files(AT_FDCWD, shop->folder);
}

static bool is_abandoned_workshop(int parent, const char *name) {
  struct stat status;
  return strncmp(name, PREFIX, strlen(PREFIX)) == 0 && strlen(name) == strlen(TEMPLATE) &&
         fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode) &&
         mf_is_private(&status) && mf_is_abandoned(&status);
}

void mf_remove_abandoned_workshops(const mf_workshop *shop) {
  char parent[MF_PATH_BYTES];
  snprintf(parent, sizeof parent, "%.*s", (int)(strlen(shop->folder) - strlen(TEMPLATE)), shop->folder);
  DIR *files = opendir(parent);
  if (!files) return;
  for (const struct dirent *file; (file = readdir(files));)
    if (is_abandoned_workshop(dirfd(files), file->d_name)) remove_with_files(dirfd(files), file->d_name);
  closedir(files);
}

/* Returns 0 or an errno, as does the next. */
static int write_source(const char *path, const char *source) {
  MF_WITH_FILE_LIMIT_AS_ERROR();
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return errno;
  int number = mf_write_fully(file, source, strlen(source));
  return close(file) == 0 || number ? number : errno;
}

/* The object is named for its contents, because dlopen takes a name that it knows for a library it has. */
static int open_in(mf_workshop *shop, const char *parent, const char *name, const char *source) {
  if (snprintf(shop->folder, sizeof shop->folder, "%s/" TEMPLATE, parent) >= MF_PATH_BYTES)
    return ENAMETOOLONG;
  if (!mkdtemp(shop->folder)) return errno;
  snprintf(shop->source, sizeof shop->source, "%s/kernel.c", shop->folder);
  snprintf(shop->object, sizeof shop->object, "%s/%s.so", shop->folder, name);
  snprintf(shop->log, sizeof shop->log, "%s/log", shop->folder);
  int number = write_source(shop->source, source);
  if (number) mf_workshop_close(shop);
  return number;
}

bool mf_workshop_open(mf_workshop *shop, const char *last_resort, const char *name, const char *source,
                      mf_error *error) {
  const char *const parents[] = {secure_getenv("TMPDIR"), "/tmp", last_resort};
  const char *first = NULL;
  int first_failure = 0;
  for (size_t i = 0; i < sizeof parents / sizeof *parents; i++) {
    /* The compiler could take a relative path for an option. */
    if (!parents[i] || parents[i][0] != '/') continue;
    int number = open_in(shop, parents[i], name, source);
    if (number == 0) return true;
    if (!first) first = parents[i], first_failure = number;
  }
  return mf_fail_io(error, "write a kernel's source under", first, first_failure);
}
