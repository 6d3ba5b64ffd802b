/* The arguments of one launch: checked against the signature, then turned into words and addresses. */
#ifndef MF_CUSTOM_OPERANDS_H
#define MF_CUSTOM_OPERANDS_H

#include "custom/signature.h"
#include "graph/spares.h"
#include "ops/call.h"

typedef struct mf_operands {
  const mf_signature *signature;
  const mf_argument *arguments;
  mf_node *nodes[MF_MAX_PARAMS]; /* for each pointer that is not a buffer, what the kernel will see */
  uint64_t words[MF_MAX_CUSTOM_WORDS];
  mf_spares spares; /* for writing back the results of indexing */
} mf_operands;

/* Checks every argument, and fills the words of the scalars that are not traced. It runs nothing. */
bool mf_check_operands(mf_call *call, mf_operands *operands);
/* Converts one scalar, which its parameter's type must hold. */
bool mf_store_scalar(mf_call *call, const mf_param *param, mf_element element, uint64_t *words);
/* Where the tensor that argument `i` writes is first written. All its mentions share one memory. */
int mf_first_writer(const mf_operands *operands, int i);
/* Fills `nodes` with the tensors' present values. */
bool mf_find_operand_nodes(mf_call *call, mf_operands *operands);
/* Evaluates the tensors, gives each written one memory that nothing else can see, and fills the words of the
 * pointers. No value changes. */
bool mf_resolve_operands(mf_call *call, mf_operands *operands);
/* Once the kernel is queued, shows what it writes in the handles. */
bool mf_commit_operands(mf_call *call, mf_operands *operands);

#endif
