/* The cache's limit. It takes no lock: a process that has opened or loaded an entry keeps it through a
 * removal, and one that comes too late compiles it again. */
#include "codegen/cache_folder.h"

#include "core/integers.h"
#include "core/list.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
  ABANDONED_SECONDS = 3600,
  /* A trim frees this fraction of the limit, and a context adds no more than that between two of them. */
  SLACK_DIVISOR = 8,
  NAME_LENGTH = MF_KEY_DIGITS + sizeof MF_ENTRY_SUFFIX - 1
};

typedef struct listed {
  struct timespec used;
  int64_t bytes;
  char name[NAME_LENGTH + 1];
} listed;

typedef struct listing {
  MF_LIST(listed) entries; /* those that there was memory for */
  int64_t bytes;           /* of all */
} listing;

bool mf_is_abandoned(const struct stat *status) { return status->st_mtime < time(NULL) - ABANDONED_SECONDS; }

/* What follows an entry's name, or NULL if it does not start with one. */
static const char *after_entry_name(const char *name) {
  bool is_named = strspn(name, "0123456789abcdef") == MF_KEY_DIGITS &&
                  strncmp(name + MF_KEY_DIGITS, MF_ENTRY_SUFFIX, strlen(MF_ENTRY_SUFFIX)) == 0;
  return is_named ? name + NAME_LENGTH : NULL;
}

static void consider(int folder, const char *name, listing *found) {
  const char *rest = after_entry_name(name);
  struct stat status;
  if (!rest || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode) ||
      status.st_uid != geteuid())
    return;
  if (*rest == '.' && strlen(rest) == strlen(MF_DRAFT_SUFFIX) && mf_is_abandoned(&status))
    unlinkat(folder, name, 0);
  if (*rest) return;
  /* A damaged entry may claim any size. */
  int64_t bytes = mf_smaller(status.st_size, INT32_MAX);
  found->bytes += bytes;
  if (!MF_LIST_RESERVE(found->entries, 1, NULL)) return;
  listed *entry = &found->entries.items[found->entries.count++];
  *entry = (listed){.used = status.st_mtim, .bytes = bytes};
  memcpy(entry->name, name, sizeof entry->name);
}

static int by_last_use(const void *left, const void *right) {
  const struct timespec *a = &((const listed *)left)->used, *b = &((const listed *)right)->used;
  if (a->tv_sec != b->tv_sec) return a->tv_sec < b->tv_sec ? -1 : 1;
  return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

/* An entry that will not go has most likely been removed by another process. */
static void remove_stalest(int folder, listing *found, int64_t most) {
  if (found->entries.count == 0) return;
  qsort(found->entries.items, found->entries.count, sizeof(listed), by_last_use);
  for (size_t i = 0; i < found->entries.count && found->bytes > most; i++) {
    unlinkat(folder, found->entries.items[i].name, 0);
    found->bytes -= found->entries.items[i].bytes;
  }
}

int64_t mf_cache_trim(const char *folder, int64_t limit, int64_t wanted) {
  if (limit == 0) limit = INT64_MAX;
  DIR *files = opendir(folder);
  if (!files) return wanted;
  listing found = {0};
  for (const struct dirent *file; (file = readdir(files));) consider(dirfd(files), file->d_name, &found);
  int64_t slack = limit / SLACK_DIVISOR;
  if (found.bytes > limit - wanted) remove_stalest(dirfd(files), &found, limit - slack - wanted);
  free(found.entries.items);
  closedir(files);
  return mf_smaller(limit - found.bytes, wanted + slack);
}
