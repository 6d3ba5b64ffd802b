/* Filling an mf_error, without allocating. */
#ifndef MF_CORE_ERROR_H
#define MF_CORE_ERROR_H

#include "moonfuse.h"

/* A value for a message. With a name, it also becomes a field. */
typedef struct mf_detail {
  bool present;
  const char *name;
  mf_field_kind kind;
  int64_t integer;
  double number;
  const void *data;
} mf_detail;

/* clang-format off */
#define MF_INT(label, value) {true, label, MF_FIELD_INTEGER, (int64_t)(value), 0, NULL}
#define MF_INDEX(label, value) {true, label, MF_FIELD_INDEX, (int64_t)(value), 0, NULL}
#define MF_NUMBER(label, value) {true, label, MF_FIELD_NUMBER, 0, (double)(value), NULL}
#define MF_TEXT(label, value) {true, label, MF_FIELD_STRING, 0, 0, value}
#define MF_SHAPE(label, ndim, sizes) {true, label, MF_FIELD_SHAPE, ndim, 0, sizes}
#define MF_NO_DETAIL {false, NULL, MF_FIELD_INTEGER, 0, 0, NULL}
/* clang-format on */

/* Fills `error`, which may be NULL, and is false. Each "{}" in `text` shows the next detail; those left
 * over are fields only. */
#define MF_FAIL(error, code, text, ...) \
  (mf_error_fill(error, code, text, (const mf_detail[]){__VA_ARGS__, MF_NO_DETAIL}), mf_failed())

static inline bool mf_failed(void) { return false; }

void mf_error_fill(mf_error *error, mf_code code, const char *text, const mf_detail *details);

/* Names the public call that failed, in place of any earlier name. Returns false. */
bool mf_error_name_op(mf_error *error, const char *op);

/* Common failures. Each returns false. */
bool mf_fail_host_memory(mf_error *error, size_t requested);
bool mf_fail_internal(mf_error *error, const char *stage, const char *reason);
/* `doing` completes "cannot ...", and `number` is an errno. */
bool mf_fail_io(mf_error *error, const char *doing, const char *path, int number);
bool mf_fail_integer(mf_error *error, const char *param, int64_t value, const char *expected);
bool mf_fail_number(mf_error *error, const char *param, double value, const char *expected);
bool mf_fail_text(mf_error *error, const char *param, const char *value, const char *expected);

#endif
