/* Work for a context's threads, which an interrupt cuts short between pieces. */
#include "cpu/cpu.h"

typedef struct stoppable {
  mf_task *task;
  void *argument;
  const atomic_bool *stop;
  atomic_bool has_skipped;
} stoppable;

static void run_unless_stopped(void *argument, int64_t begin, int64_t end) {
  stoppable *work = argument;
  if (*work->stop || work->has_skipped)
    work->has_skipped = true;
  else
    work->task(work->argument, begin, end);
}

bool mf_cpu_share(mf_context *context, mf_task *task, void *argument, int64_t count, int64_t grain,
                  mf_error *error) {
  mf_workers **workers = &((mf_cpu *)context->state)->workers;
  if (!context->stop) return mf_workers_run(workers, context->threads, task, argument, count, grain, error);
  stoppable work = {task, argument, context->stop, false};
  return mf_workers_run(workers, context->threads, run_unless_stopped, &work, count, grain, error) &&
         (!work.has_skipped || mf_fail_interrupted(context, error));
}
