/* The stand-in for cuDNN computes what the manual says, and catches each planted bug. Its descriptors are
 * compared with those of the real library, which need no GPU. */
#include "cudasim_harness.h"

#if __has_include(<cudnn.h>)

#include <cudnn.h>
#include <dlfcn.h>

#define BAD CUDNN_STATUS_BAD_PARAM
#define NHWC CUDNN_TENSOR_NHWC
#define F32 CUDNN_DATA_FLOAT

static cudnnHandle_t handle;
static cudnnTensorDescriptor_t x_shape, y_shape;
static cudnnFilterDescriptor_t w_shape;
static cudnnConvolutionDescriptor_t convolution;
static const float one = 1, zero = 0;

typedef struct call {
  const void *alpha, *beta;
  char *x, *w, *y, *workspace;
  size_t workspace_bytes;
  int algorithm;
} call;

static cudnnStatus_t run(call c) {
  return cudnnConvolutionForward(handle, c.alpha, x_shape, c.x, w_shape, c.w, convolution, c.algorithm,
                                 c.workspace, c.workspace_bytes, c.beta, y_shape, c.y);
}

/* Runs `c` with one statement's change. */
#define WITH(c, change) \
  __extension__({       \
    call changed = (c); \
    changed.change;     \
    run(changed);       \
  })

static void describe(cudnnTensorFormat_t format, cudnnDataType_t data, cudnnDataType_t sums) {
  CHECK(!cudnnSetTensor4dDescriptor(x_shape, format, data, 1, 2, 1, 3) &&
        !cudnnSetFilter4dDescriptor(w_shape, data, format, 2, 2, 1, 2) &&
        !cudnnSetTensor4dDescriptor(y_shape, format, data, 1, 2, 1, 2) &&
        !cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, sums));
}

/* A line of three pixels with two channels, and two filters of two taps. The first filter's digits show which
 * element of x met which of w. */
static call start(void) {
  CHECK(!cudnnCreate(&handle) && !cudnnSetStream(handle, gpu.stream) &&
        !cudnnCreateTensorDescriptor(&x_shape) && !cudnnCreateTensorDescriptor(&y_shape) &&
        !cudnnCreateFilterDescriptor(&w_shape) && !cudnnCreateConvolutionDescriptor(&convolution) &&
        !cudnnSetConvolutionMathType(convolution, CUDNN_FMA_MATH));
  describe(NHWC, F32, F32);
  static const float x[] = {1, 2, 3, 4, 5, 6}, w[] = {1000, 100, 10, 1, 0, 0, 0, -1};
  return (call){&one,
                &zero,
                upload(x, sizeof x),
                upload(w, sizeof w),
                allocate(4 * sizeof(float)),
                allocate(1024),
                1024,
                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM};
}

static void stop(void) {
  CHECK(!cudnnDestroyTensorDescriptor(x_shape) && !cudnnDestroyTensorDescriptor(y_shape) &&
        !cudnnDestroyConvolutionDescriptor(convolution));
  CHECK(!cudnnDestroyFilterDescriptor(w_shape) && !cudnnDestroy(handle));
}

/* ---- Results ---- */

static void the_format_and_the_mode_decide_what_meets_what(void) {
  call c = start();
  CHECK(!run(c));
  CHECK_HOLDS(c.y, 1234, -4, 3456, -6);
  CHECK(!cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CONVOLUTION, F32) && !run(c));
  CHECK_HOLDS(c.y, 3412, -2, 5634, -4);
  describe(CUDNN_TENSOR_NCHW, F32, F32);
  CHECK(!run(c));
  CHECK_HOLDS(c.y, 1245, 2356, -5, -6);
  stop();
}

static void groups_padding_stride_and_dilation_are_followed(void) {
  call c = start();
  CHECK(!cudnnSetFilter4dDescriptor(w_shape, F32, NHWC, 2, 1, 1, 2) &&
        !cudnnSetConvolutionGroupCount(convolution, 2) &&
        !cudnnSetConvolution2dDescriptor(convolution, 0, 1, 1, 2, 1, 2, CUDNN_CROSS_CORRELATION, F32) &&
        !run(c));
  CHECK_HOLDS(c.y, 300, 4, 3000, 40);
  stop();
}

static void gradients_are_the_transposes(void) {
  call c = start();
  char *dy = upload((float[]){1, 0, 0, 2}, 4 * sizeof(float)), *dx = allocate(6 * sizeof(float));
  CHECK(!cudnnConvolutionBackwardData(handle, &one, w_shape, c.w, y_shape, dy, convolution,
                                      CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, c.workspace, 1024, &zero, x_shape,
                                      dx));
  CHECK_HOLDS(dx, 1000, 100, 10, 1, 0, -2);
  CHECK(!cudnnConvolutionBackwardFilter(handle, &one, x_shape, c.x, y_shape, dy, convolution,
                                        CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, c.workspace, 1024, &one, w_shape,
                                        c.w));
  CHECK_HOLDS(c.w, 1001, 102, 13, 5, 6, 8, 10, 11);
  stop();
}

static void the_default_math_and_the_first_algorithm_lose_digits(void) {
  call c = start();
  c.x = upload((float[]){0, 0, 0, 4097, 0, 0}, 6 * sizeof(float));
  CHECK(!run(c));
  CHECK_HOLDS(c.y, 4097, -4097);
  cudnnConvolutionFwdAlgoPerf_t best = {0};
  int count = 0;
  CHECK(!cudnnGetConvolutionForwardAlgorithm_v7(handle, x_shape, w_shape, convolution, y_shape, 1, &count,
                                                &best) &&
        count == 1 && best.mathType != CUDNN_FMA_MATH && !WITH(c, algorithm = best.algo));
  CHECK_HOLDS(c.y, 4097 * (1 + 0x1p-7));
  CHECK(!cudnnSetConvolutionMathType(convolution, CUDNN_DEFAULT_MATH) && !run(c));
  CHECK_HOLDS(c.y, 4096, -4096);
  stop();
}

static void sums_in_halves_lose_digits(void) {
  enum { ONE = 0x3c00, HALF_2048 = 0x6800, HALF_2050 = 0x6801 };
  call c = start();
  c.x = upload((uint16_t[6]){HALF_2048, ONE, ONE}, 12);
  c.w = upload((uint16_t[8]){ONE, ONE, ONE}, 16);
  for (int is_wide = 0; is_wide < 2; is_wide++) {
    uint16_t sum = 0;
    describe(NHWC, CUDNN_DATA_HALF, is_wide ? F32 : CUDNN_DATA_HALF);
    CHECK(!run(c));
    download(&sum, c.y, sizeof sum);
    CHECK_INTEGER(sum, is_wide ? HALF_2050 : HALF_2048);
  }
  stop();
}

static void work_waits_on_the_stream_and_scribbles_on_the_workspace(void) {
  call c = start();
  c.workspace = upload((char[1024]){0}, 1024);
  float early = 0, scribbled = 0;
  CHECK(!run(c));
  peek(&early, c.y, sizeof early);
  download(&scribbled, c.workspace, sizeof scribbled);
  CHECK(isnan(early) && isnan(scribbled));
  stop();
}

/* ---- Guards ---- */

static void descriptors_must_agree(void) {
  call c = start();
  CHECK(!cudnnSetTensor4dDescriptor(y_shape, NHWC, F32, 1, 1, 2, 2));
  CHECK_REFUSED(run(c), BAD, "y should be [1, 2, 1, 2]");
  describe(NHWC, F32, CUDNN_DATA_DOUBLE);
  CHECK_REFUSED(run(c), BAD, "no configuration");
  describe(CUDNN_TENSOR_NCHW, F32, F32);
  CHECK(!cudnnSetFilter4dDescriptor(w_shape, F32, NHWC, 2, 2, 1, 2));
  CHECK_REFUSED(run(c), CUDNN_STATUS_NOT_SUPPORTED, "needs tensors in NHWC");
  CHECK(!cudnnSetConvolutionGroupCount(convolution, 2));
  CHECK_REFUSED(run(c), BAD, "2 in each of 2 groups");
  CHECK(!cudnnDestroyFilterDescriptor(w_shape));
  CHECK_REFUSED(run(c), BAD, "filter descriptor is not live");
  CHECK(!cudnnCreateFilterDescriptor(&w_shape));
  CHECK_REFUSED(run(c), BAD, "has not been set");
  stop();
}

static void memory_is_checked(void) {
  call c = start();
  CHECK_REFUSED(WITH(c, workspace_bytes = 16), BAD, "the workspace has 16 bytes");
  CHECK_REFUSED(WITH(c, workspace_bytes = 2048), BAD, "the workspace");
  CHECK_REFUSED(WITH(c, x = (char *)allocate(64) + 4), CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER,
                "not aligned");
  CHECK_REFUSED(WITH(c, w = c.y), BAD, "w");
  CHECK_REFUSED(WITH(c, y = c.x), BAD, "x overlaps the result");
  CHECK_REFUSED(WITH(c, y = c.workspace), BAD, "y overlaps the workspace");
  CHECK_REFUSED(WITH(c, y = allocate_on_other_gpu(16)), BAD, "y");
  CHECK(!run(c));
  stop();
}

static void scalars_and_algorithms_are_checked(void) {
  call c = start();
  CHECK_REFUSED(WITH(c, beta = NULL), BAD, "NULL");
  CHECK_REFUSED(WITH(c, algorithm = 8), BAD, "no algorithm 8");
  CHECK_INTEGER(WITH(c, algorithm = CUDNN_CONVOLUTION_FWD_ALGO_DIRECT), CUDNN_STATUS_NOT_SUPPORTED);
  static const _Alignas(double) float narrow[] = {1, 0};
  describe(NHWC, CUDNN_DATA_DOUBLE, CUDNN_DATA_DOUBLE);
  CHECK_REFUSED(WITH(c, alpha = narrow), BAD, "wrong type");
  stop();
}

static void a_call_needs_the_context_of_its_handle(void) {
  call c = start();
  CUcontext popped;
  cuCtxPushCurrent(gpu.contexts[1]);
  CHECK_REFUSED(run(c), BAD, "another GPU");
  cuCtxPopCurrent(&popped);
  stop();
  CHECK_REFUSED(run(c), BAD, "handle is not live");
}

static void a_handle_is_a_leak(void) { CHECK(!cudnnCreate(&handle)); }
static void a_descriptor_is_a_leak(void) { CHECK(!cudnnCreateFilterDescriptor(&w_shape)); }

static void the_second_convolution_fails_on_request(void) {
  call c = start();
  CHECK(!run(c) && run(c) == CUDNN_STATUS_EXECUTION_FAILED && !run(c));
  stop();
}

/* ---- Against the real library ---- */

enum { ANSWERS = 17, CASES = 2000 };

#define IN(library, function) ((__typeof__(function) *)dlsym(library, #function))

/* The statuses, the strides and the result's sizes, for the numbers of one case. */
static void ask(void *library, const int *n, int answers[ANSWERS]) {
  cudnnTensorDescriptor_t x;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t c;
  cudnnDataType_t type = n[0] % 2 ? F32 : CUDNN_DATA_BFLOAT16;
  cudnnTensorFormat_t format = n[1] % 2 ? NHWC : CUDNN_TENSOR_NCHW;
  int *a = answers, groups = n[2] % 3 + 1, channels = n[3] % 3 + 1;
  IN(library, cudnnCreateTensorDescriptor)(&x);
  IN(library, cudnnCreateFilterDescriptor)(&w);
  IN(library, cudnnCreateConvolutionDescriptor)(&c);
  a[0] = IN(library, cudnnSetTensor4dDescriptor)(
      x, format, type, n[4] % 20, channels * groups + (n[5] % 20 == 0), n[6] % 9 + 10, n[7] % 9 + 10);
  a[1] =
      IN(library, cudnnSetFilter4dDescriptor)(w, type, format, 2 * groups, channels, n[8] % 4 + 1, n[9] % 5);
  a[2] = IN(library, cudnnSetConvolutionGroupCount)(c, groups);
  a[3] = IN(library, cudnnSetConvolution2dDescriptor)(c, n[10] % 9 - 1, n[11] % 3, n[12] % 9, n[13] % 3 + 1,
                                                      n[14] % 3 + 1, n[15] % 3 + 1, CUDNN_CROSS_CORRELATION,
                                                      n[16] % 10 ? F32 : type);
  if (!a[0]) IN(library, cudnnGetTensor4dDescriptor)
  (x, &type, a + 4, a + 5, a + 6, a + 7, a + 8, a + 9, a + 10, a + 11);
  if (!a[0] && !a[1] && !a[3])
    a[12] = IN(library, cudnnGetConvolution2dForwardOutputDim)(c, x, w, a + 13, a + 14, a + 15, a + 16);
  IN(library, cudnnDestroyTensorDescriptor)(x);
  IN(library, cudnnDestroyFilterDescriptor)(w);
  IN(library, cudnnDestroyConvolutionDescriptor)(c);
}

static void *real;

static void descriptors_answer_as_the_real_ones_do(void) {
  uint32_t state = 1;
  int with_results = 0;
  for (int i = 0; i < CASES; i++) {
    int numbers[ANSWERS], ours[ANSWERS] = {0}, theirs[ANSWERS] = {0};
    for (int j = 0; j < ANSWERS; j++) numbers[j] = (int)((state = state * 1664525 + 1013904223) >> 16);
    ask(RTLD_DEFAULT, numbers, ours);
    ask(real, numbers, theirs);
    for (int j = 0; j < ANSWERS; j++)
      if (!CHECK_INTEGER(ours[j], theirs[j])) return;
    with_results += ours[13] > 0;
  }
  CHECK(with_results > CASES / 4 && with_results < CASES);
  CHECK_REPORTED("a size is 0");

  for (int status = 0; status < 6000; status++)
    if (strcmp(cudnnGetErrorString(status), "CUDNN_UNKNOWN_STATUS") != 0)
      CHECK_STRING(cudnnGetErrorString(status), IN(real, cudnnGetErrorString)(status));
}

int main(void) {
  RUN_ALONE(the_format_and_the_mode_decide_what_meets_what);
  RUN_ALONE(groups_padding_stride_and_dilation_are_followed);
  RUN_ALONE(gradients_are_the_transposes);
  RUN_ALONE(the_default_math_and_the_first_algorithm_lose_digits);
  RUN_ALONE(sums_in_halves_lose_digits);
  RUN_ALONE(work_waits_on_the_stream_and_scribbles_on_the_workspace);
  RUN_ALONE(descriptors_must_agree);
  RUN_ALONE(memory_is_checked);
  RUN_ALONE(scalars_and_algorithms_are_checked);
  RUN_ALONE(a_call_needs_the_context_of_its_handle);
  RUN_LEAKING(a_handle_is_a_leak, "cuDNN handle");
  RUN_LEAKING(a_descriptor_is_a_leak, "cuDNN filter descriptor");
  RUN_FAILING(the_second_convolution_fails_on_request, "cudnnConvolutionForward:2:5000");
  /* Bound to itself, since the stand-in has the same names. */
  real = dlopen(MF_CUDA_HOME "/lib64/libcudnn_cnn.so.9", RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND);
  if (real)
    RUN_ALONE(descriptors_answer_as_the_real_ones_do);
  else
    puts("skipped: the comparison with the real cuDNN, which is not in the toolkit's folder");
  return check_finish();
}

#else

int main(void) {
  puts("0 passed, 0 failed, 1 skipped");
  return 0;
}

#endif
