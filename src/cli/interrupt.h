/* Ctrl-C at the prompt. A signal has one handler in a process, so this serves one Lua state. */
#ifndef MF_CLI_INTERRUPT_H
#define MF_CLI_INTERRUPT_H

#include <lua.h>
#include <stdbool.h>

/* Handles SIGINT from now on, unless it is ignored, or input is piped: then Ctrl-C ends the process, as it
 * ends a script. */
void cli_interrupt_install(lua_State *state);
void cli_interrupt_remove(void);

/* From here on Ctrl-C stops evaluations, and raises INTERRUPTED at every instruction of the user's Lua code,
 * so that no `pcall` can swallow it. */
void cli_interrupt_arm(void);
/* Ends that. Gives whether Ctrl-C has come since the last call of either function. */
bool cli_interrupt_disarm(void);

#endif
