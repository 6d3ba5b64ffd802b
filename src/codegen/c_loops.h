/* The pieces from which a C kernel's outer loops are made. */
#ifndef MF_CODEGEN_C_LOOPS_H
#define MF_CODEGEN_C_LOOPS_H

#include "codegen/c_run.h"

/* Moves `step` along the last of these axes, and carries into those before it. */
void mf_c_advance(mf_renderer *r, int first, int last, const char *step);
/* Opens the loop over tasks, each of which is `count` positions from `from` of one `item`. */
void mf_c_open_tasks(mf_renderer *r, const char *granule);
/* A chunk leaves its totals among the partial results and ends; a finishing task takes them in order. */
void mf_c_exchange_partials(mf_renderer *r, const char *each_column, const char *row, const char *subscript);
/* The arrays of staged accesses and kept values. Those that cover the reduced axes have `cells` elements. */
void mf_c_declare_held(mf_renderer *r, const char *cells);

void mf_c_render_columns(mf_c_renderer *c);

#endif
