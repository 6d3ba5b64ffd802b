/* Buffers and streams, as the files of this folder see them. Each holds a reference to its context. */
#ifndef MF_EXPLICIT_OBJECTS_H
#define MF_EXPLICIT_OBJECTS_H

#include "explicit/work.h"

struct mf_buffer {
  mf_context *context;
  mf_block *block;    /* NULL once the caller has released it */
  int64_t references; /* the caller's, and one for each recorded launch, which keeps no memory */
  mf_dtype dtype;
  int64_t length;
  bool is_pinned;
  mf_mark written;
  MF_LIST(mf_mark) reads; /* since that write: the latest on each stream */
};

struct mf_stream {
  mf_context *context;
  mf_queue *queue; /* NULL where work is done when its call returns */
};

/* Begins a call on the object's context, which is NULL for a missing object. `param` names it. */
static inline bool mf_call_for(mf_call *call, const char *op, mf_context *context, const char *param,
                               mf_error *error) {
  bool is_open = mf_call_in(call, op, context, error);
  if (context) return is_open;
  mf_check_present(call, NULL, param);
  return false;
}

/* MF_DEVICE_MISMATCH or MF_USE_AFTER_FREE unless `context`, that of the operand, is the call's. */
bool mf_check_same_context(mf_call *call, const mf_context *context, const char *operand);
/* MF_UNSUPPORTED inside a compiled function, where work would happen once and never be replayed. */
bool mf_check_may_queue(mf_call *call);
bool mf_check_length(mf_call *call, const char *operand, int64_t expected, int64_t actual);
/* MF_ALLOCATION_OVERFLOW unless the product of the positive sizes, in elements of `dtype`,
 * could be memory. */
bool mf_count_elements(mf_call *call, const int64_t *sizes, int count, mf_dtype dtype, int64_t *elements);

/* Gives up one reference. NULL is ignored. */
void mf_buffer_drop(mf_buffer *buffer);

/* Waits until the host may touch the buffer's memory in this way. */
bool mf_buffer_settle(mf_buffer *buffer, mf_access access, mf_error *error);

#endif
