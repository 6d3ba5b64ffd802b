-- A program on a real pseudo-terminal of 80 columns, typed at as a person would.
local ffi = require "ffi"

ffi.cdef [[
int posix_openpt(int flags);
int unlockpt(int master);
const char *ptsname(int master);
int posix_spawnattr_init(void *attributes);
int posix_spawnattr_setflags(void *attributes, short flags);
int posix_spawnattr_setsigdefault(void *attributes, const void *signals);
int posix_spawn(int *process, const char *path, const void *actions, const void *attributes, const char **arguments,
                char **environment);
int poll(void *descriptors, unsigned long count, int milliseconds);
long read(int descriptor, void *bytes, size_t count);
long write(int descriptor, const void *bytes, size_t count);
int close(int descriptor);
int kill(int process, int signal);
int waitpid(int process, int *status, int options);
int tcgetattr(int descriptor, void *settings);
extern char **environ;
]]

---@type any
local C = ffi.C
local O_RDWR, O_NOCTTY, O_CLOEXEC, POLLIN = 2, 0x100, 0x80000, 1
local SPAWN_SETSIGDEF, SPAWN_SETSID, SIGINT, SIGKILL, ICANON = 0x04, 0x80, 2, 9, 2
-- Only a failing test waits this long.
local PATIENCE_SECONDS = 120

local terminal = {}

local Terminal = {}
Terminal.__index = Terminal

--- Starts a simple command as the leader of a session, for which the terminal that it opens is the controlling one.
---@param line string
function terminal.start(line)
  local master = C.posix_openpt(O_RDWR + O_NOCTTY + O_CLOEXEC)
  assert(master >= 0 and C.unlockpt(master) == 0, "cannot open a pseudo-terminal")
  local script = ("exec 0<>%s 1>&0 2>&0; stty cols 80 rows 24; exec %s"):format(ffi.string(C.ptsname(master)), line)
  local attributes, process = ffi.new("int64_t[128]"), ffi.new("int[1]") --[[@as any]]
  C.posix_spawnattr_init(attributes)
  C.posix_spawnattr_setflags(attributes, SPAWN_SETSID + SPAWN_SETSIGDEF)
  C.posix_spawnattr_setsigdefault(attributes, ffi.new("uint64_t[16]", { 2 ^ (SIGINT - 1), 0 }))
  local arguments = ffi.new("const char *[4]", { "sh", "-c", script })
  assert(C.posix_spawn(process, "/bin/sh", nil, attributes, arguments, C.environ) == 0, script)
  return setmetatable({ master = master, process = process[0], unread = "", transcript = "" }, Terminal)
end

--- Takes what output comes within some milliseconds. False once the program has closed the terminal.
function Terminal:receive(milliseconds)
  if C.poll(ffi.new("struct { int descriptor; short wanted, found; }", self.master, POLLIN), 1, milliseconds) <= 0 then
    return true
  end
  local bytes = ffi.new("char[4096]")
  local count = C.read(self.master, bytes, 4096)
  if count <= 0 then return false end
  local text = ffi.string(bytes, count):gsub("\r", "")
  self.transcript = self.transcript .. text
  self.unread = (self.unread .. text):gsub("\27%[%?2004([hl])", function(state) -- bracketed paste, on or off
    self.brackets_pastes = state == "h"
    return ""
  end)
  return true
end

function Terminal:wait_until(condition, awaited)
  local deadline = os.time() + PATIENCE_SECONDS
  while not condition() do
    if not (self:receive(10) or condition()) or os.time() > deadline then
      error(("%s did not come, after:\n%s"):format(awaited, self.transcript:sub(-2000)), 3)
    end
  end
end

--- Waits for output that matches a pattern. Gives what came before it.
function Terminal:expect(pattern)
  self:wait_until(function() return self.unread:find(pattern) end, ("%q"):format(pattern))
  local first, last = self.unread:find(pattern)
  local before = self.unread:sub(1, first - 1)
  self.unread = self.unread:sub(last + 1)
  return before
end

--- Whether keys go to the program one by one, as they do while a line is edited.
function Terminal:is_raw()
  local settings = ffi.new("uint32_t[32]") --[[@as any]]
  assert(C.tcgetattr(self.master, settings) == 0)
  return bit.band(settings[3], ICANON) == 0
end

--- Waits until the program has nothing to do but wait for input.
function Terminal:settle()
  self:wait_until(function()
    local file = assert(io.open(("/proc/%d/stat"):format(self.process)))
    local state = file:read("*a"):match(".*%) (%a)")
    file:close()
    return state == "S"
  end, "sleep")
end

function Terminal:send(keys) assert(C.write(self.master, keys, #keys) == #keys) end

function Terminal:paste(text) self:send(self.brackets_pastes and "\27[200~" .. text .. "\27[201~" or text) end

--- Waits for the end. Gives the exit status, or minus the signal.
function Terminal:finish()
  local deadline, status = os.time() + PATIENCE_SECONDS, ffi.new("int[1]") --[[@as any]]
  while self:receive(100) do assert(os.time() < deadline, "the program did not end") end
  C.waitpid(self.process, status, 0)
  self.process = nil
  return status[0] % 128 == 0 and status[0] / 256 or -(status[0] % 128)
end

function Terminal:close()
  if self.process then
    C.kill(self.process, SIGKILL)
    C.waitpid(self.process, nil, 0)
  end
  C.close(self.master)
end

return terminal
