/* Compiled kernels on disk. An entry is the compiler's output followed by a checksum, so that a shared
 * object can be loaded where it lies. Entries appear by rename, and any failure here only costs time. */
#ifndef MF_CODEGEN_DISK_CACHE_H
#define MF_CODEGEN_DISK_CACHE_H

#include "codegen/cache_folder.h"

/* A larger file is not read to see whether it is a kernel. */
enum { MF_MOST_KERNEL_BYTES = 256 << 20 };

typedef struct mf_cache_entry {
  char name[40];            /* the hash of the key, which also names the kernel in errors */
  char path[MF_PATH_BYTES]; /* empty without a usable folder */
} mf_cache_entry;

/* `toolchain` holds all else that decides the output: options, compiler version and target. `folder` may
 * be NULL. */
void mf_cache_locate(mf_cache_entry *entry, const char *folder, const char *toolchain, const char *source);
/* The entry's contents, to be freed, or NULL if it is missing or damaged. It is marked as used. */
void *mf_cache_read(const mf_cache_entry *entry, size_t *bytes);
bool mf_cache_write(const mf_cache_entry *entry, const void *data, size_t bytes);

/* As mf_cache_read and mf_cache_write, for an entry in the context's folder. They keep to its limit, and tell
 * its log of trouble. */
void *mf_cache_fetch(const mf_context *context, const mf_cache_entry *entry, size_t *bytes);
bool mf_cache_keep(mf_context *context, const mf_cache_entry *entry, const void *data, size_t bytes);

#endif
