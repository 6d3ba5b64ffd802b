#include "cli/interrupt.h"

#include "cli/modules.h"
#include "moonfuse.h"

#include <signal.h>
#include <unistd.h>

enum { PRESSES_TO_QUIT = 3 };

static lua_State *watched;
static mf_monitor *monitor;
static struct sigaction previous;
static volatile sig_atomic_t is_armed, presses;

/* Moonfuse's own code is left to finish its call, which the request to the library cuts short. */
static void stop_script(lua_State *state, lua_Debug *frame) {
  lua_getinfo(state, "Sl", frame);
  if (frame->currentline <= 0 || cli_is_embedded(frame->source)) return;
  lua_createtable(state, 0, 2);
  lua_pushstring(state, mf_code_name(MF_INTERRUPTED));
  lua_setfield(state, -2, "code");
  lua_pushstring(state, mf_code_description(MF_INTERRUPTED));
  lua_setfield(state, -2, "message");
  lua_error(state);
}

static void warn_of_quitting(void) {
  static const char warning[] = "\nmoonfuse: still running; one more Ctrl-C quits\n";
  if (write(STDERR_FILENO, warning, sizeof warning - 1) < 0) return;
}

static void on_interrupt(int number) {
  presses = is_armed ? presses + 1 : 1;
  if (!is_armed) return;
  /* Code that LuaJIT has compiled calls no hook, so there must be another way out. */
  if (presses == PRESSES_TO_QUIT - 1) warn_of_quitting();
  if (presses == PRESSES_TO_QUIT) {
    signal(number, SIG_DFL);
    raise(number);
  }
  mf_monitor_interrupt(monitor);
  /* LuaJIT allows this in a handler. */
  lua_sethook(watched, stop_script, LUA_MASKCOUNT, 1);
}

void cli_interrupt_install(lua_State *state) {
  watched = state;
  monitor = mf_lua_monitor(state);
  sigaction(SIGINT, NULL, &previous);
  if (previous.sa_handler == SIG_IGN || !isatty(STDIN_FILENO)) return;
  /* Without SA_RESTART, so that waiting for input ends too. */
  struct sigaction action = {.sa_handler = on_interrupt};
  sigemptyset(&action.sa_mask);
  sigaction(SIGINT, &action, NULL);
}

void cli_interrupt_remove(void) {
  cli_interrupt_disarm();
  sigaction(SIGINT, &previous, NULL);
  mf_monitor_release(monitor);
}

void cli_interrupt_arm(void) {
  presses = 0;
  is_armed = true;
}

bool cli_interrupt_disarm(void) {
  is_armed = false;
  mf_monitor_clear_interrupt(monitor);
  if (lua_gethook(watched) == stop_script) lua_sethook(watched, NULL, 0, 0);
  bool was_pressed = presses > 0;
  presses = 0;
  return was_pressed;
}
