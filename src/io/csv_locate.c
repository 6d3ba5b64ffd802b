/* Finding the table in delimited text: its delimiter, the titles above it, and whether it has a header.
 * Whatever has two likely readings is refused, with the option that chooses one. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/csv.h"

enum { SAMPLED_RECORDS = 100 };

/* A comma comes last, since it may also be a decimal mark. */
#define DELIMITERS "\t;|,"

void mf_csv_report(const mf_csv_table *table, int64_t line, const char *reason, ...) {
  char text[400];
  va_list arguments;
  va_start(arguments, reason);
  vsnprintf(text, sizeof text, reason, arguments);
  va_end(arguments);
  (void)MF_FAIL(table->error, MF_FORMAT_ERROR, "cannot load {}: line {}: {}",
                MF_TEXT("path", table->file->path), MF_INT("line", line), MF_TEXT("reason", text));
}

static bool is_text(mf_csv_cell cell) { return cell.length > 0 && !mf_csv_is_number(cell); }

/* What one record is like. */
typedef struct outline {
  mf_csv_cursor start;
  size_t cells, used, numbers, texts;
  bool starts_with_text, follows_gap;
} outline;

static bool next_outline(mf_csv_table *t, mf_csv_cursor *cursor, char delimiter, outline *o) {
  const char *from = cursor->at;
  const mf_csv_record *r = &t->record;
  if (!mf_csv_next(cursor, delimiter, &t->record, t->error)) return false;
  *o = (outline){
      .start = r->start, .cells = r->cells.count, .used = r->used, .follows_gap = r->start.at > from};
  for (size_t i = 0; i < r->used; i++) {
    bool is_word = is_text(r->cells.items[i]);
    if (is_word && o->numbers == 0) o->starts_with_text = true;
    o->texts += is_word;
    o->numbers += !is_word && r->cells.items[i].length > 0;
  }
  return true;
}

/* ---- The delimiter: the one that splits the most lines into numbers ---- */

static bool choose_delimiter(mf_csv_table *t) {
  int best = 0;
  t->options.delimiter = mf_csv_usual_delimiter(t->file->format);
  for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
    mf_csv_cursor cursor = t->first;
    int score = 0;
    for (int i = 0; i < SAMPLED_RECORDS; i++) {
      outline o;
      if (!next_outline(t, &cursor, *delimiter, &o)) return false;
      if (o.cells > 1 && !t->record.has_stray_quote)
        score += o.numbers == 0 ? 1 : (o.texts > 0 ? 1 : 2) * SAMPLED_RECORDS;
    }
    /* In a .tsv file, "1,5" is one number. */
    if (score > best && !(*delimiter == ',' && t->file->format == &mf_tsv_format)) {
      best = score;
      t->options.delimiter = *delimiter;
    }
  }
  return true;
}

/* Excel's way to name the delimiter. */
static void take_declaration(mf_csv_table *t) {
  const char *at = t->first.at;
  if (strncmp(at, "sep=", 4) != 0 || !at[4] || !strchr(DELIMITERS, at[4]) || !strchr("\r\n", at[5])) return;
  if (!t->options.delimiter) t->options.delimiter = at[4];
  mf_csv_skip_line(&t->first);
}

/* Passes the comments at the top, and gives the text of the last. */
static mf_csv_cursor skip_comments(mf_csv_table *t) {
  mf_csv_cursor last = {"", 0};
  for (const char *at; *(at = t->first.at + strspn(t->first.at, " ")); mf_csv_skip_line(&t->first)) {
    if (at[0] == '#' && strchr(" \r\n", at[1]))
      last = (mf_csv_cursor){at + 1, t->first.line};
    else if (!strchr("\r\n", *at))
      break;
  }
  return last;
}

/* ---- Titles ---- */

/* Whether `row`, with `next` below it, is a header that the rows from `top` down to it cannot belong to. */
static bool is_lower_header(const outline *top, const outline *row, const outline *next) {
  return row->numbers == 0 && next->numbers > 0 && next->cells >= row->used &&
         (row->used > top->used || (top->cells != next->cells && row->cells == next->cells) ||
          (row->follows_gap && top->numbers == 0));
}

static bool skip_titles(mf_csv_table *t) {
  mf_csv_cursor cursor = t->first;
  char delimiter = t->options.delimiter;
  outline top, row, next;
  if (!next_outline(t, &cursor, delimiter, &top) || !next_outline(t, &cursor, delimiter, &row)) return false;
  if (!top.starts_with_text) return true;
  bool only_phrases = top.cells == 1;
  for (int i = 0; i < SAMPLED_RECORDS && row.cells > 0; i++, row = next) {
    if (!next_outline(t, &cursor, delimiter, &next)) return false;
    if (is_lower_header(&top, &row, &next)) {
      t->first = row.start;
      return true;
    }
    if (only_phrases && row.numbers > 0 && row.used > 1 && (next.cells == 0 || next.cells >= row.used)) {
      mf_csv_cell whole = {row.start.at, strcspn(row.start.at, "\r\n"), false};
      if (mf_csv_is_number(whole))
        return MF_CSV_FAIL(t, row.start.line,
                           "\"%.*s\" may be one number under a header, or several under a title; pass "
                           "delimiter = \";\" for one, or skip = %lld for several",
                           (int)whole.length, whole.text, (long long)row.start.line - 1);
      t->first = row.start;
      return true;
    }
    /* A row of numbers, or a row that fits under a header, is data. */
    if (!row.starts_with_text || (row.numbers > 0 && top.used > 1 && row.cells == top.cells)) break;
    only_phrases &= row.cells == 1;
    if (row.used > top.used) top = row;
  }
  return true;
}

/* ---- The header ---- */

/* Whether the numbers of a record with some other cell count up as labels do: years, or pandas's 0, 1, 2. */
static bool has_labels(const mf_csv_record *r) {
  long previous = -1;
  size_t count = 0;
  bool are_years = true, are_positions = r->cells.items[0].length == 0;
  for (size_t i = 0; i < r->used; i++) {
    mf_csv_cell cell = r->cells.items[i];
    if (!mf_csv_is_number(cell)) continue;
    if (strspn(cell.text, "0123456789") != cell.length) return false;
    long number = strtol(cell.text, NULL, 10);
    are_years &= number > previous && number >= 1800 && number <= 2200;
    are_positions &= number == (long)i - 1;
    previous = number;
    count++;
  }
  return count >= 2 && count < r->used && (are_years || are_positions);
}

static bool has_text_over_number(const mf_csv_record *top, const mf_csv_record *below) {
  for (size_t i = 0; i < top->used && i < below->used; i++)
    if (is_text(top->cells.items[i]) && mf_csv_is_number(below->cells.items[i])) return true;
  return false;
}

static bool choose_header(mf_csv_table *t) {
  mf_csv_cursor cursor = t->first;
  mf_csv_record below = {0};
  outline top;
  bool chosen = next_outline(t, &cursor, t->options.delimiter, &top) &&
                mf_csv_next(&cursor, t->options.delimiter, &below, t->error);
  if (chosen && top.numbers == 0 && top.texts > 0) {
    t->options.header = MF_CSV_HEADER;
    if (top.used == 1 && top.cells > 1 && below.used > 1)
      chosen = MF_CSV_FAIL(
          t, top.start.line,
          "it may be a title, a header or data; pass skip = %lld, header = true or header = false",
          (long long)top.start.line);
  } else if (chosen) {
    t->options.header = MF_CSV_NO_HEADER;
    if (top.used > 0 && (has_labels(&t->record) || has_text_over_number(&t->record, &below)))
      chosen =
          MF_CSV_FAIL(t, top.start.line, "it may be a header or data; pass header = true or header = false");
  }
  free(below.cells.items);
  return chosen;
}

/* numpy.savetxt writes its header as a comment. */
static bool adopt_comment(mf_csv_table *t, mf_csv_cursor comment) {
  mf_csv_cursor after = comment, cursor = t->first;
  outline names, row;
  if (!next_outline(t, &after, t->options.delimiter, &names) ||
      !next_outline(t, &cursor, t->options.delimiter, &row))
    return false;
  if (names.start.at == comment.at && names.numbers == 0 && row.numbers > 0 && names.used == row.cells)
    t->first = comment;
  return true;
}

bool mf_csv_locate(mf_csv_table *table) {
  mf_csv_options *options = &table->options;
  take_declaration(table);
  while (table->first.line <= options->skip && *table->first.at) mf_csv_skip_line(&table->first);
  mf_csv_cursor comment = skip_comments(table);
  if (!options->delimiter && !choose_delimiter(table)) return false;
  if (options->header == MF_CSV_NO_HEADER) return true;
  if (!adopt_comment(table, comment) || (options->skip == 0 && !skip_titles(table))) return false;
  for (int64_t i = 0; i < options->column_count; i++)
    if (options->columns[i].name) options->header = MF_CSV_HEADER;
  return options->header == MF_CSV_HEADER || choose_header(table);
}
