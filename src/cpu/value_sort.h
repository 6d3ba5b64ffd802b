/* Sorting rows of 4- or 8-byte values with no positions, which halves what a radix sort moves, or better. */
#ifndef MF_CPU_VALUE_SORT_H
#define MF_CPU_VALUE_SORT_H

#include "core/order.h"

typedef struct mf_value_sort {
  mf_context *context;
  mf_ranking ranking;
  const void *input;
  void *output, *workspace;
} mf_value_sort;

enum { MF_SORT_PIECES = 16, MF_SORT_SHARES = 64, MF_SORT_BUCKET_BITS = 11 };

/* With so few rows, threads share each one, and otherwise each takes whole rows. */
static inline bool mf_sort_shares_rows(const mf_ranking *ranking) {
  return ranking->length >= 1 << 16 && ranking->rows < MF_SORT_PIECES;
}

/* Rows are dealt into shares, each of which has a spare row in the workspace. */
static inline int64_t mf_sort_share_count(const mf_ranking *ranking) {
  int64_t worthwhile = ranking->rows * ranking->length / (1 << 14) + 1;
  int64_t most = mf_sort_shares_rows(ranking)     ? 1
                 : ranking->rows < MF_SORT_SHARES ? ranking->rows
                                                  : MF_SORT_SHARES;
  return worthwhile < most ? worthwhile : most;
}

/* Before the spare rows, it has the places of each piece of a shared row in each bucket. */
static inline size_t mf_sort_places_bytes(const mf_ranking *ranking) {
  return mf_sort_shares_rows(ranking) ? sizeof(int64_t) * MF_SORT_PIECES << MF_SORT_BUCKET_BITS : 0;
}

static inline size_t mf_value_sort_bytes(const mf_ranking *ranking) {
  return mf_sort_places_bytes(ranking) +
         (size_t)(mf_sort_share_count(ranking) * ranking->length * ranking->element_bytes);
}

bool mf_sort_values_32(const mf_value_sort *sort, mf_error *error);
bool mf_sort_values_64(const mf_value_sort *sort, mf_error *error);

#endif
