/* The Lua layer, embedded at build time. */
#ifndef MF_LUA_MODULES_H
#define MF_LUA_MODULES_H

#include "core/embedded.h"

/* The same modules in the same order, named by their path under lua/, as in "moonfuse/init.lua". Bytecode
 * loads over ten times faster; the source is for a LuaJIT that refuses its version or frame layout. */
extern const mf_embedded_file mf_lua_bytecode[], mf_lua_sources[];

#endif
