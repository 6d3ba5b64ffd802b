/* Line editing on the terminal, by libedit, which is opened only here so that scripts never pay for it. */
#ifndef MF_CLI_EDITOR_H
#define MF_CLI_EDITOR_H

#include <stddef.h>

typedef struct cli_editor cli_editor;

/* Answers Tab, given what precedes the cursor. It gives text to insert, or else sets text to show below the
 * line. Both may be NULL, and must last until it is next called. */
typedef const char *cli_completer(void *user, const char *line, size_t length, const char **listing);

/* Opens libedit. Gives NULL, or why that cannot be done. */
const char *cli_editor_load(void);

/* NULL without libedit. */
cli_editor *cli_editor_open(cli_completer *complete, void *user);
/* NULL is ignored. */
void cli_editor_close(cli_editor *editor);

/* A line without its newline, or several if they were pasted, valid until the next call; or NULL at the end
 * of input, or after a signal. In the prompt, what takes no room on the screen stands between two bytes
 * of 1. */
const char *cli_editor_read(cli_editor *editor, const char *prompt);

#endif
