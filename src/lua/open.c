/* Gives a host's lua_State the embedded Lua modules. */
#include "lua/modules.h"
#include "moonfuse.h"

#include <dlfcn.h>
#include <lauxlib.h>
#include <lua.h>

/* These come from the host's own LuaJIT. Weak references let a host without one load the library, and never
 * bring in a second. Every Lua function that this file calls, also through a macro, belongs here. */
#pragma weak luaL_error
#pragma weak luaL_findtable
#pragma weak luaL_gsub
#pragma weak luaL_loadbuffer
#pragma weak lua_call
#pragma weak lua_error
#pragma weak lua_getfield
#pragma weak lua_gettop
#pragma weak lua_insert
#pragma weak lua_pushcclosure
#pragma weak lua_pushfstring
#pragma weak lua_pushinteger
#pragma weak lua_pushstring
#pragma weak lua_pushvalue
#pragma weak lua_remove
#pragma weak lua_setfield
#pragma weak lua_settop
#pragma weak lua_tointeger
#pragma weak lua_type

/* Pushes the chunk, or a message. */
static bool load_chunk(lua_State *state, const mf_embedded_file *file) {
  const char *chunk_name = lua_pushfstring(state, "@%s", file->name);
  int status = luaL_loadbuffer(state, file->text, file->bytes, chunk_name);
  lua_remove(state, -2);
  return status == 0;
}

/* A package.preload entry, whose upvalue is the module's place in the lists. */
static int run_module(lua_State *state) {
  lua_Integer place = lua_tointeger(state, lua_upvalueindex(1));
  if (!load_chunk(state, &mf_lua_bytecode[place])) {
    lua_pop(state, 1);
    if (!load_chunk(state, &mf_lua_sources[place])) return lua_error(state);
  }
  lua_insert(state, 1);
  lua_call(state, lua_gettop(state) - 1, 1);
  return 1;
}

/* The module "moonfuse.library_path": the name under which ffi.load finds this very library. */
static int push_library_path(lua_State *state) {
  Dl_info library;
  if (!dladdr(mf_lua_sources, &library)) return luaL_error(state, "moonfuse: cannot locate libmoonfuse");
  lua_pushstring(state, library.dli_fname);
  return 1;
}

/* "moonfuse/x.lua" is "moonfuse.x", and "moonfuse/init.lua" is "moonfuse". The result lives on the stack. */
static const char *push_module_name(lua_State *state, const char *path) {
  const char *stem = luaL_gsub(state, luaL_gsub(state, path, "/init.lua", ""), ".lua", "");
  return luaL_gsub(state, stem, "/", ".");
}

static void preload_modules(lua_State *state, int preload) {
  for (int i = 0; mf_lua_sources[i].name; i++) {
    const char *name = push_module_name(state, mf_lua_sources[i].name);
    lua_pushinteger(state, i);
    lua_pushcclosure(state, run_module, 1);
    lua_setfield(state, preload, name);
    lua_settop(state, preload);
  }
  lua_pushcfunction(state, push_library_path);
  lua_setfield(state, preload, "moonfuse.library_path");
}

int luaopen_moonfuse(lua_State *state) {
  /* The host hides its LuaJIT from this library, so there is not even a way to raise an error. */
  if (!lua_gettop) return 0;

  /* The registry has package.loaded and package.preload even where a sandbox hides `package`. */
  luaL_findtable(state, LUA_REGISTRYINDEX, "_LOADED", 0);
  int loaded = lua_gettop(state);
  lua_getfield(state, loaded, "moonfuse");
  if (lua_istable(state, -1)) return 1;

  luaL_findtable(state, LUA_REGISTRYINDEX, "_PRELOAD", 0);
  int preload = lua_gettop(state);
  preload_modules(state, preload);

  /* Not through `require`, which may be the caller and would take this for a loop. */
  lua_getfield(state, preload, "moonfuse");
  lua_pushstring(state, "moonfuse");
  lua_call(state, 1, 1);
  lua_pushvalue(state, -1);
  lua_setfield(state, loaded, "moonfuse");
  return 1;
}
