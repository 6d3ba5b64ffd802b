/* Matrix products of buffers, through the back end's `gemm`, as those of tensors are. */
#include <limits.h>

#include "core/profile_names.h"
#include "explicit/halves.h"
#include "explicit/objects.h"

enum { A, B, C, OPERANDS };

struct mf_matmul_plan {
  mf_context *context;
  mf_matmul_description description;
  mf_gemm gemm;
  int64_t lengths[OPERANDS];
};

/* ---- Planning ---- */

static bool check_size(mf_call *call, const char *name, int64_t size, int64_t limit) {
  if (size < 1)
    return MF_REFUSE(call, MF_INVALID_DIMENSION, "{} must be 1 or more, not {}", MF_TEXT(NULL, name),
                     MF_INT("dim", size));
  return size <= limit || MF_REFUSE(call, MF_LIMIT_EXCEEDED, "{} must be at most {}, not {}",
                                    MF_TEXT("what", name), MF_INT("limit", limit), MF_INT("actual", size));
}

static bool check_description(mf_call *call, mf_matmul_description *d) {
  if (!check_size(call, "m", d->m, INT_MAX) || !check_size(call, "n", d->n, INT_MAX) ||
      !check_size(call, "k", d->k, INT_MAX) || !check_size(call, "batch", d->batch, INT64_MAX) ||
      !mf_check_dtype(call, &d->dtype, MF_F32))
    return false;
  if (mf_kind_of(d->dtype) < MF_KIND_FLOAT)
    return MF_REFUSE(call, MF_FLOAT_REQUIRED, "{} must be f16, bf16, f32, f64, c64 or c128, not {}",
                     MF_TEXT("operand", "dtype"), MF_TEXT("dtype", mf_dtype_name(d->dtype)));
  return (unsigned)d->tf32 <= MF_TF32_ALLOWED ||
         mf_fail_integer(call->b.error, "tf32", d->tf32, "an mf_tf32");
}

static mf_matrix_layout layout_of(int64_t rows, int64_t columns, bool transposed) {
  return (mf_matrix_layout){transposed, transposed ? rows : columns, rows * columns};
}

static bool prepare(mf_call *call, mf_matmul_plan *plan) {
  mf_matmul_description *d = &plan->description;
  if (!check_description(call, d)) return false;
  const int64_t shapes[OPERANDS][3] = {
      {d->batch, d->m, d->k}, {d->batch, d->k, d->n}, {d->batch, d->m, d->n}};
  for (int i = 0; i < OPERANDS; i++)
    if (!mf_count_elements(call, shapes[i], 3, d->dtype, &plan->lengths[i])) return false;
  const mf_backend *backend = plan->context->backend;
  plan->gemm = (mf_gemm){.dtype = backend->multiplies_halves ? d->dtype : mf_working_dtype(d->dtype),
                         .batch = d->batch,
                         .m = d->m,
                         .n = d->n,
                         .k = d->k,
                         .a = layout_of(d->m, d->k, d->transpose_a),
                         .b = layout_of(d->k, d->n, d->transpose_b),
                         .c = layout_of(d->m, d->n, false),
                         .tf32 = d->tf32};
  return backend->prepare_gemm(plan->context, call->b.error);
}

static mf_matmul_plan *create(mf_call *call, const mf_matmul_description *description) {
  mf_matmul_plan *plan = malloc(sizeof *plan);
  if (!plan) {
    mf_fail_host_memory(call->b.error, sizeof *plan);
    return NULL;
  }
  *plan = (mf_matmul_plan){.context = call->b.context, .description = *description};
  plan->context->references++;
  if (prepare(call, plan)) return plan;
  mf_matmul_plan_release(plan);
  return NULL;
}

mf_matmul_plan *mf_matmul_plan_create(mf_context *context, const mf_matmul_description *description,
                                      mf_error *error) {
  mf_call call;
  bool valid = mf_call_in(&call, "matmul_plan_create", context, error) &&
               mf_check_present(&call, description, "description");
  mf_matmul_plan *plan = valid ? create(&call, description) : NULL;
  mf_call_status(&call, plan != NULL);
  return plan;
}

void mf_matmul_plan_release(mf_matmul_plan *plan) {
  if (plan) mf_context_release(plan->context);
  free(plan);
}

mf_context *mf_matmul_plan_context(const mf_matmul_plan *plan) { return plan ? plan->context : NULL; }

const mf_matmul_description *mf_matmul_plan_description(const mf_matmul_plan *plan) {
  return plan ? &plan->description : NULL;
}

/* ---- Halves, for a back end whose memory is the host's and whose library has none ---- */

static void widen(float *wide, const mf_buffer *buffer) {
  mf_widen_halves(wide, buffer->block->data, buffer->dtype, buffer->length);
}

static bool reads_c(const mf_gemm *gemm) { return gemm->beta[0] != 0 || gemm->beta[1] != 0; }

static bool multiply_widened(mf_context *context, const mf_gemm *gemm, mf_buffer *const *operands,
                             mf_error *error) {
  size_t length = (size_t)(operands[A]->length + operands[B]->length + operands[C]->length);
  mf_block *scratch = mf_block_acquire(context, length * sizeof(float), error);
  if (!scratch) return false;
  float *a = scratch->data, *b = a + operands[A]->length, *c = b + operands[B]->length;
  widen(a, operands[A]);
  widen(b, operands[B]);
  if (reads_c(gemm)) widen(c, operands[C]);
  bool done = context->backend->gemm(context, gemm, a, b, c, error);
  if (done) mf_narrow_halves(operands[C]->block->data, c, operands[C]->dtype, operands[C]->length);
  mf_block_release(context, scratch);
  return done;
}

/* ---- Running ---- */

static bool set_factor(mf_call *call, const mf_matmul_plan *plan, const char *name, const double *given,
                       double *factor) {
  if (!given) return true;
  factor[0] = given[0];
  factor[1] = given[1];
  return given[1] == 0 || mf_is_complex(plan->gemm.dtype) ||
         MF_REFUSE(call, MF_TYPE_MISMATCH, "{} must be real in a product of {}, not {}",
                   MF_TEXT("operand", name), MF_TEXT("expected", mf_dtype_name(plan->description.dtype)),
                   MF_TEXT("actual", mf_dtype_name(mf_complex_dtype(plan->gemm.dtype))));
}

static bool check_operands(mf_call *call, const mf_matmul_plan *plan, mf_buffer *const *operands) {
  static const char *const names[] = {"a", "b", "c"};
  for (int i = 0; i < OPERANDS; i++)
    if (!mf_check_buffer(call, operands[i], names[i], plan->description.dtype, plan->lengths[i]))
      return false;
  return (operands[C] != operands[A] && operands[C] != operands[B]) ||
         mf_fail_text(call->b.error, "c", operands[C] == operands[A] ? "a" : "b",
                      "a buffer other than a and b");
}

static bool multiply(const mf_matmul_plan *plan, const mf_gemm *gemm, mf_buffer *const *operands,
                     mf_error *error) {
  mf_context *context = plan->context;
  if (context->profiler) mf_profile_begin(context);
  bool done = gemm->dtype != plan->description.dtype
                  ? multiply_widened(context, gemm, operands, error)
                  : context->backend->gemm(context, gemm, mf_buffer_data(operands[A]),
                                           mf_buffer_data(operands[B]), mf_buffer_data(operands[C]), error);
  if (!context->profiler) return done;
  mf_profiled step;
  mf_gemm as_asked = *gemm;
  as_asked.dtype = plan->description.dtype;
  mf_profile_end(context, done ? mf_profiled_gemm(&step, &as_asked) : NULL);
  return done;
}

bool mf_matmul_plan_run(mf_matmul_plan *plan, mf_buffer *a, mf_buffer *b, mf_buffer *c, const double *alpha,
                        const double *beta, mf_stream *stream, mf_error *error) {
  mf_call call;
  mf_buffer *const operands[] = {a, b, c};
  if (!mf_call_for(&call, "matmul_plan_run", mf_matmul_plan_context(plan), "plan", error))
    return mf_call_status(&call, false);
  mf_gemm gemm = plan->gemm;
  gemm.alpha[0] = 1;
  mf_work work;
  bool done =
      check_operands(&call, plan, operands) && set_factor(&call, plan, "alpha", alpha, gemm.alpha) &&
      set_factor(&call, plan, "beta", beta, gemm.beta) && mf_work_begin(&work, &call, stream) &&
      mf_work_end(&work, mf_work_use(&work, a, MF_READ_ONLY) && mf_work_use(&work, b, MF_READ_ONLY) &&
                             mf_work_use(&work, c, MF_READ_WRITE) && multiply(plan, &gemm, operands, error));
  return mf_call_status(&call, done);
}
