/* The stand-in NVRTC. The real one compiles each program and gives its log and PTX; the cubin is replaced by
 * the same source, built for the host. */
#include "core/library.h"
#include "host_build.h"
#include "image.h"
#include "sim.h"

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcCompileProgram) X(nvrtcDestroyProgram) \
  X(nvrtcAddNameExpression) X(nvrtcGetLoweredName) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetPTXSize) X(nvrtcGetPTX)
/* clang-format on */

static struct { FUNCTIONS(MF_FUNCTION_POINTER) } real;

#define SYMBOL(function) MF_SYMBOL(real, function)
static const mf_symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};

typedef struct program {
  nvrtcProgram real;
  char *source, *image;
  size_t image_bytes;
  sim_name *names;
  char *host_log; /* replaces the real log, if only the build for the host failed */
} program;

/* ---- The real library ---- */

static void *open_real(char path[PATH_MAX]) {
  const char *chosen = getenv("CUDASIM_NVRTC");
  if (chosen && *chosen) {
    snprintf(path, PATH_MAX, "%s", chosen);
  } else {
    static const char *const folders[] = {"lib64", "lib", "lib/x86_64-linux-gnu"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders && (i == 0 || access(path, F_OK) != 0); i++)
      snprintf(path, PATH_MAX, "%s/%s/libnvrtc.so.13", MF_CUDA_HOME, folders[i]);
  }
  void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) sim_die("cannot load the real NVRTC, which CUDASIM_NVRTC can name: %s", dlerror());
  return library;
}

static void load_real(void) {
  static void *library;
  if (library) return;
  char path[PATH_MAX], builtins[PATH_MAX + 64];
  library = open_real(path);
  for (const mf_symbol *symbol = symbols; symbol->name; symbol++) {
    void *address = dlsym(library, symbol->name);
    if (!address) sim_die("%s", dlerror());
    memcpy(symbol->pointer, &address, sizeof address);
  }
  const char *slash = strrchr(path, '/');
  if (!slash || real.nvrtcVersion == nvrtcVersion)
    sim_die("CUDASIM_NVRTC must be the path of the real NVRTC");
  /* It opens its built-ins by bare name, which outside the loader's path works only once they are open. */
  int major, minor;
  real.nvrtcVersion(&major, &minor);
  snprintf(builtins, sizeof builtins, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - path), path, major,
           minor);
  dlopen(builtins, RTLD_LAZY | RTLD_LOCAL);
}

/* Only entering takes the lock, so that threads compile in parallel. Gives the injected status. */
static nvrtcResult enter(const char *function) {
  sim_call call = sim_enter(function, SIM_NEEDS_NOTHING);
  load_real();
  sim_leave(&call);
  return (nvrtcResult)call.injected;
}

#define NVRTC_CALL()                      \
  nvrtcResult injected = enter(__func__); \
  if (injected) return injected

/* Declares `self`. */
#define PROGRAM_CALL(handle)           \
  NVRTC_CALL();                        \
  program *self = (program *)(handle); \
  if (!self) return NVRTC_ERROR_INVALID_PROGRAM

const char *nvrtcGetErrorString(nvrtcResult result) {
  enter(__func__);
  return real.nvrtcGetErrorString(result);
}

/* The thousands of the minor version are the simulator's, so that no cache mixes its images with real ones,
 * or with those of another version. */
nvrtcResult nvrtcVersion(int *major, int *minor) {
  NVRTC_CALL();
  nvrtcResult status = real.nvrtcVersion(major, minor);
  if (status == NVRTC_SUCCESS) *minor += 1000 * (int)(1 + sim_fingerprint() % 999999);
  return status;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
  NVRTC_CALL();
  return real.nvrtcGetNumSupportedArchs(numArchs);
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
  NVRTC_CALL();
  return real.nvrtcGetSupportedArchs(supportedArchs);
}

/* ---- Programs ---- */

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name, int numHeaders,
                               const char *const *headers, const char *const *includeNames) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  if (call.injected) return (nvrtcResult)call.injected;
  load_real();
  nvrtcProgram created;
  nvrtcResult status = real.nvrtcCreateProgram(&created, src, name, numHeaders, headers, includeNames);
  if (status != NVRTC_SUCCESS) return status;
  program *self = sim_new(sizeof *self);
  self->real = created;
  self->source = memcpy(sim_new(strlen(src) + 1), src, strlen(src));
  *prog = (nvrtcProgram)self;
  sim_count(NULL, "NVRTC program", 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  if (call.injected) return (nvrtcResult)call.injected;
  program *self = prog ? (program *)*prog : NULL;
  if (!self) return NVRTC_ERROR_INVALID_PROGRAM;
  real.nvrtcDestroyProgram(&self->real);
  for (sim_name *name; (name = self->names); free(name)) self->names = name->next;
  free(self->source);
  free(self->image);
  free(self->host_log);
  free(self);
  *prog = NULL;
  sim_count(NULL, "NVRTC program", -1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram prog, const char *const name_expression) {
  PROGRAM_CALL(prog);
  nvrtcResult status = real.nvrtcAddNameExpression(self->real, name_expression);
  if (status != NVRTC_SUCCESS) return status;
  sim_name *name = sim_new(sizeof *name + strlen(name_expression) + 1);
  memcpy(name->expression, name_expression, strlen(name_expression) + 1);
  name->next = self->names;
  self->names = name;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram prog, const char *const name_expression,
                                const char **lowered_name) {
  PROGRAM_CALL(prog);
  return real.nvrtcGetLoweredName(self->real, name_expression, lowered_name);
}

static nvrtcResult build_for_host(program *self, const char *const *options, int count) {
  size_t cubin_bytes = 0, ptx_bytes = 0, log_bytes;
  real.nvrtcGetCUBINSize(self->real, &cubin_bytes);
  if (cubin_bytes == 0) return NVRTC_SUCCESS; /* a virtual architecture has none */
  for (sim_name *name = self->names; name; name = name->next)
    if (real.nvrtcGetLoweredName(self->real, name->expression, &name->lowered) != NVRTC_SUCCESS)
      name->lowered = "";
  real.nvrtcGetPTXSize(self->real, &ptx_bytes);
  char *ptx = sim_new(ptx_bytes + 1), *text;
  real.nvrtcGetPTX(self->real, ptx);
  FILE *log = open_memstream(&text, &log_bytes);
  if (!log) sim_die("the host has no memory for a log");
  fputs("cudasim: error: NVRTC accepts this source, but it could not be built for the host:\n", log);
  sim_build build = {self->source, ptx, options, count, self->names};
  self->image = sim_build_image(&build, &self->image_bytes, log);
  fclose(log);
  free(ptx);
  if (self->image)
    free(text);
  else
    self->host_log = text;
  return self->image ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
  PROGRAM_CALL(prog);
  if (numOptions < 0 || (numOptions > 0 && !options)) return NVRTC_ERROR_INVALID_INPUT;
  free(self->image);
  free(self->host_log);
  *self = (program){.real = self->real, .source = self->source, .names = self->names};
  const char **passed = sim_new(((size_t)numOptions + 2) * sizeof *passed);
  int count = 0;
  for (int i = 0; i < numOptions; i++)
    if (!strstr(options[i], "-no-cache")) passed[count++] = options[i];
  /* With its cache, the real one would look for a driver and find the stand-in. */
  passed[count++] = "--no-cache";
  /* Its machine code is thrown away, so it need not be good. */
  passed[count++] = "--Ofast-compile=max";
  nvrtcResult status = real.nvrtcCompileProgram(self->real, count, passed);
  free(passed);
  return status == NVRTC_SUCCESS ? build_for_host(self, options, numOptions) : status;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
  PROGRAM_CALL(prog);
  if (!self->host_log) return real.nvrtcGetProgramLogSize(self->real, logSizeRet);
  *logSizeRet = strlen(self->host_log) + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
  PROGRAM_CALL(prog);
  if (!self->host_log) return real.nvrtcGetProgramLog(self->real, log);
  memcpy(log, self->host_log, strlen(self->host_log) + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
  PROGRAM_CALL(prog);
  *cubinSizeRet = self->image_bytes;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
  PROGRAM_CALL(prog);
  if (self->image) memcpy(cubin, self->image, self->image_bytes);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet) {
  PROGRAM_CALL(prog);
  return real.nvrtcGetPTXSize(self->real, ptxSizeRet);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx) {
  PROGRAM_CALL(prog);
  return real.nvrtcGetPTX(self->real, ptx);
}
