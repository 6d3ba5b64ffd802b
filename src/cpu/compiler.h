/* From a kernel's C source to a loaded library, by way of the disk cache or the system's compiler. */
#ifndef MF_CPU_COMPILER_H
#define MF_CPU_COMPILER_H

#include "cpu/cpu.h"

/* The mf_shared_open handle of `source`, from the disk cache if it is there; or NULL. */
void *mf_cpu_compile(mf_context *context, const char *source, mf_error *error);
/* The same, but only from the disk cache. */
void *mf_cpu_find_compiled(mf_context *context, const char *source);
/* As mf_cpu_compile, for a custom kernel. */
void *mf_cpu_compile_custom(mf_context *context, const char *source, mf_error *error);

#endif
