/* NumPy's .npy format: a magic string, a version, a length, a Python dict, then the elements. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/elements.h"
#include "io/format.h"
#include "io/npy_header.h"

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = 6, LENGTH_OFFSET = 8, DATA_ALIGNMENT = 64, MAX_HEADER_BYTES = 1 << 20 };

/* ---- Loading ---- */

/* Versions 2 and 3 have a longer length. They differ in the encoding of field names, which are refused. */
static bool read_prefix(const mf_file *file, int64_t *header_offset, uint32_t *header_bytes,
                        mf_error *error) {
  uint8_t start[LENGTH_OFFSET];
  if (!mf_file_fetch(file, 0, start, sizeof start, error)) return false;
  if (memcmp(start, MAGIC, MAGIC_BYTES) != 0)
    return MF_MALFORMED(file, error, "it does not start with NumPy's magic string");
  int major = start[MAGIC_BYTES], minor = start[MAGIC_BYTES + 1], length_bytes = major == 1 ? 2 : 4;
  if (major < 1 || major > 3 || minor != 0)
    return MF_MALFORMED(file, error, "its version is %d.%d, not 1.0, 2.0 or 3.0", major, minor);
  *header_offset = LENGTH_OFFSET + length_bytes;
  *header_bytes = 0;
  return mf_file_fetch(file, LENGTH_OFFSET, header_bytes, length_bytes, error);
}

/* Calls of numpy.save on one open file put arrays end to end. Anything else there means a wrong header. */
static bool check_end(const mf_file *file, int64_t end, mf_error *error) {
  char next[MAGIC_BYTES] = "";
  if (file->bytes - end >= MAGIC_BYTES && !mf_file_fetch(file, end, next, MAGIC_BYTES, error)) return false;
  return end == file->bytes || memcmp(next, MAGIC, MAGIC_BYTES) == 0 ||
         MF_MALFORMED(file, error, "%" PRId64 " bytes follow the data", file->bytes - end);
}

bool mf_npy_read_header(const mf_file *file, mf_entry *entry, mf_error *error) {
  int64_t header_offset;
  uint32_t header_bytes;
  if (!read_prefix(file, &header_offset, &header_bytes, error)) return false;
  *entry = (mf_entry){.offset = header_offset + header_bytes};
  char *header = mf_file_fetch_header(file, header_offset, header_bytes, MAX_HEADER_BYTES, error);
  bool parsed = header && mf_npy_parse(file, header, header_bytes, entry, error);
  free(header);
  return parsed && mf_file_measure(file, entry, error) &&
         mf_file_check_range(file, entry->offset, entry->bytes, "the data", error);
}

static bool list_npy(mf_file *file, mf_error *error) {
  mf_entry entry;
  return mf_npy_read_header(file, &entry, error) && check_end(file, entry.offset + entry.bytes, error) &&
         mf_file_add(file, NULL, &entry, error);
}

/* ---- Saving, as version 1.0 ---- */

static bool write_npy(mf_atomic_file *file, mf_saved *list, size_t count, mf_error *error) {
  (void)count;
  enum { PREFIX_BYTES = LENGTH_OFFSET + 2 };
  char header[PREFIX_BYTES + MF_NPY_DICT_BYTES + DATA_ALIGNMENT] = MAGIC "\x01\x00";
  int length = PREFIX_BYTES + mf_npy_describe(header + PREFIX_BYTES, list->tensor);
  while ((length + 1) % DATA_ALIGNMENT != 0) header[length++] = ' ';
  header[length++] = '\n';
  header[LENGTH_OFFSET] = (char)((length - PREFIX_BYTES) & 0xff);
  header[LENGTH_OFFSET + 1] = (char)((length - PREFIX_BYTES) >> 8);
  return mf_atomic_write(file, header, length, error) && mf_write_elements(file, list->tensor, error);
}

static mf_tensor *prepare_npy(const mf_tensor *x, mf_error *error) {
  if (mf_tensor_dtype(x) != MF_BF16) return mf_copy(x, error);
  (void)MF_FAIL(error, MF_UNSUPPORTED, "{}",
                MF_TEXT("reason", "NumPy has no bf16; convert with astype(\"f32\") first, which is exact"));
  return NULL;
}

const mf_format mf_npy_format = {".npy", false, list_npy, mf_read_elements, prepare_npy, write_npy};
