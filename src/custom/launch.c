/* The public calls that compile and launch a custom kernel. */
#include "custom/launch.h"

#include <stdio.h>

#include "explicit/work.h"
#include "ops/trace.h"

bool mf_refuse_launch(mf_call *call, const char *reason) {
  return MF_REFUSE(call, MF_INVALID_LAUNCH, "{}", MF_TEXT("reason", reason));
}

static bool check_runnable(mf_call *call, const mf_custom_kernel *kernel) {
  return kernel->body || call->b.context->backend->target == MF_TARGET_CUDA ||
         MF_REFUSE(call, MF_UNSUPPORTED, "kernel {} cannot run on the CPU: {}", MF_TEXT(NULL, kernel->name),
                   MF_TEXT("reason", "it has CUDA source but no body"));
}

bool mf_check_geometry(mf_call *call, const mf_geometry *geometry, int64_t fewest_blocks) {
  for (int d = 0; d < 3; d++) {
    if (geometry->grid[d] < fewest_blocks)
      return mf_refuse_launch(call, fewest_blocks ? "every size of the grid must be at least 1"
                                                  : "every size of the grid must be at least 0");
    if (geometry->block[d] < 1) return mf_refuse_launch(call, "every size of the block must be at least 1");
  }
  return geometry->shared >= 0 || mf_refuse_launch(call, "shared must be 0 or more bytes");
}

bool mf_count_threads(mf_call *call, const mf_geometry *geometry, int64_t *n) {
  *n = 1;
  for (int d = 0; d < 3; d++)
    if (__builtin_mul_overflow(*n, geometry->grid[d], n) || __builtin_mul_overflow(*n, geometry->block[d], n))
      return mf_refuse_launch(call, "the threads of a grid must number less than 2^63");
  return true;
}

static bool is_raw(const mf_call *call, const mf_launch_extent *over) {
  return over->geometry && call->b.context->backend->target == MF_TARGET_CUDA;
}

/* A symbolic size looks large, so it passes, and is checked at each call. */
static bool settle_extent(mf_call *call, const mf_custom_kernel *kernel, mf_launch_extent *over) {
  const mf_geometry *geometry = over->geometry;
  if (!geometry && over->n < 1)
    return MF_REFUSE(call, MF_INVALID_LAUNCH, "{}, not {}", MF_TEXT("reason", "n must be at least 1"),
                     MF_INT(NULL, over->n));
  if ((geometry && !mf_check_geometry(call, geometry, 1)) || !check_runnable(call, kernel)) return false;
  if (!geometry)
    return kernel->body ||
           mf_refuse_launch(call, "a kernel with no body takes a grid and a block, not a count");
  if (!kernel->cuda) return mf_refuse_launch(call, "a kernel with no CUDA source takes a count, not a grid");
  return is_raw(call, over) || call->b.context->trace || mf_count_threads(call, geometry, &over->n);
}

/* A launch on buffers alone has no tensor to show that it is in another context than the trace. */
static bool check_recordable(mf_call *call, const mf_stream *stream) {
  mf_context *context = call->b.context;
  if (stream)
    return MF_REFUSE(call, MF_UNSUPPORTED, "{}",
                     MF_TEXT("reason", "a launch in a compiled function cannot have a stream of its own"));
  if (context->symbols) return true;
  context->trace->wanted = context;
  return MF_REFUSE(call, MF_DEVICE_MISMATCH,
                   "a compiled function runs in one context, on {}, and cannot launch in another, on {}",
                   MF_TEXT("expected", context->trace->recording.context->device),
                   MF_TEXT("actual", context->device));
}

static bool check_count(mf_call *call, const mf_custom_kernel *kernel, const mf_argument *arguments,
                        int count) {
  int wanted = kernel->signature.layout.count;
  if (count == wanted) return count == 0 || mf_check_present(call, arguments, "arguments");
  char expected[32];
  snprintf(expected, sizeof expected, "%d argument%s", wanted, wanted == 1 ? "" : "s");
  return MF_REFUSE(call, MF_INVALID_ARGUMENT, "kernel {} takes {}, not {}", MF_TEXT(NULL, kernel->name),
                   MF_TEXT("expected", expected), MF_INT("value", count), MF_TEXT("param", "arguments"));
}

static bool use_memory(mf_work *work, const mf_operands *operands) {
  for (int i = 0; i < operands->signature->layout.count; i++) {
    mf_access access = operands->signature->params[i].is_written ? MF_READ_WRITE : MF_READ_ONLY;
    mf_buffer *buffer = operands->arguments[i].buffer;
    if (buffer && !mf_work_use(work, buffer, access)) return false;
    if (operands->nodes[i] && !mf_work_use_block(work, operands->nodes[i]->block, access)) return false;
  }
  return true;
}

/* It supposes that the kernel reads all of each const argument and writes all of each other. */
static mf_profiled *describe_step(mf_profiled *step, const mf_custom_program *program,
                                  const mf_operands *operands) {
  *step = (mf_profiled){.identity = program};
  snprintf(step->name, sizeof step->name, "%s", program->name);
  for (int i = 0; i < program->layout.count; i++) {
    const mf_buffer *buffer = operands->arguments[i].buffer;
    int64_t *bytes = operands->signature->params[i].is_written ? &step->bytes_written : &step->bytes_read;
    if (buffer) *bytes += (int64_t)mf_buffer_bytes(buffer);
    if (operands->nodes[i]) *bytes += (int64_t)mf_node_bytes(operands->nodes[i]);
  }
  return step;
}

static bool queue(mf_call *call, const mf_custom_program *program, const mf_launch_extent *over,
                  mf_operands *operands) {
  mf_context *context = call->b.context;
  mf_profiled step;
  if (context->profiler) mf_profile_begin(context);
  bool queued = mf_custom_queue(context, program, over->n, over->geometry, operands->words, call->b.error);
  if (context->profiler) mf_profile_end(context, queued ? describe_step(&step, program, operands) : NULL);
  return queued;
}

static bool launch(mf_call *call, const mf_custom_kernel *kernel, mf_launch_extent over,
                   const mf_argument *arguments, int count, mf_stream *stream) {
  if (!mf_check_present(call, kernel, "kernel") || !settle_extent(call, kernel, &over) ||
      !check_count(call, kernel, arguments, count))
    return false;
  mf_operands operands;
  operands.signature = &kernel->signature;
  operands.arguments = arguments;
  operands.spares = (mf_spares){0};
  if (!mf_check_operands(call, &operands) || !mf_check_stream(call, stream)) return false;
  mf_context *context = call->b.context;
  if (context->trace && !check_recordable(call, stream)) return false;
  mf_custom_program *program = mf_custom_program_for(context, kernel, is_raw(call, &over), call->b.error);
  if (context->trace) return program && mf_record_launch(call, program, over, &operands);
  mf_work work;
  bool is_launched =
      program && mf_check_interrupt(context, call->b.error) && mf_resolve_operands(call, &operands) &&
      mf_work_begin(&work, call, stream) &&
      mf_work_end(&work, use_memory(&work, &operands) && queue(call, program, &over, &operands)) &&
      mf_commit_operands(call, &operands);
  mf_spares_free(&call->b, &operands.spares);
  return is_launched;
}

bool mf_custom_kernel_launch(mf_context *context, const mf_custom_kernel *kernel, int64_t n,
                             const mf_argument *arguments, int count, mf_stream *stream, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        mf_call_in(&call, "custom_kernel_launch", context, error) &&
                            launch(&call, kernel, (mf_launch_extent){n, NULL}, arguments, count, stream));
}

bool mf_custom_kernel_launch_grid(mf_context *context, const mf_custom_kernel *kernel,
                                  const mf_geometry *geometry, const mf_argument *arguments, int count,
                                  mf_stream *stream, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        mf_call_in(&call, "custom_kernel_launch_grid", context, error) &&
                            mf_check_present(&call, geometry, "geometry") &&
                            launch(&call, kernel, (mf_launch_extent){0, geometry}, arguments, count, stream));
}

static bool prepare(mf_call *call, const mf_custom_kernel *kernel) {
  mf_context *context = call->b.context;
  if (!mf_check_present(call, kernel, "kernel") || !check_runnable(call, kernel)) return false;
  bool has_raw = kernel->cuda && context->backend->target == MF_TARGET_CUDA;
  return (!kernel->body || mf_custom_program_for(context, kernel, false, call->b.error)) &&
         (!has_raw || mf_custom_program_for(context, kernel, true, call->b.error));
}

bool mf_custom_kernel_prepare(mf_context *context, const mf_custom_kernel *kernel, mf_error *error) {
  mf_call call;
  return mf_call_status(&call,
                        mf_call_in(&call, "custom_kernel_prepare", context, error) && prepare(&call, kernel));
}
