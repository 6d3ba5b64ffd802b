/* Checking a launch, keeping its arguments, and starting it when its turn comes. */
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

/* The real compiler refuses a kernel with more. */
enum { MAX_PARAMETER_BYTES = 32764 };

typedef struct launch {
  CUfunction function;
  uint3 grid, block;
  size_t dynamic_bytes;
  _Alignas(max_align_t) char arguments[];
} launch;

sim_running_kernel sim_running;

/* Where the parameter starts, if those before it end at `end`. */
static size_t place_after(size_t end, const cudasim_parameter *parameter) {
  return (end + parameter->alignment - 1) / parameter->alignment * parameter->alignment;
}

/* ---- Running ---- */

/* A kernel may use only the allocations that its arguments point at. It is given the addresses of their
 * bytes, since device addresses fault. */
static void grant(char *argument) {
  uintptr_t address;
  memcpy(&address, argument, sizeof address);
  sim_allocation *allocation = sim_arena_find(address);
  if (!allocation) return;
  bool is_reachable = allocation->is_pinned || allocation->context == sim_running.function->module->context;
  if (is_reachable && allocation->life == SIM_LIVE) allocation->launch = sim_running.launch;
  if (sim_is_device_address(address)) address += SIM_ARENA_BYTES;
  memcpy(argument, &address, sizeof address);
}

static void run_launch(CUcontext context, void *queued) {
  static void *arguments[MAX_PARAMETER_BYTES];
  launch *job = queued;
  CUfunction function = job->function;
  if (!function->module->library) {
    sim_report_sticky(context, CUDA_ERROR_ILLEGAL_INSTRUCTION, function->name,
                      "its module was unloaded before it ran");
    return;
  }
  context->sticky = sim_next_launch_fault();
  if (context->sticky) return;
  sim_running =
      (sim_running_kernel){.function = function,
                           .launch = sim_running.launch + 1,
                           .arguments = arguments,
                           .static_shared = sim_static_shared(function->module),
                           .dynamic_shared = {(uintptr_t)cudasim_dynamic_shared, job->dynamic_bytes}};
  size_t end = 0;
  for (unsigned i = 0; i < function->entry->parameter_count; i++) {
    const cudasim_parameter *parameter = &function->entry->parameters[i];
    size_t start = place_after(end, parameter);
    arguments[i] = job->arguments + start;
    end = start + parameter->bytes;
    for (size_t word = start; parameter->kind != CUDASIM_NUMBER && word + sizeof(void *) <= end;
         word += sizeof(void *))
      grant(job->arguments + word);
  }
  gridDim = job->grid;
  blockDim = job->block;
  sim_run_grid();
}

/* ---- Queueing ---- */

static bool fits(uint3 size, unsigned most_x, unsigned most_y, unsigned most_z) {
  return size.x - 1 < most_x && size.y - 1 < most_y && size.z - 1 < most_z;
}

static CUresult check_shape(sim_call call, const launch *job) {
  uint3 grid = job->grid, block = job->block;
  unsigned threads = block.x * block.y * block.z, bound = job->function->entry->max_threads;
  if (!fits(grid, SIM_MAX_GRID_X, SIM_MAX_GRID_YZ, SIM_MAX_GRID_YZ))
    return REFUSE(INVALID_VALUE, "a grid cannot be %u by %u by %u", grid.x, grid.y, grid.z);
  if (!fits(block, SIM_MAX_THREADS, SIM_MAX_THREADS, SIM_MAX_BLOCK_Z) || threads > SIM_MAX_THREADS)
    return REFUSE(INVALID_VALUE, "a block cannot be %u by %u by %u", block.x, block.y, block.z);
  if (bound && threads > bound)
    return REFUSE(INVALID_VALUE, "%u threads are past the __launch_bounds__ of %u", threads, bound);
  if (job->dynamic_bytes > job->function->max_dynamic_bytes)
    return REFUSE(INVALID_VALUE, "%zu bytes of dynamic shared memory are past the kernel's limit of %zu",
                  job->dynamic_bytes, job->function->max_dynamic_bytes);
  return CUDA_SUCCESS;
}

static CUresult stage_arguments(sim_call call, const launch *shape, void *const *values, sim_job *job) {
  static union {
    launch job;
    char room[sizeof(launch) + MAX_PARAMETER_BYTES];
  } staged;
  const cudasim_entry *entry = shape->function->entry;
  size_t end = 0;
  staged.job = *shape;
  for (unsigned i = 0; i < entry->parameter_count; i++) {
    if (!values || !values[i]) return REFUSE(INVALID_VALUE, "parameter %u has no argument", i + 1);
    size_t start = place_after(end, &entry->parameters[i]);
    end = start + entry->parameters[i].bytes;
    if (end > MAX_PARAMETER_BYTES)
      sim_die("the parameters of %s are larger on the host", shape->function->name);
    memcpy(staged.job.arguments + start, values[i], end - start);
  }
  *job = (sim_job){run_launch, &staged, sizeof(launch) + end};
  return CUDA_SUCCESS;
}

CUresult sim_stage_launch(sim_call call, const CUDA_KERNEL_NODE_PARAMS *kernel, sim_job *job) {
  CUfunction f = kernel->func;
  if (!f || !f->module->library || f->module->context != call.context)
    return REFUSE(INVALID_HANDLE, "the kernel is not loaded in the current context");
  if (kernel->extra) return REFUSE(NOT_SUPPORTED, "arguments in `extra` are not simulated");
  launch shape = {f,
                  {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
                  {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
                  kernel->sharedMemBytes};
  CUresult status = check_shape(call, &shape);
  return status == CUDA_SUCCESS ? stage_arguments(call, &shape, kernel->kernelParams, job) : status;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra) {
  DRIVER_CALL(SIM_NEEDS_CONTEXT);
  const CUDA_KERNEL_NODE_PARAMS kernel = {f,         gridDimX,  gridDimY,       gridDimZ,     blockDimX,
                                          blockDimY, blockDimZ, sharedMemBytes, kernelParams, extra,
                                          NULL,      NULL};
  sim_job job;
  CUresult status = sim_stage_launch(call, &kernel, &job);
  if (status) return status;
  sim_enqueue(call.context, call.function, hStream, job.work, job.arguments, job.bytes);
  return sim_queue_refusal;
}
