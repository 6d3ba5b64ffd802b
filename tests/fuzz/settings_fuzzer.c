/* An input is the short texts that the library reads, a line each: a device, MOONFUSE_THREADS, MOONFUSE_JIT,
 * the name of a variable, and a path. */
#include "fuzz.h"

enum { DEVICE, THREADS, JIT, VARIABLE, PATH, PARTS };

static void set_variable(const char *name, const char *value) {
  REQUIRE((value ? setenv(name, value, 1) : unsetenv(name)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_context(); /* before the environment changes */
  fuzz_input input = {data, size};
  char *parts[PARTS];
  for (int i = 0; i < PARTS; i++) parts[i] = fuzz_take_text(&input, '\n');
  set_variable("MOONFUSE_THREADS", parts[THREADS]);
  set_variable("MOONFUSE_JIT", parts[JIT]);
  mf_context *context = mf_context_create(parts[DEVICE], &fuzz_error);
  if (context)
    REQUIRE(mf_context_threads(context) >= 1 && mf_context_threads(context) <= 1024);
  else
    fuzz_check_refusal();
  mf_context_release(context);
  if (!mf_variable_check(parts[VARIABLE], 0, 1, &fuzz_error)) fuzz_check_refusal();
  REQUIRE(!mf_path_is_csv(parts[PATH]) || !mf_path_takes_names(parts[PATH]));
  for (int i = 0; i < PARTS; i++) free(parts[i]);
  return fuzz_finish();
}
