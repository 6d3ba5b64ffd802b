/* Sorting 64-bit words, with a second array of the same length to work in. */
#ifndef MF_CPU_RADIX_H
#define MF_CPU_RADIX_H

#include <stdint.h>

enum { MF_DIGIT_BITS = 11, MF_BUCKETS = 1 << MF_DIGIT_BITS };

/* Words that differ only below bit `high`. No two are equal, and those that differ only below bit `low` are
 * in order already. */
typedef struct mf_words {
  uint64_t *words, *spare;
  int64_t count;
  int low, high;
} mf_words;

static inline int mf_bit_width(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }

void mf_sort_words(mf_words list);

/* The same in two steps, so that threads can share the second. */
typedef struct mf_buckets {
  mf_words list; /* with `high` lowered by the digit that chose the bucket, and the words now in `spare` */
  int64_t ends[MF_BUCKETS];
} mf_buckets;

void mf_fill_buckets(mf_words list, mf_buckets *buckets);
/* Gives the part of the list that is now in its final order. */
mf_words mf_sort_bucket(const mf_buckets *buckets, int64_t bucket);

#endif
