/* Loading generated kernels onto a GPU, and launching them. */
#include "codegen/cuda_geometry.h"
#include "codegen/disk_cache.h"
#include "codegen/render_cuda.h"
#include "cuda/compiler.h"
#include "cuda/operations.h"

#include <stdio.h>

typedef struct program {
  CUmodule module;
  CUfunction function;
  char name[MF_CUSTOM_NAME_BYTES];
  mf_cuda_layout layout; /* of a fused kernel, as is the next */
  mf_cuda_card card;
} program;

/* As mf_gpu_check, except that a refusal is `code`: MF_COMPILE_FAILED or MF_LAUNCH_FAILED. */
static bool check_kernel(mf_context *context, const program *program, const char *call, CUresult status,
                         mf_code code, mf_error *error) {
  if (!mf_gpu_is_refusal(context, status)) return mf_gpu_check(context, call, status, error);
  char reason[256];
  snprintf(reason, sizeof reason, "%s (%s)", mf_driver_status_words(status), mf_driver_status_name(status));
  bool is_launch = code == MF_LAUNCH_FAILED;
  return MF_FAIL(error, code, "kernel {} did not {}: {}", MF_TEXT("kernel", program->name),
                 MF_TEXT(NULL, is_launch ? "launch" : "load"), MF_TEXT(is_launch ? "reason" : "log", reason));
}

/* ---- Loading ---- */

static CUresult try_image(const mf_driver *driver, program *program, const void *image, const char *symbol) {
  CUresult status = driver->cuModuleLoadData(&program->module, image);
  if (status != CUDA_SUCCESS) return status;
  /* A driver that loads lazily does the work, and meets the failures, here. */
  status = driver->cuModuleGetFunction(&program->function, program->module, symbol);
  if (status != CUDA_SUCCESS) driver->cuModuleUnload(program->module);
  return status;
}

static CUresult load_image(mf_context *context, program *program, const mf_nvrtc_source *source,
                           const void *image, size_t bytes) {
  mf_gpu *gpu = context->state;
  const char *symbol = mf_nvrtc_symbol(source, image, bytes);
  return MF_RETRYING(context, CUDA_ERROR_OUT_OF_MEMORY, try_image(gpu->driver, program, image, symbol));
}

static bool build(mf_context *context, program *program, const mf_nvrtc_source *source, mf_error *error) {
  mf_gpu *gpu = context->state;
  mf_nvrtc_target target;
  if (!mf_nvrtc_aim(&target, gpu->architecture, context->device, error)) return false;
  mf_cache_entry entry;
  mf_cache_locate(&entry, context->cache_dir, target.toolchain, source->text);
  snprintf(program->name, sizeof program->name, "%s", source->name ? source->name : entry.name);

  size_t bytes;
  void *image = mf_cache_fetch(context, &entry, &bytes);
  if (image) {
    CUresult status = load_image(context, program, source, image, bytes);
    free(image);
    if (!mf_gpu_is_refusal(context, status)) return mf_gpu_check(context, "cuModuleLoadData", status, error);
  }

  context->stats.compiles++;
  double start = mf_clock();
  image = mf_nvrtc_compile(&target, source, program->name, &bytes, error);
  if (!image) return false;
  mf_log(context, MF_LOG_INFO, "compiled kernel %s in %.0f ms", program->name, 1e3 * (mf_clock() - start));
  CUresult status = load_image(context, program, source, image, bytes);
  if (status == CUDA_SUCCESS) mf_cache_keep(context, &entry, image, bytes);
  free(image);
  return check_kernel(context, program, "cuModuleLoadData", status, MF_COMPILE_FAILED, error);
}

void *mf_gpu_load_module(mf_context *context, const mf_nvrtc_source *source, mf_error *error) {
  program *program = calloc(1, sizeof *program);
  if (program ? build(context, program, source, error) : mf_fail_host_memory(error, sizeof *program))
    return program;
  free(program);
  return NULL;
}

void *mf_gpu_load_source(mf_context *context, const char *source, const char *entry, mf_error *error) {
  return mf_gpu_load_module(context, &(mf_nvrtc_source){source, entry, NULL, MF_NVRTC_GENERATED}, error);
}

CUfunction mf_gpu_function(const void *loaded) { return ((const program *)loaded)->function; }

/* A kernel that holds rows may have all the shared memory that the card gives to a block that asks. */
static bool lay_out(mf_context *context, program *program, const mf_kernel *kernel, mf_error *error) {
  const mf_gpu *gpu = context->state;
  mf_cuda_lay_out(kernel, &program->layout);
  program->card.multiprocessors = gpu->multiprocessors;
  if (!mf_has_dynamic_memory(kernel, &program->layout)) return true;
  int card_bytes, static_bytes;
  if (!MF_GPU_CALL(context, error, cuDeviceGetAttribute, &card_bytes,
                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu->device) ||
      !MF_GPU_CALL(context, error, cuFuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                   program->function))
    return false;
  program->card.shared_bytes = card_bytes - static_bytes;
  return MF_GPU_CALL(context, error, cuFuncSetAttribute, program->function,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, program->card.shared_bytes);
}

void *mf_gpu_load(mf_context *context, const mf_kernel *kernel, mf_error *error) {
  if (!mf_gpu_enter(context, error)) return NULL;
  char *source = mf_render_cuda(kernel, error);
  program *program = source ? mf_gpu_load_source(context, source, MF_KERNEL_ENTRY, error) : NULL;
  free(source);
  if (program && !lay_out(context, program, kernel, error)) {
    mf_gpu_unload(context, program);
    program = NULL;
  }
  mf_gpu_leave(context);
  return program;
}

void mf_gpu_unload(mf_context *context, void *loaded) {
  program *program = loaded;
  if (mf_gpu_enter_to_free(context)) {
    mf_gpu_wait_for_all(context);
    MF_GPU_CALL(context, NULL, cuModuleUnload, program->module);
    mf_gpu_leave(context);
  }
  free(program);
}

/* ---- Launching ---- */

static bool queue_now(mf_context *context, const program *program, const mf_gpu_grid *grid,
                      const mf_parameter *parameters, mf_error *error) {
  mf_gpu *gpu = context->state;
  void *pointers[MF_MAX_GPU_PARAMETERS];
  for (int i = 0; parameters[i].value; i++) pointers[i] = (void *)parameters[i].value;
  CUresult status =
      MF_RETRYING(context, CUDA_ERROR_OUT_OF_MEMORY,
                  gpu->driver->cuLaunchKernel(
                      program->function, grid->blocks[0], grid->blocks[1], grid->blocks[2], grid->threads[0],
                      grid->threads[1], grid->threads[2], grid->shared_bytes, gpu->stream, pointers, NULL));
  return check_kernel(context, program, "cuLaunchKernel", status, MF_LAUNCH_FAILED, error);
}

bool mf_gpu_queue(mf_context *context, const void *loaded, const mf_gpu_grid *grid,
                  const mf_parameter *parameters, mf_error *error) {
  const mf_gpu *gpu = context->state;
  bool queued = gpu->gathering ? mf_gather_kernel(context, mf_gpu_function(loaded), grid, parameters, error)
                               : queue_now(context, loaded, grid, parameters, error);
  context->stats.launches += queued;
  return queued;
}

/* A reduction over few results is cut into more chunks, so smaller sizes may need more memory. */
static void *gathered_partials(const mf_gpu *gpu, const program *program, const mf_kernel *kernel,
                               size_t bytes) {
  if (gpu->gathering->has_variables)
    mf_gather_scratch(gpu->gathering, mf_cuda_filling_partial_bytes(kernel, &program->layout, program->card));
  return mf_gather_scratch(gpu->gathering, bytes);
}

static mf_gpu_grid grid_of(const mf_cuda_geometry *g) {
  return (mf_gpu_grid){{g->grid[0], g->grid[1], 1}, {g->block[0], g->block[1], 1}, g->shared_bytes};
}

static bool launch(mf_context *context, const program *program, const mf_kernel *kernel,
                   const uint64_t *words, mf_error *error) {
  mf_gpu *gpu = context->state;
  mf_cuda_geometry geometry;
  mf_cuda_shape_launch(kernel, &program->layout, words, program->card, &geometry);
  void *partials = gpu->gathering ? gathered_partials(gpu, program, kernel, geometry.partial_bytes) : NULL;
  mf_block *block = NULL;
  if (geometry.partial_bytes && !gpu->gathering) {
    block = mf_block_acquire(context, geometry.partial_bytes, error);
    if (!block) return false;
    partials = block->data;
  }

  mf_parameter parameters[MF_MAX_GPU_PARAMETERS + 1], *next = parameters;
  for (int i = 0; i < kernel->word_count; i++) *next++ = (mf_parameter)MF_PARAMETER(words[i]);
  *next++ = (mf_parameter)MF_PARAMETER(partials);
  *next++ = (mf_parameter)MF_PARAMETER(geometry.launch);
  *next++ = (mf_parameter){geometry.divisors, (size_t)program->layout.divisor_count * sizeof(mf_divisor)};
  *next = (mf_parameter){0};

  mf_gpu_grid grid = grid_of(&geometry);
  bool queued = mf_gpu_queue(context, program, &grid, parameters, error);
  if (queued && geometry.partial_bytes) {
    mf_cuda_shape_finish(kernel, &program->layout, &geometry);
    grid = grid_of(&geometry);
    queued = mf_gpu_queue(context, program, &grid, parameters, error);
  }
  mf_block_release(context, block);
  return queued;
}

bool mf_gpu_launch(mf_context *context, void *program, const mf_kernel *kernel, uint64_t *words,
                   mf_error *error) {
  if (!mf_gpu_enter(context, error)) return false;
  bool queued = launch(context, program, kernel, words, error);
  mf_gpu_leave(context);
  return queued;
}
