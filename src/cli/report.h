/* Describing an uncaught error. */
#ifndef MF_CLI_REPORT_H
#define MF_CLI_REPORT_H

#include <lua.h>

/* A message handler for lua_pcall. It turns any error value into a string with the code, if there is one,
 * the script's line, the message and the script's part of the stack. */
int cli_describe_error(lua_State *state);

#endif
