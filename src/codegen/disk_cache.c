#include "codegen/disk_cache.h"

#include "core/context.h"
#include "core/signals.h"
#include "core/whole_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static XXH128_hash_t hash_pair(const char *text, const void *data, size_t bytes) {
  XXH128_hash_t parts[2] = {XXH3_128bits(text, strlen(text)), XXH3_128bits(data, bytes)};
  return XXH3_128bits(parts, sizeof parts);
}

void mf_cache_locate(mf_cache_entry *entry, const char *folder, const char *toolchain, const char *source) {
  XXH128_hash_t key = hash_pair(toolchain, source, strlen(source));
  snprintf(entry->name, sizeof entry->name, "%016" PRIx64 "%016" PRIx64, key.high64, key.low64);
  if (!folder || snprintf(entry->path, sizeof entry->path, "%s/%s" MF_ENTRY_SUFFIX, folder, entry->name) >=
                     MF_PATH_BYTES)
    entry->path[0] = '\0';
}

/* It covers the name, so that one kernel's file cannot pass for another's. */
static XXH128_hash_t checksum(const mf_cache_entry *entry, const void *data, size_t bytes) {
  return hash_pair(entry->name, data, bytes);
}

static bool is_intact(const mf_cache_entry *entry, const char *contents, size_t bytes) {
  if (bytes < sizeof(XXH128_hash_t)) return false;
  XXH128_hash_t expected = checksum(entry, contents, bytes - sizeof expected);
  return memcmp(contents + bytes - sizeof expected, &expected, sizeof expected) == 0;
}

static void *read_checked(const mf_cache_entry *entry, int file, size_t *bytes) {
  struct stat status;
  size_t total = 0;
  bool is_trusted = fstat(file, &status) == 0 && mf_is_private(&status);
  char *contents = is_trusted ? mf_read_whole(file, MF_MOST_KERNEL_BYTES, &total) : NULL;
  if (contents && is_intact(entry, contents, total)) {
    *bytes = total - sizeof(XXH128_hash_t);
    return contents;
  }
  free(contents);
  return NULL;
}

void *mf_cache_read(const mf_cache_entry *entry, size_t *bytes) {
  /* Without O_NONBLOCK, a named pipe in the entry's place would hang the call. */
  int file = entry->path[0] ? open(entry->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
  if (file < 0) return NULL;
  void *data = read_checked(entry, file, bytes);
  if (data) futimens(file, NULL); /* many file systems keep no time of access */
  close(file);
  return data;
}

/* There is no fsync: an entry that a crash leaves torn fails its checksum. */
bool mf_cache_write(const mf_cache_entry *entry, const void *data, size_t bytes) {
  if (!entry->path[0]) return false;
  MF_WITH_FILE_LIMIT_AS_ERROR();
  char draft[MF_PATH_BYTES + sizeof MF_DRAFT_SUFFIX];
  snprintf(draft, sizeof draft, "%s" MF_DRAFT_SUFFIX, entry->path);
  int file = mkostemp(draft, O_CLOEXEC);
  if (file < 0) return false;
  XXH128_hash_t sum = checksum(entry, data, bytes);
  bool written = mf_write_fully(file, data, bytes) == 0 && mf_write_fully(file, &sum, sizeof sum) == 0;
  if (close(file) == 0 && written && rename(draft, entry->path) == 0) return true;
  unlink(draft);
  return false;
}

/* Since it was prepared, the folder may have been deleted or replaced, or the process have changed user. */
static bool is_still_private(const char *folder) {
  struct stat status;
  return stat(folder, &status) == 0 && mf_is_private(&status);
}

void *mf_cache_fetch(const mf_context *context, const mf_cache_entry *entry, size_t *bytes) {
  bool exists = entry->path[0] && access(entry->path, F_OK) == 0;
  void *data = exists && is_still_private(context->cache_dir) ? mf_cache_read(entry, bytes) : NULL;
  if (data) mf_log(context, MF_LOG_DEBUG, "found kernel %s in the cache", entry->name);
  if (exists && !data)
    mf_log(context, MF_LOG_WARNING, "the cache's entry %s is damaged or not private, so it is ignored",
           entry->path);
  return data;
}

/* Gives what stands in the way, or NULL. Listing the folder is slow, so a context counts its own writes. */
static const char *make_room(mf_context *context, int64_t bytes) {
  if (context->cache_limit && bytes > context->cache_limit) return "it is larger than cache_limit";
  if (context->cache_dir && !is_still_private(context->cache_dir))
    free(mf_cache_prepare(context->cache_dir, NULL));
  if (!context->cache_dir || !is_still_private(context->cache_dir)) return "there is no usable cache folder";
  if (context->cache_room < bytes)
    context->cache_room = mf_cache_trim(context->cache_dir, context->cache_limit, bytes);
  context->cache_room -= bytes;
  return NULL;
}

bool mf_cache_keep(mf_context *context, const mf_cache_entry *entry, const void *data, size_t bytes) {
  const char *obstacle = make_room(context, (int64_t)(bytes + sizeof(XXH128_hash_t)));
  if (!obstacle && mf_cache_write(entry, data, bytes)) return true;
  mf_log(context, MF_LOG_WARNING, "kernel %s is not cached: %s%s", entry->name,
         obstacle ? obstacle : "cannot write ", obstacle ? "" : entry->path);
  return false;
}
