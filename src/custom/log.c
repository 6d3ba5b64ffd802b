/* A compiler's log as the author of a kernel sees it. gcc, clang and NVRTC all come out as
 *
 *   body:2: error: 'z' undeclared
 *       y[i] = z;
 *
 * with no warnings, and nothing about the code around the user's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/text.h"
#include "custom/kernel.h"

#define END_OF_SOURCE "At end of source:"

enum { LINE_BYTES = 512, SHOWN_SOURCE_BYTES = 160 };

typedef struct remark {
  const char *part, *source; /* the name and the text of the user's part that it concerns; NULL for ours */
  long line;
  bool is_error;
  const char *message;
} remark;

static const char *after(const char *text, const char *marker) {
  const char *found = strstr(text, marker);
  return found ? found + strlen(marker) : NULL;
}

/* A place is "body:2:8:" or "body(2):", or for NVRTC the end of the source. */
static void locate(remark *found, const mf_custom_kernel *kernel, bool is_raw, const char *line) {
  if (strncmp(line, END_OF_SOURCE, strlen(END_OF_SOURCE)) == 0) {
    found->part = is_raw ? "cuda" : "body";
    found->source = is_raw ? kernel->cuda : kernel->body;
    found->line = 1;
    for (const char *next = found->source; (next = after(next, "\n")) && *next;) found->line++;
  }
  const struct {
    const char *name, *source;
  } parts[] = {{"body", kernel->body},
               {"header", kernel->header},
               {"cuda", kernel->cuda},
               {"params", NULL},
               {"name", NULL}};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    size_t length = strlen(parts[i].name);
    if (strncmp(line, parts[i].name, length) != 0 || (line[length] != ':' && line[length] != '(')) continue;
    found->part = parts[i].name;
    found->source = parts[i].source;
    found->line = strtol(line + length + 1, NULL, 10);
  }
}

/* False for a line that is neither an error nor a note. It may shorten `line`. */
static bool parse_remark(remark *found, const mf_custom_kernel *kernel, bool is_raw, char *line) {
  if (*line == ' ') return false; /* quoted source */
  const char *error = after(line, "error: "), *note = after(line, ": note: ");
  if (!error) error = after(line, "ptxas error   : ");
  if (!error) error = after(line, "ptxas fatal   : ");
  *found = (remark){.is_error = error && (!note || error < note)};
  found->message = found->is_error ? error : note;
  if (!found->message) return false;
  locate(found, kernel, is_raw, line);
  const char *assertion = after(found->message, "static assertion failed with \"");
  if (assertion && found->part && !found->source) {
    line[strlen(line) - 1] = '\0';
    found->message = assertion;
  }
  char *option = strstr(line, " [-W");
  if (option) *option = '\0';
  return true;
}

static void add_source_line(mf_text *text, const char *source, long line) {
  for (; source && line > 1; line--) source = after(source, "\n");
  if (!source) return;
  source += strspn(source, " \t");
  size_t length = strcspn(source, "\r\n");
  bool is_cut = length > SHOWN_SOURCE_BYTES;
  if (length > 0)
    mf_text_add(text, "\n    %.*s%s", is_cut ? SHOWN_SOURCE_BYTES : (int)length, source, is_cut ? "..." : "");
}

static void add_remark(mf_text *text, const remark *shown) {
  if (text->bytes.count > 0) mf_text_add(text, "\n");
  if (shown->source)
    mf_text_add(text, "%s:%ld: ", shown->part, shown->line);
  else if (shown->part)
    mf_text_add(text, "%s: ", shown->part);
  mf_text_add(text, "%s: %s", shown->is_error ? "error" : "note", shown->message);
  add_source_line(text, shown->source, shown->line);
}

/* An error in the user's text has echoes in the code that follows it, so any but a first must have a line. */
static void add_remarks(mf_text *text, const mf_custom_kernel *kernel, bool is_raw, const char *log) {
  bool has_source_error = false, follows_error = false;
  for (size_t length; *log; log += length + (log[length] == '\n')) {
    char line[LINE_BYTES];
    length = strcspn(log, "\n");
    snprintf(line, sizeof line, "%.*s", (int)length, log);
    remark found;
    if (strstr(line, ": warning: ")) follows_error = false;
    if (!parse_remark(&found, kernel, is_raw, line)) continue;
    bool is_shown;
    if (found.is_error) {
      bool is_mismatch = found.part && !has_source_error && strstr(line, "static assertion");
      is_shown = follows_error = found.source || is_mismatch || text->bytes.count == 0;
      has_source_error |= is_shown && !is_mismatch;
    } else {
      is_shown = follows_error && found.source && !strstr(found.message, "each undeclared identifier");
    }
    if (is_shown) add_remark(text, &found);
  }
}

bool mf_fail_custom_compile(const mf_custom_kernel *kernel, bool is_raw, const char *log, mf_error *error) {
  mf_text text = {0};
  const char *symbol = after(log, "undefined symbol: ");
  add_remarks(&text, kernel, is_raw, log);
  if (text.bytes.count == 0 && symbol) mf_text_add(&text, "error: %s is declared but not defined", symbol);
  char *tidy = text.bytes.count > 0 ? mf_text_finish(&text, NULL) : NULL;
  (void)MF_FAIL(error, MF_COMPILE_FAILED, "kernel {} did not compile: {}", MF_TEXT("kernel", kernel->name),
                MF_TEXT("log", tidy ? tidy : log));
  free(tidy);
  return false;
}
