/* The Lua layer, embedded at build time. */
#ifndef MF_LUA_MODULES_H
#define MF_LUA_MODULES_H

#include "core/embedded.h"

/* As source, which every LuaJIT can load. Named by their path under lua/, as in "moonfuse/init.lua". */
extern const mf_embedded_file mf_lua_files[];

#endif
