/* The command line. */
#ifndef MF_CLI_OPTIONS_H
#define MF_CLI_OPTIONS_H

#include <stdbool.h>
#include <stdio.h>

/* Strings are borrowed from argv. */
typedef struct cli_options {
  int argc;
  char **argv;
  bool help, version, info;
  bool interactive;    /* -i */
  const char *device;  /* NULL for the default */
  const char **chunks; /* the code of each -e, in order; owned */
  int chunk_count;
  int script;             /* the script's place in argv, before its arguments; argc if none is named */
  bool script_from_stdin; /* it is "-" */
} cli_options;

/* On failure it prints why. Either way the options go to cli_options_release. */
bool cli_options_parse(cli_options *options, int argc, char **argv);
void cli_options_release(cli_options *options);
void cli_print_usage(FILE *stream);

#endif
