/* The subscripts of einsum, such as "...ij,jk->...ik". */
#ifndef MF_OPS_SUBSCRIPTS_H
#define MF_OPS_SUBSCRIPTS_H

#include "ops/call.h"

/* Labels number the letters in ASCII order, and then the axes under the ellipsis, from the last. */
enum { MF_LETTERS = 52, MF_LABELS = MF_LETTERS + MF_MAX_RANK, MF_MAX_EINSUM_OPERANDS = 64 };

/* One label for each axis. */
typedef struct mf_labels {
  int count;
  uint8_t at[MF_MAX_RANK];
} mf_labels;

typedef struct mf_subscripts {
  mf_labels operands[MF_MAX_EINSUM_OPERANDS], result;
  int64_t sizes[MF_LABELS]; /* after broadcasting; 1 for a label that is not used */
} mf_subscripts;

/* Parses `spec`, and checks it against the number, ranks and sizes of the operands. */
bool mf_read_subscripts(mf_call *call, const char *spec, const mf_tensor *const *operands, int64_t count,
                        mf_subscripts *subscripts);

#endif
