/* Gives a host's lua_State the embedded Lua modules.
 *
 * A state has one instance of them, behind a `require` of their own that its registry keeps. So tensors,
 * devices and settings outlive a hot reload, and the library stays loaded while anything can call it. */
#include "lua/host_lua.h"
#include "lua/modules.h"
#include "moonfuse.h"

#include <dlfcn.h>
#include <link.h>

#define REQUIRE_KEY "moonfuse.require"

/* The upvalues of the binding's `require`. A module's place is in the lists of embedded files. */
#define GLOBALS lua_upvalueindex(1)
#define LOADED lua_upvalueindex(2)
#define PLACES lua_upvalueindex(3)

/* Pushes the chunk, or a message. */
static bool load_chunk(lua_State *state, const mf_embedded_file *file) {
  const char *chunk_name = lua_pushfstring(state, "@%s", file->name);
  int status = luaL_loadbuffer(state, file->text, file->bytes, chunk_name);
  lua_remove(state, -2);
  return status == 0;
}

static int require_module(lua_State *state) {
  const char *name = luaL_checkstring(state, 1);
  lua_getfield(state, LOADED, name);
  if (!lua_isnil(state, -1)) return 1;
  lua_getfield(state, PLACES, name);
  if (lua_isnil(state, -1)) return luaL_error(state, "moonfuse: there is no embedded module '%s'", name);

  lua_Integer place = lua_tointeger(state, -1);
  if (!load_chunk(state, &mf_lua_bytecode[place])) {
    lua_pop(state, 1);
    if (!load_chunk(state, &mf_lua_sources[place])) return lua_error(state);
  }
  lua_pushvalue(state, GLOBALS);
  lua_setfenv(state, -2);
  lua_call(state, 0, 1);
  lua_pushvalue(state, -1);
  lua_setfield(state, LOADED, name);
  return 1;
}

/* The name under which ffi.load finds this very library, or "" if it is part of the program. */
static void push_library_path(lua_State *state) {
  Dl_info info;
  struct link_map *library = NULL;
  if (!dladdr1(mf_lua_sources, &info, (void **)&library, RTLD_DL_LINKMAP) ||
      (!library->l_name[0] && !dlsym(RTLD_DEFAULT, "mf_version"))) {
    luaL_error(state,
               "moonfuse: a program that contains libmoonfuse must export its symbols, with -rdynamic");
    return;
  }
  lua_pushstring(state, library->l_name);
}

/* "moonfuse/x.lua" is "moonfuse.x", and "moonfuse/init.lua" is "moonfuse". The result lives on the stack. */
static const char *push_module_name(lua_State *state, const char *path) {
  const char *stem = luaL_gsub(state, luaL_gsub(state, path, "/init.lua", ""), ".lua", "");
  return luaL_gsub(state, stem, "/", ".");
}

static void push_new_require(lua_State *state) {
  int globals = lua_gettop(state) + 1, loaded = globals + 1, places = globals + 2;
  mf_lua_push_environment(state);
  push_library_path(state);
  lua_setfield(state, loaded, "moonfuse.library_path");
  mf_lua_push_handover(state);
  lua_setfield(state, loaded, "moonfuse.handover");

  lua_newtable(state);
  for (int i = 0; mf_lua_sources[i].name; i++) {
    const char *name = push_module_name(state, mf_lua_sources[i].name);
    lua_pushinteger(state, i);
    lua_setfield(state, places, name);
    lua_settop(state, places);
  }
  lua_pushvalue(state, globals);
  lua_insert(state, globals);
  lua_pushcclosure(state, require_module, 3);
  lua_pushvalue(state, -1);
  lua_setfield(state, globals, "require");
  lua_remove(state, globals);
}

/* Lets the host's `require` find each module. The registry has package.preload even where `package` is
 * hidden. */
static void preload_modules(lua_State *state, int require) {
  luaL_findtable(state, LUA_REGISTRYINDEX, "_PRELOAD", 0);
  int preload = lua_gettop(state);
  for (int i = 0; mf_lua_sources[i].name; i++) {
    const char *name = push_module_name(state, mf_lua_sources[i].name);
    lua_pushvalue(state, require);
    lua_setfield(state, preload, name);
    lua_settop(state, preload);
  }
  lua_pushvalue(state, require);
  lua_setfield(state, preload, "moonfuse.library_path");
  lua_pop(state, 1);
}

int luaopen_moonfuse(lua_State *state) {
  /* The host hides its LuaJIT from this library, so there is not even a way to raise an error. */
  if (!lua_gettop) return 0;

  int top = lua_gettop(state);
  lua_getfield(state, LUA_REGISTRYINDEX, REQUIRE_KEY);
  if (lua_isnil(state, -1)) push_new_require(state);
  int require = lua_gettop(state), module = require + 1;
  lua_pushvalue(state, require);
  lua_pushstring(state, "moonfuse");
  lua_call(state, 1, 1);

  /* Only now, so that the next attempt starts afresh if this one is cut short. */
  lua_pushvalue(state, require);
  lua_setfield(state, LUA_REGISTRYINDEX, REQUIRE_KEY);
  preload_modules(state, require);
  luaL_findtable(state, LUA_REGISTRYINDEX, "_LOADED", 0);
  lua_pushvalue(state, module);
  lua_setfield(state, -2, "moonfuse");
  /* A host may call this directly, so the module is all that it leaves on the stack. */
  lua_settop(state, module);
  lua_replace(state, top + 1);
  lua_settop(state, top + 1);
  return 1;
}
