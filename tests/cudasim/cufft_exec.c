/* cuFFT's transforms: checking a call against the manual, and queueing it. */
#include "cufft_sim.h"

static sim_span span_of(const char *name, const void *data, const sim_fft_shape *shape,
                        const sim_fft_layout *layout, bool is_real) {
  size_t last = 0;
  for (int axis = 0; axis < shape->rank; axis++)
    last = last * layout->embedding[axis] + sim_fft_extent(shape, axis, is_real) - 1;
  size_t elements = (size_t)(shape->batch - 1) * layout->distance + last * layout->stride + 1;
  size_t element_bytes = sim_fft_complex_bytes(shape->type) / (is_real ? 2 : 1);
  return (sim_span){name, sim_address_of(data), elements * element_bytes};
}

/* In place and in the basic layout, each real row is as long as its transform. */
static void pad_reals(sim_fft_shape *shape) {
  bool reads_reals = sim_fft_reads_reals(shape->type);
  if (!reads_reals && !sim_fft_writes_reals(shape->type)) return;
  sim_fft_layout *real = reads_reals ? &shape->input : &shape->output;
  const sim_fft_layout *spectrum = reads_reals ? &shape->output : &shape->input;
  real->embedding[shape->rank - 1] = 2 * spectrum->embedding[shape->rank - 1];
  real->distance = 2 * spectrum->distance;
}

static cufftResult check_memory(const sim_call *call, const sim_transform *t) {
  size_t alignment = sim_fft_complex_bytes(t->shape.type); /* of real data too */
  if (t->input.address % alignment || t->output.address % alignment)
    return SIM_REFUSE(call, CUFFT_INVALID_VALUE, "the data is not aligned to %zu bytes", alignment);
  if (t->work.bytes && !t->work.address) return SIM_REFUSE(call, CUFFT_NO_WORKSPACE, "there is no work area");
  if (!sim_check_span(call, t->input) || !sim_check_span(call, t->output) || !sim_check_span(call, t->work))
    return CUFFT_INVALID_VALUE;
  if (t->input.address != t->output.address && sim_spans_overlap(t->input, t->output))
    return SIM_REFUSE(call, CUFFT_INVALID_VALUE, "the input and the output overlap in part");
  if (sim_spans_overlap(t->work, t->input) || sim_spans_overlap(t->work, t->output))
    return SIM_REFUSE(call, CUFFT_INVALID_VALUE, "the data overlaps the work area");
  return CUFFT_SUCCESS;
}

static cufftResult submit(const sim_call *call, cufftHandle handle, cufftType type, void *input, void *output,
                          int direction) {
  sim_fft_plan *plan;
  cufftResult status = sim_fft_admit(call, handle, &plan);
  if (status) return status;
  if (!plan->is_made) return SIM_REFUSE(call, CUFFT_INVALID_PLAN, "the plan has not been made");
  if (plan->shape.type != type) return SIM_REFUSE(call, CUFFT_INVALID_TYPE, "the plan is of another type");
  if (direction != CUFFT_FORWARD && direction != CUFFT_INVERSE)
    return SIM_REFUSE(call, CUFFT_INVALID_VALUE, "the direction is %d", direction);

  sim_transform t = {call->function, handle, plan->shape, direction, .work = plan->work};
  if (plan->is_basic && input == output) pad_reals(&t.shape);
  t.input = span_of("the input", input, &t.shape, &t.shape.input, sim_fft_reads_reals(type));
  t.output = span_of("the output", output, &t.shape, &t.shape.output, sim_fft_writes_reals(type));
  status = check_memory(call, &t);
  if (status) return status;
  if (!sim_enqueue(call->context, call->function, plan->stream, sim_run_transform, &t, sizeof t))
    return CUFFT_EXEC_FAILED;
  sim_note_span(call, plan->stream, t.input, sim_fft_writes_reals(type));
  sim_note_span(call, plan->stream, t.output, true);
  sim_note_span(call, plan->stream, t.work, true);
  return CUFFT_SUCCESS;
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex *idata, cufftComplex *odata, int direction) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, plan, CUFFT_C2C, idata, odata, direction);
}

cufftResult cufftExecR2C(cufftHandle plan, cufftReal *idata, cufftComplex *odata) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, plan, CUFFT_R2C, idata, odata, CUFFT_FORWARD);
}

cufftResult cufftExecC2R(cufftHandle plan, cufftComplex *idata, cufftReal *odata) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, plan, CUFFT_C2R, idata, odata, CUFFT_INVERSE);
}

cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex *idata, cufftDoubleComplex *odata,
                         int direction) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, plan, CUFFT_Z2Z, idata, odata, direction);
}

cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal *idata, cufftDoubleComplex *odata) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, plan, CUFFT_D2Z, idata, odata, CUFFT_FORWARD);
}

cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex *idata, cufftDoubleReal *odata) {
  SIM_CALL(call, SIM_NEEDS_CONTEXT);
  return submit(&call, plan, CUFFT_Z2D, idata, odata, CUFFT_INVERSE);
}
