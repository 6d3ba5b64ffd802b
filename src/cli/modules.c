#include "cli/modules.h"

#include <lauxlib.h>
#include <string.h>

#define GLOBALS_KEY "moonfuse.command.globals"
#define SOURCE_PREFIX "@moonfuse/"

/* A package.preload entry, whose upvalue is the module's place in the list. */
static int run_module(lua_State *state) {
  const mf_embedded_file *file = &cli_lua_sources[lua_tointeger(state, lua_upvalueindex(1))];
  const char *source = lua_pushfstring(state, SOURCE_PREFIX "%s.lua", strchr(file->name, '.') + 1);
  if (luaL_loadbuffer(state, file->text, file->bytes, source)) return lua_error(state);
  lua_getfield(state, LUA_REGISTRYINDEX, GLOBALS_KEY);
  lua_setfenv(state, -2);
  lua_call(state, 0, 1);
  return 1;
}

static void keep_globals(lua_State *state) {
  lua_newtable(state);
  for (lua_pushnil(state); lua_next(state, LUA_GLOBALSINDEX);) {
    lua_pushvalue(state, -2);
    lua_insert(state, -2);
    lua_rawset(state, -4);
  }
  lua_setfield(state, LUA_REGISTRYINDEX, GLOBALS_KEY);
}

void cli_preload_modules(lua_State *state) {
  keep_globals(state);
  luaL_findtable(state, LUA_REGISTRYINDEX, "_PRELOAD", 0);
  for (int i = 0; cli_lua_sources[i].name; i++) {
    lua_pushinteger(state, i);
    lua_pushcclosure(state, run_module, 1);
    lua_setfield(state, -2, cli_lua_sources[i].name);
  }
  lua_pop(state, 1);
}

void cli_push_function(lua_State *state, const char *module, const char *name) {
  lua_getfield(state, LUA_REGISTRYINDEX, GLOBALS_KEY);
  lua_getfield(state, -1, "require");
  lua_pushstring(state, module);
  lua_call(state, 1, 1);
  lua_getfield(state, -1, name);
  lua_replace(state, -3);
  lua_pop(state, 1);
}

/* A script in a checkout called moonfuse starts alike, but lies in a further folder. */
bool cli_is_embedded(const char *source) {
  size_t length = strlen(SOURCE_PREFIX);
  return strncmp(source, SOURCE_PREFIX, length) == 0 && !strchr(source + length, '/');
}
