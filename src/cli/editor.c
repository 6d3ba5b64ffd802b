#include "cli/editor.h"

#include "cli/history.h"
#include "core/library.h"

#include <dlfcn.h>
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* Between the first two, a terminal brackets pasted text with the last two. */
#define ASK_FOR_BRACKETS "\033[?2004h"
#define END_BRACKETS "\033[?2004l"
#define PASTE_START "\\e[200~"
#define PASTE_END L"\033[201~"

/* clang-format off */
#define FUNCTIONS(X) \
  X(el_init) X(el_end) X(el_set) X(el_get) X(el_source) X(el_resize) X(el_gets) X(el_line) X(el_insertstr) \
  X(el_wgetc) X(el_winsertstr) X(history_init) X(history_end) X(history)
/* clang-format on */

static struct { FUNCTIONS(MF_FUNCTION_POINTER) } libedit;

#define SYMBOL(function) MF_SYMBOL(libedit, function)
static const mf_symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};

struct cli_editor {
  EditLine *line_editor;
  History *history;
  char *history_path; /* or NULL */
  char *line;
  const char *prompt;
  cli_completer *complete;
  void *user;
};

const char *cli_editor_load(void) {
  /* Debian's name, and then everyone else's. */
  void *library = dlopen("libedit.so.2", RTLD_LAZY | RTLD_LOCAL);
  if (!library) library = dlopen("libedit.so.0", RTLD_LAZY | RTLD_LOCAL);
  if (!library) return "cannot load libedit.so.2 or libedit.so.0";
  for (const mf_symbol *symbol = symbols; symbol->name; symbol++) {
    void *address = dlsym(library, symbol->name);
    if (!address) return "libedit lacks a function";
    memcpy(symbol->pointer, (const void *)&address, sizeof address);
  }
  return NULL;
}

static cli_editor *owner_of(EditLine *line_editor) {
  void *editor = NULL;
  libedit.el_get(line_editor, EL_CLIENTDATA, &editor);
  return editor;
}

static const char *give_prompt(EditLine *line_editor) { return owner_of(line_editor)->prompt; }

static unsigned char on_tab(EditLine *line_editor, int key) {
  (void)key;
  cli_editor *editor = owner_of(line_editor);
  const LineInfo *line = libedit.el_line(line_editor);
  const char *listing = NULL;
  const char *insertion =
      editor->complete(editor->user, line->buffer, (size_t)(line->cursor - line->buffer), &listing);
  if (insertion) return libedit.el_insertstr(line_editor, insertion) == 0 ? CC_REFRESH : CC_NORM;
  if (!listing) return CC_REFRESH_BEEP;
  printf("\n%s\n", listing);
  return CC_REDISPLAY;
}

/* Gives what was pasted, to be freed, with no control characters but tabs and newlines; or NULL. */
static wchar_t *read_paste(EditLine *line_editor) {
  wchar_t *text = NULL, previous = 0;
  size_t length, matched = 0;
  FILE *stream = open_wmemstream(&text, &length);
  for (wchar_t key; PASTE_END[matched] && libedit.el_wgetc(line_editor, &key) == 1; previous = key) {
    bool is_text = (key >= L' ' && key != L'\177') || key == L'\t' || (key == L'\n' && previous != L'\r');
    if (key != PASTE_END[matched]) {
      for (size_t i = 1; stream && i < matched; i++) fputwc(PASTE_END[i], stream);
      matched = 0;
    }
    if (key == PASTE_END[matched])
      matched++;
    else if (stream && (is_text || key == L'\r'))
      fputwc(is_text ? key : L'\n', stream);
  }
  if (stream) fclose(stream);
  return text;
}

/* A paste is only inserted: its tabs complete nothing, and its lines wait for Enter. */
static unsigned char on_paste(EditLine *line_editor, int key) {
  (void)key;
  wchar_t *text = read_paste(line_editor);
  bool is_inserted = text && libedit.el_winsertstr(line_editor, text) == 0;
  free(text);
  return is_inserted ? CC_REFRESH : CC_NORM;
}

/* Whether the line was new, and not a repeat of the last. */
static bool enter(cli_editor *editor, const char *line) {
  HistEvent event;
  return libedit.history(editor->history, &event, H_ENTER, line) > 0;
}

static void enter_saved(void *editor, const char *line) { enter(editor, line); }

static void start_history(cli_editor *editor) {
  HistEvent event;
  libedit.history(editor->history, &event, H_SETSIZE, CLI_HISTORY_LINES);
  libedit.history(editor->history, &event, H_SETUNIQUE, 1);
  editor->history_path = cli_history_locate();
  if (editor->history_path) cli_history_load(editor->history_path, enter_saved, editor);
  libedit.el_set(editor->line_editor, EL_HIST, libedit.history, editor->history);
}

static void bind_keys(EditLine *line_editor) {
  static const char *const bindings[][2] = {{"^I", "moonfuse-complete"},    {"^R", "em-inc-search-prev"},
                                            {"^W", "ed-delete-prev-word"},  {"\\e[3~", "ed-delete-next-char"},
                                            {"\\e[1;5C", "em-next-word"},   {"\\e[1;5D", "ed-prev-word"},
                                            {PASTE_START, "moonfuse-paste"}};
  libedit.el_set(line_editor, EL_EDITOR, "emacs");
  libedit.el_set(line_editor, EL_ADDFN, "moonfuse-complete", "Complete a Lua name", on_tab);
  libedit.el_set(line_editor, EL_ADDFN, "moonfuse-paste", "Insert pasted text", on_paste);
  for (size_t i = 0; i < sizeof bindings / sizeof *bindings; i++)
    libedit.el_set(line_editor, EL_BIND, bindings[i][0], bindings[i][1], NULL);
  libedit.el_source(line_editor, NULL);
}

/* In the C locale libedit drops every byte that is not ASCII. */
static void choose_encoding(void) {
  const char *name = setlocale(LC_CTYPE, "");
  if (!name || strcmp(name, "C") == 0) setlocale(LC_CTYPE, "C.UTF-8");
}

cli_editor *cli_editor_open(cli_completer *complete, void *user) {
  cli_editor *editor = cli_editor_load() ? NULL : malloc(sizeof *editor);
  if (!editor) return NULL;
  choose_encoding();
  *editor = (cli_editor){.line_editor = libedit.el_init("moonfuse", stdin, stdout, stderr),
                         .history = libedit.history_init(),
                         .complete = complete,
                         .user = user};
  if (!editor->line_editor || !editor->history) {
    cli_editor_close(editor);
    return NULL;
  }
  libedit.el_set(editor->line_editor, EL_CLIENTDATA, editor);
  libedit.el_set(editor->line_editor, EL_PROMPT_ESC, give_prompt, '\1');
  libedit.el_set(editor->line_editor, EL_SIGNAL, 1);
  start_history(editor);
  bind_keys(editor->line_editor);
  return editor;
}

void cli_editor_close(cli_editor *editor) {
  if (!editor) return;
  if (editor->line_editor) libedit.el_end(editor->line_editor);
  if (editor->history) libedit.history_end(editor->history);
  free(editor->history_path);
  free(editor->line);
  free(editor);
}

static void tell_terminal(const char *request) {
  const char *kind = getenv("TERM");
  if (!kind || strcmp(kind, "dumb") == 0) return;
  fputs(request, stdout);
  fflush(stdout);
}

/* Each line is an entry, as if it had been typed. */
static void remember(cli_editor *editor, const char *text) {
  char *copy = strdup(text);
  for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
    if (line[strspn(line, " \t")] && enter(editor, line) && editor->history_path)
      cli_history_append(editor->history_path, line);
  free(copy);
}

const char *cli_editor_read(cli_editor *editor, const char *prompt) {
  int count = 0;
  editor->prompt = prompt;
  /* libedit hears of a new size only while it reads. */
  libedit.el_resize(editor->line_editor);
  tell_terminal(ASK_FOR_BRACKETS);
  const char *typed = libedit.el_gets(editor->line_editor, &count);
  tell_terminal(END_BRACKETS);
  free(editor->line);
  editor->line = NULL;
  if (!typed || count <= 0) return NULL;
  size_t length = strlen(typed);
  while (length > 0 && strchr("\r\n", typed[length - 1])) length--;
  editor->line = strndup(typed, length);
  if (editor->line) remember(editor, editor->line);
  return editor->line;
}
