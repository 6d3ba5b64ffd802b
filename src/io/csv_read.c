/* Loading delimited text. Every row is measured before the tensor is allocated. */
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/c_locale.h"
#include "core/element.h"
#include "core/fork.h"
#include "io/csv.h"

enum { SHOWN_BYTES = 40 };

typedef struct reader {
  mf_csv_table table;
  mf_call *call;
  char *text;
  mf_csv_cursor data; /* the first row */
  int64_t rows;
  size_t first_used, width; /* columns outside these are empty throughout */
  mf_names names;           /* of all the header's cells */
  MF_LIST(size_t) chosen;
} reader;

static bool next(reader *r, mf_csv_cursor *cursor) {
  return mf_csv_next(cursor, r->table.options.delimiter, &r->table.record, r->table.error);
}

/* ---- The text ---- */

/* As Excel's "Unicode text" and PowerShell write. */
static bool convert_utf16(reader *r, size_t *bytes) {
  if (!mf_check_fork(r->table.error)) return false;
  size_t left = *bytes, room = left / 2 * 3;
  char *converted = calloc(room + 1, 1), *in = r->text, *out = converted;
  if (!converted) return mf_fail_host_memory(r->table.error, room + 1);
  mf_delay_forks(); /* the C library loads its converters under a lock */
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  bool is_open = (intptr_t)converter != -1, lacks_memory = !is_open && errno == ENOMEM;
  bool is_whole = is_open && iconv(converter, &in, &left, &out, &room) != (size_t)-1;
  if (is_open) iconv_close(converter);
  mf_allow_forks();
  free(r->text);
  r->text = converted;
  /* What stopped the conversion then shows as a zero byte, on its line. */
  *bytes = (size_t)(out - converted) + !is_whole;
  if (lacks_memory) return mf_fail_host_memory(r->table.error, 0);
  return is_open || mf_file_unsupported(r->table.file, "this system cannot convert UTF-16", r->table.error);
}

static bool read_text(reader *r) {
  size_t bytes = (size_t)r->table.file->bytes;
  r->text = mf_file_fetch_header(r->table.file, 0, bytes, bytes, r->table.error);
  if (!r->text) return false;
  bool is_utf16 = strncmp(r->text, "\xff\xfe", 2) == 0 || strncmp(r->text, "\xfe\xff", 2) == 0;
  if (is_utf16 && !convert_utf16(r, &bytes)) return false;
  /* DOS ended text with a control-Z. */
  if (bytes > 0 && r->text[bytes - 1] == '\x1a') r->text[--bytes] = '\0';
  mf_csv_cursor cursor = {r->text + (strncmp(r->text, "\ufeff", 3) == 0 ? 3 : 0), 1};
  r->table.first = cursor;
  if (strlen(r->text) == bytes) return true;
  while (*cursor.at) mf_csv_skip_line(&cursor);
  return MF_CSV_FAIL(&r->table, cursor.line, "it is not text in UTF-8, or in UTF-16 with a byte-order mark");
}

/* ---- Rows and columns ---- */

static bool read_names(reader *r) {
  const mf_csv_record *record = &r->table.record;
  if (!MF_LIST_RESERVE(r->names, record->cells.count, r->table.error)) return false;
  for (size_t i = 0; i < record->cells.count; i++) {
    char *name = mf_csv_decode_name(record->cells.items[i], r->table.error);
    if (!name) return false;
    r->names.items[r->names.count++] = name;
  }
  return true;
}

static bool fail_ragged(const reader *r, int64_t line, size_t cells, int64_t other_line, size_t other_cells) {
  return MF_CSV_FAIL(&r->table, line, "it has %zu cell%s, and line %" PRId64 " has %zu%s", cells,
                     cells == 1 ? "" : "s", other_line, other_cells,
                     r->rows <= 1 ? "; if the table starts lower, pass skip, the number of lines above it"
                                  : "");
}

static bool measure(reader *r) {
  const mf_csv_record *record = &r->table.record;
  mf_csv_cursor cursor = r->data = r->table.first;
  size_t most = 0, fewest = SIZE_MAX;
  int64_t first_line = 0, widest_line = 0, shortest_line = 0;
  r->first_used = SIZE_MAX;
  for (;;) {
    if (!next(r, &cursor)) return false;
    size_t cells = record->cells.count;
    int64_t line = record->start.line;
    if (cells == 0) return true;
    if (record->has_stray_quote)
      return MF_CSV_FAIL(&r->table, line, "a quote opens a cell, and no quote closes it at its end");

    bool is_header = !first_line && r->table.options.header == MF_CSV_HEADER;
    if (!first_line) first_line = line, most = cells;
    if (record->used > most) return fail_ragged(r, line, cells, first_line, most);
    if (record->used > r->width) r->width = record->used, widest_line = line;
    if (cells < fewest) fewest = cells, shortest_line = line;
    if (fewest < r->width) return fail_ragged(r, shortest_line, fewest, widest_line, r->width);
    for (size_t i = 0; i < record->used && i < r->first_used; i++)
      if (record->cells.items[i].length > 0) r->first_used = i;

    if (is_header && !read_names(r)) return false;
    if (is_header) r->data = cursor;
    r->rows += !is_header;
  }
}

static bool find_column(const reader *r, const mf_csv_column *column, size_t *found) {
  if (!column->name) {
    int64_t position;
    if (!mf_check_index(r->call, column->index, (int64_t)r->width, &position)) return false;
    *found = (size_t)position;
    return true;
  }
  size_t matches = 0;
  for (size_t i = 0; i < r->width && i < r->names.count; i++)
    if (strcmp(r->names.items[i], column->name) == 0) *found = i, matches++;
  return matches == 1 || MF_CSV_FAIL(&r->table, r->table.first.line, "%s column has the name \"%.*s\"",
                                     matches ? "more than one" : "no", SHOWN_BYTES, column->name);
}

static bool choose_columns(reader *r) {
  const mf_csv_options *options = &r->table.options;
  size_t from = r->names.count > 0 && r->first_used < r->width ? r->first_used : 0;
  size_t count = options->columns ? (size_t)options->column_count : r->width - from;
  if (!MF_LIST_RESERVE(r->chosen, count, r->table.error)) return false;
  for (size_t i = 0; i < count; i++) {
    r->chosen.items[r->chosen.count++] = from + i;
    if (options->columns && !find_column(r, &options->columns[i], &r->chosen.items[i])) return false;
  }
  return true;
}

/* ---- Numbers ---- */

static bool fail_cell(const reader *r, int64_t line, size_t column, mf_csv_cell cell, const char *problem,
                      const char *detail) {
  char shown[SHOWN_BYTES + 1] = "";
  for (size_t i = 0; i < cell.length && i < SHOWN_BYTES; i++)
    shown[i] = (char)((uint8_t)cell.text[i] < ' ' ? ' ' : cell.text[i]);
  bool is_named = column < r->names.count && r->names.items[column][0];
  return MF_CSV_FAIL(&r->table, line, "\"%s%s\" in column %zu%s%.*s%s %s%s", shown,
                     cell.length > SHOWN_BYTES ? "..." : "", column + 1, is_named ? " (" : "", SHOWN_BYTES,
                     is_named ? r->names.items[column] : "", is_named ? ")" : "", problem, detail);
}

/* The first cell that can be read only one way decides. Without one, "1,234" and "1.234" follow the custom
 * that goes with the delimiter, or are refused. */
static bool choose_decimal(reader *r) {
  const mf_csv_record *record = &r->table.record;
  mf_csv_options *options = &r->table.options;
  char customary = options->delimiter == ';' ? ',' : '.';
  mf_csv_cursor cursor = r->data;
  mf_csv_cell doubtful = {0};
  int64_t line = 0;
  size_t column = 0;
  for (int64_t row = 0; row < r->rows && !options->decimal; row++) {
    if (!next(r, &cursor)) return false;
    for (size_t i = 0; i < r->chosen.count && !options->decimal; i++) {
      mf_csv_cell cell = record->cells.items[r->chosen.items[i]];
      char mark = mf_csv_decimal_of(cell);
      if (mark != '?')
        options->decimal = mark;
      else if (!line && !memchr(cell.text, customary, cell.length))
        doubtful = cell, line = record->start.line, column = r->chosen.items[i];
    }
  }
  if (options->decimal) return true;
  options->decimal = customary;
  return !line || fail_cell(r, line, column, doubtful, "may have a decimal mark or a thousands separator",
                            "; pass decimal = \".\" or decimal = \",\"");
}

/* False if it is too large for any dtype of the kind. Whole numbers keep all 64 bits. */
static bool convert(char *spelling, mf_dtype dtype, mf_element *element) {
  char *end = spelling;
  errno = 0;
  if (mf_is_signed(dtype) || mf_is_unsigned(dtype)) {
    *element = *spelling == '-' ? mf_element_of_integer(strtoll(spelling, &end, 10))
                                : (mf_element){MF_U64, .natural = strtoull(spelling, &end, 10)};
    if (*end == '.') end += 1 + strspn(end + 1, "0");
    if (!*end) return errno == 0;
    errno = 0;
  }
  *element = mf_element_of(strtod(spelling, NULL));
  return errno == 0 || isfinite(element->parts[0]);
}

/* Whether the current row is the first, and may itself be the header, below a title with delimiters in it. */
static bool may_be_header(const reader *r) {
  const mf_csv_record *record = &r->table.record;
  mf_csv_cursor cursor = r->data;
  mf_csv_record first = {0};
  bool is_first =
      mf_csv_next(&cursor, r->table.options.delimiter, &first, NULL) && first.start.at == record->start.at;
  free(first.cells.items);
  for (size_t i = 0; i < record->used; i++)
    if (mf_csv_is_number(record->cells.items[i])) return false;
  return is_first && r->names.count > 0;
}

static bool fail_reading(const reader *r, int64_t line, size_t column, mf_csv_cell cell) {
  if (mf_csv_is_number(cell))
    return fail_cell(r, line, column, cell, "does not have the file's decimal ",
                     r->table.options.decimal == '.' ? "point" : "comma");
  if (r->width > 1 && may_be_header(r))
    return fail_cell(r, line, column, cell, "is not a number",
                     "; if this line is the header, pass skip, the number of lines above it");
  return fail_cell(r, line, column, cell, "is not a number",
                   r->width > 1 ? "; to leave a column out, pass columns"
                                : "; to split the line, pass delimiter, or to start lower, skip");
}

static bool store_cell(const reader *r, size_t column, mf_dtype dtype, void *data, int64_t index) {
  mf_csv_cell cell = r->table.record.cells.items[column];
  int64_t line = r->table.record.start.line;
  char spelling[MF_CSV_NUMBER_BYTES], decimal = r->table.options.decimal;
  if (cell.length == 0)
    memcpy(spelling, "nan", sizeof "nan");
  else if (!mf_csv_spell(cell, decimal, spelling))
    return fail_reading(r, line, column, cell);

  mf_element element;
  bool fits = convert(spelling, dtype, &element) && mf_element_fits(&element, dtype);
  double number = mf_element_number(&element);
  if (fits && (dtype != MF_BOOL || number == 0 || number == 1)) {
    mf_element_store(&element, data, dtype, index);
    mf_element stored = mf_element_load(data, dtype, index);
    if (!isfinite(number) || isfinite(mf_element_number(&stored))) return true;
  }
  return fail_cell(r, line, column, cell, "does not fit ", mf_dtype_name(dtype));
}

static bool store_rows(reader *r, mf_dtype dtype, void *data) {
  mf_csv_cursor cursor = r->data;
  for (int64_t row = 0, index = 0; row < r->rows; row++) {
    if (!next(r, &cursor)) return false;
    for (size_t i = 0; i < r->chosen.count; i++)
      if (!store_cell(r, r->chosen.items[i], dtype, data, index++)) return false;
  }
  return true;
}

static mf_node *build(reader *r, mf_dtype dtype) {
  mf_builder *b = &r->call->b;
  mf_node *node = mf_build_stored(b, dtype, 2, (int64_t[]){r->rows, (int64_t)r->chosen.count});
  if (!node || node->numel == 0) return node;
  if (b->context->backend->target == MF_TARGET_CPU)
    return store_rows(r, dtype, node->block->data) ? node : NULL;
  size_t bytes = mf_node_bytes(node);
  void *staging = malloc(bytes);
  bool filled = staging
                    ? store_rows(r, dtype, staging) &&
                          b->context->backend->upload(b->context, node->block->data, staging, bytes, b->error)
                    : mf_fail_host_memory(b->error, bytes);
  free(staging);
  return filled ? node : NULL;
}

/* ---- Calls ---- */

static bool copy_chosen_names(const reader *r, mf_names *names) {
  if (r->names.count == 0) return true;
  if (!MF_LIST_RESERVE(*names, r->chosen.count, r->table.error)) return false;
  for (size_t i = 0; i < r->chosen.count; i++) {
    const char *name = r->names.items[r->chosen.items[i]];
    if (!(names->items[names->count++] = strdup(name)))
      return mf_fail_host_memory(r->table.error, strlen(name));
  }
  return true;
}

static mf_node *read_table(mf_call *call, const mf_file *file, const mf_csv_options *options, mf_dtype dtype,
                           mf_names *names) {
  MF_WITH_C_LOCALE();
  reader r = {.table = {.file = file, .error = call->b.error}, .call = call};
  if (options) r.table.options = *options;
  bool is_ready = read_text(&r) && mf_csv_locate(&r.table) && measure(&r) && choose_columns(&r) &&
                  choose_decimal(&r) && (!names || copy_chosen_names(&r, names));
  mf_node *node = is_ready ? build(&r, dtype) : NULL;
  mf_names_clear(&r.names);
  free(r.chosen.items);
  free(r.table.record.cells.items);
  free(r.text);
  return node;
}

mf_node *mf_read_csv(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype) {
  (void)entry;
  return read_table(call, file, NULL, dtype, NULL);
}

static bool check_options(const mf_csv_options *options, mf_error *error) {
  if (options->header > MF_CSV_NO_HEADER)
    return mf_fail_integer(error, "header", options->header, "an mf_csv_header");
  if (options->decimal && !strchr(".,", options->decimal))
    return mf_fail_text(error, "decimal", (char[]){options->decimal, '\0'}, "a point or a comma");
  if (options->skip < 0) return mf_fail_integer(error, "skip", options->skip, "0 or more");
  if (options->column_count < 0 || (options->column_count > 0 && !options->columns))
    return mf_fail_integer(error, "column_count", options->column_count, "the length of columns");
  return mf_csv_check_delimiter(options->delimiter, error);
}

mf_tensor *mf_file_read_csv(mf_context *context, mf_file *file, const mf_csv_options *options, mf_dtype dtype,
                            mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "file_read_csv", context, error) && mf_check_present(&call, file, "file") &&
               mf_check_csv_path(file->path, error) && mf_check_dtype(&call, &dtype, MF_F64) &&
               (!options || check_options(options, error));
  mf_names names = {0};
  mf_tensor *x = mf_call_tensor(&call, valid ? read_table(&call, file, options, dtype, &names) : NULL);
  mf_names_clear(x && file ? &file->columns : &names);
  if (x && file) file->columns = names;
  return x;
}

const char *mf_file_column(const mf_file *file, int64_t position) {
  return file && position >= 0 && (size_t)position < file->columns.count ? file->columns.items[position]
                                                                         : NULL;
}
