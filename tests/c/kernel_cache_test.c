/* The kernel cache and the compiler's folder on a disk that misbehaves. Every use of a device is in a child,
 * as a series of processes would meet the cache. */
#include "host_process.h"
#include "moonfuse.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define AWKWARD "it's a \"folder\" -o $HOME;`x`\n\\"

static char *root, cache[PATH_MAX], temporaries[PATH_MAX];
static mf_error error;

/* ---- The disk, and the user ---- */

static struct {
  const char *folder; /* a write there gets half way */
  bool kills;         /* and then ends the process, or else finds no room */
} trouble;

static bool is_troubled(int file) {
  char link[32], path[PATH_MAX] = "";
  (void)snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return trouble.folder && readlink(link, path, sizeof path - 1) > 0 &&
         strncmp(path, trouble.folder, strlen(trouble.folder)) == 0;
}

/* The library is linked into this program, and so calls this one. */
ssize_t write(int file, const void *data, size_t bytes) { /* NOLINT(readability-inconsistent-*) */
  if (!is_troubled(file)) return syscall(SYS_write, file, data, bytes);
  syscall(SYS_write, file, data, bytes / 2);
  if (trouble.kills) (void)raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}

/* Root then obeys permissions too, and can still read its own files. */
static void drop_privileges(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[2] = {{0}};
  CHECK(syscall(SYS_capset, &header, none) == 0);
}

static void start_with_folders(const char *name) {
  (void)snprintf(cache, sizeof cache, "%s/%s/cache", root, name);
  (void)snprintf(temporaries, sizeof temporaries, "%s/%s/tmp", root, name);
  CHECK(mkdir(name, S_IRWXU) == 0 && mkdir(cache, S_IRWXU) == 0 && mkdir(temporaries, S_IRWXU) == 0);
  setenv("MOONFUSE_CACHE_DIR", cache, 1);
  setenv("TMPDIR", temporaries, 1);
}

static void age_files(const char *folder) {
  DIR *files = opendir(folder);
  for (struct dirent *file; files && (file = readdir(files));)
    if (file->d_name[0] != '.')
      CHECK(!utimensat(dirfd(files), file->d_name, (struct timespec[2]){{1, 0}, {1, 0}}, 0));
  if (files) closedir(files);
}

/* ---- One process's work ---- */

static void finish_with(mf_context *context, int compiles) {
  if (!CHECK(context && squares(context, 5, &error))) printf("  %s\n", error.message);
  if (context) CHECK_INTEGER(mf_context_stats(context)->compiles, compiles);
  mf_context_release(context);
}

static void compile(void) { finish_with(mf_context_create(NULL, &error), 1); }
static void find_compiled(void) { finish_with(mf_context_create(NULL, &error), 0); }

static bool failed_with(int number) {
  return error.code == MF_IO_ERROR && mf_error_field(&error, "errno")->integer == number;
}

/* ---- Cases ---- */

static void die_writing_the_entry(void) {
  trouble.folder = cache, trouble.kills = true;
  compile();
}

static void outlives_a_kill_in_mid_write(void) {
  start_with_folders("killed");
  int status = status_of(start_child(die_writing_the_entry)), workshops = is_on_cpu();
  CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  CHECK(count_files(cache) == 1 && count_files(temporaries) == workshops);
  age_files(cache);
  age_files(temporaries);
  CHECK_IN_CHILD(compile);
  CHECK(count_files(cache) == 1 && count_files(temporaries) == 0);
  CHECK_IN_CHILD(find_compiled);
}

static void compile_onto_a_full_disk(void) {
  trouble.folder = cache;
  compile();
}

static void does_without_a_full_disk(void) {
  start_with_folders("full");
  CHECK_IN_CHILD(compile_onto_a_full_disk);
  CHECK(count_files(cache) == 0 && count_files(temporaries) == 0);
}

static void meet_read_only_folders(void) {
  drop_privileges();
  mf_context *early = mf_context_create(NULL, &error);
  CHECK(chmod(cache, S_IRUSR | S_IXUSR) == 0);
  finish_with(early, 1);
  CHECK_INTEGER(count_files(cache), 0);
  CHECK(!mf_context_create(NULL, &error) && failed_with(EACCES));
  unsetenv("MOONFUSE_CACHE_DIR");
  setenv("XDG_CACHE_HOME", cache, 1);
  char path[PATH_MAX];
  CHECK(!mf_locate_cache(path, sizeof path, &error) && failed_with(EACCES));
  compile();
}

static void refuses_a_read_only_folder_only_where_it_was_named(void) {
  start_with_folders("read-only");
  CHECK_IN_CHILD(meet_read_only_folders);
  CHECK(chmod(cache, S_IRWXU) == 0);
}

static void lose_the_folder(void) {
  mf_context *contexts[] = {mf_context_create(NULL, &error), mf_context_create(NULL, &error)};
  CHECK(rmdir(cache) == 0);
  finish_with(contexts[0], 1);
  CHECK(count_files(cache) == 1 && chmod(cache, 0777) == 0);
  finish_with(contexts[1], 1);
}

static void remakes_a_deleted_folder_and_distrusts_an_opened_one(void) {
  start_with_folders("deleted");
  CHECK_IN_CHILD(lose_the_folder);
}

static void compile_with_an_awkward_compiler(void) {
  char compiler[PATH_MAX], wrapper[PATH_MAX];
  (void)snprintf(wrapper, sizeof wrapper, "%s/" AWKWARD "/c c", root);
  CHECK(mf_locate_compiler(compiler, sizeof compiler, &error) &&
        write_script(wrapper, "exec \"$REAL\" \"$@\""));
  setenv("REAL", compiler, 1);
  setenv("MOONFUSE_CC", wrapper, 1);
  compile();
  find_compiled();
}

static void compile_and_find(void) {
  compile();
  find_compiled();
}

static void takes_paths_with_spaces_and_quotes(void) {
  start_with_folders(AWKWARD);
  if (!is_on_cpu()) unsetenv("TMPDIR"); /* only the simulator would use it */
  CHECK_IN_CHILD(is_on_cpu() ? compile_with_an_awkward_compiler : compile_and_find);
  CHECK(count_files(cache) == 1 && count_files(temporaries) == 0);
}

/* ---- Cases of the C compiler's folder ---- */

static void compile_with_no_room_for_the_source(void) {
  trouble.folder = temporaries;
  compile();
}

static void compiles_elsewhere_when_tmpdir_is_full(void) {
  start_with_folders("full-tmp");
  CHECK_IN_CHILD(compile_with_no_room_for_the_source);
  CHECK(count_files(cache) == 1 && count_files(temporaries) == 0);
}

/* SIGXFSZ has its default action, which ends the process. */
static void meet_a_limit_on_file_size(void) {
  mf_context *context = mf_context_create(NULL, &error);
  mf_tensor *x = threes(context, 100, 100, MF_F64, &error);
  struct rlimit usual;
  CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 &&
        !setrlimit(RLIMIT_FSIZE, &(struct rlimit){64, usual.rlim_max}));
  int refusals = !squares(context, 5, &error) && failed_with(EFBIG);
  refusals += !mf_save("limited/tmp/x.npy", x, &error) && failed_with(EFBIG);
  refusals += !mf_save_bytes("limited/tmp/x.svg", cache, sizeof cache, &error) && failed_with(EFBIG);
  refusals +=
      !mf_save_compressed("limited/tmp/x.npz", (const char *[]){"x"}, (const mf_tensor *[]){x}, 1, &error);
  CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
  CHECK_INTEGER(refusals, 4);
  mf_tensor_release(x);
  finish_with(context, 1);
}

static void reports_a_limit_on_file_size(void) {
  start_with_folders("limited");
  CHECK_IN_CHILD(meet_a_limit_on_file_size);
  CHECK_INTEGER(count_files(temporaries), 0);
}

int main(void) {
  char folder[] = "/tmp/moonfuse-cache-test-XXXXXX";
  root = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
  if (!root || chdir(root) != 0) return check_finish();
  setenv("MOONFUSE_DEVICE", "cpu", 0);
  setenv("MOONFUSE_JIT", "wait", 1);
  RUN(outlives_a_kill_in_mid_write);
  RUN(does_without_a_full_disk);
  RUN(refuses_a_read_only_folder_only_where_it_was_named);
  RUN(remakes_a_deleted_folder_and_distrusts_an_opened_one);
  RUN(takes_paths_with_spaces_and_quotes);
  if (is_on_cpu()) {
    RUN(compiles_elsewhere_when_tmpdir_is_full);
    RUN(reports_a_limit_on_file_size);
  }
  remove_tree(root);
  free(root);
  return check_finish();
}
