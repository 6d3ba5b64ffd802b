/* The moonfuse command: LuaJIT, with the module in the global `mf`. */
#include "cli/editor.h"
#include "cli/modules.h"
#include "cli/options.h"
#include "cli/prompt.h"
#include "cli/report.h"
#include "moonfuse.h"

#include <lauxlib.h>
#include <luajit.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>

static bool names_script(const cli_options *options) { return options->script < options->argc; }
static bool names_work(const cli_options *options) { return names_script(options) || options->chunk_count; }

/* As in luajit: the script is at 0, its arguments follow, and the command and its options are below. */
static void set_arg(lua_State *state, const cli_options *options) {
  int zero = names_script(options) ? options->script : 0;
  lua_newtable(state);
  for (int i = 0; i < options->argc; i++) {
    lua_pushstring(state, options->argv[i]);
    lua_rawseti(state, -2, i - zero);
  }
  lua_setglobal(state, "arg");
}

/* Loading runs once and leaves little garbage, so neither compiling nor collecting would repay its time. */
static void open_moonfuse(lua_State *state, const char *device) {
  enum { AFTER_USUAL_PAUSE = -1 };
  luaJIT_setmode(state, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);
  lua_gc(state, LUA_GCSTOP, 0);
  lua_pushcfunction(state, luaopen_moonfuse);
  lua_call(state, 0, 1);
  lua_gc(state, LUA_GCRESTART, AFTER_USUAL_PAUSE);
  luaJIT_setmode(state, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_ON);
  if (device) {
    lua_getfield(state, -1, "set_device");
    lua_pushstring(state, device);
    lua_call(state, 1, 0);
  }
  lua_setglobal(state, "mf");
}

static void run_chunk(lua_State *state, const char *code) {
  if (luaL_loadbuffer(state, code, strlen(code), "=(command line)")) lua_error(state);
  lua_call(state, 0, 0);
}

/* A NULL path is standard input. */
static void run_script(lua_State *state, const char *path, char **arguments, int count) {
  if (luaL_loadfile(state, path)) lua_error(state);
  luaL_checkstack(state, count, "too many arguments for the script");
  for (int i = 0; i < count; i++) lua_pushstring(state, arguments[i]);
  lua_call(state, count, 0);
}

/* ---- Stages, which run in protected mode with the options as their argument ---- */

static int set_up(lua_State *state) {
  const cli_options *options = lua_touserdata(state, 1);
  luaL_openlibs(state);
  cli_preload_modules(state);
  set_arg(state, options);
  open_moonfuse(state, options->info ? NULL : options->device);
  return 0;
}

static int print_info(lua_State *state) {
  const cli_options *options = lua_touserdata(state, 1);
  cli_push_function(state, "moonfuse.command.info", "print");
  lua_pushstring(state, cli_editor_load());
  lua_pushstring(state, options->device);
  lua_call(state, 2, 0);
  return 0;
}

static int run_work(lua_State *state) {
  const cli_options *options = lua_touserdata(state, 1);
  for (int i = 0; i < options->chunk_count; i++) run_chunk(state, options->chunks[i]);
  if (!names_script(options)) return 0;
  char **script = options->argv + options->script;
  run_script(state, options->script_from_stdin ? NULL : *script, script + 1,
             options->argc - options->script - 1);
  return 0;
}

/* A stage fails by raising an error, which is reported here, or by returning false. */
static bool run_stage(lua_State *state, lua_CFunction stage, cli_options *options) {
  lua_settop(state, 0);
  lua_pushcfunction(state, cli_describe_error);
  lua_pushcfunction(state, stage);
  lua_pushlightuserdata(state, options);
  if (lua_pcall(state, 1, 1, 1) == 0) return lua_isnil(state, -1) || lua_toboolean(state, -1);
  /* What the script printed comes first where both streams go to one place. */
  fflush(stdout);
  const char *description = lua_tostring(state, -1);
  fprintf(stderr, "moonfuse: %s\n", description ? description : "an error that cannot be described");
  return false;
}

static bool run_stages(lua_State *state, cli_options *options) {
  if (!run_stage(state, set_up, options)) return false;
  if (options->info) return run_stage(state, print_info, options);
  bool succeeded = run_stage(state, run_work, options);
  /* Also after a failure, whose remains are worth a look. */
  if (options->interactive || !names_work(options))
    return run_stage(state, cli_run_prompt, options) && succeeded;
  return succeeded;
}

static bool run_lua(cli_options *options) {
  lua_State *state = luaL_newstate();
  if (!state) {
    fputs("moonfuse: not enough memory for a Lua state\n", stderr);
    return false;
  }
  bool succeeded = run_stages(state, options);
  lua_close(state);
  return succeeded;
}

static bool perform(cli_options *options) {
  if (options->help) {
    cli_print_usage(stdout);
    return true;
  }
  if (options->version) {
    printf("Moonfuse %s (%s)\n", mf_version(), LUAJIT_VERSION);
    return true;
  }
  return run_lua(options);
}

int main(int argc, char **argv) {
  cli_options options;
  bool succeeded = cli_options_parse(&options, argc, argv) && perform(&options);
  cli_options_release(&options);
  if (fflush(stdout) != 0) {
    perror("moonfuse: cannot write standard output");
    succeeded = false;
  }
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
