/* The threads that share a CPU context's work. */
#ifndef MF_CPU_WORKERS_H
#define MF_CPU_WORKERS_H

#include "moonfuse.h"

typedef struct mf_workers mf_workers;
typedef void mf_task(void *argument, int64_t begin, int64_t end);

/* Runs `task` over 0..count-1 in pieces of `grain`, on the caller and up to threads - 1 workers, which adopt
 * its floating-point mode. Pieces start in no fixed order. `*workers` starts NULL, and is created, resized or
 * rebuilt after a fork. */
bool mf_workers_run(mf_workers **workers, int threads, mf_task *task, void *argument, int64_t count,
                    int64_t grain, mf_error *error);
void mf_workers_stop(mf_workers *workers);

#endif
