#include "custom/signature.h"

#include <stdio.h>
#include <string.h>

#include "core/error.h"

#define SPACE " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum { TYPE_BYTES = 32, SHOWN_BYTES = 100 };

/* `type` is the spelling for generated source, and each of the others ends in a comma. */
typedef struct type_row {
  const char *type, *others;
  mf_dtype dtype;
} type_row;

_Static_assert(sizeof(long) == 8, "long is i64");

static const type_row types[] = {
    {"bool", "_Bool,", MF_BOOL},
    {"uint8_t", "unsigned char,", MF_U8},
    {"uint16_t", "unsigned short,unsigned short int,", MF_U16},
    {"uint32_t", "unsigned,unsigned int,", MF_U32},
    {"uint64_t", "", MF_U64},
    {"size_t", "", MF_U64},
    {"unsigned long", "unsigned long int,", MF_U64},
    {"unsigned long long", "unsigned long long int,", MF_U64},
    {"int8_t", "signed char,", MF_I8},
    {"char", "", MF_I8},
    {"int16_t", "short,short int,signed short,", MF_I16},
    {"int32_t", "int,signed,signed int,", MF_I32},
    {"int64_t", "", MF_I64},
    {"ptrdiff_t", "", MF_I64},
    {"long", "long int,signed long,", MF_I64},
    {"long long", "long long int,signed long long,", MF_I64},
    {"mf_f16", "half,__half,", MF_F16},
    {"mf_bf16", "__nv_bfloat16,", MF_BF16},
    {"float", "", MF_F32},
    {"double", "", MF_F64},
    {"mf_c64", "cuFloatComplex,", MF_C64},
    {"mf_c128", "cuDoubleComplex,", MF_C128},
};

typedef struct word {
  const char *start;
  size_t length;
} word;

size_t mf_identifier_length(const char *text) {
  return *text && strchr(LETTERS, *text) ? strspn(text, LETTERS "0123456789") : 0;
}

bool mf_check_custom_limit(const char *what, size_t actual, size_t limit, mf_error *error) {
  return actual <= limit || MF_FAIL(error, MF_LIMIT_EXCEEDED, "{} must be at most {}, not {}",
                                    MF_TEXT("what", what), MF_INT("limit", limit), MF_INT("actual", actual));
}

static const char *skip_space(const char *text) { return text + strspn(text, SPACE); }

/* Empty if no identifier comes next. */
static word take_word(const char **rest) {
  word found = {*rest, mf_identifier_length(*rest)};
  *rest = skip_space(*rest + found.length);
  return found;
}

/* Each entry of `list` ends in a comma. */
static bool is_among(word candidate, const char *list) {
  for (size_t length; *list; list += length + 1) {
    length = strcspn(list, ",");
    if (length == candidate.length && memcmp(list, candidate.start, length) == 0) return true;
  }
  return false;
}

static bool is_qualifier(word candidate) {
  return is_among(candidate, "const,restrict,__restrict,__restrict__,");
}

static const type_row *find_type(word spelling) {
  for (const type_row *row = types; row < types + sizeof types / sizeof *types; row++) {
    bool is_first =
        strlen(row->type) == spelling.length && memcmp(row->type, spelling.start, spelling.length) == 0;
    if (is_first || is_among(spelling, row->others)) return row;
  }
  return NULL;
}

/* `declaration` is the text from the start of the parameter at fault. */
static bool refuse(const char *declaration, const char *expected, mf_error *error) {
  char shown[SHOWN_BYTES];
  size_t length = strcspn(declaration, ",");
  while (length > 0 && strchr(SPACE, declaration[length - 1])) length--;
  snprintf(shown, sizeof shown, "%.*s", (int)(length < sizeof shown ? length : sizeof shown), declaration);
  return MF_FAIL(error, MF_INVALID_ARGUMENT, "{} has \"{}\", which needs {}", MF_TEXT("param", "params"),
                 MF_TEXT("value", shown), MF_TEXT("expected", expected));
}

/* Takes every word before the star or the name. NULL if they spell no type. */
static const type_row *take_type(const char **rest, bool *is_const) {
  char spelling[TYPE_BYTES];
  size_t length = 0;
  for (;;) {
    const char *after = *rest;
    word next = take_word(&after);
    if (next.length == 0 || (*after != '*' && mf_identifier_length(after) == 0)) break;
    *rest = after;
    if (is_among(next, "const,")) {
      *is_const = true;
      continue;
    }
    if (length + 1 + next.length > sizeof spelling) return NULL;
    if (length > 0) spelling[length++] = ' ';
    memcpy(spelling + length, next.start, next.length);
    length += next.length;
  }
  return length > 0 ? find_type((word){spelling, length}) : NULL;
}

/* What is wrong with a name, as what it needs; or NULL. */
static const char *name_flaw(const mf_signature *signature, word name, bool has_body) {
  /* `half` is a type only to a source that includes its header. */
  if (name.length == 0 || is_qualifier(name) || (find_type(name) && !is_among(name, "half,")))
    return "a name after its type, and at most one *";
  if (strncmp(name.start, "mf_", 3) == 0) return "a name that does not start with mf_";
  if (has_body && is_among(name, "i,n,")) return "a name other than i and n, which the body already has";
  for (int i = 0; i < signature->layout.count; i++) {
    const char *taken = signature->params[i].name;
    if (strlen(taken) == name.length && memcmp(taken, name.start, name.length) == 0)
      return "a name of its own";
  }
  return NULL;
}

static void add_param(mf_signature *signature, const type_row *row, word name, bool is_pointer,
                      bool is_const) {
  mf_custom_layout *layout = &signature->layout;
  mf_param *param = &signature->params[layout->count];
  *param = (mf_param){"", row->type, row->dtype, is_pointer, is_pointer && !is_const};
  memcpy(param->name, name.start, name.length);
  layout->pointers |= (uint64_t)param->is_pointer << layout->count;
  layout->written |= (uint64_t)param->is_written << layout->count;
  layout->first_word[layout->count++] = (uint8_t)layout->word_count;
  layout->word_count += !is_pointer && row->dtype == MF_C128 ? 2 : 1;
}

/* Leaves `rest` at a comma or the end. */
static bool take_param(mf_signature *signature, const char **rest, bool has_body, mf_error *error) {
  const char *declaration = *rest;
  bool is_const = false;
  const type_row *row = take_type(rest, &is_const);
  if (!row)
    return refuse(declaration,
                  "a type and then a name; the types are bool, C's integers, float, double, mf_f16, mf_bf16, "
                  "mf_c64 and mf_c128",
                  error);
  bool is_pointer = **rest == '*';
  if (is_pointer) *rest = skip_space(*rest + 1);
  word name = take_word(rest);
  while (is_pointer && is_qualifier(name)) name = take_word(rest);

  const char *flaw = name_flaw(signature, name, has_body);
  if (!flaw && **rest && **rest != ',') flaw = "a comma after its name";
  if (flaw) return refuse(declaration, flaw, error);
  if (!mf_check_custom_limit("the length of a name", name.length, MF_CUSTOM_NAME_BYTES - 1, error))
    return false;
  add_param(signature, row, name, is_pointer, is_const);
  return true;
}

bool mf_parse_signature(mf_signature *signature, const char *text, bool has_body, mf_error *error) {
  signature->layout = (mf_custom_layout){0};
  const char *rest = skip_space(text), *after_first = rest;
  if (!*rest || (is_among(take_word(&after_first), "void,") && !*after_first)) return true;
  size_t count = 1;
  for (const char *comma = rest; (comma = strchr(comma, ',')); comma++) count++;
  if (!mf_check_custom_limit("the number of parameters", count, MF_MAX_PARAMS, error)) return false;
  while (take_param(signature, &rest, has_body, error)) {
    if (!*rest) return true;
    rest = skip_space(rest + 1);
  }
  return false;
}
