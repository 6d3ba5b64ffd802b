/* The folder of compiled kernels: finding it, trusting it, and keeping it within a size. */
#ifndef MF_CODEGEN_CACHE_FOLDER_H
#define MF_CODEGEN_CACHE_FOLDER_H

#include "moonfuse.h"

#include <sys/stat.h>

/* An entry is named by MF_KEY_DIGITS hexadecimal digits and the first suffix. Until it is complete it has the
 * second too, as mkstemp fills that in. Nothing else in the folder is ours. */
#define MF_ENTRY_SUFFIX ".mfkernel"
#define MF_DRAFT_SUFFIX ".XXXXXX"
enum { MF_KEY_DIGITS = 32, MF_PATH_BYTES = 4096, MF_DEFAULT_CACHE_LIMIT = 512 << 20 };

/* Creates the folder, private to the user, if need be, and checks that no one else can write to it.
 * Returns its absolute path, to be freed, or NULL with MF_IO_ERROR. */
char *mf_cache_prepare(const char *folder, mf_error *error);
/* The prepared default folder, or NULL. */
char *mf_cache_prepare_default(mf_error *error);

/* Whether this user owns the file and no other can write to it. Whoever can write a kernel can run code. */
bool mf_is_private(const struct stat *status);
/* Whether a temporary file has lain untouched for so long that its writer must have been killed. */
bool mf_is_abandoned(const struct stat *status);

/* Removes abandoned drafts and, if `wanted` more bytes would pass `limit`, the entries that were used longest
 * ago. Gives the bytes that may be added before the next call. A limit of 0 is none. */
int64_t mf_cache_trim(const char *folder, int64_t limit, int64_t wanted);

#endif
