#include "io/npy_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CODE_BYTES = 8, WORD_BYTES = 32 };

/* NumPy's name for the dtype, less the byte order: "f4". */
static void type_code(char code[CODE_BYTES], mf_dtype dtype) {
  const char *kind = mf_is_complex(dtype)    ? "c"
                     : mf_is_float(dtype)    ? "f"
                     : mf_is_signed(dtype)   ? "i"
                     : mf_is_unsigned(dtype) ? "u"
                                             : "b";
  snprintf(code, CODE_BYTES, "%s%d", kind, (uint8_t)mf_dtype_size(dtype));
}

int mf_npy_describe(char text[MF_NPY_DICT_BYTES], const mf_tensor *x) {
  char code[CODE_BYTES];
  type_code(code, mf_tensor_dtype(x));
  int ndim = mf_tensor_ndim(x), room = MF_NPY_DICT_BYTES;
  int length = snprintf(text, room, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                        mf_dtype_size(mf_tensor_dtype(x)) == 1 ? '|' : '<', code);
  for (int axis = 0; axis < ndim; axis++)
    length +=
        snprintf(text + length, room - length, "%s%" PRId64, axis ? ", " : "", mf_tensor_shape(x)[axis]);
  return length + snprintf(text + length, room - length, "%s), }", ndim == 1 ? "," : "");
}

/* ---- Parsing ---- */

typedef struct parser {
  const mf_file *file;
  mf_error *error;
  const char *text, *at;
} parser;

static void skip_space(parser *p) { p->at += strspn(p->at, " \t\r\n"); }

static bool take(parser *p, const char *token) {
  skip_space(p);
  if (strncmp(p->at, token, strlen(token)) != 0) return false;
  p->at += strlen(token);
  return true;
}

static bool fail_expecting(const parser *p, const char *expected) {
  return MF_MALFORMED(p->file, p->error, "expected %s at byte %td of the header", expected, p->at - p->text);
}

/* A quoted string. One that is too long for `word` is cut, and then matches nothing. */
static bool parse_word(parser *p, char word[WORD_BYTES]) {
  skip_space(p);
  const char *end = *p->at == '\'' || *p->at == '"' ? strchr(p->at + 1, *p->at) : NULL;
  if (!end) return fail_expecting(p, "a string");
  snprintf(word, WORD_BYTES, "%.*s", (int)(end - p->at - 1), p->at + 1);
  p->at = end + 1;
  return true;
}

/* Words for the valid types that no tensor has. */
static const char *foreign_type(const char *code) {
  if (strcmp(code, "f12") == 0 || strcmp(code, "f16") == 0 || strcmp(code, "c24") == 0 ||
      strcmp(code, "c32") == 0)
    return "it holds long doubles, which have no dtype here";
  switch (code[0]) {
  case 'O': return "it holds an object array, whose elements are pickled Python objects";
  case 'S':
  case 'U': return "it holds an array of strings";
  case 'M': return "it holds an array of datetime64";
  case 'm': return "it holds an array of timedelta64";
  case 'V': return "it holds an array of raw bytes (void)";
  default: return NULL;
  }
}

static bool parse_descr(parser *p, mf_entry *entry) {
  if (take(p, "["))
    return mf_file_unsupported(p->file, "it holds a structured array; save each field as an array", p->error);
  char descr[WORD_BYTES], known[CODE_BYTES];
  if (!parse_word(p, descr)) return false;
  const char *code = descr[0] && strchr("<>|=", descr[0]) ? descr + 1 : descr;
  entry->is_big_endian = descr[0] == '>';
  for (entry->dtype = MF_BOOL; entry->dtype < MF_DTYPE_COUNT; entry->dtype++) {
    type_code(known, entry->dtype);
    if (entry->dtype != MF_BF16 && strcmp(code, known) == 0) return true;
  }
  const char *reason = foreign_type(code);
  return reason ? mf_file_unsupported(p->file, reason, p->error)
                : MF_MALFORMED(p->file, p->error, "'%s' is not a type of NumPy's", descr);
}

static bool parse_order(parser *p, mf_entry *entry) {
  entry->is_column_major = take(p, "True");
  return entry->is_column_major || take(p, "False") || fail_expecting(p, "True or False");
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool parse_size(parser *p, int64_t *size) {
  skip_space(p);
  if (!is_digit(*p->at)) return fail_expecting(p, "a size");
  for (*size = 0; is_digit(*p->at); p->at++)
    if (__builtin_mul_overflow(*size, 10, size) || __builtin_add_overflow(*size, *p->at - '0', size))
      return MF_MALFORMED(p->file, p->error, "a size overflows 64 bits");
  take(p, "L"); /* Python 2 wrote it */
  return true;
}

/* After an item of a tuple or dict: a comma, the closing bracket, or both. */
static bool parse_separator(parser *p, const char *bracket, bool *closed) {
  bool has_comma = take(p, ",");
  *closed = take(p, bracket);
  return has_comma || *closed || fail_expecting(p, "a comma");
}

static bool parse_shape(parser *p, mf_entry *entry) {
  if (!take(p, "(")) return fail_expecting(p, "a tuple");
  entry->ndim = 0;
  for (bool closed = take(p, ")"); !closed; entry->ndim++) {
    int64_t size = 0;
    if (!parse_size(p, &size) || !parse_separator(p, ")", &closed)) return false;
    if (entry->ndim < MF_MAX_RANK) entry->shape[entry->ndim] = size;
  }
  return mf_file_check_limit(p->file, "rank", entry->ndim, MF_MAX_RANK, p->error);
}

static const struct {
  const char *key;
  bool (*parse)(parser *p, mf_entry *entry);
} items[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

enum { ITEM_COUNT = sizeof items / sizeof *items };

static bool parse_item(parser *p, mf_entry *entry, bool seen[ITEM_COUNT]) {
  char key[WORD_BYTES];
  if (!parse_word(p, key)) return false;
  if (!take(p, ":")) return fail_expecting(p, "a colon");
  for (int i = 0; i < ITEM_COUNT; i++) {
    if (strcmp(key, items[i].key) != 0) continue;
    if (seen[i]) return MF_MALFORMED(p->file, p->error, "the header has '%s' twice", key);
    seen[i] = true;
    return items[i].parse(p, entry);
  }
  return MF_MALFORMED(p->file, p->error, "the header has the unknown key '%s'", key);
}

bool mf_npy_parse(const mf_file *file, const char *text, size_t length, mf_entry *entry, mf_error *error) {
  parser p = {file, error, text, text};
  bool seen[ITEM_COUNT] = {false};
  if (!take(&p, "{")) return fail_expecting(&p, "a dict");
  for (bool closed = take(&p, "}"); !closed;)
    if (!parse_item(&p, entry, seen) || !parse_separator(&p, "}", &closed)) return false;
  skip_space(&p);
  if (p.at != text + length) return fail_expecting(&p, "nothing more");
  for (int i = 0; i < ITEM_COUNT; i++)
    if (!seen[i]) return MF_MALFORMED(file, error, "the header has no '%s'", items[i].key);
  return true;
}
