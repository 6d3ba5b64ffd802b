/* Running the C compiler as a child of the host, without a shell. */
#ifndef MF_CPU_COMPILER_PROCESS_H
#define MF_CPU_COMPILER_PROCESS_H

#include "cpu/toolchain.h"
#include "cpu/workshop.h"

/* Compiles the workshop's source to its object, and gives that file's contents, to be freed; or NULL. `name`
 * is the kernel's, for errors. */
void *mf_run_compiler(const mf_compiler *compiler, const mf_workshop *shop, const char *name, size_t *bytes,
                      mf_error *error);

#endif
