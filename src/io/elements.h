/* Moving plain, uncompressed elements between a file and a device, a piece at a time, so that there is never
 * a second copy of a large tensor. */
#ifndef MF_IO_ELEMENTS_H
#define MF_IO_ELEMENTS_H

#include "io/atomic_file.h"
#include "io/file.h"

/* The entry's range must have been checked against the file's size. */
mf_node *mf_read_elements(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype);
/* Row-major and little-endian. */
bool mf_write_elements(mf_atomic_file *file, const mf_tensor *x, mf_error *error);

#endif
