/* The files of kernels/, embedded at build time. */
#ifndef MF_CODEGEN_PRELUDES_H
#define MF_CODEGEN_PRELUDES_H

#include "core/embedded.h"

/* Named by file, as in "base.h". */
extern const mf_embedded_file mf_kernel_files[];

/* The text of one that exists. */
static inline const char *mf_kernel_text(const char *name) {
  return mf_embedded_find(mf_kernel_files, name)->text;
}

#endif
