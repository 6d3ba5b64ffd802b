/* Routines: operations that no fused kernel or single library call expresses, and that each back end
 * therefore writes by hand. A routine reads some arrays and fills one. */
#ifndef MF_CORE_ROUTINE_H
#define MF_CORE_ROUTINE_H

#include "moonfuse.h"

enum { MF_MAX_INPUTS = 8, MF_MAX_SETTINGS = 16 };

/* X(constant, name) */
#define MF_ROUTINES(X) \
  X(SCAN, scan) X(SORT, sort) X(CONVOLUTION, convolution) X(POOLING, pooling) X(ATTENTION, attention)

#define MF_DECLARE_ROUTINE(constant, name) MF_ROUTINE_##constant,
typedef enum mf_routine_kind { MF_ROUTINES(MF_DECLARE_ROUTINE) MF_ROUTINE_COUNT } mf_routine_kind;

static inline const char *mf_routine_name(mf_routine_kind kind) {
#define MF_NAME_ROUTINE(constant, name) #name,
  static const char *const names[] = {MF_ROUTINES(MF_NAME_ROUTINE)};
  return names[kind];
}

/* How an input may lie in memory. A view that lies so is read in place, and any other is copied first. */
typedef enum mf_layout {
  MF_DENSE,  /* row-major, with no gaps */
  MF_ROWS,   /* the last two axes suit mf_gemm, untransposed; the other strides are 0 or more */
  MF_STRIDED /* any strides of 0 or more */
} mf_layout;

/* What a routine is asked, beside its arrays. Unused bytes are zero, so that it can be part of a key. */
typedef struct mf_request {
  int64_t settings[MF_MAX_SETTINGS]; /* the routine's own; a size that an array has does not belong here */
  uint8_t layouts[MF_MAX_INPUTS];
} mf_request;

/* It has elements, and is aligned only to one of them. Strides are in elements, and mean nothing on an axis
 * of size 1. */
typedef struct mf_array {
  void *data;
  mf_dtype dtype;
  int ndim;
  int64_t shape[MF_MAX_RANK], strides[MF_MAX_RANK];
} mf_array;

/* Only a replay meets such an array, and it passes none on to a routine. */
static inline bool mf_array_is_empty(const mf_array *array) {
  for (int d = 0; d < array->ndim; d++)
    if (array->shape[d] == 0) return true;
  return false;
}

typedef struct mf_job {
  mf_routine_kind kind;
  int input_count;
  int64_t settings[MF_MAX_SETTINGS];
  mf_array inputs[MF_MAX_INPUTS], output; /* the output is dense, and overlaps no input */
  void *workspace;                        /* aligned to 64 bytes */
} mf_job;

/* `run` only queues work: it takes no memory from the pool, and neither waits for the device nor copies to or
 * from the host. That lets a compiled function record it. */
typedef struct mf_routine {
  /* It may not look at the job's addresses. */
  size_t (*workspace_bytes)(const mf_context *context, const mf_job *job);
  bool (*run)(mf_context *context, const mf_job *job, mf_error *error);
} mf_routine;

#endif
