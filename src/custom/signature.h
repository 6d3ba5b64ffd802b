/* The `params` of a custom kernel: a C parameter list of scalars, and of pointers to them.
 *
 *   params = "" | "void" | param {"," param}
 *   param  = {"const" | type word} ["*" {"const" | "restrict"}] name */
#ifndef MF_CUSTOM_SIGNATURE_H
#define MF_CUSTOM_SIGNATURE_H

#include "core/custom.h"

typedef struct mf_param {
  char name[MF_CUSTOM_NAME_BYTES];
  const char *type; /* static; as generated source spells it */
  mf_dtype dtype;
  bool is_pointer, is_written;
} mf_param;

typedef struct mf_signature {
  mf_custom_layout layout;
  mf_param params[MF_MAX_PARAMS];
} mf_signature;

/* With `has_body`, the names i and n are taken. Fails with MF_INVALID_ARGUMENT or MF_LIMIT_EXCEEDED. */
bool mf_parse_signature(mf_signature *signature, const char *text, bool has_body, mf_error *error);

/* The length of the C identifier that starts `text`, or 0. */
size_t mf_identifier_length(const char *text);
/* MF_LIMIT_EXCEEDED if `actual` is above `limit`. */
bool mf_check_custom_limit(const char *what, size_t actual, size_t limit, mf_error *error);

#endif
