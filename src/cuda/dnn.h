/* cuDNN's convolutions, in terms that need none of its headers. Moonfuse works without it. */
#ifndef MF_CUDA_DNN_H
#define MF_CUDA_DNN_H

#include "cuda/gpu.h"
#include "window/window.h"

enum { MF_DNN_ALIGNMENT = 16, MF_DNN_ARRAYS = 3, MF_DNN_NO_ALGORITHM = -1 };

/* A convolution as cuDNN takes it: the kernel is [OC,KH,KW,C/groups], and opposite sides have the same
 * padding. Pairs are (down, across). Every size, and the length of every array, fits an int. The struct has
 * no unused bytes, so it can be a key. */
typedef struct mf_dnn_problem {
  int64_t form, dtype, allows_tf32;
  int64_t batch, channels, out_channels, groups;
  int64_t size[2], results[2], taps[2], stride[2], dilation[2], padding[2];
  int64_t workspace_bytes; /* the most that it may have */
} mf_dnn_problem;

typedef struct mf_dnn_choice {
  int algorithm;
  bool is_cramped; /* the one that cuDNN expects to be fastest needs more workspace */
} mf_dnn_choice;

/* Arrays are indexed by form. They all have the problem's dtype, and are aligned to MF_DNN_ALIGNMENT. */
typedef struct mf_dnn_call {
  mf_dnn_problem problem;
  int64_t algorithm;
  void *arrays[MF_DNN_ARRAYS], *workspace;
} mf_dnn_call;

/* A refusal is no error: the caller convolves by other means. */
typedef enum mf_dnn_outcome { MF_DNN_DONE, MF_DNN_REFUSED, MF_DNN_FAILED } mf_dnn_outcome;

/* Loads cuDNN on first use. Gives NULL, or why this process cannot have it. */
const char *mf_dnn_absence(void);

/* The rest needs the current context, and a cuDNN that is not absent. */

/* Readies the current lane. A refusal leaves its reason in `error`, which must not be NULL. */
mf_dnn_outcome mf_dnn_start(mf_context *context, mf_error *error);
/* By cuDNN's heuristics, and once for each problem. The algorithm may be MF_DNN_NO_ALGORITHM. */
bool mf_dnn_choose(mf_context *context, const mf_dnn_problem *problem, mf_dnn_choice *choice,
                   mf_error *error);
/* After a refusal the problem has no algorithm. */
mf_dnn_outcome mf_dnn_convolve(mf_context *context, const mf_dnn_call *call, mf_error *error);

/* These enter the context by themselves. */
void mf_dnn_drop_session(mf_context *context, mf_lane *lane);
void mf_dnn_drop_choices(mf_context *context);

#endif
