/* A growing string. Running out of memory is noticed once, at the end. A zeroed mf_text is empty. */
#ifndef MF_CORE_TEXT_H
#define MF_CORE_TEXT_H

#include <stdarg.h>

#include "core/list.h"

typedef struct mf_text {
  MF_LIST(char) bytes;
  bool failed;
} mf_text;

void mf_text_add(mf_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void mf_text_add_list(mf_text *text, const char *format, va_list arguments);
/* Hands over the string, to be freed; or NULL. */
char *mf_text_finish(mf_text *text, mf_error *error);

#endif
