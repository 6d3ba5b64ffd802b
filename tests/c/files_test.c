/* The file calls of the public header, as a C program makes them, on the default device. */
#include "check.h"
#include "moonfuse.h"

#include <stdlib.h>
#include <unistd.h>

static mf_context *context;
static mf_error error;
static mf_tensor *weights, *steps;

static bool holds(const mf_tensor *x, const void *bytes, size_t count) {
  char data[16];
  return mf_read(x, data, count, MF_DEFAULT_DTYPE, &error) && memcmp(data, bytes, count) == 0;
}

static void loads_one_tensor(void) {
  CHECK(mf_save("x.npy", weights, &error));
  mf_tensor *wide = mf_load(context, "x.npy", MF_F64, &error);
  CHECK(holds(wide, (double[]){1.5, -2}, 2 * sizeof(double)));
  mf_tensor_release(wide);

  mf_file *file = mf_file_open("x.npy", &error);
  CHECK(!mf_file_has_names(file) && mf_file_count(file) == 1 && !mf_file_name(file, 0));
  mf_file_close(file);
}

static void reads_named_tensors_one_by_one(void) {
  CHECK(mf_path_takes_names("x.safetensors") && !mf_path_takes_names("x.npy") && !mf_path_takes_names(NULL));
  CHECK(mf_save_named("x.safetensors", (const char *[]){"w", "n"}, (const mf_tensor *[]){weights, steps}, 2,
                      &error));
  mf_file *file = mf_file_open("x.safetensors", &error);
  CHECK(mf_file_has_names(file) && mf_file_count(file) == 2 && !mf_file_name(file, 2));
  CHECK_STRING(mf_file_name(file, 0), "n");
  CHECK_FAILS(mf_file_read(context, file, 2, MF_DEFAULT_DTYPE, &error), MF_INDEX_OUT_OF_BOUNDS);
  CHECK_FAILS(mf_file_read(context, file, 0, MF_DTYPE_COUNT, &error), MF_INVALID_ARGUMENT);
  mf_tensor *n = mf_file_read(context, file, 0, MF_F32, &error);
  CHECK(truncate("x.safetensors", 8) == 0);
  CHECK_FAILS(mf_file_read(context, file, 1, MF_DEFAULT_DTYPE, &error), MF_FORMAT_ERROR);
  mf_file_close(file);
  CHECK(holds(n, (int64_t[]){7}, sizeof(int64_t)));
  mf_tensor_release(n);
}

static void refuses_the_wrong_kind_of_path_and_null(void) {
  const char *name = "w", *no_name = NULL;
  const mf_tensor *x = weights, *no_tensor = NULL;
  CHECK(mf_save_named("x.safetensors", NULL, NULL, 0, &error));
  CHECK_FAILS(mf_load(context, "x.safetensors", MF_DEFAULT_DTYPE, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_save("x.safetensors", x, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_save_named("x.npy", &name, &x, 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_save_named("x.safetensors", &no_name, &x, 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_save_named("x.safetensors", &name, &no_tensor, 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_save_named("x.safetensors", NULL, &x, 1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_save_named("x.safetensors", &name, &x, -1, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_load(NULL, "x.npy", MF_DEFAULT_DTYPE, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_file_read(context, NULL, 0, MF_DEFAULT_DTYPE, &error), MF_INVALID_ARGUMENT);
  CHECK_FAILS(mf_file_open(NULL, &error), MF_INVALID_ARGUMENT);
  CHECK(!mf_file_open("absent.npy", NULL));
}

static void leaves_no_memory_or_file(void) {
  mf_tensor_release(weights);
  mf_tensor_release(steps);
  CHECK_INTEGER(mf_context_stats(context)->bytes_in_use, 0);
  CHECK(unlink("x.npy") == 0 && unlink("x.safetensors") == 0);
}

int main(void) {
  char folder[] = "/tmp/moonfuse-files-XXXXXX";
  context = mf_context_create(NULL, &error);
  if (!context || !mkdtemp(folder) || chdir(folder) != 0) {
    printf("%s\n", context ? "cannot make a folder" : error.message);
    return 1;
  }
  weights = mf_from_host(context, (float[]){1.5F, -2}, MF_F32, (int64_t[]){2}, 1, &error);
  steps = mf_from_host(context, (int64_t[]){7}, MF_I64, NULL, 0, &error);
  RUN(loads_one_tensor);
  RUN(reads_named_tensors_one_by_one);
  RUN(refuses_the_wrong_kind_of_path_and_null);
  RUN(leaves_no_memory_or_file);
  mf_context_release(context);
  return rmdir(folder) == 0 ? check_finish() : 1;
}
