#include "cpu/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/error.h"
#include "cpu/toolchain.h"

enum { LOG_BYTES = 1600, NAME_BYTES = 64 };

/* A private folder for one compilation. */
typedef struct workshop {
  char folder[MF_PATH_BYTES];
  char source[MF_PATH_BYTES + NAME_BYTES], object[MF_PATH_BYTES + NAME_BYTES];
} workshop;

static bool fail_compile(mf_error *error, const char *kernel, const char *what, const char *log) {
  return MF_FAIL(error, MF_COMPILE_FAILED, "kernel {} {}: {}", MF_TEXT("kernel", kernel), MF_TEXT(NULL, what),
                 MF_TEXT("log", log));
}

static bool make_folder(workshop *shop, const char *parent) {
  return parent && *parent &&
         snprintf(shop->folder, MF_PATH_BYTES, "%s/moonfuse-XXXXXX", parent) < MF_PATH_BYTES &&
         mkdtemp(shop->folder);
}

/* The object is named for its contents, because dlopen takes a name that it knows for a library it has. */
static bool open_workshop(workshop *shop, const mf_context *context, const char *name, mf_error *error) {
  if (!make_folder(shop, getenv("TMPDIR")) && !make_folder(shop, "/tmp") &&
      !make_folder(shop, context->cache_dir))
    return mf_fail_io(error, "create a folder to compile in, under", "/tmp", errno);
  snprintf(shop->source, sizeof shop->source, "%s/kernel.c", shop->folder);
  snprintf(shop->object, sizeof shop->object, "%s/%s.so", shop->folder, name);
  return true;
}

static void close_workshop(const workshop *shop) {
  unlink(shop->source);
  unlink(shop->object);
  rmdir(shop->folder);
}

static bool write_source(const char *path, const char *source, mf_error *error) {
  FILE *file = fopen(path, "we");
  bool written = file && fputs(source, file) >= 0;
  if (file && fclose(file) != 0) written = false;
  return written || mf_fail_io(error, "write", path, errno);
}

/* Starts the compiler with default signals, no input, and both of its outputs on `output`. Gives an errno. */
static int spawn(const mf_compiler *compiler, const workshop *shop, int output, pid_t *child) {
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
  int status = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!status) status = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  if (!status) status = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!status)
    status = posix_spawn(child, compiler->path, &actions, &attributes, (char **)arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return status;
}

/* Reads to the end, and keeps the start. */
static void read_log(int input, char *log) {
  size_t used = 0;
  char piece[512];
  for (ssize_t got; (got = read(input, piece, sizeof piece)) != 0;) {
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) break;
    size_t kept = (size_t)got < LOG_BYTES - 1 - used ? (size_t)got : LOG_BYTES - 1 - used;
    memcpy(log + used, piece, kept);
    used += kept;
  }
  log[used] = '\0';
}

static bool run_compiler(const mf_compiler *compiler, const workshop *shop, const char *name,
                         mf_error *error) {
  int channel[2], status = 0;
  pid_t child;
  char log[LOG_BYTES];
  if (pipe2(channel, O_CLOEXEC) != 0) return mf_fail_io(error, "run", compiler->path, errno);
  int failure = spawn(compiler, shop, channel[1], &child);
  close(channel[1]);
  read_log(channel[0], log);
  close(channel[0]);
  if (failure) return mf_fail_io(error, "run", compiler->path, failure);
  /* A host that reaps its own children takes the status; the object then tells whether it worked. */
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0 && access(shop->object, R_OK) == 0) return true;
  return fail_compile(error, name, "did not compile",
                      *log ? log : "the compiler failed, and printed nothing");
}

static bool save_in_cache(const mf_context *context, const mf_cache_entry *entry, const char *path) {
  FILE *file = fopen(path, "re");
  struct stat status;
  void *data = file && fstat(fileno(file), &status) == 0 ? malloc((size_t)status.st_size) : NULL;
  bool saved = data && fread(data, (size_t)status.st_size, 1, file) == 1 &&
               mf_cache_keep(context, entry, data, (size_t)status.st_size);
  free(data);
  if (file) fclose(file);
  return saved;
}

static void *open_library(const char *path) { return dlopen(path, RTLD_NOW | RTLD_LOCAL); }

/* Either folder may be mounted without execution, so both are tried. */
static void *build(mf_context *context, const mf_compiler *compiler, const mf_cache_entry *entry,
                   const char *source, mf_error *error) {
  workshop shop;
  if (!open_workshop(&shop, context, entry->name, error)) return NULL;
  void *library = NULL;
  context->stats.compiles++;
  double start = mf_clock();
  if (write_source(shop.source, source, error) && run_compiler(compiler, &shop, entry->name, error)) {
    mf_log(context, MF_LOG_INFO, "compiled kernel %s in %.0f ms", entry->name, 1e3 * (mf_clock() - start));
    if (save_in_cache(context, entry, shop.object)) library = open_library(entry->path);
    if (!library) library = open_library(shop.object);
    if (!library) fail_compile(error, entry->name, "did not load", dlerror());
  }
  close_workshop(&shop);
  return library;
}

static bool find_compiler(mf_cpu *cpu, mf_error *error) {
  if (cpu->compiler) return true;
  cpu->compiler = malloc(sizeof *cpu->compiler);
  if (!cpu->compiler) return mf_fail_host_memory(error, sizeof *cpu->compiler);
  if (mf_find_compiler(cpu->compiler)) return true;
  free(cpu->compiler);
  cpu->compiler = NULL;
  return MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} cannot compile kernels: {}", MF_TEXT("device", "cpu"),
                 MF_TEXT("reason", "no C compiler was found; install gcc or clang, or set MOONFUSE_CC"));
}

static void *open_cached(const mf_context *context, const mf_cache_entry *entry) {
  size_t bytes;
  void *intact = mf_cache_fetch(context, entry, &bytes);
  void *library = intact ? open_library(entry->path) : NULL;
  free(intact);
  return library;
}

static void *find_or_build(mf_context *context, const mf_compiler *compiler, const char *source,
                           mf_error *error) {
  mf_cache_entry entry;
  mf_cache_locate(&entry, context->cache_dir, compiler->identity, source);
  void *library = open_cached(context, &entry);
  return library ? library : build(context, compiler, &entry, source, error);
}

void *mf_cpu_find_compiled(mf_context *context, const char *source) {
  mf_cpu *cpu = context->state;
  if (!find_compiler(cpu, NULL)) return NULL;
  mf_cache_entry entry;
  mf_cache_locate(&entry, context->cache_dir, cpu->compiler->identity, source);
  return open_cached(context, &entry);
}

void *mf_cpu_compile(mf_context *context, const char *source, mf_error *error) {
  mf_cpu *cpu = context->state;
  return find_compiler(cpu, error) ? find_or_build(context, cpu->compiler, source, error) : NULL;
}

void *mf_cpu_compile_custom(mf_context *context, const char *source, mf_error *error) {
  mf_cpu *cpu = context->state;
  if (!find_compiler(cpu, error)) return NULL;
  mf_compiler compiler = *cpu->compiler;
  mf_add_custom_options(&compiler);
  return find_or_build(context, &compiler, source, error);
}
