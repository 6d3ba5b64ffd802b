/* Choosing one of cuDNN's algorithms for a convolution, and running it. */
#include "cuda/dnn_session.h"
#include "cuda/operations.h"

/* The heuristics may list an algorithm once for each type of math. */
enum { MAX_CHOICES = 1024, MAX_CANDIDATES = 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT };

#define CALL(...) MF_DNN_CALL(context, session, __VA_ARGS__)

/* Each form's functions take the descriptors in their own order. */
#define FORWARD session->images, session->kernel, session->convolution, session->result
#define BY_IMAGES session->kernel, session->result, session->convolution, session->images
#define BY_KERNEL session->images, session->result, session->convolution, session->kernel

/* ---- Choosing ---- */

typedef struct candidates {
  int algorithms[MAX_CANDIDATES], count;
} candidates;

/* The algorithms that add up the products themselves, in a fixed order. Those by Winograd's or Fourier's
 * transforms lose digits, and spread a NaN beyond its windows. */
static bool is_plain_sum(int64_t form, int algorithm) {
  switch (form) {
  case MF_CONVOLUTION_IMAGES: return algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
  case MF_CONVOLUTION_KERNEL: return algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
  default: return algorithm <= CUDNN_CONVOLUTION_FWD_ALGO_DIRECT;
  }
}

/* The fastest first. The heuristics' own type of math is not taken, since it may round more than ours. */
static bool list_candidates(mf_context *context, mf_dnn_session *session, candidates *found) {
  int64_t form = session->described.form;
  int count = 0;
#define LIST(function, type, descriptors)                                                             \
  do {                                                                                                \
    type listed[MAX_CANDIDATES];                                                                      \
    if (!CALL(function, session->handle, descriptors, MAX_CANDIDATES, &count, listed)) return false;  \
    for (int i = 0; i < count; i++)                                                                   \
      if (listed[i].status == CUDNN_STATUS_SUCCESS && listed[i].determinism == CUDNN_DETERMINISTIC && \
          is_plain_sum(form, (int)listed[i].algo))                                                    \
        found->algorithms[found->count++] = (int)listed[i].algo;                                      \
  } while (0)
  if (form == MF_CONVOLUTION_IMAGES)
    LIST(cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnnConvolutionBwdDataAlgoPerf_t, BY_IMAGES);
  else if (form == MF_CONVOLUTION_KERNEL)
    LIST(cudnnGetConvolutionBackwardFilterAlgorithm_v7, cudnnConvolutionBwdFilterAlgoPerf_t, BY_KERNEL);
  else
    LIST(cudnnGetConvolutionForwardAlgorithm_v7, cudnnConvolutionFwdAlgoPerf_t, FORWARD);
  return true;
}

/* The heuristics give a size too, but for their type of math. */
static bool ask_workspace(mf_context *context, mf_dnn_session *session, int algorithm, size_t *bytes) {
  switch (session->described.form) {
  case MF_CONVOLUTION_IMAGES:
    return CALL(cudnnGetConvolutionBackwardDataWorkspaceSize, session->handle, BY_IMAGES, algorithm, bytes);
  case MF_CONVOLUTION_KERNEL:
    return CALL(cudnnGetConvolutionBackwardFilterWorkspaceSize, session->handle, BY_KERNEL, algorithm, bytes);
  default: return CALL(cudnnGetConvolutionForwardWorkspaceSize, session->handle, FORWARD, algorithm, bytes);
  }
}

/* Moonfuse has checked the convolution, so what cuDNN calls a bad parameter is beyond one of its limits. */
static bool is_beyond_it(const mf_dnn_session *session) {
  return mf_dnn_is_unsupported(session->status) ||
         CUDNN_STATUS_CATEGORY(session->status) == CUDNN_STATUS_BAD_PARAM;
}

static bool decide(mf_context *context, const mf_dnn_problem *problem, mf_dnn_choice *choice,
                   mf_error *error) {
  mf_dnn_session *session = ((mf_gpu *)context->state)->lane->dnn;
  candidates found = {.count = 0};
  *choice = (mf_dnn_choice){.algorithm = MF_DNN_NO_ALGORITHM};
  if (!mf_dnn_describe(context, session, problem) || !list_candidates(context, session, &found))
    return is_beyond_it(session) || mf_dnn_fail(context, session, error);
  for (int i = 0; i < found.count && choice->algorithm == MF_DNN_NO_ALGORITHM; i++) {
    size_t bytes = 0;
    if (!ask_workspace(context, session, found.algorithms[i], &bytes)) {
      if (!is_beyond_it(session)) return mf_dnn_fail(context, session, error);
    } else if (bytes <= (size_t)problem->workspace_bytes) {
      choice->algorithm = found.algorithms[i];
    } else {
      choice->is_cramped = true;
    }
  }
  return true;
}

static void log_choice(const mf_context *context, const mf_dnn_problem *p, const mf_dnn_choice *choice) {
  static const char *const forms[] = {[MF_CONVOLUTION_IMAGES] = "the images' gradient",
                                      [MF_CONVOLUTION_KERNEL] = "the kernel's gradient",
                                      [MF_CONVOLUTION_RESULT] = "the result"};
  mf_log(context, MF_LOG_DEBUG, "cuDNN %s %s, for images [%d, %d, %d, %d] and a kernel [%d, %d, %d, %d]",
         choice->algorithm == MF_DNN_NO_ALGORITHM ? "has no algorithm for" : "will compute", forms[p->form],
         (int)p->batch, (int)p->size[0], (int)p->size[1], (int)p->channels, (int)p->taps[0], (int)p->taps[1],
         (int)(p->channels / p->groups), (int)p->out_channels);
}

bool mf_dnn_choose(mf_context *context, const mf_dnn_problem *problem, mf_dnn_choice *choice,
                   mf_error *error) {
  mf_table *choices = &((mf_gpu *)context->state)->dnn_choices;
  mf_dnn_choice *kept = mf_table_find(choices, problem, sizeof *problem);
  if (kept) {
    *choice = *kept;
    return true;
  }
  if (!decide(context, problem, choice, error)) return false;
  log_choice(context, problem, choice);
  if (choices->count >= MAX_CHOICES) free(mf_table_evict(choices));
  kept = malloc(sizeof *kept);
  if (!kept) return mf_fail_host_memory(error, sizeof *kept);
  *kept = *choice;
  if (mf_table_insert(choices, problem, sizeof *problem, kept, error)) return true;
  free(kept);
  return false;
}

void mf_dnn_drop_choices(mf_context *context) {
  mf_gpu *gpu = context->state;
  for (void *choice; (choice = mf_table_evict(&gpu->dnn_choices));) free(choice);
}

/* ---- Running ---- */

static bool execute(mf_context *context, mf_dnn_session *session, const mf_dnn_call *call) {
  /* The scalars are f32, except beside f64. */
  static const double wide[] = {0, 1};
  static const float narrow[] = {0, 1};
  bool is_wide = call->problem.dtype == MF_F64;
  const void *zero = is_wide ? (const void *)&wide[0] : &narrow[0];
  const void *one = is_wide ? (const void *)&wide[1] : &narrow[1];
  void *x = call->arrays[MF_CONVOLUTION_IMAGES], *w = call->arrays[MF_CONVOLUTION_KERNEL],
       *y = call->arrays[MF_CONVOLUTION_RESULT];
  int algorithm = (int)call->algorithm;
  size_t bytes = (size_t)call->problem.workspace_bytes;
  switch (call->problem.form) {
  case MF_CONVOLUTION_IMAGES:
    return CALL(cudnnConvolutionBackwardData, session->handle, one, session->kernel, w, session->result, y,
                session->convolution, algorithm, call->workspace, bytes, zero, session->images, x);
  case MF_CONVOLUTION_KERNEL:
    return CALL(cudnnConvolutionBackwardFilter, session->handle, one, session->images, x, session->result, y,
                session->convolution, algorithm, call->workspace, bytes, zero, session->kernel, w);
  default:
    return CALL(cudnnConvolutionForward, session->handle, one, session->images, x, session->kernel, w,
                session->convolution, algorithm, call->workspace, bytes, zero, session->result, y);
  }
}

static mf_dnn_outcome issue(mf_context *context, const mf_dnn_call *call, mf_error *error) {
  mf_gpu *gpu = context->state;
  mf_dnn_session *session = gpu->lane->dnn;
  if (mf_dnn_bind_stream(context, session) && mf_dnn_describe(context, session, &call->problem) &&
      execute(context, session, call))
    return MF_DNN_DONE;
  if (!mf_dnn_is_unsupported(session->status)) {
    mf_dnn_fail(context, session, error);
    return MF_DNN_FAILED;
  }
  /* What it refuses in a capture, it may yet do outside one. */
  mf_dnn_choice *kept = mf_table_find(&gpu->dnn_choices, &call->problem, sizeof call->problem);
  if (kept && !mf_gpu_is_capturing(context)) {
    *kept = (mf_dnn_choice){.algorithm = MF_DNN_NO_ALGORITHM};
    log_choice(context, &call->problem, kept);
  }
  return MF_DNN_REFUSED;
}

mf_dnn_outcome mf_dnn_convolve(mf_context *context, const mf_dnn_call *call, mf_error *error) {
  const mf_gpu *gpu = context->state;
  mf_dnn_outcome outcome = MF_DNN_DONE;
  if (!gpu->gathering)
    outcome = issue(context, call, error);
  else if (!mf_gather_convolution(context, call, error))
    outcome = MF_DNN_FAILED;
  context->stats.launches += outcome == MF_DNN_DONE;
  return outcome;
}
