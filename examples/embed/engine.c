/* A small engine with its own Lua state, whose script moves its particles. A callback that fails is reported,
 * and the game goes on.
 *
 * usage: engine SCRIPT */
#include <moonfuse.h>

#include <lauxlib.h>
#include <lualib.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PARTICLES = 2000, FRAMES = 240, GUST_FRAME = 60, COLUMNS = 60, ROWS = 20 };

/* The script's table of callbacks stays at the bottom of the stack. */
enum { SCRIPT = 1 };

typedef struct point {
  float x, y;
} point;

/* ---- Errors ---- */

/* Prints the value on top of the stack: a number, a string or a shape. */
static void print_field(lua_State *lua) {
  if (!lua_istable(lua, -1)) {
    printf("%s", luaL_checkstring(lua, -1));
    return;
  }
  printf("[");
  for (int i = 1; i <= (int)lua_objlen(lua, -1); i++) {
    lua_rawgeti(lua, -1, i);
    printf("%s%s", i > 1 ? ", " : "", luaL_checkstring(lua, -1));
    lua_pop(lua, 1);
  }
  printf("]");
}

static bool is_moonfuse_error(lua_State *lua, int value) {
  luaopen_moonfuse(lua);
  lua_getfield(lua, -1, "is_error");
  lua_pushvalue(lua, value);
  lua_call(lua, 1, 1);
  return lua_toboolean(lua, -1);
}

static const char *push_text(lua_State *lua, int table, const char *key) {
  lua_getfield(lua, table, key);
  return luaL_checkstring(lua, -1);
}

/* A script may raise any value. Moonfuse raises a table with a code and fields. */
static int print_error(lua_State *lua) {
  const int error = 1;
  if (!lua_istable(lua, error) || !is_moonfuse_error(lua, error)) {
    printf(": %s\n", luaL_checkstring(lua, error));
    return 0;
  }
  printf(" with %s\n", push_text(lua, error, "code"));
  printf("  at %s\n", push_text(lua, error, "location"));
  printf("  %s\n", push_text(lua, error, "message"));
  lua_getfield(lua, error, "fields");
  luaL_checktype(lua, -1, LUA_TTABLE);
  for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
    printf("  %s = ", luaL_checkstring(lua, -2));
    print_field(lua);
    printf("\n");
  }
  return 0;
}

/* Pops the error on top of the stack. Looking into it can fail too, so that runs in protected mode. */
static void report_error(lua_State *lua, const char *callback) {
  printf("%s failed", callback);
  lua_pushcfunction(lua, print_error);
  lua_insert(lua, -2);
  if (lua_pcall(lua, 1, 0, 0) == 0) return;
  printf(" with an error that cannot be shown\n");
  lua_pop(lua, 1);
}

/* ---- The script ---- */

/* Runs in protected mode, with the script's path as its argument, and returns the callbacks. */
static int load_script(lua_State *lua) {
  luaL_openlibs(lua);
  lua_getglobal(lua, "package");
  lua_getfield(lua, -1, "preload");
  lua_pushcfunction(lua, luaopen_moonfuse);
  lua_setfield(lua, -2, "moonfuse");

  if (luaL_loadfile(lua, lua_tostring(lua, 1)) != 0) return lua_error(lua);
  lua_call(lua, 0, 1);
  return lua_istable(lua, -1) ? 1 : luaL_error(lua, "the script must return a table of callbacks");
}

/* Calls one of the script's callbacks, with the arguments that are on the stack. */
static bool notify(lua_State *lua, const char *callback) {
  int arguments = lua_gettop(lua) - SCRIPT;
  lua_pushstring(lua, callback);
  lua_rawget(lua, SCRIPT);
  lua_insert(lua, SCRIPT + 1);
  if (lua_pcall(lua, arguments, 0, 0) == 0) return true;
  report_error(lua, callback);
  return false;
}

/* ---- The game ---- */

/* It circles for two seconds, and then rests. */
static point target_at(int frame) {
  float angle = fminf((float)frame, 120) / 20;
  return (point){0.5F * cosf(angle), 0.5F * sinf(angle)};
}

/* The world runs from -1 to 1. */
static void draw(const point *particles) {
  char screen[ROWS][COLUMNS];
  memset(screen, ' ', sizeof screen);
  point centre = {0, 0};
  for (int i = 0; i < PARTICLES; i++) {
    point p = particles[i];
    centre = (point){centre.x + p.x / PARTICLES, centre.y + p.y / PARTICLES};
    if (fabsf(p.x) < 1 && fabsf(p.y) < 1)
      screen[(int)((1 - p.y) / 2 * (ROWS - 1))][(int)((1 + p.x) / 2 * (COLUMNS - 1))] = '*';
  }
  for (int row = 0; row < ROWS; row++) printf("|%.*s|\n", COLUMNS, screen[row]);
  point target = target_at(FRAMES);
  printf("the swarm is at %.2f %.2f, and its target at %.2f %.2f\n", centre.x, centre.y, target.x, target.y);
}

static bool play(lua_State *lua) {
  static point particles[PARTICLES];
  lua_pushinteger(lua, PARTICLES);
  if (!notify(lua, "start")) return false;

  int updated = 0;
  for (int frame = 1; frame <= FRAMES; frame++) {
    if (frame == GUST_FRAME) {
      lua_pushnumber(lua, 2);
      notify(lua, "gust");
    }
    point target = target_at(frame);
    lua_pushlightuserdata(lua, particles);
    lua_pushinteger(lua, sizeof particles);
    lua_pushnumber(lua, 1.0 / 60);
    lua_pushnumber(lua, target.x);
    lua_pushnumber(lua, target.y);
    updated += notify(lua, "update");
  }
  draw(particles);
  printf("%d of %d frames were updated\n", updated, FRAMES);
  return true;
}

int main(int argc, char **argv) {
  lua_State *lua = argc == 2 ? luaL_newstate() : NULL;
  if (!lua) {
    fputs(argc == 2 ? "not enough memory\n" : "usage: engine SCRIPT\n", stderr);
    return EXIT_FAILURE;
  }
  lua_pushcfunction(lua, load_script);
  lua_pushstring(lua, argv[1]);
  bool loaded = lua_pcall(lua, 1, 1, 0) == 0;
  if (!loaded) report_error(lua, "loading");
  bool played = loaded && play(lua);
  /* This releases the script's tensors and closes their device. */
  lua_close(lua);
  return played ? EXIT_SUCCESS : EXIT_FAILURE;
}
