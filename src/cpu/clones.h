/* MF_FOR_EACH_PROCESSOR compiles a static function twice, and the loader chooses by whether there is AVX2. */
#ifndef MF_CPU_CLONES_H
#define MF_CPU_CLONES_H

#include <stdint.h> /* for __GLIBC__ */

/* clang exports the function that chooses, so those of one name in two files collide. And it runs before
 * ThreadSanitizer has started. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define MF_FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define MF_FOR_EACH_PROCESSOR
#endif

#endif
