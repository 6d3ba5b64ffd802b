/* One piece of explicit work: a copy, a plan's run or a launch, on a stream or in the context's own order.
 *
 *   mf_work work;
 *   bool done = mf_check_buffer(&call, x, "x", MF_F32, count) && mf_work_begin(&work, &call, stream) &&
 *               mf_work_end(&work, mf_work_use(&work, x, MF_READ_ONLY) && backend->...(mf_buffer_data(x)));
 *
 * Between the two, every call of the back end goes to that stream, and mf_block_acquire gives scratch memory
 * that no other stream shares. Evaluate tensors, and acquire blocks that outlive the work,
 * before it begins. */
#ifndef MF_EXPLICIT_WORK_H
#define MF_EXPLICIT_WORK_H

#include "core/queue.h"
#include "ops/call.h"

typedef enum mf_access { MF_READ_ONLY, MF_READ_WRITE } mf_access;

typedef struct mf_work {
  mf_call *call;
  bool follows_tensors, writes_tensors;
} mf_work;

enum { MF_ANY_LENGTH = -1 };

/* That the buffer is given, alive and of the call's context, and has this dtype (any for MF_DEFAULT_DTYPE)
 * and this many elements. */
bool mf_check_buffer(mf_call *call, const mf_buffer *buffer, const char *operand, mf_dtype dtype,
                     int64_t length);
/* That the stream, unless NULL, is alive and of the call's context. mf_work_begin checks this too. */
bool mf_check_stream(mf_call *call, const mf_stream *stream);

/* If it succeeds, mf_work_end must follow. Work does not nest. */
bool mf_work_begin(mf_work *work, mf_call *call, mf_stream *stream);
/* Each comes before the work that touches the memory is queued. It orders that work after conflicting uses on
 * other streams, and keeps the memory until it has run. */
bool mf_work_use(mf_work *work, mf_buffer *buffer, mf_access access);
/* For the block of an evaluated tensor, which may be NULL. */
bool mf_work_use_block(mf_work *work, mf_block *block, mf_access access);
/* False if `succeeded` is, or if ending fails. */
bool mf_work_end(mf_work *work, bool succeeded);

#endif
