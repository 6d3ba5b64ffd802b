-- Runs code as a thrifty host would: in a new process, on a thread with a small stack, perhaps with little memory.
local child = require "support.child"
local ffi = require "ffi"
local shell = require "support.shell"

ffi.cdef [[
  void *confined_new_state(void) __asm__("luaL_newstate");
  void confined_open_libraries(void *state) __asm__("luaL_openlibs");
  int confined_load(void *state, const char *source) __asm__("luaL_loadstring");
  void confined_call(void *state, int arguments, int results) __asm__("lua_call");
  double confined_number(void *state, int index) __asm__("lua_tonumber");
  void confined_close(void *state) __asm__("lua_close");
  int confined_init_attributes(void *attributes) __asm__("pthread_attr_init");
  int confined_set_stack(void *attributes, size_t bytes) __asm__("pthread_attr_setstacksize");
  int confined_start(uintptr_t *thread, void *attributes, uintptr_t start, void *argument) __asm__("pthread_create");
  int confined_join(uintptr_t thread, void **result) __asm__("pthread_join");
  int confined_get_limit(int resource, uint64_t *limits) __asm__("getrlimit");
  int confined_set_limit(int resource, const uint64_t *limits) __asm__("setrlimit");
]]

local C, RLIMIT_AS = ffi.C, 9

-- A sanitizer pads every frame, and keeps freed memory aside.
local SLACK = os.getenv("MOONFUSE_TEST_SANITIZED") and 8 or 1

local confined = {}

--- Calls `f` while this process may map only so many more bytes. An absolute cap would not suit the simulator or a
--- sanitizer, which reserve terabytes.
function confined.with_memory(bytes, f)
  local mapped = 1024 * tonumber(shell.read("/proc/self/status"):match("VmSize:%s*(%d+)"))
  local before = ffi.new("uint64_t[2]")
  assert(C.confined_get_limit(RLIMIT_AS, before) == 0)
  assert(C.confined_set_limit(RLIMIT_AS, ffi.new("uint64_t[2]", mapped + SLACK * bytes, before[1])) == 0)
  local succeeded, err = pcall(f)
  assert(C.confined_set_limit(RLIMIT_AS, before) == 0)
  if not succeeded then error(err, 0) end
end

local THREAD = [[
  package.path = %q
  local ffi = require "ffi"
  local function start()
    local succeeded, err = pcall(function() require("support.wrong.props").compile(%q)() end)
    if not succeeded then print("failed: " .. tostring(err)) end
  end
  return tonumber(ffi.cast("uintptr_t", ffi.cast("void (*)(void)", start)))]]

--- Runs statements, with the names of wrong/props.lua, in a new Lua state on a new thread of this process.
function confined.run_on_thread(code, stack_bytes)
  local state, attributes, thread = C.confined_new_state(), ffi.new("uint64_t[16]"), ffi.new("uintptr_t[1]")
  C.confined_open_libraries(state)
  assert(C.confined_load(state, THREAD:format(package.path, ("(function() %s end)()"):format(code))) == 0)
  C.confined_call(state, 0, 1)
  assert(C.confined_init_attributes(attributes) == 0 and C.confined_set_stack(attributes, SLACK * stack_bytes) == 0)
  assert(C.confined_start(thread, attributes, C.confined_number(state, -1), nil) == 0)
  assert(C.confined_join(thread[0], nil) == 0)
  C.confined_close(state)
end

--- What the statements print when a new process runs them so. `environment` is as for `child.output`.
function confined.output(code, stack_bytes, environment)
  return child.output(("package.path = %q require('support.confined').run_on_thread(%q, %d)"):format(
    package.path, code, stack_bytes), environment)
end

return confined
