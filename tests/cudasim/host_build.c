/* Running g++ on a translated kernel, with every access instrumented, and wrapping the result as an image. */
#include "host_build.h"

#include "image.h"
#include "sim.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 256, SOURCE = 0, OBJECT, MESSAGES, FILES };

/* clang-format off */
static const char *const fixed_options[] = {
    "-std=gnu++17", "-w", "-pipe", "-shared", "-fPIC", "-nostdlib", "-nostdinc", "-s",
    "-fvisibility=hidden", "-fno-plt", "-fno-exceptions", "-fno-rtti", "-fno-asynchronous-unwind-tables",
    "-fno-threadsafe-statics", "-fno-extern-tls-init", "-fno-gnu-unique", "-fno-stack-protector",
    "-fno-strict-aliasing", "-fwrapv", "-fno-math-errno",
    /* Each access becomes a call into access.c. */
    "-fsanitize=kernel-address,alignment,integer-divide-by-zero",
    "-fno-sanitize-recover=alignment,integer-divide-by-zero",
    "--param=asan-instrumentation-with-call-threshold=0", "--param=asan-stack=0", "--param=asan-globals=0"};
/* clang-format on */

typedef struct command {
  const char *words[MAX_ARGUMENTS];
  int count;
} command;

static void add(command *line, const char *word) {
  if (line->count < MAX_ARGUMENTS - 1) line->words[line->count++] = word;
}

static void add_nvrtc_options(command *line, const sim_build *build) {
  bool contracts = true;
  for (int i = 0; i < build->option_count; i++) {
    const char *option = build->options[i];
    if (strstr(option, "-fmad=false")) contracts = false;
    if (option[0] == '-' && option[1] && strchr("DUI", option[1]) && option[2]) add(line, option);
  }
  add(line, contracts ? "-ffp-contract=fast" : "-ffp-contract=off");
  /* Most kernels take longer to compile than to run, but -Og never contracts. */
  add(line, contracts ? "-O1" : "-Og");
  if (contracts) add(line, "-fexpensive-optimizations"); /* contraction is one of them */
}

static void compose(command *line, const sim_build *build, char paths[FILES][PATH_MAX]) {
  const char *chosen = getenv("CUDASIM_CXX");
  add(line, chosen && *chosen ? chosen : "g++");
  for (size_t i = 0; i < sizeof fixed_options / sizeof *fixed_options; i++) add(line, fixed_options[i]);
  if (__builtin_cpu_supports("fma")) add(line, "-mfma");
  add_nvrtc_options(line, build);
  /* The image names the driver by its soname, so it binds to whichever copy has loaded it. */
  Dl_info driver;
  dladdr((void *)sim_enter, &driver);
  const char *const files[] = {"-o", paths[OBJECT], "-xc++", paths[SOURCE], "-xnone", driver.dli_fname};
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) add(line, files[i]);
}

/* A host that ignores SIGCHLD gets no status, so success is judged by the output. */
static void run(const command *line, const char *messages, FILE *log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, messages, O_WRONLY, 0);
  pid_t child;
  int error = posix_spawnp(&child, line->words[0], &actions, NULL, (char *const *)line->words, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) fprintf(log, "cannot run %s: %s\n", line->words[0], strerror(error));
  while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
}

/* The file's bytes after `lead` spare ones, to be freed; or NULL if it is missing or empty. */
static char *read_file(const char *path, size_t lead, size_t *bytes) {
  FILE *file = fopen(path, "rbe");
  if (!file) return NULL;
  struct stat facts;
  *bytes = fstat(fileno(file), &facts) == 0 ? (size_t)facts.st_size : 0;
  char *data = *bytes > 0 ? malloc(lead + *bytes) : NULL;
  bool is_read = data && fread(data + lead, 1, *bytes, file) == *bytes;
  fclose(file);
  if (is_read) return data;
  free(data);
  return NULL;
}

static char *build_in(char paths[FILES][PATH_MAX], const sim_build *build, size_t *bytes, FILE *log) {
  FILE *source = fopen(paths[SOURCE], "we");
  if (!source) return NULL;
  sim_translate(source, build);
  fclose(source);
  command line = {0};
  compose(&line, build, paths);
  run(&line, paths[MESSAGES], log);

  size_t length;
  char *messages = read_file(paths[MESSAGES], 0, &length);
  if (messages) fwrite(messages, 1, length, log);
  free(messages);
  char *image = read_file(paths[OBJECT], sizeof(sim_image), &length);
  if (!image) return NULL;
  const char *target = strstr(build->ptx, ".target sm_");
  uint64_t architecture = target ? strtoul(target + strlen(".target sm_"), NULL, 10) : 0;
  sim_image header = {SIM_IMAGE_MAGIC, sim_fingerprint(), architecture, length};
  memcpy(image, &header, sizeof header);
  *bytes = sizeof header + length;
  return image;
}

char *sim_build_image(const sim_build *build, size_t *bytes, FILE *log) {
  char paths[FILES][PATH_MAX];
  int created = 0;
  for (int file; created < FILES && (file = sim_create_temporary(paths[created], "build")) >= 0; created++)
    close(file);
  if (created < FILES) fprintf(log, "cannot create a temporary file: %m\n");
  char *image = created == FILES ? build_in(paths, build, bytes, log) : NULL;
  while (created > 0) unlink(paths[--created]);
  return image;
}
