/* CUDA source to C++ for the host. Macros do nearly all of it, so the text hardly changes. */
#include "host_build.h"
#include "image.h"

#include <ctype.h>

static bool is_in_name(char c) { return isalnum((unsigned char)c) || c == '_'; }

/* The semicolon of the `extern __shared__` declaration that starts at this `extern`, or NULL. */
static const char *dynamic_array_end(const char *keyword) {
  const char *end = keyword + strcspn(keyword, ";{\"");
  bool is_shared = memmem(keyword, (size_t)(end - keyword), "__shared__", strlen("__shared__"));
  return !is_in_name(keyword[strlen("extern")]) && *end == ';' && is_shared ? end : NULL;
}

/* All dynamic shared arrays start at one address, which an assembler name gives them. */
static void write_source(FILE *output, const char *source) {
  for (const char *keyword = source; (keyword = strstr(keyword, "extern")); keyword++) {
    const char *end = keyword >= source ? dynamic_array_end(keyword) : NULL;
    if (!end) continue;
    fprintf(output, "%.*s __asm__(\"cudasim_dynamic_shared\")", (int)(end - source), source);
    source = end;
  }
  fprintf(output, "%s\n", source);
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

/* A mangled name cannot be written in C++, so only extern "C" kernels have entries. */
static void write_entries(FILE *output, const char *ptx) {
  for (const char *name = ptx; (name = strstr(name, ".entry "));) {
    name += strlen(".entry ");
    if (strncmp(name, "_Z", 2) != 0)
      fprintf(output, "CUDASIM_ENTRY(%.*s, %lu)\n", (int)strcspn(name, "( \n"), name, launch_bound(name));
  }
}

void sim_translate(FILE *output, const sim_build *build) {
  static const char *const headers[] = {"device/interface.h", "device/language.h", "device/intrinsics.h"};
  for (size_t i = 0; i < sizeof headers / sizeof *headers; i++)
    fprintf(output, "#line 1 \"%s\"\n%s", headers[i], mf_embedded_find(sim_image_sources, headers[i])->text);
  fputs("#line 1 \"kernel.cu\"\n", output);
  write_source(output, build->source);
  write_entries(output, build->ptx);
}
