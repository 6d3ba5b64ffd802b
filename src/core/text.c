#include "core/text.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/error.h"

void mf_text_add_list(mf_text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (!text->failed) text->failed = length < 0 || !MF_LIST_RESERVE(text->bytes, (size_t)length + 1, NULL);
  if (text->failed) return;
  vsnprintf(text->bytes.items + text->bytes.count, (size_t)length + 1, format, arguments);
  text->bytes.count += (size_t)length;
}

void mf_text_add(mf_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  mf_text_add_list(text, format, arguments);
  va_end(arguments);
}

char *mf_text_finish(mf_text *text, mf_error *error) {
  mf_text_add(text, "%s", "");
  if (!text->failed) return text->bytes.items;
  free(text->bytes.items);
  mf_fail_host_memory(error, text->bytes.count);
  return NULL;
}
