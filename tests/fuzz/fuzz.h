/* What the fuzzers share. Beside the sanitizers' checks, each input must give a result or a sound error, and
 * leave no memory in use. scripts/sanitize builds and runs them. */
#ifndef MF_TESTS_FUZZ_H
#define MF_TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "moonfuse.h"

enum { FUZZ_MEMORY_LIMIT = 32 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

static mf_error fuzz_error;

static inline _Noreturn void fuzz_fail(const char *condition, const char *file, int line) {
  fprintf(stderr, "%s:%d: failed: %s\nthe last error: %s\n", file, line, condition, fuzz_error.message);
  abort();
}

/* One for the whole run, on one thread and with no compiler. */
static inline mf_context *fuzz_context(void) {
  static mf_context *context;
  if (context) return context;
  context = mf_context_create("cpu", &fuzz_error);
  REQUIRE(context && mf_context_set_jit(context, "off", &fuzz_error) &&
          mf_context_set_threads(context, 1, &fuzz_error) &&
          mf_context_set_memory_limit(context, FUZZ_MEMORY_LIMIT, &fuzz_error));
  return context;
}

/* That the call which just failed said why, and blamed its input. */
static inline void fuzz_check_refusal(void) {
  const mf_error *error = &fuzz_error;
  REQUIRE(error->code != MF_OK && error->code != MF_INTERNAL && mf_code_name(error->code));
  REQUIRE(strlen(error->message) > strlen(error->op) + strlen(": "));
  REQUIRE(error->field_count >= 0 && error->field_count <= MF_MAX_FIELDS);
  for (const mf_field *field = error->fields; field < error->fields + error->field_count; field++) {
    size_t start = field->kind == MF_FIELD_STRING ? (size_t)field->integer : 0;
    REQUIRE(start < sizeof error->strings &&
            memchr(error->strings + start, 0, sizeof error->strings - start));
    REQUIRE(field->kind != MF_FIELD_SHAPE || (field->integer >= 0 && field->integer <= MF_MAX_RANK));
  }
  fuzz_error.code = MF_OK;
}

/* What LLVMFuzzerTestOneInput returns. */
static inline int fuzz_finish(void) {
  REQUIRE(mf_context_references(fuzz_context()) == 1 && mf_context_stats(fuzz_context())->bytes_in_use == 0);
  return 0;
}

/* The input that has not been taken yet. */
typedef struct fuzz_input {
  const uint8_t *data;
  size_t size;
} fuzz_input;

/* The text up to the next `separator`, to be freed, in an allocation of just its size; NULL at the end. */
static inline char *fuzz_take_text(fuzz_input *input, char separator) {
  if (input->size == 0) return NULL;
  const uint8_t *end = memchr(input->data, separator, input->size);
  size_t length = end ? (size_t)(end - input->data) : input->size, taken = length + (end != NULL);
  char *text = strndup((const char *)input->data, length);
  REQUIRE(text);
  *input = (fuzz_input){input->data + taken, input->size - taken};
  return text;
}

/* The elements of x, to be freed. */
static inline void *fuzz_read(const mf_tensor *x, size_t *bytes) {
  *bytes = (size_t)mf_tensor_numel(x) * mf_dtype_size(mf_tensor_dtype(x));
  void *data = malloc(*bytes + 1);
  REQUIRE(data && mf_read(x, data, *bytes, MF_DEFAULT_DTYPE, &fuzz_error));
  return data;
}

#endif
