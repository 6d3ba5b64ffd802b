/* The safetensors format: a length of 8 bytes, a JSON object with each tensor's dtype, shape and range of
 * bytes, then those ranges, with no gap or overlap. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/room.h"
#include "io/elements.h"
#include "io/format.h"

/* Every tensor takes at most 14 values, so the limit on values admits 74,000 or more. */
enum { LENGTH_BYTES = 8, DATA_ALIGNMENT = 8, MAX_HEADER_BYTES = 16 << 20, MAX_HEADER_VALUES = 1 << 20 };

/* The format needs 3 levels. Jansson takes stack for each, and would go on to 2,048. */
enum { MAX_HEADER_DEPTH = 64 };

static const char METADATA_KEY[] = "__metadata__";

static const char *const dtype_names[MF_DTYPE_COUNT] = {
    [MF_BOOL] = "BOOL", [MF_U8] = "U8",   [MF_U16] = "U16", [MF_U32] = "U32", [MF_U64] = "U64",
    [MF_I8] = "I8",     [MF_I16] = "I16", [MF_I32] = "I32", [MF_I64] = "I64", [MF_F16] = "F16",
    [MF_BF16] = "BF16", [MF_F32] = "F32", [MF_F64] = "F64", [MF_C64] = "C64"};

typedef struct json_extent {
  int64_t values; /* roughly; each costs the parser up to a hundred times its length */
  int64_t depth;
} json_extent;

static json_extent measure_json(const char *text, size_t length) {
  json_extent extent = {0, 0};
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < length; i++) {
    if (text[i] == '"') in_string = !in_string;
    if (in_string && text[i] == '\\') i++;
    if (in_string) continue;
    bool opens = text[i] == '[' || text[i] == '{';
    extent.values += opens || text[i] == ',';
    depth += opens - (text[i] == ']' || text[i] == '}');
    if (depth > extent.depth) extent.depth = depth;
  }
  return extent;
}

/* ---- Loading ---- */

static json_t *parse_header(const mf_file *file, const char *text, size_t length, mf_error *error) {
  json_extent extent = measure_json(text, length);
  if (extent.values > MAX_HEADER_VALUES) {
    mf_file_report(file, error, "its header has more than %d values", MAX_HEADER_VALUES);
    return NULL;
  }
  if (extent.depth > MAX_HEADER_DEPTH) {
    mf_file_report(file, error, "its JSON header nests past a depth of %d", MAX_HEADER_DEPTH);
    return NULL;
  }
  /* Jansson's parser aborts, or drops characters, when it cannot allocate. */
  enum { BYTES_OF_A_VALUE = 256, COPIES_OF_TEXT = 4 };
  size_t needed = (size_t)extent.values * BYTES_OF_A_VALUE + COPIES_OF_TEXT * length;
  if (!mf_host_has_room(needed)) {
    mf_fail_host_memory(error, needed);
    return NULL;
  }
  json_error_t problem;
  json_t *header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem);
  if (header) return header;
  if (!problem.text[0] || json_error_code(&problem) == json_error_out_of_memory)
    mf_fail_host_memory(error, length);
  else
    mf_file_report(file, error, "at byte %d of its JSON header: %s", problem.position, problem.text);
  return NULL;
}

static bool read_dtype(const mf_file *file, const char *name, const json_t *value, mf_entry *entry,
                       mf_error *error) {
  const char *text = json_string_value(value);
  if (!text) return MF_MALFORMED(file, error, "\"%.100s\" has no dtype", name);
  for (entry->dtype = MF_BOOL; entry->dtype < MF_DTYPE_COUNT; entry->dtype++)
    if (dtype_names[entry->dtype] && strcmp(text, dtype_names[entry->dtype]) == 0) return true;
  if (strncmp(text, "F8_", 3) != 0 && strncmp(text, "F6_", 3) != 0 && strcmp(text, "F4") != 0)
    return MF_MALFORMED(file, error, "\"%.100s\" has the unknown dtype \"%.20s\"", name, text);
  char reason[200];
  snprintf(reason, sizeof reason, "\"%.100s\" is %.20s, and there is no float of under 16 bits", name, text);
  return mf_file_unsupported(file, reason, error);
}

static bool is_list_of_sizes(const json_t *list) {
  for (size_t i = 0; i < json_array_size(list); i++) {
    const json_t *size = json_array_get(list, i);
    if (!json_is_integer(size) || json_integer_value(size) < 0) return false;
  }
  return json_is_array(list);
}

static bool read_shape(const mf_file *file, const char *name, const json_t *shape, mf_entry *entry,
                       mf_error *error) {
  if (!is_list_of_sizes(shape))
    return MF_MALFORMED(file, error, "the shape of \"%.100s\" is not a list of sizes", name);
  if (!mf_file_check_limit(file, "rank", (int64_t)json_array_size(shape), MF_MAX_RANK, error)) return false;
  entry->ndim = (int)json_array_size(shape);
  for (int d = 0; d < entry->ndim; d++) entry->shape[d] = json_integer_value(json_array_get(shape, d));
  return mf_file_measure(file, entry, error);
}

static bool read_range(const mf_file *file, const char *name, const json_t *range, int64_t data_offset,
                       mf_entry *entry, mf_error *error) {
  if (!is_list_of_sizes(range) || json_array_size(range) != 2)
    return MF_MALFORMED(file, error, "the data_offsets of \"%.100s\" are not two offsets", name);
  int64_t start = json_integer_value(json_array_get(range, 0));
  int64_t end = json_integer_value(json_array_get(range, 1));
  if (end - start != entry->bytes)
    return MF_MALFORMED(
        file, error, "the shape and dtype of \"%.100s\" need %" PRId64 " bytes, and its range has %" PRId64,
        name, entry->bytes, end - start);
  if (!mf_file_check_range(file, data_offset, end, "the data", error)) return false;
  entry->offset = data_offset + start;
  return true;
}

static bool check_metadata(const mf_file *file, json_t *metadata, mf_error *error) {
  bool valid = json_is_object(metadata) || json_is_null(metadata);
  for (void *item = json_object_iter(metadata); valid && item; item = json_object_iter_next(metadata, item))
    valid = json_is_string(json_object_iter_value(item));
  return valid || MF_MALFORMED(file, error, "its %s is not an object of strings", METADATA_KEY);
}

static bool read_item(mf_file *file, const char *name, json_t *item, int64_t data_offset, mf_error *error) {
  if (strcmp(name, METADATA_KEY) == 0) return check_metadata(file, item, error);
  mf_entry entry = {0};
  return read_dtype(file, name, json_object_get(item, "dtype"), &entry, error) &&
         read_shape(file, name, json_object_get(item, "shape"), &entry, error) &&
         read_range(file, name, json_object_get(item, "data_offsets"), data_offset, &entry, error) &&
         mf_file_add(file, name, &entry, error);
}

static int by_place(const void *first, const void *second) {
  const mf_entry *a = first, *b = second;
  if (a->offset != b->offset) return a->offset < b->offset ? -1 : 1;
  if (a->bytes != b->bytes) return a->bytes < b->bytes ? -1 : 1;
  return strcmp(a->name, b->name);
}

/* Without overlaps, the tensors cannot take more memory than the file does. */
static bool check_tiling(mf_file *file, int64_t data_offset, mf_error *error) {
  if (file->entries.count > 0) qsort(file->entries.items, file->entries.count, sizeof(mf_entry), by_place);
  int64_t end = data_offset;
  for (size_t i = 0; i < file->entries.count; i++) {
    const mf_entry *entry = &file->entries.items[i];
    if (entry->offset != end)
      return MF_MALFORMED(file, error, "the data of \"%.100s\" %s", entry->name,
                          entry->offset < end ? "overlaps another tensor's" : "follows a gap");
    end += entry->bytes;
  }
  return end == file->bytes ||
         MF_MALFORMED(file, error, "%" PRId64 " bytes follow the data", file->bytes - end);
}

static bool list_safetensors(mf_file *file, mf_error *error) {
  uint64_t length;
  if (!mf_file_fetch(file, 0, &length, LENGTH_BYTES, error)) return false;
  char *text = mf_file_fetch_header(file, LENGTH_BYTES, length, MAX_HEADER_BYTES, error);
  json_t *header = text ? parse_header(file, text, length, error) : NULL;
  free(text);
  if (!header) return false;

  int64_t data_offset = LENGTH_BYTES + (int64_t)length;
  bool valid = json_is_object(header) || MF_MALFORMED(file, error, "its header is not a JSON object");
  for (void *item = json_object_iter(header); valid && item; item = json_object_iter_next(header, item))
    valid = read_item(file, json_object_iter_key(item), json_object_iter_value(item), data_offset, error);
  json_decref(header);
  return valid && check_tiling(file, data_offset, error);
}

/* ---- Saving ---- */

static size_t element_bytes(const mf_saved *saved) { return mf_dtype_size(mf_tensor_dtype(saved->tensor)); }

/* Wide elements come first, so that every tensor is aligned for a reader that maps the file. */
static int by_width(const void *first, const void *second) {
  const mf_saved *a = first, *b = second;
  if (element_bytes(a) != element_bytes(b)) return element_bytes(a) > element_bytes(b) ? -1 : 1;
  return strcmp(a->name, b->name);
}

static bool check_name(const char *name, mf_error *error) {
  if (strcmp(name, METADATA_KEY) == 0) return mf_fail_text(error, "name", name, "one that is not reserved");
  json_error_t problem;
  json_t *string = json_pack_ex(&problem, 0, "s", name);
  if (!string)
    return json_error_code(&problem) == json_error_invalid_utf8 ? mf_fail_text(error, "name", name, "UTF-8")
                                                                : mf_fail_host_memory(error, strlen(name));
  json_decref(string);
  return true;
}

/* NULL when memory runs out. */
static json_t *describe_tensor(const mf_tensor *x, json_int_t start, json_int_t end) {
  json_t *shape = json_array();
  bool complete = true;
  for (int d = 0; d < mf_tensor_ndim(x); d++)
    complete &= json_array_append_new(shape, json_integer(mf_tensor_shape(x)[d])) == 0;
  json_t *item = complete ? json_pack("{s:s, s:O, s:[I,I]}", "dtype", dtype_names[mf_tensor_dtype(x)],
                                      "shape", shape, "data_offsets", start, end)
                          : NULL;
  json_decref(shape);
  return item;
}

static json_t *describe_all(const mf_saved *list, size_t count) {
  json_t *header = json_object();
  json_int_t start = 0;
  for (size_t i = 0; header && i < count; i++) {
    json_int_t end = start + mf_tensor_numel(list[i].tensor) * (json_int_t)element_bytes(&list[i]);
    if (json_object_set_new(header, list[i].name, describe_tensor(list[i].tensor, start, end)) != 0) {
      json_decref(header);
      return NULL;
    }
    start = end;
  }
  return header;
}

static bool check_limit(const char *what, int64_t actual, int64_t limit, mf_error *error) {
  return actual <= limit || MF_FAIL(error, MF_LIMIT_EXCEEDED,
                                    "the file could not be loaded again: {} must be at most {}, not {}",
                                    MF_TEXT("what", what), MF_INT("limit", limit), MF_INT("actual", actual));
}

static bool write_header(mf_atomic_file *file, const char *text, size_t length, mf_error *error) {
  uint64_t padded = (length + DATA_ALIGNMENT - 1) / DATA_ALIGNMENT * DATA_ALIGNMENT;
  return check_limit("header bytes", (int64_t)padded, MAX_HEADER_BYTES, error) &&
         check_limit("header values", measure_json(text, length).values, MAX_HEADER_VALUES, error) &&
         mf_atomic_write(file, &padded, LENGTH_BYTES, error) && mf_atomic_write(file, text, length, error) &&
         mf_atomic_write(file, "       ", padded - length, error);
}

static bool write_safetensors(mf_atomic_file *file, mf_saved *list, size_t count, mf_error *error) {
  for (size_t i = 0; i < count; i++)
    if (!check_name(list[i].name, error)) return false;
  qsort(list, count, sizeof *list, by_width);

  /* Into memory of our own, since the host may have given Jansson another allocator. */
  json_t *header = describe_all(list, count);
  size_t length = header ? json_dumpb(header, NULL, 0, JSON_COMPACT) : 0;
  char *text = length ? malloc(length) : NULL;
  bool written = text && json_dumpb(header, text, length, JSON_COMPACT) == length
                     ? write_header(file, text, length, error)
                     : mf_fail_host_memory(error, length);
  free(text);
  json_decref(header);
  for (size_t i = 0; written && i < count; i++) written = mf_write_elements(file, list[i].tensor, error);
  return written;
}

static mf_tensor *prepare_safetensors(const mf_tensor *x, mf_error *error) {
  if (mf_tensor_dtype(x) != MF_C128) return mf_copy(x, error);
  (void)MF_FAIL(error, MF_UNSUPPORTED, "{}",
                MF_TEXT("reason", "safetensors has no c128; save its real and imag, or use astype(\"c64\")"));
  return NULL;
}

const mf_format mf_safetensors_format = {
    "safetensors", true, list_safetensors, mf_read_elements, prepare_safetensors, write_safetensors};
