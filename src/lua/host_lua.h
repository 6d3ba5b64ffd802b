/* The functions of the host's own LuaJIT. Weak references let a host without one load the library, and never
 * bring in a second. Every Lua function that the library calls, also through a macro, belongs here. */
#ifndef MF_LUA_HOST_LUA_H
#define MF_LUA_HOST_LUA_H

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#pragma weak luaL_checklstring
#pragma weak luaL_error
#pragma weak luaL_findtable
#pragma weak luaL_gsub
#pragma weak luaL_loadbuffer
#pragma weak lua_call
#pragma weak lua_createtable
#pragma weak lua_error
#pragma weak lua_getfield
#pragma weak lua_gettop
#pragma weak lua_insert
#pragma weak lua_pcall
#pragma weak lua_pushcclosure
#pragma weak lua_pushfstring
#pragma weak lua_pushinteger
#pragma weak lua_pushnil
#pragma weak lua_pushstring
#pragma weak lua_pushvalue
#pragma weak lua_rawgeti
#pragma weak lua_rawseti
#pragma weak lua_remove
#pragma weak lua_replace
#pragma weak lua_setfenv
#pragma weak lua_setfield
#pragma weak lua_settop
#pragma weak lua_tointeger
#pragma weak lua_tolstring
#pragma weak lua_topointer
#pragma weak lua_type
#pragma weak luaopen_base
#pragma weak luaopen_bit
#pragma weak luaopen_debug
#pragma weak luaopen_io
#pragma weak luaopen_math
#pragma weak luaopen_os
#pragma weak luaopen_string
#pragma weak luaopen_table

/* Pushes a table of globals for the binding alone, and then its table of loaded modules, which has the
 * standard libraries and the FFI. The host's globals are neither read nor changed. */
void mf_lua_push_environment(lua_State *state);

/* Pushes the module "moonfuse.handover". */
void mf_lua_push_handover(lua_State *state);

#endif
