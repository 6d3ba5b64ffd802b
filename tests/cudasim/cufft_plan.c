/* cuFFT's plans, with their layout, stream and work area. */
#include "cufft_sim.h"

#include <limits.h>
#include <stdlib.h>

static sim_fft_plan *live_plans;
static cufftHandle last_handle;

static sim_fft_plan **link_to(cufftHandle handle) {
  sim_fft_plan **link = &live_plans;
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  return link;
}

sim_fft_plan *sim_fft_find(cufftHandle handle) { return *link_to(handle); }

static cufftResult admit_call(const sim_call *call) {
  if (call->injected) return (cufftResult)call->injected;
  return call->context ? CUFFT_SUCCESS : CUFFT_SETUP_FAILED;
}

static cufftResult admit_even_if_lost(const sim_call *call, cufftHandle handle, sim_fft_plan **plan) {
  cufftResult status = admit_call(call);
  if (status) return status;
  *plan = sim_fft_find(handle);
  if (!*plan) return SIM_REFUSE(call, CUFFT_INVALID_PLAN, "plan %d is not live", handle);
  if ((*plan)->context != call->context)
    return SIM_REFUSE(call, CUFFT_INVALID_DEVICE, "plan %d belongs to another GPU", handle);
  return CUFFT_SUCCESS;
}

cufftResult sim_fft_admit(const sim_call *call, cufftHandle handle, sim_fft_plan **plan) {
  cufftResult status = admit_even_if_lost(call, handle, plan);
  return !status && call->refusal ? CUFFT_EXEC_FAILED : status;
}

static void drop_own_work(sim_fft_plan *plan) {
  if (plan->owns_work) sim_free(plan->work.address);
  plan->owns_work = false;
}

/* ---- Handles ---- */

cufftResult cufftCreate(cufftHandle *handle) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  cufftResult status = admit_call(&call);
  if (status) return status;
  if (call.refusal) return CUFFT_INTERNAL_ERROR;
  sim_fft_plan *plan = malloc(sizeof *plan);
  if (!plan) return CUFFT_ALLOC_FAILED;
  *handle = ++last_handle;
  *plan = (sim_fft_plan){.next = live_plans, .handle = *handle, .context = call.context, .allocates = true};
  live_plans = plan;
  sim_count(call.context, "cuFFT plan", 1);
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  sim_fft_plan *found;
  cufftResult status = admit_even_if_lost(&call, plan, &found);
  if (status) return status;
  drop_own_work(found);
  *link_to(plan) = found->next;
  free(found);
  sim_count(call.context, "cuFFT plan", -1);
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  sim_fft_plan *found;
  cufftResult status = sim_fft_admit(&call, plan, &found);
  if (status) return status;
  if (!sim_check_stream(call.context, call.function, stream)) return CUFFT_INVALID_VALUE;
  found->stream = stream;
  return CUFFT_SUCCESS;
}

/* ---- Work areas ---- */

cufftResult cufftSetAutoAllocation(cufftHandle plan, int autoAllocate) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  sim_fft_plan *found;
  cufftResult status = sim_fft_admit(&call, plan, &found);
  if (status) return status;
  if (found->is_made) return SIM_REFUSE(&call, CUFFT_INVALID_PLAN, "it is too late: the plan has been made");
  found->allocates = autoAllocate != 0;
  return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle plan, void *workArea) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  sim_fft_plan *found;
  cufftResult status = sim_fft_admit(&call, plan, &found);
  if (status) return status;
  if (!found->is_made) return SIM_REFUSE(&call, CUFFT_INVALID_PLAN, "the plan has not been made");
  sim_span work = {found->work.name, sim_address_of(workArea), found->work.bytes};
  if (work.address % SIM_WORKSPACE_ALIGNMENT)
    return SIM_REFUSE(&call, CUFFT_INVALID_VALUE, "the work area is not aligned to 256 bytes");
  if (!sim_check_span(&call, work)) return CUFFT_INVALID_VALUE;
  drop_own_work(found);
  found->work = work;
  return CUFFT_SUCCESS;
}

/* Callers must cope with a need for none, which here is that of a short power of two. */
static size_t work_bytes(const sim_fft_shape *shape) {
  int length = shape->sizes[0];
  if (shape->rank == 1 && length <= 1024 && (length & (length - 1)) == 0) return 0;
  size_t bytes = shape->batch * sim_fft_complex_bytes(shape->type);
  for (int axis = 0; axis < shape->rank; axis++) bytes *= sim_fft_extent(shape, axis, false);
  return bytes;
}

/* ---- Making a plan ---- */

/* FFTW's advanced interface counts in int, which is ample for the memory of a simulated GPU. */
static bool is_count(long long value) { return value > 0 && value <= INT_MAX; }

static cufftResult set_sizes(const sim_call *call, sim_fft_shape *shape, const long long *sizes,
                             long long batch) {
  cufftType type = shape->type;
  if (type != CUFFT_C2C && type != CUFFT_Z2Z && !sim_fft_reads_reals(type) && !sim_fft_writes_reals(type))
    return SIM_REFUSE(call, CUFFT_INVALID_TYPE, "the type is %d", type);
  if (shape->rank < 1 || shape->rank > SIM_FFT_MAX_RANK)
    return SIM_REFUSE(call, CUFFT_INVALID_VALUE, "the rank is %d", shape->rank);
  if (!is_count(batch)) return SIM_REFUSE(call, CUFFT_INVALID_SIZE, "the batch is %lld", batch);
  shape->batch = (int)batch;
  long long elements = batch;
  for (int axis = 0; axis < shape->rank; axis++) {
    if (!is_count(sizes[axis])) return SIM_REFUSE(call, CUFFT_INVALID_SIZE, "a size is %lld", sizes[axis]);
    shape->sizes[axis] = (int)sizes[axis];
    elements *= sizes[axis];
    if (!is_count(elements)) return SIM_REFUSE(call, CUFFT_INVALID_SIZE, "there are too many elements");
  }
  return CUFFT_SUCCESS;
}

/* Without an embedding the data is dense, whatever the stride and the distance. */
static cufftResult set_layout(const sim_call *call, const sim_fft_shape *shape, bool is_real,
                              const long long *embedding, long long stride, long long distance,
                              sim_fft_layout *layout) {
  long long volume = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    int extent = sim_fft_extent(shape, axis, is_real);
    long long room = embedding ? embedding[axis] : extent;
    if (room < extent || !is_count(room) || !is_count(volume * room))
      return SIM_REFUSE(call, CUFFT_INVALID_VALUE, "%d elements are embedded in %lld", extent, room);
    layout->embedding[axis] = (int)room;
    volume *= room;
  }
  if (!embedding) stride = 1, distance = volume;
  if (!is_count(stride) || !is_count(distance))
    return SIM_REFUSE(call, CUFFT_INVALID_VALUE, "a stride is %lld, at a distance of %lld", stride, distance);
  if (is_real && stride != 1) return SIM_REFUSE(call, CUFFT_NOT_SUPPORTED, "real data has a stride");
  layout->stride = (int)stride;
  layout->distance = (int)distance;
  return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany64(cufftHandle plan, int rank, long long *n, long long *inembed,
                                long long istride, long long idist, long long *onembed, long long ostride,
                                long long odist, cufftType type, long long batch, size_t *workSize) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  sim_fft_plan *found;
  cufftResult status = sim_fft_admit(&call, plan, &found);
  if (status) return status;
  if (found->is_made) return SIM_REFUSE(&call, CUFFT_INVALID_PLAN, "a handle can be planned only once");
  if (!n || !workSize) return SIM_REFUSE(&call, CUFFT_INVALID_VALUE, "n or workSize is NULL");
  if (!inembed != !onembed) return SIM_REFUSE(&call, CUFFT_INVALID_VALUE, "only one embedding is given");

  sim_fft_shape shape = {.type = type, .rank = rank};
  status = set_sizes(&call, &shape, n, batch);
  if (!status)
    status = set_layout(&call, &shape, sim_fft_reads_reals(type), inembed, istride, idist, &shape.input);
  if (!status)
    status = set_layout(&call, &shape, sim_fft_writes_reals(type), onembed, ostride, odist, &shape.output);
  if (status) return status;

  found->work = (sim_span){"the work area", 0, work_bytes(&shape)};
  if (found->allocates && found->work.bytes) {
    found->work.address = sim_allocate(call.context, found->work.bytes);
    if (!found->work.address) return CUFFT_ALLOC_FAILED;
    found->owns_work = true;
  }
  found->shape = shape;
  found->is_basic = !inembed;
  found->is_made = true;
  *workSize = found->work.bytes;
  return CUFFT_SUCCESS;
}
