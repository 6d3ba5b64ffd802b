/* What the CPU's matrix products share. product.c cuts a product into parts, and gives each to OpenBLAS
 * (blas.c) or, where packing both operands would cost too much, to our own loops (product_loops.h). */
#ifndef MF_CPU_PRODUCT_H
#define MF_CPU_PRODUCT_H

#include "core/context.h"

/* The rows of a, or the columns of b: `count` vectors of length k. Strides are in elements. */
typedef struct mf_vectors {
  const char *data;
  int64_t count, between, along;
  bool are_rows; /* of what is stored, so that `along` is 1; otherwise `between` is */
} mf_vectors;

/* c = alpha a b + beta c, for one matrix on one thread. With a beta of 0, c is not read. */
typedef struct mf_part {
  mf_dtype dtype;
  mf_vectors a, b;
  int64_t k;
  char *c;
  int64_t c_stride;
  double alpha[2], beta[2];
} mf_part;

typedef void mf_multiplier(const mf_part *part);

static inline bool mf_part_reads_c(const mf_part *part) { return part->beta[0] != 0 || part->beta[1] != 0; }

/* ---- OpenBLAS. These need mf_cpu_prepare_products to have succeeded. ---- */

/* The instructions of the kernels that OpenBLAS chose.
 * It takes the oldest on a processor newer than itself. */
typedef enum mf_blas_level { MF_BLAS_BEFORE_AVX2, MF_BLAS_AVX2, MF_BLAS_AVX512 } mf_blas_level;

mf_blas_level mf_blas_kernels(void);
void mf_blas_multiply(const mf_part *part);

/* ---- Our own loops. None gives a result that depends on where in a part the result lies. ---- */

enum { MF_TILE_ROWS = 6, MF_MOST_FEW = 8 };

typedef struct mf_product_loops {
  /* Any layout. It reads a where it lies, and packs a few columns of b at a time. */
  mf_multiplier *by_tiles;
  /* These read the larger operand once, in the order of memory. The other has up to MF_MOST_FEW vectors. */
  mf_multiplier *by_rows_of_b;                    /* b is stored as rows of length n */
  mf_multiplier *by_dots_with_a, *by_dots_with_b; /* that operand is stored as vectors of length k */
} mf_product_loops;

#ifdef __x86_64__
/* They need AVX2 and FMA. */
extern const mf_product_loops mf_product_loops_f32, mf_product_loops_f64;
#endif

/* ---- Choosing ---- */

typedef enum mf_method_kind {
  MF_BY_LIBRARY,
  MF_BY_TILES,
  MF_BY_ROWS,
  MF_BY_DOTS,
  MF_BY_SCALARS
} mf_method_kind;

typedef struct mf_method {
  mf_method_kind kind;
  mf_multiplier *multiply;
} mf_method;

/* The fastest for a whole matrix of results, which its parts then keep to. It may rewrite a product with one
 * column as its transpose, and says so in `is_turned`. */
mf_method mf_choose_method(mf_part *whole, bool *is_turned);
/* For any part, when OpenBLAS has no memory. It needs none, and may be far slower. */
void mf_multiply_without_library(const mf_part *part);

#endif
