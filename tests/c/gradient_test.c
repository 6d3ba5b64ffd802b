/* Tapes and optimisers through the C API, and that every primitive has a gradient rule. */
#include "check.h"
#include "grad/rules.h"
#include "ops/formula.h"

static mf_context *context;
static mf_error error;

static mf_tensor *scalar(double value) { return mf_from_host(context, &value, MF_F64, NULL, 0, &error); }

static double value_of(const mf_tensor *x) {
  double value = NAN;
  CHECK(mf_read(x, &value, sizeof value, MF_F64, &error));
  return value;
}

/* Gives up x. */
static double consume(mf_tensor *x) {
  double value = value_of(x);
  mf_tensor_release(x);
  return value;
}

static void every_primitive_has_a_rule(void) {
  mf_builder b = {.context = context, .error = &error};
  mf_node *x = mf_build_constant(&b, mf_element_of(0.5), MF_F64, 0, NULL);
  for (mf_primitive op = MF_P_NONE + 1; op < MF_PRIMITIVE_COUNT; op++) {
    if (!mf_primitive_accepts(op, MF_F64) || (mf_primitives[op].rule & MF_GIVES_BOOL)) continue;
    mf_node *node = mf_build_compute(&b, op, op == MF_P_CHOOSE ? mf_build_cast(&b, x, MF_BOOL) : x, x, x);
    for (int input = op == MF_P_CHOOSE; input < mf_primitives[op].arity; input++)
      if (!CHECK(mf_primitive_is_flat(op, input) || mf_primitive_gradient(&b, node, x, input)))
        printf("  %s has no rule\n", mf_primitives[op].name);
  }
  mf_builder_finish(&b);
}

static void a_tape_answers_for_several_values(void) {
  mf_tape *tape = mf_tape_begin(context, &error);
  mf_tensor *three = scalar(3), *x = mf_tape_watch(tape, three, &error);
  mf_tensor *square = mf_unary(MF_SQUARE, x, &error), *y = mf_tape_watch(tape, square, &error);
  mf_tensor *cube = mf_binary(MF_MUL, x, y, &error), *gradients[2] = {NULL, NULL};
  CHECK_CLOSE(value_of(cube), 27, 0);
  CHECK(mf_tape_gradients(tape, cube, gradients, 2, &error));
  CHECK_CLOSE(consume(gradients[0]), 27, 0); /* directly, and through y */
  CHECK_CLOSE(consume(gradients[1]), 3, 0);
  CHECK(mf_tape_gradients(tape, square, gradients, 2, &error));
  mf_tape_end(tape);
  CHECK_CLOSE(consume(gradients[0]), 6, 0);
  CHECK_CLOSE(consume(gradients[1]), 0, 0);
  mf_tensor *rest[] = {three, x, square, y, cube};
  for (int i = 0; i < 5; i++) mf_tensor_release(rest[i]);
}

static void tapes_end_in_any_order(void) {
  mf_tape *first = mf_tape_begin(context, &error), *second = mf_tape_begin(context, &error);
  mf_tensor *three = scalar(3), *outer = mf_tape_watch(second, three, &error);
  mf_tensor *inner = mf_tape_watch(first, outer, &error), *square = mf_unary(MF_SQUARE, inner, &error);
  mf_tensor *slope = NULL, *curvature = NULL;
  CHECK(mf_tape_gradients(first, square, &slope, 1, &error));
  CHECK_CLOSE(value_of(slope), 6, 0);
  mf_tape_end(first);
  CHECK(mf_tape_gradients(second, slope, &curvature, 1, &error));
  mf_tape_end(second);
  CHECK_CLOSE(consume(curvature), 2, 0);
  mf_tensor *rest[] = {three, outer, inner, square, slope};
  for (int i = 0; i < 5; i++) mf_tensor_release(rest[i]);
}

static void tapes_check_their_arguments(void) {
  mf_tape *tape = mf_tape_begin(context, &error);
  mf_tensor *x = scalar(1), *gradient = NULL;
  CHECK(!mf_tape_begin(NULL, &error) && error.code == MF_INVALID_ARGUMENT);
  CHECK(!mf_tape_watch(NULL, x, &error) && error.code == MF_INVALID_ARGUMENT);
  CHECK(!mf_tape_watch(tape, NULL, NULL));
  CHECK(!mf_tape_gradients(tape, x, &gradient, 1, &error) && error.code == MF_OUTPUT_COUNT_MISMATCH);
  CHECK_STRING(error.op, "tape_gradients");
  CHECK(mf_tape_gradients(tape, x, NULL, 0, &error));
  mf_tape_end(tape);
  mf_tape_end(NULL);
  mf_tensor_release(x);
}

static void an_optimizer_steps_and_checks(void) {
  const mf_optimizer_options options = {.kind = MF_SGD, .lr = 0.5, .momentum = 0.5};
  mf_tensor *x = scalar(10), *four = scalar(4);
  const mf_tensor *gradient = four;
  mf_optimizer *optimizer = mf_optimizer_create(&options, &x, 1, &error);
  for (int step = 0; step < 2; step++) CHECK(mf_optimizer_step(optimizer, &x, &gradient, 1, NULL, &error));
  CHECK_INTEGER(mf_optimizer_state_count(optimizer), 2);
  CHECK_CLOSE(value_of(mf_optimizer_state(optimizer, 1)), 6, 0);
  CHECK(!mf_optimizer_state(optimizer, 2));
  CHECK(!mf_optimizer_step(optimizer, &x, &gradient, 0, NULL, &error) && error.code == MF_LENGTH_MISMATCH);
  CHECK(!mf_optimizer_step(optimizer, &x, NULL, 1, NULL, &error) && error.code == MF_INVALID_ARGUMENT);
  CHECK(!mf_optimizer_step(NULL, &x, &gradient, 1, NULL, &error) && error.code == MF_INVALID_ARGUMENT);
  CHECK(!mf_optimizer_create(NULL, &x, 1, &error) && error.code == MF_INVALID_ARGUMENT);
  CHECK_CLOSE(consume(x), 5, 0);
  mf_optimizer_release(optimizer);
  mf_tensor_release(four);
}

static void nothing_is_left(void) {
  CHECK_INTEGER(mf_context_stats(context)->graph_bytes, 0);
  CHECK_INTEGER(mf_context_stats(context)->bytes_in_use, 0);
}

int main(void) {
  context = mf_context_create("cpu", &error);
  if (!context) {
    printf("%s\n", error.message);
    return 1;
  }
  RUN(every_primitive_has_a_rule);
  RUN(a_tape_answers_for_several_values);
  RUN(tapes_end_in_any_order);
  RUN(tapes_check_their_arguments);
  RUN(an_optimizer_steps_and_checks);
  RUN(nothing_is_left);
  mf_context_release(context);
  return check_finish();
}
