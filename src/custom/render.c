/* The source of a custom kernel. Our own code comes before the user's wherever it can, so that a stray macro
 * or brace is reported in the text that has it. */
#include <stdio.h>

#include "codegen/preludes.h"
#include "core/dtype.h"
#include "core/text.h"
#include "custom/kernel.h"

typedef enum listing {
  AS_DECLARED,  /* with the user's names */
  AS_NUMBERED,  /* with ours */
  AS_UNALIASED, /* and restrict */
  AS_PASSED
} listing;

static void add_file(mf_text *text, const char *name) { mf_text_add(text, "%s", mf_kernel_text(name)); }

static void add_type(mf_text *text, const mf_param *param) {
  mf_text_add(text, "%s%s %s", param->is_pointer && !param->is_written ? "const " : "", param->type,
              param->is_pointer ? "*" : "");
}

/* Each parameter is followed by a comma. */
static void add_params(mf_text *text, const mf_signature *signature, listing style) {
  for (int i = 0; i < signature->layout.count; i++) {
    const mf_param *param = &signature->params[i];
    if (style != AS_PASSED) add_type(text, param);
    if (style == AS_UNALIASED && param->is_pointer) mf_text_add(text, "restrict ");
    if (style == AS_DECLARED)
      mf_text_add(text, "%s, ", param->name);
    else
      mf_text_add(text, "mf_%d, ", i);
  }
}

/* `before`, the parameters, then `after`. */
static void add_around(mf_text *text, const char *before, const mf_signature *signature, listing style,
                       const char *after) {
  mf_text_add(text, "%s", before);
  add_params(text, signature, style);
  mf_text_add(text, "%s", after);
}

/* The length of an #include, at the start of `line`, of a header that the prelude stands in for; or 0. */
static int builtin_include_length(const char *line) {
  static const char *const names[] = {"math.h", "stdint.h", "stdbool.h", "stddef.h", "float.h", "limits.h"};
  char start[64], name[16];
  int length = 0;
  snprintf(start, sizeof start, "%.*s", (int)strcspn(line, "\n"), line);
  if (sscanf(start, " # include <%15[a-z.]>%n", name, &length) != 1) return 0;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (strcmp(name, names[i]) == 0) return length;
  return 0;
}

/* What follows it counts as on its last line. NVRTC has no standard headers, so those are left out. */
static void add_part(mf_text *text, const char *name, const char *part) {
  int lines = 0;
  mf_text_add(text, "#line 1 \"%s\"\n", name);
  for (const char *line = part ? part : ""; *line; line += *line == '\n', lines++) {
    line += builtin_include_length(line);
    int length = (int)strcspn(line, "\n");
    mf_text_add(text, "%.*s\n", length, line);
    line += length;
  }
  mf_text_add(text, "\n#line %d\n", lines > 0 ? lines : 1);
}

/* ---- The portable form ---- */

void mf_name_custom_entry(const mf_custom_kernel *kernel, char entry[MF_ENTRY_BYTES]) {
  snprintf(entry, MF_ENTRY_BYTES, "mf_custom_%.*s", (int)mf_identifier_length(kernel->name), kernel->name);
}

/* The loop is vectorised where the compiler can prove it safe, given that the pointers differ. An `omp simd`
 * would also assert it of a body's local arrays, which all of its lanes would share. */
static void add_cpu_entry(mf_text *text, const mf_signature *signature, const char *entry) {
  add_around(text, "__attribute__((flatten, noinline)) static void mf_run_range(", signature, AS_UNALIASED,
             "int64_t n, int64_t begin, int64_t end) {\n");
  add_around(text, "  for (int64_t i = begin; i < end; i++) mf_body(", signature, AS_PASSED, "i, n);\n}\n");
  add_around(text, "__attribute__((noinline)) static void mf_run_one(", signature, AS_NUMBERED,
             "int64_t i, int64_t n) {\n");
  add_around(text, "  mf_body(", signature, AS_PASSED, "i, n);\n}\n");
  mf_text_add(text,
              "__attribute__((visibility(\"default\")))\n"
              "void %s(const uint64_t *words, int64_t n, bool is_aliased, int64_t begin, int64_t end) {\n",
              entry);
  for (int i = 0; i < signature->layout.count; i++) {
    mf_text_add(text, "  ");
    add_type(text, &signature->params[i]);
    mf_text_add(text, "mf_%d;\n  __builtin_memcpy(&mf_%d, words + %d, sizeof mf_%d);\n", i, i,
                signature->layout.first_word[i], i);
  }
  add_around(text, "  if (!is_aliased) mf_run_range(", signature, AS_PASSED, "n, begin, end);\n");
  add_around(text, "  else for (int64_t i = begin; i < end; i++) mf_run_one(", signature, AS_PASSED,
             "i, n);\n}\n");
}

static void add_cuda_entry(mf_text *text, const mf_signature *signature, const char *entry) {
  mf_text_add(text, "extern \"C\" __global__ void __launch_bounds__(%d) %s(", MF_CUSTOM_THREADS, entry);
  add_around(text, "", signature, AS_NUMBERED,
             "int64_t n) {\n"
             "  uint64_t first = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;\n"
             "  for (uint64_t i = first; i < (uint64_t)n; i += (uint64_t)gridDim.x * blockDim.x)\n");
  add_around(text, "    mf_body(", signature, AS_PASSED, "(int64_t)i, n);\n}\n");
}

static void add_portable(mf_text *text, const mf_custom_kernel *kernel, mf_target target) {
  const mf_signature *signature = &kernel->signature;
  char entry[MF_ENTRY_BYTES];
  mf_name_custom_entry(kernel, entry);
  add_file(text, "math_f32.h");
  add_file(text, "math_f64.h");
  add_file(text, "custom_portable.h");
  add_around(text, "MF_BODY void mf_body(", signature, AS_NUMBERED, "int64_t i, int64_t n);\n");
  (target == MF_TARGET_CUDA ? add_cuda_entry : add_cpu_entry)(text, signature, entry);
  add_part(text, "header", kernel->header);
  add_around(text, "\n#line 1 \"params\"\nMF_BODY void mf_body(", signature, AS_DECLARED,
             "int64_t i, int64_t n) { {\n");
  add_part(text, "body", kernel->body);
  mf_text_add(text, "} }\n");
}

/* ---- Raw CUDA ---- */

/* The compiler knows the function's real parameters, and more about them than the driver does. */
static void add_checks(mf_text *text, const mf_custom_kernel *kernel) {
  int count = kernel->signature.layout.count;
  mf_text_add(text, "\n#line 1 \"name\"\ntypedef mf_real_signature<decltype(&%s)> mf_real;\n", kernel->name);
  mf_text_add(text, "#line 1 \"params\"\n");
  mf_text_add(text, "static_assert(mf_real::count == %d, \"%s does not take %d parameter%s\"); ", count,
              kernel->name, count, count == 1 ? "" : "s");
  for (int i = 0; i < count; i++) {
    const mf_param *param = &kernel->signature.params[i];
    mf_dtype part = mf_real_dtype(param->dtype);
    const char *kind = part == MF_F32 || part == MF_F64 ? "MF_FLOATING" : "MF_INTEGRAL";
    if (mf_is_complex(param->dtype) && !param->is_pointer) kind = "MF_AGGREGATE";
    mf_text_add(text, "static_assert(mf_real::count != %d || mf_real::takes(%d, {%s, %zu, %s}), ", count, i,
                kind, mf_dtype_size(param->is_pointer ? part : param->dtype),
                param->is_pointer ? "true" : "false");
    mf_text_add(text, "\"parameter %d of %s does not match ", i + 1, kernel->name);
    add_type(text, param);
    mf_text_add(text, "%s\"); ", param->name);
  }
  mf_text_add(text, "\n");
}

static void add_raw(mf_text *text, const mf_custom_kernel *kernel) {
  add_file(text, "custom_raw.h");
  add_part(text, "header", kernel->header);
  mf_text_add(text, "\n");
  add_part(text, "cuda", kernel->cuda);
  add_checks(text, kernel);
}

char *mf_render_custom(const mf_custom_kernel *kernel, mf_target target, bool is_raw, mf_error *error) {
  mf_text text = {0};
  add_file(&text, "base.h");
  add_file(&text, "half.h");
  add_file(&text, "custom.h");
  if (is_raw)
    add_raw(&text, kernel);
  else
    add_portable(&text, kernel, target);
  return mf_text_finish(&text, error);
}
