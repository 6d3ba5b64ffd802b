/* NumPy's .npy format, version 1.0: a magic string, a length, a Python dict, then the elements. */
#include "core/dtype.h"
#include "core/error.h"
#include "io/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The header has room for MF_MAX_RANK sizes of 19 digits. */
enum { PREFIX_BYTES = 10, DATA_ALIGNMENT = 64, MAX_HEADER_BYTES = 320 };

static char byte_order(mf_dtype dtype) {
  if (mf_dtype_size(dtype) == 1) return '|';
  return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';
}

static char kind_letter(mf_dtype dtype) {
  if (mf_is_complex(dtype)) return 'c';
  if (mf_is_float(dtype)) return 'f';
  if (mf_is_signed(dtype)) return 'i';
  return mf_is_unsigned(dtype) ? 'u' : 'b';
}

/* Writes the dict, and returns its length. */
static int describe_array(char *text, int room, const mf_tensor *x) {
  mf_dtype dtype = mf_tensor_dtype(x);
  int ndim = mf_tensor_ndim(x);
  int length = snprintf(text, room, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                        byte_order(dtype), kind_letter(dtype), mf_dtype_size(dtype));
  for (int axis = 0; axis < ndim; axis++)
    length +=
        snprintf(text + length, room - length, "%s%" PRId64, axis ? ", " : "", mf_tensor_shape(x)[axis]);
  return length + snprintf(text + length, room - length, "%s), }", ndim == 1 ? "," : "");
}

static bool write_npy(mf_atomic_file *file, const mf_tensor *x, const void *data, size_t bytes,
                      mf_error *error) {
  char header[MAX_HEADER_BYTES] = "\x93NUMPY\x01\x00";
  int length = PREFIX_BYTES + describe_array(header + PREFIX_BYTES, MAX_HEADER_BYTES - PREFIX_BYTES, x);
  while ((length + 1) % DATA_ALIGNMENT != 0) header[length++] = ' ';
  header[length++] = '\n';
  header[PREFIX_BYTES - 2] = (char)((length - PREFIX_BYTES) & 0xff);
  header[PREFIX_BYTES - 1] = (char)((length - PREFIX_BYTES) >> 8);
  return mf_atomic_write(file, header, length, error) && mf_atomic_write(file, data, bytes, error);
}

static mf_tensor *prepare_npy(const mf_tensor *x, mf_error *error) {
  if (mf_tensor_dtype(x) != MF_BF16) return mf_copy(x, error);
  (void)MF_FAIL(error, MF_UNSUPPORTED, "{}",
                MF_TEXT("reason", "NumPy has no bf16; convert with astype(\"f32\") first, which is exact"));
  return NULL;
}

const mf_format mf_npy_format = {".npy", prepare_npy, write_npy};
