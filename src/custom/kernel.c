#include "custom/kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/disk_cache.h"
#include "core/error.h"
#include "core/text.h"

enum { MAX_TEXT_BYTES = 1 << 20 };

/* A raw kernel may be in a namespace, or be an instance of a template. */
static bool check_name(const char *name, bool is_raw, mf_error *error) {
  const char *expected = is_raw ? "the name of a __global__ function" : "a C identifier";
  if (!name) return mf_fail_text(error, "name", "NULL", expected);
  const char *rest = name + mf_identifier_length(name);
  for (size_t length; is_raw && rest > name && (length = strspn(rest, "0123456789:<>, ")) > 0;)
    rest += length + mf_identifier_length(rest + length);
  if (rest == name || *rest) return mf_fail_text(error, "name", name, expected);
  return mf_check_custom_limit("the length of a name", strlen(name), MF_CUSTOM_NAME_BYTES - 1, error);
}

static bool keep_text(char **copy, const char *text, mf_error *error) {
  if (!text) return true;
  if (!mf_check_custom_limit("the bytes of source", strlen(text), MAX_TEXT_BYTES, error)) return false;
  *copy = strdup(text);
  return *copy || mf_fail_host_memory(error, strlen(text) + 1);
}

static bool take_digest(mf_custom_kernel *kernel, const char *params, mf_error *error) {
  const char *const parts[] = {params, kernel->header, kernel->body, kernel->cuda};
  mf_text text = {0};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
    mf_text_add(&text, "%zu:%s", parts[i] ? strlen(parts[i]) + 1 : 0, parts[i] ? parts[i] : "");
  char *whole = mf_text_finish(&text, error);
  if (!whole) return false;
  mf_cache_entry entry;
  mf_cache_locate(&entry, NULL, kernel->name, whole);
  snprintf(kernel->digest, sizeof kernel->digest, "%s", entry.name);
  free(whole);
  return true;
}

static bool fill(mf_custom_kernel *kernel, const char *name, const char *params, const char *header,
                 const char *body, const char *cuda, mf_error *error) {
  if (!check_name(name, cuda != NULL, error)) return false;
  if (!params) return mf_fail_text(error, "params", "NULL", "a C parameter list");
  if (!body && !cuda) return mf_fail_text(error, "body", "missing", "given, unless cuda is");
  snprintf(kernel->name, sizeof kernel->name, "%s", name);
  return mf_check_custom_limit("the bytes of source", strlen(params), MAX_TEXT_BYTES, error) &&
         mf_parse_signature(&kernel->signature, params, body != NULL, error) &&
         keep_text(&kernel->header, header, error) && keep_text(&kernel->body, body, error) &&
         keep_text(&kernel->cuda, cuda, error) && take_digest(kernel, params, error);
}

mf_custom_kernel *mf_custom_kernel_create(const char *name, const char *params, const char *header,
                                          const char *body, const char *cuda, mf_error *error) {
  mf_custom_kernel *kernel = calloc(1, sizeof *kernel);
  if (kernel ? fill(kernel, name, params, header, body, cuda, error)
             : mf_fail_host_memory(error, sizeof *kernel))
    return kernel;
  mf_custom_kernel_release(kernel);
  mf_error_name_op(error, "custom_kernel_create");
  return NULL;
}

void mf_custom_kernel_release(mf_custom_kernel *kernel) {
  if (!kernel) return;
  free(kernel->header);
  free(kernel->body);
  free(kernel->cuda);
  free(kernel);
}

const char *mf_custom_kernel_name(const mf_custom_kernel *kernel) { return kernel ? kernel->name : NULL; }

const char *mf_custom_kernel_param(const mf_custom_kernel *kernel, int position) {
  bool exists = kernel && position >= 0 && position < kernel->signature.layout.count;
  return exists ? kernel->signature.params[position].name : NULL;
}
