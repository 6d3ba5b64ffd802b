/* What the files of the stand-in driver share. The simulated card is an H100. */
#ifndef CUDASIM_DRIVER_H
#define CUDASIM_DRIVER_H

#include "sim.h"

#include <stdint.h>

enum {
  SIM_MAX_DEVICES = 8,
  SIM_ARCHITECTURE = 90,
  SIM_WARP = 32,
  SIM_MAX_THREADS = 1024,
  SIM_MAX_BLOCK_Z = 64,
  SIM_MAX_GRID_X = INT32_MAX,
  SIM_MAX_GRID_YZ = 65535,
  SIM_DEFAULT_SHARED_BYTES = 48 << 10,
  SIM_MAX_SHARED_BYTES = 227 << 10
};

/* A GPU and its primary context. */
struct CUctx_st {
  int references;
  CUresult sticky;
  size_t used_bytes;
  CUstream legacy, streams; /* the list includes the legacy stream */
};

/* Starts a function of the driver: SIM_CALL, and a return if the call may not go on. */
#define DRIVER_CALL(needs) \
  SIM_CALL(call, needs);   \
  if (call.injected || call.refusal) return sim_turn_away(&call)
CUresult sim_turn_away(const sim_call *call);

/* Reports a violation in a DRIVER_CALL, and yields CUDA_ERROR_`status`. */
#define REFUSE(status, ...) (sim_report(call.function, __VA_ARGS__), CUDA_ERROR_##status)

typedef struct sim_job {
  sim_work *work;
  void *arguments;
  size_t bytes;
} sim_job;

/* ---- settings.c ---- */

typedef struct sim_settings {
  int devices;
  size_t memory_bytes;
  bool strict_exit, is_stalled, allows_races;
} sim_settings;

const sim_settings *sim_get_settings(void);
/* Whether the function has this name, but for a _v2; * stands for any. */
bool sim_is_named(const char *pattern, const char *function);
/* Each counts one more call or launch, and gives the status that is planned for it, or 0. */
int sim_next_call_fault(const char *function);
CUresult sim_next_launch_fault(void);

/* ---- report.c ---- */

/* Makes this process, and none that is forked from it, answer at exit for leaks and fatal violations. */
void sim_watch_exit(void);
/* After an injected fault has kept the program from releasing something. */
void sim_excuse_leaks(void);
/* Reports what the context still holds, unless its GPU is lost, and forgets it. */
void sim_report_leaks(CUcontext context, const char *function);

/* ---- context.c ---- */

/* NULL if there is no such GPU. */
CUcontext sim_context_of(CUdevice device);

/* ---- stream.c ---- */

/* The place in a stream after its first `count` pieces of work. */
typedef struct sim_mark {
  CUstream stream;
  uint64_t count;
} sim_mark;

/* Why sim_enqueue last failed. */
extern CUresult sim_queue_refusal;

static inline bool sim_is_legacy(CUstream stream) { return !stream || stream == CU_STREAM_LEGACY; }

/* These take a stream that has passed sim_check_stream. */
bool sim_is_blocking(CUstream stream);
sim_mark sim_mark_end(CUcontext context, CUstream stream);
/* As sim_mark_end, but it adds none of the legacy stream's waits. */
sim_mark sim_mark_last(CUcontext context, CUstream stream);
void sim_enqueue_wait(CUcontext context, CUstream stream, sim_mark awaited);

bool sim_has_passed(sim_mark mark);
/* The host waits: it runs the work before the mark, and only the other work that this waits for. */
void sim_wait_for(sim_mark mark);
/* CUDA_ERROR_NOT_READY if work before the mark is queued. It then runs, so that polling ends, unless
 * the GPU is stalled. */
CUresult sim_poll(sim_mark mark);

typedef struct sim_history sim_history;
sim_history *sim_history_of(CUstream stream);

/* ---- capture.c. Each status other than success has been reported. ---- */

bool sim_is_capturing(CUstream stream);
void sim_invalidate_capture(CUstream stream);
/* For every call, as it enters. */
CUresult sim_admit_during_captures(sim_call call);
/* Checks the stream of a call that cannot be captured. */
CUresult sim_forbid_capture(sim_call call, CUstream stream);
/* For work on a stream that is not being captured. */
CUresult sim_check_escape(CUcontext context, const char *function, CUstream stream);
/* sim_enqueue and sim_note_use, for a stream that is. */
CUresult sim_capture_work(const char *function, CUstream stream, sim_job job);
void sim_capture_use(const char *function, CUstream stream, const char *what, CUdeviceptr address,
                     size_t bytes, bool writes);

/* ---- launch.c ---- */

/* Checks a launch. The job's arguments are valid until the next. */
CUresult sim_stage_launch(sim_call call, const CUDA_KERNEL_NODE_PARAMS *kernel, sim_job *job);

/* ---- race.c ---- */

sim_history *sim_new_history(void);
/* Says that the host knows the mark to have passed. */
void sim_observe(sim_mark mark);
bool sim_is_observed(sim_mark mark);
/* Says that the last work before `wait` is a wait for `awaited`. */
void sim_note_wait(sim_mark wait, sim_mark awaited);

/* ---- memory.c ---- */

/* Frees all that the context has allocated. */
void sim_free_all(CUcontext context);

/* ---- status.c ---- */

bool sim_is_sticky(CUresult status);

#endif
