/* The CUDA text of one thread's group of positions, for which g counts. Only its loads and stores depend on
 * the arrangement, so the arithmetic between them is written once, and values cross in arrays: hN for
 * instruction N. */
#ifndef MF_CODEGEN_RENDER_CUDA_GROUP_H
#define MF_CODEGEN_RENDER_CUDA_GROUP_H

#include "codegen/cuda_layout.h"
#include "codegen/render.h"

typedef struct mf_instr_set {
  bool has[MF_MAX_INSTRS];
} mf_instr_set;

enum { MF_UNKNOWN, MF_KNOWN_ONCE = UINT8_MAX };

/* What is in scope: for each instruction, one of the above, or the length of its array. */
typedef struct mf_scope {
  uint8_t known[MF_MAX_INSTRS];
} mf_scope;

typedef struct mf_cuda_renderer mf_cuda_renderer;

/* Declares the position on each axis for g, held within the loops, and `is_real`: whether it was. */
typedef void mf_placer(mf_cuda_renderer *c, mf_arrangement arrangement);

struct mf_cuda_renderer {
  mf_renderer r;
  mf_cuda_layout layout;
  mf_scope scope;
};

/* Adds all that the set's members need, short of what is known. */
void mf_add_operands(const mf_cuda_renderer *c, mf_instr_set *set);
/* What a sweep, or MF_AFTER_SWEEPS, ends in: its reductions and stores. */
void mf_find_roots(const mf_cuda_renderer *c, int pass, mf_instr_set *roots);

/* Computes, outside any group, all that `roots` need and that depends on none of `axes`. */
void mf_render_invariants(mf_cuda_renderer *c, const mf_instr_set *roots, uint32_t axes);
/* The arrays of the set's values. */
void mf_declare_arrays(mf_cuda_renderer *c, const mf_instr_set *set, int size);
/* For `size` positions: does the stores of `roots`, adds the first `count` terms of each reduction to its
 * ownN[], and leaves each value in its array, which the caller has declared. Packed accesses are those for
 * which `is_packed`. */
void mf_render_group(mf_cuda_renderer *c, const mf_instr_set *roots, int size, mf_placer *place);

/* Whether the instruction is a store whose packs a warp passes through `trade`, in shared memory. */
bool mf_trades_words(const mf_cuda_renderer *c, const mf_instr *store);

/* Declares the positions on `count` axes from `first`, for the row-major position `flat`. */
void mf_render_digits(mf_cuda_renderer *c, int first, int count, const char *flat);

/* The bodies of kernels. */
void mf_render_cuda_map(mf_cuda_renderer *c);
void mf_render_cuda_reduction(mf_cuda_renderer *c);

#endif
