/* The core of the CUDA simulator. The stand-in libcuda.so.1 exports it to the other stand-in libraries.
 *
 * The environment is read once, at the first call into any of them:
 *
 *   CUDASIM_DEVICES          how many GPUs there are; 1 by default, 8 at most
 *   CUDASIM_MEMORY           the bytes of each; 4 GiB by default
 *   CUDASIM_FAIL             FUNCTION:N:STATUS, or several with commas between. The Nth call of the function,
 *                            counting from 1, does nothing and returns that number. FUNCTION needs no _v2,
 *                            and * stands for any. A sticky status from the driver also loses the GPU.
 *   CUDASIM_FAULT_AT_LAUNCH  N or N:STATUS. The Nth kernel loses its GPU when it runs; with 700 by default.
 *   CUDASIM_STALLED          if 1, asking whether work has finished does not make it run
 *   CUDASIM_ALLOW_RACES      if 1, streams may share memory with nothing to order them
 *   CUDASIM_STRICT_EXIT      if 1, whatever is left at exit is a leak, even in a context that is retained
 *   CUDASIM_NVRTC            the real libnvrtc.so.13, if not the one that configure found
 *   CUDASIM_CXX              the g++ that builds kernels for the host
 *
 * A violation prints one line that starts with "cudasim:". One that no status can report, such as a leak,
 * makes the process exit with SIM_EXIT_STATUS. */
#ifndef CUDASIM_SIM_H
#define CUDASIM_SIM_H

#include <stdbool.h>
#include <stddef.h>

/* The build hides every symbol but these, and those of the vendor's headers that are included like this. */
#pragma GCC visibility push(default)
#include <cuda.h>

#define SIM_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

enum { SIM_EXIT_STATUS = 70, SIM_POISON = 0xff /* NaN in every floating type */ };

/* ---- Calls ---- */

typedef enum sim_needs {
  SIM_NEEDS_NOTHING,
  SIM_NEEDS_INIT,   /* cuInit, in this process */
  SIM_NEEDS_CONTEXT /* and a current context, whose GPU is not lost */
} sim_needs;

typedef struct sim_call {
  const char *function;
  int injected;      /* if not 0, the status to return at once, in the caller's own enumeration */
  CUresult refusal;  /* otherwise, if not 0, why the needs are not met: the sticky status for a lost GPU */
  CUcontext context; /* the current one, or NULL; a context is never freed, and each GPU has one */
} sim_call;

/* Declares `call`, and holds the simulator's one lock until the end of the scope. Every exported function
 * starts with this or with sim_enter; all that follows needs the lock. */
#define SIM_CALL(call, needs) \
  __attribute__((cleanup(sim_leave), unused)) const sim_call call = sim_enter(__func__, needs)
sim_call sim_enter(const char *function, sim_needs needs);
void sim_leave(const sim_call *call);

/* For tests: how often the function, which needs no _v2, has been called. It takes the lock by itself. */
long sim_calls_of(const char *function);

/* For tests/faults: `source` is asked for the status of every call, and 0 lets it go on. Leaks are then the
 * test's to judge, by the number of objects and retained contexts that have never been released. */
void sim_set_fault_source(int (*source)(const char *function));
long sim_unreleased(void);
/* How many have been reported. */
long sim_violations(void);

/* ---- Violations and leaks ---- */

/* Prints "cudasim: FUNCTION: ..." for a violation that the caller goes on to report with a status. */
void sim_report(const char *function, const char *format, ...) SIM_PRINTF(2);
/* The same for one that hardware would let pass: the process fails when it exits. */
void sim_report_fatal(const char *function, const char *format, ...) SIM_PRINTF(2);
/* The same for deferred work: the GPU is lost, with this sticky status. */
void sim_report_sticky(CUcontext context, CUresult status, const char *function, const char *format, ...)
    SIM_PRINTF(4);

/* Ends the process, when the simulator itself cannot go on. */
_Noreturn void sim_die(const char *format, ...) SIM_PRINTF(1);
/* Zeroed host memory, or the end of the process. */
void *sim_new(size_t bytes);

/* Counts an object as created (1) or destroyed (-1). `kind` is a literal, such as "cuFFT plan". `context` is
 * NULL for an object that belongs to none. */
void sim_count(CUcontext context, const char *kind, int change);

/* ---- Device memory. Its addresses fault on the host. ---- */

/* Poisoned memory that counts against the GPU's limit, and as a leak; or 0 if there is no room. */
CUdeviceptr sim_allocate(CUcontext context, size_t bytes);
/* Takes effect at once, so work that is still queued and uses the memory will fault. */
void sim_free(CUdeviceptr address);

/* For a call: whether the range lies within one allocation that the context may use and that has not been
 * freed. If not, it is reported, with `what` as its name. */
bool sim_check_range(CUcontext context, const char *function, const char *what, CUdeviceptr address,
                     size_t bytes);
/* For deferred work: the bytes of such a range. If not, NULL: it is reported and the GPU is lost. */
void *sim_reach(CUcontext context, const char *function, const char *what, CUdeviceptr address, size_t bytes);

/* ---- Streams ---- */

/* Whether the stream is live and the context's; NULL is its legacy stream. If not, it is reported. */
bool sim_check_stream(CUcontext context, const char *function, CUstream stream);

/* Runs with the lock held and the default floating-point mode, on whichever thread waits for it. */
typedef void sim_work(CUcontext context, void *arguments);
/* Queues work, with a copy of its arguments, until something waits for it. A lost GPU drops it without
 * running it, so the arguments should own nothing. A stream that is being captured keeps it for its graph. It
 * fails, with a report, as sim_check_stream does, or for breaking a rule of capture. */
bool sim_enqueue(CUcontext context, const char *function, CUstream stream, sim_work *work,
                 const void *arguments, size_t bytes);
/* Says that the work just queued on the stream touches this memory. A race with another stream is fatal. */
void sim_note_use(CUcontext context, const char *function, CUstream stream, const char *what,
                  CUdeviceptr address, size_t bytes, bool writes);
/* Says that the kernel just queued on the stream runs in clusters of this many blocks. */
void sim_note_cluster(CUstream stream, unsigned blocks);
/* Runs all that the context has queued, as cuCtxSynchronize does. Returns its sticky status, if any. */
CUresult sim_synchronize(CUcontext context);

#pragma GCC visibility pop

#endif
