/* The Lua modules that only the command has: lua/moonfuse/command and lua/moonfuse/help. */
#ifndef MF_CLI_MODULES_H
#define MF_CLI_MODULES_H

#include "core/embedded.h"

#include <lua.h>
#include <stdbool.h>

/* Their sources, each under its module's name. The build generates this. */
extern const mf_embedded_file cli_lua_sources[];

/* Lets `require` find them, and loads none. They see the globals as they are now, whatever a script assigns
 * later. */
void cli_preload_modules(lua_State *state);
/* Pushes a function of one of them. */
void cli_push_function(lua_State *state, const char *module, const char *name);

/* Whether the source of a chunk is that of an embedded module, be it the library's or the command's. */
bool cli_is_embedded(const char *source);

#endif
