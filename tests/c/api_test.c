/* The public header as a C program uses it, on the default device. */
#include "check.h"
#include "moonfuse.h"

#include <pthread.h>

#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define FLOATS(...) ((const float[]){__VA_ARGS__})
#define CHECK_FLOATS(x, ...) CHECK(holds(x, FLOATS(__VA_ARGS__), sizeof FLOATS(__VA_ARGS__) / sizeof(float)))

enum { MAX_OWNED = 256, MAX_ELEMENTS = 16, WORKER_STEPS = 200 };

static mf_context *context;
static mf_error error;
static mf_tensor *owned[MAX_OWNED];
static int owned_count;

/* Keeps a result, which must exist, until the end of the program. */
static mf_tensor *own(mf_tensor *x) {
  if (!CHECK(x != NULL)) printf("  %s\n", error.message);
  if (CHECK(owned_count < MAX_OWNED)) owned[owned_count++] = x;
  return x;
}

static mf_tensor *number(double value) { return own(mf_number(context, value, &error)); }

static mf_tensor *grid_on(mf_context *place) {
  return mf_from_host(place, FLOATS(1, 2, 3, 4, 5, 6), MF_F32, LIST(2, 3), 2, NULL);
}

static mf_tensor *grid(void) { return own(grid_on(context)); }

static mf_tensor *indices(const int64_t *data, int64_t count) {
  return own(mf_from_host(context, data, MF_I64, &count, 1, &error));
}

static bool holds(const mf_tensor *x, const float *want, size_t count) {
  float got[MAX_ELEMENTS];
  if (!x || mf_tensor_numel(x) != (int64_t)count) return false;
  if (!mf_read(x, got, count * sizeof(float), MF_F32, NULL)) return false;
  for (size_t i = 0; i < count; i++) {
    if (got[i] != want[i]) return false;
  }
  return true;
}

static int64_t integer_field(const char *name) {
  const mf_field *field = mf_error_field(&error, name);
  return field ? field->integer : INT64_MIN;
}

static void describes_a_tensor(void) {
  const mf_tensor *x = grid();
  CHECK_INTEGER(mf_tensor_ndim(x), 2);
  CHECK_INTEGER(mf_tensor_shape(x)[1], 3);
  CHECK_INTEGER(mf_size(x, 0, &error), 2);
  CHECK_INTEGER(mf_size(x, -1, &error), 3);
  CHECK_INTEGER(mf_tensor_dtype(x), MF_F32);
  CHECK(mf_tensor_context(x) == context);
}

static void names_its_constants(void) {
  CHECK_STRING(mf_dtype_name(MF_BF16), "bf16");
  CHECK_INTEGER(mf_dtype_size(MF_C128), 16);
  CHECK_STRING(mf_code_name(MF_RANK_MISMATCH), "RANK_MISMATCH");
  CHECK_STRING(mf_unary_name(MF_LOG1P), "log1p");
  CHECK_STRING(mf_binary_name(MF_FLOOR_DIV), "floor_div");
  CHECK_STRING(mf_reduction_name(MF_ARGMAX), "argmax");
  CHECK(!mf_dtype_name(MF_DTYPE_COUNT) && !mf_dtype_name(MF_DEFAULT_DTYPE) && !mf_code_name(MF_CODE_COUNT));
  CHECK(!mf_unary_name(MF_UNARY_COUNT) && !mf_binary_name(MF_BINARY_COUNT));
  CHECK(!mf_reduction_name(MF_REDUCTION_COUNT));
}

static void copies_host_data(void) {
  float data[] = {1, 2};
  const mf_tensor *x = own(mf_from_host(context, data, MF_F32, LIST(2), 1, &error));
  data[0] = 9;
  CHECK_FLOATS(x, 1, 2);
  double wide[2] = {0};
  CHECK(mf_read(x, wide, sizeof wide, MF_F64, &error));
  CHECK_CLOSE(wide[1], 2, 0);
  CHECK_FAILS(mf_read(x, data, sizeof(float), MF_F32, &error), MF_BUFFER_TOO_SMALL);
}

static void evaluates_results_in_one_launch(void) {
  const mf_tensor *x = grid();
  const mf_tensor *doubled = own(mf_binary(MF_MUL, x, number(2), &error));
  const mf_tensor *results[] = {doubled, own(mf_unary(MF_NEG, doubled, &error))};
  const int64_t before = mf_context_stats(context)->launches;
  CHECK(mf_eval(results, 2, &error) && mf_sync(context, &error));
  CHECK_INTEGER(mf_context_stats(context)->launches - before, 1);
  CHECK_FLOATS(results[1], -2, -4, -6, -8, -10, -12);
}

static void counts_axes_from_zero(void) {
  const mf_tensor *x = grid();
  CHECK_FLOATS(own(mf_reduce(MF_SUM, x, LIST(0), 1, NULL, &error)), 5, 7, 9);
  CHECK_FLOATS(own(mf_reduce(MF_SUM, x, NULL, MF_ALL_AXES, NULL, &error)), 21);
  CHECK_FLOATS(own(mf_permute(x, LIST(1, 0), 2, &error)), 1, 4, 2, 5, 3, 6);
  CHECK_FLOATS(own(mf_roll(x, LIST(1), LIST(1), 1, &error)), 3, 1, 2, 6, 4, 5);
  CHECK_FLOATS(own(mf_flip(x, LIST(-2), 1, &error)), 4, 5, 6, 1, 2, 3);
  CHECK_INTEGER(mf_size(own(mf_unsqueeze(x, 2, &error)), 2, &error), 1);
}

static void counts_indices_from_zero(void) {
  mf_tensor *x = grid();
  float element = 0;
  CHECK(mf_read_element(x, LIST(1, 0), 2, &element, sizeof element, MF_F32, &error));
  CHECK_CLOSE(element, 4, 0);
  const mf_selector first_two = {MF_SELECT_RANGE, 0, 1, 1}, backward = {MF_SELECT_REST, 1, 0, -1};
  CHECK_FLOATS(own(mf_slice(x, 1, &first_two, &error)), 1, 2, 4, 5);
  CHECK_FLOATS(own(mf_slice(x, 1, &backward, &error)), 2, 1, 5, 4);
  CHECK_FLOATS(own(mf_take(x, indices(LIST(2, 0), 2), 1, &error)), 3, 1, 6, 4);
  int64_t found[2] = {-1, -1};
  CHECK(mf_read(own(mf_reduce(MF_ARGMAX, x, LIST(1), 1, NULL, &error)), found, sizeof found, MF_I64, &error));
  CHECK_INTEGER(found[0], 2);
  CHECK_FAILS(mf_take(x, indices(LIST(3), 1), 1, &error), MF_INDEX_OUT_OF_BOUNDS);
  CHECK_INTEGER(integer_field("index"), 3);
  CHECK_INTEGER(integer_field("size"), 3);
}

static void writes_change_one_tensor(void) {
  mf_tensor *x = grid();
  const mf_tensor *copy = own(mf_copy(x, &error));
  const mf_selector first = {MF_SELECT_POINT, 0, 0, 1};
  CHECK(mf_update(MF_ADD, own(mf_index(x, &first, 1, &error)), number(10), &error));
  CHECK(mf_assign_by(x, indices(LIST(1), 1), number(0), &error));
  CHECK_FLOATS(x, 11, 12, 13, 0, 0, 0);
  CHECK_FLOATS(copy, 1, 2, 3, 4, 5, 6);
}

static void fills_in_an_error(void) {
  CHECK_FAILS(mf_matmul(grid(), grid(), &error), MF_MATMUL_SHAPE_MISMATCH);
  const mf_error saved = error;
  CHECK_FAILS(mf_transpose(grid(), 0, 2, &error), MF_AXIS_OUT_OF_RANGE);
  CHECK_INTEGER(integer_field("axis"), 2);
  CHECK(mf_error_field(&error, "left") == NULL);

  CHECK_STRING(saved.op, "matmul");
  CHECK(strncmp(saved.message, "matmul: ", 8) == 0 && strstr(saved.message, "[2, 3]"));
  const mf_field *left = mf_error_field(&saved, "left");
  CHECK(left && left->kind == MF_FIELD_SHAPE && left->integer == 2 && left->shape[1] == 3);

  CHECK_FAILS(mf_unary(MF_BIT_NOT, grid(), &error), MF_TYPE_MISMATCH);
  const mf_field *actual = mf_error_field(&error, "actual");
  CHECK(actual && actual->kind == MF_FIELD_STRING && strcmp(error.strings + actual->integer, "f32") == 0);
}

static void leaves_the_error_alone_on_success(void) {
  error.code = MF_INTERRUPTED;
  CHECK_FLOATS(own(mf_flatten(grid(), &error)), 1, 2, 3, 4, 5, 6);
  CHECK_INTEGER(error.code, MF_INTERRUPTED);
}

static void fails_without_an_error_pointer(void) {
  mf_tensor *x = grid();
  CHECK(!mf_context_create("abacus", NULL));
  CHECK(!mf_reshape(x, LIST(5), 1, NULL) && !mf_matmul(x, x, NULL) && !mf_unary(MF_EXP, NULL, NULL));
  CHECK(!mf_take(x, indices(LIST(-1), 1), 0, NULL));
  CHECK(!mf_assign(x, indices(LIST(1, 2), 2), NULL));
  CHECK_INTEGER(mf_size(x, 2, NULL), -1);
  CHECK_FLOATS(x, 1, 2, 3, 4, 5, 6);
}

static void launches_a_custom_kernel(void) {
  mf_custom_kernel *saxpy = mf_custom_kernel_create("saxpy", "float a, const float *x, float *y", NULL,
                                                    "y[i] = a * x[i] + y[i];", NULL, &error);
  mf_tensor *y = grid();
  mf_argument arguments[] = {{.number = 10}, {.tensor = grid()}, {.tensor = y}};
  CHECK_STRING(mf_custom_kernel_param(saxpy, 2), "y");
  CHECK(!mf_custom_kernel_param(saxpy, 3) && !mf_custom_kernel_param(saxpy, -1));
  CHECK(mf_custom_kernel_launch(context, saxpy, 4, arguments, 3, NULL, &error));
  CHECK_FAILS(mf_custom_kernel_launch(NULL, saxpy, 4, arguments, 3, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_custom_kernel_launch(context, NULL, 4, arguments, 3, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_custom_kernel_launch(context, saxpy, 4, NULL, 3, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_custom_kernel_launch_grid(context, saxpy, NULL, arguments, 3, NULL, &error),
              MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_custom_kernel_create(NULL, "", NULL, "", NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_custom_kernel_create("k", NULL, NULL, "", NULL, &error), MF_INVALID_ARGUMENT);
  mf_custom_kernel_release(saxpy);
  CHECK_FLOATS(y, 11, 22, 33, 44, 5, 6);
}

static void refuses_null_arguments(void) {
  mf_tensor *x = grid();
  const mf_tensor *with_hole[] = {x, NULL};
  float data[6];
  CHECK_FAILS(mf_from_host(NULL, data, MF_F32, LIST(1), 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_from_host(context, NULL, MF_F32, LIST(1), 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_full(context, NULL, 1, number(1), MF_F32, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_random_normal(context, NULL, LIST(1), 1, 0, 1, MF_F32, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_binary(MF_ADD, x, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_where(NULL, x, x, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_allclose(x, x, 0, 0, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_reduce(MF_SUM, x, NULL, 1, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_reshape(x, NULL, 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_roll(x, NULL, LIST(0), 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_pad(x, NULL, 1, MF_PAD_EDGE, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_concat(with_hole, 2, 0, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_slice(x, 0, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_index(x, NULL, 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_gather(x, NULL, 0, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_assign(NULL, x, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_fft(MF_FFT, NULL, NULL, NULL, 1, MF_NORM_ORTHO, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_eval(with_hole, 2, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_explain(NULL, 1, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_read(x, NULL, sizeof data, MF_F32, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_save(NULL, x, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_sync(NULL, &error), MF_INVALID_ARGUMENT);
  mf_tensor_release(NULL);
  mf_context_release(NULL);
  mf_generator_release(NULL);
  mf_string_release(NULL);
}

static void refuses_impossible_constants_and_counts(void) {
  const mf_tensor *x = grid();
  const mf_selector unknown = {(mf_selector_kind)(MF_SELECT_ALL + 1), 0, 0, 1};
  CHECK_FAILS(mf_unary(MF_UNARY_COUNT, x, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_binary(MF_BINARY_COUNT, x, x, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_reduce(MF_REDUCTION_COUNT, x, NULL, MF_ALL_AXES, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_astype(x, MF_DTYPE_COUNT, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_astype_exact(x, MF_DTYPE_COUNT, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_astype_exact(x, MF_BOOL, &error), MF_INTEGER_CONVERSION);
  CHECK_FAILS(mf_slice(x, 0, &unknown, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_reshape(x, LIST(6), -2, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_eval(&x, -1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_context_set_threads(context, 0, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_reshape(x, LIST(6, 1, 1, 1, 1, 1, 1, 1, 1), 9, &error), MF_LIMIT_EXCEEDED);
  CHECK_FAILS(mf_transpose(x, INT64_MIN, 0, &error), MF_AXIS_OUT_OF_RANGE);
  CHECK_FAILS(mf_tile(x, LIST(INT64_MAX, INT64_MAX), 2, &error), MF_ALLOCATION_OVERFLOW);
  CHECK_FAILS(mf_pad(x, LIST(INT64_MAX, INT64_MAX), 1, MF_PAD_WRAP, NULL, &error), MF_ALLOCATION_OVERFLOW);
}

static void takes_extreme_shifts_and_steps(void) {
  const mf_tensor *x = grid();
  const mf_selector leap = {MF_SELECT_ALL, 0, 0, INT64_MAX};
  CHECK_FLOATS(own(mf_roll(x, LIST(INT64_MIN), LIST(1), 1, &error)), 3, 1, 2, 6, 4, 5);
  CHECK_FLOATS(own(mf_slice(x, 0, &leap, &error)), 1, 2, 3);
  CHECK_FLOATS(own(mf_tril(x, INT64_MAX, &error)), 1, 2, 3, 4, 5, 6);
}

static void handles_outlive_their_context(void) {
  mf_context *brief = mf_context_create(NULL, &error);
  mf_tensor *x = grid_on(brief);
  mf_tensor *pending = mf_binary(MF_ADD, x, x, &error);
  mf_context_release(brief);
  mf_tensor_release(x);
  CHECK_FLOATS(pending, 2, 4, 6, 8, 10, 12);
  mf_tensor *later = mf_unary(MF_NEG, pending, &error);
  mf_tensor_release(pending);
  CHECK_FLOATS(later, -2, -4, -6, -8, -10, -12);
  mf_tensor_release(later);
}

static void contexts_mix_only_by_conversion(void) {
  mf_context *other = mf_context_create("cpu", &error);
  const mf_tensor *theirs = own(grid_on(other));
  mf_context_release(other);
  CHECK_FAILS(mf_binary(MF_ADD, grid(), theirs, &error), MF_DEVICE_MISMATCH);
  const mf_tensor *moved = own(mf_convert(context, theirs, MF_DEFAULT_DTYPE, &error));
  CHECK_FLOATS(own(mf_binary(MF_ADD, grid(), moved, &error)), 2, 4, 6, 8, 10, 12);
}

/* Adds *step to a grid many times in a context of its own, and leaves the sum of the grid there. */
static void *accumulate(void *argument) {
  float *step = argument;
  mf_context *mine = mf_context_create(NULL, NULL);
  mf_tensor *x = grid_on(mine), *addend = mf_number(mine, *step, NULL);
  bool ok = true;
  for (int i = 0; ok && i < WORKER_STEPS; i++) {
    ok = mf_update(MF_ADD, x, addend, NULL) && mf_eval((const mf_tensor *[]){x}, 1, NULL);
  }
  mf_tensor *sum = mf_reduce(MF_SUM, x, NULL, MF_ALL_AXES, NULL, NULL);
  if (!ok || !mf_read(sum, step, sizeof *step, MF_F32, NULL)) *step = NAN;
  mf_tensor_release(sum);
  mf_tensor_release(addend);
  mf_tensor_release(x);
  mf_context_release(mine);
  return NULL;
}

static void contexts_run_on_separate_threads(void) {
  float first = 1, second = 3;
  pthread_t thread;
  if (!CHECK(pthread_create(&thread, NULL, accumulate, &first) == 0)) return;
  accumulate(&second);
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK_CLOSE(first, 21 + 6 * WORKER_STEPS, 0);
  CHECK_CLOSE(second, 21 + 18 * WORKER_STEPS, 0);
}

static void windows_have_default_options(void) {
  mf_tensor *x = own(mf_reshape(grid(), LIST(1, 1, 6, 1), 4, &error));
  mf_tensor *w = own(mf_full(context, LIST(1, 4, 1, 1), 4, number(1), MF_F32, &error));
  CHECK_FLOATS(own(mf_conv2d(x, w, NULL, NULL, 1, &error)), 10, 14, 18);
  CHECK_FLOATS(own(mf_max_pool2d(x, LIST(1, 2), NULL, &error)), 2, 4, 6);
  const mf_window_options dilated = {.stride = {1, 1}, .dilation = {1, 2}};
  CHECK_FAILS(mf_avg_pool2d(x, LIST(1, 2), &dilated, false, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_max_pool2d(x, NULL, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_deformable_conv2d(x, w, NULL, NULL, NULL, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_conv2d_plan_create(context, NULL, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_conv2d_plan_run(NULL, NULL, NULL, NULL, NULL, NULL, &error), MF_INVALID_ARGUMENT);
}

static void releasing_every_handle_frees_all_memory(void) {
  CHECK(mf_context_stats(context)->bytes_in_use > 0);
  while (owned_count > 0) mf_tensor_release(owned[--owned_count]);
  CHECK_INTEGER(mf_context_stats(context)->bytes_in_use, 0);
  CHECK_INTEGER(mf_context_stats(context)->graph_bytes, 0);
}

int main(void) {
  context = mf_context_create(NULL, &error);
  if (!context) {
    printf("%s\n", error.message);
    return 1;
  }
  RUN(describes_a_tensor);
  RUN(names_its_constants);
  RUN(copies_host_data);
  RUN(evaluates_results_in_one_launch);
  RUN(counts_axes_from_zero);
  RUN(counts_indices_from_zero);
  RUN(writes_change_one_tensor);
  RUN(fills_in_an_error);
  RUN(leaves_the_error_alone_on_success);
  RUN(fails_without_an_error_pointer);
  RUN(launches_a_custom_kernel);
  RUN(refuses_null_arguments);
  RUN(refuses_impossible_constants_and_counts);
  RUN(takes_extreme_shifts_and_steps);
  RUN(windows_have_default_options);
  RUN(handles_outlive_their_context);
  RUN(contexts_mix_only_by_conversion);
  RUN(contexts_run_on_separate_threads);
  RUN(releasing_every_handle_frees_all_memory);
  mf_context_release(context);
  return check_finish();
}
