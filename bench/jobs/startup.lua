-- Prints the median seconds from starting a command, with no shell, to its first output; and then that output.
--
-- usage: startup.lua SECONDS COMMAND...
local ffi = require "ffi"
local median_seconds = require "median"
local mf = require "moonfuse"

ffi.cdef [[
typedef struct { uint64_t opaque[32]; } spawn_actions;
extern char **environ;
int pipe(int ends[2]);
int close(int descriptor);
ssize_t read(int descriptor, void *to, size_t bytes);
int waitpid(int process, int *status, int options);
int posix_spawn_file_actions_init(spawn_actions *actions);
int posix_spawn_file_actions_adddup2(spawn_actions *actions, int from, int to);
int posix_spawn_file_actions_destroy(spawn_actions *actions);
int posix_spawnp(int *process, const char *file, const spawn_actions *actions, const void *attributes,
                 const char **arguments, char **environment);
]]
local C = ffi.C
local STANDARD_OUTPUT = 1

local words = { select(2, ...) }
local arguments = ffi.new("const char *[?]", #words + 1)
for i, word in ipairs(words) do arguments[i - 1] = word end
local output

local function start_once()
  local ends, actions, text = ffi.new("int[2]"), ffi.new("spawn_actions"), ffi.new("char[256]")
  local child, status = ffi.new("int[1]"), ffi.new("int[1]")
  assert(C.pipe(ends) == 0 and C.posix_spawn_file_actions_init(actions) == 0)
  assert(C.posix_spawn_file_actions_adddup2(actions, ends[1], STANDARD_OUTPUT) == 0)

  local start = mf.clock()
  assert(C.posix_spawnp(child, words[1], actions, nil, arguments, C.environ) == 0, "cannot start " .. words[1])
  C.close(ends[1])
  local length = C.read(ends[0], text, ffi.sizeof(text))
  local seconds = mf.clock() - start

  assert(C.waitpid(child[0], status, 0) == child[0] and status[0] == 0 and length > 0, words[1] .. " failed")
  C.close(ends[0])
  C.posix_spawn_file_actions_destroy(actions)
  output = ffi.string(text, length):match("%S+")
  return seconds
end

print(median_seconds(start_once, tonumber((...))), output)
