/* Handles: the mutable cells through which callers hold immutable nodes. */
#ifndef MF_OPS_TENSOR_H
#define MF_OPS_TENSOR_H

#include "graph/view.h"

/* A script's number or list, waiting on the host for an operation to give it a dtype and a device. */
typedef struct mf_literal_data {
  mf_dtype storage;
  int ndim;
  int64_t numel, shape[MF_MAX_RANK];
  void *data;       /* owned, unless it is `single` */
  double single[2]; /* room for one element */
} mf_literal_data;

struct mf_tensor {
  mf_context *context;
  mf_node *node; /* NULL for a literal */
  int origin;
  bool is_released;   /* by the caller; results of indexing it may still write to it */
  int64_t references; /* the caller's, and one for each such result */
  mf_tensor *parent;  /* what it is an index of, if anything */
  int root_ndim;
  bool is_weak;   /* a traced number; see ops/trace.h */
  bool is_adrift; /* the result of indexing by one, which knows no place that a write could go to */
  uint32_t trace; /* the latest trace that had begun when it was made, or that has captured it */
  int32_t input;  /* its place among the inputs of the trace or call in progress, or negative */
  union {
    mf_literal_data literal;
    mf_view place; /* with a parent: where it lies in the first of its ancestors */
  };
};

/* Takes its own reference to `node`, which may be NULL. */
mf_tensor *mf_tensor_create(mf_context *context, mf_node *node, int origin, mf_error *error);
/* Gives up one reference, without marking the handle as released by its caller. */
void mf_tensor_drop(mf_tensor *x);
/* Points the handle at another node of the same shape and dtype. */
void mf_tensor_set(mf_tensor *x, mf_node *node);

#endif
