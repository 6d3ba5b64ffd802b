#include "core/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"
#include "core/integers.h"
#include "core/size.h"

enum { MAX_NAMES = 1 << (MF_BOUND_SHIFT - MF_NAME_SHIFT), MAX_PIECE = 64 };

void mf_symbols_free(mf_symbols *symbols) {
  for (void *entry; (entry = mf_table_evict(&symbols->by_polynomial));) free(entry);
  free(symbols->entries.items);
}

static bool refuse_count(mf_error *error, const char *what, int limit) {
  return MF_FAIL(error, MF_LIMIT_EXCEEDED, "there can be at most {} {}", MF_INT("limit", limit),
                 MF_TEXT("what", what), MF_INT("actual", limit + 1));
}

static bool find_name(mf_variable_names *names, const char *name, int *found, mf_error *error) {
  for (*found = 0; (size_t)*found < names->count; ++*found)
    if (strcmp(names->items[*found], name) == 0) return true;
  if (names->count == MAX_NAMES) return refuse_count(error, "names of variables", MAX_NAMES);
  if (!MF_LIST_RESERVE(*names, 1, error)) return false;
  names->items[names->count] = strdup(name);
  if (!names->items[names->count]) return mf_fail_host_memory(error, strlen(name));
  names->count++;
  return true;
}

bool mf_symbols_declare(mf_context *context, const char *name, int64_t min, int64_t max, int64_t *size,
                        mf_error *error) {
  mf_symbols *symbols = context->symbols;
  if (symbols->variable_count == MF_MAX_VARIABLES)
    return refuse_count(error, "variables in a function", MF_MAX_VARIABLES);
  mf_variable *variable = &symbols->variables[symbols->variable_count];
  *variable = (mf_variable){0, min, max};
  if (!find_name(&context->variable_names, name, &variable->name, error)) return false;
  *size = mf_symbols_size_of(symbols, symbols->variable_count++);
  if (*size) return true;
  symbols->variable_count--;
  return mf_fail_host_memory(error, sizeof(mf_symbol_entry));
}

const mf_symbol_entry *mf_symbols_find(const mf_symbols *symbols, int64_t size) {
  size_t id = (size_t)(size & ((1 << MF_NAME_SHIFT) - 1)) >> 1;
  if (!symbols || id >= symbols->entries.count) return NULL;
  return symbols->entries.items[id]->size == size ? symbols->entries.items[id] : NULL;
}

const char *mf_symbol_name(const mf_context *context, int64_t size) {
  size_t name = (size_t)(size >> MF_NAME_SHIFT) % MAX_NAMES;
  return name < context->variable_names.count ? context->variable_names.items[name] : "?";
}

const char *mf_variable_name(const mf_context *context, const mf_variable *variable) {
  return context->variable_names.items[variable->name];
}

static void append(char *text, size_t bytes, const char *piece) {
  size_t used = strlen(text);
  snprintf(text + used, bytes - used, "%s", piece);
}

static void describe_term(const mf_context *context, const mf_symbols *symbols, const mf_monomial *term,
                          char *text, size_t bytes) {
  char piece[MAX_PIECE];
  bool has_factor = !term->powers || mf_magnitude(term->factor) != 1;
  append(text, bytes, term->factor < 0 ? "-" : *text ? "+" : "");
  snprintf(piece, sizeof piece, "%" PRId64, mf_magnitude(term->factor));
  if (has_factor) append(text, bytes, piece);
  for (int v = 0; v < symbols->variable_count; v++) {
    for (int power = (int)(term->powers >> MF_POWER_BITS * v & 0xff); power > 0; power--) {
      append(text, bytes, has_factor ? "*" : "");
      append(text, bytes, mf_variable_name(context, &symbols->variables[v]));
      has_factor = true;
    }
  }
}

void mf_size_describe(const mf_context *context, const mf_symbols *symbols, int64_t size, char *text,
                      size_t bytes) {
  const mf_symbol_entry *entry = mf_symbols_find(symbols, size);
  *text = '\0';
  if (!mf_is_symbolic(size))
    snprintf(text, bytes, "%" PRId64, size);
  else if (!entry)
    snprintf(text, bytes, "f(%s)", mf_symbol_name(context, size));
  for (int t = 0; entry && t < entry->polynomial.count; t++)
    describe_term(context, symbols, &entry->polynomial.terms[t], text, bytes);
}
