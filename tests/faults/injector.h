/* Makes a loaded library's calls to the system fail, and counts what it holds. sweep.lua drives it. */
#ifndef FAULTS_INJECTOR_H
#define FAULTS_INJECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- For injector.lua, which repeats these declarations ---- */

typedef enum fault_kind {
  FAULT_MEMORY,       /* malloc and its kin, and mmap */
  FAULT_THREAD,       /* pthread_create */
  FAULT_FILE,         /* opening, reading, writing, closing, renaming, loading, and starting a program */
  FAULT_INTERRUPTION, /* a read or a write gives EINTR, and if it persists then moves half of its bytes */
  FAULT_GPU,          /* any call of the simulator's libraries gives an internal error */
  FAULT_GPU_MEMORY,   /* one that may allocate says that memory ran out */
  FAULT_GPU_LOSS      /* a call of the driver gives a sticky status */
} fault_kind;

typedef struct fault_plan {
  fault_kind kind;
  long countdown;     /* the call of that kind that brings it to 0 fails */
  bool persists;      /* and so do all that follow, until this is cleared */
  bool is_armed;      /* otherwise calls are neither counted nor failed */
  char prefix[16];    /* only calls whose names start with this count */
  const char *struck; /* the function that failed first */
  char label[256];    /* what a crash is reported under */
} fault_plan;

#pragma GCC visibility push(default)
extern fault_plan faults_plan;

/* Takes over the calls of each loaded library whose file name has `name`; false if there is none. Unless they
 * `may_fail`, its allocations are only counted. */
bool faults_watch(const char *name, bool may_fail);
/* How many blocks, mappings, threads and loaded kernels the watched libraries hold, and how many files the
 * process has open. */
long faults_held(void);
/* Prints the stack of the call that failed first. */
void faults_print_stack(void);
/* Has a crash print the label and both stacks, unless a sanitizer is there to report it. */
void faults_report_crashes(void);
/* For sim_set_fault_source. */
int faults_gpu_status(const char *function);
#pragma GCC visibility pop

/* ---- Within the injector ---- */

/* Counts a call, and says whether it is to fail; then errno is `number`. */
bool faults_strike(fault_kind kind, const char *function, int number);

/* A mapping may be given back in parts, so it has no place in the ledger. */
extern _Atomic long faults_mapped_bytes;

/* The ledger has blocks, handles and threads, by their addresses. */
void faults_hold(uintptr_t key, size_t bytes);
/* Gives the bytes that it was held with, or 0 if it was not. */
size_t faults_let_go(uintptr_t key);

typedef struct replacement {
  const char *name;
  void *function;
} replacement;

/* Each ends with a NULL name. */
extern const replacement faults_memory_calls[], faults_counted_calls[], faults_system_calls[];

#endif
