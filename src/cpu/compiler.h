/* The system's C compiler, spawned without a shell, and the loading of what it makes. */
#ifndef MF_CPU_COMPILER_H
#define MF_CPU_COMPILER_H

#include "cpu/cpu.h"

/* The dlopen handle of `source`, from the disk cache if it is there; or NULL. */
void *mf_cpu_compile(mf_context *context, const char *source, mf_error *error);
/* The same, but only from the disk cache. */
void *mf_cpu_find_compiled(mf_context *context, const char *source);
/* As mf_cpu_compile, for a custom kernel. */
void *mf_cpu_compile_custom(mf_context *context, const char *source, mf_error *error);

#endif
