#include "cli/report.h"

#include "cli/modules.h"

#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

enum { ERROR_VALUE = 1, MAX_FRAMES = 20 };

/* Moves `level` outwards to the next frame of the user's own Lua code. False when there is none. */
static bool next_script_frame(lua_State *state, int *level, lua_Debug *frame) {
  while (lua_getstack(state, ++*level, frame)) {
    lua_getinfo(state, "Sln", frame);
    if (frame->currentline > 0 && !cli_is_embedded(frame->source)) return true;
  }
  return false;
}

/* A string field of the error, kept alive by the stack, or NULL. */
static const char *push_field(lua_State *state, const char *name) {
  if (!lua_istable(state, ERROR_VALUE)) return NULL;
  lua_getfield(state, ERROR_VALUE, name);
  return lua_tostring(state, -1);
}

static const char *push_message(lua_State *state) {
  if (lua_isstring(state, ERROR_VALUE)) return lua_tostring(state, ERROR_VALUE);
  if (luaL_callmeta(state, ERROR_VALUE, "__tostring") && lua_isstring(state, -1))
    return lua_tostring(state, -1);
  const char *message = push_field(state, "message");
  if (message) return message;
  return lua_pushfstring(state, "the error value is of type %s", luaL_typename(state, ERROR_VALUE));
}

/* Appends to the string on top of the stack. */
static void append_frames(lua_State *state) {
  lua_Debug frame;
  for (int level = 0, shown = 0; next_script_frame(state, &level, &frame); shown++) {
    if (shown == MAX_FRAMES) {
      lua_pushliteral(state, "\n  ...");
      lua_concat(state, 2);
      return;
    }
    lua_pushfstring(state, frame.name ? "\n  at %s:%d, in %s" : "\n  at %s:%d", frame.short_src,
                    frame.currentline, frame.name);
    lua_concat(state, 2);
  }
}

static int push_suggestion(lua_State *state) {
  cli_push_function(state, "moonfuse.command.suggest", "for_error");
  lua_pushvalue(state, 1);
  lua_call(state, 1, 1);
  return 1;
}

/* Appends the name that a misspelt one may stand for. */
static void append_suggestion(lua_State *state, const char *message) {
  if (!strstr(message, "(a nil value)")) return;
  lua_pushliteral(state, "\n  ");
  lua_pushcfunction(state, push_suggestion);
  lua_pushstring(state, message);
  if (lua_pcall(state, 1, 1, 0) == 0 && lua_isstring(state, -1))
    lua_concat(state, 3);
  else
    lua_pop(state, 2);
}

int cli_describe_error(lua_State *state) {
  const char *message = push_message(state);
  const char *code = push_field(state, "code");
  if (code && !strstr(message, code))
    lua_pushfstring(state, "%s [%s]", message, code);
  else
    lua_pushstring(state, message);
  append_frames(state);
  append_suggestion(state, message);
  return 1;
}
