/* cuDNN's heuristics and convolutions: checking a call, and queueing it.
 *
 * Which algorithm is fastest, what it needs and what it refuses are invented, to set the traps that the real
 * library is reported to set. The heuristics put inexact algorithms first, answer with a type of math that
 * was not asked for, and understate the workspace. */
#include "cudnn_sim.h"

#include <float.h>
#include <math.h>

enum { ALIGNMENT = 16, MOST_ALGORITHMS = 8, TABLE_BYTES = 512, LARGE_BATCH = 16 };

/* ---- Algorithms ---- */

typedef enum manner { MISSING, SUMS, COPIES_THEN_SUMS, TRANSFORMS, ATOMICS } manner;

typedef struct algorithm {
  int number;
  manner manner;
} algorithm;

#define FORWARD(name, manner) \
  { CUDNN_CONVOLUTION_FWD_ALGO_##name, manner }
#define BY_X(name, manner) \
  { CUDNN_CONVOLUTION_BWD_DATA_ALGO_##name, manner }
#define BY_W(name, manner) \
  { CUDNN_CONVOLUTION_BWD_FILTER_ALGO_##name, manner }

/* By the array that is written, in the heuristics' order. */
static const struct {
  int count;
  algorithm ranked[MOST_ALGORITHMS];
} algorithms[] = {
    [SIM_Y] = {CUDNN_CONVOLUTION_FWD_ALGO_COUNT,
               {FORWARD(WINOGRAD, TRANSFORMS), FORWARD(WINOGRAD_NONFUSED, TRANSFORMS),
                FORWARD(FFT, TRANSFORMS), FORWARD(FFT_TILING, TRANSFORMS), FORWARD(DIRECT, MISSING),
                FORWARD(IMPLICIT_PRECOMP_GEMM, COPIES_THEN_SUMS), FORWARD(IMPLICIT_GEMM, SUMS),
                FORWARD(GEMM, MISSING)}},
    [SIM_X] = {CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
               {BY_X(0, ATOMICS), BY_X(WINOGRAD, TRANSFORMS), BY_X(WINOGRAD_NONFUSED, TRANSFORMS),
                BY_X(FFT, TRANSFORMS), BY_X(FFT_TILING, TRANSFORMS), BY_X(1, COPIES_THEN_SUMS)}},
    [SIM_W] = {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT,
               {BY_W(0, ATOMICS), BY_W(3, ATOMICS), BY_W(WINOGRAD, MISSING),
                BY_W(WINOGRAD_NONFUSED, TRANSFORMS), BY_W(FFT, TRANSFORMS), BY_W(FFT_TILING, TRANSFORMS),
                BY_W(1, COPIES_THEN_SUMS)}}};

/* Gradients of f64 in NHWC have no algorithm here, so that a caller's way round a refusal gets used. */
static bool can_do(const sim_convolution *c, manner manner) {
  const sim_dnn_array *w = &c->arrays[SIM_W];
  return manner != MISSING &&
         (c->written == SIM_Y || w->type != CUDNN_DATA_DOUBLE || w->format != CUDNN_TENSOR_NHWC);
}

static size_t workspace_of(const sim_convolution *c, manner manner) {
  size_t copies = sim_dnn_bytes(&c->arrays[SIM_X]) + sim_dnn_bytes(&c->arrays[SIM_Y]);
  return manner == COPIES_THEN_SUMS ? TABLE_BYTES + copies : 0;
}

typedef struct question {
  cudnnHandle_t handle;
  sim_dnn_role written;
  cudnnTensorDescriptor_t x;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t convolution;
  cudnnTensorDescriptor_t y;
} question;

static cudnnStatus_t read_question(const sim_call *call, question q, sim_convolution *c) {
  *c = (sim_convolution){.written = q.written};
  cudnnStatus_t status = sim_dnn_admit(call, q.handle);
  return status ? status : sim_dnn_read(call, q.x, q.w, q.convolution, q.y, c);
}

static cudnnStatus_t read_algorithm(const sim_call *call, question q, int number, sim_convolution *c,
                                    manner *found) {
  cudnnStatus_t status = read_question(call, q, c);
  if (status) return status;
  for (int i = 0; i < algorithms[q.written].count; i++) {
    *found = algorithms[q.written].ranked[i].manner;
    if (algorithms[q.written].ranked[i].number == number)
      return can_do(c, *found) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
  }
  return SIM_BAD_PARAM(call, "there is no algorithm %d", number);
}

/* ---- Heuristics and workspaces ---- */

/* The three structs of results differ only in the type of `algo`. */
#define RANK(call, q, room, listed, results)                                                      \
  __extension__({                                                                                 \
    sim_convolution c;                                                                            \
    cudnnStatus_t status = read_question(call, q, &c);                                            \
    if (!status && (room) < 1) status = SIM_BAD_PARAM(call, "%d algorithms are asked for", room); \
    for (int i = 0; !status && i < (room) && i < algorithms[c.written].count; *(listed) = ++i) {  \
      algorithm each = algorithms[c.written].ranked[i];                                           \
      (results)[i] = (__typeof__(*(results))){                                                    \
          .algo = each.number,                                                                    \
          .status = can_do(&c, each.manner) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,  \
          .time = -1,                                                                             \
          .determinism = each.manner == ATOMICS ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC,  \
          .mathType = CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION};                                     \
    }                                                                                             \
    status;                                                                                       \
  })

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t srcDesc,
                                                     cudnnFilterDescriptor_t filterDesc,
                                                     cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t destDesc, int requestedAlgoCount,
                                                     int *returnedAlgoCount,
                                                     cudnnConvolutionFwdAlgoPerf_t *perfResults) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  question q = {handle, SIM_Y, srcDesc, filterDesc, convDesc, destDesc};
  return RANK(&call, q, requestedAlgoCount, returnedAlgoCount, perfResults);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t handle, cudnnFilterDescriptor_t filterDesc, cudnnTensorDescriptor_t diffDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t gradDesc, int requestedAlgoCount,
    int *returnedAlgoCount, cudnnConvolutionBwdDataAlgoPerf_t *perfResults) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  question q = {handle, SIM_X, gradDesc, filterDesc, convDesc, diffDesc};
  return RANK(&call, q, requestedAlgoCount, returnedAlgoCount, perfResults);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t srcDesc, cudnnTensorDescriptor_t diffDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnFilterDescriptor_t gradDesc, int requestedAlgoCount,
    int *returnedAlgoCount, cudnnConvolutionBwdFilterAlgoPerf_t *perfResults) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  question q = {handle, SIM_W, srcDesc, gradDesc, convDesc, diffDesc};
  return RANK(&call, q, requestedAlgoCount, returnedAlgoCount, perfResults);
}

static cudnnStatus_t measure(const sim_call *call, question q, int number, size_t *bytes) {
  sim_convolution c;
  manner manner = MISSING;
  cudnnStatus_t status = read_algorithm(call, q, number, &c, &manner);
  if (!status) *bytes = workspace_of(&c, manner);
  return status;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      cudnnTensorDescriptor_t yDesc,
                                                      cudnnConvolutionFwdAlgo_t algo, size_t *sizeInBytes) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return measure(&call, (question){handle, SIM_Y, xDesc, wDesc, convDesc, yDesc}, algo, sizeInBytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t dxDesc, cudnnConvolutionBwdDataAlgo_t algo,
    size_t *sizeInBytes) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return measure(&call, (question){handle, SIM_X, dxDesc, wDesc, convDesc, dyDesc}, algo, sizeInBytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnFilterDescriptor_t gradDesc,
    cudnnConvolutionBwdFilterAlgo_t algo, size_t *sizeInBytes) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return measure(&call, (question){handle, SIM_W, xDesc, gradDesc, convDesc, dyDesc}, algo, sizeInBytes);
}

/* ---- Convolutions ---- */

typedef struct operands {
  const void *alpha, *beta, *data[SIM_DNN_ROLES], *workspace;
  size_t workspace_bytes;
} operands;

/* A pointer has no type to check, but an f32 followed by zeros reads as a subnormal f64. */
static cudnnStatus_t read_scalar(const sim_call *call, const sim_convolution *c, const void *scalar,
                                 double *value) {
  if (!scalar) return SIM_BAD_PARAM(call, "a scalar is NULL");
  bool is_wide = c->arrays[SIM_X].type == CUDNN_DATA_DOUBLE;
  *value = is_wide ? *(const double *)scalar : *(const float *)scalar;
  if (*value == 0 || fabs(*value) >= (is_wide ? DBL_MIN : FLT_MIN)) return CUDNN_STATUS_SUCCESS;
  return SIM_BAD_PARAM(call, "a scalar reads as %g, so it has the wrong type", *value);
}

static cudnnStatus_t check_span(const sim_call *call, sim_span span) {
  if (span.bytes && span.address % ALIGNMENT)
    return SIM_REFUSE(call, CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER, "%s is not aligned to %d bytes",
                      span.name, ALIGNMENT);
  return sim_check_span(call, span) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

static cudnnStatus_t check_memory(const sim_call *call, sim_convolution *c, const operands *given,
                                  size_t needed) {
  static const char *const names[] = {"x", "w", "y"};
  if (given->workspace_bytes < needed)
    return SIM_BAD_PARAM(call, "the workspace has %zu bytes, and needs %zu", given->workspace_bytes, needed);
  c->workspace = (sim_span){"the workspace", sim_address_of(given->workspace), given->workspace_bytes};
  for (int role = 0; role < SIM_DNN_ROLES; role++)
    c->spans[role] =
        (sim_span){names[role], sim_address_of(given->data[role]), sim_dnn_bytes(&c->arrays[role])};
  for (int role = 0; role < SIM_DNN_ROLES; role++) {
    cudnnStatus_t status = check_span(call, c->spans[role]);
    if (status) return status;
    if (sim_spans_overlap(c->spans[role], c->workspace))
      return SIM_BAD_PARAM(call, "%s overlaps the workspace", names[role]);
    if (role != (int)c->written && sim_spans_overlap(c->spans[role], c->spans[c->written]))
      return SIM_BAD_PARAM(call, "%s overlaps the result", names[role]);
  }
  return check_span(call, c->workspace);
}

static void do_nothing(CUcontext context, void *arguments) { (void)context, (void)arguments; }

/* A large batch takes a second launch, so a graph of one convolution may not be able to update another's. */
static cudnnStatus_t submit(const sim_call *call, question q, int number, operands given) {
  sim_convolution c;
  manner manner = MISSING;
  cudnnStatus_t status = read_algorithm(call, q, number, &c, &manner);
  if (!status) status = read_scalar(call, &c, given.alpha, &c.alpha);
  if (!status) status = read_scalar(call, &c, given.beta, &c.beta);
  if (!status) status = check_memory(call, &c, &given, workspace_of(&c, manner));
  if (status) return status;
  c.is_inexact = manner == TRANSFORMS || manner == ATOMICS;
  CUstream stream = q.handle->stream;
  if ((c.arrays[SIM_X].sizes[0] >= LARGE_BATCH &&
       !sim_enqueue(call->context, call->function, stream, do_nothing, NULL, 0)) ||
      !sim_enqueue(call->context, call->function, stream, sim_convolve, &c, sizeof c))
    return CUDNN_STATUS_EXECUTION_FAILED;
  for (int role = 0; role < SIM_DNN_ROLES; role++)
    sim_note_span(call, stream, c.spans[role], role == (int)c.written);
  sim_note_span(call, stream, c.workspace, true);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t xDesc,
                                      const void *x, cudnnFilterDescriptor_t wDesc, const void *w,
                                      cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
                                      void *workSpace, size_t workSpaceSizeInBytes, const void *beta,
                                      cudnnTensorDescriptor_t yDesc, void *y) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, (question){handle, SIM_Y, xDesc, wDesc, convDesc, yDesc}, algo,
                (operands){alpha, beta, {x, w, y}, workSpace, workSpaceSizeInBytes});
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t wDesc, const void *w,
                                           cudnnTensorDescriptor_t dyDesc, const void *dy,
                                           cudnnConvolutionDescriptor_t convDesc,
                                           cudnnConvolutionBwdDataAlgo_t algo, void *workSpace,
                                           size_t workSpaceSizeInBytes, const void *beta,
                                           cudnnTensorDescriptor_t dxDesc, void *dx) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, (question){handle, SIM_X, dxDesc, wDesc, convDesc, dyDesc}, algo,
                (operands){alpha, beta, {dx, w, dy}, workSpace, workSpaceSizeInBytes});
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
                                             cudnnTensorDescriptor_t xDesc, const void *x,
                                             cudnnTensorDescriptor_t dyDesc, const void *dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void *workSpace,
                                             size_t workSpaceSizeInBytes, const void *beta,
                                             cudnnFilterDescriptor_t dwDesc, void *dw) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, (question){handle, SIM_W, xDesc, dwDesc, convDesc, dyDesc}, algo,
                (operands){alpha, beta, {x, dw, dy}, workSpace, workSpaceSizeInBytes});
}
