/* The header of a .npy file: the text of a Python dict. */
#ifndef MF_IO_NPY_HEADER_H
#define MF_IO_NPY_HEADER_H

#include "io/file.h"

/* Room for the text of MF_MAX_RANK sizes of 19 digits. */
enum { MF_NPY_DICT_BYTES = 240 };

/* Writes the dict for x, and returns its length. */
int mf_npy_describe(char text[MF_NPY_DICT_BYTES], const mf_tensor *x);
/* Fills the entry's dtype, shape and orders. A zero byte follows the `length` bytes of `text`. */
bool mf_npy_parse(const mf_file *file, const char *text, size_t length, mf_entry *entry, mf_error *error);

#endif
