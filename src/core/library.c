#include "core/library.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/fork.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void *mf_shared_open(const char *file, int flags) {
  if (mf_fork_damage()) return NULL;
  mf_float_mode mode;
  mf_float_mode_save(&mode);
  mf_delay_forks();
  void *handle = dlopen(file, flags);
  mf_allow_forks();
  mf_float_mode_put_back(&mode);
  return handle;
}

const char *mf_shared_failure(void) { return mf_fork_damage() ? mf_fork_damage() : dlerror(); }

void mf_shared_close(void *handle) {
  if (mf_fork_damage()) return;
  mf_delay_forks();
  dlclose(handle);
  mf_allow_forks();
}

static void keep_reason(mf_library *library, const char *file, const char *reason) {
  snprintf(library->reason, sizeof library->reason, "%s", reason ? reason : file);
}

bool mf_library_try(mf_library *library, const char *file, const mf_symbol *symbols) {
  if (library->loaded) return true;
  void *handle = mf_shared_open(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
  if (!handle) {
    /* A file that is there and will not load says more than a guess that missed. */
    const char *reason = mf_shared_failure();
    if (!library->reason[0] || (file[0] == '/' && access(file, F_OK) == 0))
      keep_reason(library, file, reason);
    return false;
  }
  for (; symbols->name; symbols++) {
    void *address = dlsym(handle, symbols->name);
    if (!address) {
      keep_reason(library, file, dlerror());
      mf_shared_close(handle);
      return false;
    }
    memcpy(symbols->pointer, &address, sizeof address);
  }
  library->loaded = true;
  return true;
}

bool mf_library_require(const mf_library *library, const char *title, const char *device, mf_error *error) {
  if (library->loaded) return true;
  char reason[sizeof library->reason + 64];
  snprintf(reason, sizeof reason, "cannot load %s (%s)", title, library->reason);
  return MF_FAIL(error, MF_DEVICE_UNAVAILABLE, "{} lacks a library: {}", MF_TEXT("device", device),
                 MF_TEXT("reason", reason));
}

/* A mutex would stay locked in the child of a fork. There the holder is another process, and is ignored. */
bool mf_library_provide(mf_library *library, void (*load)(void), const char *title, const char *device,
                        mf_error *error) {
  if (library->is_ready) return true;
  const struct timespec pause = {.tv_nsec = 200000};
  for (int self = getpid(); atomic_exchange(&library->loader, self) == self;) nanosleep(&pause, NULL);
  if (!library->is_ready) {
    library->reason[0] = '\0';
    load();
    library->is_ready = library->loaded;
  }
  bool is_loaded = mf_library_require(library, title, device, error);
  library->loader = 0;
  return is_loaded;
}
