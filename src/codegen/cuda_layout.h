/* How a kernel is spread over a GPU's threads, as far as its IR alone decides. The renderer and the launch
 * both follow it.
 *
 * A thread takes a group of positions at a time, and starts all their loads before it uses any. The kernel
 * has the accesses of each arrangement that may suit it, and each launch picks one by its sizes. */
#ifndef MF_CODEGEN_CUDA_LAYOUT_H
#define MF_CODEGEN_CUDA_LAYOUT_H

#include "../kernels/base.h"

#include "../kernels/cuda_launch.h"
#include "codegen/kernel.h"

enum {
  MF_CUDA_THREADS = 256, /* MF_THREADS of kernels/cuda.h */
  MF_CUDA_WARP = 32,
  MF_CUDA_WORD_BYTES = 16,    /* the widest access */
  MF_MAX_INDEX_DIVISORS = 32, /* any further index that divides does so the slow way */
  MF_MAX_HELD = 16
};

/* A value that sweep `first` leaves in shared memory, for the sweeps up to `last`. */
typedef struct mf_held_value {
  int16_t id;
  uint8_t first, last;
  uint8_t word; /* its first among those that a thread holds for one turn */
} mf_held_value;

typedef struct mf_cuda_layout {
  int width;        /* positions in a pack; or the columns of a thread */
  int group;        /* a multiple of `width` */
  int most_threads; /* in a block */
  bool can_pack;    /* has MF_PACKED */
  bool can_stack;   /* has MF_STACKED, along the axis before the vector axis */
  int tile_axis;    /* the other axis of MF_TILED, or MF_NO_VALUE */
  int cell_bytes;   /* of a value that crosses in shared memory, in a tile or along rows; or 0 if none does */
  int divisor_count; /* one for each axis, then one for each index that divides */
  int held_count, held_words;
  mf_held_value held[MF_MAX_HELD];
} mf_cuda_layout;

void mf_cuda_lay_out(const mf_kernel *kernel, mf_cuda_layout *layout);
/* The part of that which fills in what is held, once the group is known. */
void mf_cuda_plan_holding(const mf_kernel *kernel, mf_cuda_layout *layout);

static inline bool mf_has_dynamic_memory(const mf_kernel *kernel, const mf_cuda_layout *layout) {
  return kernel->form == MF_FORM_ROWS && (layout->held_count > 0 || layout->cell_bytes > 0);
}

static inline bool mf_is_access(const mf_instr *instr) {
  return instr->kind == MF_IR_LOAD || instr->kind == MF_IR_STORE;
}

static inline bool mf_divides(const mf_instr *instr) {
  return instr->kind == MF_IR_QUOTIENT || instr->kind == MF_IR_WRAP || instr->kind == MF_IR_REFLECT;
}

/* For each instruction, the mask of the axes that it depends on. */
void mf_find_axes(const mf_kernel *kernel, uint32_t *axes);
/* Whether the access is far apart along the vector axis, and dense along `axis`. */
bool mf_is_transposed(const mf_kernel *kernel, const mf_instr *access, int axis);

/* ---- Packs ---- */

/* The elements from one position to the next, if the instruction is an access that packs would hold; or 0. */
int mf_pack_stride(const mf_kernel *kernel, const mf_instr *instr);
/* Whether two such accesses are lanes of the same pack. */
bool mf_share_pack(const mf_instr *a, const mf_instr *b);
/* The positions in a pack, or 0 if the kernel is better off with none. */
int mf_pack_width(const mf_kernel *kernel);
/* Whether, with these arguments, every pack is aligned and has no breakpoint inside. */
bool mf_packs_align(const mf_kernel *kernel, int width, const uint64_t *words);

#endif
