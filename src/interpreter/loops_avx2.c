#ifdef __x86_64__
#define MF_LOOPS_NAME mf_avx2_loops
#define MF_LOOPS_HAVE_AVX2
#define MF_LOOP static __attribute__((target("avx2,fma")))
#include "interpreter/loop_table.h"
#endif
