/* What a cell means: a number as people write one, or the name of a column. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/csv.h"

/* ---- Numbers ---- */

typedef struct speller {
  const char *at, *end;
  char *out;
} speller;

static bool take(speller *s, const char *token) {
  size_t length = strlen(token);
  if ((size_t)(s->end - s->at) < length || memcmp(s->at, token, length) != 0) return false;
  s->at += length;
  return true;
}

static size_t copy_digits(speller *s) {
  const char *start = s->at;
  while (s->at < s->end && *s->at >= '0' && *s->at <= '9') *s->out++ = *s->at++;
  return (size_t)(s->at - start);
}

static void copy_sign(speller *s) {
  if (take(s, "-") || take(s, "\u2212"))
    *s->out++ = '-';
  else
    take(s, "+");
}

static bool copy_word(speller *s) {
  static const char *const words[] = {"nan", "inf", "infinity"};
  size_t length = (size_t)(s->end - s->at);
  for (size_t i = 0; i < sizeof words / sizeof *words; i++)
    if (length == strlen(words[i]) && strncasecmp(s->at, words[i], length) == 0) {
      memcpy(s->out, words[i], length + 1);
      return true;
    }
  return false;
}

/* A plain space is not one, since it may be a delimiter. */
static bool take_group_mark(speller *s, char decimal) {
  return take(s, decimal == '.' ? "," : ".") || take(s, "'") || take(s, "\u2019") || take(s, "\u00a0") ||
         take(s, "\u202f");
}

bool mf_csv_spell(mf_csv_cell cell, char decimal, char spelling[MF_CSV_NUMBER_BYTES]) {
  if (cell.length >= MF_CSV_NUMBER_BYTES) return false;
  speller s = {cell.text, cell.text + cell.length, spelling};
  while (take(&s, " ")) continue;
  while (s.end > s.at && s.end[-1] == ' ') s.end--;
  copy_sign(&s);

  const char *first = s.at;
  size_t digits = copy_digits(&s);
  if (digits == 0 && copy_word(&s)) return true;
  if (digits >= 1 && digits <= 3 && *first != '0')
    while (take_group_mark(&s, decimal))
      if (copy_digits(&s) != 3) return false;
  if (take(&s, decimal == '.' ? "." : ",")) {
    *s.out++ = '.';
    size_t fraction = copy_digits(&s);
    if (fraction == 0 && decimal == ',') return false;
    digits += fraction;
  }
  if (take(&s, "e") || take(&s, "E")) {
    /* Nobody groups the digits of a mantissa. */
    if (memchr(first, decimal == '.' ? ',' : '.', (size_t)(s.at - first))) return false;
    *s.out++ = 'e';
    copy_sign(&s);
    if (copy_digits(&s) == 0) return false;
  }
  *s.out = '\0';
  return digits > 0 && s.at == s.end;
}

bool mf_csv_is_number(mf_csv_cell cell) {
  char spelling[MF_CSV_NUMBER_BYTES];
  return mf_csv_spell(cell, '.', spelling) || mf_csv_spell(cell, ',', spelling);
}

char mf_csv_decimal_of(mf_csv_cell cell) {
  if (!memchr(cell.text, '.', cell.length) && !memchr(cell.text, ',', cell.length)) return 0;
  char spelling[MF_CSV_NUMBER_BYTES];
  bool with_point = mf_csv_spell(cell, '.', spelling), with_comma = mf_csv_spell(cell, ',', spelling);
  return "\0.,?"[with_point + 2 * with_comma];
}

/* ---- Names ---- */

/* A spreadsheet that expects another delimiter starts a cell after any of these. */
#define SEPARATORS ",;\t\r\n"

/* Apostrophes are passed over, so that a name that looks guarded gets one more, and decoding is exact. */
static bool needs_guard(const char *name, const char *at) {
  if (at > name && !strchr(SEPARATORS, at[-1])) return false;
  const char *start = at + strspn(at, "'\" ");
  if (*start && strchr("=+-@", *start)) return true;
  return at == name && (!*start || strchr("\t\r\n", *start) ||
                        mf_csv_is_number((mf_csv_cell){start, strlen(start), false}));
}

char *mf_csv_encode_name(const char *name, char delimiter, mf_error *error) {
  size_t bytes = 3 * strlen(name) + 4;
  char *encoded = malloc(bytes), *out = encoded;
  if (!encoded) {
    mf_fail_host_memory(error, bytes);
    return NULL;
  }
  bool is_quoted = strpbrk(name, SEPARATORS "|\"#= \xc2\xef") || strchr(name, delimiter);
  if (is_quoted) *out++ = '"';
  for (const char *at = name;; at++) {
    if (needs_guard(name, at)) *out++ = '\'';
    if (!*at) break;
    if (*at == '"') *out++ = '"';
    *out++ = *at;
  }
  if (is_quoted) *out++ = '"';
  *out = '\0';
  return encoded;
}

char *mf_csv_decode_name(mf_csv_cell cell, mf_error *error) {
  char *guarded = calloc(cell.length + 1, 1), *name = calloc(cell.length + 1, 1);
  if (guarded && name) {
    for (size_t i = 0, length = 0; i < cell.length; i += cell.is_quoted && cell.text[i] == '"' ? 2 : 1)
      guarded[length++] = cell.text[i];
    char *out = name;
    for (const char *at = guarded; *at; at++)
      if (*at != '\'' || !needs_guard(guarded, at)) *out++ = *at;
  } else {
    mf_fail_host_memory(error, cell.length + 1);
    free(name);
    name = NULL;
  }
  free(guarded);
  return name;
}
