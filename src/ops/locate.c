/* Where the compiler and the cache are, for a host that reports on its installation. */
#include "core/error.h"
#include "cpu/toolchain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool give_path(const char *found, char *path, size_t bytes, mf_error *error) {
  size_t needed = strlen(found) + 1;
  if (!path || bytes < needed)
    return MF_FAIL(error, MF_BUFFER_TOO_SMALL, "the path needs {} bytes, and {} came",
                   MF_INT("expected", needed), MF_INT("actual", path ? bytes : 0));
  memcpy(path, found, needed);
  return true;
}

static bool fail_without_compiler(mf_error *error) {
  const char *chosen = getenv("MOONFUSE_CC");
  char reason[400] = "none of cc, gcc and clang is on PATH; install one, or set MOONFUSE_CC";
  if (chosen && *chosen)
    snprintf(reason, sizeof reason, "MOONFUSE_CC is %s, and there is no such program", chosen);
  return MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} cannot compile kernels: {}", MF_TEXT("device", "cpu"),
                 MF_TEXT("reason", reason));
}

bool mf_locate_compiler(char *path, size_t bytes, mf_error *error) {
  mf_compiler compiler;
  bool found = mf_find_compiler(&compiler) ? give_path(compiler.path, path, bytes, error)
                                           : fail_without_compiler(error);
  return found || mf_error_name_op(error, "locate_compiler");
}

bool mf_locate_cache(char *path, size_t bytes, mf_error *error) {
  const char *chosen = getenv("MOONFUSE_CACHE_DIR");
  char *folder = chosen && *chosen ? mf_cache_prepare(chosen, error) : mf_cache_prepare_default(error);
  bool found = folder && give_path(folder, path, bytes, error);
  free(folder);
  return found || mf_error_name_op(error, "locate_cache");
}
