/* The table of functions behind which each kind of device stands. */
#ifndef MF_CORE_BACKEND_H
#define MF_CORE_BACKEND_H

#include "core/custom.h"
#include "core/graphs.h"
#include "core/profile.h"
#include "core/routine.h"
#include "core/streams.h"

struct mf_kernel;

typedef enum mf_target { MF_TARGET_CPU, MF_TARGET_CUDA } mf_target;

/* Where a batch of row-major matrices lies, in elements. */
typedef struct mf_matrix_layout {
  bool transposed;      /* what is stored is the operand's transpose */
  int64_t row_stride;   /* between stored rows; at least their length, and 1 */
  int64_t batch_stride; /* not negative; 0 repeats one matrix */
} mf_matrix_layout;

/* c[batch, m, n] = alpha a[batch, m, k] b[batch, k, n] + beta c. Every size is positive, and every size and
 * row stride fits an int. Operands are aligned only to their element. With a beta of 0, c is not read. */
typedef struct mf_gemm {
  mf_dtype dtype; /* f32, f64, c64 or c128; or a half, accumulated in f32, where multiplies_halves is set */
  int64_t batch, m, n, k;
  mf_matrix_layout a, b, c; /* c is not transposed, and its matrices do not overlap */
  double alpha[2], beta[2]; /* real and imaginary parts */
  bool gives_f32;           /* c is f32, though a and b are halves */
  mf_tf32 tf32;
} mf_gemm;

enum { MF_MAX_FFT_RANK = 3 };

/* `batch` dense, unnormalised transforms, out of place, between whole blocks of the pool. The complex side
 * of a real transform has sizes[rank - 1] / 2 + 1 values on its last axis. MF_IRFFT may destroy its input;
 * the others must not. With transforms_in_place, a complex transform's output may be its input.
 * Unused bytes are zero, so that the struct can be a key. */
typedef struct mf_transform {
  mf_fft_kind kind;
  mf_dtype real_dtype; /* f32 or f64 */
  int64_t rank, batch;
  int64_t sizes[MF_MAX_FFT_RANK];
} mf_transform;

/* Work runs in the order of the calls, and may still be running when a call returns. The caller counts
 * `allocations` and `kernels`; the back end counts `compiles` and `launches`. No size is zero. */
typedef struct mf_backend {
  mf_target target;
  bool multiplies_halves;
  bool scatters_in_parallel; /* repeated indices land in any order */
  bool needs_hermitian;      /* MF_IRFFT is undefined unless its input has the symmetry of a real signal */
  bool transforms_in_place;

  /* Sets context->state and context->description. On failure it leaves nothing to close. */
  bool (*open)(mf_context *context, int ordinal, mf_error *error);
  void (*close)(mf_context *context);

  /* Aligned to 64 bytes or more. Exhaustion is MF_OUT_OF_MEMORY, which the pool answers by reclaiming. */
  bool (*allocate)(mf_context *context, size_t bytes, void **data, mf_error *error);
  /* Safe while earlier work still uses the memory. Without `streams`, the context may be NULL. */
  void (*deallocate)(mf_context *context, void *data, size_t bytes);
  /* Drops idle plans, waits for the device, and returns what was deallocated to the system. */
  void (*reclaim)(mf_context *context);

  /* Both are done with the host's memory when they return. */
  bool (*upload)(mf_context *context, void *target, const void *host, size_t bytes, mf_error *error);
  bool (*download)(mf_context *context, void *host, const void *source, size_t bytes, mf_error *error);
  bool (*copy)(mf_context *context, void *target, const void *source, size_t bytes, mf_error *error);
  bool (*clear)(mf_context *context, void *target, size_t bytes, mf_error *error);
  bool (*sync)(mf_context *context, mf_error *error);
  const mf_stream_functions *streams; /* NULL where work is done when its call returns */
  const mf_graph_functions *graphs;   /* NULL where launches cost too little to be worth joining */

  /* Makes a kernel ready to launch, which may compile it. It must outlive the result, which is NULL on
   * failure. */
  void *(*load)(mf_context *context, const struct mf_kernel *kernel, mf_error *error);
  /* For a back end that can also interpret, or NULL: compiles a loaded kernel if the context's `jit` asks for
   * that. `words` are those of a coming launch, or NULL for a kernel that will be replayed. */
  bool (*prepare)(mf_context *context, void *program, const struct mf_kernel *kernel, const uint64_t *words,
                  mf_error *error);
  /* Safe while launches of it are still queued. */
  void (*unload)(mf_context *context, void *program);
  /* `words` are the kernel's arguments, with MF_LAUNCH_WORDS spare ones after them for the back end. */
  bool (*launch)(mf_context *context, void *program, const struct mf_kernel *kernel, uint64_t *words,
                 mf_error *error);

  bool (*gemm)(mf_context *context, const mf_gemm *gemm, const void *a, const void *b, void *c,
               mf_error *error);
  bool (*transform)(mf_context *context, const mf_transform *transform, void *input, void *output,
                    mf_error *error);
  /* For plans that the caller keeps. The first does now whatever the first product would have to. */
  bool (*prepare_gemm)(mf_context *context, mf_error *error);
  /* A reference to the entry of the cache behind `transform`, which outlasts its eviction.
   * NULL on failure. */
  void *(*hold_transform)(mf_context *context, const mf_transform *transform, mf_error *error);
  bool (*run_transform)(mf_context *context, void *held, const mf_transform *transform, void *input,
                        void *output, mf_error *error);
  void (*release_transform)(mf_context *context, void *held);

  const mf_custom_backend *custom;
  const mf_routine *routines[MF_ROUTINE_COUNT];
} mf_backend;

#endif
