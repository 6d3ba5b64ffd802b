#include "cpu/toolchain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Nothing here changes a result: no contraction, no reassociation. */
static const char *const common_options[] = {"-std=c11",
                                             "-O2",
                                             "-march=native",
                                             "-fPIC",
                                             "-shared",
                                             "-nostartfiles",
                                             "-pipe",
                                             "-fopenmp-simd",
                                             "-ffp-contract=off",
                                             "-fno-math-errno",
                                             "-fno-trapping-math",
                                             "-fno-strict-aliasing",
                                             NULL};

/* The first three passes turn selects back into branches, which then stop vectorisation. Scheduling
 * interleaves the long dependency chains of transcendentals. The tuning loads integer constants, which
 * would otherwise be built in three instructions wherever they do not stay in a register. */
static const char *const gcc_options[] = {"-fno-tree-sink",
                                          "-fno-thread-jumps",
                                          "-fno-tree-pre",
                                          "--param=vect-epilogues-nomask=0",
                                          "-fschedule-insns",
                                          "-fsched-pressure",
#ifdef __x86_64__
                                          "-mtune-ctrl=^inter_unit_moves_to_vec",
#endif
                                          NULL};

/* On Intel, compilers otherwise use half of AVX-512. A whole vector is longer than many runs, which makes a
 * second, narrower loop worth its time to compile. */
static const char *const avx512_options[] = {"-mprefer-vector-width=512", NULL};
static const char *const avx512_gcc_options[] = {"--param=vect-epilogues-nomask=1", NULL};

/* A user's loop has no `omp simd`, so the compiler must look for vectors itself. Helper functions stay within
 * the kernel, and need no `static`, with or without `inline`. */
static const char *const custom_options[] = {"-O3", "-fvisibility=hidden", "-fgnu89-inline", NULL};
/* An error in one of our macros is reported where the user wrote it. */
static const char *const custom_gcc_options[] = {"-ftrack-macro-expansion=0", "-fno-diagnostics-show-caret",
                                                 NULL};

void mf_describe_processor(char *description, size_t bytes) {
  snprintf(description, bytes, "CPU");
#ifdef __x86_64__
  unsigned brand[13] = {0};
  for (size_t i = 0; i < 3; i++)
    __get_cpuid(0x80000002 + (unsigned)i, &brand[4 * i], &brand[4 * i + 1], &brand[4 * i + 2],
                &brand[4 * i + 3]);
  const char *name = (const char *)brand + strspn((const char *)brand, " ");
  int length = (int)strlen(name);
  while (length > 0 && name[length - 1] == ' ') length--;
  if (length > 0) snprintf(description, bytes, "%.*s", length, name);
#endif
}

/* What -march=native goes by, since a home folder may be shared between machines. */
static void describe_features(char *text, size_t bytes) {
  unsigned basic[4] = {0}, extended[4] = {0}, later[4] = {0};
#ifdef __x86_64__
  __get_cpuid(1, &basic[0], &basic[1], &basic[2], &basic[3]);
  __get_cpuid_count(7, 0, &extended[0], &extended[1], &extended[2], &extended[3]);
  __get_cpuid_count(7, 1, &later[0], &later[1], &later[2], &later[3]);
#endif
  snprintf(text, bytes, "%lx %lx %x %x %x %x %x %x %x", getauxval(AT_HWCAP), getauxval(AT_HWCAP2), basic[0],
           basic[2], basic[3], extended[1], extended[2], extended[3], later[0]);
}

static bool has_avx512(void) {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f");
#else
  return false;
#endif
}

static bool is_program(const char *path, struct stat *status) {
  return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

static bool search(const char *name, char *path, struct stat *status) {
  if (strchr(name, '/'))
    return snprintf(path, MF_PATH_BYTES, "%s", name) < MF_PATH_BYTES && is_program(path, status);
  const char *folders = getenv("PATH");
  for (const char *folder = folders ? folders : "/usr/bin:/bin"; *folder; folder += *folder == ':') {
    int length = (int)strcspn(folder, ":");
    if (length > 0 && snprintf(path, MF_PATH_BYTES, "%.*s/%s", length, folder, name) < MF_PATH_BYTES &&
        is_program(path, status))
      return true;
    folder += length;
  }
  return false;
}

static int add_options(mf_compiler *compiler, int count, const char *const *options) {
  for (; *options; options++) {
    size_t used = strlen(compiler->identity);
    snprintf(compiler->identity + used, sizeof compiler->identity - used, " %s", *options);
    compiler->options[count++] = *options;
  }
  compiler->options[count] = NULL;
  return count;
}

bool mf_find_compiler(mf_compiler *compiler) {
  const char *chosen = getenv("MOONFUSE_CC");
  char *path = compiler->path, real_path[MF_PATH_BYTES], features[160];
  struct stat status;
  bool found = chosen && *chosen ? search(chosen, path, &status)
                                 : search("cc", path, &status) || search("gcc", path, &status) ||
                                       search("clang", path, &status);
  if (!found || !realpath(path, real_path)) return false;
  describe_features(features, sizeof features);
  snprintf(compiler->identity, sizeof compiler->identity, "%s %lld %lld %s", real_path,
           (long long)status.st_size, (long long)status.st_mtime, features);
  int count = add_options(compiler, 0, common_options);
  compiler->is_gcc = strstr(strrchr(real_path, '/'), "gcc") != NULL;
  if (compiler->is_gcc) count = add_options(compiler, count, gcc_options);
  if (has_avx512()) count = add_options(compiler, count, avx512_options);
  if (has_avx512() && compiler->is_gcc) add_options(compiler, count, avx512_gcc_options);
  return true;
}

void mf_add_custom_options(mf_compiler *compiler) {
  int count = 0;
  while (compiler->options[count]) count++;
  count = add_options(compiler, count, custom_options);
  if (compiler->is_gcc) add_options(compiler, count, custom_gcc_options);
}
