/* Which accesses of a kernel can move 16 bytes at a time, and for which arguments. */
#include "codegen/cuda_layout.h"
#include "core/integers.h"

enum { MAX_STRIDE = 16, ALL_ZEROS = 64 };

/* The slope of an access along the vector axis, if it is a literal; or 0. */
static int fixed_slope(const mf_kernel *kernel, const mf_instr *instr) {
  if (!mf_is_access(instr) || kernel->instrs[instr->b].motion != MF_LINEAR) return 0;
  const mf_instr *slope = &kernel->instrs[kernel->instrs[instr->b].slope];
  return slope->kind == MF_IR_FIXED ? slope->immediate : 0;
}

int mf_pack_stride(const mf_kernel *kernel, const mf_instr *instr) {
  int stride = fixed_slope(kernel, instr);
  if (stride <= 0 || stride > MAX_STRIDE || instr->op || instr->immediate < 0 || instr->immediate >= stride)
    return 0;
  bool is_guarded = instr->kind == MF_IR_LOAD && instr->c != MF_NO_VALUE;
  return is_guarded && kernel->instrs[instr->c].motion == MF_VARYING ? 0 : stride;
}

bool mf_share_pack(const mf_instr *a, const mf_instr *b) {
  if (a->kind != b->kind || a->a != b->a || a->b != b->b) return false;
  return a->kind == MF_IR_LOAD ? a->c == b->c
                               : a->pass == b->pass && (a->flags & MF_IN_LOOP) == (b->flags & MF_IN_LOOP);
}

static bool fills_pack(const mf_kernel *kernel, const mf_instr *instr, int stride) {
  unsigned lanes = 0;
  for (int id = 0; id < kernel->instr_count; id++) {
    const mf_instr *peer = &kernel->instrs[id];
    if (mf_share_pack(instr, peer) && mf_pack_stride(kernel, peer)) lanes |= 1U << peer->immediate;
  }
  return lanes == (1U << stride) - 1;
}

/* A short stride that packs cannot hold would be multiplied by their width, and spread a warp's access over
 * that many more lines of the cache. */
int mf_pack_width(const mf_kernel *kernel) {
  int64_t widest = 0;
  for (int id = 0; id < kernel->instr_count; id++) {
    const mf_instr *instr = &kernel->instrs[id];
    if ((instr->kind == MF_IR_CLAMP || instr->kind == MF_IR_REFLECT) && instr->motion != MF_STILL) return 0;
    if (!fixed_slope(kernel, instr)) continue;
    int stride = mf_pack_stride(kernel, instr);
    if (!stride || !fills_pack(kernel, instr, stride)) return 0;
    widest = mf_larger(widest, (int64_t)mf_dtype_size(instr->dtype) * (stride & -stride));
  }
  return widest && !kernel->scatters ? (int)mf_larger(MF_CUDA_WORD_BYTES / widest, 1) : 0;
}

/* ---- At a launch ---- */

static int zeros_of(uint64_t value) { return value ? __builtin_ctzll(value) : ALL_ZEROS; }

/* The low bits of an index or address that are sure to be zero at the first position of a pack. */
static int count_zeros(const mf_kernel *kernel, const mf_instr *instr, const uint8_t *zeros, int width,
                       const uint64_t *words) {
  switch (instr->kind) {
  case MF_IR_AXIS: return instr->immediate == mf_vector_axis(kernel) ? zeros_of((uint64_t)width) : 0;
  case MF_IR_FIXED: return zeros_of((uint64_t)instr->immediate);
  case MF_IR_SIZE:
  case MF_IR_BUFFER: return zeros_of(words[instr->immediate]);
  case MF_IR_MULADD:
    return (int)mf_smaller(zeros[instr->a] + zeros[instr->b],
                           instr->c == MF_NO_VALUE ? ALL_ZEROS : zeros[instr->c]);
  case MF_IR_WRAP:
  case MF_IR_WRAP_ONCE: return (int)mf_smaller(zeros[instr->a], zeros[instr->b]);
  default: return 0;
  }
}

static bool may_break_a_pack(const mf_kernel *kernel, const mf_instr *instr, const uint8_t *zeros,
                             int width) {
  bool is_piecewise = mf_divides(instr) || instr->kind == MF_IR_WRAP_ONCE || instr->kind == MF_IR_INSIDE;
  if (!is_piecewise || width == 1 || kernel->instrs[instr->a].motion != MF_LINEAR) return false;
  const mf_instr *slope = &kernel->instrs[kernel->instrs[instr->a].slope];
  return slope->kind != MF_IR_FIXED || slope->immediate != 1 ||
         mf_smaller(zeros[instr->a], zeros[instr->b]) < zeros_of((uint64_t)width);
}

static bool is_misaligned(const mf_kernel *kernel, const mf_instr *instr, const uint8_t *zeros, int width) {
  uint64_t size = mf_dtype_size(instr->dtype), elements = (uint64_t)mf_pack_stride(kernel, instr) * width;
  int wanted = zeros_of(size * elements | MF_CUDA_WORD_BYTES);
  return elements && mf_smaller(zeros[instr->a], zeros[instr->b] + zeros_of(size)) < wanted;
}

bool mf_packs_align(const mf_kernel *kernel, int width, const uint64_t *words) {
  uint8_t zeros[MF_MAX_INSTRS];
  for (int id = 0; id < kernel->instr_count; id++) {
    const mf_instr *instr = &kernel->instrs[id];
    zeros[id] = (uint8_t)count_zeros(kernel, instr, zeros, width, words);
    if (mf_is_access(instr) ? is_misaligned(kernel, instr, zeros, width)
                            : may_break_a_pack(kernel, instr, zeros, width))
      return false;
  }
  return true;
}
