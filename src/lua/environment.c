/* The binding's own globals, so that it works whatever a host has left out of its own, or replaced there. */
#include "lua/host_lua.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct standard_library {
  const char *name;
  lua_CFunction open;
  bool is_shared; /* opening it again would reset what the whole state has one of */
} standard_library;

/* Runs with the new globals and loaded modules in place. Its argument is the host's loaded modules. */
static int open_libraries(lua_State *state) {
  const standard_library libraries[] = {{"", luaopen_base, false},        {"table", luaopen_table, false},
                                        {"math", luaopen_math, false},    {"bit", luaopen_bit, false},
                                        {"debug", luaopen_debug, false},  {"os", luaopen_os, false},
                                        {"string", luaopen_string, true}, {"io", luaopen_io, true}};
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
    const standard_library *library = &libraries[i];
    lua_getfield(state, 1, library->name);
    if (library->is_shared && lua_istable(state, -1)) {
      lua_setglobal(state, library->name);
    } else if (library->open) {
      lua_pushcfunction(state, library->open);
      lua_pushstring(state, library->name);
      lua_call(state, 1, 0);
    } else {
      return luaL_error(state, "moonfuse: the host does not export luaopen_%s",
                        *library->name ? library->name : "base");
    }
    lua_settop(state, 1);
  }
  return 0;
}

/* The FFI must never be opened twice. Parsing a 64-bit literal opens it only if that has not been done. */
static void push_ffi(lua_State *state, int hosts_loaded) {
  static const char chunk[] = "return 0LL";
  luaL_loadbuffer(state, chunk, sizeof chunk - 1, "=moonfuse");
  lua_pop(state, 1);
  lua_getfield(state, hosts_loaded, "ffi");
  if (!lua_istable(state, -1)) luaL_error(state, "moonfuse: needs LuaJIT, and finds no FFI in this Lua");
}

static void install(lua_State *state, int globals, int loaded) {
  lua_pushvalue(state, globals);
  lua_replace(state, LUA_GLOBALSINDEX);
  lua_pushvalue(state, loaded);
  lua_setfield(state, LUA_REGISTRYINDEX, "_LOADED");
}

void mf_lua_push_environment(lua_State *state) {
  int globals = lua_gettop(state) + 1, loaded = globals + 1;
  int hosts_globals = globals + 2, hosts_loaded = globals + 3;
  lua_newtable(state);
  lua_newtable(state);
  lua_pushvalue(state, LUA_GLOBALSINDEX);
  luaL_findtable(state, LUA_REGISTRYINDEX, "_LOADED", 0);
  push_ffi(state, hosts_loaded);
  lua_setfield(state, loaded, "ffi");

  lua_pushcfunction(state, open_libraries);
  lua_pushvalue(state, hosts_loaded);
  install(state, globals, loaded);
  int status = lua_pcall(state, 1, 0, 0);
  install(state, hosts_globals, hosts_loaded);
  if (status != 0) lua_error(state);
  lua_settop(state, loaded);
}
