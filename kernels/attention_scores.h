// What the steps of attention work on between its products: one tile of scores, and the rows that go with it.
// The host includes this too. Follows base.h.
#ifndef MF_KERNELS_ATTENTION_SCORES_H
#define MF_KERNELS_ATTENTION_SCORES_H

// Part of a batch of matrices, with strides in elements. `data` is null for one that is not there.
typedef struct mf_strip {
  void *data;
  mf_i64 matrix, row;
} mf_strip;

// The columns of the statistics: each query's largest score so far, and the sum of exp(score - largest).
// They stay apart, since one log-sum-exp would lose the sum beside a large mask.
enum { MF_LARGEST, MF_TOTAL };

// On a GPU, the scores that a thread keeps in its registers.
enum { MF_KEYS_FOR_A_THREAD = 16 };

typedef struct mf_scores {
  mf_i64 matrices, queries, keys;
  mf_i64 visible;     // the keys that causality leaves to the first query; each later one has one more
  mf_i64 value_width; // of the output
  mf_i64 mask_column; // the stride between keys
  mf_boolean mask_is_bool, is_first; // whether no keys came before these
  mf_strip weights;                  // scaled scores, which a step turns into weights
  mf_strip slopes; // the gradient by the weights, which a step turns into that by the scores
  mf_strip mask, statistics, output;
  mf_strip overlap; // for each query, the output's dot product with its cotangent
  mf_strip mask_gradient;
} mf_scores;

#define MF_ROW_OF(type, strip, which, query) \
  ((type *)(strip).data + (which) * (strip).matrix + (query) * (strip).row)

#endif
