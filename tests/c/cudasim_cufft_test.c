/* The stand-in for cuFFT computes what the manual says, and catches each planted bug. */
#include "cudasim_harness.h"

#include <cufft.h>

#define INVALID CUFFT_INVALID_VALUE
#define LIST(...) ((long long[]){__VA_ARGS__})
#define UPLOAD(...) upload((float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))

static size_t work_bytes;

static cufftHandle create(bool allocates) {
  cufftHandle plan = 0;
  CHECK(!cufftCreate(&plan) && !cufftSetAutoAllocation(plan, allocates) && !cufftSetStream(plan, gpu.stream));
  return plan;
}

static cufftResult make(cufftHandle plan, cufftType type, int rank, long long *sizes, long long batch) {
  return cufftMakePlanMany64(plan, rank, sizes, NULL, 7, 7, NULL, 7, 7, type, batch, &work_bytes);
}

static cufftHandle basic(cufftType type, long long length, long long batch) {
  cufftHandle plan = create(true);
  CHECK_INTEGER(make(plan, type, 1, &length, batch), CUFFT_SUCCESS);
  return plan;
}

/* It has no work area yet, and needs one. */
static cufftHandle pooled(void) {
  cufftHandle plan = create(false);
  CHECK(!make(plan, CUFFT_C2C, 1, LIST(100), 1) && work_bytes > 256);
  return plan;
}

static cufftResult forward(cufftHandle plan, void *input, void *output) {
  return cufftExecC2C(plan, input, output, CUFFT_FORWARD);
}

static void destroy(cufftHandle plan) { CHECK(!finish() && !cufftDestroy(plan)); }

/* ---- Results ---- */

static void the_inverse_is_not_normalised(void) {
  cufftHandle plan = basic(CUFFT_C2C, 4, 1);
  void *input = UPLOAD(0, 0, 1, 0, 0, 0, 0, 0), *output = allocate(32);
  CHECK(!forward(plan, input, output));
  CHECK_HOLDS(output, 1, 0, 0, -1, -1, 0, 0, 1);
  CHECK(!cufftExecC2C(plan, output, output, CUFFT_INVERSE));
  CHECK_HOLDS(output, 0, 0, 4, 0, 0, 0, 0, 0);
  destroy(plan);
}

static void the_last_axis_is_halved_and_padded_only_in_place(void) {
  cufftHandle plan = create(true);
  CHECK(!make(plan, CUFFT_R2C, 2, LIST(2, 4), 1));
  void *output = allocate(48), *padded = UPLOAD(1, 2, 3, 4, 9, 9, 0, 0, 0, 1, 9, 9);
  CHECK(!cufftExecR2C(plan, UPLOAD(1, 2, 3, 4, 0, 0, 0, 1), output) && !cufftExecR2C(plan, padded, padded));
  CHECK_HOLDS(output, 11, 0, -2, 3, -3, 0, 9, 0, -2, 1, -1, 0);
  CHECK_HOLDS(padded, 11, 0, -2, 3, -3, 0, 9, 0, -2, 1, -1, 0);
  destroy(plan);
}

static void the_advanced_layout_follows_strides_and_distances(void) {
  cufftHandle plan = create(true);
  CHECK(!cufftMakePlanMany64(plan, 1, LIST(2), LIST(2), 2, 1, LIST(2), 1, 3, CUFFT_C2C, 2, &work_bytes));
  void *output = allocate(40);
  CHECK(!forward(plan, UPLOAD(1, 0, 10, 0, 2, 0, 30, 0), output));
  CHECK_HOLDS(output, 3, 0, -1, 0, NAN, NAN, 40, 0, -20, 0);
  destroy(plan);
}

static void complex_to_real_destroys_its_input(void) {
  cufftHandle plan = basic(CUFFT_C2R, 4, 1);
  void *input = UPLOAD(10, 0, -2, 2, -2, 0), *output = allocate(16);
  CHECK(!cufftExecC2R(plan, input, output));
  CHECK_HOLDS(output, 4, 8, 12, 16);
  CHECK_HOLDS(input, NAN, NAN, NAN, NAN, NAN, NAN);
  destroy(plan);
}

static void input_that_is_not_hermitian_beyond_rounding_gives_garbage(void) {
  cufftHandle plan = basic(CUFFT_C2R, 2, 3);
  void *output = allocate(24);
  CHECK(!cufftExecC2R(plan, UPLOAD(3, 1e-7F, 1, 0, 3, 1e-3F, 1, 0, 3, 0, 1, 1e-3F), output));
  CHECK_HOLDS(output, 4, 2, NAN, NAN, NAN, NAN);
  CHECK_REPORTED("not Hermitian");
  destroy(plan);
}

static void symmetry_is_checked_across_the_other_axes(void) {
  cufftHandle plan = create(true);
  CHECK(!make(plan, CUFFT_C2R, 2, LIST(4, 1), 2));
  void *output = allocate(32);
  CHECK(!cufftExecC2R(plan, UPLOAD(10, 0, -2, 2, -2, 0, -2, -2, 10, 0, -2, 2, -2, 0, -2, 2), output));
  CHECK_HOLDS(output, 4, 8, 12, 16, NAN, NAN, NAN, NAN);
  CHECK_REPORTED("not Hermitian");
  destroy(plan);
}

static void work_waits_on_the_stream(void) {
  cufftHandle plan = basic(CUFFT_C2C, 2, 1);
  void *data = UPLOAD(1, 0, 2, 0);
  float early = 0;
  CHECK(!forward(plan, data, data));
  peek(&early, data, sizeof early);
  CHECK_CLOSE(early, 1, 0);
  CHECK_HOLDS(data, 3, 0, -1, 0);
  destroy(plan);
}

/* ---- Refusals ---- */

static void a_call_needs_the_context_of_a_live_plan(void) {
  cufftHandle plan = basic(CUFFT_C2C, 2, 1), another;
  void *data = allocate(16);
  CUcontext popped;
  cuCtxPushCurrent(gpu.contexts[1]);
  CHECK_REFUSED(forward(plan, data, data), CUFFT_INVALID_DEVICE, "another GPU");
  cuCtxPopCurrent(&popped);
  cuCtxPopCurrent(&popped);
  CHECK_REFUSED(forward(plan, data, data), CUFFT_SETUP_FAILED, "context");
  CHECK_REFUSED(cufftCreate(&another), CUFFT_SETUP_FAILED, "context");
  cuCtxPushCurrent(popped);
  destroy(plan);
  CHECK_REFUSED(forward(plan, data, data), CUFFT_INVALID_PLAN, "not live");
}

static void a_plan_is_made_once_and_in_order(void) {
  cufftHandle plan = create(false);
  void *data = allocate(16);
  CHECK_REFUSED(forward(plan, data, data), CUFFT_INVALID_PLAN, "has not been made");
  CHECK_REFUSED(cufftSetWorkArea(plan, data), CUFFT_INVALID_PLAN, "has not been made");
  CHECK(!make(plan, CUFFT_C2C, 1, LIST(2), 1));
  CHECK_REFUSED(make(plan, CUFFT_C2C, 1, LIST(2), 1), CUFFT_INVALID_PLAN, "only once");
  CHECK_REFUSED(cufftSetAutoAllocation(plan, 0), CUFFT_INVALID_PLAN, "too late");
  destroy(plan);
}

static void shapes_and_layouts_are_checked(void) {
  cufftHandle plan = create(false);
  CHECK_REFUSED(make(plan, (cufftType)1, 1, LIST(2), 1), CUFFT_INVALID_TYPE, "the type is 1");
  CHECK_REFUSED(make(plan, CUFFT_C2C, 4, LIST(2, 2, 2, 2), 1), INVALID, "the rank is 4");
  CHECK_REFUSED(make(plan, CUFFT_C2C, 2, LIST(2, 0), 1), CUFFT_INVALID_SIZE, "a size is 0");
  CHECK_REFUSED(make(plan, CUFFT_C2C, 1, LIST(2), 0), CUFFT_INVALID_SIZE, "the batch is 0");
#define ADVANCED(inembed, istride, onembed) \
  cufftMakePlanMany64(plan, 2, LIST(2, 4), inembed, istride, 16, onembed, 1, 6, CUFFT_R2C, 1, &work_bytes)
  CHECK_REFUSED(ADVANCED(LIST(2, 4), 1, NULL), INVALID, "only one embedding");
  CHECK_REFUSED(ADVANCED(LIST(2, 4), 1, LIST(2, 2)), INVALID, "3 elements are embedded in 2");
  CHECK_REFUSED(ADVANCED(LIST(2, 4), 0, LIST(2, 3)), INVALID, "a stride is 0");
  CHECK_REFUSED(ADVANCED(LIST(2, 4), 2, LIST(2, 3)), CUFFT_NOT_SUPPORTED, "real data has a stride");
  CHECK(!ADVANCED(LIST(2, 4), 1, LIST(2, 3)));
  destroy(plan);
}

static void a_transform_matches_its_plan(void) {
  cufftHandle plan = basic(CUFFT_C2C, 2, 1);
  void *data = allocate(32);
  CHECK_REFUSED(cufftExecZ2Z(plan, data, data, CUFFT_FORWARD), CUFFT_INVALID_TYPE, "another type");
  CHECK_REFUSED(cufftExecC2C(plan, data, data, 0), INVALID, "the direction is 0");
  destroy(plan);
}

static void data_is_aligned_and_within_allocations_of_its_gpu(void) {
  cufftHandle plan = basic(CUFFT_R2C, 4, 2);
  float *input = allocate(64);
  void *output = allocate(48);
  CHECK_REFUSED(cufftExecR2C(plan, input + 1, output), INVALID, "not aligned to 8 bytes");
  CHECK_REFUSED(cufftExecR2C(plan, input + 10, output), INVALID, "the input");
  CHECK_REFUSED(cufftExecR2C(plan, input, allocate(47)), INVALID, "the output");
  CHECK_REFUSED(cufftExecR2C(plan, input, allocate_on_other_gpu(48)), INVALID, "the output");
  CHECK_REFUSED(cufftExecR2C(plan, input, (void *)(input + 2)), INVALID, "overlap in part");
  CHECK(!cufftExecR2C(plan, input + 8, output));
  destroy(plan);
}

/* ---- Work areas and lifetimes ---- */

static void a_work_area_is_required_and_checked(void) {
  cufftHandle plan = pooled();
  char *data = allocate(800), *work = allocate(2 * work_bytes);
  CHECK_REFUSED(forward(plan, data, data), CUFFT_NO_WORKSPACE, "no work area");
  CHECK_REFUSED(cufftSetWorkArea(plan, allocate(work_bytes - 1)), INVALID, "the work area");
  CHECK_REFUSED(cufftSetWorkArea(plan, work + 4), INVALID, "not aligned");
  CHECK(!cufftSetWorkArea(plan, work));
  CHECK_REFUSED(forward(plan, data, work), INVALID, "overlaps the work area");
  free_early(work);
  CHECK_REFUSED(forward(plan, data, data), INVALID, "the work area");
  destroy(plan);
}

static void a_work_area_is_scribbled_on(void) {
  cufftHandle plan = pooled();
  void *data = allocate(800), *work = upload((char[4096]){0}, 4096);
  CHECK(!cufftSetWorkArea(plan, work) && !forward(plan, data, data));
  CHECK_HOLDS(work, NAN, NAN);
  destroy(plan);
}

static void a_plan_must_outlive_its_queued_work(void) {
  cufftHandle plan = basic(CUFFT_C2C, 2, 1), survivor = basic(CUFFT_C2C, 2, 1);
  void *data = allocate(16);
  CHECK(!forward(plan, data, data) && !cufftDestroy(plan));
  CHECK_REFUSED(finish(), CUDA_ERROR_ILLEGAL_ADDRESS, "destroyed while its work was queued");
  CHECK_INTEGER(forward(survivor, data, data), CUFFT_EXEC_FAILED);
  CHECK(!cufftDestroy(survivor));
}

static void a_work_area_must_outlive_its_queued_work(void) {
  cufftHandle plan = basic(CUFFT_C2C, 100, 1);
  void *data = allocate(800);
  /* Giving the plan a work area frees its own. */
  CHECK(!forward(plan, data, data) && !cufftSetWorkArea(plan, allocate(work_bytes)));
  CHECK_REFUSED(finish(), CUDA_ERROR_ILLEGAL_ADDRESS, "the work area");
  CHECK(!cufftDestroy(plan));
}

static void a_plan_is_a_leak(void) { create(false); }

static void the_first_transform_fails_on_request(void) {
  cufftHandle plan = basic(CUFFT_C2C, 2, 1);
  void *data = UPLOAD(1, 0, 2, 0);
  CHECK_INTEGER(forward(plan, data, data), CUFFT_INTERNAL_ERROR);
  CHECK(!forward(plan, data, data));
  CHECK_HOLDS(data, 3, 0, -1, 0);
  destroy(plan);
}

int main(void) {
  RUN_ALONE(the_inverse_is_not_normalised);
  RUN_ALONE(the_last_axis_is_halved_and_padded_only_in_place);
  RUN_ALONE(the_advanced_layout_follows_strides_and_distances);
  RUN_ALONE(complex_to_real_destroys_its_input);
  RUN_ALONE(input_that_is_not_hermitian_beyond_rounding_gives_garbage);
  RUN_ALONE(symmetry_is_checked_across_the_other_axes);
  RUN_ALONE(work_waits_on_the_stream);
  RUN_ALONE(a_call_needs_the_context_of_a_live_plan);
  RUN_ALONE(a_plan_is_made_once_and_in_order);
  RUN_ALONE(shapes_and_layouts_are_checked);
  RUN_ALONE(a_transform_matches_its_plan);
  RUN_ALONE(data_is_aligned_and_within_allocations_of_its_gpu);
  RUN_ALONE(a_work_area_is_required_and_checked);
  RUN_ALONE(a_work_area_is_scribbled_on);
  RUN_ALONE(a_plan_must_outlive_its_queued_work);
  RUN_ALONE(a_work_area_must_outlive_its_queued_work);
  RUN_LEAKING(a_plan_is_a_leak, "cuFFT plan");
  RUN_FAILING(the_first_transform_fails_on_request, "cufftExecC2C:1:5");
  return check_finish();
}
