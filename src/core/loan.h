/* Blocks that another library is using. It may give one back on any thread, and at any time.
 *
 * Giving back only lowers a count, and the context collects such blocks on its own thread. A block that is
 * still out when the context closes leaves the pool, and then the last borrower frees it. */
#ifndef MF_CORE_LOAN_H
#define MF_CORE_LOAN_H

#include "core/pool.h"

typedef struct mf_loan mf_loan;

/* Keeps the block's memory until mf_loan_return. */
mf_loan *mf_lend(mf_context *context, mf_block *block, mf_error *error);
void mf_loan_return(mf_loan *loan);

/* Lets go of the blocks that have come back. */
void mf_loans_collect(mf_context *context);
/* The same, and leaves the others' memory to their borrowers. The device is idle. */
void mf_loans_close(mf_context *context);

#endif
