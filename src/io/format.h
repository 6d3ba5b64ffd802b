/* What mf_save needs from a file format. */
#ifndef MF_IO_FORMAT_H
#define MF_IO_FORMAT_H

#include "io/atomic_file.h"

typedef struct mf_format {
  const char *extension;
  /* A new tensor of the elements that the file stores, or NULL if the format cannot hold x. */
  mf_tensor *(*prepare)(const mf_tensor *x, mf_error *error);
  /* `data` is a row-major host copy of the prepared tensor. */
  bool (*write)(mf_atomic_file *file, const mf_tensor *prepared, const void *data, size_t bytes,
                mf_error *error);
} mf_format;

extern const mf_format mf_npy_format, mf_png_format;

#endif
