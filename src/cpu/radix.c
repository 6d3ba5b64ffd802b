/* A list that is too long for the cache is split by its leading digit. One that fits is sorted by digits from
 * the last, or by merging where that is less work. No branch depends on a comparison of words. */
#include "cpu/radix.h"

#include <string.h>

#include "core/integers.h"

enum { CACHED_WORDS = 1 << 16, RUN = 8 };

static void turn(mf_words *list) {
  uint64_t *words = list->words;
  list->words = list->spare;
  list->spare = words;
}

/* Each word goes to the place that the number of smaller ones gives it. */
static inline void place_by_counting(const uint64_t *words, uint64_t *sorted, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    int64_t smaller = 0;
#pragma GCC unroll 8
    for (int64_t j = 0; j < count; j++) smaller += words[j] < words[i];
    sorted[smaller] = words[i];
  }
}

static void merge(const uint64_t *words, int64_t middle, int64_t count, uint64_t *merged) {
  int64_t left = 0, right = middle;
  if (2 * middle == count) { /* from both ends at once, and neither can leave its half */
    for (int64_t i = 0, left_end = middle - 1, right_end = count - 1; i < middle; i++) {
      uint64_t a = words[left], b = words[right], c = words[left_end], d = words[right_end];
      merged[i] = a < b ? a : b;
      merged[count - 1 - i] = c < d ? d : c;
      left += a < b, right += a >= b, left_end -= c >= d, right_end -= c < d;
    }
    return;
  }
  while (left < middle && right < count) {
    uint64_t a = words[left], b = words[right];
    *merged++ = a < b ? a : b;
    left += a < b, right += a >= b;
  }
  while (left < middle) *merged++ = words[left++];
  while (right < count) *merged++ = words[right++];
}

/* This and the next give the array that the sorted words are in. */
static uint64_t *sort_by_merging(mf_words list) {
  int64_t start = 0;
  for (; start + RUN <= list.count; start += RUN)
    place_by_counting(list.words + start, list.spare + start, RUN);
  place_by_counting(list.words + start, list.spare + start, list.count - start);
  for (int64_t run = RUN; run < list.count; run *= 2) {
    turn(&list);
    for (start = 0; start < list.count; start += 2 * run)
      merge(list.words + start, mf_smaller(run, list.count - start), mf_smaller(2 * run, list.count - start),
            list.spare + start);
  }
  return list.spare;
}

/* Moves the words, stably, to `spare` by a digit of `bits` bits, and notes where each bucket ends. */
static void distribute(const mf_words *list, int shift, int bits, int64_t *restrict ends) {
  const uint64_t *words = list->words, mask = (UINT64_C(1) << bits) - 1;
  uint64_t *restrict moved = list->spare;
  const int64_t count = list->count;
  memset(ends, 0, sizeof *ends << bits);
  for (int64_t i = 0; i < count; i++) ends[words[i] >> shift & mask]++;
  for (int64_t bucket = 0, start = 0; bucket < INT64_C(1) << bits; bucket++) {
    int64_t size = ends[bucket];
    ends[bucket] = start;
    start += size;
  }
  for (int64_t i = 0; i < count; i++) moved[ends[words[i] >> shift & mask]++] = words[i];
}

static uint64_t *sort_by_digits(mf_words list, int passes) {
  int64_t ends[MF_BUCKETS];
  for (; passes > 0; passes--) {
    int bits = (int)mf_divide_up(list.high - list.low, passes);
    distribute(&list, list.low, bits, ends);
    list.low += bits;
    turn(&list);
  }
  return list.words;
}

static void sort_into(mf_words list, uint64_t *target);

void mf_fill_buckets(mf_words list, mf_buckets *buckets) {
  int bits = (int)mf_smaller(list.high - list.low, MF_DIGIT_BITS);
  list.high -= bits;
  buckets->list = list;
  distribute(&list, list.high, bits, buckets->ends);
  for (int bucket = 1 << bits; bucket < MF_BUCKETS; bucket++) buckets->ends[bucket] = list.count;
}

static mf_words sort_bucket_into(const mf_buckets *buckets, int64_t bucket, uint64_t *target) {
  const mf_words *list = &buckets->list;
  int64_t start = bucket ? buckets->ends[bucket - 1] : 0;
  mf_words part = {list->spare + start, list->words + start, buckets->ends[bucket] - start, list->low,
                   list->high};
  sort_into(part, target + start);
  turn(&part);
  return part;
}

mf_words mf_sort_bucket(const mf_buckets *buckets, int64_t bucket) {
  return sort_bucket_into(buckets, bucket, buckets->list.words);
}

/* Not inlined, so that only long lists take its stack. It nests once for each digit at most. */
__attribute__((noinline)) static void sort_by_buckets(mf_words list, uint64_t *target) {
  mf_buckets buckets;
  mf_fill_buckets(list, &buckets);
  for (int bucket = 0; bucket < MF_BUCKETS; bucket++) sort_bucket_into(&buckets, bucket, target);
}

/* `target` is either of the list's arrays. */
static void sort_into(mf_words list, uint64_t *target) {
  const uint64_t *sorted = list.words;
  int bits = list.high - list.low, levels = mf_bit_width((uint64_t)list.count / RUN);
  if (list.count > CACHED_WORDS && bits > MF_DIGIT_BITS) {
    sort_by_buckets(list, target);
    return;
  }
  if (list.count > 1 && bits > 0) {
    /* A pass costs about as much as a level of merging, as long as it has fewer buckets than words. */
    int passes = (int)mf_divide_up(bits, mf_smaller(levels + 1, MF_DIGIT_BITS));
    sorted = passes < levels ? sort_by_digits(list, passes) : sort_by_merging(list);
  }
  if (sorted != target) memcpy(target, sorted, (size_t)list.count * sizeof *target);
}

void mf_sort_words(mf_words list) { sort_into(list, list.words); }
