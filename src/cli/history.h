/* The file of lines typed at the prompt. It is a convenience, so every failure here is quiet. */
#ifndef MF_CLI_HISTORY_H
#define MF_CLI_HISTORY_H

enum { CLI_HISTORY_LINES = 2000 };

/* Its path, to be freed, with its folders made; or NULL if there is to be none. */
char *cli_history_locate(void);
/* Gives `take` each line, oldest first and without its newline. A file that has grown long is cut down. */
void cli_history_load(const char *path, void (*take)(void *user, const char *line), void *user);
/* At once and at the end, so that neither a crash nor a second prompt loses lines. */
void cli_history_append(const char *path, const char *line);

#endif
