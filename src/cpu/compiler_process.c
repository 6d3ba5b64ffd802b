#include "cpu/compiler_process.h"

#include "core/error.h"
#include "core/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_BYTES = 1600 };

/* ---- Starting it. Each of these gives 0 or an errno. ---- */

/* The log is a file: a pipe would not end while a child that the host forked meanwhile had it open. */
static int redirect(posix_spawn_file_actions_t *actions, const char *log) {
  int number = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!number)
    number = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_APPEND,
                                              S_IRUSR | S_IWUSR);
  if (!number) number = posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
#if __GLIBC_PREREQ(2, 34)
  if (!number) number = posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#endif
  return number;
}

static int spawn_in(char **environment, const mf_compiler *compiler, const mf_workshop *shop, pid_t *child) {
  const char *arguments[MF_MAX_COMPILER_OPTIONS + 8] = {compiler->path, shop->source, "-o", shop->object,
                                                        "-lm"};
  for (int i = 0; compiler->options[i]; i++) arguments[5 + i] = compiler->options[i];
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  int number = redirect(&actions, shop->log);
  if (!number)
    number = posix_spawn(child, compiler->path, &actions, &attributes, (char **)arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return number;
}

static bool sets(const char *setting, const char *name) {
  return strncmp(setting, name, strlen(name)) == 0 && setting[strlen(name)] == '=';
}

/* Its log is read as English, and its own temporary files go with the workshop. */
static int spawn(const mf_compiler *compiler, const mf_workshop *shop, pid_t *child) {
  size_t count = 0, used = 0;
  while (environ && environ[count]) count++;
  char **environment = calloc(count + 3, sizeof(char *));
  if (!environment) return ENOMEM;
  char locale[] = "LC_ALL=C", temporaries[MF_WORKSHOP_PATH_BYTES];
  snprintf(temporaries, sizeof temporaries, "TMPDIR=%s", shop->folder);
  environment[used++] = locale;
  environment[used++] = temporaries;
  for (size_t i = 0; i < count; i++)
    if (!sets(environ[i], "LC_ALL") && !sets(environ[i], "TMPDIR")) environment[used++] = environ[i];
  int number = spawn_in(environment, compiler, shop, child);
  free(environment);
  return number;
}

/* ---- What it leaves ---- */

/* A host that ignores SIGCHLD or reaps its children takes the status, which is then given as 0. */
static int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

/* A linker puts the table of sections last. The loader would map a file that is cut short, and crash. */
static bool is_whole_object(const void *object, size_t bytes) {
  const ElfW(Ehdr) *header = object;
  return bytes >= sizeof *header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
         header->e_shoff <= bytes && (size_t)header->e_shnum * header->e_shentsize <= bytes - header->e_shoff;
}

static bool fail_with_log(const mf_workshop *shop, const char *name, int status, mf_error *error) {
  char log[LOG_BYTES] = "";
  int file = open(shop->log, O_RDONLY | O_CLOEXEC);
  bool has_log = file >= 0 && read(file, log, sizeof log - 1) > 0;
  if (file >= 0) close(file);
  if (!has_log && WIFSIGNALED(status))
    snprintf(log, sizeof log, "the compiler was ended by signal %d", WTERMSIG(status));
  else if (!has_log)
    snprintf(log, sizeof log, "the compiler %s, and printed nothing", status ? "failed" : "made no library");
  return MF_FAIL(error, MF_COMPILE_FAILED, "kernel {} did not compile: {}", MF_TEXT("kernel", name),
                 MF_TEXT("log", log));
}

static void *read_object(const mf_workshop *shop, size_t *bytes, int *number) {
  int file = open(shop->object, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  void *object = file < 0 ? NULL : mf_read_whole(file, MF_MOST_KERNEL_BYTES, bytes);
  *number = object ? 0 : errno;
  if (file >= 0) close(file);
  return object;
}

void *mf_run_compiler(const mf_compiler *compiler, const mf_workshop *shop, const char *name, size_t *bytes,
                      mf_error *error) {
  pid_t child = 0;
  int number = spawn(compiler, shop, &child);
  int status = number ? 0 : wait_for(child);
  bool has_run = number == 0;
  void *object = has_run && status == 0 ? read_object(shop, bytes, &number) : NULL;
  if (object && is_whole_object(object, *bytes)) return object;
  free(object);
  if (number == ENOMEM)
    mf_fail_host_memory(error, 0);
  else if (!has_run)
    mf_fail_io(error, "run", compiler->path, number);
  else if (number && number != ENOENT)
    mf_fail_io(error, "read", shop->object, number);
  else
    fail_with_log(shop, name, status, error);
  return NULL;
}
