/* Splitting delimited text into records and cells. A line ends in LF, CRLF or CR. */
#include <string.h>

#include "io/csv.h"

static bool ends_line(char c) { return c == '\n' || c == '\r' || c == '\0'; }

/* The bytes of a space, a no-break space, or a tab that is not the delimiter; else 0. */
static size_t padding_at(const char *at, char delimiter) {
  if (*at == ' ' || (*at == '\t' && delimiter != '\t')) return 1;
  return at[0] == '\xc2' && at[1] == '\xa0' ? 2 : 0;
}

static const char *skip_padding(const char *at, char delimiter) {
  for (size_t bytes; (bytes = padding_at(at, delimiter)) > 0;) at += bytes;
  return at;
}

/* As a delimiter, a space stands for any run of spaces and tabs. */
static bool ends_cell(char c, char delimiter) {
  return c == delimiter || ends_line(c) || (delimiter == ' ' && c == '\t');
}

static mf_csv_cell trim(const char *start, const char *end, char delimiter) {
  while (start < end && padding_at(start, delimiter)) start += padding_at(start, delimiter);
  for (;;) {
    if (end - start >= 1 && padding_at(end - 1, delimiter) == 1)
      end -= 1;
    else if (end - start >= 2 && padding_at(end - 2, delimiter) == 2)
      end -= 2;
    else
      return (mf_csv_cell){start, (size_t)(end - start), false};
  }
}

void mf_csv_skip_line(mf_csv_cursor *cursor) {
  cursor->at += strcspn(cursor->at, "\r\n");
  if (!*cursor->at) return;
  cursor->at += cursor->at[0] == '\r' && cursor->at[1] == '\n' ? 2 : 1;
  cursor->line++;
}

/* False, with the cursor unmoved, unless a closing quote ends the cell. */
static bool take_quoted(mf_csv_cursor *cursor, char delimiter, mf_csv_cell *cell) {
  const char *start = cursor->at + 1, *end = start;
  int64_t lines = 0;
  for (; *end != '"' || end[1] == '"'; end += *end == '"' ? 2 : 1) {
    if (!*end) return false;
    lines += *end == '\n' || (*end == '\r' && end[1] != '\n');
  }
  const char *after = delimiter == ' ' ? end + 1 : skip_padding(end + 1, delimiter);
  if (!ends_cell(*after, delimiter)) return false;
  *cell = (mf_csv_cell){start, (size_t)(end - start), true};
  *cursor = (mf_csv_cursor){after, cursor->line + lines};
  return true;
}

static mf_csv_cell take_cell(mf_csv_cursor *cursor, char delimiter, bool *has_stray_quote) {
  const char *start = cursor->at = skip_padding(cursor->at, delimiter);
  mf_csv_cell cell;
  if (*start == '"' && take_quoted(cursor, delimiter, &cell)) return cell;
  *has_stray_quote |= *start == '"';
  while (!ends_cell(*cursor->at, delimiter)) cursor->at++;
  return trim(start, cursor->at, delimiter);
}

static bool take_record(mf_csv_cursor *cursor, char delimiter, mf_csv_record *record, mf_error *error) {
  for (;; cursor->at += delimiter != ' ') {
    if (!MF_LIST_RESERVE(record->cells, 1, error)) return false;
    mf_csv_cell cell = take_cell(cursor, delimiter, &record->has_stray_quote);
    record->cells.items[record->cells.count++] = cell;
    if (cell.length > 0) record->used = record->cells.count;
    if (delimiter == ' ') cursor->at = skip_padding(cursor->at, delimiter);
    if (ends_line(*cursor->at)) break;
  }
  /* A lone "" is how a file of one column shows a missing value. */
  if (record->cells.count == 1 && record->cells.items[0].is_quoted) record->used = 1;
  mf_csv_skip_line(cursor);
  return true;
}

bool mf_csv_next(mf_csv_cursor *cursor, char delimiter, mf_csv_record *record, mf_error *error) {
  do {
    record->start = *cursor;
    record->cells.count = record->used = 0;
    record->has_stray_quote = false;
    if (!*cursor->at) return true;
    if (!take_record(cursor, delimiter, record, error)) return false;
  } while (record->used == 0);
  return true;
}

bool mf_csv_check_delimiter(char delimiter, mf_error *error) {
  return !delimiter || strchr(",;\t|: ", delimiter) ||
         mf_fail_text(error, "delimiter", (char[]){delimiter, '\0'},
                      "a comma, a semicolon, a tab, a bar, a colon or a space");
}
