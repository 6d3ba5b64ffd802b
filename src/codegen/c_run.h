/* The vector loop of a C kernel, for the renderer's other files. */
#ifndef MF_CODEGEN_C_RUN_H
#define MF_CODEGEN_C_RUN_H

#include "codegen/c_tasks.h"
#include "codegen/render.h"

typedef struct mf_c_renderer {
  mf_renderer text;
  int pass;                    /* in hand */
  bool is_held[MF_MAX_INSTRS]; /* the array of a staged load or a kept value has been filled */
  bool is_trial;               /* the loop in hand assumes that no shortcut meets a rare operand */
  bool masks_overlap;          /* it adds only to the columns whose `lane` is `done` or more */
} mf_c_renderer;

/* Shortens `run` to the next breakpoint, and computes that many positions of what is needed. The arrays of
 * staged accesses and kept values are named heldN; the run starts at `cell` of those that cover the reduced
 * axes, and at `column` of the others. */
void mf_c_render_run(mf_c_renderer *c);
/* One instruction, outside any run. */
void mf_c_render_instr(mf_c_renderer *c, int id);

/* A run's loop: in vectors that are aligned for `leading_access`, a pointer and the size of its elements; or
 * one position after another. */
void mf_c_render_vector_loop(mf_c_renderer *c, const char *leading_access);
void mf_c_render_ordered_loop(mf_c_renderer *c);
/* Position k of an access, and of an instruction's heldN. */
mf_phrase mf_c_element(const mf_renderer *r, int id);
mf_phrase mf_c_held_element(const mf_renderer *r, int id);
bool mf_c_is_worth_a_trial(const mf_renderer *r, const mf_instr *instr);

/* Whether any of the kernel's results could be streamed. */
bool mf_c_has_streams(const mf_kernel *kernel);
/* What runs rely on, from after the arguments to the end of the kernel. */
void mf_c_open_runs(mf_c_renderer *c);
void mf_c_close_runs(mf_c_renderer *c);

/* Prefetching, for what the processor cannot foresee. Each access that is fetched has a trackN. */
void mf_c_declare_tracks(mf_c_renderer *c);
void mf_c_fetch_before_run(mf_c_renderer *c);
void mf_c_fetch_after_run(mf_c_renderer *c);
/* A row's share of the next tiles. */
void mf_c_fetch_tiles(mf_c_renderer *c);

#endif
