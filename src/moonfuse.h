/* Moonfuse: tensors whose expressions run as fused, compiled kernels on a CPU or a CUDA GPU.
 *
 * Conventions
 * - A fallible call takes a caller-owned mf_error last, which may be NULL. It returns NULL or false on
 *   failure, and then has changed nothing.
 * - Every returned mf_tensor belongs to the caller, who gives it to mf_tensor_release. Arguments are
 *   borrowed.
 * - Axes, indices and the contents of index tensors count from 0, or from the origin that a binding set on
 *   the context. A negative axis or literal index counts from the end. Ranges include both ends.
 * - A context and its tensors are used by one thread at a time. Separate contexts run in parallel.
 * - A call computes in the standard floating-point mode, and returns with the thread in the mode that it had.
 *
 * Bindings preprocess this file with MF_DECLARATIONS_ONLY defined to get their declarations. */
#ifndef MOONFUSE_H
#define MOONFUSE_H

#ifdef MF_DECLARATIONS_ONLY
#define MF_API
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#define MF_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mf_context mf_context;
typedef struct mf_tensor mf_tensor;
typedef struct mf_generator mf_generator;
typedef struct mf_file mf_file;
typedef struct mf_profile mf_profile;

enum {
  MF_MAX_RANK = 8,
  MF_ALL_AXES = -1, /* as a count of axes: every axis */
  MF_MAX_FIELDS = 6
};

/* The library's version, as "major.minor.patch". */
MF_API const char *mf_version(void);

/* ---- Errors ---- */

/* X(code, fields beside op, description). New codes go last, so that values never change. */
#define MF_ERROR_CODES(X)                                                                                 \
  X(INVALID_DIMENSION, "dim", "a size is negative, or nested data is ragged")                             \
  X(EMPTY_REDUCTION, "axis", "a minimum, a maximum or the index of one was asked of no elements")         \
  X(AXIS_OUT_OF_RANGE, "axis ndim", "the tensor has no such axis")                                        \
  X(INVALID_PERMUTATION, "axes ndim", "a list of axes has the wrong length or a repeat")                  \
  X(RESHAPE_MISMATCH, "shape target", "the two shapes hold different numbers of elements")                \
  X(MULTIPLE_INFERRED_DIMS, "target", "a shape has more than one -1")                                     \
  X(SQUEEZE_NOT_ONE, "axis size", "only an axis of size 1 can be removed")                                \
  X(BROADCAST_MISMATCH, "left right", "two shapes cannot be broadcast together")                          \
  X(RANK_MISMATCH, "operand actual expected min", "an operand has the wrong number of axes")              \
  X(SHAPE_MISMATCH, "operand expected actual", "an operand has the wrong shape")                          \
  X(MATMUL_SHAPE_MISMATCH, "left right", "the shapes of a matrix product do not agree")                   \
  X(CHANNEL_MISMATCH, "input_channels kernel_channels", "an input and its kernel differ in channels")     \
  X(KERNEL_LARGER_THAN_INPUT, "input kernel", "a convolution or pooling window exceeds its input")        \
  X(NOT_DIVISIBLE, "param value divisor", "a size does not divide into equal parts")                      \
  X(INDEX_OUT_OF_BOUNDS, "index size", "an index lies outside its axis")                                  \
  X(INVALID_ARGUMENT, "param value expected", "an argument has the wrong type or an impossible value")    \
  X(INVALID_VARIANCE, "channel", "a variance plus epsilon is not positive")                               \
  X(CONFLICTING_OPTIONS, "options", "two options exclude each other")                                     \
  X(INTEGER_CONVERSION, "param value", "an integer is needed, and the value is not one that fits")        \
  X(TYPE_MISMATCH, "operand expected actual", "an operand has the wrong dtype")                           \
  X(FLOAT_REQUIRED, "operand dtype", "the operation needs a floating-point dtype")                        \
  X(UNSUPPORTED, "reason", "the request is valid but not available")                                      \
  X(LIMIT_EXCEEDED, "what limit actual", "a documented limit of rank, nesting or size was passed")        \
  X(EMPTY_ALLOCATION, "", "a buffer needs at least one element")                                          \
  X(ALLOCATION_OVERFLOW, "elements element_bytes", "the size in bytes cannot be represented")             \
  X(OUT_OF_MEMORY, "device requested in_use limit", "memory ran out, even after reclaiming")              \
  X(LENGTH_MISMATCH, "operand expected actual", "a transfer or a plan got the wrong number of elements")  \
  X(INVALID_RANGE, "start count length", "a copy range is empty or leaves its buffer")                    \
  X(BUFFER_TOO_SMALL, "expected actual", "the memory given has too few bytes")                            \
  X(WORKSPACE_REQUIRED, "bytes", "a workspace is missing or too small")                                   \
  X(USE_AFTER_FREE, "", "a freed tensor or buffer, or a closed context, was used")                        \
  X(INVALID_LAUNCH, "reason", "a launch is empty or past the device's limits")                            \
  X(LAUNCH_FAILED, "kernel reason", "the device refused or failed a kernel")                              \
  X(CODEGEN_FAILED, "reason", "a kernel's source could not be generated")                                 \
  X(COMPILE_FAILED, "kernel log", "a kernel did not compile or load")                                     \
  X(VARIABLE_OUT_OF_RANGE, "name value min max", "a variable was bound outside its bounds")               \
  X(SYMBOLIC_SHAPE, "name", "a concrete size or data was asked of a symbolic shape")                      \
  X(SYMBOLIC_SHAPE_UNSUPPORTED, "name", "the operation needs a concrete size")                            \
  X(NO_BUFFER, "", "a traced value has no data to read")                                                  \
  X(OUTPUT_COUNT_MISMATCH, "expected actual", "the number of targets differs from the number of results") \
  X(CUDA_ERROR, "call status name", "the CUDA driver or NVRTC reported a failure")                        \
  X(BLAS_ERROR, "call status name", "the matrix library reported a failure")                              \
  X(FFT_ERROR, "call status name", "the FFT library reported a failure")                                  \
  X(DNN_ERROR, "call status name", "cuDNN reported a failure")                                            \
  X(DEVICE_UNAVAILABLE, "device reason", "a device, its driver or a library that it needs is missing")    \
  X(DEVICE_MISMATCH, "expected actual", "operands are on different devices")                              \
  X(DEVICE_LOST, "device reason", "the device cannot be used again in this process")                      \
  X(THREAD_POOL_FAILED, "reason", "worker threads could not be started")                                  \
  X(IO_ERROR, "path errno", "a file or folder could not be read or written")                              \
  X(FORMAT_ERROR, "path reason line", "a file's contents are not valid")                                  \
  X(INTERRUPTED, "", "the user or the host asked to stop")                                                \
  X(INTERNAL, "stage reason", "a verifier found a defect in Moonfuse itself")

#define MF_DECLARE_CODE(code, fields, description) MF_##code,
typedef enum mf_code { MF_OK, MF_ERROR_CODES(MF_DECLARE_CODE) MF_CODE_COUNT } mf_code;

typedef enum mf_field_kind {
  MF_FIELD_INTEGER, /* integer */
  MF_FIELD_INDEX,   /* integer: an axis or index, as the caller wrote it */
  MF_FIELD_NUMBER,  /* number */
  MF_FIELD_STRING,  /* the string at mf_error.strings + integer */
  MF_FIELD_SHAPE    /* the first `integer` entries of shape */
} mf_field_kind;

typedef struct mf_field {
  const char *name; /* static */
  mf_field_kind kind;
  int64_t integer;
  double number;
  int64_t shape[MF_MAX_RANK];
} mf_field;

/* Written only by a call that fails. It owns nothing, and can be copied. */
typedef struct mf_error {
  mf_code code;
  int field_count;
  char op[32];       /* the public call that failed, without "mf_" */
  char message[512]; /* starts with op and ": " */
  mf_field fields[MF_MAX_FIELDS];
  char strings[2048];
} mf_error;

/* Each returns NULL for an unknown code. */
MF_API const char *mf_code_name(mf_code code);
MF_API const char *mf_code_description(mf_code code);
MF_API const char *mf_code_fields(mf_code code);
/* The field of this name, or NULL. */
MF_API const mf_field *mf_error_field(const mf_error *error, const char *name);

/* ---- Dtypes ---- */

typedef enum mf_dtype {
  MF_DEFAULT_DTYPE = -1, /* let the call choose */
  MF_BOOL,               /* one byte, 0 or 1 */
  MF_U8,
  MF_U16,
  MF_U32,
  MF_U64,
  MF_I8,
  MF_I16,
  MF_I32,
  MF_I64,
  MF_F16,
  MF_BF16,
  MF_F32,
  MF_F64,
  MF_C64,
  MF_C128,
  MF_DTYPE_COUNT
} mf_dtype;

/* NULL and 0 for an unknown dtype. */
MF_API const char *mf_dtype_name(mf_dtype dtype);
MF_API size_t mf_dtype_size(mf_dtype dtype);

/* ---- Contexts ---- */

typedef struct mf_stats {
  int64_t kernels;        /* distinct kernels generated */
  int64_t compiles;       /* compiler runs */
  int64_t launches;       /* kernels and library calls */
  int64_t allocations;    /* blocks taken from the system or the driver */
  int64_t bytes_in_use;   /* device memory that holds data */
  int64_t bytes_cached;   /* device memory that waits in the pool */
  int64_t peak_bytes;     /* the most that bytes_in_use has been */
  int64_t graph_bytes;    /* host memory in handles and nodes, for a binding to tell its collector */
  int64_t graph_launches; /* calls of compiled functions that went to a GPU as one CUDA graph */
} mf_stats;

/* Usable GPUs: "cuda:0" up to one less than this. */
MF_API int mf_cuda_device_count(void);

/* Each writes a path, or fails with the reason why there is none: the C compiler of CPU kernels, and the
 * folder in which a new context keeps compiled kernels, which is created if need be. */
MF_API bool mf_locate_compiler(char *path, size_t bytes, mf_error *error);
MF_API bool mf_locate_cache(char *path, size_t bytes, mf_error *error);

/* Opens "cpu", "cuda" or "cuda:N". NULL means MOONFUSE_DEVICE, else a GPU if there is one, else the CPU.
 * MOONFUSE_THREADS, MOONFUSE_CACHE_DIR, MOONFUSE_CACHE_LIMIT and MOONFUSE_JIT give the first settings. */
MF_API mf_context *mf_context_create(const char *device, mf_error *error);
/* The same for a GPU, whose tensors are then computed on the host's CUstream or cudaStream_t. That belongs to
 * the device's primary context, or is NULL for the legacy stream. The host destroys it, once the context has
 * closed. A NULL device is "cuda". */
MF_API mf_context *mf_context_create_on_stream(const char *device, void *cuda_stream, mf_error *error);
/* The CUstream on which tensors are computed, which is CU_STREAM_LEGACY for the legacy one. NULL on the CPU,
 * and once the context is closed. */
MF_API void *mf_context_cuda_stream(const mf_context *context);
/* Gives up the caller's reference. The context lasts until its last tensor is released. NULL is ignored. */
MF_API void mf_context_release(mf_context *context);
/* Waits for the device and returns all of the context's memory there, even that of live tensors and buffers.
 * Every fallible call on the context or on what was made in it is then MF_USE_AFTER_FREE. Each must still be
 * released, in any order. NULL and a closed context are ignored. */
MF_API void mf_context_close(mf_context *context);
MF_API bool mf_context_is_closed(const mf_context *context);
/* What keeps the context alive: its creator until mf_context_release, and each tensor or other object. */
MF_API int64_t mf_context_references(const mf_context *context);
/* "cpu" or "cuda:N". */
MF_API const char *mf_context_device(const mf_context *context);
/* The hardware, in words. */
MF_API const char *mf_context_description(const mf_context *context);
/* Live counters, valid as long as the context. */
MF_API const mf_stats *mf_context_stats(const mf_context *context);
MF_API int mf_context_threads(const mf_context *context);
MF_API int64_t mf_context_cache_limit(const mf_context *context);

/* The number, 0 or 1, from which tensors created from now on, and results of them, count. */
MF_API bool mf_context_set_origin(mf_context *context, int origin, mf_error *error);
/* From 1 to 1024 CPU threads, the caller included. */
MF_API bool mf_context_set_threads(mf_context *context, int64_t threads, mf_error *error);
/* In bytes; 0 for none. */
MF_API bool mf_context_set_memory_limit(mf_context *context, int64_t bytes, mf_error *error);
/* Where compiled kernels are kept. The folder is created if need be. */
MF_API bool mf_context_set_cache_dir(mf_context *context, const char *path, mf_error *error);
/* The bytes that kernels may take there; 0 for no limit. Adding one removes those that were used longest ago.
 */
MF_API bool mf_context_set_cache_limit(mf_context *context, int64_t bytes, mf_error *error);
/* How the CPU runs fused kernels. "auto" interprets one until its work repays compiling, or for good where no
 * compiler works; "wait" always compiles; "off" always interprets. Custom kernels are compiled under all. */
MF_API bool mf_context_set_jit(mf_context *context, const char *mode, mf_error *error);
/* Lets f32 matrix products and convolutions on a GPU round their inputs to TF32. */
MF_API bool mf_context_set_tf32(mf_context *context, bool allowed, mf_error *error);
/* Waits for the device to finish all that was evaluated, and the work of every stream. */
MF_API bool mf_sync(mf_context *context, mf_error *error);
/* Waits for the device, and returns cached memory and idle plans to the system. */
MF_API bool mf_reclaim(mf_context *context, mf_error *error);
/* Monotonic wall-clock seconds. */
MF_API double mf_clock(void);

/* ---- Monitors: a host's interrupts and log, for any number of contexts ---- */

typedef struct mf_monitor mf_monitor;

typedef enum mf_log_level { MF_LOG_DEBUG, MF_LOG_INFO, MF_LOG_WARNING } mf_log_level;

/* It runs inside a call, on that call's thread, and must call neither Moonfuse nor Lua. The message is one
 * line for people to read, and lasts until it returns. */
typedef void mf_log_function(void *user, mf_log_level level, const char *message);

MF_API mf_monitor *mf_monitor_create(mf_error *error);
/* Both may be called on any thread, and ignore NULL. */
MF_API mf_monitor *mf_monitor_retain(mf_monitor *monitor);
MF_API void mf_monitor_release(mf_monitor *monitor);
/* The context takes its own reference. NULL removes the one that it has. */
MF_API void mf_context_set_monitor(mf_context *context, mf_monitor *monitor);
/* Asks for MF_INTERRUPTED from a call that is running work in one of the monitor's contexts. The request
 * waits until such a call takes it or it is cleared, and requests that wait together count as one. Safe on
 * any thread, and in a signal handler. */
MF_API void mf_monitor_interrupt(mf_monitor *monitor);
/* Withdraws the request, and says whether one was waiting. Safe likewise. */
MF_API bool mf_monitor_clear_interrupt(mf_monitor *monitor);
/* Sends messages of the level `least` or above to `log`, or to nowhere for NULL. None of the monitor's
 * contexts may be in use on another thread. */
MF_API void mf_monitor_set_log(mf_monitor *monitor, mf_log_level least, mf_log_function *log, void *user);

/* ---- Profiling ---- */

/* The totals of one kernel or library call. */
typedef struct mf_profile_row {
  const char *name;
  int64_t calls;
  double seconds;                    /* on the device, without compiling */
  int64_t bytes_read, bytes_written; /* of operands and results, each element counted once a call */
} mf_profile_row;

/* Records what the context runs from now on. Profiles may overlap. */
MF_API mf_profile *mf_profile_start(mf_context *context, mf_error *error);
/* Waits for what was recorded, and records no more. Closing the context stops a profile too. */
MF_API bool mf_profile_stop(mf_profile *profile, mf_error *error);
/* The rows of a stopped profile, slowest first, and NULL past the last. Valid as long as the profile. */
MF_API const mf_profile_row *mf_profile_row_at(const mf_profile *profile, int64_t index);
/* NULL is ignored. */
MF_API void mf_profile_release(mf_profile *profile);

/* ---- Creation. MF_DEFAULT_DTYPE gives f32 unless noted. ---- */

/* Copies row-major host data. */
MF_API mf_tensor *mf_from_host(mf_context *context, const void *data, mf_dtype dtype, const int64_t *shape,
                               int ndim, mf_error *error);

/* A literal is a script's number or nested list. It goes wherever a tensor operand does, and takes the
 * device and dtype of the tensors beside it; a value that an integer dtype cannot hold is
 * MF_INTEGER_CONVERSION. `data` is copied, and `storage` is bool, i64, u64, f64 or c128. Alone, a literal
 * lives on `context`, as bool, i64, u64, f32 or c64. */
MF_API mf_tensor *mf_literal(mf_context *context, const void *data, mf_dtype storage, const int64_t *shape,
                             int ndim, mf_error *error);
/* The rank-0 literal of a double. */
MF_API mf_tensor *mf_number(mf_context *context, double value, mf_error *error);

/* A tensor on `context` with the values of a literal, or of a tensor from anywhere. By default it has the
 * source's dtype. */
MF_API mf_tensor *mf_convert(mf_context *context, const mf_tensor *source, mf_dtype dtype, mf_error *error);
/* `value` broadcast to `shape`. By default it has the value's dtype. */
MF_API mf_tensor *mf_full(mf_context *context, const int64_t *shape, int ndim, const mf_tensor *value,
                          mf_dtype dtype, mf_error *error);
MF_API mf_tensor *mf_eye(mf_context *context, int64_t n, mf_dtype dtype, mf_error *error);
/* from, from + step, and so on while within `to`. */
MF_API mf_tensor *mf_range(mf_context *context, double from, double to, double step, mf_dtype dtype,
                           mf_error *error);
/* The same, exact for all 64-bit integers. */
MF_API mf_tensor *mf_range_integers(mf_context *context, int64_t from, int64_t to, int64_t step,
                                    mf_dtype dtype, mf_error *error);
MF_API mf_tensor *mf_linspace(mf_context *context, double from, double to, int64_t n, mf_dtype dtype,
                              mf_error *error);
/* Writes `count` grids, with matrix indexing, from `count` vectors. */
MF_API bool mf_meshgrid(const mf_tensor *const *vectors, int count, mf_tensor **grids, mf_error *error);

/* ---- Random numbers: one stream for a seed, on every device ---- */

MF_API mf_generator *mf_generator_create(uint64_t seed, mf_error *error);
MF_API void mf_generator_release(mf_generator *generator);
/* Restarts the stream. */
MF_API void mf_generator_seed(mf_generator *generator, uint64_t seed);
/* Values from `low` up to, and never equal to, `high`. */
MF_API mf_tensor *mf_random_uniform(mf_context *context, mf_generator *generator, const int64_t *shape,
                                    int ndim, double low, double high, mf_dtype dtype, mf_error *error);
MF_API mf_tensor *mf_random_normal(mf_context *context, mf_generator *generator, const int64_t *shape,
                                   int ndim, double mean, double std, mf_dtype dtype, mf_error *error);
/* Both bounds are included. The default dtype is i64. */
MF_API mf_tensor *mf_random_integers(mf_context *context, mf_generator *generator, const int64_t *shape,
                                     int ndim, int64_t low, int64_t high, mf_dtype dtype, mf_error *error);
/* Each of `n` indices once, in random order. The default dtype is i64. */
MF_API mf_tensor *mf_random_permutation(mf_context *context, mf_generator *generator, int64_t n,
                                        mf_dtype dtype, mf_error *error);
/* An index along the last axis for each row, with the probabilities of its softmax. A row that holds NaN or
 * only -inf is MF_INVALID_ARGUMENT. The default dtype is i64. */
MF_API mf_tensor *mf_random_categorical(mf_generator *generator, const mf_tensor *logits, mf_dtype dtype,
                                        mf_error *error);
/* Two u64, from which mf_generator_set_state resumes the stream. */
MF_API mf_tensor *mf_generator_state(mf_context *context, const mf_generator *generator, mf_error *error);
MF_API bool mf_generator_set_state(mf_generator *generator, const mf_tensor *state, mf_error *error);

/* ---- Handles ---- */

/* NULL is ignored. */
MF_API void mf_tensor_release(mf_tensor *x);
MF_API int mf_tensor_ndim(const mf_tensor *x);
/* Valid as long as the handle. */
MF_API const int64_t *mf_tensor_shape(const mf_tensor *x);
MF_API int64_t mf_tensor_numel(const mf_tensor *x);
MF_API mf_dtype mf_tensor_dtype(const mf_tensor *x);
/* Borrowed. */
MF_API mf_context *mf_tensor_context(const mf_tensor *x);
/* The size of one axis, or -1 on failure. */
MF_API int64_t mf_size(const mf_tensor *x, int64_t axis, mf_error *error);
/* The same value, which later writes to either do not share. */
MF_API mf_tensor *mf_copy(const mf_tensor *x, mf_error *error);
/* From float to integer it truncates and saturates, with NaN giving 0.
 * From complex it takes the real part. */
MF_API mf_tensor *mf_astype(const mf_tensor *x, mf_dtype dtype, mf_error *error);
/* The same, but a value that an integer or bool dtype cannot hold is MF_INTEGER_CONVERSION, and complex to
 * real is MF_TYPE_MISMATCH. Where a value might not fit, it evaluates x and waits, as the check of indices
 * does. */
MF_API mf_tensor *mf_astype_exact(const mf_tensor *x, mf_dtype dtype, mf_error *error);

/* ---- Running and reading ---- */

/* Schedules the tensors together, so that they share kernels. It does not wait for a GPU. */
MF_API bool mf_eval(const mf_tensor *const *tensors, int64_t count, mf_error *error);
/* Evaluates x and copies it, row-major, to `bytes` bytes of host memory. `dtype` is x's own (also
 * MF_DEFAULT_DTYPE) or, to convert exactly on the host, i64 for a signed integer, u64 for an unsigned one,
 * f64 for a float, and c128 for a complex number. */
MF_API bool mf_read(const mf_tensor *x, void *data, size_t bytes, mf_dtype dtype, mf_error *error);
/* Reads the one element at `ndim` indices, likewise. */
MF_API bool mf_read_element(const mf_tensor *x, const int64_t *indices, int ndim, void *data, size_t bytes,
                            mf_dtype dtype, mf_error *error);
/* The steps that mf_eval would run, and each kernel's source for `target`: "cpu", "cuda", or NULL for the
 * tensors' device. It runs nothing and needs no GPU. Give the result to mf_string_release. */
MF_API char *mf_explain(const mf_tensor *const *tensors, int64_t count, const char *target, mf_error *error);
MF_API void mf_string_release(char *string);

/* ---- Elementwise operations, with NumPy's broadcasting and PyTorch's promotion ---- */

/* X(constant, name). New operations go last. */
/* clang-format off */
#define MF_UNARY_OPS(X) \
  X(NEG, neg) X(ABS, abs) X(SIGN, sign) X(SQUARE, square) X(SQRT, sqrt) X(RSQRT, rsqrt) X(EXP, exp) \
  X(EXP2, exp2) X(EXPM1, expm1) X(LOG, log) X(LOG2, log2) X(LOG10, log10) X(LOG1P, log1p) X(SIN, sin) \
  X(COS, cos) X(TAN, tan) X(ASIN, asin) X(ACOS, acos) X(ATAN, atan) X(SINH, sinh) X(COSH, cosh) \
  X(TANH, tanh) X(ERF, erf) X(FLOOR, floor) X(CEIL, ceil) X(ROUND, round) X(TRUNC, trunc) X(ISNAN, isnan) \
  X(ISINF, isinf) X(ISFINITE, isfinite) X(LOGICAL_NOT, logical_not) X(BIT_NOT, bit_not) X(REAL, real) \
  X(IMAG, imag) X(CONJ, conj) X(ANGLE, angle)
#define MF_BINARY_OPS(X) \
  X(ADD, add) X(SUB, sub) X(MUL, mul) X(DIV, div) X(FLOOR_DIV, floor_div) X(MOD, mod) X(POW, pow) \
  X(ATAN2, atan2) X(MINIMUM, minimum) X(MAXIMUM, maximum) X(EQ, eq) X(NE, ne) X(LT, lt) X(LE, le) X(GT, gt) \
  X(GE, ge) X(LOGICAL_AND, logical_and) X(LOGICAL_OR, logical_or) X(LOGICAL_XOR, logical_xor) \
  X(BIT_AND, bit_and) X(BIT_OR, bit_or) X(BIT_XOR, bit_xor) X(SHIFT_LEFT, shift_left) \
  X(SHIFT_RIGHT, shift_right) X(COMPLEX, complex)
#define MF_REDUCTIONS(X) \
  X(SUM, sum) X(PROD, prod) X(MEAN, mean) X(VAR, var) X(STD, std) X(MIN, min) X(MAX, max) X(ANY, any) \
  X(ALL, all) X(NORM, norm) X(ARGMIN, argmin) X(ARGMAX, argmax)
/* clang-format on */

#define MF_DECLARE_OP(constant, name) MF_##constant,
typedef enum mf_unary_op { MF_UNARY_OPS(MF_DECLARE_OP) MF_UNARY_COUNT } mf_unary_op;
typedef enum mf_binary_op { MF_BINARY_OPS(MF_DECLARE_OP) MF_BINARY_COUNT } mf_binary_op;
typedef enum mf_reduction { MF_REDUCTIONS(MF_DECLARE_OP) MF_REDUCTION_COUNT } mf_reduction;

/* Each returns NULL for an unknown operation. */
MF_API const char *mf_unary_name(mf_unary_op op);
MF_API const char *mf_binary_name(mf_binary_op op);
MF_API const char *mf_reduction_name(mf_reduction op);

MF_API mf_tensor *mf_unary(mf_unary_op op, const mf_tensor *x, mf_error *error);
MF_API mf_tensor *mf_binary(mf_binary_op op, const mf_tensor *a, const mf_tensor *b, mf_error *error);
/* Either bound may be NULL. */
MF_API mf_tensor *mf_clip(const mf_tensor *x, const mf_tensor *low, const mf_tensor *high, mf_error *error);
/* `condition` is bool. */
MF_API mf_tensor *mf_where(const mf_tensor *condition, const mf_tensor *a, const mf_tensor *b,
                           mf_error *error);
/* Whether |a - b| <= atol + rtol * |b| everywhere. NumPy's defaults are 1e-5 and 1e-8. */
MF_API bool mf_allclose(const mf_tensor *a, const mf_tensor *b, double rtol, double atol, bool *close,
                        mf_error *error);

/* ---- Reductions ---- */

typedef struct mf_reduce_options {
  bool keepdim;
  bool promote;   /* return the f32 in which halves accumulate */
  mf_dtype dtype; /* convert the input to this first, and return it; or MF_DEFAULT_DTYPE */
  double ddof;    /* var and std; usually 0 */
  double p;       /* norm; usually 2 */
} mf_reduce_options;

/* Reduces over `count` axes, or MF_ALL_AXES. argmin and argmax take one axis, or all for a flat index.
 * NULL options are the usual ones. */
MF_API mf_tensor *mf_reduce(mf_reduction op, const mf_tensor *x, const int64_t *axes, int count,
                            const mf_reduce_options *options, mf_error *error);

/* ---- Order ---- */

/* Integers and bool give i64, except that u64 stays. Floats accumulate in f64. */
MF_API mf_tensor *mf_cumsum(const mf_tensor *x, int64_t axis, mf_error *error);
MF_API mf_tensor *mf_cumprod(const mf_tensor *x, int64_t axis, mf_error *error);
/* Of a real dtype. In either direction equal elements stay in order, -0 equals 0, and NaN comes last. */
MF_API mf_tensor *mf_sort(const mf_tensor *x, int64_t axis, bool descending, mf_error *error);
MF_API mf_tensor *mf_argsort(const mf_tensor *x, int64_t axis, bool descending, mf_error *error);
/* Writes the first `k` of what those two give, descending if `largest`. */
MF_API bool mf_topk(const mf_tensor *x, int64_t k, int64_t axis, bool largest, mf_tensor **values,
                    mf_tensor **indices, mf_error *error);

/* ---- Movement ---- */

typedef enum mf_pad_mode { MF_PAD_CONSTANT, MF_PAD_EDGE, MF_PAD_REFLECT, MF_PAD_WRAP } mf_pad_mode;

/* One size may be -1. */
MF_API mf_tensor *mf_reshape(const mf_tensor *x, const int64_t *shape, int ndim, mf_error *error);
MF_API mf_tensor *mf_flatten(const mf_tensor *x, mf_error *error);
MF_API mf_tensor *mf_permute(const mf_tensor *x, const int64_t *axes, int count, mf_error *error);
MF_API mf_tensor *mf_transpose(const mf_tensor *x, int64_t a, int64_t b, mf_error *error);
/* Swaps the last two axes; below rank 2 it changes nothing. */
MF_API mf_tensor *mf_t(const mf_tensor *x, mf_error *error);
MF_API mf_tensor *mf_expand(const mf_tensor *x, const int64_t *shape, int ndim, mf_error *error);
/* MF_ALL_AXES removes every axis of size 1. */
MF_API mf_tensor *mf_squeeze(const mf_tensor *x, const int64_t *axes, int count, mf_error *error);
MF_API mf_tensor *mf_unsqueeze(const mf_tensor *x, int64_t axis, mf_error *error);
MF_API mf_tensor *mf_flip(const mf_tensor *x, const int64_t *axes, int count, mf_error *error);
/* One shift for each axis. With MF_ALL_AXES, shifts[0] rolls the flattened tensor. */
MF_API mf_tensor *mf_roll(const mf_tensor *x, const int64_t *shifts, const int64_t *axes, int count,
                          mf_error *error);
MF_API mf_tensor *mf_tile(const mf_tensor *x, const int64_t *counts, int count, mf_error *error);
/* `widths` holds `pairs` (before, after) pairs: one for each axis, or one for all. A NULL value is 0. */
MF_API mf_tensor *mf_pad(const mf_tensor *x, const int64_t *widths, int pairs, mf_pad_mode mode,
                         const mf_tensor *value, mf_error *error);
MF_API mf_tensor *mf_concat(const mf_tensor *const *parts, int64_t count, int64_t axis, mf_error *error);
MF_API mf_tensor *mf_stack(const mf_tensor *const *parts, int64_t count, int64_t axis, mf_error *error);
/* A script's list that holds tensors: a stack on a new first axis.
 * One of traced numbers is like a literal. */
MF_API mf_tensor *mf_list(const mf_tensor *const *items, int64_t count, mf_error *error);
/* Writes `count` equal parts. With NULL `parts` it only checks, so that the caller can allocate after. */
MF_API bool mf_split(const mf_tensor *x, int64_t count, int64_t axis, mf_tensor **parts, mf_error *error);
MF_API mf_tensor *mf_tril(const mf_tensor *x, int64_t k, mf_error *error);
MF_API mf_tensor *mf_triu(const mf_tensor *x, int64_t k, mf_error *error);

/* ---- Indexing. Index tensors are checked by the call that takes them. ---- */

typedef enum mf_selector_kind {
  MF_SELECT_POINT, /* `from` alone; the axis is dropped */
  MF_SELECT_RANGE, /* `from` to `to` by `step` */
  MF_SELECT_REST,  /* `from` to the end that `step` heads for */
  MF_SELECT_ALL    /* the whole axis, by `step` */
} mf_selector_kind;

typedef struct mf_selector {
  mf_selector_kind kind;
  int64_t from, to, step;
} mf_selector;

/* Applies one selector to each of the first `count` axes. A write to the result goes to that place in x. */
MF_API mf_tensor *mf_index(mf_tensor *x, const mf_selector *selectors, int count, mf_error *error);
/* Applies one selector to one axis. The result is an ordinary value. */
MF_API mf_tensor *mf_slice(const mf_tensor *x, int64_t axis, const mf_selector *selector, mf_error *error);
/* The shape of `indices` replaces `axis`. */
MF_API mf_tensor *mf_take(const mf_tensor *x, const mf_tensor *indices, int64_t axis, mf_error *error);
/* `indices` has x's rank and, off `axis`, no larger sizes. The result has its shape. */
MF_API mf_tensor *mf_gather(const mf_tensor *x, const mf_tensor *indices, int64_t axis, mf_error *error);
/* x with `values` at the places that mf_gather would read. Of repeated indices the last wins. */
MF_API mf_tensor *mf_scatter(const mf_tensor *x, const mf_tensor *indices, const mf_tensor *values,
                             int64_t axis, mf_error *error);
MF_API mf_tensor *mf_scatter_add(const mf_tensor *x, const mf_tensor *indices, const mf_tensor *values,
                                 int64_t axis, mf_error *error);
/* x[key]: an integer key takes along the first axis. A bool key is a mask over x's first axes, which become
 * one axis of the elements where it is true; that waits for the device, to learn how many. */
MF_API mf_tensor *mf_index_by(const mf_tensor *x, const mf_tensor *key, mf_error *error);
/* [count, ndim]: the indices of the elements that are not zero, in row-major order. It waits likewise. */
MF_API mf_tensor *mf_nonzero(const mf_tensor *x, mf_error *error);

/* ---- Writes. Each changes x alone, and keeps its shape and dtype; `value` is broadcast. ---- */

MF_API bool mf_assign(mf_tensor *x, const mf_tensor *value, mf_error *error);
/* As mf_assign, for a value of one element. */
MF_API bool mf_fill(mf_tensor *x, const mf_tensor *value, mf_error *error);
/* x = op(x, value), unless that gives a wider kind of dtype, as integer division does. */
MF_API bool mf_update(mf_binary_op op, mf_tensor *x, const mf_tensor *value, mf_error *error);
MF_API bool mf_assign_index(mf_tensor *x, const mf_selector *selectors, int count, const mf_tensor *value,
                            mf_error *error);
/* x[key] = value. A bool key is a mask over x's first axes; an integer key picks along the first axis. */
MF_API bool mf_assign_by(mf_tensor *x, const mf_tensor *key, const mf_tensor *value, mf_error *error);

/* ---- Products ---- */

/* NumPy's rules. */
MF_API mf_tensor *mf_matmul(const mf_tensor *a, const mf_tensor *b, mf_error *error);
/* NumPy's rules: a's last axis against b's only or second-to-last axis. */
MF_API mf_tensor *mf_dot(const mf_tensor *a, const mf_tensor *b, mf_error *error);
/* Of the flattened operands. */
MF_API mf_tensor *mf_outer(const mf_tensor *a, const mf_tensor *b, mf_error *error);
/* NumPy's subscripts, such as "...ij,jk->...ik", for 1 to 64 operands. */
MF_API mf_tensor *mf_einsum(const char *spec, const mf_tensor *const *operands, int64_t count,
                            mf_error *error);

/* ---- Fourier transforms, with NumPy's meanings ---- */

typedef enum mf_fft_kind { MF_FFT, MF_IFFT, MF_RFFT, MF_IRFFT } mf_fft_kind;
typedef enum mf_fft_norm { MF_NORM_BACKWARD, MF_NORM_ORTHO, MF_NORM_FORWARD } mf_fft_norm;

/* Transforms `count` axes, or MF_ALL_AXES. NULL `axes` are the last ones. `sizes` crops or pads each axis
 * first (for MF_IRFFT it gives the result's sizes), and may be NULL. */
MF_API mf_tensor *mf_fft(mf_fft_kind kind, const mf_tensor *x, const int64_t *sizes, const int64_t *axes,
                         int count, mf_fft_norm norm, mf_error *error);
MF_API mf_tensor *mf_fftfreq(mf_context *context, int64_t n, double spacing, mf_dtype dtype, mf_error *error);
MF_API mf_tensor *mf_rfftfreq(mf_context *context, int64_t n, double spacing, mf_dtype dtype,
                              mf_error *error);
MF_API mf_tensor *mf_fftshift(const mf_tensor *x, const int64_t *axes, int count, mf_error *error);
MF_API mf_tensor *mf_ifftshift(const mf_tensor *x, const int64_t *axes, int count, mf_error *error);

/* ---- Convolution and pooling, of [N,H,W,C] images ---- */
/* A bias is a vector, and it or a mask may be NULL. */

/* Pairs are (h, w). NULL options are no padding, a dilation of 1, and a stride of 1 or, for a pool, its
 * kernel. */
typedef struct mf_window_options {
  int64_t stride[2];
  int64_t dilation[2]; /* 1 for a pool */
  int64_t padding[4];  /* top, left, bottom, right */
  bool same; /* in place of `padding`: enough for a result every `stride` pixels, any odd one last */
} mf_window_options;

/* Cross-correlation with w[KH,KW,C/groups,OC]. */
MF_API mf_tensor *mf_conv2d(const mf_tensor *x, const mf_tensor *w, const mf_tensor *bias,
                            const mf_window_options *options, int64_t groups, mf_error *error);
/* w is [KH,KW,C,M], and the M results of each channel are adjacent. */
MF_API mf_tensor *mf_depthwise_conv2d(const mf_tensor *x, const mf_tensor *w, const mf_tensor *bias,
                                      const mf_window_options *options, mf_error *error);
/* A depthwise convolution, which the options are for, and then one with pointwise[1,1,C*M,OC]. */
MF_API mf_tensor *mf_separable_conv2d(const mf_tensor *x, const mf_tensor *depthwise,
                                      const mf_tensor *pointwise, const mf_tensor *depthwise_bias,
                                      const mf_tensor *bias, const mf_window_options *options,
                                      mf_error *error);
/* Each tap is moved by a (dy, dx) pair of offsets[N,OH,OW,2*KH*KW], read bilinearly, and scaled by
 * mask[N,OH,OW,KH*KW]. */
MF_API mf_tensor *mf_deformable_conv2d(const mf_tensor *x, const mf_tensor *w, const mf_tensor *offsets,
                                       const mf_tensor *mask, const mf_tensor *bias,
                                       const mf_window_options *options, mf_error *error);
/* `kernel` is a pair. */
MF_API mf_tensor *mf_max_pool2d(const mf_tensor *x, const int64_t *kernel, const mf_window_options *options,
                                mf_error *error);
MF_API mf_tensor *mf_avg_pool2d(const mf_tensor *x, const int64_t *kernel, const mf_window_options *options,
                                bool count_padding, mf_error *error);

/* ---- Buffers, streams and events ----
 *
 * Each of these objects, and each plan, keeps its context alive, and its release function ignores NULL and
 * does not disturb queued work. A NULL stream is the context's own, on which tensors are computed. Uses of
 * one buffer on different streams are put in the order of their calls, unless both only read. */

typedef struct mf_buffer mf_buffer;
typedef struct mf_stream mf_stream;
typedef struct mf_event mf_event;

/* `length` zeros. A pinned buffer is host memory that a GPU can copy to and from while the host goes on. */
MF_API mf_buffer *mf_buffer_create(mf_context *context, int64_t length, mf_dtype dtype, bool pinned,
                                   mf_error *error);
MF_API void mf_buffer_release(mf_buffer *buffer);
MF_API int64_t mf_buffer_length(const mf_buffer *buffer);
MF_API size_t mf_buffer_bytes(const mf_buffer *buffer);
MF_API mf_dtype mf_buffer_dtype(const mf_buffer *buffer);
MF_API bool mf_buffer_is_pinned(const mf_buffer *buffer);
/* Borrowed. */
MF_API mf_context *mf_buffer_context(const mf_buffer *buffer);
/* Its address on the device, or on the host if it is pinned; NULL once its context is closed. */
MF_API void *mf_buffer_data(const mf_buffer *buffer);

/* Each replaces every element, from a source of equal length and dtype on any device. A literal is converted.
 * The caller's `data` may be reused as soon as the call returns. */
MF_API bool mf_buffer_write(mf_buffer *buffer, const void *data, int64_t length, mf_stream *stream,
                            mf_error *error);
MF_API bool mf_buffer_write_tensor(mf_buffer *buffer, const mf_tensor *source, mf_stream *stream,
                                   mf_error *error);
MF_API bool mf_buffer_write_buffer(mf_buffer *buffer, mf_buffer *source, mf_stream *stream, mf_error *error);
/* The ranges may overlap. */
MF_API bool mf_copy_range(mf_buffer *target, int64_t at, mf_buffer *source, int64_t from, int64_t count,
                          mf_stream *stream, mf_error *error);
/* As mf_read. It waits for the writes that were queued on any stream. */
MF_API bool mf_buffer_read(mf_buffer *buffer, void *data, size_t bytes, mf_dtype dtype, mf_error *error);
/* A copy of the buffer's first elements. */
MF_API mf_tensor *mf_buffer_tensor(mf_buffer *buffer, const int64_t *shape, int ndim, mf_error *error);

MF_API mf_stream *mf_stream_create(mf_context *context, mf_error *error);
MF_API void mf_stream_release(mf_stream *stream);
MF_API mf_context *mf_stream_context(const mf_stream *stream);
MF_API bool mf_stream_sync(mf_stream *stream, mf_error *error);
/* A new event, after all that the stream has been given. */
MF_API mf_event *mf_stream_record(mf_stream *stream, mf_error *error);
/* Makes the stream's later work wait for an event on any device. */
MF_API bool mf_stream_wait(mf_stream *stream, const mf_event *event, mf_error *error);

MF_API void mf_event_release(mf_event *event);
MF_API mf_context *mf_event_context(const mf_event *event);
MF_API bool mf_event_ready(const mf_event *event, bool *ready, mf_error *error);
MF_API bool mf_event_wait(const mf_event *event, mf_error *error);
/* Waits for both events, which are on one device. */
MF_API bool mf_event_elapsed(const mf_event *event, const mf_event *earlier, double *seconds,
                             mf_error *error);

/* ---- Plans: products and transforms of dense, row-major buffers, prepared once ---- */

typedef struct mf_matmul_plan mf_matmul_plan;
typedef struct mf_fft_plan mf_fft_plan;

typedef enum mf_tf32 { MF_TF32_AS_CONTEXT, MF_TF32_FORBIDDEN, MF_TF32_ALLOWED } mf_tf32;

/* `batch` products of [m, k] by [k, n]. A transposed operand is stored as [k, m] or [n, k]. */
typedef struct mf_matmul_description {
  int64_t m, n, k, batch;
  mf_dtype dtype; /* a float or complex one; halves accumulate in f32 */
  bool transpose_a, transpose_b;
  mf_tf32 tf32;
} mf_matmul_description;

MF_API mf_matmul_plan *mf_matmul_plan_create(mf_context *context, const mf_matmul_description *description,
                                             mf_error *error);
MF_API void mf_matmul_plan_release(mf_matmul_plan *plan);
MF_API mf_context *mf_matmul_plan_context(const mf_matmul_plan *plan);
MF_API const mf_matmul_description *mf_matmul_plan_description(const mf_matmul_plan *plan);
/* c = alpha a b + beta c, where c is neither a nor b. Each factor is a real and an imaginary part, or NULL
 * for an alpha of 1 and a beta of 0. */
MF_API bool mf_matmul_plan_run(mf_matmul_plan *plan, mf_buffer *a, mf_buffer *b, mf_buffer *c,
                               const double *alpha, const double *beta, mf_stream *stream, mf_error *error);

typedef struct mf_conv2d_plan mf_conv2d_plan;

/* As for mf_conv2d, without a bias. Both shapes have rank 4. */
typedef struct mf_conv2d_description {
  int input_ndim, kernel_ndim;
  int64_t input[MF_MAX_RANK], kernel[MF_MAX_RANK];
  mf_window_options options;
  int64_t groups;
  mf_dtype dtype;
} mf_conv2d_description;

MF_API mf_conv2d_plan *mf_conv2d_plan_create(mf_context *context, const mf_conv2d_description *description,
                                             mf_error *error);
MF_API void mf_conv2d_plan_release(mf_conv2d_plan *plan);
MF_API mf_context *mf_conv2d_plan_context(const mf_conv2d_plan *plan);
/* [N,OH,OW,OC], valid as long as the plan. */
MF_API const int64_t *mf_conv2d_plan_output_shape(const mf_conv2d_plan *plan);
/* It never changes, and may be 0. */
MF_API size_t mf_conv2d_plan_workspace_bytes(const mf_conv2d_plan *plan);
/* Neither y nor the workspace is another of the buffers. The workspace has any dtype, and may be NULL if the
 * plan needs none. */
MF_API bool mf_conv2d_plan_run(mf_conv2d_plan *plan, mf_buffer *x, mf_buffer *w, mf_buffer *y,
                               mf_buffer *workspace, mf_stream *stream, mf_error *error);

/* `batch` unnormalised transforms of 1 to 3 axes. `shape` is the signal's; the spectrum of a real one has
 * n / 2 + 1 values on its last axis. */
typedef struct mf_fft_description {
  mf_fft_kind kind;
  mf_dtype dtype; /* f32 or f64, also for complex data */
  int ndim;
  int64_t shape[MF_MAX_RANK], batch;
} mf_fft_description;

MF_API mf_fft_plan *mf_fft_plan_create(mf_context *context, const mf_fft_description *description,
                                       mf_error *error);
MF_API void mf_fft_plan_release(mf_fft_plan *plan);
MF_API mf_context *mf_fft_plan_context(const mf_fft_plan *plan);
MF_API const mf_fft_description *mf_fft_plan_description(const mf_fft_plan *plan);
/* The input is left as it was, unless it is also the output. */
MF_API bool mf_fft_plan_run(mf_fft_plan *plan, mf_buffer *input, mf_buffer *output, mf_stream *stream,
                            mf_error *error);

/* ---- Gradients ---- */

/* One differentiation: begin, watch the parameters, compute a value from what mf_tape_watch returned, ask for
 * its gradients, and end. Values may be evaluated and read on the way. Tapes nest, and a gradient can be
 * differentiated by any other tape that was open when it was taken. */
typedef struct mf_tape mf_tape;

MF_API mf_tape *mf_tape_begin(mf_context *context, mf_error *error);
/* A tensor with x's value, which is the tape's next parameter. x is floating-point or complex. */
MF_API mf_tensor *mf_tape_watch(mf_tape *tape, const mf_tensor *x, mf_error *error);
/* Writes the gradient of a real value of rank 0 by each of the `count` parameters, with that parameter's
 * shape and dtype. That of a complex one is d/dre + i d/dim. It may be asked again, of any value. */
MF_API bool mf_tape_gradients(mf_tape *tape, const mf_tensor *value, mf_tensor **gradients, int64_t count,
                              mf_error *error);
/* Frees the tape, at any stage and in any order. Its tensors stay valid. NULL is ignored. */
MF_API void mf_tape_end(mf_tape *tape);
/* The same value, through which no tape's gradient flows. */
MF_API mf_tensor *mf_stop_gradient(const mf_tensor *x, mf_error *error);

/* ---- Optimisers, with PyTorch's formulas ---- */

typedef struct mf_optimizer mf_optimizer;
typedef enum mf_optimizer_kind { MF_SGD, MF_ADAM } mf_optimizer_kind;

typedef struct mf_optimizer_options {
  mf_optimizer_kind kind;
  double lr;
  double weight_decay;         /* this much of each parameter is added to its gradient */
  double momentum;             /* SGD */
  bool nesterov;               /* SGD */
  double betas[2], eps;        /* Adam; usually 0.9, 0.999 and 1e-8 */
  bool decoupled_weight_decay; /* Adam: the decay shrinks the parameter instead, as in AdamW */
} mf_optimizer_options;

/* It holds state for parameters like these, in f32 for halves, but not the parameters themselves. */
MF_API mf_optimizer *mf_optimizer_create(const mf_optimizer_options *options, mf_tensor *const *params,
                                         int64_t count, mf_error *error);
/* NULL is ignored. */
MF_API void mf_optimizer_release(mf_optimizer *optimizer);
/* Evaluates and writes the next value of each parameter, which are distinct handles. `lr` has rank 0, and
 * replaces the optimiser's for this step; it may be NULL. */
MF_API bool mf_optimizer_step(mf_optimizer *optimizer, mf_tensor *const *params,
                              const mf_tensor *const *gradients, int64_t count, const mf_tensor *lr,
                              mf_error *error);
/* The state is the i64 count of steps, then each parameter's velocity (SGD with momentum) or first moment
 * (Adam), then each one's second moment. */
MF_API int64_t mf_optimizer_state_count(const mf_optimizer *optimizer);
/* Borrowed, and changed by each step; NULL if there is none. A position always counts from 0. */
MF_API const mf_tensor *mf_optimizer_state(const mf_optimizer *optimizer, int64_t position);
MF_API bool mf_optimizer_load_state(mf_optimizer *optimizer, const mf_tensor *const *state, int64_t count,
                                    mf_error *error);

/* ---- Custom kernels ---- */

/* It belongs to no context, and never changes, so any number of threads may launch it. */
typedef struct mf_custom_kernel mf_custom_kernel;

/* A pointer parameter takes `tensor` or `buffer`. A scalar one takes `number`, with both of those NULL; or a
 * rank-0 literal in `tensor`, for a value that a double cannot hold. */
typedef struct mf_argument {
  mf_tensor *tensor;
  mf_buffer *buffer;
  double number;
} mf_argument;

typedef struct mf_geometry {
  int64_t grid[3], block[3]; /* x, y and z, each at least 1 */
  int64_t shared;            /* bytes of dynamic shared memory */
} mf_geometry;

/* `params` is a C parameter list. `body` is C that runs once for each i from 0 to n - 1, on any device.
 * `cuda` is source with a __global__ function called `name`. One of the two may be NULL, and so may `header`,
 * which goes before both. All are copied, and nothing is compiled yet. */
MF_API mf_custom_kernel *mf_custom_kernel_create(const char *name, const char *params, const char *header,
                                                 const char *body, const char *cuda, mf_error *error);
/* NULL is ignored. Launches that are queued still run. */
MF_API void mf_custom_kernel_release(mf_custom_kernel *kernel);
MF_API const char *mf_custom_kernel_name(const mf_custom_kernel *kernel);
/* The name of a parameter, counting from 0; or NULL past the last. */
MF_API const char *mf_custom_kernel_param(const mf_custom_kernel *kernel, int position);
/* Compiles now what the first launch on `context` would. */
MF_API bool mf_custom_kernel_prepare(mf_context *context, const mf_custom_kernel *kernel, mf_error *error);
/* Runs the body. A tensor given for a pointer that is not const is written, as by mf_assign. Nothing checks
 * that the kernel stays within its arguments. `stream` may be NULL. */
MF_API bool mf_custom_kernel_launch(mf_context *context, const mf_custom_kernel *kernel, int64_t n,
                                    const mf_argument *arguments, int count, mf_stream *stream,
                                    mf_error *error);
/* Likewise runs the CUDA source; or on the CPU, the body once for each thread of the grid. */
MF_API bool mf_custom_kernel_launch_grid(mf_context *context, const mf_custom_kernel *kernel,
                                         const mf_geometry *geometry, const mf_argument *arguments, int count,
                                         mf_stream *stream, mf_error *error);

/* ---- Neural networks. Channels and classes are the last axis, and halves are computed in f32. ---- */

/* X(constant, name). New activations go last. */
/* clang-format off */
#define MF_ACTIVATIONS(X) \
  X(RELU, relu) X(SIGMOID, sigmoid) X(SILU, silu) X(SOFTPLUS, softplus) X(GELU, gelu) X(GELU_TANH, gelu)
/* clang-format on */
typedef enum mf_activation { MF_ACTIVATIONS(MF_DECLARE_OP) MF_ACTIVATION_COUNT } mf_activation;

MF_API mf_tensor *mf_activate(mf_activation op, const mf_tensor *x, mf_error *error);
/* `slope` is broadcast to x. NULL is 0.01. */
MF_API mf_tensor *mf_leaky_relu(const mf_tensor *x, const mf_tensor *slope, mf_error *error);
/* Zeroes each element with the probability `p`, of rank 0, and divides the others by 1 - p. */
MF_API mf_tensor *mf_dropout(mf_generator *generator, const mf_tensor *x, const mf_tensor *p,
                             mf_error *error);

MF_API mf_tensor *mf_softmax(const mf_tensor *x, int64_t axis, mf_error *error);
MF_API mf_tensor *mf_log_softmax(const mf_tensor *x, int64_t axis, mf_error *error);
/* Over `count` axes, or MF_ALL_AXES. */
MF_API mf_tensor *mf_logsumexp(const mf_tensor *x, const int64_t *axes, int count, bool keepdim,
                               mf_error *error);

/* Each result has x's dtype. `gamma` and `beta` have one element for each channel, and may be NULL. The usual
 * `eps` is 1e-5. For group and batch norm, x is [N,H,W,C]. */
MF_API mf_tensor *mf_layer_norm(const mf_tensor *x, const mf_tensor *gamma, const mf_tensor *beta, double eps,
                                mf_error *error);
MF_API mf_tensor *mf_rms_norm(const mf_tensor *x, const mf_tensor *gamma, double eps, mf_error *error);
MF_API mf_tensor *mf_group_norm(const mf_tensor *x, int64_t groups, const mf_tensor *gamma,
                                const mf_tensor *beta, double eps, mf_error *error);
MF_API mf_tensor *mf_batch_norm(const mf_tensor *x, const mf_tensor *gamma, const mf_tensor *beta,
                                const mf_tensor *mean, const mf_tensor *variance, double eps,
                                mf_error *error);

/* x [..., in] by w [in, out], plus a bias [out] that may be NULL. */
MF_API mf_tensor *mf_linear(const mf_tensor *x, const mf_tensor *w, const mf_tensor *bias, mf_error *error);
/* The rows of `weight` [V, D] at `indices`. */
MF_API mf_tensor *mf_embedding(const mf_tensor *weight, const mf_tensor *indices, mf_error *error);
/* softmax(scale q k' + mask) v, for q [..., Sq, D], k [..., Sk, D] and v [..., Sk, Dv], whose leading axes
 * broadcast. `mask` may be NULL, or broadcasts to [..., Sq, Sk]; a bool one keeps where it is true. With
 * `causal`, the last query sees every key, and each query before it one fewer. A query that sees no key gives
 * zeros. A NULL `scale` is 1 / sqrt(D). */
MF_API mf_tensor *mf_attention(const mf_tensor *q, const mf_tensor *k, const mf_tensor *v,
                               const mf_tensor *mask, bool causal, const double *scale, mf_error *error);

/* The mean over `logits` [..., C]. `labels` are classes [...], or float probabilities [..., C]. */
MF_API mf_tensor *mf_cross_entropy(const mf_tensor *logits, const mf_tensor *labels, mf_error *error);
/* The mean of (a - b)^2. */
MF_API mf_tensor *mf_mse(const mf_tensor *a, const mf_tensor *b, mf_error *error);

/* ---- Compiled functions ----
 *
 * Between mf_trace_begin and mf_trace_end, operations on the context are recorded and not run. Tensors from
 * before the trace are captured: each call reads their contents then, and repeats the writes to them.
 * Whatever depends on an argument, a captured tensor or a random number has no data, and reading it is
 * MF_NO_BUFFER. */

typedef struct mf_function mf_function;

MF_API mf_function *mf_trace_begin(mf_context *context, mf_error *error);
/* Makes the tensors of another context an error until the trace ends, since they would be read only once. */
MF_API bool mf_trace_exclude(mf_function *function, mf_context *other, mf_error *error);
/* Whether that was the latest context to give the error. */
MF_API bool mf_trace_wanted(const mf_function *function, const mf_context *other);

/* Whether the name, of up to 31 bytes, and the inclusive bounds, from 0, suit a variable. */
MF_API bool mf_variable_check(const char *name, int64_t min, int64_t max, mf_error *error);
/* Gives a symbolic size, which is an integer with a tag. Until the trace ends it can go in shapes, selectors,
 * widths, shifts and integer ranges, and it appears in mf_tensor_shape. A trace has up to 8 variables. */
MF_API bool mf_trace_variable(mf_function *function, const char *name, int64_t min, int64_t max,
                              int64_t *size, mf_error *error);
MF_API bool mf_size_is_symbolic(int64_t size);
/* a * b + c, for sizes of either kind. */
MF_API bool mf_size_formula(mf_context *context, int64_t a, int64_t b, int64_t c, int64_t *size,
                            mf_error *error);
/* Writes a size as text, such as "2*n+1", cut to `bytes`. */
MF_API void mf_size_text(const mf_context *context, int64_t size, char *text, size_t bytes);
/* The name of a variable in a symbolic size, or NULL. It lasts as long as the context. */
MF_API const char *mf_size_variable(const mf_context *context, int64_t size);
/* The size as an operand, which promotes as mf_number does. */
MF_API mf_tensor *mf_size_number(mf_context *context, int64_t size, mf_error *error);

/* Adds a tensor argument like `example`, and gives what stands for it. `shape` is NULL, or has the example's
 * sizes, -1 for one of them, or symbolic ones. Each variable must appear in some argument as a * n + b.
 * `name` is for errors, and may be NULL. */
MF_API mf_tensor *mf_trace_tensor(mf_function *function, mf_tensor *example, const int64_t *shape, int ndim,
                                  const char *name, mf_error *error);
/* Adds a number argument. It promotes as mf_number does, and arithmetic among numbers is done in f64. */
MF_API mf_tensor *mf_trace_number(mf_function *function, mf_error *error);
/* Adds a number argument that gives a symbolic size its value. */
MF_API bool mf_trace_integer(mf_function *function, int64_t size, const char *name, mf_error *error);
/* Plans and compiles. The trace is over even if this fails, and then the function can only be released. */
MF_API bool mf_trace_end(mf_function *function, const mf_tensor *const *results, int64_t count,
                         mf_error *error);
/* It also abandons a trace that has not ended. NULL is ignored. */
MF_API void mf_function_release(mf_function *function);

/* Whether x stands for data that only a call will have. */
MF_API bool mf_tensor_is_traced(const mf_tensor *x);
/* Fails as reading x would, if it is traced: with MF_NO_BUFFER, or MF_SYMBOLIC_SHAPE. */
MF_API bool mf_tensor_check_readable(const mf_tensor *x, mf_error *error);

/* Each list is in the order in which the trace added its arguments. */
typedef struct mf_call_arguments {
  mf_tensor *const *tensors;
  int64_t tensor_count;
  const double *numbers;
  int64_t number_count;
} mf_call_arguments;

typedef enum mf_outcome {
  MF_CALL_FAILED,
  MF_CALLED,
  /* Nothing was done, and the error is untouched: the arguments need a trace of their own. They differ in
   * number, context, dtype or a fixed size, or in which of them are one tensor. */
  MF_OTHER_SIGNATURE
} mf_outcome;

MF_API int64_t mf_function_result_count(const mf_function *function);
/* Checks the arguments as a call would, and runs nothing. */
MF_API mf_outcome mf_function_match(mf_function *function, const mf_call_arguments *arguments,
                                    mf_error *error);
/* Writes `count` new tensors to `results`. It waits for a GPU only if the trace has checks on data, such as
 * index tensors. If one of those fails, only writes to part of a tensor that came before it may remain. */
MF_API mf_outcome mf_function_call(mf_function *function, const mf_call_arguments *arguments,
                                   mf_tensor **results, int64_t count, mf_error *error);
/* The same, writing the results into tensors of their shapes and dtypes. */
MF_API mf_outcome mf_function_call_into(mf_function *function, const mf_call_arguments *arguments,
                                        mf_tensor *const *targets, int64_t count, mf_error *error);

/* ---- The host's memory ----
 *
 * Data is row-major, in the tensor's own dtype. `bytes` is the size of the host's memory, and too few are
 * MF_BUFFER_TOO_SMALL. `rows` points to how many of the first rows to copy, or is NULL for the whole tensor.
 * None of this can be part of a compiled function. */

typedef struct mf_readback mf_readback;

/* As mf_from_host, with those checks. */
MF_API mf_tensor *mf_from_pointer(mf_context *context, const void *data, size_t bytes, mf_dtype dtype,
                                  const int64_t *shape, int ndim, mf_error *error);
/* Both are done with `data` when they return. */
MF_API bool mf_copy_to(const mf_tensor *x, void *data, size_t bytes, const int64_t *rows, mf_error *error);
MF_API bool mf_copy_from(mf_tensor *x, const void *data, size_t bytes, const int64_t *rows, mf_error *error);

/* Host memory for mf_read_async, which keeps its context alive. */
MF_API mf_readback *mf_readback_create(mf_context *context, mf_error *error);
/* NULL is ignored. A copy may still be on its way. */
MF_API void mf_readback_release(mf_readback *readback);
/* Starts to copy x's present value in place of the readback's last copy, and does not wait for a GPU. */
MF_API bool mf_read_async(const mf_tensor *x, mf_readback *readback, const int64_t *rows, mf_error *error);
MF_API bool mf_readback_ready(mf_readback *readback, bool *ready, mf_error *error);
MF_API bool mf_readback_wait(mf_readback *readback, mf_error *error);
/* The copy, to be read once it is ready. NULL before the first, and once the context is closed. */
MF_API void *mf_readback_data(const mf_readback *readback);
MF_API size_t mf_readback_bytes(const mf_readback *readback);
MF_API mf_context *mf_readback_context(const mf_readback *readback);

/* ---- DLPack ----
 *
 * A tensor that shares its memory is not a value: operations that read it run at once, and writes to it stay
 * in place. The structs are those of <dlpack/dlpack.h>; the legacy one is all that there was before 1.0. */

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Waits for the device, and shares x's memory for the rest of x's life. The memory lasts until the result's
 * deleter is called, on any thread, and even after the context has closed. */
MF_API struct DLManagedTensorVersioned *mf_to_dlpack(mf_tensor *x, mf_error *error);
MF_API struct DLManagedTensor *mf_to_dlpack_legacy(mf_tensor *x, mf_error *error);
/* Shares dense, row-major memory on the context's device, or with `copy` copies memory of any strides. The
 * producer's work must have finished, or be ordered before mf_context_cuda_stream. Unless this fails, it owns
 * `managed`, and calls its deleter once: when the memory is no longer used, or the context closes. */
MF_API mf_tensor *mf_from_dlpack(mf_context *context, struct DLManagedTensorVersioned *managed, bool copy,
                                 mf_error *error);
MF_API mf_tensor *mf_from_dlpack_legacy(mf_context *context, struct DLManagedTensor *managed, bool copy,
                                        mf_error *error);
/* Writes the name of the device on which a context can take either struct, cut to `bytes`. 24 are enough. */
MF_API bool mf_dlpack_device(void *managed, bool is_legacy, char *name, size_t bytes, mf_error *error);
MF_API bool mf_tensor_is_shared(const mf_tensor *x);

/* ---- Files. The path's extension names the format, and a save is atomic. ---- */

/* Loads ".npy"; ".csv" or ".tsv" as f64; or ".png", ".jpg" or ".jpeg" as u8 [H,W,C]. A `dtype` converts as
 * mf_astype does, except that a number in text must fit it. */
MF_API mf_tensor *mf_load(mf_context *context, const char *path, mf_dtype dtype, mf_error *error);
/* Saves ".npy", ".csv" or ".tsv"; or ".png" from [H,W] or [H,W,C] of u8, or of floats in 0..1. */
MF_API bool mf_save(const char *path, const mf_tensor *x, mf_error *error);

/* Whether the path is for mf_save_named, as ".npz" and ".safetensors" are. */
MF_API bool mf_path_takes_names(const char *path);
/* The names are distinct, and UTF-8. The tensors may be on any devices. */
MF_API bool mf_save_named(const char *path, const char *const *names, const mf_tensor *const *tensors,
                          int64_t count, mf_error *error);
/* The same for ".npz", with its members deflated. */
MF_API bool mf_save_compressed(const char *path, const char *const *names, const mf_tensor *const *tensors,
                               int64_t count, mf_error *error);

/* Opens a file of any format, and checks its list of tensors, which can then be read one by one. */
MF_API mf_file *mf_file_open(const char *path, mf_error *error);
/* Tensors that were read stay valid. NULL is ignored. */
MF_API void mf_file_close(mf_file *file);
/* If not, it holds one tensor. */
MF_API bool mf_file_has_names(const mf_file *file);
MF_API int64_t mf_file_count(const mf_file *file);
/* Valid until the file is closed; NULL if there is none. A position always counts from 0. */
MF_API const char *mf_file_name(const mf_file *file, int64_t position);
/* In a file with names, `dtype` converts only real floating-point tensors. */
MF_API mf_tensor *mf_file_read(mf_context *context, const mf_file *file, int64_t position, mf_dtype dtype,
                               mf_error *error);

typedef enum mf_csv_header { MF_CSV_DETECT_HEADER, MF_CSV_HEADER, MF_CSV_NO_HEADER } mf_csv_header;

typedef struct mf_csv_column {
  const char *name; /* or NULL, to use the index */
  int64_t index;
} mf_csv_column;

/* Whatever is zero is found from the file. */
typedef struct mf_csv_options {
  mf_csv_header header;
  char delimiter, decimal;
  int64_t skip;                 /* the lines above the table */
  const mf_csv_column *columns; /* those to read, or NULL for all */
  int64_t column_count;
} mf_csv_options;

/* Whether the path ends in ".csv" or ".tsv". */
MF_API bool mf_path_is_csv(const char *path);
/* Reads such a file as [rows, columns]. `options` may be NULL. */
MF_API mf_tensor *mf_file_read_csv(mf_context *context, mf_file *file, const mf_csv_options *options,
                                   mf_dtype dtype, mf_error *error);
/* The name of a column of the last mf_file_read_csv, valid until the next; NULL past the last column, or
 * without a header. A position counts from 0. */
MF_API const char *mf_file_column(const mf_file *file, int64_t position);
/* `columns` is NULL, or the `count` names of a header. A `delimiter` of zero goes by the extension. */
MF_API bool mf_save_csv(const char *path, const mf_tensor *x, const char *const *columns, int64_t count,
                        char delimiter, mf_error *error);

/* Saves bytes of any kind, such as a chart. */
MF_API bool mf_save_bytes(const char *path, const void *data, size_t bytes, mf_error *error);

/* ---- Terminals ---- */

/* The size of the terminal that a file descriptor leads to, with 0 where it is unknown; false if there is
 * none. */
MF_API bool mf_terminal_size(int descriptor, int *columns, int *rows);

/* ---- Lua ---- */

/* Pushes the module, for a LuaJIT host's package.preload. It needs no files on disk. */
struct lua_State;
MF_API int luaopen_moonfuse(struct lua_State *state);
/* A new reference to the monitor of every context that the state has opened or will open; or NULL before the
 * module is loaded. Call this where the state may be used. The monitor may outlive it. */
MF_API mf_monitor *mf_lua_monitor(struct lua_State *state);

#ifdef __cplusplus
}
#endif

#endif
