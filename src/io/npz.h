/* NumPy's .npz format: a zip archive with one .npy file for each name. libzip is opened on first use. */
#ifndef MF_IO_NPZ_H
#define MF_IO_NPZ_H

#include <zip.h>

#include "core/library.h"
#include "io/format.h"

#define MF_LIBZIP_FUNCTIONS(X) \
  X(zip_fdopen)                \
  X(zip_get_num_entries)       \
  X(zip_stat_index)            \
  X(zip_fopen_index)           \
  X(zip_fread)                 \
  X(zip_fclose)                \
  X(zip_open)                  \
  X(zip_source_function)       \
  X(zip_source_free)           \
  X(zip_file_add)              \
  X(zip_file_set_dostime)      \
  X(zip_set_file_compression)  \
  X(zip_close)                 \
  X(zip_get_error)             \
  X(zip_error_code_system)     \
  X(zip_discard)

/* libzip's functions, and an archive that is open with them. */
typedef struct mf_zip {
  MF_LIBZIP_FUNCTIONS(MF_FUNCTION_POINTER)
  zip_t *archive;
} mf_zip;

#define MF_NPZ_SUFFIX ".npy"
/* All of an archive with no members, which libzip does not write. */
#define MF_EMPTY_ZIP ((const char[22]){"PK\5\6"})

/* With no archive yet. */
mf_zip *mf_zip_create(mf_error *error);

/* The `list` and `read` of mf_npz_format. */
bool mf_list_npz(mf_file *file, mf_error *error);
mf_node *mf_read_npz(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype);

#endif
