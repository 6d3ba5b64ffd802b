/* CUDA source to C++ for the host. But for inline PTX, its text stays as it is, between the device headers
 * and the entries. */
#include "host_build.h"
#include "image.h"

#include <ctype.h>

static bool is_in_name(char c) { return isalnum((unsigned char)c) || c == '_'; }

/* The name of the array, if this `extern` starts an `extern __shared__ TYPE name[];`. */
static const char *dynamic_array_name(const char *keyword, int *length) {
  size_t declaration = strcspn(keyword, ";{=\"");
  const char *end = memmem(keyword, declaration, "[]", 2);
  if (!end || keyword[declaration] != ';' || is_in_name(keyword[strlen("extern")]) ||
      !memmem(keyword, (size_t)(end - keyword), "__shared__", strlen("__shared__")))
    return NULL;
  while (isspace((unsigned char)end[-1])) end--;
  const char *name = end;
  while (name > keyword && is_in_name(name[-1])) name--;
  *length = (int)(end - name);
  return name;
}

/* All dynamic shared arrays start at one address, so the assembler is told that their names are one. A name
 * may be declared many times, and g++ ignores a declaration's own assembler name in a template. */
static void alias_dynamic_array(FILE *output, const char *name, int length) {
  fprintf(output, "asm(\".ifndef .Laliased_%.*s; .Laliased_%.*s = 1;\"\n", length, name, length, name);
  fprintf(output, "    \".weakref %.*s, cudasim_dynamic_shared; .endif\");\n", length, name);
}

/* The PTX has the mangled names of those in a namespace, and the source those that the PTX does without. */
static void write_dynamic_arrays(FILE *output, const sim_build *build) {
  for (const char *line = build->ptx; (line = strstr(line, ".extern .shared ")); line++) {
    const char *end = line + strcspn(line, "[;"), *name = end;
    while (is_in_name(name[-1])) name--;
    alias_dynamic_array(output, name, (int)(end - name));
  }
  for (const char *keyword = build->source; (keyword = strstr(keyword, "extern")); keyword++) {
    int length;
    const char *name = dynamic_array_name(keyword, &length);
    if (name) alias_dynamic_array(output, name, length);
  }
}

/* The product of the sizes in the `.maxntid` before an entry's body, or 0. */
static unsigned long launch_bound(const char *entry) {
  const char *directive = memmem(entry, strcspn(entry, "{"), ".maxntid", strlen(".maxntid"));
  if (!directive) return 0;
  char *next;
  unsigned long threads = strtoul(directive + strlen(".maxntid"), &next, 10);
  while (*next == ',') threads *= strtoul(next + 1, &next, 10);
  return threads;
}

static const char *expression_of(const sim_name *names, const char *symbol, size_t length) {
  for (; names; names = names->next)
    if (strlen(names->lowered) == length && strncmp(names->lowered, symbol, length) == 0)
      return names->expression;
  return NULL;
}

/* A mangled name cannot be written in C++, so such a kernel has an entry only if it was asked for. */
static void write_entries(FILE *output, const sim_build *build) {
  for (const char *symbol = build->ptx; (symbol = strstr(symbol, ".entry "));) {
    symbol += strlen(".entry ");
    int length = (int)strcspn(symbol, "( \n");
    const char *expression = expression_of(build->names, symbol, (size_t)length);
    if (!expression && strncmp(symbol, "_Z", 2) == 0) continue;
    fprintf(output, "CUDASIM_ENTRY(%.*s, %lu, %.*s)\n", length, symbol, launch_bound(symbol),
            expression ? (int)strlen(expression) : length, expression ? expression : symbol);
  }
}

/* The inline PTX that is simulated, by the text that starts its statement. */
static const struct {
  const char *start, *function;
} conversions[] = {{"asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"", "cudasim_from_f16"},
                   {"asm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"", "cudasim_to_f16"},
                   {"asm(\"cvt.rn.bf16x2.f32 %0, %1, %2;\" : \"=r\"", "cudasim_to_bf16x2"}};

/* Writes such a statement, whose operands are plain names or numbers, as a call. Gives its length, or 0. */
static int write_conversion(FILE *output, const char *text) {
  for (size_t i = 0; i < sizeof conversions / sizeof *conversions; i++) {
    int length = (int)strlen(conversions[i].start), first = 0, second = 0;
    char result[64], a[64], b[64];
    if (strncmp(text, conversions[i].start, (size_t)length) != 0) continue;
    sscanf(text + length, "(%63[^)]) : \"%*c\"(%63[^)])%n, \"%*c\"(%63[^)])%n", result, a, &first, b,
           &second);
    if (first)
      fprintf(output, "(%s = %s(%s%s%s)", result, conversions[i].function, a, second ? ", " : "",
              second ? b : "");
    return first ? length + (second ? second : first) : 0;
  }
  return 0;
}

static void write_source(FILE *output, const char *source) {
  for (const char *keyword; (keyword = strstr(source, "asm("));) {
    fwrite(source, 1, (size_t)(keyword - source), output);
    int length = write_conversion(output, keyword);
    if (length == 0) fputc(*keyword, output);
    source = keyword + (length ? length : 1);
  }
  fprintf(output, "%s\n", source);
}

void sim_translate(FILE *output, const sim_build *build) {
  static const char *const headers[] = {"device/interface.h", "device/language.h", "device/intrinsics.h"};
  for (size_t i = 0; i < sizeof headers / sizeof *headers; i++)
    fprintf(output, "#line 1 \"%s\"\n%s", headers[i], mf_embedded_find(sim_image_sources, headers[i])->text);
  fprintf(output, "#line 1 \"kernel.cu\"\n");
  write_source(output, build->source);
  write_dynamic_arrays(output, build);
  write_entries(output, build);
}
