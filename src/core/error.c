#include "core/error.h"

#include "core/c_locale.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct code_row {
  const char *name, *fields, *description;
} code_row;

#define CODE_ROW(code, fields, description) {#code, fields, description},
static const code_row codes[MF_CODE_COUNT] = {{"OK", "", "no error"}, MF_ERROR_CODES(CODE_ROW)};

static bool is_code(mf_code code) { return (unsigned)code < MF_CODE_COUNT; }
const char *mf_code_name(mf_code code) { return is_code(code) ? codes[code].name : NULL; }
const char *mf_code_description(mf_code code) { return is_code(code) ? codes[code].description : NULL; }
const char *mf_code_fields(mf_code code) { return is_code(code) ? codes[code].fields : NULL; }

const mf_field *mf_error_field(const mf_error *error, const char *name) {
  if (!error || !name) return NULL;
  for (int i = 0; i < error->field_count && i < MF_MAX_FIELDS; i++)
    if (strcmp(error->fields[i].name, name) == 0) return &error->fields[i];
  return NULL;
}

/* Appends what fits, so that the string in `buffer` always ends. */
static void append(char *buffer, size_t capacity, const char *text, size_t length) {
  size_t used = strlen(buffer), room = capacity - 1 - used;
  if (length > room) length = room;
  memcpy(buffer + used, text, length);
  buffer[used + length] = '\0';
}

/* The shortest digits that read back as `value`, with a point whatever the locale. */
static void format_number(char *buffer, size_t capacity, double value) {
  if (!isfinite(value)) {
    snprintf(buffer, capacity, "%s", isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    return;
  }
  MF_WITH_C_LOCALE();
  for (int digits = 15; digits <= 17; digits++) {
    snprintf(buffer, capacity, "%.*g", digits, value);
    if (strtod(buffer, NULL) == value) break;
  }
}

static int shape_length(const mf_detail *detail) {
  return detail->integer < MF_MAX_RANK ? (int)detail->integer : MF_MAX_RANK;
}

static void show(mf_error *error, const mf_detail *detail) {
  char buffer[256] = "";
  const char *text = buffer;
  if (detail->kind == MF_FIELD_STRING) {
    text = detail->data ? detail->data : "NULL";
  } else if (detail->kind == MF_FIELD_NUMBER) {
    format_number(buffer, sizeof buffer, detail->number);
  } else if (detail->kind == MF_FIELD_SHAPE) {
    const int64_t *sizes = detail->data;
    size_t used = (size_t)snprintf(buffer, sizeof buffer, "[");
    for (int i = 0; i < shape_length(detail); i++)
      used += (size_t)snprintf(buffer + used, sizeof buffer - used, "%s%" PRId64, i ? ", " : "", sizes[i]);
    snprintf(buffer + used, sizeof buffer - used, "%s]", detail->integer > MF_MAX_RANK ? ", ..." : "");
  } else {
    snprintf(buffer, sizeof buffer, "%" PRId64, detail->integer);
  }
  append(error->message, sizeof error->message, text, strlen(text));
}

/* Returns how much of error->strings is now used. A long string leaves room for the fields after it. */
static size_t record(mf_error *error, const mf_detail *detail, size_t used) {
  enum { ROOM_FOR_EACH_LATER_FIELD = 64 };
  mf_field *field = &error->fields[error->field_count++];
  /* A NaN from a tensor may have any payload, and LuaJIT would take some for pointers. */
  double number = isnan(detail->number) ? NAN : detail->number;
  *field = (mf_field){detail->name, detail->kind, detail->integer, number, {0}};
  if (detail->kind == MF_FIELD_SHAPE) {
    field->integer = shape_length(detail);
    for (int i = 0; i < field->integer; i++) field->shape[i] = ((const int64_t *)detail->data)[i];
  } else if (detail->kind == MF_FIELD_STRING) {
    const char *text = detail->data ? detail->data : "NULL";
    size_t later = (size_t)(MF_MAX_FIELDS - error->field_count) * ROOM_FOR_EACH_LATER_FIELD;
    char *string = error->strings + used;
    *string = '\0';
    append(string, sizeof error->strings - used - later, text, strlen(text));
    field->integer = (int64_t)used;
    used += strlen(string) + 1;
  }
  return used;
}

void mf_error_fill(mf_error *error, mf_code code, const char *text, const mf_detail *details) {
  if (!error) return;
  error->code = code;
  error->field_count = 0;
  error->op[0] = error->message[0] = '\0';
  const mf_detail *next = details;
  for (const char *hole; next->present && (hole = strstr(text, "{}")); text = hole + 2) {
    append(error->message, sizeof error->message, text, (size_t)(hole - text));
    show(error, next++);
  }
  append(error->message, sizeof error->message, text, strlen(text));
  size_t used = 0;
  for (; details->present && error->field_count < MF_MAX_FIELDS; details++)
    if (details->name) used = record(error, details, used);
}

bool mf_error_name_op(mf_error *error, const char *op) {
  if (!error) return false;
  char message[sizeof error->message] = "";
  const char *detail = error->message + (error->op[0] ? strlen(error->op) + 2 : 0);
  snprintf(error->op, sizeof error->op, "%s", op);
  append(message, sizeof message, error->op, strlen(error->op));
  append(message, sizeof message, ": ", 2);
  append(message, sizeof message, detail, strlen(detail));
  memcpy(error->message, message, sizeof message);
  return false;
}

bool mf_fail_host_memory(mf_error *error, size_t requested) {
  return MF_FAIL(error, MF_OUT_OF_MEMORY, "the host has no room for {} more bytes",
                 MF_INT("requested", requested), MF_TEXT("device", "cpu"), MF_INT("in_use", 0),
                 MF_INT("limit", 0));
}

bool mf_fail_internal(mf_error *error, const char *stage, const char *reason) {
  return MF_FAIL(error, MF_INTERNAL, "a defect in Moonfuse was found in the {}: {}", MF_TEXT("stage", stage),
                 MF_TEXT("reason", reason));
}

bool mf_fail_io(mf_error *error, const char *doing, const char *path, int number) {
  if (number == ENOMEM) return mf_fail_host_memory(error, 0);
  MF_WITH_C_LOCALE();
  char buffer[128];
  return MF_FAIL(error, MF_IO_ERROR, "cannot {} {}: {}", MF_TEXT(NULL, doing), MF_TEXT("path", path),
                 MF_TEXT(NULL, strerror_r(number, buffer, sizeof buffer)), MF_INT("errno", number));
}

static bool fail_argument(mf_error *error, const char *param, mf_detail value, const char *expected) {
  return MF_FAIL(error, MF_INVALID_ARGUMENT, "{} must be {}, not {}", MF_TEXT("param", param),
                 MF_TEXT("expected", expected), value);
}

bool mf_fail_integer(mf_error *error, const char *param, int64_t value, const char *expected) {
  return fail_argument(error, param, (mf_detail)MF_INT("value", value), expected);
}

bool mf_fail_number(mf_error *error, const char *param, double value, const char *expected) {
  return fail_argument(error, param, (mf_detail)MF_NUMBER("value", value), expected);
}

bool mf_fail_text(mf_error *error, const char *param, const char *value, const char *expected) {
  return fail_argument(error, param, (mf_detail)MF_TEXT("value", value), expected);
}
