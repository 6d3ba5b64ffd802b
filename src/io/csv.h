/* Delimited text: its records, its numbers, its names, and where the table lies in it. */
#ifndef MF_IO_CSV_H
#define MF_IO_CSV_H

#include "io/format.h"

/* ---- Records ---- */

/* Without the quotes or spaces around it. Quotes within a quoted cell are still doubled. */
typedef struct mf_csv_cell {
  const char *text;
  size_t length;
  bool is_quoted;
} mf_csv_cell;

/* A place in text that ends at its only zero byte. */
typedef struct mf_csv_cursor {
  const char *at;
  int64_t line;
} mf_csv_cursor;

/* It can be filled many times. Its owner frees cells.items. */
typedef struct mf_csv_record {
  mf_csv_cursor start;
  MF_LIST(mf_csv_cell) cells; /* none at the end of the text */
  size_t used;                /* up to the last cell that is not empty */
  bool has_stray_quote;
} mf_csv_record;

/* Reads the next record that is not blank. False only when memory runs out. */
bool mf_csv_next(mf_csv_cursor *cursor, char delimiter, mf_csv_record *record, mf_error *error);
void mf_csv_skip_line(mf_csv_cursor *cursor);
bool mf_csv_check_delimiter(char delimiter, mf_error *error);

/* ---- Numbers ---- */

/* Room for the exact decimal expansion of any double. */
enum { MF_CSV_NUMBER_BYTES = 1100 };

/* Whether the cell is a number with this decimal mark, and if so its spelling for strtod. */
bool mf_csv_spell(mf_csv_cell cell, char decimal, char spelling[MF_CSV_NUMBER_BYTES]);
/* With either mark. */
bool mf_csv_is_number(mf_csv_cell cell);
/* The mark with which alone it is a number, '?' if the two give different numbers, else 0. */
char mf_csv_decimal_of(mf_csv_cell cell);

/* ---- Names. An apostrophe guards whatever would be taken for a formula, a number or nothing. ---- */

/* Both give a string to be freed, or NULL. */
char *mf_csv_encode_name(const char *name, char delimiter, mf_error *error);
char *mf_csv_decode_name(mf_csv_cell cell, mf_error *error);

/* ---- The table ---- */

typedef struct mf_csv_table {
  const mf_file *file;
  mf_error *error;
  mf_csv_options options; /* with what was left open filled in, once it is known */
  mf_csv_cursor first;    /* the header, or else the first row */
  mf_csv_record record;   /* for any step to use */
} mf_csv_table;

/* Moves `first` from the start of the text to the table, and settles the delimiter and the header. */
bool mf_csv_locate(mf_csv_table *table);

/* MF_FORMAT_ERROR with a line. */
void mf_csv_report(const mf_csv_table *table, int64_t line, const char *reason, ...)
    __attribute__((format(printf, 3, 4)));
#define MF_CSV_FAIL(...) (mf_csv_report(__VA_ARGS__), mf_failed())

/* The `read` of both formats. */
mf_node *mf_read_csv(mf_call *call, const mf_file *file, const mf_entry *entry, mf_dtype dtype);

static inline char mf_csv_usual_delimiter(const mf_format *format) {
  return format == &mf_tsv_format ? '\t' : ',';
}

#endif
