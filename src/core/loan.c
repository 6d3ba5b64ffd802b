#include "core/loan.h"

#include "core/context.h"
#include "core/error.h"

struct mf_loan {
  _Atomic int64_t holders; /* the borrowers, and the context until it closes */
  mf_loan *next;
  mf_block *block; /* a reference, likewise */

  /* What the last borrower needs, after that */
  const mf_backend *backend;
  int device;
  void *data;
  size_t capacity;
  mf_owner owner;
};

mf_loan *mf_lend(mf_context *context, mf_block *block, mf_error *error) {
  mf_loan *loan = block->loan ? block->loan : calloc(1, sizeof *loan);
  if (!loan) {
    mf_fail_host_memory(error, sizeof *loan);
    return NULL;
  }
  if (!block->loan) {
    loan->holders = 1;
    loan->block = block;
    loan->next = context->pool.loans;
    block->references++;
    context->pool.loans = block->loan = loan;
  }
  loan->holders++;
  return loan;
}

void mf_loan_return(mf_loan *loan) {
  if (!loan || --loan->holders > 0) return;
  if (loan->owner.release)
    loan->owner.release(loan->owner.object);
  else if (loan->backend->streams)
    loan->backend->streams->free_after_close(loan->device, loan->data);
  else
    loan->backend->deallocate(NULL, loan->data, loan->capacity);
  free(loan);
}

void mf_loans_collect(mf_context *context) {
  for (mf_loan **link = &context->pool.loans; *link;) {
    mf_loan *loan = *link;
    if (loan->holders > 1) {
      link = &loan->next;
      continue;
    }
    *link = loan->next;
    loan->block->loan = NULL;
    mf_block_release(context, loan->block);
    free(loan);
  }
}

/* What a block has once its memory has gone to the borrowers. */
static void release_nothing(void *object) { (void)object; }

void mf_loans_close(mf_context *context) {
  mf_loans_collect(context);
  for (mf_loan *loan; (loan = context->pool.loans);) {
    mf_block *block = loan->block;
    context->pool.loans = loan->next;
    loan->backend = context->backend;
    loan->data = block->data;
    loan->capacity = block->capacity;
    loan->owner = block->owner;
    if (!block->owner.release && loan->backend->streams)
      loan->device = loan->backend->streams->keep_device(context);
    block->owner.release = release_nothing;
    block->loan = NULL;
    mf_block_release(context, block);
    mf_loan_return(loan);
  }
}
