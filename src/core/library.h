/* Shared libraries that are opened on first use and typed from their own headers.
 *
 * List the functions in an X macro. MF_FUNCTION_POINTER turns the list into the members of a struct, and
 * MF_SYMBOL into the table that fills it. A name that the header defines as a macro is expanded first, which
 * selects the version of the function that the header declares. */
#ifndef MF_CORE_LIBRARY_H
#define MF_CORE_LIBRARY_H

#include <stdatomic.h>

#include "moonfuse.h"

#define MF_FUNCTION_POINTER(function) __typeof__(function) *(function);
#define MF_SYMBOL_NAME(function) #function
#define MF_SYMBOL(functions, function) {MF_SYMBOL_NAME(function), &(functions).function},

/* dlopen, dlerror and dlclose. No fork cuts into them, and whatever a library does to the floating-point mode
 * as it loads is undone. */
void *mf_shared_open(const char *file, int flags);
const char *mf_shared_failure(void);
void mf_shared_close(void *handle);

/* A list of them ends with a NULL name. */
typedef struct mf_symbol {
  const char *name;
  void *pointer; /* the address of the function pointer to fill */
} mf_symbol;

/* A library stays open for the life of the process. */
typedef struct mf_library {
  bool loaded;
  char reason[400];     /* if not: why the most promising attempt failed */
  atomic_bool is_ready; /* for mf_library_provide: `load` has run to its end and succeeded */
  atomic_int loader;    /* the process in which a thread is running it, or 0 */
} mf_library;

/* Opens `file` and binds every symbol. It may be repeated with other files, and does nothing once one has
 * succeeded. Returns `loaded`. */
bool mf_library_try(mf_library *library, const char *file, const mf_symbol *symbols);

/* Whether the library is loaded; if not, MF_DEVICE_UNAVAILABLE. `title` is its name in words. */
bool mf_library_require(const mf_library *library, const char *title, const char *device, mf_error *error);
/* The same after `load`, which tries the files and sets the library up. One thread at a time runs it, at each
 * call until it succeeds, since a process that lacked memory or descriptors may have them later. */
bool mf_library_provide(mf_library *library, void (*load)(void), const char *title, const char *device,
                        mf_error *error);

#endif
