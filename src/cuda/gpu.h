/* A context's state on a GPU, and what the files of the CUDA back end share. */
#ifndef MF_CUDA_GPU_H
#define MF_CUDA_GPU_H

#include "codegen/kernel.h"
#include "core/context.h"
#include "core/error.h"
#include "core/table.h"
#include "cuda/driver.h"

/* A stream, with all that concurrent streams must not share. */
typedef struct mf_lane {
  CUstream stream;
  bool is_borrowed; /* the stream is the host's, and may be CU_STREAM_LEGACY */
  struct mf_lane *next;

  char *staging; /* pinned memory for small uploads, made on first use */
  size_t staged; /* bytes of it that queued copies may still read */

  struct cublasContext *blas; /* made on first use */
  void *blas_workspace;
  CUstream blas_stream; /* where the handle sends its work, if it is bound */
  bool is_blas_bound;

  struct mf_dnn_session *dnn; /* made on first use */
} mf_lane;

typedef struct mf_gpu {
  const mf_driver *driver;
  int ordinal, architecture, multiprocessors; /* the architecture is 90 for sm_90 */
  size_t total_bytes;
  CUdevice device;
  CUcontext primary;
  CUmemoryPool pool; /* NULL where the card has none */

  mf_lane own;     /* the context's, which heads the list */
  mf_lane *lane;   /* where work goes now */
  CUstream stream; /* that lane's, or `capture_stream` during a capture */

  int entries;                    /* of mf_gpu_enter, not yet left */
  CUstreamCaptureMode hosts_mode; /* the thread's, until the last of them is */

  CUstream capture_stream;        /* made on first use */
  struct mf_gathering *gathering; /* while work is only noted, in the current context; see operations.h */

  mf_table fft_plans, dnn_choices, builtins;
  bool dnn_is_off;       /* by the user's wish */
  bool does_without_dnn; /* for that or another reason, which has been logged */
} mf_gpu;

static inline bool mf_gpu_is_capturing(const mf_context *context) {
  const mf_gpu *gpu = context->state;
  return gpu->capture_stream && gpu->stream == gpu->capture_stream;
}

/* ---- Calling the driver and the libraries ---- */

/* Makes the GPU's context current. If it succeeds, mf_gpu_leave restores the thread's own. They nest. */
bool mf_gpu_enter(mf_context *context, mf_error *error);
/* The same, even on a lost GPU, so that the libraries can free their host memory. It fails in a forked child
 * and once the driver has shut down, when there is nothing left to free. */
bool mf_gpu_enter_to_free(mf_context *context);
void mf_gpu_leave(mf_context *context);

/* Whether `status` is success. If not: MF_DEVICE_LOST, MF_OUT_OF_MEMORY or MF_CUDA_ERROR. */
bool mf_gpu_check(mf_context *context, const char *call, CUresult status, mf_error *error);
/* Whether `status` is a failure of this call alone: not exhaustion, and not the loss of the GPU. */
bool mf_gpu_is_refusal(mf_context *context, CUresult status);

/* Calls a function of the driver, and checks its status. */
#define MF_GPU_CALL(context, error, function, ...) \
  mf_gpu_check(context, #function, ((mf_gpu *)(context)->state)->driver->function(__VA_ARGS__), error)

/* The status of `call`, which is repeated after reclaiming memory if it first gives `exhausted`. A capture
 * may neither wait nor free, so it just fails. */
#define MF_RETRYING(context, exhausted, call)                                                         \
  __extension__({                                                                                     \
    __typeof__(call) first_status = (call);                                                           \
    first_status == (exhausted) && !mf_gpu_is_capturing(context) ? (mf_pool_reclaim(context), (call)) \
                                                                 : first_status;                      \
  })

/* A list of them ends with a NULL name. */
typedef struct mf_status_row {
  int status;
  const char *name, *words;
} mf_status_row;

/* Fails with `code` and the row for `status`. Returns false. */
bool mf_fail_status(mf_error *error, mf_code code, const char *call, int status, const mf_status_row *rows);
/* For a library that has failed, in the current context: whether the cause was not the loss of the GPU, which
 * libraries report as failures of their own. */
bool mf_gpu_survived(mf_context *context, mf_error *error);

/* Both need the current context. Whatever queued work may use is destroyed only after the second. */
bool mf_gpu_wait_for_lane(mf_context *context, mf_lane *lane, mf_error *error);
bool mf_gpu_wait_for_all(mf_context *context);

/* Whether the card has too little memory left for a library to start, in the current context. cuBLAS and
 * cuFFT often report that with a vaguer status than their own for exhaustion. */
bool mf_gpu_is_full(mf_context *context);

/* ---- The members of mf_backend, and what closing needs from their files ---- */

bool mf_gpu_allocate(mf_context *context, size_t bytes, void **data, mf_error *error);
void mf_gpu_deallocate(mf_context *context, void *data, size_t bytes);
void mf_gpu_reclaim(mf_context *context);
bool mf_gpu_upload(mf_context *context, void *target, const void *host, size_t bytes, mf_error *error);
bool mf_gpu_download(mf_context *context, void *host, const void *source, size_t bytes, mf_error *error);
bool mf_gpu_copy(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error);
bool mf_gpu_clear(mf_context *context, void *target, size_t bytes, mf_error *error);
bool mf_gpu_sync(mf_context *context, mf_error *error);

extern const mf_stream_functions mf_gpu_streams;
bool mf_gpu_borrow_stream(mf_context *context, void *handle, mf_error *error);
void *mf_gpu_stream_handle(const mf_context *context);
int mf_gpu_keep_device(mf_context *context);
void mf_gpu_free_after_close(int ordinal, void *data);
/* Waits for it, and frees all that it owns. */
void mf_gpu_destroy_lane(mf_context *context, mf_lane *lane);

void *mf_gpu_load(mf_context *context, const struct mf_kernel *kernel, mf_error *error);
/* Compiles CUDA source or finds it in the disk cache, in the current context. */
void *mf_gpu_load_source(mf_context *context, const char *source, const char *entry, mf_error *error);
struct mf_nvrtc_source;
void *mf_gpu_load_module(mf_context *context, const struct mf_nvrtc_source *source, mf_error *error);
CUfunction mf_gpu_function(const void *loaded);
extern const mf_custom_backend mf_gpu_custom;
void mf_gpu_unload(mf_context *context, void *loaded);
bool mf_gpu_launch(mf_context *context, void *program, const struct mf_kernel *kernel, uint64_t *words,
                   mf_error *error);

typedef struct mf_gpu_grid {
  unsigned blocks[3], threads[3], shared_bytes;
} mf_gpu_grid;

/* A list of them ends with a zeroed one. */
typedef struct mf_parameter {
  const void *value;
  size_t bytes;
} mf_parameter;

#define MF_PARAMETER(variable) \
  { &(variable), sizeof(__typeof__(variable)) }

enum { MF_MAX_GPU_PARAMETERS = MF_MAX_WORDS + MF_LAUNCH_WORDS };

/* Every launch goes through here, in the current context. The parameters are copied before it returns. */
bool mf_gpu_queue(mf_context *context, const void *loaded, const mf_gpu_grid *grid,
                  const mf_parameter *parameters, mf_error *error);

bool mf_gpu_gemm(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
                 mf_error *error);
bool mf_gpu_prepare_gemm(mf_context *context, mf_error *error);
void mf_gpu_drop_blas(mf_context *context, mf_lane *lane);

bool mf_gpu_transform(mf_context *context, const mf_transform *transform, void *input, void *output,
                      mf_error *error);
void *mf_gpu_hold_transform(mf_context *context, const mf_transform *transform, mf_error *error);
bool mf_gpu_run_transform(mf_context *context, void *held, const mf_transform *transform, void *input,
                          void *output, mf_error *error);
/* The rest of that, in the current context, for a caller that has the plan's work area. */
bool mf_gpu_execute_plan(mf_context *context, const void *held, const mf_transform *transform, void *input,
                         void *output, void *work_area, mf_error *error);
void mf_gpu_release_transform(mf_context *context, void *held);
void mf_gpu_drop_fft_plans(mf_context *context);

extern const mf_graph_functions mf_gpu_graphs;
extern const mf_routine mf_gpu_convolution, mf_gpu_pooling;

#endif
