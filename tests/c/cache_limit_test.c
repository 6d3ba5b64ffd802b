/* What the kernel cache removes and what it leaves, with made-up entries. */
#include "codegen/disk_cache.h"
#include "core/context.h"
#include "host_process.h"

#include <fcntl.h>
#include <sys/syscall.h>

#define KEY "0123456789abcdef0123456789abcdef"

enum { ENTRY_BYTES = 1000, CHECKSUM_BYTES = 16, NOBODY = 65534 };

static char *root;
static mf_context context;

/* Only root can give a file away, so anyone else pretends to be someone else. */
static uid_t disguise;
uid_t geteuid(void) { return (uid_t)syscall(SYS_geteuid) + disguise; }

static void give_away(const char *path) {
  if (chown(path, NOBODY, (gid_t)-1) != 0 || getuid() == NOBODY) disguise = 1;
}

static void start_in(const char *folder, int entries) {
  free(context.cache_dir);
  context = (mf_context){.cache_dir = mf_cache_prepare(folder, NULL), .cache_limit = entries * ENTRY_BYTES};
}

static mf_cache_entry entry_of(int number) {
  char source[16];
  mf_cache_entry entry;
  (void)snprintf(source, sizeof source, "%d", number);
  mf_cache_locate(&entry, context.cache_dir, "cc", source);
  return entry;
}

static bool keep(int number) {
  char code[ENTRY_BYTES - CHECKSUM_BYTES];
  mf_cache_entry entry = entry_of(number);
  return mf_cache_keep(&context, &entry, memset(code, number, sizeof code), sizeof code);
}

/* Whether it is there. If so, it must be right. */
static bool fetch(int number) {
  size_t bytes;
  mf_cache_entry entry = entry_of(number);
  char *code = mf_cache_fetch(&context, &entry, &bytes);
  bool is_there = code != NULL;
  if (code)
    CHECK(bytes == ENTRY_BYTES - CHECKSUM_BYTES && code[0] == (char)number && code[bytes - 1] == code[0]);
  free(code);
  return is_there;
}

static bool date(const char *path, time_t seconds) {
  return utimensat(AT_FDCWD, path, (struct timespec[2]){{seconds, 0}, {seconds, 0}}, AT_SYMLINK_NOFOLLOW) ==
         0;
}

static bool create(const char *path, off_t bytes) {
  int file = creat(path, S_IRUSR | S_IWUSR);
  return file >= 0 && ftruncate(file, bytes) == 0 && close(file) == 0;
}

static bool exists(const char *path) { return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0; }

static void never_passes_its_limit(void) {
  start_in("bounded", 20);
  for (int number = 0; number < 100; number++) {
    int count = keep(number) ? count_files("bounded") : 0;
    CHECK(fetch(number) && count <= 20 && count >= (number < 17 ? number + 1 : 17));
  }
}

static void removes_what_was_used_longest_ago(void) {
  start_in("ordered", 8);
  for (int number = 0; number < 8; number++) CHECK(keep(number) && date(entry_of(number).path, 100 + number));
  CHECK(fetch(0) && fetch(2) && keep(8));
  for (int number = 0; number <= 8; number++) CHECK_INTEGER(fetch(number), number != 1 && number != 3);
}

static void has_no_limit_at_zero_and_skips_what_cannot_fit(void) {
  start_in("unbounded", 0);
  for (int number = 0; number < 30; number++) CHECK(keep(number));
  context.cache_limit = ENTRY_BYTES - 1;
  CHECK(!keep(30) && count_files("unbounded") == 30);
}

static void removes_nothing_but_its_own(void) {
  static const char *const others[] = {"mixed/notes.txt",
                                       "mixed/" KEY,
                                       "mixed/" KEY ".so",
                                       "mixed/0" KEY MF_ENTRY_SUFFIX,
                                       "mixed/x" MF_ENTRY_SUFFIX,
                                       "mixed/" KEY MF_ENTRY_SUFFIX ".backup1",
                                       "mixed/" KEY MF_ENTRY_SUFFIX "-AbCdEf"};
  const char *young = "mixed/" KEY MF_ENTRY_SUFFIX ".young0", *old = "mixed/" KEY MF_ENTRY_SUFFIX ".old000";
  start_in("mixed", 1);
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    CHECK(create(others[i], ENTRY_BYTES) && date(others[i], 1));
  CHECK(create(young, ENTRY_BYTES) && create(old, ENTRY_BYTES) && date(old, 1));
  CHECK(symlink("notes.txt", entry_of(0).path) == 0 && mkdir(entry_of(1).path, S_IRWXU) == 0);
  CHECK(keep(2) && keep(3) && !fetch(2) && fetch(3));
  for (size_t i = 0; i < sizeof others / sizeof *others; i++) CHECK(exists(others[i]));
  CHECK(exists(young) && !exists(old) && exists(entry_of(0).path) && exists(entry_of(1).path));
}

static void outlives_what_stands_in_an_entrys_place(void) {
  start_in("replaced", 4);
  CHECK(keep(0) && symlink(entry_of(0).path, entry_of(1).path) == 0 && mkdir(entry_of(2).path, S_IRWXU) == 0);
  CHECK(create(entry_of(3).path, (off_t)MF_MOST_KERNEL_BYTES + 1));
  CHECK(!fetch(1) && !fetch(2) && !fetch(3) && fetch(0));
  CHECK(keep(1) && fetch(1) && !keep(2) && keep(3) && fetch(3));
}

static void churn(void) {
  for (int round = 0; round < 400; round++)
    if (!fetch(round * 7 % 40)) CHECK(keep(round * 7 % 40));
}

static void is_trimmed_by_several_processes_at_once(void) {
  start_in("contested", 16);
  pid_t children[4];
  for (int i = 0; i < 4; i++) children[i] = start_child(churn);
  for (int i = 0; i < 4; i++) CHECK_INTEGER(status_of(children[i]), 0);
  CHECK(keep(40) && count_files("contested") <= 16);
}

static bool is_refused_as_anothers(char *prepared, const mf_error *error) {
  bool refused = !prepared;
  free(prepared);
  return refused && error->code == MF_IO_ERROR && strstr(error->message, "another user");
}

static void leaves_another_users_files_alone(void) {
  mf_error error;
  start_in("theirs", 1);
  CHECK(keep(0));
  give_away(entry_of(0).path);
  mf_cache_trim(context.cache_dir, 1, 1);
  CHECK(!fetch(0) && exists(entry_of(0).path));
  give_away("theirs");
  CHECK(!keep(1) && is_refused_as_anothers(mf_cache_prepare("theirs", &error), &error));
  unsetenv("XDG_CACHE_HOME");
  setenv("HOME", context.cache_dir, 1);
  CHECK(is_refused_as_anothers(mf_cache_prepare_default(&error), &error));
  /* A home of root's is no obstacle, and that is all there is for a root that cannot give files away. */
  if (getuid() != 0 || !disguise) CHECK_INTEGER(count_files("theirs"), 1);
  disguise = 0;
}

int main(void) {
  char folder[] = "/tmp/moonfuse-cache-test-XXXXXX";
  root = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
  if (!root || chdir(root) != 0) return check_finish();
  RUN(never_passes_its_limit);
  RUN(removes_what_was_used_longest_ago);
  RUN(has_no_limit_at_zero_and_skips_what_cannot_fit);
  RUN(removes_nothing_but_its_own);
  RUN(outlives_what_stands_in_an_entrys_place);
  RUN(is_trimmed_by_several_processes_at_once);
  RUN(leaves_another_users_files_alone);
  remove_tree(root);
  free(root);
  free(context.cache_dir);
  return check_finish();
}
