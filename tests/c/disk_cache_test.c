/* The folder of compiled kernels. Every case works inside one temporary folder. */
#include "codegen/disk_cache.h"
#include "host_process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *root;

/* Valid until the next call. */
static const char *under_root(const char *name) {
  static char path[MF_PATH_BYTES];
  (void)snprintf(path, sizeof path, "%s/%s", root, name);
  return path;
}

static bool is_path(char *prepared, const char *name) {
  bool same = prepared && strcmp(prepared, under_root(name)) == 0;
  free(prepared);
  return same;
}

static bool is_refused(const char *folder, int number) {
  mf_error error;
  char *prepared = mf_cache_prepare(folder, &error);
  bool refused = !prepared;
  free(prepared);
  return refused && error.code == MF_IO_ERROR && mf_error_field(&error, "errno")->integer == number &&
         mf_error_field(&error, "path");
}

static mode_t mode_of(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 ? status.st_mode & 0777 : 0;
}

static bool holds(const mf_cache_entry *entry, const char *text) {
  size_t bytes = 0;
  char *data = mf_cache_read(entry, &bytes);
  bool same = data && bytes == strlen(text) && memcmp(data, text, bytes) == 0;
  free(data);
  return same;
}

static bool is_missing(const mf_cache_entry *entry) {
  size_t bytes;
  void *data = mf_cache_read(entry, &bytes);
  bool missing = !data;
  free(data);
  return missing;
}

static bool store(const mf_cache_entry *entry, const char *text) {
  return mf_cache_write(entry, text, strlen(text));
}

static void creates_private_folders(void) {
  CHECK(is_path(mf_cache_prepare("a//b/c/", NULL), "a/b/c"));
  CHECK_INTEGER(mode_of("a"), 0700);
  CHECK_INTEGER(mode_of("a/b/c"), 0700);
  CHECK(is_path(mf_cache_prepare("a/b/../b/c", NULL), "a/b/c"));
}

static void refuses_unusable_folders(void) {
  CHECK(mkdir("open", 0755) == 0 && is_path(mf_cache_prepare("open", NULL), "open"));
  CHECK(chmod("open", 0775) == 0 && is_refused("open", EPERM));
  CHECK(chmod("open", 0757) == 0 && is_refused("open", EPERM));
  CHECK(close(creat("file", 0600)) == 0 && is_refused("file", ENOTDIR) && is_refused("file/below", ENOTDIR));
  CHECK(is_refused("", ENOENT));
  char endless[2 * MF_PATH_BYTES] = "";
  CHECK(is_refused(memset(endless, 'x', sizeof endless - 1), ENAMETOOLONG));
}

static void finds_the_default_folder(void) {
  setenv("HOME", under_root("home"), 1);
  setenv("XDG_CACHE_HOME", under_root("caches"), 1);
  CHECK(is_path(mf_cache_prepare_default(NULL), "caches/moonfuse"));
  setenv("XDG_CACHE_HOME", "relative", 1);
  CHECK(is_path(mf_cache_prepare_default(NULL), "home/.cache/moonfuse"));
  unsetenv("XDG_CACHE_HOME");
  CHECK(is_path(mf_cache_prepare_default(NULL), "home/.cache/moonfuse"));
  unsetenv("HOME");
  CHECK(mf_cache_prepare_default(NULL) == NULL);
}

static void keys_on_toolchain_and_source(void) {
  const char *const keys[][2] = {{"ab", "c"}, {"a", "bc"}, {"ab", "d"}, {"ad", "c"}, {"c", "ab"}};
  mf_cache_entry first, other;
  mf_cache_locate(&first, root, keys[0][0], keys[0][1]);
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
    mf_cache_locate(&other, NULL, keys[i][0], keys[i][1]);
    CHECK((strcmp(first.name, other.name) == 0) == (i == 0));
  }
}

static void returns_what_was_stored(void) {
  mf_cache_entry entry;
  mf_cache_locate(&entry, root, "cc", "stored");
  CHECK(is_missing(&entry));
  CHECK(store(&entry, "first") && holds(&entry, "first"));
  CHECK(store(&entry, "the second") && holds(&entry, "the second"));
  CHECK_INTEGER(mode_of(entry.path), 0600);
}

static void does_without_a_folder(void) {
  mf_cache_entry entry;
  mf_cache_locate(&entry, NULL, "cc", "homeless");
  CHECK(entry.name[0] && !entry.path[0] && !store(&entry, "code") && is_missing(&entry));
  mf_cache_locate(&entry, under_root("removed"), "cc", "homeless");
  CHECK(!store(&entry, "code") && is_missing(&entry));
}

static void rejects_any_damaged_byte_or_length(void) {
  mf_cache_entry entry;
  mf_cache_locate(&entry, root, "cc", "damaged");
  struct stat whole;
  if (!CHECK(store(&entry, "machine code") && stat(entry.path, &whole) == 0)) return;
  for (off_t place = 0; place < whole.st_size; place++) {
    unsigned char byte = 0;
    int file = store(&entry, "machine code") ? open(entry.path, O_RDWR) : -1;
    CHECK(pread(file, &byte, 1, place) == 1);
    byte ^= 1;
    CHECK(pwrite(file, &byte, 1, place) == 1 && close(file) == 0 && is_missing(&entry));
    CHECK(store(&entry, "machine code") && truncate(entry.path, place) == 0 && is_missing(&entry));
  }
}

static void rejects_what_it_did_not_write(void) {
  mf_cache_entry entry, other;
  mf_cache_locate(&entry, root, "cc", "one");
  mf_cache_locate(&other, root, "cc", "another");
  CHECK(store(&other, "code") && rename(other.path, entry.path) == 0 && is_missing(&entry));
  CHECK(store(&entry, "code") && chmod(entry.path, 0666) == 0 && is_missing(&entry));
  CHECK(mkfifo(other.path, 0600) == 0 && is_missing(&other));
  CHECK(store(&other, "code") && holds(&other, "code"));
}

static bool always_reads_a_whole_entry(const mf_cache_entry *entry, int mark) {
  static char mine[1 << 16];
  memset(mine, mark, sizeof mine);
  bool whole = true;
  for (int round = 0; whole && round < 50; round++) {
    size_t bytes;
    char *data = mf_cache_write(entry, mine, sizeof mine) ? mf_cache_read(entry, &bytes) : NULL;
    whole = data && bytes == sizeof mine && memcmp(data, data + 1, bytes - 1) == 0;
    free(data);
  }
  return whole;
}

static void is_shared_among_processes(void) {
  enum { WRITERS = 4 };
  for (int writer = 0; writer < WRITERS; writer++) {
    if (fork() != 0) continue;
    char *folder = mf_cache_prepare("raced/for/by/all", NULL);
    mf_cache_entry entry;
    mf_cache_locate(&entry, folder, "cc", "contested");
    free(folder);
    _exit(always_reads_a_whole_entry(&entry, writer) ? 0 : 1);
  }
  for (int writer = 0, status; writer < WRITERS; writer++) CHECK(wait(&status) > 0 && status == 0);
  CHECK_INTEGER(count_files("raced/for/by/all"), 1);
}

int main(void) {
  char folder[] = "/tmp/moonfuse-cache-test-XXXXXX";
  root = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
  if (!root || chdir(root) != 0) return check_finish();
  RUN(creates_private_folders);
  RUN(refuses_unusable_folders);
  RUN(finds_the_default_folder);
  RUN(keys_on_toolchain_and_source);
  RUN(returns_what_was_stored);
  RUN(does_without_a_folder);
  RUN(rejects_any_damaged_byte_or_length);
  RUN(rejects_what_it_did_not_write);
  RUN(is_shared_among_processes);
  remove_tree(root);
  free(root);
  return check_finish();
}
