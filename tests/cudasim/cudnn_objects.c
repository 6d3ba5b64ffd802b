/* cuDNN's handles and descriptors. tests/c/cudasim_cudnn_test.c compares the descriptors with the real ones.
 */
#include "cudnn_sim.h"

#include <limits.h>
#include <stdlib.h>

static const char HANDLE[] = "cuDNN handle", TENSOR[] = "cuDNN tensor descriptor",
                  FILTER[] = "cuDNN filter descriptor", CONVOLUTION[] = "cuDNN convolution descriptor";

static sim_dnn_object *live_objects;

static sim_dnn_object **link_to(const void *object) {
  sim_dnn_object **link = &live_objects;
  while (*link && *link != object) link = &(*link)->next;
  return link;
}

static cudnnStatus_t admit(const sim_call *call, const void *object, const char *kind) {
  if (call->injected) return (cudnnStatus_t)call->injected;
  const sim_dnn_object *found = *link_to(object);
  return found && found->kind == kind ? CUDNN_STATUS_SUCCESS
                                      : SIM_BAD_PARAM(call, "the %s is not live", kind);
}

static void *create(const char *kind, CUcontext context, size_t bytes) {
  sim_dnn_object *object = sim_new(bytes);
  *object = (sim_dnn_object){.next = live_objects, .kind = kind, .context = context};
  sim_count(context, kind, 1);
  return live_objects = object;
}

static cudnnStatus_t destroy(const sim_call *call, void *destroyed, const char *kind) {
  cudnnStatus_t status = admit(call, destroyed, kind);
  if (status) return status;
  sim_dnn_object *object = destroyed;
  *link_to(object) = object->next;
  sim_count(object->context, kind, -1);
  free(object);
  return CUDNN_STATUS_SUCCESS;
}

/* ---- The library ---- */

size_t cudnnGetCudartVersion(void) { return CUDART_VERSION; }

cudnnStatus_t cudnnCnnVersionCheck(void) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  return (cudnnStatus_t)call.injected;
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
#define NAME(name) \
  case CUDNN_STATUS_##name: return "CUDNN_STATUS_" #name
  switch (status) {
    NAME(SUCCESS);
    NAME(NOT_INITIALIZED);
    NAME(SUBLIBRARY_VERSION_MISMATCH);
    NAME(LICENSE_ERROR);
    NAME(BAD_PARAM);
    NAME(BAD_PARAM_MISALIGNED_POINTER);
    NAME(NOT_SUPPORTED);
    NAME(NOT_SUPPORTED_ARCH_MISMATCH);
    NAME(INTERNAL_ERROR);
    NAME(EXECUTION_FAILED);
    NAME(EXECUTION_FAILED_CUDART);
  default: return "CUDNN_UNKNOWN_STATUS";
  }
}

/* ---- Handles ---- */

static cudnnStatus_t admit_even_if_lost(const sim_call *call, cudnnHandle_t handle) {
  cudnnStatus_t status = admit(call, handle, HANDLE);
  if (status) return status;
  if (!call->context) return CUDNN_STATUS_NOT_INITIALIZED;
  return handle->object.context == call->context ? CUDNN_STATUS_SUCCESS
                                                 : SIM_BAD_PARAM(call, "the handle belongs to another GPU");
}

cudnnStatus_t sim_dnn_admit(const sim_call *call, cudnnHandle_t handle) {
  cudnnStatus_t status = admit_even_if_lost(call, handle);
  return !status && call->refusal ? CUDNN_STATUS_EXECUTION_FAILED : status;
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  if (call.injected) return (cudnnStatus_t)call.injected;
  if (!call.context || call.refusal) return CUDNN_STATUS_NOT_INITIALIZED;
  *handle = create(HANDLE, call.context, sizeof **handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  cudnnStatus_t status = admit_even_if_lost(&call, handle);
  if (status) return status;
  (void)sim_synchronize(call.context); /* as the manual warns */
  return destroy(&call, handle, HANDLE);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  cudnnStatus_t status = sim_dnn_admit(&call, handle);
  if (status) return status;
  if (!sim_check_stream(call.context, call.function, streamId)) return CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH;
  handle->stream = streamId;
  return CUDNN_STATUS_SUCCESS;
}

/* ---- Tensors and filters ---- */

static bool is_simulated(cudnnDataType_t type) {
  return type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE || type == CUDNN_DATA_HALF ||
         type == CUDNN_DATA_BFLOAT16;
}

static cudnnStatus_t set_array(const sim_call *call, sim_dnn_array *array, cudnnDataType_t type,
                               cudnnTensorFormat_t format, const int sizes[4]) {
  static const int innermost_first[][4] = {
      [CUDNN_TENSOR_NCHW] = {3, 2, 1, 0}, [CUDNN_TENSOR_NHWC] = {1, 3, 2, 0}};
  if (!is_simulated(type) || (format != CUDNN_TENSOR_NCHW && format != CUDNN_TENSOR_NHWC))
    return SIM_BAD_PARAM(call, "type %d in format %d is not simulated", type, format);
  sim_dnn_array set = {.type = type, .format = format};
  size_t length = 1;
  for (int i = 0; i < 4; i++) {
    int axis = innermost_first[format][i];
    if (sizes[axis] < 1) return SIM_BAD_PARAM(call, "a size is %d", sizes[axis]);
    set.sizes[axis] = (size_t)sizes[axis];
    set.strides[axis] = length;
    length *= set.sizes[axis];
    if (length > INT_MAX)
      return SIM_REFUSE(call, CUDNN_STATUS_NOT_SUPPORTED, "the length does not fit an int");
  }
  *array = set;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *tensorDesc) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  if (!call.injected) *tensorDesc = create(TENSOR, NULL, sizeof **tensorDesc);
  return (cudnnStatus_t)call.injected;
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  return destroy(&call, tensorDesc, TENSOR);
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnTensorFormat_t format,
                                         cudnnDataType_t dataType, int n, int c, int h, int w) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  cudnnStatus_t status = admit(&call, tensorDesc, TENSOR);
  if (!status) status = set_array(&call, &tensorDesc->array, dataType, format, (int[]){n, c, h, w});
  if (!status) tensorDesc->object.is_set = true;
  return status;
}

cudnnStatus_t cudnnGetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnDataType_t *dataType,
                                         int *n, int *c, int *h, int *w, int *nStride, int *cStride,
                                         int *hStride, int *wStride) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  cudnnStatus_t status = admit(&call, tensorDesc, TENSOR);
  if (status) return status;
  int *const sizes[] = {n, c, h, w}, *const strides[] = {nStride, cStride, hStride, wStride};
  for (int axis = 0; axis < 4; axis++) {
    *sizes[axis] = (int)tensorDesc->array.sizes[axis];
    *strides[axis] = (int)tensorDesc->array.strides[axis];
  }
  *dataType = tensorDesc->array.type;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *filterDesc) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  if (!call.injected) *filterDesc = create(FILTER, NULL, sizeof **filterDesc);
  return (cudnnStatus_t)call.injected;
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filterDesc) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  return destroy(&call, filterDesc, FILTER);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t dataType,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  cudnnStatus_t status = admit(&call, filterDesc, FILTER);
  if (!status) status = set_array(&call, &filterDesc->array, dataType, format, (int[]){k, c, h, w});
  if (!status) filterDesc->object.is_set = true;
  return status;
}

/* ---- Convolutions ---- */

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *convDesc) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  if (call.injected) return (cudnnStatus_t)call.injected;
  *convDesc = create(CONVOLUTION, NULL, sizeof **convDesc);
  (*convDesc)->settings.groups = 1;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convDesc) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  return destroy(&call, convDesc, CONVOLUTION);
}

/* It keeps the groups and the type of math. */
cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h, int pad_w,
                                              int u, int v, int dilation_h, int dilation_w,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t computeType) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  cudnnStatus_t status = admit(&call, convDesc, CONVOLUTION);
  if (status) return status;
  if (pad_h < 0 || pad_w < 0 || u < 1 || v < 1 || dilation_h < 1 || dilation_w < 1)
    return SIM_BAD_PARAM(&call, "a padding is negative, or a stride or dilation is not positive");
  if (mode != CUDNN_CONVOLUTION && mode != CUDNN_CROSS_CORRELATION)
    return SIM_BAD_PARAM(&call, "the mode is %d", mode);
  if (!is_simulated(computeType) || computeType == CUDNN_DATA_BFLOAT16)
    return SIM_BAD_PARAM(&call, "sums cannot have type %d", computeType);
  sim_dnn_settings *s = &convDesc->settings;
  *s = (sim_dnn_settings){{pad_h, pad_w}, {u, v}, {dilation_h, dilation_w}, s->groups, mode,
                          computeType,    s->math};
  convDesc->object.is_set = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convDesc, int groupCount) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  cudnnStatus_t status = admit(&call, convDesc, CONVOLUTION);
  if (!status && groupCount < 1) status = SIM_BAD_PARAM(&call, "there are %d groups", groupCount);
  if (!status) convDesc->settings.groups = groupCount;
  return status;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc, cudnnMathType_t mathType) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  cudnnStatus_t status = admit(&call, convDesc, CONVOLUTION);
  if (!status && (unsigned)mathType > CUDNN_FMA_MATH)
    status = SIM_BAD_PARAM(&call, "the type of math is %d", mathType);
  if (!status) convDesc->settings.math = mathType;
  return status;
}

/* ---- Descriptors together ---- */

static cudnnStatus_t admit_set(const sim_call *call, const void *object, const char *kind) {
  cudnnStatus_t status = admit(call, object, kind);
  if (status || ((const sim_dnn_object *)object)->is_set) return status;
  return SIM_BAD_PARAM(call, "the %s has not been set", kind);
}

static cudnnStatus_t find_result(const sim_call *call, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
                                 cudnnConvolutionDescriptor_t convolution, long long sizes[4]) {
  cudnnStatus_t status = admit_set(call, x, TENSOR);
  if (!status) status = admit_set(call, w, FILTER);
  if (!status) status = admit_set(call, convolution, CONVOLUTION);
  if (status) return status;
  const sim_dnn_settings *s = &convolution->settings;
  const size_t *images = x->array.sizes, *filter = w->array.sizes;
  if (images[1] != filter[1] * s->groups)
    return SIM_BAD_PARAM(call, "x has %zu channels, and w has %zu in each of %d groups", images[1], filter[1],
                         s->groups);
  sizes[0] = (long long)images[0];
  sizes[1] = (long long)filter[0];
  for (int d = 0; d < 2; d++) {
    long long spare = (long long)images[2 + d] + 2LL * s->padding[d] -
                      (((long long)filter[2 + d] - 1) * s->dilation[d] + 1);
    if (spare < 0) return SIM_BAD_PARAM(call, "the filter is larger than the padded images");
    sizes[2 + d] = 1 + spare / s->stride[d];
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolution2dForwardOutputDim(cudnnConvolutionDescriptor_t convDesc,
                                                    cudnnTensorDescriptor_t inputTensorDesc,
                                                    cudnnFilterDescriptor_t filterDesc, int *n, int *c,
                                                    int *h, int *w) {
  SIM_CALL(call, SIM_NEEDS_NOTHING);
  long long sizes[4] = {0};
  cudnnStatus_t status = find_result(&call, inputTensorDesc, filterDesc, convDesc, sizes);
  int *const answers[] = {n, c, h, w};
  for (int axis = 0; axis < 4 && !status; axis++) *answers[axis] = (int)sizes[axis];
  return status;
}

cudnnStatus_t sim_dnn_read(const sim_call *call, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
                           cudnnConvolutionDescriptor_t convolution, cudnnTensorDescriptor_t y,
                           sim_convolution *found) {
  long long sizes[4] = {0};
  cudnnStatus_t status = find_result(call, x, w, convolution, sizes);
  if (!status) status = admit_set(call, y, TENSOR);
  if (status) return status;
  for (int axis = 0; axis < 4; axis++)
    if ((long long)y->array.sizes[axis] != sizes[axis])
      return SIM_BAD_PARAM(call, "y should be [%lld, %lld, %lld, %lld]", sizes[0], sizes[1], sizes[2],
                           sizes[3]);
  if (sizes[1] % convolution->settings.groups)
    return SIM_BAD_PARAM(call, "the groups do not divide y's channels");
  cudnnDataType_t data = x->array.type, sums = convolution->settings.sums;
  bool sums_suit = sums == (data == CUDNN_DATA_DOUBLE ? data : CUDNN_DATA_FLOAT) || sums == data;
  if (w->array.type != data || y->array.type != data || !sums_suit)
    return SIM_BAD_PARAM(call,
                         "types %d, %d and %d with sums of type %d are no configuration of the manual's",
                         data, w->array.type, y->array.type, sums);
  if (w->array.format == CUDNN_TENSOR_NHWC &&
      (x->array.format != CUDNN_TENSOR_NHWC || y->array.format != CUDNN_TENSOR_NHWC))
    return SIM_REFUSE(call, CUDNN_STATUS_NOT_SUPPORTED, "a filter in NHWC needs tensors in NHWC");
  found->function = call->function;
  found->arrays[SIM_X] = x->array;
  found->arrays[SIM_W] = w->array;
  found->arrays[SIM_Y] = y->array;
  found->settings = convolution->settings;
  return CUDNN_STATUS_SUCCESS;
}
