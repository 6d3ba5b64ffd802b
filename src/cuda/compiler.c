#include "cuda/compiler.h"

#include "core/c_locale.h"
#include "core/signals.h"
#include "cuda/gpu.h"
#include "cuda/nvrtc_signals.h"

#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NO_CONTRACTION "--fmad=false"

enum { MAX_ARCHITECTURES = 128 };

/* Numbered, because no one version of the header has every name. */
static const mf_status_row statuses[] = {
    {2, "NVRTC_ERROR_PROGRAM_CREATION_FAILURE", "the program could not be created"},
    {3, "NVRTC_ERROR_INVALID_INPUT", "an argument is not valid"},
    {4, "NVRTC_ERROR_INVALID_PROGRAM", "the program's handle is not valid"},
    {5, "NVRTC_ERROR_INVALID_OPTION", "this version of NVRTC does not accept an option"},
    {6, "NVRTC_ERROR_COMPILATION", "the source did not compile"},
    {7, "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE",
     "the library libnvrtc-builtins is missing or does not match"},
    {8, "NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION", "a name was added after compiling"},
    {9, "NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION", "a mangled name was asked for before compiling"},
    {10, "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID", "a name was not added to the program"},
    {11, "NVRTC_ERROR_INTERNAL_ERROR", "the compiler failed internally"},
    {12, "NVRTC_ERROR_TIME_FILE_WRITE_FAILED", "the file of timings could not be written"},
    {13, "NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED", "no precompiled header was attempted"},
    {14, "NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED", "the memory for precompiled headers ran out"},
    {15, "NVRTC_ERROR_PCH_CREATE", "a precompiled header could not be created"},
    {16, "NVRTC_ERROR_CANCELLED", "the compilation was cancelled"},
    {17, "NVRTC_ERROR_TIME_TRACE_FILE_WRITE_FAILED", "the trace of timings could not be written"},
    {0, NULL, NULL}};

/* clang-format off */
#define FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcCompileProgram) X(nvrtcDestroyProgram) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcAddNameExpression) X(nvrtcGetLoweredName) \
  X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) X(nvrtcGetPTXSize) X(nvrtcGetPTX)
/* clang-format on */

static struct {
  FUNCTIONS(MF_FUNCTION_POINTER)
  mf_library library;
} nvrtc;

#define SYMBOL(function) MF_SYMBOL(nvrtc, function)
static const mf_symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};

static bool check(const char *call, nvrtcResult status, mf_error *error) {
  if (status == NVRTC_SUCCESS) return true;
  if (status == NVRTC_ERROR_OUT_OF_MEMORY) return mf_fail_host_memory(error, 0);
  return mf_fail_status(error, MF_CUDA_ERROR, call, (int)status, statuses);
}

#define CALL(error, function, ...) check(#function, nvrtc.function(__VA_ARGS__), error)

/* NVRTC opens its built-ins by bare name, which outside the loader's path works only once they are open. */
static void open_builtins(void) {
  int major, minor;
  Dl_info where;
  if (!CALL(NULL, nvrtcVersion, &major, &minor) || !dladdr((void *)nvrtc.nvrtcVersion, &where)) return;
  const char *slash = strrchr(where.dli_fname, '/');
  if (!slash) return;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - where.dli_fname),
           where.dli_fname, major, minor);
  mf_library builtins = {0};
  mf_library_try(&builtins, path, &(mf_symbol){NULL, NULL});
}

static void load(void) {
  mf_toolkit_open(&nvrtc.library, "libnvrtc.so.13", "libnvrtc.so.12", symbols);
  if (nvrtc.library.loaded) open_builtins();
}

/* The newest architecture that NVRTC knows and the card can run, or 0. */
static bool find_nearest(int architecture, int *nearest, mf_error *error) {
  int count, known[MAX_ARCHITECTURES];
  *nearest = 0;
  if (!CALL(error, nvrtcGetNumSupportedArchs, &count)) return false;
  if (count > MAX_ARCHITECTURES)
    return mf_fail_internal(error, "compile", "NVRTC lists too many architectures");
  if (!CALL(error, nvrtcGetSupportedArchs, known)) return false;
  for (int i = 0; i < count; i++)
    if (known[i] <= architecture && known[i] > *nearest) *nearest = known[i];
  return true;
}

bool mf_nvrtc_aim(mf_nvrtc_target *target, int architecture, const char *device, mf_error *error) {
  int major, minor, nearest;
  if (!mf_library_provide(&nvrtc.library, load, "NVRTC", device, error) ||
      !CALL(error, nvrtcVersion, &major, &minor) || !find_nearest(architecture, &nearest, error))
    return false;
  if (nearest == 0) {
    char reason[96];
    snprintf(reason, sizeof reason, "NVRTC %d.%d no longer compiles for sm_%d", major, minor, architecture);
    return MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} is not available: {}", MF_TEXT("device", device),
                   MF_TEXT("reason", reason));
  }
  target->is_ptx = nearest != architecture;
  target->has_own_cache = major >= 13;
  target->has_minimal_mode = major > 12 || minor >= 4;
  snprintf(target->architecture_option, sizeof target->architecture_option, "--gpu-architecture=%s_%d",
           target->is_ptx ? "compute" : "sm", nearest);
  snprintf(target->toolchain, sizeof target->toolchain, "NVRTC %d.%d %s " NO_CONTRACTION, major, minor,
           target->architecture_option);
  return true;
}

/* NVRTC indents the source that it quotes, which would crowd later errors out of an mf_error. */
static void drop_quotations(char *log) {
  char *end = log;
  for (size_t length; *log; log += length) {
    length = strcspn(log, "\n");
    length += log[length] == '\n';
    if (*log == ' ' || *log == '\n') continue;
    memmove(end, log, length);
    end += length;
  }
  *end = '\0';
}

static bool fail_with_log(nvrtcProgram program, mf_nvrtc_dialect dialect, const char *kernel,
                          mf_error *error) {
  size_t bytes = 0;
  char *log = CALL(NULL, nvrtcGetProgramLogSize, program, &bytes) ? calloc(bytes + 1, 1) : NULL;
  bool has_log = log && CALL(NULL, nvrtcGetProgramLog, program, log) && log[0];
  if (has_log && dialect != MF_NVRTC_GENERATED) drop_quotations(log);
  (void)MF_FAIL(error, MF_COMPILE_FAILED, "kernel {} did not compile: {}", MF_TEXT("kernel", kernel),
                MF_TEXT("log", has_log ? log : "NVRTC gave no log"));
  free(log);
  return false;
}

/* The option that names the toolkit's headers, if they are installed. */
static bool find_headers(char *option, size_t room) {
  for (int i = 0; i < MF_TOOLKIT_ROOTS; i++) {
    const char *root = mf_toolkit_root(i);
    if (!root) continue;
    snprintf(option, room, "%s/include/cuda_fp16.h", root);
    if (access(option, R_OK) == 0) return snprintf(option, room, "--include-path=%s/include", root) > 0;
  }
  return false;
}

/* A signal waits, or NVRTC's handler would get it in place of the host's. */
static nvrtcResult run_compiler(nvrtcProgram program, int count, const char *const *options) {
  MF_WITH_C_LOCALE();
  MF_WITH_SIGNALS_HELD();
  mf_remember_signal_actions();
  nvrtcResult status = nvrtc.nvrtcCompileProgram(program, count, options);
  mf_repair_signal_actions();
  return status;
}

static bool compile(const mf_nvrtc_target *target, nvrtcProgram program, mf_nvrtc_dialect dialect,
                    const char *kernel, mf_error *error) {
  const char *options[8] = {target->architecture_option};
  char headers[PATH_MAX], library_headers[PATH_MAX + 8];
  int count = 1;
  if (dialect != MF_NVRTC_RAW) options[count++] = NO_CONTRACTION;
  if (target->has_own_cache) options[count++] = "--no-cache"; /* or it stores a second copy of every kernel */
  /* Declaring textures and the runtime API takes a third of the time of a small kernel. */
  if (dialect == MF_NVRTC_GENERATED && target->has_minimal_mode) options[count++] = "--minimal";
  if (dialect != MF_NVRTC_GENERATED) {
    options[count++] = "--device-as-default-execution-space";
    options[count++] = "--disable-warnings";
  }
  if (dialect == MF_NVRTC_RAW && find_headers(headers, sizeof headers)) {
    snprintf(library_headers, sizeof library_headers, "%s/cccl", headers); /* CUDA 13 has <cuda/...> there */
    options[count++] = headers;
    options[count++] = library_headers;
  }
  nvrtcResult status = run_compiler(program, count, options);
  if (status == NVRTC_ERROR_COMPILATION) return fail_with_log(program, dialect, kernel, error);
  return check("nvrtcCompileProgram", status, error);
}

/* A `symbol` goes after the image, between zero bytes. */
static void *extract_image(bool is_ptx, nvrtcProgram program, const char *symbol, size_t *bytes,
                           mf_error *error) {
  size_t code_bytes;
  if (!(is_ptx ? CALL(error, nvrtcGetPTXSize, program, &code_bytes)
               : CALL(error, nvrtcGetCUBINSize, program, &code_bytes)))
    return NULL;
  *bytes = code_bytes + (symbol ? strlen(symbol) + 2 : 0);
  char *image = calloc(*bytes, 1);
  if (!image) {
    mf_fail_host_memory(error, *bytes);
    return NULL;
  }
  if (symbol) memcpy(image + code_bytes + 1, symbol, strlen(symbol) + 1);
  if (is_ptx ? CALL(error, nvrtcGetPTX, program, image) : CALL(error, nvrtcGetCUBIN, program, image))
    return image;
  free(image);
  return NULL;
}

void *mf_nvrtc_compile(const mf_nvrtc_target *target, const mf_nvrtc_source *source, const char *kernel,
                       size_t *bytes, mf_error *error) {
  nvrtcProgram program;
  if (!CALL(error, nvrtcCreateProgram, &program, source->text, "kernel.cu", 0, NULL, NULL)) return NULL;
  bool is_raw = source->dialect == MF_NVRTC_RAW;
  const char *symbol = NULL;
  bool is_compiled = (!is_raw || CALL(error, nvrtcAddNameExpression, program, source->entry)) &&
                     compile(target, program, source->dialect, kernel, error) &&
                     (!is_raw || CALL(error, nvrtcGetLoweredName, program, source->entry, &symbol));
  void *image = is_compiled ? extract_image(target->is_ptx, program, symbol, bytes, error) : NULL;
  nvrtc.nvrtcDestroyProgram(&program);
  return image;
}

const char *mf_nvrtc_symbol(const mf_nvrtc_source *source, const void *image, size_t bytes) {
  const char *zero = source->dialect == MF_NVRTC_RAW ? memrchr(image, '\0', bytes - 1) : NULL;
  return zero ? zero + 1 : source->entry;
}
