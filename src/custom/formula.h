/* The traced numbers that a recorded launch takes as scalars. A kernel gets those by value, so each call
 * computes them on the host, in doubles, as the script would have. */
#ifndef MF_CUSTOM_FORMULA_H
#define MF_CUSTOM_FORMULA_H

#include "graph/node.h"

enum { MF_MAX_SCALAR_TERMS = 256, MF_NO_TERM = -1 };

typedef struct mf_scalar_term {
  uint8_t op, source; /* a primitive of earlier terms; or MF_P_NONE, and the mf_source of its word */
  int16_t inputs[2];
} mf_scalar_term;

/* A zeroed one is empty. */
typedef struct mf_formulas {
  int count;
  mf_scalar_term terms[MF_MAX_SCALAR_TERMS];
} mf_formulas;

/* What only the adding of terms needs. */
typedef struct mf_formula_draft {
  mf_formulas *formulas;
  uint64_t *words; /* for each term, as a constant node has it */
  const mf_node *nodes[MF_MAX_SCALAR_TERMS];
} mf_formula_draft;

/* The term with the number's value, or MF_NO_TERM if the host cannot compute that. */
int mf_formula_add(mf_formula_draft *draft, const mf_node *number);
/* Gives every term its value, from one call's words. */
void mf_formulas_compute(const mf_formulas *formulas, const uint64_t *words, double *values);

#endif
