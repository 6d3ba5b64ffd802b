/* Moonfuse with no Lua: traces a step of cooling once, replays it, and shows what an error holds. */
#include <moonfuse.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BODIES = 4, STEPS = 100 };

static void print_field(const mf_error *error, const mf_field *field) {
  printf("  %s = ", field->name);
  switch (field->kind) {
  case MF_FIELD_INTEGER:
  case MF_FIELD_INDEX: printf("%" PRId64 "\n", field->integer); break;
  case MF_FIELD_NUMBER: printf("%g\n", field->number); break;
  case MF_FIELD_STRING: printf("%s\n", error->strings + field->integer); break;
  case MF_FIELD_SHAPE:
    printf("[");
    for (int i = 0; i < field->integer; i++) printf("%s%" PRId64, i ? ", " : "", field->shape[i]);
    printf("]\n");
    break;
  }
}

static void print_error(const mf_error *error) {
  printf("%s: %s\n", mf_code_name(error->code), error->message);
  for (int i = 0; i < error->field_count; i++) print_field(error, &error->fields[i]);
}

/* function(t, rate) t += (mean(t) - t) * rate end, for tensors like `example`. Each operation runs only if
 * the one before it succeeded, so `error` keeps the first failure. */
static mf_function *trace_cooling(mf_tensor *example, mf_error *error) {
  mf_function *step = mf_trace_begin(mf_tensor_context(example), error);
  mf_tensor *t = step ? mf_trace_tensor(step, example, NULL, 0, "t", error) : NULL;
  mf_tensor *rate = t ? mf_trace_number(step, error) : NULL;
  mf_tensor *mean = rate ? mf_reduce(MF_MEAN, t, NULL, MF_ALL_AXES, NULL, error) : NULL;
  mf_tensor *gap = mean ? mf_binary(MF_SUB, mean, t, error) : NULL;
  mf_tensor *flow = gap ? mf_binary(MF_MUL, gap, rate, error) : NULL;
  bool traced = flow && mf_update(MF_ADD, t, flow, error) && mf_trace_end(step, NULL, 0, error);

  mf_tensor *made[] = {t, rate, mean, gap, flow};
  for (size_t i = 0; i < sizeof made / sizeof made[0]; i++) mf_tensor_release(made[i]);
  if (traced) return step;
  mf_function_release(step);
  return NULL;
}

static bool cool(mf_tensor *temperatures, mf_error *error) {
  mf_function *step = trace_cooling(temperatures, error);
  const double rate = 0.01;
  const mf_call_arguments arguments = {&temperatures, 1, &rate, 1};
  bool succeeded = step != NULL;
  for (int i = 0; succeeded && i < STEPS; i++)
    succeeded = mf_function_call(step, &arguments, NULL, 0, error) == MF_CALLED;
  mf_function_release(step);
  return succeeded;
}

/* A failed call changes nothing, so the program can go on. */
static void make_a_mistake(const mf_tensor *temperatures) {
  mf_error error;
  mf_tensor *reshaped = mf_reshape(temperatures, (const int64_t[]){3, 2}, 2, &error);
  if (!reshaped) print_error(&error);
  mf_tensor_release(reshaped);
}

int main(void) {
  float degrees[BODIES] = {0, 20, 60, 80};
  mf_error error;
  mf_context *context = mf_context_create(NULL, &error);
  mf_tensor *temperatures =
      context ? mf_from_host(context, degrees, MF_F32, (const int64_t[]){BODIES}, 1, &error) : NULL;
  if (temperatures) make_a_mistake(temperatures);

  bool succeeded = temperatures && cool(temperatures, &error) &&
                   mf_read(temperatures, degrees, sizeof degrees, MF_F32, &error);
  if (succeeded) {
    printf("after %d steps on %s:", STEPS, mf_context_device(context));
    for (int i = 0; i < BODIES; i++) printf(" %.2f", degrees[i]);
    printf("\n");
  } else {
    print_error(&error);
  }
  mf_tensor_release(temperatures);
  mf_context_release(context);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
