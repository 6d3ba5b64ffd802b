/* How the functions of our own products are compiled. */
#ifndef MF_CPU_PRODUCT_TARGET_H
#define MF_CPU_PRODUCT_TARGET_H

#include <immintrin.h>

#include "core/integers.h"

#define FUNCTION __attribute__((target("avx2,fma"))) static
/* Its counts are constants once it is inlined, so its arrays become registers. */
#define INLINE __attribute__((always_inline)) FUNCTION inline
#define UNROLLED _Pragma("GCC unroll 8")

#endif
