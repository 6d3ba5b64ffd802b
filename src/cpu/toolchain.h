/* Which C compiler builds CPU kernels, with which options, for which processor. */
#ifndef MF_CPU_TOOLCHAIN_H
#define MF_CPU_TOOLCHAIN_H

#include "codegen/disk_cache.h"

enum { MF_MAX_COMPILER_OPTIONS = 40 };

typedef struct mf_compiler {
  char path[MF_PATH_BYTES];
  bool is_gcc;
  const char *options[MF_MAX_COMPILER_OPTIONS]; /* ends with NULL */
  char identity[MF_PATH_BYTES + 1024];          /* changes whenever the output could */
} mf_compiler;

/* Finds MOONFUSE_CC, else cc, gcc or clang, on PATH. It runs nothing, so that a warm start stays quick. */
bool mf_find_compiler(mf_compiler *compiler);
/* Adds the options for code that a user wrote. */
void mf_add_custom_options(mf_compiler *compiler);

void mf_describe_processor(char *description, size_t bytes);

#endif
