#include "cli/options.h"

#include <stdlib.h>
#include <string.h>

void cli_print_usage(FILE *stream) {
  fputs("usage: moonfuse [options] [script [args...]]\n"
        "Runs Lua under LuaJIT, with the module \"moonfuse\" in the global `mf`.\n"
        "With nothing to run it starts a prompt, which also takes piped input.\n"
        "\n"
        "  -e CODE        run CODE, before any script; may be repeated\n"
        "  -i             start the prompt afterwards\n"
        "  --device NAME  compute on cpu, cuda or cuda:N; the default is MOONFUSE_DEVICE,\n"
        "                 else a GPU if there is one\n"
        "  --info         show the devices, libraries, compiler and cache\n"
        "  --version      print the version\n"
        "  -h, --help     print a summary of the options\n"
        "  --             end the options\n"
        "  -              read the script from standard input\n",
        stream);
}

static bool refuse(const char *problem, const char *option) {
  fprintf(stderr, "moonfuse: %s '%s'\nTry 'moonfuse --help'.\n", problem, option);
  return false;
}

/* Takes the option at argv[*at], and moves `at` on to its value if that is a separate argument. */
static bool parse_option(cli_options *options, int *at) {
  static const char device_prefix[] = "--device=";
  const char *option = options->argv[*at];

  if (strcmp(option, "-e") == 0 || strcmp(option, "--device") == 0) {
    if (++*at == options->argc) return refuse("a value must follow", option);
    const char **value = option[1] == 'e' ? &options->chunks[options->chunk_count++] : &options->device;
    *value = options->argv[*at];
  } else if (option[1] == 'e') {
    options->chunks[options->chunk_count++] = option + 2;
  } else if (strncmp(option, device_prefix, strlen(device_prefix)) == 0) {
    options->device = option + strlen(device_prefix);
  } else if (strcmp(option, "-i") == 0) {
    options->interactive = true;
  } else if (strcmp(option, "--info") == 0) {
    options->info = true;
  } else if (strcmp(option, "--version") == 0) {
    options->version = true;
  } else if (strcmp(option, "--help") == 0 || strcmp(option, "-h") == 0) {
    options->help = true;
  } else {
    return refuse("unknown option", option);
  }
  return true;
}

bool cli_options_parse(cli_options *options, int argc, char **argv) {
  *options = (cli_options){.argc = argc, .argv = argv, .chunks = calloc((size_t)argc + 1, sizeof(char *))};
  if (!options->chunks) {
    perror("moonfuse");
    return false;
  }

  int at = 1;
  for (; at < argc && argv[at][0] == '-'; at++) {
    if (strcmp(argv[at], "-") == 0) {
      options->script_from_stdin = true;
      break;
    }
    if (strcmp(argv[at], "--") == 0) {
      at++;
      break;
    }
    if (!parse_option(options, &at)) return false;
  }
  options->script = at;
  return true;
}

void cli_options_release(cli_options *options) { free(options->chunks); }
