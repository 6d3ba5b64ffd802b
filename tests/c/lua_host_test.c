/* The module in a C host's own Lua states, on the default device: sparse ones, several at once, and closing.
 */
#include "moonfuse.h"

#include "check.h"

#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>

/* Uses every part of the module with no global but `mf`, and leaves one of each object in `live`. */
static const char workload[] =
    "local x = mf.tensor { { 1, 2 }, { 3, 4 } }\n"
    "local n, effects = mf.variable('n', 1, 8), mf.context { threads = 2 }\n"
    "local step = mf.compile(function(a) return a:matmul(x):sum() end, { shapes = { { n, 2 } } })\n"
    "local optimizer = mf.optim.sgd({ x }, { lr = 0.5, momentum = 0.5 })\n"
    "local gradient = mf.grad(function(p) return p[1]:sum() end)\n"
    "optimizer:step(gradient { x })\n"
    "local stream, a, c = mf.stream(), mf.buffer(4):write(x), mf.buffer(4, 'f32', { pinned = true })\n"
    "local product, transform = mf.plan.matmul { m = 2, n = 2, k = 2 }, mf.plan.fft { shape = { 2 } }\n"
    "local twice = mf.kernel { name = 'twice', params = 'float *y', body = 'y[i] *= 2;' }\n"
    "twice:launch(4, a, { stream = stream })\n"
    "product:run(a, a, c, { stream = stream })\n"
    "live = { x = x, step = step, optimizer = optimizer, gradient = gradient, stream = stream, a = a, c = "
    "c,\n"
    "  event = stream:record(), product = product, transform = transform, twice = twice, effects = effects,\n"
    "  elsewhere = mf.ones(300000, { device = effects }):eval(), pending = mf.random.normal(3) + 1 }\n"
    "live.readback = x:read_async()\n"
    "live.text, live.settings = '' .. x, mf.config()\n"
    "local spectrum = mf.scope(function() return mf.fft.rfft(x:flatten()):real() end)\n"
    "return step(x):item() + c:read()[1] + spectrum[1]\n";

/* x is { 0.5, 1.5; 2.5, 3.5 } after the step. */
static const double workload_result = 36 + 16 + 8;

static bool run(lua_State *state, const char *code) {
  if (luaL_loadstring(state, code) == 0 && lua_pcall(state, 0, 1, 0) == 0) return true;
  if (lua_istable(state, -1)) lua_getfield(state, -1, "message");
  printf("  %s\n", lua_tostring(state, -1));
  return false;
}

static bool gives(lua_State *state, const char *code, double wanted) {
  return run(state, code) && lua_tonumber(state, -1) == wanted;
}

static bool open_module(lua_State *state) {
  lua_pushstring(state, "mf");
  lua_pushcfunction(state, luaopen_moonfuse);
  if (lua_pcall(state, 0, 1, 0) != 0) return false;
  lua_rawset(state, LUA_GLOBALSINDEX);
  return true;
}

static lua_State *new_full_state(void) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  return state;
}

/* ---- Opening ---- */

static int count_entries(lua_State *state, int table) {
  int count = 0;
  for (lua_pushnil(state); lua_next(state, table); lua_pop(state, 1)) count++;
  return count;
}

static void test_require_needs_no_files(void) {
  lua_State *state = new_full_state();
  lua_getglobal(state, "package");
  lua_getfield(state, -1, "preload");
  lua_pushcfunction(state, luaopen_moonfuse);
  lua_setfield(state, -2, "moonfuse");
  CHECK(run(state, "package.path, package.cpath = '', '' mf = require 'moonfuse'"));
  CHECK(gives(state, workload, workload_result));
  lua_close(state);
}

static void test_a_direct_call_pushes_only_the_module(void) {
  lua_State *state = new_full_state();
  lua_pushinteger(state, 7);
  CHECK_INTEGER(luaopen_moonfuse(state), 1);
  CHECK_INTEGER(luaopen_moonfuse(state), 1);
  CHECK_INTEGER(lua_gettop(state), 3);
  CHECK(lua_tointeger(state, 1) == 7 && lua_istable(state, 2) && lua_rawequal(state, 2, 3));
  lua_close(state);
}

/* Without the jit library, LuaJIT's compiler is off too. */
static void test_a_state_with_no_libraries(void) {
  lua_State *state = luaL_newstate();
  CHECK(open_module(state));
  CHECK_INTEGER(count_entries(state, LUA_GLOBALSINDEX), 1);
  CHECK(gives(state, workload, workload_result));
  CHECK(luaL_loadstring(state, "\nmf.zeros(-1)") == 0 && lua_pcall(state, 0, 0, 0) != 0);
  lua_getfield(state, -1, "location");
  CHECK(strstr(lua_tostring(state, -1), ":2"));
  lua_close(state);
}

static void test_a_sandbox_with_strict_globals(void) {
  lua_State *state = new_full_state();
  CHECK(run(state, "local G, pairs, error = _G, pairs, error\n"
                   "for _, library in pairs { os, debug, math, table } do\n"
                   "  for name in pairs(library) do library[name] = nil end\n"
                   "end\n"
                   "local function refuse(_, name) error('the global ' .. name .. ' was used', 2) end\n"
                   "setmetatable(G, { __index = refuse, __newindex = refuse })\n"
                   "for name in pairs(G) do G[name] = nil end\n"));
  lua_pushstring(state, "live");
  lua_pushboolean(state, false);
  lua_rawset(state, LUA_GLOBALSINDEX);
  CHECK(open_module(state));
  CHECK(gives(state, workload, workload_result));
  CHECK_INTEGER(count_entries(state, LUA_GLOBALSINDEX), 2);
  lua_close(state);
}

static void test_the_hosts_libraries_are_left_alone(void) {
  lua_State *state = new_full_state();
  CHECK(run(state, "ffi = require 'ffi' ffi.cdef 'typedef struct { double x; } point;'\n"
                   "io.output(io.stderr) math.randomseed(1) first = math.random() math.randomseed(1)\n"
                   "strings = getmetatable ''"));
  CHECK(open_module(state));
  CHECK(gives(state,
              "assert(getmetatable '' == strings and io.output() == io.stderr and math.random() == first)\n"
              "assert(package.loaded.debug == debug and package.loaded._G == _G and require 'ffi' == ffi)\n"
              "return ffi.new('point', 5).x",
              5));
  lua_close(state);
}

static void test_a_hidden_ffi_is_an_error(void) {
  lua_State *state = new_full_state();
  CHECK(run(state, "require 'ffi' package.loaded.ffi = nil"));
  CHECK(!open_module(state) && strstr(lua_tostring(state, -1), "FFI"));
  CHECK(gives(state, "return tonumber(3LL)", 3));
  lua_close(state);
}

/* ---- Threads ---- */

enum { THREADS = 4, STATES_FOR_A_THREAD = 3 };

static void *run_states(void *passed) {
  for (int i = 0; i < STATES_FOR_A_THREAD; i++) {
    lua_State *state = new_full_state();
    *(int *)passed += open_module(state) && gives(state, workload, workload_result);
    lua_close(state);
  }
  return NULL;
}

/* It runs first, so that the threads race to load each library. */
static void test_states_on_several_threads(void) {
  pthread_t threads[THREADS];
  int passed[THREADS] = {0};
  for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, run_states, &passed[i]) == 0);
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    CHECK_INTEGER(passed[i], STATES_FOR_A_THREAD);
  }
}

/* ---- Closing ---- */

static int late_refusals, late_others;

/* Counts the outcome of a finalizer's pcall. */
static int note_outcome(lua_State *state) {
  if (lua_toboolean(state, 1)) return 0;
  if (lua_istable(state, 2)) lua_getfield(state, 2, "code");
  const char *code = lua_tostring(state, -1);
  bool is_refusal = code && strcmp(code, "USE_AFTER_FREE") == 0;
  if (!is_refusal) printf("  a finalizer met %s\n", code);
  ++*(is_refusal ? &late_refusals : &late_others);
  return 0;
}

static const char finalizer[] =
    "local proxy = newproxy(true)\n"
    "proxies = { proxies, proxy }\n"
    "getmetatable(proxy).__gc = function()\n"
    "  local l = live\n"
    "  for _, use in ipairs {\n"
    "    function() return l.x:sum():item() end, function() return l.step(l.x) end,\n"
    "    function() l.step:into({ l.x:sum() }, l.x) end, function() return l.gradient { l.x } end,\n"
    "    function() l.optimizer:step { l.x } end, function() return l.a:read() end,\n"
    "    function() l.stream:wait(l.event) end, function() l.product:run(l.a, l.a, l.c) end,\n"
    "    function() l.twice:launch(4, l.a) end, function() return tostring(l.elsewhere) end,\n"
    "    function() return mf.buffer(1), mf.stream(), mf.context(), mf.random.normal(1) end,\n"
    "    function() return mf.compile(mf.neg)(l.x) end, function() mf.profile(mf.sync) end, mf.reclaim,\n"
    "    function() return tostring(l.effects), l.effects:stats() end, function() l.pending:free() end,\n"
    "    function() return l.x:read_async(l.readback):pointer() end,\n"
    "  } do note(pcall(use)) end\n"
    "end\n";

/* A tensor of the host's own in one of the state's contexts, which outlives the state. */
static mf_tensor *hold_context(lua_State *state, const char *device) {
  const char *code = lua_pushfstring(state, "return require('moonfuse.contexts').named(%s)", device);
  if (!CHECK(run(state, code))) exit(EXIT_FAILURE);
  return mf_eye(*(mf_context *const *)lua_topointer(state, -1), 1, MF_F32, NULL);
}

static void check_only_holder(mf_tensor *held) {
  mf_context *context = mf_tensor_context(held);
  CHECK_INTEGER(mf_context_references(context), 1);
  CHECK(mf_reclaim(context, NULL));
  CHECK_INTEGER(mf_context_stats(context)->bytes_in_use, 0);
  mf_tensor_release(held);
}

static void check_closing_after(const char *before_module, const char *last) {
  lua_State *state = new_full_state();
  lua_register(state, "note", note_outcome);
  CHECK(run(state, before_module) && open_module(state) && gives(state, workload, workload_result));
  mf_tensor *held[] = {hold_context(state, "mf.device()"), hold_context(state, "live.effects")};
  CHECK(run(state, last));
  lua_close(state);
  check_only_holder(held[0]);
  check_only_holder(held[1]);
}

static void test_closing_releases_live_objects(void) { check_closing_after("", ""); }

static void test_closing_with_suspended_coroutines(void) {
  check_closing_after(
      "", "local function pause(p) local y = p * p coroutine.yield() return y:sum() end\n"
          "paused = { coroutine.wrap(mf.grad(pause)), coroutine.wrap(mf.scope),\n"
          "  coroutine.wrap(mf.profile), coroutine.wrap(mf.grad(mf.compile(pause))) }\n"
          "paused[1](live.x) paused[2](pause, live.x) paused[3](pause, live.x) paused[4](live.x)\n");
}

/* Finalizers run newest first: one of these comes before all of the module's, and one after. */
static void test_finalizers_of_a_closing_state(void) {
  check_closing_after(finalizer, finalizer);
  CHECK(late_refusals >= 17);
  CHECK_INTEGER(late_others, 0);
}

int main(void) {
  RUN(test_states_on_several_threads);
  RUN(test_require_needs_no_files);
  RUN(test_a_direct_call_pushes_only_the_module);
  RUN(test_a_state_with_no_libraries);
  RUN(test_a_sandbox_with_strict_globals);
  RUN(test_the_hosts_libraries_are_left_alone);
  RUN(test_a_hidden_ffi_is_an_error);
  RUN(test_closing_releases_live_objects);
  RUN(test_closing_with_suspended_coroutines);
  RUN(test_finalizers_of_a_closing_state);
  return check_finish();
}
