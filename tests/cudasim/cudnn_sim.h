/* The stand-in for cuDNN's two-dimensional convolutions: what its files share. */
#ifndef CUDASIM_CUDNN_SIM_H
#define CUDASIM_CUDNN_SIM_H

#include "vendor.h"

#pragma GCC visibility push(default)
#include <cudnn.h>
#pragma GCC visibility pop

#define SIM_BAD_PARAM(call, ...) SIM_REFUSE(call, CUDNN_STATUS_BAD_PARAM, __VA_ARGS__)

/* The start of every handle and descriptor. */
typedef struct sim_dnn_object {
  struct sim_dnn_object *next;
  const char *kind;
  CUcontext context; /* of a handle */
  bool is_set;
} sim_dnn_object;

/* Sizes and strides are by n, c, h and w, or for a filter by k, c, h and w. */
typedef struct sim_dnn_array {
  cudnnDataType_t type;
  cudnnTensorFormat_t format;
  size_t sizes[4], strides[4];
} sim_dnn_array;

typedef struct sim_dnn_settings {
  int padding[2], stride[2], dilation[2], groups;
  cudnnConvolutionMode_t mode;
  cudnnDataType_t sums;
  cudnnMathType_t math;
} sim_dnn_settings;

struct cudnnContext {
  sim_dnn_object object;
  CUstream stream;
};

struct cudnnTensorStruct {
  sim_dnn_object object;
  sim_dnn_array array;
};

struct cudnnFilterStruct {
  sim_dnn_object object;
  sim_dnn_array array;
};

struct cudnnConvolutionStruct {
  sim_dnn_object object;
  sim_dnn_settings settings;
};

/* The arrays of a convolution. A call writes one, and reads the others. */
typedef enum sim_dnn_role { SIM_X, SIM_W, SIM_Y, SIM_DNN_ROLES } sim_dnn_role;

/* written = alpha convolution + beta written */
typedef struct sim_convolution {
  const char *function;
  sim_dnn_role written;
  sim_dnn_array arrays[SIM_DNN_ROLES];
  sim_dnn_settings settings;
  sim_span spans[SIM_DNN_ROLES], workspace;
  double alpha, beta;
  bool is_inexact; /* the algorithm uses transforms or atomics */
} sim_convolution;

/* Whether a call that began with SIM_NEEDS_CONTEXT may go ahead on this handle. */
cudnnStatus_t sim_dnn_admit(const sim_call *call, cudnnHandle_t handle);
/* Copies the descriptors into `found`, if they are live and agree with one another. */
cudnnStatus_t sim_dnn_read(const sim_call *call, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
                           cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t y,
                           sim_convolution *found);

static inline size_t sim_dnn_length(const sim_dnn_array *array) {
  return array->sizes[0] * array->sizes[1] * array->sizes[2] * array->sizes[3];
}

static inline size_t sim_dnn_bytes(const sim_dnn_array *array) {
  return sim_dnn_length(array) * (array->type == CUDNN_DATA_DOUBLE  ? 8
                                  : array->type == CUDNN_DATA_FLOAT ? 4
                                                                    : 2);
}

/* Deferred work on a sim_convolution that has been checked. */
sim_work sim_convolve;

#endif
