/* An input is a custom kernel's parameters, name, body, header and CUDA source, then a compiler's log, with a
 * "$" after each. The source is generated for both targets, and never compiled. */
#include "custom/kernel.h"
#include "fuzz.h"

enum { PARAMS, NAME, BODY, HEADER, CUDA, LOG, PARTS };

static void check_parameters(const mf_custom_kernel *kernel, const char *params) {
  for (int i = 0; mf_custom_kernel_param(kernel, i); i++) {
    const char *name = mf_custom_kernel_param(kernel, i);
    REQUIRE(*name && mf_identifier_length(name) == strlen(name) && (params = strstr(params, name)));
  }
}

static void render(const mf_custom_kernel *kernel, mf_target target, bool is_raw, const char *log) {
  char *source = mf_render_custom(kernel, target, is_raw, &fuzz_error);
  REQUIRE(source);
  free(source);
  if (!log) return;
  REQUIRE(!mf_fail_custom_compile(kernel, is_raw, log, &fuzz_error) && fuzz_error.code == MF_COMPILE_FAILED);
  fuzz_check_refusal();
}

static const char *unless_empty(const char *text) { return text && *text ? text : NULL; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_input input = {data, size};
  char *parts[PARTS];
  for (int i = 0; i < PARTS; i++) parts[i] = fuzz_take_text(&input, '$');
  mf_custom_kernel *kernel =
      mf_custom_kernel_create(parts[NAME], parts[PARAMS], parts[HEADER], unless_empty(parts[BODY]),
                              unless_empty(parts[CUDA]), &fuzz_error);
  if (kernel) {
    check_parameters(kernel, parts[PARAMS]);
    if (kernel->body) render(kernel, size % 2 ? MF_TARGET_CPU : MF_TARGET_CUDA, false, parts[LOG]);
    if (kernel->cuda) render(kernel, MF_TARGET_CUDA, true, parts[LOG]);
  } else {
    fuzz_check_refusal();
  }
  mf_custom_kernel_release(kernel);
  for (int i = 0; i < PARTS; i++) free(parts[i]);
  return fuzz_finish();
}
