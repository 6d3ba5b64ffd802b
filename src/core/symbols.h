/* The variables of one trace, and the polynomials in them that its symbolic sizes name. */
#ifndef MF_CORE_SYMBOLS_H
#define MF_CORE_SYMBOLS_H

#include "core/list.h"
#include "core/table.h"

enum { MF_MAX_VARIABLES = 8, MF_MAX_MONOMIALS = 12, MF_MAX_NAME = 32, MF_POWER_BITS = 8 };

typedef struct mf_monomial {
  uint64_t powers; /* a byte for each variable; 0 for the constant term */
  int64_t factor;
} mf_monomial;

/* Terms are in falling order of their powers, and no factor is 0. Up to its last term, it is its own key. */
typedef struct mf_polynomial {
  int32_t count;
  int32_t is_divisor; /* its value is raised to 1 */
  mf_monomial terms[MF_MAX_MONOMIALS];
} mf_polynomial;

typedef struct mf_symbol_entry {
  int64_t size, low, high;
  mf_polynomial polynomial;
} mf_symbol_entry;

typedef struct mf_variable {
  int name; /* among the context's */
  int64_t min, max;
} mf_variable;

/* Names last as long as their context, so that a size that outlives its trace can still be named. */
typedef MF_LIST(char *) mf_variable_names;

/* A zeroed one is empty. */
typedef struct mf_symbols {
  int variable_count;
  mf_variable variables[MF_MAX_VARIABLES];
  MF_LIST(mf_symbol_entry *) entries;
  mf_table by_polynomial;
  int64_t unrepresented; /* an operand of arithmetic whose result was too long, and so meant nothing; or 0 */
  bool lacks_memory;     /* for some result, so that nothing in the trace can be trusted since */
} mf_symbols;

void mf_symbols_free(mf_symbols *symbols);

/* Adds a variable to the context's symbols, and gives its size. 0 <= min <= max < 2^53. */
bool mf_symbols_declare(mf_context *context, const char *name, int64_t min, int64_t max, int64_t *size,
                        mf_error *error);

/* 0 if memory runs out. */
int64_t mf_symbols_size_of(mf_symbols *symbols, int variable);

/* NULL for a size that is concrete, or belongs to another trace. `symbols` may be NULL. */
const mf_symbol_entry *mf_symbols_find(const mf_symbols *symbols, int64_t size);

/* The name of the first variable in a symbolic size of any trace. */
const char *mf_symbol_name(const mf_context *context, int64_t size);
const char *mf_variable_name(const mf_context *context, const mf_variable *variable);
/* Writes any size as text, such as "2*n+1". */
void mf_size_describe(const mf_context *context, const mf_symbols *symbols, int64_t size, char *text,
                      size_t bytes);

/* The value for the given values of the variables. */
int64_t mf_polynomial_value(const mf_polynomial *polynomial, const int64_t *values);
/* Whether it is factor * (one variable) + offset. */
bool mf_polynomial_is_affine(const mf_polynomial *polynomial, int *variable, int64_t *factor,
                             int64_t *offset);

#endif
