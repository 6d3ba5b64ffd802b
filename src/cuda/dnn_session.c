#include "cuda/dnn_session.h"

#include <pthread.h>
#include <stdio.h>

/* ---- Loading ---- */

static struct {
  mf_dnn_functions functions;
  mf_library library, blas;
  char absence[512];
} cudnn;

#define SYMBOL(function) MF_SYMBOL(cudnn.functions, function)
static const mf_symbol symbols[] = {MF_DNN_FUNCTIONS(SYMBOL){NULL, NULL}};

/* cuDNN aborts the process when it needs a library that it cannot find by name. So this skips libcudnn.so,
 * which only forwards to its parts, for the part that links the others. It also loads the cuBLAS of cuDNN's
 * own CUDA, which brings cuBLASLt. */
static void load(void) {
  mf_toolkit_open(&cudnn.library, "libcudnn_cnn.so.9", "libcudnn_cnn.so.9", symbols);
  if (!cudnn.library.loaded) {
    snprintf(cudnn.absence, sizeof cudnn.absence, "cannot load cuDNN (%s)", cudnn.library.reason);
    return;
  }
  int cuda = (int)(cudnn.functions.cudnnGetCudartVersion() / 1000);
  char blas[32];
  snprintf(blas, sizeof blas, "libcublas.so.%d", cuda);
  mf_toolkit_open(&cudnn.blas, blas, blas, &(mf_symbol){NULL, NULL});
  if (!cudnn.blas.loaded)
    snprintf(cudnn.absence, sizeof cudnn.absence, "cuDNN is for CUDA %d, and needs its cuBLAS (%s)", cuda,
             cudnn.blas.reason);
  else if (cudnn.functions.cudnnCnnVersionCheck() != CUDNN_STATUS_SUCCESS)
    snprintf(cudnn.absence, sizeof cudnn.absence, "cuDNN's libraries are from different releases");
}

const char *mf_dnn_absence(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  return cudnn.absence[0] ? cudnn.absence : NULL;
}

/* ---- Statuses ---- */

cudnnStatus_t mf_dnn_clarified(mf_context *context, cudnnStatus_t status) {
  bool is_vague = status == CUDNN_STATUS_NOT_INITIALIZED || status == CUDNN_STATUS_INTERNAL_ERROR;
  return status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED || (is_vague && mf_gpu_is_full(context))
             ? CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED
             : status;
}

/* Numbered, because the first headers of cuDNN 9 lack its name. */
enum { SUBLIBRARY_LOADING_FAILED = 1008 };

static bool lacks_a_part(cudnnStatus_t status) {
  return status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH || (int)status == SUBLIBRARY_LOADING_FAILED;
}

bool mf_dnn_is_unsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED || lacks_a_part(status);
}

static const char *words_for(cudnnStatus_t status) {
  if (lacks_a_part(status)) return "one of cuDNN's libraries is missing, or from another release";
  if (status == CUDNN_STATUS_NOT_INITIALIZED) return "cuDNN could not start with this driver";
  switch (CUDNN_STATUS_CATEGORY(status)) {
  case CUDNN_STATUS_BAD_PARAM: return "an argument is not valid";
  case CUDNN_STATUS_NOT_SUPPORTED: return "cuDNN does not support the operation on this GPU and driver";
  case CUDNN_STATUS_INTERNAL_ERROR: return "cuDNN failed internally";
  case CUDNN_STATUS_EXECUTION_FAILED: return "the GPU could not run the operation";
  default: return "cuDNN could not do the operation";
  }
}

bool mf_dnn_fail(mf_context *context, const mf_dnn_session *session, mf_error *error) {
  cudnnStatus_t status = session->status;
  if (!mf_gpu_survived(context, error)) return false;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
    return mf_fail_device_memory(context, 0, error);
  const mf_status_row rows[] = {{(int)status, session->cudnn->cudnnGetErrorString(status), words_for(status)},
                                {0, NULL, NULL}};
  return mf_fail_status(error, MF_DNN_ERROR, session->call, (int)status, rows);
}

/* ---- A session for each lane ---- */

#define CALL(...) MF_DNN_CALL(context, session, __VA_ARGS__)

void mf_dnn_drop_session(mf_context *context, mf_lane *lane) {
  mf_dnn_session *session = lane->dnn;
  if (session && mf_gpu_enter_to_free(context)) {
    if (session->images) session->cudnn->cudnnDestroyTensorDescriptor(session->images);
    if (session->result) session->cudnn->cudnnDestroyTensorDescriptor(session->result);
    if (session->kernel) session->cudnn->cudnnDestroyFilterDescriptor(session->kernel);
    if (session->convolution) session->cudnn->cudnnDestroyConvolutionDescriptor(session->convolution);
    mf_gpu_wait_for_lane(context, lane, NULL);
    if (session->handle) session->cudnn->cudnnDestroy(session->handle);
    mf_gpu_leave(context);
  }
  free(session);
  lane->dnn = NULL;
}

/* A failed cudnnCreate may leave anything in its argument. */
static bool create_objects(mf_context *context, mf_dnn_session *session) {
  cudnnHandle_t handle = NULL;
  if (!CALL(cudnnCreate, &handle)) return false;
  session->handle = handle;
  return CALL(cudnnCreateTensorDescriptor, &session->images) &&
         CALL(cudnnCreateTensorDescriptor, &session->result) &&
         CALL(cudnnCreateFilterDescriptor, &session->kernel) &&
         CALL(cudnnCreateConvolutionDescriptor, &session->convolution);
}

mf_dnn_outcome mf_dnn_start(mf_context *context, mf_error *error) {
  mf_lane *lane = ((mf_gpu *)context->state)->lane;
  if (lane->dnn) return MF_DNN_DONE;
  mf_dnn_session *session = lane->dnn = calloc(1, sizeof *session);
  if (!session) {
    mf_fail_host_memory(error, sizeof *session);
    return MF_DNN_FAILED;
  }
  session->cudnn = &cudnn.functions;
  if (create_objects(context, session)) return MF_DNN_DONE;
  mf_dnn_fail(context, session, error);
  bool is_refusal = !session->handle && error->code == MF_DNN_ERROR;
  mf_dnn_drop_session(context, lane);
  return is_refusal ? MF_DNN_REFUSED : MF_DNN_FAILED;
}

/* A capture borrows the handle. */
bool mf_dnn_bind_stream(mf_context *context, mf_dnn_session *session) {
  const mf_gpu *gpu = context->state;
  if (session->stream == gpu->stream) return true;
  session->stream = CALL(cudnnSetStream, session->handle, gpu->stream) ? gpu->stream : NULL;
  return session->stream != NULL;
}

/* ---- Descriptors ---- */

static cudnnDataType_t data_type_of(const mf_dnn_problem *problem) {
  switch (problem->dtype) {
  case MF_F16: return CUDNN_DATA_HALF;
  case MF_BF16: return CUDNN_DATA_BFLOAT16;
  case MF_F32: return CUDNN_DATA_FLOAT;
  default: return CUDNN_DATA_DOUBLE;
  }
}

/* The default lets f32 be rounded to TF32. */
static cudnnMathType_t math_type_of(const mf_dnn_problem *problem) {
  switch (problem->dtype) {
  case MF_F32: return problem->allows_tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
  case MF_F64: return CUDNN_DEFAULT_MATH;
  default: return CUDNN_TENSOR_OP_MATH;
  }
}

#define PAIR(pair) (int)(pair)[0], (int)(pair)[1]

/* Sizes are given with the channels second, whatever the layout. */
bool mf_dnn_describe(mf_context *context, mf_dnn_session *session, const mf_dnn_problem *problem) {
  const mf_dnn_problem *p = problem;
  if (memcmp(&session->described, p, sizeof *p) == 0) return true;
  cudnnDataType_t data = data_type_of(p), sums = p->dtype == MF_F64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  bool is_described = CALL(cudnnSetTensor4dDescriptor, session->images, CUDNN_TENSOR_NHWC, data,
                           (int)p->batch, (int)p->channels, PAIR(p->size)) &&
                      CALL(cudnnSetTensor4dDescriptor, session->result, CUDNN_TENSOR_NHWC, data,
                           (int)p->batch, (int)p->out_channels, PAIR(p->results)) &&
                      CALL(cudnnSetFilter4dDescriptor, session->kernel, data, CUDNN_TENSOR_NHWC,
                           (int)p->out_channels, (int)(p->channels / p->groups), PAIR(p->taps)) &&
                      CALL(cudnnSetConvolution2dDescriptor, session->convolution, PAIR(p->padding),
                           PAIR(p->stride), PAIR(p->dilation), CUDNN_CROSS_CORRELATION, sums) &&
                      CALL(cudnnSetConvolutionGroupCount, session->convolution, (int)p->groups) &&
                      CALL(cudnnSetConvolutionMathType, session->convolution, math_type_of(p));
  session->described = is_described ? *p : (mf_dnn_problem){0};
  return is_described;
}
