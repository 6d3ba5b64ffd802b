/* cuDNN's functions and statuses, and what a lane keeps of its objects. */
#ifndef MF_CUDA_DNN_SESSION_H
#define MF_CUDA_DNN_SESSION_H

#include "cuda/dnn.h"

#include <cudnn.h>

/* clang-format off */
#define MF_DNN_FUNCTIONS(X) \
  X(cudnnGetCudartVersion) X(cudnnCnnVersionCheck) X(cudnnGetErrorString) \
  X(cudnnCreate) X(cudnnDestroy) X(cudnnSetStream) \
  X(cudnnCreateTensorDescriptor) X(cudnnSetTensor4dDescriptor) X(cudnnDestroyTensorDescriptor) \
  X(cudnnCreateFilterDescriptor) X(cudnnSetFilter4dDescriptor) X(cudnnDestroyFilterDescriptor) \
  X(cudnnCreateConvolutionDescriptor) X(cudnnSetConvolution2dDescriptor) X(cudnnDestroyConvolutionDescriptor) \
  X(cudnnSetConvolutionGroupCount) X(cudnnSetConvolutionMathType) \
  X(cudnnGetConvolutionForwardAlgorithm_v7) X(cudnnGetConvolutionForwardWorkspaceSize) \
  X(cudnnGetConvolutionBackwardDataAlgorithm_v7) X(cudnnGetConvolutionBackwardDataWorkspaceSize) \
  X(cudnnGetConvolutionBackwardFilterAlgorithm_v7) X(cudnnGetConvolutionBackwardFilterWorkspaceSize) \
  X(cudnnConvolutionForward) X(cudnnConvolutionBackwardData) X(cudnnConvolutionBackwardFilter)
/* clang-format on */

typedef struct mf_dnn_functions {
  MF_DNN_FUNCTIONS(MF_FUNCTION_POINTER)
} mf_dnn_functions;

/* Descriptors are host memory that cuDNN reads during a call, so one set serves every problem in turn. */
typedef struct mf_dnn_session {
  const mf_dnn_functions *cudnn;
  cudnnHandle_t handle;
  CUstream stream; /* where the handle sends its work; NULL until it is told */
  cudnnTensorDescriptor_t images, result;
  cudnnFilterDescriptor_t kernel;
  cudnnConvolutionDescriptor_t convolution;
  mf_dnn_problem described; /* zeroed unless the descriptors hold it */

  const char *call; /* the latest, and what it returned */
  cudnnStatus_t status;
} mf_dnn_session;

/* Whether a function of cuDNN succeeds, if need be after reclaiming memory. */
#define MF_DNN_CALL(context, session, function, ...)                                                    \
  ((session)->call = #function,                                                                         \
   (session)->status = MF_RETRYING(context, CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,       \
                                   mf_dnn_clarified(context, (session)->cudnn->function(__VA_ARGS__))), \
   (session)->status == CUDNN_STATUS_SUCCESS)

/* Gives every kind of exhaustion one status. */
cudnnStatus_t mf_dnn_clarified(mf_context *context, cudnnStatus_t status);
/* Whether the status says that this cuDNN cannot do such work, on this GPU. */
bool mf_dnn_is_unsupported(cudnnStatus_t status);
/* For the session's latest call: MF_DEVICE_LOST, MF_OUT_OF_MEMORY or MF_DNN_ERROR. Returns false. */
bool mf_dnn_fail(mf_context *context, const mf_dnn_session *session, mf_error *error);

/* Both do nothing if it is so already. A failure is the session's latest call. */
bool mf_dnn_describe(mf_context *context, mf_dnn_session *session, const mf_dnn_problem *problem);
bool mf_dnn_bind_stream(mf_context *context, mf_dnn_session *session);

#endif
