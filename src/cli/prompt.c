#include "cli/prompt.h"

#include "cli/editor.h"
#include "cli/interrupt.h"
#include "cli/modules.h"
#include "moonfuse.h"

#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_COLUMNS = 80 };
/* The arguments of read_line. */
enum { PROMPT = 1, COMPLETE = 2 };

typedef struct console {
  lua_State *state;
  cli_editor *editor; /* or NULL */
  char *line;         /* getline's, without an editor */
  size_t room;
} console;

/* Runs inside read_line, whose stack keeps the results. No error may pass through libedit. */
static const char *complete(void *user, const char *line, size_t length, const char **listing) {
  lua_State *state = ((console *)user)->state;
  lua_settop(state, COMPLETE);
  lua_pushvalue(state, COMPLETE);
  lua_pushlstring(state, line, length);
  if (lua_pcall(state, 1, 2, 0) != 0) return NULL;
  *listing = lua_tostring(state, -1);
  return lua_tostring(state, -2);
}

static bool push_plain_line(console *self, const char *prompt) {
  for (; *prompt; prompt++)
    if (*prompt != '\1') fputc(*prompt, stderr);
  clearerr(stdin);
  ssize_t length = getline(&self->line, &self->room, stdin);
  if (length <= 0) return false;
  lua_pushlstring(self->state, self->line, (size_t)length - (self->line[length - 1] == '\n'));
  return true;
}

static bool push_edited_line(console *self, const char *prompt) {
  const char *line = cli_editor_read(self->editor, prompt);
  if (line) lua_pushstring(self->state, line);
  return line != NULL;
}

/* Gives a line, false after Ctrl-C, or nil at the end. */
static int read_line(lua_State *state) {
  console *self = lua_touserdata(state, lua_upvalueindex(1));
  const char *prompt = luaL_checkstring(state, PROMPT);
  fflush(stdout);
  cli_interrupt_disarm();
  if (self->editor ? push_edited_line(self, prompt) : push_plain_line(self, prompt)) return 1;
  if (!cli_interrupt_disarm()) return 0;
  lua_pushboolean(state, false);
  return 1;
}

static int arm(lua_State *state) {
  (void)state;
  cli_interrupt_arm();
  return 0;
}

static int disarm(lua_State *state) {
  lua_pushboolean(state, cli_interrupt_disarm());
  return 1;
}

static int columns(lua_State *state) {
  int count = 0;
  mf_terminal_size(STDOUT_FILENO, &count, NULL);
  lua_pushinteger(state, count > 0 ? count : USUAL_COLUMNS);
  return 1;
}

static void set_is_terminal(lua_State *state, const char *name, int descriptor) {
  lua_pushboolean(state, isatty(descriptor));
  lua_setfield(state, -2, name);
}

/* An mf.Console, as command/repl.lua describes it. */
static void push_console(lua_State *state, console *self) {
  static const luaL_Reg functions[] = {
      {"read", read_line}, {"arm", arm}, {"disarm", disarm}, {"columns", columns}, {NULL, NULL}};
  lua_newtable(state);
  lua_pushlightuserdata(state, self);
  luaL_setfuncs(state, functions, 1);
  set_is_terminal(state, "input_is_terminal", STDIN_FILENO);
  set_is_terminal(state, "output_is_terminal", STDOUT_FILENO);
  set_is_terminal(state, "errors_is_terminal", STDERR_FILENO);
}

int cli_run_prompt(lua_State *state) {
  console self = {.state = state};
  cli_push_function(state, "moonfuse.command.repl", "run");
  push_console(state, &self);
  if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) self.editor = cli_editor_open(complete, &self);
  cli_interrupt_install(state);
  int status = lua_pcall(state, 1, 1, 0);
  cli_interrupt_remove();
  cli_editor_close(self.editor);
  free(self.line);
  return status == 0 ? 1 : lua_error(state);
}
