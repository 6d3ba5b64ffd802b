/* Custom kernels on a GPU: a grid-stride launch for a portable one, and a checked launch for raw CUDA. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/integers.h"
#include "cuda/compiler.h"
#include "cuda/gpu.h"

/* Several times what is resident, since the cost of a body may vary with i. */
enum { BLOCKS_PER_MULTIPROCESSOR = 64 };

typedef struct program {
  void *module;
  /* The rest is for raw kernels. */
  int most_blocks[3], most_threads[3];
  int block_threads; /* which its registers or __launch_bounds__ may put below the card's limit */
  int most_shared_bytes, allowed_shared_bytes; /* dynamic: with asking, and as things stand */
} program;

static bool find_limits(mf_context *context, program *kernel, mf_error *error) {
  mf_gpu *gpu = context->state;
  CUfunction function = mf_gpu_function(kernel->module);
  int card_bytes, static_bytes;
#define CARD(attribute, answer) \
  MF_GPU_CALL(context, error, cuDeviceGetAttribute, answer, CU_DEVICE_ATTRIBUTE_MAX_##attribute, gpu->device)
#define KERNEL(attribute, answer) \
  MF_GPU_CALL(context, error, cuFuncGetAttribute, answer, CU_FUNC_ATTRIBUTE_##attribute, function)
  if (!CARD(GRID_DIM_X, &kernel->most_blocks[0]) || !CARD(GRID_DIM_Y, &kernel->most_blocks[1]) ||
      !CARD(GRID_DIM_Z, &kernel->most_blocks[2]) || !CARD(BLOCK_DIM_X, &kernel->most_threads[0]) ||
      !CARD(BLOCK_DIM_Y, &kernel->most_threads[1]) || !CARD(BLOCK_DIM_Z, &kernel->most_threads[2]) ||
      !CARD(SHARED_MEMORY_PER_BLOCK_OPTIN, &card_bytes) || !KERNEL(SHARED_SIZE_BYTES, &static_bytes) ||
      !KERNEL(MAX_THREADS_PER_BLOCK, &kernel->block_threads) ||
      !KERNEL(MAX_DYNAMIC_SHARED_SIZE_BYTES, &kernel->allowed_shared_bytes))
    return false;
  kernel->most_shared_bytes = card_bytes - static_bytes;
  return true;
}

static void unload(mf_context *context, void *loaded) {
  program *kernel = loaded;
  if (kernel->module) mf_gpu_unload(context, kernel->module);
  free(kernel);
}

static void *load(mf_context *context, const mf_custom_source *source, mf_error *error) {
  program *kernel = calloc(1, sizeof *kernel);
  if (!kernel) {
    mf_fail_host_memory(error, sizeof *kernel);
    return NULL;
  }
  if (mf_gpu_enter(context, error)) {
    mf_nvrtc_source unit = {source->text, source->entry, source->name,
                            source->is_raw ? MF_NVRTC_RAW : MF_NVRTC_PORTABLE};
    kernel->module = mf_gpu_load_module(context, &unit, error);
    bool is_ready = kernel->module && (!source->is_raw || find_limits(context, kernel, error));
    mf_gpu_leave(context);
    if (is_ready) return kernel;
  }
  unload(context, kernel);
  return NULL;
}

static bool check_limit(const char *what, const char *axis, int64_t actual, int limit, mf_error *error) {
  if (actual <= limit) return true;
  char reason[128];
  snprintf(reason, sizeof reason, "%s%s must be at most %d, not %" PRId64, what, axis, limit, actual);
  return MF_FAIL(error, MF_INVALID_LAUNCH, "{}", MF_TEXT("reason", reason));
}

static bool shape_raw(mf_context *context, program *kernel, const mf_geometry *geometry, mf_gpu_grid *grid,
                      mf_error *error) {
  static const char *const axes[] = {"x", "y", "z"};
  int64_t threads = 1;
  for (int d = 0; d < 3; d++) {
    if (!check_limit("the grid's ", axes[d], geometry->grid[d], kernel->most_blocks[d], error) ||
        !check_limit("the block's ", axes[d], geometry->block[d], kernel->most_threads[d], error))
      return false;
    grid->blocks[d] = (unsigned)geometry->grid[d];
    grid->threads[d] = (unsigned)geometry->block[d];
    threads *= geometry->block[d];
  }
  if (!check_limit("this kernel's threads in a block", "", threads, kernel->block_threads, error) ||
      !check_limit("this kernel's dynamic shared bytes", "", geometry->shared, kernel->most_shared_bytes,
                   error))
    return false;
  grid->shared_bytes = (unsigned)geometry->shared;
  if (geometry->shared <= kernel->allowed_shared_bytes) return true;
  if (!MF_GPU_CALL(context, error, cuFuncSetAttribute, mf_gpu_function(kernel->module),
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)geometry->shared))
    return false;
  kernel->allowed_shared_bytes = (int)geometry->shared;
  return true;
}

static bool launch(mf_context *context, void *loaded, const mf_custom_job *job, mf_error *error) {
  mf_gpu *gpu = context->state;
  program *kernel = loaded;
  int64_t n = job->n;
  const mf_custom_layout *layout = job->layout;
  mf_parameter parameters[MF_MAX_PARAMS + 2];
  for (int i = 0; i < layout->count; i++) {
    int first = layout->first_word[i],
        end = i + 1 < layout->count ? layout->first_word[i + 1] : layout->word_count;
    parameters[i] = (mf_parameter){job->words + first, (size_t)(end - first) * sizeof *job->words};
  }
  parameters[layout->count] = (mf_parameter)MF_PARAMETER(n);
  parameters[layout->count + 1] = (mf_parameter){0};
  int64_t blocks =
      mf_smaller(mf_divide_up(n, MF_CUSTOM_THREADS), gpu->multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
  mf_gpu_grid grid = {{(unsigned)blocks, 1, 1}, {MF_CUSTOM_THREADS, 1, 1}, 0};
  if (!mf_gpu_enter(context, error)) return false;
  bool queued = (!job->geometry || shape_raw(context, kernel, job->geometry, &grid, error)) &&
                mf_gpu_queue(context, kernel->module, &grid, parameters, error);
  mf_gpu_leave(context);
  return queued;
}

const mf_custom_backend mf_gpu_custom = {load, unload, launch};
