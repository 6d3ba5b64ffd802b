/* What the C and CUDA renderers share: the prelude, and the text of each instruction.
 *
 * Instruction N is the variable vN, word N is wN, and axis N has extent nN and position iN. A vector loop
 * counts k from the position at which its variables outside were computed. */
#ifndef MF_CODEGEN_RENDER_H
#define MF_CODEGEN_RENDER_H

#include "codegen/kernel.h"
#include "core/backend.h"
#include "core/text.h"

enum { MF_AFTER_SWEEPS = -1 }; /* as a pass: the stores outside the reduced loops */

typedef struct mf_renderer {
  const mf_kernel *kernel;
  mf_target target;
  mf_text text;
  int depth;
  bool needed[MF_MAX_INSTRS]; /* by the pass in hand */
} mf_renderer;

/* A short piece of source, returned by value. */
typedef struct mf_phrase {
  char text[200];
} mf_phrase;

mf_phrase mf_phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* One line, indented by its braces. */
void mf_line(mf_renderer *r, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The files of kernels/ that the kernel needs, and the primitives of its dtypes. */
void mf_render_prelude(mf_renderer *r);
void mf_render_file(mf_renderer *r, const char *name);
/* Whether the instruction's primitive is one of kernels/shortcuts.h. */
bool mf_has_shortcut(const mf_renderer *r, const mf_instr *instr);
/* Defines its value as if the operands were usual, and sets the kernel's `is_rare` where they are not. */
void mf_render_usual_value(mf_renderer *r, int id);

const char *mf_value_type(mf_dtype dtype);
const char *mf_storage_type(mf_dtype dtype);

/* Marks what a pass computes: its reductions and stores, and all they need short of earlier reductions. */
void mf_mark_needed(mf_renderer *r, int pass);
static inline bool mf_is_argument(const mf_instr *instr) {
  return instr->kind == MF_IR_SIZE || instr->kind == MF_IR_FIXED || instr->kind == MF_IR_BUFFER ||
         instr->kind == MF_IR_SCALAR;
}
/* Whether the instruction is computed for each k. */
bool mf_is_in_vector_loop(const mf_renderer *r, int id);
/* The value of instruction `id`, as seen by instruction `user`. */
mf_phrase mf_operand(const mf_renderer *r, int user, int id);

/* Declares vN as `value`; or, if that is NULL, as the plain form of the instruction. */
void mf_render_value(mf_renderer *r, int id, const char *value);
/* Between an element in memory and its value. */
mf_phrase mf_loaded(mf_dtype dtype, const char *element);
mf_phrase mf_stored(mf_dtype dtype, const char *value);
/* The element of a load or store, addressed afresh. */
mf_phrase mf_element_at(const mf_renderer *r, int id);

/* A reduction's running total is f64 where its terms are f32 sums or products. */
mf_dtype mf_total_dtype(const mf_instr *reduction);
mf_phrase mf_identity(int op, mf_dtype dtype);
mf_phrase mf_spelling(int op, mf_dtype dtype);
/* A reduction's slot among the partial results of `task`. */
mf_phrase mf_partial(const mf_renderer *r, const mf_instr *reduction, const char *task);

/* Declares the positions on `count` axes from `first`, for the row-major position `flat`. */
void mf_render_positions(mf_renderer *r, int first, int count, const char *flat);
/* The product of those axes' extents. */
mf_phrase mf_volume(int first, int count);

#define MF_EACH_INSTR(r, id, instr) \
  for (int(id) = 0; (id) < (r)->kernel->instr_count && ((instr) = &(r)->kernel->instrs[id]); (id)++)

/* Those of the pass in hand. */
#define MF_EACH_REDUCTION(r, id, instr) \
  MF_EACH_INSTR(r, id, instr) if ((r)->needed[id] && (instr)->kind == MF_IR_REDUCE)

#endif
