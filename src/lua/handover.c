/* Moves pointers between C and Lua in one step. A host's debug hook can raise an error between any
 * two instructions of Lua, and a trace or a tape that was lost there would stay open for ever. */
#include "lua/host_lua.h"
#include "ops/release.h"

/* acquire(holder, f, ...): holder[1] = f(...) */
static int acquire(lua_State *state) {
  lua_call(state, lua_gettop(state) - 2, 1);
  lua_rawseti(state, 1, 1);
  return 0;
}

/* release(holder, f): if there is a holder[1], gives it to f and removes it. */
static int release(lua_State *state) {
  lua_rawgeti(state, 1, 1);
  if (lua_isnil(state, -1)) return 0;
  lua_pushnil(state);
  lua_rawseti(state, 1, 1);
  lua_call(state, 1, 0);
  return 0;
}

/* release_tensors(array, count): releases the first entries of an FFI array, and leaves them NULL. */
static int release_tensors(lua_State *state) {
  mf_release_tensors((mf_tensor **)lua_topointer(state, 1), lua_tointeger(state, 2));
  return 0;
}

void mf_lua_push_handover(lua_State *state) {
  lua_newtable(state);
  lua_pushcfunction(state, acquire);
  lua_setfield(state, -2, "acquire");
  lua_pushcfunction(state, release);
  lua_setfield(state, -2, "release");
  lua_pushcfunction(state, release_tensors);
  lua_setfield(state, -2, "release_tensors");
}
