/* The kernel IR: a loop nest around straight-line code, with no size, offset or scalar in it.
 *
 * The loops run over `kept_axes` and then `reduced_axes`. One of them is the vector axis, along which
 * neighbouring lanes or threads move. Arguments are 64-bit words, of which the first are the axes' extents.
 * A kernel's bytes are its identity. */
#ifndef MF_CODEGEN_KERNEL_H
#define MF_CODEGEN_KERNEL_H

#include "core/primitive.h"

#define MF_KERNEL_ENTRY "mf_kernel"

enum { MF_MAX_AXES = 2 * MF_MAX_RANK, MF_MAX_INSTRS = 2048, MF_MAX_WORDS = 1024, MF_NO_VALUE = -1 };

/* The words that a back end adds after a kernel's own. A long reduction is cut into chunks, whose partial
 * results a finishing run combines. */
enum { MF_WORD_PARTIALS, MF_WORD_CHUNKS, MF_WORD_FINISHING, MF_LAUNCH_WORDS };

typedef enum mf_instr_kind {
  /* Indices. Each is affine between breakpoints along the vector axis, unless it derives from data. */
  MF_IR_AXIS,      /* the position on axis `immediate` */
  MF_IR_SIZE,      /* word `immediate` */
  MF_IR_FIXED,     /* `immediate` itself; of any dtype */
  MF_IR_MULADD,    /* a * b + c, where b is a size */
  MF_IR_QUOTIENT,  /* floor(a / b) */
  MF_IR_WRAP,      /* a modulo b */
  MF_IR_WRAP_ONCE, /* the same, for -b <= a < 2b */
  MF_IR_CLAMP,     /* a held within 0..b-1 */
  MF_IR_REFLECT,   /* a mirrored into 0..b-1, without repeating the ends */
  MF_IR_INSIDE,    /* bool: 0 <= a < b, and c if there is one */
  MF_IR_POSITION,  /* the integer a, held within 0..b-1, as an index */
  /* Values */
  MF_IR_BUFFER,  /* the address in word `immediate`; `op` is 1 if it is written */
  MF_IR_SCALAR,  /* word `immediate`, in the working dtype */
  MF_IR_LOAD,    /* a[b + immediate], or 0 where the guard c is false */
  MF_IR_CAST,    /* a, which may be an index */
  MF_IR_COMPUTE, /* the primitive `op` of a, b and c */
  MF_IR_REDUCE,  /* a combined by the primitive `op` over the reduced axes; `immediate` numbers it */
  MF_IR_STORE    /* a[b + immediate] = c, or combined with it by the primitive `op` */
} mf_instr_kind;

/* How a value changes along the vector axis. */
typedef enum mf_motion {
  MF_STILL,   /* not at all */
  MF_STEPPED, /* only at breakpoints */
  MF_LINEAR,  /* an index that advances by `slope` between breakpoints */
  MF_VARYING
} mf_motion;

enum {
  MF_IS_INDEX = 1,   /* has the kernel's index type, not `dtype` */
  MF_IN_LOOP = 2,    /* depends on a reduced axis */
  MF_HAS_BREAKS = 4, /* depends on an index with breakpoints along the vector axis */
  /* Advice for the C renderer, which changes no result. */
  MF_IS_STAGED = 8, /* an access, contiguous along the one reduced axis, that goes by a transposed tile */
  MF_IS_KEPT = 16,  /* a value that is computed once, and then read from the stack */
  MF_IS_LARGE = 32  /* a store of results that may be worth streaming past the cache */
};

typedef struct mf_instr {
  uint8_t kind, op, dtype; /* never complex: such a value is two real ones */
  uint8_t motion, flags;
  uint8_t pass;    /* the first sweep in which its operands are known; a reduction's result comes after it */
  int16_t a, b, c; /* earlier instructions */
  int16_t slope;   /* of a linear index: a size or a fixed value */
  int16_t immediate;
} mf_instr;

typedef enum mf_kernel_form {
  MF_FORM_MAP,  /* no reduction; the vector axis is the last kept one */
  MF_FORM_ROWS, /* the vector axis is the last reduced one */
  /* The vector axis is the last kept one. Only on the CPU may there be several passes, over a few positions;
   * or no reduction, when the reduced axis is just the second side of a tile. */
  MF_FORM_COLUMNS
} mf_kernel_form;

typedef struct mf_kernel {
  uint8_t form, kept_axes, reduced_axes;
  uint8_t passes;    /* sweeps over the reduced axes; a later one may use the results of those before */
  bool narrow_index; /* every index fits 32 bits */
  bool scatters;     /* stores may collide */
  uint8_t reductions;
  uint8_t tile_bytes; /* that the CPU stages or keeps for each position of a tile */
  int16_t word_count, instr_count;
  int32_t cost; /* rough operations for each position */
  mf_instr instrs[];
} mf_kernel;

static inline size_t mf_kernel_bytes(const mf_kernel *kernel) {
  return sizeof *kernel + (size_t)kernel->instr_count * sizeof(mf_instr);
}

static inline int mf_vector_axis(const mf_kernel *kernel) {
  return kernel->kept_axes - 1 + (kernel->form == MF_FORM_ROWS ? kernel->reduced_axes : 0);
}

/* The product of `count` extents from axis `first`. */
static inline int64_t mf_extent_product(const uint64_t *words, int first, int count) {
  int64_t product = 1;
  for (int axis = first; axis < first + count; axis++) product *= (int64_t)words[axis];
  return product;
}

/* Checks that the IR is well formed; MF_INTERNAL if not. */
bool mf_kernel_verify(const mf_kernel *kernel, mf_error *error);

#endif
