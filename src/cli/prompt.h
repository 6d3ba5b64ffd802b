/* The REPL. Its logic is in Lua, in lua/moonfuse/command; this gives that the terminal and Ctrl-C. */
#ifndef MF_CLI_PROMPT_H
#define MF_CLI_PROMPT_H

#include <lua.h>

/* A Lua function that reads and runs standard input until it ends, and returns whether all went well. */
int cli_run_prompt(lua_State *state);

#endif
