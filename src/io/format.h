/* What loading and saving need from a file format. */
#ifndef MF_IO_FORMAT_H
#define MF_IO_FORMAT_H

#include "io/atomic_file.h"
#include "io/file.h"

/* The choices of a save. Zero is the default of each. */
typedef struct mf_style {
  bool compress;
  const char *const *columns;
  int64_t column_count;
  char delimiter;
} mf_style;

/* A tensor on its way to a file: what `prepare` gave, evaluated. */
typedef struct mf_saved {
  const char *name; /* NULL in a format without names */
  mf_tensor *tensor;
  const mf_style *style;
} mf_saved;

typedef struct mf_format {
  const char *title;
  bool has_names; /* else a file holds one tensor */

  /* Fills file->entries, and checks all that can be checked without reading the elements. */
  bool (*list)(mf_file *file, mf_error *error);
  /* One entry's elements, converted to `dtype`. */
  mf_node *(*read)(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype);

  /* A new tensor of the elements that the file stores, or NULL if the format cannot hold x. */
  mf_tensor *(*prepare)(const mf_tensor *x, mf_error *error);
  /* Names are distinct. It may reorder the list. NULL for a format that is only loaded. */
  bool (*write)(mf_atomic_file *file, mf_saved *list, size_t count, mf_error *error);
} mf_format;

extern const mf_format mf_npy_format, mf_npz_format, mf_safetensors_format, mf_csv_format, mf_tsv_format,
    mf_png_format, mf_jpeg_format;

/* The format that the path's extension names. */
const mf_format *mf_find_format(const char *path, bool to_save, mf_error *error);
/* MF_INVALID_ARGUMENT unless it names a .csv or .tsv file. */
bool mf_check_csv_path(const char *path, mf_error *error);

/* Describes the array of a .npy file, and checks that the file has room for it. */
bool mf_npy_read_header(const mf_file *file, mf_entry *entry, mf_error *error);

#endif
